//! Stopping work: the interrupt flag, what compiled loops poll, and waiting on work that cannot poll.

use crate::{Error, HostFunction, Odometer, Result};
use anvl_dtype::HostArray;
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::thread::JoinHandle;
use std::time::Duration;

/// A session's interrupt flag, which any thread may raise.
#[derive(Clone, Default)]
pub struct Interrupt(Arc<Counts>);

#[derive(Default)]
struct Counts {
    raised: AtomicU32,
    tolerated: AtomicU32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InterruptEffect {
    Stopping,
    /// A call has consumed a variable, and is left to finish. Another interrupt stops it.
    Deferred,
}

impl Interrupt {
    pub fn raise(&self) -> InterruptEffect {
        self.0.raised.fetch_add(1, Relaxed);
        if self.is_urgent() { InterruptEffect::Stopping } else { InterruptEffect::Deferred }
    }

    pub fn is_raised(&self) -> bool {
        self.0.raised.load(Relaxed) > 0
    }

    pub fn clear(&self) {
        self.0.raised.store(0, Relaxed);
    }

    pub(crate) fn is_urgent(&self) -> bool {
        self.0.raised.load(Relaxed) > self.0.tolerated.load(Relaxed)
    }

    pub(crate) fn tolerate(&self, count: u32) {
        self.0.tolerated.store(count, Relaxed);
    }
}

/// How often whoever waits for a thread looks for an interrupt.
const POLL_PERIOD: Duration = Duration::from_millis(10);

/// Does host work that cannot poll on a thread of its own, which is left to finish alone once `should_stop`.
pub fn abandonable<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
    should_stop: impl Fn() -> bool,
) -> Result<T> {
    if should_stop() {
        return Err(Error::Interrupted);
    }
    let (sender, answer) = mpsc::channel();
    let worker = spawn_worker(move || {
        sender.send(work()).ok();
    })?;
    loop {
        match answer.recv_timeout(POLL_PERIOD) {
            Ok(result) => return Ok(result),
            Err(RecvTimeoutError::Timeout) if should_stop() => return Err(Error::Interrupted),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                std::panic::resume_unwind(worker.join().expect_err("only a panic keeps a worker from answering"))
            }
        }
    }
}

pub(crate) fn spawn_worker(work: impl FnOnce() + Send + 'static) -> Result<JoinHandle<()>> {
    // XLA's passes recurse as deep as the program nests.
    const STACK_BYTES: usize = 32 << 20;
    let spawned = std::thread::Builder::new().name("anvl-worker".into()).stack_size(STACK_BYTES).spawn(work);
    spawned.map_err(|problem| Error::OutOfMemory(format!("a thread could not be started: {problem}")))
}

/// Runs that were interrupted, and that XLA is still finishing. Later runs queue behind them.
#[derive(Default)]
pub(crate) struct Abandoned {
    /// Each run's worker holds the other end until it is done. With it is the cell that started the run.
    runs: Vec<(Weak<()>, usize)>,
    has_been_mentioned: bool,
}

impl Abandoned {
    pub fn add(&mut self, worker: Weak<()>, cell: usize) {
        self.runs.push((worker, cell));
        self.has_been_mentioned = false;
    }

    pub fn is_any_running(&mut self) -> bool {
        self.runs.retain(|(worker, _)| worker.strong_count() > 0);
        !self.runs.is_empty()
    }

    /// What a run that is kept waiting should say. It is said once after each interrupt.
    pub fn take_notice(&mut self) -> Option<String> {
        let is_news = self.is_any_running() && !std::mem::replace(&mut self.has_been_mentioned, true);
        let (_, cell) = self.runs.first().filter(|_| is_news)?;
        Some(format!(
            "waiting for XLA to finish the operation that was interrupted in cell {cell}: it cannot be stopped"
        ))
    }
}

type Reporter = Box<dyn Fn(usize, Vec<HostArray>) + Send + Sync>;

