"""Running other people's code so that its result depends on a seed alone."""

import random
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the global generators, which nested estimators and torch's layers fall back on, and use one thread.

    The order of a sum, and so its last bits, would otherwise depend on the number of cores. All is put back after.
    """
    import numpy as np  # not at the top, since `boundlab run` would load it before it starts Snakemake

    with ExitStack() as undo:
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        random.seed(seed)
        np.random.seed(seed % 2**32)  # noqa: NPY002
        undo.enter_context(once_imported("torch", partial(_seeding_torch, seed)))
        undo.enter_context(
            once_imported("joblib", lambda joblib: joblib.parallel_config(backend="sequential"))
        )
        yield


@contextmanager
def once_imported(library: str, context: Callable[[Any], Any]) -> Iterator[None]:
    """Enter `context(module)` now if the library is imported, and otherwise as soon as the block imports it."""
    with ExitStack() as undo:
        if library in sys.modules:
            undo.enter_context(context(sys.modules[library]))
        else:
            sys.meta_path.insert(
                0, watcher := _Watcher(library, lambda module: undo.enter_context(context(module)))
            )
            undo.callback(sys.meta_path.remove, watcher)
        yield


@contextmanager
def _seeding_torch(seed: int, torch: Any) -> Iterator[None]:
    with ExitStack() as undo:
        undo.callback(torch.set_rng_state, torch.get_rng_state())
        undo.callback(torch.set_num_threads, torch.get_num_threads())
        torch.default_generator.manual_seed(seed)
        if torch.version.cuda:
            torch.cuda.manual_seed_all(seed)
        torch.set_num_threads(1)
        yield


class _Watcher:
    """An import hook that calls `then` on one module, after the hooks behind it have had their turn."""

    def __init__(self, name: str, then: Callable[[ModuleType], Any]) -> None:
        self._name, self._then = name, then

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != self._name:
            return None
        behind = sys.meta_path[sys.meta_path.index(self) + 1 :]
        spec: Any = next(filter(None, (finder.find_spec(name, path, target) for finder in behind)), None)
        if spec and spec.loader:
            spec.loader.exec_module = partial(self._execute, spec.loader.exec_module)
        return spec

    def _execute(self, execute: Callable[[ModuleType], None], module: ModuleType) -> None:
        execute(module)
        self._then(module)
