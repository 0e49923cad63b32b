"""The `rich` observation: a batch of tasks, each seen beside its neighbours."""

import numpy as np

from .._plumbing.arrays import Array, Floats, Ints
from ..api.system import SystemView
from ..api.tasks import Tasks
from ..engine.core.columns import floats
from .neighbours import FLOOR, Neighbours

_PAIRS_AT_A_TIME = 4096  # of a task and a host, so that their features stay in the CPU's cache


class Rich:
    """The `rich` features of one batch, which mean the same on any hardware.

    A time is given as the logarithm of its ratio to the task's time on its device. Crowding assumes
    that the whole batch offloads. Here a task's home is the server nearest to its data that it can
    use, and a device of 0 Hz has a stand-in.
    """

    TASK_FEATURES = 25
    HOST_FEATURES = 10

    def __init__(self, tasks: Tasks, system: SystemView) -> None:
        self._count, self._own = len(tasks), Neighbours(tasks, system)

    def rows(self, hosts: Ints) -> Array:
        """Return a row of float32 for each task: `of_tasks`, and then `of_hosts`.

        `hosts` are servers' indices, in a row for each task or in one for all.
        """
        count, first, width = self._count, self.TASK_FEATURES, hosts.shape[-1]
        rows = np.empty((count, first + width * self.HOST_FEATURES), dtype=np.float32)
        rows[:, :first] = self.of_tasks()
        if width:
            step = max(_PAIRS_AT_A_TIME // width, 1)
            for start in range(0, count, step):
                seen = self.of_hosts(hosts, start, min(start + step, count))
                rows[start : start + step, first:] = seen.reshape(len(seen), -1)
        return rows

    def of_tasks(self) -> Floats:
        """Return `TASK_FEATURES` numbers for each task."""
        rows = floats(self._own.of_tasks()).reshape(self._count, -1).copy()
        np.log(rows[:, 5:] + FLOOR, out=rows[:, 5:])
        return rows

    def of_hosts(self, hosts: Ints, start: int = 0, end: int | None = None) -> Floats:
        """Return `HOST_FEATURES` numbers for each task from `start` to `end`, and each host.

        The array is indexed `[task, host, feature]`, and has zeros where the task can't go.
        """
        values = self._own.of_hosts(hosts, start, self._count if end is None else end)
        pairs = floats(values).reshape(-1, self.HOST_FEATURES).copy()
        np.log(ratios := pairs.T[5:], out=ratios, order="C")
        return pairs.reshape(-1, hosts.shape[-1], self.HOST_FEATURES)
