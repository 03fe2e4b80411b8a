//! Factorisations of complex matrices, which are f64 with a last axis for the two parts, and eigenvalues of any matrix.
//! The operands and results are otherwise those of the real kernels. `eig` gives the values, and perhaps the vectors.

use super::matrix::{by_rows, by_rows_mut, nanoseconds, scale_of};
use crate::batch::{Results, for_each_member, keeping_subnormals};
use crate::buffers::{Outcome, elements, split_shape, wrong_count};
use crate::{Factorisation, Input, Output};
use anvl_dtype::DType;
use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::{Mat, MatRef, Par, Side, c64};

/// Checks the buffers against what each `wanted` shape and dtype says, and fills the results of a failed member with NaN.
fn run(
    outputs: &mut [Output],
    batch: &[usize],
    wanted: &[(DType, &[usize])],
    [m, n]: [usize; 2],
    job: impl Fn(usize, &mut Results) -> Option<()> + Sync,
) -> Outcome {
    if outputs.len() != wanted.len() {
        return Err(wrong_count());
    }
    outputs.iter().zip(wanted).try_for_each(|(output, &(dtype, shape))| output.require(dtype, batch, shape))?;
    // faer's reciprocal of a complex number passes through a subnormal, and only this thread is made to keep those.
    faer::set_global_parallelism(Par::Seq);
    for_each_member(outputs, batch, 1000 + nanoseconds([m, n, n], 1), &|index, mut results, _| {
        let mut outcome = None;
        keeping_subnormals(&mut || outcome = job(index, &mut results));
        if outcome.is_none() {
            let floats = results.into_iter().zip(wanted).filter(|(_, (dtype, _))| *dtype == DType::F64);
            floats.for_each(|(bytes, _)| elements::<f64>(bytes).fill(f64::NAN));
        }
    });
    Ok(())
}

fn put(bytes: &mut [u8], matrix: MatRef<c64>) {
    by_rows_mut(elements(bytes), matrix.nrows(), matrix.ncols()).copy_from(matrix);
}

fn fill<T: bytemuck::Pod>(bytes: &mut [u8], values: impl IntoIterator<Item = T>) {
    elements(bytes).iter_mut().zip(values).for_each(|(slot, value)| *slot = value);
}

/// Scales the matrix by powers of two, rows against columns, until their sizes are alike. Its eigenvalues stay, and are
/// found more accurately. Gives what each row of its eigenvectors is then to be multiplied by.
fn balance<T: Copy + std::ops::Mul<f64, Output = T>>(a: &mut [T], n: usize, size: impl Fn(T) -> f64) -> Vec<f64> {
    const MOST_SWEEPS: usize = 100;
    let mut factors = vec![1.0; n];
    for _ in 0..MOST_SWEEPS {
        let mut is_settled = true;
        for i in 0..n {
            let (row, column): (f64, f64) =
                ((0..n).map(|j| size(a[i * n + j])).sum(), (0..n).map(|j| size(a[j * n + i])).sum());
            let factor = (row / column).sqrt().log2().trunc().exp2();
            if factor.is_normal() && column * factor + row / factor < 0.95 * (row + column) {
                (0..n).filter(|&j| j != i).for_each(|j| {
                    (a[i * n + j], a[j * n + i]) = (a[i * n + j] * factor.recip(), a[j * n + i] * factor)
                });
                (factors[i], is_settled) = (factors[i] * factor, false);
            }
        }
        if is_settled {
            break;
        }
    }
    factors
}

/// As LAPACK's, each vector has length one, and its largest element is real.
fn put_vectors(bytes: &mut [u8], vectors: MatRef<c64>, factors: &[f64]) {
    let n = factors.len();
    let mut vectors = Mat::from_fn(n, n, |i, j| vectors[(i, j)] * factors[i]);
    for column in vectors.col_iter_mut() {
        let largest = column.as_ref().iter().copied().max_by(|a, b| a.norm().total_cmp(&b.norm())).unwrap_or_default();
        let factor = largest.conj() / largest.norm() / column.norm_l2();
        column.iter_mut().for_each(|z| *z *= factor);
    }
    put(bytes, vectors.as_ref());
}

