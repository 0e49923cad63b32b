"""What each of a task's options is expected to cost, to the task itself and to all other work.

This is no further model of sharing: it puts the objective's prices on the times of `forecast`.
"""

import math
from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64, mypyc_attr

from .._plumbing.arrays import Floats
from ..engine.core.columns import floats
from ..engine.core.node import Processor
from ..engine.core.stage import Stage, cycles_after
from ..engine.core.task import Task
from .access import bits_on
from .bookings import cycles_on
from .equations import Prices
from .forecast import shares_of
from .placement import CLOUD, ON_DEVICE
from .plan import Plan
from .risk import Risk
from .system import SystemView
from .tasks import Tasks
from .trial import Trial

TASK_FEATURES: Final = 7
OPTION_FEATURES: Final = 12
_TINY: Final = 1e-12


@final
@mypyc_attr(acyclic=True)
class Option:
    """A place for a task, or a split as in a `Placement`, with what it is expected to bring.

    An `Appraiser` fills in the figures. All but `delay_s` and `crowding` are costs, in the
    objective's units.
    """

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
        """Return what the option adds to the expected cost of all tasks."""
        return self.own + self.harm


@final
class Appraiser:
    """Prices the options of tasks during one run, and learns what outages cost as it goes.

    It starts with one batch, and `open` takes each later one. A task goes by its index in `tasks`,
    and a place is a server's index, ON_DEVICE or CLOUD. Prices count the choices in `plan`, which
    unlike `system.plan` heeds the allocators' weights, so that a small part of a split gets less.
    """

    def __init__(self, system: SystemView, tasks: Tasks) -> None:
        self.system: Final = system
        self._exponents: Final = system.sharing_exponents
        self._risk: Final = Risk(system)
        prices: tuple[float, float, float] = system.scenario.objective.prices
        self._prices: Final = Prices(prices[0], prices[1], prices[2])
        self._stand_in_hz: Final = vec[float](system.stand_in_hz.tolist())
        self._full_j: Final = vec[float](system._plant.power.battery_j.tolist())
        self.tasks, self.plan = tasks, _weighted_plan(system, tasks, self._exponents)
        self._risk.update(system)

    def open(self, tasks: Tasks) -> None:
        """Go on to another batch, with an empty plan."""
        self.tasks, self.plan = tasks, _weighted_plan(self.system, tasks, self._exponents)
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
        """Return the priced option of that place, with the two fractions of a split.

        `clock` and `power` are shares of the device's own, above 0 and up to 1. A task that can't
        get there is taken to start again on its device.
        """
        task, prices = self.tasks._tasks[index], self._prices
        option, network = Option(place, on_device, in_cloud), task.network
        trial = Trial(self.plan, clock, (pace := _air_pace(task, power)))
        option.delay_s = trial.delay_s(task, place, on_device, in_cloud)
        if option.delay_s == math.inf:
            option.delay_s, option.own = self._restart_s(task), self._restart(task)
            return option
        on_device, on_server, _ = shares_of(place, on_device, in_cloud)
        device, energy_j = network.processor(task.node.index), 0.0
        if prices.per_joule:
            energy_j = device.energy_j(task.cycles * on_device, clock * device.resource.cap)
            energy_j += _sending_j(task, 1 - on_device) * power / pace
        option.own = self._cost_of(task, option.delay_s, energy_j)
        option.energy = prices.per_joule * energy_j
        option.harm = prices.per_second * trial.harm_s
        option.exposure = prices.per_second * trial.exposure_s
        if on_server:
            self._add_risk(option, task, on_server, network.processor(place))
        elif on_device:
            option.crowding = float(self.plan._placed_on(device)[0])
        return option

    def places(self, index: i64, servers: list[int]) -> list[Option | None]:
        """Return `whole` for the task's device, for each of `servers` and for any cloud."""
        places = [ON_DEVICE, *servers] + ([] if self.system._cloud < 0 else [CLOUD])
        return [self.whole(index, place) for place in places]

    def whole(self, index: i64, place: i64) -> Option | None:
        """Return the option of the whole task at `place`, or None if it can't or may not go."""
        allows = self.system.allows(self.tasks, index, place)
        return self.appraise(index, place, 0.0, 0.0) if allows else None

    def add(self, index: i64, option: Option) -> None:
        """Count the task's option in all later prices."""
        self.plan.add(index, option.place, option.on_device, option.in_cloud)

    def remove(self, index: i64, option: Option) -> None:
        """Take back an `add`."""
        self.plan.remove(index, option.place, option.on_device, option.in_cloud)

    def credit(self, index: i64, taken: Option, staying: Option | None) -> None:
        """Learn what servers are worth from the option that a task has `taken`.

        What it saves by not `staying` on its device is what its gateway is worth to it. What it
        costs others on its server is what they would pay for that CPU.
        """
        gateway, savings = self.tasks.gateway_at(index), self._risk.savings
        if staying is not None and gateway < len(savings):
            savings[gateway] += staying.cost() - taken.cost()
        if taken.place >= 0:
            savings[taken.place] += taken.harm

    def outage_cost(self, server: i64) -> float:
        """Return what later slots are expected to lose, as the plan may interrupt that server."""
        if not self._risk.exists:
            return 0.0
        processor = self.system._network.processor(server)
        (parts, cycles), cpu = self.plan._placed_on(processor), processor.resource
        chance = self._risk.chance(cpu.capacity, cpu.cap, parts, cycles)
        return chance * self._risk.outage_cost[server]

    def describe(self, indices: list[int], options: list[list[Option | None]]) -> Floats:
        """Return a row for each task: `TASK_FEATURES` numbers, and `OPTION_FEATURES` an option.

        Each task needs as many options as the first, and one that is None has zeros. All numbers
        lie between 0 and 1, and mean the same on any plant. docs/environments.md lists them.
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
        row = append(row, _share(self._prices.lateness(task.priority), scale))
        row = append(row, _share(now - task.arrival_s, task.deadline_s))
        row = append(row, _share(cycles_after(task), task.cycles))
        row = append(row, 1.0 if isinstance(task, Stage) else 0.0)
        row = append(row, 1 / float(len(self.tasks)))
        charge = 1.0 if battery is None else battery.level_j(now) / self._full_j[task.device]
        return append(row, charge)

    def _add_risk(self, option: Option, task: Task, share: float, server: Processor) -> None:
        (parts, cycles), cpu, risk = self.plan._placed_on(server), server.resource, self._risk
        option.crowding = float(parts) * cpu.cap / cpu.capacity
        if not risk.exists:
            return
        before = risk.chance(cpu.capacity, cpu.cap, parts, cycles)
        with_it = cycles + share * cycles_on(server, task)
        after = risk.chance(cpu.capacity, cpu.cap, parts + 1, with_it)
        running = self._prices.per_second * cycles / cpu.cap * max(option.crowding, 1.0)
        own = after * max(share * self._restart(task) - option.own, 0.0)
        harm = (after - before) * risk.loss(server.node, cycles, running)
        option.own, option.harm, option.risk = option.own + own, option.harm + harm, own + harm

    def _cost_of(self, task: Task, delay_s: float, energy_j: float) -> float:
        return self._prices.task_cost(delay_s > task.deadline_s, task.priority, delay_s, energy_j)

    def _restart_s(self, task: Task) -> float:
        waited_s = task.network.agenda.now - task.arrival_s
        return waited_s + task.cycles / self._stand_in_hz[task.device]

    def _restart(self, task: Task) -> float:
        energy_j = task.network.processor(task.node.index).energy_j(task.cycles, math.inf)
        return self._cost_of(task, self._restart_s(task), energy_j)


def least_and_scale(options: list[Option | None]) -> tuple[float, float]:
    """Return the least cost of a task's options, and a unit for their costs that is never near 0.

    Options that are None don't count. Without any other, the answer is (0, 1).
    """
    least, total, count = math.inf, 0.0, 0.0
    for option in options:
        if option is not None:
            least, total, count = min(least, option.cost()), total + option.cost(), count + 1
    return (least, least + 0.01 * total / count + _TINY) if count else (0.0, 1.0)


def _weighted_plan(system: SystemView, tasks: Tasks, exponents: tuple[float, float]) -> Plan:
    plan = system.plan(tasks)
    return Plan(tasks, plan._network, plan._routes, plan._limits, plan._cloud, exponents)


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
        bits = bits_on(task, task.node.index)
    return task.node.power_w * bits / task.uplink_bps
