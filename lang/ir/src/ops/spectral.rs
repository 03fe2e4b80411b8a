//! Eigenvalues and singular values of stacks of matrices.

use super::symmetry::active_matrices;
use super::{
    Fold, NoDerivative, Primitive, Symmetry, Tangents, Types, absent_rules, batches_as_it_is, cubic_cost, matrix_size,
    one, stacked,
};
use crate::Term;
use crate::lower::{Ssa, Writer};
use crate::transform::{Batching, Differentiating};
use anvl_dtype::{DType, Type};
use anvl_routine::Kernel;
use smallvec::smallvec;

/// One over `values[j] - values[i]` at row `i` and column `j`, and zero where the two are equal.
fn inverse_gaps(values: Term<'_>) -> Term<'_> {
    let gaps = values.as_row() - values.as_column();
    let is_closed = gaps.eq(0);
    (1.0 / gaps.replace(is_closed, 1)).replace(is_closed, 0)
}

/// The vectors of a repeated value have no derivative, so their columns of `tangent` become NaN. This must be a rule's
/// last step, where the cotangent's mask still says which columns are used.
fn spoil_repeated<'g>(tangent: Term<'g>, values: Term<'g>) -> Term<'g> {
    let gaps = values.as_row() - values.as_column();
    let is_twin = gaps.eq(0) & gaps.diagonal_offsets().ne(0);
    tangent.spoiled(is_twin.reduce_keeping(Fold::Max, &[gaps.rank() - 2]))
}

fn real_values(matrices: &Type, count: usize) -> Type {
    stacked(matrices, &[count]).with_dtype(matrices.dtype.real())
}

/// Gives the eigenvalues in rising order, and the eigenvectors as columns. Reads the lower triangle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Eigh(pub Option<Symmetry>);

/// XLA leaves out the rotations that f32 would not notice. They are small enough to be made all at once.
fn polished<'g>(a: Term<'g>, values: Term<'g>, vectors: Term<'g>) -> Term<'g> {
    const SMALL_ANGLE: f64 = 1e-5;
    let rotated = vectors.t().matmul(a.tril(0) + a.tril(-1).t()).matmul(vectors);
    let angles = (rotated + rotated.t()) * 0.5 * inverse_gaps(values);
    let angles = angles.abs().lt(SMALL_ANGLE).select(angles, 0);
    vectors + vectors.matmul(angles + angles.matmul(angles) * 0.5)
}

impl Primitive for Eigh {
    fn infer(&self, args: &[&Type]) -> Types {
        smallvec![real_values(args[0], matrix_size(args[0]).0), args[0].clone()]
    }

    fn lower(&self, writer: &mut Writer, args: &[Ssa], results: &[Type]) -> Vec<Ssa> {
        if writer.calls_host() {
            return writer.kernel(Kernel::Eigh, args, results);
        }
        // Lower triangle, sorted, at most 100 Jacobi sweeps, and a tolerance.
        let settings = format!("1,1,100,{:e}", results[0].dtype.epsilon() * 8.0);
        let mut parts = writer.xla_call("Eigh", &settings, args, &[results[1].clone(), results[0].clone()]);
        parts.reverse();
        if results[0].dtype == DType::F64 {
            parts[1] = writer.compose(&[args, &parts].concat(), |_, x| vec![polished(x[0], x[1], x[2])]).remove(0);
        }
        parts
    }

    fn jvp<'g>(&self, at: &Differentiating<'_, 'g>) -> Tangents<'g> {
        if let Some(symmetry) = self.0 {
            symmetry.require(at.args[0]);
        }
        let (values, vectors, tangent) = (at.results[0], at.results[1], at.tangent(0));
        let rotated = vectors.h().matmul((tangent + tangent.h()) * 0.5).matmul(vectors);
        let of_vectors = vectors.matmul(rotated * inverse_gaps(values).convert(vectors.dtype()));
        vec![Some(rotated.diagonal().real()), Some(spoil_repeated(of_vectors, values))]
    }

    absent_rules!(transpose);

    fn batch<'g>(&self, at: &Batching<'_, 'g>) -> Vec<Term<'g>> {
        at.builder.push(*self, &[active_matrices(at)]).to_vec()
    }

    fn cost(&self, args: &[&Type], _: &[&Type]) -> usize {
        cubic_cost(args[0]).saturating_mul(4)
    }
}

/// Gives the singular values alone, or `u`, the values and `vt`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Svd {
    Values,
    Thin,
    Full,
}

impl Primitive for Svd {
    fn infer(&self, args: &[&Type]) -> Types {
        let (rows, columns) = matrix_size(args[0]);
        let count = rows.min(columns);
        let (left, right) = match self {
            Svd::Values => return one(real_values(args[0], count)),
            Svd::Thin => (count, count),
            Svd::Full => (rows, columns),
        };
        smallvec![stacked(args[0], &[rows, left]), real_values(args[0], count), stacked(args[0], &[right, columns])]
    }

