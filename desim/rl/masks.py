"""Which actions each task of a batch may take."""

from typing import Any, Final, final

import numpy as np
from librt.vecs import append, vec
from mypy_extensions import i64

from .._plumbing.arrays import Bools, Floats, Ints
from ..api.access import Access
from ..api.placement import CLOUD, ON_DEVICE
from ..api.system import SystemView
from ..api.tasks import Tasks
from ..engine.core.columns import flags, integers

HOME: Final = -1  # in place of a server's index
_contiguous: Final[Any] = np.ascontiguousarray


@final
class ActionTable:
    """The columns of `Actions`, for compiled loops. With no `servers`, each action's is HOME."""

    def __init__(self, servers: i64, server: Ints, fractions: Floats, levels: Floats) -> None:
        self._arguments: Final = (servers, server, fractions, levels)
        self._servers: Final = servers
        self.server: Final = vec[i64](_contiguous(server))
        self.on_device: Final = vec[float](_contiguous(fractions[0]))
        self.on_server: Final = vec[float](_contiguous(fractions[1]))
        self.in_cloud: Final = vec[float](_contiguous(fractions[2]))
        self.clock: Final = vec[float](_contiguous(levels[0]))
        self.power: Final = vec[float](_contiguous(levels[1]))
        self.is_whole: Final = vec[bool]((fractions.max(axis=0) == 1).tolist())
        self.splits: Final[bool] = bool(fractions.max(axis=0).min() < 1)
        self.sets_clocks: Final[bool] = bool(levels[0].min() < 1)
        self.sets_powers: Final[bool] = bool(levels[1].min() < 1)

    def __reduce__(self) -> tuple[object, object]:
        return ActionTable, self._arguments

    def homes(self, tasks: Tasks, system: SystemView) -> vec[i64]:
        """Without links, a stage is tied to its inputs' server, even if its device has moved."""
        if not self._servers and system.stage_names:
            return Access(tasks, system).server
        return vec[i64]([task.home for task in tasks._tasks])

    def servers_of(self, tasks: Tasks, system: SystemView, chosen: list[int]) -> list[int]:
        """The server of each task's action, or its home if that needs none."""
        servers = self.homes(tasks, system)
        for index in range(len(servers)):
            if self.server[chosen[index]] != HOME:
                servers[index] = self.server[chosen[index]]
        return [server for server in servers]  # noqa: C416, since list() isn't compiled for a vec

    def masks(self, tasks: Tasks, system: SystemView) -> Bools:
        """For each task, the actions that use only places where it can and may go now."""
        homes, rows = self.homes(tasks, system), vec[bool](capacity=len(self.server))
        # Most tasks have the same places, and so the very same tuple of servers and the same row.
        known: dict[tuple[int, int], int] = {}
        row_of = vec[i64]([0] * len(tasks))
        options = [system.servers_for(tasks, index) for index in range(len(tasks))]
        for index, task in enumerate(tasks._tasks):
            servers = options[index]
            stays, leaves = (
                system.allows(tasks, index, ON_DEVICE),
                system.allows(tasks, index, CLOUD),
            )
            home = HOME if self._servers and servers else homes[index]
            traits = 8 * home + (4 if stays else 0) + (2 if leaves else 0) + int(task.splittable)
            key = id(servers), int(traits)
            if key not in known:
                known[key] = len(known)
                usable = _marks(servers, system._count)
                rows = self._add_row(rows, usable, home, stays, leaves, task.splittable)
            row_of[index] = known[key]
        masks: Bools = flags(rows).reshape(len(known), -1).take(integers(row_of), 0)
        return masks

    def _add_row(
        self,
        rows: vec[bool],
        usable: vec[bool],
        home: i64,
        stays: bool,
        leaves: bool,
        splittable: bool,
    ) -> vec[bool]:
        """`home` is HOME if it makes no difference, since the task can name a usable server."""
        for action in range(len(self.server)):
            server = home if self.server[action] == HOME else self.server[action]
            # An action that gives its server nothing has a copy for each, and a task needs one.
            allowed = (server == home and not self.on_server[action]) or usable[server]
            rows = append(
                rows,
                allowed
                and (stays or not self.on_device[action])
                and (leaves or not self.in_cloud[action])
                and (splittable or self.is_whole[action]),
            )
        return rows


def _marks(servers: tuple[int, ...], count: i64) -> vec[bool]:
    marks = vec[bool]([False] * count)
    for server in servers:
        marks[server] = True
    return marks
