use super::Body::{Array, Host};
use super::args::{axis_of, ensure_shape};
use super::builtins;
use super::make::spread;
use crate::fault::{self, bail, fault};
use crate::interp::Args;
use crate::ops::{checked_positions, common_shape, floor_divmod};
use crate::stop::Result;
use crate::trace::Operation;
use crate::value::Value;
use crate::wording::listed;
use anvl_dtype::{DType, HostArray, Kind, Scalar, Shape, Type};
use anvl_ir::Term;
use anvl_ir::ops::{Roll, Windows};

builtins! {
    "reshape(x, …shape)" "The same elements in another shape. One length may be -1." "reshape(arange(4), 2, -1)" => "i32[2, 2]\n[[0, 1],\n [2, 3]]", Array(reshape);
    "flatten(x)" "The elements as one vector." "flatten([[1, 2], [3, 4]])" => "i32[4] [1, 2, 3, 4]", Array(|op, a| Ok(op.input(a, "x")?.flatten()));
    "transpose(x, …axes)" "The axes in another order, by default reversed." "transpose(zeros((2, 3, 4)), (2, 0, 1)).shape" => "(4, 2, 3)",
        Array(|op, a| {
            let x = op.input(a, "x")?;
            let order = if a["axes"].parts().iter().all(Value::is_none) { (0..x.rank()).rev().collect() } else { op.axes(a, "axes", &x.ty())? };
            if order.len() != x.rank() {
                bail!(Shape, "`transpose` needs every axis of {} once, not ({})", x.ty(), listed(order));
            }
            Ok(x.transpose(&order))
        });
    "swapaxes(x, axis1, axis2)" "Two axes exchanged." "swapaxes(zeros((2, 3, 4)), 0, -1).shape" => "(4, 3, 2)",
        Array(|op, a| op.input(a, "x").and_then(|x| Ok(x.swap_axes(op.axis(a, "axis1", x)?, op.axis(a, "axis2", x)?))));
    "squeeze(x, axis=none)" "Without axes of length one: these, or all." "squeeze([[1], [2]])" => "i32[2] [1, 2]",
        Array(|op, a| {
            let x = op.input(a, "x")?;
            let (axes, shape) = (op.axes(a, "axis", &x.ty())?, x.shape());
            if let Some(axis) = axes.iter().find(|&&axis| shape[axis] != 1 && !a["axis"].is_none()) {
                bail!(Shape, "cannot squeeze axis {axis} of {}, whose length is not 1", x.ty());
            }
            Ok(x.reshape(&(0..x.rank()).filter(|axis| shape[*axis] != 1 || !axes.contains(axis)).map(|axis| shape[axis]).collect::<Shape>()))
        });
    "expand_dims(x, axis)" "With new axes of length one." "expand_dims([1, 2], 0)" => "i32[1, 2] [[1, 2]]",
        Array(|op, a| {
            let (x, count) = (op.input(a, "x")?, op.ints(a, "axis")?.len());
            crate::value::ensure_rank(x.rank() + count)?;
            let mut axes = op.axes(a, "axis", &Type::new(x.dtype(), &[&x.shape()[..], &vec![1; count]].concat()))?;
            axes.sort_unstable();
            Ok(axes.into_iter().fold(x, Term::insert_axis))
        });
    "broadcast_to(x, shape)" "Repeated out to `shape`." "broadcast_to([1, 2], (2, 2))" => "i32[2, 2]\n[[1, 2],\n [1, 2]]", Array(|op, a| spread(op.input(a, "x")?, &op.shape(a, "shape")?));
    "concatenate(arrays, axis=0)" "Arrays joined along an axis that they have." "concatenate(([1, 2], [3]))" => "i32[3] [1, 2, 3]", Array(concatenate);
    "stack(arrays, axis=0)" "Arrays of one shape, joined along a new axis." "stack(([1, 2], [3, 4]), axis=1)" => "i32[2, 2]\n[[1, 3],\n [2, 4]]",
        Array(stack);
    "split(x, sections=none, axis=none, sep=none, maxsplit=none)"
        "A tuple of an array's parts along `axis`, by default 0: this many equal ones, or those between these positions. For a string it is `split(s, sep, maxsplit)`, where no `sep` cuts at runs of spaces."
        "(split(arange(4), 2), split(\"a,b\", \",\"))" => "((i32[2] [0, 1], i32[2] [2, 3]), (\"a\", \"b\"))",
        Host(|tracer, a| if a["x"].is_text() { super::strings::split(tracer, a) } else { a.operate(tracer, |op| split(op, a)) });
    "flip(x, axis=none)" "Reversed along these axes, or all." "flip([1, 2, 3])" => "i32[3] [3, 2, 1]", Array(|op, a| op.input(a, "x").and_then(|x| Ok(x.reverse(&op.axes(a, "axis", &x.ty())?))));
    "roll(x, shift, axis=none)" "Moved on by `shift`, wrapping round." "roll([1, 2, 3], 1)" => "i32[3] [3, 1, 2]", Array(roll);
    "pad(x, pad_width, mode=\"constant\", constant_values=0)"
        "Extended by one width, a (before, after) pair, or a pair for each axis. The other modes are \"edge\", \"reflect\", \"symmetric\" and \"wrap\"."
        "pad([1, 2], (1, 2))" => "i32[5] [0, 1, 2, 0, 0]", Array(pad);
    "tile(x, reps)" "The whole array, repeated along each axis." "tile([1, 2], 2)" => "i32[4] [1, 2, 1, 2]",
        Array(|op, a| {
            let (x, mut reps) = (op.input(a, "x")?, op.shape(a, "reps")?);
            reps.insert_many(0, std::iter::repeat_n(1, x.rank().saturating_sub(reps.len())));
            let x = (x.rank()..reps.len()).fold(x, |x, _| x.insert_axis(0));
            reps.iter().enumerate().try_fold(x, |x, (axis, &count)| copies(x, axis, count, axis))
        });
    "repeat(x, repeats, axis=none)" "Each entry repeated: all alike, or by a count for each." "repeat([1, 2], 2)" => "i32[4] [1, 1, 2, 2]", Array(repeat);
    "take(x, indices, axis=none)" "The entries of an axis, or of the flattened array, at `indices`." "take([5, 6, 7], [2, 0])" => "i32[2] [7, 5]",
        Array(|op, a| {
            let x = op.input(a, "x")?;
            let (x, axis) = op.axis_or_flat(a, x)?;
            op.integers(a, "indices")?;
            Ok(x.take(axis, checked_positions(op, &a["indices"], axis, x.shape()[axis])?))
        });
    "take_along_axis(x, indices, axis=-1)" "For each position on the other axes, the entries at its own `indices`."
        "take_along_axis([[1, 2], [3, 4]], [[1], [0]])" => "i32[2, 1]\n[[2],\n [3]]", Array(take_along_axis);
}

