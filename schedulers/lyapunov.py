"""Drift-plus-penalty: the least delay under an average power budget for each device.

Each device has a virtual queue Q of the joules that it has spent beyond its budget. A task gets the
place, clock and power that minimise V x delay + Q x energy, which is the delay plus its energy at a
price of Q / V. Time counts in slots, and energy in what the device's budget allows in a slot.
"""

import math
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import count, islice
from typing import NamedTuple

import numpy as np
from scipy.special import lambertw

import desim
from desim.api.arrays import Floats
from desim.api.equations import compute_energy_j
from desim.api.units import quantity

_USUAL_SHARE = 0.1  # of a device's power when it computes and sends at once
_SLOWEST_CLOCK, _LEAST_POWER = 0.01, 0.001  # as fractions of the device's own
_NEAREST = 20  # servers that a task considers


class Choice(NamedTuple):
    """A place, with the task's delay there and the energy that its device spends."""

    place: int
    delay_s: float
    energy_j: float


class Lyapunov(desim.Scheduler):
    """Minimises delay over place, clock and power, under a power budget for each device.

    A larger `v` gives less delay and longer queues. `budget` is one power, or a table of them by
    the names of groups and devices. A wrong value or an unknown name raises InputError.
    """

    def __init__(self, v: float = 10.0, budget: object = None) -> None:
        if isinstance(v, bool) or not isinstance(v, int | float) or not 0 < v < math.inf:
            raise desim.InputError(f"lyapunov's v is {v!r}. It must be a number above 0.")
        self._v, self._budget = v, budget

    def start(self, system: desim.SystemView, rng: np.random.Generator) -> None:
        self.budget_w = _budgets_w(self._budget, system)
        self._slot_s = system.scenario.time.slot
        # No budget is kept over a few slots, so a very short run counts as longer.
        self._length_s = max(system.scenario.time.slots or 0, 100) * self._slot_s
        # A queue drains at its budget's rate, so it is known by the time at which it will be empty.
        self._empty_s = [0.0] * len(self.budget_w)
        self._charged_j: dict[int, float] = {}  # to each unfinished task, by its estimate
        self._has_warned = False

    def queue_j(self, device: int, now_s: float) -> float:
        """Return the joules in a device's virtual queue at the time `now_s`."""
        return max(self._empty_s[device] - now_s, 0.0) * self.budget_w.item(device)

    def decide(self, tasks: desim.Tasks, system: desim.SystemView) -> desim.Placement:
        plan, ids = system.plan(tasks), tasks.id.tolist()
        places, clocks_hz, powers_w = [0] * len(ids), [math.nan] * len(ids), [math.nan] * len(ids)
        senders: defaultdict[int, set[int]] = defaultdict(set)  # of this batch, in each cell
        for index in sorted(range(len(ids)), key=tasks.cycles_at, reverse=True):
            device, sending = tasks.device_at(index), senders[tasks.gateway_at(index)]
            slot_j = self.budget_w.item(device) * self._slot_s
            price = self._slot_s * self.queue_j(device, system.now_s) / (self._v * slot_j**2)
            clocks_hz[index], stay = _stay(tasks, index, system, plan, price)
            others = len(sending) - (device in sending)
            powers_w[index], leave = _leave(tasks, index, system, plan, price, others)
            best = min(stay, leave, key=lambda choice: choice.delay_s + price * choice.energy_j)
            if best.delay_s == math.inf:  # its result has no way from anywhere
                best = Choice(desim.DEFER, math.inf, 0.0)
            if best is leave and best.energy_j:
                sending.add(device)
            places[index] = best.place
            plan.add(index, best.place)
            self._charge(device, best.energy_j, system)
            self._charged_j[ids[index]] = self._charged_j.get(ids[index], 0.0) + best.energy_j
        return desim.Placement(places, device_hz=clocks_hz, power_w=powers_w)

    def observe(self, finished: desim.Finished) -> None:
        """The queues count what was really spent, whatever sharing and failures have added."""
        columns = finished.task.tolist(), finished.device.tolist(), finished.energy_j.tolist()
        for task, device, energy_j in zip(*columns, strict=True):
            unforeseen_j = energy_j - self._charged_j.pop(task, 0.0)
            self._empty_s[device] += unforeseen_j / self.budget_w.item(device)

    def _charge(self, device: int, energy_j: float, system: desim.SystemView) -> None:
        now = system.now_s
        owed_s = (self.queue_j(device, now) + energy_j) / self.budget_w.item(device)
        self._empty_s[device] = now + owed_s
        if owed_s > 0.1 * max(self._length_s, now) and not self._has_warned:
            self._has_warned = True
            warnings.warn(
                f"The device {system.device_names[device]} is over its budget by more than a "
                "tenth of the whole run's. Lower lyapunov's v, or raise the budget or time.slots.",
                desim.SchedulerWarning,
                stacklevel=1,
            )


