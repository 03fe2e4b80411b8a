"""Gradients of loops that are written plainly, against JAX with `scan` and hand-placed checkpoints."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from harness import Row, assert_equal, interleaved, session, timer
from jax import lax

REACTION = """fn laplacian(a) = roll(a, 1, 0) + roll(a, -1, 0) + roll(a, 1, 1) + roll(a, -1, 1) - 4 * a
fn loss(start) {
  u, v = start[0], start[1]
  for step in range(20000) {
    rate = u * v * v
    u, v = u + 0.05 * (0.16 * laplacian(u) - rate + 0.035 * (1 - u)), v + 0.05 * (0.08 * laplacian(v) + rate - 0.1 * v)
  }
  mean(v * v)
}"""

SOLVER = """fn slope(y, p) = stack((p[0] * y[0] - p[1] * y[0] * y[1], p[2] * y[0] * y[1] - p[3] * y[1]))
fn loss(p) {
  t, h, y = f64(0), f64(0.01), f64([10, 5])
  HEADER {
    if t >= 50 { break }
    h = minimum(h, 50 - t)
    k1 = slope(y, p)
    k2 = slope(y + 0.5 * h * k1, p)
    k3 = slope(y + 0.75 * h * k2, p)
    next = y + h * (2 * k1 + 3 * k2 + 4 * k3) / 9
    miss = h * (-5 * k1 + 6 * k2 + 8 * k3 - 9 * slope(next, p)) / 72
    error = stop_gradient(sqrt(mean(miss * miss))) / 1e-5
    if error <= 1 { t += h; y = next }
    h *= clip(0.9 * error ** (-1 / 3), 0.2, 5)
  }
  sum(y * y)
}"""


def reaction(start: Any) -> Any:
    def laplacian(a: Any) -> Any:
        return jnp.roll(a, 1, 0) + jnp.roll(a, -1, 0) + jnp.roll(a, 1, 1) + jnp.roll(a, -1, 1) - 4 * a

    def step(state: Any, _: None) -> Any:
        u, v = state
        rate = u * v * v
        du, dv = 0.16 * laplacian(u) - rate + 0.035 * (1 - u), 0.08 * laplacian(v) + rate - 0.1 * v
        return (u + 0.05 * du, v + 0.05 * dv), None

    @jax.checkpoint
    def block(state: Any, _: None) -> Any:
        return lax.scan(step, state, length=100)

    (_, v), _ = lax.scan(block, (start[0], start[1]), length=200)
    return jnp.mean(v * v)


def solver(p: Any, most: int) -> Any:
    def slope(y: Any) -> Any:
        return jnp.stack((p[0] * y[0] - p[1] * y[0] * y[1], p[2] * y[0] * y[1] - p[3] * y[1]))

    def attempt(state: Any) -> Any:
        t, h, y = state
        h = jnp.minimum(h, 50 - t)
        k1 = slope(y)
        k2 = slope(y + 0.5 * h * k1)
        k3 = slope(y + 0.75 * h * k2)
        after = y + h * (2 * k1 + 3 * k2 + 4 * k3) / 9
        miss = h * (-5 * k1 + 6 * k2 + 8 * k3 - 9 * slope(after)) / 72
        error = lax.stop_gradient(jnp.sqrt(jnp.mean(miss * miss))) / 1e-5
        grown = h * jnp.clip(0.9 * error ** (-1 / 3), 0.2, 5)
        return jnp.where(error <= 1, t + h, t), grown, jnp.where(error <= 1, after, y)

    def step(state: Any, _: None) -> Any:
        return lax.cond(state[0] >= 50, lambda state: state, attempt, state), None

    (_, _, y), _ = lax.scan(step, (0.0, 0.01, jnp.array([10.0, 5.0])), length=most)
    return jnp.sum(y * y)


def measure(name: str, code: str, loss: Callable[[Any], Any], start: Any, calls: int) -> Iterator[Row]:
    with jax.enable_x64(), session() as anvl:
        compiled = jax.jit(jax.grad(loss)).lower(start).compile()
        peer = partial(compiled, jnp.asarray(start))
        anvl.put("start", start)
        anvl.report(code.replace("\nfn loss", "; fn loss") + "; g = jit(grad(loss))")
        assert_equal(name, anvl.get("g(start)"), peer(), 1e-6)
        timers = [anvl.timer("g(start)", calls), timer(lambda: peer().block_until_ready(), calls)]
        ours, theirs = interleaved(timers, 3 if calls == 1 else 7)
        yield Row(name, ours, theirs)
        if calls == 1:
            peak = anvl.report("0")["devices"][0]["peak"]
            memory: Any = compiled.memory_analysis()
            yield Row(f"{name}: peak", peak, memory.temp_size_in_bytes, unit="B")


def rows(only: str) -> Iterator[Row]:
    noise = 0.02 * np.random.default_rng(0).random((2, 128, 128))
    fields, rates = np.array([0.5, 0.25])[:, None, None] + noise, np.array([1.1, 0.4, 0.1, 0.4])
    work: list[tuple[str, str, Callable[[Any], Any], Any, int]] = [
        ("reaction-diffusion, 128² f64, 20,000 steps", REACTION, reaction, fields, 1),
        *(
            (f"adaptive Runge-Kutta, {form}", SOLVER.replace("HEADER", header), partial(solver, most=most), rates, 20)
            for form, header, most in [
                ("at most 4,000 steps", "for step in range(4000)", 4000),
                ("at most 10,000 steps", "for step in range(10000)", 10_000),
                ("`while`, JAX at most 4,000", "while true", 4000),
            ]
        ),
    ]
    for name, code, loss, start, calls in work:
        if only in name:
            yield from measure(name, code, loss, start, calls)
