//! Where a long run of work is cut. XLA would make one kernel of it, in a time that grows with the square of its length.

use crate::Graph;
use crate::ops::Op;

/// The operations in a kernel. An array so large that XLA had better not store it is allowed more.
const MOST_OPERATIONS: f32 = 96.0;
const MOST_WHEN_LARGE: f32 = 1024.0;
const LARGE_BYTES: usize = 4 << 20;
const OPERATIONS_A_BRANCH: f32 = 8.0;

fn nesting(op: &Op) -> usize {
    let inside = op.subgraphs().iter().flat_map(|graph| &graph.nodes).map(|node| nesting(&node.op));
    inside.max().map_or(0, |deepest| deepest + 1)
}

/// For each variable, whether it must be stored.
pub(super) fn seams(graph: &Graph) -> Vec<bool> {
    let mut readers = vec![0.0; graph.var_count()];
    graph.nodes.iter().flat_map(|node| &node.args).for_each(|arg| readers[arg.index()] += 1.0);
    // The operations behind each variable since the last seam. Readers share it out, so that none is counted twice.
    let (mut behind, mut is_seam) = (vec![0.0; graph.var_count()], vec![false; graph.var_count()]);
    for node in &graph.nodes {
        let own = match node.op {
            Op::Unary(_) | Op::Binary(_) | Op::MulAdd(_) | Op::Compare(_) | Op::Select(_) | Op::Convert(_) => 1.0,
            Op::Pad(_) | Op::Concatenate(_) | Op::Gather(_) => 1.0,
            Op::Broadcast(_) | Op::Reshape(_) | Op::Transpose(_) | Op::Slice(_) | Op::Bitcast(_) => 0.0,
            // XLA turns cheap branches into selections, and would so fuse a whole nest of them.
            Op::Cond(_) => OPERATIONS_A_BRANCH * nesting(&node.op) as f32,
            _ => continue,
        };
        let total = own + node.args.iter().map(|arg| behind[arg.index()] / readers[arg.index()]).sum::<f32>();
        for var in node.results() {
            let most = if graph.ty(var).bytes() > LARGE_BYTES { MOST_WHEN_LARGE } else { MOST_OPERATIONS };
            is_seam[var.index()] = own > 0.0 && total > most;
            behind[var.index()] = if is_seam[var.index()] { 0.0 } else { total };
        }
    }
    is_seam
}
