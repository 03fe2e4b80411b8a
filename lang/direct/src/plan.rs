//! A graph as steps over slots, and what running them will take.

use crate::kernels::locate::Locator;
use crate::moves::Scatter;
use crate::pass::Pass;
use crate::view::Slot;
use anvl_dtype::{AlignedBytes, Type};
use anvl_ir::Graph;
use anvl_ir::transform::prune;
use anvl_native::Kernel;
use smallvec::SmallVec;
use std::ops::Range;

pub struct Plan {
    /// The bytes in each slot. The first are the graph's inputs.
    pub(crate) slots: Vec<usize>,
    pub(crate) constants: Vec<(Slot, AlignedBytes)>,
    pub(crate) steps: Vec<Step>,
    pub(crate) outputs: SmallVec<[(Slot, Type); 2]>,
    pub(crate) cost: Cost,
}

/// Times are rough, and for one thread.
#[derive(Clone, Debug, Default)]
pub struct Cost {
    /// The time spent on registers and temporaries, which compiled code would mostly save.
    pub unfused_nanoseconds: usize,
    /// The longest step that an interrupt cannot stop.
    pub unstoppable_nanoseconds: usize,
    /// Whether a long pass takes turns at waiting for memory and at working, where a compiled loop would do both at once.
    pub waits_for_memory: bool,
    /// The most that its outputs and temporaries take at once.
    pub peak_bytes: usize,
    /// The donated inputs that it writes in place, if nothing else holds them.
    pub reused_inputs: SmallVec<[usize; 1]>,
    /// The peak when it does so.
    pub peak_bytes_in_place: usize,
    /// Its operations on elements; NaN if it has a kernel that cannot count them.
    pub flops: f64,
}

/// Some of a slot's bytes.
#[derive(Clone)]
pub(crate) struct Span {
    pub slot: Slot,
    pub bytes: Range<usize>,
}

pub(crate) struct Step {
    pub action: Action,
    pub reads: SmallVec<[Span; 3]>,
    pub writes: SmallVec<[Slot; 2]>,
    /// Its result starts out as this slot: the memory itself if nothing needs that any more, else a copy.
    pub starts_from: Option<Slot>,
    /// The slots that no later step needs.
    pub frees: SmallVec<[Slot; 2]>,
    pub nanoseconds: usize,
}

pub(crate) enum Action {
    Pass(Box<Pass>),
    /// The types are those of its reads, and then of its writes.
    Native(Kernel, Vec<Type>),
    /// Of an array of elements of this size, and offsets.
    Gather(usize),
    /// Of offsets and an update.
    Scatter(Scatter),
    /// Of rows of this many bytes.
    Locate(Locator, usize),
    /// With this many rows.
    Concatenate(usize),
    /// Of a bool, and the inputs of both plans. The first is for true. It says whether they have effects.
    Cond(Box<[Plan; 2]>, bool),
    Healthy,
    /// To this site, of arrays of these types.
    Report(usize, Vec<Type>),
    Draw,
    Seed,
    SwapCounter,
}

impl Step {
    pub fn new(action: Action, reads: SmallVec<[Span; 3]>, writes: &[Slot], nanoseconds: usize) -> Step {
        Step { action, reads, writes: writes.into(), starts_from: None, frees: SmallVec::new(), nanoseconds }
    }

    pub fn has_effect(&self) -> bool {
        matches!(
            self.action,
            Action::Report(..) | Action::Draw | Action::Seed | Action::SwapCounter | Action::Cond(_, true)
        )
    }

    pub fn flops(&self) -> f64 {
        match &self.action {
            Action::Pass(pass) => pass.flops(),
            Action::Native(Kernel::MatMul { .. }, types) => {
                2.0 * types[0].count() as f64 * types[2].shape[types[2].rank() - 1] as f64
            }
            Action::Native(..) | Action::Locate(..) | Action::Cond(..) => f64::NAN,
            _ => 0.0,
        }
    }

    /// Whether it may overwrite the slot that it starts from.
    pub fn takes(&self, slot: Slot) -> bool {
        self.frees.contains(&slot) && self.reads.iter().all(|span| span.slot != slot)
    }
}

impl Plan {
    /// `aliases` pairs an input with the output that may reuse its memory. `None` if the graph must be compiled, as one
    /// that holds a loop must.
    pub fn of(graph: &Graph, aliases: &[(usize, usize)]) -> Option<Plan> {
        if graph.is_complex {
            let mut plan = Plan::of(&anvl_ir::without_complex(graph), aliases)?;
            plan.outputs.iter_mut().zip(graph.output_types()).for_each(|((_, ty), whole)| *ty = whole.clone());
            return Some(plan);
        }
        // Planning skips dead code too, but only after it has tried to plan it.
        crate::planner::plan(graph, aliases).or_else(|| crate::planner::plan(&prune(graph), aliases))
    }

    pub fn cost(&self) -> &Cost {
        &self.cost
    }

    pub fn output_types(&self) -> impl ExactSizeIterator<Item = &Type> {
        self.outputs.iter().map(|(_, ty)| ty)
    }
}
