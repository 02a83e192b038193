"""Running other people's code so that its result depends on a seed alone."""

import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the global generators, which nested estimators and torch's layers fall back on, and use one thread.

    The order of a sum, and so its last bits, would otherwise depend on the number of cores. All is put back after.
    """
    with ExitStack() as undo:
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        random.seed(seed)
        np.random.seed(seed % 2**32)  # noqa: NPY002
        if torch := sys.modules.get("torch"):
            undo.callback(torch.set_rng_state, torch.get_rng_state())
            undo.callback(torch.set_num_threads, torch.get_num_threads())
            torch.default_generator.manual_seed(seed)
            torch.set_num_threads(1)
        if joblib := sys.modules.get("joblib"):
            undo.enter_context(joblib.parallel_config(backend="sequential"))
        yield
