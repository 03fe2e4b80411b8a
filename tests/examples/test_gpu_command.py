import os
import subprocess
import sys
from pathlib import Path


def test_the_command_for_a_gpu_runs_on_a_cpu_with_that_lowering():
    command = [sys.executable, Path(__file__).parents[1] / "gpu.py", os.environ["ANVL_REPL"], "--device=cpu"]
    env = {**os.environ, "ANVL_LOWERING": "gpu", "ANVL_CACHE_SIZE": "0"}
    ran = subprocess.run([*command, "--only=docs/scientific.md"], env=env, capture_output=True, text=True)
    assert ran.returncode == 0 and not ran.stdout.splitlines()[-1].startswith("1 of"), ran.stdout + ran.stderr
