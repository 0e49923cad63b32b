"""A task's stages as a list or as a graph, for schedulers that plan ahead."""

from typing import Any, Final, final

import networkx as nx
from mypy_extensions import i64

from ..engine.core.stage import Stage
from ..engine.core.task import OVER, Task
from ..trace.codes import NONE
from .placement import CLOUD, ON_DEVICE

_FACTS: Final = (
    "row",
    "kind",
    "cycles",
    "result_bits",
    "release_s",
    "done",
    "device_bits",
    "place",
)


def place_of(task: Task, node: i64) -> int:
    """A node that can compute, as a scheduler names it."""
    if node == task.node.index:
        return ON_DEVICE
    return node if node < task.network.servers else CLOUD


@final
class StageView:
    """One stage of a task, as it stands now. A plain task is one stage, with the name "task".

    `row` is its index in the batch, or None if it isn't on offer. `place` is where it runs or has
    run, or None. `device_bits` is the data that it needs from the device, or None, and `release_s`
    the earliest time at which it can run. `outputs` has, for each stage that comes directly after
    it, that stage's index in `Tasks.workflow_stages` and the bits that it gets.
    """

    def __init__(self, task: Task, row: int | None, names: tuple[str, ...]) -> None:
        self.row: Final = row
        self.kind: Final = task.rules.kind
        self.cycles: Final = task.cycles
        self.result_bits: Final = task.result_bits
        self.done: Final = task.state == OVER
        self.outputs: Final[list[tuple[int, float]]] = []
        self.place: int | None = None
        self.device_bits: float | None = task.size_bits
        self.name, self.release_s = "task", task.arrival_s
        if isinstance(task, Stage):
            self.name, self.release_s = names[task.name], task.release_s
            self._read(task)

    def _read(self, stage: Stage) -> None:
        self.device_bits = None
        for edge in stage.inputs:
            if edge.producer is None:
                self.device_bits = edge.bits
        for edge in stage.outputs:
            self.outputs.append((edge.consumer.index, edge.bits))
        node = stage.host if self.done else NONE
        for part in stage.parts():
            node = part.processor.node
        self.place = None if node == NONE else place_of(stage, node)


def stages_of(task: Task, rows: dict[int, int], names: tuple[str, ...]) -> list[StageView]:
    """All stages of the task that a row belongs to. `rows` has the index of each row by its key."""
    if not isinstance(task, Stage):
        return [StageView(task, rows.get(task.key), names)]
    return [StageView(stage, rows.get(stage.key), names) for stage in task.pipeline.stages]


def graph_of(stages: list[StageView]) -> Any:
    """A networkx DiGraph of the stages' names, with their other facts as attributes."""
    graph: Any = nx.DiGraph()
    for stage in stages:
        graph.add_node(stage.name, **{fact: getattr(stage, fact) for fact in _FACTS})
    for stage in stages:
        for later, bits in stage.outputs:
            graph.add_edge(stage.name, stages[later].name, size_bits=bits)
    return graph
