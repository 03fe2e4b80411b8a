//! A row for each elementwise primitive. Integers wrap, and no input traps.

use super::{Kernel, Priced, SMALL, all, cheap, each, greater, lesser, small_whole, typed};
use anvl_dtype::{DType, Kind};
use anvl_ir::ops::{Binary, Compare, Unary};
use anvl_native::math;
use anvl_routine::random;
use bytemuck::{cast_slice, cast_slice_mut};

/// A function of `anvl_native::math`, with its picoseconds for an f32 and for an f64.
macro_rules! math {
    ($dtype:expr, $name:ident($($operand:literal),*), $narrow:literal, $wide:literal) => {
        typed!($dtype, floats, T => {
            let kernel: Kernel = |x, y| math::$name::<T>($(cast_slice(x[$operand])),*, cast_slice_mut(y));
            (kernel, if size_of::<T>() == 4 { $narrow } else { $wide })
        })
    };
}

/// A row of a few instructions.
macro_rules! plain {
    ($dtype:expr, $family:tt, $T:ident => $($function:tt)*) => {
        typed!($dtype, $family, $T => (each!($($function)*), cheap::<$T>()))
    };
}

pub fn unary(op: Unary, dtype: DType) -> Option<Priced> {
    match dtype.kind() {
        Kind::Bool => (op == Unary::Not).then_some((each!(|x: u8| x ^ 1), cheap::<u8>())),
        Kind::Int => integer_unary(op, dtype),
        Kind::Float => float_unary(op, dtype),
        Kind::Complex => None,
    }
}

fn integer_unary(op: Unary, dtype: DType) -> Option<Priced> {
    match op {
        Unary::Neg => plain!(dtype, words, T => |x: T| x.wrapping_neg()),
        Unary::Abs => plain!(dtype, signed, T => |x: T| x.wrapping_abs()),
        Unary::Sign => plain!(dtype, signed, T => |x: T| x.signum()),
        Unary::Not => plain!(dtype, words, T => |x: T| !x),
        Unary::Popcount => plain!(dtype, words, T => |x: T| x.count_ones() as T),
        _ => None,
    }
}

fn float_unary(op: Unary, dtype: DType) -> Option<Priced> {
    match op {
        Unary::Neg => plain!(dtype, floats, T => |x: T| -x),
        Unary::Abs => plain!(dtype, floats, T => |x: T| x.abs()),
        Unary::Sign => plain!(dtype, floats, T => |x: T| if x.is_nan() { x } else { T::from(x != 0.0).copysign(x) }),
        Unary::Floor => plain!(dtype, floats, T => |x: T| x.floor()),
        Unary::Ceil => plain!(dtype, floats, T => |x: T| x.ceil()),
        Unary::Round => plain!(dtype, floats, T => |x: T| x.round_ties_even()),
        Unary::Sqrt => typed!(dtype, floats, T => (each!(|x: T| x.sqrt()), 10 * cheap::<T>())),
        Unary::Rsqrt => typed!(dtype, floats, T => (each!(|x: T| 1.0 / x.sqrt()), 15 * cheap::<T>())),
        Unary::Cbrt => math!(dtype, cbrt(0), 1200, 3000),
        Unary::Exp => math!(dtype, exp(0), 300, 750),
        Unary::Expm1 => math!(dtype, expm1(0), 350, 850),
        Unary::Log => math!(dtype, log(0), 400, 1000),
        Unary::Log1p => math!(dtype, log1p(0), 600, 1600),
        Unary::Sigmoid => math!(dtype, sigmoid(0), 400, 1000),
        Unary::Sin => math!(dtype, sin(0), 600, 1300),
        Unary::Cos => math!(dtype, cos(0), 600, 1300),
        Unary::Tan => math!(dtype, tan(0), 1200, 2800),
        Unary::Tanh => math!(dtype, tanh(0), 400, 1000),
        Unary::Asin => math!(dtype, asin(0), 500, 1600),
        Unary::Acos => math!(dtype, acos(0), 500, 1600),
        Unary::Atan => math!(dtype, atan(0), 500, 1400),
        Unary::Sinh => math!(dtype, sinh(0), 500, 1200),
        Unary::Cosh => math!(dtype, cosh(0), 400, 1000),
        Unary::Asinh => math!(dtype, asinh(0), 1300, 3600),
        Unary::Acosh => math!(dtype, acosh(0), 1100, 3000),
        Unary::Atanh => math!(dtype, atanh(0), 900, 2400),
        Unary::Erf => math!(dtype, erf(0), 450, 1400),
        Unary::Erfc => math!(dtype, erfc(0), 800, 2200),
        Unary::ErfInv => math!(dtype, erfinv(0), 1000, 2000),
        Unary::ErfInvOfFew => math!(dtype, erfinv_of_few(0), 2000, 4000),
        Unary::ErfInvOfSome => math!(dtype, erfinv_of_some(0), 2000, 4000),
        Unary::ErfInvOfMany => math!(dtype, erfinv_of_many(0), 1000, 2000),
        // These two are priced for negative arguments too, which are done one by one.
        Unary::Lgamma => math!(dtype, lgamma(0), 20_000, 20_000),
        Unary::Digamma => math!(dtype, digamma(0), 20_000, 20_000),
        Unary::Not | Unary::Popcount | Unary::StopGradient => None,
    }
}

pub fn binary(op: Binary, dtype: DType) -> Option<Priced> {
    match dtype.kind() {
        Kind::Bool if !matches!(op, Binary::And | Binary::Or | Binary::Xor | Binary::Max | Binary::Min) => None,
        Kind::Bool | Kind::Int => integer_binary(op, dtype),
        Kind::Float => float_binary(op, dtype),
        Kind::Complex => None,
    }
}

