//! The regularised incomplete gamma and beta functions. The smaller tail is found by a series or a continued fraction,
//! so that it keeps its relative accuracy, and the other is one less that.

use crate::Tail;
use pxfm::{f_erfc, f_lgamma};
use std::f64::consts::TAU;

/// From here up, Stirling's series is exact to the last digit.
const LARGE: f64 = 10.0;
/// Under this a parameter makes the upper tail small throughout, so that has its own series.
const TINY: f64 = 0.1;
const MOST_TERMS: usize = 200_000;

#[derive(Clone, Copy)]
pub(super) struct Tails {
    pub lower: f64,
    pub upper: f64,
    /// The slope of the lower one in `log(x)`, or for beta in `log(x / (1 - x))`.
    pub slope: f64,
}

impl Tails {
    fn below(lower: f64, slope: f64) -> Tails {
        Tails { lower, upper: 1.0 - lower, slope }
    }

    fn mirrored(self) -> Tails {
        Tails { lower: self.upper, upper: self.lower, ..self }
    }

    pub fn of(self, tail: Tail) -> f64 {
        if tail == Tail::Lower { self.lower } else { self.upper }
    }
}

/// Of `1 / a`, `1 / a³` and so on.
const STIRLING: [f64; 7] =
    [1.0 / 12.0, -1.0 / 360.0, 1.0 / 1260.0, -1.0 / 1680.0, 1.0 / 1188.0, -691.0 / 360_360.0, 1.0 / 156.0];

/// `lgamma(a)` less Stirling's formula, for a large `a`.
fn stirling_rest(a: f64) -> f64 {
    STIRLING.iter().rev().fold(0.0, |sum, term| sum / (a * a) + term) / a
}

/// `lgamma(a + step) - lgamma(a)`. The two may nearly cancel, so their formulas are subtracted by hand.
fn log_rising(a: f64, step: f64) -> f64 {
    let growth = (step / a).ln_1p();
    if a < LARGE {
        return log_rising(a + 1.0, step) - growth;
    }
    let rests =
        STIRLING.iter().zip((1..).step_by(2)).map(|(term, n)| term * a.powi(-n) * (-f64::from(n) * growth).exp_m1());
    rests.sum::<f64>() + step * (a + step).ln() + ((a - 0.5) * growth - step)
}

/// `log(ratio) - excess`, where `excess` is `ratio - 1` and may be the more exact of the two.
fn log_less_excess(ratio: f64, excess: f64) -> f64 {
    if excess.abs() > 0.25 {
        return ratio.ln() - excess;
    }
    let w = excess / (2.0 + excess);
    2.0 * w.powi(3) * (0..10).rev().fold(0.0, |sum, k| sum * w * w + 1.0 / f64::from(2 * k + 3)) - w * excess
}

/// `b₀ + a₁ / (b₁ + a₂ / …)` by Lentz's method, where `term(n)` gives `(aₙ, bₙ)`.
fn continued_fraction(first: f64, term: impl Fn(f64) -> (f64, f64)) -> f64 {
    let nonzero = |x: f64| if x.abs() < 1e-300 { 1e-300 } else { x };
    let (mut value, mut c, mut d) = (nonzero(first), nonzero(first), 0.0);
    for n in 1..MOST_TERMS {
        let (a, b) = term(n as f64);
        (c, d) = (nonzero(b + a / c), nonzero(b + a * d).recip());
        value *= c * d;
        if (c * d - 1.0).abs() <= f64::EPSILON || value.is_nan() {
            return value;
        }
    }
    f64::NAN
}

/// Adds `term(n, the one before)` to `first` until that changes nothing.
fn series(first: f64, term: impl Fn(f64, f64) -> f64) -> f64 {
    let terms = (1..MOST_TERMS).scan(first, |last, n| {
        *last = term(n as f64, *last);
        Some(*last)
    });
    first + terms.take_while(|term| term.abs() > 1e-18 * first.abs()).sum::<f64>()
}

