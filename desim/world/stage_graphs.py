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
    """Stages are in the order in which they were declared. Tasks of one shape share one graph."""

    names: tuple[int, ...]  # indices into the workload's `stage_names`
    kinds: tuple[int, ...]  # indices into its `kinds`
    edges: tuple[tuple[int, int], ...]  # from a stage to one that comes after it


class Workflow(NamedTuple):
    """One task's graph. Its `values` are five runs of numbers, one after another.

    For each stage: its cycles; the bits of its result, which count for a last stage; the bits that
    it needs from the device, or NaN; and how long after the task's arrival it can first be ready.
    Then the bits of each edge.
    """

    graph: StageGraph
    values: Floats
