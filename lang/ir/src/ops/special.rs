//! Special functions of f64 that only a CPU kernel computes.

pub use anvl_routine::{Special, Tail};

use super::{Primitive, Tangents, Types, Unary, absent_rules, batches_as_it_is, one, total};
use crate::Term;
use crate::lower::{Ssa, Writer};
use crate::transform::Differentiating;
use anvl_dtype::{DType, Type};
use anvl_routine::Kernel;
use std::f64::consts::FRAC_2_SQRT_PI;

fn of<'g>(function: Special, args: &[Term<'g>]) -> Term<'g> {
    args[0].builder.apply(function, args)
}

/// `factor * log`, which is zero where the factor is.
fn weighted<'g>(factor: Term<'g>, log: Term<'g>) -> Term<'g> {
    factor * log.replace(factor.eq(0) & !log.is_finite(), 0)
}

/// The slope of the lower tail in its argument at `side`.
fn lower_slope<'g>(tails: fn(Tail) -> Special, args: &[Term<'g>], side: usize) -> Term<'g> {
    let density = match *args {
        _ if side + 1 < args.len() => return slope_in_parameter(tails, args, side),
        [a, x] => weighted(a - 1, x.log()) - x - a.unary(Unary::Lgamma),
        [a, b, x] => weighted(a - 1, x.log()) + weighted(b - 1, (-x).log1p()) - of(Special::BetaLn, &[a, b]),
        _ => unreachable!("it has one or two parameters"),
    };
    density.exp().replace(args[side].eq(f64::INFINITY), 0)
}

/// There is no formula. The logarithm of the smaller tail is so smooth that differences give about nine digits.
fn slope_in_parameter<'g>(tails: fn(Tail) -> Special, args: &[Term<'g>], side: usize) -> Term<'g> {
    let is_lower = of(tails(Tail::Lower), args).lt(0.5);
    let step = (args[side].minimum(args[side].sqrt()) * 1e-3).stop_gradient();
    let smaller = |steps: f64| {
        let mut args = args.to_vec();
        args[side] = args[side] + step * steps;
        is_lower.select(of(tails(Tail::Lower), &args), of(tails(Tail::Upper), &args))
    };
    let rise = |steps: f64| (smaller(steps) / smaller(-steps)).log();
    let (size, rate) = (smaller(0.0), (rise(1.0) * 8 - rise(2.0)) / (step * 12));
    (is_lower.select(size, -size) * rate).replace(size.lt(1e-300), 0)
}

fn slope<'g>(function: Special, args: &[Term<'g>], y: Term<'g>, side: usize) -> Term<'g> {
    let (x, digamma) = (args[side], |x: Term<'g>| x.unary(Unary::Digamma));
    let signed = |tail, slope: Term<'g>| if tail == Tail::Lower { slope } else { -slope };
    let of_inverse = |tails: fn(Tail) -> Special, tail| {
        let (last, at) = (args.len() - 1, [&args[..args.len() - 1], &[y]].concat());
        (if side == last { signed(tail, y.scalar(1)) } else { -lower_slope(tails, &at, side) })
            / lower_slope(tails, &at, last)
    };
    match function {
        Special::Gamma => y * digamma(x),
        Special::BetaLn => digamma(x) - digamma(args[0] + args[1]),
        Special::Erfcx => {
            // Far out the two terms cancel, and the series takes over.
            let far = x.maximum(100).square();
            let series = ((1.5 - (3.75 - 13.125 / far) / far) / far - 1) / far * (FRAC_2_SQRT_PI / 2.0);
            x.gt(100).select(series, x * y * 2 - FRAC_2_SQRT_PI)
        }
        Special::ErfcInv => -y.square().exp() / FRAC_2_SQRT_PI,
        Special::I0e => of(Special::I1e, args) - x.sign() * y,
        Special::I1e => of(Special::I0e, args) - x.sign() * y - (y / x.replace(x.eq(0), 1)).replace(x.eq(0), 0.5),
        Special::GammaInc(tail) => signed(tail, lower_slope(Special::GammaInc, args, side)),
        Special::BetaInc(tail) => signed(tail, lower_slope(Special::BetaInc, args, side)),
        Special::GammaIncInv(tail) => of_inverse(Special::GammaInc, tail),
        Special::BetaIncInv(tail) => of_inverse(Special::BetaInc, tail),
    }
}

impl Primitive for Special {
    fn infer(&self, args: &[&Type]) -> Types {
        assert!(args.len() == self.arity() && args.iter().all(|ty| **ty == args[0].with_dtype(DType::F64)));
        one(args[0].clone())
    }

    fn lower(&self, writer: &mut Writer, args: &[Ssa], results: &[Type]) -> Vec<Ssa> {
        if !writer.calls_host() {
            writer.refuse("this special function has no portable StableHLO");
        }
        writer.kernel(Kernel::Special(*self), args, results)
    }

    fn jvp<'g>(&self, at: &Differentiating<'_, 'g>) -> Tangents<'g> {
        let part = |side: usize| Some(at.tangents[side]? * slope(*self, at.args, at.results[0], side));
        vec![total((0..at.args.len()).map(part))]
    }

    absent_rules!(transpose);
    batches_as_it_is!();

    fn cost(&self, args: &[&Type], _: &[&Type]) -> usize {
        let is_inverse = matches!(self, Special::GammaIncInv(_) | Special::BetaIncInv(_));
        args[0].count().saturating_mul(if is_inverse { 1500 } else { 60 * self.arity() })
    }
}
