"""Special functions, to a relative accuracy that holds in the tails too."""

from itertools import product

import mpmath
import numpy as np
import pytest
import scipy.special
from comparison import check, evaluate, reference, table

NAMES = vars(np) | vars(scipy.special)
SIZES = np.array([0, 1e-300, 1e-30, 1e-9, 0.25, 0.5, 1, 2, 3, 37, 171, 172, 1e9, 1e200, *np.geomspace(1e-3, 200, 40)])
POINTS = np.array([*SIZES, *-SIZES, np.inf, -np.inf, np.nan])
SHARES = np.array([0, 1e-200, 1e-30, 1e-8, 0.01, 0.3, 0.5, 0.5 + 1e-12, 0.9, 1 - 1e-9, 1, -1, 2, np.nan])
PARAMETERS = [1e-10, 1e-3, 0.09, 0.5, 1, 2.5, 9.9, 10, 30, 500, 1e4]


def check_relatively(cases, inputs, tolerance, **options):
    sources, answers = zip(*((case, case) if isinstance(case, str) else case for case in cases), strict=True)
    for source, found, answer in zip(sources, evaluate(sources, inputs, **options), answers, strict=True):
        expected = reference(answer, NAMES | inputs) if isinstance(answer, str) else answer
        assert not isinstance(found, Exception), source
        # Subnormals count as zero.
        least = 1e3 * np.finfo(expected.dtype).tiny
        np.testing.assert_allclose(found, expected, tolerance, least, err_msg=source, strict=True)


def exactly(function, *arguments):
    with mpmath.workdps(60):
        return np.array([float(function(*map(mpmath.mpf, one))) for one in zip(*arguments, strict=True)])


@pytest.mark.parametrize(
    ("dtype", "tolerance", "jit"), [("f4", 3e-7, False), ("f8", 1e-12, False), ("f8", 1e-12, True)]
)
def test_functions_of_one_argument(dtype, tolerance, jit):
    cases = table(
        "ndtr(x); log_ndtr(x); gamma(x); erfcx(x); i0e(x); i1e(x); ndtri(p); logit(p); erfcinv(p); ndtr(x[:0])"
    )
    with np.errstate(over="ignore"):
        inputs = {"x": POINTS.astype(dtype), "p": SHARES.astype(dtype)}
    turns = inputs["t"] = inputs["x"][abs(inputs["x"]) < 1e10]
    exact = {"sinpi": mpmath.sinpi, "cospi": mpmath.cospi, "sinc": mpmath.sincpi}
    exact["tanpi"] = lambda x: mpmath.sinpi(x) / mpmath.cospi(x) if mpmath.cospi(x) else mpmath.sinpi(x) * mpmath.inf
    cases += [(f"{name}(t)", exactly(f, turns.astype(float)).astype(dtype)) for name, f in exact.items()]
    check_relatively(cases, inputs, tolerance, jit=jit)


@pytest.mark.parametrize("jit", [False, True])
def test_incomplete_functions_and_their_inverses(jit):
    inputs = {"a": np.array(PARAMETERS)[:, None, None], "b": np.array(PARAMETERS)[:, None], "p": SHARES}
    inputs["x"] = np.array([0, 1e-9, 0.5, 0.9, 0.999, 1, 1.1, 2, 60, np.inf, -1, np.nan])
    cases = table("""
        gammainc(a, b * x); gammaincc(a, b * x); betainc(a, b, p); betaincc(a, b, p); gammaincinv(b, p)
        gammainccinv(b, p); betaincinv(a[3:], b[3:], p[2:]); betainccinv(a[3:], b[3:], p[2:]); xlogy(x[:, none], x)
    """)
    check_relatively(cases, inputs, 1e-10, jit=jit)


