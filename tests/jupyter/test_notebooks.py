"""Runs every notebook. The tour's outputs are checked here; the others check themselves with `assert`."""

import re
import shutil
import subprocess
import sys

import nbformat
import pytest
from frontend import ROOT, TABLES
from huggingface_hub import hf_hub_download
from nbclient import NotebookClient
from nbconvert import HTMLExporter

NOTEBOOKS = ROOT / "notebooks"
TOUR = "1-tour.ipynb"
MODEL = "distilgpt2"
WITH_MODELS = ("6-gpt2.ipynb", "9-resnet.ipynb")
OTHERS = [
    pytest.param(path.name, marks=[pytest.mark.model] if path.name in WITH_MODELS else [])
    for path in sorted(NOTEBOOKS.glob("*.ipynb"))
    if path.name != TOUR
]


def execute(name, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run") / "notebooks"
    shutil.copytree(NOTEBOOKS, folder, ignore=shutil.ignore_patterns(MODEL, "resnet18"))
    if "gpt2" in name:
        subprocess.run([sys.executable, NOTEBOOKS / "fetch_gpt2.py"], check=True)
        (folder / MODEL).symlink_to(NOTEBOOKS / MODEL)
    if "resnet" in name:
        hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors", local_dir=folder / "resnet18")
    notebook = nbformat.read(folder / name, as_version=4)
    flags = ["--cpu-devices=4"] if "sharding" in name else []
    NotebookClient(notebook, timeout=1800, extra_arguments=flags, resources={"metadata": {"path": folder}}).execute()
    nbformat.validate(notebook)
    for cell in code_cells(notebook):
        complaints = [out for out in cell.outputs if out.output_type == "error" or out.get("name") == "stderr"]
        assert not complaints, cell.source
    return notebook


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def summary(cell):
    """What a cell shows, less what depends on the machine or on what its disk cache holds."""
    data = [output.get("data", {}) for output in cell.outputs]
    texts = [output.get("text", "") for output in cell.outputs]
    texts += [
        out.data["text/plain"] for out in cell.outputs if "execution_count" in out and "image/png" not in out.data
    ]
    footers = [bundle for bundle in data if TABLES in bundle]
    words = re.split(r"(-?\d+\.\d*(?:e[-+]?\d+)?)", "".join(texts))
    return {
        "text": ["".join(word.split()) for word in words[::2]],
        "pictures": sum("image/png" in bundle for bundle in data),
        "compiles": [re.findall(r"^(?:compiled|loaded) (\w+\(.*?\))", f["text/plain"], re.MULTILINE) for f in footers],
        "buffers": [footer[TABLES]["buffers"] for footer in footers],
    }, [float(number) for number in words[1::2]]


@pytest.fixture(scope="module")
def tour(tmp_path_factory):
    return execute(TOUR, tmp_path_factory)


@pytest.mark.parametrize("name", OTHERS)
def test_a_notebook_runs_with_no_error_or_warning(name, tmp_path_factory):
    assert any(cell.outputs for cell in code_cells(execute(name, tmp_path_factory)))


def test_the_tour_gives_the_outputs_that_it_is_stored_with(tour):
    stored = nbformat.read(NOTEBOOKS / TOUR, as_version=4)
    for before, now in zip(code_cells(stored), code_cells(tour), strict=True):
        (expected, expected_numbers), (shown, numbers) = summary(before), summary(now)
        assert shown == expected, now.source
        assert numbers == pytest.approx(expected_numbers, rel=1e-3, abs=1e-4), now.source


@pytest.mark.parametrize("sanitize", [False, True])
def test_the_tables_survive_nbconvert(tour, sanitize):
    page, _ = HTMLExporter(sanitize_html=sanitize, exclude_markdown=True).from_notebook_node(tour)
    assert page.count(">peak</b></td>") >= len(code_cells(tour))
    assert not re.search(r"&lt;/?[a-z]+( |&gt;)", page[page.index("<body") :])
    assert "data:image/png" in page
