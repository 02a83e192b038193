"""Gather all that results/<name>/ will hold: the tables, the figures, the page, the LaTeX and any weights."""

import shutil
from pathlib import Path

from boundlab.pipeline.steps.figures import view_of
from boundlab.report.build import write_documents


def run(folder: Path, tables: str, figures: list[str], kept: dict[str, list[str]], full: bool) -> None:
    for table in Path(tables).glob("[!.]*"):
        shutil.copy(table, folder)
    write_documents(view_of(tables), list(map(Path, figures)), folder, full)
    for name, batches in kept.items():
        (folder / name).mkdir(parents=True, exist_ok=True)
        for weights in (file for batch in batches for file in Path(batch).glob("*.npy")):
            shutil.copy(weights, folder / name)
