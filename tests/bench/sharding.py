"""Data-parallel work against JAX's, on the same number of CPU devices."""

import multiprocessing
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from harness import BINARY, ROOT, Row, assert_equal, interleaved, session, timer
from jax import grad, lax, nn
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from race import Inputs, normal, with_labels

SOURCE = """import nn, optim
fn digit_loss(p, x, y) = nn.cross_entropy(relu(x @ p[0]) @ p[1], y)
jit fn notebook(x, at, w1, w2) {
  adam, p = optim.adam(1e-2), (w1 / 8, w2 / 8)
  state = adam.init(p)
  for i in range(200) { p, state = adam.step(p, grad(digit_loss)(p, x, at), state) }
  digit_loss(p, x, at)
}
jit fn mlp_step(x, at, w1, w2, w3) {
  g = grad(p => nn.cross_entropy(relu(relu(x @ p[0] * 0.05) @ p[1] * 0.05) @ p[2] * 0.05, at))((w1, w2, w3))
  (w1 - 100 * g[0], w2 - 100 * g[1], w3 - 100 * g[2])
}
jit fn logistic_gradient(x, y, w) = grad(w => mean(softplus(-sign(y) * (x @ w))))(w)
jit fn diffusion(x) { for i in range(100) { x = x + 0.2 * (roll(x, 1, axis=0) + roll(x, -1, axis=0) - 2 * x) }; x }"""


def cross_entropy(logits: Any, at: Any) -> Any:
    return -jnp.mean(jnp.take_along_axis(nn.log_softmax(logits), at[:, None], axis=1))


def notebook(x: Any, at: Any, w1: Any, w2: Any) -> Any:
    def loss(p: Any) -> Any:
        return cross_entropy(nn.relu(x @ p[0]) @ p[1], at)

    def adam(turn: Any, state: Any) -> Any:
        p, mean, square = state
        g, first, second = grad(loss)(p), 1 - 0.9 ** (turn + 1), 1 - 0.999 ** (turn + 1)
        mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, mean, g)
        square = jax.tree.map(lambda s, g: 0.999 * s + 0.001 * g * g, square, g)
        p = jax.tree.map(lambda p, m, s: p - 1e-2 * m / first / (jnp.sqrt(s / second) + 1e-8), p, mean, square)
        return p, mean, square

    blank = (jnp.zeros_like(w1), jnp.zeros_like(w2))
    return loss(lax.fori_loop(0, 200, adam, ((w1 / 8, w2 / 8), blank, blank))[0])


def mlp_step(x: Any, at: Any, w1: Any, w2: Any, w3: Any) -> Any:
    g = grad(lambda p: cross_entropy(nn.relu(nn.relu(x @ p[0] * 0.05) @ p[1] * 0.05) @ p[2] * 0.05, at))((w1, w2, w3))
    return w1 - 100 * g[0], w2 - 100 * g[1], w3 - 100 * g[2]


def logistic_gradient(x: Any, y: Any, w: Any) -> Any:
    return grad(lambda w: jnp.mean(nn.softplus(-jnp.sign(y) * (x @ w))))(w)


def diffusion(x: Any) -> Any:
    return lax.fori_loop(0, 100, lambda _, x: x + 0.2 * (jnp.roll(x, 1, 0) + jnp.roll(x, -1, 0) - 2 * x), x)


def digits() -> dict[str, Any]:
    rows = np.loadtxt(ROOT / "notebooks/data/digits.csv", np.int32, delimiter=",")[:1500]
    return {"x": (rows[:, :64] / 16).astype(np.float32), "at": rows[:, 64]} | normal(w1=(64, 64), w2=(64, 10))()


@dataclass
class Work:
    name: str
    twin: Callable[..., Any]
    inputs: Inputs
    """Those whose names start with `w` are replicated, and the others sharded."""
    tolerance: float = 1e-3


WORKS = [
    Work("the notebook's training, 200 steps", notebook, digits, 0.1),
    Work(
        "MLP step, 784-512-512-10, batch 1024",
        mlp_step,
        with_labels(normal(x=(1024, 784), w1=(784, 512), w2=(512, 512), w3=(512, 10)), 1024, 10),
    ),
    Work("logistic gradient, 100,000 × 100", logistic_gradient, normal(x=(100_000, 100), y=100_000, w=100)),
    Work("diffusion, 1024², 100 turns", diffusion, normal(x=(1024, 1024))),
]


def measure(work: Work, label: str, command: list[str]) -> Row:
    inputs, mesh = work.inputs(), Mesh(np.array(jax.devices("cpu")), ("d",))
    specs = {name: PartitionSpec() if name[0] == "w" else PartitionSpec("d") for name in inputs}  # type: ignore[no-untyped-call]
    arrays = {name: jax.device_put(array, NamedSharding(mesh, specs[name])) for name, array in inputs.items()}
    call, jitted = (
        f"result = {work.twin.__name__}({', '.join(f'{name}={name}' for name in inputs)})",
        jax.jit(work.twin),
    )

    def peer() -> Any:
        return jax.block_until_ready(jitted(**arrays))  # type: ignore[no-untyped-call]

    with session(command) as anvl:
        anvl.folder.joinpath("source.anvl").write_text(SOURCE)
        anvl.report(":load source.anvl")
        for name, array in inputs.items():
            anvl.put(name, array)
            anvl.report(f"{name} = {'replicate' if name[0] == 'w' else 'shard'}({name})")
        anvl.report(call)
        assert_equal(work.name, anvl.get("tree_leaves(result)[0]"), jax.tree.leaves(peer())[0], work.tolerance)
        calls = max(1, round(0.2 / timer(peer)()))
        ours, theirs = interleaved([anvl.timer(call, calls), timer(peer, calls)])
        return Row(f"{work.name}, {label}", ours, theirs)


def on_devices(count: int, only: str) -> list[Row]:
    jax.config.update("jax_num_cpu_devices", count)  # type: ignore[no-untyped-call]
    commands = {f"{count} devices": [BINARY, f"--cpu-devices={count}"]}
    if count == 2:
        commands["2 ranks"] = [str(Path(sys.executable).with_name("mpiexec")), "-n", "2", BINARY, "--mpi"]
    return [measure(work, label, command) for label, command in commands.items() for work in WORKS if only in work.name]


def rows(only: str) -> Iterator[Row]:
    # JAX takes its number of devices once in a process.
    for count in (2, 4):
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            yield from pool.apply(on_devices, (count, only))
