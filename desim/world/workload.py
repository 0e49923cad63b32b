"""The tasks of a run, drawn or replayed, in blocks of whole slots. No scheduler can change them."""

from __future__ import annotations

import dataclasses
import warnings
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from .._plumbing import limits
from .._plumbing.arrays import Array, Columns, Floats, Ints
from .._plumbing.errors import DesimWarning, suggestion
from ..scenario import Scenario
from ..scenario.demand import TaskClass
from ..scenario.distributions import Distribution
from ..scenario.timing import DAY_S
from .arrivals import arrival_process
from .extras import Extras
from .horizon import require_few_changes
from .places import sink_of
from .plant import Plant
from .stage_graphs import Kind, Workflow
from .streams import Streams
from .workflows.catalogue import Catalogue
from .workflows.joining import Joining
from .workflows.staging import source_of, with_workflows

if TYPE_CHECKING:
    from .replay import Labels, Log
    from .tables import Table

TASKS_IN_A_BLOCK = 4096
_USUAL_SIZE_BITS = 8e6


class Workload:
    classes: dict[str, TaskClass]
    slots: int
    expected_tasks: float
    mean_size_bits: float
    has_sized_results: bool
    stage_names: tuple[str, ...] = ()
    rates: Mapping[str, float] = {}  # of each class that has arrivals, before its profile

    def __init__(self, scenario: Scenario, streams: Streams) -> None:
        self._scenario, self._time, self._streams = scenario, scenario.time, streams
        self._rngs: dict[tuple[str, str], np.random.Generator] = {}
        self.notes: list[str] = []
        self.extras = Extras(scenario)

    @property
    def class_names(self) -> tuple[str, ...]:
        return tuple(self.classes)

    @property
    def kinds(self) -> list[Kind]:
        """The classes in order, and then the stages that differ from their class."""
        return list(self._catalogue.kinds)

    @cached_property
    def speedup_names(self) -> dict[str, None]:
        """All that a server's `speedup` may name."""
        labels = [
            (name, own) for name, known in self._catalogue.labels.items() for own in sorted(known)
        ]
        return dict.fromkeys([*self.classes, *(own for _, own in labels), *map(".".join, labels)])

    def workflow(self, name: str, rng: np.random.Generator, size_bits: float) -> Workflow | None:
        """For a task of this class that a process submits."""
        if name not in self._sources:
            return None
        result = self.classes[name].result_size
        draw = self._sources[name].drawing(lambda _: rng, ahead=False)
        drawn = draw(np.array([size_bits]), result.draw(rng, 1) if result else np.zeros(1))
        workflow: Workflow = drawn.workflow[0]
        return workflow

    def blocks(self) -> Iterator[Columns]:
        """Tasks in order of arrival. With any stages, `workflow` holds a Workflow or None."""
        if not self._sources:
            return self._blocks()
        return with_workflows(self._blocks(), self.class_names, self._sources, self._streams)

    def senders(self, name: str) -> Ints:
        """The devices that a class of tasks comes from."""
        raise NotImplementedError

    def require_arrivals(self) -> None:
        """Without processes, a class that has no arrivals would never have a task."""

    def _blocks(self) -> Iterator[Columns]:
        raise NotImplementedError

    def _take_classes(self, classes: dict[str, TaskClass], plant: Plant) -> None:
        self._catalogue = Catalogue(classes, plant.speedups)
        self._sources = {
            name: source_of(name, own, self._catalogue, self.notes)
            for name, own in classes.items()
            if own.has_stages
        }
        self.stage_names = tuple(self._catalogue.names)
        self.classes = dict(classes)
        for name, source in self._sources.items():
            if classes[name].workflow and not classes[name].size:
                size = Distribution("constant", (source.size_bits,))
                self.classes[name] = classes[name].model_copy(update={"size": size})

    def _mean_transfer_bits(self, name: str, size_bits: float) -> float:
        source = self._sources.get(name)
        return source.mean_transfer_bits(size_bits) if source else size_bits

    def _fields(self, name: str, settings: TaskClass, count: int, given: Columns) -> Columns:
        """The needs of `count` tasks of one class: as `given`, or else from its distributions."""

        def field(key: str) -> Floats:
            if key in given:
                return given[key]
            if (distribution := getattr(settings, key)) is None:
                message = f"It is missing, here and in tasks.file. Add it, or tasks.columns.{key}."
                raise self._scenario.error(f"{self._scenario.table_of(name)}.{key}", message)
            return distribution.draw(self._rng(name, key), count)  # type: ignore[no-any-return]

        size_bits = field("size")
        if settings.has_stages:
            cycles = np.zeros(count)  # until the stages are drawn
        elif "cycles" not in given and ("cycles_per_bit" in given or settings.cycles_per_bit):
            cycles = size_bits * field("cycles_per_bit")
        else:
            cycles = field("cycles")
        fields = {
            "size_bits": size_bits,
            "cycles": cycles,
            "deadline_s": field("deadline"),
            "splittable": np.full(count, bool(settings.splittable)),
            "task_class": np.full(count, self.class_names.index(name)),
        }
        if self.has_sized_results:
            has_one = settings.returns and ("result_size" in given or settings.result_size)
            fields["result_bits"] = field("result_size") if has_one else np.zeros(count)
        return fields | self.extras.draw(settings, count, partial(self._rng, name))

    def _rng(self, name: str, key: str) -> np.random.Generator:
        if (name, key) not in self._rngs:
            self._rngs[name, key] = self._streams.rng(f"{name}.{key}")
        return self._rngs[name, key]


