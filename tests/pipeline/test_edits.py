import sys

import pytest

from tests.pipeline.studies import REPOSITORY, call


@pytest.mark.slow
def test_after_random_edits_the_tables_are_those_of_a_run_from_nothing(tmp_path):
    said = call(sys.executable, "-m", "tests.pipeline.edits", tmp_path, 1, 3, cwd=REPOSITORY)
    assert said.count(" ok: ") == 3
