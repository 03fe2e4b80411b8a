"""Runs the cases, the manual's examples, a check of Ctrl-C and the benchmark on a GPU.

It needs the binary, Python, and JAX with its CUDA plugin: no network, and no CPU plugin. So what each cell shows is
held against the stored text, with room for another device's rounding.
"""

import argparse
import math
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
NUMBER = re.compile(r"(?<![\w.])([-+]?(?:\d+\.\d*(?:e[-+]?\d+)?|\d+e[-+]?\d+))")
# These show what only the CPU has, or what the terminal draws otherwise than the tests do.
NOT_COMPARABLE = re.compile(
    r"^# .*(compiles|buffers|tables|no-device)|cap=|:mem|:hlo|:rust|:cache|:devices|:quit|exit\(|cpu|shard|replicate"
    r"|e-31\d|e-4\d|picture:|^picture ",
    re.MULTILINE,
)
DIAGNOSTIC = re.compile(r"^(?:error|warning)\[\w+\]", re.MULTILINE)


def transcripts() -> Iterator[tuple[str, str]]:
    for path in sorted((ROOT / "tests/cases").glob("*.cases")):
        for case in re.split(r"^== ", path.read_text(), flags=re.MULTILINE)[1:]:
            title, _, text = case.partition("\n")
            yield f"{path.name}: {title}", text
    for path in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]:
        for number, text in enumerate(re.findall(r"```(?:anvl|text)\n(>> .*?)```", path.read_text(), re.DOTALL), 1):
            yield f"{path.relative_to(ROOT)}: example {number}", text


def are_alike(shown: str, stored: str) -> bool:
    ours, theirs = NUMBER.split(shown), NUMBER.split(stored)
    words = [["".join(text.split()) for text in parts[::2]] for parts in (ours, theirs)]
    numbers = zip(ours[1::2], theirs[1::2], strict=False)
    return words[0] == words[1] and all(
        math.isclose(float(a), float(b), rel_tol=1e-3, abs_tol=1e-5) for a, b in numbers
    )


def difference(command: list[str], transcript: str, folder: str) -> str | None:
    cells = re.findall(r"^>> (.*(?:\n\.\. .*)*)", transcript, re.MULTILINE)
    arguments = [word for cell in cells for word in ("-e", cell.replace("\n.. ", "\n"))]
    ran = subprocess.run([*command, *arguments], cwd=folder, capture_output=True, text=True, timeout=600)
    stored = re.sub(r"^(>> |\.\. |# |  hint: |(error|warning)\[).*", "", transcript, flags=re.MULTILINE)
    if DIAGNOSTIC.findall(ran.stderr) == DIAGNOSTIC.findall(transcript) and are_alike(ran.stdout, stored):
        return None
    return f"{transcript}\n-- it showed:\n{ran.stdout}{ran.stderr}"


def interruption(command: list[str]) -> str | None:
    """A compiled loop prints as it runs, stops at once, and leaves the device fit for a compile."""
    loop = 'jit fn long(x) { print("running");  for i in range(10 ** 12) { x = sin(x) }; x };  long(ones(2))'
    cells = ["-e", loop, "-e", "item(sum(ones((6, 1)) @ ones((1, 7))))"]
    with subprocess.Popen([*command, *cells], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert process.stdout
        first = process.stdout.readline()
        time.sleep(0.5)
        process.send_signal(signal.SIGINT)
        try:
            shown, errors = process.communicate(timeout=30)
        except subprocess.TimeoutExpired:
            process.kill()
            return "it was still running 30 s after the interrupt"
    return None if first + shown == "running\n42.0\n" and "as written" not in errors else first + shown + errors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--only", default="", help="only the cases whose titles hold this, and no benchmark")
    flags = parser.parse_args()
    binary = str(flags.binary.resolve())
    command = [binary, "--keep-going", f"--device={flags.device}"]
    # The binary looks for JAX's plugin in the first Python on the path.
    os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    if subprocess.run([*command, "-e", "ones(1).device"]).returncode:
        sys.exit(1)
    chosen = [(title, text) for title, text in transcripts() if flags.only in title]
    comparable = [(title, text) for title, text in chosen if not NOT_COMPARABLE.search(text)]
    with tempfile.TemporaryDirectory() as folder:
        faults = {title: difference(command, text, folder) for title, text in comparable}
    faults["Ctrl-C"] = interruption(command)
    failed = [f"== {title}\n{fault}" for title, fault in faults.items() if fault]
    print(*failed, sep="\n")
    print(f"{len(faults) - len(failed)} of {len(faults)} agree; {len(chosen) - len(comparable)} are of the CPU only")
    sys.stdout.flush()
    # JAX would else take most of the memory, and round a product's operands to ten bits.
    fair = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "JAX_DEFAULT_MATMUL_PRECISION": "highest"}
    env = {**os.environ, **fair, "HF_HUB_OFFLINE": "1", "ANVL_REPL": binary, "ANVL_BENCH_DEVICE": flags.device}
    sections = [] if flags.only else ["kernels", "programs", "loops"]
    statuses = [subprocess.run([sys.executable, ROOT / "tests/bench/main.py", name], env=env) for name in sections]
    sys.exit(bool(failed) or any(status.returncode for status in statuses))


if __name__ == "__main__":
    main()
