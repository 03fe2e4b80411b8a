//! Elementwise primitives: each is one row, with its lowering and its derivative.

use super::effects::random_word;
use super::{Primitive, Tangents, Types, batches_as_it_is, one, total};
use crate::Term;
use crate::lower::{Ssa, Writer, cpu};
use crate::transform::{Batching, Differentiating, Transposing};
use anvl_dtype::Type;
use std::f64::consts::FRAC_2_SQRT_PI;

/// `Some` of its argument, or `None` without one.
macro_rules! optional {
    () => {
        None
    };
    ($value:expr) => {
        Some($value)
    };
}

/// Rows of `Name "dialect.op" => derivative`, where the derivative is that of `y = op(x)`.
macro_rules! unary_ops {
    (|$x:ident, $y:ident| $($Name:ident $text:literal $(=> $slope:expr)?;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Unary { $($Name),* }

        impl Unary {
            pub const ALL: &[Unary] = &[$(Unary::$Name),*];

            pub(crate) fn text(self) -> &'static str {
                match self { $(Unary::$Name => $text),* }
            }

            fn slope<'g>(self, $x: Term<'g>, $y: Term<'g>) -> Option<Term<'g>> {
                match self { $(Unary::$Name => optional!($($slope)?)),* }
            }
        }
    };
}

unary_ops! { |x, y|
    Neg "stablehlo.negate" => x.scalar(-1);
    Abs "stablehlo.abs" => x.ge(0).select(x.scalar(1), -1);
    Sign "stablehlo.sign";
    Floor "stablehlo.floor";
    Ceil "stablehlo.ceil";
    Round "stablehlo.round_nearest_even";
    Not "stablehlo.not";
    Popcount "stablehlo.popcnt";
    StopGradient "";
    Sqrt "stablehlo.sqrt" => 0.5 / y;
    Rsqrt "stablehlo.rsqrt" => -0.5 * y / x;
    Cbrt "stablehlo.cbrt" => (1.0 / 3.0) / y.square();
    Exp "stablehlo.exponential" => y;
    Expm1 "stablehlo.exponential_minus_one" => x.exp();
    Log "stablehlo.log" => 1.0 / x;
    Log1p "stablehlo.log_plus_one" => 1.0 / (x + 1);
    Sigmoid "stablehlo.logistic" => y * (1.0 - y);
    Sin "stablehlo.sine" => x.cos();
    Cos "stablehlo.cosine" => -x.sin();
    Tan "stablehlo.tan" => y.square() + 1;
    Tanh "stablehlo.tanh" => (1.0 - y) * (y + 1);
    Asin "chlo.asin" => ((1.0 - x) * (x + 1)).rsqrt();
    Acos "chlo.acos" => -((1.0 - x) * (x + 1)).rsqrt();
    Atan "chlo.atan" => 1.0 / (x.square() + 1);
    Sinh "chlo.sinh" => x.unary(Unary::Cosh);
    Cosh "chlo.cosh" => x.unary(Unary::Sinh);
    Asinh "chlo.asinh" => if x.is_complex() { (x.square() + 1).rsqrt() } else { 1.0 / x.binary(Binary::Hypot, 1) };
    Acosh "chlo.acosh" => (x - 1).rsqrt() * (x + 1).rsqrt();
    Atanh "chlo.atanh" => 1.0 / ((1.0 - x) * (x + 1));
    Erf "chlo.erf" => FRAC_2_SQRT_PI * (-x.square()).exp();
    Erfc "chlo.erfc" => -FRAC_2_SQRT_PI * (-x.square()).exp();
    ErfInv "chlo.erf_inv" => y.square().exp() / FRAC_2_SQRT_PI;
    ErfInvOfFew "chlo.erf_inv" => y.square().exp() / FRAC_2_SQRT_PI;
    ErfInvOfSome "chlo.erf_inv" => y.square().exp() / FRAC_2_SQRT_PI;
    ErfInvOfMany "chlo.erf_inv" => y.square().exp() / FRAC_2_SQRT_PI;
    Lgamma "chlo.lgamma" => x.unary(Unary::Digamma);
    Digamma "chlo.digamma" => x.scalar(1).binary(Binary::Polygamma, x);
}

impl Unary {
    /// Whether it is a function of floats that takes several steps, each of which rounds.
    pub(crate) fn is_formula(self) -> bool {
        use Unary::*;
        !matches!(self, Neg | Abs | Sign | Floor | Ceil | Round | Not | Popcount | StopGradient | Sqrt)
    }

    /// The `erfinv` with which normal draws of this shape are made. A seed stands for these bits, so neither the forms
    /// nor the choice among them may change.
    pub fn erfinv_of_draws(shape: &[usize]) -> Unary {
        match (shape.iter().product(), shape.last()) {
            (256.., _) => Unary::ErfInvOfMany,
            (8, Some(8)) => Unary::ErfInvOfSome,
            (..16, _) | (_, Some(9..16)) => Unary::ErfInvOfFew,
            _ => Unary::ErfInvOfSome,
        }
    }
}

