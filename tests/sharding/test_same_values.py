"""Random programs give the same values sharded and not. `ANVL_SEEDS=100..900` tries other programs."""

import os
import random
import re

import numpy as np
import pytest
from launching import PROGRAM, in_one_process, on_ranks, reports

# Each makes a matrix like `A` and `B`. Small whole numbers stay whole in the exact ones, so any dtype can take them.
EXACT = [
    "(A + B)",
    "(A * B % 7)",
    "where(A > B, A, 1)",
    "A[::-1]",
    "A[:, ::-1]",
    "roll(A, 2, axis=AXIS)",
    "sort(A, axis=AXIS)",
    "take_along_axis(A, argsort(B, axis=AXIS), axis=AXIS)",
    "(cumsum(A, axis=AXIS) % 9)",
    "(sum(A, axis=AXIS, keepdims=true) % 5 + B)",
    "(max(A, axis=AXIS, keepdims=true) - B)",
    "(astype(argmin(A, axis=AXIS, keepdims=true), B.dtype) + B)",
    "where(any(A > 3, axis=AXIS, keepdims=true), B, 2)",
    "where(all(A < 4), B, 2)",
    "reshape(A.T, x.shape)",
    "reshape(flatten(A)[::-1], x.shape)",
    "concatenate((A, B), axis=0)[1::2]",
    "concatenate((A[:, 1:], B[:, :1]), axis=1)",
    "pad(A, 1)[2:, :-2]",
    "stack((A, B), axis=AXIS).sum(axis=AXIS)",
    "A[arange(len(x)) * 2 % len(x)]",
    "A[:, i32(B[0]) % x.shape[1]]",
    "(A[len(x) // 2] + B)",
    "(A[:, -1:] + B[-1:])",
    "windowed(A, B)",
    "written(A, arange(len(x)) // 2, B)",
    "written(A, len(x) - 1, B[0])",
    "added(A, i32(B[:, 0]) % len(x), y)",
    "(A @ (B.T @ y % 3) % 5)",
    "((A @ B.T % 3) @ y % 5)",
    "(triu(A) + astype(randint(x.shape, 0, 3), x.dtype))",
    "looped(A, B)",
    "scan((c, row) => ((c + row) % 5, c), zeros_like(y[0]), A)[1]",
    "vmap((a, b) => a * max(b) % 7)(A, B)",
    "chosen(A, B)",
    "astype(searchsorted(arange(5), i32(A)), x.dtype)",
    "astype(top_k(A, 1)[1], x.dtype) + B",
]
ROUNDED = [
    "tanh(A + B)",
    "(sin(A) * lgamma(abs(B) + 1))",
    "softmax(A, axis=AXIS)",
    "(A - mean(B, axis=AXIS, keepdims=true))",
    "(A * normal(x.shape, dtype=x.dtype))",
    "(A / (1 + var(B)))",
    "(prod(cos(A), axis=AXIS, keepdims=true) + B)",
    "real(fft(A, axis=AXIS))",
    "abs(A + 1j * B)",
    "solve(y.T @ y + eye(x.shape[1], dtype=x.dtype), A.T).T",
    "(svd(A)[1][0] + B)",
    "vmap(a => solve(outer(a, a) + eye(len(a), dtype=a.dtype), a))(tanh(A))",
    'conv(A[:, none], ones((1, 1, 3), dtype=x.dtype), padding="same")[:, 0]',
    'conv(A[none, none], ones((1, 1, 3, 3), dtype=x.dtype), padding="same")[0, 0]',
    "grad(a => sum(tanh(a @ y.T) ** 2))(A / 9)",
    "grad(a => sum(swung(a, y) ** 2))(A)",
    "jvp(a => cumsum(sin(a), axis=AXIS), (A,), (B,))[1]",
    "grad(a => sum(sort(a, axis=AXIS) * y))(A + normal(x.shape, dtype=x.dtype))",
    "grad(a => nn.cross_entropy(a, i32(y[:, 0]) % x.shape[1]))(A)",
    "gammainc(abs(A) + 1, abs(B))",
]
HELPERS = """
import nn
fn written(a, at, b) { a[at] = b;  a }
fn added(a, at, b) { a[at] += b;  a }
fn windowed(a, b) {
  n = (len(a) + 3) // 4
  for i in range(len(a) - n + 1) { a[i:i + n] = b[i:i + n] % 3 + a[:n] % 2 }
  a
}
fn looped(a, b) { for i in range(3) { a = (roll(a, 1, axis=0) + b * sum(a[0])) % 5 };  a }
fn chosen(a, b) = if sum(a) > sum(b) { a[::-1] } else { b + 1 }
fn swung(a, b) { for i in range(4) { a = sin(a) + mean(a * b, axis=0) / 9 };  a }
"""


def expression(draw, forms, depth):
    if depth == 0:
        return draw.choice(["x", "y"])
    form = draw.choice(forms).replace("AXIS", draw.choice("01"))
    return re.sub(r"\b[AB]\b", lambda _: f"({expression(draw, forms, draw.randrange(depth))})", form)


def program(seed):
    draw = random.Random(seed)
    dtype = draw.choice(["f32", "f32", "f64", "f64", "i32", "i8", "bf16"])
    # The forms take turns at the top, so that few seeds reach them all.
    top = (EXACT + ROUNDED)[seed % len(EXACT + ROUNDED)]
    dtype = dtype if top in EXACT else draw.choice(["f32", "f64"])
    body = re.sub(r"\b[AB]\b", lambda _: f"({expression(draw, EXACT, draw.randrange(3))})", top)
    shape = draw.choice([(6, 12), (7, 5), (2, 3), (1, 4), (13, 1), (12, 6), (41, 17) if dtype != "bf16" else (5, 5)])
    spreads = [draw.choice(["shard(V)", "shard(V)", "shard(V, axis=1)", "replicate(V)"]) for _ in "xy"]
    x, y = (spread.replace("V", f"{dtype}(randint({shape}, 0, 5))") for spread in spreads)
    function = f"(x, y) => {body.replace('AXIS', draw.choice('01'))}"
    return f"seed({seed});  x = {x};  y = {y};  {draw.choice(['jit', ''])}({function})(x, y)"


def seeds(usual):
    return range(*map(int, os.environ["ANVL_SEEDS"].split(".."))) if "ANVL_SEEDS" in os.environ else usual


@pytest.mark.parametrize(
    ("command", "usual"),
    [(in_one_process(3), range(57)), (in_one_process(4), range(57, 114, 2)), (on_ranks(3), range(115, 171, 2))],
    ids=["3 devices", "4 devices", "3 ranks"],
)
def test_sharding_changes_no_value(command, usual, tmp_path):
    cells = [HELPERS, *map(program, seeds(usual))]
    faults = []
    for cell, one, many in zip(
        cells, reports([PROGRAM], cells, tmp_path), reports(command, cells, tmp_path), strict=True
    ):
        if not (one["ok"] and many["ok"]):
            faults.append(f"{cell}\n{one['error']}\n{many['error']}")
        elif cell != HELPERS:
            expected, found = one["value"], many["value"]
            tolerance = {"f64": 1e-9, "f32": 2e-4}.get(expected["dtype"], 0) * max(np.abs(expected["data"]).max(), 1)
            same_type = (expected["dtype"], expected["shape"]) == (found["dtype"], found["shape"])
            if not (same_type and np.allclose(np.array(found["data"], float), expected["data"], 0, tolerance)):
                faults.append(f"{cell}\n{expected['data'][:20]}\n{found['data'][:20]}")
    assert not faults, "\n\n".join(faults)
