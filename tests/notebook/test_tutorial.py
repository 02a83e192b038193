"""The tutorial notebook, in a real kernel."""

import nbformat
import pytest
from nbclient import NotebookClient

from tests.pipeline.studies import ENVIRONMENT, REPOSITORY

TRAINED = (
    "from pathlib import Path\n"
    "trained = lambda: {file: file.stat().st_mtime_ns for file in Path('work/train').rglob('runs.pickle')}\n"
)


@pytest.mark.slow
@pytest.mark.heavy
def test_the_notebook_runs_and_an_edited_cell_changes_the_verdict_without_training(tmp_path):
    notebook = nbformat.read(REPOSITORY / "examples" / "tutorial.ipynb", as_version=4)
    tagged = {cell.metadata.tags[0]: cell.source for cell in notebook.cells if "tags" in cell.metadata}
    written = len(notebook.cells)
    verdict = "results.verdicts.set_index('bound').loc['hope', 'verdict']"
    further = [
        f"{TRAINED}before = trained()\nprint({verdict}, found.refuted, len(before))",
        tagged["bound"].replace("CONSTANT = 0.02", "CONSTANT = 0.2"),
        tagged["run"],
        f"print({verdict}, trained() == before, results.bounds.query('bound == \"hope\"').value.round(3).tolist())",
    ]
    notebook.cells += map(nbformat.v4.new_code_cell, further)
    NotebookClient(notebook, timeout=600).execute(cwd=tmp_path, env=ENVIRONMENT)
    assert notebook.cells[written].outputs[0].text == "refuted True 2\n"
    assert notebook.cells[-1].outputs[0].text == "not refuted True [0.4, 0.133]\n"
    shown = {
        kind for cell in notebook.cells for out in cell.get("outputs", []) for kind in out.get("data", {})
    }
    assert {"text/html", "image/png"} <= shown
