use super::Body::{Array, Arrays, Host};
use super::args::ensure_axes;
use super::make::diagonal;
use super::reduce::accumulated;
use super::{builtins, einsum};
use crate::fault::{bail, fault};
use crate::interp::Args;
use crate::ops::{align_batches, matmul, product, widened};
use crate::stop::Result;
use crate::trace::{Operation, Tracer};
use crate::value::Value;
use anvl_dtype::Kind;
use anvl_ir::Term;
use anvl_ir::ops::{Cholesky, Eig, Eigh, Fold, PseudoInverse, Qr, Svd, Symmetry, TriangularSolve};

builtins! {
    "matmul(a, b)" "The matrix product, as `a @ b`." "matmul([[1, 2], [3, 4]], [1, 1])" => "i32[2] [3, 7]", Array(|op, a| matmul(op, &a.values));
    "dot(a, b)" "The sum over the last axis of `a` and the second to last, or only, axis of `b`." "dot([1, 2], [3, 4])" => "i32[] 11", Array(dot);
    "outer(a, b)" "The product of each element of `a` with each of `b`." "outer([1, 2], [1, 10])" => "i32[2, 2]\n[[1, 10],\n [2, 20]]",
        Array(|op, a| op.pair(Kind::Bool, a, ["a", "b"]).map(|[a, b]| Fold::Product.of(a.flatten().as_column(), b.flatten())));
    "einsum(subscripts, …operands)" "Einstein summation, contracted in the cheapest order." "einsum(\"ij,j->i\", [[1, 2], [3, 4]], [1, 1])" => "i32[2] [3, 7]", Array(einsum::einsum);
    "trace(x, offset=0)" "The sum of a diagonal of the last two axes." "trace([[1, 2], [3, 4]])" => "i32[] 5",
        Array(|op, a| {
            let x = accumulated(op, a)?;
            ensure_axes(x, 2, a)?;
            Ok(diagonal(x, op.int(a, "offset")?).sum(&[x.rank() - 2]))
        });
    "solve(a, b)" "The `x` with `a @ x == b`." "solve([[2, 0], [0, 4]], [2, 2])" => "f32[2] [1.0, 0.5]", Array(|op, a| system(op, a, true, |a, b| a.solve(b)));
    "solve_triangular(a, b, lower=false, trans=false, unit_diagonal=false)" "As `solve`, reading one triangle of `a`, or solving with its transpose."
        "solve_triangular([[1, 0], [1, 1]], [1, 3], lower=true)" => "f32[2] [1.0, 2.0]",
        Array(|op, a| {
            let transposed = if let Value::Int(code) = a["trans"] { code != 0 } else { op.flag(a, "trans")? };
            let how = TriangularSolve { lower: op.flag(a, "lower")?, transposed, unit_diagonal: op.flag(a, "unit_diagonal")? };
            system(op, a, true, |a, b| a.solve_triangular(how, b))
        });
    "inv(a)" "The inverse. A singular matrix gives inf or NaN." "inv([[2, 0], [0, 4]])" => "f32[2, 2]\n[[0.5, 0.0 ],\n [0.0, 0.25]]",
        Arrays(|op, a| factored(op, a, true, |a| vec![a.solve(a.eye_like())]));
    "det(a)" "The determinant." "det([[2, 1], [0, 3]])" => "f32[] 6.0", Arrays(determinant);
    "slogdet(a)" "The determinant's sign, and the logarithm of its absolute value." "slogdet([[0, 1], [1, 0]])" => "(f32[] -1.0, f32[] 0.0)",
        Arrays(|op, a| factored(op, a, true, |a| {
            let ([packed, _, sign], last) = (a.lu(), [a.rank() - 2]);
            vec![sign * packed.diagonal().sign().reduce(Fold::Product, &last), packed.diagonal().abs().log().sum(&last)]
        }));
    "cholesky(a)" "The lower factor `l` with `l @ l.T == a`; NaN if `a` is not positive definite." "cholesky([[4, 2], [2, 2]])" => "f32[2, 2]\n[[2.0, 0.0],\n [1.0, 1.0]]",
        Arrays(|op, a| symmetry(op, a).and_then(|symmetry| factored(op, a, true, |a| vec![a.builder.apply(Cholesky(symmetry), &[a])])));
    "lu(a)" "`(p, l, u)` with `p @ l @ u == a`." "lu([[0, 1], [2, 3]])[2]" => "f32[2, 2]\n[[2.0, 3.0],\n [0.0, 1.0]]",
        Arrays(|op, a| factored(op, a, false, |a| {
            let ([packed, order, _], shared) = (a.lu(), a.dim(-2).min(a.dim(-1)));
            let blank = a.eye(a.dim(-2), a.dim(-2));
            let permutation = blank.positions(a.rank() - 2).convert(order.dtype()).eq(order.as_row()).convert(a.dtype());
            vec![permutation, packed.columns(0..shared).tril(-1) + a.eye(a.dim(-2), shared), packed.rows(0..shared).triu(0)]
        }));
    "qr(a, mode=\"reduced\")" "`(q, r)` with orthonormal columns in `q`. The mode \"complete\" makes `q` square, and \"r\" gives `r` alone."
        "abs(qr([[3], [4]])[1])" => "f32[1, 1] [[5.0]]",
        Arrays(|op, a| {
            let mode = a.choice(op.tracer, "mode", &["reduced", "complete", "r"])?;
            factored(op, a, false, |a| a.builder.push(Qr { complete: mode == 1 }, &[a])[usize::from(mode == 2)..].to_vec())
        });
    "svd(a, full_matrices=true, compute_uv=true)" "`(u, s, vt)`, or the singular values `s` alone, greatest first." "svd([[3, 0], [0, 4]])[1]" => "f32[2] [4.0, 3.0]",
        Arrays(|op, a| {
            let kind = if !op.flag(a, "compute_uv")? { Svd::Values } else if op.flag(a, "full_matrices")? { Svd::Full } else { Svd::Thin };
            factored(op, a, false, |a| a.builder.push(kind, &[a]).to_vec())
        });
    "eigh(a)" "The eigenvalues of a symmetric or Hermitian matrix, rising, and its eigenvectors as columns. It reads the lower triangle." "eigh([[2, 0], [0, 1]])[0]" => "f32[2] [1.0, 2.0]",
        Host(eigh);
    "eig(a)" "The eigenvalues of any square matrix, in no order, and its eigenvectors as columns of length one. Both are complex." "abs(eig([[0, -1], [1, 0]])[0])" => "f32[2] [1.0, 1.0]",
        Arrays(|op, a| factored(op, a, true, |a| a.builder.push(Eig { vectors: true }, &[a]).to_vec()));
    "eigvals(a)" "The eigenvalues of `eig` alone." "sort(imag(eigvals([[0, -2], [2, 0]])))" => "f32[2] [-2.0, 2.0]",
        Arrays(|op, a| factored(op, a, true, |a| a.builder.push(Eig { vectors: false }, &[a]).to_vec()));
    "lstsq(a, b)" "The least-squares solution of `a @ x == b`; the shortest, if there are many." "round(lstsq([[1], [1]], [1, 3]), 3)" => "f32[1] [2.0]",
        Array(|op, a| system(op, a, false, |a, b| {
            let inverse = a.builder.apply(PseudoInverse, &[a]);
            let first = inverse.matmul(b);
            // One step of refinement wins back the digits that the inverse lost.
            first + inverse.matmul(b - a.matmul(first)).stop_gradient()
        }));
}

