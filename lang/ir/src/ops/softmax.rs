use super::{Fold, Primitive, Tangents, Types, absent_rules, batches_as_it_is, one};
use crate::Term;
use crate::lower::{Ssa, Writer, cpu};
use crate::transform::Differentiating;
use anvl_dtype::Type;

/// Along the last axis. It is a primitive so that the CPU can do it in one pass over memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Softmax {
    pub logarithm: bool,
}

impl Softmax {
    pub fn over<'g>(self, x: Term<'g>, axes: &[usize]) -> Term<'g> {
        if x.rank().checked_sub(1).is_some_and(|last| axes == [last]) { x.apply(self) } else { self.composed(x, axes) }
    }

    fn composed<'g>(self, x: Term<'g>, axes: &[usize]) -> Term<'g> {
        let shifted = x - x.stop_gradient().reduce_keeping(Fold::Max, axes);
        let raised = shifted.exp();
        let total = raised.reduce_keeping(Fold::Sum, axes);
        if self.logarithm { shifted - total.log() } else { raised / total }
    }
}

impl Primitive for Softmax {
    fn infer(&self, args: &[&Type]) -> Types {
        one(args[0].clone())
    }

    fn lower(&self, writer: &mut Writer, args: &[Ssa], _: &[Type]) -> Vec<Ssa> {
        cpu::softmax(writer, *self, &args[0]).unwrap_or_else(|| writer.composed(self, args))
    }

    fn composition<'g>(&self, args: &[Term<'g>]) -> Option<Vec<Term<'g>>> {
        Some(vec![self.composed(args[0], &[args[0].rank() - 1])])
    }

    fn jvp<'g>(&self, at: &Differentiating<'_, 'g>) -> Tangents<'g> {
        let (y, tangent) = (at.results[0], at.tangent(0));
        let weights = if self.logarithm { y.exp() } else { y };
        let centred = tangent - (tangent * weights).reduce_keeping(Fold::Sum, &[y.rank() - 1]);
        vec![Some(if self.logarithm { centred } else { centred * y })]
    }

    absent_rules!(transpose);
    batches_as_it_is!();

    fn cost(&self, args: &[&Type], _: &[&Type]) -> usize {
        args[0].count().saturating_mul(4)
    }
}