fn float_binary(op: Binary, dtype: DType) -> Option<Priced> {
    match op {
        // These run in chains.
        Binary::Add | Binary::Sub | Binary::Mul | Binary::Div => None,
        Binary::Max => plain!(dtype, floats, T => |a, b: T| greater!(T, a, b)),
        Binary::Min => plain!(dtype, floats, T => |a, b: T| lesser!(T, a, b)),
        Binary::Rem => math!(dtype, remainder(0, 1), 2000, 3000),
        Binary::Pow => math!(dtype, pow(0, 1), 2400, 3600),
        Binary::Atan2 => math!(dtype, atan2(0, 1), 800, 2200),
        Binary::Hypot => math!(dtype, hypot(0, 1), 800, 2200),
        Binary::LogAddExp => math!(dtype, logaddexp(0, 1), 900, 2400),
        Binary::Polygamma => math!(dtype, polygamma(0, 1), 600_000, 600_000),
        Binary::And | Binary::Or | Binary::Xor | Binary::RandomWord => None,
        Binary::ShiftLeft | Binary::ShiftRight | Binary::ShiftRightLogical => None,
    }
}

/// Processors have no vector division of integers, but that of f64 is exact for modest ones. As in compiled code, a
/// divisor of zero counts as one.
macro_rules! dividing {
    ($dtype:expr, |$a:ident, $b:ident, $quotient:ident| $result:expr) => {
        typed!($dtype, integers, T => {
            let kernel: Kernel = |x, y| {
                let is_modest = |bytes| size_of::<T>() < 8 || all(bytes, |x: T| (x as f64).abs() < SMALL);
                let kernel = match is_modest(x[0]) && is_modest(x[1]) {
                    true => each!(|$a, $b: T| {
                        let $b = if $b == 0 { 1 } else { $b };
                        let $quotient = small_whole(($a as f64 / $b as f64).trunc()) as T;
                        $result
                    }),
                    false => each!(|$a, $b: T| {
                        let $b = if $b == 0 { 1 } else { $b };
                        let $quotient = $a.wrapping_div($b);
                        $result
                    }),
                };
                kernel(x, y)
            };
            (kernel, if size_of::<T>() < 8 { 800 } else { 3000 })
        })
    };
}

fn integer_binary(op: Binary, dtype: DType) -> Option<Priced> {
    match op {
        Binary::Add => plain!(dtype, words, T => |a, b: T| a.wrapping_add(b)),
        Binary::Sub => plain!(dtype, words, T => |a, b: T| a.wrapping_sub(b)),
        Binary::Mul => plain!(dtype, words, T => |a, b: T| a.wrapping_mul(b)),
        Binary::Div => dividing!(dtype, |a, b, quotient| quotient),
        Binary::Rem => dividing!(dtype, |a, b, quotient| a.wrapping_sub(quotient.wrapping_mul(b))),
        Binary::Max => plain!(dtype, integers, T => |a, b: T| a.max(b)),
        Binary::Min => plain!(dtype, integers, T => |a, b: T| a.min(b)),
        Binary::And => plain!(dtype, words, T => |a, b: T| a & b),
        Binary::Or => plain!(dtype, words, T => |a, b: T| a | b),
        Binary::Xor => plain!(dtype, words, T => |a, b: T| a ^ b),
        Binary::ShiftLeft => plain!(dtype, words, T => |a, b: T| if b < T::BITS as T { a << b } else { 0 }),
        Binary::ShiftRightLogical => plain!(dtype, words, T => |a, b: T| if b < T::BITS as T { a >> b } else { 0 }),
        Binary::ShiftRight => {
            plain!(dtype, words, T => |a, b: T| (a.cast_signed() >> b.min(T::BITS as T - 1)).cast_unsigned())
        }
        Binary::RandomWord => typed!(dtype, [U64 => u64], T => (each!(|a, b: T| random::word(a, b)), 1000)),
        Binary::Pow | Binary::Atan2 | Binary::Hypot | Binary::LogAddExp | Binary::Polygamma => None,
    }
}

/// Also says whether the kernel takes the operands the other way round.
pub fn compare(op: Compare, dtype: DType) -> Option<(Priced, bool)> {
    macro_rules! in_order {
        ($floats:tt, $others:tt, $sign:tt) => {
            plain!(dtype, $floats, T => |a, b: T| u8::from(a $sign b))
                .or(plain!(dtype, $others, T => |a, b: T| u8::from(a $sign b)))
        };
    }
    let kernel = match op {
        Compare::Eq => in_order!(floats, words, ==),
        Compare::Ne => in_order!(floats, words, !=),
        Compare::Lt | Compare::Gt => in_order!(floats, integers, <),
        Compare::Le | Compare::Ge => in_order!(floats, integers, <=),
    };
    Some((kernel?, matches!(op, Compare::Gt | Compare::Ge)))
}

pub fn select(dtype: DType) -> Option<Priced> {
    plain!(dtype, words, T => |condition: u8, a, b: T| if condition != 0 { a } else { b })
}

pub fn mul_add(dtype: DType) -> Option<Priced> {
    plain!(dtype, floats, T => |a: T, b, c: T| a.mul_add(b, c))
}

/// Of i64 offsets, and the whole array that they point into. One that is out of range has failed a check, and reads zero.
pub fn take(dtype: DType) -> Option<Priced> {
    typed!(dtype, words, T => {
        let kernel: Kernel = |[offsets, whole, _], y| {
            let whole: &[T] = cast_slice(whole);
            for (y, &offset) in cast_slice_mut::<u8, T>(y).iter_mut().zip(cast_slice::<u8, i64>(offsets)) {
                *y = whole.get(offset as usize).copied().unwrap_or(0);
            }
        };
        (kernel, 3000)
    })
}
