"""A workload whose tasks are the rows of a log."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..._plumbing import limits
from ..._plumbing.arrays import Array, Columns, Ints
from ..._plumbing.errors import suggestion, warn
from ...scenario import Scenario
from ..plant import Plant
from ..streams import Streams
from ..workflows.joining import Joining
from .base import TASKS_IN_A_BLOCK, Workload, in_order_of_arrival

if TYPE_CHECKING:
    from ..replay import Labels, Log
    from ..tables import Table


class Replayed(Workload):
    """Holds all the tasks of a log, and draws from the scenario what the log leaves out."""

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

        # Sorted before anything is drawn, so that the order of the rows doesn't matter.
        order = np.argsort(log.arrival_s, kind="stable")
        task_class = task_class[order]
        if log.devices is None:
            device = self._random_devices(plant, task_class)
        else:
            device = _indices(log, log.devices, plant.device_names, "device")[order]
            self._warn_of_other_groups(plant, task_class, device)
        slot = self._slots_of(log, order)[order]
        self._note_columns(log)
        parts = []
        for index, (name, settings) in enumerate(self.classes.items()):
            ranks = np.flatnonzero(task_class == index)
            given = {key: column[order[ranks]] for key, column in log.fields.items()}
            if settings.has_stages:
                given.pop("result_size", None)  # in a saved run it is a sum over stages
            origin = {"arrival_s": ranks, "device": device[ranks], "slot": slot[ranks]}
            parts.append(origin | self._fields(name, settings, len(ranks), given))
        self._tasks = in_order_of_arrival(parts)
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
            warn(f"{message} Remove it to replay them all.")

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

    def _random_devices(self, plant: Plant, task_class: Ints) -> Ints:
        """Draw a device for each task, from its class's group if it has one."""
        device = self._streams.rng("devices").integers(plant.devices, size=len(task_class))
        for index, (name, settings) in enumerate(self.classes.items()):
            if settings.group is not None and (rows := task_class == index).any():
                if not len(members := plant.members(settings.group)):
                    message = f"It has no device, and tasks.file has tasks of the class {name}."
                    raise self._scenario.error(f"groups.{settings.group}", f"{message} Add one.")
                device[rows] = self._rng(name, "device").choice(members, rows.sum())
        return device

    def _warn_of_other_groups(self, plant: Plant, task_class: Ints, device: Ints) -> None:
        for index, (name, settings) in enumerate(self._scenario.classes.items()):
            if settings.group is not None:
                senders = device[task_class == index]
                if len(others := np.setdiff1d(senders, plant.members(settings.group))):
                    warn(
                        f"classes.{name}.group is unused, since tasks.file names each task's "
                        f"device, and {plant.device_names[others[0]]} is not in that group."
                    )

    def _mean_size_bits(self) -> float:
        size_bits = self._tasks["size_bits"].copy()
        for name in self._sources:
            if (rows := self._tasks["task_class"] == self.class_names.index(name)).any():
                size_bits[rows] = self._mean_transfer_bits(name, size_bits[rows].mean())
        return float(size_bits.mean())

    def _join(self, joining: Joining) -> None:
        """Make one task, with stages, of each set of rows that depend on each other."""
        rows, edges = len(self._tasks["slot"]), joining.edge_bits
        self.mean_size_bits = float(self.mean_size_bits * rows + edges.sum()) / (rows + len(edges))
        self._tasks = joining.tasks(self._tasks, self.classes, self._catalogue)
        self.stage_names = tuple(self._catalogue.names)
        tasks = len(self._tasks["slot"])
        self.notes.append(f"tasks.file has dependencies: its {rows:,} rows are {tasks:,} tasks")

    def _slots_of(self, log: Log, order: Ints) -> Ints:
        """Return the slot of each row, in the file's order."""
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
            warn(
                f"The column {name!r} of tasks.file is unused. If rows wait for each other, map it "
                "as tasks.columns.depends_on. To ignore it, set that to false."
            )
        is_of_pipelines = table.path.with_name("stages.parquet").exists()
        if is_of_pipelines and table.path.name == "tasks.parquet" and not self._sources:
            warn(
                "tasks.file is from a run of pipelines, and each is replayed as one plain task. "
                "Give the classes their stages, or replay the log that had the dependencies."
            )

    def _note_columns(self, log: Log) -> None:
        """Note for `desim check` which columns were used, and warn of some that were not."""
        self.notes += log.table.notes()
        if not log.dependencies:
            self._warn_of_lost_stages(log.table)
        if log.devices is None:
            self.notes.append("tasks.file has no device: each task gets one at random")
        if not self.has_sized_results and np.any(log.fields.get("result_size", 0)):
            warn("The result sizes in tasks.file are unused, since tasks.returns is false.")
        if log.fields.keys() & {"cycles", "cycles_per_bit", "result_size"}:
            self.notes += [
                f"tasks.file's cycles and results are unused for {name}, which has stages"
                for name in self._sources
            ]
        for key in ("size", "cycles", "deadline"):
            if key == "cycles" and len(self._sources) == len(self.classes):
                continue
            keys = key, f"{key}_per_bit"
            if log.fields.keys().isdisjoint(keys):
                self.notes.append(f"tasks.file has no {key}: it is drawn as the scenario says")
            elif any(getattr(own, k, None) for own in self.classes.values() for k in keys):
                self.notes.append(f"tasks.file has each task's {key}: the scenario's is unused")


def _indices(log: Log, labels: Labels, known: Sequence[str], what: str) -> Array:
    """Return the index in `known` of each row's label, and refuse a label that isn't there."""
    index = {name.casefold(): position for position, name in enumerate(known)}
    indices = np.array([index.get(name.casefold(), -1) for name in labels.names])[labels.codes]
    if (unknown := indices < 0).any():
        remedy = suggestion(labels.names[labels.codes[unknown.argmax()]], known)
        log.table.refuse(unknown, labels.column, f"The scenario has no such {what}. {remedy}")
    return indices
