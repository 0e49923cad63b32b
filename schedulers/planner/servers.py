"""The search for each whole task's place: its device, a server or the cloud."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

import desim
from desim import ON_DEVICE, model

from .accounts import Account, ServerAccount
from .candidates import Candidates, Ways
from .risk import Risk

_SWEEPS = 8
_TASKS_IN_AN_EXCHANGE = 48


@dataclass(slots=True)
class Job:
    """One task, and its place in the plan."""

    home: int
    bits: float
    cycles: float
    spectrum: float  # seconds on one hertz
    deadline: float  # the cost of delay beyond which it is late
    late: float  # the cost of being late
    heat: float  # the cost of the device's energy for computing it
    on_air: float  # and for sending it
    restart: float  # the cost of running it alone on its device
    device: Account
    cell: Account
    ways: Ways
    target: int = ON_DEVICE
    offloading: float = 0.0  # its margin over the device, without the CPU that it goes to
    margin: float = 0.0  # what it adds to the cost of that CPU


class ServerSearch:
    def __init__(self, system: desim.SystemView, risk: Risk, candidates: Candidates) -> None:
        self._risk, self._candidates = risk, candidates
        self._prices = system.scenario.objective.prices
        price = self._prices[1]
        cpus = zip(system.cpu_hz.tolist(), system.cpu_per_task_hz.tolist(), strict=True)
        self._hosts = {s: ServerAccount(*cpu, price, risk) for s, cpu in enumerate(cpus)}
        if system.cloud_cpu_hz:
            cpu = system.cloud_cpu_hz, system.cloud_cpu_per_task_hz
            self._hosts[desim.CLOUD] = ServerAccount(*cpu, price, Risk(system, immune=True))
        cells = zip(system.bandwidth_hz.tolist(), system.channel_hz.tolist(), strict=True)
        self._cells = [Account(*cell, price) for cell in cells]
        self._devices = [Account(hz, hz, price) for hz in system.device_cpu_hz.tolist()]
        self._restart_per_cycle = price / system.device_cpu_hz.mean().item()

    def search(self, tasks: desim.Tasks, system: desim.SystemView, pinned: list[bool]) -> list[int]:
        """Each task's target. Those that are `pinned` go to the cloud."""
        jobs = self._jobs(tasks, system)
        before = self._open_accounts(jobs, tasks, system)
        free = []
        for job, is_pinned in zip(jobs, pinned, strict=True):
            if job.ways:
                job.target = desim.CLOUD if is_pinned else ON_DEVICE
                free += [] if is_pinned else [job]
            self._book(job, 1)
        free.sort(key=lambda job: -job.restart)
        self._improve(free)
        if len(free) > 1:
            # Filling servers one task at a time misses plans that crowd one on purpose.
            first_plan, first_cost = [job.target for job in free], self._total(free)
            self._adopt(free, [job.home for job in free])
            self._improve(free)
            if self._total(free) > first_cost:
                self._adopt(free, first_plan)
                self._descend(free)
        if self._risk.exists:
            self._credit(free, before)
        for job in jobs:
            for link in job.ways[job.target].links if job.target != ON_DEVICE else ():
                link.reset(0, 0.0)
        return [job.target for job in jobs]

    def _jobs(self, tasks: desim.Tasks, system: desim.SystemView) -> list[Job]:
        per_late, per_second, per_joule = self._prices
        device, homes, cycles = tasks.device, tasks.home.tolist(), tasks.cycles
        cpu_hz, air_s = system.device_cpu_hz[device], tasks.size_bits / tasks.uplink_bps
        heat = per_joule * model.compute_energy_j(system.kappa[device], cpu_hz, cycles)
        left_s = tasks.arrival_s + tasks.deadline_s - system.now_s
        late = model.task_cost(1, tasks.priority, 0, 0, self._prices)
        restart = heat + per_second * cycles / cpu_hz
        if per_late:
            restart += late * (cycles / cpu_hz > left_s)
        columns = [
            tasks.size_bits,
            cycles,
            air_s * system.channel_hz[tasks.home],
            per_second * left_s,
            late,
            heat,
            per_joule * model.transmit_energy_j(system.power_w[device], air_s),
            restart,
        ]
        ways, rows = self._candidates.ways(homes, system), np.array(columns).T.tolist()
        return [
            Job(home, *row, self._devices[owner], self._cells[home], ways[home])  # type: ignore[call-arg]
            for home, owner, row in zip(homes, device.tolist(), rows, strict=True)
        ]

    def _open_accounts(
        self, jobs: list[Job], tasks: desim.Tasks, system: desim.SystemView
    ) -> dict[int, float]:
        """Enter the work from earlier batches, and return what that costs on each CPU."""
        users, backlog = system.active_tasks.tolist(), system.backlog_cycles.tolist()
        on_air, outage_cost = system.active_uplinks.tolist(), self._risk.outage_cost
        homes = {job.home: job for job in jobs}
        targets = {target for job in homes.values() for target in job.ways}
        for home, job in homes.items():
            job.cell.reset(on_air[home], on_air[home] * job.spectrum / 2)
        for target in targets:
            if target == desim.CLOUD:
                self._hosts[target].set(system.cloud_active_tasks, system.cloud_backlog_cycles, 0)
            else:
                loss = outage_cost[target] + backlog[target] * self._restart_per_cycle
                self._hosts[target].set(users[target], backlog[target], loss)
        counts, backlogs = system.device_load(tasks.device)
        for job, count, cycles in zip(jobs, counts.tolist(), backlogs.tolist(), strict=True):
            job.device.reset(count, cycles)
        self._in_play = [self._hosts[target] for target in targets]
        return {target: self._hosts[target].cost for target in targets}

    def _book(self, job: Job, sign: int) -> None:
        """Enter `job` in the accounts of its target, or with a sign of -1 take it out."""
        if job.target == ON_DEVICE:
            job.device.reset(job.device.users + sign, job.device.work + sign * job.cycles)
            return
        cell, host = job.cell, self._hosts[job.target]
        cell.reset(cell.users + sign, cell.work + sign * job.spectrum)
        host.set(host.users + sign, host.work + sign * job.cycles, host.loss + sign * job.restart)
        for link in job.ways[job.target].links:
            link.reset(link.users + sign, link.work + sign * job.bits)

    def _adopt(self, jobs: list[Job], targets: list[int]) -> None:
        for job, target in zip(jobs, targets, strict=True):
            if job.target != target:
                self._book(job, -1)
                job.target = target
                self._book(job, 1)

    def _total(self, jobs: list[Job]) -> float:
        """The cost of the present plan, apart from what no plan changes."""
        accounts: dict[Account, None] = dict.fromkeys(self._in_play)
        total = 0.0
        for job in jobs:
            accounts[job.device] = accounts[job.cell] = None
            if job.target == ON_DEVICE:
                delay = job.cycles * job.device.unit_costs[job.device.users]
                total += job.heat
            else:
                (per_bit, fixed, links), host = job.ways[job.target], self._hosts[job.target]
                delay = job.spectrum * job.cell.unit_costs[job.cell.users] + fixed
                delay += job.bits * per_bit + job.cycles * host.unit_costs[host.users]
                total += job.on_air + fixed + (0 if links else job.bits * per_bit)
                accounts.update(dict.fromkeys(links))
            total += job.late * (delay > job.deadline)
        return total + sum(account.cost for account in accounts)

    def _improve(self, jobs: list[Job]) -> None:
        self._descend(jobs)
        if len(jobs) > 1 and self._exchange(jobs):
            self._descend(jobs)

    def _descend(self, jobs: list[Job]) -> None:
        """Move one task at a time to its best place, until none wants to move."""
        content = 0
        for job in jobs * _SWEEPS:
            content = 1 if self._move_to_best(job) else content + 1
            if content == len(jobs):
                return

    def _move_to_best(self, job: Job) -> bool:
        self._book(job, -1)
        bits, cycles, restart, hosts = job.bits, job.cycles, job.restart, self._hosts
        staying = job.device.extra(cycles) + job.heat
        if job.late and cycles * job.device.unit_costs[job.device.users + 1] > job.deadline:
            staying += job.late
        sending = job.cell.extra(job.spectrum) + job.on_air - staying
        best, least = ON_DEVICE, 0.0
        job.offloading = job.margin = 0.0
        for target, (per_bit, fixed, links) in job.ways.items():
            host, travel = hosts[target], bits * per_bit + fixed
            margin = host.extra_at_risk(cycles, restart)
            if sending + travel + margin >= least:
                continue
            if links:
                travel = fixed + sum([link.extra(bits) for link in links])
            if job.late:
                uplink = job.spectrum * job.cell.unit_costs[job.cell.users + 1]
                running = cycles * host.unit_costs[host.users + 1]
                travel += job.late * (uplink + bits * per_bit + fixed + running > job.deadline)
            if sending + travel + margin < least:
                best, least = target, sending + travel + margin
                job.offloading, job.margin = sending + travel, margin
        moved, job.target = best != job.target, best
        self._book(job, 1)
        return moved

    def _exchange(self, jobs: list[Job]) -> bool:
        """Let tasks trade places, which single moves can't do. Every CPU keeps its count."""
        jobs, traded = sorted(jobs, key=lambda job: job.home), False
        for first in range(0, len(jobs), _TASKS_IN_AN_EXCHANGE):
            group = jobs[first : first + _TASKS_IN_AN_EXCHANGE]
            targets = list(dict.fromkeys(job.target for job in group))
            places = [targets.index(job.target) for job in group]
            costs = np.array([[self._cost_in_place(job, t) for t in targets] for job in group])
            _, chosen = linear_sum_assignment(costs[:, places])
            plan = [group[place].target for place in chosen.tolist()]
            traded |= plan != [job.target for job in group]
            self._adopt(group, plan)
        return traded

    def _cost_in_place(self, job: Job, target: int) -> float:
        if target == ON_DEVICE:
            others = job.device.users - (job.target == ON_DEVICE)
            return job.restart + job.cycles * job.device.unit_costs[1] * 2 * others
        if (way := job.ways.get(target)) is None:
            return math.inf
        host, cell = self._hosts[target], job.cell
        running = job.cycles * host.unit_costs[host.users]
        travel = job.bits * way.per_bit + way.fixed
        for link in way.links:
            travel += 2 * job.bits * link.unit_costs[1] * (link.users - (job.target == target))
        sending = job.spectrum * cell.unit_costs[cell.users] + job.on_air
        return sending + travel + running + host.chance * (job.restart - running)

    def _credit(self, jobs: list[Job], before: dict[int, float]) -> None:
        """Share out what the plan saves among the homes that send tasks and the CPUs they use."""
        savings = self._risk.savings
        for job in jobs:
            savings[job.home] -= job.offloading + job.margin
            if job.target >= 0:
                savings[job.target] += job.margin
        for target, cost in before.items():
            if target >= 0:
                savings[target] -= self._hosts[target].cost - cost
