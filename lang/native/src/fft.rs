//! Discrete Fourier transforms.

use crate::batch::{for_each_member, side_by_side};
use crate::buffers::{Outcome, elements, unsupported, wrong_count};
use crate::{Input, Output};
use anvl_dtype::DType;
use bytemuck::Pod;
use num_complex::Complex;
use realfft::{RealFftPlanner, RealToComplex};
use rustfft::{Fft, FftDirection, FftNum, FftPlanner};
use std::any::Any;
use std::sync::{Arc, Mutex, PoisonError};

/// Columns that are copied out and transformed together: a few cache lines of each row.
const BAND: usize = 32;
const ABREAST: usize = 4;

/// `x[before, n, after, 2]` and an f64 `scale`, to the transform along the second axis times `scale`. A real `x` may be
/// `[before, n, 1, 1]`. With no `x`, the result holds it at the start.
pub fn fft(inputs: &[Input], outputs: &mut [Output], inverse: bool) -> Outcome {
    let ([.., scale], [y], 1..=2) = (inputs, &*outputs, inputs.len()) else { return Err(wrong_count()) };
    let &[before, n, after, 2] = y.shape else { return Err(format!("expected four axes, not {:?}", y.shape)) };
    y.require(y.dtype, &[], y.shape)?;
    scale.require(DType::F64, &[], &[])?;
    let x = inputs[..inputs.len() - 1].first();
    let is_real = after == 1 && x.is_some_and(|x| x.shape.last() == Some(&1));
    x.map_or(Ok(()), |x| x.require(y.dtype, &[before, n, after], &[if is_real { 1 } else { 2 }]))?;
    let (scale, sizes) = (scale.member::<f64>(0, 1)[0], [before, n, after]);
    match (y.dtype, x.filter(|_| is_real)) {
        _ if y.bytes.is_empty() => {}
        (DType::F32, Some(x)) => transform_real(x, outputs, sizes, inverse, scale as f32),
        (DType::F64, Some(x)) => transform_real(x, outputs, sizes, inverse, scale),
        (DType::F32, None) => transform(x, outputs, sizes, inverse, scale as f32),
        (DType::F64, None) => transform(x, outputs, sizes, inverse, scale),
        (dtype, _) => return Err(unsupported(dtype)),
    }
    Ok(())
}

/// Making a plan takes longer than using it, so the latest few are kept, by their type, length and direction.
fn planned<P: Any + Clone + Send>(key: (usize, bool), make: impl FnOnce() -> P) -> P {
    const KEPT: usize = 6;
    type Kept = ((usize, bool), Box<dyn Any + Send>);
    static PLANS: Mutex<Vec<Kept>> = Mutex::new(Vec::new());
    let mut plans = PLANS.lock().unwrap_or_else(PoisonError::into_inner);
    let known = plans.iter().position(|(other, plan)| *other == key && plan.is::<P>());
    let plan = known.and_then(|at| plans.remove(at).1.downcast().ok()).map_or_else(make, |plan| *plan);
    plans.insert(0, (key, Box::new(plan.clone())));
    plans.truncate(KEPT);
    plan
}

fn nanoseconds(n: usize) -> usize {
    n * (1 + n.ilog2() as usize) / 4
}

/// How many short rows go together, to share their scratch space.
fn group_of(rows: usize, n: usize) -> usize {
    (1..=64.min(rows)).rev().find(|&group| rows.is_multiple_of(group) && group * n <= 1 << 14).unwrap_or(1)
}

