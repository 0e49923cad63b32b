"""The `rich` observation: a batch of tasks, each seen beside its neighbours."""

import numpy as np

from .. import model
from .._plumbing.arrays import Array, Floats, Ints
from ..api.access import Access
from ..api.system import SystemView
from ..api.tasks import Tasks

_TINY = 1e-9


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
        self._home = home = access.server
        self._at_home = access.cycles_on(home)
        self._device_hz = access.device_hz
        self._device_s = tasks.cycles / self._device_hz + _TINY
        servers = len(access.cpu_hz)
        self._homed = np.bincount(home, minlength=servers)
        self._placed = system.active_tasks
        self._users = self._homed + self._placed
        self._backlog = system.backlog_cycles
        self._work = np.bincount(home, self._at_home, servers) + self._backlog
        self._cores = access.cpu_hz / access.cpu_per_task_hz

    def rows(self, hosts: Ints) -> Array:
        """For each task, its own features and then those of each of its `hosts`."""
        of_hosts = self.of_hosts(hosts).reshape(len(self._tasks), -1)
        return np.concatenate([self.of_tasks(), of_hosts], axis=1, dtype=np.float32)

    def of_tasks(self) -> Floats:
        tasks, system, access, home = self._tasks, self._system, self._access, self._home
        device, device_s, scenario = tasks.device, self._device_s, system.scenario
        cycles, cell, up = tasks.cycles, access.uplink, system.up
        count, cpu_hz = len(home), access.cpu_hz[home]

        air_s = access.uplink_bits / tasks.uplink_bps
        rank, ahead = _queue_up(home, -device_s, self._at_home)
        # Of a device's tasks, the one that is dearest to send has the best claim to its CPU.
        dearness = air_s / device_s + _TINY
        rank_on_device, ahead_on_device = _queue_up(device, -dearness, device_s)
        air_root, root = np.sqrt(air_s), np.sqrt(cycles)
        home_root = root if self._at_home is cycles else np.sqrt(self._at_home)
        channels = access.bandwidth_hz / access.channel_hz
        device_users, device_backlog = system.device_load(device)
        heat_j = model.compute_energy_j(system.kappa[device], self._device_hz, cycles)
        _, per_second, per_joule = scenario.objective.prices
        placed, in_batch = self._placed[home], np.bincount(device)[device]
        cores, backlog = self._cores[home], self._backlog[home] + ahead

        rows = np.empty((self.TASK_FEATURES, count))
        rows[0], rows[1], rows[2] = tasks.priority, tasks.queue, access.can_use_server
        rows[3] = self._chance(home, placed + rank + 1, backlog)
        rows[4] = rank / self._homed[home]
        rows[5] = (placed + rank) / cores
        rows[6] = self._users[home] / cores
        rows[7] = self._users @ up / max(self._cores @ up, 1)
        rows[8] = in_batch + device_users
        rows[9] = device_s / (device_s.sum() / count)
        rows[10] = np.maximum(tasks.arrival_s + tasks.deadline_s - system.now_s, 0)
        rows[11] = scenario.time.slot
        rows[12] = air_s
        rows[13] = air_root * np.bincount(cell, air_root)[cell] / channels
        rows[14] = (np.bincount(device, cycles)[device] + device_backlog) / self._device_hz
        rows[15] = heat_j * per_joule / max(per_second, _TINY)
        rows[16] = backlog / cpu_hz
        rows[17] = home_root * np.bincount(home, home_root)[home] / cpu_hz
        rows[18:20] = 0
        if cloud_hz := system.cloud_cpu_hz:
            cloud_bps = access.cloud_bps
            crowded = root * root.sum() + system.cloud_backlog_cycles
            np.divide(crowded, cloud_hz, out=rows[18], where=(has_cloud := cloud_bps > 0))
            np.divide(access.cloud_bits, cloud_bps, out=rows[19], where=has_cloud)
        rows[20] = air_s * access.active_uplinks / channels
        rows[21] = ahead_on_device
        rows[10:22] /= device_s
        rows[22] = rank_on_device + 1
        rows[23] = dearness * in_batch / np.bincount(device, dearness)[device]
        rows[24] = (
            np.bincount(cell, (rank_on_device > 0) * air_root)[cell]
            * air_root
            / channels
            / device_s
        )
        _squash(rows[5:])
        return rows.T

    def of_hosts(self, hosts: Ints) -> Floats:
        """For each task, a row for each of its `hosts`, which are servers."""
        system, access, everyone = self._system, self._access, slice(None)
        home, origin = self._home[:, None], access.origin[:, None]
        reachable, cycles = access.can_use(hosts), access.cycles_on_each(hosts)
        chance = self._chance(everyone, self._users, self._work)
        more = self._chance(everyone, self._users + 1, self._work + self._at_home.sum() / len(home))
        at_stake = np.bincount(self._home, self._device_s, len(chance))
        at_stake *= system.scenario.interruptions.duration_slots
        per_bit_s = access.seconds_per_bit[origin, hosts]
        has_route = per_bit_s < np.inf  # without one, a stage's input may still cross what drains
        wired_s = self._tasks.size_bits[:, None] * np.where(has_route, per_bit_s, 0)
        wired_s += np.where(has_route, access.latency_s[origin, hosts], 0)

        rows = np.empty((self.HOST_FEATURES, len(home), hosts.shape[-1]))
        rows[0], rows[1] = 1, hosts == home
        rows[2], rows[3] = chance[hosts], more[hosts]
        rows[4] = (self._users / self._cores)[hosts]
        rows[5] = wired_s
        rows[6] = wired_s * system.scenario.links.contention * np.bincount(access.origin)[origin]
        rows[7] = cycles / access.cpu_per_task_hz[hosts]
        rows[8] = (self._work[hosts] + cycles * (hosts != home)) / access.cpu_hz[hosts]
        rows[9] = (at_stake * (more**2 - chance**2 + more**2 / 10))[hosts]
        rows[5:] /= self._device_s[:, None]
        _squash(rows[4:])
        rows *= reachable
        return rows.transpose(1, 2, 0)

    def _chance(self, servers: Ints | slice, users: Array, cycles: Floats) -> Floats:
        """The root of the chance of an interruption, which spreads out the small values."""
        access, settings = self._access, self._system.scenario.interruptions
        if not settings.sensitivity:
            return np.zeros(len(users))
        cpu = access.cpu_hz[servers], access.cpu_per_task_hz[servers]
        load = model.server_load(settings.load, *cpu, users, cycles)
        chance: Floats = np.sqrt(model.interruption_probability(load, settings.sensitivity))
        return chance


def _queue_up(group: Ints, key: Floats, amount: Floats) -> tuple[Floats, Floats]:
    """Each task's place in its group by `key`, and the group's `amount` up to and with it."""
    order = np.lexsort((key, group))
    ordered = group[order]
    first = ordered.searchsorted(ordered)
    totals = np.zeros(len(group) + 1)
    amount[order].cumsum(out=totals[1:])
    place, ahead = np.empty((2, len(group)))
    place[order], ahead[order] = np.arange(len(group)) - first, totals[1:] - totals[first]
    return place, ahead


def _squash(ratios: Floats) -> None:
    ratios += 0.02
    np.log(ratios, out=ratios)
