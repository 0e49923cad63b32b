"""The `rich` observation: a batch of tasks, each seen beside its neighbours."""

import numpy as np

from .._plumbing.arrays import Array, Floats, Ints
from ..api.access import Access
from ..api.system import SystemView
from ..api.tasks import Tasks
from ..engine.core.columns import floats
from .neighbours import FLOOR, Neighbours


class Rich:
    """A batch seen with its neighbours. Times are logs of ratios to the task's on its device.

    So the numbers mean the same on any hardware. "Crowded" assumes that the whole cell offloads.
    Here a task's home is the server nearest to its data that it can use, and a device of 0 Hz has a
    stand-in.
    """

    TASK_FEATURES = 25
    HOST_FEATURES = 10

    def __init__(self, tasks: Tasks, system: SystemView) -> None:
        self._count, self._access = len(tasks), Access(tasks, system)
        self._own = Neighbours(tasks, system, self._access)

    def rows(self, hosts: Ints) -> Array:
        """For each task, its own features and then those of each of its `hosts`."""
        count, first = self._count, self.TASK_FEATURES
        rows = np.empty((count, first + hosts.shape[-1] * self.HOST_FEATURES), dtype=np.float32)
        rows[:, :first] = self.of_tasks()
        if hosts.size:
            rows[:, first:] = self.of_hosts(hosts).reshape(count, -1)
        return rows

    def of_tasks(self) -> Floats:
        rows = floats(self._own.of_tasks()).reshape(self._count, -1).copy()
        np.log(rows[:, 5:] + FLOOR, out=rows[:, 5:])
        return rows

    def of_hosts(self, hosts: Ints) -> Floats:
        """For each task, a row for each of its `hosts`, which are servers."""
        access, shape = self._access, (self._count, hosts.shape[-1], self.HOST_FEATURES)
        way = access.origin[:, None], hosts
        known = access.can_use(hosts), access.seconds_per_bit[way], access.latency_s[way]
        return floats(self._own.of_hosts(hosts, *known)).reshape(shape)