impl Primitive for Unary {
    fn infer(&self, args: &[&Type]) -> Types {
        one(args[0].clone())
    }

    fn lower(&self, writer: &mut Writer, args: &[Ssa], _: &[Type]) -> Vec<Ssa> {
        match self {
            Unary::StopGradient => args.to_vec(),
            _ if self.is_formula() && args[0].ty.dtype.size() == 2 => {
                writer.compose(args, |_, x| vec![x[0].widened().unary(*self).convert(x[0].dtype())])
            }
            _ => cpu::unary(writer, *self, &args[0]).unwrap_or_else(|| writer.elementwise(self.text(), args)),
        }
    }

    fn jvp<'g>(&self, at: &Differentiating<'_, 'g>) -> Tangents<'g> {
        let (x, tangent) = (at.args[0], at.tangent(0));
        vec![match self {
            Unary::Neg => Some(-tangent),
            Unary::Log => Some(tangent / x),
            _ => self.slope(x, at.results[0]).map(|slope| tangent * slope),
        }]
    }

    fn transpose<'g>(&self, at: &mut Transposing<'_, 'g>) {
        assert_eq!(*self, Unary::Neg);
        at.pass(0, |cotangent| -cotangent);
    }

    fn batch<'g>(&self, at: &Batching<'_, 'g>) -> Vec<Term<'g>> {
        let x = at.batched(0);
        let is_of_draws = matches!(self, Unary::ErfInvOfFew | Unary::ErfInvOfSome | Unary::ErfInvOfMany);
        vec![x.unary(if is_of_draws { Unary::erfinv_of_draws(&x.shape()) } else { *self })]
    }
}

/// Rows of `Name "dialect.op" => derivative in a, derivative in b`, for `y = op(a, b)`.
macro_rules! binary_ops {
    (|$a:ident, $b:ident, $y:ident| $($Name:ident $text:literal $(=> $in_a:expr, $in_b:expr)?;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Binary { $($Name),* }

        impl Binary {
            pub const ALL: &[Binary] = &[$(Binary::$Name),*];

            pub(crate) fn text(self) -> &'static str {
                match self { $(Binary::$Name => $text),* }
            }

            fn slope<'g>(self, side: usize, $a: Term<'g>, $b: Term<'g>, $y: Term<'g>) -> Option<Term<'g>> {
                match self { $(Binary::$Name => optional!($(if side == 0 { $in_a } else { $in_b })?)),* }
            }
        }
    };
}

binary_ops! { |a, b, y|
    Add "stablehlo.add" => a.scalar(1), a.scalar(1);
    Sub "stablehlo.subtract" => a.scalar(1), a.scalar(-1);
    Mul "stablehlo.multiply" => b, a;
    Div "stablehlo.divide" => 1.0 / b, -y / b;
    Rem "stablehlo.remainder" => a.scalar(1), ((y - a) / b).round();
    Pow "stablehlo.power" => slope_in_base(a, b, y), y * a.replace(a.eq(0) | y.eq(0), 1).log();
    Max "stablehlo.maximum" => share(a, b, y), share(a, b, y);
    Min "stablehlo.minimum" => share(a, b, y), share(a, b, y);
    Atan2 "stablehlo.atan2" => over_squared_length(b, a), -over_squared_length(a, b);
    Hypot "" => a / y.replace(y.eq(0), 1), b / y.replace(y.eq(0), 1);
    LogAddExp "" => softmax_share(a, b), softmax_share(b, a);
    Polygamma "chlo.polygamma" => a.scalar(0), (a + 1).binary(Binary::Polygamma, b);
    And "stablehlo.and";
    Or "stablehlo.or";
    Xor "stablehlo.xor";
    ShiftLeft "stablehlo.shift_left";
    ShiftRight "stablehlo.shift_right_arithmetic";
    ShiftRightLogical "stablehlo.shift_right_logical";
    RandomWord "";
}

/// The derivative of `y = a ** b` in `a`.
fn slope_in_base<'g>(a: Term<'g>, b: Term<'g>, y: Term<'g>) -> Term<'g> {
    if b.uniform().is_some_and(|exponent| exponent != 0.0) {
        return b * a.binary(Binary::Pow, b - 1);
    }
    // At exponent zero `a ** (b - 1)` may be infinite. The other form is zero there, and still varies with `b`.
    let is_flat = b.eq(0);
    let usual = b * a.binary(Binary::Pow, (b - 1).replace(is_flat, 1));
    is_flat.select(b * y / a.replace(a.eq(0), 1), usual)
}

/// The part of an extreme `y` that is owed to a side that did not lose: half of it at a tie.
fn share<'g>(a: Term<'g>, b: Term<'g>, y: Term<'g>) -> Term<'g> {
    a.eq(b).select(y.scalar(0.5), 1).replace(y.is_nan(), f64::NAN)
}

