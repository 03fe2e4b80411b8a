use super::Body::{Array, Host};
use super::args::{ensure_axes, ensure_shape};
use super::builtins;
use crate::fault::{bail, fault};
use crate::interp::Args;
use crate::ops::{
    checked_positions, range_length, {self},
};
use crate::stop::Result;
use crate::trace::{Operation, Tracer};
use crate::value::{Placement, Value, ensure_fit};
use anvl_dtype::{DType, Kind, Scalar, Type, shape_text};
use anvl_ir::{Term, broadcast_shapes};
use std::slice::from_ref;

builtins! {
    "array(x, dtype=none, device=none)" "An array from a number, a literal, a tuple or another array. A tuple of strings gives a text column."
        "array((1, 2), f64)" => "f64[2] [1.0, 2.0]",
        Host(|tracer, a| a.placement(tracer).and_then(|asked| tracer.converted(&a["x"], a.dtype("dtype")?, &asked)));
    "zeros(shape, dtype=none, device=none)" "An array of zeros." "zeros(3)" => "f32[3] [0.0, 0.0, 0.0]", Array(|op, a| constant(op, a, 0));
    "ones(shape, dtype=none, device=none)" "An array of ones." "ones((1, 2), i32)" => "i32[1, 2] [[1, 1]]", Array(|op, a| constant(op, a, 1));
    "full(shape, value, dtype=none, device=none)" "An array filled with `value`, and by default of its dtype." "full(2, 1.5)" => "f32[2] [1.5, 1.5]",
        Array(|op, a| {
            let ty = Type { shape: op.shape(a, "shape")?, dtype: a.dtype("dtype")?.map_or_else(|| op.dtype_for(Kind::Bool, a, &["value"]), Ok)? };
            filled(op, &ty, &a["value"])
        });
    "zeros_like(x, dtype=none, device=none)" "Zeros in the shape and dtype of `x`, or of each leaf of a record."
        "zeros_like({w: [1, 2], b: 0.5})" => "{w: i32[2] [0, 0], b: 0.0}", Host(|tracer, a| like(tracer, a, &Value::Int(0)));
    "ones_like(x, dtype=none, device=none)" "Ones in the shape and dtype of `x`." "ones_like([0.5, 2.0])" => "f32[2] [1.0, 1.0]",
        Host(|tracer, a| like(tracer, a, &Value::Int(1)));
    "full_like(x, value, dtype=none, device=none)" "`value` in the shape and dtype of `x`." "full_like([1, 2], 7)" => "i32[2] [7, 7]",
        Host(|tracer, a| like(tracer, a, &a["value"]));
    "arange(start, stop=none, step=1, dtype=none, device=none)" "Values `step` apart, up to but without `stop`. One argument is the stop."
        "arange(2, 11, 3)" => "i32[3] [2, 5, 8]", Array(arange);
    "linspace(start, stop, num=50, endpoint=true, dtype=none, device=none)" "`num` evenly spaced values." "linspace(0, 1, 5)" => "f32[5] [0.0, 0.25, 0.5, 0.75, 1.0]", Array(linspace);
    "eye(n, m=none, k=0, dtype=none, device=none)" "Ones on the `k`th diagonal of an `n` by `m` matrix." "eye(2)" => "f32[2, 2]\n[[1.0, 0.0],\n [0.0, 1.0]]",
        Array(|op, a| {
            let shape = [op.count(a, "n")?, op.count(a, if a["m"].is_none() { "n" } else { "m" })?];
            ensure_shape(&shape)?;
            let blank = op.g.full(&Type::new(DType::Bool, &shape), 0);
            Ok(blank.diagonal_offsets().eq(offset(op, a, blank)?).convert(op.dtype(a, Kind::Float)?))
        });
    "diag(x, k=0)" "A matrix with the vector `x` on its `k`th diagonal, or that diagonal of the matrix `x`." "diag([[1, 2], [3, 4]])" => "i32[2] [1, 4]", Array(diag);
    "tril(x, k=0)" "Zeros above the `k`th diagonal." "tril([[1, 2], [3, 4]])" => "i32[2, 2]\n[[1, 0],\n [3, 4]]",
        Array(|op, a| matrices(op, a).and_then(|x| Ok(x.tril(offset(op, a, x)?))));
    "triu(x, k=0)" "Zeros below the `k`th diagonal." "triu([[1, 2], [3, 4]], 1)" => "i32[2, 2]\n[[0, 2],\n [0, 0]]",
        Array(|op, a| matrices(op, a).and_then(|x| Ok(x.triu(offset(op, a, x)?))));
    "one_hot(x, n, dtype=none, device=none)" "A new last axis of length `n`, with a one at each index. An index out of range is an error."
        "one_hot(1, 3)" => "f32[3] [0.0, 1.0, 0.0]",
        Array(|op, a| {
            let (length, dtype) = (op.count(a, "n")?, op.dtype(a, Kind::Float)?);
            op.integers(a, "x")?;
            let positions = checked_positions(op, &a["x"], a["x"].ty().map_or(0, |ty| ty.rank()), length)?;
            Ok(positions.as_column().eq(op.g.iota(Type::new(DType::I64, &[length]), 0)).convert(dtype))
        });
    "astype(x, dtype)" "`x` at another dtype, as calling the dtype gives it. Integers wrap; floats truncate and saturate."
        "astype([1.9, -1.9], i32)" => "i32[2] [1, -1]", Host(|tracer, a| tracer.converted(&a["x"], a.dtype("dtype")?, &Placement::Unplaced));
    "bitcast(x, dtype)" "The same bits, read as another dtype of the same size." "bitcast([1.0], i32)" => "i32[1] [1065353216]",
        Array(|op, a| {
            let (x, dtype) = (op.input(a, "x")?, op.dtype(a, Kind::Int)?);
            match dtype {
                _ if dtype.size() != x.dtype().size() => bail!(Type, "`bitcast` needs dtypes of one size, not {} and {dtype}", x.dtype()),
                _ if dtype.is_complex() => bail!(Type, "`bitcast` cannot make complex numbers; `complex(re, im)` does"),
                _ if dtype == DType::Bool || x.dtype() == DType::Bool => Ok(x.convert(dtype)),
                _ => Ok(x.bitcast(dtype)),
            }
        });
    "item(x)" "The number in an array of one element." "item(sum([1, 2]))" => "3", Host(|tracer, a| item(tracer, &a["x"]));
    "int(x)" "A number, a string or an array of one element, as an integer number. It truncates a float." "int(2.7) + int(\"12\")" => "14",
        Host(|tracer, a| number(tracer, a, Kind::Int));
    "float(x)" "A number, a string or an array of one element, as a float number." "float(\"1e-3\")" => "0.001",
        Host(|tracer, a| number(tracer, a, Kind::Float));
}

