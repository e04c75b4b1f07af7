"""The notebooks run, draw their figures, and are kept without outputs."""

import json
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).resolve().parents[2]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


@pytest.fixture
def kernel(tmp_path, monkeypatch):
    """The name of a kernel that runs this Python, whatever others the user has installed."""
    folder = tmp_path / "jupyter" / "kernels" / "under-test"
    folder.mkdir(parents=True)
    argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    (folder / "kernel.json").write_text(json.dumps({"argv": argv, "display_name": "test", "language": "python"}))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))
    for name in ("IPYTHONDIR", "TMPDIR"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.delenv("MPLBACKEND", raising=False)
    return folder.name


@each_notebook
def test_runs_and_shows_each_plot(path, kernel, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, kernel_name=kernel, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    plotting = [cell for cell in code_cells(notebook) if "bj.plot." in cell.source]
    assert plotting
    for cell in plotting:
        assert sum("image/png" in output.get("data", {}) for output in cell.outputs) == 1, cell.source
    printed = "".join(output.get("text", "") for cell in code_cells(notebook) for output in cell.outputs)
    assert "FitWarning" not in printed


@each_notebook
def test_is_kept_without_outputs_and_listed_in_the_manual(path):
    assert not any(cell.outputs or cell.execution_count for cell in code_cells(nbformat.read(path, as_version=4)))
    assert path.name in (ROOT / "docs" / "index.md").read_text(encoding="utf-8")
