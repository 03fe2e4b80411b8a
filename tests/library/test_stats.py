"""The `stats` module against SciPy."""

import numpy as np
import pytest
from comparison import CONSTANTS, WIDE, bindings, check, evaluate, run, table, thinned, value_of
from scipy import special, stats

IMPORT = "import stats"
USUAL = table("""
    norm(1,2); uniform(1,4); expon(0,2); gamma(2.5,0,2); chi2(3); beta(2,3); t(5); f(3,10); lognorm(0.5,0,3)
    poisson(3); binom(10,0.3)
""")
EXTREME = table("""
    gamma(0.1); gamma(1); chi2(300); beta(1,1); beta(0.7,200); t(1); t(1000); t(1e9); t(inf); f(2,5); poisson(0)
    poisson(1e-8); poisson(5000); binom(10,1); binom(0,0.5); binom(5000,0.4); binom(1000,1e-9)
""")
INVALID = table("""
    norm(0,0); norm(nan); uniform(0,-1); expon(0,-1); gamma(-1); chi2(nan); beta(1,-1); t(0); f(0,1); lognorm(0)
    poisson(-1); binom(2.5,0.5); binom(3,1.5)
""")
PROBABILITIES = np.array([1e-100, 1e-30, 1e-10, 1e-3, 0.3, 0.52, 0.9, 1 - 1e-6, 0, 1, -0.1, 1.1, np.nan])

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def frozen(source):
    return eval(source, vars(stats) | CONSTANTS)


def is_discrete(source):
    return source.startswith(("poisson", "binom"))


def upper_quantile(source, q):
    """SciPy's `isf`, except where that goes through `1 - q` and so loses the tail."""
    d = frozen(source)
    if source.startswith("f("):
        return 1 / stats.f(*d.args[::-1]).ppf(q)
    if is_discrete(source) and source not in INVALID:
        return np.where((q > 0) & (q < 1), np.argmax(d.sf(np.arange(10000)) <= q[:, None], axis=1), d.isf(q))
    return d.isf(q)


def check_functions(sources, dtype, jit):
    inputs, cases = {"q": PROBABILITIES.astype(dtype)}, {}
    q = inputs["q"].astype(float)
    for at, source in enumerate(sources):
        d = frozen(source)
        tails = [*d.ppf(q[:8]), *upper_quantile(source, q[:8])]
        inputs[f"x{at}"] = np.array([*tails, -np.inf, np.inf, np.nan, -1, 0, 0.5, 1]).astype(dtype)
        x = inputs[f"x{at}"].astype(float)
        density = "pmf" if is_discrete(source) else "pdf"
        answers = {name: getattr(d, name)(x) for name in (f"log{density}", density, "cdf", "sf")}
        if source not in INVALID:
            # SciPy has NaN for some densities at infinity.
            answers[density][x == np.inf], answers[f"log{density}"][x == np.inf] = 0, -np.inf
        cases |= {f"stats.{source}.{name}(x{at})": answer for name, answer in answers.items()}
        cases |= {f"stats.{source}.ppf(q)": d.ppf(q), f"stats.{source}.isf(q)": upper_quantile(source, q)}
    values = evaluate(list(cases), inputs, setup=IMPORT, jit=jit)
    for (source, answer), value in zip(cases.items(), values, strict=True):
        # Only a logarithm, which passes through zero, is allowed an absolute error.
        atol = 1e-14 if ".log" in source else np.finfo(dtype).tiny
        rtol = 1e-10 if dtype == np.float64 else 2e-7
        np.testing.assert_allclose(value, answer.astype(dtype), rtol, atol, err_msg=source, strict=True)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_functions_keep_their_digits_in_the_tails(dtype):
    check_functions(USUAL + EXTREME + INVALID, dtype, jit=False)


@pytest.mark.parametrize(("dtype", "start"), [(np.float32, 0), (np.float64, 2)])
def test_the_functions_compile(dtype, start):
    check_functions(thinned(USUAL, 4, start), dtype, jit=True)


def test_a_heavy_tail_goes_on_where_squares_overflow():
    values = value_of(IMPORT, "d = stats.t(1); (d.sf(1e200), d.ppf(1e-300), d.logpdf(1e200))")
    np.testing.assert_allclose(values, [1e-200 / np.pi, -1e300 / np.pi, -np.log(np.pi) - 400 * np.log(10)], 1e-12)


