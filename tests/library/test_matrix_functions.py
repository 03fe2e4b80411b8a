"""Functions of matrices, general eigenvalues, and complex linear algebra."""

import numpy as np
import pytest
import scipy.linalg
from comparison import WIDE, check, evaluate, table, thinned

SETUP = f"""{WIDE}
    fn h(x) = conj(x).mT
    fn ordered(w) = take_along_axis(w, argsort(w.real + 0.1 * w.imag), -1)
    fn from_svd(x) {{ u, s, vt = svd(x); k = s.shape[-1]; (u[..., :k] * s[..., none, :]) @ vt[..., :k, :] }}
    fn from_qr(x) {{ q, r = qr(x, mode="complete"); q @ r }}
    fn from_eigh(x) {{ w, q = eigh(x); (q * w[..., none, :]) @ h(q) }}
    fn from_eig(x) {{ w, q = eig(x); (q * w[..., none, :]) @ inv(q) }}
"""
NAMES = vars(np) | vars(np.linalg)
NAMES |= {
    "expm": scipy.linalg.expm,
    "cho_solve": scipy.linalg.cho_solve,
    "solve_triangular": scipy.linalg.solve_triangular,
    "h": lambda x: x.conj().mT,
    "ordered": lambda w: np.take_along_axis(w + 0j, np.argsort(w.real + 0.1 * w.imag), -1),
}
WAYS = [("f4", True), ("f8", False), ("c8", False), ("c16", True)]


def matrices(dtype):
    random = np.random.default_rng(1)
    shapes = {"a": (2, 4, 4), "b": (2, 4, 3), "tall": (2, 5, 3), "wide": (3, 5), "v": (4,), "w": (3,), "e": (0, 0)}
    parts = [1, 1j] if np.dtype(dtype).kind == "c" else [1]
    inputs = {name: random.normal(size=(*shape, len(parts))) @ parts for name, shape in shapes.items()}
    inputs["a"] += 2 * np.eye(4)[::-1]
    inputs["spd"] = inputs["a"] @ inputs["a"].conj().mT + np.eye(4)
    inputs["flat"] = np.outer([1, 2, 4, 0], inputs["w"])
    return {name: array.astype(dtype) for name, array in inputs.items()}


@pytest.mark.usefixtures("both_ways")
@pytest.mark.parametrize(("dtype", "jit"), WAYS)
def test_functions_of_matrices(dtype, jit):
    cases = table("""
        matrix_transpose(b); diagonal(tall); diagonal(tall, offset=-3); diagonal(wide, offset=1)
        diagonal(wide, offset=9); diagonal(e); diagonal(tall, 1, 2, 0) ~~ tall.diagonal(1, 2, 0)
        diagonal(wide, offset=-4); vecdot(b, w); vecdot(a, a[0], axis=-2); vecdot(e, e); tensordot(a, a[0])
        tensordot(w, v, axes=0); tensordot(b, wide, axes=1); tensordot(b, tall, axes=((0, 2), (0, 2)))
        tensordot(a, b, axes=(1, 1)); tensordot(e, e); cross(b, w); cross(wide, wide[::-1], axis=0); kron(b, wide)
        kron(v, wide); kron(v[0], w); kron(e, wide); vector_norm(b); vector_norm(b, axis=(0, 2), keepdims=true, ord=1)
        vector_norm(b, axis=1, ord=-inf); vector_norm(flat, ord=0); vector_norm(v[0]); vector_norm(e)
        vector_norm(b, ord=3); matrix_norm(b); matrix_norm(b, ord="nuc"); matrix_norm(b, ord=-2, keepdims=true)
        matrix_norm(wide, ord=inf); svdvals(tall); eigvalsh(spd); matrix_rank(tall); matrix_rank(flat); matrix_rank(v)
        matrix_rank(0 * a); matrix_rank(a, 2); matrix_rank(a, rtol=0.5); matrix_rank(a, [1, 3]); pinv(tall); pinv(wide)
        pinv(flat, 1e-5); pinv(a, rtol=0.5); pinv(e); pinv(0 * wide); pinv(0 * wide, 0.1); pinv(a, [0.1, 0.5])
        cond(tall); cond(a, 1); cond(a, "fro"); cond(a, -2); cond(0 * a); cond(0 * a, 1); cond(a, -inf)
        cho_solve((cholesky(spd[0]), true), v); cho_solve((h(cholesky(spd[0])), false), b[0])
        cho_solve((cholesky(spd), true), b) ~~ solve(spd, b); cho_solve((cholesky(spd), true), v) ~~ solve(spd, v)
        matrix_power(a, 0); matrix_power(a, 1); matrix_power(a, 5); matrix_power(a, -2); matrix_power(e, 2)
        expm(a); expm(a / 100); expm(-9 * spd); expm(a - h(a)); expm(0 * a); expm(e); expm(a[:, :1, :1])
        vmap(expm)(a) ~~ expm(a); vmap(pinv)(b) ~~ pinv(b); vmap(cond)(a) ~~ cond(a)
        vmap(matrix_rank)(b) ~~ matrix_rank(b)
    """)
    cases = thinned(cases, 4, WAYS.index((dtype, jit)))
    check(cases, matrices(dtype), NAMES, slack=10, setup=SETUP, jit=jit)


