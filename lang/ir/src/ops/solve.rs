//! Linear systems, on stacks of matrices with the same leading axes.

use super::{
    Fold, Primitive, Sort, Svd, Tangents, Types, absent_rules, batches_as_it_is, cubic_cost, matrix_size, one, stacked,
    total,
};
use crate::Term;
use crate::lower::{Ssa, Writer};
use crate::transform::{Batching, Differentiating, Transposing};
use anvl_dtype::Type;
use anvl_routine::{Kernel, Triangle};

/// Of a triangle and a right-hand side.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TriangularSolve {
    pub lower: bool,
    pub transposed: bool,
    pub unit_diagonal: bool,
}

impl TriangularSolve {
    pub const LOWER: Self = TriangularSolve { lower: true, transposed: false, unit_diagonal: false };
    pub const UPPER: Self = TriangularSolve { lower: false, ..Self::LOWER };
    pub const UNIT_LOWER: Self = TriangularSolve { unit_diagonal: true, ..Self::LOWER };

    pub fn t(self) -> TriangularSolve {
        TriangularSolve { transposed: !self.transposed, ..self }
    }
}

/// Batches a solver whose last argument is the right-hand side. If only that is batched it becomes
/// more columns, and the matrix is not copied.
fn batch_solver<'g>(at: &Batching<'_, 'g>, solve: impl Fn(&[Term<'g>]) -> Term<'g>) -> Vec<Term<'g>> {
    let (right, shared) = at.args.split_last().expect("a right-hand side");
    if shared.iter().any(|arg| arg.batched) {
        return vec![solve(&at.all_batched())];
    }
    let last = right.term.rank() - 1;
    let moved = right.term.move_axis(0, last);
    let mut args = at.terms_from(0);
    args[shared.len()] = moved.merge_last(&[last - 1, last]);
    vec![solve(&args).reshape(&moved.shape()).move_axis(last, 0)]
}

fn solver_cost(matrices: &Type, solutions: &Type) -> usize {
    solutions.count().saturating_mul(matrix_size(matrices).0.div_ceil(4))
}

impl Primitive for TriangularSolve {
    fn infer(&self, args: &[&Type]) -> Types {
        let (rows, _) = matrix_size(args[1]);
        assert_eq!(*args[0], stacked(args[1], &[rows, rows]));
        one(args[1].clone())
    }

    fn lower(&self, writer: &mut Writer, args: &[Ssa], results: &[Type]) -> Vec<Ssa> {
        let TriangularSolve { lower, transposed, unit_diagonal } = *self;
        if writer.has_native_kernels() {
            let triangle = Triangle { lower, transposed, unit_diagonal };
            return writer.kernel(Kernel::SolveTriangular(triangle), args, results);
        }
        let transpose = if transposed { "TRANSPOSE" } else { "NO_TRANSPOSE" };
        let attributes = format!(
            "left_side = true, lower = {lower}, unit_diagonal = {unit_diagonal}, transpose_a = #stablehlo<transpose {transpose}>"
        );
        writer.op("triangular_solve", args, &attributes, results)
    }

    fn jvp<'g>(&self, at: &Differentiating<'_, 'g>) -> Tangents<'g> {
        let skipped = i64::from(self.unit_diagonal);
        let triangle = at.tangents[0].map(|t| if self.lower { t.tril(-skipped) } else { t.triu(skipped) });
        let change = total([at.tangents[1], triangle.map(|t| -t.t_if(self.transposed).matmul(at.results[0]))]);
        vec![change.map(|change| at.args[0].solve_triangular(*self, change))]
    }

    fn transpose<'g>(&self, at: &mut Transposing<'_, 'g>) {
        at.add(1, at.known(0).solve_triangular(self.t(), at.cotangent()));
    }

    fn batch<'g>(&self, at: &Batching<'_, 'g>) -> Vec<Term<'g>> {
        batch_solver(at, |args| at.builder.apply(*self, args))
    }

    fn cost(&self, args: &[&Type], results: &[&Type]) -> usize {
        solver_cost(args[0], results[0])
    }
}

/// Of a matrix, its packed LU factors, their row order and a right-hand side. The factors do the work,
/// and the matrix carries the derivative.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Solve {
    pub transposed: bool,
}

impl Primitive for Solve {
    fn infer(&self, args: &[&Type]) -> Types {
        one(args[3].clone())
    }

    fn lower(&self, writer: &mut Writer, args: &[Ssa], _: &[Type]) -> Vec<Ssa> {
        writer.composed(self, args)
    }

