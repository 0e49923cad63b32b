"""One design: what it costs to buy, and the strata that make up its time."""

import math
import warnings
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from .._plumbing.errors import DesimWarning
from ..engine.simulation import Simulation
from ..experiments.plan import Cell, Plan
from ..scenario import Scenario
from ..scenario.nodes import Money
from ..trace.recorder import Sink
from ..world.profiles import Shift, shifts_of
from .failures import Failures, down_until
from .parts import Cuts, Part, parts_of
from .phrases import listed, setting
from .strata import Stratum, Window

_TASKS_IN_A_RUN = 10_000
_DEADLINES_IN_A_RUN = 20
_MOST_STRETCH = 100
_FEWEST_SLOTS = 5  # one to warm up, and one for each quarter whose delays are compared
_NEGLIGIBLE = 1e-12  # a share of time


class Design:
    """One scheduler at one point of a study, with a plant that is the same in all its runs.

    `written` is the length of a run as the scenario gives it, and `purchase` is the plant's price
    for each year of its life. `failing` lists the parts that fail at random.
    """

    def __init__(self, plan: Plan, cell: Cell) -> None:
        self.plan, self.cell = plan, cell
        self.values: dict[str, tuple[Any, str]] = dict(plan.values[cell.point])  # with their units
        if len(plan.entries) > 1:
            self.values["scheduler"] = cell.entry.label, ""
        scenario = plan.scenario(cell)
        if scenario.topology.seed is None:  # all runs are of the one plant that would be bought
            scenario = scenario.with_overrides({"topology.seed": scenario.seed})
        self.scenario, self.shifts, self._time = scenario, shifts_of(scenario), scenario.time
        plant, workload = (built := _built(scenario)).plant, built.workload
        self.classes = workload.class_names
        self.written = Window(workload.slots, scenario.time.warmup_slots)
        self.has_batteries = bool(np.isfinite(plant.power.battery_j).any())
        self.purchase = plant.power.price / (money := scenario.money or Money()).years
        cloud = scenario.cloud
        self.has_running_costs = bool(money.price_per_kwh or (cloud and cloud.has_prices))
        kinds = scenario.random_failures
        self.failing = [
            (part, own) for kind, own in kinds.items() for part in parts_of(plant, kind)
        ]
        self._rates = workload.rates
        self.has_rates = any(self._rates.values())
        self._classes = {n: own for n, own in scenario.task_classes().items() if n in self._rates}
        self.longest_deadline_s = _longest_deadline_s(built)
        has_paths = any(
            own.waypoints or own.path for own in (scenario.devices, *scenario.groups.values())
        )
        # Logs, outages, processes and paths keep times of their own, and a user's metric may
        # depend on the length of a run. With any of them, each run is as long as the scenario says.
        self.keeps_its_length = bool(
            plant.log or scenario.outages or scenario.process_names() or has_paths or plan.metrics
        )

    def __str__(self) -> str:
        settings = [setting(key, *value) for key, value in self.values.items()]
        return listed(settings) if settings else "the plant as it is"

    @cached_property
    def cuts(self) -> Cuts:
        return Cuts(_built(self.scenario))

    @property
    def most_load(self) -> float:
        """The highest factor on the load, at which a `probability` of arrivals reaches 1."""
        chances = [
            own.arrivals.probability * shift.factors.get(name, 1.0)
            for name, own in self._classes.items()
            for shift in self.shifts
            if own.arrivals and own.arrivals.probability
        ]
        return (1 - 1e-12) / max(chances) if any(chances) else math.inf

    def in_one_state(self, load: float = 1.0, lost: Part | None = None) -> list[Stratum]:
        """Return the strata of a day on which nothing is down, or only the part that is `lost`."""
        name = f"while {lost.name} is down" if lost else "while nothing is down"
        draw = down_until(lost, math.inf) if lost else None
        return [
            Stratum(name, shift, shift.share, self._window(shift), draw, lost)
            for shift in self._shifts_at(load)
        ]

    def in_the_long_run(self, load: float, least: float) -> Iterator[Stratum]:
        """Yield the strata of all time: for each shift, one for each kind of failure history.

        One part's loss has a stratum of its own if it takes at `least` that share of all time.
        """
        mttrs_s = [own.mttr for _, own in self.failing]
        for shift in self._shifts_at(load):
            window = self._for_failures(shift, mttrs_s)
            failures = Failures(self.failing, self._time.start_of(window.slots))
            # Devices move and batteries drain for as long as the scenario says.
            whole = max(self._window(shift), self._with_warmup(self.written.slots))
            strata = [Stratum("while nothing is down", shift, shift.share * failures.none, whole)]
            for name, probability, draw, part in failures.histories(least / shift.share):
                mttr_s = max((own.mttr for p, own in self.failing if part in (p, None)), default=0)
                weight, slots = shift.share * probability, mttr_s / self._time.slot
                strata.append(Stratum(name, shift, weight, window, draw, part, slots))
            yield from (stratum for stratum in strata if stratum.weight > _NEGLIGIBLE)

    def incident(self, stratum: Stratum) -> tuple[float, float]:
        """The slots that the scenario's rare events last, and the tasks that they bring."""
        settings = self.scenario.interruptions
        slots, tasks = (settings.duration_slots + 1.0) * bool(settings.sensitivity), 0.0
        run_s, slot_s = self._time.start_of(stratum.window.measured), self._time.slot
        for name, own in self._classes.items():
            factor = stratum.shift.factors.get(name, 1.0)
            if own.deadline and 0 < factor * self._rates[name] * run_s < 1:
                slots = max(slots, own.deadline.mean / slot_s)  # a rare task may block the others
            if factor and own.arrivals and own.arrivals.on and own.arrivals.rate:
                on_s = 2 * own.arrivals.on  # the mean of exponential spells, weighed by length
                slots = max(slots, on_s / slot_s)
                tasks = max(tasks, on_s * factor * own.arrivals.rate.mean)
        return max(slots, 2 * stratum.outage_slots if stratum.is_mixed else 0), tasks

    def _shifts_at(self, load: float) -> list[Shift]:
        if load == 1:
            return self.shifts
        return [
            shift._replace(factors={n: load * shift.factors.get(n, 1.0) for n in self._rates})
            for shift in self.shifts
        ]

    def _window(self, shift: Shift) -> Window:
        """Return a run that is long enough for its start not to matter.

        It is no longer than that, since many short runs tell more than a few long ones.
        """
        rate = sum(rate * shift.factors.get(name, 1.0) for name, rate in self._rates.items())
        if self.keeps_its_length or not rate:
            return self._with_warmup(self.written.slots)
        own, slot_s = self.written.measured, self._time.slot
        slots = max(
            min(
                _TASKS_IN_A_RUN / rate / slot_s, own * (1 if self.has_batteries else _MOST_STRETCH)
            ),
            min(max(_DEADLINES_IN_A_RUN * self.longest_deadline_s / slot_s, 10), own),
        )
        return self._with_warmup(math.ceil(slots) + self.written.warmup_slots)

    def _for_failures(self, shift: Shift, mttrs_s: list[float]) -> Window:
        """Return the length of the runs in which something fails.

        They are short if any repair is long. A brief repair fits into the warm-up, together with
        the backlog that it leaves.
        """
        usual = self._window(shift)
        if self.keeps_its_length:
            return usual
        short = min(usual, self._with_warmup(self.written.slots))
        repairs = [math.ceil(mttr_s / self._time.slot) for mttr_s in mttrs_s]
        brief = max((slots for slots in repairs if slots <= short.slots), default=0)
        window = short if max(repairs, default=0) > brief else usual
        warmup_slots = max(window.warmup_slots, 4 * brief)
        return Window(warmup_slots + max(window.measured, 4 * brief), warmup_slots)

    def _with_warmup(self, slots: int) -> Window:
        if not (self.keeps_its_length or self.has_batteries):
            slots = max(slots, _FEWEST_SLOTS)
        least = 0 if self.keeps_its_length else slots // 5
        return Window(slots, max(self.written.warmup_slots, least))


def _longest_deadline_s(simulation: Simulation) -> float:
    """Return the longest of the classes' mean deadlines, and of those that a log gives."""
    deadlines = [own.deadline.mean for own in simulation.workload.classes.values() if own.deadline]
    if (log := simulation.plant.log) and "deadline" in log.fields:
        deadlines.append(float(log.fields["deadline"].max()))
    return max(deadlines, default=0.0)


def _built(scenario: Scenario) -> Simulation:
    with warnings.catch_warnings(action="ignore", category=DesimWarning):  # the plan has given them
        return Simulation(scenario, scenario.seed, Sink("none"))
