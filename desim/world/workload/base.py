"""What drawn and replayed workloads have in common: their classes, and their tasks' needs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from ..._plumbing.arrays import Columns, Floats, Ints
from ...scenario import Scenario
from ...scenario.demand import TaskClass
from ...scenario.distributions import Distribution
from ..extras import Extras
from ..plant import Plant
from ..stage_graphs import Kind, Workflow
from ..streams import Streams
from ..workflows.catalogue import Catalogue
from ..workflows.staging import source_of, with_workflows

if TYPE_CHECKING:
    pass

TASKS_IN_A_BLOCK = 4096


class Workload:
    """The tasks of one run, and what is known about them before it starts.

    `classes` have their gaps filled. `mean_size_bits` is the size by which routes are chosen, and
    `notes` are for `desim check`.
    """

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
        """The kinds of work: the classes, and then the stages that differ from their class."""
        return list(self._catalogue.kinds)

    @cached_property
    def speedup_names(self) -> dict[str, None]:
        """All the classes, stages and programs that a server's `speedup` may name."""
        labels = [
            (name, own) for name, known in self._catalogue.labels.items() for own in sorted(known)
        ]
        return dict.fromkeys([*self.classes, *(own for _, own in labels), *map(".".join, labels)])

    def workflow(self, name: str, rng: np.random.Generator, size_bits: float) -> Workflow | None:
        """Draw the graph of a task that a process submits, if its class has stages."""
        if name not in self._sources:
            return None
        result = self.classes[name].result_size
        draw = self._sources[name].drawing(lambda _: rng, ahead=False)
        drawn = draw(np.array([size_bits]), result.draw(rng, 1) if result else np.zeros(1))
        workflow: Workflow = drawn.workflow[0]
        return workflow

    def blocks(self) -> Iterator[Columns]:
        """Yield the tasks as columns, in order of arrival and in blocks of whole slots.

        If any class has stages, the column `workflow` holds a Workflow or None for each task.
        """
        if not self._sources:
            return self._blocks()
        return with_workflows(self._blocks(), self.class_names, self._sources, self._streams)

    def senders(self, name: str) -> Ints:
        """The devices that a class of tasks comes from."""
        raise NotImplementedError

    def require_arrivals(self) -> None:
        """Refuse a class without arrivals, which would have no task in a run without processes."""

    def _blocks(self) -> Iterator[Columns]:
        raise NotImplementedError

    def _take_classes(self, classes: dict[str, TaskClass], plant: Plant) -> None:
        """Set `classes`, and prepare the graphs of those that have stages."""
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


def in_order_of_arrival(parts: list[Columns]) -> Columns:
    """Join the columns of several classes, and sort their rows by `arrival_s`."""
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    order = np.argsort(columns["arrival_s"], kind="stable")
    return {name: column[order] for name, column in columns.items()}