fn reshape<'g>(op: &mut Operation<'_, 'g>, args: &Args) -> Result<Term<'g>> {
    let (x, lengths) = (op.input(args, "x")?, op.ints(args, "shape")?);
    let known = lengths
        .iter()
        .filter(|&&length| length != -1)
        .try_fold(1usize, |count, &length| count.checked_mul(length.try_into().ok()?));
    let rest = known.and_then(|known| match lengths.iter().filter(|&&length| length == -1).count() {
        0 => (known == x.count()).then_some(0),
        1 => x.count().checked_div(known).filter(|rest| rest * known == x.count()),
        _ => None,
    });
    let rest = rest.ok_or_else(|| {
        fault!(Shape, "cannot reshape {}, which has {} elements, to ({})", x.ty(), x.count(), listed(&lengths))
    })?;
    let shape: Shape = lengths.iter().map(|&length| length.try_into().unwrap_or(rest)).collect();
    ensure_shape(&shape)?;
    Ok(x.reshape(&shape))
}

fn ensure_sequence(args: &Args) -> Result<()> {
    match &args["arrays"] {
        _ if args["axis"].ty().is_some_and(|ty| ty.rank() > 0) => {
            Err(fault!(Type, "the second argument of `{0}` is an axis", args.name())
                .hint(format!("the arrays go in one tuple: `{}((a, b))`", args.name()))
                .into())
        }
        arrays if arrays.as_tuple().is_some_and(<[Value]>::is_empty) => {
            bail!(Value, "`{}` needs at least one array", args.name())
        }
        arrays if arrays.ty().is_some_and(|ty| ty.rank() == 0) => {
            bail!(Type, "`{}` takes a tuple of arrays, not {}", args.name(), arrays.describe())
        }
        _ => Ok(()),
    }
}

