//! Large reductions in stages, each of a form that LLVM vectorises and that fuses with the work before it.
//! Stages also keep a sum's rounding error near that of pairwise summation.

use crate::Term;
use crate::lower::{Ssa, Writer};
use crate::ops::{Fold, Reduce};
use anvl_dtype::Shape;
use std::ops::RangeInclusive;
use std::slice::from_ref;

/// How many neighbours one stage adds up along the last axis, which it does in vector lanes.
const ALONG_ROWS: RangeInclusive<usize> = 64..=4096;
/// How many rows one stage adds up. LLVM must unroll them to vectorise across the columns.
const ACROSS_ROWS: RangeInclusive<usize> = 4..=16;
/// Rows shorter than this are too short for vectors, so distant rows are added instead of neighbours.
const SHORT_ROW: usize = 32;

pub(crate) fn reduce(writer: &mut Writer, whole: &Reduce, x: &Ssa) -> Option<Vec<Ssa>> {
    let count: usize = whole.axes.iter().map(|&axis| x.ty.shape[axis]).product();
    if !writer.has_native_kernels() || count <= *ACROSS_ROWS.end() {
        return None;
    }
    // Each run of neighbouring axes is reduced in turn, from the last.
    let (mut x, mut shape) = (x.clone(), x.ty.shape.clone());
    for run in whole.axes.chunk_by(|a, b| a + 1 == *b).rev() {
        let (first, end) = (run[0], run[run.len() - 1] + 1);
        let lengths = [&shape[..first], &shape[first..end], &shape[end..]].map(|axes| axes.iter().product());
        x = middle_axis(writer, whole.fold, x, lengths);
        shape.drain(first..end);
    }
    Some(writer.compose(&[x], |_, x| vec![x[0].reshape(&shape)]))
}

/// Reduces `x`, seen as `[outer, length, inner]`, to one element for each outer and inner position.
fn middle_axis(writer: &mut Writer, fold: Fold, mut x: Ssa, [outer, mut length, inner]: [usize; 3]) -> Ssa {
    let sizes = if inner == 1 { ALONG_ROWS } else { ACROSS_ROWS };
    loop {
        let exact = sizes.clone().rev().find(|&size| length.is_multiple_of(size));
        let group = if length <= *sizes.end() {
            length
        } else {
            exact.unwrap_or(length.div_ceil(length.div_ceil(*sizes.end())))
        };
        let groups = length.div_ceil(group);
        let (shape, axis): (&[usize], usize) = match inner {
            1 => (&[outer * groups, group], 1),
            ..SHORT_ROW => (&[outer, group, groups * inner], 1),
            _ => (&[outer * groups, group, inner], 1),
        };
        let grouped = writer.compose(&[x], |_, x| {
            vec![padded(x[0].reshape(&[outer, length, inner]), fold, group * groups).reshape(shape)]
        });
        x = Reduce { fold, axes: Shape::from_slice(&[axis]) }.lower_plainly(writer, &grouped[0]).remove(0);
        if groups == 1 {
            return x;
        }
        // Or XLA would fuse the stages, and run them on one thread.
        x = writer.op("optimization_barrier", from_ref(&x), "", from_ref(&x.ty)).remove(0);
        length = groups;
    }
}

fn padded(x: Term, fold: Fold, length: usize) -> Term {
    let extended = x.pad(1, 0, length - x.dim(1));
    match fold {
        _ if length == x.dim(1) => x,
        Fold::Sum => extended,
        _ => extended.replace(extended.positions(1).ge(x.dim(1)), fold.identity(x.dtype())),
    }
}
