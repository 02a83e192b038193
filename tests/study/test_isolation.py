"""Users' code runs from the state after import, with a fork and without."""

import ctypes
import os
import sys

import pytest
from scipy import stats

from boundlab import InputError, registry
from boundlab.plugins import isolation, loading, reads
from boundlab.plugins.isolation import isolated, keeping_workers
from boundlab.plugins.seeding import seeded

PLUGIN = """
import os, functools, pathlib, boundlab
from boundlab.plugins.isolation import isolated
SEEN = []
class Holder:
    count = 0
def in_a_list():
    SEEN.append(1)
    return len(SEEN)
def in_a_class():
    Holder.count += 1
    return Holder.count
def in_a_default(seen=[]):
    seen.append(1)
    return len(seen)
def closed():
    count = 0
    def inner():
        nonlocal count
        count += 1
        return count
    return inner
_inner = closed()
def in_a_closure():
    return _inner()
@functools.cache
def _memo():
    return []
def in_a_cache():
    _memo().append(1)
    return len(_memo())
def nested():
    in_a_list()
    return isolated(in_a_list, who="inner")
def pid():
    return os.getpid()
def reading(file):
    return pathlib.Path(file).read_text()
def failing():
    return 1 / 0
@boundlab.measure
def wrapped(run): ...
@boundlab.learner
def unused(train, rng): ...
"""
STATEFUL = ["in_a_list", "in_a_class", "in_a_default", "in_a_closure", "in_a_cache"]


@pytest.fixture
def plugin(tmp_path):
    (file := tmp_path / "stateful.py").write_text(PLUGIN)
    with registry.using(registry.Registry()):
        loading.load(file)
        yield loading.module_of(file)


@pytest.mark.parametrize("reuse", [False, True])
def test_no_call_sees_what_an_earlier_one_left(plugin, reuse):
    with keeping_workers():
        for name in [*STATEFUL, "nested"]:
            assert [isolated(getattr(plugin, name), who="a", reuse=reuse) for _ in range(3)] == [1, 1, 1], (
                name
            )


def test_a_worker_is_used_again_only_by_its_own_name(plugin, monkeypatch):
    # A plug-in that another test has left may hold something that cannot be pickled, which would end every worker.
    monkeypatch.setattr(isolation, "_users_namespaces", lambda: [vars(plugin)])
    with keeping_workers():
        first, second, other = (isolated(plugin.pid, who=who, reuse=True) for who in "aab")
    assert first == second not in (other, os.getpid())
    with pytest.raises(ProcessLookupError):
        os.kill(first, 0)


def test_importing_again_forgets_what_this_process_did(plugin):
    plugin.in_a_list()
    assert isolated(plugin.in_a_list, who="a", reimport=True) == 1


@pytest.mark.slow
def test_without_a_fork_a_worker_is_replaced_once_its_state_has_changed(plugin, monkeypatch):
    monkeypatch.setattr(isolation, "can_fork", lambda: False)
    monkeypatch.delattr(os, "fork")
    with keeping_workers():
        assert isolated(plugin.pid, who="a") == isolated(plugin.pid, who="a")
        assert [isolated(plugin.in_a_list, who="a") for _ in range(2)] == [1, 1]


def test_the_files_that_a_worker_reads_are_recorded(plugin, tmp_path):
    (tmp_path / "gain.txt").write_text("2")
    with reads.recording(tmp_path) as read:
        assert isolated(plugin.reading, tmp_path / "gain.txt", who="a") == "2"
    assert "gain.txt" in read


def test_an_error_keeps_its_kind_and_the_users_line(plugin):
    line = PLUGIN.splitlines().index("    return 1 / 0") + 1
    with (
        pytest.raises(InputError, match=f"stateful.py, line {line}: ZeroDivisionError"),
        loading.blaming([plugin]),
    ):
        isolated(plugin.failing, who="a")


@pytest.mark.parametrize(
    ("ending", "said"),
    [
        (lambda: sys.exit(0), r"called sys.exit\(0\)"),
        (lambda: os._exit(3), "ended its process, with exit status 3"),
        (lambda: ctypes.string_at(0), r"crashed: Segmentation fault.*\(SIGSEGV\)"),
    ],
)
def test_an_end_of_the_process_is_named(ending, said):
    with pytest.raises(InputError, match=f"learner mine {said}"):
        isolated(ending, who="learner mine")


def test_a_scipy_distribution_in_a_plug_in_does_not_end_its_workers(plugin, monkeypatch):
    """It holds NumPy's global generator, which seeding alters."""
    monkeypatch.setattr(isolation, "_users_namespaces", lambda: [{"norm": stats.norm}])

    def draw():
        with seeded(1):
            return os.getpid(), stats.norm.rvs()

    with keeping_workers():
        assert isolated(draw, who="a", reuse=True) == isolated(draw, who="a", reuse=True)
