//! Operators on arrays that have the default float dtype only for want of another, and can still be had in f64.

use crate::stop::Result;
use crate::trace::Tracer;
use crate::value::{Placement, Unrounded, Value};
use anvl_dtype::DType;
use anvl_ir::ops::Binary;
use anvl_syntax::ast::BinaryOp;

/// It bounds the recursion that builds an array anew.
const MOST_STEPS: usize = 32;

type Plain = fn(&mut Tracer, BinaryOp, &[Value]) -> Result<Value>;

/// What `plain` gives, which stays unrounded unless an operand has a float dtype of its own.
pub(super) fn binary(tracer: &mut Tracer, op: BinaryOp, values: [Value; 2], plain: Plain) -> Result<Value> {
    let unrounded = values.each_ref().map(Value::unrounded);
    if unrounded.iter().all(Option::is_none)
        || values.iter().any(|value| value.own_float_dtype().is_some() || value.is_complex())
    {
        return plain(tracer, op, &values);
    }
    let arithmetic = match op {
        BinaryOp::Add => Some(Binary::Add),
        BinaryOp::Sub => Some(Binary::Sub),
        BinaryOp::Mul => Some(Binary::Mul),
        BinaryOp::Div => Some(Binary::Div),
        _ => None,
    };
    // In `t - mean(t)` the digits that f32 lacks are the whole answer.
    let has_wide = unrounded.iter().flatten().any(|unrounded| matches!(**unrounded, Unrounded::Wide(_)));
    if has_wide && (arithmetic.is_some() || op.is_comparison()) {
        let dtype = tracer.array_dtype(&values)?;
        let [a, b] = values.map(|value| match value {
            Value::Array(_) => tracer.converted(&value, Some(DType::F64), &Placement::Unplaced),
            number => Ok(number),
        });
        let wide = plain(tracer, op, &[a?, b?])?;
        if op.is_comparison() || dtype == DType::F64 {
            return Ok(wide);
        }
        return Ok(tracer.converted(&wide, Some(dtype), &Placement::Unplaced)?.rounded_from(Unrounded::Wide(wide)));
    }
    let result = plain(tracer, op, &values)?;
    let steps = 1 + unrounded.iter().flatten().map(|unrounded| unrounded.steps()).sum::<usize>();
    Ok(match arithmetic.filter(|_| steps <= MOST_STEPS) {
        Some(op) => result.rounded_from(Unrounded::Arithmetic { op, operands: values, steps }),
        None => result,
    })
}
