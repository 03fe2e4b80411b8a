//! Where a tail of the incomplete gamma or beta function has some probability.

use super::incomplete::{self, Tails};
use crate::Tail;

/// `exp` of anything beyond is zero or infinite.
const REACH: f64 = 746.0;

/// The `s` at which the `tail` of `tails(s)` is `p`, by Newton's method on the logarithm of the smaller tail. That is
/// concave, so the steps close in from one side; halving a bracket stands in where a tail underflows.
fn solve(p: f64, tail: Tail, start: f64, tails: impl Fn(f64) -> Tails) -> f64 {
    const MOST_STEPS: usize = 200;
    if !(0.0..=1.0).contains(&p) {
        return f64::NAN;
    }
    let (rises, p) = ((tail == Tail::Lower) == (p <= 0.5), p.min(1.0 - p));
    if p == 0.0 {
        return if rises { f64::NEG_INFINITY } else { f64::INFINITY };
    }
    let (mut s, mut low, mut high) = (start, -REACH, REACH);
    for _ in 0..MOST_STEPS {
        let at = tails(s);
        let (found, slope) = if rises { (at.lower, at.slope) } else { (at.upper, -at.slope) };
        if found.is_nan() {
            break;
        }
        *(if (found < p) == rises { &mut low } else { &mut high }) = s;
        let step = (p.ln() - found.ln()) * found / slope;
        if step.abs() < 1e-13 || high - low < 4.0 * f64::EPSILON * s.abs().max(1.0) {
            return if step.abs() < 1e-9 { s + step } else { s };
        }
        s = if low < s + step && s + step < high { s + step } else { (low + high) / 2.0 };
    }
    f64::NAN
}

pub(super) fn gamma(a: f64, p: f64, tail: Tail) -> f64 {
    if a > 0.0 && a.is_finite() { solve(p, tail, a.ln(), |s| incomplete::gamma(a, s.exp())).exp() } else { f64::NAN }
}

pub(super) fn beta(a: f64, b: f64, p: f64, tail: Tail) -> f64 {
    if !(a > 0.0 && b > 0.0 && (a + b).is_finite()) {
        return f64::NAN;
    }
    let share = |s: f64| if s < 0.0 { s.exp() / (1.0 + s.exp()) } else { 1.0 / (1.0 + (-s).exp()) };
    share(solve(p, tail, a.ln() - b.ln(), |s| incomplete::beta(a, b, share(s), share(-s))))
}