/// A macro, since faer's functions for real and for complex matrices share no trait.
macro_rules! eigenvalues {
    ($a:expr, $n:expr, $results:expr, $size:expr) => {{
        let scale = scale_of::<f64>(bytemuck::cast_slice($a))?;
        let mut a: Vec<_> = $a.iter().map(|&x| x / scale).collect();
        let factors = balance(&mut a, $n, $size);
        let ([values, vectors, _], a) = ($results, by_rows(&a, $n, $n));
        if vectors.is_empty() {
            fill(values, a.eigenvalues().ok()?.into_iter().map(|z: c64| z * scale));
        } else {
            let found = a.eigen().ok()?;
            fill(values, found.S().column_vector().iter().map(|&z: &c64| z * scale));
            put_vectors(vectors, found.U(), &factors);
        }
        Some(())
    }};
}

pub fn eig(inputs: &[Input], outputs: &mut [Output]) -> Outcome {
    let [a] = inputs else { return Err(wrong_count()) };
    let (batch, [_, n]) = split_shape(a.shape)?;
    a.require(DType::F64, batch, &[n, n])?;
    let wanted: [(DType, &[usize]); 2] = [(DType::F64, &[n, 2]), (DType::F64, &[n, n, 2])];
    run(outputs, batch, &wanted[..outputs.len().clamp(1, 2)], [n, n], |index, results| {
        eigenvalues!(a.member::<f64>(index, n * n), n, results, f64::abs)
    })
}

pub fn complex(inputs: &[Input], outputs: &mut [Output], factorisation: Factorisation) -> Outcome {
    use DType::{F64, I32};
    let (a, b) = inputs.first().zip(inputs.last()).ok_or_else(wrong_count)?;
    let ((batch, [m, n, _]), (_, [_, columns, _])) = (split_shape(a.shape)?, split_shape(b.shape)?);
    let is_square = !matches!(factorisation, Factorisation::Lu | Factorisation::Qr | Factorisation::Svd);
    a.require(F64, batch, &[if is_square { n } else { m }, n, 2])?;
    b.require(F64, batch, &[m, columns, 2])?;
    let k = m.min(n);
    let is_full = outputs.first().is_some_and(|first| first.shape.ends_with(&[m, m, 2]))
        && (factorisation == Factorisation::Qr || outputs.last().is_some_and(|last| last.shape.ends_with(&[n, n, 2])));
    let [left, right] = if is_full { [m, n] } else { [k, k] };
    let wanted: &[(DType, &[usize])] = match (factorisation, outputs.len()) {
        (Factorisation::Cholesky | Factorisation::SolveLower, _) => &[(F64, &[m, columns, 2])],
        (Factorisation::Lu, _) => &[(F64, &[m, n, 2]), (I32, &[m]), (F64, &[2])],
        (Factorisation::Qr, _) => &[(F64, &[m, left, 2]), (F64, &[left, n, 2])],
        (Factorisation::Svd, 1) => &[(F64, &[k])],
        (Factorisation::Svd, _) => &[(F64, &[m, left, 2]), (F64, &[k]), (F64, &[right, n, 2])],
        (Factorisation::Eigh, _) => &[(F64, &[n]), (F64, &[n, n, 2])],
        (Factorisation::Eig, 1) => &[(F64, &[n, 2])],
        (Factorisation::Eig, _) => &[(F64, &[n, 2]), (F64, &[n, n, 2])],
    };
    run(outputs, batch, wanted, [m, n], |index, results| {
        let values = a.member::<c64>(index, m * n);
        let scaled = |is_read: fn(usize, usize) -> bool| {
            let read: Vec<c64> =
                (0..m * n).map(|at| if is_read(at / n, at % n) { values[at] } else { c64::ZERO }).collect();
            let scale = scale_of::<f64>(bytemuck::cast_slice(&read))?;
            Some((Mat::from_fn(m, n, |i, j| read[i * n + j] / scale), scale))
        };
        match factorisation {
            Factorisation::Cholesky => put(results[0], by_rows(values, n, n).llt(Side::Lower).ok()?.L()),
            Factorisation::SolveLower => {
                fill(results[0], b.member::<c64>(index, n * columns).iter().copied());
                let x = by_rows_mut(elements(results[0]), n, columns);
                solve_lower_triangular_in_place(by_rows(values, n, n), x, Par::Seq);
            }
            Factorisation::Lu => lu(values, [m, n], results),
            Factorisation::Qr => {
                let (a, scale) = scaled(|_, _| true)?;
                let (q, r) = qr(a, left);
                put(results[0], q.as_ref());
                put(
                    results[1],
                    Mat::from_fn(left, n, |i, j| if i <= j { r[(i, j)] * scale } else { c64::ZERO }).as_ref(),
                );
            }
            Factorisation::Svd => {
                let (a, scale) = scaled(|_, _| true)?;
                if wanted.len() == 1 {
                    fill(results[0], a.singular_values().ok()?.into_iter().map(|s| s * scale));
                    return Some(());
                }
                let found = if is_full { a.svd() } else { a.thin_svd() }.ok()?;
                put(results[0], found.U());
                fill(results[1], found.S().column_vector().iter().map(|s| s.re * scale));
                put(results[2], found.V().adjoint().to_owned().as_ref());
            }
            Factorisation::Eigh => {
                let (a, scale) = scaled(|i, j| i >= j)?;
                let found = a.self_adjoint_eigen(Side::Lower).ok()?;
                fill(results[0], found.S().column_vector().iter().map(|w| w.re * scale));
                put(results[1], found.U());
            }
            Factorisation::Eig => return eigenvalues!(values, n, results, |z: c64| z.l1_norm()),
        }
        Some(())
    })
}

