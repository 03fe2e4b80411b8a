//! Rotating rows.

use crate::batch::{side_by_side, threads_for};
use crate::buffers::{Outcome, alike, wrong_count};
use crate::{Input, Output};
use anvl_dtype::DType;

/// `x` and two ui64, `length` and `by`, to `x` with each run of `length` elements moved `by` places on and round.
pub fn roll(inputs: &[Input], outputs: &mut [Output]) -> Outcome {
    let [_, length, by] = inputs else { return Err(wrong_count()) };
    let (x, y) = alike(&inputs[..1], outputs)?;
    let bytes = |count: &Input| {
        count
            .require(DType::U64, &[], &[])
            .map(|()| (count.member::<u64>(0, 1)[0] as usize).saturating_mul(x.dtype.size()))
    };
    let (row, by) = (bytes(length)?, bytes(by)?);
    if row == 0 || by > row || !x.bytes.len().is_multiple_of(row) {
        return Err("the rows do not fit the array".into());
    }
    let share = x.bytes.len().div_ceil(threads_for(x.bytes.len() / 16)).next_multiple_of(row).max(row);
    let rotate = |(x, y): (&[u8], &mut [u8])| {
        for (x, y) in x.chunks_exact(row).zip(y.chunks_exact_mut(row)) {
            y[..by].copy_from_slice(&x[row - by..]);
            y[by..].copy_from_slice(&x[..row - by]);
        }
    };
    match share < x.bytes.len() {
        true => side_by_side(x.bytes.chunks(share).zip(y.bytes.chunks_mut(share)), rotate),
        false => rotate((x.bytes, y.bytes)),
    }
    Ok(())
}