    fn composition<'g>(&self, args: &[Term<'g>]) -> Option<Vec<Term<'g>>> {
        let (lower, upper) = (TriangularSolve::UNIT_LOWER, TriangularSolve::UPPER);
        let (factors, order, right, rows) = (args[1], args[2], args[3], args[2].rank() - 1);
        Some(vec![if self.transposed {
            let solved = factors.solve_triangular(lower.t(), factors.solve_triangular(upper.t(), right));
            solved.take_along(rows, order.sort(Sort::Positions))
        } else {
            factors.solve_triangular(upper, factors.solve_triangular(lower, right.take_along(rows, order)))
        }])
    }

    fn jvp<'g>(&self, at: &Differentiating<'_, 'g>) -> Tangents<'g> {
        let change = total([at.tangents[3], at.tangents[0].map(|t| -t.t_if(self.transposed).matmul(at.results[0]))]);
        vec![change.map(|change| change.builder.apply(*self, &[&at.args[..3], &[change]].concat()))]
    }

    fn transpose<'g>(&self, at: &mut Transposing<'_, 'g>) {
        let args = [at.known(0), at.known(1), at.known(2), at.cotangent()];
        at.add(3, args[0].builder.apply(Solve { transposed: !self.transposed }, &args));
    }

    fn batch<'g>(&self, at: &Batching<'_, 'g>) -> Vec<Term<'g>> {
        batch_solver(at, |args| at.builder.apply(*self, args))
    }

    fn cost(&self, args: &[&Type], results: &[&Type]) -> usize {
        solver_cost(args[0], results[0])
    }
}

/// The Moore-Penrose inverse, with NumPy's cut-off for small singular values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PseudoInverse;

fn pseudo_inverse<'g>(a: Term<'g>) -> Term<'g> {
    let (rows, columns, axis) = (a.dim(-2), a.dim(-1), a.rank() - 2);
    let tolerance = a.dtype().epsilon() * rows.max(columns) as f64;
    let negligible = |s: Term<'g>| s.le(s.reduce_keeping(Fold::Max, &[axis]) * tolerance);
    // Columns of very different sizes cost digits. Evening them out changes nothing else if they are independent.
    let mut scale = a.builder.scalar(a.dtype().real(), 1).broadcast_to(&[&a.batch_shape()[..], &[1, columns]].concat());
    if rows >= columns {
        let sizes = a.abs().reduce_keeping(Fold::Max, &[axis]);
        let even = 1.0 / sizes.replace(sizes.eq(0), 1);
        let dependent =
            negligible(a.builder.apply(Svd::Values, &[a * even.convert(a.dtype())])).reduce(Fold::Max, &[axis]);
        scale = dependent.broadcast_leading(&even.shape()).select(scale, even);
    }
    let scale = scale.convert(a.dtype());
    let parts = a.builder.push(Svd::Thin, &[a * scale]);
    let inverted = (1.0 / parts[1]).replace(negligible(parts[1]), 0);
    (parts[2].h() * inverted.convert(a.dtype()).as_row() * scale.t()).matmul(parts[0].h())
}

impl Primitive for PseudoInverse {
    fn infer(&self, args: &[&Type]) -> Types {
        let (rows, columns) = matrix_size(args[0]);
        one(stacked(args[0], &[columns, rows]))
    }

    fn lower(&self, writer: &mut Writer, args: &[Ssa], _: &[Type]) -> Vec<Ssa> {
        writer.composed(self, args)
    }

    fn composition<'g>(&self, args: &[Term<'g>]) -> Option<Vec<Term<'g>>> {
        Some(vec![pseudo_inverse(args[0])])
    }

    /// Golub and Pereyra's formula, which holds while the rank does not change.
    fn jvp<'g>(&self, at: &Differentiating<'_, 'g>) -> Tangents<'g> {
        let (a, p, tangent) = (at.args[0], at.results[0], at.tangent(0));
        if a.dim(-2) < a.dim(-1) {
            // The transposed problem keeps the square products small.
            let (args, results, tangents) = ([a.t()], [p.t()], [Some(tangent.t())]);
            return vec![
                self.jvp(&Differentiating { args: &args, results: &results, tangents: &tangents })[0].map(Term::t),
            ];
        }
        let left = p.matmul(p.h()).matmul(tangent.h());
        let right = tangent.h().matmul(p.h()).matmul(p);
        vec![Some(left - (left.matmul(a) + p.matmul(tangent)).matmul(p) + right - p.matmul(a).matmul(right))]
    }

    absent_rules!(transpose);
    batches_as_it_is!();

    fn cost(&self, args: &[&Type], _: &[&Type]) -> usize {
        cubic_cost(args[0]).saturating_mul(4)
    }
}
