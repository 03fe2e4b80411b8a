use super::{Primitive, Types, absent_rules, one};
use crate::Term;
use crate::lower::{Ssa, Writer};
use crate::transform::Batching;
use anvl_dtype::{DType, Type};
use anvl_routine::Kernel;

/// Of sorted rows and as many rows of values: the i64 position at which each value would go in its row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Search {
    /// A value goes after those that equal it.
    pub is_right: bool,
}

impl Search {
    pub fn kernel(self, sorted: &Type) -> Option<Kernel> {
        (sorted.dtype.size() >= 4).then_some(Kernel::Search { is_right: self.is_right })
    }
}

impl Primitive for Search {
    fn infer(&self, args: &[&Type]) -> Types {
        assert!(args[0].dtype == args[1].dtype && args[0].shape[0] == args[1].shape[0], "{args:?}");
        one(args[1].with_dtype(DType::I64))
    }

    fn lower(&self, writer: &mut Writer, args: &[Ssa], results: &[Type]) -> Vec<Ssa> {
        const WORTH_A_CALL: usize = 32;
        match self.kernel(&args[0].ty) {
            Some(kernel) if writer.has_native_kernels() && results[0].count() >= WORTH_A_CALL => {
                writer.kernel(kernel, args, results)
            }
            _ => writer.composed(self, args),
        }
    }

    /// It settles one bit of the positions at a time.
    fn composition<'g>(&self, args: &[Term<'g>]) -> Option<Vec<Term<'g>>> {
        let precedes = |a: Term<'g>, b: Term<'g>| a.lt(b) | (b.is_nan() & !a.is_nan());
        let (sorted, values, length) = (args[0], args[1], args[0].dim(1));
        let mut found = values.builder.full(&values.ty().with_dtype(DType::I64), 0);
        for bit in (0..usize::BITS - length.leading_zeros()).rev() {
            let next = found + (1usize << bit);
            let entry = sorted.take_along(1, next.minimum(length) - 1);
            let is_passed = if self.is_right { !precedes(values, entry) } else { precedes(entry, values) };
            found = found.replace(next.le(length) & is_passed, next);
        }
        Some(vec![found])
    }

    absent_rules!(jvp, transpose);

    fn batch<'g>(&self, at: &Batching<'_, 'g>) -> Vec<Term<'g>> {
        let (sorted, values) = (at.args[0].term, at.batched(1));
        let (rows, count) = (values.dim(1), values.dim(2));
        let search = |sorted, values| at.builder.apply(*self, &[sorted, values]);
        if at.args[0].batched {
            let merged = |x: Term<'g>| x.reshape(&[at.size * rows, x.dim(2)]);
            return vec![search(merged(sorted), merged(values)).reshape(&values.shape())];
        }
        let found = search(sorted, values.swap_axes(0, 1).reshape(&[rows, at.size * count]));
        vec![found.reshape(&[rows, at.size, count]).swap_axes(0, 1)]
    }

    fn cost(&self, args: &[&Type], _: &[&Type]) -> usize {
        args[1].count().saturating_mul(1 + args[0].shape[1].max(1).ilog2() as usize)
    }
}
