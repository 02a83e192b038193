import subprocess
import sys

import pytest

KERNEL = "from boundlab.jit import kernel\n\n@kernel()\ndef twice(x):\n    return x + x\n"
#: Both saves see the index as it was before either, as two jobs do that compile at the same moment.
RACE = """
from unittest.mock import patch
from kernels import twice

file = twice._cache._cache_file
twice(1)
first = file._load_index()
with patch.object(type(file), "_load_index", lambda _: {}):
    twice(1.5)
file._save_index(first)
"""
LATER = "from kernels import twice; print(repr(twice(2)), sum(twice.stats.cache_hits.values()))"


@pytest.mark.slow
def test_two_jobs_that_save_different_signatures_at_once_keep_them_apart(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "kernels.py").write_text(KERNEL)
    subprocess.run([sys.executable, "-c", RACE], cwd=tmp_path, check=True)
    assert subprocess.check_output([sys.executable, "-c", LATER], cwd=tmp_path, text=True) == "4 1\n"
