use super::{Fold, Primitive, Types, absent_rules, batches_as_it_is, one};
use crate::Term;
use crate::lower::{Ssa, Writer};
use anvl_dtype::{DType, Kind, Type};

/// The first position along the last axis of the greatest or least element, or of a NaN, as an i32.
/// It is a primitive so that the direct path can do it in one pass over memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Locate(pub Fold);

impl Locate {
    pub fn along<'g>(self, x: Term<'g>, axis: usize) -> Term<'g> {
        let is_plain = axis + 1 == x.rank() && x.shape().iter().all(|length| (1..i32::MAX as usize).contains(length));
        if is_plain { x.apply(self) } else { self.composed(x, axis) }
    }

    fn composed<'g>(self, x: Term<'g>, axis: usize) -> Term<'g> {
        let is_extreme = x.eq(x.reduce_keeping(self.0, &[axis]));
        match x.dtype().kind() {
            Kind::Bool | Kind::Int => is_extreme.first_true(axis),
            Kind::Float | Kind::Complex => (is_extreme | x.is_nan()).first_true(axis),
        }
    }
}

impl Primitive for Locate {
    fn infer(&self, args: &[&Type]) -> Types {
        one(Type::new(DType::I32, &args[0].shape[..args[0].rank() - 1]))
    }

    fn lower(&self, writer: &mut Writer, args: &[Ssa], _: &[Type]) -> Vec<Ssa> {
        writer.composed(self, args)
    }

    fn composition<'g>(&self, args: &[Term<'g>]) -> Option<Vec<Term<'g>>> {
        Some(vec![self.composed(args[0], args[0].rank() - 1).convert(DType::I32)])
    }

    absent_rules!(jvp, transpose);
    batches_as_it_is!();

    fn cost(&self, args: &[&Type], _: &[&Type]) -> usize {
        args[0].count().saturating_mul(2)
    }
}
