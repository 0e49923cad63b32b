"""The search for each whole task's place: its device, a server or the cloud."""

import math
from typing import Any, Final, final

import numpy as np
from librt.vecs import vec
from mypy_extensions import i64
from scipy.optimize import linear_sum_assignment

from desim import CLOUD, LOW_QUEUE, SystemView, Tasks
from desim.api.signals import heed_signals

from .accounts import Account, ServerAccount
from .candidates import Candidates, Way
from .jobs import Job
from .risk import Risk

_SWEEPS: Final = 8
_TASKS_IN_AN_EXCHANGE: Final = 48


@final
class ServerSearch:
    """With `low_queue_to_cloud`, the plan is made around the tasks that this option moves."""

    def __init__(self, system: SystemView, nearest: i64, low_queue_to_cloud: bool) -> None:
        self._system: Final = system
        self._low_queue_to_cloud: Final = low_queue_to_cloud
        self.risk: Final = Risk(system)
        self._candidates: Final = Candidates(system, self.risk, nearest)
        self._prices: Final[tuple[float, float, float]] = system.scenario.objective.prices
        price: float = system.scenario.objective.prices[1]
        cells = zip(system.bandwidth_hz.tolist(), system.channel_hz.tolist(), strict=True)
        self._cells: Final = [Account(bandwidth, channel, price) for bandwidth, channel in cells]
        self._kappa: Final = vec[float](np.ascontiguousarray(system.kappa))
        self._power_w: Final = vec[float](np.ascontiguousarray(system.power_w))
        self._devices: Final[dict[int, Account]] = {}
        self._restart_per_cycle: Final[float] = price / system.device_cpu_hz.mean().item()
        self._in_play: list[ServerAccount] = []

    def search(self, tasks: Tasks) -> list[int]:
        """Each task's target."""
        self.risk.update(self._system)
        self._candidates.refresh()
        jobs = [self._job(tasks, index) for index in range(len(tasks))]
        self._open_accounts(jobs)
        free: list[Job] = []
        for index, job in enumerate(jobs):
            ways = job.ways.all
            if len(ways):
                last = ways[len(ways) - 1]
                is_low = self._low_queue_to_cloud and tasks.queue_at(index) == LOW_QUEUE
                if is_low and last.host.target == CLOUD:
                    job.way = last
                else:
                    free.append(job)
            job.book(1)
        free.sort(key=_dearest_first)
        _improve(free)
        if len(free) > 1:
            # Filling servers one task at a time misses plans that crowd one on purpose.
            first_plan, first_cost = [job.way for job in free], self._total(free)
            for job in free:
                job.move(job.ways.all[0])
            _improve(free)
            if self._total(free) > first_cost:
                for index, job in enumerate(free):
                    job.move(first_plan[index])
                _descend(free)
        if self.risk.exists:
            self._credit(free)
        for job in jobs:
            if job.way is not None:
                for link in job.way.links:
                    link.reset(0, 0.0)
        return [job.target() for job in jobs]

    def _job(self, tasks: Tasks, index: i64) -> Job:
        owner, home = tasks.device_at(index), tasks.home_at(index)
        view, device = self._system.device(owner), self._devices.get(owner)
        if device is None or device.capacity != view.cpu_hz:
            device = self._devices[owner] = Account(view.cpu_hz, view.cpu_hz, self._prices[1])
        device.reset(view.active_tasks, view.backlog_cycles)
        return Job(
            tasks,
            index,
            self._system.now_s,
            self._prices,
            self._kappa[owner],
            self._power_w[owner],
            device,
            self._cells[home],
            self._candidates.ways(home),
        )

    def _open_accounts(self, jobs: list[Job]) -> None:
        """Enter the work from earlier batches."""
        system = self._system
        homes: dict[int, Job] = {job.home: job for job in jobs}
        hosts: dict[ServerAccount, None] = {}
        for job in homes.values():
            on_air = system.server(job.home).active_uplinks
            job.cell.reset(on_air, float(on_air) * job.spectrum / 2)
            for way in job.ways.all:
                hosts[way.host] = None
        self._in_play = list(hosts)
        for host in self._in_play:
            if host.target == CLOUD:
                host.set(system.cloud_active_tasks, system.cloud_backlog_cycles, 0.0)
            else:
                view = system.server(host.target)
                restarts = view.backlog_cycles * self._restart_per_cycle
                loss = self.risk.outage_cost[host.target] + restarts
                host.set(view.active_tasks, view.backlog_cycles, loss)
            host.opening_cost = host.cost

    def _total(self, jobs: list[Job]) -> float:
        """The cost of the present plan, apart from what no plan changes."""
        accounts: dict[Account, None] = {host: None for host in self._in_play}  # noqa: C420
        total = 0.0
        for job in jobs:
            accounts[job.device] = accounts[job.cell] = None
            way = job.way
            if way is None:
                delay = job.cycles * job.device.unit_cost
                total += job.heat
            else:
                delay = job.spectrum * job.cell.unit_cost + way.fixed
                delay += job.bits * way.per_bit + job.cycles * way.host.unit_cost
                total += (
                    job.on_air + way.fixed + (0.0 if len(way.links) else job.bits * way.per_bit)
                )
                for link in way.links:
                    accounts[link] = None
            if delay > job.deadline:
                total += job.late
        shared = 0.0
        for account in accounts:
            shared += account.cost
        return total + shared

    def _credit(self, jobs: list[Job]) -> None:
        """Share out what the plan saves among the homes that send tasks and the CPUs they use."""
        savings = self.risk.savings
        for job in jobs:
            savings[job.home] -= job.offloading + job.margin
            if job.target() >= 0:
                savings[job.target()] += job.margin
        for host in self._in_play:
            if host.target >= 0:
                savings[host.target] -= host.cost - host.opening_cost


