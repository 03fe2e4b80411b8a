//! Complex functions as real ones. The branch cuts are NumPy's, and the sign of a zero says which side it is on. The
//! inverse functions are in Kahan's forms.

use crate::Term;
use crate::ops::{Binary, Unary};
use std::ops::{Add, Div, Mul, Neg, Sub};

#[derive(Clone, Copy)]
pub(super) struct Pair<'g> {
    pub re: Term<'g>,
    pub im: Term<'g>,
}

pub(super) fn unary(op: Unary) -> Option<for<'g> fn(Pair<'g>) -> Pair<'g>> {
    Some(match op {
        Unary::StopGradient => |z| z,
        Unary::Neg => |z| -z,
        Unary::Sqrt => sqrt,
        Unary::Rsqrt => |z| z.one() / sqrt(z),
        Unary::Exp => exp,
        Unary::Expm1 => expm1,
        Unary::Log => log,
        Unary::Log1p => log1p,
        Unary::Sigmoid => |z| z.one() / exp(-z).plus(1.0),
        Unary::Sinh => sinh,
        Unary::Cosh => cosh,
        Unary::Tanh => tanh,
        Unary::Sin => |z| -sinh(z.turned()).turned(),
        Unary::Cos => |z| cosh(z.turned()),
        Unary::Tan => |z| -tanh(z.turned()).turned(),
        Unary::Asin => asin,
        Unary::Acos => acos,
        Unary::Atan => |z| -atanh(z.turned()).turned(),
        Unary::Asinh => |z| -asin(z.turned()).turned(),
        Unary::Acosh => acosh,
        Unary::Atanh => atanh,
        _ => return None,
    })
}

pub(super) fn binary(op: Binary) -> Option<for<'g> fn(Pair<'g>, Pair<'g>) -> Pair<'g>> {
    Some(match op {
        Binary::Add => |a, b| a + b,
        Binary::Sub => |a, b| a - b,
        Binary::Mul => |a, b| a * b,
        Binary::Div => |a, b| a / b,
        Binary::Pow => power,
        _ => return None,
    })
}

impl<'g> Pair<'g> {
    pub fn map(self, change: impl Fn(Term<'g>) -> Term<'g>) -> Pair<'g> {
        Pair { re: change(self.re), im: change(self.im) }
    }

    fn one(self) -> Pair<'g> {
        Pair { re: self.re.full_like(1), im: self.re.zeros_like() }
    }

    fn plus(self, number: f64) -> Pair<'g> {
        Pair { re: self.re + number, ..self }
    }

    /// Times `1j`.
    fn turned(self) -> Pair<'g> {
        Pair { re: -self.im, im: self.re }
    }

    fn is_zero(self) -> Term<'g> {
        self.re.eq(0) & self.im.eq(0)
    }

    /// It was converted from a real value.
    fn is_real(self) -> bool {
        self.im.uniform() == Some(0.0)
    }

    fn replace(self, condition: Term<'g>, other: Pair<'g>) -> Pair<'g> {
        Pair { re: self.re.replace(condition, other.re), im: self.im.replace(condition, other.im) }
    }

    /// For any `times` that is linear in both of its arguments.
    pub fn product(self, other: Pair<'g>, times: impl Fn(Term<'g>, Term<'g>) -> Term<'g>) -> Pair<'g> {
        let (a, b) = (self, other);
        match (a.is_real(), b.is_real()) {
            (_, true) => a.map(|part| times(part, b.re)),
            (true, _) => b.map(|part| times(a.re, part)),
            _ => Pair { re: times(a.re, b.re) - times(a.im, b.im), im: times(a.re, b.im) + times(a.im, b.re) },
        }
    }

    /// Over spans that double.
    pub fn running_product(self, axis: usize, reverse: bool) -> Pair<'g> {
        let spans =
            std::iter::successors(Some(1), |span| Some(span * 2)).take_while(|&span| span < self.re.shape()[axis]);
        spans.fold(self, |z, span| {
            z * Pair { re: z.re.shift(axis, span, reverse, 1), im: z.im.shift(axis, span, reverse, 0) }
        })
    }
}

impl<'g> Neg for Pair<'g> {
    type Output = Pair<'g>;

    fn neg(self) -> Pair<'g> {
        self.map(Term::neg)
    }
}

impl<'g> Add for Pair<'g> {
    type Output = Pair<'g>;

    fn add(self, other: Pair<'g>) -> Pair<'g> {
        Pair { re: self.re + other.re, im: self.im + other.im }
    }
}

impl<'g> Sub for Pair<'g> {
    type Output = Pair<'g>;

    fn sub(self, other: Pair<'g>) -> Pair<'g> {
        Pair { re: self.re - other.re, im: self.im - other.im }
    }
}

impl<'g> Mul for Pair<'g> {
    type Output = Pair<'g>;

    fn mul(self, other: Pair<'g>) -> Pair<'g> {
        self.product(other, Term::mul)
    }
}

impl<'g> Div for Pair<'g> {
    type Output = Pair<'g>;

