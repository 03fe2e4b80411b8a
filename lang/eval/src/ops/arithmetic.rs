//! The operators as graphs, on two terms of one dtype.

use anvl_ir::Term;
use anvl_ir::ops::{Binary, Compare, Fold};
use anvl_syntax::ast::BinaryOp::{self, *};

/// Python's quotient and remainder, which round down.
pub(crate) fn floor_divmod<'g>(a: Term<'g>, b: Term<'g>) -> (Term<'g>, Term<'g>) {
    let rest = a % b;
    if a.dtype().is_unsigned_int() {
        return (a / b, rest);
    }
    let overshot = rest.ne(0) & rest.lt(0).ne(b.lt(0));
    let step = overshot.convert(a.dtype());
    let quotient = if a.dtype().is_int() {
        a / b - step
    } else {
        ((a - rest) / b - step).round().replace(b.eq(0), (a / b).stop_gradient())
    };
    let rest = rest.replace(overshot, rest + b);
    // A float zero takes the divisor's sign, and keeps its derivative.
    let signed_zero = || b.lt(0).select(b.scalar(-0.0), 0.0) - (rest.stop_gradient() - rest);
    (quotient, if a.dtype().is_int() { rest } else { rest.replace(rest.eq(0), signed_zero()) })
}

pub(crate) fn power_by_squaring(base: Term<'_>, exponent: u64) -> Term<'_> {
    match exponent {
        0 => base.full_like(1),
        1 => base,
        _ if exponent % 2 == 1 => power_by_squaring(base, exponent - 1) * base,
        _ => power_by_squaring(base.square(), exponent / 2),
    }
}

/// XLA's own looks at six bits of the exponent only, and so does not wrap as multiplication does.
fn integer_power<'g>(base: Term<'g>, exponent: Term<'g>) -> Term<'g> {
    let bits = 8 * base.dtype().size();
    let step = |(result, square): (Term<'g>, Term<'g>), bit: usize| {
        let is_set = (exponent.binary(Binary::ShiftRightLogical, bit) & 1).ne(0);
        (is_set.select(result * square, result), square.square())
    };
    let (power, _) = (0..bits).fold((base.scalar(1), base), step);
    power
}

pub(super) fn binary<'g>(op: BinaryOp, a: Term<'g>, b: Term<'g>) -> Term<'g> {
    let dtype = a.dtype();
    match op {
        Add => Fold::Sum.of(a, b),
        Mul => Fold::Product.of(a, b),
        Sub => a - b,
        Div => a / b,
        FloorDiv => floor_divmod(a, b).0,
        Mod => floor_divmod(a, b).1,
        Pow if dtype.is_int() => integer_power(a, b),
        Pow => a.binary(Binary::Pow, b),
        BitAnd => a & b,
        BitOr => a | b,
        Shl => a.binary(Binary::ShiftLeft, b),
        Shr => a.binary(if dtype.is_signed_int() { Binary::ShiftRight } else { Binary::ShiftRightLogical }, b),
        Eq => a.compare(Compare::Eq, b),
        Ne => a.compare(Compare::Ne, b),
        Lt => a.lt(b),
        Le => a.le(b),
        Gt => a.gt(b),
        Ge => a.ge(b),
        MatMul => unreachable!("`@` is not elementwise"),
    }
}
