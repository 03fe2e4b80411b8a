//! Discrete Fourier transforms.

use crate::batch::{for_each_member, side_by_side};
use crate::buffers::{Outcome, alike, elements, unsupported, wrong_count};
use crate::{Input, Output};
use anvl_dtype::DType;
use bytemuck::Pod;
use num_complex::Complex;
use rustfft::{Fft, FftDirection, FftNum, FftPlanner};
use std::sync::{Arc, Mutex};

/// Columns that are copied out and transformed together: a few cache lines of each row.
const BAND: usize = 16;
/// Making a plan takes longer than using it, so the latest few are kept.
const KEPT_PLANS: usize = 4;

type Plans<T> = Mutex<Vec<Arc<dyn Fft<T>>>>;

/// `x[before, n, after, 2]` and an f64 `scale`, to the transform along the second axis times `scale`.
pub fn fft(inputs: &[Input], outputs: &mut [Output], inverse: bool) -> Outcome {
    static NARROW: Plans<f32> = Mutex::new(Vec::new());
    static WIDE: Plans<f64> = Mutex::new(Vec::new());
    let [x, scale] = inputs else { return Err(wrong_count()) };
    alike(&inputs[..1], outputs)?;
    scale.require(DType::F64, &[], &[])?;
    let &[before, n, after, 2] = x.shape else { return Err(format!("expected four axes, not {:?}", x.shape)) };
    let (scale, sizes) = (scale.member::<f64>(0, 1)[0], [before, n, after]);
    let direction = if inverse { FftDirection::Inverse } else { FftDirection::Forward };
    match x.dtype {
        _ if x.bytes.is_empty() => {}
        DType::F32 => transform(x, outputs, sizes, &*plan(&NARROW, n, direction), scale as f32),
        DType::F64 => transform(x, outputs, sizes, &*plan(&WIDE, n, direction), scale),
        dtype => return Err(unsupported(dtype)),
    }
    Ok(())
}

fn plan<T: FftNum>(plans: &Plans<T>, n: usize, direction: FftDirection) -> Arc<dyn Fft<T>> {
    let mut plans = plans.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
    let known = plans.iter().position(|plan| plan.len() == n && plan.fft_direction() == direction);
    let plan = known.map_or_else(|| FftPlanner::new().plan_fft(n, direction), |at| plans.remove(at));
    plans.insert(0, plan.clone());
    plans.truncate(KEPT_PLANS);
    plan
}

fn transform<T: FftNum + Pod>(
    x: &Input,
    outputs: &mut [Output],
    [before, n, after]: [usize; 3],
    plan: &dyn Fft<T>,
    scale: T,
) {
    let zero = Complex::new(T::zero(), T::zero());
    let scratch = || vec![zero; plan.get_inplace_scratch_len()];
    let run = |rows: &mut [Complex<T>], scratch: &mut [Complex<T>]| {
        plan.process_with_scratch(rows, scratch);
        if scale != T::one() {
            rows.iter_mut().for_each(|z| *z = *z * scale);
        }
    };
    let nanoseconds = n * (1 + n.ilog2() as usize) / 4;
    if after == 1 {
        // Short rows go in groups, which share their scratch space.
        let group = (1..=64.min(before)).rev().find(|group| before % group == 0 && group * n <= 1 << 14).unwrap_or(1);
        return for_each_member(outputs, &[before / group], group * nanoseconds, &|index, [rows, ..], _| {
            let rows = elements(rows);
            rows.copy_from_slice(x.member(index, group * n));
            run(rows, &mut scratch());
        });
    }
    for_each_member(outputs, &[before], after * nanoseconds, &|index, [y, ..], threads| {
        let (x, width) = (x.member::<Complex<T>>(index, n * after), after.div_ceil(threads));
        // Each thread gets its columns of every row.
        let mut shares: Vec<Vec<&mut [Complex<T>]>> = (0..after.div_ceil(width)).map(|_| Vec::new()).collect();
        for row in elements(y).chunks_exact_mut(after) {
            shares.iter_mut().zip(row.chunks_mut(width)).for_each(|(share, part)| share.push(part));
        }
        side_by_side(shares.into_iter().enumerate(), |(share, mut rows)| {
            // Columns a power of two apart would all compete for one set of the cache.
            let stride = n + 8;
            let (mut columns, mut scratch) = (vec![zero; BAND.min(width) * stride], scratch());
            for start in (0..rows[0].len()).step_by(BAND) {
                let band = BAND.min(rows[0].len() - start);
                for (i, row) in x.chunks_exact(after).enumerate() {
                    row[share * width + start..][..band]
                        .iter()
                        .enumerate()
                        .for_each(|(j, &z)| columns[j * stride + i] = z);
                }
                columns.chunks_exact_mut(stride).take(band).for_each(|column| run(&mut column[..n], &mut scratch));
                for (i, row) in rows.iter_mut().enumerate() {
                    row[start..][..band].iter_mut().enumerate().for_each(|(j, z)| *z = columns[j * stride + i]);
                }
            }
        });
    });
}
