//! Between complex values and their parts. As in JAX, a cotangent meets a tangent with no conjugate: the real part of
//! their product is what is kept. So a gradient is the conjugate of the direction of steepest ascent.

use super::{Primitive, Tangents, Types, absent_rules, batches_as_it_is, one};
use crate::Term;
use crate::transform::{Differentiating, Transposing};
use anvl_dtype::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    Real,
    Imag,
}

impl Primitive for Part {
    fn infer(&self, args: &[&Type]) -> Types {
        one(args[0].with_dtype(args[0].dtype.real()))
    }

    fn jvp<'g>(&self, at: &Differentiating<'_, 'g>) -> Tangents<'g> {
        vec![Some(at.tangent(0).apply(*self))]
    }

    fn transpose<'g>(&self, at: &mut Transposing<'_, 'g>) {
        at.pass(0, |x| if *self == Part::Real { x.with_imag(x.zeros_like()) } else { x.zeros_like().with_imag(-x) });
    }

    absent_rules!(lower);
    batches_as_it_is!();
}

/// Of the real and the imaginary part.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Join;

impl Primitive for Join {
    fn infer(&self, args: &[&Type]) -> Types {
        assert!(args[0] == args[1] && args[0].dtype.complex().real() == args[0].dtype, "{args:?}");
        one(args[0].with_dtype(args[0].dtype.complex()))
    }

    fn jvp<'g>(&self, at: &Differentiating<'_, 'g>) -> Tangents<'g> {
        vec![Some(at.tangent(0).with_imag(at.tangent(1)))]
    }

    fn transpose<'g>(&self, at: &mut Transposing<'_, 'g>) {
        at.pass(0, Term::real);
        at.pass(1, |x| -x.imag());
    }

    absent_rules!(lower);
    batches_as_it_is!();
}
