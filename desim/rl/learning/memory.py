"""Each agent's last few observations, and how turns become tensors."""

from collections.abc import Sequence

import numpy as np
import torch

from ..._plumbing.arrays import Array
from .. import Interface, Turn
from .networks import Seen

Sight = tuple[Array, Array, Array, Array]  # `Seen` for one step, in NumPy


class Memory:
    """An agent's observation at a step is the mean of its rows, and its tasks' priorities."""

    def __init__(self, interface: Interface, length: int) -> None:
        self._rows = interface.rows
        shape = (interface.agent_count, length, interface.features + interface.rows + 1)
        self._history = np.zeros(shape, dtype=np.float32)

    def see(self, turn: Turn) -> Sight:
        taken = np.zeros(len(turn.masks), dtype=bool)
        taken[turn.seats] = True
        if self._history.size:
            rows = turn.observations.reshape(len(self._history), self._rows, -1)
            counts = taken.reshape(-1, self._rows).sum(axis=1, keepdims=True, dtype=np.float32)
            # The last column says whether the agent had any task, and so anything to remember.
            now = np.concatenate([rows.sum(1) / np.maximum(counts, 1), rows[..., 0], counts > 0], 1)
            self._history = np.concatenate([self._history[:, 1:], now[:, None]], axis=1)
        return turn.observations, turn.masks, taken, self._history


def stack(sights: Sequence[Sight], device: torch.device) -> Seen:
    """The steps as tensors on `device`, which have their own copy of the numbers."""
    return Seen(
        *[torch.from_numpy(np.array(part)).to(device) for part in zip(*sights, strict=True)]
    )


def lone(sight: Sight) -> Seen:
    """One step as tensors on the CPU, without a copy."""
    return Seen(*[torch.from_numpy(part[None]) for part in sight])
