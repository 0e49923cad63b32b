"""The summary, kept up as tasks end. Slots of warm-up are left out of it."""

import math
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from .._plumbing.arrays import Ints
from ..scenario import Scenario
from ..world.plant import Plant
from . import codes
from .energy import EnergyTotals
from .finished import Finished
from .quantiles import Quantiles

_CHECKPOINTS = 8


class Uptime(NamedTuple):
    """What was down during the measured slots, which last `measured_s`."""

    measured_s: float
    servers_down_s: float
    network_down_s: float  # of switches and access points
    links_down_s: float
    down_slots: int  # pairs of a server and a slot that began with it down
    interruptions: int
    empty_batteries: int
    unmade: int  # tasks of devices that were down


class Tally:
    """Figures for one set of tasks."""

    def __init__(self) -> None:
        self._sums: dict[str, float] = defaultdict(int)
        self._delays = Quantiles()

    def add(self, tasks: Finished, chosen: Ints | slice) -> None:
        outcome, delay_s = tasks.outcome[chosen], tasks.delay_s[chosen]
        delay_s = delay_s[outcome != codes.DROPPED]
        self._delays.add(delay_s)
        sums = self._sums
        sums["tasks"] += len(outcome)
        sums["finished"] += len(delay_s)
        sums["delay_s"] += delay_s.sum().item()
        sums["unreachable"] += int(np.count_nonzero(outcome == codes.UNREACHABLE))
        for name in ("on_time", "energy_j", "cost", "fallbacks", "reroutes", "reschedules"):
            sums[name] += tasks[name][chosen].sum().item()

    @property
    def mean_delay_s(self) -> float:
        return _ratio(self._sums["delay_s"], self._sums["finished"])

    def figures(self) -> dict[str, Any]:
        sums = self._sums
        p50, p95, p99, p999 = self._delays.at((0.5, 0.95, 0.99, 0.999))
        return {
            "tasks": sums["tasks"],
            "dropped": sums["tasks"] - sums["finished"],
            "mean_delay_s": self.mean_delay_s,
            "p50_delay_s": p50,
            "p95_delay_s": p95,
            "p99_delay_s": p99,
            "p999_delay_s": p999,
            "on_time_ratio": _ratio(sums["on_time"], sums["tasks"]),
            "mean_energy_j": _ratio(sums["energy_j"], sums["tasks"]),
            "mean_cost": _ratio(sums["cost"], sums["tasks"]),
            "fallbacks": sums["fallbacks"],
            "reroutes": sums["reroutes"],
            "reschedules": sums["reschedules"],
            "unreachable": sums["unreachable"],
        }


class Summary:
    def __init__(
        self, scenario: Scenario, plant: Plant, slots: int, class_names: tuple[str, ...]
    ) -> None:
        self._warmup_slots = scenario.time.warmup_slots
        self._server_slots = plant.servers * (slots - self._warmup_slots)
        self._plant, self._added, self._unhindered_s = plant, 0, 0.0
        self.uptime = Uptime(0.0, 0.0, 0.0, 0.0, 0, 0, 0, 0)
        self.energy = EnergyTotals(scenario, plant)
        self._all = Tally()
        self._by_class = {name: Tally() for name in class_names if len(class_names) > 1}
        self._by_queue = np.zeros((len(codes.QUEUES), 2)) if scenario.priorities else None
        self._checkpoints_s = np.linspace(0, scenario.time.start_of(slots), _CHECKPOINTS + 1)[1:]
        self._unfinished = np.zeros(_CHECKPOINTS) if scenario.time.carry_over else None

    def add(self, tasks: Finished) -> None:
        """The tasks are in order of their arrivals."""
        if self._unfinished is not None and len(tasks):
            self._added += len(tasks)
            self._unhindered_s += self._time_alone_s(tasks)
            first_s, last_s = tasks.arrival_s[0], np.fmax.reduce(tasks.finish_s)
            for index, time_s in enumerate(self._checkpoints_s.tolist()):
                if first_s < time_s < last_s:
                    inside = (tasks.arrival_s < time_s) & (time_s < tasks.finish_s)
                    self._unfinished[index] += np.count_nonzero(inside)
        measured = tasks.slot >= self._warmup_slots
        after_warmup = slice(len(tasks) - np.count_nonzero(measured), None)
        self._all.add(tasks, after_warmup)
        self.energy.add(tasks.device[after_warmup], tasks.energy_j[after_warmup])
        for index, tally in enumerate(self._by_class.values()):
            tally.add(tasks, np.flatnonzero(measured & (tasks.task_class == index)))
        if self._by_queue is not None:
            np.add.at(self._by_queue, (tasks.queue[measured], 1 * tasks.on_time[measured]), 1)

    def figures(self) -> dict[str, Any]:
        figures = self._all.figures()
        uptime, plant = self.uptime, self._plant
        equipment, links = len(plant.switches) + len(plant.access_points), len(plant.cables.on_site)
        for name, down, whole in (
            ("availability", uptime.servers_down_s, plant.servers * uptime.measured_s),
            ("slot_availability", uptime.down_slots, self._server_slots),
            ("network_availability", uptime.network_down_s, equipment * uptime.measured_s),
            ("link_availability", uptime.links_down_s, links * uptime.measured_s),
        ):
            figures[name] = max(1 - down / whole, 0.0) if whole else 1.0
        for name in ("interruptions", "empty_batteries", "unmade"):
            figures[name] = getattr(uptime, name)
        figures |= self.energy.figures()
        if self._by_queue is not None:
            for name, (late, on_time) in zip(codes.QUEUES, self._by_queue.tolist(), strict=True):
                figures[f"{name}_on_time_ratio"] = _ratio(on_time, late + on_time)
                figures[f"{name}_tasks"] = int(late + on_time)
        figures["overloaded"] = self._overloaded()
        if self._by_class:
            figures["classes"] = {name: tally.figures() for name, tally in self._by_class.items()}
        return figures

    def _time_alone_s(self, tasks: Finished) -> float:
        """About how long these tasks would take in all, if each had the system to itself."""
        plant, server = self._plant, tasks.server
        remote_hz = np.append(plant.cpu_per_task_hz, min(plant.cloud_core_hz, plant.cloud_cpu_hz))
        remote_hz = np.where(remote_hz > 0, remote_hz, np.inf)[server]
        away_s = tasks.size_bits / tasks.uplink_bps + tasks.cycles / remote_hz
        at_home_s = tasks.cycles / plant.stand_in_hz[tasks.device]
        # Not a dot product, for which BLAS would keep other cores spinning.
        return float((away_s + tasks.on_device * (at_home_s - away_s)).sum())

    def _overloaded(self) -> bool:
        """Whether the number of unfinished tasks kept climbing, by more than chance explains."""
        if self._unfinished is None:
            return False
        counts, quarters = self._unfinished, self._unfinished.reshape(4, -1).mean(axis=1)
        if counts[-1] < 10:
            return False
        alone_s = self._unhindered_s / self._added
        # Any system fills up during the first few lifetimes of a task, but slows none down so much.
        if self._checkpoints_s[-1] < 10 * alone_s and self._all.mean_delay_s < 4 * alone_s:
            return False
        steeply = (np.diff(quarters) > quarters[-1] / 10).all() and quarters[-1] > math.sqrt(
            self._added
        )
        return bool(steeply or (np.diff(counts) > counts[-1] / 20).all())


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else math.nan
