//! The options that a module is compiled with.

use crate::ops::{Binary, Op};
use crate::{Graph, Node};

/// Waking XLA's threads takes as long as one of them needs for this many simple steps on elements.
const WORTH_THREADS: usize = 1_500_000;
/// In a loop the threads stay awake, but arrays that fit one core's cache are slow to pass to another.
const WORTH_THREADS_IN_A_LOOP: usize = 150_000;
const STEPS_A_FORMULA: usize = 8;

/// Of the work that XLA's own kernels would do for it.
fn steps(graph: &Graph, node: &Node) -> usize {
    let largest = node.args.iter().copied().chain(node.results()).map(|var| graph.ty(var).count()).max().unwrap_or(0);
    match &node.op {
        Op::Loop(repetition) => {
            let is_heavy = |graph: &Graph, node: &Node| {
                (node.op.subgraphs().is_empty() && steps(graph, node) > WORTH_THREADS_IN_A_LOOP).then_some(())
            };
            repetition.body.find(&is_heavy).map_or(0, |()| WORTH_THREADS)
        }
        Op::Cond(cond) => cond.branches.iter().map(|branch| all_steps(branch)).max().unwrap_or(0),
        Op::Constant(_) | Op::Broadcast(_) | Op::Reshape(_) | Op::Slice(_) | Op::Island(_) => 0,
        Op::Gather(_) => node.results().map(|var| graph.ty(var).count()).sum(),
        Op::Scatter(_) => graph.ty(node.args[1]).count(),
        Op::Unary(op) if op.is_formula() => largest.saturating_mul(STEPS_A_FORMULA),
        Op::Binary(Binary::Pow | Binary::Atan2 | Binary::LogAddExp) => largest.saturating_mul(4 * STEPS_A_FORMULA),
        _ => largest,
    }
}

fn all_steps(graph: &Graph) -> usize {
    graph.nodes.iter().map(|node| steps(graph, node)).fold(0, usize::saturating_add)
}

pub(in crate::lower) fn settings(graph: &Graph, devices: usize, is_crowded: bool) -> [(&'static str, String); 4] {
    // The first rewrites arithmetic as if floats were real numbers; `simplify` does what is exact instead.
    // The second removes barriers before they have kept anything apart.
    // The third splits reductions so that they no longer fuse with what they reduce; `reduce` splits them instead, but
    // not on a set of devices.
    let disabled = match devices {
        1 => "algsimp,cse_barrier_expander,tree_reduction_rewriter",
        _ => "algsimp,cse_barrier_expander",
    };
    let uses_threads = !is_crowded && all_steps(graph) / devices >= WORTH_THREADS;
    // The other scheduler may put a print after a long loop that does not depend on it.
    let runs_side_by_side = uses_threads || graph.effects.reports;
    [
        (
            "xla_disable_hlo_passes",
            format!("{disabled}{}", if uses_threads { "" } else { ",cpu-parallel-task-assigner" }),
        ),
        ("xla_cpu_enable_concurrency_optimized_scheduler", runs_side_by_side.to_string()),
        ("xla_cpu_multi_thread_eigen", (!is_crowded).to_string()),
        ("xla_cpu_prefer_vector_width", "512".into()),
    ]
}
