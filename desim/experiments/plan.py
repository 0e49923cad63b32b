"""Turns an experiment into jobs, and refuses it before any of them starts if one can't run."""

import hashlib
import json
import shlex
import sys
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from .._plumbing import plugins
from .._plumbing.errors import InputError, warn
from .._plumbing.imports import is_installed, module_file
from .._plumbing.records import policy_record
from .._plumbing.user_code import imported_by_the_program
from ..api.scheduler import Scheduler
from ..engine.scheduler_specs import class_of, create, name_of, policy_folder
from ..engine.simulation import Simulation
from ..rl.training import Trainable
from ..scenario import Scenario
from ..scenario.allocators import class_of as allocator_class
from ..scenario.overrides import format_value
from ..trace.exposure import exact_availabilities
from ..trace.recorder import TABLES, Sink, Trace
from .definition import Experiment, SchedulerEntry
from .fingerprints import Fingerprints, digest, installation
from .inputs import inputs_of
from .jobs import Job
from .own_metrics import Metric, as_metric, require_free_name
from .pickling import pickled


class Cell(NamedTuple):
    """One scheduler at one point. Its runs differ only in their seeds."""

    point: int
    entry: SchedulerEntry
    overrides: dict[str, Any]
    key: str
    scenario: str  # as JSON, which is compact enough to keep for every cell of a large sweep
    job: Job  # without its scenario and its seed
    policy: Path | None  # where the policy that is trained for it goes
    exact: str  # the figures that owe nothing to chance, with spaces between them


