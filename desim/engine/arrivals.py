"""Brings tasks into being: those that the workload has drawn, and those that processes submit."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Final, final

from librt.vecs import vec
from mypy_extensions import i64

from .._plumbing.arrays import Columns
from ..trace.codes import NONE
from .channels import Channels, float_column, integer_column
from .core.agenda import NEVER
from .core.census import Census
from .core.endpoint import Endpoint
from .core.network import Network
from .core.node import UP
from .core.pipeline import Pipeline, Shape
from .core.rules import Rules
from .core.task import Task
from .priorities import InitialPriorities
from .window import TaskWindow

if TYPE_CHECKING:
    from ..world.extras import Extras
    from ..world.stage_graphs import Workflow

NO_SLOT: Final = 1 << 62


@final
class Block:
    """Some whole slots of the workload's tasks, in order of arrival."""

    def __init__(self, columns: Columns, extras: Extras) -> None:
        self.extras: Final[object] = extras.batch(columns)
        self.size: Final[i64] = len(columns["slot"])
        self.slot: Final = integer_column(columns, "slot")
        self.task_class: Final = integer_column(columns, "task_class")
        self.device: Final = integer_column(columns, "device")
        self.splittable: Final = integer_column(columns, "splittable")
        self.arrival_s: Final = float_column(columns, "arrival_s")
        self.size_bits: Final = float_column(columns, "size_bits")
        self.cycles: Final = float_column(columns, "cycles")
        self.deadline_s: Final = float_column(columns, "deadline_s")
        self.result_bits: Final = float_column(columns, "result_bits")
        self.workflows: Final[list[Any]] = (
            columns["workflow"].tolist() if "workflow" in columns else []
        )
        self.channels: Final = Channels(columns)
        self.sink_channels: Final = Channels(columns, "sink_")


@final
class Arrivals:
    """Tasks are numbered in the order in which they arrive."""

    def __init__(
        self,
        blocks: Iterator[Columns],
        extras: Extras,
        network: Network,
        census: Census,
        rules: list[Rules],
        window: TaskWindow,
        priorities: InitialPriorities,
        measured_from: i64,
    ) -> None:
        self._blocks = blocks
        self._extras: Final = extras
        self._network: Final = network
        self._census: Final = census
        self._rules: Final = rules
        self._shapes: Final[dict[int, tuple[object, Shape]]] = {}  # each class's latest
        self._window: Final = window
        self._priorities: Final = priorities
        self._block: Block | None = None
        self._row: i64 = 0
        self.count: i64 = 0
        self.unmade: i64 = 0  # by devices that were down, from the slot `measured_from` on
        self._measured_from: Final = measured_from
        self.fresh: list[Task] = []  # those of this instant
        # When the workload's next task comes
        self.next_slot: i64 = NO_SLOT
        self.next_s = NEVER

    def start(self) -> None:
        self._load()

    def stop(self) -> None:
        self._blocks = iter(())
        self._load()

    def take(self, slot: i64, until_s: float, now: float) -> list[Task]:
        """The tasks of this instant, which include the workload's for `slot` up to `until_s`."""
        while self.next_slot <= slot and self.next_s <= until_s:
            block, row = self._block, self._row
            assert block is not None
            self._make(block, row, slot, now)
            self._row = row = row + 1
            if row == block.size:
                self._load()
            else:
                self.next_slot, self.next_s = block.slot[row], block.arrival_s[row]
        fresh, self.fresh = self.fresh, []
        self._priorities.score(fresh)
        return fresh

    def add(
        self,
        slot: i64,
        task_class: i64,
        device: i64,
        now: float,
        size_bits: float,
        cycles: float,
        deadline_s: float,
        splittable: bool,
        workflow: Workflow | None,
    ) -> Task:
        """A task that arrives now. Its extras, and its ends' channels, are still to be set."""
        network, rules = self._network, self._rules[task_class]
        task = Task(
            network,
            self._census,
            self.count,
            slot,
            rules,
            device,
            now,
            size_bits,
            cycles,
            deadline_s,
            splittable,
        )
        if workflow is not None:
            task = Pipeline(task, self._shape(task_class, workflow), vec[float](workflow.values))
        self._census.tasks += 1
        if rules.sink != NONE and rules.sink != task.node.index:
            among_devices = max(rules.sink - network.wiring.size, NONE)
            task.other_sink = Endpoint(network.nodes[rules.sink], among_devices)
        self.count += 1
        self.fresh.append(task)
        self._window.add(task)
        return task

    def _make(self, block: Block, row: i64, slot: i64, now: float) -> None:
        network, device = self._network, block.device[row]
        if not network.is_as_built and network.nodes[network.wiring.size + device].state != UP:
            self.unmade += 1 if slot >= self._measured_from else 0
            return
        task = self.add(
            slot,
            block.task_class[row],
            device,
            now,
            block.size_bits[row],
            block.cycles[row],
            block.deadline_s[row],
            block.splittable[row] != 0,
            block.workflows[row] if len(block.workflows) else None,
        )
        block.channels.give(row, task)
        task.extras, task.extras_row = block.extras, row
        if len(block.result_bits):
            task.result_bits = block.result_bits[row]
        if task.other_sink is not None and task.other_sink.device != NONE:
            block.sink_channels.give(row, task.other_sink)

    def _shape(self, task_class: i64, workflow: Workflow) -> Shape:
        graph, known = workflow.graph, self._shapes.get(task_class)
        if known is None or known[0] is not graph:
            rules = [self._rules[kind] for kind in graph.kinds]
            known = graph, Shape(list(graph.names), rules, list(graph.edges))
            self._shapes[task_class] = known
        return known[1]

    def _load(self) -> None:
        columns = next(self._blocks, None)
        if columns is None:
            self._block, self.next_slot, self.next_s = None, NO_SLOT, NEVER
        else:
            self._block = block = Block(columns, self._extras)
            self._row, self.next_slot, self.next_s = 0, block.slot[0], block.arrival_s[0]
