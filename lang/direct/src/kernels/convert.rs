//! Conversions, as XLA makes them: integers wrap, and floats truncate and saturate, with 0 for NaN.

use super::{Kernel, Priced, SMALL, all, cheap, each, small_whole, typed};
use anvl_dtype::{DType, Kind};
use anvl_native::math::Float;
use bytemuck::{cast_slice, cast_slice_mut};
use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};

/// A 16-bit float comes only from f32, and goes only to that. Nothing goes to bool, which is a comparison.
pub fn convert(from: DType, to: DType) -> Option<Priced> {
    const BY_EIGHTS: usize = 400;
    Some(match (from, to) {
        (DType::F16, DType::F32) => {
            (|[x, ..], y| cast_slice::<u8, f16>(x).convert_to_f32_slice(cast_slice_mut(y)), BY_EIGHTS)
        }
        (DType::F32, DType::F16) => {
            (|[x, ..], y| cast_slice_mut::<u8, f16>(y).convert_from_f32_slice(cast_slice(x)), BY_EIGHTS)
        }
        (DType::BF16, DType::F32) => (each!(|x: u16| u32::from(x) << 16), cheap::<f32>()),
        (DType::F32, DType::BF16) => (each!(|x: f32| bf16::from_f32(x)), 3 * cheap::<f32>()),
        (DType::F32, DType::F64) => (each!(|x: f32| f64::from(x)), cheap::<f64>()),
        (DType::F64, DType::F32) => (each!(|x: f64| x as f32), cheap::<f64>()),
        _ => match (from.kind(), to.kind()) {
            (_, Kind::Bool | Kind::Complex) | (Kind::Complex, _) | (Kind::Float, Kind::Float) => return None,
            (Kind::Bool | Kind::Int, Kind::Int) => {
                typed!(from, integers, A => typed!(to, words, Y => (each!(|x: A| x as Y), cheap::<A>().max(cheap::<Y>()))))??
            }
            (Kind::Bool | Kind::Int, Kind::Float) => {
                typed!(from, integers, A => typed!(to, floats, Y => (each!(|x: A| x as Y), cheap::<A>().max(cheap::<Y>()))))??
            }
            (Kind::Float, Kind::Int) => typed!(from, floats, A => typed!(to, integers, Y => {
                let kernel: Kernel = |x, y| {
                    let is_modest = size_of::<Y>() < 8 || all(x[0], |x: A| x.to_f64().abs() < SMALL);
                    let saturating = each!(|x: A| {
                        let within = x.to_f64().clamp(Y::MIN as f64, Y::MAX as f64);
                        if x.is_nan() { 0 } else { small_whole(within.trunc()) as Y }
                    });
                    if is_modest { saturating(x, y) } else { each!(|x: A| x as Y)(x, y) }
                };
                (kernel, 4 * cheap::<f64>())
            }))??,
        },
    })
}