fn number(tracer: &mut Tracer, args: &Args, kind: Kind) -> Result<Value> {
    if args["x"].is_text() {
        return super::strings::parsed(tracer, args, kind);
    }
    item(tracer, &args["x"]).and_then(|number| ops::number_as(tracer, &number, kind))
}

fn item(tracer: &mut Tracer, x: &Value) -> Result<Value> {
    match x.ty() {
        Some(ty) if ty.count() == 1 => ops::as_number(tracer, x),
        Some(_) => bail!(Shape, "only an array of one element is a number, not {}", x.describe()),
        None => bail!(Type, "only an array of one element is a number, not {}", x.describe()),
    }
}

fn constant<'g>(op: &mut Operation<'_, 'g>, args: &Args, value: i32) -> Result<Term<'g>> {
    if args["dtype"].number_kind().is_some() {
        return Err(fault!(Type, "{} must be a dtype, not a number", args.role("dtype"))
            .hint(format!("a shape is one tuple: `{}((2, 3))`", args.name()))
            .into());
    }
    Ok(op.g.full(&Type { shape: op.shape(args, "shape")?, dtype: op.dtype(args, Kind::Float)? }, value))
}

pub(super) fn spread<'g>(x: Term<'g>, shape: &[usize]) -> Result<Term<'g>> {
    if broadcast_shapes(&x.shape(), shape).is_none_or(|common| *common != *shape) {
        bail!(Shape, "{} does not broadcast to the shape {}", x.ty(), shape_text(shape));
    }
    Ok(x.broadcast_to(shape))
}

fn filled<'g>(op: &mut Operation<'_, 'g>, ty: &Type, value: &Value) -> Result<Term<'g>> {
    spread(op.term(value, ty.dtype)?, &ty.shape)
}

fn like(tracer: &mut Tracer, args: &Args, value: &Value) -> Result<Value> {
    let (asked, placement) = (args.dtype("dtype")?, args.placement(tracer)?);
    ops::through_trees(tracer, from_ref(&args["x"]), &mut |tracer, model| {
        let ty = model[0]
            .ty()
            .ok_or_else(|| fault!(Type, "`{}` takes numbers and arrays, not {}", args.name(), model[0].describe()))?;
        if let (Some(kind), Some(_), None, Placement::Unplaced) =
            (model[0].number_kind(), value.number_kind(), asked, &placement)
        {
            return ops::number_as(tracer, value, kind);
        }
        let ty = ty.with_dtype(asked.map_or_else(|| tracer.array_dtype(model), Ok)?);
        let operands = [value.clone(), if placement.is_placed() { Value::None } else { model[0].clone() }];
        tracer.operate_at(&operands, &placement, |op| {
            // As an input, even an unused one, it shows how the result is to be split.
            if matches!(&operands[1], Value::Array(array) if array.buffer().is_some_and(|buffer| buffer.axis().is_some())) {
                op.own_term(&operands[1])?;
            }
            filled(op, &ty, value).and_then(|result| op.array(result))
        })
    })
}

