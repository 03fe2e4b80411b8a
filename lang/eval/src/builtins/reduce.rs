use super::Body::{Array, Arrays};
use super::builtins;
use crate::fault::{bail, fault};
use crate::interp::Args;
use crate::stop::Result;
use crate::trace::Operation;
use crate::value::Value;
use anvl_dtype::{DType, Kind, Shape};
use anvl_ir::Term;
use anvl_ir::ops::{Binary, Fold, Sort, Svd};

builtins! {
    "sum(x, axis=none, keepdims=false, dtype=none)" "The sum over `axis`: one, a tuple of them, or all." "sum([[1, 2], [3, 4]], axis=0)" => "i32[2] [4, 6]",
        Array(|op, a| accumulated(op, a).and_then(|x| over(op, a, x, |x, axes| Ok(x.sum(axes)))));
    "prod(x, axis=none, keepdims=false, dtype=none)" "The product." "prod([2, 3, 4])" => "i32[] 24",
        Array(|op, a| accumulated(op, a).and_then(|x| over(op, a, x, |x, axes| Ok(x.reduce(Fold::Product, axes)))));
    "mean(x, axis=none, keepdims=false)" "The arithmetic mean." "mean([1, 2])" => "f32[] 1.5",
        Arrays(mean_of);
    "var(x, axis=none, keepdims=false, ddof=0)" "The variance, divided by the count less `ddof`." "var([1, 3], ddof=1)" => "f32[] 2.0", Array(|op, a| variance(op, a, false));
    "std(x, axis=none, keepdims=false, ddof=0)" "The standard deviation." "std([1, 3])" => "f32[] 1.0", Array(|op, a| variance(op, a, true));
    "min(x, axis=none, keepdims=false)" "The least element; NaN if there is one." "min([3, 1, 2])" => "i32[] 1", Array(|op, a| extreme(op, a, Fold::Min));
    "max(x, axis=none, keepdims=false)" "The greatest element; NaN if there is one." "max([[3, 1], [2, 5]], axis=1)" => "i32[2] [3, 5]", Array(|op, a| extreme(op, a, Fold::Max));
    "any(x, axis=none, keepdims=false)" "Whether some element is true, or not zero." "any([1, 5] > 4)" => "bool[] true",
        Array(|op, a| op.input(a, "x").and_then(|x| over(op, a, x.convert(DType::Bool), |x, axes| Ok(x.reduce(Fold::Max, axes)))));
    "all(x, axis=none, keepdims=false)" "Whether every element is true, or not zero." "all([1, 5] > 4)" => "bool[] false",
        Array(|op, a| op.input(a, "x").and_then(|x| over(op, a, x.convert(DType::Bool), |x, axes| Ok(x.reduce(Fold::Min, axes)))));
    "argmin(x, axis=none, keepdims=false)" "The first position of the least element, or of a NaN." "argmin([3, 1, 1])" => "i32[] 1", Array(|op, a| position(op, a, Fold::Min));
    "argmax(x, axis=none, keepdims=false)" "The first position of the greatest element, or of a NaN." "argmax([[3, 1], [2, 5]], axis=1)" => "i32[2] [0, 1]",
        Array(|op, a| position(op, a, Fold::Max));
    "logsumexp(x, axis=none, keepdims=false)" "`log(sum(exp(x)))`, without overflow." "logsumexp([1000.0, 0.0])" => "f32[] 1000.0",
        Array(|op, a| statistic(op, a, |x, axes| Ok(logsumexp(x, axes))));
    "median(x, axis=none, keepdims=false)" "The middle value." "median([4, 1, 3, 2])" => "f32[] 2.5", Arrays(|op, a| quantile(op, a, op.g.scalar(DType::F64, 0.5)));
    "quantile(x, q, axis=none, keepdims=false)" "The `q`th quantile, interpolated linearly. The axes of `q` come first." "quantile([0, 10], [0.25, 0.5])" => "f32[2] [2.5, 5.0]",
        Arrays(|op, a| op.probability(a, "q").and_then(|q| quantile(op, a, q)));
    "norm(x, ord=none, axis=none, keepdims=false)" "A vector or matrix norm, as NumPy's: by default the root of the sum of squares." "norm([3, 4])" => "f32[] 5.0", Array(norm);
}

