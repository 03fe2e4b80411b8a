"""Whatever a built-in is given, the answer is a value or an error in the user's terms.

There are too many strange calls to compile each time, so every commit draws its own sample. ANVL_SAMPLE names one to
draw again, and ANVL_TEST_ALL=1 runs them all.
"""

import os
import random
import re
import shutil
import subprocess
from itertools import batched

import pytest
from comparison import ROOT, run, table, thinned

SETUP = (
    "import nn, optim; mem_limits(cap='64m'); v = [0.5, 2.0, 1.0]; m = eye(3) + 1; k = [2, 0, 1]; c = ones((1, 1, 3))"
)
ELEMENTWISE = """
    abs sign square sqrt rsqrt cbrt exp expm1 log log1p log2 log10 sin cos tan asin acos atan sinh cosh tanh asinh
    acosh atanh floor ceil trunc erf erfc erfinv lgamma digamma sigmoid relu softplus isnan isinf isfinite
"""
DERIVATIVES = ["grad", "value_and_grad", "jacobian", "hessian"]
VARIADIC = ["reshape", "vjp", "map", "tree_map", "meshgrid", "result_type", "broadcast_arrays", "broadcast_shapes"]

# Calls that work: functions with spaces between them, and the arguments that they share.
CALLS = {
    ELEMENTWISE: "v",
    "logaddexp hypot atan2 maximum minimum matmul dot outer": "v; v",
    "xor": "k; k",
    "popcount": "k",
    "round": "v; 1",
    "polygamma": "1; v",
    "clip": "v; 0; 1",
    "where": "v > 1; v; 0",
    "array zeros_like ones_like": "v; f32; 'cpu'",
    "zeros ones normal": "3; f32; 'cpu'",
    "full": "3; 1; f32",
    "full_like": "v; 1; f32",
    "arange": "0; 3; 1; i32",
    "linspace": "0; 1; 3; true; f32",
    "eye": "3; 3; 0; f32",
    "diag tril triu trace cummax cummin softmax log_softmax expand_dims flip stack top_k tile": "m; 1",
    "concatenate": "(m, m); 1",
    "one_hot": "k; 3; f32",
    "astype bitcast": "v; i32",
    "item int float": "v[0]",
    "sum prod": "m; 0; true; f32",
    "mean min max any all argmin argmax logsumexp median sort argsort": "m; 0; true",
    "var std": "m; 0; true; 1",
    "quantile": "m; 0.5; 0; true",
    "norm": "m; 1; 0; true",
    "cumsum cumprod": "m; 0; f32",
    "diff swapaxes transpose split roll repeat take": "m; 1; 0",
    "searchsorted": "v; v; 'left'",
    "unique": "m; true; true; true; 0; 2; 0",
    "isin": "m; v; false; true",
    "reshape": "m; 1; -1",
    "flatten inv det slogdet cholesky lu eigh stop_gradient len": "m",
    "squeeze": "c; 0",
    "broadcast_to": "v; (2, 3)",
    "pad": "m; 1; 'constant'; 0",
    "take_along_axis": "v; k; 0",
    "einsum": "'ij,j'; m; v",
    "solve lstsq": "m; v",
    "solve_triangular": "m; v; true; false; false",
    "qr": "m; 'r'",
    "svd": "m; true; true",
    "conv": "c; c; 1; 1; 1",
    "seed permutation": "3",
    "uniform": "3; 0; 1; f32",
    "randint": "3; 0; 5; i32",
    "bernoulli": "3; 0.5",
    "binomial": "3; 5; 0.5; i32",
    "categorical": "v; 0; 3",
    "jvp": "sin; (v,); (v,)",
    "vjp map tree_map": "sin; v",
    "scan": "(a, b) => (a + b, a); 0.0; v; false",
    " ".join(f"((f,a,b,x)=>{name}(f,a,b)(x))" for name in DERIVATIVES): "sum; 0; false; v",
    "((f,a,b,x)=>vmap(f,a,b)(x))": "sin; 0; 0; v",
    "((f,a,b,d,x)=>jit(f,a,b,d)(x))": "x => x; (); (); 'cpu'; v",
    "((x,i,j)=>x[i,j]) ((x,i,j)=>x[i:j]) ((x,i,j)=>x[i::j]) ((x,i,y)=>{x[i]=y;x}) ((x,i,y)=>{x[i]+=y;x})": "m; 0; 1",
    " ".join(
        f"((a,b)=>(a){operator}(b))" for operator in ["+", "/", "//", "%", "**", "@", "&", "<<", "<", "=="]
    ): "k; k",
    "str": "1.5; '.3f'",
    "replace": "'a'; 'a'; 'b'",
    "strip lstrip rstrip startswith endswith join": "'a'; 'a'",
    "lower upper splitlines ord encode type reversed tree_leaves": "'a'",
    "find": "'ab'; 'b'; 0; 2",
    "((s,a,b)=>split(s,a,b))": "'a b'; ' '; 1",
    "chr": "97",
    "decode": "[97]; 'strict'",
    "((x,t)=>(x)in(t)) ((x,t)=>f'{x:{t}}')": "'a'; '3'",
    "sorted": "(2, 1); abs; true",
    "enumerate": "(2, 1); 1",
    "filter": "isfinite; (2, 1)",
    "reduce tree_reduce": "maximum; (2, 1); 0",
    "items optim.global_norm": "{a: 1}",
    "((a,b,i)=>{a:a,b:b}[i])": "v; k; k",
    "choice": "v; 2; false; [0.5, 0.25, 0.25]",
    "nn.gelu nn.dropout nn.rms_norm": "m; true",
    "nn.layer_norm": "m; v; v; 0.1",
    "nn.attention": "m; m; m; m > 1; true; 1",
    "nn.cross_entropy": "m; k; 'sum'",
    "nn.max_pool nn.avg_pool": "c; 2; 1; 1",
    "nn.resize": "v; (4,); 'cubic'; true",
    "((r,p,g)=>optim.adamw(r).step(p,g,optim.adam(1).init(p)))": "0.1; v; v",
    "((r,p,g)=>optim.sgd(r).step(p,g,{count:0}))": "0.1; v; v",
    "optim.clip_by_global_norm": "v; 1",
    "real imag conj angle reciprocal signbit logical_not unstack broadcast_arrays": "v",
    "copysign nextafter logical_and isclose digitize meshgrid complex cov corrcoef": "v; v",
    "count_nonzero nansum nanmean nanvar nanmax nanmedian cumulative_sum": "m; 0",
    "finfo result_type": "f32",
    "can_cast isdtype": "f32; f32",
    "logspace": "0; 1; 3",
    "nan_to_num": "v; true; 0",
    "average": "m; 0; v",
    "percentile": "m; 50",
    "histogram": "v; 2; (0, 1); true; v",
    "nonzero": "k; 2; 0",
    "unique_all": "v; 2",
    "bincount": "k; v; 0; 3",
    "unravel_index": "k; (2, 2)",
    "moveaxis sliding_window_view": "m; 1; 0",
    "broadcast_shapes": "(2, 1); 3",
    "range": "0; 3; 1",
    "zip append": "(1, 2); (3, 4)",
    "keys": "{a: 1}",
    "assert": "true; 'message'",
    "assert_close": "v; v; 0.1; 0.1",
    "to": "v; 'cpu'",
}
STRANGE = table("""
    none; "a"; ""; sin; f32; bool; {}; {a: v}; (); (1, "a"); (0, 0); ((1, 2), (3,)); (-1, -1)
    (4294967296, 4294967296); true; 0; -1; 7; -7; 2.5; nan; inf; 4000000000000; 9223372036854775807
    -9223372036854775807 - 1; []; zeros((0, 3)); zeros((3, 0), i32); m; k; -k; v > 1; ui64(k); bf16(m); array(2)
    array(0.5); ones((2, 1, 3, 3)); (0, 4611686018427387904); plot(v); array(("a", "b")); 1j; c64(m)
""")
FOREIGN = re.compile(r"(?i)stablehlo|mlir|\bxla\b|\bhlo\b|tensor<|INVALID_ARGUMENT|RET_CHECK|panicked|\.cc:|\.rs:")


