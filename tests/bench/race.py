"""Times a jitted function against the same under `jax.jit`: in a loop of calls, and with one call a cell."""

import re
import statistics
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import jax.scipy.special
import numpy as np
from harness import Row, Timer, assert_equal, interleaved, session, timer

RANDOM = np.random.default_rng(0)
NAMES = vars(jax.scipy.special) | vars(jax.nn) | vars(jnp) | vars(jnp.linalg)
NAMES |= {"true": True, "none": None, "lax": jax.lax, "lgamma": jax.lax.lgamma, "rsqrt": jax.lax.rsqrt}
NAMES |= {"f32": jnp.float32, "bf16": jnp.bfloat16}

type Inputs = Callable[[], dict[str, Any]]


@dataclass
class Work:
    name: str
    inputs: Inputs
    anvl: str
    jax: Callable[..., Any] | str | None = None
    """By default `anvl`, read as Python."""
    compared: str = "result"
    """What is checked, in both languages."""
    tolerance: float = 1e-3
    setup: str = "none"
    """A cell to run first."""
    half: str = ""
    """The inputs that become bf16."""


def normal(dtype: type = np.float32, /, **shapes: int | tuple[int, ...]) -> Inputs:
    return lambda: {name: RANDOM.standard_normal(shape).astype(dtype) for name, shape in shapes.items()}


def with_labels(inputs: Inputs, shape: int | tuple[int, ...], classes: int) -> Inputs:
    return lambda: inputs() | {"at": RANDOM.integers(0, classes, shape, np.int32)}


def after_pauses(run: Timer) -> Timer:
    """As in a REPL, where the threads have gone to sleep since the last cell."""

    def paused() -> float:
        time.sleep(0.01)
        return run()

    return lambda: statistics.median(paused() for _ in range(3))


def in_python(source: str, names: Iterable[str]) -> Callable[..., Any]:
    function: Callable[..., Any] = eval(
        f"lambda {', '.join(names)}: {re.sub(r'(\w+) =>', r'lambda \1:', source)}", NAMES
    )
    return function


def measure(work: Work) -> Row:
    inputs = work.inputs()
    names, peer = ", ".join(inputs), work.jax or work.anvl
    with jax.enable_x64(any(x.dtype == np.float64 for x in inputs.values())), session() as anvl:
        jitted = jax.jit(in_python(peer, inputs) if isinstance(peer, str) else peer)
        arrays = [jnp.asarray(x, jnp.bfloat16 if name in work.half.split() else None) for name, x in inputs.items()]
        for name, array in inputs.items():
            anvl.put(name, array)
        for name in work.half.split():
            anvl.report(f"{name} = bf16({name})")
        anvl.report(work.setup)
        anvl.report(f"jit fn f({names}) = {work.anvl}")
        held = [None]

        def call() -> None:
            held[0] = jax.block_until_ready(jitted(*arrays))  # type: ignore[no-untyped-call]

        def cell() -> float:
            return float(anvl.report(f"result = f({names})")["ms"]) / 1000

        # Each batch of calls takes about a twentieth of a second.
        counts = [max(1, round(0.05 / min(run(), run(), run()))) for run in (cell, timer(call))]
        loops = [anvl.timer(f"result = f({names})", counts[0]), timer(call, counts[1])]
        ours, theirs, our_cell, their_call = interleaved([*loops, after_pauses(cell), after_pauses(timer(call))], 5)
        expected = np.asarray(in_python(work.compared, ["result"])(held[0]), float)
        assert_equal(work.name, anvl.get(f"f64({work.compared})"), expected, work.tolerance)
    return Row(work.name, ours, theirs, in_cell=our_cell / their_call)


def summarised(everything: Iterable[Work], only: str) -> Iterator[Row]:
    rows = []
    for work in everything:
        if only in work.name:
            rows.append(measure(work))
            yield rows[-1]
    summaries: list[tuple[str, Callable[[list[float]], float]]]
    summaries = [("median", statistics.median), ("worst", max)]
    for name, summary in summaries:
        in_cell = summary([row.in_cell or 0 for row in rows])
        yield Row(name, summary([row.ratio for row in rows]), 1, unit="", in_cell=in_cell)
