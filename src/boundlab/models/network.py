"""A torch module as a model. Only a learner that has imported torch itself gets here."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch.utils.weak import WeakIdKeyDictionary

from boundlab.models.model import Model, as_floats, read_only

_FIRST_SEEN = WeakIdKeyDictionary()
_BATCH = 1024


@contextmanager
def noting_starts() -> Iterator[None]:
    """Remember the weights that each module has when it is first called, which is where its training starts."""

    def note(module: torch.nn.Module, _inputs: Any) -> None:
        if module not in _FIRST_SEEN:
            _FIRST_SEEN[module] = None
            for weights in module.parameters():
                if weights not in _FIRST_SEEN and not torch.nn.parameter.is_lazy(weights):
                    _FIRST_SEEN[weights] = weights.detach().clone()

    with torch.nn.modules.module.register_module_forward_pre_hook(note):
        yield


class Network(Model):
    """`weights` holds the parameters with two axes or more; biases are in `fitted`.

    It scores with a copy in evaluation mode. In training mode a module would drop units and learn from test rows.
    """

    def __init__(self, module: torch.nn.Module) -> None:
        layers = [weights for weights in module.parameters() if weights.ndim > 1]
        seen = all(weights in _FIRST_SEEN for weights in layers)
        super().__init__(self._forward, None, [_FIRST_SEEN[weights] for weights in layers] if seen else None)
        self.module = copy.deepcopy(module).eval()

    @property
    def weights(self) -> list[np.ndarray]:
        return read_only([as_floats(weights) for weights in self.module.parameters() if weights.ndim > 1])

    @property
    def fitted(self) -> torch.nn.Module:
        return self.module

    def settle(self, data: Any, returned: Any, loss: str | None) -> None:
        super().settle(data, self, loss)

    def _forward(self, X: Any) -> np.ndarray:
        like = next(self.module.parameters(), torch.empty(0))
        with torch.no_grad():
            batches = (
                torch.tensor(as_floats(X[i : i + _BATCH])).to(like) for i in range(0, X.shape[0], _BATCH)
            )
            return np.concatenate([as_floats(self.module(batch).double()) for batch in batches])
