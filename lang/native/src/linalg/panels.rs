//! A few f32 rows `a[.., m, k]` times a matrix `b[.., k, n]` of 16-bit floats, which may be stored transposed.
//! It is widened a panel at a time, in the cache, so that memory is read only once and at half the width.

use super::matrix::{by_columns_mut, by_rows};
use crate::batch::{for_each_member, side_by_side, vectorised};
use crate::buffers::{Outcome, count, elements, split_shape, wrong_count};
use crate::{Input, Output};
use anvl_dtype::DType;
use faer::linalg::matmul::matmul;
use faer::{Accum, Par};
use half::f16;
use half::slice::HalfFloatSliceExt;

const PANEL: usize = 1 << 14;

fn widen(dtype: DType, narrow: &[u16], wide: &mut [f32]) {
    if dtype == DType::F16 {
        return bytemuck::cast_slice::<u16, f16>(narrow).convert_to_f32_slice(wide);
    }
    vectorised(
        #[inline(always)]
        || wide.iter_mut().zip(narrow).for_each(|(wide, &bits)| *wide = f32::from_bits(u32::from(bits) << 16)),
    )
}

pub fn run(inputs: &[Input], outputs: &mut [Output], is_transposed: bool) -> Outcome {
    let ([a, b], [product]) = (inputs, &*outputs) else { return Err(wrong_count()) };
    let ((batch, [m, k]), (_, [_, n])) = (split_shape(a.shape)?, split_shape(product.shape)?);
    let [rows, width] = if is_transposed { [n, k] } else { [k, n] };
    a.require(DType::F32, batch, &[m, k])?;
    b.require(if b.dtype == DType::F16 { DType::F16 } else { DType::BF16 }, batch, &[rows, width])?;
    product.require(DType::F32, batch, &[m, n])?;
    let height = (PANEL / width.max(1)).max(4);
    for_each_member(outputs, batch, count(&[m, k, n]) / 8, &|index, [product, ..], threads| {
        let (a, stored) = (by_rows(a.member::<f32>(index, m * k), m, k), b.member::<u16>(index, k * n));
        // Each thread adds up what a share of the stored rows gives.
        let (share, mut sums) = (rows.div_ceil(threads), vec![vec![0.0; m * n]; threads]);
        side_by_side(sums.iter_mut().enumerate(), |(thread, sum)| {
            let (mut wide, end) = (vec![0.0; height.min(rows) * width], rows.min((thread + 1) * share));
            for start in (thread * share..end).step_by(height) {
                let height = height.min(end - start);
                widen(b.dtype, &stored[start * width..][..height * width], &mut wide[..height * width]);
                let (panel, sum) = (by_rows(&wide[..height * width], height, width), by_columns_mut(sum, n, m));
                let (sum, panel, a) = match is_transposed {
                    true => (sum.subrows_mut(start, height), panel, a),
                    false => (sum, panel.transpose(), a.subcols(start, height)),
                };
                matmul(sum, Accum::Add, panel, a.transpose(), 1.0, Par::Seq);
            }
        });
        for (at, total) in elements::<f32>(product).iter_mut().enumerate() {
            *total = sums.iter().map(|sum| sum[at]).sum();
        }
    });
    Ok(())
}
