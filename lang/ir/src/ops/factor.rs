//! Triangular factorisations of stacks of matrices. One that fails gives NaN or inf.

use super::symmetry::active_matrices;
use super::{
    NoDerivative, Primitive, Symmetry, Tangents, TriangularSolve, Types, absent_rules, batches_as_it_is, cubic_cost,
    matrix_size, one, portable_lu, stacked,
};
use crate::Term;
use crate::lower::{Ssa, Writer};
use crate::transform::{Batching, Differentiating};
use anvl_dtype::{DType, Type};
use anvl_routine::Kernel;
use smallvec::smallvec;

/// Reads the lower triangle. The derivative is that on symmetric matrices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cholesky(pub Option<Symmetry>);

impl Primitive for Cholesky {
    fn infer(&self, args: &[&Type]) -> Types {
        one(args[0].clone())
    }

    fn lower(&self, writer: &mut Writer, args: &[Ssa], results: &[Type]) -> Vec<Ssa> {
        if writer.calls_host() {
            return writer.kernel(Kernel::Cholesky, args, results);
        }
        let factor = writer.op("cholesky", args, "lower = true", results);
        writer.compose(&factor, |_, x| vec![x[0].tril(0)])
    }

    fn jvp<'g>(&self, at: &Differentiating<'_, 'g>) -> Tangents<'g> {
        if let Some(symmetry) = self.0 {
            symmetry.require(at.args[0]);
        }
        let (factor, tangent) = (at.results[0], at.tangent(0));
        let divide = |x| factor.solve_triangular(TriangularSolve::LOWER, x);
        let inner = divide(divide((tangent + tangent.h()) * 0.5).h());
        vec![Some(factor.matmul(inner.tril(0) * (1.0 - inner.eye_like() * 0.5)))]
    }

    absent_rules!(transpose);

    fn batch<'g>(&self, at: &Batching<'_, 'g>) -> Vec<Term<'g>> {
        at.builder.push(*self, &[active_matrices(at)]).to_vec()
    }

    fn cost(&self, args: &[&Type], _: &[&Type]) -> usize {
        cubic_cost(args[0])
    }
}

/// Gives the packed factors, the row of the argument that each of their rows is, and that order's sign.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Lu;

impl Primitive for Lu {
    fn infer(&self, args: &[&Type]) -> Types {
        let order = stacked(args[0], &[matrix_size(args[0]).0]).with_dtype(DType::I32);
        smallvec![args[0].clone(), order, stacked(args[0], &[])]
    }

    fn lower(&self, writer: &mut Writer, args: &[Ssa], results: &[Type]) -> Vec<Ssa> {
        if writer.calls_host() {
            return writer.kernel(Kernel::Lu, args, results);
        }
        writer.compose(args, |_, x| portable_lu::factor(x[0]))
    }

    fn jvp<'g>(&self, at: &Differentiating<'_, 'g>) -> Tangents<'g> {
        let (packed, axis) = (at.results[0], at.results[0].rank() - 2);
        let (rows, columns) = (packed.dim(-2), packed.dim(-1));
        let shared = rows.min(columns);
        // Both factors are filled out to squares with the identity, so that they can be inverted.
        let lower = packed.columns(0..shared).tril(-1).pad(axis + 1, 0, rows - shared) + packed.eye(rows, rows);
        let corner = packed.eye(columns - shared, columns - shared).pad(axis, shared, 0).pad(axis + 1, shared, 0);
        let upper = packed.rows(0..shared).triu(0).pad(axis, 0, columns - shared) + corner;
        let half = lower.solve_triangular(TriangularSolve::UNIT_LOWER, at.tangent(0).take_along(axis, at.results[1]));
        let inner = upper.solve_triangular(TriangularSolve::UPPER.t(), half.t()).t();
        vec![Some(lower.matmul(inner.tril(-1)) + inner.triu(0).matmul(upper)), None, None]
    }

    absent_rules!(transpose);
    batches_as_it_is!();

    fn cost(&self, args: &[&Type], _: &[&Type]) -> usize {
        cubic_cost(args[0])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Qr {
    /// Whether `q` is square.
    pub complete: bool,
}

/// The tangents of `q` and `r`, for a square `r`.
fn qr_tangents<'g>(q: Term<'g>, r: Term<'g>, tangent: Term<'g>) -> (Term<'g>, Term<'g>) {
    let divided = r.solve_triangular(TriangularSolve::UPPER.t(), tangent.t()).t();
    let projected = q.h().matmul(divided);
    let mut rotation = projected.tril(-1) - projected.tril(-1).h();
    if q.is_complex() {
        // The diagonal of `r` stays real.
        rotation = rotation + projected.eye_like() * (projected - projected.conj()) * 0.5;
    }
    (q.matmul(rotation - projected) + divided, (projected - rotation).matmul(r))
}

impl Primitive for Qr {
    fn infer(&self, args: &[&Type]) -> Types {
        let (rows, columns) = matrix_size(args[0]);
        let inner = if self.complete { rows } else { rows.min(columns) };
        smallvec![stacked(args[0], &[rows, inner]), stacked(args[0], &[inner, columns])]
    }

    fn lower(&self, writer: &mut Writer, args: &[Ssa], results: &[Type]) -> Vec<Ssa> {
        if writer.calls_host() {
            return writer.kernel(Kernel::Qr, args, results);
        }
        let ((rows, columns), inner) = (matrix_size(&args[0].ty), matrix_size(&results[0]).1);
        let packed = writer.xla_call("Qr", "", args, &[args[0].ty.clone(), stacked(&args[0].ty, &[rows.min(columns)])]);
        let parts = writer.compose(&packed[..1], |_, x| {
            let reflectors = x[0].columns(0..inner.min(columns)).pad(x[0].rank() - 1, 0, inner.saturating_sub(columns));
            vec![reflectors, x[0].rows(0..inner).triu(0)]
        });
        let reflectors = [parts[0].clone(), packed[1].clone()];
        let q = writer.xla_call("ProductOfElementaryHouseholderReflectors", "", &reflectors, &results[..1]);
        vec![q[0].clone(), parts[1].clone()]
    }

    fn jvp<'g>(&self, at: &Differentiating<'_, 'g>) -> Tangents<'g> {
        let (q, r, tangent) = (at.results[0], at.results[1], at.tangent(0));
        let (rows, columns) = (tangent.dim(-2), tangent.dim(-1));
        if rows < columns {
            let (of_q, _) = qr_tangents(q, r.columns(0..rows), tangent.columns(0..rows));
            return vec![Some(of_q), Some(q.h().matmul(tangent - of_q.matmul(r)))];
        }
        let (of_q, of_r) = qr_tangents(q.columns(0..columns), r.rows(0..columns), tangent);
        if q.dim(-1) == columns {
            return vec![Some(of_q), Some(of_r)];
        }
        let reason = "the complete `q` of a tall matrix has no derivative; use `mode=\"reduced\"`";
        vec![Some(NoDerivative::of(reason, q.ty(), &[tangent])), Some(of_r.pad(q.rank() - 2, 0, rows - columns))]
    }

    absent_rules!(transpose);
    batches_as_it_is!();

    fn cost(&self, args: &[&Type], results: &[&Type]) -> usize {
        cubic_cost(args[0]).saturating_add(cubic_cost(results[0]))
    }
}
