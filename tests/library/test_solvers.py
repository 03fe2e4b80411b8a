"""The solvers of the `optim` and `ode` modules, against NIST's certified values and closed forms."""

import tomllib
from pathlib import Path

import numpy as np
import pytest
from comparison import WIDE, decode, run, value_of

NIST = tomllib.loads(Path(__file__).with_name("nist_strd.toml").read_text())
IMPORTS = "import optim; import ode"
ROSENBROCK = "x => sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)"
# Compiling a solver takes longer than running a small problem as written.
AS_WRITTEN = ["--no-jit"]


def reports_of(cells, flags=AS_WRITTEN):
    return run(f"{WIDE}; {IMPORTS}", *cells, flags=flags)[1:]


def check_values(cases, flags=AS_WRITTEN, tolerance=1e-5):
    for (source, answer), report in zip(cases.items(), reports_of(cases, flags), strict=True):
        assert (report["error"], report["warnings"]) == (None, []), source
        np.testing.assert_allclose(decode(report["value"]), answer, tolerance, tolerance / 100, err_msg=source)


def check_fits(names, starts, flags):
    cells = {}
    for name in names:
        data = "; ".join(f"{column} = f64({values})" for column, values in NIST[name]["data"].items())
        for start in starts:
            fit = f"optim.least_squares(b => {NIST[name]['residuals']}, f64({NIST[name]['starts'][start]}))"
            cells[name, start] = f"{data}; {fit}"
    for (name, start), report in zip(cells, reports_of(cells.values(), flags), strict=True):
        assert (report["error"], report["warnings"]) == (None, []), (name, start)
        result = decode(report["value"])
        assert result["success"]
        np.testing.assert_allclose(result["x"], NIST[name]["certified"], 1e-6, err_msg=f"{name}, {start}")
        assert 2 * result["cost"] == pytest.approx(NIST[name]["squares"], rel=1e-6)


@pytest.mark.parametrize("start", [0, 1])
def test_least_squares_meets_the_certified_values(start):
    assert len(NIST) == 27
    check_fits(NIST, [start], AS_WRITTEN)


def test_least_squares_compiles():
    check_fits(["MGH10"], [0, 1], [])


def test_minimize_compiles_and_keeps_the_dtypes_of_a_tree():
    result = value_of(IMPORTS, f"optim.minimize(p => ({ROSENBROCK})(p.x) + (p.y - 3) ** 2, {{x: [-1.2, 1], y: 0}})")
    assert result["success"]
    assert (result["x"]["x"].dtype, type(result["x"]["y"])) == (np.float32, float)
    np.testing.assert_allclose([*result["x"]["x"], result["x"]["y"]], [1, 1, 3], 1e-3)


def test_answers_do_not_depend_on_scale():
    check_values(
        {
            "optim.minimize(x => 1e12 + (x - 3) ** 2, 0).x": 3,
            "optim.minimize(x => 1e-20 * (x - 3) ** 2, 0).x": 3,
            "optim.minimize(x => (x - 3e20) ** 2, 1e20).x": 3e20,
            "optim.minimize(x => x - log(x), 30).x": 1,
            "optim.minimize(x => sum((x - 1) ** 2 * [1e-6, 1e8]), [0, 0]).x": [1, 1],
            "optim.least_squares(x => x[0] + x[1] - [1, 2, 3], [0, 0]).x": [1, 1],
            "optim.least_squares(x => x * x, [1]).x": [0],
            "optim.cg([[2.0, 1], [1, 3]], [3e-100, 4e-100]) * 1e100": [1, 1],
            "optim.cg(x => [1e-8, 1e8] * x, [1, 1], M=x => x / [1e-8, 1e8])": [1e8, 1e-8],
        }
    )


