"""What each of a task's options is expected to cost, to the task itself and to all other work."""

import math
from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64, mypyc_attr

from .._plumbing.arrays import Floats
from ..engine.core.columns import floats
from ..engine.core.node import Processor
from ..engine.core.stage import Stage, cycles_after
from ..engine.core.task import Task
from .forecast import cycles_on
from .placement import CLOUD, ON_DEVICE
from .plan import Plan, shares_of
from .risk import Risk
from .system import SystemView
from .tasks import Tasks

TASK_FEATURES: Final = 7
OPTION_FEATURES: Final = 12
_TINY: Final = 1e-12


@final
@mypyc_attr(acyclic=True)
class Option:
    """A place for a task, or a split as in a `Placement`. Costs are in the objective's units."""

    def __init__(self, place: i64, on_device: float, in_cloud: float) -> None:
        self.place: Final = place
        self.on_device: Final = on_device
        self.in_cloud: Final = in_cloud
        self.delay_s = 0.0
        self.own = 0.0  # the task's expected cost
        self.harm = 0.0  # what it adds to the expected cost of all others
        self.energy = 0.0  # the part of `own` that is for energy
        self.risk = 0.0  # the part of both that is for interruptions
        self.exposure = 0.0  # grows with the time that it spends on what is usually busy
        self.crowding = 0.0  # the parts on its CPU for each core

    def cost(self) -> float:
        return self.own + self.harm


@final
class Appraiser:
    """Prices options during one run. It starts with a batch, and `open` takes each later one."""

    def __init__(self, system: SystemView, tasks: Tasks) -> None:
        self.system: Final = system
        self.tasks = tasks
        self.plan = _plan(system, tasks)
        self._risk: Final = Risk(system)
        prices: tuple[float, float, float] = system.scenario.objective.prices
        self._per_late: Final = prices[0]
        self._per_second: Final = prices[1]
        self._per_joule: Final = prices[2]
        self._stand_in_hz: Final = vec[float](system.stand_in_hz.tolist())
        self._restart_per_cycle: Final[float] = prices[1] / system.stand_in_hz.mean().item()
        self._full_j: Final = vec[float](system._plant.power.battery_j.tolist())
        self._risk.update(system)

    def open(self, tasks: Tasks) -> None:
        self.tasks, self.plan = tasks, _plan(self.system, tasks)
        self._risk.update(self.system)

    def appraise(
        self,
        index: i64,
        place: i64,
        on_device: float,
        in_cloud: float,
        clock: float = 1.0,
        power: float = 1.0,
    ) -> Option:
        """`clock` and `power` are shares of the device's own.

        A task that can't get there is taken to start again on its device.
        """
        task, plan = self.tasks._tasks[index], self.plan
        option, network = Option(place, on_device, in_cloud), task.network
        plan.tallies, plan.harm_s, plan.exposure_s = True, 0.0, 0.0
        plan.clock, plan.air_pace = clock, (pace := _air_pace(task, power))
        option.delay_s = plan.delay_s(index, place, on_device, in_cloud)
        plan.tallies, plan.clock, plan.air_pace = False, 1.0, 1.0
        if option.delay_s == math.inf:
            option.delay_s, option.own = self._restart_s(task), self._restart(task)
            return option
        on_device, on_server, _ = shares_of(place, on_device, in_cloud)
        device = network.processor(task.node.index)
        if self._per_joule:
            energy_j = device.energy_j(task.cycles * on_device, clock * device.resource.cap)
            energy_j += _sending_j(task, 1 - on_device) * power / pace
            option.energy = self._per_joule * energy_j
        option.own = self._cost_of(task, option.delay_s) + option.energy
        option.harm = self._per_second * plan.harm_s
        option.exposure = self._per_second * plan.exposure_s
        if on_server:
            self._add_risk(option, task, on_server, network.processor(place))
        elif on_device:
            option.crowding = float(plan.placed_on(device)[0])
        return option

    def places(self, index: i64, servers: list[int]) -> list[Option | None]:
        """The whole task on its device, on each of `servers` and in any cloud, if it can go."""
        places = [ON_DEVICE, *servers] + ([] if self.system._cloud < 0 else [CLOUD])
        return [self.whole(index, place) for place in places]

    def whole(self, index: i64, place: i64) -> Option | None:
        allows = self.system.allows(self.tasks, index, place)
        return self.appraise(index, place, 0.0, 0.0) if allows else None

    def add(self, index: i64, option: Option) -> None:
        self.plan.add(index, option.place, option.on_device, option.in_cloud)

    def remove(self, index: i64, option: Option) -> None:
        self.plan.remove(index, option.place, option.on_device, option.in_cloud)

    def credit(self, index: i64, taken: Option, staying: Option | None) -> None:
        """What the task saves by not `staying` on its device is what its gateway is worth to it.

        What it costs others on its server is what they would pay for that CPU.
        """
        gateway, savings = self.tasks.gateway_at(index), self._risk.savings
        if staying is not None and gateway < len(savings):
            savings[gateway] += staying.cost() - taken.cost()
        if taken.place >= 0:
            savings[taken.place] += taken.harm

    def outage_cost(self, server: i64) -> float:
        """What later slots are expected to lose, since the plan may interrupt that server."""
        if not self._risk.exists:
            return 0.0
        processor = self.system._network.processor(server)
        parts, cycles = self.plan.placed_on(processor)
        return self._chance(processor, parts, cycles) * self._risk.outage_cost[server]

    def describe(self, indices: list[int], options: list[list[Option | None]]) -> Floats:
        """A row for each task: `TASK_FEATURES` numbers, and `OPTION_FEATURES` for each option.

        All lie between 0 and 1, and mean the same on any plant. docs/learning.md lists them.
        """
        width = TASK_FEATURES + len(options[0]) * OPTION_FEATURES
        row = vec[float](capacity=len(indices) * width)
        for number in range(len(indices)):
            task, (least, scale) = (
                self.tasks._tasks[indices[number]],
                least_and_scale(options[number]),
            )
            row = self._describe_task(row, task, scale)
            for option in options[number]:
                row = _describe_option(row, option, task.deadline_s, least, scale)
        return floats(row).reshape(len(indices), -1)

    def _describe_task(self, row: vec[float], task: Task, scale: float) -> vec[float]:
        now, battery = task.network.agenda.now, task.node.battery
        row = append(row, min(task.priority, 1.0))
        row = append(row, _share(self._per_late * (1 + task.priority), scale))
        row = append(row, _share(now - task.arrival_s, task.deadline_s))
        row = append(row, _share(cycles_after(task), task.cycles))
        row = append(row, 1.0 if isinstance(task, Stage) else 0.0)
        row = append(row, 1 / float(len(self.tasks)))
        charge = 1.0 if battery is None else battery.level_j(now) / self._full_j[task.device]
        return append(row, charge)

    def _add_risk(self, option: Option, task: Task, share: float, server: Processor) -> None:
        (parts, cycles), cpu, risk = self.plan.placed_on(server), server.resource, self._risk
        option.crowding = float(parts) * cpu.cap / cpu.capacity
        if not risk.exists:
            return
        before = self._chance(server, parts, cycles)
        after = self._chance(server, parts + 1, cycles + share * cycles_on(server, task))
        running = self._per_second * cycles / cpu.cap * max(option.crowding, 1.0)
        loss = risk.outage_cost[server.node] + max(cycles * self._restart_per_cycle - running, 0.0)
        own = after * max(share * self._restart(task) - option.own, 0.0)
        harm = (after - before) * loss
        option.own, option.harm, option.risk = option.own + own, option.harm + harm, own + harm

    def _chance(self, server: Processor, parts: i64, cycles: float) -> float:
        cpu = server.resource
        used = (
            cycles if self._risk.depends_on_backlog else min(float(parts) * cpu.cap, cpu.capacity)
        )
        return self._risk.at(used / cpu.capacity)

    def _cost_of(self, task: Task, delay_s: float) -> float:
        late = self._per_late * (1 + task.priority) if delay_s > task.deadline_s else 0.0
        return self._per_second * delay_s + late

    def _restart_s(self, task: Task) -> float:
        waited_s = task.network.agenda.now - task.arrival_s
        return waited_s + task.cycles / self._stand_in_hz[task.device]

    def _restart(self, task: Task) -> float:
        energy_j = task.network.processor(task.node.index).energy_j(task.cycles, math.inf)
        return self._cost_of(task, self._restart_s(task)) + self._per_joule * energy_j


