"""Plain loops under `jit`, with their checks and polls, against hand-written `lax` loops."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from harness import Row, assert_equal, interleaved, session, timer
from jax import lax

RECURRENCE = """jit fn f(x, n) {
  for i in range(n) { x = 0.999 * x + 1 / (1 + x * x) }
  x
}"""

MANDELBROT = """jit fn f(c, n) {
  fn escape(a, b) {
    x = 0 * a; y = 0 * a; k = array(0)
    while k < n and x * x + y * y < 4 {
      x, y = x * x - y * y + a, 2 * x * y + b
      k += 1
    }
    k
  }
  vmap(escape)(c[0], c[1])
}"""

HEAT = """jit fn f(u, n) {
  for i in range(n) {
    u[1:-1, 1:-1] += 0.2 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * u[1:-1, 1:-1])
  }
  u
}"""


def recurrence(x: Any, n: int) -> Any:
    return lax.fori_loop(0, n, lambda _, x: 0.999 * x + 1 / (1 + x * x), x)


def mandelbrot(c: Any, n: int) -> Any:
    def escape(a: Any, b: Any) -> Any:
        def goes_on(s: Any) -> Any:
            return (s[2] < n) & (s[0] * s[0] + s[1] * s[1] < 4)

        def turn(s: Any) -> Any:
            return s[0] * s[0] - s[1] * s[1] + a, 2 * s[0] * s[1] + b, s[2] + 1

        return lax.while_loop(goes_on, turn, (0 * a, 0 * a, 0))[2]

    return jax.vmap(escape)(c[0], c[1])


def heat(u: Any, n: int) -> Any:
    def turn(_: Any, u: Any) -> Any:
        inner = u[1:-1, 1:-1]
        return u.at[1:-1, 1:-1].set(inner + 0.2 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * inner))

    return lax.fori_loop(0, n, turn, u)


def measure(name: str, code: str, function: Callable[[Any, int], Any], start: Any, turns: int) -> Row:
    peer = partial(jax.jit(function), jnp.asarray(start), turns)
    with session() as anvl:
        anvl.put("start", start)
        anvl.report(code)
        # Single points of the Mandelbrot set are chaotic, so the means are compared.
        assert_equal(name, anvl.get(f"mean(abs(f(start, {turns})))"), jnp.abs(peer()).mean())
        ours, theirs = interleaved([anvl.timer(f"f(start, {turns})", 1), timer(lambda: peer().block_until_ready())])
    return Row(name, ours, theirs)


def rows(_: str) -> Iterator[Row]:
    plane = np.stack(np.meshgrid(np.linspace(-2, 0.6, 400), np.linspace(-1.2, 1.2, 400))).reshape(2, -1)
    yield measure("scalar recurrence, 10M turns", RECURRENCE, recurrence, np.float32(0.5), 10_000_000)
    yield measure("Mandelbrot, 400², 200 turns", MANDELBROT, mandelbrot, plane.astype(np.float32), 200)
    yield measure(
        "heat equation, 256², 2000 turns", HEAT, heat, np.random.default_rng(0).random((256, 256), np.float32), 2000
    )