fn dot<'g>(op: &mut Operation<'_, 'g>, args: &Args) -> Result<Term<'g>> {
    let [a, b] = op.pair(Kind::Bool, args, ["a", "b"])?;
    if a.rank() == 0 || b.rank() == 0 {
        return Ok(Fold::Product.of(a, b));
    }
    let right = b.move_axis(b.rank().saturating_sub(2), 0);
    if a.dim(-1) != right.dim(0) {
        bail!(
            Shape,
            "cannot multiply {} by {}: the inner lengths {} and {} differ",
            a.ty(),
            b.ty(),
            a.dim(-1),
            right.dim(0)
        );
    }
    let (rows, columns) = (&a.shape()[..a.rank() - 1], &right.shape()[1..]);
    let flat =
        product(a.reshape(&[rows.iter().product(), a.dim(-1)]), right.reshape(&[a.dim(-1), columns.iter().product()]));
    Ok(flat.reshape(&[rows, columns].concat()))
}

fn determinant(op: &mut Operation, args: &Args) -> Result<Value> {
    ensure_matrices(args, op.floats(args, "a")?, true)?;
    let (a, dtype) = op.unrounded_floats(args, "a")?;
    op.array(a.determinant(op.tracer.is_differentiating()).convert(dtype))
}

fn eigh(tracer: &mut Tracer, args: &Args) -> Result<Value> {
    let factors = args.operate(tracer, |op| {
        let symmetry = symmetry(op, args)?;
        factored(op, args, true, |a| a.builder.push(Eigh(symmetry), &[a]).to_vec())
    })?;
    if !tracer.is_differentiating() {
        // A matrix with nothing above its diagonal is one triangle of a symmetric one.
        let is_plausible = args.operate(tracer, |op| {
            let a = op.floats(args, "a")?;
            let found = [Symmetry::differences(widened(a), a.dtype()), a.triu(1).ne(0)];
            let [differs, is_full] = found.map(|found| found.reduce(Fold::Max, &[a.rank() - 2, a.rank() - 1]));
            op.array(!(differs & is_full))
        })?;
        let warning = fault!(Value, "").hint("`eig` takes any square matrix").into_diagnostic();
        tracer.warn_at_run_time(
            &is_plausible,
            &"this matrix is not symmetric, and `eigh` reads only its lower triangle".into(),
            warning,
        )?;
    }
    Ok(factors)
}

