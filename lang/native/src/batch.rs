//! Runs a job on every member of a batch, on as many threads as the work repays.

use crate::Output;
use crate::buffers::count;
use std::cell::Cell;
use std::sync::OnceLock;

/// One member's share of each result; the unused ones are empty.
pub type Results<'a> = [&'a mut [u8]; 3];

/// A member's index, its results, and the number of threads that it should use itself.
pub type Job<'a> = &'a (dyn Fn(usize, Results, usize) + Sync);

/// Waking the pool costs tens of microseconds, so less work than this stays on the calling thread.
const WORTH_A_THREAD_NS: usize = 50_000;

/// Does the work that it is given in the usual floating-point mode. Safe code cannot, so the runtime lends it.
type Keeping = fn(&mut dyn FnMut());
static KEEPING: OnceLock<Keeping> = OnceLock::new();

/// They keep the calling thread's floating-point mode.
pub fn start_threads(keeping_subnormals: Keeping) {
    KEEPING.get_or_init(|| keeping_subnormals);
    rayon::current_num_threads();
}

/// For work on this thread that goes wrong where subnormals count as zero.
pub fn keeping_subnormals(work: &mut dyn FnMut()) {
    match KEEPING.get() {
        Some(keeping) => keeping(work),
        None => work(),
    }
}

thread_local!(static SHARERS: Cell<usize> = const { Cell::new(1) });

/// For work that so many devices do at once on this machine. Its kernels take only their share of the threads.
pub fn sharing_cores<T>(sharers: usize, work: impl FnOnce() -> T) -> T {
    let before = SHARERS.replace(sharers);
    let outcome = work();
    SHARERS.set(before);
    outcome
}

pub fn own_threads() -> usize {
    (rayon::current_num_threads() / SHARERS.get()).max(1)
}

/// How many threads are worth waking for work that would take one of them so long.
pub fn threads_for(nanoseconds: usize) -> usize {
    match nanoseconds / WORTH_A_THREAD_NS {
        0 | 1 => 1,
        shares => shares.min(own_threads()),
    }
}

/// `nanoseconds` is a rough guess at one member's time on one core.
pub fn for_each_member(outputs: &mut [Output], batch: &[usize], nanoseconds: usize, job: Job) {
    let mut results = Results::default();
    for (result, output) in results.iter_mut().zip(outputs) {
        *result = output.bytes;
    }
    if results.iter().all(|bytes| bytes.is_empty()) {
        return;
    }
    let members = count(batch);
    let sizes = results.each_ref().map(|bytes| bytes.len() / members);
    let nanoseconds = nanoseconds.saturating_add(10);
    let mut plan = Plan { job, sizes, members_a_task: members, threads_a_member: 1 };
    if nanoseconds.saturating_mul(members) >= 2 * WORTH_A_THREAD_NS
        && let threads @ 2.. = own_threads()
    {
        plan.members_a_task = (WORTH_A_THREAD_NS / nanoseconds).max(members / (8 * threads)).max(1);
        plan.threads_a_member = (threads / members).min(nanoseconds / WORTH_A_THREAD_NS).max(1);
    }
    plan.run(0, members, results);
}

struct Plan<'a> {
    job: Job<'a>,
    sizes: [usize; 3],
    members_a_task: usize,
    threads_a_member: usize,
}

impl Plan<'_> {
    fn run(&self, first: usize, members: usize, mut results: Results) {
        if members > self.members_a_task {
            let half = members / 2;
            let front = self.take(&mut results, half);
            rayon::join(|| self.run(first, half, front), || self.run(first + half, members - half, results));
        } else {
            for index in first..first + members {
                (self.job)(index, self.take(&mut results, 1), self.threads_a_member);
            }
        }
    }

    fn take<'a>(&self, results: &mut Results<'a>, members: usize) -> Results<'a> {
        std::array::from_fn(|i| results[i].split_off_mut(..members * self.sizes[i]).unwrap_or_default())
    }
}

/// Compiles `work`, which must be `#[inline(always)]`, for each vector width, and runs the widest the CPU has.
#[inline(always)]
pub fn vectorised<R>(work: impl FnMut() -> R) -> R {
    pulp::Arch::new().dispatch(Inlined(work))
}

/// pulp calls a bare closure through a shim, and when that is not inlined every vector instruction becomes a call.
struct Inlined<F>(F);

impl<R, F: FnMut() -> R> pulp::WithSimd for Inlined<F> {
    type Output = R;

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(mut self, _: S) -> R {
        (self.0)()
    }
}

/// The same for one instruction set that the CPU is known to have.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn vectorised_for<R>(simd: impl pulp::Simd, work: impl FnMut() -> R) -> R {
    simd.vectorize(Inlined(work))
}

/// Gives each of a few items a thread, the caller's being one of them.
pub fn side_by_side<T: Send>(mut items: impl Iterator<Item = T>, work: impl Fn(T) + Sync) {
    let Some(own) = items.next() else { return };
    rayon::in_place_scope(|scope| {
        for item in items {
            scope.spawn(|_| work(item));
        }
        work(own);
    });
}

/// Maps `x` to `y` in blocks, vectorised, with a share of them for each thread. `work` must be `#[inline(always)]`.
pub fn in_shares<T: Send + Sync>(x: &[T], y: &mut [T], block: usize, work: impl Fn(&[T], &mut [T]) + Sync) {
    let share = x.len().div_ceil(own_threads()).max(WORTH_A_THREAD_NS).next_multiple_of(block);
    side_by_side(x.chunks(share).zip(y.chunks_mut(share)), |(x, y)| {
        vectorised(
            #[inline(always)]
            || {
                for (x, y) in x.chunks(block).zip(y.chunks_mut(block)) {
                    work(x, y);
                }
            },
        )
    });
}
