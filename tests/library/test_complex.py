"""Complex values against NumPy, and their derivatives against JAX."""

import numpy as np
import pytest
from comparison import check, run, table, thinned
from jax_names import check_against_jax
from numpy_names import NUMPY

RANDOM = np.random.default_rng(0)


def normal(*shape):
    return RANDOM.normal(size=shape) + 1j * RANDOM.normal(size=shape)


CUTS = [complex(x, zero) for x in (-2, 2) for zero in (0.0, -0.0)] + [2j, complex(-0.0, 2)]
INPUTS = {
    "z": normal(3, 4),
    "w": normal(4),
    "c": normal(3, 4).astype("c8"),
    "m": RANDOM.normal(size=(3, 4)),
    "n": RANDOM.integers(1, 4, (3, 4)),
    # Both sides of the branch cuts, and sizes at which plain formulas overflow.
    "edge": np.array([*CUTS, 1e-20 + 1e-20j, 1e150 + 1e150j, 800 + 1j, 1 + 800j, -800 + 1j]),
    "odd": np.array([complex(np.inf, 0), complex(np.nan, 1), complex(1, np.inf), 0]),
}
FUNCTIONS = """
    abs sign square sqrt rsqrt exp expm1 log log1p log2 log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh
    atanh real imag conj angle round
"""
REDUCTIONS = "sum prod mean var std any all norm cumsum cumprod diff"
CASES = [
    *(f"{name}({x})" for name in FUNCTIONS.split() for x in ["z", "c", "edge"]),
    *(f"{name}({x})" for name in REDUCTIONS.split() for x in ["z", "c, axis=0", "z[:0]"]),
    *(
        f"{a} {operator} {b}"
        for operator in ["+", "-", "*", "/", "**", "=="]
        for a, b in [("z", "w"), ("n", "z"), ("c", "2"), ("f32(m)", "1j"), ("c", "m"), ("(1 + 2j)", "(3 - 1j)")]
    ),
    *table("""
        isnan(odd); isinf(odd); isfinite(odd); abs(odd); -z; z ** -1; edge ** 0; edge / edge; round(z, 1); z @ w
        c @ c.T; z @ m.T; dot(w, w); outer(w, w); einsum("ij,j", z, w); trace(z); diag(w); tril(z); z.real; m.imag
        z.nbytes; angle(m, true); where(m > 0, 1j, m); concatenate((z, m)); pad(z, 1); z[1, ::-1]; eye(2, dtype=c64)
        full(2, 1j); array((1, 2j)); linspace(0, 1j, 3); c64(n); c128(c); astype(z, bool); complex(m, m)
    """),
]


def test_directly():
    check(CASES, INPUTS, NUMPY)


def test_compiled():
    check(thinned(CASES, 5), INPUTS, NUMPY, jit=True)


def test_numbers():
    functions = [name for name in FUNCTIONS.split() if name != "round"]
    check([(f"{name}(0.5 - 2j)", NUMPY[name](np.complex128(0.5 - 2j)).item()) for name in functions], {})


def test_derivatives_follow_jax():
    functions = [name for name in FUNCTIONS.split() if name not in ("round", "sign")]
    cases = [f"grad(y => sum(real({name}(y) * w)))(w)" for name in [*functions, "prod", "var", "norm", "cumprod"]]
    cases += table("""
        grad(y => sum(abs(z @ y)))(w); grad(y => sum(imag(exp(1j * y) / z)))(m)
        jvp(y => abs(y) * y ** y, (w,), (z[0],))
    """)
    check_against_jax(thinned(cases, 4, start=2), INPUTS)


@pytest.mark.parametrize("form", ["{}", "jit(() => {})()"])
def test_they_have_no_order_and_do_not_become_real(form):
    cells = table("z < 1; max(z); sort(z); argmax(z); maximum(z, 1); clip(z, 0, 1); floor(z); z % 2; f64(z); float(1j)")
    cells = [form.format(cell) for cell in [*cells, "(x => { x[0] = z[0]; x })(zeros(2))"]]
    _, *reports = run("z = [1j, 2]", *cells)
    assert [report["error"] and report["error"]["kind"] for report in reports] == ["type"] * len(cells)