def test_parameters_broadcast_and_vectors_have_densities():
    cases = table("""
        stats.gamma(a, scale=a[:, none]).sf(2.0); stats.binom(7, a / 4).ppf(0.6); stats.poisson(a, 2).pmf(3)
        stats.dirichlet(a).logpdf(a / sum(a)); stats.dirichlet(a).pdf(C[:2, :] / 10)
        stats.multivariate_normal(a, C).logpdf(C); stats.multivariate_normal(a, a).pdf(C[0])
    """)
    inputs = {"a": np.array([0.5, 1.5, 3]), "C": np.array([[3, 1, 0.5], [1, 2, 0.3], [0.5, 0.3, 1]])}
    check(cases, inputs, {"stats": stats}, setup=f"{WIDE}; {IMPORT}")


def test_log_densities_are_differentiable_in_their_parameters():
    # The last point is outside some supports, and must not spoil the derivatives of the others.
    x, step = np.array([0.0, 1, 2, -1]), 1e-6
    sources = "norm(p,p) expon(-p,p) gamma(p,-p) beta(p,p,-p,9) t(p) f(p,p,-p) lognorm(p,-p) poisson(p) binom(5,p)"
    cases = []
    for source in sources.split():
        density = f"{source}.{'logpmf' if is_discrete(source) else 'logpdf'}(x)[:3]"
        up, down = (eval(density, vars(stats) | {"p": 0.7 + h, "x": x}).sum() for h in (step, -step))
        cases.append((f"grad(p => sum(stats.{density}))(f64(0.7))", (up - down) / (2 * step)))
    check(cases, {"x": x}, slack=1000, setup=IMPORT)


def fit(source, draws):
    """The p-value of a test that they come from this distribution."""
    d = frozen(source)
    if is_discrete(source):
        # Spread over the probability of each value, the draws are uniform.
        spread = np.random.default_rng(0).uniform(size=len(draws))
        return stats.kstest(d.cdf(draws) - spread * d.pmf(draws), "uniform").pvalue
    return stats.kstest(draws, d.cdf).pvalue


@pytest.mark.parametrize("jit", [False, True])
def test_the_draws_fit_their_distributions(jit):
    sources = USUAL if jit else [*USUAL, "gamma(0.1)", "beta(0.7,200)", "t(1)", "poisson(5000)", "binom(5000,0.4)"]
    calls = [f"stats.{source}.rvs(10000)" for source in sources]
    calls += ["stats.dirichlet([0.5, 2, 3]).rvs(3000)", "stats.multivariate_normal([1, 2], C).rvs(3000)"]
    inputs = {"C": np.array([[2.0, 1], [1, 3]])}
    *draws, shares, vectors = evaluate(calls, inputs, setup=f"{WIDE}; {IMPORT}; seed(1)", jit=jit)
    sources = [*sources, "beta(0.5,5)", "beta(5,0.5)", "norm(1,2**0.5)", "norm(3,7**0.5)"]
    draws += [shares[:, 0], shares[:, 1:].sum(1), vectors[:, 0], vectors.sum(1)]
    assert [source for source, x in zip(sources, draws, strict=True) if not fit(source, x) > 1e-3] == []


def test_a_draw_moves_with_its_parameter():
    slope = value_of(WIDE, IMPORT, "seed(1); grad(a => mean(log(stats.gamma(a).rvs(5000))))(2.5)")
    assert slope == pytest.approx(special.polygamma(1, 2.5), rel=0.03)


def test_what_cannot_be_drawn_or_measured_is_an_error():
    cases = {f"stats.{source}.rvs(2)": "out of its domain" for source in INVALID if source != "norm(nan)"} | {
        "stats.norm([0, 1]).rvs(3)": "shape",
        "stats.poisson(1e12).rvs(2)": "does not fit",
        "stats.dirichlet([1, 0])": "above 0",
        "stats.dirichlet([1, 2]).pdf([0.5, 0.6])": "add up to 1",
        "stats.multivariate_normal([0, 0], C)": "positive definite",
        "stats.multivariate_normal([0, 0]).pdf([1, 2, 3])": "2 components",
    }
    _, *reports = run(f"{bindings({'C': np.array([[1.0, 2], [2, 1]])})}\n{IMPORT}", *cases)
    for (source, words), report in zip(cases.items(), reports, strict=True):
        assert words in report["error"]["message"], source
        assert report["error"]["line"] == 1, source
