"""`train`: the way into any scheduler that learns."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._plumbing.errors import InputError, TrainingWarning
from .._plumbing.records import policy_record, write_policy_record
from ..api.scheduler import Scheduler
from ..engine.runner import checked_seed
from ..engine.scheduler_specs import SchedulerSpec, class_of, create, name_of
from ..scenario import Scenario, as_scenario
from .trial import shortcoming

_TASKS_IN_A_TRIAL = 2_000  # or fewer, so that the trial takes little of a short training's time


@dataclass(frozen=True)
class Training:
    """One request to train. A step is one decision of all agents: on a slot, or on one task."""

    scenario: Scenario
    algorithm: str
    out: Path
    steps: int | None = None
    preset: str = "tuned"
    seed: int = 0
    device: str = "cpu"
    resume: bool = False
    settings: dict[str, Any] = field(default_factory=dict)
    command: str = "desim.train"
    progress: Callable[[int, int], None] | None = None


class Trainable(Scheduler):
    """A scheduler that takes the option `policy`: a folder that its `train` has written."""

    policy: Path | None = None

    @classmethod
    def train(cls, training: Training) -> None:
        """Train a policy, and write it into the folder `training.out`."""
        raise NotImplementedError

    @classmethod
    def bundled_policy(cls, scenario: Scenario) -> Path | None:
        """Return a policy that comes with the scheduler and was trained for `scenario`, if any."""
        return None


def train(
    scenario: Scenario | str | os.PathLike[str],
    algorithm: SchedulerSpec,
    out: str | os.PathLike[str],
    **options: Any,
) -> Scheduler:
    """Train a policy of `algorithm` into the folder `out`, and return its scheduler.

    The options are `steps` (by default the preset's), `preset`, `seed`, `device` (a torch device),
    `resume` (to go on from a checkpoint in `out`), `settings` (a dict of changes to the preset's
    `Settings`) and `progress` (a function of the steps so far and of all steps).

    It raises InputError if the scheduler doesn't learn, or if `out` holds a finished policy, or an
    unfinished one and `resume` is false. It warns if the policy does worse than `random` in a short
    trial, and so does each later run.
    """
    plugin = class_of(algorithm)
    if not issubclass(plugin, Trainable):
        raise InputError(f"{name_of(algorithm)} doesn't learn. `desim list` shows those that do.")
    name = algorithm if isinstance(algorithm, str) and ":" in algorithm else name_of(algorithm)
    training = Training(as_scenario(scenario), name, Path(out), **options)
    checked_seed(training.seed)
    plugin.train(training)
    policy = create(algorithm, training.scenario, policy=training.out)
    record = policy_record(training.out)
    tasks = min(_TASKS_IN_A_TRIAL, record.get("steps", 0) // 10)
    if warning := shortcoming(policy, training.scenario, tasks):
        write_policy_record(training.out, record | {"warning": warning})
        warnings.warn(warning, TrainingWarning, stacklevel=2)
    return policy
