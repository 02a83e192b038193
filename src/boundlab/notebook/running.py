"""`boundlab.run`: a study from Python, through the same pipeline and the same cache as the command's."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from boundlab.errors import InputError
from boundlab.notebook import shipping
from boundlab.notebook.results import Results
from boundlab.study import plugins
from boundlab.study.job import WORK
from boundlab.study.keys import digest
from boundlab.study.launch import root_of, run_study
from boundlab.study.storage import atomic
from boundlab.study.yaml_file import read_yaml

_FOLDER = WORK / "notebook"


def run(
    study: str | os.PathLike[str] | Mapping[str, Any],
    *,
    folder: str | os.PathLike[str] | None = None,
    cores: int | str = "all",
    verbose: bool = False,
) -> Results:
    """Run a study, and return its results. Work that is already done, by this call or by the command, is reused.

    Bounds, learners, losses and generators that were defined in this process take part as if they stood in a plug-in.

    Args:
        study: a study file, or a dict with the same keys. In a dict, a decorated function may stand for its name,
            and a scikit-learn estimator for its entry under `models`.
        folder: for a dict, the folder that holds data/, work/ and results/; by default the current one.
        cores: how many cores to use.
        verbose: show Snakemake's log.
    """
    given: shipping.Definitions = {}
    if isinstance(study, Mapping):
        root, content = Path(folder or Path()).resolve(), _as_entries(shipping.plain(study, given))
        file = root / _FOLDER / f"{digest(content.get('name'))}.yaml"
    elif folder is not None:
        raise InputError("folder: is for a study that is given as a dict; a file's own folder is used")
    else:
        file = Path(study)
        root, content = root_of(file), read_yaml(file)
    listed = content.get("plugins", [])
    if (definitions := shipping.needed(content) | given) and isinstance(listed, list):
        own = _FOLDER / f"{digest(content.get('name'))}{plugins.PICKLED}"
        _write(root / own, shipping.pickled(definitions))
        content["plugins"] = [*listed, own.as_posix()]
    options = []
    if isinstance(study, Mapping):
        _write(file, json.dumps(content, indent=1, ensure_ascii=False).encode())
    elif definitions and isinstance(listed, list):
        options = ["--config", f"plugins={json.dumps(content['plugins'])}"]
    return Results(run_study(file, options, cores, verbose, root=root))


def _as_entries(study: dict[str, Any]) -> dict[str, Any]:
    """A model may be a learner alone, and its `estimator` an object."""
    models = study.get("models")
    for name, entry in models.items() if isinstance(models, dict) else ():
        if isinstance(entry, str):
            study["models"][name] = {"learner": entry}
        elif isinstance(entry, dict) and isinstance(inner := entry.get("estimator"), dict):
            params = inner.get("params", {}) | entry.get("params", {})
            study["models"][name] = entry | inner | {"params": params}
    return study


def _write(file: Path, content: bytes) -> None:
    with atomic(file) as draft:
        draft.write_bytes(content)
