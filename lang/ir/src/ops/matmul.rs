use super::{Native, Primitive, Tangents, Types, matrix_size, one, stacked, total};
use crate::Term;
use crate::lower::{Ssa, Writer, cpu, list};
use crate::transform::{Batching, Differentiating, Transposing};
use anvl_dtype::{DType, Type};
use anvl_routine::Kernel;

/// The product of two stacks of matrices with the same leading axes, either stored transposed. 16-bit floats are
/// added up in f32.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MatMul {
    pub transposed: [bool; 2],
}

impl MatMul {
    /// Rows, inner length and columns.
    pub(crate) fn sizes(&self, a: &Type, b: &Type) -> [usize; 3] {
        let [(rows, inner), (other_inner, columns)] =
            [(a, self.transposed[0]), (b, self.transposed[1])].map(|(ty, swap)| {
                let (rows, columns) = matrix_size(ty);
                if swap { (columns, rows) } else { (rows, columns) }
            });
        assert!(inner == other_inner && stacked(a, &[]) == stacked(b, &[]), "{a} @ {b}");
        [rows, inner, columns]
    }

    /// Whether a large matrix of 16-bit floats meets so few vectors that widening it would take most of the time.
    pub fn is_for_panels(&self, a: &Type, b: &Type) -> bool {
        let [rows, inner, columns] = self.sizes(a, b);
        let (few, many) = (rows.min(columns), rows.max(columns));
        a.dtype.is_float() && a.dtype.size() == 2 && few <= 16 && many >= 64 && many * inner >= 1 << 14
    }

    /// By the CPU kernel for such a product, which takes the vectors first.
    pub fn in_panels<'g>(&self, a: Term<'g>, b: Term<'g>) -> Term<'g> {
        let ([rows, inner, columns], [a_transposed, b_transposed]) = (self.sizes(&a.ty(), &b.ty()), self.transposed);
        if rows > columns {
            return MatMul { transposed: [!b_transposed, !a_transposed] }.in_panels(b, a).t();
        }
        let vectors = a.t_if(a_transposed).widened();
        let result = stacked(&vectors.ty(), &[rows, columns]);
        let (kernel, nanoseconds) = (Kernel::MatMul { transposed: [false, b_transposed] }, result.count() * inner / 8);
        a.builder.apply(Native { kernel, results: vec![result], nanoseconds }, &[vectors, b]).convert(a.dtype())
    }
}

impl Primitive for MatMul {
    fn infer(&self, args: &[&Type]) -> Types {
        let [rows, _, columns] = self.sizes(args[0], args[1]);
        one(stacked(args[0], &[rows, columns]))
    }

    fn lower(&self, writer: &mut Writer, args: &[Ssa], results: &[Type]) -> Vec<Ssa> {
        if let Some(product) = cpu::matmul(writer, self, args, results) {
            return product;
        }
        let dtype = results[0].dtype;
        let is_narrow = dtype.is_float() && dtype.size() == 2;
        if is_narrow && writer.has_native_kernels() {
            return writer.compose(args, |g, x| vec![g.apply(*self, &[x[0].widened(), x[1].widened()]).convert(dtype)]);
        }
        let batch = results[0].rank() - 2;
        let attributes = format!(
            "dot_dimension_numbers = #stablehlo.dot<lhs_batching_dimensions = {0}, rhs_batching_dimensions = {0}, \
             lhs_contracting_dimensions = [{1}], rhs_contracting_dimensions = [{2}]>, {FULL_PRECISION}",
            list(0..batch),
            batch + usize::from(!self.transposed[0]),
            batch + usize::from(self.transposed[1]),
        );
        let sums = results[0].with_dtype(if is_narrow { DType::F32 } else { dtype });
        let product = writer.op("dot_general", args, &attributes, &[sums]);
        writer.compose(&product, |_, x| vec![x[0].convert(dtype)])
    }

    fn jvp<'g>(&self, at: &Differentiating<'_, 'g>) -> Tangents<'g> {
        let product = |a: Term<'g>, b| a.builder.apply(*self, &[a, b]);
        vec![total([at.tangents[0].map(|t| product(t, at.args[1])), at.tangents[1].map(|t| product(at.args[0], t))])]
    }

    fn transpose<'g>(&self, at: &mut Transposing<'_, 'g>) {
        let (cotangent, side) = (at.cotangent(), usize::from(!at.is_linear(0)));
        let other = at.known(1 - side).t_if(self.transposed[1 - side]);
        let stored = match (side, self.transposed[side]) {
            (0, false) => cotangent.matmul(other.t()),
            (0, true) => other.matmul(cotangent.t()),
            (_, false) => other.t().matmul(cotangent),
            (_, true) => cotangent.t().matmul(other),
        };
        at.add(side, stored);
    }

    fn batch<'g>(&self, at: &Batching<'_, 'g>) -> Vec<Term<'g>> {
        let [a, b] = [0, 1].map(|side| at.args[side].term.t_if(self.transposed[side]));
        // A batch on one side only becomes more rows, so that the other side is not copied.
        let as_rows = |batch: Term<'g>, shared: Term<'g>| {
            let (leading, rows) = (shared.batch_shape(), batch.dim(-2));
            let tall =
                batch.move_axis(0, leading.len()).reshape(&[&leading[..], &[at.size * rows, batch.dim(-1)]].concat());
            tall.matmul(shared)
                .reshape(&[&leading[..], &[at.size, rows, shared.dim(-1)]].concat())
                .move_axis(leading.len(), 0)
        };
        vec![match (at.args[0].batched, at.args[1].batched) {
            (true, true) => a.matmul(b),
            (true, false) => as_rows(a, b),
            _ => as_rows(b.t(), a.t()).t(),
        }]
    }

    fn cost(&self, args: &[&Type], results: &[&Type]) -> usize {
        results[0].count().saturating_mul(self.sizes(args[0], args[1])[1].div_ceil(8))
    }
}

/// Without it a GPU rounds f32 operands to ten bits.
pub(super) const FULL_PRECISION: &str =
    "precision_config = [#stablehlo<precision HIGHEST>, #stablehlo<precision HIGHEST>]";
