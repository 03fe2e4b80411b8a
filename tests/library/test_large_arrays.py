"""Past certain sizes the CPU gets other lowerings and native kernels. They must be as accurate as the plain ones."""

import jax
import numpy as np
import pytest
import scipy.special
from comparison import value_of

pytestmark = pytest.mark.usefixtures("both_ways")

RANDOM = np.random.default_rng(8)
INVERSES = [("asin", 2), ("acos", 2), ("asinh", 3), ("acosh", 3), ("atanh", 3)]


def computed(expressions, **inputs):
    np.savez("in.npz", **inputs)
    fields = ", ".join(f"r{index}: {expression}" for index, expression in enumerate(expressions))
    value_of(
        'inputs = load("in.npz");', *(f"{name} = inputs.{name}" for name in inputs), f'save("out.npz", {{{fields}}})'
    )
    results = np.load("out.npz")
    return [results[f"r{index}"] for index in range(len(expressions))]


@pytest.mark.parametrize(
    ("name", "exact", "dtype", "units"),
    [
        ("sin", np.sin, "f4", 1),
        ("cos", np.cos, "f4", 1),
        ("tan", np.tan, "f4", 1),
        ("atan", np.arctan, "f4", 2),
        *((name, getattr(np, f"arc{name[1:]}"), dtype, units) for name, units in INVERSES for dtype in ["f4", "f8"]),
        ("log1p", np.log1p, "f4", 2),
        ("erfinv", lambda x: np.copysign(scipy.special.erfinv(x.astype("f8")), x), "f4", 5),
        ("sin", np.sin, "f8", 1),
        ("cos", np.cos, "f8", 1),
        ("log", np.log, "f8", 1),
        ("log1p", np.log1p, "f8", 2),
    ],
)
def test_functions_keep_their_last_digits(name, exact, dtype, units):
    sizes = 10.0 ** RANDOM.uniform(-30, 30, 100_000)
    near_one = 1 - 10.0 ** RANDOM.uniform(-7, 0, 50_000)
    special = [0.0, -0.0, 1, -1, np.inf, -np.inf, np.nan, np.finfo(dtype).max, np.finfo(dtype).tiny * 8]
    x = np.concatenate(
        [sizes, -sizes, near_one, -near_one, 2 - near_one, RANDOM.normal(0, 3, 100_000), special]
    ).astype(dtype)
    (got,) = computed([f"{name}(x)"], x=x)
    with np.errstate(all="ignore"):
        wanted = exact(x.astype(np.longdouble))
    finite = np.isfinite(wanted) & (wanted != 0)
    np.testing.assert_array_equal(got[~finite], wanted[~finite])
    assert np.array_equal(np.signbit(got[wanted == 0]), np.signbit(wanted[wanted == 0]))
    assert np.max(np.abs(got[finite] - wanted[finite]) / np.spacing(np.abs(got[finite]))) <= units


def test_atan2_is_within_two_units_in_every_quadrant():
    special = [0.0, -0.0, 1, -1, 3e38, -3e38, 2e-38, np.inf, -np.inf, np.nan]
    sizes = RANDOM.normal(size=200) * 10.0 ** RANDOM.uniform(-15, 15, 200)
    y, x = np.meshgrid(*[np.float32([*special, *sizes, *RANDOM.normal(size=200)])] * 2)
    (got,) = computed(["atan2(y, x)"], y=y, x=x)
    wanted = np.arctan2(y.astype("f8"), x.astype("f8"))
    np.testing.assert_allclose(got, wanted, rtol=2.0**-22, atol=np.finfo("f4").tiny)
    assert np.array_equal(np.signbit(got[~np.isnan(got)]), np.signbit(wanted[~np.isnan(got)]))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("shape", [(5000, 1), (3001, 10), (7, 33, 129), (6, 50_257)])
def test_softmax_of_rows(shape, dtype):
    x = (RANDOM.normal(size=shape) * 20).round(2).astype(dtype)
    rows = x.reshape(-1, shape[-1])
    rows[0, 0], rows[1, -1], rows[2, ::2], rows[3] = np.nan, np.inf, -np.inf, -np.inf
    spelt_out = "(e => e / sum(e, -1, true))(exp(x - max(x, -1, true)))"
    plain, logarithm, written = computed(["softmax(x)", "log_softmax(x)", spelt_out], x=x)
    with np.errstate(all="ignore"):
        shifted = (x - x.max(-1, keepdims=True)).astype(np.longdouble)
        total = np.exp(shifted).sum(-1, keepdims=True)
    unit, tiny = np.finfo(dtype).eps, np.finfo(dtype).tiny
    np.testing.assert_allclose(plain, np.exp(shifted) / total, rtol=5 * unit, atol=2 * tiny)
    np.testing.assert_allclose(logarithm, shifted - np.log(total), rtol=2 * unit, atol=4 * unit)
    np.testing.assert_allclose(written, plain, rtol=16 * unit, atol=2 * tiny)


