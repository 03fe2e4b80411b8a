//! Determinants of stacks of matrices, in forms whose derivatives hold at singular ones too.

use super::Term;
use crate::Builder;
use crate::ops::{Cond, Fold, Loop, Sort};
use anvl_dtype::{DType, Type};

/// The largest size that has a formula.
const SMALL: usize = 3;

impl<'g> Term<'g> {
    /// It takes more operations if it `needs_derivative`.
    pub fn determinant(self, needs_derivative: bool) -> Term<'g> {
        match self.dim(-1) {
            1 => self.reshape(&self.batch_shape()),
            _ if self.is_complex() => by_pivots(self),
            2..=SMALL => small(self),
            size if size > SMALL && needs_derivative && self.count() > 0 => differentiable(self),
            _ => by_pivots(self),
        }
    }
}

/// Its derivative divides by the pivots.
fn by_pivots(a: Term) -> Term {
    let [packed, _, sign] = a.lu();
    sign * packed.diagonal().reduce(Fold::Product, &[a.rank() - 2])
}

/// Expands along the first row. `join` meets the terms that a determinant subtracts.
fn expansion<'g>(a: Term<'g>, join: fn(Term<'g>, Term<'g>) -> Term<'g>) -> Term<'g> {
    let at = |row: usize, column: usize| a.rows(row..row + 1).columns(column..column + 1).reshape(&a.batch_shape());
    let minor = |top: usize, left: usize, right: usize| {
        join(at(top, left) * at(top + 1, right), at(top, right) * at(top + 1, left))
    };
    match a.dim(-1) {
        2 => minor(0, 0, 1),
        _ => join(at(0, 0) * minor(1, 1, 2), at(0, 1) * minor(1, 0, 2)) + at(0, 2) * minor(1, 0, 1),
    }
}

fn by_formula(a: Term) -> Term {
    expansion(a, |left, right| left - right)
}

/// The formula is exact on small whole numbers, and gives the derivative, but its terms may cancel.
fn small(a: Term) -> Term {
    const TOLERATED_CANCELLATION: f64 = 16.0;
    if a.dtype() != DType::F64 {
        // In f64 the products in each minor are exact.
        return by_formula(a.convert(DType::F64)).convert(a.dtype());
    }
    let (formula, fixed) = (by_formula(a), a.stop_gradient());
    let uncancelled = expansion(fixed.abs(), |left, right| left + right);
    let is_whole = fixed.eq(fixed.round()).reduce(Fold::Min, &[a.rank() - 2, a.rank() - 1]);
    let is_exact = is_whole & uncancelled.lt(1.0 / f64::EPSILON);
    let is_accurate = uncancelled.lt(formula.abs() * TOLERATED_CANCELLATION);
    let zero_with_derivative = formula.is_finite().select(formula - formula.stop_gradient(), 0);
    (is_exact | is_accurate).select(formula, by_pivots(fixed) + zero_with_derivative)
}

/// Takes the slow way only if some matrix is singular, or nearly.
fn differentiable(a: Term) -> Term {
    let pivots = a.stop_gradient().lu()[0].diagonal().abs();
    let negligible = pivots.reduce_keeping(Fold::Max, &[a.rank() - 2]) * (a.dtype().epsilon() * a.dim(-1) as f64);
    let ways = [by_corner, by_pivots].map(|way| Builder::function([&a.ty()], |_, a| vec![way(a[0])]));
    Cond::build(pivots.le(negligible).reduce_all(Fold::Max), ways, &[a])[0]
}

/// Reorders the matrix so that whatever rank it lacks is lacking in its last rows and columns. Then the determinant is
/// that of the leading block times that of its Schur complement, a corner small enough for the formula. If the block
/// is singular even so, the determinant and its first three derivatives are zero.
fn by_corner(a: Term) -> Term {
    let (size, axis) = (a.dim(-1), a.rank() - 2);
    let (head, tail) = (0..size - SMALL, size - SMALL..size);
    let [rows, columns] = pivot_orders(a.stop_gradient(), head.end);
    let ordered = a.take_along(axis, rows).t().take_along(axis, columns).t();
    let (top, bottom) = (ordered.rows(head.clone()), ordered.rows(tail.clone()));

    let block = top.columns(head.clone());
    let is_singular = block.stop_gradient().lu()[0].diagonal().eq(0).reduce(Fold::Max, &[axis]);
    let block = block.replace(is_singular.broadcast_leading(&block.shape()), block.eye_like());
    let corner = bottom.columns(tail.clone()) - bottom.columns(head).matmul(block.solve(top.columns(tail)));
    let unsigned = by_pivots(block) * small(corner);
    unsigned.replace(is_odd(rows) ^ is_odd(columns), -unsigned).replace(is_singular, 0)
}

/// The orders of the rows and of the columns that `steps` of elimination take, each pivoting on the largest element left.
fn pivot_orders(a: Term<'_>, steps: usize) -> [Term<'_>; 2] {
    let (builder, size, axis) = (a.builder, a.dim(-1), a.rank() - 2);
    // For each row and each column, the step that took it; `steps` while none has.
    let untaken = builder.full(&Type::new(DType::I64, &a.shape()[..=axis]), steps);
    let state = Loop::counted(builder, steps, &[], &[a, untaken, untaken], |step, _, state| {
        let (matrix, row_steps, column_steps) = (state[0], state[1], state[2]);
        let is_left = row_steps.eq(steps).as_column() & column_steps.eq(steps).as_row();
        let at =
            is_left.select(matrix.abs(), -1).merge_last(&[axis, axis + 1]).position_of(Fold::Max, axis).as_column();
        let positions = row_steps.positions(axis).convert(at.dtype());
        let (is_row, is_column) = (positions.eq(at / size), positions.eq(at % size));
        let row = is_row.as_column().select(matrix, 0).sum(&[axis]);
        let column = is_column.as_row().select(matrix, 0).sum(&[axis + 1]);
        let pivot = is_column.select(row, 0).reduce_keeping(Fold::Sum, &[axis]);
        let multipliers = column / pivot.replace(pivot.eq(0), 1);
        let eliminated = matrix - multipliers.as_column() * row.as_row();
        vec![eliminated, row_steps.replace(is_row, step), column_steps.replace(is_column, step)]
    });
    [state[1], state[2]].map(|steps| steps.sort(Sort::Positions))
}

/// Whether a permutation has an odd number of pairs out of order.
fn is_odd(order: Term) -> Term {
    let is_greater = order.as_column().gt(order.as_row());
    let is_inverted = is_greater & is_greater.diagonal_offsets().gt(0);
    (is_inverted.convert(DType::I64).sum(&[order.rank() - 1, order.rank()]) % 2).ne(0)
}