/// `own / (own² + other²)`, with no square to overflow or vanish.
fn over_squared_length<'g>(own: Term<'g>, other: Term<'g>) -> Term<'g> {
    let length = own.binary(Binary::Hypot, other);
    (own / length) * (1.0 / length)
}

/// The difference of two values, which is zero for two equal infinities too.
fn gap<'g>(a: Term<'g>, b: Term<'g>) -> Term<'g> {
    (a - b).replace(a.eq(b) & !a.is_finite(), 0)
}

fn softmax_share<'g>(own: Term<'g>, other: Term<'g>) -> Term<'g> {
    gap(own, other).unary(Unary::Sigmoid)
}

fn hypot<'g>(a: Term<'g>, b: Term<'g>) -> Term<'g> {
    let (a, b) = (a.abs(), b.abs());
    let (long, short) = (a.maximum(b), a.minimum(b));
    let length = long * ((short / long.replace(long.eq(0), 1)).square() + 1).sqrt();
    length.replace(a.eq(f64::INFINITY) | b.eq(f64::INFINITY), f64::INFINITY)
}

impl Binary {
    /// XLA folds constants with the processor's own division, which kills the process at zero and
    /// at the least integer over -1. So neither divisor is ever emitted.
    fn lower_integer_division(self, writer: &mut Writer, args: &[Ssa]) -> Vec<Ssa> {
        // XLA fuses a division with its readers only if the divisor is plainly a broadcast.
        let guarded = writer.compose_before_broadcast(&args[1], |b| {
            let negates = if b.dtype().is_signed_int() { b.eq(-1) } else { b.ne(b) };
            vec![b.replace(b.eq(0) | negates, 1), negates]
        });
        let result = writer.elementwise(self.text(), &[args[0].clone(), guarded[0].clone()]).remove(0);
        writer.compose(&[result, guarded[1].clone()], |_, x| vec![x[0].replace(x[1], x[0].scalar(0) - x[0])])
    }
}

impl Primitive for Binary {
    fn infer(&self, args: &[&Type]) -> Types {
        assert_eq!(args[0], args[1], "{self:?}");
        one(args[0].clone())
    }

    fn lower(&self, writer: &mut Writer, args: &[Ssa], results: &[Type]) -> Vec<Ssa> {
        match self {
            Binary::Div | Binary::Rem if results[0].dtype.is_int() => self.lower_integer_division(writer, args),
            Binary::Hypot | Binary::LogAddExp | Binary::Polygamma if results[0].dtype.size() == 2 => {
                writer.compose(args, |_, x| vec![x[0].widened().binary(*self, x[1].widened()).convert(x[0].dtype())])
            }
            Binary::RandomWord => writer.compose(args, |_, x| vec![random_word(x[0], x[1])]),
            Binary::Hypot => writer.compose(args, |_, x| vec![hypot(x[0], x[1])]),
            Binary::LogAddExp => {
                writer.compose(args, |_, x| vec![x[0].maximum(x[1]) + (-gap(x[0], x[1]).abs()).exp().log1p()])
            }
            _ => cpu::binary(writer, *self, args).unwrap_or_else(|| writer.elementwise(self.text(), args)),
        }
    }

    fn jvp<'g>(&self, at: &Differentiating<'_, 'g>) -> Tangents<'g> {
        let (a, b, y) = (at.args[0], at.args[1], at.results[0]);
        let part = |side: usize| {
            let tangent = at.tangents[side]?;
            match (self, side) {
                (Binary::Add, _) | (Binary::Sub, 0) => Some(tangent),
                (Binary::Sub, _) => Some(-tangent),
                (Binary::Div, 0) => Some(tangent / b),
                // The side that loses is left out, as by `where`, so that it adds zero even if its tangent is NaN.
                (Binary::Max, 0) | (Binary::Min, 1) => Some(tangent.replace(a.lt(b), 0) * self.slope(side, a, b, y)?),
                (Binary::Max | Binary::Min, _) => Some(tangent.replace(a.gt(b), 0) * self.slope(side, a, b, y)?),
                _ => Some(tangent * self.slope(side, a, b, y)?),
            }
        };
        vec![total([part(0), part(1)])]
    }

    fn transpose<'g>(&self, at: &mut Transposing<'_, 'g>) {
        match self {
            Binary::Add => (0..2).for_each(|side| at.pass(side, |cotangent| cotangent)),
            Binary::Sub => {
                at.pass(0, |cotangent| cotangent);
                at.pass(1, |cotangent| -cotangent);
            }
            Binary::Mul | Binary::Div => {
                let side = usize::from(!at.is_linear(0));
                let factor = at.known(1 - side);
                let keeps_zeros = factor.uniform().is_some_and(f64::is_normal);
                let product = |cotangent: Term<'g>| cotangent.binary(*self, factor);
                if keeps_zeros { at.pass(side, product) } else { at.scale(side, product) }
            }
            _ => unreachable!("{self:?} is not linear"),
        }
    }

    batches_as_it_is!();
}
