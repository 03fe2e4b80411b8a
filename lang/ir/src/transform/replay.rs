//! Running code a second time, so that nobody can tell.

use crate::ops::{Op, SwapCounter};
use crate::{Graph, Term};

/// Without its checks and prints, which the first run has made.
pub(super) fn silenced(graph: &Graph) -> Graph {
    graph.edited(&|op| Some(op).filter(|op| !matches!(op, Op::Check(_) | Op::Report(_))))
}

/// What `body` appends draws from `counter` on, and leaves the random counter as it was.
pub(super) fn drawing_from<T>(counter: Option<Term>, body: impl FnOnce() -> T) -> T {
    let before = counter.map(|counter| counter.apply(SwapCounter));
    let outcome = body();
    if let Some(before) = before {
        before.apply(SwapCounter);
    }
    outcome
}