class Plan:
    """An experiment's `cells`, and the `trainings` that they need first.

    `base` is the scenario before any point's changes. `values` has each point's varied keys, each
    with its value and its unit. `uses_training` says whether the experiment's `training` bears on
    any cell.
    """

    def __init__(self, experiment: Experiment, folder: Path) -> None:
        self.experiment, self._folder = experiment, folder.absolute()
        try:
            self.base = experiment.scenario_with({})
        except InputError:  # its points may supply what it lacks
            self.base = experiment.scenario_with(experiment.changes_at(next(experiment.points())))
        self.entries = experiment.schedulers or (SchedulerEntry(scheduler=self.base.scheduler),)
        for label, count in Counter(entry.label for entry in self.entries).most_common(1):
            if count > 1:
                raise InputError(
                    f"Two schedulers are called {label!r}. List each once, or name them: with a "
                    "dict in Python, or with `name` in an experiment file."
                )
        designed = {key for changes in experiment.designs.values() for key in changes}
        for key in experiment.vary.keys() & {*experiment.set, *designed}:
            raise InputError(f"{key} is both set and varied. Keep one of the two.")
        for key in {*experiment.vary, *designed} & {"seed", "scheduler"}:
            raise InputError(
                f"{key} can't be varied like a key. Use seeds and schedulers for that."
            )
        for name in experiment.metrics:
            require_free_name(name, experiment.vary)
        self.metrics = {name: as_metric(own) for name, own in experiment.metrics.items()}
        self._fingerprints = Fingerprints()
        self._imported = imported_by_the_program()
        self._pickles: dict[tuple[object, ...], tuple[bytes, str]] = {}
        for entry in self.entries:
            class_of(entry.scheduler)  # a misspelt name is refused before any plant is built
        self.trainings: dict[Path, Job] = {}
        self.uses_training = False
        self.values: list[dict[str, Any]] = []
        self.cells: list[Cell] = []
        self._points = list(experiment.points())
        for point, values in enumerate(self._points):
            scenario = experiment.scenario_with(experiment.changes_at(values))
            self._simulation(scenario)
            self.values.append(
                {key: scenario.value_of(key, value) for key, value in values.items()}
            )
            self.cells += [self._cell(point, scenario, entry) for entry in self.entries]

    def runs(self) -> Iterator[tuple[Cell, int]]:
        """Yield the cell and the seed of every run."""
        for cell in self.cells:
            for seed in self.experiment.seeds_at(cell.point):
                yield cell, seed

    def scenario(self, cell: Cell) -> Scenario:
        changes = self.experiment.changes_at(self._points[cell.point])
        return self.experiment.scenario_with(changes).with_overrides(cell.entry.set)

    def job(self, cell: Cell, seed: int) -> Job:
        return cell.job._replace(scenario=json.loads(cell.scenario), seed=seed)

    def command(self, cell: Cell, seed: int) -> str:
        """The command that repeats one run."""
        spec = cell.entry.scheduler
        if not isinstance(spec, str):
            spec = plugins.as_written(class_of(spec))
        words = ["desim", "run", self.base.source, "-s", spec, "--seed", str(seed)]
        words += ["--policy", str(cell.policy)] if cell.policy else []
        overrides = dict(cell.overrides)
        if functions := self.base.given_processes:
            overrides["processes"] = [*self.base.processes, *map(plugins.as_written, functions)]
        for key, value in overrides.items():
            words += ["--set", f"{key}={format_value(value)}"]
        return shlex.join(words)

    def _portable(
        self,
        entry: SchedulerEntry,
        scenario: Scenario,
        named: list[Path],
        metrics: dict[str, object],
    ) -> tuple[str | bytes, str]:
        """A scheduler in a form that means the same in any process, and a digest of that."""
        spec, processes = entry.scheduler, self.base.given_processes
        allocators = scenario.given_allocators
        if isinstance(spec, str):
            folder = policy_folder(spec)
            name = "policy" if folder else name_of(spec)
            spec = str(folder.absolute()) if folder else _by_its_file(spec)
            if not (processes or metrics or allocators):
                return spec, name
        shared = {file: known for file in named if (known := self._imported.get(file.resolve()))}
        key = (entry.label, *metrics, *shared, *map(id, allocators.values()))
        if key not in self._pickles:
            frozen = pickled(spec, processes, shared, metrics, allocators)
            self._pickles[key] = frozen, hashlib.sha256(frozen).hexdigest()
        return self._pickles[key]

    def _simulation(self, scenario: Scenario) -> Simulation:
        """Build a simulation, to find the faults that show only once the plant's files are read."""
        return Simulation(scenario, self.experiment.seeds_at(0)[0], Sink("none"))

    def _cell(self, point: int, scenario: Scenario, entry: SchedulerEntry) -> Cell:
        """Check one scheduler at one point, and plan its training if it needs a policy."""
        if entry.set:
            scenario = scenario.with_overrides(entry.set)
            self._simulation(scenario)
        scheduler = create(entry.scheduler, scenario)
        owner = name_of(type(scheduler) if policy_folder(entry.scheduler) else entry.scheduler)
        options = scenario.options_of(owner)
        document = scenario.to_dict() | {"scheduler": "greedy", "seed": 0}  # a job has its own
        document["scheduler_options"] = {owner: options} if options else {}

        job_with = partial(self._job, entry, scenario, document, scheduler)
        job, inputs, fingerprint = job_with(self.metrics)
        policy = None
        if isinstance(scheduler, Trainable):
            self.uses_training |= not scheduler.policy
            if chosen := self._ready_policy(scheduler, scenario, entry):
                inputs += sorted(chosen.absolute().glob("policy.*"))
                if scheduler.policy:
                    job.files[str(chosen.absolute())] = str(chosen.absolute())
            else:
                training, read, of_training = job_with({})  # a new metric needs no new policy
                key = digest(of_training, document, self._fingerprints.of_files(read))
                policy = self._plan_training(
                    entry, owner, training._replace(scenario={**document}), key
                )
                job.files[str(policy)] = str(policy)
                document["scheduler_options"] = {owner: options | {"policy": str(policy)}}
        if entry.training and not policy:
            warn(f"The training of {entry.label} is unused, since it needs no policy or has one.")
        key = digest(fingerprint, document, self._fingerprints.of_files(inputs))
        text = json.dumps(document, default=str)
        exact = " ".join(exact_availabilities(scenario))
        return Cell(point, entry, scenario.overrides, key, text, job, policy, exact)

    def _job(
        self,
        entry: SchedulerEntry,
        scenario: Scenario,
        document: dict[str, Any],
        scheduler: Scheduler,
        metrics: dict[str, Metric],
    ) -> tuple[Job, list[Path], str]:
        """A cell's job, the files that it reads, and a digest of all else that it depends on."""
        prints, spec = self._fingerprints, entry.scheduler
        options = [document["scheduler_options"]]
        options += [getattr(spec, "__dict__", {})] if isinstance(spec, Scheduler) else []
        algorithm = policy_record(folder)["algorithm"] if (folder := policy_folder(spec)) else spec
        source = _by_its_file(algorithm) if isinstance(algorithm, str) else None
        functions = {name: metric.function for name, metric in metrics.items()}
        specs = {name: _by_its_file(f) for name, f in functions.items() if isinstance(f, str)}
        given: dict[str, object] = {n: f for n, f in functions.items() if n not in specs}
        named = inputs_of([document, scenario.data_files(), source, specs], options)
        portable, of_scheduler = self._portable(entry, scenario, named.files, given)
        registered, bases = _plugins_modules(scenario, algorithm, scheduler)
        modules = {name: prints.of_module(name) for name in (*named.modules, *registered)}
        inputs = named.files + [
            file for name in (*modules, *bases) for file in prints.sources(name)
        ]
        files = {str(path): str(path) for path in named.files if not is_installed(path)}
        files |= {name: str(Path(name).expanduser().absolute()) for name in named.names}
        # Two folders are left out: a policy's, which counts by its content, and any that holds the
        # results, since that changes with each of them.
        policy = scheduler.policy if isinstance(scheduler, Trainable) else None
        folders = [
            prints.of_folder(folder)
            for folder in named.folders
            if folder != (policy and policy.resolve())
            and not any(path.resolve().is_relative_to(folder) for path in (self._folder, Path()))
        ]
        traces: list[Trace] = ["none", *(metric.trace for metric in metrics.values())]
        trace = max(traces, key=lambda trace: len(TABLES[trace]))
        job = Job({}, self.base.name, portable, 0, files, modules, specs, trace)
        of_metrics = {name: spec.rpartition(":")[2] for name, spec in specs.items()}
        return job, inputs, digest(installation(), of_scheduler, folders, of_metrics, trace)

    def _ready_policy(
        self, scheduler: Trainable, scenario: Scenario, entry: SchedulerEntry
    ) -> Path | None:
        """The policy that was given, or a bundled one trained as stated, once it is seen to fit."""
        policy = scheduler.policy
        if not (policy or entry.training) and (bundled := scheduler.bundled_policy(scenario)):
            policy = bundled if self.experiment.training.is_met_by(policy_record(bundled)) else None
        if policy:
            simulation = self._simulation(scenario)
            scheduler.start(simulation.system, simulation.streams.rng("scheduler"))
        elif isinstance(entry.scheduler, Scheduler):
            raise InputError(f"{entry.label} has no policy. To have it trained, give its name.")
        return policy

    def _plan_training(self, entry: SchedulerEntry, algorithm: str, job: Job, key: str) -> Path:
        budget = self.experiment.training.model_dump(exclude_none=True)
        budget |= entry.training.model_dump(exclude_none=True) if entry.training else {}
        policy = self._folder / "policies" / f"{algorithm}-{digest(key, budget)[:12]}"
        files, training = job.files | {str(policy): str(policy)}, budget | {"out": str(policy)}
        self.trainings[policy] = job._replace(files=files, training=training)
        return policy

    def key(self, cell: Cell, seed: int) -> str:
        """Return the key that a run is stored under. A trained policy counts by its content."""
        trained = sorted(cell.policy.glob("policy.*")) if cell.policy else []
        return "-".join(
            [cell.key, *(d[:16] for d in self._fingerprints.of_files(trained)), str(seed)]
        )