@pytest.mark.usefixtures("both_ways")
@pytest.mark.parametrize(("dtype", "jit"), WAYS[2:])
def test_complex_factorisations(dtype, jit):
    cases = table("""
        solve(a, b); solve(a, v); solve(a.real, v); solve(a, v.real); inv(a); det(a); det(a[:, :2, :2])
        det(a[0, :3, :3]); det(0 * a); slogdet(a); slogdet(0 * a); cholesky(spd); abs(qr(tall)[0]); abs(qr(wide)[1])
        qr(tall)[1]; from_qr(tall) ~~ tall; from_qr(wide) ~~ wide; from_qr(flat) ~~ flat; from_svd(tall) ~~ tall
        from_svd(wide) ~~ wide; abs(svd(wide, full_matrices=false)[2]); from_svd(flat) ~~ flat; eigh(spd)[0]
        from_eigh(spd) ~~ spd; eigh(tril(spd))[0]; solve_triangular(spd[0], v)
        solve_triangular(a[0], v, lower=true, trans=1); solve_triangular(a[0], v, unit_diagonal=true)
        lstsq(b[0], v) ~~ lstsq(b[0], v)[0]; inv(e); det(e); cholesky(e); eigh(e); svd(e); qr(e); inv(a[:0])
        solve(a, b[..., :0]); vmap(det)(a) ~~ det(a); vmap(x => solve(x, v))(a) ~~ solve(a, v)
    """)
    check(thinned(cases, 2, jit), matrices(dtype), NAMES, slack=10, setup=SETUP, jit=jit)


@pytest.mark.usefixtures("both_ways")
@pytest.mark.parametrize(("dtype", "jit"), WAYS)
def test_general_eigenvalues(dtype, jit):
    cases = table("""
        ordered(eigvals(a)); from_eig(a) ~~ a + 0j; vector_norm(eig(a)[1], axis=1) ~~ ones((2, 4), a.real.dtype)
        eig(e) ~~ (zeros(0, e.dtype) + 0j, e + 0j); eigvals(a[:0]) ~~ a[:0, 0] + 0j; from_eig(0 * a) ~~ 0j * a
        from_eig(a[:, :1, :1]) ~~ a[:, :1, :1] + 0j; ordered(eigvals(triu(a))); from_eig(triu(a)) ~~ triu(a) + 0j
        ordered(vmap(eigvals)(a)) ~~ ordered(eigvals(a)); eigvals(nan * a) ~~ a[:, 0] * complex(nan, nan)
        ordered(eigvals(1e30 * a)) / 1e30 ~~ ordered(eigvals(a)); from_eig(a[:, :2, :2]) ~~ a[:, :2, :2] + 0j
    """)
    check(thinned(cases, 2, jit), matrices(dtype), NAMES, slack=10, setup=SETUP, jit=jit)


