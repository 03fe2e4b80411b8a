use super::{Primitive, Tangents, Types, one};
use crate::Term;
use crate::lower::{Ssa, Writer};
use crate::transform::{Batching, Differentiating, Transposing};
use anvl_dtype::Type;

/// Gives its argument, which a set of devices is to split along this axis, or to hold whole on each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shard(pub Option<usize>);

impl Primitive for Shard {
    fn infer(&self, args: &[&Type]) -> Types {
        assert!(self.0.is_none_or(|axis| axis < args[0].rank()), "{self:?} of {}", args[0]);
        one(args[0].clone())
    }

    fn lower(&self, writer: &mut Writer, args: &[Ssa], _: &[Type]) -> Vec<Ssa> {
        vec![writer.sharded(&args[0], self.0)]
    }

    fn jvp<'g>(&self, at: &Differentiating<'_, 'g>) -> Tangents<'g> {
        vec![Some(at.tangent(0).apply(*self))]
    }

    fn transpose<'g>(&self, at: &mut Transposing<'_, 'g>) {
        at.rearrange(0, |cotangent| cotangent.apply(*self));
    }

    fn batch<'g>(&self, at: &Batching<'_, 'g>) -> Vec<Term<'g>> {
        vec![at.batched(0).apply(Shard(self.0.map(|axis| axis + 1)))]
    }
}