/// Half of a real row's spectrum is computed, and the other half mirrors it.
fn transform_real<T: FftNum + Pod>(x: &Input, outputs: &mut [Output], sizes: [usize; 3], inverse: bool, scale: T) {
    let ([before, n, _], imaginary_scale) = (sizes, if inverse { -scale } else { scale });
    let plan: Arc<dyn RealToComplex<T>> = planned((n, false), || RealFftPlanner::new().plan_fft_forward(n));
    let group = group_of(before, n);
    for_each_member(outputs, &[before / group], group * nanoseconds(n) / 2, &|index, [rows, ..], _| {
        let (mut samples, mut scratch) = (Vec::new(), plan.make_scratch_vec());
        for (x, row) in x.member::<T>(index, group * n).chunks(n).zip(elements::<Complex<T>>(rows).chunks_mut(n)) {
            let (half, mirror) = row.split_at_mut(n / 2 + 1);
            x.clone_into(&mut samples);
            plan.process_with_scratch(&mut samples, half, &mut scratch).expect("the lengths are the plan's");
            if inverse || scale != T::one() {
                half.iter_mut().for_each(|z| *z = Complex::new(z.re * scale, z.im * imaginary_scale));
            }
            mirror.iter_mut().rev().zip(&half[1..]).for_each(|(z, twin)| *z = twin.conj());
        }
    });
}

fn transform<T: FftNum + Pod>(
    x: Option<&Input>,
    outputs: &mut [Output],
    [before, n, after]: [usize; 3],
    inverse: bool,
    scale: T,
) {
    let direction = if inverse { FftDirection::Inverse } else { FftDirection::Forward };
    let plan: Arc<dyn Fft<T>> = planned((n, inverse), || FftPlanner::new().plan_fft(n, direction));
    let zero = Complex::new(T::zero(), T::zero());
    let scratch = || vec![zero; plan.get_inplace_scratch_len().max(plan.get_immutable_scratch_len())];
    let run = |from: Option<&[Complex<T>]>, rows: &mut [Complex<T>], scratch: &mut [Complex<T>]| {
        match from {
            Some(from) => plan.process_immutable_with_scratch(from, rows, scratch),
            None => plan.process_with_scratch(rows, scratch),
        }
        if scale != T::one() {
            rows.iter_mut().for_each(|z| *z = *z * scale);
        }
    };
    if after == 1 {
        let group = group_of(before, n);
        return for_each_member(outputs, &[before / group], group * nanoseconds(n), &|index, [rows, ..], _| {
            let (rows, mut from) = (elements(rows), x.map(|x| x.member(index, group * n)));
            // A plan reads a short row in strides, and a plain copy fetches it sooner.
            from.take_if(|_| group > 1).inspect(|from| rows.copy_from_slice(from));
            run(from, rows, &mut scratch());
        });
    }
    for_each_member(outputs, &[before], after * nanoseconds(n), &|index, [y, ..], threads| {
        let (x, width) = (x.map(|x| x.member::<Complex<T>>(index, n * after)), after.div_ceil(threads));
        // Each thread gets its columns of every row.
        let mut shares: Vec<Vec<&mut [Complex<T>]>> = (0..after.div_ceil(width)).map(|_| Vec::new()).collect();
        for row in elements(y).chunks_exact_mut(after) {
            shares.iter_mut().zip(row.chunks_mut(width)).for_each(|(share, part)| share.push(part));
        }
        side_by_side(shares.into_iter().enumerate(), |(share, mut rows)| {
            // Columns a power of two apart would all compete for one set of the cache.
            let stride = n + ABREAST;
            let (mut columns, mut scratch) = (vec![zero; BAND.min(width) * stride], scratch());
            for start in (0..rows[0].len()).step_by(BAND) {
                let band = BAND.min(rows[0].len() - start);
                let part = |i: usize| &x.map_or(&*rows[i], |x| &x[i * after + share * width..])[start..][..band];
                // A few rows at a time, so that their reads overlap. The room after each column takes the excess.
                for first in (0..n).step_by(ABREAST) {
                    let parts: [_; ABREAST] = std::array::from_fn(|i| part((first + i).min(n - 1)));
                    for (j, column) in columns.chunks_exact_mut(stride).take(band).enumerate() {
                        column[first..][..ABREAST].copy_from_slice(&parts.map(|part| part[j]));
                    }
                }
                columns
                    .chunks_exact_mut(stride)
                    .take(band)
                    .for_each(|column| run(None, &mut column[..n], &mut scratch));
                for (i, row) in rows.iter_mut().enumerate() {
                    row[start..][..band]
                        .iter_mut()
                        .zip(columns.chunks_exact(stride))
                        .for_each(|(z, column)| *z = column[i]);
                }
            }
        });
    });
}
