//! Lowerings and options that are faster or more accurate on the CPU plugin than the plain ones.
//! Each gives `None` where the plain one should be used.

mod draws;
mod exponential;
mod formulas;
mod kernels;
mod reduce;

pub(crate) use kernels::{convolution, matmul, roll, softmax, transpose};
pub(crate) use reduce::reduce;

use super::{Ssa, Writer};
use crate::ops::{Binary, Unary};

pub(crate) fn unary(writer: &mut Writer, op: Unary, x: &Ssa) -> Option<Vec<Ssa>> {
    if !writer.has_native_kernels() {
        return None;
    }
    kernels::function(writer, op, x).or_else(|| formulas::unary(writer, op, x))
}

pub(crate) fn binary(writer: &mut Writer, op: Binary, args: &[Ssa]) -> Option<Vec<Ssa>> {
    match op {
        _ if !writer.has_native_kernels() => None,
        Binary::Atan2 => formulas::atan2(writer, args),
        Binary::Polygamma => Some(kernels::polygamma(writer, args)),
        _ => None,
    }
}

pub(super) const SETTINGS: &[(&str, &str)] = &[
    // The first rewrites arithmetic as if floats were real numbers; `simplify` does what is exact instead.
    // The second splits reductions so that they no longer fuse with what they reduce; `reduce` splits them instead.
    // The third removes barriers before they have kept anything apart.
    ("xla_disable_hlo_passes", "algsimp,tree_reduction_rewriter,cse_barrier_expander"),
    ("xla_cpu_prefer_vector_width", "512"),
];
