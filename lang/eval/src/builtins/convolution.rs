use super::Body::Array;
use super::builtins;
use crate::fault::{bail, fault};
use crate::interp::Args;
use crate::ops::widened;
use crate::stop::Result;
use crate::trace::Operation;
use anvl_dtype::Kind;
use anvl_ir::Term;
use anvl_ir::ops::{Conv, ConvAxis, Loop};

builtins! {
    "conv(x, kernel, stride=1, padding=\"valid\", dilation=1, groups=1)"
        "The correlation of `x`, `[batch, in, space…]`, with `kernel`, `[out, in, space…]`, over one to three axes. Padding is \"valid\", \"same\", or a width. With `groups`, each share of the output channels sees only its share of the input's, and the kernel is `[out, in / groups, space…]`."
        "conv([[[1, 2, 3]]], [[[1, 1]]])" => "i32[1, 1, 2] [[[3, 5]]]", Array(conv);
}

/// One value for each spatial axis.
fn per_axis(op: &mut Operation, args: &Args, name: &str, count: usize, least: i64) -> Result<Vec<usize>> {
    let values = op.ints(args, name)?;
    if values.len() != 1 && values.len() != count {
        bail!(Shape, "{} must be one number or {count}, not {}", args.role(name), values.len());
    }
    if let Some(value) = values.iter().find(|value| !(least..1 << 24).contains(value)) {
        bail!(Value, "{} must be at least {least} and below 2 ** 24, not {value}", args.role(name));
    }
    Ok((0..count).map(|axis| values[axis % values.len()] as usize).collect())
}

fn conv<'g>(op: &mut Operation<'_, 'g>, args: &Args) -> Result<Term<'g>> {
    let [given, kernel] = op.pair(Kind::Int, args, ["x", "kernel"])?;
    let x = if given.rank() + 1 == kernel.rank() { given.insert_axis(0) } else { given };
    let groups = op.count(args, "groups")?;
    if !(3..=5).contains(&kernel.rank())
        || x.rank() != kernel.rank()
        || Some(x.dim(1)) != kernel.dim(1).checked_mul(groups)
        || kernel.dim(0).checked_rem(groups) != Some(0)
        || kernel.shape()[2..].contains(&0)
    {
        let error = fault!(Shape, "cannot convolve {} with the kernel {}", given.ty(), kernel.ty());
        return Err(error
            .hint("`x` is [batch, in, space…] and the kernel [out, in / groups, space…], with one to three axes of space; `groups` divides `out`")
            .into());
    }
    let count = kernel.rank() - 2;
    let (strides, dilations) = (per_axis(op, args, "stride", count, 1)?, per_axis(op, args, "dilation", count, 1)?);
    let widths = match args["padding"].is_text() {
        true => (args.choice(op.tracer, "padding", &["valid", "same"])? == 0).then(|| vec![0; count]),
        false => Some(per_axis(op, args, "padding", count, 0)?),
    };
    let mut axes = Vec::new();
    for index in 0..count {
        let (length, size, stride) = (x.shape()[index + 2], kernel.shape()[index + 2], strides[index]);
        let mut axis = ConvAxis { stride, padding: [0, 0], input_dilation: 1, kernel_dilation: dilations[index] };
        let missing = ((length.saturating_sub(1) / stride * stride) as i64 - axis.travel(length, size)).max(0);
        axis.padding = widths.as_ref().map_or([missing / 2, missing - missing / 2], |widths| [widths[index] as i64; 2]);
        if axis.travel(length, size) < 0 {
            bail!(Shape, "the kernel {} is larger than the padded input {}", kernel.ty(), given.ty());
        }
        axes.push(axis);
    }
    let result = grouped(Conv(axes), widened(x), widened(kernel), groups).convert(x.dtype());
    Ok(if given.rank() < x.rank() { result.remove_axis(0) } else { result })
}

fn grouped<'g>(conv: Conv, x: Term<'g>, kernel: Term<'g>, groups: usize) -> Term<'g> {
    if groups == 1 {
        return x.builder.apply(conv, &[x, kernel]);
    }
    let shares = |x: Term<'g>, axis: usize| {
        let shape = x.shape();
        x.reshape(&[&shape[..axis], &[groups, shape[axis] / groups], &shape[axis + 1..]].concat()).move_axis(axis, 0)
    };
    let each = Loop::map(x.builder, &[shares(x, 1), shares(kernel, 0)], |body, own| vec![body.apply(conv, own)])[0];
    each.swap_axes(0, 1).reshape(&[&[x.dim(0), kernel.dim(0)], &each.shape()[3..]].concat())
}