pub(super) fn gamma(a: f64, x: f64) -> Tails {
    const ASYMPTOTIC_FROM: f64 = 1e7;
    if !(a >= 0.0 && x >= 0.0) || (a == x && (a == 0.0 || a.is_infinite())) {
        return Tails::below(f64::NAN, f64::NAN);
    }
    if a == 0.0 || x == 0.0 || a.is_infinite() || x.is_infinite() {
        return Tails::below(f64::from(x > a), 0.0);
    }
    let excess = (x - a) / a;
    let slope = match a < LARGE {
        true => (a * x.ln() - x - f_lgamma(a)).exp(),
        false => (a / TAU).sqrt() * (a * log_less_excess(x / a, excess) - stirling_rest(a)).exp(),
    };
    if a > ASYMPTOTIC_FROM {
        // The first two terms of Temme's expansion, which is a normal distribution in `eta`.
        let eta = (-2.0 * log_less_excess(x / a, excess)).sqrt().copysign(excess);
        let skew = if eta.abs() < 1e-4 { eta / 12.0 - 1.0 / 3.0 } else { 1.0 / excess - 1.0 / eta } * slope / a;
        let z = eta * (a / 2.0).sqrt();
        return Tails { lower: f_erfc(-z) / 2.0 - skew, upper: f_erfc(z) / 2.0 + skew, slope };
    }
    if x >= a + 1.0 {
        let fraction = continued_fraction(x + 1.0 - a, |n| (n * (a - n), x + 2.0 * n + 1.0 - a));
        return Tails::below(slope / fraction, slope).mirrored();
    }
    let mut tails = Tails::below(slope / a * series(1.0, |n, last| last * x / (a + n)), slope);
    if a < 0.1 {
        // The upper tail is small throughout, so it has its own series.
        let log_factorial =
            if a < 1e-5 { a * (a * TAU * TAU / 48.0 - 0.577_215_664_901_532_9) } else { f_lgamma(1.0 + a) };
        let log_lead = a * x.ln() - log_factorial;
        let rest = series(-x / (a + 1.0), |n, last| -last * x * (a + n) / ((n + 1.0) * (a + n + 1.0)));
        tails.upper = -log_lead.exp_m1() - log_lead.exp() * a * rest;
    }
    tails
}

pub(super) fn log_beta(a: f64, b: f64) -> f64 {
    let (small, large) = if a < b { (a, b) } else { (b, a) };
    let is_pole = |x: f64| x <= 0.0 && x.fract() == 0.0;
    if large.is_nan() || small.is_nan() {
        return f64::NAN;
    }
    if is_pole(small) && is_pole(a + b) {
        // A pole of the sum cancels one of these, but not both.
        return if large > 0.0 && is_pole(-large) { log_beta(1.0 - a - b, large) } else { f64::INFINITY };
    }
    if large < LARGE || small <= 0.0 {
        return f_lgamma(a) + f_lgamma(b) - f_lgamma(a + b);
    }
    if large.is_infinite() { f64::NEG_INFINITY } else { f_lgamma(small) - log_rising(large, small) }
}

/// `y` is `1 - x`, which the caller may know more exactly.
pub(super) fn beta(a: f64, b: f64, x: f64, y: f64) -> Tails {
    if !(a >= 0.0 && b >= 0.0 && x >= 0.0 && y >= 0.0) || (a == b && (a == 0.0 || a.is_infinite())) {
        return Tails::below(f64::NAN, f64::NAN);
    }
    if x == 0.0 || y == 0.0 {
        return Tails::below(x, 0.0);
    }
    if a == 0.0 || b == 0.0 || a.is_infinite() || b.is_infinite() {
        return Tails::below(f64::from(a < b), 0.0);
    }
    if x * (b + 1.0) > y * (a + 1.0) { beta_below_mean(b, a, y, x).mirrored() } else { beta_below_mean(a, b, x, y) }
}

fn beta_below_mean(a: f64, b: f64, x: f64, y: f64) -> Tails {
    let slope = if a.min(b) < LARGE {
        let log = |own: f64, other: f64| if own > 0.5 { (-other).ln_1p() } else { own.ln() };
        (a * log(x, y) + b * log(y, x) - log_beta(a, b)).exp()
    } else {
        let (total, gap) = (a + b, x * b - y * a);
        let exponent = a * log_less_excess(x * total / a, gap / a) + b * log_less_excess(y * total / b, -gap / b);
        (a / total * b / TAU).sqrt() * (exponent + stirling_rest(total) - stirling_rest(a) - stirling_rest(b)).exp()
    };
    // DiDonato and Morris's form, which reads `y` and so loses nothing where `x` is nearly one. It is divided by `a`.
    let lead = a * y - b * x + 1.0;
    let fraction = continued_fraction(lead / (a + 1.0), |m| {
        let (before, part) = (a + (2.0 * m - 1.0), m * (b - m) * x);
        let above = if m == 1.0 { 1.0 } else { a + (m - 1.0) } / before * (a + b + (m - 1.0)) / before * part * x;
        (above, m + part / before + (a + m) / (before + 2.0) * (lead + m * (1.0 + y)))
    });
    let mut tails = Tails::below(if slope == 0.0 { 0.0 } else { slope / a / fraction }, slope);
    if a < TINY && tails.lower > 0.5 {
        let log_lead = a * x.ln() + log_rising(b, a) - log_rising(1.0, a);
        let rest = series((1.0 - b) * x / (a + 1.0), |n, last| {
            last * (n + 1.0 - b) * x * (a + n) / ((n + 1.0) * (a + n + 1.0))
        });
        tails.upper = -log_lead.exp_m1() - log_lead.exp() * a * rest;
        tails.lower = 1.0 - tails.upper;
    }
    tails
}
