"""A learned policy as an ordinary scheduler. An algorithm subclasses it."""

import os
import warnings
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np
import torch

import desim

from ..._plumbing.arrays import Ints
from ..._plumbing.errors import PolicyWarning, TrainingWarning
from ..._plumbing.records import policy_record
from ...engine.bindings import binding_in
from ...engine.scheduler_specs import name_of
from ...scenario.migration import migrated
from .. import Interface
from ..seating import Turn
from ..training import Training
from . import files
from .algorithm import Algorithm
from .memory import Memory, lone
from .networks import one_thread, own_generator
from .settings import Settings
from .trainer import Trainer

BUNDLED = Path(str(resources.files("desim.schedulers") / "policies"))


class Learned(Algorithm):
    """A scheduler that `desim train` can train, and that runs the policy which that saves.

    A subclass names its `learner`. Each of its `presets` has changes to the default `Settings`, and
    `for_each_task` has those to `tuned` where a step decides one task.

    `policy` is a folder that `desim train` wrote, and by default a bundled policy is used. A run
    raises InputError if there is none, or if its actions aren't those of the scenario.
    """

    def __init__(self, policy: str | os.PathLike[str] | None = None) -> None:
        self.policy = None if policy is None else Path(policy)

    def __getstate__(self) -> dict[str, object]:
        """A copy has the options, and nothing of a run."""
        return {name: value for name, value in vars(self).items() if name != "_seating"}

    @classmethod
    def train(cls, training: Training) -> None:
        """Train a policy as `training` says, and save it. `desim.train` calls this."""
        Trainer(cls, training).run()

    @classmethod
    def bundled_policy(cls, scenario: desim.Scenario) -> Path | None:
        """Return the folder of the bundled policy that was trained for `scenario`, if any was."""
        trained = (f for f in cls._bundled() if cls._was_trained_for(policy_record(f), scenario))
        return next(trained, None)

    def start(self, system: desim.SystemView, rng: np.random.Generator) -> None:
        """Load the policy. Raises InputError if there is none, or if it doesn't fit the plant."""
        scenario, name = system.scenario, name_of(self)
        retrain = f"Train one with `desim train SCENARIO -s {name}`, and pass it with --policy."
        folder = self.policy or self.bundled_policy(scenario)
        if folder is None:
            fitting = (f for f in self._bundled() if not self._fit(policy_record(f), f, system)[1])
            if (folder := next(fitting, None)) is None:
                raise desim.InputError(f"{name} has no trained policy for this scenario. {retrain}")
        record = policy_record(folder)
        interface, misfit = self._fit(record, folder, system)
        if misfit:
            raise desim.InputError(
                f"The policy {folder} doesn't fit this scenario: {misfit}. {retrain}"
            )
        if not self._was_trained_for(record, scenario):
            message = f"{name}'s policy was trained on {record['name']}, with other settings."
            warnings.warn(f"{message} {retrain}", PolicyWarning, stacklevel=2)
        if "warning" in record:
            warnings.warn(record["warning"], TrainingWarning, stacklevel=2)
        with own_generator():
            self._actor = self.actor_for(interface, Settings(**record["settings"]))
        self._actor.load_state_dict(files.load_weights(folder, record))
        self._memory = Memory(interface, self._actor.history)
        self._seating = interface.start(system)
        self.one_at_a_time = interface.one_at_a_time

    def decide(self, tasks: desim.Tasks, system: desim.SystemView) -> desim.Placement:
        """Place the tasks by the actions that the policy rates highest."""
        with torch.inference_mode(), one_thread():
            return self._seating.decide(tasks, self._act)

    def _act(self, turn: Turn) -> Ints:
        seen = self._actor.prepare(lone(self._memory.see(turn)))
        actions: Ints = self._actor(seen).numpy()[0].argmax(-1)
        return actions

    @classmethod
    def _bundled(cls) -> list[Path]:
        return sorted(BUNDLED.glob(f"{name_of(cls)}-*"))

    @classmethod
    def _was_trained_for(cls, record: dict[str, Any], scenario: desim.Scenario) -> bool:
        trained_on = desim.Scenario.recorded(migrated(record)["scenario"], Path())
        # The scenario is read by the policy's version, so that changed defaults alone don't count.
        here = migrated(record | {"scenario": scenario.to_dict()})["scenario"]
        return _essence(trained_on.to_dict(), name_of(cls)) == _essence(here, name_of(cls))

    @classmethod
    def _fit(
        cls, record: dict[str, Any], folder: Path, system: desim.SystemView
    ) -> tuple[Interface, str]:
        """The policy's interface to this plant, and what keeps it from fitting, if anything."""
        try:
            trained, settings = (
                cls.interface_type(record["interface"]["observation"])(**record["interface"]),
                Settings(**record["settings"]),
            )
            algorithm = name_of(record["algorithm"])
        except (KeyError, TypeError, ValueError) as error:
            raise desim.InputError(
                f"The policy {folder} is damaged ({error!r}). Train it again."
            ) from None
        if algorithm.casefold() != name_of(cls).casefold():
            raise desim.InputError(
                f"{folder} holds a policy of {algorithm}. Run it with -s {algorithm}."
            )
        here = trained.fitted_to(system)
        free = () if settings.separate_actors else ("agent_count",)
        return here, trained.differences(here, *free)


def _essence(scenario: dict[str, Any], algorithm: str) -> dict[str, Any]:
    """A scenario without what doesn't matter to a policy."""
    essence = {
        k: v
        for k, v in files.comparable(scenario).items()
        if k not in ("scheduler", "seed", "scheduler_options")
    }
    for table, keys in {"time": ("slots", "warmup_slots"), "topology": ("seed",)}.items():
        essence[table] = {k: v for k, v in essence[table].items() if k not in keys}
    options = {name.casefold(): table for name, table in scenario["scheduler_options"].items()}
    return essence | {"binding": binding_in(options.get(algorithm.casefold(), {}))}
