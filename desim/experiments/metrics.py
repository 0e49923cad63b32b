"""The figure by which an experiment ranks its schedulers."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from .._plumbing.errors import InputError, suggestion
from .._plumbing.wording import LABELS, PLANT_ENERGIES, is_share
from ..scenario import Scenario

_OF_QUEUES = ("high_on_time_ratio", "low_on_time_ratio", "high_tasks", "low_tasks")
OF_THE_PLANT = (
    *("availability", "slot_availability", "network_availability", "link_availability"),
    *("interruptions", "empty_batteries", "unmade", "yearly_cost", *PLANT_ENERGIES),
)


def default_metric(runs: pd.DataFrame) -> str:
    """Return "mean_cost", which is the objective, or "mean_delay_s" where the two are the same."""
    if "mean_cost" not in runs:
        return "mean_delay_s"
    is_delay = np.allclose(runs["mean_cost"], runs["mean_delay_s"], equal_nan=True)
    return "mean_delay_s" if is_delay else "mean_cost"


def require_metric(metric: str, scenario: Scenario, own: Collection[str]) -> None:
    """Refuse a figure that the scenario's runs won't have."""
    owner, _, figure = metric.rpartition(".")
    classes = list(scenario.classes) if len(scenario.classes) > 1 else []
    if owner and scenario.tasks.file:  # a log may name classes of its own
        classes.append(owner)
    of_tasks = [name for name in LABELS if name not in (*_OF_QUEUES, *OF_THE_PLANT)]
    known = [name for name in LABELS if scenario.priorities or name not in _OF_QUEUES]
    known += [*own, *(f"{name}.{figure}" for name in classes for figure in of_tasks)]
    if metric in known:
        return
    if metric in _OF_QUEUES:
        remedy = "It needs a [priorities] table. Add one, or use 'on_time_ratio'."
    elif owner and figure in known and (not classes or figure not in of_tasks):
        remedy = f"Here that figure isn't given by class. Use {figure!r}."
    else:
        remedy = suggestion(metric, known)
    raise InputError(f"There is no metric {metric!r}. {remedy}")


def is_higher_better(metric: str, own: Mapping[str, bool | None]) -> bool:
    """Whether more of a figure is better. `own` has the answers for the user's own metrics."""
    if (direction := own.get(metric)) is not None:
        return direction
    figure = metric.rpartition(".")[2]
    if figure not in LABELS:
        raise InputError(
            f"desim can't know which way {metric!r} is better. "
            "Pass higher_is_better=True or higher_is_better=False."
        )
    return is_share(figure) or figure.endswith("tasks")