def best_clock_hz(price: float, kappa: float, own_hz: float) -> float:
    """It minimises 1 / f + price x kappa x f^2."""
    clock_hz = (2 * price * kappa) ** (-1 / 3) if price * kappa else math.inf
    return min(max(clock_hz, _SLOWEST_CLOCK * own_hz), own_hz)


def best_power_w(price: float, gain_over_noise: float, own_w: float, useful_w: float) -> float:
    """It minimises (1 + price x p) / log(1 + p x gain / noise). More than `useful_w` is waste."""
    power_w = math.inf
    if price:
        w = lambertw(max(gain_over_noise / price - 1, -1 + 1e-12) / math.e).real
        power_w = math.expm1(1 + w) / gain_over_noise
    return min(max(min(power_w, useful_w), _LEAST_POWER * own_w), own_w)


def _stay(
    tasks: desim.Tasks, index: int, system: desim.SystemView, plan: desim.Plan, price: float
) -> tuple[float, Choice]:
    """The best clock, and what comes of running on the device at it."""
    device, cycles = tasks.device_at(index), tasks.cycles_at(index)
    own_hz, kappa = system.device(device).cpu_hz, system.kappa.item(device)
    if not own_hz:
        return math.nan, Choice(desim.ON_DEVICE, math.inf, 0.0)
    clock_hz = best_clock_hz(price, kappa, own_hz)
    delay_s = plan.delay_s(index, desim.ON_DEVICE) + cycles / clock_hz - cycles / own_hz
    return clock_hz, Choice(desim.ON_DEVICE, delay_s, compute_energy_j(kappa, clock_hz, cycles))


def _leave(
    tasks: desim.Tasks,
    index: int,
    system: desim.SystemView,
    plan: desim.Plan,
    price: float,
    others: int,
) -> tuple[float, Choice]:
    """The best power, and what comes of sending at it beside `others` who are about to."""
    delay_s, place = min((plan.delay_s(index, p), p) for p in _hosts(tasks, index, system, plan))
    device, cell = tasks.device_at(index), system.cell(tasks.gateway_at(index))
    if cell is None or system.is_cabled[device]:
        return math.nan, Choice(place, delay_s, 0.0)
    bits = sum(bits for at, bits in tasks.inputs_at(index) if at == desim.ON_DEVICE)
    crowding = max(
        (int(cell.active_uplinks) + others + 1) * cell.channel_hz / cell.bandwidth_hz, 1.0
    )
    air_s, own_w = crowding * bits / tasks.uplink_bps_at(index), system.power_w.item(device)
    if math.isnan(gain_over_noise := tasks.gain_at(index) / cell.noise_w):  # a fixed rate
        return math.nan, Choice(place, delay_s, own_w * air_s)
    # Under `radio.max_rate`, less than the device's own power may give the same rate.
    nats = tasks.uplink_bps_at(index) / cell.channel_hz * math.log(2)
    power_w = best_power_w(price, gain_over_noise, own_w, math.expm1(nats) / gain_over_noise)
    slower_s = air_s * max(nats / math.log1p(power_w * gain_over_noise), 1.0)
    return power_w, Choice(place, delay_s + slower_s - air_s, power_w * slower_s)


def _hosts(
    tasks: desim.Tasks, index: int, system: desim.SystemView, plan: desim.Plan
) -> Iterator[int]:
    """Places off the device, among which is the one where the task would end first."""
    if (soonest := plan.soonest(index, _NEAREST)) not in (desim.ON_DEVICE, desim.DEFER):
        return iter([soonest])
    around = (system.nearest(tasks.gateway_at(index), rank) for rank in count())
    usable = (s for s in iter(around.__next__, None) if system.allows(tasks, index, s))
    return iter([desim.CLOUD, *islice(usable, _NEAREST)])


def _budgets_w(given: object, system: desim.SystemView) -> Floats:
    if given is not None and not isinstance(given, Mapping):
        return np.full(len(system.device_names), quantity("lyapunov's budget", given, "W"))
    budgets_w = _USUAL_SHARE * (system.kappa * system.device_cpu_hz**3 + system.power_w)
    if given:
        named: defaultdict[str, list[int]] = defaultdict(list)
        for index, device in enumerate(system.device_names):
            named[device].append(index)
            named[system.graph.nodes[device].get("group", "")].append(index)
        devices = set(system.device_names)
        for name in sorted(given, key=devices.__contains__):  # a device's own comes last
            if name not in named:
                raise desim.InputError(
                    f"lyapunov's budget names {name!r}, which is no group or device."
                )
            budgets_w[named[name]] = quantity(f"lyapunov's budget for {name}", given[name], "W")
    return budgets_w
