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
pub(super) use kernels::native_function;
pub(crate) use kernels::{convolution, matmul, roll, softmax, transpose};
pub(crate) use reduce::reduce;
pub(super) use settings::settings;

use super::{Ssa, Writer};
use crate::ops::{Binary, Unary};

pub(crate) fn unary(writer: &mut Writer, op: Unary, x: &Ssa) -> Option<Vec<Ssa>> {
    if !writer.is_for_cpu() {
        return None;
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