/// Bools and narrow integers are added up in at least 32 bits.
pub(super) fn accumulated<'g>(op: &mut Operation<'_, 'g>, args: &Args) -> Result<Term<'g>> {
    let own = op.dtype_for(Kind::Bool, args, &["x"])?;
    let usual = match own.kind() {
        Kind::Bool | Kind::Int if own.size() < 4 => {
            DType::int_of_size(op.tracer.defaults().int.size().max(4), !own.is_unsigned_int())
        }
        _ => None,
    };
    op.term(&args["x"], args.dtype("dtype")?.or(usual).unwrap_or(own))
}

/// The shape of `x` after a reduction.
fn reduced_shape(op: &mut Operation, args: &Args, x: Term, axes: &[usize]) -> Result<Shape> {
    let keeps = op.flag(args, "keepdims")?;
    Ok(x.shape()
        .iter()
        .enumerate()
        .filter_map(|(axis, &length)| if axes.contains(&axis) { keeps.then_some(1) } else { Some(length) })
        .collect())
}

/// Applies `reduce` to the axes that the call names.
fn over<'g>(
    op: &mut Operation<'_, 'g>,
    args: &Args,
    x: Term<'g>,
    reduce: impl FnOnce(Term<'g>, &[usize]) -> Result<Term<'g>>,
) -> Result<Term<'g>> {
    let axes = op.axes_of_x(args, x)?;
    let shape = reduced_shape(op, args, x, &axes)?;
    Ok(reduce(x, &axes)?.reshape(&shape))
}

/// As [`over`], in floats that round only the result, which is real.
fn statistic<'g>(
    op: &mut Operation<'_, 'g>,
    args: &Args,
    reduce: impl FnOnce(Term<'g>, &[usize]) -> Result<Term<'g>>,
) -> Result<Term<'g>> {
    let (x, dtype) = op.unrounded_floats(args, "x")?;
    Ok(over(op, args, x, reduce)?.convert(dtype.real()))
}

fn mean_of(op: &mut Operation, args: &Args) -> Result<Value> {
    let (x, dtype) = op.unrounded_floats(args, "x")?;
    let mean = over(op, args, x, |x, axes| Ok(mean(x, axes)))?;
    op.rounded_array(mean, dtype)
}

fn count(x: Term, axes: &[usize]) -> usize {
    axes.iter().map(|&axis| x.shape()[axis]).product()
}

fn ensure_elements(args: &Args, x: Term, axes: &[usize]) -> Result<()> {
    if count(x, axes) == 0 {
        bail!(Value, "`{}` of an empty axis has no value, and this is {}", args.name(), x.ty())
    } else {
        Ok(())
    }
}

fn mean<'g>(x: Term<'g>, axes: &[usize]) -> Term<'g> {
    x.sum(axes) / count(x, axes) as f64
}

/// The same values, with the subgradient zero at zero, where a length has a kink.
fn flat_at_zero(length: Term) -> Term {
    length.replace(length.eq(0), 0)
}

fn variance<'g>(op: &mut Operation<'_, 'g>, args: &Args, takes_root: bool) -> Result<Term<'g>> {
    let (x, dtype) = op.relative_floats(args)?;
    let ddof = op.tracer.known(&args["ddof"], &args.role("ddof"))?.as_f64();
    over(op, args, x, |x, axes| {
        let count = count(x, axes) as f64;
        let variance =
            (x - x.reduce_keeping(Fold::Sum, axes) / count).abs_squared().sum(axes) / (count - ddof).max(0.0);
        Ok(if takes_root { flat_at_zero(variance.sqrt()) } else { variance }.convert(dtype.real()))
    })
}

fn extreme<'g>(op: &mut Operation<'_, 'g>, args: &Args, fold: Fold) -> Result<Term<'g>> {
    let x = op.input(args, "x")?;
    let is_mistaken = x.rank() == 0 || args["axis"].ty().is_some_and(|ty| ty.rank() > 0 || !ty.dtype.is_int());
    if is_mistaken && !args["axis"].is_none() {
        let error = fault!(
            Type,
            "the second argument of `{}` is an axis of the first, which is {}",
            args.name(),
            args["x"].describe()
        );
        return Err(error.hint(format!("`{}imum(a, b)` compares two values", args.name())).into());
    }
    over(op, args, x, |x, axes| {
        ensure_elements(args, x, axes)?;
        Ok(x.reduce(fold, axes))
    })
}

fn position<'g>(op: &mut Operation<'_, 'g>, args: &Args, fold: Fold) -> Result<Term<'g>> {
    let x = op.input(args, "x")?;
    let found = over(op, args, x, |x, axes| {
        ensure_elements(args, x, axes)?;
        Ok(if let [axis] = axes {
            x.position_of(fold, *axis)
        } else {
            x.merge_last(axes).position_of(fold, x.rank() - axes.len())
        })
    })?;
    Ok(op.as_indices(found))
}

