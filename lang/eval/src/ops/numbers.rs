//! Operators on known numbers: in f64, or in i64 where overflow is an error.

use crate::fault::{Fault, Result, bail, fault};
use crate::value::Value;
use anvl_dtype::{Kind, Scalar};
use anvl_syntax::ast::BinaryOp::{self, *};
use num_complex::Complex64;

pub(crate) fn range_length(start: i64, stop: i64, step: i64) -> usize {
    let (span, step) = (i128::from(stop) - i128::from(start), i128::from(step));
    ((span + step - step.signum()) / step).clamp(0, i64::MAX.into()) as usize
}

pub(super) fn zero_divisor(op: BinaryOp) -> String {
    format!("integer {} by zero", if op == Mod { "remainder" } else { "division" })
}

pub(super) fn negative_power(exponent: i64) -> String {
    format!("an integer cannot be raised to the negative integer power {exponent}; make either a float")
}

pub(super) fn negative_shift(count: i64) -> String {
    format!("a shift cannot be by the negative count {count}")
}

fn compare<T: PartialOrd>(op: BinaryOp, a: T, b: T) -> Option<bool> {
    Some(match op {
        Eq => a == b,
        Ne => a != b,
        Lt => a < b,
        Le => a <= b,
        Gt => a > b,
        Ge => a >= b,
        _ => return None,
    })
}

pub(super) fn overflow(what: String) -> Fault {
    fault!(Value, "{what} overflows i64").hint("use floats for numbers this large")
}

#[inline]
pub(super) fn integers(op: BinaryOp, a: i64, b: i64) -> Result<Value> {
    let result = match op {
        Add => a.checked_add(b),
        Sub => a.checked_sub(b),
        Mul => a.checked_mul(b),
        Div => return Ok(Value::Float(a as f64 / b as f64)),
        FloorDiv | Mod if b == 0 => bail!(Value, "{}", zero_divisor(op)),
        FloorDiv => a.checked_div(b).map(|quotient| quotient - i64::from(a % b != 0 && (a < 0) != (b < 0))),
        Mod => Some(a.wrapping_rem(b)).map(|rest| if rest != 0 && (rest < 0) != (b < 0) { rest + b } else { rest }),
        Pow if b < 0 => bail!(Value, "{}", negative_power(b)),
        // Only the parity of a huge exponent matters, since any base but 0, 1 and -1 overflows.
        Pow => a.checked_pow(b.min(64 + b % 2) as u32),
        Shl | Shr if b < 0 => bail!(Value, "{}", negative_shift(b)),
        Shl => (i128::from(a) << b.min(64)).try_into().ok(),
        Shr => Some(a >> b.min(63)),
        BitAnd => Some(a & b),
        BitOr => Some(a | b),
        _ => return Ok(Value::Bool(compare(op, a, b) == Some(true))),
    };
    result.map(Value::Int).ok_or_else(|| overflow(format!("{a} {} {b}", op.spelling())))
}

#[inline]
pub(super) fn floats(op: BinaryOp, a: f64, b: f64) -> Value {
    let remainder = || Some(a % b).map(|rest| if rest != 0.0 && (rest < 0.0) != (b < 0.0) { rest + b } else { rest });
    Value::Float(match op {
        Add => a + b,
        Sub => a - b,
        Mul => a * b,
        Div => a / b,
        Pow => a.powf(b),
        Mod => remainder().map_or(0.0, |rest| if rest == 0.0 { 0f64.copysign(b) } else { rest }),
        FloorDiv if b == 0.0 => a / b,
        FloorDiv => ((a - a % b) / b - f64::from(remainder() != Some(a % b))).round(),
        _ => return Value::Bool(compare(op, a, b) == Some(true)),
    })
}

/// The commonest operators, if one operand is complex.
pub(super) fn complex(op: BinaryOp, a: Scalar, b: Scalar) -> Option<Value> {
    let [x, y] = [a, b].map(|number| Complex64::new(number.parts()[0], number.parts()[1]));
    let result = match (op, b) {
        _ if a.kind().max(b.kind()) != Kind::Complex => return None,
        (Eq | Ne, _) => return Some(Value::Bool((x == y) == (op == Eq))),
        (Add, _) => x + y,
        (Sub, _) => x - y,
        (Mul, _) => x * y,
        (Div, _) if y.im == 0.0 => x / y.re,
        (Pow, Scalar::Int(power @ 0..=100)) => x.powu(power as u32),
        _ => return None,
    };
    Some(Value::Complex(result.re, result.im))
}

/// The operands must be of kinds that `op` takes.
pub(super) fn binary(op: BinaryOp, a: Scalar, b: Scalar) -> Result<Value> {
    match (a, b) {
        (Scalar::Bool(a), Scalar::Bool(b)) if matches!(op, BitAnd | BitOr) => {
            Ok(Value::Bool(if op == BitAnd { a & b } else { a | b }))
        }
        _ => match a.kind().max(b.kind()) {
            Kind::Bool | Kind::Int => integers(op, a.as_i128() as i64, b.as_i128() as i64),
            Kind::Float | Kind::Complex => Ok(floats(op, a.as_f64(), b.as_f64())),
        },
    }
}
