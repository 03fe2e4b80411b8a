//! The options that a module is compiled with.

use crate::Graph;
use crate::ops::{Binary, Op};

/// Waking XLA's threads takes as long as one of them needs for this many simple steps on elements.
const WORTH_THREADS: usize = 1_500_000;
const STEPS_A_FORMULA: usize = 8;
/// In a loop the threads stay awake, and take up work sooner.
const WEIGHT_IN_A_LOOP: usize = 4;

/// Of the work that XLA's own kernels do. A loop counts for one turn.
fn steps(graph: &Graph) -> usize {
    let of_node = |node: &crate::Node| {
        let elements = node.args.iter().copied().chain(node.results()).map(|var| graph.ty(var).count());
        let (largest, inside) = (elements.max().unwrap_or(0), node.op.subgraphs().iter().map(|inner| steps(inner)));
        match &node.op {
            Op::Loop(_) => inside.max().unwrap_or(0).saturating_mul(WEIGHT_IN_A_LOOP),
            Op::Cond(_) => inside.max().unwrap_or(0),
            Op::Constant(_) | Op::Broadcast(_) | Op::Reshape(_) | Op::Slice(_) | Op::Island(_) => 0,
            Op::Gather(_) => node.results().map(|var| graph.ty(var).count()).sum(),
            Op::Scatter(_) => graph.ty(node.args[1]).count(),
            Op::Unary(op) if op.is_formula() => largest.saturating_mul(STEPS_A_FORMULA),
            Op::Binary(Binary::Pow | Binary::Atan2 | Binary::LogAddExp) => largest.saturating_mul(4 * STEPS_A_FORMULA),
            _ => largest,
        }
    };
    graph.nodes.iter().map(of_node).fold(0, usize::saturating_add)
}

pub(in crate::lower) fn settings(graph: &Graph) -> [(&'static str, String); 2] {
    // The first rewrites arithmetic as if floats were real numbers; `simplify` does what is exact instead.
    // The second splits reductions so that they no longer fuse with what they reduce; `reduce` splits them instead.
    // The third removes barriers before they have kept anything apart.
    let mut disabled = "algsimp,tree_reduction_rewriter,cse_barrier_expander".to_string();
    if steps(graph) < WORTH_THREADS {
        disabled += ",cpu-parallel-task-assigner";
    }
    [("xla_disable_hlo_passes", disabled), ("xla_cpu_prefer_vector_width", "512".into())]
}
