"""Graphs that inference cannot handle are refused while the study is planned."""

import pytest

from boundlab.errors import InputError
from tests.study.test_plan import plan_of


@pytest.mark.parametrize("settings", [{}, {"models": {"sgd": {"certificate": "holdout"}}}])
def test_a_grid_that_is_too_wide_is_refused_before_any_job(tmp_path, settings):
    def plan(width):
        grids = {"source": "grids", "params": {"n": 4, "length": 10, "width": width, "c": 2}}
        return plan_of(tmp_path, {"e": {"repeats": 1}}, datasets={"toy": grids}, **settings)

    assert plan(3).jobs
    with pytest.raises(InputError, match="treewidth at most 6"):
        plan(10)
