use super::Body::Array;
use super::args::ensure_shape;
use super::builtins;
use crate::fault::bail;
use crate::interp::Args;
use crate::stop::Result;
use crate::trace::Operation;
use anvl_ir::Term;
use anvl_ir::ops::Fft;

builtins! {
    "fft(x, n=none, axis=-1, norm=\"backward\")" "The discrete Fourier transform along an axis, which is first cut or padded with zeros to the length `n`. `norm` says which direction is divided by that: \"backward\", \"forward\", or \"ortho\" for both by its root."
        "fft([1, 2])" => "c64[2] [3.0+0.0j, -1.0+0.0j]", Array(|op, a| transform(op, a, false));
    "ifft(x, n=none, axis=-1, norm=\"backward\")" "The inverse of `fft`." "real(ifft([3, -1]))" => "f32[2] [1.0, 2.0]", Array(|op, a| transform(op, a, true));
}

fn transform<'g>(op: &mut Operation<'_, 'g>, args: &Args, inverse: bool) -> Result<Term<'g>> {
    let x = op.floats(args, "x")?;
    let (axis, mut shape) = (op.axis(args, "axis", x)?, x.shape());
    let (own, length) = (shape[axis], if args["n"].is_none() { shape[axis] } else { op.count(args, "n")? });
    if length == 0 {
        bail!(Value, "a Fourier transform needs at least one point");
    }
    shape[axis] = length;
    ensure_shape(&shape)?;
    let norm =
        args.given("norm").map_or(Ok(0), |_| args.choice(op.tracer, "norm", &["backward", "ortho", "forward"]))? as u8;
    let x = x.slice(axis, 0..own.min(length)).pad(axis, 0, length.saturating_sub(own)).convert(x.dtype().complex());
    Ok(op.g.apply(Fft { axis, inverse, roots: if inverse { 2 - norm } else { norm } }, &[x]))
}
