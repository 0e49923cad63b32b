"""What an agent sees of each of its tasks: one row of numbers, with the priority first."""

import numpy as np

from .. import model
from .._plumbing.arrays import Array, Floats, Ints
from ..api.system import SystemView
from ..api.tasks import Tasks
from .homes import by_home

_TINY = 1e-9


def interruption_paper(tasks: Tasks, system: SystemView, servers: int) -> Array:
    """I Eq. 29: the task, its channel, the servers that are down, and the hops (or -1) to each."""

    def network(homes: Ints) -> Array:
        rows = np.empty((len(homes), 5 + 2 * servers), dtype=np.float32)
        if servers:
            hops = system.hops[homes]
            rows[:, 5 : 5 + servers] = ~system.up
            rows[:, 5 + servers :] = np.where(hops < np.inf, hops, -1)
        return rows

    rows = by_home(tasks, system, (interruption_paper, servers), network)
    columns = rows.T
    columns[0] = tasks.priority
    columns[1] = tasks.size_bits / 1e6
    columns[2] = tasks.cycles / 1e9
    columns[3] = tasks.deadline_s
    columns[4] = tasks.uplink_bps / 1e8
    return rows


def priority_paper(tasks: Tasks, system: SystemView) -> Floats:
    """P Eq. 20: the task, its server's queue, and that server's resources and connections."""
    home = tasks.home
    columns = [
        tasks.priority,
        tasks.size_bits / 1e6,
        tasks.cycles / 1e9,
        tasks.deadline_s,
        tasks.queue,
        np.bincount(home)[home] + system.active_tasks[home],
        system.cpu_hz[home] / 1e9,
        system.backlog_cycles[home] / system.cpu_hz[home],
        system.device_cpu_hz[tasks.device] / 1e9,
        tasks.uplink_bps / 1e8,
        system.cloud_bps[home] / 1e9,
    ]
    return np.array(columns).T


class Rich:
    """A batch seen with its neighbours. Times are logs of ratios to the task's on its device.

    So the numbers mean the same on any hardware. "Crowded" assumes that the whole cell offloads.
    """

    TASK_FEATURES = 25
    HOST_FEATURES = 10

    def __init__(self, tasks: Tasks, system: SystemView) -> None:
        self._tasks, self._system = tasks, system
        self._home, self._cycles = home, cycles = tasks.home, tasks.cycles
        self._device_hz = system.device_cpu_hz[tasks.device]
        self._device_s = cycles / self._device_hz + _TINY
        servers = len(system.cpu_hz)
        self._in_cell = np.bincount(home, minlength=servers)
        self._placed = system.active_tasks
        self._users = self._in_cell + self._placed
        self._backlog = system.backlog_cycles
        self._work = np.bincount(home, cycles, servers) + self._backlog
        self._cores = system.cpu_hz / system.cpu_per_task_hz

    def of_tasks(self) -> Floats:
        tasks, system, home, cycles = self._tasks, self._system, self._home, self._cycles
        device, device_s, scenario = tasks.device, self._device_s, system.scenario
        count, cpu_hz = len(home), system.cpu_hz[home]

        air_s = tasks.size_bits / tasks.uplink_bps
        rank, ahead = _queue_up(home, -device_s, cycles)
        # Of a device's tasks, the one that is dearest to send has the best claim to its CPU.
        dearness = air_s / device_s + _TINY
        rank_on_device, ahead_on_device = _queue_up(device, -dearness, device_s)
        air_root, root = np.sqrt(air_s), np.sqrt(cycles)
        channels = system.bandwidth_hz[home] / system.channel_hz[home]
        device_users, device_backlog = system.device_load(device)
        heat_j = model.compute_energy_j(system.kappa[device], self._device_hz, cycles)
        _, per_second, per_joule = scenario.objective.prices
        cloud_hz = system.cloud_cpu_hz or np.inf
        placed, in_batch = self._placed[home], np.bincount(device)[device]
        cores, backlog = self._cores[home], self._backlog[home] + ahead

        rows = np.empty((self.TASK_FEATURES, count))
        rows[0], rows[1], rows[2] = tasks.priority, tasks.queue, system.up[home]
        rows[3] = self._chance(home, placed + rank + 1, backlog)
        rows[4] = rank / self._in_cell[home]
        rows[5] = (placed + rank) / cores
        rows[6] = self._users[home] / cores
        rows[7] = self._users @ system.up / max(self._cores @ system.up, 1)
        rows[8] = in_batch + device_users
        rows[9] = device_s / (device_s.sum() / count)
        rows[10] = np.maximum(tasks.arrival_s + tasks.deadline_s - system.now_s, 0)
        rows[11] = scenario.time.slot
        rows[12] = air_s
        rows[13] = air_root * np.bincount(home, air_root)[home] / channels
        rows[14] = (np.bincount(device, cycles)[device] + device_backlog) / self._device_hz
        rows[15] = heat_j * per_joule / max(per_second, _TINY)
        rows[16] = backlog / cpu_hz
        rows[17] = root * np.bincount(home, root)[home] / cpu_hz
        rows[18] = (root * root.sum() + system.cloud_backlog_cycles) / cloud_hz
        rows[19] = tasks.size_bits / system.cloud_bps[home] if system.cloud_cpu_hz else 0
        rows[20] = air_s * system.active_uplinks[home] / channels
        rows[21] = ahead_on_device
        rows[10:22] /= device_s
        rows[22] = rank_on_device + 1
        rows[23] = dearness * in_batch / np.bincount(device, dearness)[device]
        rows[24] = (
            np.bincount(home, (rank_on_device > 0) * air_root)[home]
            * air_root
            / channels
            / device_s
        )
        _squash(rows[5:])
        return rows.T

    def of_hosts(self, hosts: Ints) -> Floats:
        """For each task, a row for each of its `hosts`, which are servers."""
        system, home, cycles = self._system, self._home[:, None], self._cycles[:, None]
        reachable, everyone = system.reachable[home, hosts], slice(None)
        chance = self._chance(everyone, self._users, self._work)
        more = self._chance(everyone, self._users + 1, self._work + cycles.sum() / len(cycles))
        at_stake = np.bincount(self._home, self._device_s, len(chance))
        at_stake *= system.scenario.interruptions.duration_slots
        wired_s = self._tasks.size_bits[:, None] * np.where(
            reachable, system.seconds_per_bit[home, hosts], 0
        )
        wired_s += np.where(reachable, system.latency_s[home, hosts], 0)

        rows = np.empty((self.HOST_FEATURES, len(cycles), hosts.shape[-1]))
        rows[0], rows[1] = 1, hosts == home
        rows[2], rows[3] = chance[hosts], more[hosts]
        rows[4] = (self._users / self._cores)[hosts]
        rows[5] = wired_s
        rows[6] = wired_s * system.scenario.links.contention * self._in_cell[home]
        rows[7] = cycles / system.cpu_per_task_hz[hosts]
        rows[8] = (self._work[hosts] + cycles * (hosts != home)) / system.cpu_hz[hosts]
        rows[9] = (at_stake * (more**2 - chance**2 + more**2 / 10))[hosts]
        rows[5:] /= self._device_s[:, None]
        _squash(rows[4:])
        rows *= reachable
        return rows.transpose(1, 2, 0)

    def _chance(self, servers: Ints | slice, users: Array, cycles: Floats) -> Floats:
        """The root of the chance of an interruption, which spreads out the small values."""
        system, settings = self._system, self._system.scenario.interruptions
        cpu = system.cpu_hz[servers], system.cpu_per_task_hz[servers]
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
