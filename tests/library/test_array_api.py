"""The Python array API standard, and the functions from NumPy that are composed in anvl."""

from itertools import product

import numpy as np
import pytest
from comparison import COMPLEX, DTYPES, check, difference, evaluate, run, table, thinned, value_of
from numpy_names import NUMPY

STANDARD = """
    arange asarray empty empty_like eye from_dlpack full full_like linspace meshgrid ones ones_like tril triu zeros
    zeros_like astype can_cast finfo iinfo isdtype result_type abs acos acosh add asin asinh atan atan2 atanh
    bitwise_and bitwise_left_shift bitwise_invert bitwise_or bitwise_right_shift bitwise_xor ceil clip conj copysign cos
    cosh divide equal exp expm1 floor floor_divide greater greater_equal hypot imag isfinite isinf isnan less less_equal
    log log1p log2 log10 logaddexp logical_and logical_not logical_or logical_xor maximum minimum multiply negative
    nextafter not_equal positive pow real reciprocal remainder round sign signbit sin sinh square sqrt subtract tan tanh
    trunc take take_along_axis matmul matrix_transpose tensordot vecdot broadcast_arrays broadcast_shapes broadcast_to
    concat expand_dims flip moveaxis permute_dims repeat reshape roll squeeze stack tile unstack argmax argmin
    count_nonzero nonzero searchsorted where isin unique_all unique_counts unique_inverse unique_values argsort sort
    cumulative_prod cumulative_sum max mean min prod std sum var all any diff

    cholesky cross det diagonal eig eigh eigvals eigvalsh inv matrix_norm matrix_power matrix_rank outer pinv qr slogdet
    solve svd svdvals trace vector_norm

    fft ifft fftn ifftn rfft irfft rfftn irfftn hfft ihfft fftfreq rfftfreq fftshift ifftshift
"""
# Operators spell these. Arrays are values, so `positive`, which only copies, is the array itself.
OPERATORS = """
    add subtract multiply divide floor_divide remainder pow negative positive equal not_equal less less_equal greater
    greater_equal bitwise_and bitwise_or bitwise_invert bitwise_left_shift bitwise_right_shift
"""

RANDOM = np.random.default_rng(0)
INPUTS = {
    "x": RANDOM.normal(size=(2, 3, 4)),
    "m": RANDOM.normal(size=(3, 4)),
    "v": RANDOM.normal(size=5),
    "n": RANDOM.integers(-3, 4, (3, 4)),
    "k": RANDOM.integers(0, 5, 7),
    "s": np.array(2.5),
    "e": np.zeros((0, 3)),
    "odd": np.array([[1, np.nan, -2, np.nan], [np.inf, 0, -np.inf, 3], [np.nan] * 4, [np.inf, 2, 2, 1]]),
    "long": RANDOM.normal(size=200),
    "z": RANDOM.normal(size=(3, 4)) + 1j * RANDOM.normal(size=(3, 4)),
}
WITHOUT_NANS = ["count_nonzero", "nansum", "nanmean", "nanvar", "nanstd", "nanmin", "nanmax", "nanmedian"]
CASES = table("""
    asarray((1, 2)); asarray(m, f32); empty((2, 0)); empty_like(e); logspace(0, 2); logspace(1, -3, 4, false, 2)
    logspace(v, 2, 3); logspace(0, 2, 5, base=abs(v)); logspace(0, 1j, 3); logspace(0, 1, 0); meshgrid(v, k, m[0])
    meshgrid(v, k, indexing="ij"); meshgrid(v, k, sparse=true); meshgrid(m, 2); meshgrid()
    reciprocal(odd); signbit(-0.0 * n); signbit(f16(m)); signbit(n); copysign(n, -0.0); copysign(1, f16(m))
    logical_and(n, m > 0); logical_or(n, 0); logical_xor(odd, odd.T); logical_not(z); bitwise_xor(n, 3)
    nan_to_num(f32(odd)); nan_to_num(odd, nan=1, posinf=2, neginf=-3); nan_to_num(n); nan_to_num(z + inf)
    isclose(m, m + 1e-6); isclose(odd, odd.T, equal_nan=true); isclose(ui8(k), ui8(k + 1), atol=2)
    isclose(z, z + 1e-9j); allclose(e, e); allclose(odd, odd); nanvar(odd, 0, ddof=1); nanvar(z, 0); nanmean(z)
    average(n, 0); average(m, weights=abs(m)); average(x, 1, m[:, 0], true); average(x, (2, 1), m.T, keepdims=true)
    average(m, 0, returned=true); average(z, 1, m[0], true); average(e, 1, v[:3]); percentile(x, (0, 50, 100), 1)
    percentile(n, 25, (0, 1), keepdims=true); cov(m, rowvar=false); cov(v); cov(m, n); cov(n, bias=true); cov(z)
    cov(m, ddof=9); cov(e); corrcoef(m); corrcoef(v); corrcoef(v, 0 * v); corrcoef(z)
    histogram(long); histogram(long, 5, (-1, 1)); histogram(long, (-1, 0, 0.5, 3), density=true); histogram(e)
    histogram(k, weights=k); histogram(s, 3); histogram(odd, (-inf, 0, inf)); histogram(k, (0, 1, 1, 4))
    digitize(m, (-1, 0, 1)); digitize(k, (1, 3), true); digitize(k, (3, 1)); digitize(odd, (1, 0), true)
    cumulative_sum(v); cumulative_sum(x, axis=1, include_initial=true); cumulative_sum(e, axis=0, include_initial=true)
    cumulative_prod(k, dtype=f32, include_initial=true); unravel_index(abs(n), (1, 2, 2)); unravel_index(5, (2, 3))
    unravel_index(ui8(k), (300, 300)); unravel_index(ui64(k), 7); concat((m, n), axis=1); permute_dims(x, (2, 0, 1))
    moveaxis(x, 0, -1); moveaxis(x, (0, 1), (2, 0)); unstack(x, axis=-1); unstack(e); broadcast_shapes(3, (0, 1))
    broadcast_arrays(m, m[0], 2); sliding_window_view(m, (2, 3)); sliding_window_view(x, (2, 2), (-1, -1))
    sliding_window_view(v, 0); sliding_window_view(e, 2, 1)
    average(f16(ones(70000)), weights=f16(ones(70000))) ~~ f16(1); cov(f16(arange(70000) % 2 * 4)) ~~ f16(4)
    nonzero(k > 9, size=2) ~~ (zeros(2, i64),); bincount(k, length=3) ~~ bincount(k)[:3]
    nonzero(eye(2), 3, (7, 8)) ~~ (array((0, 1, 7)), array((0, 1, 8))); nonzero(k, size=2) ~~ (nonzero(k)[0][:2],)
    where(k > 9, size=1, fill_value=3) ~~ (array([3]),)
    unique_counts(odd, size=5) ~~ [part[:5] for part in unique_counts(odd)]
""") + [
    f"{name}({arguments})"
    for name in WITHOUT_NANS
    for arguments in ["odd, 0", "f32(odd), 1, keepdims=true", "x, (0, 2)", "n", "e, 1"]
]
DATA_DEPENDENT = table("""
    nonzero(x > 0); nonzero(e); nonzero(odd); where(n); bincount(k); bincount(k, k * 0.5); bincount(k > 1)
    bincount(k[:0], minlength=2); unique_values(n) ~~ unique(n); unique_counts(n); unique_inverse(n); unique_all(n)
    unique_all(odd); unique_counts(e); unique_all(round(z)); unique_values(f32(s))
""")
REFUSED = {
    "type": "signbit(1j); nextafter([1j], 1); bincount([0.5]); finfo(i8); iinfo(f32); moveaxis([1], none, 0)",
    "shape": """
        average([[1, 2]], weights=[1, 2]); cov(ones((1, 1, 1))); nonzero(1); nonzero([1], 1, (0, 0))
        moveaxis(eye(2), (0, 0), (0, 1)); broadcast_shapes(2, 3); broadcast_shapes(-1); sliding_window_view([1], 2)
    """,
    "value": """
        average([1], weights=[0]); percentile([1], 101); histogram([nan]); histogram([1], 0); histogram([1], (2, 1))
        histogram([1], 2, 3); digitize(1, (1, 3, 2)); cumulative_sum(eye(2)); bincount([-1]); unravel_index(6, (2, 3))
        bincount([1], minlength=-1); jit(x => bincount(x, length=3))([-1]); meshgrid([1], indexing="yx")
    """,
}