@pytest.mark.parametrize(
    ("shape", "order", "dtype"),
    [((300, 512), (1, 0), "f4"), ((3, 7, 11, 16, 24), (0, 3, 4, 1, 2), "i8"), ((5, 37, 32, 32), (0, 2, 3, 1), "i4")],
)
def test_transposing_at_strides_that_clash_in_the_cache(shape, order, dtype):
    x = np.arange(np.prod(shape), dtype=dtype).reshape(shape)
    (got,) = computed([f"transpose(x, {order})"], x=x)
    np.testing.assert_array_equal(got, x.transpose(order))


def test_logarithms_are_exact_at_powers_of_their_base():
    twos, tens = np.arange(-120, 120), np.arange(-30, 31)
    inputs = {"a": np.float32(2.0**twos), "b": np.float32(10.0**tens), "c": 2.0**twos, "d": 10.0**tens}
    for got, wanted in zip(
        computed(["log2(a)", "log10(b)", "log2(c)", "log10(d)"], **inputs), [twos, tens] * 2, strict=True
    ):
        np.testing.assert_array_equal(got, wanted)


@pytest.mark.parametrize("shape", [(1_000_003,), (4099, 37), (53, 3, 401), (20_011, 2)])
def test_reductions_over_any_axes(shape):
    x = RANDOM.normal(size=shape).astype("f4")
    holed, counts = x.copy(), RANDOM.integers(-100, 100, shape, dtype="i4")
    holed.flat[[7, x.size - 1]] = np.nan
    for axes in {(0,), (x.ndim - 1,), tuple(range(x.ndim)), tuple(range(0, x.ndim, 2))}:
        forms = [
            "sum(x * x, {})",
            "max(holed, {})",
            "min(x, {})",
            "sum(counts, {})",
            "any(x > 3.5, {})",
            "all(x < 3.5, {})",
        ]
        total, *others = computed([form.format(axes) for form in forms], x=x, holed=holed, counts=counts)
        np.testing.assert_allclose(total, (x.astype("f8") ** 2).sum(axes), rtol=1e-6)
        wanted = [holed.max(axes), x.min(axes), counts.sum(axes), (x > 3.5).any(axes), (x < 3.5).all(axes)]
        for got, right in zip(others, wanted, strict=True):
            np.testing.assert_array_equal(got, right)


def test_a_long_sum_loses_no_digits():
    assert value_of("item(mean(full(2 ** 26, 0.1) + zeros(1)))") == pytest.approx(0.1, rel=2e-6)


@pytest.mark.parametrize("size", [65, 203, 517])
def test_cholesky_across_its_blocks(size):
    a = RANDOM.normal(size=(size, size))
    a = a @ a.T + np.eye(size)
    broken = a.copy()
    broken[-2, -2] = -1
    factor, failed = computed(["cholesky(a)", "cholesky(broken)"], a=a, broken=broken)
    np.testing.assert_allclose(factor, np.linalg.cholesky(a), atol=1e-9)
    assert np.isnan(failed).all()


@pytest.mark.parametrize(
    ("image", "kernel", "stride", "padding", "dilation"),
    [
        ((1, 3, 5000), (4, 3, 7), 3, 9, 2),
        ((1, 40, 61, 47), (9, 40, 3, 2), 1, 2, 1),
        ((3, 2, 9, 11, 13), (2, 2, 3, 1, 2), 2, 1, 2),
    ],
)
def test_convolution(image, kernel, stride, padding, dilation):
    x, k, axes = RANDOM.normal(size=image).astype("f4"), RANDOM.normal(size=kernel).astype("f4"), len(image) - 2

    def peer(x, k):
        return jax.lax.conv_general_dilated(x, k, [stride] * axes, [(padding, padding)] * axes, None, [dilation] * axes)

    ours = f"conv(x, k, {stride}, {padding}, {dilation})"
    got = computed([ours, *(f"grad({name} => sum(sin({ours})))({name})" for name in "xk")], x=x, k=k)
    slopes = jax.grad(lambda x, k: jax.numpy.sin(peer(x, k)).sum(), (0, 1))(x, k)
    for ours, wanted in zip(got, [peer(x, k), *slopes], strict=True):
        np.testing.assert_allclose(ours, wanted, atol=2e-5 * np.abs(wanted).max())
