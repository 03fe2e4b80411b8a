import subprocess
import sys
from pathlib import Path

from frontend import ENDLESS, PROGRAM, TABLES, Frontend


def test_a_kernel_on_two_ranks_is_interrupted_and_shuts_down(tmp_path, monkeypatch):
    launcher = f"'{Path(sys.executable).with_name('mpiexec')}' -n 2"
    subprocess.run([PROGRAM, "kernel", "install", "--prefix", tmp_path, "--mpi", "--launcher", launcher], check=True)
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "share/jupyter"))
    with Frontend() as kernel:
        [tables] = kernel.run(f"x = shard(arange(8.0));  {ENDLESS};").contents("display_data")
        assert [device["used"] for device in tables["data"][TABLES]["devices"]] == [16, 16]
        request = kernel.start("spin(x)")
        kernel.manager.interrupt_kernel()
        assert kernel.answer(request).reply["ename"] == "interrupt"
        assert kernel.run("item(sum(x))").result == "28.0"
        process = kernel.process
    assert process.returncode == 0
