"""The search for each whole task's place: its device, a server or the cloud."""

import math
from typing import Any, Final, final

import numpy as np
from librt.vecs import vec
from mypy_extensions import i64
from scipy.optimize import linear_sum_assignment

from desim import CLOUD, NO_BACKUP, ON_DEVICE, Plan, SystemView, Tasks
from desim.api.equations import Prices
from desim.api.risk import Risk
from desim.api.signals import heed_signals

from .accounts import Account, DeviceAccount, ServerAccount, Uplink
from .backups import Backups
from .candidates import Candidates, Way, Ways
from .jobs import Job, Recovery

_SWEEPS: Final = 8
_TASKS_IN_AN_EXCHANGE: Final = 48


@final
class ServerSearch:
    """Searches each batch of one run. The plan is made around the tasks that are bound."""

    def __init__(self, system: SystemView, nearest: i64, backups: bool) -> None:
        self._system: Final = system
        self.risk: Final = Risk(system)
        self._candidates: Final = Candidates(system, self.risk, nearest)
        scenario = system.scenario
        self._prices: Final = Prices(*scenario.objective.prices)
        self._contended: Final[bool] = scenario.links.contention
        self._one_radio: Final = bool(scenario.radio and scenario.radio.transfers_per_device == 1)
        detection_s = (scenario.failures and scenario.failures.detection) or 0.0
        classes, usual = scenario.task_classes(), scenario.tasks  # a log may bring further classes
        self._recoveries: Final = [
            Recovery(classes.get(name, usual).on_failure, detection_s)
            for name in system.class_names
        ]
        reliability = scenario.failures.servers if backups and scenario.failures else None
        self._backups: Final = None if reliability is None else Backups(reliability.mtbf)
        self._no_uplink: Final = Uplink(-1, None, Account(math.inf, 1.0, 0.0), False)
        self._cells: Final[dict[int, Account]] = {}
        self._is_cabled: Final = vec[bool](system.is_cabled.tolist())
        self._stand_in_hz: Final = vec[float](np.ascontiguousarray(system.stand_in_hz))
        self._kappa: Final = vec[float](np.ascontiguousarray(system.kappa))
        self._power_w: Final = vec[float](np.ascontiguousarray(system.power_w))
        self._devices: Final[dict[int, DeviceAccount]] = {}
        self._in_play: list[ServerAccount] = []
        self._plan: Plan | None = None  # if any job of the batch needs one
        self._jobs: list[Job] = []
        self._visit: i64 = 0

    def search(self, tasks: Tasks) -> list[int]:
        """Each task's target."""
        self.risk.update(self._system)
        self._candidates.refresh()
        self._plan = None
        self._jobs = jobs = [self._job(tasks, index) for index in range(len(tasks))]
        self._open_accounts(jobs)
        if self._backups is not None:
            self._backups.observe(self._in_play)
        free: list[Job] = []
        for index, job in enumerate(jobs):
            bound = self._system.bound_to(tasks, index)
            if bound is not None:
                job.way = job.ways.to_place(bound)
            if job.way is None and bound != ON_DEVICE and len(job.ways.all):
                job.way = None if job.may_stay else job.ways.all[0]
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

    def servers(self) -> list[int]:
        """For each task of the last search, its server, or else the one to try for a part of it."""
        return [job.server() for job in self._jobs]

    def backups(self) -> list[int] | None:
        """For each task of the last search, its second place. None if no task has one."""
        if self._backups is None:
            return None
        places = [self._backups.choose(job) for job in self._jobs]
        return places if places.count(NO_BACKUP) < len(places) else None

    def _job(self, tasks: Tasks, index: i64) -> Job:
        system, device = self._system, self._device(tasks.device_at(index))
        is_stage = tasks.stage_at(index) >= 0
        fetches = is_stage and any(place != ON_DEVICE for place, _ in tasks.inputs_at(index))
        plan: Plan | None = None
        if is_stage or tasks.returns_at(index):
            plan = self._plan = self._plan or system.plan(tasks)
        if plan is not None and fetches:
            origin = plan.origin(index, skip_device=True)
            ways, uplink = self._candidates.around(tasks, index, origin), self._no_uplink
        else:
            ways, uplink = self._ways_from_device(tasks, index), self._uplink(tasks, index, device)
        return Job(
            tasks,
            index,
            system.now_s,
            self._prices,
            device,
            system.allows(tasks, index, ON_DEVICE),
            fetches,
            uplink,
            ways,
            plan,
            self._recoveries[tasks.task_class_at(index)],
        )

    def _ways_from_device(self, tasks: Tasks, index: i64) -> Ways:
        ways = self._candidates.ways(tasks, index)
        may_be_cut = self._is_cabled[tasks.device_at(index)] and len(ways.all) > 0
        if may_be_cut and not self._system.allows(tasks, index, ways.all[0].host.target):
            return self._candidates.none
        return ways

    def _uplink(self, tasks: Tasks, index: i64, device: DeviceAccount) -> Uplink:
        uplink, gateway = device.uplink, tasks.gateway_at(index)
        rate_bps, is_cabled = tasks.uplink_bps_at(index), self._is_cabled[tasks.device_at(index)]
        if is_cabled and (uplink is None or uplink.account.cap != rate_bps):
            uplink = device.uplink = self._cable(gateway, rate_bps)
        elif uplink is None or uplink.gateway != gateway:
            uplink = device.uplink = self._radio(gateway)
        return uplink

    def _device(self, owner: i64) -> DeviceAccount:
        view, device = self._system.device(owner), self._devices.get(owner)
        cpu_hz = view.cpu_hz or self._stand_in_hz[owner]
        if device is None or device.capacity != cpu_hz:
            power_w = 0.0 if self._is_cabled[owner] else self._power_w[owner]
            device = DeviceAccount(cpu_hz, self._prices.per_second, self._kappa[owner], power_w)
            self._devices[owner] = device
        device.reset(view.active_tasks, view.backlog_cycles)
        return device

    def _radio(self, gateway: i64) -> Uplink:
        cell, account = self._system.cell(gateway), self._cells.get(gateway)
        assert cell is not None
        if account is None:
            account = Account(cell.bandwidth_hz, cell.channel_hz, self._prices.per_second)
            self._cells[gateway] = account
        return Uplink(gateway, cell, account, self._one_radio)

    def _cable(self, gateway: i64, rate_bps: float) -> Uplink:
        capacity = rate_bps if self._contended else math.inf
        return Uplink(gateway, None, Account(capacity, rate_bps, self._prices.per_second), False)

    def _open_accounts(self, jobs: list[Job]) -> None:
        """Enter the work from earlier batches."""
        system = self._system
        self._visit += 1
        self._in_play = []
        for job in jobs:
            job.uplink.open(job.spectrum)
            for way in job.ways.all:
                if way.host.is_new_to(self._visit):
                    self._in_play.append(way.host)
        for host in self._in_play:
            if host.target == CLOUD:
                host.set(system.cloud_active_tasks, system.cloud_backlog_cycles, 0.0)
            else:
                view = system.server(host.target)
                loss = self.risk.loss(host.target, view.backlog_cycles)
                host.set(view.active_tasks, view.backlog_cycles, loss)
            host.opening_cost = host.cost

    def _total(self, jobs: list[Job]) -> float:
        """The cost of the present plan, apart from what no plan changes."""
        self._visit = visit = self._visit + 1
        total = shared = 0.0
        for host in self._in_play:
            shared += host.cost
        for job in jobs:
            cell = job.uplink.account
            shared += job.device.cost if job.device.is_new_to(visit) else 0.0
            shared += cell.cost if cell.is_new_to(visit) else 0.0
            way = job.way
            if way is None:
                delay = job.cycles * job.device.unit_cost + job.delivery
                total += job.compute_energy + job.delivery
            else:
                unshared = job.access + job.uplink.wait(job.spectrum) + job.rest(way)
                delay = job.spectrum * cell.unit_cost + way.fixed + unshared
                delay += job.bits * way.per_bit + job.cycles * way.cycle_ratio * way.host.unit_cost
                total += unshared + (
                    job.radio_energy
                    + way.fixed
                    + (0.0 if len(way.links) else job.bits * way.per_bit)
                )
                for link in way.links:
                    shared += link.cost if link.is_new_to(visit) else 0.0
            if delay > job.deadline:
                total += job.late
        return total + shared

    def _credit(self, jobs: list[Job]) -> None:
        """Share out what the plan saves among the servers that tasks need and the CPUs they use."""
        savings = self.risk.savings
        for job in jobs:
            needed = job.gateway
            if needed >= len(savings):  # no server, so it needs only one that it can't do without
                needed = job.ways.all[0].host.target if len(job.ways.all) == 1 else CLOUD
            if needed >= 0:
                savings[needed] -= job.offloading + job.margin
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
    jobs, traded = sorted(jobs, key=_gateway), False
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
            if way is not None or (host is None and jobs[row].may_stay):
                costs[row * size + place] = jobs[row].cost_in_place(way)
    return np.asarray(costs).reshape(size, size)


def _dearest_first(job: Job) -> float:
    return -job.restart


def _gateway(job: Job) -> int:
    return job.gateway
