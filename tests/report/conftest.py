import pytest

from boundlab.report.build import build
from tests.report.studies import AWKWARD, ask_for_full_report, diverge, experiment, write


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """A full report on awkward names, a refuted bound and diverged runs, with one shaped figure."""
    experiments = {
        "sizes": experiment({"n": [30, 100, 300, 1000, 20_000]}, datasets=AWKWARD[:1]),
        AWKWARD[2]: experiment(datasets=AWKWARD[1:2], models=AWKWARD[:2], repeats=1, sampling="split"),
    }
    folder = write(tmp_path_factory.mktemp("report") / "results", experiments, diverge)
    main = {
        "bounds": ["mine", "tight", "hidden"],
        "labels": {"tight": r"$\sqrt{2}\,G^2/n$ & co"},
        "title": False,
    }
    ask_for_full_report(folder, {"main": main})
    build(folder)
    return folder
