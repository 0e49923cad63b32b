"""Carries out a plan: trains what is missing, runs what isn't stored, and gathers the results."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from .. import __version__
from .._plumbing.atomic import write_atomically
from .._plumbing.errors import DesimWarning
from .._plumbing.records import EXPERIMENT_STORE, POLICY_RECORD
from .._plumbing.wording import value_with_unit
from ..trace.exposure import Exposure, shortfall
from .definition import Experiment
from .jobs import Job
from .metrics import default_metric, require_metric
from .plan import Plan
from .results import FORMAT_VERSION, Results, require_room
from .store import Store
from .workers import Workers

Progress = Callable[[str, int, int], None]


def execute(
    experiment: Experiment,
    folder: Path,
    jobs: int | None,
    cluster: object,
    progress: Progress | None,
) -> Results:
    plan = Plan(experiment, folder)
    metric = _ranking_metric(plan)
    require_room(folder, plan.base.name, list(experiment.vary))
    report = progress or (lambda unit, done, total: None)
    if cluster is None:
        workers: Workers = Workers(jobs)
    else:
        from .cluster import Cluster

        workers = Cluster(cluster)
    folder.mkdir(parents=True, exist_ok=True)
    with closing(workers), closing(Store(folder / EXPERIMENT_STORE)) as store:
        untrained = _train(plan, workers, report)
        errors, reused = _run(plan, workers, store, untrained, report)
        runs = pd.concat(_tables(plan, store, errors, untrained), ignore_index=True)
        cautions = _cautions(plan, store) + _warnings(plan, store)
    units = {key: max(values[key][1] for values in plan.values) for key in experiment.vary}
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
        "reused": reused,
        "policies": [
            {"point": cell.point, "scheduler": cell.entrant.label, "folder": cell.policy.name}
            for cell in plan.cells
            if cell.policy and cell.policy not in untrained
        ],
    }
    return Results(record, runs, folder)


def _ranking_metric(plan: Plan) -> str | None:
    if (metric := plan.experiment.metric) is None:
        return None
    require_metric(metric, plan.base, plan.metrics)
    if metric in plan.metrics and plan.metrics[metric].higher_is_better is None:
        message = (
            f"{metric} is shown but ranks nothing, since it doesn't say which way is better. "
            f"Write {metric} = desim.Metric({metric}, higher_is_better=True), or False."
        )
        warnings.warn(message, DesimWarning, stacklevel=5)
        return None
    return metric


def _train(plan: Plan, workers: Workers, report: Progress) -> dict[Path, str]:
    """Returns why each policy that is still missing could not be trained."""
    missing = {
        path: job for path, job in plan.trainings.items() if not (path / POLICY_RECORD).exists()
    }
    errors = {}
    if missing:
        report("policies", 0, len(missing))
        files = {path for job in missing.values() for path in job.files.values()}
        for done, (path, (policy, error)) in enumerate(workers.run(missing.items(), files), 1):
            if policy is None:
                errors[path] = f"Its training failed: {error}"
            else:
                path.mkdir(parents=True, exist_ok=True)
                for name in sorted(policy, key=lambda name: name == POLICY_RECORD):
                    write_atomically(path / name, policy[name])
            report("policies", done, len(missing))
    return errors


def _run(
    plan: Plan, workers: Workers, store: Store, untrained: dict[Path, str], report: Progress
) -> tuple[dict[str, str], int]:
    """Returns why each failed run failed, and how many were already stored."""
    keys = (plan.key(cell, seed) for cell, seed in plan.runs() if cell.policy not in untrained)
    stored = Counter(store.get(key) is not None for key in keys)

    def missing() -> Iterator[tuple[str, Job]]:
        for cell, seed in plan.runs():
            if cell.policy not in untrained and store.get(key := plan.key(cell, seed)) is None:
                yield key, plan.job(cell, seed)

    errors = {}
    files = {path for cell in plan.cells for path in cell.job.files.values()}
    for done, (key, (summary, error)) in enumerate(workers.run(missing(), files), stored[True] + 1):
        if summary is None:
            errors[key] = error or ""
        else:
            store.put(key, summary)
        report("runs", done, stored.total())
    return errors, stored[True]


def _cautions(plan: Plan, store: Store) -> list[str]:
    """Says if the runs of any point are too short for its random failures."""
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
    """For each scheduler, those of the first run that gave any."""
    warned: dict[str, list[str]] = {}
    for cell, seed in plan.runs():
        if not warned.get(label := cell.entrant.label):
            warned[label] = (store.get(plan.key(cell, seed)) or {}).get("warnings", [])
    return [f"{label}: {message}" for label, messages in warned.items() for message in messages]


def _tables(
    plan: Plan, store: Store, errors: dict[str, str], untrained: dict[Path, str]
) -> Iterator[pd.DataFrame]:
    runs = plan.runs()
    while chunk := list(islice(runs, 1000)):
        rows = []
        for cell, seed in chunk:
            row: dict[str, Any] = {"point": cell.point}
            row |= {key: value for key, (value, _) in plan.values[cell.point].items()}
            row |= {"scheduler": cell.entrant.label, "seed": seed}
            key = plan.key(cell, seed)
            summary = store.get(key) or {}
            summary.pop("exposures", None)
            summary.pop("warnings", None)
            for name, figures in summary.pop("classes", {}).items():
                summary |= {f"{name}.{figure}": value for figure, value in figures.items()}
            error = None if summary else errors.get(key) or untrained[cell.policy or Path()]
            rows.append(
                row | summary | {"error": error, "command": error and plan.command(cell, seed)}
            )
        yield pd.DataFrame(rows).astype({"error": "string", "command": "string"})
