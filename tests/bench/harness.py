"""What the benchmarks share: a live anvl session, interleaved timing, and rows of results."""

import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
BINARY = os.environ.get("ANVL_REPL", str(ROOT / "target/release/anvl-repl"))
DEVICE = os.environ.get("ANVL_BENCH_DEVICE", "cpu")

type Timer = Callable[[], float]


@dataclass
class Row:
    name: str
    ours: float
    peer: float
    unit: str = "s"
    in_cell: float | None = None
    """The ratio with one call a cell."""

    @property
    def ratio(self) -> float:
        return self.ours / self.peer


class Anvl:
    """An `anvl-repl --json` process that is fed cells through a pipe."""

    def __init__(self, folder: Path, env: Mapping[str, str], command: Sequence[str]) -> None:
        self.folder = folder
        self.process = subprocess.Popen(
            [*command, "--json", "--keep-going", f"--device={DEVICE}"],
            cwd=folder,
            env={**os.environ, "ANVL_CACHE_DIR": str(folder / "cache"), **env},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def report(self, cell: str) -> dict[str, Any]:
        assert self.process.stdin and self.process.stdout
        print(cell, file=self.process.stdin, flush=True)
        report: dict[str, Any] = json.loads(self.process.stdout.readline())
        assert report["ok"] and not report["warnings"], (cell, report["error"], report["warnings"])
        return report

    def value(self, cell: str) -> Any:
        return self.report(cell)["value"]

    def put(self, name: str, array: Any) -> None:
        np.save(self.folder / "in.npy", array)
        self.report(f'{name} = load("in.npy")')

    def get(self, expression: str) -> Any:
        self.report(f'save("out.npy", array({expression}))')
        return np.load(self.folder / "out.npy")

    def timer(self, statement: str, calls: int) -> Timer:
        cell = f"started = clock(); for turn in range({calls}) {{ {statement} }}; (clock() - started) / {calls}"
        return lambda: float(self.value(cell))


@contextmanager
def session(command: Sequence[str] = (BINARY,), /, **env: str) -> Iterator[Anvl]:
    with tempfile.TemporaryDirectory() as folder:
        anvl = Anvl(Path(folder), env, command)
        with anvl.process:
            yield anvl


def timer(work: Callable[[], object], calls: int = 1) -> Timer:
    def run() -> float:
        started = time.perf_counter()
        for _ in range(calls):
            work()
        return (time.perf_counter() - started) / calls

    return run


def interleaved(timers: Sequence[Timer], rounds: int = 7) -> list[float]:
    """Each timer's median, taking turns. A pause lets the threads of the one before stop spinning."""
    times: list[list[float]] = [[] for _ in timers]
    for _ in range(rounds):
        for own, run in zip(times, timers, strict=True):
            time.sleep(0.1)
            own.append(run())
    return [statistics.median(own) for own in times]


def assert_equal(name: str, ours: Any, theirs: Any, tolerance: float = 1e-3) -> None:
    """Equal up to rounding, relative to the largest element."""
    theirs = np.asarray(theirs)
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance * float(np.abs(theirs).max()), err_msg=name)