fn concatenate<'g>(op: &mut Operation<'_, 'g>, args: &Args) -> Result<Term<'g>> {
    ensure_sequence(args)?;
    let dtype = op.dtype_for(Kind::Bool, args, &["arrays"])?;
    let Some(items) = args["arrays"].as_tuple() else {
        let stacked = op.term(&args["arrays"], dtype)?;
        let axis = axis_of(op.int(args, "axis")?, stacked.rank() - 1, &"each of these arrays")?;
        return Ok(merged(stacked.move_axis(0, axis), axis));
    };
    let parts = items
        .iter()
        .map(|item| op.term(item, dtype).and_then(|part| op.axis_or_flat(args, part)))
        .collect::<Result<Vec<_>>>()?;
    let (first, axis) = parts[0];
    let fits = |part: Term| {
        part.rank() == first.rank()
            && (0..part.rank()).all(|other| other == axis || part.shape()[other] == first.shape()[other])
    };
    if let Some((other, _)) = parts.iter().find(|(part, _)| !fits(*part)) {
        bail!(Shape, "cannot concatenate {} and {} along axis {axis}: their other axes differ", first.ty(), other.ty());
    }
    ensure_shape(&[parts.iter().map(|(part, _)| part.shape()[axis]).fold(0, usize::saturating_add)])?;
    Ok(Term::concatenate(&parts.into_iter().map(|(part, _)| part).collect::<Vec<_>>(), axis))
}

/// With `axis` and the next as one.
fn merged(x: Term, axis: usize) -> Term {
    let mut shape = x.shape();
    let outer = shape.remove(axis);
    shape[axis] *= outer;
    x.reshape(&shape)
}

/// `count` copies along a new axis at `place`, which is merged into `axis`.
fn copies(x: Term, axis: usize, count: usize, place: usize) -> Result<Term> {
    let mut shape = x.shape();
    shape[axis] = shape[axis].saturating_mul(count);
    ensure_shape(&shape)?;
    shape = x.shape();
    shape.insert(place, count);
    Ok(if count == 1 { x } else { merged(x.insert_axis(place).broadcast_to(&shape), axis) })
}

fn split(op: &mut Operation, args: &Args) -> Result<Value> {
    let x = op.input(args, "x")?;
    if args.given("sections").is_none() || args.given("sep").or(args.given("maxsplit")).is_some() {
        bail!(
            Type,
            "`split` of an array takes `sections` and `axis`: a number of parts or their positions, and where to cut"
        );
    }
    let axis = if args["axis"].is_none() { axis_of(0, x.rank(), &x.ty()) } else { op.axis(args, "axis", x) }?;
    let length = x.shape()[axis];
    let cuts: Vec<usize> = if args["sections"].ty().is_some_and(|ty| ty.rank() == 0) {
        let count = op.count(args, "sections")?;
        if count == 0 || !length.is_multiple_of(count) {
            bail!(Shape, "axis {axis} of {} does not split into {count} equal parts", x.ty());
        }
        Value::ensure_item_count(count.saturating_mul(32))?;
        (1..count).map(|part| part * (length / count)).collect()
    } else {
        let cut = |at: i64| (if at < 0 { at + length as i64 } else { at }).clamp(0, length as i64) as usize;
        op.ints_of(&args["sections"], &|| args.role("sections"))?.into_iter().map(cut).collect()
    };
    let ends = [&[0], &cuts[..], &[length]].concat();
    op.arrays(&ends.windows(2).map(|ends| x.slice(axis, ends[0]..ends[1].max(ends[0]))).collect::<Vec<_>>())
}

