//! The [`Tracer`] builds graphs from running code. Array operations always append to its innermost frame: outside
//! any trace that is the pending graph, and inside one it is a function, a branch or a loop's body.
//!
//! It also decides where arrays live, and keeps what is known of run-time numbers. It never sees a syntax tree.

mod arrays;
mod carry;
mod dtypes;
mod facts;
mod frame;
mod join;
mod known;
mod operation;
mod path;
mod pending;
mod placement;
mod polynomial;
mod repetition;
mod replay;
mod restart;
mod sharding;
mod sites;
mod subgraph;
mod tracing;
mod warnings;

pub(crate) use carry::{Leniency, carried_leaves, first_guess, widen};
pub(crate) use dtypes::DefaultDtypes;
pub(crate) use facts::{Facts, Interval};
pub(crate) use frame::{Frame, Subgraph, within};
pub(crate) use operation::Operation;
pub(crate) use path::{Path, Way};
pub(crate) use repetition::{LoopBody, LoopExit};
pub(crate) use replay::{Given, Replay};
pub(crate) use restart::restarting;
pub(crate) use subgraph::trace_function;
pub(crate) use tracing::Transformations;

use crate::Diagnostic;
use crate::exec::{Executor, Sites};
use crate::fault::{Fault, Result};
use crate::position::Position;
use crate::value::{Placement, StatementId};
use path::Guard;
use pending::Pending;
use std::rc::Rc;
use tracing::Tracing;

pub(crate) struct Tracer {
    executor: Executor,
    position: Position,
    defaults: DefaultDtypes,
    statement: StatementId,
    warnings: Vec<Diagnostic>,
    pictures_drawn: usize,

    /// The first is the pending graph.
    frames: Vec<Rc<Frame>>,
    last_frame_id: u32,
    guards: Vec<Guard>,
    pending: Pending,
    /// How often the pending graph was told to run, as it is before anything that acts on the host.
    flushes: usize,
    assembly: Assembly,
    tracing: Tracing,
    /// An [`Operation`] holds terms of the innermost frame.
    is_operating: bool,
    /// The arguments of `shard` are being evaluated.
    feeds_shard: bool,
}

/// What goes with the graph that is being put together, be it the pending one or a jitted function's.
#[derive(Default)]
pub(crate) struct Assembly {
    pub sites: Sites,
    pub placement: Placement,
    /// What its gradients count on, if they go through loops.
    pub checkpoint_room: usize,
}

/// What code can change besides variables.
pub(crate) struct Settings {
    defaults: DefaultDtypes,
    device: Option<anvl_runtime::Device>,
    random_counter: u64,
}

/// Whoever calls back into user code while tracing holds the tracer, and lends it through this.
impl AsMut<Tracer> for Tracer {
    fn as_mut(&mut self) -> &mut Tracer {
        self
    }
}

impl Tracer {
    pub fn new(executor: Executor) -> Tracer {
        Tracer {
            executor,
            position: Position::default(),
            defaults: DefaultDtypes::default(),
            statement: StatementId::default(),
            warnings: Vec::new(),
            pictures_drawn: 0,
            frames: vec![Rc::default()],
            last_frame_id: 0,
            guards: Vec::new(),
            pending: Pending::default(),
            flushes: 0,
            assembly: Assembly::default(),
            tracing: Tracing::default(),
            is_operating: false,
            feeds_shard: false,
        }
    }

    /// Forgets all work that was under way, as after an error or a panic.
    pub fn unwind(&mut self) {
        self.position.leave_all();
        self.frames = vec![Rc::default()];
        self.guards.clear();
        self.tracing = Tracing::default();
        self.is_operating = false;
        self.feeds_shard = false;
        self.discard_pending();
        self.next_statement();
    }

    pub fn executor(&self) -> &Executor {
        &self.executor
    }

    pub fn executor_mut(&mut self) -> &mut Executor {
        &mut self.executor
    }

    pub fn position(&self) -> &Position {
        &self.position
    }

    pub fn position_mut(&mut self) -> &mut Position {
        &mut self.position
    }

    pub fn defaults(&self) -> DefaultDtypes {
        self.defaults
    }

    pub fn set_defaults(&mut self, defaults: DefaultDtypes) {
        self.defaults = defaults;
    }

    pub fn settings(&self) -> Settings {
        let device = self.executor.chosen_default_device().cloned();
        Settings { defaults: self.defaults, device, random_counter: self.executor.random_counter() }
    }

    pub fn restore(&mut self, Settings { defaults, device, random_counter }: Settings) {
        self.defaults = defaults;
        self.executor.replace_default_device(device);
        self.executor.set_random_counter(random_counter);
    }

    pub fn is_tracing(&self) -> bool {
        self.frames.len() > 1
    }

    /// For what only the host can do, such as reading a file.
    pub fn on_host(&mut self, what: &str) -> Result<()> {
        if self.is_tracing() { Err(Fault::unsupported(format!("{what} cannot be compiled"))) } else { self.flush() }
    }
}
