"""What a batch's actions come to, once those that would be an error have been replaced."""

import numpy as np

from .._plumbing.arrays import Floats, Ints
from ..api.access import nearest_server
from ..api.placement import CLOUD, DEFER, ON_DEVICE, Placement
from ..api.system import SystemView
from ..api.tasks import Tasks
from .actions import Actions


class Decision:
    """A trainer without masks may choose anything, and must neither break `run_on` nor fail.

    So a task whose action would be an error goes whole to the first place that allows it: its
    device, its nearest server or the cloud. Choosing a server or a cloud that is down is no error.
    A device that a stage's inputs can't reach is, since action 0 may stand for any other place.
    """

    def __init__(
        self, actions: Actions, tasks: Tasks, system: SystemView, servers: Ints, chosen: Ints
    ) -> None:
        self._actions, self._chosen, self.servers = actions, chosen, servers
        self._tasks, self._system = tasks, system
        self.replaced: dict[int, int] = {}  # by a task's index, the place that it goes to instead
        if not system.is_uniform or (actions.splits and False in tasks.splittable.tolist()):
            self._replace_errors(tasks, system)

    def fractions(self) -> Floats:
        """Each task's on its device, on its server and in the cloud."""
        fractions = self._actions.fractions_of(self._chosen)
        for index, place in self.replaced.items():
            fractions[:, index] = place == ON_DEVICE, place >= 0, place == CLOUD
        return fractions

    def levels(self) -> Floats:
        """Each task's share of its device's clock, and of its power."""
        return self._actions.levels.take(self._chosen, axis=1)

    def placement(self) -> Placement:
        actions, system = self._actions, self._system
        placement = actions.placement(self.servers, self._chosen)
        if self.replaced:
            placement.server = placement.server.copy()
            placement.server[list(self.replaced)] = list(self.replaced.values())
            placement.on_device, _, placement.in_cloud = self.fractions()
        if actions.clocks != (1,):
            placement.device_hz = self.levels()[0] * system.device_cpu_hz[self._tasks.device]
        if actions.powers != (1,):
            placement.power_w = self.levels()[1] * system.power_w[self._tasks.device]
        return placement

    def _replace_errors(self, tasks: Tasks, system: SystemView) -> None:
        self.servers = np.array(self.servers)
        rows = self.fractions().T.tolist(), self.servers.tolist(), tasks.splittable.tolist()
        for index, (shares, server, splittable) in enumerate(zip(*rows, strict=True)):
            used = [p for p, share in zip((ON_DEVICE, server, CLOUD), shares, strict=True) if share]
            may_go = all(
                (system.allows if place == ON_DEVICE else system.permits)(tasks, index, place)
                for place in used
            )
            if not (may_go and (splittable or len(used) == 1)):
                self.replaced[index] = place = _first_place(tasks, index, system)
                self.servers[index] = place if place >= 0 else server


def _first_place(tasks: Tasks, index: int, system: SystemView) -> int:
    if system.allows(tasks, index, ON_DEVICE):
        return ON_DEVICE
    if (server := nearest_server(tasks, index, system)) is not None:
        return server
    return CLOUD if system.allows(tasks, index, CLOUD) else DEFER
