//! The language's operators, on values of every kind.

use super::elementwise::{described, on_leaves};
use super::{
    Domain, Rule, arithmetic, as_number, broadcasting, computing_dtype, elementwise, leafwise, number_as, numbers,
    power_by_squaring, strings, text_column, unrounded,
};
use crate::fault::{bail, fault};
use crate::stop::Result;
use crate::trace::{Interval, Operation, Tracer};
use crate::value::Value;
use anvl_dtype::{DType, Kind, Scalar};
use anvl_ir::Term;
use anvl_ir::ops::Binary;
use anvl_picture::{Direction, MAX_PANELS, Picture};
use anvl_syntax::ast::BinaryOp::{self, *};
use anvl_syntax::ast::UnaryOp;
use std::rc::Rc;
use std::slice::from_ref;

/// Past this, repeated multiplication of floats is less exact than `pow`.
const MAX_SQUARED_EXPONENT: f64 = 16.0;

/// What an integer on the right of `op` must be at least, or for a divisor must not be, and the message if it is.
fn right_operand_fault(op: BinaryOp) -> Option<Box<dyn Fn(i64) -> String>> {
    match op {
        FloorDiv | Mod => Some(Box::new(move |_| numbers::zero_divisor(op))),
        Pow => Some(Box::new(numbers::negative_power)),
        Shl | Shr => Some(Box::new(numbers::negative_shift)),
        _ => None,
    }
}

fn check_right_operand<'g>(
    op: &mut Operation<'_, 'g>,
    operator: BinaryOp,
    value: &Value,
    term: Term<'g>,
) -> Result<()> {
    let Some(describe) = right_operand_fault(operator).filter(|_| term.dtype().is_int()) else { return Ok(()) };
    let (range, divides) = (op.tracer.range(value), matches!(operator, FloorDiv | Mod));
    match value.scalar() {
        _ if range.least > 0 || if divides { range.greatest < 0 } else { range.least == 0 } => {}
        Some(known) if divides && known.as_i128() != 0 => {}
        Some(known) => bail!(Value, "{}", describe(known.as_i128() as i64)),
        None => op.check(if divides { term.ne(0) } else { term.ge(0) }, term, crate::Kind::Value, describe),
    }
    Ok(())
}

#[inline]
pub(crate) fn binary(tracer: &mut Tracer, op: BinaryOp, a: &Value, b: &Value) -> Result<Value> {
    match (a, b) {
        (Value::Int(a), Value::Int(b)) if op != MatMul => Ok(numbers::integers(op, *a, *b)?),
        (Value::Float(a), Value::Float(b)) if !matches!(op, MatMul | BitAnd | BitOr | Shl | Shr) => {
            Ok(tracer.noted(numbers::floats(op, *a, *b), &[Scalar::Float(*a), Scalar::Float(*b)]))
        }
        _ => general_binary(tracer, op, a, b),
    }
}

fn general_binary(tracer: &mut Tracer, op: BinaryOp, a: &Value, b: &Value) -> Result<Value> {
    let values = [a.clone(), b.clone()];
    if values.iter().all(|value| matches!(value, Value::Array(_)) || value.number_kind().is_some()) {
        return unrounded::binary(tracer, op, values, binary_on_leaves);
    }
    if let Some(rows) = text_column::compare_rows(tracer, op, a, b)? {
        return Ok(rows);
    }
    let is_numeric = |value: &Value| value.ty().is_some() || value.keys().is_some();
    match (op, a, b) {
        (Add | BitOr | Div, Value::Picture(a), Value::Picture(b)) => Ok(Value::Picture(Rc::new(pictures(op, a, b)?))),
        (Add, ..) if a.is_text() && b.is_text() => strings::joined(values.into()),
        (Mul, text, count) | (Mul, count, text) if text.is_text() && count.number_kind() == Some(Kind::Int) => {
            strings::repeated(tracer, text, count)
        }
        (Eq | Ne, ..) if a.ty().is_none() || b.ty().is_none() => {
            let equal = equal(tracer, a, b)?;
            text_column::warn_if_rows_were_meant(tracer, op, a, b);
            if op == Eq { Ok(equal) } else { unary(tracer, UnaryOp::Not, &equal) }
        }
        (Lt | Le | Gt | Ge, ..) if a.is_text() && b.is_text() => {
            let order = tracer.known_str(a, "a compared string")?.cmp(&tracer.known_str(b, "a compared string")?);
            Ok(numbers::integers(op, order as i64, 0)?)
        }
        (MatMul, ..) if !is_numeric(a) || !is_numeric(b) => {
            bail!(Type, "`@` takes arrays, not {}", described(&values))
        }
        _ => leafwise(tracer, op.spelling(), &values, &mut |tracer, leaves| {
            unrounded::binary(tracer, op, [leaves[0].clone(), leaves[1].clone()], binary_on_leaves)
        }),
    }
}

