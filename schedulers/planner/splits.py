"""The search for each task's fractions on its device, on a server and in the cloud.

A split task ends with its slowest part, so costs don't add up resource by resource. A move prices
many splits of one task at once, with their exact effect on a group of tasks near it. Its effect on
all other work is priced as plain delay.
"""

import itertools

import numpy as np

import desim
from desim import model
from desim.arrays import Bools, Floats, Ints

from .risk import Risk

_TASKS_IN_A_GROUP = 32
_SWEEPS = 5
# The resources that a task may use, and the fractions (device, server, cloud) that each carries.
_DEVICE, _CELL, _WIRE, _SERVER, _LINE, _CLOUD = range(6)
_CARRIES = np.array([[1, 0, 0], [0, 1, 1], [0, 1, 0], [0, 1, 0], [0, 0, 1], [0, 0, 1]], dtype=float)


def _triples(counts: range, total: int) -> Floats:
    return np.array(
        [t for t in itertools.product(counts, repeat=3) if sum(t) == total], dtype=float
    )


_GRID = _triples(range(11), 10) / 10
_NUDGES = _triples(range(-2, 3), 0) / 50


class SplitSearch:
    """One batch. Arrays have a row for each kind of resource, and a column for each task."""

    def __init__(
        self, tasks: desim.Tasks, system: desim.SystemView, risk: Risk, servers: Ints
    ) -> None:
        scenario = system.scenario
        self._risk, self._prices, self._servers = risk, scenario.objective.prices, servers
        self._has_cloud = bool(system.cloud_cpu_hz)
        self._splittable, self._priority = tasks.splittable, tasks.priority
        self._left_s = tasks.arrival_s + tasks.deadline_s - system.now_s
        shared, on_servers = (
            allocator in ("kkt", "priority")
            for allocator in (
                scenario.sharing.allocator,
                scenario.servers.allocator or scenario.sharing.allocator,
            )
        )
        self._by_work = np.array([False, shared, False, on_servers, False, shared])[:, None]

        device, home, bits, cycles = tasks.device, tasks.home, tasks.size_bits, tasks.cycles
        self._home = home
        paths = [system.path(h, s) for h, s in zip(home.tolist(), servers.tolist(), strict=True)]
        wired = np.array([sum(1 / rate for rate in p.rates_bps) if p else 0.0 for p in paths])
        self._latency_s = np.array(
            [[p.latency_s if p else 0.0 for p in paths], system.cloud_latency_s[home]]
        )
        device_hz, ones = system.device_cpu_hz[device], np.ones(len(tasks))
        cloud_bps = np.maximum(system.cloud_bps[home], 1)
        links = 1.0 if scenario.links.contention else np.inf
        spectrum = bits / tasks.uplink_bps * system.channel_hz[home]
        resources = [  # which one, all of the task's work on it, its capacity and its cap
            (device, cycles, device_hz, device_hz),
            (home, spectrum, system.bandwidth_hz[home], system.channel_hz[home]),
            (home * len(system.up) + servers, bits * wired, links * ones, ones),
            (servers, cycles, system.cpu_hz[servers], system.cpu_per_task_hz[servers]),
            (home, bits, links * cloud_bps, cloud_bps),
            (
                0 * home,
                cycles,
                ones * (system.cloud_cpu_hz or 1),
                ones * (system.cloud_cpu_per_task_hz or 1),
            ),
        ]
        which, self._work, self._capacity, self._cap = map(np.array, zip(*resources, strict=True))
        keys = which * len(resources) + np.arange(len(resources))[:, None]
        self._resource = np.unique(keys, return_inverse=True)[1].reshape(keys.shape)
        self._heat_j = model.compute_energy_j(system.kappa[device], device_hz, cycles)
        self._power_w = system.power_w[device]
        self._restart = model.task_cost(0, 0, cycles / device_hz, self._heat_j, self._prices)
        self._enter_earlier_work(system, device, spectrum)

    def _enter_earlier_work(self, system: desim.SystemView, device: Ints, spectrum: Floats) -> None:
        users, work = np.zeros((2, *self._work.shape))
        users[_DEVICE], work[_DEVICE] = system.device_load(device)
        users[_CELL] = system.active_uplinks[self._home]
        work[_CELL] = users[_CELL] * spectrum / 2
        users[_SERVER] = system.active_tasks[self._servers]
        work[_SERVER] = system.backlog_cycles[self._servers]
        users[_CLOUD], work[_CLOUD] = system.cloud_active_tasks, system.cloud_backlog_cycles
        weight, pace, _ = self._use(work / np.maximum(users, 1), self._capacity, self._cap)
        # By resource: the weights that divide it, and the seconds that one more unit of weight adds.
        self._weights, self._paces = np.zeros((2, self._resource.max() + 1))
        self._weights[self._resource], self._paces[self._resource] = users * weight, users * pace
        # By server: its users, their cycles, and what an interruption would cost.
        self._exposure = np.array(
            [system.active_tasks, system.backlog_cycles, self._risk.outage_cost], dtype=float
        )

    def search(self, targets: Ints, free: Bools) -> desim.Placement:
        """Improve on whole tasks at `targets`. Only the `free` tasks move."""
        tiers = [targets == desim.ON_DEVICE, targets >= 0, targets == desim.CLOUD]
        self._fractions = np.array(tiers, dtype=float)
        work = self._work * (_CARRIES @ self._fractions)
        self._weight, self._pace, self._least_s = self._use(work, self._capacity, self._cap)
        np.add.at(self._weights, self._resource, self._weight)
        np.add.at(self._paces, self._resource, self._pace)
        np.add.at(self._exposure.T, self._servers, self._exposed(slice(None), self._fractions).T)

        by_home = np.argsort(self._home, kind="stable")
        groups = np.array_split(by_home, -(-len(by_home) // _TASKS_IN_A_GROUP))
        for _ in range(_SWEEPS):
            moves = [
                self._move_to_best(task, group)
                for group in groups
                for task in group[free[group] & self._splittable[group]].tolist()
            ]
            if not any(moves):
                break
        return desim.Placement(self._servers, self._fractions[0], self._fractions[2])

    def _use(self, work: Floats, capacity: Floats, cap: Floats) -> tuple[Floats, Floats, Floats]:
        """A part takes the longer of `pace` x the resource's total weight, and `least_s`."""
        weight = np.where(self._by_work, model.kkt_weight(work), work > 0)
        return weight, work / (np.maximum(weight, 1e-300) * capacity), work / cap

    def _exposed(self, task: int | slice, fractions: Floats) -> Floats:
        share = fractions[1]
        return np.array([share > 0, share * self._work[_SERVER, task], share * self._restart[task]])

    def _move_to_best(self, task: int, group: Ints) -> bool:
        one = slice(task, task + 1)
        present = self._fractions[:, task]
        options = np.concatenate([[present], _GRID, (present + _NUDGES).round(9)])
        possible = (options >= 0).all(axis=1) & (self._has_cloud | (options[:, 2] == 0))
        options = options[possible].T
        work = self._work[:, one] * (_CARRIES @ options)
        weight, pace, least_s = self._use(work, self._capacity[:, one], self._cap[:, one])
        resource, added = self._resource[:, task], weight - weight[:, :1]

        own_s = np.maximum(least_s, pace * (self._weights[resource, None] + added))
        cost = self._cost(one, own_s[:, None], options[:, None])[0]

        others = group[group != task]
        theirs = self._resource[:, others]
        affected = self._pace[:, others] * (theirs == resource[:, None])
        their_s = (self._pace[:, others] * self._weights[theirs])[..., None]
        their_s = their_s + affected[..., None] * added[:, None]
        np.maximum(their_s, self._least_s[:, others, None], out=their_s)
        cost += self._cost(others, their_s, self._fractions[:, others, None]).sum(axis=0)
        elsewhere = self._paces[resource] - pace[:, 0] - affected.sum(axis=1)
        cost += self._prices[1] * elsewhere @ added

        exposure = self._exposure[:, self._servers[task], None] + self._exposed(task, options)
        exposure -= self._exposed(task, options[:, :1])
        if self._risk.exists:
            cpu = self._capacity[_SERVER, task], self._cap[_SERVER, task]
            cost += self._risk.of_work(*cpu, exposure[0], exposure[1]) * exposure[2]

        best = cost.argmin()
        if cost[best] > cost[0] - 1e-9:
            return False
        self._weights[resource] += added[:, best]
        self._paces[resource] += pace[:, best] - pace[:, 0]
        self._exposure[:, self._servers[task]] = exposure[:, best]
        self._fractions[:, task], self._weight[:, task] = options[:, best], weight[:, best]
        self._pace[:, task], self._least_s[:, task] = pace[:, best], least_s[:, best]
        return True

    def _cost(self, tasks: Ints | slice, seconds: Floats, fractions: Floats) -> Floats:
        """Each task's cost under each option, from its seconds on each resource."""
        latency_s = self._latency_s[:, tasks, None] * (fractions[1:] > 0)
        delay_s = model.split_delay_s(
            seconds[_DEVICE],
            seconds[_CELL],
            seconds[_WIRE] + seconds[_SERVER] + latency_s[0],
            seconds[_LINE] + seconds[_CLOUD] + latency_s[1],
        )
        energy_j = self._heat_j[tasks, None] * fractions[0]
        energy_j = energy_j + model.transmit_energy_j(self._power_w[tasks, None], seconds[_CELL])
        late = delay_s > self._left_s[tasks, None]
        cost: Floats = model.task_cost(
            late, self._priority[tasks, None], delay_s, energy_j, self._prices
        )
        return cost
