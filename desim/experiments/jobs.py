"""The work that is sent to a worker: one run or one training, described by plain data."""

import pickle
import warnings
from pathlib import Path
from typing import Any, NamedTuple

from .._plumbing.errors import DesimError, DesimWarning, PluginError
from .._plumbing.records import POLICY_RECORD
from ..engine.runner import simulate
from ..engine.scheduler_specs import SchedulerSpec
from ..rl.training import train
from ..scenario import Scenario
from ..trace.exposure import exposures


class Job(NamedTuple):
    """`files` are the paths in it that a worker without this disk has copies of."""

    scenario: dict[str, Any]
    name: str
    scheduler: str | bytes  # bytes are the user's own class or instance, frozen by this process
    seed: int
    files: tuple[str, ...]
    training: dict[str, Any] | None = None


class Outcome(NamedTuple):
    value: dict[str, Any] | None  # a run's summary, or a policy's files
    error: str | None = None


def mirrored(root: Path, path: str) -> Path:
    """Where a worker keeps its copy of `path`."""
    return root.joinpath(*path.replace(":", "").replace("\\", "/").split("/"))


def perform(job: Job, root: Path | None = None) -> Outcome:
    """A job that fails says why, and stops no other."""
    try:
        with warnings.catch_warnings(action="ignore", category=DesimWarning):
            return Outcome(_perform(job, root))
    except DesimError as error:
        return Outcome(None, str(error))
    except (Exception, SystemExit) as error:
        return Outcome(None, str(PluginError.wrapping(error, "The run failed")))


def _perform(job: Job, root: Path | None) -> dict[str, Any]:
    def relocated(value: Any) -> Any:
        if root and isinstance(value, dict):
            return {key: relocated(item) for key, item in value.items()}
        if root and isinstance(value, str):
            for path in job.files:
                if value == path or value.rpartition(":")[0] == path:
                    return str(mirrored(root, path)) + value[len(path) :]
        return value

    scenario = Scenario.from_dict(relocated(job.scenario), Path(f"{job.name}.toml"))
    spec: SchedulerSpec = (
        pickle.loads(job.scheduler)
        if isinstance(job.scheduler, bytes)
        else relocated(job.scheduler)
    )
    if job.training is None:
        run = simulate(scenario, spec, seed=job.seed, trace="none")
        return run.summary | {"exposures": exposures(run)}
    options = dict(relocated(job.training))
    out = Path(options.pop("out"))
    if not (out / POLICY_RECORD).exists():
        train(scenario, spec, out, resume=True, command="desim sweep", **options)
    return {path.name: path.read_bytes() for path in out.iterdir()}
