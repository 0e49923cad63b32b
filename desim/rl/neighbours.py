"""Each task of a batch beside those of its home, its cell and its device. `Rich` reads this."""

import math
from typing import Any, Final, final

import numpy as np
from librt.vecs import append, vec
from mypy_extensions import i64

from .. import model
from ..api.access import Access, RoutesFrom
from ..api.bookings import cycles_on
from ..api.equations import compute_energy_j, server_load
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
        self.air_ratio = 0.0  # the sum of their times on the air over those on the device


@final
class Neighbours:
    """The features of `Rich`, before most of their logarithms are taken."""

    def __init__(self, tasks: Tasks, system: SystemView) -> None:
        access = Access(tasks, system)
        cpu_hz, cap_hz = access.cpus()
        self._tasks: Final = tasks
        self._system: Final = system
        self._access: Final = access
        self._home: Final = access.server
        self._at_home: Final = access.cycles_on(access.server)
        self._device_hz: Final = access.device_hz
        self._cpu_hz: Final = cpu_hz
        self._cap_hz: Final = cap_hz
        self._interruptions: Final[Any] = system.scenario.interruptions
        self._by_backlog: Final[bool] = self._interruptions.load == "backlog"
        self._duration_slots: Final = float(self._interruptions.duration_slots)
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
        # `_survey_hosts` fills these in. By server:
        self._chances_now = self._chances_with_one_more = self._log_crowding = vec[float]()
        # and by task:
        self._routes: list[RoutesFrom] = []
        self._origins: list[Group] = []

    def of_tasks(self) -> vec[float]:
        """`Rich.TASK_FEATURES` for each task."""
        tasks, system, access = self._tasks, self._system, self._access
        count, device_s = len(tasks), self._device_s
        air_s = vec[float]([access.uplink_bits[i] / tasks.uplink_bps_at(i) for i in range(count)])
        channels = vec[float]([access.bandwidth_hz[i] / access.channel_hz[i] for i in range(count)])
        cloud_s, to_cloud_s = self._cloud_times()
        # Of a device's tasks, the one that is dearest to send has the best claim to its CPU.
        air_ratio = vec[float]([air_s[i] / device_s[i] + _TINY for i in range(count)])
        homes, cells = _groups(access.server), _groups(access.uplink)
        devices = _groups(vec[i64]([task.device for task in tasks._tasks]))
        rank, ahead = _line_up(homes, device_s, self._at_home)
        rank_on_device, ahead_on_device = _line_up(devices, air_ratio, device_s)
        for i in range(count):
            homes[i].roots += math.sqrt(self._at_home[i])
            cells[i].roots += math.sqrt(air_s[i])
            cells[i].spare_roots += math.sqrt(air_s[i]) if rank_on_device[i] else 0.0
            devices[i].total += tasks.cycles_at(i)
            devices[i].air_ratio += air_ratio[i]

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
            device_hz, cpu_hz = self._device_hz[i], self._cpu_hz[home]
            air_root = math.sqrt(air_s[i])
            compute_j = compute_energy_j(device._processor.kappa, device_hz, task.cycles)
            for value in (
                task.priority,
                float(task.queue),
                1.0 if system.allows(tasks, i, home) else 0.0,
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
                compute_j * prices[2] / max(prices[1], _TINY),
                backlog / cpu_hz,
                math.sqrt(self._at_home[i]) * homes[i].roots / cpu_hz,
                cloud_s[i],
                to_cloud_s[i],
                air_s[i] * access.active_uplinks[i] / channels[i],
                ahead_on_device[i],
            ):
                rows = append(rows, time_s / own_s)
            rows = append(rows, rank_on_device[i] + 1)
            rows = append(rows, air_ratio[i] * devices[i].count / devices[i].air_ratio)
            rows = append(rows, cells[i].spare_roots * air_root / channels[i] / own_s)
        return rows

    def of_hosts(self, hosts: Any, start: i64, end: i64) -> vec[float]:
        """`Rich.HOST_FEATURES` for each of these tasks and its hosts.

        The logarithms of the last five are left to the caller, who takes them in bulk. So for a
        host that the task can't use, these are 1.
        """
        if not self._routes:
            self._survey_hosts()
        is_for_all, width = hosts.ndim == 1, int(hosts.shape[-1])
        named = vec[i64](_contiguous(hosts if is_for_all else hosts[start:end]).ravel())
        rows, at = vec[float]([0.0] * ((end - start) * width * 10)), i64(0)
        for index in range(start, end):
            first = 0 if is_for_all else (index - start) * width
            for pair in range(first, first + width):
                if self._system.allows(self._tasks, index, named[pair]):
                    self._describe_pair(rows, at, index, named[pair])
                else:
                    rows[at + 5] = rows[at + 6] = rows[at + 7] = rows[at + 8] = rows[at + 9] = 1.0
                at += 10
        return rows

    def _describe_pair(self, rows: vec[float], at: i64, index: i64, host: i64) -> None:
        task, routes, own_s = self._tasks._tasks[index], self._routes[index], self._device_s[index]
        chance, more = self._chances_now[host], self._chances_with_one_more[host]
        cycles, is_home = cycles_on(task.network.processor(host), task), host == self._home[index]
        wired_s = 0.0  # without a route, an input may still cross what drains
        if routes.seconds_per_bit[host] < math.inf:
            wired_s = task.size_bits * routes.seconds_per_bit[host] + routes.latency_s[host]
        work = self._work[host] + (0.0 if is_home else cycles)
        at_stake_s = self._homed_device_s[host] * self._duration_slots
        risk = more * more - chance * chance + more * more / 10
        rows[at], rows[at + 1] = 1.0, 1.0 if is_home else 0.0
        rows[at + 2], rows[at + 3], rows[at + 4] = chance, more, self._log_crowding[host]
        rows[at + 5] = wired_s / own_s + FLOOR
        rows[at + 6] = wired_s * self._origins[index].count / own_s + FLOOR
        rows[at + 7] = cycles / self._cap_hz[host] / own_s + FLOOR
        rows[at + 8] = work / self._cpu_hz[host] / own_s + FLOOR
        rows[at + 9] = at_stake_s * risk / own_s + FLOOR

    def _survey_hosts(self) -> None:
        users, work, servers = self._users, self._work, len(self._users)
        usual = _sum(self._at_home) / float(len(self._tasks))
        loads = [self._load(s, users[s], work[s]) for s in range(servers)]
        loads += [self._load(s, users[s] + 1, work[s] + usual) for s in range(servers)]
        chances = self._chances(vec[float](loads))
        self._chances_now, self._chances_with_one_more = chances[:servers], chances[servers:]
        self._log_crowding = vec[float](
            [math.log(users[s] / self._cores[s] + FLOOR) for s in range(servers)]
        )
        self._routes, self._origins = self._access.routes(), _groups(self._access.origin)
        if self._system.scenario.links.contention:
            for origin in self._origins:
                origin.count += 1

    def _chances(self, loads: vec[float]) -> vec[float]:
        """The roots of the chances of an interruption, which spreads out the small values."""
        sensitivity = self._interruptions.sensitivity
        return vec[float](np.sqrt(model.interruption_probability(floats(loads), sensitivity)))

    def _load(self, server: i64, users: float, cycles: float) -> float:
        return server_load(
            self._by_backlog, self._cpu_hz[server], self._cap_hz[server], users, cycles
        )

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
            roots = vec[float]([math.sqrt(task.cycles) for task in self._tasks._tasks])
            rate_bps, bits = self._access.cloud_bps(), self._access.cloud_bits
            total, backlog = _sum(roots), system.cloud_backlog_cycles
            for i in range(count):
                if rate_bps[i]:
                    there_s[i] = (roots[i] * total + backlog) / system.cloud_cpu_hz
                    way_s[i] = bits[i] / rate_bps[i]
        return there_s, way_s


def _groups(labels: vec[i64]) -> list[Group]:
    """Each task's."""
    known: dict[int, Group] = {}
    groups: list[Group] = []
    for label in labels:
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


def _sum(values: vec[float]) -> float:
    total = 0.0
    for value in values:
        total += value
    return total
