//! Sharing a step's jobs among threads, each of which takes the next one as it comes free.

use anvl_native::{side_by_side, threads_for};
use anvl_runtime::Interrupt;
use std::sync::{Mutex, PoisonError};

/// How a step is to run.
#[derive(Clone, Copy)]
pub struct Pace<'a> {
    /// Roughly its time on one thread.
    pub nanoseconds: usize,
    /// No more jobs are begun once it is raised. `None` for work that must not be left half done.
    pub interrupt: Option<&'a Interrupt>,
}

impl Pace<'_> {
    pub fn is_interrupted(&self) -> bool {
        self.interrupt.is_some_and(Interrupt::is_raised)
    }
}

/// Has each thread call `work` once, with the jobs that it gets and their parts of `result`, which are `part_length` long.
pub fn share<'a, T: Send>(
    pace: Pace,
    jobs: usize,
    result: &'a mut [T],
    part_length: impl Fn(usize) -> usize + Sync,
    work: impl Fn(&mut dyn Iterator<Item = (usize, &'a mut [T])>) + Sync,
) {
    if jobs == 1 {
        return work(&mut std::iter::once((0, result)));
    }
    let left = Mutex::new((0..jobs, result));
    let claim = || {
        let (jobs, rest) = &mut *left.lock().unwrap_or_else(PoisonError::into_inner);
        let job = jobs.next().filter(|_| !pace.is_interrupted())?;
        Some((job, rest.split_off_mut(..part_length(job).min(rest.len()))?))
    };
    match threads_for(pace.nanoseconds).min(jobs) {
        1 => work(&mut std::iter::from_fn(claim)),
        threads => side_by_side(0..threads, |_| work(&mut std::iter::from_fn(claim))),
    }
}