def _improve(jobs: list[Job]) -> None:
    _descend(jobs)
    if len(jobs) > 1 and _exchange(jobs):
        _descend(jobs)


def _descend(jobs: list[Job]) -> None:
    """Move one task at a time to its best place, until none wants to move."""
    content: i64 = 0
    for _ in range(_SWEEPS):
        heed_signals()
        for job in jobs:
            content = 1 if job.move_to_best() else content + 1
            if content == len(jobs):
                return


def _exchange(jobs: list[Job]) -> bool:
    """Let tasks trade places, which single moves can't do. Every CPU keeps its count."""
    jobs, traded = sorted(jobs, key=_home), False
    for first in range(0, len(jobs), _TASKS_IN_AN_EXCHANGE):
        heed_signals()
        group = jobs[first : first + _TASKS_IN_AN_EXCHANGE]
        hosts = [None if job.way is None else job.way.host for job in group]
        places: list[int] = linear_sum_assignment(_costs(group, hosts))[1].tolist()
        for index, job in enumerate(group):
            host = hosts[places[index]]
            traded |= job.move(None if host is None else job.ways.to(host))
    return traded


def _costs(jobs: list[Job], hosts: list[ServerAccount | None]) -> Any:
    """A square matrix of each job's cost in each place."""
    size: i64 = len(jobs)
    costs = vec[float]([math.inf] * (size * size))
    for place in range(size):
        host = hosts[place]
        same: i64 = 0  # the first place on this host, which has the same costs
        while hosts[same] is not host:
            same += 1
        for row in range(size):
            if same < place:
                costs[row * size + place] = costs[row * size + same]
                continue
            way: Way | None = None if host is None else jobs[row].ways.to(host)
            if way is not None or host is None:
                costs[row * size + place] = jobs[row].cost_in_place(way)
    return np.asarray(costs).reshape(size, size)


def _dearest_first(job: Job) -> float:
    return -job.restart


def _home(job: Job) -> int:
    return job.home
