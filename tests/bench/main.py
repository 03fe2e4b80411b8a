"""Prints the benchmarks as Markdown tables. `main.py kernels:sort loops` runs only some."""

import importlib
import importlib.metadata
import os
import sys

from harness import Row

PEERS = ["jax", "numpy", "pandas", "ipykernel"]
SECTIONS = [
    "everyday",
    "overheads",
    "kernels",
    "programs",
    "compiling",
    "loops",
    "gradients",
    "scientific",
    "tables",
    "growth",
    "sharding",
]


def quantity(value: float | None, unit: str) -> str:
    if value is None or not unit:
        return ""
    scales = [(1e6, "MB")] if unit == "B" else [(1, "s"), (1e-3, "ms"), (1e-6, "µs")]
    scale, name = next((pair for pair in scales if value >= pair[0]), scales[-1])
    return f"{float(f'{value / scale:.3g}'):g} {name}"


def line(row: Row) -> str:
    cells = [row.name, quantity(row.ours, row.unit), quantity(row.peer, row.unit), f"{row.ratio:.3g}"]
    return f"| {' | '.join(cells if row.in_cell is None else [*cells, f'{row.in_cell:.3g}'])} |"


def main() -> None:
    peers = [found for name in PEERS for found in importlib.metadata.distributions(name=name)]
    versions = ", ".join(f"{peer.name} {peer.version}" for peer in peers)
    print(f"{versions}; {len(os.sched_getaffinity(0))} cores")
    for argument in sys.argv[1:] or SECTIONS:
        section, _, only = argument.partition(":")
        if section not in SECTIONS:
            sys.exit(f"there is no section {section!r}; there are {', '.join(SECTIONS)}")
        for number, row in enumerate(importlib.import_module(section).rows(only)):
            if number == 0:
                titles = [
                    section.capitalize(),
                    "anvl",
                    "Peer",
                    "Ratio",
                    *([] if row.in_cell is None else ["In a cell"]),
                ]
                print(f"\n| {' | '.join(titles)} |\n|{'---|' * len(titles)}")
            print(line(row), flush=True)


if __name__ == "__main__":
    main()