fn arange<'g>(op: &mut Operation<'_, 'g>, args: &Args) -> Result<Term<'g>> {
    let (start, stop) =
        if args["stop"].is_none() { (&Value::Int(0), &args["start"]) } else { (&args["start"], &args["stop"]) };
    let mut known = |value: &Value| op.tracer.known(value, "an argument of `arange`");
    let step = known(&args["step"])?;
    let is_whole = |value: &Value| value.ensure_integer("").is_ok();
    let kind = if [start, stop, &args["step"]].into_iter().all(is_whole) { Kind::Int } else { Kind::Float };
    let (dtype, wide) = (op.dtype(args, kind)?, crate::value::widest(kind));
    if step.as_f64() == 0.0 {
        bail!(Value, "the step of `arange` cannot be zero");
    }
    let count = if kind == Kind::Int && op.tracer.is_tracing() && !start.is_computed() && !stop.is_computed() {
        let count = range_length(0, op.distance(start, stop)?, step.as_i128() as i64);
        // Making their terms checks that both ends fit in the dtype.
        op.term(start, dtype)?;
        op.term(stop, dtype)?;
        count
    } else {
        let [first, end] = [start, stop].map(|value| op.tracer.known(value, "an argument of `arange`"));
        let (first, end) = (first?, end?);
        let count = match (end.as_f64() - first.as_f64()) / step.as_f64() {
            _ if kind == Kind::Int => range_length(first.as_i128() as i64, end.as_i128() as i64, step.as_i128() as i64),
            span if span.is_nan() => bail!(Value, "the length of this `arange` is not a number"),
            span => span.ceil() as usize,
        };
        ensure_shape(&[count])?;
        let last = match kind {
            Kind::Bool | Kind::Int => Scalar::Int((first.as_i128() + (count as i128 - 1) * step.as_i128()) as i64),
            Kind::Float | Kind::Complex => Scalar::Float(first.as_f64() + (count as f64 - 1.0) * step.as_f64()),
        };
        for end in [first, last].into_iter().take(count) {
            ensure_fit(end, dtype)?;
        }
        count
    };
    ensure_shape(&[count])?;
    Ok((op.g.iota(Type::new(wide, &[count]), 0) * op.scalar(step, wide)? + op.term(start, wide)?).convert(dtype))
}

fn linspace<'g>(op: &mut Operation<'_, 'g>, args: &Args) -> Result<Term<'g>> {
    let (count, endpoint) = (op.count(args, "num")?, op.flag(args, "endpoint")?);
    let dtype = args.dtype("dtype")?.map_or_else(|| op.dtype_for(Kind::Float, args, &["start", "stop"]), Ok)?;
    let wide = if dtype.is_complex() { DType::C128 } else { DType::F64 };
    let (start, stop) = (op.term(&args["start"], wide)?, op.term(&args["stop"], wide)?);
    let shape = [&[count], &crate::ops::common_shape([&start.shape()[..], &stop.shape()[..]])?[..]].concat();
    ensure_shape(&shape)?;
    let (steps, gaps) = (op.g.iota(Type::new(DType::F64, &shape), 0), count.saturating_sub(endpoint.into()).max(1));
    let values = (start + steps.convert(wide) * ((stop - start) / gaps)).replace(steps.eq(gaps), stop);
    Ok(if dtype.is_int() { values.floor() } else { values }.convert(dtype))
}

fn matrices<'g>(op: &mut Operation<'_, 'g>, args: &Args) -> Result<Term<'g>> {
    let x = op.input(args, "x")?;
    ensure_axes(x, 2, args)?;
    Ok(x)
}

/// `k`, brought within the matrix's reach so that it fits the dtype of positions.
fn offset(op: &mut Operation, args: &Args, matrices: Term) -> Result<i64> {
    Ok(op.int(args, "k")?.clamp(-(matrices.dim(-2) as i64), matrices.dim(-1) as i64))
}

/// The `k`th diagonal of each matrix.
pub(super) fn diagonal(x: Term, k: i64) -> Term {
    let skipped = |length: usize| k.unsigned_abs().min(length as u64) as usize..length;
    if k >= 0 { x.columns(skipped(x.dim(-1))) } else { x.rows(skipped(x.dim(-2))) }.diagonal()
}

fn diag<'g>(op: &mut Operation<'_, 'g>, args: &Args) -> Result<Term<'g>> {
    let (x, k) = (op.input(args, "x")?, op.int(args, "k")?);
    match x.rank() {
        2 => Ok(diagonal(x, k)),
        1 => {
            let extra = k.unsigned_abs() as usize;
            let shape = [x.count().saturating_add(extra); 2];
            ensure_shape(&shape)?;
            let rows = if k >= 0 { x.pad(0, extra, 0) } else { x.pad(0, 0, extra) }.broadcast_to(&shape);
            Ok(rows.diagonal_offsets().eq(k).select(rows, 0))
        }
        _ => bail!(Shape, "`diag` takes a vector or a matrix, not {}", x.ty()),
    }
}
