"""A whole scenario: loaded, checked and frozen."""

import contextlib
import os
from collections.abc import Callable, Generator, Iterable, Mapping
from pathlib import Path
from typing import Any, Self

import tomli_w
from pydantic import ConfigDict, PrivateAttr, model_validator

from .._plumbing import plugins
from .._plumbing.errors import InputError, suggestion
from .._plumbing.wording import html_table
from ..api.allocator import Allocator
from . import allocators, consistency, documents, units
from .demand import DELAY_ALONE, Objective, Priorities, TaskClass, Tasks
from .digraphs import is_graph, label_of, without_graphs
from .fields import PluginName, Section, Whole, default
from .locations import locate, located, shown
from .network import Links, Radio, Sharing
from .nodes import Cloud, Devices, Equipment, Group, Money, Servers, ServerType
from .overrides import apply, format_value
from .timing import Failures, Interruptions, Outage, Reliability, Time
from .topology import Topology


class TopologyChoice(Section):
    """The `[topology]` table. Its other keys belong to the plugin that `kind` names."""

    model_config = ConfigDict(extra="allow")

    kind: PluginName | None = None
    seed: Whole | None = None


class Scenario(Section):
    """Everything that defines a run: the plant, its tasks and its failures.

    Make one with `load` or `from_dict`. Its attributes mirror the tables of the file, as in
    `scenario.time.slot`, and hold quantities in SI units. A quantity that may be drawn is a
    distribution with a `mean`. A scenario can't be changed, so `with_overrides` returns a new one.
    """

    scheduler: PluginName = "earliest_finish"
    seed: Whole = 0
    processes: tuple[PluginName, ...] = ()
    time: Time = default({})
    topology: TopologyChoice = default({})
    devices: Devices = default({})
    servers: Servers = default({})
    server_types: dict[str, ServerType] = default({})
    switches: Equipment = default({})
    access_points: Equipment = default({})
    cloud: Cloud | None = None
    radio: Radio | None = None
    links: Links = default({})
    sharing: Sharing = default({})
    tasks: Tasks = default({})
    groups: dict[str, Group] = default({})
    classes: dict[str, TaskClass] = default({})
    priorities: Priorities | None = None
    objective: Objective = default({})
    money: Money | None = None
    interruptions: Interruptions = default({})
    failures: Failures | None = None
    outages: tuple[Outage, ...] = ()
    scheduler_options: dict[str, dict[str, Any]] = default({})

    _document: dict[str, Any] = PrivateAttr()
    _path: Path = PrivateAttr()
    _overrides: dict[str, object] = PrivateAttr(default_factory=dict)
    _functions: tuple[Callable[..., Any], ...] = PrivateAttr(())  # processes from a program
    _allocators: dict[str, allocators.Given] = PrivateAttr(default_factory=dict)  # likewise

    @classmethod
    def load(
        cls, source: str | os.PathLike[str], overrides: Mapping[str, object] | None = None
    ) -> "Scenario":
        """Read the TOML file at `source`, or else the bundled scenario of that name.

        `overrides` maps dotted keys to values as the file would write them, as in `{"servers.cpu":
        "50 GHz"}`, and None removes a key. Raises InputError, which names the key and the remedy,
        if the scenario is not valid. Data files are read only when a run starts.
        """
        path = locate(source)
        if "scenario" in (document := documents.read_toml(path)):
            raise InputError(f"{path} is an experiment, not a scenario. Run it with `desim sweep`.")
        return cls._changed(document, path, {}, overrides or {}, {})

    @classmethod
    def from_dict(
        cls,
        document: Mapping[str, Any],
        path: Path = Path("scenario"),
        given: Mapping[str, allocators.Given] = {},
    ) -> "Scenario":
        """Build a scenario from nested dicts that hold what a TOML file would.

        `path` gives the scenario its name, and relative paths start from its folder. A networkx
        graph may stand for a class's stages, and a class or an instance for an allocator. If the
        document came from `to_dict`, `given` must be that scenario's `given_allocators`. Raises
        InputError if the document is not valid.
        """
        known = dict(given)
        document = allocators.with_names(without_graphs(document, f"{shown(path)}: "), known)
        scenario = cls.recorded(document, path)
        options = scenario.topology_plugin().model_dump(mode="json", exclude_none=True)
        resolved: dict[str, Section] = {"topology": scenario.topology.model_copy(update=options)}
        if "objective" not in scenario.model_fields_set and not scenario.splittable:
            resolved["objective"] = Objective.model_validate(DELAY_ALONE)
        for key, spec in scenario.allocator_names().items():
            if spec in known:
                scenario._allocators[spec] = known[spec]
            else:
                scenario.find_allocator(spec, key)
        for number, spec in enumerate(scenario.processes):
            try:
                plugins.find_function("process", spec)
            except InputError as error:
                raise scenario.error(f"processes.{number}", str(error)) from None
        for name in scenario.scheduler_options:
            if name.islower():  # any other name is a plugin's class, which can't be checked here
                scenario._require_registered(name)
        return scenario.model_copy(update=resolved)

    @classmethod
    def recorded(cls, document: Mapping[str, Any], path: Path) -> "Scenario":
        """Rebuild the scenario that a saved run, experiment or policy holds.

        Unlike `from_dict`, it loads no plugins, so it also works once those are gone.
        """
        scenario = documents.validate(cls, document, shown(path), path.absolute().parent)
        scenario._document, scenario._path = dict(document), path.absolute()
        return scenario

    def with_overrides(self, overrides: Mapping[str, object]) -> "Scenario":
        """Return a copy in which each dotted key has the given value, or is removed by None.

        Values are written as in a file, such as "50 GHz", and a number in a key picks from a list,
        as in "outages.0.start". Raises InputError if the result is not valid.
        """
        scenario = self._changed(
            self._document, self._path, self._overrides, overrides, self._allocators
        )
        scenario._functions = self._functions
        return scenario

    def with_processes(self, processes: Iterable[Callable[..., Any] | str]) -> "Scenario":
        """Return a copy that also runs these processes.

        Each is a generator function of a `Control`, or a name such as `file.py:function`. Raises
        InputError for anything else, such as a generator that was already called.
        """
        given = (
            [processes]
            if callable(processes) or isinstance(processes, str | Generator)
            else [*processes]
        )
        if not given:
            return self
        for process in given:
            if not (callable(process) or isinstance(process, str)):
                remedy = " Pass the function, and don't call it." * isinstance(process, Generator)
                raise InputError(
                    f"{process!r} is no process, which is a function of a Control.{remedy}"
                )
        names = [located(name, self._path) for name in given if isinstance(name, str)]
        scenario = self.with_overrides({"processes": [*self.processes, *names]} if names else {})
        scenario._functions += tuple(filter(callable, given))
        return scenario

    @property
    def given_processes(self) -> tuple[Callable[..., Any], ...]:
        """The processes that a program has added as functions, which no file can hold."""
        return self._functions

    @property
    def given_allocators(self) -> dict[str, allocators.Given]:
        """The allocators that a program has passed as classes or instances, by their names here."""
        return dict(self._allocators)

    def allocator_names(self) -> dict[str, str]:
        """Return the name of each allocator that the scenario sets, by its dotted key."""
        sections: dict[str, Sharing | Servers | Devices | Group] = {
            "sharing": self.sharing,
            "servers": self.servers,
            "devices": self.devices,
            **{f"server_types.{name}": own for name, own in self.server_types.items()},
            **{f"groups.{name}": own for name, own in self.groups.items()},
        }
        return {f"{key}.allocator": own.allocator for key, own in sections.items() if own.allocator}

    def find_allocator(self, spec: str, key: str = "allocator") -> allocators.Given:
        """Return the allocator's class or instance that the name `spec` stands for.

        Raises InputError about `key` if there is none.
        """
        if not spec.startswith(allocators.PREFIX):
            return self._find(key, "allocator", spec, Allocator)
        if spec not in self._allocators:
            name = spec.removeprefix(allocators.PREFIX)
            message = f"A program passed {name}, and only its name was kept. Pass it again."
            raise self.error(key, message)
        return self._allocators[spec]

    def process_functions(self) -> list[Callable[..., Any]]:
        """Load and return the functions of all its processes, the named ones first."""
        return [*(plugins.find_function("process", n) for n in self.processes), *self._functions]

    def process_names(self) -> list[str]:
        """Return the names of all its processes, in the order of `process_functions`."""
        return [
            *self.processes,
            *(getattr(f, "__name__", type(f).__name__) for f in self._functions),
        ]

    @classmethod
    def _changed(
        cls,
        document: dict[str, Any],
        path: Path,
        earlier: dict[str, object],
        new: Mapping[str, object],
        given: Mapping[str, allocators.Given],
    ) -> "Scenario":
        """Build a scenario from `document` with `new` overrides, which join the `earlier` ones."""
        changes = {key: located(value, path) for key, value in new.items()}
        changes = without_graphs(changes, f"{shown(path)}: ")
        known = dict(given)
        named = allocators.with_names(changes, known)
        scenario = cls.from_dict(apply(document, named), path, known)
        scenario._overrides = earlier | changes
        return scenario

    def value_of(self, key: str, written: object) -> tuple[object, str]:
        """Return the value of a dotted key for a table of results, and its unit.

        A quantity is a number in its SI unit. Anything else is the text of `written`, which is what
        the key was set to, and has "" for its unit.
        """
        if is_graph(written):
            return label_of(written), ""
        if allocators.is_allocator(written):
            return allocators.label_of(written), ""
        value: Any = self.to_dict()
        for step in key.split("."):
            table = dict(enumerate(value)) if isinstance(value, list) else value
            value = {str(k).casefold(): v for k, v in (table or {}).items()}.get(step.casefold())
        if isinstance(value, int | float):
            return value, ""
        for dimension in units.PHYSICAL:
            with contextlib.suppress(ValueError):
                return dimension.parse(value), dimension.si_unit
        return written if isinstance(written, str) else format_value(written), ""

    def to_dict(self) -> dict[str, Any]:
        """Return the scenario as a file would hold it, with its defaults filled in.

        `from_dict` reads that back. Processes that were given as functions are left out.
        """
        return self.model_dump(mode="json", exclude_none=True)

    def to_toml(self) -> str:
        """Return the text of a scenario file that holds `to_dict`."""
        return tomli_w.dumps({k: v for k, v in self.to_dict().items() if v not in ({}, [])})

    @property
    def name(self) -> str:
        """The name of its file, without the suffix."""
        return self._path.stem

    @property
    def source(self) -> str:
        """The path that it was loaded from, as messages show it."""
        return shown(self._path)

    @property
    def overrides(self) -> dict[str, object]:
        """A copy of all overrides that were applied since it was loaded, by dotted key."""
        return dict(self._overrides)

    @property
    def splittable(self) -> bool:
        """Whether the tasks of any class may be split."""
        if not self.classes:
            return self.tasks.splittable
        return any(settings.splittable for settings in self.task_classes().values())

    @property
    def random_failures(self) -> dict[str, Reliability]:
        """The mean times up and down, in seconds, of each kind of part that fails at random."""
        return self.failures.at_random() if self.failures else {}

    def task_classes(self) -> dict[str, TaskClass]:
        """Return each class of tasks by its name, with its gaps filled from `[tasks]`.

        A scenario without classes has one, named "task". A class that names no group comes from the
        group of its own name, if there is one.
        """
        classes = self.classes or {"task": TaskClass()}
        return {
            name: settings.completed_from(self.tasks, name if name in self.groups else None)
            for name, settings in classes.items()
        }

    def table_of(self, task_class: str, key: str | None = None) -> str:
        """Return "tasks" or "classes.NAME", whichever describes a class or gives it `key`."""
        own = self.classes.get(task_class)
        is_own = own and (key is None or getattr(own, key) is not None)
        return f"classes.{task_class}" if is_own else "tasks"

    def data_files(self) -> list[Path]:
        """Return the absolute paths of the files that a run reads, apart from plugins."""
        sections = [self.tasks, self.devices, self.topology_plugin(), *self.groups.values()]
        sections += [own.workflow for own in self.task_classes().values() if own.workflow]
        files = (value for section in sections for _, value in section if isinstance(value, Path))
        return list(files)

    def options_of(self, scheduler: str) -> dict[str, Any]:
        """Return a copy of the options that `scheduler_options` has for the scheduler so named.

        The path of a `policy` is taken relative to the scenario's file.
        """
        tables = {name.casefold(): table for name, table in self.scheduler_options.items()}
        options = dict(tables.get(scheduler.casefold(), {}))
        if isinstance(options.get("policy"), str):
            options["policy"] = self._path.parent / options["policy"]
        return options

    def topology_plugin(self) -> Topology:
        """Return the `Topology` that `topology.kind` names, with the other keys as its fields.

        Raises InputError if there is no such topology, or if it refuses a key.
        """
        kind = self.topology.kind
        plugin = self._find("topology.kind", "topology", kind, Topology) if kind else Topology
        options = dict(self.topology.model_extra or {})
        if counted := sum(group.count or 0 for group in self.groups.values()):
            options.setdefault("devices", counted)
        return documents.validate(plugin, options, self.source, self._path.parent, "topology.")

    def error(self, key: str, message: str) -> InputError:
        """Return an InputError about one dotted key, whose message starts with the file's name."""
        return InputError(f"{self.source}: {key}: {message}")

    def __repr__(self) -> str:
        return f"<Scenario {self.name}{''.join(f', {k}={v}' for k, v in self._overrides.items())}>"

    def __str__(self) -> str:
        return self.to_toml()

    def _repr_html_(self) -> str:
        rows = [
            (key, ", ".join(f"{k} = {format_value(v)}" for k, v in value.items()))
            if isinstance(value, dict)
            else (key, format_value(value))
            for key, value in self.to_dict().items()
            if value not in ({}, [])
        ]
        return html_table(f"Scenario {self.name}", rows)

    def _require_registered(self, name: str) -> None:
        if name not in (known := plugins.registered("scheduler")):
            message = f"There is no scheduler {name!r}. {suggestion(name, known)}"
            raise self.error(f"scheduler_options.{name}", message)

    def _find(self, key: str, kind: str, spec: str, base: type[Any]) -> type[Any]:
        try:
            return plugins.find(kind, spec, base)
        except InputError as error:
            raise self.error(key, str(error)) from None

    @model_validator(mode="after")
    def _require_consistency(self) -> Self:
        consistency.require_complete_tasks(self)
        consistency.require_slots_to_measure(self)
        return self


def as_scenario(source: "Scenario | str | os.PathLike[str]") -> Scenario:
    """Return `source` if it is a scenario already, and otherwise load it."""
    return source if isinstance(source, Scenario) else Scenario.load(source)
