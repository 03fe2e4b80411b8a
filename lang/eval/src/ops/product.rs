//! Matrix products with NumPy's rules for vectors and stacks.

use super::common_shape;
use crate::fault::{bail, fault};
use crate::stop::Result;
use crate::trace::Operation;
use crate::value::Value;
use anvl_dtype::DType;
use anvl_ir::Term;

/// Two stacks of matrices with their leading axes broadcast.
pub(crate) fn align_batches<'g>(a: Term<'g>, b: Term<'g>) -> Result<[Term<'g>; 2]> {
    let batch = common_shape([&a.batch_shape()[..], &b.batch_shape()[..]])?;
    Ok([a, b].map(|stack| stack.broadcast_to(&[&batch[..], &[stack.dim(-2), stack.dim(-1)]].concat())))
}

pub(crate) fn widened(x: Term) -> Term {
    x.widened()
}

/// Of two stacks with the same leading axes. Narrow dtypes accumulate in wider ones.
pub(crate) fn product<'g>(a: Term<'g>, b: Term<'g>) -> Term<'g> {
    let wide = |x: Term<'g>| if x.dtype() == DType::Bool { x.convert(DType::I32) } else { x };
    wide(a).matmul(wide(b)).convert(a.dtype())
}

pub(crate) fn matmul<'g>(op: &mut Operation<'_, 'g>, values: &[Value]) -> Result<Term<'g>> {
    let dtype = op.tracer.array_dtype(values)?;
    let (a, b) = (op.term(&values[0], dtype)?, op.term(&values[1], dtype)?);
    if a.rank() == 0 || b.rank() == 0 {
        return Err(fault!(Shape, "a matrix product needs arrays with axes, not {} and {}", a.ty(), b.ty())
            .hint("use `*` to scale")
            .into());
    }
    let (left, right) = (if a.rank() == 1 { a.as_row() } else { a }, if b.rank() == 1 { b.as_column() } else { b });
    if left.dim(-1) != right.dim(-2) {
        bail!(
            Shape,
            "cannot multiply {} by {}: the inner lengths {} and {} differ",
            a.ty(),
            b.ty(),
            left.dim(-1),
            right.dim(-2)
        );
    }
    let mut result = if right.rank() == 2 && left.rank() > 2 {
        // One tall product, so that the shared matrix is not copied.
        let rows = &left.shape()[..left.rank() - 1];
        product(left.reshape(&[rows.iter().product(), left.dim(-1)]), right).reshape(&[rows, &[right.dim(-1)]].concat())
    } else {
        let [left, right] = align_batches(left, right)?;
        product(left, right)
    };
    if a.rank() == 1 {
        result = result.remove_axis(result.rank() - 2);
    }
    Ok(if b.rank() == 1 { result.remove_axis(result.rank() - 1) } else { result })
}
