"""Runs cells through `--json`, and compares their values with Python's.

Most cases are one expression that reads the same in anvl and, given the right names, in Python. Where it cannot, a
case is a pair: the anvl expression, and the Python expression or the value itself.

Compiling takes most of the time, so the largest tables are sampled. Set ANVL_TEST_ALL=1 to run them whole.
"""

import json
import os
import re
import subprocess
import warnings
from itertools import batched
from pathlib import Path

import numpy as np
from ml_dtypes import bfloat16
from safetensors.numpy import save_file

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("ANVL_REPL", ROOT / "target/release/anvl-repl")).resolve()

INTEGERS = {
    f"{short}{bits}": np.dtype(f"{long}{bits}")
    for short, long in [("i", "int"), ("ui", "uint")]
    for bits in (8, 16, 32, 64)
}
FLOATS = {"f16": np.dtype("f2"), "bf16": np.dtype(bfloat16), "f32": np.dtype("f4"), "f64": np.dtype("f8")}
DTYPES = {"bool": np.dtype(bool), **INTEGERS, **FLOATS}
COMPLEX = {"c64": np.dtype("c8"), "c128": np.dtype("c16")}
TOLERANCES = {FLOATS["f16"]: 4e-3, FLOATS["bf16"]: 3e-2, FLOATS["f32"]: 3e-5, FLOATS["f64"]: 1e-10}
TOLERANCES |= {COMPLEX["c64"]: TOLERANCES[FLOATS["f32"]], COMPLEX["c128"]: TOLERANCES[FLOATS["f64"]]}
CONSTANTS = {"none": None, "true": True, "false": False, "pi": np.pi, "inf": np.inf, "nan": np.nan}

# With these defaults, results have NumPy's dtypes.
WIDE = "default_dtypes(float=f64, int=i64)"


def run(*cells, flags=()):
    """The report of each cell."""
    arguments = [argument for cell in cells for argument in ("-e", cell)]
    done = subprocess.run(
        [PROGRAM, "--json", "--keep-going", *flags, *arguments], capture_output=True, text=True, timeout=600
    )
    reports = [json.loads(line) for line in done.stdout.split("\n")[:-1]]
    assert len(reports) == len(cells), f"status {done.returncode} at {cells[len(reports)][:300]}: {done.stderr[-500:]}"
    return reports


def decode(value):
    match value:
        case {"record": fields}:
            return {name: decode(field) for name, field in fields.items()}
        case {"dtype": "c64" | "c128" as dtype, "shape": shape, "data": data}:
            return np.array([complex(*decode(pair)) for pair in data], COMPLEX[dtype]).reshape(shape)
        case {"dtype": dtype, "shape": shape, "data": data}:
            return np.array([decode(element) for element in data], DTYPES[dtype]).reshape(shape)
        case list():
            return tuple(map(decode, value))
        case "nan" | "inf" | "-inf":
            return float(value)
    return value


def value_of(*cells):
    """The value of the last cell. All must succeed."""
    reports = run(*cells)
    assert [report["error"] for report in reports if not report["ok"]] == []
    return decode(reports[-1]["value"])


def bindings(inputs):
    """A cell that binds each of these arrays to its name."""
    arrays = {name: np.array(array, order="C") for name, array in inputs.items()}
    # Safetensors has no c128, and NumPy's formats have no bf16.
    wide = {name: arrays.pop(name) for name in inputs if arrays[name].dtype == COMPLEX["c128"]}
    save_file(arrays, "inputs.safetensors")
    lines = ['inputs = load("inputs.safetensors")', *(f"{name} = inputs.{name}" for name in arrays)]
    for name, array in wide.items():
        np.save(f"input_{len(lines)}.npy", array)
        lines.append(f'{name} = load("input_{len(lines)}.npy")')
    return "\n".join(lines)


