//! A session on its own thread. PJRT's client stays on that thread, whose stack is sized for the language's limits.

use super::Session;
use super::updates::Updates;
use crate::interp::STACK_BYTES;
use crate::monitor::Monitor;
use crate::{Cell, CellReport, Completions, Diagnostic, Event, Options, Output, Part};
use anvl_runtime::Interrupt;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

const TICK: Duration = Duration::from_millis(100);
/// After so long with no job, spare memory goes back to the system.
const IDLE: Duration = Duration::from_secs(10);

type Job = Box<dyn FnOnce(&mut Session) + Send>;

pub struct SessionHandle {
    jobs: Sender<Job>,
    /// `None` says that a job has ended.
    outputs: Receiver<Option<Output>>,
    interrupt: Interrupt,
    monitor: Arc<Monitor>,
}

impl SessionHandle {
    /// Loads no plugin yet.
    pub fn spawn(options: Options) -> std::io::Result<SessionHandle> {
        let (jobs, queue) = mpsc::channel::<Job>();
        // Bounded, so that a flood of prints waits for its reader.
        let (sender, outputs) = mpsc::sync_channel(256);
        let handle = SessionHandle { jobs, outputs, interrupt: Interrupt::default(), monitor: Arc::default() };
        let (interrupt, monitor) = (handle.interrupt.clone(), handle.monitor.clone());
        let serve = move || {
            let printer = sender.clone();
            let mut session = Session::new(options, interrupt, monitor, move |output| {
                printer.send(Some(output)).ok();
            });
            let next_job = |session: &mut Session| {
                queue.recv_timeout(IDLE).or_else(|_| {
                    session.rest();
                    queue.recv()
                })
            };
            while let Ok(job) = next_job(&mut session) {
                job(&mut session);
                sender.send(None).ok();
            }
        };
        std::thread::Builder::new().name("anvl-session".into()).stack_size(STACK_BYTES).spawn(serve)?;
        Ok(handle)
    }

    /// Raising it stops the running cell. It is cleared when a cell ends; clear it too if it was raised between cells.
    pub fn interrupt(&self) -> Interrupt {
        self.interrupt.clone()
    }

    pub fn run(&self, cell: Cell, on_event: &mut dyn FnMut(Event)) -> CellReport {
        self.ask(|session| session.run(cell), on_event)
    }

    /// `cursor` is a byte offset; any value is safe.
    pub fn complete(&self, text: &str, cursor: usize) -> Completions {
        let text = text.to_string();
        self.ask(move |session| session.complete(&text, cursor), &mut drop)
    }

    /// Help on the name at the byte offset `cursor`, or on the call around it.
    pub fn inspect(&self, text: &str, cursor: usize) -> Option<Vec<Part>> {
        let text = text.to_string();
        self.ask(move |session| session.inspect(&text, cursor), &mut drop)
    }

    /// Runs only the cell's definitions, and gives a portable module for each fully annotated `jit fn`.
    pub fn emit(&self, cell: Cell) -> Emitted {
        self.ask(|session| session.emit(cell), &mut drop)
    }

    fn ask<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Session) -> T + Send + 'static,
        on_event: &mut dyn FnMut(Event),
    ) -> T {
        let (reply, answer) = mpsc::channel();
        self.jobs
            .send(Box::new(move |session| {
                reply.send(job(session)).ok();
            }))
            .ok();
        let (mut next_tick, mut updates) = (Instant::now() + TICK, Updates::default());
        loop {
            match self.outputs.recv_timeout(next_tick.saturating_duration_since(Instant::now())) {
                Ok(Some(output)) => updates.hold(output).map(Event::Output).into_iter().for_each(&mut *on_event),
                Ok(None) | Err(RecvTimeoutError::Disconnected) => {
                    updates.pass_on(on_event);
                    return answer.recv().expect("the session catches its own panics");
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
            if Instant::now() >= next_tick {
                updates.tick(on_event);
                on_event(Event::Tick { activity: self.monitor.activity(), devices: self.monitor.devices() });
                next_tick = Instant::now() + TICK;
            }
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Emitted {
    pub modules: Vec<String>,
    pub warnings: Vec<Diagnostic>,
    pub error: Option<Diagnostic>,
}
