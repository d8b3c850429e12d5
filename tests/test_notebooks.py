"""Each notebook runs in a Jupyter kernel, where its own assertions check its claims."""

from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

pytestmark = pytest.mark.slow

NOTEBOOKS = sorted((Path(__file__).parent.parent / "experiments" / "notebooks").glob("*.ipynb"))


def execute(notebook, folder):
    """Its outputs, after running it in this folder."""
    NotebookClient(notebook, resources={"metadata": {"path": folder}}).execute()
    return [output for cell in notebook.cells for output in cell.get("outputs", ())]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_and_shows_tables_and_figures(path, tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") for cell in notebook.cells), "clear them before committing"
    outputs = execute(notebook, tmp_path)
    shown = [output.get("data", {}) for output in outputs]
    assert any("image/png" in data for data in shown)
    assert any("<table>" in data.get("text/html", "") for data in shown)
    assert [output.text for output in outputs if "Warning" in output.get("text", "")] == []


def test_a_design_has_a_bar_without_widgets(tmp_path):
    hide = "import sys; sys.modules['ipywidgets'] = None\n"
    source = hide + "import jaxbr as br\n_ = br.design(lambda x: x**2, 1.0, steps=3)"
    outputs = execute(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)]), tmp_path)
    shown = "".join(output.text for output in outputs)
    assert [part in shown for part in ("3/3", "loss", "Warning")] == [True, True, False]
