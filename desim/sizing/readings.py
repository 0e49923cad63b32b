"""What a worker reads off a run, so that runs in different states can be weighed together."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._plumbing.arrays import Ints
from ..scenario.timing import DAY_S
from ..trace.run import Run
from ..views import resources
from .requirements import PERCENTILES, Requirement

# Delays are counted in bins, by how many steps they lie above their deadline or limit.
_STEPS_IN_A_DOUBLING = 32
LAST_STEP = 10 * _STEPS_IN_A_DOUBLING
RATIOS = 2.0 ** (np.arange(-LAST_STEP, LAST_STEP + 1) / _STEPS_IN_A_DOUBLING)

_COLUMNS = ["task_class", "device", "queue", "slot", "delay_s", "deadline_s", "on_time"]
KWH_IN_A_WATT_YEAR = 365 * DAY_S / 3.6e6


@dataclass(frozen=True)
class RunReader:
    """Reads from a run each requirement's `amount`, and the `base` that it is to be divided by.

    A figure that grows with the length of a run has the measured slots as its base.
    """

    requirements: tuple[Requirement, ...]

    @property
    def weighs_delays(self) -> bool:
        """Whether it matters to any requirement how late a late task is."""
        return any(own.is_on_tasks and not own.is_on_misses for own in self.requirements)

    def __call__(self, run: Run, figures: dict[str, Any]) -> dict[str, Any]:
        tasks = run.read("tasks", _COLUMNS)
        measured = tasks[tasks["slot"] >= run.scenario.time.warmup_slots]
        return {
            "tasks": len(tasks),
            "overloaded": figures["overloaded"],
            "readings": [self._read(r, run, figures, measured) for r in self.requirements],
        }

    def _read(
        self, requirement: Requirement, run: Run, figures: dict[str, Any], tasks: pd.DataFrame
    ) -> dict[str, Any]:
        figure, unmade = requirement.figure, figures["unmade"]
        if requirement.task_class and "classes" in figures:  # which it has if there are several
            tasks = tasks[tasks["task_class"] == requirement.task_class]
            # Tasks that weren't made have no class, and count for each that they may be of.
            has_battery = tasks["device"].isin(list(run.meters["battery_j"])).any()
            unmade *= bool(has_battery or tasks.empty or not figures["empty_batteries"])
            figures = figures["classes"][requirement.task_class]
        if requirement.is_on_time and figure != "on_time_ratio":
            tasks = tasks[tasks["queue"] == figure.partition("_")[0]]
        first, end = run.scenario.time.warmup_slots, run.record["slots"]
        reading = {"tasks": len(tasks) + unmade, "quarters": _by_quarter(tasks, first, end)}
        if requirement.is_on_misses:
            bins, counts = np.unique(_bins(requirement, tasks, unmade), return_counts=True)
            reading["bins"] = [bins.tolist(), counts.tolist()]
            return reading | {
                "amount": int(counts[bins > LAST_STEP].sum()),
                "base": reading["tasks"],
            }
        amount, base = requirement.amount_of(figures[figure]), end - first
        if figure in ("mean_delay_s", "mean_energy_j", "mean_cost"):
            base = int(tasks["delay_s"].count()) if figure == "mean_delay_s" else len(tasks)
        elif requirement.is_a_total:
            amount /= base
        base *= not math.isnan(amount)
        return reading | {"amount": amount * base if base else 0.0, "base": base}


def _bins(requirement: Requirement, tasks: pd.DataFrame, unmade: int) -> Ints:
    """Return the first of `RATIOS` that each task is within. One that never ends is within none."""
    if requirement.figure in PERCENTILES:
        ratio = tasks["delay_s"].to_numpy() / requirement.limit * (1 - 1e-9)
    else:
        ratio = (tasks["delay_s"] / tasks["deadline_s"]).to_numpy()
        ratio = np.where(
            tasks["on_time"], np.fmin(ratio, 1), np.maximum(ratio, RATIOS[LAST_STEP + 1])
        )
    return RATIOS.searchsorted(np.append(ratio, np.full(unmade, np.inf)))


def _by_quarter(tasks: pd.DataFrame, first: int, end: int) -> list[list[float]]:
    """For each quarter of the measured time, sum the ended tasks, their delays and the late."""
    ended = tasks.dropna(subset="delay_s")
    quarter = 4 * (ended["slot"].to_numpy(np.int64) - first) // (end - first)
    sums = (None, ended["delay_s"], ~ended["on_time"])
    return [np.bincount(quarter, weights, 4).tolist() for weights in sums]


def survey(run: Run, figures: dict[str, Any]) -> dict[str, Any]:
    """Read from a run what the plant costs and uses, and what in it is busiest."""
    table = resources(run)
    shared = table[table["kind"].isin(["cpu", "link", "cell"])].dropna(subset="utilisation")
    batteries = table.dropna(subset="life_s")
    power_w = figures["total_energy_j"] / run.meters["duration_s"]
    return {
        "tasks": figures["tasks"],
        "yearly_cost": figures["yearly_cost"],
        "yearly_kwh": power_w * KWH_IN_A_WATT_YEAR,
        "busiest": shared.nlargest(1, "utilisation")[["utilisation", "resource"]].values.tolist(),
        "batteries": batteries.nsmallest(1, "life_s")[["life_s", "node"]].values.tolist(),
    }
