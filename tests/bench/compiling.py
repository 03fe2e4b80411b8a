"""How long a first call takes, with the caches empty: against JAX, and against a tenth of the program."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from harness import Row, interleaved, session

DECODER = """fn decoder(layers, x) {
  for w in layers {
    h = nn.layer_norm(x)
    x += softmax((h @ w[0]) @ (h @ w[1]).T / 8) @ (h @ w[2])
    x += nn.gelu(nn.layer_norm(x) @ w[3]) @ w[4]
  }
  x
}"""


def decoder(layers: Any, x: Any) -> Any:
    for w in layers:
        h = jax.nn.standardize(x)
        x += jax.nn.softmax((h @ w[0]) @ (h @ w[1]).T / 8) @ (h @ w[2])
        x += jax.nn.gelu(jax.nn.standardize(x) @ w[3]) @ w[4]
    return x


def first_call(*cells: str) -> float:
    with session() as anvl:
        for cell in ("jit(x => x + 1)([1.0]);", *cells):
            report = anvl.report(cell)
    return float(report["ms"]) / 1000


def our_decoder() -> float:
    layers = "layers = map(i => map(j => normal((256, 256)), range(5)), range(8)); x = normal((64, 256))"
    return first_call("import nn", DECODER, layers, "y = jit(decoder)(layers, x)")


def their_decoder() -> float:
    layers, x = [[jnp.ones((256, 256)) for _ in range(5)] for _ in range(8)], jnp.ones((64, 256))
    jax.clear_caches()  # type: ignore[no-untyped-call]
    started = time.perf_counter()
    jax.jit(decoder)(layers, x).block_until_ready()
    return time.perf_counter() - started


def long_sum(count: int) -> float:
    return first_call(f"t = map(i => normal(16), range({count}))", "y = jit(t => reduce((a, b) => a + b, t))(t)")


def unrolled_search(count: int) -> float:
    search = "jit fn f(t, x) { for w in t { x = tanh(x * w); if sum(x) > 100 { return x } }; -x }"
    return first_call(f"t = map(i => normal(16), range({count}))", search, "y = f(t, ones(16))")


def rows(_: str) -> Iterator[Row]:
    ours, theirs = interleaved([our_decoder, their_decoder], 3)
    yield Row("an 8-layer decoder, against JAX", ours, theirs)
    growing: list[tuple[str, Callable[[int], float], int]] = [
        ("the sum of a tuple of 4,000 arrays, over 400", long_sum, 400),
        ("300 unrolled turns with a `return`, over 30", unrolled_search, 30),
    ]
    for name, seconds, size in growing:
        large, small = interleaved([partial(seconds, count) for count in (10 * size, size)], 3)
        yield Row(name, large, small)
