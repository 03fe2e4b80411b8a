"""Jitted kernels, in f32 unless they say otherwise."""

from collections.abc import Iterator
from typing import Any

import jax
import numpy as np
from harness import Row
from race import Inputs, Work, normal, summarised, with_labels

LONG = normal(x=4_000_000)
SQUARE = normal(x=(2048, 2048))
ROWS = normal(x=(8192, 512))
IMAGES = normal(x=(32, 32, 32, 32), k=(64, 32, 3, 3))


def positive_definite() -> dict[str, Any]:
    inputs = normal(a=(1000, 1000), b=1000)()
    return inputs | {"a": inputs["a"] @ inputs["a"].T / 1000 + np.eye(1000, dtype=np.float32)}


def spelled(source: str, size: str, inputs: Inputs, **options: Any) -> Work:
    return Work(f"`{source}`, {size}", inputs, source, **options)


ELEMENTWISE = [
    spelled("tanh(x) * x + exp(-x * x)", "4M", LONG),
    spelled("sin(x) * x", "4M", LONG),
    spelled("sum(sin(x) * cos(2 * x + 1) + 1)", "4M", LONG),
    spelled("exp(-x * x) * cos(3 * x)", "2M f64", normal(np.float64, x=2_000_000)),
    spelled("sigmoid(x) * x", "4M", LONG),
    spelled("softplus(x)", "4M", LONG),
    spelled("abs(x) ** 1.7", "4M", LONG),
    spelled("lgamma(abs(x) + 0.5)", "4M", LONG),
    spelled("erf(x) * x", "4M", LONG),
    spelled("where(x > 0, sqrt(abs(x)), 0.1 * x)", "4M", LONG),
    spelled("x - x.T", "2000²", normal(x=(2000, 2000))),
    spelled("x[2:] - 2 * x[1:-1] + x[:-2]", "2048²", SQUARE),
]
REDUCTIONS = [
    spelled("sum(x * x)", "16M", normal(x=16_000_000)),
    spelled("sum(x, axis=0)", "2048²", SQUARE),
    spelled("var(x, axis=1)", "8192 × 512", ROWS),
    spelled("argmax(x, axis=1)", "8192 × 512", ROWS),
    spelled("logsumexp(x, axis=1)", "8192 × 512", ROWS),
    spelled("softmax(x)", "2048²", SQUARE),
    spelled("softmax(x * 0.125)", "8192 × 512", ROWS),
    Work("rows over their norms, 8192 × 512", ROWS, "x / sqrt(sum(x * x, axis=1, keepdims=true))"),
    Work(
        "standardised rows, 8192 × 512",
        ROWS,
        "(x - mean(x, axis=1, keepdims=true)) * rsqrt(var(x, axis=1, keepdims=true) + 1e-5)",
    ),
    Work("standardised columns, 200,000 × 20", normal(x=(200_000, 20)), "(x - mean(x, axis=0)) / std(x, axis=0)"),
    Work("pairwise distances, 2000 × 3", normal(p=(2000, 3)), "sum((p[:, none] - p[none]) ** 2, axis=-1) ** 0.5"),
    Work("kernel density, 2000 × 5000", normal(x=2000, y=5000), "mean(exp(-(x[:, none] - y) ** 2 / 2), axis=1)"),
    spelled("cumsum(x)", "4M", LONG),
]
ORDER = [
    spelled("sort(x)", "1M", normal(x=1_000_000)),
    spelled("argsort(x)", "1M", normal(x=1_000_000), tolerance=0),
    spelled("top_k(x, 10)", "1000 × 10,000", normal(x=(1000, 10_000)), jax="lax.top_k(x, 10)", compared="result[1]"),
    spelled("searchsorted(cumsum(x * 0 + 1), y * 1e3)", "1M in 4096", normal(x=4096, y=1_000_000)),
    spelled("x[at]", "50,000 rows of 64", with_labels(normal(x=(20_000, 64)), 50_000, 20_000)),
    Work(
        "sums by label, 100,000 rows of 32",
        with_labels(normal(x=(100_000, 32)), 100_000, 1000),
        "{ y = zeros((1000, 32)); y[at] += x; y }",
        "zeros((1000, 32)).at[at].add(x)",
    ),
]
PRODUCTS = [
    spelled("a @ b", "1024²", normal(a=(1024, 1024), b=(1024, 1024))),
    spelled("a @ b", "256²", normal(a=(256, 256), b=(256, 256))),
    spelled("a @ b", "128 × 768 × 3072", normal(a=(128, 768), b=(768, 3072))),
    spelled("a @ b.T", "512 × 384 × 512", normal(a=(512, 384), b=(512, 384))),
    spelled("a.T @ a", "20,000 × 100", normal(a=(20_000, 100))),
    spelled("a @ b", "64 of 128 × 64 × 128", normal(a=(64, 128, 64), b=(64, 64, 128))),
    spelled("a @ v", "4096²", normal(a=(4096, 4096), v=4096)),
    spelled("a @ b", "512² f64", normal(np.float64, a=(512, 512), b=(512, 512))),
    spelled("a @ b", "1024² bf16", normal(a=(1024, 1024), b=(1024, 1024)), half="a b", tolerance=1e-2),
    spelled("v @ a", "2048 × 4096 bf16", normal(v=2048, a=(2048, 4096)), half="v a", tolerance=1e-2),
    Work("3 × 3 convolution, 32 × 32 × 32²", IMAGES, 'conv(x, k, padding="same")', 'lax.conv(x, k, (1, 1), "SAME")'),
    Work("the same with a stride of 2", IMAGES, "conv(x, k, stride=2)", 'lax.conv(x, k, (2, 2), "VALID")'),
]
OTHERS = [
    spelled("cholesky(a)", "1000²", positive_definite),
    spelled("solve(a, b)", "1000²", positive_definite),
    spelled("svd(a)", "500²", normal(a=(500, 500)), compared="result[1]"),
    Work(
        "10M normal draws",
        lambda: {"n": np.int32(1)},
        "normal(10_000_000)",
        lambda n: jax.random.normal(jax.random.key(n), (10_000_000,)),
        "std(result)",
        3e-3,
    ),
]


def rows(only: str) -> Iterator[Row]:
    return summarised(ELEMENTWISE + REDUCTIONS + ORDER + PRODUCTS + OTHERS, only)
