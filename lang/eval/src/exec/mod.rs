//! The [`Executor`] runs graphs. It owns the devices, the memory limits, the executables and the random counter,
//! and never knows how a graph was made.

mod devices;
mod direct;
mod history;
mod memory;
mod nan;
mod need;
mod program;
mod sites;
mod spare;
mod statement;

pub(crate) use history::History;
pub(crate) use nan::{Cause, Finding};
pub(crate) use program::{Label, Parameter, Program, Ran};
pub(crate) use sites::{Site, Sites};
pub(crate) use statement::{Statement, StatementArguments, Way, spread_of};

use crate::fault::{Fault, Result, fault};
use crate::monitor::Monitor;
use crate::{Compile, Diagnostic, Invocation, Options, Output};
use anvl_ir::Target;
use anvl_runtime::plugins::Progress;
use anvl_runtime::{Device, Interrupt, Runtime};
use memory::Limits;
use statement::StatementCache;
use std::cell::Cell;
use std::hash::{BuildHasher, RandomState};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::time::{Duration, Instant};

pub(crate) struct Executor {
    runtime: Runtime,
    interrupt: Interrupt,
    monitor: Arc<Monitor>,
    output: Rc<dyn Fn(Output)>,
    is_muted: bool,
    times_spoken: Cell<usize>,
    started: Instant,
    invocation: Invocation,
    /// What the running cell gave to `exit`.
    exit_status: Option<u8>,

    /// The name that `--device` gave.
    asked_device: Option<String>,
    /// `None` until it is first needed.
    default_device: Option<Device>,
    limits: Limits,
    spare: spare::Spare,
    /// The sum of the claims on host memory.
    claimed: Arc<AtomicUsize>,
    /// It is here because a collection drops its arrays.
    history: History,
    random_counter: u64,
    statements: StatementCache,
    compiles_all: bool,
    lowering: Option<Target>,
    checkpoint_room: Option<usize>,
    /// While `:nan` runs.
    search: Option<nan::Search>,

    /// Those of the running cell.
    compiles: Vec<Compile>,
    /// What running code has warned of, once for each place.
    warnings: Vec<Diagnostic>,
    /// Since they were last taken; NaN if some could not be counted.
    flops: f64,
}

impl Executor {
    pub fn new(options: &Options, interrupt: Interrupt, monitor: Arc<Monitor>, output: Rc<dyn Fn(Output)>) -> Executor {
        let (watcher, speaker) = (monitor.clone(), output.clone());
        let progress = move |progress| match progress {
            Progress::Said(line) => speaker(Output::Notice(line)),
            Progress::Fetched(bytes) => watcher.state().installing = Some(bytes),
            Progress::Ended => watcher.state().installing = None,
        };
        let runtime = Runtime::new(options.runtime.clone(), interrupt.clone(), Box::new(progress));
        monitor.state().compiled_loop = runtime.odometer().clone();
        Executor {
            runtime,
            interrupt,
            monitor,
            output,
            is_muted: false,
            times_spoken: Cell::new(0),
            started: Instant::now(),
            invocation: options.invocation.clone(),
            exit_status: None,
            asked_device: options.device.clone(),
            default_device: None,
            limits: Limits::default(),
            spare: spare::Spare::default(),
            claimed: Arc::default(),
            history: History::default(),
            random_counter: RandomState::new().hash_one(0),
            statements: StatementCache::default(),
            compiles_all: !options.direct || options.lowering.is_some(),
            lowering: options.lowering,
            checkpoint_room: options.checkpoint_room,
            search: None,
            compiles: Vec::new(),
            warnings: Vec::new(),
            flops: 0.0,
        }
    }

    pub fn begin_cell(&mut self, number: usize) {
        self.is_muted = false;
        self.search = None;
        self.compiles.clear();
        self.runtime.ledger().set_cell(number);
        let mut shown = self.monitor.state();
        shown.cell_began = Some(Instant::now());
        for device in &mut shown.devices {
            device.used_before = device.gauge.used();
        }
    }

    /// Gives the cell's compiles.
    pub fn end_cell(&mut self) -> Vec<Compile> {
        self.interrupt.clear();
        self.monitor.state().cell_began = None;
        self.history.release_unreadable();
        self.runtime.ledger().count_passing();
        self.review_spare_pages();
        std::mem::take(&mut self.compiles)
    }

    /// Forgets the history, the default device and the limits.
    pub fn reset(&mut self) {
        self.history = History::default();
        self.default_device = None;
        self.limits = Limits::default();
        self.watch_devices();
    }

    pub fn forget_executables(&mut self) {
        self.runtime.forget_executables();
        self.statements = StatementCache::default();
    }

    /// For listings. All that allocates or runs goes through the executor's own methods.
    pub fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    pub fn age(&self) -> Duration {
        self.started.elapsed()
    }

    pub fn invocation(&self) -> &Invocation {
        &self.invocation
    }

    /// Gives the fault that ends the cell. Nothing puts off or retries an interrupt, so it is one.
    pub fn exit(&mut self, status: u8) -> Fault {
        if !self.invocation.may_exit {
            return fault!(Value, "`exit({status})` does not end a notebook's kernel").hint("`:quit` does");
        }
        self.exit_status = Some(status);
        Fault::interrupted()
    }

    pub fn take_exit_status(&mut self) -> Option<u8> {
        self.exit_status.take()
    }

    pub fn monitor(&self) -> &Monitor {
        &self.monitor
    }

    pub fn history(&self) -> &History {
        &self.history
    }

    pub fn history_mut(&mut self) -> &mut History {
        &mut self.history
    }

    pub fn compiles(&self) -> &[Compile] {
        &self.compiles
    }

    pub fn take_warnings(&mut self) -> Vec<Diagnostic> {
        std::mem::take(&mut self.warnings)
    }

    pub fn take_flops(&mut self) -> f64 {
        std::mem::take(&mut self.flops)
    }

    /// It changes when something is said, drawn or seeded, or read from a buffer.
    pub fn activity(&self) -> (usize, u64, usize) {
        (self.times_spoken.get(), self.random_counter, self.runtime.ledger().reads())
    }

    pub fn seed(&mut self, seed: i64) {
        self.random_counter = anvl_routine::random::seeded(seed);
    }

    pub fn random_counter(&self) -> u64 {
        self.random_counter
    }

    pub fn set_random_counter(&mut self, counter: u64) {
        self.random_counter = counter;
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupt.is_raised()
    }

    pub fn poll(&self) -> Result<()> {
        if self.is_interrupted() { Err(Fault::interrupted()) } else { Ok(()) }
    }

    pub fn set_muted(&mut self, is_muted: bool) {
        self.is_muted = is_muted;
    }

    pub fn say(&self, output: Output) {
        self.times_spoken.update(|times| times + 1);
        if !self.is_muted {
            (self.output)(output);
        }
    }
}
