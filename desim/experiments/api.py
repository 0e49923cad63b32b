"""`compare` and `sweep`."""

import os
import tempfile
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from .._plumbing.errors import DesimError, DesimWarning, InputError, OverloadWarning, suggestion
from .._plumbing.stopping import tidying_up
from ..api.control import Process
from ..api.scheduler import Scheduler
from ..engine import compiled
from ..scenario import Scenario, as_scenario, documents
from .definition import Experiment, read_experiment
from .execution import execute
from .executor import Progress
from .results import Results
from .statistics import idle_keys

Source = Scenario | str | os.PathLike[str]
Form = TypeVar("Form", bound=Experiment)

DEFINING_OPTIONS = (
    *("overrides", "designs", "sample", "metric"),
    *("metrics", "training", "quick", "processes"),
)
_CONDUCTING_OPTIONS = ("out", "jobs", "cluster", "progress")


def compare(
    scenario: Source,
    schedulers: Sequence[Any] | Mapping[str, Any],
    seeds: int | Iterable[int] = 10,
    **options: Any,
) -> pd.DataFrame:
    """Run schedulers on the same seeds, and return a row for each. Options are those of `sweep`.

    The columns are those of `summarise`: each figure's mean with its 95% interval, and the
    `difference` and `verdict` that compare each scheduler with the best, seed by seed.
    """
    if options.keys() & {"vary", "sample", "designs"}:
        raise InputError("compare runs one scenario. To vary it, use desim.sweep.")
    results = _run(scenario, options, schedulers=schedulers, seeds=seeds)
    return results.table.drop(columns="point").set_index("scheduler")


def sweep(
    scenario: Source,
    vary: Mapping[str, Any] | None = None,
    schedulers: Sequence[Any] | Mapping[str, Any] | None = None,
    seeds: int | Iterable[int] | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Run schedulers over a grid of values, or an experiment file, and return a row for each run.

    The options are `overrides`, `designs` (overrides for each name), `sample`, `metric`, `metrics`
    (a `Metric` for each name), `training`, `quick`, `processes`, `jobs`, `cluster` (an address or
    a Dask client), `out` and `progress`. With `out`, the same call resumes.
    """
    return _run(scenario, options, vary=vary, schedulers=schedulers, seeds=seeds).runs


def define(source: Source, **keys: Any) -> Experiment:
    """An experiment from a scenario or an experiment file. Given keys win over the file's."""
    return define_as(Experiment, source, **keys)


def define_as(
    form: type[Form],
    source: Source,
    *,
    quick: bool = False,
    overrides: Mapping[str, Any] | None = None,
    processes: Sequence[Process | str] = (),
    **keys: Any,
) -> Form:
    written = (
        None if isinstance(source, Scenario) else read_experiment(Path(source), form, quick=quick)
    )
    if quick and written is None:
        raise InputError("Only an experiment file has a quick form.")
    table = written or {"scenario": source}
    if processes:
        table["scenario"] = as_scenario(table["scenario"]).with_processes(processes)
    keys = {key: value for key, value in keys.items() if value is not None}
    if isinstance(schedulers := keys.get("schedulers"), Mapping):
        keys["schedulers"] = [
            {"name": name, "scheduler": spec} for name, spec in schedulers.items()
        ]
    elif isinstance(schedulers, str | type | Scheduler):
        keys["schedulers"] = [schedulers]
    overrides = overrides or {}
    keys.setdefault("vary", {k: v for k, v in table.get("vary", {}).items() if k not in overrides})
    keys["set"] = {k: v for k, v in table.get("set", {}).items() if k not in keys["vary"]} | dict(
        overrides
    )
    keys["training"] = {**table.get("training", {}), **keys.get("training", {})}
    if not isinstance(keys.get("metrics", {}), Mapping):
        raise InputError('metrics needs a name for each, as in metrics={"jain": jain}.')
    keys["metrics"] = {**table.get("metrics", {}), **keys.get("metrics", {})}
    if ":" in (spec := str(keys.get("metric", table.get("metric")))):
        keys["metric"] = spec.rpartition(":")[2]
        keys["metrics"][keys["metric"]] = spec
    return documents.validate(form, table | keys, "The experiment", Path())


def conduct(
    experiment: Experiment,
    *,
    out: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    cluster: object = None,
    progress: Progress | None = None,
) -> Results:
    with working_folder(out) as folder:
        results = execute(experiment, folder, jobs, cluster, progress)
        if out is not None:
            results.save()
    if overloaded := results.runs.get("overloaded", pd.Series()).eq(True).sum():
        message = (
            f"Queues grew throughout {overloaded:,} of the runs, whose delays therefore depend on "
            "time.slots."
        )
        warnings.warn(message, OverloadWarning, stacklevel=4)
    for message in results.record["cautions"]:
        warnings.warn(message, DesimWarning, stacklevel=4)
    for key in idle_keys(results.runs):
        message = f"Varying {key} changed nothing. A data file, a group or a class may override it."
        warnings.warn(message, DesimWarning, stacklevel=4)
    new_share = 1 - results.record["reused"] / len(results.runs)
    compiled.warn_if_slow(int(results.runs.get("tasks", pd.Series()).sum() * new_share))
    return results


@contextmanager
def working_folder(out: str | os.PathLike[str] | None) -> Iterator[Path]:
    """`out`, or else a temporary folder."""
    with tidying_up(), ExitStack() as stack:
        yield Path(stack.enter_context(tempfile.TemporaryDirectory()) if out is None else out)


def failure_report(results: Results, most: int = 5) -> str:
    failures = results.failures
    lines = [
        f"{len(failures):,} of {len(results.runs):,} runs failed. Each one's row has its `error`."
    ]
    for run in failures.drop_duplicates(["point", "scheduler"]).head(most).itertuples():
        lines.append(f"\n{run.error}\nTo repeat it: {run.command}")
    return "\n".join(lines)


def require_known_options(options: Iterable[str], known: Sequence[str]) -> None:
    """Refuse a keyword argument that is none of those `known`."""
    for name in options:
        if name not in known:
            remedy = "Use overrides." if name == "set" else suggestion(name, known)
            raise InputError(f"There is no option {name!r}. {remedy}")


def _run(source: Source, options: dict[str, Any], **keys: Any) -> Results:
    """Define and conduct an experiment, and raise an error if all of its runs fail."""
    require_known_options(options, (*DEFINING_OPTIONS, *_CONDUCTING_OPTIONS))
    keys |= {name: options.pop(name) for name in DEFINING_OPTIONS if name in options}
    results = conduct(define(source, **keys), **options)
    if results.all_failed:
        raise DesimError(failure_report(results))
    if len(results.failures):
        warnings.warn(failure_report(results), DesimWarning, stacklevel=3)
    return results