class Generated(Workload):
    """A shorter run has the first tasks of a longer one."""

    def __init__(self, scenario: Scenario, plant: Plant, streams: Streams) -> None:
        super().__init__(scenario, streams)
        self._take_classes(scenario.task_classes(), plant)
        self.has_sized_results = any(c.result_size or c.has_stages for c in self.classes.values())
        assert scenario.time.slots
        self.slots = scenario.time.slots
        self._processes = {}
        self._senders = {name: plant.members(own.group) for name, own in self.classes.items()}
        self._warn_of_silent_devices(plant)
        for (name, settings), devices in zip(
            self.classes.items(), self._senders.values(), strict=True
        ):
            if settings.arrivals is None:
                continue
            if settings.arrivals.on and settings.arrivals.off:
                spell_s = (settings.arrivals.on + settings.arrivals.off) / 2
                remedy = f"Raise arrivals.on and arrivals.off in [{self._scenario.table_of(name)}]."
                require_few_changes(scenario, plant, spell_s, "spells of a device", remedy)
                spells = len(devices) * self._time.slot / spell_s
                limits.require_at_most(limits.SPELLS_IN_A_SLOT, spells, "spells in a slot", remedy)
            rng = streams.rng(f"{name}.arrivals")
            self._processes[name] = arrival_process(settings.arrivals, devices, self._time, rng)
        processes, length_s = self._processes.items(), self._time.start_of(self.slots)
        self.rates = {name: process.per_second for name, process in processes}
        self._per_slot = sum(p.per_second * p.profile.peak for _, p in processes) * self._time.slot
        counts = {name: p.per_second * float(p.profile.own_time(length_s)) for name, p in processes}
        self.expected_tasks = sum(counts.values())
        if self._per_slot and not self.expected_tasks:
            message = "No task comes at the time of day that this run covers. Set time.start."
            warnings.warn(message, DesimWarning, stacklevel=2)
        self.mean_size_bits = self._mean_size_bits()
        remedy = "Lower tasks.arrivals or time.slot."
        limits.require_at_most(limits.UNFINISHED_TASKS, self._per_slot, "tasks in a slot", remedy)
        limits.require_at_most(limits.TASKS, self.expected_tasks, "tasks", "Lower time.slots.")

    def senders(self, name: str) -> Ints:
        return self._senders[name]

    def require_arrivals(self) -> None:
        for name in self.classes.keys() - self._processes.keys():
            message = "It is missing. Add it, or processes that submit these tasks."
            raise self._scenario.error(f"{self._scenario.table_of(name)}.arrivals", message)

    def _blocks(self) -> Iterator[Columns]:
        if not self._per_slot:
            return
        windows = (process.longest_window for process in self._processes.values())
        span = int(np.clip(min(TASKS_IN_A_BLOCK / self._per_slot, *windows), 1, limits.SLOTS))
        for first_slot in range(0, self.slots, span):
            parts = []
            for name, process in self._processes.items():
                if not process.profile.peak:
                    continue
                arrival_s, device = process.between(first_slot, first_slot + span)
                fields = self._fields(name, self.classes[name], len(device), {})
                parts.append({"arrival_s": arrival_s, "device": device} | fields)
            block = _in_order(parts)
            block["slot"] = self._time.slot_at(block["arrival_s"])
            if count := np.searchsorted(block["slot"], self.slots):
                yield {name: column[:count] for name, column in block.items()}

    def _mean_size_bits(self) -> float:
        """Over a whole day, so that routes don't depend on when the run starts or ends."""
        sizes = {
            name: self._mean_transfer_bits(name, own.size.mean)
            for name, own in self.classes.items()
            if own.size
        }
        rates = {n: p.per_second * p.profile.own_time(DAY_S) for n, p in self._processes.items()}
        if any(rates.values()):
            return float(np.average([sizes[name] for name in rates], weights=[*rates.values()]))
        return sum(sizes.values()) / len(sizes) if sizes else _USUAL_SIZE_BITS

    def _warn_of_silent_devices(self, plant: Plant) -> None:
        is_silent = np.ones(plant.devices, dtype=bool)
        for name, devices in self._senders.items():
            is_silent[devices] = False
            sink = sink_of(self._scenario, plant, name, self.classes[name])
            if sink is not None and sink >= plant.first_device:
                is_silent[sink - plant.first_device] = False
        if is_silent.any():
            first = plant.device_names[is_silent.argmax()]
            message = f"No class of tasks comes from {is_silent.sum():,} devices, such as {first}."
            warnings.warn(message, DesimWarning, stacklevel=2)