    fn lower(&self, writer: &mut Writer, args: &[Ssa], results: &[Type]) -> Vec<Ssa> {
        if !writer.calls_host() {
            writer.refuse("`svd` and `lstsq` have no portable StableHLO");
        }
        writer.kernel(Kernel::Svd, args, results)
    }

    fn jvp<'g>(&self, at: &Differentiating<'_, 'g>) -> Tangents<'g> {
        let (a, tangent) = (at.args[0], at.tangent(0));
        let parts = if *self == Svd::Values { a.builder.push(Svd::Thin, &[a]).to_vec() } else { at.results.to_vec() };
        let count = parts[1].dim(-1);
        let (u, s, v) = (parts[0].columns(0..count), parts[1], parts[2].rows(0..count).h());
        let rotated = u.h().matmul(tangent).matmul(v);
        if *self == Svd::Values {
            return vec![Some(rotated.diagonal().real())];
        }
        if a.is_complex() {
            let reason = "the singular vectors of a complex matrix have no derivative, since their phases are free";
            let [of_u, of_v] = [parts[0], parts[2]].map(|vectors| NoDerivative::of(reason, vectors.ty(), &[tangent]));
            return vec![Some(of_u), Some(rotated.diagonal().real()), Some(of_v)];
        }
        let (gaps, inverse) = (inverse_gaps(s.square()), (1.0 / s).replace(s.eq(0), 0).as_row());
        let vectors = |own: Term<'g>, other: Term<'g>, tangent: Term<'g>, rotated: Term<'g>| {
            let scaled = rotated * s.as_row();
            let within = own.matmul((scaled + scaled.t()) * gaps);
            let beyond = || (tangent.matmul(other) - own.matmul(rotated)) * inverse;
            spoil_repeated(if own.dim(-2) == count { within } else { within + beyond() }, s.square())
        };
        let whole = |thin: Term<'g>, result: Term<'g>| {
            let reason = "the full `svd` of a matrix that is not square has no derivative; use `full_matrices=false`";
            Some(if thin.ty() == result.ty() { thin } else { NoDerivative::of(reason, result.ty(), &[tangent]) })
        };
        let (of_u, of_v) = (vectors(u, v, tangent, rotated), vectors(v, u, tangent.t(), rotated.t()));
        vec![whole(of_u, parts[0]), Some(rotated.diagonal()), whole(of_v.t(), parts[2])]
    }

    absent_rules!(transpose);
    batches_as_it_is!();

    fn cost(&self, args: &[&Type], results: &[&Type]) -> usize {
        cubic_cost(args[0]).saturating_mul(4).saturating_add(results[0].count())
    }
}

/// Gives the eigenvalues of any square matrix, which are complex, and perhaps its eigenvectors as columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Eig {
    pub vectors: bool,
}

impl Primitive for Eig {
    fn infer(&self, args: &[&Type]) -> Types {
        let vectors = args[0].with_dtype(args[0].dtype.complex());
        [stacked(&vectors, &[matrix_size(&vectors).0])].into_iter().chain(self.vectors.then_some(vectors)).collect()
    }

    fn jvp<'g>(&self, at: &Differentiating<'_, 'g>) -> Tangents<'g> {
        let a = at.args[0];
        let parts =
            if self.vectors { at.results.to_vec() } else { a.builder.push(Eig { vectors: true }, &[a]).to_vec() };
        let (values, vectors) = (parts[0], parts[1]);
        let rotated = vectors.solve(at.tangent(0).convert(vectors.dtype()).matmul(vectors));
        if !self.vectors {
            return vec![Some(rotated.diagonal())];
        }
        // Each vector keeps its length, and its largest element stays real.
        let (free, rows) = (vectors.matmul(rotated * inverse_gaps(values)), a.rank() - 2);
        let growth = (vectors.conj() * free).real().reduce_keeping(Fold::Sum, &[rows]);
        let largest = vectors.abs().position_of(Fold::Max, rows).as_row();
        let is_largest = vectors.positions(rows).convert(largest.dtype()).eq(largest);
        let at_largest = |x: Term<'g>| is_largest.select(x, 0).reduce_keeping(Fold::Sum, &[rows]);
        let turn = at_largest(free.imag()) / at_largest(vectors.real());
        vec![Some(rotated.diagonal()), Some(spoil_repeated(free - vectors * growth.with_imag(turn), values))]
    }

    absent_rules!(lower, transpose);
    batches_as_it_is!();

    fn cost(&self, args: &[&Type], _: &[&Type]) -> usize {
        cubic_cost(args[0]).saturating_mul(4)
    }
}
