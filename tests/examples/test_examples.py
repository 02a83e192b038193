"""The studies of examples/, at a small size."""

import ast
import shutil
from pathlib import Path

import numpy as np
import pytest
from ruamel.yaml import YAML

import boundlab
from tests.pipeline.studies import REPOSITORY, call, run, tables

EXAMPLES = REPOSITORY / "examples"
SMALL = {
    "network": {"sweep": {"n": [100], "width": [16], "label_noise": [0, 1], "epochs": [20]}, "repeats": 2},
    "noisy_descent": {"sweep": {"n": [100], "steps": [20]}, "repeats": 4},
    "forest": {"sweep": {"n": [200], "n_estimators": [5]}, "repeats": 4},
}


def small(name, folder, **top):
    if name == "network":
        pytest.importorskip("torch")
        if not Path("/usr/share/datasets/fashion-mnist").is_dir():
            pytest.skip("Debian's package dataset-fashion-mnist is not installed")
    folder.mkdir()
    shutil.copy(EXAMPLES / name / f"{name}.py", folder)
    study = YAML(typ="safe").load(EXAMPLES / name / "study.yaml")
    (experiment,) = study["experiments"].values()
    experiment.update(SMALL[name])
    YAML().dump(study | top, folder / "study.yaml")
    return folder


@pytest.mark.parametrize("name", SMALL)
def test_an_example_is_short_and_uses_only_public_names(name):
    source = (EXAMPLES / name / f"{name}.py").read_text(encoding="utf-8")
    used = {
        x.attr
        for x in ast.walk(ast.parse(source))
        if isinstance(x, ast.Attribute) and ast.unparse(x.value) == "boundlab"
    }
    assert used and used <= set(boundlab.__all__) and "from boundlab" not in source
    assert len([line for line in source.splitlines() if line.strip()]) <= 65


@pytest.mark.slow
@pytest.mark.parametrize("name", SMALL)
def test_an_example_runs_and_other_batches_with_no_kept_models_give_the_same_bytes(name, tmp_path):
    run(kept := small(name, tmp_path / "kept"))
    results = boundlab.Results(kept / "results" / name)
    own = [each["name"] for each in results.provenance["bounds"] if not each["built_in"]]
    values = results.values.query("bound in @own")
    assert len(own) == 2 and len(values) == 2 * len(results.runs) and np.isfinite(values["value"]).all()
    call(
        "boundlab",
        "run",
        small(name, tmp_path / "rebuilt", batch=1, model_megabytes=0) / "study.yaml",
        "-c",
        "1",
    )
    assert tables(kept, name) == tables(tmp_path / "rebuilt", name)