    /// Smith's method, which squares nothing: both sides are first divided by the divisor's greater part.
    fn div(self, by: Pair<'g>) -> Pair<'g> {
        if by.is_real() {
            return self.map(|part| part / by.re);
        }
        let is_steep = by.im.abs().gt(by.re.abs());
        let (z, by) = (self.replace(is_steep, self.turned()), by.replace(is_steep, by.turned()));
        let ratio = (by.im / by.re).replace(by.im.eq(0), 0);
        Pair { re: z.re + z.im * ratio, im: z.im - z.re * ratio }.map(|part| part / (by.re + by.im * ratio))
    }
}

fn angle<'g>(y: Term<'g>, x: Term<'g>) -> Term<'g> {
    y.binary(Binary::Atan2, x)
}

/// `size * factor`, which is zero with the factor even if the size has overflowed.
fn scaled<'g>(size: Term<'g>, factor: Term<'g>) -> Term<'g> {
    (size * factor).replace(factor.eq(0), factor)
}

fn sqrt(z: Pair) -> Pair {
    let half = z.map(|part| part * 0.5);
    let greater = (half.re.abs() + half.re.binary(Binary::Hypot, half.im)).sqrt();
    let lesser = (half.im.abs() / greater).replace(z.im.eq(0), 0).replace(z.im.abs().eq(f64::INFINITY), f64::INFINITY);
    let is_left = z.re.lt(0);
    Pair { re: is_left.select(lesser, greater), im: is_left.select(greater, lesser).signed_as(z.im) }
}

fn exp(z: Pair) -> Pair {
    Pair { re: z.re.exp() * z.im.cos(), im: scaled(z.re.exp(), z.im.sin()) }
}

fn expm1(z: Pair) -> Pair {
    Pair { re: z.re.unary(Unary::Expm1) * z.im.cos() - (z.im * 0.5).sin().square() * 2, ..exp(z) }
}

fn log(z: Pair) -> Pair {
    let (long, short) = (z.re.abs().maximum(z.im.abs()), z.re.abs().minimum(z.im.abs()));
    let near_one = ((long - 1) * (long + 1) + short.square()).log1p() * 0.5;
    Pair {
        re: (long.gt(0.5) & long.lt(2)).select(near_one, z.re.binary(Binary::Hypot, z.im).log()),
        im: angle(z.im, z.re),
    }
}

fn log1p(z: Pair) -> Pair {
    let (plain, near_zero) = (log(z.plus(1.0)), (z.re * (z.re + 2) + z.im.square()).log1p() * 0.5);
    Pair { re: (z.re.abs().lt(0.5) & z.im.abs().lt(0.5)).select(near_zero, plain.re), ..plain }
}

fn power<'g>(base: Pair<'g>, exponent: Pair<'g>) -> Pair<'g> {
    let raised = exp(exponent * log(base));
    raised
        .replace(base.is_zero() & exponent.re.gt(0), base.map(Term::zeros_like))
        .replace(exponent.is_zero(), base.one())
}

fn sinh(z: Pair) -> Pair {
    Pair { re: z.re.unary(Unary::Sinh) * z.im.cos(), im: scaled(z.re.unary(Unary::Cosh), z.im.sin()) }
}

fn cosh(z: Pair) -> Pair {
    Pair { re: z.re.unary(Unary::Cosh) * z.im.cos(), im: scaled(z.re.unary(Unary::Sinh), z.im.sin()) }
}

fn tanh(z: Pair) -> Pair {
    let (rise, cos) = (z.re.unary(Unary::Sinh), z.im.cos());
    let twist = z.im.sin() * cos;
    let near = Pair { re: rise * z.re.unary(Unary::Cosh), im: twist }.map(|part| part / (rise.square() + cos.square()));
    near.replace(z.re.abs().gt(20), Pair { re: z.re.sign(), im: twist * 4 * (z.re.abs() * -2).exp() })
}

fn asin(z: Pair) -> Pair {
    let (a, b) = (sqrt((-z).plus(1.0)), sqrt(z.plus(1.0)));
    Pair { re: angle(z.re, a.re * b.re - a.im * b.im), im: (a.re * b.im - a.im * b.re).unary(Unary::Asinh) }
}

fn acos(z: Pair) -> Pair {
    let (a, b) = (sqrt((-z).plus(1.0)), sqrt(z.plus(1.0)));
    Pair { re: angle(a.re, b.re) * 2, im: (b.re * a.im - b.im * a.re).unary(Unary::Asinh) }
}

fn acosh(z: Pair) -> Pair {
    let (a, b) = (sqrt(z.plus(-1.0)), sqrt(z.plus(1.0)));
    Pair { re: (a.re * b.re + a.im * b.im).unary(Unary::Asinh), im: angle(a.im, b.re) * 2 }
}

fn atanh(z: Pair) -> Pair {
    (log1p(z) - log1p(-z)).map(|part| part * 0.5)
}
