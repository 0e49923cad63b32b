"""`compare` and `sweep`, and the two steps that they and the commands take: define and conduct."""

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
from .definition import Experiment
from .execution import execute
from .executor import Progress
from .files import read_experiment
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
    """Run several schedulers on the same seeds, and return a table with a row for each.

    `scenario` is a `Scenario`, a file or a bundled name. A scheduler is a name, `file.py:Class`, a
    policy's folder, a class or an instance, and a dict gives each a name of your own. `seeds` is
    their number or a list of them. The `options` are those of `sweep`, but for `designs` and
    `sample`.

    The index is the scheduler, and the columns are those of `summarise`: each figure's mean with
    its 95% interval, and the `difference` from the best scheduler with a `verdict`. Errors and
    warnings are as for `sweep`.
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
    """Run schedulers at each point of a grid, and return a table with a row for each run.

    `scenario` is a `Scenario`, a scenario's or an experiment's file, or a bundled name. Arguments
    win over an experiment file. `vary` maps dotted keys to lists of values, or to `{"range": [low,
    high]}`. `schedulers` are as for `compare`, and default to the scenario's own. `seeds` is their
    number, 10 by default, or a list of them. These are the `options`:

    - `overrides` change the scenario at all points, and `designs` maps names to sets of overrides,
      which become the values of one more key, `design`.
    - `sample` is a number of random points to run in place of the grid.
    - `metrics` maps names to a `Metric` each, and `metric` is the figure to rank by.
    - `training` holds the `steps`, `preset` and `seed` for learned schedulers that are given no
      policy. A bundled policy then serves only if it was trained in that way.
    - `processes` run beside the scenario's own, and `quick` picks an experiment file's short form.
    - `jobs` is the number of worker processes, by default one for each core. `cluster` is a Dask
      client or its scheduler's address, to use in their place.
    - `out` is a folder for the results, from which the same call resumes.
    - `progress` is called with what is being counted, the number done and the number in all.

    The columns are `point`, the varied keys in SI units, `scheduler`, `seed` and the summary's
    figures. `exact` names the availabilities that nothing random can lower. A run that fails draws
    a warning, and its row has its `error` and a `command` that repeats it. Raises InputError before
    the first run if any point is not valid, and DesimError if all runs fail.
    """
    return _run(scenario, options, vary=vary, schedulers=schedulers, seeds=seeds).runs


def define(source: Source, **keys: Any) -> Experiment:
    """Make an experiment of a scenario or an experiment file. Given keys win over the file's."""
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
    """Do what `define` does for a subclass of Experiment, such as the study that `size` takes."""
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
    """Make an experiment's runs, save the results in any `out`, and warn of what limits them."""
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
    """Provide `out`, or else a temporary folder that is removed even if the process is stopped."""
    with tidying_up(), ExitStack() as stack:
        yield Path(stack.enter_context(tempfile.TemporaryDirectory()) if out is None else out)


def failure_report(results: Results, most: int = 5) -> str:
    """Say how many runs failed, with the errors and commands of at `most` so many."""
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
