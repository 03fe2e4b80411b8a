"""Starts the program on several devices: in one process, or one on each rank."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = str(Path(os.environ.get("ANVL_REPL", ROOT / "target/release/anvl-repl")).resolve())
MPIEXEC = str(Path(sys.executable).with_name("mpiexec"))
# A kept executable would hide a change to how collectives are rewritten for ranks, which comes after its key.
ENVIRONMENT = {**os.environ, "ANVL_CACHE_SIZE": "0"}


def in_one_process(devices):
    return [PROGRAM, f"--cpu-devices={devices}"]


def on_ranks(ranks, *flags):
    return [MPIEXEC, *flags, "-n", str(ranks), PROGRAM, "--mpi"]


def reports(command, cells, folder, env=ENVIRONMENT):
    arguments = ["--json", "--keep-going", *(word for cell in cells for word in ("-e", cell))]
    ran = subprocess.run([*command, *arguments], cwd=folder, env=env, capture_output=True, text=True, timeout=300)
    lines = ran.stdout.splitlines()
    assert len(lines) == len(cells) and not ran.stderr, (cells[len(lines) :][:1], ran.stdout[-300:], ran.stderr[:3000])
    return [json.loads(line) for line in lines]


class Session:
    """One that is given its cells as the test goes."""

    def __init__(self, command):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        self.process = subprocess.Popen([*command, "--no-tables", "--keep-going"], env=ENVIRONMENT, text=True, **pipes)
        self.run("devices();")
        family = [psutil.Process(self.process.pid), *psutil.Process(self.process.pid).children(recursive=True)]
        ours = [process for process in family if process.exe() == PROGRAM]
        self.ranks = sorted(ours, key=lambda process: process.environ().get("PMI_RANK"))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in [*self.ranks, self.process]:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.communicate()

    def send(self, *cells):
        print(*cells, sep="\n", file=self.process.stdin, flush=True)

    def read_until(self, word):
        lines = []
        while word not in (line := self.process.stdout.readline()):
            assert line, (lines, self.process.stderr.read())
            lines.append(re.sub(r"anvl\[\d+\]> |compiled .*\n", "", line))
        return "".join(lines)

    def run(self, *cells):
        """What the cells show on standard output."""
        self.send(*cells, 'print("over")')
        return self.read_until("over")

    def next_error(self):
        while not (line := self.process.stderr.readline()).startswith("error"):
            assert line
        return line

    def interrupt(self):
        """Every rank gets it, as from a launcher."""
        for rank in self.ranks:
            rank.send_signal(signal.SIGINT)
