"""Fourier transforms, and sampled curves."""

import numpy as np
import pytest
from comparison import check, evaluate, table, thinned

NAMES = vars(np) | vars(np.fft) | {"f32": np.float32}
WAYS = [("f4", "c8", False), ("f8", "c16", True)]


def signals(real="f8", complex="c16"):
    random = np.random.default_rng(1)
    shapes = {"v": 8, "odd": 7, "m": (4, 6), "t": (3, 5, 18), "prime": 211, "e": (0, 4)}
    inputs = {name: random.normal(size=shape).astype(real) for name, shape in shapes.items()}
    z, w = (random.normal(size=(*shape, 2)).view("c16")[..., 0].astype(complex) for shape in [(3, 5, 4), (7,)])
    return inputs | {"z": z, "w": w, "rising": np.cumsum(random.uniform(0.2, 1, 8)).astype(real)}


@pytest.mark.usefixtures("both_ways")
@pytest.mark.parametrize(("real", "complex", "jit"), WAYS)
def test_transforms(real, complex, jit):
    cases = table("""
        fft(v); fft(prime); ifft(w); fft(z, axis=0); ifft(z, 8, 1); fft(t, 3, -2, "ortho"); ifft(t, norm="forward")
        fft(z, norm="forward"); ifft(w, norm="ortho"); fft(v[:1]); fft(e); fft(w, norm=none); fft(e, 3, 0)
        rfft(v); rfft(odd); rfft(t, axis=1); rfft(m, 9, 0, "ortho"); rfft(v, 1); rfft(e); rfft(prime)
        irfft(w); irfft(w, 7); irfft(w, 20); irfft(w, 1); irfft(z, 6, 1, "forward"); irfft(z, axis=0); irfft(v)
        hfft(w); hfft(z, 5, 0, "ortho"); hfft(w, norm="forward"); ihfft(odd); ihfft(m, 3, 0, "forward")
        fftn(z); ifftn(t, axes=(2, 0)); fftn(z, (2, 7), (0, -1), "ortho"); fftn(z, (-1, 3), (0, 1)); fftn(z, (2, 3))
        rfftn(t); rfftn(t, (4, 5), (2, 0)); irfftn(z); irfftn(z, (4, 7), (2, 1)); irfftn(z, (-1, -1), (0, 1))
        fft2(t); ifft2(z, (3, 3)); rfft2(m, norm="forward"); irfft2(z, (5, 7)); irfft2(z, axes=(1, 0))
        fftn(v, axes=(0,)); fftshift(t); ifftshift(z, 1); fftshift(z, (0, 2)); ifftshift(odd); fftshift(e)
        fftfreq(7); fftfreq(8, 0.1); rfftfreq(7, 2); rfftfreq(1); fft([1, 2, 3]); rfft([true, false]); irfft([1, 2, 3])
        vmap(x => fft(x, 4, 0))(z) ~~ fft(z, 4, 1); vmap(rfft2)(t) ~~ rfft2(t); vmap(irfft)(z) ~~ irfft(z)
    """)
    check(thinned(cases, 2, jit), signals(real, complex), NAMES, jit=jit)


def test_derivatives_of_transforms():
    # By Parseval's theorem, and since each transform is linear.
    cases = table("""
        grad(x => sum(abs(fft(x, norm="ortho")) ** 2))(v) ~~ 2 * v
        grad(x => sum(abs(ifft2(x, norm="ortho")) ** 2))(z) ~~ 2 * conj(z)
        grad(x => sum(irfft(rfft(x), 7) * odd))(odd) ~~ odd
        jacobian(x => imag(rfft(x, 6)))(v) ~~ rfft(eye(8), 6).imag.T
        jacobian(x => hfft(x, 9))(v) ~~ hfft(eye(8), 9).T
        grad(x => sum(real(fft(x) * w)))(w) ~~ fft(w)
    """)
    check(cases, signals(), NAMES)