def evaluate(sources, inputs, setup=WIDE, jit=False):
    """The value of each expression, or an exception. Many share one executable, unless one of them fails."""

    def attempt(groups):
        tuples = ["(" + ",\n".join(group) + ",)" for group in groups]
        used = [", ".join(name for name in inputs if re.search(rf"\b{name}\b", cell)) for cell in tuples]
        cells = [
            f"jit(({names}) => {cell})({names})" if jit else cell for cell, names in zip(tuples, used, strict=True)
        ]
        prelude, *reports = run(f"{bindings(inputs)}\n{setup}\nnone", *cells)
        assert prelude["error"] is None
        return [
            report["error"] or next(iter(report["warnings"]), None) or decode(report["value"]) for report in reports
        ]

    groups, values = list(batched(sources, 40)), []
    for group, result in zip(groups, attempt(groups), strict=True):
        if isinstance(result, dict):
            alone = [RuntimeError(one) if isinstance(one, dict) else one[0] for one in attempt(list(batched(group, 1)))]
            assert any(isinstance(one, RuntimeError) for one in alone), f"only together: {result} in {group}"
            result = alone
        values += result
    return values


def difference(actual, expected, slack=1):
    """How the two differ in structure, dtype, shape or value, if they do."""
    if isinstance(actual, Exception):
        return str(actual)
    if isinstance(expected, dict):
        if not isinstance(actual, dict) or actual.keys() != expected.keys():
            return f"{actual} is not a record of {list(expected)}"
        return difference(tuple(actual[name] for name in expected), tuple(expected.values()), slack)
    if isinstance(expected, tuple | list):
        if not isinstance(actual, tuple) or len(actual) != len(expected):
            return f"{actual} is not a tuple of {len(expected)}"
        return next(filter(None, (difference(*pair, slack) for pair in zip(actual, expected, strict=True))), None)
    if isinstance(actual, tuple) and len(actual) == 2 and type(expected) is complex:
        actual = complex(*actual)  # JSON shows a complex number as a pair.
    actual, expected = np.asarray(actual), np.asarray(expected)
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return f"{actual.dtype}{list(actual.shape)} is not {expected.dtype}{list(expected.shape)}"
    if tolerance := TOLERANCES.get(expected.dtype, 0) * slack:
        wide = complex if expected.dtype.kind == "c" else float
        actual, expected = actual.astype(wide), expected.astype(wide)
        same = np.isclose(actual, expected, rtol=tolerance, atol=tolerance, equal_nan=True)
    else:
        same = (actual == expected) | ((actual != actual) & (expected != expected))
    if not same.all():
        return f"at {np.flatnonzero(~same)[:4]}, {actual[~same][:4]} is not {expected[~same][:4]}"
    return None


def as_python(source):
    """Respells arrow functions."""
    return re.sub(r"(?:\(([\w, ]*)\)|(\w+)) =>", lambda match: f"lambda {match[1] or match[2] or ''}:", source)


def reference(source, names):
    with warnings.catch_warnings(action="ignore"):
        return eval(as_python(source), {**CONSTANTS, **names})


def sides(cases):
    """The anvl expressions, and what each is compared with."""
    return zip(*((case, case) if isinstance(case, str) else case for case in cases), strict=True)


def compare(sources, actual, expected, slack):
    """Fails with a line for each case that differs."""
    faults = [
        f"{source}: {fault}"
        for source, got, wanted in zip(sources, actual, expected, strict=True)
        if (fault := difference(got, wanted, slack))
    ]
    assert not faults, "\n" + "\n".join(faults)


def check(cases, inputs, names=None, slack=1, **options):
    sources, answers = sides(cases)
    expected = [reference(answer, (names or {}) | inputs) if isinstance(answer, str) else answer for answer in answers]
    compare(sources, evaluate(sources, inputs, **options), expected, slack)


def table(text):
    """Cases from text, with `;` or a newline between them, and `~~` before a different spelling for Python."""
    cases = [case.strip() for case in re.split(r"[;\n]", text) if case.strip()]
    return [tuple(case.split(" ~~ ")) if " ~~ " in case else case for case in cases]


def thinned(cases, step, start=0):
    """One case in every `step`, to save compile time; all of them if ANVL_TEST_ALL is set."""
    return list(cases) if os.environ.get("ANVL_TEST_ALL") else list(cases)[start % step :: step]
