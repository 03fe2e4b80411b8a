//! Lowerings and options that are faster or more accurate on the CPU plugin than the plain ones.
//! Each gives `None` where the plain one should be used.

mod draws;
mod exponential;
mod formulas;
mod islands;
mod kernels;
mod reduce;
mod settings;

pub(super) use islands::with_islands;
pub(crate) use kernels::{convolution, matmul, roll, softmax, transpose};
pub(super) use kernels::{is_native_product, native_function};
pub(crate) use reduce::reduce;
pub(super) use settings::settings;

use super::{Ssa, Writer};
use crate::ops::{Binary, Unary};
use anvl_dtype::Type;
use std::slice::from_ref;

/// LLVM leaves an exponential scalar in a kernel over short rows, such as a classifier's. An array that fits the cache is
/// then better stored, and done as one long row.
pub(super) fn is_better_flat(op: Unary, ty: &Type) -> bool {
    let has_short_rows = ty.rank() > 1 && (2..32).contains(&ty.shape[ty.rank() - 1]);
    op == Unary::Exp && has_short_rows && (1 << 11..=1 << 18).contains(&ty.count())
}

pub(crate) fn unary(writer: &mut Writer, op: Unary, x: &Ssa) -> Option<Vec<Ssa>> {
    if !writer.is_for_cpu() {
        return None;
    }
    if writer.has_native_kernels() && is_better_flat(op, &x.ty) {
        let stored = |writer: &mut Writer, x: &[Ssa]| writer.op("optimization_barrier", x, "", from_ref(&x[0].ty));
        let flat = stored(writer, from_ref(x));
        let powers = writer.compose(&flat, |_, x| vec![x[0].flatten().unary(op)]);
        let powers = stored(writer, &powers);
        return Some(writer.short_op("reshape", &powers, from_ref(&x.ty)));
    }
    kernels::function(writer, op, x).or_else(|| formulas::unary(writer, op, x))
}

pub(crate) fn binary(writer: &mut Writer, op: Binary, args: &[Ssa]) -> Option<Vec<Ssa>> {
    match op {
        Binary::Atan2 if writer.is_for_cpu() => formulas::atan2(writer, args),
        Binary::Polygamma if writer.calls_host() => Some(kernels::polygamma(writer, args)),
        _ => None,
    }
}