/// So many columns of `q`, and a matrix whose upper triangle is `r`. LAPACK's reflectors leave the diagonal of that
/// real, which the derivative relies on; faer's do not.
fn qr(mut a: Mat<c64>, width: usize) -> (Mat<c64>, Mat<c64>) {
    let reflect = |target: &mut Mat<c64>, step: usize, vector: &[c64], weight: c64| {
        for j in step..target.ncols() {
            let column = &mut target.col_as_slice_mut(j)[step..];
            let along = weight * vector.iter().zip(column.iter()).map(|(v, x)| v.conj() * x).sum::<c64>();
            column.iter_mut().zip(vector).for_each(|(x, v)| *x -= along * v);
        }
    };
    let mut reflectors: Vec<(usize, Vec<c64>, c64)> = Vec::new();
    for step in 0..a.nrows().min(a.ncols()) {
        let column = &a.col_as_slice(step)[step..];
        let (head, rest) = (column[0], faer::ColRef::from_slice(&column[1..]).norm_l2());
        if rest == 0.0 && head.im == 0.0 {
            continue;
        }
        let diagonal = -head.norm().hypot(rest).copysign(head.re);
        let weight = c64::ONE - head / diagonal;
        let factor = -weight.inv();
        let mut vector: Vec<c64> = column.iter().map(|&x| x / diagonal * factor).collect();
        vector[0] = c64::ONE;
        reflect(&mut a, step, &vector, weight.conj());
        a[(step, step)] = c64::new(diagonal, 0.0);
        reflectors.push((step, vector, weight));
    }
    let mut q = Mat::<c64>::identity(a.nrows(), width);
    reflectors.iter().rev().for_each(|(step, vector, weight)| reflect(&mut q, *step, vector, *weight));
    (q, a)
}

/// faer's LU turns a zero pivot into NaN, and a singular matrix must keep a determinant of 0.
fn lu(a: &[c64], [m, n]: [usize; 2], [packed, order, sign]: &mut Results) {
    fill(packed, a.iter().copied());
    fill(order, 0_i32..);
    let (packed, order, mut parity) = (elements::<c64>(packed), elements::<i32>(order), c64::ONE);
    for step in 0..m.min(n) {
        let size = |row: &usize| packed[row * n + step].l1_norm();
        let best = (step..m).rev().max_by(|a, b| size(a).total_cmp(&size(b))).unwrap_or(step);
        if best != step {
            (0..n).for_each(|j| packed.swap(step * n + j, best * n + j));
            order.swap(step, best);
            parity = -parity;
        }
        let (above, below) = packed.split_at_mut((step + 1) * n);
        let pivot_row = &above[step * n + step..];
        for row in below.chunks_exact_mut(n).filter(|_| pivot_row[0] != c64::ZERO) {
            let factor = row[step].fdiv(pivot_row[0]);
            row[step] = factor;
            row[step + 1..].iter_mut().zip(&pivot_row[1..]).for_each(|(x, &y)| *x -= factor * y);
        }
    }
    fill(sign, [parity]);
}
