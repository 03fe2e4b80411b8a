"""FFTs, `eig`, `expm` and `unique`, against the faster of NumPy or SciPy and JAX."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import jax.scipy.linalg
import numpy as np
import scipy.fft
import scipy.linalg
from harness import Row, assert_equal, interleaved, session, timer

type Function = Callable[[Any], Any]


@dataclass
class Work:
    name: str
    function: str
    x: Any
    eager: Function
    traced: Function
    calls: int


def measure(work: Work) -> Row:
    with jax.enable_x64(), session() as anvl:
        anvl.put("x", work.x)
        x, call = jnp.asarray(work.x), f"{work.function}(x)"
        if work.function == "eig":
            # Eigenvalues come in no order.
            assert_equal(work.name, anvl.get(f"sort(abs({call}[0]))"), np.sort(abs(work.eager(work.x)[0])), 1e-9)
        else:
            assert_equal(work.name, anvl.get(call), work.eager(work.x), 1e-5)
        timers = [
            anvl.timer(f"y = {call}", work.calls),
            timer(lambda: work.eager(work.x), work.calls),
            timer(lambda: jax.tree.leaves(work.traced(x))[0].block_until_ready(), work.calls),
        ]
        for warm_up in timers:
            warm_up()
        ours, eager, traced = interleaved(timers, 5)
        return Row(work.name, ours, min(eager, traced))


def rows(only: str) -> Iterator[Row]:
    random = np.random.default_rng(0)

    def signal(*shape: int) -> Any:
        return random.normal(size=shape) + 1j * random.normal(size=shape)

    fft, fft2, matrix = jax.jit(jnp.fft.fft), jax.jit(jnp.fft.fft2), random.normal(size=(256, 256))
    labels = random.integers(0, 10_000, 1_000_000, np.int32)
    everything = [
        Work("fft, 2²⁰ c64", "fft", signal(2**20).astype(np.complex64), scipy.fft.fft, fft, 5),
        Work("fft, 2²⁰ c128", "fft", signal(2**20), scipy.fft.fft, fft, 3),
        Work("rfft, 2²⁰ f64", "rfft", random.normal(size=2**20), scipy.fft.rfft, jax.jit(jnp.fft.rfft), 3),
        Work("fft2, 512² c128", "fft2", signal(512, 512), scipy.fft.fft2, fft2, 10),
        Work("fft, prime length 100,003 c128", "fft", signal(100_003), scipy.fft.fft, fft, 5),
        Work("eig, 256² f64", "eig", matrix, np.linalg.eig, jax.jit(jnp.linalg.eig), 1),
        Work("expm, 256² f64", "expm", matrix / 4, scipy.linalg.expm, jax.jit(jax.scipy.linalg.expm), 3),
        Work("unique, 10⁶ i32 with 10⁴ distinct", "unique", labels, np.unique, jnp.unique, 1),
        Work("unique, 10⁶ f64, all distinct", "unique", random.normal(size=1_000_000), np.unique, jnp.unique, 1),
    ]
    yield from (measure(work) for work in everything if only in work.name)
