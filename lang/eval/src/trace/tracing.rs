//! The state of the outermost trace: what it is for, what earlier attempts taught it, and how large it has grown.

use super::{Assembly, Frame, Tracer};
use crate::fault::{Fault, Result};
use crate::value::{Origin, Wire};
use anvl_dtype::DType;
use anvl_ir::ops::Op;
use anvl_ir::{Graph, Tag, Var};
use rustc_hash::FxHashSet;

const MAX_OPERATIONS: usize = 1_000_000;
/// In one trace; with no bound, nested loops would each double the work before a demand got out.
const RETRIED_DEMANDS: usize = 64;

#[derive(Default)]
pub(super) struct Tracing {
    jit: Option<JitScope>,
    /// Loops whose counters or results are needed as values.
    pub unrolled: FxHashSet<Origin>,
    pub around: Transformations,
    /// In the graph so far.
    pub operations: usize,
    /// The same, with those of the trials that were thrown away.
    attempted: usize,
    /// Demands that a loop has answered by peeling a turn.
    retried: usize,
}

/// The transformations that the code being traced is inside.
#[derive(Clone, Copy)]
pub(crate) struct Transformations {
    is_any: bool,
    /// In either mode. In a custom rule, the one that will use the rule does not count.
    pub derivatives: usize,
    /// One of them is in reverse mode.
    pub reverses: bool,
    /// The product of the sizes of the `vmap`s.
    pub batch: usize,
}

impl Transformations {
    pub fn and_derivative(self, reverses: bool) -> Transformations {
        Transformations { is_any: true, derivatives: self.derivatives + 1, reverses: self.reverses || reverses, ..self }
    }

    pub fn within(self, derivatives: usize) -> Transformations {
        Transformations { derivatives, ..self }
    }

    pub fn and_vmap(self, size: usize) -> Transformations {
        Transformations { is_any: true, batch: self.batch.saturating_mul(size), ..self }
    }
}

impl Default for Transformations {
    fn default() -> Transformations {
        Transformations { is_any: false, derivatives: 0, reverses: false, batch: 1 }
    }
}

/// The jitted function that is being traced.
struct JitScope {
    frame: u32,
    calls_outside: usize,
    fits: Vec<(Var, DType)>,
}

/// How many operations a trace held at some point.
#[derive(Clone, Copy)]
pub(crate) struct TraceSize(usize);

impl Tracer {
    /// Starts an outermost trace afresh.
    pub fn forget_demands(&mut self) {
        self.tracing = Tracing::default();
    }

    /// Starts one attempt at a jitted function, whose graph is `frame`.
    pub fn begin_jit(&mut self, frame: &Frame) {
        let jit = JitScope { frame: frame.id(), calls_outside: self.position.call_depth(), fits: Vec::new() };
        let unrolled = std::mem::take(&mut self.tracing.unrolled);
        self.tracing = Tracing { jit: Some(jit), unrolled, ..Tracing::default() };
    }

    /// Also gives the inputs that are numbers, each with a dtype that it must fit in for the graph to be right.
    pub fn end_jit(&mut self) -> (Assembly, Vec<(Var, DType)>) {
        let fits = self.tracing.jit.take().map(|jit| jit.fits);
        (std::mem::take(&mut self.assembly), fits.unwrap_or_default())
    }

    /// Known numbers are constants in a jitted function. Elsewhere they are inputs, so that others share the graph.
    pub fn is_in_jit(&self) -> bool {
        self.tracing.jit.is_some()
    }

    pub(super) fn calls_outside_jit(&self) -> usize {
        self.tracing.jit.as_ref().map_or(0, |jit| jit.calls_outside)
    }

    /// If `number` is an input of the jitted function, leaves it to each call to check that it fits in `dtype`.
    pub(super) fn leave_fit_to_caller(&mut self, number: Wire, dtype: DType) -> bool {
        let is_input = |depth: usize| self.frames[depth].builder().graph().producer(number.var).is_none();
        let is_input = self.depth_of(number).is_some_and(is_input);
        let Some(jit) = self.tracing.jit.as_mut().filter(|jit| is_input && jit.frame == number.frame) else {
            return false;
        };
        if !jit.fits.contains(&(number.var, dtype)) {
            jit.fits.push((number.var, dtype));
        }
        true
    }

    pub fn must_unroll(&self, repetition: Origin) -> bool {
        self.tracing.unrolled.contains(&repetition)
    }

    pub fn around(&self) -> Transformations {
        self.tracing.around
    }

    pub fn is_differentiating(&self) -> bool {
        self.tracing.around.derivatives > 0
    }

    /// For the nodes that are appended now. Only those that something may be said of later get a place.
    #[inline]
    pub(super) fn tag(&self) -> Tag {
        match self.tracing.around.is_any || self.executor.is_searching() {
            true => Tag::at(self.position.place()),
            false => Tag::default(),
        }
    }

    /// The bytes that the loops in `graph` may keep for its backward pass.
    pub fn checkpoint_room(&mut self, graph: &Graph) -> Result<usize> {
        if graph.find(&|_, node| matches!(node.op, Op::Loop(_)).then_some(())).is_none() {
            return Ok(0);
        }
        let device = self.device_for(&self.assembly.placement.clone())?;
        let room = self.executor.checkpoint_room(&device);
        self.assembly.checkpoint_room = room;
        Ok(room / self.tracing.around.batch.max(1))
    }

    /// Whether a loop may answer one more demand by peeling a turn. If so, that is counted.
    pub fn may_retry_demand(&mut self) -> bool {
        self.tracing.retried += 1;
        self.tracing.retried <= RETRIED_DEMANDS
    }

    pub fn size(&self) -> TraceSize {
        TraceSize(self.tracing.operations)
    }

    /// What was traced since then has been thrown away.
    pub fn shrink_to(&mut self, size: TraceSize) {
        self.tracing.operations = size.0;
    }

    pub fn is_too_large(&self) -> bool {
        self.tracing.operations > MAX_OPERATIONS || self.tracing.attempted > 8 * MAX_OPERATIONS
    }

    pub(super) fn count_operations(&mut self, count: usize) -> Result<()> {
        if self.is_tracing() {
            self.executor.poll()?;
            self.tracing.operations += count;
            self.tracing.attempted += count;
            if self.is_too_large() {
                return Err(Fault::limit("the traced graph is over the limit of 1,000,000 operations"));
            }
        }
        Ok(())
    }
}