fn pictures(op: BinaryOp, a: &Picture, b: &Picture) -> Result<Picture> {
    let combined =
        match (op, a, b) {
            (Add, Picture::Plot(a), Picture::Plot(b)) => Ok(a.overlay(b).into()),
            (Add, ..) => Err(fault!(Value, "`+` overlays single plots, not panels")
                .hint("overlay first, in parentheses: `(a + b) / c`")),
            _ => a
                .join(if op == BitOr { Direction::Across } else { Direction::Down }, b)
                .ok_or_else(|| fault!(Value, "a picture has at most {MAX_PANELS} panels across, and as many down")),
        };
    Ok(combined?)
}

fn binary_on_leaves(tracer: &mut Tracer, op: BinaryOp, values: &[Value]) -> Result<Value> {
    let [a, b] = values else { unreachable!("two operands") };
    if let Some(result) = a.scalar().zip(b.scalar()).and_then(|(a, b)| numbers::complex(op, a, b)) {
        return Ok(result);
    }
    let all_numbers = a.number_kind().is_some() && b.number_kind().is_some();
    let domain = match op {
        MatMul => {
            return tracer.operate(values, |operation| {
                super::matmul(operation, values).and_then(|product| operation.array(product))
            });
        }
        // Other exponents are parameters, so that they share an executable.
        Pow if tracer.is_in_jit() && b.scalar().is_some() && !b.is_complex() && a.scalar().is_none() => {
            return literal_power(tracer, a, b);
        }
        Div => Domain::Float,
        BitAnd | BitOr => Domain::Bits,
        Shl | Shr => Domain::Integer,
        Add | Mul if !all_numbers => Domain::Any,
        Sub if !all_numbers && tracer.array_dtype(values).is_ok_and(|dtype| dtype == DType::Bool) => {
            return Err(fault!(Type, "bools cannot be subtracted")
                .hint("use `xor(a, b)`, or convert them with `i32(x)`")
                .into());
        }
        _ if op.is_comparison() => Domain::Any,
        _ => Domain::Numeric,
    };
    let range = if tracer.is_tracing() && all_numbers {
        tracer.range(a).apply(op, tracer.range(b))
    } else {
        Interval::default()
    };
    let rule = Rule {
        name: op.spelling(),
        domain,
        host: &|x| numbers::binary(op, x[0], x[1]),
        graph: &|operation, x| {
            check_right_operand(operation, op, b, x[1])?;
            Ok(arithmetic::binary(op, x[0], x[1]))
        },
    };
    on_leaves(tracer, &rule, values, range)
}

/// A power whose exponent is written as a number. The result's kind may then depend on it: `10 ** -3` is a float.
pub(crate) fn written_power(tracer: &mut Tracer, base: &Value, exponent: &Value) -> Result<Value> {
    if !matches!(exponent, Value::Int(..0)) {
        return literal_power(tracer, base, exponent);
    }
    let base = base.map_data(&mut |leaf| match leaf.number_kind() {
        Some(Kind::Int) => number_as(tracer, leaf, Kind::Float),
        _ => Ok(leaf.clone()),
    })?;
    literal_power(tracer, &base, exponent)
}

