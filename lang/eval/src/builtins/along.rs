use super::Body::{Array, Arrays, Host};
use super::args::ensure_axes;
use super::builtins;
use super::reduce::accumulated;
use super::text_order;
use crate::fault::bail;
use crate::interp::Args;
use crate::ops::widened;
use crate::stop::Result;
use crate::trace::Operation;
use anvl_dtype::{DType, Kind};
use anvl_ir::Term;
use anvl_ir::ops::{Fold, Search, Softmax, Sort};

builtins! {
    "cumsum(x, axis=none, dtype=none)" "The running sum along `axis`, or of the flattened array." "cumsum([1, 2, 3])" => "i32[3] [1, 3, 6]",
        Array(|op, a| accumulated(op, a).and_then(|x| running(op, a, x, Fold::Sum)));
    "cumprod(x, axis=none, dtype=none)" "The running product." "cumprod([1, 2, 3])" => "i32[3] [1, 2, 6]",
        Array(|op, a| accumulated(op, a).and_then(|x| running(op, a, x, Fold::Product)));
    "cummax(x, axis=none)" "The running maximum." "cummax([1, 3, 2])" => "i32[3] [1, 3, 3]", Array(|op, a| op.input(a, "x").and_then(|x| running(op, a, x, Fold::Max)));
    "cummin(x, axis=none)" "The running minimum." "cummin([2, 3, 1])" => "i32[3] [2, 2, 1]", Array(|op, a| op.input(a, "x").and_then(|x| running(op, a, x, Fold::Min)));
    "diff(x, n=1, axis=-1)" "The differences of neighbours, `n` times over." "diff([1, 4, 9])" => "i32[2] [3, 5]",
        Array(|op, a| {
            let x = op.input(a, "x")?;
            let (axis, times) = (op.axis(a, "axis", x)?, op.count(a, "n")?);
            if times > 10_000 {
                bail!(Value, "{} is over the limit of 10,000", a.role("n"));
            }
            Ok((0..times.min(x.shape()[axis])).fold(x, |x, _| {
                let (later, earlier) = (x.slice(axis, 1..x.shape()[axis]), x.slice(axis, 0..x.shape()[axis] - 1));
                if x.dtype() == DType::Bool { later.ne(earlier) } else { later - earlier }
            }))
        });
    "softmax(x, axis=-1)" "`exp(x)`, scaled to sum to one." "softmax([0, 0])" => "f32[2] [0.5, 0.5]",
        Array(|op, a| softmax(op, a, Softmax { logarithm: false }));
    "log_softmax(x, axis=-1)" "The logarithm of `softmax`, without underflow." "log_softmax([0, -1000])" => "f32[2] [0.0, -1000.0]",
        Array(|op, a| softmax(op, a, Softmax { logarithm: true }));
    "sort(x, axis=-1, descending=false)" "Sorted, stably, with NaN greatest. A text column is sorted by code point." "sort([3, 1, 2])" => "i32[3] [1, 2, 3]",
        Host(|tracer, a| match a["x"].holds_only_text() {
            true => text_order::sort(tracer, a),
            false => a.operate(tracer, |op| sorted(op, a, Sort::Values).and_then(|values| op.array(values))),
        });
    "argsort(x, axis=-1, descending=false)" "The positions that would sort it." "argsort([3, 1, 2])" => "i32[3] [1, 2, 0]",
        Host(|tracer, a| match a["x"].holds_only_text() {
            true => text_order::argsort(tracer, a),
            false => a.operate(tracer, |op| sorted(op, a, Sort::Positions).and_then(|positions| op.array(op.as_indices(positions)))),
        });
    "top_k(x, k)" "The `k` greatest along the last axis, and their positions." "top_k([3, 1, 4], 2)" => "(i32[2] [4, 3], i32[2] [2, 0])",
        Arrays(|op, a| {
            let (x, count) = (op.input(a, "x")?, op.count(a, "k")?);
            ensure_axes(x, 1, a)?;
            if count > x.dim(-1) {
                bail!(Shape, "`top_k` cannot take {count} from the last axis of {}", x.ty());
            }
            let positions = x.sort(Sort::Top(count));
            op.arrays(&[x.take_along(x.rank() - 1, positions), op.as_indices(positions)])
        });
    "searchsorted(a, v, side=\"left\")" "Where each of `v` would go in the sorted vector `a`." "searchsorted([1, 3, 5], [3, 4])" => "i32[2] [1, 2]", Array(searchsorted);
}

fn running<'g>(op: &mut Operation<'_, 'g>, args: &Args, x: Term<'g>, fold: Fold) -> Result<Term<'g>> {
    let (x, axis) = op.axis_or_flat(args, x)?;
    let wide = if x.dtype().size() < 4 && !x.dtype().is_float() { x.convert(DType::I32) } else { widened(x) };
    Ok(wide.cumulate(fold, axis, false).convert(x.dtype()))
}

fn softmax<'g>(op: &mut Operation<'_, 'g>, args: &Args, form: Softmax) -> Result<Term<'g>> {
    let (x, dtype) = op.relative_floats(args)?;
    Ok(form.over(x, &op.axes_of_x(args, x)?).convert(dtype))
}

fn sorted<'g>(op: &mut Operation<'_, 'g>, args: &Args, yields: Sort) -> Result<Term<'g>> {
    let x = op.input(args, "x")?;
    let ((x, axis), descending) = (op.axis_or_flat(args, x)?, op.flag(args, "descending")?);
    let (last, length) = (x.rank() - 1, x.shape()[axis]);
    // Reversing before and after keeps equal elements in their order.
    let flip = |x: Term<'g>| if descending { x.reverse(&[last]) } else { x };
    let result = flip(flip(x.move_axis(axis, last)).sort(yields)).move_axis(last, axis);
    Ok(if descending && yields == Sort::Positions { result.scalar(length as i64 - 1) - result } else { result })
}

fn searchsorted<'g>(op: &mut Operation<'_, 'g>, args: &Args) -> Result<Term<'g>> {
    let is_right = args.choice(op.tracer, "side", &["left", "right"])? == 1;
    let [sorted, values] = op.pair(Kind::Int, args, ["a", "v"])?;
    if sorted.rank() != 1 {
        bail!(Shape, "{} must be a vector, not {}", args.role("a"), sorted.ty());
    }
    Ok(op.as_indices(insertion_points(sorted, values, is_right)))
}

/// A binary search of the vector `sorted` for each of `values`. The positions are i64.
pub(super) fn insertion_points<'g>(sorted: Term<'g>, values: Term<'g>, is_right: bool) -> Term<'g> {
    let rows = [sorted, values].map(|x| x.reshape(&[1, x.count()]));
    sorted.builder.apply(Search { is_right }, &rows).reshape(&values.shape())
}
