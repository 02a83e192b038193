import shutil
import tempfile
from pathlib import Path

import pytest

from tests.pipeline.slurm_cluster import running_cluster, why_unavailable
from tests.pipeline.studies import run, small_study, write


@pytest.fixture(scope="session")
def reference(made_once):
    """The small study after one undisturbed run, in a folder with a space and an accent. Leave it unchanged."""
    return made_once("mon étude", lambda folder: run(write(folder, small_study()).parent))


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
