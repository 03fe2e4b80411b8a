"""What is paid around the kernels: starting, dispatching, compiling a statement, and running a notebook."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import nbformat
import numpy as np
from harness import BINARY, ROOT, Row, assert_equal, interleaved, session, timer
from jupyter_client.manager import KernelManager
from nbclient import NotebookClient

FIRST_RESULT = """
import jax, jax.numpy as jnp
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
print(jax.jit(lambda x: x * x + 1)(jnp.array([1.0, 2.0])).tolist())
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""

FIRST_STATEMENT = """
import time, numpy, jax.numpy as jnp
z = jnp.asarray(numpy.linspace(0, 1, 1000, dtype="float32")).block_until_ready()
started = time.perf_counter()
total = float(jnp.sum(jnp.tanh(z) * z + jnp.exp(-z * z)))
print(time.perf_counter() - started, total)
"""


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def starting() -> Iterator[Row]:
    cell = "jit(x => x * x + 1)([1.0, 2.0])"
    commands = [partial(output_of, BINARY, "-e", cell), partial(output_of, sys.executable, "-c", FIRST_RESULT)]
    assert all("[2.0, 5.0]" in command() for command in commands)
    ours, theirs = interleaved([timer(command) for command in commands])
    yield Row("start to first jitted result, cache warm", ours, theirs)
    with session(ANVL_CACHE_DIR=os.environ["ANVL_CACHE_DIR"]) as anvl:
        anvl.report(cell)
        peak = Path(f"/proc/{anvl.process.pid}/status").read_text().split("VmHWM:")[1].split()[0]
    yield Row("peak RSS of that", int(peak) * 1024, int(commands[1]().split()[-1]) * 1024, unit="B")


def dispatching() -> Iterator[Row]:
    start, calls = np.linspace(0, 1, 100, dtype=np.float32), 10_000
    steps = [
        ("cached jitted call in a host loop", "y = f(y)", jax.jit(lambda y: y * 0.5 + 1)),
        (
            "un-jitted `y = sin(y) * 0.5 + y * 0.25 + 1`",
            "y = sin(y) * 0.5 + y * 0.25 + 1",
            lambda y: jnp.sin(y) * 0.5 + y * 0.25 + 1,
        ),
    ]
    for name, statement, step in steps:

        def loop(step: object = step) -> jax.Array:
            assert callable(step)
            y = jnp.asarray(start)
            for _ in range(calls):
                y = step(y)
            return y.block_until_ready()

        with session() as anvl:
            anvl.put("y", start)
            anvl.report("jit fn f(y) = y * 0.5 + 1")
            ours, theirs = interleaved([anvl.timer(statement, calls), timer(loop)])
            assert_equal(name, anvl.get("y"), loop())
        yield Row(name, ours, theirs / calls)


def first_statement() -> Row:
    totals = []

    def ours() -> float:
        with session() as anvl:
            anvl.put("z", np.linspace(0, 1, 1000, dtype=np.float32))
            report = anvl.report("sum(tanh(z) * z + exp(-z * z))")
        totals.append(report["value"]["data"][0])
        return float(report["ms"]) / 1000

    def theirs() -> float:
        seconds, total = output_of(
            "env", "-u", "JAX_COMPILATION_CACHE_DIR", sys.executable, "-c", FIRST_STATEMENT
        ).split()
        totals.append(float(total))
        return float(seconds)

    times = interleaved([ours, theirs], rounds=5)
    assert_equal("the first statement", totals, [totals[0]] * len(totals))
    return Row("first run of un-jitted `sum(tanh(z) * z + exp(-z * z))`, cache empty", times[0], times[1])


def notebooks(folder: Path) -> Row:
    shutil.copytree(ROOT / "notebooks/data", folder / "data")

    def run_all(path: Path) -> None:
        notebook = nbformat.read(path, as_version=4)  # type: ignore[no-untyped-call]
        NotebookClient(notebook, resources={"metadata": {"path": folder}}).execute(stderr=subprocess.DEVNULL)

    runs = [
        timer(partial(run_all, ROOT / path))
        for path in ("notebooks/2-classifier.ipynb", "tests/bench/classifier_jax.ipynb")
    ]
    interleaved(runs, rounds=1)
    ours, theirs = interleaved(runs, rounds=3)
    return Row("restart and run all of the classifier notebook", ours, theirs)


def kernel_times(name: str) -> tuple[float, float]:
    """From its start to its first reply, and a trivial cell's round trip."""
    started = time.perf_counter()
    manager = KernelManager(kernel_name=name)
    manager.start_kernel(stderr=subprocess.DEVNULL)
    client = manager.client()
    client.start_channels()
    client.kernel_info(reply=True, timeout=60)
    first_reply = time.perf_counter() - started
    client.wait_for_ready()
    client.execute_interactive("x = [1.0, 2.0]", output_hook=lambda _: None)
    round_trip = timer(lambda: client.execute_interactive("1 + 1", output_hook=lambda _: None), 200)()
    client.stop_channels()
    manager.shutdown_kernel(now=True)
    return first_reply, round_trip


def kernels() -> Iterator[Row]:
    ours, theirs = np.median([[kernel_times(name) for name in ("anvl", "python3")] for _ in range(5)], axis=0)
    yield Row("Jupyter: start to first reply, against ipykernel", ours[0], theirs[0])
    yield Row("Jupyter: a trivial cell with tables, against ipykernel", ours[1], theirs[1])


def rows(_: str) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        output_of(BINARY, "kernel", "install", "--prefix", folder)
        os.environ["JUPYTER_PATH"] = f"{folder}/share/jupyter"
        os.environ["ANVL_CACHE_DIR"] = f"{folder}/anvl"
        os.environ["JAX_COMPILATION_CACHE_DIR"] = f"{folder}/jax"
        yield from starting()
        yield from dispatching()
        yield first_statement()
        yield notebooks(Path(folder))
        yield from kernels()
