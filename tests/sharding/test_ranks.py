import json
import re
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest
from launching import ENVIRONMENT, MPIEXEC, PROGRAM, ROOT, Session, in_one_process, on_ranks, reports


def run(command, **options):
    return subprocess.run(command, **{"env": ENVIRONMENT, **options}, capture_output=True, text=True, timeout=120)


def observed(report):
    used = [device["used"] for device in report["devices"]]
    return report["value"], report["stdout"], report["error"], report["warnings"], report["buffers"], used


@pytest.mark.parametrize("ranks", [2, 3])
def test_the_cases_show_on_ranks_what_they_do_in_one_process(ranks, tmp_path):
    text = (ROOT / "tests/cases/sharding.cases").read_text()
    cells = [cell or ":reset" for cell in re.findall(r"^(?:>> (.*)|== )", text, re.MULTILINE)]
    here, apart = (reports(command(ranks), cells, tmp_path) for command in (in_one_process, on_ranks))
    for cell, expected, found in zip(cells, here, apart, strict=True):
        assert observed(found) == observed(expected), cell


def test_three_ranks_sum_an_array_that_none_could_hold(tmp_path):
    cells = ['mem_limits(cap="48m");', "ones(24_000_000)", "x = shard(ones(24_000_000));  item(sum(x))", ":devices"]
    _, refused, summed, listed = reports(on_ranks(3), cells, tmp_path)
    assert refused["error"]["kind"] == "memory" and summed["value"] == 24_000_000
    assert [(device["used"], device["host"]) for device in summed["devices"]] == [
        (32_000_000, socket.gethostname())
    ] * 3
    assert listed["stdout"].count(socket.gethostname()) >= 3


def test_a_large_gradient_is_summed_and_its_executable_comes_back_from_disk(tmp_path):
    setup = "seed(1);  X = normal((50, 300));  w = normal((300, 101));  fn loss(w, X) = mean(tanh(X @ w / 9) ** 2)"
    cells = [setup, 'assert_close(to(jit(grad(loss))(replicate(w), shard(X)), "cpu:0"), grad(loss)(w, X), 1e-4, 1e-7)']
    env = {**ENVIRONMENT, "ANVL_CACHE_SIZE": "1g", "ANVL_CACHE_DIR": str(tmp_path)}
    for command, source in [
        (on_ranks(3), "xla"),
        (on_ranks(3), "disk"),
        (in_one_process(3), "xla"),
        (in_one_process(3), "disk"),
    ]:
        report = reports(command, cells, tmp_path, env)[1]
        assert report["ok"] and [made["source"] for made in report["compiles"] if made["name"]] == [source], report


def test_a_script_runs_once_and_gives_its_status(tmp_path):
    (tmp_path / "sum.anvl").write_text("print(sum(shard(arange(10))), args());  exit(3)")
    ran = run([*on_ranks(2), "sum.anvl", "word"], cwd=tmp_path)
    assert (ran.returncode, ran.stdout, ran.stderr) == (3, '45 ("word",)\n', "")


def test_typed_cells_get_a_prompt_and_an_error_does_not_end_them():
    ran = run([*on_ranks(2), "--no-tables"], input="nope\nlen(devices())\n")
    assert (ran.returncode, ran.stdout) == (1, "anvl[1]> anvl[2]> 2\nanvl[3]> ")


def test_idle_ranks_do_not_spin():
    with Session(on_ranks(3)) as session:
        session.run("item(sum(shard(arange(8.0))))")
        before = [sum(rank.cpu_times()[:2]) for rank in session.ranks]
        time.sleep(2)
        assert all(
            sum(rank.cpu_times()[:2]) - earlier < 0.3 for rank, earlier in zip(session.ranks, before, strict=True)
        )


def longer_copy(file, folder):
    copy = shutil.copy(file, folder)
    with open(copy, "ab") as end:
        end.write(b"\0")
    return copy


def test_a_rank_with_another_version_or_plugin_is_refused(tmp_path):
    plugin = re.search(r"/\S+\.so", run([PROGRAM, "--version"]).stdout).group()
    for second, cause in [
        ([longer_copy(PROGRAM, tmp_path), "--mpi"], "another version"),
        ([PROGRAM, "--mpi", "--plugin", longer_copy(plugin, tmp_path)], "another plugin"),
        ([PROGRAM, "--mpi", "--plugin", tmp_path / "missing.so"], "missing.so"),
    ]:
        ran = run([*on_ranks(1), "-e", "print(1)", ":", "-n", "1", *second, "-e", "print(1)"])
        assert ran.returncode == 1 and not ran.stdout and "rank 1" in ran.stderr and cause in ran.stderr, ran.stderr


def test_the_standard_abi_serves_too():
    library = Path(MPIEXEC).parents[1] / "lib/libmpi_abi.so.1"
    ran = run(
        [*on_ranks(2), "-e", "item(sum(shard(arange(4))))"], env={**ENVIRONMENT, "ANVL_MPI_LIBRARY": str(library)}
    )
    assert ran.stdout == "6\n", ran.stderr


def test_without_mpi_the_message_says_what_to_install():
    ran = run([PROGRAM, "--mpi", "-e", "1"], env={**ENVIRONMENT, "ANVL_MPI_LIBRARY": "no-such-mpi.so"})
    assert ran.returncode == 1 and "pip install mpich" in ran.stderr


def test_one_rank_without_mpi_ends_the_job():
    ran = run([*on_ranks(1), "-e", "1", ":", "-n", "1", "env", "ANVL_MPI_LIBRARY=no-such-mpi.so", PROGRAM, "--mpi"])
    assert ran.returncode == 1 and "pip install mpich" in ran.stderr


def test_a_rank_may_run_in_a_script_that_outlasts_the_others():
    ran = run([*on_ranks(1), "-e", "1", ":", "-n", "1", "sh", "-c", '"$0" --mpi; sleep 0.5; echo late', PROGRAM])
    assert (ran.returncode, ran.stdout) == (0, "1\nlate\n"), ran.stderr


def test_a_kernel_is_installed_with_its_launcher(tmp_path):
    install = [PROGRAM, "kernel", "install", "--prefix", tmp_path, "--mpi"]
    assert "--launcher" in run(install).stderr
    run([*install, "--launcher", "'my mpiexec' -n 2"])
    arguments = json.loads((tmp_path / "share/jupyter/kernels/anvl/kernel.json").read_text())["argv"]
    assert arguments == ["my mpiexec", "-n", "2", PROGRAM, "kernel", "run", "{connection_file}", "--mpi"]
