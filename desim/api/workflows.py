"""A task's stages as a graph, for schedulers that plan ahead."""

from typing import Any

import networkx as nx
from mypy_extensions import i64

from ..engine.core.stage import Stage
from ..engine.core.task import OVER, Task
from .placement import CLOUD, ON_DEVICE


def place_of(task: Task, node: i64) -> int:
    """A node that can compute, as a scheduler names it."""
    if node == task.node.index:
        return ON_DEVICE
    return node if node < task.network.servers else CLOUD


def graph_of(task: Task, rows: dict[int, int], names: tuple[str, ...]) -> Any:
    """`rows` has the index of each row of the batch by its key. A plain task is one stage."""
    graph: Any = nx.DiGraph()
    if not isinstance(task, Stage):
        graph.add_node("task", **_facts(task, rows), device_bits=task.size_bits, place=None)
        return graph
    stages = task.pipeline.stages
    for stage in stages:
        own_bits = [edge.bits for edge in stage.inputs if edge.producer is None]
        node = stage.host if stage.state == OVER else -1
        for part in stage.parts():
            node = part.processor.node
        graph.add_node(
            names[stage.name],
            **_facts(stage, rows),
            device_bits=own_bits[0] if own_bits else None,
            place=None if node < 0 else place_of(stage, node),
        )
    graph.add_edges_from(
        [
            (names[stage.name], names[edge.consumer.name], {"size_bits": edge.bits})
            for stage in stages
            for edge in stage.outputs
        ]
    )
    return graph


def _facts(task: Task, rows: dict[int, int]) -> dict[str, object]:
    return {
        "row": rows.get(task.key),
        "kind": task.rules.kind,
        "cycles": task.cycles,
        "result_bits": task.result_bits,
        "release_s": task.release_s if isinstance(task, Stage) else task.arrival_s,
        "done": task.state == OVER,
    }