def test_hard_matrices():
    random = np.random.default_rng(2)
    scales = 10.0 ** np.arange(-8, 9, 4)
    inputs = {
        "large": random.normal(size=(90, 90)),
        "cycle": np.roll(np.eye(6), 1, 0),
        "skewed": random.normal(size=(5, 5)) * scales / scales[:, None],
        "jordan": np.eye(4) + np.eye(4, k=1),
        "steep": np.array([[1, 1e8], [0, -1]]),
        "rates": np.array([[-1e4, 1e4], [1e-2, -1e-2]]),
    }
    cases = table("""
        ordered(eigvals(large)); from_eig(large) ~~ large + 0j; from_eig(cycle) ~~ cycle + 0j; ordered(eigvals(skewed))
        eigvals(jordan) ~~ ones(4, complex); abs(eig(jordan)[1]); from_eig(eye(3)) ~~ eye(3) + 0j
        from_eig(1j * cycle) ~~ 1j * cycle; expm(steep); expm(rates); expm(jordan); expm(large / 4); expm(skewed)
        expm([[1, 2], [3, 4]]); expm([[nan, 0], [0, 1]]) ~~ full((2, 2), nan); expm([[-1e300]]); expm([[800]])
    """)
    check(cases, inputs, NAMES, setup=SETUP)


@pytest.mark.parametrize("dtype", ["f8", "c16"])
def test_derivatives_agree_with_differences(dtype):
    sources = table("""
        expm(x); expm(9 * (x - h(x))); ordered(eigvals(x)); from_eig(x); abs(eig(x)[1]) ** 4; pinv(x[:, :3]); cond(x)
        matrix_power(x, -3); cho_solve((cholesky(x @ h(x)), true), v); det(x); slogdet(x)[0]; slogdet(x)[1]; solve(x, v)
        svdvals(x); eigvalsh(x + h(x)); from_eigh(x + h(x)); qr(x)[1]; qr(x)[0]; kron(x, x); vecdot(x, x[0]); eig(x)[1]
        expm(0 * x)
    """)
    sources = thinned(sources, 2, dtype == "f8") + (["pinv(x, 1e-9)"] if dtype == "f8" else [])
    cases = []
    for source in sources:
        f = f"(x => sum(sin(real((1 + 2j) * {source}) / 9)))"
        cases += [f"real(sum(grad({f})(a[0]) * a[1]))", f"({f}(a[0] + 1e-6 * a[1]) - {f}(a[0] - 1e-6 * a[1])) / 2e-6"]
    found = evaluate(cases, matrices(dtype), SETUP)
    wrong = {
        source: (slope, rise)
        for source, slope, rise in zip(sources, found[::2], found[1::2], strict=True)
        if isinstance(slope, Exception) or slope != pytest.approx(rise, 1e-5, 1e-7)
    }
    assert wrong == {}


@pytest.mark.parametrize("jit", [False, True])
def test_complaints(jit):
    cases = {
        "eigh(a)": "`eig` takes any square matrix",
        "eigvalsh(a + a.mT)": "not symmetric",
        "eig(b)": "square",
        "expm(b)": "square",
        "cross(v, v)": "vectors of 3",
        "vecdot(v, w)": "one length",
        "tensordot(a, b)": "cannot sum",
        "matrix_power(a, 0.5)": "must be an integer",
        "cho_solve(a, v)": "takes a pair",
    }
    found = dict(zip(cases, map(str, evaluate(list(cases), matrices("c16"), jit=jit)), strict=True))
    assert {source: text for source, text in found.items() if cases[source] not in text} == {}