def _by_its_file(spec: str) -> str:
    """Name a plugin by its file where that works, which needs no working folder or import path."""
    location, _, name = spec.rpartition(":")
    file = plugins.source_file(spec)
    if location.isidentifier() and (found := module_file(location)):
        is_lone_source = found[0].name == f"{location}.py" and not is_installed(found[0])
        file = found[0] if is_lone_source else None
    return f"{file.absolute()}:{name}" if file else spec


def _plugins_modules(
    scenario: Scenario, spec: object, scheduler: Scheduler
) -> tuple[list[str], list[str]]:
    """The modules of a run's registered plugins, and those that define any plugin or its bases."""
    allocators = list(dict.fromkeys(scenario.allocator_names().values()))
    names = [("scheduler", spec), ("topology", scenario.topology.kind)]
    names += [("allocator", name) for name in allocators]
    found = (plugins.registered_module(kind, name) for kind, name in names if isinstance(name, str))
    classes: list[type] = [type(scheduler), type(scenario.topology_plugin())]
    classes += [allocator_class(scenario.find_allocator(name)) for name in allocators]
    bases = dict.fromkeys(base.__module__ for plugin in classes for base in plugin.__mro__)
    common = {"pydantic", "__main__", *sys.stdlib_module_names}
    return (
        [module for module in found if module and module_file(module)],
        [name for name in bases if name in sys.modules and name.partition(".")[0] not in common],
    )
