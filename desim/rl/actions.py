"""The discrete actions that a scenario offers for one task."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from .._plumbing.arrays import Bools, Floats, Ints
from ..api.access import Access
from ..api.placement import CLOUD, ON_DEVICE, Placement
from ..api.plan import Allowed
from ..api.system import SystemView
from ..api.tasks import Tasks
from .homes import by_home

_HOME = -1


@dataclass(frozen=True)
class Actions:
    """Action 0 is always the device.

    Whole tasks: then each server, then the cloud. Splittable tasks: then, for each server, 10
    device fractions (0.9 down to 0) by 5 ways to divide the rest (0, 1/4 ... all to the cloud).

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
        """Each action's server, and its fractions on the device, the server and the cloud."""
        return self._columns[0].astype(np.int64), self._columns[1:4]

    @property
    def levels(self) -> Floats:
        """Each action's clock and its power."""
        return self._columns[4:]

    @cached_property
    def _columns(self) -> Floats:
        servers = list(range(self.servers)) or [_HOME]
        kept = [tenths / 10 for tenths in range(9, -1, -1)] if self.splits else [0.0]
        ways = [0, 0.25, 0.5, 0.75, 1] if self.splits and self.cloud else [0]
        rows = [(_HOME, 1.0, 0.0, 0.0)]
        rows += [
            (server, device, (1 - device) * (1 - way), (1 - device) * way)
            for server in servers
            for device in kept
            for way in ways
        ]
        if self.cloud and not self.splits:
            rows.append((_HOME, 0.0, 0.0, 1.0))
        levelled = [
            (*row, clock, power)
            for clock, power in product(self.clocks, self.powers)
            for row in rows
            if (row[1] > 0 or clock == self.clocks[0]) and (row[1] < 1 or power == self.powers[0])
        ]
        return np.array(levelled).T.copy()

    @cached_property
    def whole(self) -> Bools:
        """The actions that don't split a task."""
        whole: Bools = self.table[1].max(axis=0) == 1
        return whole

    @property
    def places(self) -> int:
        """The device, the servers and any cloud."""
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
        """For each task, the actions that use only places where it can and may go now."""

        def reachable(homes: Ints) -> Bools:
            server, fractions = self.table
            allowed = system.up[homes, None].repeat(len(server), axis=1)
            if self.servers:
                allowed[:, server != _HOME] = system.reachable[homes][:, server[server != _HOME]]
            if self.cloud:
                cut_off = [not system.reaches_cloud(home) for home in homes.tolist()]
                allowed[np.ix_(cut_off, fractions[2] > 0)] = False
            allowed[:, fractions[0] == 1] = True
            return allowed

        if system.is_uniform:
            allowed: Bools = by_home(tasks, system, self, reachable)
        else:
            allowed = self._within(system.allowed(tasks), self.homes(tasks, system))
        if self.splits and False in tasks.splittable.tolist():
            allowed &= tasks.splittable[:, None] | self.whole
        return allowed

    def _within(self, places: Allowed, home: Ints) -> Bools:
        if self.servers and len(self) == self.places:  # the same as below, and much quicker
            device, cloud = places.device[:, None], places.cloud[:, None]
            return np.concatenate([device, places.server, cloud], axis=1)[:, : self.places]
        server, (on_device, on_server, in_cloud) = self.table[0], self.table[1] > 0
        named = np.where(server == _HOME, home[:, None], server)
        allowed: Bools = np.take_along_axis(places.server, named, axis=1)
        # An action that gives its server nothing has a copy for each. A task needs at least one.
        has_none = ~places.server.any(axis=1, keepdims=True)
        allowed |= ~on_server & ((server == _HOME) | (has_none & (named == home[:, None])))
        allowed &= (places.device[:, None] | ~on_device) & (places.cloud[:, None] | ~in_cloud)
        return allowed

    def servers_of(self, tasks: Tasks, system: SystemView, chosen: Ints) -> Ints:
        server = self.table[0][chosen]
        return np.where(server == _HOME, self.homes(tasks, system), server)

    def homes(self, tasks: Tasks, system: SystemView) -> Ints:
        """Without links, a stage is bound to its inputs' server, even if its device has moved."""
        is_bound = not self.servers and system.stage_names
        return Access(tasks, system).server if is_bound else tasks.home

    def fractions_of(self, chosen: Ints) -> Floats:
        return self.table[1].take(chosen, axis=1)

    def placement(self, servers: Ints, chosen: Ints) -> Placement:
        if self.splits:
            on_device, _, in_cloud = self.fractions_of(chosen)
            return Placement(servers, on_device, in_cloud)
        elsewhere = self._elsewhere[chosen]
        return Placement(np.where(elsewhere, elsewhere, servers))

    @cached_property
    def _elsewhere(self) -> Ints:
        """The target of each action on a whole task, or 0 if that is a server."""
        on_device, _, in_cloud = self.table[1].astype(np.int64)
        targets: Ints = on_device * ON_DEVICE + in_cloud * CLOUD
        return targets
