"""Carries out a plan: trains what is missing, runs what isn't stored, and gathers the results."""

import warnings
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from .. import __version__
from .._plumbing.errors import DesimWarning, warn
from .._plumbing.wording import value_with_unit
from ..trace.exposure import Exposure, shortfall
from .definition import Experiment
from .executor import Progress, executing
from .metrics import default_metric, require_metric
from .plan import Plan
from .results import FORMAT_VERSION, Results, require_room
from .store import Store


def execute(
    experiment: Experiment,
    folder: Path,
    jobs: int | None,
    cluster: object,
    progress: Progress | None,
) -> Results:
    """Plan an experiment, make the runs that `folder` doesn't hold yet, and return all results."""
    plan = Plan(experiment, folder)
    metric = _ranking_metric(plan)
    if "seed" in {*experiment.set, *(key for entry in plan.entries for key in entry.set)}:
        warn("seed is unused, since an experiment runs each of its seeds. Set seeds instead.")
    if experiment.training.model_fields_set and not plan.uses_training:
        warn("training is unused, since each scheduler has a policy or needs none.")
    require_room(folder, plan.base.name, list(experiment.axes))
    with executing(plan, folder, jobs, cluster, progress) as executor:
        store, untrained = executor.store, executor.untrained
        errors = executor.run(
            lambda: (
                (plan.key(cell, seed), partial(plan.job, cell, seed))
                for cell, seed in plan.runs()
                if cell.policy not in untrained
            )
        )
        runs = pd.concat(_tables(plan, store, errors, untrained), ignore_index=True)
        too_short = _cautions(plan, store)
        cautions = too_short + _warnings(plan, store)
    units = {key: max(values[key][1] for values in plan.values) for key in experiment.axes}
    for key in units:
        if runs[key].dtype == object:  # numbers beside words, which no one column can hold
            runs[key] = [value_with_unit(value, units[key]) for value in runs[key]]
            units[key] = ""
    runs.attrs["units"] = units
    record = {
        "format_version": FORMAT_VERSION,
        "desim": __version__,
        "name": plan.base.name,
        "scenario": plan.base.to_dict(),
        "keys": units,
        "sampled": bool(experiment.sample),
        "metric": metric or default_metric(runs),
        "metric_given": bool(metric),
        "metrics": {name: own.higher_is_better for name, own in plan.metrics.items()},
        "cautions": cautions,
        "missed_failures": bool(too_short),
        "reused": executor.reused,
        "policies": [
            {"point": cell.point, "scheduler": cell.entry.label, "folder": cell.policy.name}
            for cell in plan.cells
            if cell.policy and cell.policy not in untrained
        ],
    }
    return Results(record, runs, folder)


def _ranking_metric(plan: Plan) -> str | None:
    """Return the metric that the user named, if it can rank schedulers."""
    if (metric := plan.experiment.metric) is None:
        return None
    require_metric(metric, plan.base, plan.metrics)
    if metric in plan.metrics and plan.metrics[metric].higher_is_better is None:
        message = (
            f"{metric} is shown but ranks nothing, since it doesn't say which way is better. "
            f"Write {metric} = desim.Metric({metric}, higher_is_better=True), or False."
        )
        warnings.warn(message, DesimWarning, stacklevel=6)
        return None
    return metric


def _cautions(plan: Plan, store: Store) -> list[str]:
    """Return a sentence if the runs of any point are too short for its random failures."""
    experiment, short = plan.experiment, {}
    for cell in plan.cells:
        seeds = experiment.seeds_at(cell.point)
        first = next(filter(None, (store.get(plan.key(cell, seed)) for seed in seeds)), {})
        found = [Exposure(*values) for values in first.get("exposures", ())]
        # The points of a sample have seeds of their own, and one line is fitted to them all.
        if reason := shortfall(found, len(seeds) * (experiment.sample or 1)):
            short[cell.point] = reason
    if not short:
        return []
    point, reason = next(iter(short.items()))
    at = ", ".join(f"{k} = {value_with_unit(*v)}" for k, v in plan.values[point].items())
    others = f", and at {len(short) - 1:,} more of the points" * (len(short) > 1)
    return [f"At {at}{others}: {reason}" if at else reason]


def _warnings(plan: Plan, store: Store) -> list[str]:
    """Return, for each scheduler, the warnings of its first run that gave any."""
    warned: dict[str, list[str]] = {}
    for cell, seed in plan.runs():
        if not warned.get(label := cell.entry.label):
            warned[label] = (store.get(plan.key(cell, seed)) or {}).get("warnings", [])
    return [f"{label}: {message}" for label, messages in warned.items() for message in messages]


def _tables(
    plan: Plan, store: Store, errors: dict[str, str], untrained: dict[Path, str]
) -> Iterator[pd.DataFrame]:
    """Yield the rows of all runs, a thousand at a time."""
    runs = plan.runs()
    while chunk := list(islice(runs, 1000)):
        rows = []
        for cell, seed in chunk:
            row: dict[str, Any] = {"point": cell.point}
            row |= {key: value for key, (value, _) in plan.values[cell.point].items()}
            row |= {"scheduler": cell.entry.label, "seed": seed}
            key = plan.key(cell, seed)
            summary = store.get(key) or {}
            summary.pop("exposures", None)
            summary.pop("warnings", None)
            for name, figures in summary.pop("classes", {}).items():
                summary |= {f"{name}.{figure}": value for figure, value in figures.items()}
            error = None if summary else errors.get(key) or untrained[cell.policy or Path()]
            row |= summary | {"exact": cell.exact}
            rows.append(row | {"error": error, "command": error and plan.command(cell, seed)})
        yield pd.DataFrame(rows).astype({"error": "string", "command": "string"})
