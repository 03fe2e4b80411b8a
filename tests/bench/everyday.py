"""Un-jitted work, against NumPy: everyday lines at a shape that is new to the session, k-means, and a small loop."""

import statistics
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from harness import Row, assert_equal, interleaved, session, timer

SHAPES = 15

# X is f32[n, 8], x and y are f32[n], w is f32[8], g is i32[n] below 10, and at is i32[n] below n.
LINES = [
    ("x[x > 0]", "x[x > 0]"),
    ("X[g == 3]", "X[g == 3]"),
    ("mean(x[g == 3])", "x[g == 3].mean()"),
    ("sum((x > 0) & (y < 1))", "((x > 0) & (y < 1)).sum()"),
    ("where(x > y, x, 0)", "np.where(x > y, x, 0)"),
    ("x * 2 + 1", "x * 2 + 1"),
    ("clip(x, -1, 1)", "np.clip(x, -1, 1)"),
    ("exp(-x ** 2 / 2)", "np.exp(-x ** 2 / 2)"),
    ("log(abs(x) + 1) * sin(y)", "np.log(np.abs(x) + 1) * np.sin(y)"),
    ("x[1:] - x[:-1]", "x[1:] - x[:-1]"),
    ("sum(x)", "x.sum()"),
    ("max(x) - min(x)", "x.max() - x.min()"),
    ("argmax(x)", "x.argmax()"),
    ("std(x)", "x.std()"),
    ("mean(X, axis=0)", "X.mean(axis=0)"),
    ("sum(X * X, axis=1)", "(X * X).sum(axis=1)"),
    ("argmin(X, axis=1)", "X.argmin(axis=1)"),
    ("(X - mean(X, axis=0)) / std(X, axis=0)", "(X - X.mean(axis=0)) / X.std(axis=0)"),
    ("cumsum(x)", "x.cumsum()"),
    ("sort(x)", "np.sort(x)"),
    ("y[argsort(x)]", "y[np.argsort(x, kind='stable')]"),
    ("median(x)", "np.median(x)"),
    ("x[at]", "x[at]"),
    ("X[at]", "X[at]"),
    ("X[:, 2] * y", "X[:, 2] * y"),
    ("concatenate((x, y))", "np.concatenate((x, y))"),
    ("unique(g)", "np.unique(g)"),
    ("x @ y", "x @ y"),
    ("X @ w", "X @ w"),
    ("X.T @ X", "X.T @ X"),
    ("solve(X.T @ X, X.T @ y)", "np.linalg.solve(X.T @ X, X.T @ y)"),
]

K_MEANS = """for round in range(15) {
    l = argmin(sum((X[:, none, :] - C[none, :, :]) ** 2, axis=2), axis=1)
    for k in range(8) { C[k] = mean(X[l == k], axis=0) }
}"""


def table(rows: int) -> dict[str, Any]:
    random = np.random.default_rng(rows)
    shapes = {"X": (rows, 8), "x": (rows,), "y": (rows,), "w": (8,)}
    floats = {name: random.standard_normal(shape, dtype=np.float32) for name, shape in shapes.items()}
    return floats | {
        name: random.integers(bound, size=rows, dtype=np.int32) for name, bound in (("g", 10), ("at", rows))
    }


def lines_at(rows: int, only: str) -> Iterator[Row]:
    """Each side runs all the lines at one shape, once each, and then goes on to the next shape."""
    lines = [line for line in LINES if only in line[0]]
    codes = [compile(theirs, "<line>", "eval") for _, theirs in lines]
    times = np.zeros((SHAPES, 2, len(lines)))
    with session() as anvl:
        for shape in range(SHAPES):
            names = table(rows + shape)
            for name, array in names.items():
                anvl.put(name, array)
            time.sleep(0.1)
            timed = "".join(f"r = none; t = clock(); r = {ours}; ts = append(ts, clock() - t); " for ours, _ in lines)
            anvl.report(f"ts = (); {timed}")
            times[shape, 0] = anvl.get("f64(ts)")
            time.sleep(0.1)
            names["np"] = np
            for index, code in enumerate(codes):
                started = time.perf_counter()
                result = eval(code, names)
                times[shape, 1, index] = time.perf_counter() - started
                del result
        for (ours, _), code, (own, theirs) in zip(lines, codes, np.median(times, axis=0).T, strict=True):
            assert_equal(ours, anvl.get(ours), eval(code, names))
            yield Row(f"`{ours}`, {rows:,} rows", own, theirs)


def k_means() -> Row:
    points = table(20_000)["X"]

    def theirs() -> Any:
        centres = points[:8].copy()
        for _ in range(15):
            labels = ((points[:, None, :] - centres[None, :, :]) ** 2).sum(axis=2).argmin(axis=1)
            for k in range(8):
                centres[k] = points[labels == k].mean(axis=0)
        return centres

    def ours() -> float:
        with session() as anvl:
            anvl.put("X", points)
            seconds = anvl.value(f"started = clock(); C = X[:8]; {K_MEANS}; clock() - started")
            assert_equal("k-means", anvl.get("C"), expected, 1e-2)
        return float(seconds)

    expected = theirs()
    own, peer = interleaved([ours, timer(theirs)], rounds=5)
    return Row("k-means, 20,000 × 8, 15 rounds, in a new session", own, peer)


def small_loop() -> Row:
    start, turns, statement = np.linspace(0, 1, 4, dtype=np.float32), 20_000, "y = sin(y) * 0.5 + y * 0.25 + 1"

    def theirs() -> Any:
        y = start
        for _ in range(turns):
            y = np.sin(y) * 0.5 + y * 0.25 + 1
        return y

    with session() as anvl:
        anvl.put("y", start)
        own, peer = interleaved([anvl.timer(statement, turns), timer(theirs)])
        assert_equal(statement, anvl.get("y"), theirs())
    return Row(f"`{statement}` on 4 elements, in a host loop", own, peer / turns)


def rows(only: str) -> Iterator[Row]:
    lines = [*lines_at(2000, only), *lines_at(100_000, only)]
    yield from lines
    ratios = [row.ratio for row in lines]
    yield Row("median of those", statistics.median(ratios), 1, unit="")
    yield Row("worst of those", max(ratios), 1, unit="")
    if not only:
        yield k_means()
        yield small_loop()
