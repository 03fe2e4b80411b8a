"""Memory that stays flat or comes back, and costs that grow in proportion. The peer is our own smaller run."""

import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial

import psutil
from harness import BINARY, Anvl, Row, interleaved, session


def resident(anvl: Anvl) -> int:
    return int(psutil.Process(anvl.process.pid).memory_info().rss)


def flatness(name: str, cell: Callable[[int], str], count: int) -> Row:
    """RSS at the end, over RSS after the first tenth."""
    with session() as anvl:
        anvl.report("x = ones(1000)")
        sizes = []
        for turns in (range(count // 10), range(count // 10, count)):
            for turn in turns:
                anvl.report(cell(turn))
            sizes.append(resident(anvl))
    return Row(name, sizes[1], sizes[0], unit="B")


def freeing() -> Row:
    with session() as anvl:
        anvl.report("x = ones(2 ** 28)")
        before = resident(anvl)
        anvl.report("del x")
        return Row("a 1 GiB array, over the fall in RSS when it is deleted", 2**30, before - resident(anvl), unit="B")


def tables() -> Row:
    def seconds(flag: str) -> float:
        command = [BINARY, flag, "-e", "t = map(i => array(i), range(10000));", *["-e", "1"] * 500]
        started = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return (time.perf_counter() - started) / 500

    return Row(
        "what the tables add to a cell with 10,000 buffers, over 10 ms",
        seconds("--tables") - seconds("--no-tables"),
        0.01,
    )


def tenfold(name: str, cell: Callable[[int], str], size: int) -> Row:
    def seconds(size: int) -> float:
        with session() as anvl:
            anvl.report("x = ones(3)")
            (anvl.folder / "cell.anvl").write_text(cell(size))
            report = anvl.report(":load cell.anvl")
        return float(report["ms"] - sum(compiled["ms"] for compiled in report["compiles"])) / 1000

    large, small = interleaved([partial(seconds, count) for count in (10 * size, size)])
    return Row(name, large, small)


# What comes before a loop of `n` turns, and its body.
LOOPS = {
    "`s[i]` beyond ASCII": ('s = "aé漢b" * (n // 4)', "c = s[i]"),
    "`+=` on a string": ('s = ""', 's += "é"'),
    "`append` to a field": ("r = {t: ()}", "r.t = append(r.t, i)"),
    "`append` in a helper": ("fn push(r, x) { r.t = append(r.t, x); r }; r = {t: ()}", "r = push(r, i)"),
}


def loop(start: str, turn: str, size: int) -> str:
    return f"n = {size}; {start}; for i in range(n) {{ {turn} }}"


def gradient_compile() -> Row:
    def seconds(turns: int) -> float:
        with session() as anvl:
            anvl.report("x = ones(3) * 2")
            report = anvl.report(f"jit(grad(x => {{ for i in range({turns}) {{ x = sin(x) }}; sum(x) }}))(x)")
        return float(report["compiles"][0]["ms"]) / 1000

    long, short = interleaved([partial(seconds, turns) for turns in (100_000, 10)])
    return Row("compiling the gradient of 100,000 turns, over that of 10", long, short)


def rows(_: str) -> Iterator[Row]:
    yield freeing()
    yield flatness("RSS after 100,000 cells, over that after 10,000", lambda turn: f"y = x * {turn}; sum(y)", 100_000)
    yield flatness(
        "RSS after 1,000 redefinitions, over that after 100", lambda turn: f"jit fn f(v) = v * {turn}; f(x);", 1000
    )
    yield tables()
    yield tenfold("a cell of 200,000 statements, over 20,000", lambda size: "y = 1 + 2 * 3\n" * size, 20_000)
    yield tenfold(
        "200,000 variables, over 20,000", lambda size: "".join(f"v{index} = x\n" for index in range(size)) + "0", 20_000
    )
    yield tenfold(
        "tracing a gradient of 100,000 operations, over 10,000",
        lambda size: f"fn f(x) {{ for i in (range({size // 2}),)[0] {{ x = sin(x) * x }}; sum(x) }}\n:type grad(f)(x)",
        10_000,
    )
    for name, (start, turn) in LOOPS.items():
        yield tenfold(f"{name} a million times, over 100,000", partial(loop, start, turn), 100_000)
    yield gradient_compile()