fn roll<'g>(op: &mut Operation<'_, 'g>, args: &Args) -> Result<Term<'g>> {
    let original = op.input(args, "x")?;
    let (mut x, axes) =
        if args["axis"].is_none() { (original.flatten(), vec![0]) } else { (original, op.ints(args, "axis")?) };
    let shifts = if args["shift"].is_literal() { args["shift"].parts() } else { args["shift"].one_or_many() };
    if shifts.len() != axes.len() && (shifts.len().min(axes.len()) != 1) {
        bail!(Shape, "`roll` needs a shift for each axis, but has {} and {}", shifts.len(), axes.len());
    }
    for index in 0..shifts.len().max(axes.len()) {
        let (shift, axis) = (&shifts[index % shifts.len()], axis_of(axes[index % axes.len()], x.rank(), &x.ty())?);
        shift.ensure_integer(&args.role("shift"))?;
        let length = x.shape()[axis];
        x = match shift {
            _ if length == 0 => x,
            Value::Int(shift) if op.tracer.is_in_jit() || op.tracer.is_differentiating() || op.is_on_set() => {
                op.g.apply(Roll { axis, by: shift.rem_euclid(length as i64) as usize }, &[x])
            }
            _ => {
                let size = op.g.scalar(DType::I64, length);
                let start = size - floor_divmod(op.term(shift, DType::I64)?, size).1;
                Term::concatenate(&[x, x], axis)
                    .gather(&Windows { axes: [axis].as_slice().into(), sizes: [length].as_slice().into() }, &[start])
            }
        };
    }
    Ok(x.reshape(&original.shape()))
}

fn pad_widths(op: &mut Operation, args: &Args, rank: usize) -> Result<Vec<[usize; 2]>> {
    let (value, role) = (&args["pad_width"], || args.role("pad_width"));
    let rows: Vec<Vec<i64>> = match value.ty() {
        Some(ty) if ty.rank() == 2 && ty.dtype.is_int() && ty.count() > 0 => {
            let all: Vec<i64> =
                op.tracer.fetch(value, &role())?.scalars().map(|width| width.as_i128() as i64).collect();
            all.chunks(ty.shape[1]).map(<[i64]>::to_vec).collect()
        }
        None if value.parts().iter().any(|row| row.ty().is_none_or(|ty| ty.rank() > 0)) => {
            value.parts().iter().map(|row| op.ints_of(row, &role)).collect::<Result<_>>()?
        }
        _ => vec![op.ints_of(value, &role)?],
    };
    if (rows.len() != 1 && rows.len() != rank) || rows.iter().any(|row| !(1..=2).contains(&row.len())) {
        bail!(Shape, "{} must be one width, a pair, or a pair for each of the {rank} axes", role());
    }
    let width = |width: i64| {
        usize::try_from(width).map_err(|_| fault!(Value, "{} cannot be negative, but holds {width}", role()))
    };
    (0..rank).map(|axis| &rows[axis % rows.len()]).map(|row| Ok([width(row[0])?, width(row[row.len() - 1])?])).collect()
}

