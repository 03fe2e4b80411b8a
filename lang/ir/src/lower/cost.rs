//! Rough running times, in nanoseconds, which decide where loops poll for an interrupt.

use crate::Graph;
use crate::ops::{Loop, Op, Rules};
use anvl_dtype::Type;

/// How long code may run between polls.
const POLL_INTERVAL: usize = 2_000_000;

#[derive(Clone, Copy, Default)]
pub(super) struct Cost {
    /// The longest that it runs without a poll.
    pub stretch: usize,
    pub has_control_flow: bool,
}

pub(super) fn of_graph(graph: &Graph) -> Cost {
    let mut total = Cost::default();
    for node in &graph.nodes {
        let stretch = match node.op.rules() {
            _ if matches!(node.op, Op::Constant(_) | Op::Broadcast(_) | Op::Reshape(_)) => 0,
            Rules::Primitive(primitive) => {
                let args: Vec<&Type> = node.args.iter().map(|&var| graph.ty(var)).collect();
                primitive.cost(&args, &node.results().map(|var| graph.ty(var)).collect::<Vec<_>>()).max(1)
            }
            Rules::Cond(cond) => cond.branches.iter().map(|branch| of_graph(branch).stretch).max().unwrap_or(0),
            Rules::Loop(repetition) => pacing(repetition).1,
            Rules::Call(call) => of_graph(&call.body).stretch,
        };
        total.stretch = total.stretch.saturating_add(stretch);
        total.has_control_flow |= !node.op.subgraphs().is_empty();
    }
    let largest_output = graph.output_types().map(Type::count).max().unwrap_or(0);
    Cost { stretch: total.stretch.max(largest_output / 64), ..total }
}

/// Of a graph with no loop.
pub(crate) fn nanoseconds(graph: &Graph) -> usize {
    of_graph(graph).stretch
}

pub(super) enum Pacing {
    /// It ends soon enough by itself.
    Unpolled,
    EveryTurn,
    /// An outer loop polls, and an inner one runs this many turns as fast as if there were no polls.
    Every(usize),
}

/// How a loop polls, and its longest stretch.
pub(super) fn pacing(repetition: &Loop) -> (Pacing, usize) {
    const WORTH_NESTING: usize = 32;
    // Small operations take far longer than their sizes say, unless XLA compiles the whole loop as one.
    const MOST_TURNS: usize = 8192;
    let turn = of_graph(&repetition.body).stretch.saturating_add(10);
    match repetition.capacity.map(|turns| turns.saturating_mul(turn)) {
        Some(whole) if whole <= POLL_INTERVAL / 4 => (Pacing::Unpolled, whole),
        _ if POLL_INTERVAL / turn < WORTH_NESTING => (Pacing::EveryTurn, turn.max(POLL_INTERVAL)),
        _ => (Pacing::Every((POLL_INTERVAL / turn).min(MOST_TURNS)), POLL_INTERVAL),
    }
}
