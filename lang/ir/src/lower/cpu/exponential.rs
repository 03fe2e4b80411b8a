//! The exponential and what is made of it, where XLA's own are over four units in the last place off.

use super::formulas::{ln_2_parts, polynomial};
use crate::Term;
use crate::lower::{Ssa, Writer};
use crate::ops::{Binary, Unary};
use anvl_dtype::DType;
use anvl_routine::fits::NARROW_ERF;
use std::f64::consts::{E, LN_2, LOG2_E};
use std::slice::from_ref;

/// Beyond it, 1 is lost beside the exponential, or the exponential beside 1.
const DOMINANT: f64 = 40.0;

/// XLA's is good until just short of overflow, so there it is asked for a smaller power.
pub(super) fn narrow_exp(writer: &mut Writer, x: &Ssa) -> Vec<Ssa> {
    let lessened = writer.compose(from_ref(x), |_, x| {
        let is_huge = x[0].gt(88);
        vec![x[0].replace(is_huge, x[0] - 1), is_huge]
    });
    let power = writer.elementwise(Unary::Exp.text(), &lessened[..1]).remove(0);
    writer.compose(&[power, lessened[1].clone()], |_, x| vec![x[0].replace(x[1], x[0] * E)])
}

/// The number of bits in a float's fraction, and its greatest exponent.
fn format_of(x: Term) -> (i32, f64) {
    if x.dtype() == DType::F32 { (23, 127.0) } else { (52, 1023.0) }
}

/// Of a whole number that is the exponent of a normal float.
fn power_of_two(k: Term) -> Term {
    let (fraction_bits, bias) = format_of(k);
    let word = if k.dtype() == DType::F32 { DType::I32 } else { DType::I64 };
    // The sum leaves the biased exponent in the lowest bits.
    (k + (2f64.powi(fraction_bits) + bias)).bitcast(word).binary(Binary::ShiftLeft, fraction_bits).bitcast(k.dtype())
}

/// With `x` as `k ln 2 + r`: that `k`, and `exp(r) - 1`.
fn reduced(x: Term) -> (Term, Term) {
    let (k, [head, tail]) = ((x * LOG2_E).round(), ln_2_parts(x.dtype()));
    let r = (x - k * head) - k * tail;
    let last_power = if x.dtype() == DType::F32 { 7 } else { 13 };
    let series: Vec<f64> = (2..=last_power).map(|n| 1.0 / (1..=n).map(f64::from).product::<f64>()).collect();
    (k, polynomial(&series, r) * r * r + r)
}

/// For an `x` whose exponential neither overflows nor underflows.
fn modest_expm1(x: Term) -> Term {
    let (k, rest) = reduced(x);
    let scale = power_of_two(k);
    rest * scale + (scale - 1)
}

/// It keeps a NaN, in fewer steps than `minimum`.
fn at_most(x: Term, bound: f64) -> Term {
    x.replace(x.gt(bound), bound)
}

pub(super) fn expm1(x: Term) -> Term {
    let overflowed = (format_of(x).1 + 1.25) * LN_2;
    let (k, rest) = reduced(at_most(x.replace(x.lt(-DOMINANT), -DOMINANT), overflowed));
    // Working on half of it lets `k` be one above the greatest exponent.
    let half_scale = power_of_two(k - 1);
    ((rest * half_scale + (half_scale - 0.5)) * 2).replace(x.abs().lt(x.dtype().epsilon() / 2.0), x)
}

pub(super) fn tanh(x: Term) -> Term {
    let grown = modest_expm1(at_most(x.abs() * 2, DOMINANT));
    Term::signed_as(grown, x) / (grown + 2)
}

/// As `1 - exp(-a q(a))`, which is as good near zero as near one.
pub(super) fn narrow_erf(x: Term) -> Term {
    let size = at_most(x.abs(), 4.0);
    Term::signed_as(modest_expm1(-size * polynomial(NARROW_ERF, size)).abs(), x)
}