fn pad<'g>(op: &mut Operation<'_, 'g>, args: &Args) -> Result<Term<'g>> {
    const MODES: [&str; 5] = ["constant", "edge", "reflect", "symmetric", "wrap"];
    let mode = MODES[args.choice(op.tracer, "mode", &MODES)?];
    let mut x = op.input(args, "x")?;
    let (widths, value) =
        (pad_widths(op, args, x.rank())?, spread(op.term(&args["constant_values"], x.dtype())?, &[])?);
    ensure_shape(
        &x.shape()
            .iter()
            .zip(&widths)
            .map(|(length, [before, after])| length.saturating_add(*before).saturating_add(*after))
            .collect::<Shape>(),
    )?;
    for (axis, [before, after]) in widths.into_iter().enumerate().filter(|(_, widths)| *widths != [0, 0]) {
        let length = x.shape()[axis];
        let place = op.g.iota(Type::new(DType::I64, &[before + length + after]), 0) - before;
        let cycled = |period: usize| floor_divmod(place, place.scalar(period.max(1))).1;
        let mirrored = |period: usize, top: usize| cycled(period).minimum(place.scalar(top) - cycled(period));
        x = match mode {
            "constant" if matches!(args["constant_values"], Value::Int(0)) => x.pad(axis, before, after),
            "constant" => x.pad_with(axis, before, after, value),
            _ if length == 0 => bail!(Shape, "an empty axis can be padded only with a constant"),
            "edge" => x.take(axis, place.maximum(0).minimum(length - 1)),
            "reflect" => x.take(axis, mirrored(2 * length - 2, 2 * length - 2)),
            "symmetric" => x.take(axis, mirrored(2 * length, 2 * length - 1)),
            _ => x.take(axis, cycled(length)),
        };
    }
    Ok(x)
}

fn stack<'g>(op: &mut Operation<'_, 'g>, args: &Args) -> Result<Term<'g>> {
    const FEW: usize = 16;
    ensure_sequence(args)?;
    let stacked = op.input(args, "arrays")?;
    let axis = op.axis(args, "axis", stacked)?;
    // A few arrays are joined where they belong, which saves a transposition.
    match args["arrays"].as_tuple().filter(|items| axis > 0 && items.len() <= FEW) {
        Some(items) => {
            let terms = items.iter().map(|item| op.term(item, stacked.dtype())).collect::<Result<Vec<_>>>()?;
            Ok(Term::stack(&terms, axis))
        }
        None => Ok(stacked.move_axis(0, axis)),
    }
}

fn repeat<'g>(op: &mut Operation<'_, 'g>, args: &Args) -> Result<Term<'g>> {
    let x = op.input(args, "x")?;
    let (x, axis) = op.axis_or_flat(args, x)?;
    let count = |count: i64| {
        usize::try_from(count)
            .map_err(|_| fault!(Value, "{} cannot be negative, but holds {count}", args.role("repeats")))
    };
    match op.ints(args, "repeats")?.into_iter().map(count).collect::<fault::Result<Vec<_>>>()?[..] {
        [count] => copies(x, axis, count, axis + 1),
        ref counts if counts.len() == x.shape()[axis] => {
            let (ty, device) = (
                Type::new(DType::I64, &[counts.iter().copied().fold(0, usize::saturating_add)]),
                op.tracer.working_device()?,
            );
            op.tracer.executor_mut().ensure_room(&device, ty.bytes())?;
            let sources =
                counts.iter().enumerate().flat_map(|(entry, &count)| std::iter::repeat_n(Scalar::from(entry), count));
            Ok(x.take(axis, op.constant(HostArray::from_scalars(ty, sources))?))
        }
        ref counts => bail!(Shape, "`repeat` has {} counts for axis {axis} of {}", counts.len(), x.ty()),
    }
}

fn take_along_axis<'g>(op: &mut Operation<'_, 'g>, args: &Args) -> Result<Term<'g>> {
    let x = op.input(args, "x")?;
    let (x, axis) = op.axis_or_flat(args, x)?;
    op.integers(args, "indices")?;
    let positions = checked_positions(op, &args["indices"], axis, x.shape()[axis])?;
    if positions.rank() != x.rank() {
        bail!(
            Shape,
            "`take_along_axis` needs as many axes in the indices as in the array, not {} and {}",
            args["indices"].describe(),
            x.ty()
        );
    }
    let resized = |mut shape: Shape, length: usize| {
        shape[axis] = length;
        shape
    };
    let others = common_shape([&resized(x.shape(), 1)[..], &resized(positions.shape(), 1)[..]])?;
    let [x, positions] = [x, positions].map(|array| array.broadcast_to(&resized(others.clone(), array.shape()[axis])));
    Ok(x.take_along(axis, positions))
}
