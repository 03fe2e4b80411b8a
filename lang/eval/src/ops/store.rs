//! Indexed assignment, as a new array. The pending graph and XLA make it in place where nothing else holds the old one.

use super::mask::ensure_mask;
use super::selection::Selection;
use super::subscript::{Part, WHOLE, parts_of};
use super::{Selector, binary, index};
use crate::fault::{bail, fault};
use crate::stop::Result;
use crate::trace::{Operation, Tracer};
use crate::value::Value;
use anvl_dtype::{DType, Shape, shape_text};
use anvl_ir::ops::Healthy;
use anvl_ir::{Term, broadcast_shapes};
use anvl_syntax::ast::BinaryOp;

/// Numbers do not count, since they have no dtype of their own.
fn holds_f64(value: &Value) -> bool {
    value.own_float_dtype() == Some(DType::F64) || value.as_tuple().is_some_and(|items| items.iter().any(holds_f64))
}

/// `value` at the dtype of the array that it is stored in, and at the selection's shape.
fn stored<'g>(op: &mut Operation<'_, 'g>, value: &Value, dtype: DType, shape: &[usize]) -> Result<Term<'g>> {
    let given = op.tracer.array_dtype(std::slice::from_ref(value))?;
    if given.is_complex() && !dtype.is_complex() {
        let error = fault!(Type, "cannot store {} in an array of {dtype}", value.describe());
        return Err(error
            .hint(format!("store its `real` part, or convert the array with `{}(x)`", dtype.complex()))
            .into());
    }
    if given.is_float() && !dtype.is_inexact() && value.ty().is_none_or(|ty| ty.count() > 0) {
        let error = fault!(Type, "cannot store {} in an array of {dtype}", value.describe());
        return Err(error.hint(format!("convert the value with `{dtype}(v)`, or the array with `f32(x)`")).into());
    }
    if dtype.is_float() && dtype != DType::F64 && holds_f64(value) {
        let warning = fault!(Type, "storing f64 in an array of {dtype} loses digits");
        let hint = format!("make the array f64, as in `zeros(shape, f64)`, or round the value with `{dtype}(v)`");
        op.tracer.warn(warning.hint(hint).into_diagnostic());
    }
    let term = op.term(value, dtype)?;
    let spare_ones =
        term.shape().iter().take(term.rank().saturating_sub(shape.len())).take_while(|&&length| length == 1).count();
    let own = &term.shape()[spare_ones..];
    if broadcast_shapes(own, shape).is_none_or(|common| *common != *shape) {
        bail!(
            Shape,
            "cannot store a value of shape {} in a selection of shape {}",
            shape_text(&term.shape()),
            shape_text(shape)
        );
    }
    Ok(term.reshape(own).broadcast_to(shape))
}

/// Outside a trace the write may be in place, so it keeps the `old` elements if a check before it failed.
fn unless_failed<'g>(op: &Operation<'_, 'g>, new: Term<'g>, old: impl FnOnce() -> Term<'g>) -> Term<'g> {
    let may_fail = !op.tracer.is_tracing() && op.g.graph().effects.checks;
    if may_fail { op.g.apply(Healthy, &[]).select(new, old()) } else { new }
}

/// `base` after `base[first][second]… op= value`.
pub(crate) fn assign_indexed(
    tracer: &mut Tracer,
    base: &Value,
    indexings: &[Vec<Selector>],
    op: Option<BinaryOp>,
    value: &Value,
) -> Result<Value> {
    let (selectors, deeper) = (&indexings[0], &indexings[1..]);
    if !deeper.is_empty() {
        let inner = index(tracer, base, selectors)?;
        let inner = assign_indexed(tracer, &inner, deeper, op, value)?;
        return assign_indexed(tracer, base, &indexings[..1], None, &inner);
    }
    if let ([selector], true) = (&selectors[..], base.is_text_column()) {
        return match op {
            None => super::text_column::write_rows(tracer, base, selector, value),
            Some(op) => bail!(Type, "`{}=` does not work on several rows of a text column", op.spelling()),
        };
    }
    let parts = parts_of(base, selectors)?;
    if let Some(assigned) = assign_masked(tracer, base, &parts, op, value)? {
        return Ok(assigned);
    }
    let is_bool = base.ty().is_some_and(|ty| ty.dtype == DType::Bool);
    match op {
        Some(op) if is_bool || !matches!(op, BinaryOp::Add | BinaryOp::Sub) => {
            let old = index(tracer, base, selectors)?;
            let new = binary(tracer, op, &old, value)?;
            scatter(tracer, base, &parts, None, &new)
        }
        _ => scatter(tracer, base, &parts, op, value),
    }
}