/// The greatest element, to subtract before `exp`; zero where that is not finite.
fn safe_peak<'g>(x: Term<'g>, axes: &[usize]) -> Term<'g> {
    let peak = x.stop_gradient().reduce_keeping(Fold::Max, axes);
    peak.is_finite().select(peak, 0)
}

fn logsumexp<'g>(x: Term<'g>, axes: &[usize]) -> Term<'g> {
    let peak = safe_peak(x, axes);
    let total = (x - peak).exp().reduce_keeping(Fold::Sum, axes);
    // A row of `-inf` gets its value from the peak, so that its derivative is zero and not 0 / 0.
    let is_void = total.eq(0);
    (total + is_void.convert(x.dtype())).log() + peak.replace(is_void, f64::NEG_INFINITY)
}

fn quantile<'g>(op: &mut Operation<'_, 'g>, args: &Args, q: Term<'g>) -> Result<Value> {
    let (x, dtype) = op.unrounded_floats(args, "x")?;
    let axes = op.axes_of_x(args, x)?;
    let shape = [&q.shape()[..], &reduced_shape(op, args, x, &axes)?[..]].concat();
    let (count, last) = (count(x, &axes), x.rank() - axes.len());
    if count == 0 {
        return op.array(op.g.scalar(dtype, f64::NAN).broadcast_to(&shape));
    }
    let (sorted, place) = (x.merge_last(&axes).sort(Sort::Values), q.flatten() * (count - 1) as f64);
    let [below, above] = [place.floor(), place.ceil()].map(|place| sorted.take(last, place.convert(DType::I64)));
    let weight = (place - place.floor()).convert(sorted.dtype());
    let between = below * (1.0 - weight) + above * weight;
    let value = between
        .replace(below.eq(above) & !between.is_finite(), below)
        .spoiled(sorted.slice(last, count - 1..count).is_nan());
    op.rounded_array(value.move_axis(last, 0).reshape(&shape), dtype)
}

fn norm<'g>(op: &mut Operation<'_, 'g>, args: &Args) -> Result<Term<'g>> {
    let (order, is_nuclear) = match &args["ord"] {
        Value::None => (None, false),
        text if text.is_text() => (None, args.choice(op.tracer, "ord", &["fro", "nuc"])? == 1),
        number => (Some(op.tracer.known(number, &args.role("ord"))?.as_f64()), false),
    };
    statistic(op, args, |x, axes| {
        let size = x.abs();
        let fold = if order.is_some_and(|order| order < 0.0) { Fold::Min } else { Fold::Max };
        let singular_values = |rows: usize, columns: usize| {
            let order: Shape = (0..x.rank()).filter(|axis| !axes.contains(axis)).chain([rows, columns]).collect();
            x.builder.apply(Svd::Values, &[x.transpose(&order)])
        };
        Ok(flat_at_zero(match (order.map(f64::abs), axes) {
            (_, &[rows, columns]) if is_nuclear => singular_values(rows, columns).sum(&[x.rank() - 2]),
            (None, _) if !is_nuclear => x.abs_squared().sum(axes).sqrt(),
            (Some(_), [_]) if order == Some(2.0) => x.abs_squared().sum(axes).sqrt(),
            (Some(_), [_]) if order == Some(1.0) => size.sum(axes),
            (Some(0.0), [_]) => x.ne(0).convert(size.dtype()).sum(axes),
            (Some(f64::INFINITY), [_]) if fold == Fold::Max => size.reduce(fold, axes).maximum(0),
            (Some(f64::INFINITY), [_]) => size.reduce(fold, axes),
            (Some(_), [_]) if let Some(order) = order => {
                size.binary(Binary::Pow, order).sum(axes).binary(Binary::Pow, 1.0 / order)
            }
            (Some(1.0), &[rows, _]) => size.reduce_keeping(Fold::Sum, &[rows]).reduce(fold, axes),
            (Some(f64::INFINITY), &[_, columns]) => size.reduce_keeping(Fold::Sum, &[columns]).reduce(fold, axes),
            (Some(2.0), &[rows, columns]) => singular_values(rows, columns).reduce(fold, &[x.rank() - 2]),
            _ => bail!(
                Value,
                "there is no norm of order {} over {}",
                args["ord"].brief(),
                crate::wording::counted(axes.len(), "axis", "axes")
            ),
        }))
    })
}
