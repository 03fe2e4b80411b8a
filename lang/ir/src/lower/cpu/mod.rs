//! Lowerings and options that are faster or more accurate on the CPU plugin than the plain ones.
//! Each gives `None` where the plain one should be used.

mod draws;
mod exponential;
mod formulas;
mod kernels;
mod reduce;

pub(crate) use kernels::{convolution, matmul, softmax, transpose};
pub(crate) use reduce::reduce;

use super::{Ssa, Writer};
use crate::Term;
use crate::ops::{Binary, Roll, Unary};
use std::slice::from_ref;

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

/// XLA does not vectorise a loop that reads a concatenation. So the array is stored once with a rim of the entries
/// from its other end, and the rolls of a stencil, in both directions, are plain slices of that.
pub(crate) fn roll(writer: &mut Writer, &Roll { axis, by }: &Roll, x: &Ssa) -> Option<Vec<Ssa>> {
    const WORTH_STORING: usize = 2048;
    let length = x.ty.shape[axis];
    let rim = by.min(length - by);
    if !writer.has_native_kernels() || x.ty.count() < WORTH_STORING || rim > length / 4 {
        return None;
    }
    let x = writer.barrier(from_ref(x));
    let rimmed = writer.compose(&x, |_, x| {
        vec![Term::concatenate(&[x[0].slice(axis, length - rim..length), x[0], x[0].slice(axis, 0..rim)], axis)]
    });
    let (stored, start) = (writer.barrier(&rimmed), if by == rim { 0 } else { 2 * rim });
    Some(writer.compose(&stored, |_, x| vec![x[0].slice(axis, start..start + length)]))
}

pub(super) const SETTINGS: &[(&str, &str)] = &[
    // The first rewrites arithmetic as if floats were real numbers; `simplify` does what is exact instead.
    // The second splits reductions so that they no longer fuse with what they reduce; `reduce` splits them instead.
    // The third removes barriers before they have kept anything apart.
    ("xla_disable_hlo_passes", "algsimp,tree_reduction_rewriter,cse_barrier_expander"),
    ("xla_cpu_prefer_vector_width", "512"),
];