/// The check that a derivative of this call makes, if one is being traced.
fn symmetry(op: &mut Operation, args: &Args) -> Result<Option<Symmetry>> {
    if !op.tracer.is_differentiating() {
        return Ok(None);
    }
    let (a, name) = (op.floats(args, "a")?, args.name());
    ensure_matrices(args, a, true)?;
    let size = a.dim(-1) as i64;
    let describe = move |at: i64| {
        let (row, column) = (at / size, at % size);
        format!(
            "the derivative of `{name}` needs a symmetric matrix, but this one's [{row}, {column}] and [{column}, {row}] differ"
        )
    };
    let error =
        fault!(Value, "").hint("it reads the lower triangle alone: pass `tril(a) + tril(a, -1).T`, or `(a + a.T) / 2`");
    Ok(Some(Symmetry {
        check: op.tracer.check_site(Box::new(error.into_diagnostic()), describe),
        precision: a.dtype(),
    }))
}

fn ensure_matrices(args: &Args, a: Term, is_square: bool) -> Result<()> {
    ensure_axes(a, 2, args)?;
    if is_square && a.dim(-1) != a.dim(-2) {
        bail!(Shape, "`{}` needs a square matrix, not {}", args.name(), a.ty());
    }
    Ok(())
}

/// One result comes alone, and several as a tuple.
fn factored<'g>(
    op: &mut Operation<'_, 'g>,
    args: &Args,
    is_square: bool,
    factor: impl FnOnce(Term<'g>) -> Vec<Term<'g>>,
) -> Result<Value> {
    let a = op.floats(args, "a")?;
    ensure_matrices(args, a, is_square)?;
    let rounded = |result: &Term<'g>| if result.is_complex() { *result } else { result.convert(a.dtype().real()) };
    match factor(widened(a)).iter().map(rounded).collect::<Vec<_>>()[..] {
        [only] => op.array(only),
        ref several => op.arrays(several),
    }
}

fn system<'g>(
    op: &mut Operation<'_, 'g>,
    args: &Args,
    is_square: bool,
    solve: impl FnOnce(Term<'g>, Term<'g>) -> Term<'g>,
) -> Result<Term<'g>> {
    let [a, b] = op.pair(Kind::Float, args, ["a", "b"])?;
    ensure_matrices(args, a, is_square)?;
    ensure_axes(b, 1, args)?;
    // As in NumPy, more than one axis makes `b` matrices; but vectors, one for each matrix, are taken where matrices cannot be.
    let is_vector = b.rank() == 1 || (b.shape()[..] == a.shape()[..a.rank() - 1] && b.dim(-2) != a.dim(-2));
    let right = if is_vector { b.as_column() } else { b };
    if right.dim(-2) != a.dim(-2) {
        bail!(Shape, "`{}` needs as many rows in `b` as in `a`, not {} and {}", args.name(), a.ty(), b.ty());
    }
    let [matrices, right] = align_batches(widened(a), widened(right))?;
    let solution = solve(matrices, right).convert(a.dtype());
    Ok(if is_vector { solution.remove_axis(solution.rank() - 1) } else { solution })
}
