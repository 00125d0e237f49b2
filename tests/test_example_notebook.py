"""The example notebook runs in a real kernel, and shows what it says."""

from pathlib import Path

import nbformat
from nbclient import NotebookClient

NOTEBOOK = Path(__file__).parents[1] / "examples/notebook.ipynb"


def test_the_notebook_runs(tmp_path, monkeypatch):
    # No kernel or setting of the user's takes part.
    for name in ("IPYTHONDIR", "JUPYTER_DATA_DIR", "JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(tmp_path / name))
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs or cell.execution_count for cell in cells)

    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()

    outputs = [output for cell in cells for output in cell.outputs]
    # An error in a picture's code fails no cell, but is an output of its own.
    assert [output.output_type for output in outputs] == ["execute_result"] * (len(cells) - 1)
    pages = [output.data.get("text/html", "") for output in outputs]
    assert sum("<img" in page for page in pages) == 3
    assert sum("<table" in page for page in pages) == 7
    assert max(len(output.data["text/plain"]) for output in outputs) < 400