/// What running code finds by the token that it was passed. Once it is dropped, that code stops.
pub(crate) struct Control {
    pub token: u64,
    pub odometer: Arc<Odometer>,
    interrupt: Interrupt,
    reporter: Mutex<Option<Arc<Reporter>>>,
    /// Those of the module that is running.
    islands: Mutex<Vec<Arc<dyn HostFunction>>>,
    /// How many of its devices are on this machine.
    pub sharers: AtomicUsize,
    /// Why the run on a set of devices has to stop.
    failure: Mutex<Option<Error>>,
}

static CONTROLS: Mutex<Vec<(u64, Weak<Control>)>> = Mutex::new(Vec::new());

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Control {
    pub fn new(interrupt: Interrupt, odometer: Arc<Odometer>) -> Arc<Control> {
        static TOKENS: AtomicU64 = AtomicU64::new(0);
        let (token, (reporter, islands, failure)) = (TOKENS.fetch_add(1, Relaxed), Default::default());
        let control =
            Arc::new(Control { token, odometer, interrupt, reporter, islands, sharers: AtomicUsize::new(1), failure });
        let mut controls = lock(&CONTROLS);
        controls.retain(|(_, control)| control.strong_count() > 0);
        controls.push((control.token, Arc::downgrade(&control)));
        control
    }

    pub fn find(token: &[u8]) -> Option<Arc<Control>> {
        let token = u64::from_le_bytes(token.try_into().ok()?);
        lock(&CONTROLS).iter().find(|(known, _)| *known == token)?.1.upgrade()
    }

    pub fn should_stop(&self) -> bool {
        self.interrupt.is_urgent()
    }

    pub fn note_failure(&self, failure: Error) {
        lock(&self.failure).get_or_insert(failure);
    }

    /// Whether the run on a set of devices should stop. If so, its results are no good.
    pub fn votes_to_stop(&self) -> bool {
        if self.should_stop() {
            self.note_failure(Error::Interrupted);
        }
        lock(&self.failure).is_some()
    }

    pub fn take_failure(&self) -> Result<()> {
        lock(&self.failure).take().map_or(Ok(()), Err)
    }

    pub fn set_islands(&self, islands: &[Arc<dyn HostFunction>]) {
        islands.clone_into(&mut lock(&self.islands));
    }

    pub fn island(&self, number: usize) -> Option<Arc<dyn HostFunction>> {
        lock(&self.islands).get(number).cloned()
    }

    pub fn note_progress(&self, done: u64, total: u64) {
        match done {
            _ if done >= total => self.odometer.stop(),
            0 => self.odometer.start(total),
            _ => self.odometer.advance_to(done),
        }
    }

    pub fn set_reporter(&self, reporter: Reporter) {
        *lock(&self.reporter) = Some(Arc::new(reporter));
    }

    pub fn report(&self, site: usize, values: Vec<HostArray>) {
        let reporter = lock(&self.reporter).clone();
        if let Some(reporter) = reporter {
            reporter(site, values);
        }
    }

    /// Does `work` on a thread of its own, passing on what it reports. An interrupt abandons the thread.
    pub fn supervise<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
        on_report: &mut dyn FnMut(usize, Vec<HostArray>),
        on_wait: &mut dyn FnMut(),
    ) -> Result<T> {
        enum Message<T> {
            Report(usize, Vec<HostArray>),
            Done(Result<T>),
        }
        let (sender, messages) = mpsc::sync_channel(16);
        let reports = sender.clone();
        let reporter: Reporter = Box::new(move |site, values| {
            reports.send(Message::Report(site, values)).ok();
        });
        self.set_reporter(reporter);
        let work = move || {
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
            sender.send(Message::Done(outcome.unwrap_or_else(|_| Err(Error::Xla("a worker panicked".into()))))).ok();
        };
        spawn_worker(work)?;
        loop {
            match messages.recv_timeout(POLL_PERIOD) {
                Ok(Message::Done(outcome)) => return outcome,
                Ok(Message::Report(site, values)) => on_report(site, values),
                Err(RecvTimeoutError::Timeout | RecvTimeoutError::Disconnected) => on_wait(),
            }
            if self.should_stop() {
                return Err(Error::Interrupted);
            }
        }
    }
}