/// A power whose exponent is a constant of the program.
fn literal_power(tracer: &mut Tracer, base: &Value, exponent: &Value) -> Result<Value> {
    let Some(known) = exponent.scalar().filter(|_| base.scalar().is_none() && !exponent.is_complex()) else {
        return binary(tracer, Pow, base, exponent);
    };
    leafwise(tracer, "**", &[base.clone(), exponent.clone()], &mut |tracer, values| {
        if values[0].scalar().is_some() || values[0].ty().is_none() {
            return binary(tracer, Pow, &values[0], &values[1]);
        }
        let (dtype, power) = (computing_dtype(tracer, "**", Domain::Numeric, values)?, known.as_f64());
        tracer.host_array(exponent, dtype)?;
        if dtype.is_int() && power < 0.0 {
            bail!(Value, "{}", numbers::negative_power(known.as_i128() as i64));
        }
        broadcasting(tracer, values, Interval::default(), |op| {
            let base = op.term(&values[0], dtype)?;
            if dtype.is_inexact() && (power.fract() != 0.0 || power.abs() > MAX_SQUARED_EXPONENT) {
                return Ok(base.binary(Binary::Pow, known));
            }
            let raised = power_by_squaring(base, known.as_i128().unsigned_abs() as u64);
            Ok(if power < 0.0 { 1.0 / raised } else { raised })
        })
    })
}

/// Compares two values as wholes.
pub(super) fn equal(tracer: &mut Tracer, a: &Value, b: &Value) -> Result<Value> {
    match (a, b) {
        _ if a.is_none() || b.is_none() => Ok(Value::Bool(a.is_same(b))),
        _ if a.number_kind().is_some() && b.number_kind().is_some() => binary(tracer, Eq, a, b),
        _ if a.is_text() && b.is_text() => {
            Ok(Value::Bool(tracer.known_str(a, "a compared string")? == tracer.known_str(b, "a compared string")?))
        }
        (Value::DType(dtype), Value::Str(name)) | (Value::Str(name), Value::DType(dtype)) => {
            Ok(Value::Bool(DType::from_name(name) == Some(*dtype)))
        }
        _ if [a, b].iter().any(|value| value.census().arrays + value.census().literals > 0 && !value.is_function()) => {
            let error = fault!(Type, "`==` cannot compare {} with {} as wholes", a.describe(), b.describe());
            Err(error
                .hint("compare arrays with `all(a == b)`, and trees of them with `assert_close` or `tree_map`")
                .into())
        }
        (Value::Tree(tree), _) if tree.shell.is_data() => {
            let Some(others) = b.parts_like(&tree.shell, tree.parts.len()) else { return Ok(Value::Bool(false)) };
            tree.parts.iter().zip(others.iter()).try_fold(Value::Bool(true), |so_far, (a, b)| {
                let equal = equal(tracer, a, b)?;
                binary(tracer, BitAnd, &so_far, &equal)
            })
        }
        _ => Ok(Value::Bool(a.is_same(b))),
    }
}

pub(crate) fn unary(tracer: &mut Tracer, op: UnaryOp, value: &Value) -> Result<Value> {
    let host = |x: &[Scalar]| match (op, x[0]) {
        (UnaryOp::Neg, Scalar::Int(number)) => {
            number.checked_neg().map(Value::Int).ok_or_else(|| numbers::overflow(format!("-({number})")))
        }
        (UnaryOp::Neg, _) => Ok(Value::Float(-x[0].as_f64())),
        (_, Scalar::Bool(truth)) => Ok(Value::Bool(!truth)),
        _ => Ok(Value::Int(!x[0].as_i128() as i64)),
    };
    match op {
        UnaryOp::Neg if let Value::Complex(re, im) = value => Ok(Value::Complex(-re, -im)),
        UnaryOp::Neg if value.is_literal() && value.ty().is_some_and(|ty| ty.dtype.kind() != Kind::Bool) => {
            value.map_parts(|part| unary(tracer, op, part))
        }
        UnaryOp::Neg if value.number_kind().is_none() && value.ty().is_some_and(|ty| ty.dtype == DType::Bool) => {
            Err(fault!(Type, "bools cannot be negated with `-`").hint("use `~`").into())
        }
        UnaryOp::Neg if value.unrounded().is_some() => binary(tracer, Mul, value, &Value::Int(-1)),
        UnaryOp::Neg => elementwise(
            tracer,
            &Rule { name: "-", domain: Domain::Numeric, host: &host, graph: &|_, x| Ok(-x[0]) },
            from_ref(value),
        ),
        UnaryOp::Not if value.number_kind().is_none() => {
            as_number(tracer, value).and_then(|truth| unary(tracer, op, &truth))
        }
        _ => elementwise(
            tracer,
            &Rule { name: "~", domain: Domain::Bits, host: &host, graph: &|_, x| Ok(!x[0]) },
            from_ref(value),
        ),
    }
}
