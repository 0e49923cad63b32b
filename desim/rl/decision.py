"""What a batch's actions come to, once those that would be an error have been replaced."""

from typing import Final, final

import numpy as np
from librt.vecs import vec
from mypy_extensions import i64

from .._plumbing.arrays import Floats
from ..api.access import nearest_server
from ..api.appraisal import Appraiser, Option
from ..api.placement import CLOUD, DEFER, ON_DEVICE, Placement
from ..api.system import SystemView
from ..api.tasks import Tasks
from .masks import ActionTable


@final
class Decision:
    """A trainer without masks may choose anything, and must neither break `run_on` nor fail.

    So a task whose action would be an error goes whole to the first place that allows it: its
    device, its nearest server or the cloud. Choosing a server or a cloud that is down is no error.
    A device that a stage's inputs can't reach is, since action 0 may stand for any other place.
    A task that is bound goes to its place, so that its reward is that of what is carried out.
    """

    def __init__(
        self,
        actions: ActionTable,
        tasks: Tasks,
        system: SystemView,
        servers: list[int],
        chosen: list[int],
    ) -> None:
        self._actions: Final = actions
        self._tasks: Final = tasks
        self._system: Final = system
        self._chosen: Final = vec[i64](chosen)
        self.servers: Final = servers  # each task's, or its home if it has no part on one
        self._places: Final = servers.copy()  # where the rest goes that the fractions leave
        self._on_device: Final = vec[float]([actions.on_device[a] for a in self._chosen])
        self._on_server: Final = vec[float]([actions.on_server[a] for a in self._chosen])
        self._in_cloud: Final = vec[float]([actions.in_cloud[a] for a in self._chosen])
        self.replaced: i64 = 0  # the actions that would have been an error
        for index in range(len(servers)):
            if self._is_an_error(index):
                self.replaced += 1
                self._send_whole(index, _first_place(tasks, index, system))
            elif not (actions.splits or self._on_server[index]):
                self._places[index] = ON_DEVICE if self._on_device[index] else CLOUD
            if (bound := system.bound_to(tasks, index)) is not None:
                self._send_whole(index, bound)

    def fractions(self) -> Floats:
        """Each task's on its device, on its server and in the cloud, in a row for each of those."""
        return np.array([self._on_device, self._on_server, self._in_cloud])

    def placement(self) -> Placement:
        actions, system, placement = self._actions, self._system, Placement(self._places)
        if actions.splits:
            placement.on_device, _, placement.in_cloud = self.fractions()
        if actions.sets_clocks:
            clocks = [actions.clock[action] for action in self._chosen]
            placement.device_hz = system.device_cpu_hz[self._tasks.device] * clocks
        if actions.sets_powers:
            powers = [actions.power[action] for action in self._chosen]
            placement.power_w = system.power_w[self._tasks.device] * powers
        return placement

    def appraise(self, appraiser: Appraiser) -> list[Option]:
        """Each task's option, from which the appraiser also learns what servers are worth."""
        actions, options = self._actions, []
        for index in range(len(self.servers)):
            action = self._chosen[index]
            option = appraiser.appraise(
                index,
                self.servers[index],
                self._on_device[index],
                self._in_cloud[index],
                actions.clock[action],
                actions.power[action],
            )
            if appraiser._risk.exists:  # or else no server's worth is read
                appraiser.credit(index, option, appraiser.whole(index, ON_DEVICE))
            options.append(option)
        return options

    def _is_an_error(self, index: i64) -> bool:
        tasks, system = self._tasks, self._system
        return not (
            (not self._on_device[index] or system.allows(tasks, index, ON_DEVICE))
            and (not self._on_server[index] or system.permits(tasks, index, self.servers[index]))
            and (not self._in_cloud[index] or system.permits(tasks, index, CLOUD))
            and (tasks._tasks[index].splittable or self._actions.is_whole[self._chosen[index]])
        )

    def _send_whole(self, index: i64, place: i64) -> None:
        self._places[index] = place
        self._on_device[index] = 1.0 if place == ON_DEVICE else 0.0
        self._on_server[index] = 1.0 if place >= 0 else 0.0
        self._in_cloud[index] = 1.0 if place == CLOUD else 0.0
        if place >= 0:
            self.servers[index] = place


def _first_place(tasks: Tasks, index: i64, system: SystemView) -> int:
    if system.allows(tasks, index, ON_DEVICE):
        return ON_DEVICE
    if (server := nearest_server(tasks, index, system, system.plan(tasks))) is not None:
        return server
    return CLOUD if system.allows(tasks, index, CLOUD) else DEFER
