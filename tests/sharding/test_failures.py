"""What goes wrong on one device, or on one rank, stops all of them and hangs none."""

import resource
import signal
import time

import pytest
from launching import Session, in_one_process, on_ranks

SPIN = 'jit fn spin(x) { print("running");  for i in range(10 ** 12) { x = roll(x, 1) + sum(x) * 0 }; x }'
SETUP = "x = shard(arange(8.0))"
EITHER = pytest.mark.parametrize("command", [in_one_process(3), on_ranks(3)], ids=["3 devices", "3 ranks"])


def spinning(session, argument="x"):
    session.send(f"spin({argument})")
    session.read_until("running")


@EITHER
def test_an_interrupt_stops_a_loop_and_the_variables_survive(command):
    with Session(command) as session:
        session.run(SETUP, SPIN)
        for turn, argument in enumerate(["x"] * 6 + ['to(x, "cpu:2")', 'shard(x, devices=("cpu:1", "cpu:2"))']):
            spinning(session, argument)
            time.sleep(turn / 200)
            session.interrupt()
            assert session.next_error().startswith("error[interrupt]")
            assert session.run("item(sum(x))") == "28.0\n"


def leave_room(process, room):
    limit = process.memory_info().vms + room
    resource.prlimit(process.pid, resource.RLIMIT_AS, (limit, limit))


@EITHER
def test_a_machine_that_runs_out_of_memory_says_so_and_goes_on(command):
    with Session(command) as session:
        session.run(SETUP, "item(sum(x))", "big = zeros(200_000_000, dtype=i8)")
        leave_room(session.ranks[-1], 300 << 20 if len(session.ranks) == 1 else 100 << 20)
        for cell in ["replicate(big)", "jit(x => { y = shard(normal(150_000_000));  y - mean(y) + x[0] })(x)"]:
            assert session.run(cell, "item(sum(x))") == "28.0\n"
            error = session.next_error()
            assert error.startswith("error[memory]") and ("rank 2" in error or len(session.ranks) == 1), error


def test_a_rank_that_is_killed_ends_the_job():
    with Session(on_ranks(3)) as session:
        session.run(SETUP, SPIN)
        spinning(session)
        session.ranks[1].kill()
        shown, errors = session.process.communicate(timeout=60)
        assert session.process.returncode != 0 and ("TERMINATION" in shown or "rank 1" in errors), (shown, errors)


def test_a_rank_that_falls_silent_is_named_and_may_come_back():
    with Session(on_ranks(3)) as session:
        session.run(SETUP, SPIN, "y = ones(2)")
        spinning(session)
        session.ranks[2].send_signal(signal.SIGSTOP)
        error = session.next_error()
        assert error.startswith("error[device]: rank 2 (") and "does not answer" in error
        assert session.run("y + 1") == "f32[2] [2.0, 2.0]\n"
        session.ranks[2].send_signal(signal.SIGCONT)
        while session.run("item(sum(x))") != "28.0\n":
            time.sleep(0.1)
