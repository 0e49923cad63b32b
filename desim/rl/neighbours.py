"""Each task of a batch beside those of its home, its cell and its device. `Rich` reads this."""

import math
from typing import Any, Final, final

import numpy as np
from librt.vecs import append, vec
from mypy_extensions import i64

from .. import model
from .._plumbing.arrays import Floats
from ..api.forecast import cycles_on
from ..api.system import SystemView
from ..api.tasks import Tasks
from ..engine.core.columns import floats

FLOOR: Final = 0.02  # is added to a ratio whose logarithm is taken
_TINY: Final = 1e-9
_contiguous: Final[Any] = np.ascontiguousarray


@final
class Group:
    """Tasks that have a home, a cell or a device in common."""

    def __init__(self) -> None:
        self.count = 0.0
        self.amount = 0.0  # of those that have been lined up so far
        self.total = 0.0
        self.roots = 0.0  # the sum of the roots of their work, by which `kkt` shares
        self.spare_roots = 0.0  # that of the tasks which aren't first on their device
        self.dearness = 0.0


@final
class Neighbours:
    """`access` is the batch's `Access`."""

    def __init__(self, tasks: Tasks, system: SystemView, access: Any) -> None:
        self._tasks: Final = tasks
        self._system: Final = system
        self._access: Final = access
        self._home: Final = vec[i64](_contiguous(access.server))
        self._at_home: Final = _vec(access.cycles_on(access.server))
        self._device_hz: Final = _vec(access.device_hz)
        self._cpu_hz: Final = _vec(access.cpu_hz)
        self._cap_hz: Final = _vec(access.cpu_per_task_hz)
        self._interruptions: Final[Any] = system.scenario.interruptions
        self._by_backlog: Final[bool] = self._interruptions.load == "backlog"
        count, servers = len(tasks), len(self._cpu_hz)
        self._device_s: Final = vec[float](
            [tasks.cycles_at(i) / self._device_hz[i] + _TINY for i in range(count)]
        )
        self._cores: Final = vec[float]([self._cpu_hz[s] / self._cap_hz[s] for s in range(servers)])
        # What is placed there, and all that the batch would add if each task went home
        self._users: Final = vec[float](
            [float(system.server(s).active_tasks) for s in range(servers)]
        )
        self._work: Final = vec[float]([system.server(s).backlog_cycles for s in range(servers)])
        self._homed_device_s: Final = vec[float]([0.0] * servers)
        for index in range(count):
            home = self._home[index]
            self._users[home] += 1
            self._work[home] += self._at_home[index]
            self._homed_device_s[home] += self._device_s[index]

    def of_tasks(self) -> vec[float]:
        """`Rich.TASK_FEATURES` for each task, before any logarithm is taken."""
        tasks, system, access = self._tasks, self._system, self._access
        count, device_s = len(tasks), self._device_s
        air_s = _vec(access.uplink_bits / tasks.uplink_bps)
        channels = _vec(access.bandwidth_hz / access.channel_hz)
        on_air, can_use = _vec(access.active_uplinks), _vec(access.can_use_server)
        cloud_s, to_cloud_s = self._cloud_times()
        # Of a device's tasks, the one that is dearest to send has the best claim to its CPU.
        dearness = vec[float]([air_s[i] / device_s[i] + _TINY for i in range(count)])
        homes, cells, devices = (
            _groups(access.server),
            _groups(access.uplink),
            _groups(tasks.device),
        )
        rank, ahead = _line_up(homes, device_s, self._at_home)
        rank_on_device, ahead_on_device = _line_up(devices, dearness, device_s)
        for i in range(count):
            homes[i].roots += math.sqrt(self._at_home[i])
            cells[i].roots += math.sqrt(air_s[i])
            cells[i].spare_roots += math.sqrt(air_s[i]) if rank_on_device[i] else 0.0
            devices[i].total += tasks.cycles_at(i)
            devices[i].dearness += dearness[i]

        loads = vec[float]()
        for i in range(count):
            home, server = self._home[i], system.server(self._home[i])
            users = float(server.active_tasks) + rank[i] + 1
            loads = append(loads, self._load(home, users, server.backlog_cycles + ahead[i]))
        chance = self._chances(loads)
        prices: tuple[float, float, float] = system.scenario.objective.prices
        slot_s: float = system.scenario.time.slot
        crowding, usual_s, rows = self._crowding(), _sum(device_s) / float(count), vec[float]()
        for i in range(count):
            task, home, own_s = tasks._tasks[i], self._home[i], device_s[i]
            server, device = system.server(home), system.device(task.device)
            placed, backlog = float(server.active_tasks), server.backlog_cycles + ahead[i]
            device_hz, cpu_hz, air_root = (
                self._device_hz[i],
                self._cpu_hz[home],
                math.sqrt(air_s[i]),
            )
            heat_j = device._processor.kappa * (device_hz * device_hz) * task.cycles
            for value in (
                task.priority,
                float(task.queue),
                can_use[i],
                chance[i],
                rank[i] / homes[i].count,
                (placed + rank[i]) / self._cores[home],
                self._users[home] / self._cores[home],
                crowding,
                devices[i].count + float(device.active_tasks),
                own_s / usual_s,
            ):
                rows = append(rows, value)
            for time_s in (
                max(task.arrival_s + task.deadline_s - system.now_s, 0.0),
                slot_s,
                air_s[i],
                air_root * cells[i].roots / channels[i],
                (devices[i].total + device.backlog_cycles) / device_hz,
                heat_j * prices[2] / max(prices[1], _TINY),
                backlog / cpu_hz,
                math.sqrt(self._at_home[i]) * homes[i].roots / cpu_hz,
                cloud_s[i],
                to_cloud_s[i],
                air_s[i] * on_air[i] / channels[i],
                ahead_on_device[i],
            ):
                rows = append(rows, time_s / own_s)
            rows = append(rows, rank_on_device[i] + 1)
            rows = append(rows, dearness[i] * devices[i].count / devices[i].dearness)
            rows = append(rows, cells[i].spare_roots * air_root / channels[i] / own_s)
        return rows

    def of_hosts(self, hosts: Any, can_use: Any, per_bit_s: Any, latency_s: Any) -> vec[float]:
        """`Rich.HOST_FEATURES` for each task and host. All but `hosts` have a row for each task."""
        tasks, system, servers = self._tasks, self._system, len(self._users)
        usual, loads = _sum(self._at_home) / float(len(tasks)), vec[float]()
        for s in range(servers):
            loads = append(loads, self._load(s, self._users[s], self._work[s]))
            loads = append(loads, self._load(s, self._users[s] + 1, self._work[s] + usual))
        chances, slots = self._chances(loads), float(self._interruptions.duration_slots)
        crowding = vec[float]([_log(self._users[s] / self._cores[s]) for s in range(servers)])
        origins = _groups(self._access.origin)
        for origin in origins if system.scenario.links.contention else []:
            origin.count += 1

        named, width = vec[i64](_contiguous(hosts).ravel()), int(hosts.shape[-1])
        usable, per_bit, latency = _vec(can_use), _vec(per_bit_s), _vec(latency_s)
        rows, none = vec[float]([0.0] * (len(usable) * 10)), _log(0.0)
        for i in range(len(tasks)):
            task, own_s = tasks._tasks[i], self._device_s[i]
            for pair in range(i * width, (i + 1) * width):
                if not usable[pair]:
                    continue
                host, at = named[pair if len(named) > width else pair - i * width], pair * 10
                chance, more = chances[2 * host], chances[2 * host + 1]
                cycles = cycles_on(task.network.processor(host), task)
                is_home, wired_s = host == self._home[i], 0.0
                if (
                    per_bit[pair] < math.inf
                ):  # without a route, an input may still cross what drains
                    wired_s = task.size_bits * per_bit[pair] + latency[pair]
                at_stake_s = self._homed_device_s[host] * slots
                rows[at], rows[at + 1] = 1.0, 1.0 if is_home else 0.0
                rows[at + 2], rows[at + 3], rows[at + 4] = chance, more, crowding[host]
                rows[at + 5] = _log(wired_s / own_s)
                rows[at + 6] = (
                    _log(wired_s * origins[i].count / own_s) if origins[i].count else none
                )
                rows[at + 7] = _log(cycles / self._cap_hz[host] / own_s)
                work = self._work[host] + (0.0 if is_home else cycles)
                rows[at + 8] = _log(work / self._cpu_hz[host] / own_s)
                risk = more * more - chance * chance + more * more / 10
                rows[at + 9] = _log(at_stake_s * risk / own_s) if risk else none
        return rows

    def _chances(self, loads: vec[float]) -> vec[float]:
        """The roots of the chances of an interruption, which spreads out the small values."""
        sensitivity = self._interruptions.sensitivity
        return _vec(np.sqrt(model.interruption_probability(floats(loads), sensitivity)))

    def _load(self, server: i64, users: float, cycles: float) -> float:
        """`model.server_load`."""
        cpu_hz = self._cpu_hz[server]
        return (cycles if self._by_backlog else min(users * self._cap_hz[server], cpu_hz)) / cpu_hz

    def _crowding(self) -> float:
        """The users of each core, over all servers that are up."""
        users = cores = 0.0
        for server in range(len(self._users)):
            if self._system.server(server).up:
                users, cores = users + self._users[server], cores + self._cores[server]
        return users / max(cores, 1.0)

    def _cloud_times(self) -> tuple[vec[float], vec[float]]:
        """In the cloud if the whole batch went there, and on the way. 0 where there is no way."""
        system, count = self._system, len(self._tasks)
        there_s, way_s = vec[float]([0.0] * count), vec[float]([0.0] * count)
        if system.cloud_cpu_hz:
            roots = _vec(np.sqrt(self._tasks.cycles))
            rate_bps, bits = _vec(self._access.cloud_bps), _vec(self._access.cloud_bits)
            total, backlog = _sum(roots), system.cloud_backlog_cycles
            for i in range(count):
                if rate_bps[i]:
                    there_s[i] = (roots[i] * total + backlog) / system.cloud_cpu_hz
                    way_s[i] = bits[i] / rate_bps[i]
        return there_s, way_s


def _groups(labels: Any) -> list[Group]:
    """Each task's."""
    known: dict[int, Group] = {}
    groups: list[Group] = []
    for label in labels.tolist():
        group = known.get(label)
        if group is None:
            group = known[label] = Group()
        groups.append(group)
    return groups


def _line_up(
    groups: list[Group], keys: vec[float], amounts: vec[float]
) -> tuple[vec[float], vec[float]]:
    """Each task's place in its group by falling key, and the amounts up to and with its own."""
    places, ahead = vec[float]([0.0] * len(keys)), vec[float]([0.0] * len(keys))
    order: list[int] = (-floats(keys)).argsort(kind="stable").tolist()
    for index in order:
        group = groups[index]
        places[index], group.count = group.count, group.count + 1
        ahead[index] = group.amount = group.amount + amounts[index]
    return places, ahead


def _vec(values: Floats) -> vec[float]:
    return vec[float](_contiguous(values, np.float64).ravel())


def _log(ratio: float) -> float:
    return math.log(ratio + FLOOR)


def _sum(values: vec[float]) -> float:
    total = 0.0
    for value in values:
        total += value
    return total
