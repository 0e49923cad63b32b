"""The discrete actions that a scenario offers for one task."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from .._plumbing.arrays import Bools, Floats, Ints
from ..api.system import SystemView
from ..api.tasks import Tasks
from .masks import HOME, ActionTable


@dataclass(frozen=True)
class Actions:
    """The actions for one task, of which action 0 is always the device.

    For whole tasks there follow each server and then the cloud. For splittable tasks there follow,
    for each server, 10 fractions on the device (0.9 down to 0), each with 5 shares of the rest for
    the cloud (0, 1/4 and so on up to all).

    Those actions have the first of `clocks` and of `powers`, which are shares of the device's own.
    For each other pair of the two follow copies of the actions that it makes a difference to.
    """

    servers: int  # to choose from. With 0, a task's server is its home
    cloud: bool
    splits: bool
    clocks: tuple[float, ...] = (1.0,)
    powers: tuple[float, ...] = (1.0,)

    @cached_property
    def table(self) -> tuple[Ints, Floats]:
        """Each action's server, and a row each for its fractions on the device, server and cloud.

        The server is -1 where it is the task's home, or where the action has none.
        """
        return self._columns[0].astype(np.int64), self._columns[1:4]

    @property
    def levels(self) -> Floats:
        """Two rows: each action's share of the device's clock, and of its sending power."""
        return self._columns[4:]

    @cached_property
    def _columns(self) -> Floats:
        servers = list(range(self.servers)) or [HOME]
        kept = [tenths / 10 for tenths in range(9, -1, -1)] if self.splits else [0.0]
        ways = [0, 0.25, 0.5, 0.75, 1] if self.splits and self.cloud else [0]
        rows = [(HOME, 1.0, 0.0, 0.0)]
        rows += [
            (server, device, (1 - device) * (1 - way), (1 - device) * way)
            for server in servers
            for device in kept
            for way in ways
        ]
        if self.cloud and not self.splits:
            rows.append((HOME, 0.0, 0.0, 1.0))
        levelled = [
            (*row, clock, power)
            for clock, power in product(self.clocks, self.powers)
            for row in rows
            if (row[1] > 0 or clock == self.clocks[0]) and (row[1] < 1 or power == self.powers[0])
        ]
        return np.array(levelled).T.copy()

    @cached_property
    def whole(self) -> Bools:
        """Whether each action keeps the task whole."""
        whole: Bools = self.table[1].max(axis=0) == 1
        return whole

    @property
    def places(self) -> int:
        """The number of places: the device, the servers and any cloud."""
        return 1 + (self.servers or 1) + self.cloud

    @cached_property
    def shares(self) -> Floats:
        """For each of the places, its share of the task under each action."""
        server, (on_device, on_server, in_cloud) = self.table
        on_servers = (np.maximum(server, 0) == np.arange(self.servers or 1)[:, None]) * on_server
        return np.vstack([on_device, on_servers, in_cloud])[: self.places]

    def __len__(self) -> int:
        return len(self.table[0])

    def masks(self, tasks: Tasks, system: SystemView) -> Bools:
        """Return a row for each task, true for the actions that it can and may take now."""
        return self.compiled.masks(tasks, system)

    @cached_property
    def compiled(self) -> ActionTable:
        """The same table in the form that desim's compiled loops read."""
        return ActionTable(self.servers, *self.table, self.levels)