def test_extreme_parameters():
    a, b = np.array(list(product([1e-300, 1e-9, 0.7, 9, 11, 1e6, 1e15], [1e-5, 3, 1e10]))).T
    x = np.array([1e-12, 1e-10, 2e-10, 1e-8])
    cases = [
        ("betaln(a, b)", exactly(lambda a, b: mpmath.log(mpmath.beta(a, b)), a, b)),
        ("betaincc(1, 1e10, x)", np.exp(1e10 * np.log1p(-x))),
        ("betaincc(1e-200, 1, x)", -np.expm1(1e-200 * np.log(x))),
        ("gammaincc(1e-200, x)", 1e-200 * scipy.special.exp1(x)),
        "gammaincc(1e10, 1e10 + 1e13 * x)",
        "betaln([0, 0, -1, -3, -0.5, -1], [0, 1, -2, 2, 3, 2])",
        "betainc([0, 1, inf, 1, -1], [1, 0, 1, inf, 1], 0.5)",
    ]
    check_relatively(cases, {"a": a, "b": b, "x": x}, 1e-11)


def test_derivatives():
    points = {
        "ndtr": (mpmath.ncdf, [-30, 0, 5]),
        "log_ndtr": (lambda x: mpmath.log(mpmath.ncdf(x)), [-1e4, -200, -40, -1, 0, 8]),
        "ndtri": (lambda p: mpmath.sqrt(2) * mpmath.erfinv(2 * p - 1), [1e-12, 0.5, 0.99]),
        "logit": (lambda p: mpmath.log(p / (1 - p)), [1e-20, 0.25, 0.5, 0.99]),
        "gamma": (mpmath.gamma, [-2.5, 0.01, 100]),
        "sinc": (mpmath.sincpi, [1e-9, 0.009, 0.011, -3]),
        "sinpi": (mpmath.sinpi, [0, 0.7, -1, 4.25]),
        "cospi": (mpmath.cospi, [1e-9, 0.5, -0.7]),
        "i0e": (lambda x: mpmath.besseli(0, x) * mpmath.exp(-abs(x)), [-2, 0.1, 50]),
        "i1e": (lambda x: mpmath.besseli(1, x) * mpmath.exp(-abs(x)), [-2, 0.1, 50]),
        "x => betaln(x, 2.5)": (lambda x: mpmath.log(mpmath.beta(x, 2.5)), [0.01, 3, 500]),
        "x => gammaincc(2.5, x)": (lambda x: mpmath.gammainc(2.5, x, regularized=True), [0.01, 3, 500]),
        "a => gammainc(a, 3)": (lambda a: mpmath.gammainc(a, 0, 3, regularized=True), [0.01, 3, 50]),
        "x => betainc(2, 3.5, x)": (lambda x: mpmath.betainc(2, 3.5, 0, x, regularized=True), [1e-9, 0.5, 0.999]),
        "b => betainc(2, b, 0.3)": (lambda b: mpmath.betainc(2, b, 0, 0.3, regularized=True), [0.01, 3, 50]),
    }
    cases = [
        (f"vmap(grad({source}))(f64({at}))", exactly(lambda x, f=f: mpmath.diff(f, x), at))
        for source, (f, at) in points.items()
    ]
    check_relatively(cases, {"unused": np.zeros(1)}, 1e-8)


def test_numbers_integers_and_edges():
    cases = table("""
        ndtri(0.3); log_ndtr(-50); gamma([1, 5]); gammainc(2, [1, 2]); sinc(0); sinc(z); xlogy(0, 0)
        xlogy([0, 2], z[1]); logit(1); grad(sinc)(0.0) ~~ 0.0; grad(y => xlogy(0, y))(0.0) ~~ 0.0
        grad(x => xlogy(x, 2))(0.0) ~~ log(2); grad(log_ndtr)(50.0) ~~ 0.0; grad(grad(sinc))(0.0) ~~ -pi ** 2 / 3
        grad(x => gammainc(1, x))(0.0) ~~ 1.0
    """)
    check(cases, {"z": np.array([0, 1 + 2j])}, NAMES)
