import shutil
import tempfile
from pathlib import Path

import pytest
from filelock import FileLock

from tests.pipeline.slurm_cluster import running_cluster, why_unavailable
from tests.pipeline.studies import run, small_study, write


@pytest.fixture(scope="session")
def reference(tmp_path_factory, worker_id):
    """The small study after one undisturbed run, in a folder with a space and an accent. Leave it unchanged."""
    base = tmp_path_factory.getbasetemp()
    folder = (base if worker_id == "master" else base.parent) / "mon étude"
    with FileLock(folder.with_suffix(".lock")):
        if not (folder / "results").exists():
            write(folder, small_study())
            run(folder)
    return folder


@pytest.fixture
def done(reference, tmp_path):
    """A copy of the reference that a test may change."""
    return shutil.copytree(reference, tmp_path / "copy", symlinks=True)


@pytest.fixture
def cluster():
    if reason := why_unavailable():
        pytest.skip(reason)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        with running_cluster(Path(folder)) as started:
            yield started
