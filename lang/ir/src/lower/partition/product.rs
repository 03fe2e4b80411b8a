//! Matrix products that each device does with a native kernel, where that is faster than XLA's.

use crate::lower::cpu::is_native_product;
use crate::lower::{Ssa, Writer};
use crate::ops::{MatMul, Primitive};
use anvl_dtype::Type;

/// XLA copies what goes into a manual region, which for more than this would cost too much memory.
const WORTH_A_COPY: usize = 16 << 20;

impl Writer {
    /// `None` leaves it to the partitioner.
    pub(super) fn product_of_parts(&mut self, product: &MatMul, args: &[Ssa], result: &Type) -> Option<Vec<Ssa>> {
        let (stacked, splits) = (result.rank() - 2, [0, 1].map(|side| self.splits.get(&args[side].id).copied()));
        let inner = [stacked + usize::from(!product.transposed[0]), stacked + usize::from(product.transposed[1])];
        let is_inner = |side: usize| splits[side].is_none_or(|axis| axis == inner[side]);
        let (axes, result_axis) = match splits {
            [None, None] => return None,
            [Some(axis), None] | [None, Some(axis)] if axis < stacked => ([Some(axis); 2], Some(axis)),
            [Some(axis), Some(same)] if axis < stacked && axis == same => (splits, Some(axis)),
            _ if is_inner(0) && is_inner(1) => (inner.map(Some), None),
            [_, None] => (splits, Some(stacked)),
            [None, _] => (splits, Some(stacked + 1)),
            _ => return None,
        };
        let parts = [0, 1].map(|side| args[side].ty.part(axes[side], self.devices));
        let wins = is_native_product(product, parts.each_ref(), true);
        if !(self.is_for_cpu() && wins && parts.iter().all(|part| part.bytes() <= WORTH_A_COPY)) {
            return None;
        }
        let placed = [0, 1].map(|side| (args[side].clone(), axes[side]));
        if result_axis.is_some() {
            let lower = |writer: &mut Writer, args: &[Ssa], results: &[Type]| product.lower(writer, args, results);
            return Some(self.on_each_device(&placed, (std::slice::from_ref(result), result_axis), lower));
        }
        // Each device has a term of the sum, to which padding adds nothing.
        let terms = [Type::new(result.dtype, &[&[self.devices], &result.shape[..]].concat())];
        let terms = self.on_each_device(&placed, (&terms, Some(0)), |writer, args, term| {
            let own = product.lower(writer, args, std::slice::from_ref(result));
            writer.short_op("reshape", &own, term)
        });
        Some(self.compose(&terms, |_, x| vec![x[0].sum(&[0])]))
    }
}