def least_and_scale(options: list[Option | None]) -> tuple[float, float]:
    """The least cost of a task's options, and a unit for their costs that is never near 0."""
    least, total, count = math.inf, 0.0, 0.0
    for option in options:
        if option is not None:
            least, total, count = min(least, option.cost()), total + option.cost(), count + 1
    return (least, least + 0.01 * total / count + _TINY) if count else (0.0, 1.0)


def _plan(system: SystemView, tasks: Tasks) -> Plan:
    """One that heeds the allocators' weights, by which a small part of a split gets less."""
    plan = system.plan(tasks)
    plan.cell_exponent, plan.server_exponent = system.sharing_exponents
    return plan


def _describe_option(
    row: vec[float], option: Option | None, deadline_s: float, least: float, scale: float
) -> vec[float]:
    if option is None:
        for _ in range(OPTION_FEATURES):
            row = append(row, 0.0)
        return row
    excess, cost = option.cost() - least, option.cost() + _TINY
    on_device, _, in_cloud = shares_of(option.place, option.on_device, option.in_cloud)
    row = append(row, 1.0)
    row = append(row, _share(scale, excess))
    row = append(row, _share(scale, 10 * excess))
    row = append(row, _share(option.own, scale))
    row = append(row, option.harm / cost)
    row = append(row, option.risk / cost)
    row = append(row, option.energy / cost)
    row = append(row, _share(option.exposure, scale))
    row = append(row, _share(option.delay_s, deadline_s))
    row = append(row, _share(option.crowding, 1.0))
    row = append(row, on_device)
    return append(row, in_cloud)


def _share(amount: float, other: float) -> float:
    return amount / (amount + other) if amount else 0.0


def _air_pace(task: Task, power: float) -> float:
    """Its radio's rate with that share of the power, over that with all of it."""
    receiver = task.network.nodes[task.gateway].receiver if power < 1 else None
    if receiver is None or math.isnan(task.gain):
        return 1.0
    return receiver.efficiency(power * task.node.power_w * task.gain) / task.efficiency


def _sending_j(task: Task, share: float) -> float:
    """As if it were alone in its cell."""
    if not share or task.node.cable is not None:
        return 0.0
    bits = task.size_bits * share
    if isinstance(task, Stage):
        bits = sum([edge.bits for edge in task.inputs if edge.holder == task.node.index])
    return task.node.power_w * bits / task.uplink_bps