/// `sign` adds or subtracts, so that repeated indices accumulate.
fn scatter(tracer: &mut Tracer, base: &Value, parts: &[Part], sign: Option<BinaryOp>, value: &Value) -> Result<Value> {
    let operands: Vec<Value> = parts.iter().flat_map(Part::operand).chain([base, value]).cloned().collect();
    tracer.operate(&operands, |op| {
        let (whole, selection) = Selection::for_writing(op, base, parts)?;
        let update = stored(op, value, whole.dtype(), &selection.shape)?;
        let update = match sign {
            Some(BinaryOp::Sub) => unless_failed(op, -update, || update.scalar(-0.0)),
            Some(_) => unless_failed(op, update, || update.scalar(-0.0)),
            None => unless_failed(op, update, || selection.read(whole)),
        };
        op.array(selection.write(whole, update, sign.is_some()))
    })
}

/// With one mask, and a value that is the same for all that it selects, no shape depends on the data.
fn assign_masked(
    tracer: &mut Tracer,
    base: &Value,
    parts: &[Part],
    op: Option<BinaryOp>,
    value: &Value,
) -> Result<Option<Value>> {
    let rank = |value: &Value| value.ty().map_or(usize::MAX, |ty| ty.rank());
    let is_array =
        |part: &&Part| matches!(part, Part::Mask(_)) || matches!(part, Part::Positions(index) if rank(index) > 0);
    let Some((at, mask)) = parts
        .iter()
        .enumerate()
        .find_map(|(at, part)| if let Part::Mask(mask) = part { Some((at, mask)) } else { None })
    else {
        return Ok(None);
    };
    let result_axes =
        |parts: &[Part]| parts.iter().filter(|part| matches!(part, Part::Slice(_) | Part::NewAxis)).count();
    let has_points = parts.iter().any(|part| matches!(part, Part::Positions(_)));
    if parts.iter().filter(is_array).count() > 1
        || rank(value) > if has_points { 0 } else { result_axes(&parts[at + 1..]) }
    {
        return Ok(None);
    }
    ensure_mask(mask, &base.ty().map(|ty| ty.shape).unwrap_or_default(), parts[..at].iter().map(Part::axes).sum())?;
    let mut region = parts.to_vec();
    region.splice(at..=at, std::iter::repeat_n(WHOLE, rank(mask)));
    let operands: Vec<Value> = parts.iter().flat_map(Part::operand).chain([base, value]).cloned().collect();
    let old = tracer.operate(&operands, |op| {
        let (whole, selection) = Selection::for_reading(op, base, &region)?;
        op.array(selection.read(whole))
    })?;
    let new = op.map_or_else(|| Ok(value.clone()), |op| binary(tracer, op, &old, value))?;
    let first = result_axes(&parts[..at]);
    let merged = tracer.operate(&[old.clone(), new.clone(), mask.clone()], |op| {
        let old = op.own_term(&old)?;
        let chosen =
            op.term(mask, DType::Bool)?.broadcast_in(&old.shape(), (first..first + rank(mask)).collect::<Shape>());
        let new = stored(op, &new, old.dtype(), &old.shape())?;
        op.array(chosen.select(new, old))
    })?;
    scatter(tracer, base, &region, None, &merged).map(Some)
}
