"""Turns an experiment into jobs, and refuses it before any of them starts if one can't run."""

import inspect
import json
import os
import shlex
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from .._plumbing.errors import InputError
from .._plumbing.imports import is_installed
from ..api.scheduler import Scheduler
from ..engine.scheduler_specs import class_of, create, name_of, policy_folder
from ..engine.simulation import Simulation
from ..rl.training import Trainable
from ..scenario import Scenario, as_scenario
from ..scenario.overrides import format_value
from ..trace.recorder import Sink
from .definition import Entrant, Experiment
from .fingerprints import Fingerprints, digest, freeze
from .jobs import Job


class Cell(NamedTuple):
    """One scheduler at one point. Its runs differ only in their seeds."""

    point: int
    entrant: Entrant
    overrides: dict[str, Any]
    key: str
    job: str  # as JSON, which is compact enough to keep for every cell of a large sweep
    files: tuple[str, ...]
    policy: Path | None  # where the policy that is trained for it goes


class Plan:
    def __init__(self, experiment: Experiment, folder: Path) -> None:
        self.experiment, self._folder = experiment, folder.absolute()
        self.base = as_scenario(experiment.scenario).with_overrides(experiment.set)
        self.entrants = experiment.schedulers or (Entrant(scheduler=self.base.scheduler),)
        for label, count in Counter(entrant.label for entrant in self.entrants).most_common(1):
            if count > 1:
                raise InputError(
                    f"Two schedulers are called {label!r}. List each once, or name them: with a "
                    "dict in Python, or with `name` in an experiment file."
                )
        for key in experiment.vary.keys() & experiment.set.keys():
            raise InputError(f"{key} is both set and varied. Keep one of the two.")
        for key in experiment.vary.keys() & {"seed", "scheduler"}:
            raise InputError(
                f"{key} can't be varied like a key. Use seeds and schedulers for that."
            )
        self._fingerprints = Fingerprints()
        self._specs = {entrant.label: self._portable(entrant) for entrant in self.entrants}
        self.trainings: dict[Path, Job] = {}
        self.values: list[dict[str, Any]] = []
        self.cells: list[Cell] = []
        for point, values in enumerate(experiment.points()):
            scenario = self.base.with_overrides(values)
            self._simulation(scenario)
            self.values.append(
                {key: scenario.value_of(key, value) for key, value in values.items()}
            )
            self.cells += [
                self._cell(point, values, scenario, entrant) for entrant in self.entrants
            ]

    def runs(self) -> Iterator[tuple[Cell, int]]:
        for cell in self.cells:
            for seed in self.experiment.seeds_at(cell.point):
                yield cell, seed

    def job(self, cell: Cell, seed: int) -> Job:
        return Job(
            json.loads(cell.job),
            self.base.name,
            self._specs[cell.entrant.label][0],
            seed,
            cell.files,
        )

    def command(self, cell: Cell, seed: int) -> str:
        """The command that repeats one run."""
        spec = cell.entrant.scheduler
        if not isinstance(spec, str):
            plugin = class_of(spec)
            spec = f"{getattr(inspect.getmodule(plugin), '__file__', 'FILE.py')}:{plugin.__name__}"
        words = ["desim", "run", self.base.source, "-s", spec, "--seed", str(seed)]
        words += ["--policy", str(cell.policy)] if cell.policy else []
        for key, value in (self.base.overrides | cell.overrides).items():
            words += ["--set", f"{key}={format_value(value)}"]
        return shlex.join(words)

    def _portable(self, entrant: Entrant) -> tuple[str | bytes, str]:
        """A scheduler in a form that means the same in any process, and a digest of that."""
        spec, plugin = entrant.scheduler, class_of(entrant.scheduler)
        if not isinstance(spec, str):
            return freeze(spec)
        if folder := policy_folder(spec):
            return str(folder.absolute()), "policy"
        if ":" in spec and not plugin.__module__.count("."):
            file = self._fingerprints.sources(plugin)[0]
            spec = spec if is_installed(file) else f"{file}:{name_of(spec)}"
        return spec, name_of(spec)

    def _simulation(self, scenario: Scenario) -> Simulation:
        """Building one finds the faults that show only once the plant and its files are read."""
        return Simulation(scenario, self.experiment.seeds_at(0)[0], Sink("none"))

    def _cell(
        self, point: int, values: dict[str, Any], scenario: Scenario, entrant: Entrant
    ) -> Cell:
        if entrant.set:
            scenario = scenario.with_overrides(entrant.set)
            self._simulation(scenario)
        scheduler = create(entrant.scheduler, scenario)
        owner = name_of(type(scheduler) if policy_folder(entrant.scheduler) else entrant.scheduler)
        options = scenario.options_of(owner)
        document = scenario.to_dict() | {"scheduler": "greedy", "seed": 0}
        document["scheduler_options"] = {owner: options} if options else {}

        inputs = self._inputs(scenario, scheduler, options)
        files = [str(path) for path in inputs if not is_installed(path)]
        policy = None
        if isinstance(scheduler, Trainable):
            if chosen := self._ready_policy(scheduler, scenario, entrant):
                inputs += sorted(chosen.absolute().glob("policy.*"))
                files += [str(chosen.absolute())] if scheduler.policy else []
            else:
                policy = self._plan_training(entrant, owner, document, inputs, files)
                files.append(str(policy))
                document["scheduler_options"] = {owner: options | {"policy": str(policy)}}
        key, job = self._digest(entrant, document, inputs), json.dumps(document, default=str)
        return Cell(point, entrant, values | entrant.set, key, job, tuple(files), policy)

    def _inputs(
        self, scenario: Scenario, scheduler: Scheduler, options: dict[str, Any]
    ) -> list[Path]:
        """The data files and the source that a run reads."""
        prints = self._fingerprints
        classes = [type(scheduler), *prints.scenario_plugins(scenario)]
        sources = [file for plugin in classes for file in prints.sources(plugin)]
        named = [value for value in options.values() if isinstance(value, str)]
        return (
            scenario.data_files()
            + sources
            + [Path(n).absolute() for n in named if os.path.isfile(n)]
        )

    def _ready_policy(
        self, scheduler: Trainable, scenario: Scenario, entrant: Entrant
    ) -> Path | None:
        """The policy that was given or is bundled, once it is seen to fit."""
        policy = scheduler.policy or (
            None if entrant.training else scheduler.bundled_policy(scenario)
        )
        if policy:
            simulation = self._simulation(scenario)
            scheduler.start(simulation.system, simulation.streams.rng("scheduler"))
        elif isinstance(entrant.scheduler, Scheduler):
            raise InputError(f"{entrant.label} has no policy. To have it trained, give its name.")
        return policy

    def _plan_training(
        self,
        entrant: Entrant,
        algorithm: str,
        document: dict[str, Any],
        inputs: list[Path],
        files: list[str],
    ) -> Path:
        budget = self.experiment.training.model_dump(exclude_none=True)
        budget |= entrant.training.model_dump(exclude_none=True) if entrant.training else {}
        key = self._digest(entrant, document | {"training": budget}, inputs)
        policy = self._folder / "policies" / f"{algorithm}-{key[:12]}"
        spec, training = self._specs[entrant.label][0], budget | {"out": str(policy)}
        self.trainings[policy] = Job(
            dict(document), self.base.name, spec, 0, (*files, str(policy)), training
        )
        return policy

    def _digest(self, entrant: Entrant, document: dict[str, Any], inputs: list[Path]) -> str:
        prints = self._fingerprints
        return digest(
            prints.desim, document, self._specs[entrant.label][1], prints.of_files(inputs)
        )

    def key(self, cell: Cell, seed: int) -> str:
        """What a stored run is filed under. A trained policy counts by its content."""
        trained = sorted(cell.policy.glob("policy.*")) if cell.policy else []
        return "-".join(
            [cell.key, *(d[:16] for d in self._fingerprints.of_files(trained)), str(seed)]
        )
