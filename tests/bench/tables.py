"""Reading CSV, against pandas."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import Row, assert_equal, interleaved, session, timer


def write(path: Path, megabytes: int) -> None:
    """Integers, floats and a column of labels."""
    random, count = np.random.default_rng(0), 20_000
    columns = {"id": np.arange(count), "kind": random.choice(["north", "south", "east", "west"], count)}
    header, body = (
        pd.DataFrame(columns | {f"x{index}": random.normal(size=count).round(6) for index in range(8)})
        .to_csv(index=False)
        .split("\n", 1)
    )
    path.write_text(header + "\n" + body * round(megabytes * 1e6 / len(body)))


def rows(_: str) -> Iterator[Row]:
    times, peaks = [], []
    for megabytes in (10, 100):
        with session() as anvl:
            write(path := anvl.folder / "table.csv", megabytes)
            anvl.report("zeros(1)")
            status = Path(f"/proc/{anvl.process.pid}/status")
            before = int(status.read_text().split("VmHWM:")[1].split()[0])
            anvl.report('t = read_csv("table.csv")')
            peaks.append(1024 * (int(status.read_text().split("VmHWM:")[1].split()[0]) - before))
            ours, theirs = interleaved(
                [anvl.timer('t = none; t = read_csv("table.csv")', 1), timer(partial(pd.read_csv, path))], 5
            )
            assert_equal("read_csv", anvl.get("t.x7"), pd.read_csv(path)["x7"], 1e-15)
        times.append(ours)
        yield Row(f"`read_csv` of {megabytes} MB, against pandas", ours, theirs)
    yield Row("its time at 100 MB, over 10 MB", times[1], times[0])
    yield Row("its memory at 100 MB, over 10 MB", peaks[1], peaks[0], unit="B")