@pytest.mark.usefixtures("both_ways")
@pytest.mark.parametrize(("real", "complex", "jit"), WAYS)
def test_curves(real, complex, jit):
    cases = table("""
        convolve(v, odd); convolve(v[:4], odd, "same"); convolve(v, odd[:3], "same"); convolve(odd, v, "valid")
        convolve(w, v); convolve(w, w, "same"); convolve([1, 2, 3], [4, 5]); convolve(v[:1], v[:1])
        convolve(v, v, "same"); convolve([true, false], [true, true]); convolve(2, v) ~~ 2 * v
        trapezoid(v); trapezoid(t, dx=0.5, axis=1); trapezoid(v, rising); trapezoid(m, m * m, axis=0); trapezoid(w)
        trapezoid(e, axis=0); trapezoid(m, rising[:4], axis=0); trapezoid([1, 2], [4, 1])
        gradient(v); gradient(m); gradient(m, 2, 0.5); gradient(t, 0.1, axis=1); gradient(v, rising); gradient(w)
        gradient(v, rising, edge_order=2); gradient(m, 2, edge_order=2); gradient(v[:2]); gradient([1, 4, 9], [0, 1, 3])
        gradient(m, rising[:6], 3, axis=(1, 0)); gradient(m, 2)
        polyval(v, m); polyval(w, v); polyval(v, w); polyval(v[:0], m); polyval([1, 2], 3); polyval(m, v[:6])
        vmap(x => convolve(x, odd))(m) ~~ stack([convolve(x, odd) for x in m]); vmap(gradient)(m) ~~ gradient(m, axis=1)
    """)
    check(thinned(cases, 2, jit), signals(real, complex), NAMES, jit=jit)


@pytest.mark.parametrize("jit", [False, True])
def test_interpolation_and_fits(jit):
    cases = table("""
        interp(3 * m, rising, v); interp(3 * m, rising, v, -9, 9); interp(rising, rising, v); interp(2, rising, v)
        interp(9 * m, v, rising, period=2.5); interp(v, rising[:7], w); interp(v, [0], [5]); interp(e, rising, v)
        interp([nan, inf, -inf], rising, v); interp([0, 1, 1.5, 2], [0, 1, 1, 2], [0, 1, 5, 6])
        interp([0, 0.5, 1, 1.5, 2], [0, 1, 2], [1, inf, 2]); interp([0.5, 1], [0, 1, 1], [0, 1, 2])
        interp([0, 0.5, 1, 1.5, 2], [0, 1, 2], [1, nan, 2]); interp([0.5], [0, 1], [inf, inf])
        interp([-1, 0.5], [-inf, 0, inf], [1, 1, 1]); interp([0.5], [0, 1], [-inf, inf])
        polyfit(rising, v, 3); polyfit(rising, v, 0); polyfit(rising[:4], m, 2); polyfit(rising, v, 2, w=rising)
        polyfit(rising[:7], w, 2); polyfit(w, odd, 2); polyfit([1, 2, 3], [2, 4, 7], 2); polyfit(1000 + rising, v, 1)
        grad(x => sum(interp(x, [0, 1, 3], [0, 2, 3])))([-1, 0.5, 2, 4]) ~~ array([0, 2, 0.5, 0])
        grad(y => sum(interp([0.25, 1], [0, 1, 1], y)))([1.0, 2, 3]) ~~ array([0.75, 0.25, 1])
        jacobian(y => polyfit(rising, y, 2))(v) ~~ polyfit(rising, eye(8), 2)
        grad(x => polyval(v, x))(odd[0]) ~~ polyval(polyder(v), odd[0])
        vmap(y => polyfit(rising[:6], y, 1))(m) ~~ polyfit(rising[:6], m.T, 1).T
        vmap(y => interp(v, rising[:6], y))(m) ~~ stack([interp(v, rising[:6], y) for y in m])
    """)
    check(thinned(cases, 2, jit), signals(), NAMES, jit=jit)


def test_complaints():
    cases = {
        "fft(v, 0)": "at least one point",
        "irfft(v[:1])": "at least one point",
        "rfft(w)": "takes real data",
        'fft(v, norm="unit")': "ortho",
        "fft2(v)": "out of range",
        "fftn(m, (2, 2), 0)": "a length for each",
        "fftfreq(0)": "at least 1",
        "convolve(v, v[:0])": "empty vector",
        "interp(1, v, v)": "does not rise",
        "polyfit([1, 1, 1], [1, 2, 3], 1)": "do not determine",
        "gradient(v, odd)": "a step or 8 points",
    }
    found = dict(zip(cases, map(str, evaluate(list(cases), signals())), strict=True))
    assert {source: text for source, text in found.items() if cases[source] not in text} == {}
