//! Functions for which the plugin loses digits or calls the C library, written so that they vectorise and fuse.

use super::{draws, exponential};
use crate::Term;
use crate::lower::{Ssa, Writer};
use crate::ops::{Binary, Unary};
use anvl_dtype::DType;
use anvl_routine::figures::{LN_2_REST, PI_REST};
use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_2, FRAC_PI_4, LN_2, PI, SQRT_2};

/// Below this, the longer compile costs more than it saves.
const WORTH_IT: usize = 256;

pub(super) fn unary(writer: &mut Writer, op: Unary, x: &Ssa) -> Option<Vec<Ssa>> {
    let formula = match (op, x.ty.dtype) {
        (Unary::Exp, DType::F32) => return Some(exponential::narrow_exp(writer, x)),
        (Unary::Expm1, _) => exponential::expm1,
        (Unary::Tanh, _) => exponential::tanh,
        (Unary::Erf, DType::F32) => exponential::narrow_erf,
        (Unary::ErfInvOfFew, DType::F32) => draws::erfinv_of_few,
        (Unary::ErfInvOfMany, DType::F32) => draws::erfinv_of_many,
        (Unary::Log1p, DType::F64) => log1p,
        (Unary::Atanh, DType::F64) => atanh,
        (Unary::Asin, _) => asin,
        // The rest only save time.
        _ if x.ty.count() < WORTH_IT => return None,
        (Unary::Log1p, _) => log1p,
        (Unary::Log, DType::F64) => wide_log,
        (Unary::Atan, DType::F32) => atan,
        (Unary::Acos, _) => acos,
        (Unary::Asinh, _) => asinh,
        (Unary::Acosh, _) => acosh,
        (Unary::Atanh, _) => atanh,
        _ => return None,
    };
    Some(writer.compose(std::slice::from_ref(x), |_, x| vec![formula(x[0])]))
}

/// For f32, worked in f64, where the quotient neither overflows nor loses digits.
pub(super) fn atan2(writer: &mut Writer, args: &[Ssa]) -> Option<Vec<Ssa>> {
    let applies = args[0].ty.dtype == DType::F32 && args[0].ty.count() >= WORTH_IT;
    applies.then(|| {
        writer.compose(args, |_, point| {
            let [rise, run] = [0, 1].map(|side| point[side].abs().convert(DType::F64));
            let angle = atan((rise / run).replace(rise.eq(run), rise.minimum(1).ceil()));
            vec![Term::signed_as(angle.replace(Term::has_sign(point[1]), PI - angle).convert(DType::F32), point[0])]
        })
    })
}

/// By Horner's rule, with the lowest power first.
pub(super) fn polynomial<'g>(coefficients: &[f64], x: Term<'g>) -> Term<'g> {
    let (&last, lower) = coefficients.split_last().expect("a polynomial has a term");
    lower.iter().rev().fold(x.scalar(last), |sum, &coefficient| sum * x + coefficient)
}

/// `ln 2` in two parts. The first ends in zeros, so that its product with any exponent is exact.
pub(super) fn ln_2_parts(dtype: DType) -> [f64; 2] {
    let zeros = if dtype == DType::F32 { 38 } else { 21 };
    let head = f64::from_bits(LN_2.to_bits() >> zeros << zeros);
    [head, (LN_2 - head) + LN_2_REST]
}

/// The logarithm of the rounded sum, corrected for what the rounding lost.
fn log1p(x: Term) -> Term {
    let sum = x + 1;
    let lost = x - (sum - 1);
    (sum.log() + (sum.gt(0) & sum.is_finite()).select(lost / sum, 0)).replace(x.eq(0), x)
}

/// Splits off a power of two, and sums the series of 2 atanh(s) with the large terms last.
fn wide_log(x: Term) -> Term {
    const FRACTION_BITS: i32 = 52;
    let [ln_2_head, ln_2_tail] = ln_2_parts(DType::F64);
    let bits = x.bitcast(DType::I64);
    let exponent = (bits - FRAC_1_SQRT_2.to_bits() as i64).binary(Binary::ShiftRight, FRACTION_BITS);
    let f = (bits - exponent.binary(Binary::ShiftLeft, FRACTION_BITS)).bitcast(DType::F64) - 1;
    let (k, s, half_square) = (exponent.convert(DType::I32).convert(DType::F64), f / (f + 2), f.square() * 0.5);
    let series = (1..=10).rev().fold(x.scalar(0), |sum, term| (sum + 2.0 / f64::from(2 * term + 1)) * s.square());
    let log = k * ln_2_head - ((half_square - (s * (half_square + series) + k * ln_2_tail)) - f);
    log.replace(x.eq(f64::INFINITY), x).replace(!x.gt(0), f64::NAN).replace(x.eq(0), f64::NEG_INFINITY)
}

