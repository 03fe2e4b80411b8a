//! Rough running times, in nanoseconds, which decide where loops poll for an interrupt.

use super::Target;
use crate::Graph;
use crate::ops::{Loop, Op, Rules};
use anvl_dtype::Type;

/// How long code may run between polls.
const POLL_INTERVAL: usize = 2_000_000;
/// A guess at a modest GPU: each operation takes this long to start, and then goes so many times faster than a core.
const GPU_LAUNCH: usize = 2_000;
const GPU_SPEEDUP: usize = 20;

/// On a set of devices a poll is a collective, so there are fewer; and any turn may hold one, which takes this long.
const VOTE_INTERVAL: usize = 20_000_000;
const COLLECTIVE: usize = 20_000;

#[derive(Clone, Copy)]
pub(super) struct Machine {
    pub target: Target,
    pub is_set: bool,
}

impl Machine {
    pub const CPU: Machine = Machine { target: Target::Host, is_set: false };
}

/// Whether a GPU leaves it to a native kernel.
fn runs_on_host(op: &Op) -> bool {
    use Op::*;
    matches!(op, Cholesky(_) | Lu(_) | Qr(_) | Eigh(_) | Svd(_) | Native(_) | Special(_))
}

#[derive(Clone, Copy, Default)]
pub(super) struct Cost {
    /// The longest that it runs without a poll.
    pub stretch: usize,
    pub has_control_flow: bool,
}

pub(super) fn of_graph(graph: &Graph, machine: Machine) -> Cost {
    let mut total = Cost::default();
    for node in &graph.nodes {
        let stretch = match node.op.rules() {
            _ if matches!(node.op, Op::Constant(_) | Op::Broadcast(_) | Op::Reshape(_)) => 0,
            Rules::Primitive(primitive) => {
                let args: Vec<&Type> = node.args.iter().map(|&var| graph.ty(var)).collect();
                let on_cpu = primitive.cost(&args, &node.results().map(|var| graph.ty(var)).collect::<Vec<_>>());
                if machine.target == Target::Gpu && !runs_on_host(&node.op) {
                    GPU_LAUNCH + on_cpu / GPU_SPEEDUP
                } else {
                    on_cpu.max(1)
                }
            }
            Rules::Cond(cond) => {
                cond.branches.iter().map(|branch| of_graph(branch, machine).stretch).max().unwrap_or(0)
            }
            Rules::Loop(repetition) => pacing(repetition, machine).1,
            Rules::Call(call) => of_graph(&call.body, machine).stretch,
        };
        total.stretch = total.stretch.saturating_add(stretch);
        total.has_control_flow |= !node.op.subgraphs().is_empty();
    }
    let largest_output = graph.output_types().map(Type::count).max().unwrap_or(0);
    Cost { stretch: total.stretch.max(largest_output / 64), ..total }
}

/// Of a graph with no loop.
pub(crate) fn nanoseconds(graph: &Graph) -> usize {
    of_graph(graph, Machine::CPU).stretch
}

pub(super) enum Pacing {
    /// It ends soon enough by itself, or the target cannot poll.
    Unpolled,
    EveryTurn,
    /// An outer loop polls, and an inner one runs this many turns as fast as if there were no polls.
    Every(usize),
}

/// How a loop polls, and its longest stretch.
pub(super) fn pacing(repetition: &Loop, machine: Machine) -> (Pacing, usize) {
    // Small operations take far longer than their sizes say, unless XLA compiles the whole loop as one.
    const MOST_TURNS: usize = 8192;
    let (interval, least_turn, worth_nesting) =
        if machine.is_set { (VOTE_INTERVAL, COLLECTIVE, 2) } else { (POLL_INTERVAL, 10, 32) };
    let turn = of_graph(&repetition.body, machine).stretch.saturating_add(least_turn);
    match repetition.capacity.map(|turns| turns.saturating_mul(turn)) {
        Some(whole) if whole <= interval / 4 => (Pacing::Unpolled, whole),
        whole if machine.target == Target::Portable => (Pacing::Unpolled, whole.unwrap_or(usize::MAX)),
        _ if interval / turn < worth_nesting => (Pacing::EveryTurn, turn.max(interval)),
        _ => (Pacing::Every((interval / turn).min(MOST_TURNS)), interval),
    }
}
