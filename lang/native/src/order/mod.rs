//! Sorting and selection along the last axis: ascending, stable, the two zeros equal, and every NaN last.
//!
//! Elements become unsigned keys, so one sort of plain words serves every dtype and no float is ever compared.

#[cfg(target_arch = "x86_64")]
mod avx512;
mod key;
mod search;
mod sort;
mod top_k;

pub use key::{Order, Word};

use crate::batch::{for_each_member, side_by_side};
use crate::buffers::{Outcome, elements, split_shape, unsupported, wrong_count};
use crate::{Input, Output};
use anvl_dtype::DType;

macro_rules! by_width {
    ($kernel:ident, $inputs:expr, $outputs:expr) => {
        match ($inputs, &*$outputs) {
            ([x], [_]) => match x.dtype {
                DType::F32 | DType::I32 | DType::U32 => $kernel::<u32>(x, $outputs),
                DType::F64 | DType::I64 | DType::U64 => $kernel::<u64>(x, $outputs),
                dtype => Err(unsupported(dtype)),
            },
            _ => Err(wrong_count()),
        }
    };
}

/// `x` to the same elements, bit for bit, in order.
pub fn sort(inputs: &[Input], outputs: &mut [Output]) -> Outcome {
    by_width!(sort_rows, inputs, outputs)
}

/// `x` to the `i32` indices that sort it.
pub fn argsort(inputs: &[Input], outputs: &mut [Output]) -> Outcome {
    by_width!(argsort_rows, inputs, outputs)
}

/// `x[.., n]` to the `i32` indices `[.., k]` of its largest elements, descending, with ties to the lower index.
pub fn top_k(inputs: &[Input], outputs: &mut [Output]) -> Outcome {
    by_width!(top_k_rows, inputs, outputs)
}

/// `sorted[rows, n]` and `values[rows, m]`, to the `i64` position of each value in its row.
pub fn search(inputs: &[Input], outputs: &mut [Output], is_right: bool) -> Outcome {
    let ([sorted, values], [positions]) = (inputs, &*outputs) else { return Err(wrong_count()) };
    let ((batch, [n]), (_, [m])) = (split_shape(sorted.shape)?, split_shape(values.shape)?);
    sorted.require(sorted.dtype, batch, &[n])?;
    values.require(sorted.dtype, batch, &[m])?;
    positions.require(DType::I64, batch, &[m])?;
    let search_rows = match sorted.dtype {
        DType::F32 | DType::I32 | DType::U32 => search_rows::<u32>,
        DType::F64 | DType::I64 | DType::U64 => search_rows::<u64>,
        dtype => return Err(unsupported(dtype)),
    };
    search_rows([sorted, values], outputs, batch, [n, m], is_right);
    Ok(())
}

fn search_rows<W: Word>(x: [&Input; 2], outputs: &mut [Output], batch: &[usize], [n, m]: [usize; 2], is_right: bool) {
    for_each_member(outputs, batch, m.saturating_mul(16), &|index, [positions, ..], threads| {
        let (sorted, share) = (x[0].member::<W>(index, n), m.div_ceil(threads));
        side_by_side(x[1].member(index, m).chunks(share).zip(elements(positions).chunks_mut(share)), |(values, to)| {
            search::search(sorted, values, Order::of(x[0].dtype), is_right, to)
        });
    });
}

fn sort_rows<W: Word>(x: &Input, outputs: &mut [Output]) -> Outcome {
    let (batch, [n]) = split_shape(x.shape)?;
    x.require(x.dtype, batch, &[n])?;
    outputs[0].require(x.dtype, batch, &[n])?;
    for_each_member(outputs, batch, n.saturating_mul(2), &|index, [sorted, ..], threads| {
        sort::sort::<W>(x.member(index, n), Order::of(x.dtype), elements(sorted), threads > 1);
    });
    Ok(())
}

fn argsort_rows<W: Word>(x: &Input, outputs: &mut [Output]) -> Outcome {
    let (batch, n) = indexed_rows(x)?;
    outputs[0].require(DType::I32, batch, &[n])?;
    for_each_member(outputs, batch, 4 * n, &|index, [indices, ..], threads| {
        sort::argsort::<W>(x.member(index, n), Order::of(x.dtype), false, elements(indices), threads > 1);
    });
    Ok(())
}

fn top_k_rows<W: Word>(x: &Input, outputs: &mut [Output]) -> Outcome {
    let (batch, n) = indexed_rows(x)?;
    let (_, [k]) = split_shape(outputs[0].shape)?;
    outputs[0].require(DType::I32, batch, &[k.min(n)])?;
    for_each_member(outputs, batch, n / 4 + 40 * k, &|index, [indices, ..], threads| {
        top_k::top_k::<W>(x.member(index, n), Order::of(x.dtype), elements(indices), threads);
    });
    Ok(())
}

fn indexed_rows<'a>(x: &Input<'a>) -> Result<(&'a [usize], usize), String> {
    let (batch, [n]) = split_shape(x.shape)?;
    x.require(x.dtype, batch, &[n])?;
    i32::try_from(n).map_err(|_| format!("an axis of {n} elements is too long for i32 indices"))?;
    Ok((batch, n))
}