def test_a_search_that_does_not_converge_says_so():
    cells = [
        f"optim.minimize({ROSENBROCK}, [-1.2, 1], maxiter=3)",
        "optim.minimize(x => -x * x, 1)",
        "optim.minimize(log, 1)",
        "optim.minimize(x => 1e20 + x, 0)",
        "optim.least_squares(x => 1 / x + 1, [1])",
        "optim.least_squares(x => exp(x) - 2, [20], maxiter=3)",
    ]
    for source, report in zip(cells, reports_of(cells), strict=True):
        assert not decode(report["value"])["success"], source
        assert ["did not converge" in warning["message"] for warning in report["warnings"]] == [True], source


@pytest.mark.parametrize(("flags", "step"), [(AS_WRITTEN, 1), ([], 7)])
def test_what_has_no_answer_is_an_error(flags, step):
    cases = [
        ("optim.cg([[1.0, 2], [-2, 1]], [1, 0])", "did not converge in 120"),
        ("optim.cg([[1.0, 2], [2, 1]], [1, 0])", "positive definite"),
        ("optim.cg([[1.0, 0], [0, 0]], [1, 1])", "positive definite"),
        ("optim.cg(x => x, [1, inf])", "finite"),
        ("optim.minimize(log, -1)", "not finite"),
        ("optim.least_squares(log, [-1])", "not finite"),
        ("ode.solve((t, y) => -1e9 * (y - cos(t)), 1, [0, 2], max_steps=100)", "stiff"),
        ("ode.solve((t, y) => y * y, 1, [0, 2])", "blow up"),
        ("ode.solve((t, y) => y, 1, [0, 2, 1])", "rise or fall"),
        ("ode.solve((t, y) => [1, 2], 1, [0, 1])", "a slope like"),
    ][::step]
    for (source, words), report in zip(cases, reports_of([source for source, _ in cases], flags), strict=True):
        assert words in report["error"]["message"], source


def test_derivatives_are_those_of_the_exact_answer():
    cg = "s => sum(optim.cg(x => ([1, 2] + s) * x, [1, 1] * s))"
    check_values(
        {
            f"grad({cg})(1.0)": 1 / 4 + 2 / 9,
            f"jacobian({cg})(1.0)": 1 / 4 + 2 / 9,
            f"hessian({cg})(1.0)": -2 / 8 - 4 / 27,
            # These start at the answer, so the iterations have no derivative to give.
            "grad(c => optim.minimize(x => exp(x) - c * x, log(2)).x)(2.0)": 1 / 2,
            "grad(c => optim.minimize(x => exp(x) - c * x, log(2)).fun)(2.0)": -np.log(2),
            "grad(c => optim.least_squares(x => x * x - c, [2]).x[0])(4.0)": 1 / 4,
            "grad(grad(c => optim.least_squares(x => x * x - c, [2]).x[0]))(4.0)": -1 / 32,
        }
    )


def test_equations_have_their_closed_forms():
    check_values(
        {
            "ode.solve((t, y) => cos(t), 0, [0, 1, 1, 20])": np.sin([0, 1, 1, 20]),
            "ode.solve((t, y) => {x: y.v, v: -y.x}, {x: 1, v: 0}, [0, -3]).v": [0, np.sin(3)],
            "imag(ode.solve((t, y) => 1j * y, 1 + 0j, [0, 1]))": [0, np.sin(1)],
            "ode.solve((t, y) => y, 1, [0])": [1],
        }
    )


def test_a_solution_is_differentiable_in_all_that_it_depends_on():
    decay = "p => ode.solve((t, y) => -p[0] * y, p[1], p[2:])[-1]"
    check_values({f"grad({decay})([0.5, 2, 0, 2])": np.array([-4, 1, 1, -1]) / np.e}, flags=[])


def test_derivatives_are_right_where_the_solution_is_at_rest():
    check_values(
        {
            "grad(k => ode.solve((t, y) => k - 50 * y, 0, [0, 10])[-1])(0.0)": 1 / 50,
            "jacobian(y0 => ode.solve((t, y) => sin(y), y0, [0, 3])[-1])(0.0)": np.exp(3),
            "grad(k => ode.solve((t, y) => k * cos(t), 0, [0, 10])[-1])(0.0)": np.sin(10),
        },
        flags=[],
    )
