"""The `rich` observation: a batch of tasks, each seen beside its neighbours."""

import numpy as np

from .. import model
from .._plumbing.arrays import Array, Floats, Ints
from ..api.access import Access
from ..api.system import SystemView
from ..api.tasks import Tasks
from ..engine.core.columns import floats
from .neighbours import Neighbours

_FLOOR = 0.02  # of a ratio whose logarithm is taken


class Rich:
    """A batch seen with its neighbours. Times are logs of ratios to the task's on its device.

    So the numbers mean the same on any hardware. "Crowded" assumes that the whole cell offloads.
    Here a task's home is the server nearest to its data that it can use, and a device of 0 Hz has a
    stand-in.
    """

    TASK_FEATURES = 25
    HOST_FEATURES = 10

    def __init__(self, tasks: Tasks, system: SystemView) -> None:
        self._tasks, self._system = tasks, system
        self._access = access = Access(tasks, system)
        self._own = own = Neighbours(tasks, system, access)
        self._device_s, self._users = floats(own.device_s), floats(own.users)

    def rows(self, hosts: Ints) -> Array:
        """For each task, its own features and then those of each of its `hosts`."""
        count, first = len(self._tasks), self.TASK_FEATURES
        rows = np.empty((count, first + hosts.shape[-1] * self.HOST_FEATURES), dtype=np.float32)
        rows[:, :first] = self.of_tasks()
        if hosts.size:
            self._describe_hosts(hosts, rows[:, first:].reshape(count, -1, self.HOST_FEATURES))
        return rows

    def of_tasks(self) -> Floats:
        rows = floats(self._own.rows()).reshape(-1, self.TASK_FEATURES).copy()
        rows[:, 3] = self._chance(rows[:, 3])
        rows[:, 5:] = _squashed(rows[:, 5:])
        return rows

    def _describe_hosts(self, hosts: Ints, out: Array) -> None:
        system, access, own = self._system, self._access, self._own
        origin, device_s = access.origin[:, None], self._device_s[:, None]
        is_home, cycles = hosts == access.server[:, None], access.cycles_on_each(hosts)
        chance, more = self._chance(floats(own.loads()).reshape(2, -1))
        at_stake = floats(own.homed_device_s) * system.scenario.interruptions.duration_slots
        per_bit_s, latency_s = (
            t[origin, hosts] for t in (access.seconds_per_bit, access.latency_s)
        )
        has_route = per_bit_s < np.inf  # without one, a stage's input may still cross what drains
        wired_s = self._tasks.size_bits[:, None] * np.where(has_route, per_bit_s, 0)
        wired_s += np.where(has_route, latency_s, 0)

        by_feature = np.empty((self.HOST_FEATURES, *is_home.shape))
        by_feature[0], by_feature[1] = 1, is_home
        by_feature[2], by_feature[3] = chance[hosts], more[hosts]
        by_feature[4] = _squashed(self._users / floats(own.cores))[hosts]
        by_feature[5] = wired_s
        by_feature[6] = wired_s * (
            system.scenario.links.contention * np.bincount(access.origin)[origin]
        )
        by_feature[7] = cycles / access.cpu_per_task_hz[hosts]
        by_feature[8] = (floats(own.work)[hosts] + cycles * ~is_home) / access.cpu_hz[hosts]
        by_feature[9] = (at_stake * (more**2 - chance**2 + more**2 / 10))[hosts]
        times = by_feature[5:]
        times /= device_s
        np.log(np.add(times, _FLOOR, out=times), out=times)
        np.multiply(by_feature, access.can_use(hosts), out=out.transpose(2, 0, 1), casting="unsafe")

    def _chance(self, loads: Floats) -> Floats:
        """The root of the chance of an interruption, which spreads out the small values."""
        sensitivity = self._system.scenario.interruptions.sensitivity
        chance: Floats = np.sqrt(model.interruption_probability(loads, sensitivity))
        return chance


def _squashed(ratios: Floats) -> Floats:
    logs: Floats = np.log(ratios + _FLOOR)
    return logs
