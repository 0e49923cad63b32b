"""The work that is sent to a worker: one run or one training, described by plain data."""

import json
import os
import pickle
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from .._plumbing.errors import DesimError, DesimWarning, PluginError, SchedulerWarning
from .._plumbing.records import POLICY_RECORD
from .._plumbing.user_code import one_run
from ..engine import compiled
from ..engine.runner import simulate
from ..engine.scheduler_specs import SchedulerSpec
from ..rl.training import train
from ..scenario import Scenario
from ..trace.exposure import exposures
from ..trace.recorder import Trace
from ..trace.run import Run
from .own_metrics import measure

Reader = Callable[[Run, dict[str, Any]], dict[str, Any]]

# Threads would share imports, warnings and random generators, and gain nothing under the GIL.
_one_at_a_time = threading.RLock()


def _with_exposures(run: Run, figures: dict[str, Any]) -> dict[str, Any]:
    return figures | {"exposures": exposures(run)}


class Job(NamedTuple):
    """One run or, if it has `training`, the training of one policy."""

    scenario: dict[str, Any]
    name: str
    scheduler: str | bytes  # bytes hold the program's own plugins, processes and metrics
    seed: int
    files: dict[str, str]  # the absolute path of each file by its name, for a worker's copies
    modules: dict[str, str]  # the digests of those that a worker imports for itself
    metrics: dict[str, str]  # those that go by a name such as file.py:function
    trace: Trace
    training: dict[str, Any] | None = None
    reader: Reader = _with_exposures  # turns the run and its figures into what is stored


class Outcome(NamedTuple):
    """What a job gave, or else the `error` that it failed with."""

    value: dict[str, Any] | None  # a run's summary, or a policy's files
    error: str | None = None


def mirrored(root: Path, path: str) -> Path:
    """Where a worker keeps its copy of `path`."""
    steps = path.replace(":", "").replace("\\", "/").split("/")
    return root.joinpath(os.path.normpath(os.path.join(*steps)))


def perform(job: Job, root: Path | None = None) -> Outcome:
    """Do a job, on the copies of its files under `root` if that is given.

    An error goes into the outcome, so that it stops no other job.
    """
    try:
        with (
            _one_at_a_time,
            warnings.catch_warnings(action="ignore", category=DesimWarning),
            compiled.uncounted(),
        ):
            return Outcome(_perform(job, root))
    except DesimError as error:
        return Outcome(None, str(error))
    except (Exception, SystemExit) as error:
        return Outcome(None, str(PluginError.wrapping(error, "The run failed")))


def _perform(job: Job, root: Path | None) -> dict[str, Any]:
    def relocated(value: Any) -> Any:
        if root and isinstance(value, dict):
            return {key: relocated(item) for key, item in value.items()}
        if root and isinstance(value, list):
            return [relocated(item) for item in value]
        if root and isinstance(value, str):
            for name in {value, value.rpartition(":")[0]} & job.files.keys():
                return str(mirrored(root, job.files[name])) + value[len(name) :]
        return value

    spec: SchedulerSpec
    if isinstance(job.scheduler, bytes):
        spec, processes, metrics, allocators, shared = pickle.loads(job.scheduler)
    else:
        spec, processes, metrics, allocators, shared = job.scheduler, (), {}, {}, {}
    spec = relocated(spec)
    given = {Path(relocated(file)).resolve(): module for file, module in shared.items()}
    with one_run(isolated=True, given=given):
        document, path = relocated(job.scenario), Path(f"{job.name}.toml").absolute()
        if allocators:
            scenario = Scenario.from_dict(document, path, allocators)
        else:  # a copy, so that nothing that a plugin changes in it reaches the next run
            scenario = pickle.loads(_checked(json.dumps(document), path))
        scenario = scenario.with_processes(processes)
        if job.training is None:
            with _scheduler_warnings() as warned:
                run = simulate(scenario, spec, seed=job.seed, trace=job.trace)
            figures = run.summary | measure(run, metrics | relocated(job.metrics))
            return job.reader(run, figures) | {"warnings": warned}
        options = dict(relocated(job.training))
        out = Path(options.pop("out"))
        if not (out / POLICY_RECORD).exists():
            train(scenario, spec, out, resume=True, command="desim sweep", **options)
    return {path.name: path.read_bytes() for path in out.iterdir()}


@lru_cache(maxsize=1)
def _checked(document: str, path: Path) -> bytes:
    """Return a scenario, pickled. Runs in a row mostly share one, and its check is slow."""
    return pickle.dumps(Scenario.from_dict(json.loads(document), path))


@contextmanager
def _scheduler_warnings() -> Iterator[list[str]]:
    """Collect the distinct messages of SchedulerWarnings. Other warnings go their usual way."""
    messages: list[str] = []
    usual = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *where: Any, **more: Any) -> None:
        if not issubclass(category, SchedulerWarning):
            usual(message, category, *where, **more)
        elif str(message) not in messages:
            messages.append(str(message))

    with warnings.catch_warnings(action="always", category=SchedulerWarning):
        warnings.showwarning = show
        yield messages
