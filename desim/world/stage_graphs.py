"""The graph of stages that a task may be, as the workload hands it to the engine."""

from dataclasses import dataclass
from typing import NamedTuple

from .._plumbing.arrays import Floats


class Kind(NamedTuple):
    """Work that has the same places and speedups: a class of tasks, or some of its stages."""

    task_class: str
    stage: str | None  # the name by which `speedup` knows it, if it does
    run_on: tuple[str, ...] | None
    program: str | None = None  # from a workflow file, if `speedup` knows it by that too


@dataclass(frozen=True, eq=False)
class StageGraph:
    """The shape of a task: its stages in the order in which they were declared, and its edges.

    Tasks of one shape share one graph.
    """

    names: tuple[int, ...]  # indices into the workload's `stage_names`
    kinds: tuple[int, ...]  # indices into its `kinds`
    edges: tuple[tuple[int, int], ...]  # from a stage to one that comes after it


class Workflow(NamedTuple):
    """One task's graph, with its numbers.

    `values` starts with four runs that have a number for each stage. They are its cycles, the bits
    of its result (which count for a last stage), the bits that it needs from the device (or NaN),
    and the seconds from the task's arrival until it can first be ready. The bits of each edge
    follow.
    """

    graph: StageGraph
    values: Floats