def calls():
    for names, arguments in CALLS.items():
        for name in names.split():
            yield name, arguments.split("; ")


def mutations():
    for name, arguments in calls():
        for position in range(len(arguments)):
            for strange in STRANGE:
                yield f"{name}({', '.join([*arguments[:position], strange, *arguments[position + 1 :]])})"


def sample_name():
    if name := os.environ.get("ANVL_SAMPLE"):
        return name
    if shutil.which("git"):
        head = subprocess.run(["git", "rev-parse", "HEAD"], cwd=ROOT, capture_output=True, text=True)
        if head.returncode == 0:
            return head.stdout[:12]
    return "0"


def errors(cells):
    for group in batched(cells, 2000):
        prelude, *reports = run(SETUP, *group)
        assert prelude["error"] is None
        yield from zip(group, (report["error"] for report in reports), strict=True)


def our_faults(cells):
    return [
        (cell, error)
        for cell, error in errors(cells)
        if error and (error["kind"] == "internal" or FOREIGN.search(error["message"]))
    ]


def check_sample(form):
    name, cells = sample_name(), [form.format(cell) for cell in mutations()]
    # A stride alone could keep in step with STRANGE, and so never try some of its values.
    random.Random(name + form).shuffle(cells)
    # pytest shows this however the test fails, a crash of the program included.
    print(f"rerun with: ANVL_SAMPLE={name} .venv/bin/python -m pytest tests/library/test_bad_arguments.py")
    assert our_faults(thinned(cells, 30)) == []


def test_the_unchanged_calls_work():
    cells = [f":type {name}({', '.join(arguments)})" for name, arguments in calls()]
    assert [(cell, error) for cell, error in errors(cells) if error] == []


def test_wrong_names_and_counts():
    cells = [f"{name}({', '.join(arguments)}, colour=1)" for name, arguments in calls()]
    cells += [f"{name}({', '.join(arguments + ['1'] * 9)})" for name, arguments in calls() if name not in VARIADIC]
    assert [
        cell
        for cell, error in errors(cells)
        if not error or error["kind"] not in ("type", "name", "shape", "value", "index")
    ] == []


def test_strange_arguments_are_traced_safely():
    assert our_faults([f":type {cell}" for cell in mutations()]) == []


@pytest.mark.parametrize("form", ["{};", "jit(() => {})();"])
def test_strange_arguments_run_safely(form):
    check_sample(form)


def test_huge_arrays_are_refused():
    cells = [
        f"{call};".format(4_000_000_000_000)
        for call in ["eye({}, 3)", "eye(3, {})", "zeros({})", "tile(v, {})", "normal({})"]
    ]
    assert {cell: error and error["kind"] for cell, error in errors(cells)} == dict.fromkeys(cells, "memory")
