"""Which figures of a run's summary are shown to people, and the rows that show them."""

from collections.abc import Mapping
from typing import Any

from .wording import ENERGY_PARTS, LABELS, PLANT_ENERGIES, heading, written

# At these values a figure has nothing to tell, as in a plant that lacks what it is about.
_QUIET = {"network_availability": 1, "link_availability": 1} | dict.fromkeys(
    ("unmade", "empty_batteries", "reschedules", "yearly_cost", *PLANT_ENERGIES), 0
)


def draws_power(figures: Mapping[Any, Any]) -> bool:
    """Whether a run took any energy besides that of its tasks."""
    tasks_j = figures["tasks"] * figures.get("mean_energy_j", 0) if figures.get("tasks") else 0
    return bool(figures.get("total_energy_j", 0) > tasks_j * (1 + 1e-9))


def shown_figures(summary: Mapping[str, Any]) -> list[str]:
    """Return the names of the figures in a summary that are worth a line.

    The papers' measure of availability is left out, and is shown only where it is the metric. So
    are the queues' numbers of tasks, which serve the intervals of their shares.
    """
    hidden = ["slot_availability", "high_tasks", "low_tasks"]
    hidden += [
        name for name, quiet in _QUIET.items() if not abs(summary.get(name, quiet) - quiet) > 0
    ]
    if not draws_power(summary):
        hidden += PLANT_ENERGIES
    elif sum(name not in hidden for name in ENERGY_PARTS) == 1:
        hidden += ENERGY_PARTS
    if summary.get("tasks", 0) - summary.get("dropped", 0) < 1000:
        hidden.append("p999_delay_s")
    return [name for name in LABELS if name in summary and name not in hidden]


def summary_rows(summary: Mapping[str, Any], currency: str = "") -> list[tuple[str, str]]:
    """Return a label and a written value for each of `shown_figures`."""
    beside = dict.fromkeys(PLANT_ENERGIES, summary.get("total_energy_j", 0.0))
    return [
        (LABELS[name], written(name, summary[name], currency, beside.get(name, 0.0)))
        for name in shown_figures(summary)
    ]


def class_rows(summary: Mapping[str, Any]) -> list[list[str]]:
    """Return a header and a row for each class of tasks, or nothing if there is only one class."""
    names = ("tasks", "dropped", "mean_delay_s", "p99_delay_s", "on_time_ratio")
    classes = summary.get("classes", {})
    rows = [[name, *(written(n, own[n]) for n in names)] for name, own in classes.items()]
    return rows and [["Class", *map(heading, names)], *rows]