/// From the nearest of 0, 45 and 90 degrees, by the Taylor series of what is left.
fn atan(x: Term) -> Term {
    let size = x.abs();
    let (is_steep, is_middling) = (size.gt(SQRT_2 + 1.0), size.gt(SQRT_2 - 1.0));
    let choose = |steep, middling, flat| is_steep.select(steep, is_middling.select(middling, flat));
    let z = choose(x.scalar(-1), size - 1, size) / choose(size, size + 1, x.scalar(1));
    let series =
        (1..=8).rev().fold(x.scalar(0), |sum, term| (sum + (-1f64).powi(term) / f64::from(2 * term + 1)) * z.square());
    let base = |part: &dyn Fn(f64) -> f64| choose(x.scalar(part(FRAC_PI_2)), x.scalar(part(FRAC_PI_4)), x.scalar(0));
    let angle = base(&|angle| angle) + (z + (z * series + base(&|angle| lost_in(x.dtype(), angle))));
    Term::signed_as(angle, x)
}

/// What rounding to `dtype` takes from a multiple of π/4.
fn lost_in(dtype: DType, angle: f64) -> f64 {
    if dtype == DType::F32 { angle - f64::from(angle as f32) } else { angle / PI * PI_REST[0] }
}

/// Whether `|x|` is over a half, and a small angle in two parts: the arcsine of `|x|`, or else its arccosine.
fn small_angle(x: Term) -> [Term; 3] {
    let terms = if x.dtype() == DType::F32 { 10 } else { 24 };
    let is_outer = x.abs().gt(0.5);
    let square = is_outer.select((1.0 - x.abs()) * 0.5, x.square());
    let coefficient = |n: i32| (1..=n).map(|k| 1.0 - 0.5 / f64::from(k)).product::<f64>() / f64::from(2 * n + 1);
    let series = (1..=terms).rev().fold(x.scalar(0), |sum, term| (sum + coefficient(term)) * square);
    let head = is_outer.select(square.sqrt() * 2, x.abs());
    [is_outer, head, head * series]
}

/// `base - (head + tail)`, with the small parts taken together.
fn short_of<'g>(base: f64, head: Term<'g>, tail: Term<'g>) -> Term<'g> {
    (base - head) - (tail - lost_in(head.dtype(), base))
}

fn asin(x: Term) -> Term {
    let [is_outer, head, tail] = small_angle(x);
    Term::signed_as(is_outer.select(short_of(FRAC_PI_2, head, tail), head + tail), x)
}

fn acos(x: Term) -> Term {
    let [is_outer, head, tail] = small_angle(x);
    let outer = x.lt(0).select(short_of(PI, head, tail), head + tail);
    is_outer.select(outer, short_of(FRAC_PI_2, x, Term::signed_as(tail, x)))
}

/// `log1p(excess)`, which is `log(2 size)` long before the square in `excess` overflows.
fn log_of_root<'g>(size: Term<'g>, excess: Term<'g>) -> Term<'g> {
    let is_huge = size.gt(1e17);
    log1p(is_huge.select(size, excess)) + is_huge.select(size.scalar(LN_2), 0)
}

fn asinh(x: Term) -> Term {
    Term::signed_as(log_of_root(x.abs(), x.abs() + x.square() / ((x.square() + 1).sqrt() + 1)), x)
}

fn acosh(x: Term) -> Term {
    let above = x - 1;
    log_of_root(x, above + (above * (x + 1)).sqrt()).replace(x.lt(1), f64::NAN)
}

fn atanh(x: Term) -> Term {
    let (size, twice) = (x.abs(), x.abs() * 2);
    Term::signed_as(log1p(twice + twice * size / (1.0 - size)) * 0.5, x).replace(size.gt(1), f64::NAN)
}