class Replayed(Workload):
    def __init__(self, scenario: Scenario, plant: Plant, streams: Streams, log: Log) -> None:
        super().__init__(scenario, streams)
        log = dataclasses.replace(log, arrival_s=self._time.snapped(log.arrival_s))
        count = len(log.arrival_s)
        classes = scenario.task_classes()
        if log.classes is None:
            if len(classes) > 1:
                raise scenario.error(
                    "classes", "tasks.file has no column task_class. Add or map one."
                )
            task_class = np.zeros(count, dtype=np.int64)
        else:
            if not scenario.classes:
                classes = dict.fromkeys(log.classes.names, classes["task"])
            task_class = _indices(log, log.classes, list(classes), "class")
        self._take_classes(classes, plant)
        self.has_sized_results = bool(self.stage_names or log.dependencies) or any(
            own.returns and (own.result_size or np.any(log.fields.get("result_size", 0)))
            for own in classes.values()
        )
        if log.devices is None:
            device = streams.rng("devices").integers(plant.devices, size=count)
        else:
            device = _indices(log, log.devices, plant.device_names, "device")

        # Sorted before anything is drawn, so that the order of the rows doesn't matter.
        order = np.argsort(log.arrival_s, kind="stable")
        device = device[order] if log.devices else device
        slot, task_class = self._slots_of(log, order)[order], task_class[order]
        self._note_columns(log)
        parts = []
        for index, (name, settings) in enumerate(self.classes.items()):
            ranks = np.flatnonzero(task_class == index)
            given = {key: column[order[ranks]] for key, column in log.fields.items()}
            if settings.has_stages:
                given.pop("result_size", None)  # in a saved run it is a sum over stages
            origin = {"arrival_s": ranks, "device": device[ranks], "slot": slot[ranks]}
            parts.append(origin | self._fields(name, settings, len(ranks), given))
        self._tasks = _in_order(parts)
        self.mean_size_bits = self._mean_size_bits()
        self._tasks["arrival_s"] = (
            log.arrival_s[order] if self._time.carry_over else self._time.start_of(slot)
        )

        self.slots = self._time.slots or int(slot[-1]) + 1
        if log.dependencies:
            self._join(joining := Joining(log, order))
            slot, count = self._tasks["slot"], len(self._tasks["slot"])
            order, starts = order[joining.by_task], joining.starts
        else:
            starts = np.arange(count + 1)
        self._tasks |= self.extras.add_log(log.table, order, starts)
        limits.require_at_most(limits.SLOTS, self.slots, "slots in tasks.file", "Raise time.slot.")
        if self._time.warmup_slots >= self.slots:
            raise scenario.error("time.warmup_slots", "It covers all of tasks.file. Lower it.")
        self.expected_tasks = self._count = int(np.searchsorted(slot, self.slots))
        if self._count < count:
            rest = f"the last {count - self._count:,} tasks of {log.table.path.name}"
            message = f"time.slots ends before {rest}."
            warnings.warn(f"{message} Remove it to replay them all.", DesimWarning, stacklevel=2)

    def _blocks(self) -> Iterator[Columns]:
        slot, first = self._tasks["slot"][: self._count], 0
        while first < self._count:
            last_slot = slot[min(first + TASKS_IN_A_BLOCK, self._count) - 1]
            end = int(np.searchsorted(slot, last_slot, side="right"))
            yield {name: column[first:end] for name, column in self._tasks.items()}
            first = end

    def senders(self, name: str) -> Ints:
        is_of_class = self._tasks["task_class"] == self.class_names.index(name)
        return np.unique(self._tasks["device"][is_of_class])

    def _mean_size_bits(self) -> float:
        size_bits = self._tasks["size_bits"].copy()
        for name in self._sources:
            if (rows := self._tasks["task_class"] == self.class_names.index(name)).any():
                size_bits[rows] = self._mean_transfer_bits(name, size_bits[rows].mean())
        return float(size_bits.mean())

    def _join(self, joining: Joining) -> None:
        rows, edges = len(self._tasks["slot"]), joining.edge_bits
        self.mean_size_bits = float(self.mean_size_bits * rows + edges.sum()) / (rows + len(edges))
        self._tasks = joining.tasks(self._tasks, self.classes, self._catalogue)
        self.stage_names = tuple(self._catalogue.names)
        tasks = len(self._tasks["slot"])
        self.notes.append(f"tasks.file has dependencies: its {rows:,} rows are {tasks:,} tasks")

    def _slots_of(self, log: Log, order: Ints) -> Ints:
        slot: Ints = self._time.slot_at(log.arrival_s)
        if self._time.carry_over:
            return slot
        # Slots that last until they drain don't go by the clock, so a saved run's own are needed.
        if column := log.table.find("slot"):
            slot = log.table.numbers(column).astype(np.int64)
            if (np.diff(slot[order], prepend=0) >= 0).all() and len(np.unique(slot)) == len(
                np.unique(log.arrival_s)
            ):
                return slot
        elif (self._time.start_of(slot) == log.arrival_s).all():
            return slot
        message = "This needs slotted arrivals, and those of tasks.file are not. Set it to true."
        raise self._scenario.error("time.carry_over", message)

    def _warn_of_lost_stages(self, table: Table) -> None:
        name = table.find("dependencies", "after", "parents", "predecessors")
        columns = self._scenario.tasks.columns
        if name and (columns is None or columns.depends_on is None):
            message = (
                f"The column {name!r} of tasks.file is unused. If rows wait for each other, map it "
                "as tasks.columns.depends_on. To ignore it, set that to false."
            )
            warnings.warn(message, DesimWarning, stacklevel=2)
        is_of_pipelines = table.path.with_name("stages.parquet").exists()
        if is_of_pipelines and table.path.name == "tasks.parquet" and not self._sources:
            message = (
                "tasks.file is from a run of pipelines, and each is replayed as one plain task. "
                "Give the classes their stages, or replay the log that had the dependencies."
            )
            warnings.warn(message, DesimWarning, stacklevel=2)

    def _note_columns(self, log: Log) -> None:
        self.notes += log.table.notes()
        if not log.dependencies:
            self._warn_of_lost_stages(log.table)
        if log.devices is None:
            self.notes.append("tasks.file has no device: each task gets one at random")
        if not self.has_sized_results and np.any(log.fields.get("result_size", 0)):
            message = "The result sizes in tasks.file are unused, since tasks.returns is false."
            warnings.warn(message, DesimWarning, stacklevel=2)
        if log.fields.keys() & {"cycles", "cycles_per_bit", "result_size"}:
            self.notes += [
                f"tasks.file's cycles and results are unused for {name}, which has stages"
                for name in self._sources
            ]
        for key in ("size", "cycles", "deadline"):
            if key == "cycles" and len(self._sources) == len(self.classes):
                continue
            if key not in log.fields and f"{key}_per_bit" not in log.fields:
                self.notes.append(f"tasks.file has no {key}: it is drawn as the scenario says")


def create_workload(scenario: Scenario, plant: Plant, streams: Streams) -> Workload:
    if scenario.cloud and (every_s := scenario.cloud.rate_changes_every):
        remedy = "Raise cloud.rate_changes_every."
        require_few_changes(scenario, plant, every_s, "changes of the cloud's rates", remedy)
    if plant.log:
        return Replayed(scenario, plant, streams, plant.log)
    return Generated(scenario, plant, streams)


def _in_order(parts: list[Columns]) -> Columns:
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    order = np.argsort(columns["arrival_s"], kind="stable")
    return {name: column[order] for name, column in columns.items()}


def _indices(log: Log, labels: Labels, known: Sequence[str], what: str) -> Array:
    index = {name.casefold(): position for position, name in enumerate(known)}
    indices = np.array([index.get(name.casefold(), -1) for name in labels.names])[labels.codes]
    if (unknown := indices < 0).any():
        remedy = suggestion(labels.names[labels.codes[unknown.argmax()]], known)
        log.table.refuse(unknown, labels.column, f"The scenario has no such {what}. {remedy}")
    return indices