def test_every_function_of_the_standard_is_there():
    names = [name for name in STANDARD.split() if name not in ["from_dlpack", *OPERATORS.split()]]
    assert [name for name, report in zip(names, run(*names), strict=True) if not report["ok"]] == []


def test_directly():
    check(CASES + DATA_DEPENDENT, INPUTS, NUMPY)


def test_compiled():
    check(thinned(CASES, 4), INPUTS, NUMPY, jit=True)


@pytest.mark.parametrize("kind", REFUSED)
def test_bad_arguments_are_refused(kind):
    cells = table(REFUSED[kind])
    kinds = [report["error"] and report["error"]["kind"] for report in run(*cells)]
    assert dict(zip(cells, kinds, strict=True)) == dict.fromkeys(cells, kind)


def test_facts_about_dtypes():
    names = [name for name in DTYPES | COMPLEX if name != "bf16"]
    kinds = ["bool", "signed integer", "unsigned integer", "integral", "real floating", "complex floating", "numeric"]
    cases = [f"can_cast({one}, {other})" for one, other in product(names, names)]
    cases += [f'isdtype({name}, "{kind}")' for name, kind in product(names, kinds)]
    cases += [f"iinfo({name}).{fact}" for name in names if "i" in name for fact in ["bits", "min", "max"]]
    cases += [
        (f"finfo({name}).{fact}", float(getattr(np.finfo(NUMPY[name]), fact)))
        for name, fact in product(["f16", "f32", "f64", "c64"], ["eps", "min", "max", "smallest_normal"])
    ]
    check(cases, {}, NUMPY, slack=0)
    assert value_of("(result_type(i8, ui8, 2), result_type(f64, 1j), result_type([1], 0.5))") == ("i16", "c128", "f32")


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_nextafter_is_exact(dtype):
    facts = np.finfo(dtype)
    a = np.array([0, 1, np.inf, facts.max, facts.tiny, facts.smallest_subnormal], dtype)
    a = np.concatenate([a, -a])
    with np.errstate(all="ignore"):
        expected = np.nextafter(a[:, None], a).view(f"i{a.itemsize}")
    (bits,) = evaluate([f"bitcast(nextafter(a[:, none], a), i{facts.bits})"], {"a": a})
    assert difference(bits, expected) is None
