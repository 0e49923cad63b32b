"""A graph that all tasks of a class share, though each may draw its own cycles and sizes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Self

import numpy as np

from ..._plumbing.arrays import Floats
from ...scenario.distributions import Distribution
from ...scenario.stages import Stage
from ..stage_graphs import StageGraph, Workflow
from .catalogue import Catalogue
from .source import Draw, Drawn, RngOf, batch_length

Amount = Distribution | float


@dataclass(frozen=True)
class Outline:
    """A graph as it was written. All but `edges` and `edge_bits` have an item for each stage."""

    names: Sequence[str]
    cycles: Sequence[Amount]
    output_bits: Sequence[Amount | None]
    edges: Sequence[tuple[int, int]]
    edge_bits: Sequence[Amount | None]  # None for the earlier stage's output
    input_bits: Sequence[float] | None = None  # which count for the first stages
    run_on: Sequence[tuple[str, ...] | None] | None = None
    programs: Sequence[str | None] | None = None
    notes: Sequence[str] = ()

    @classmethod
    def of(cls, stages: Mapping[str, Stage]) -> Self:
        index = {name: number for number, name in enumerate(stages)}
        edges = {
            (index[earlier], index[name]): size
            for name, stage in stages.items()
            for earlier, size in stage.inputs.items()
        }
        return cls(
            list(stages),
            [stage.cycles for stage in stages.values()],
            [stage.output for stage in stages.values()],
            list(edges),
            list(edges.values()),
            run_on=[stage.run_on for stage in stages.values()],
        )


class FixedGraph:
    """The `Source` of a class whose tasks all have the graph of one `Outline`."""

    def __init__(self, outline: Outline, name: str, returns: bool, catalogue: Catalogue) -> None:
        names, count = outline.names, len(outline.names)
        own = names, outline.run_on or repeat(None), outline.programs or repeat(None)
        self._graph = StageGraph(
            tuple(map(catalogue.number, names)),
            tuple(catalogue.kind(name, *stage) for stage in zip(*own, strict=False)),
            tuple(outline.edges),
        )
        self._count = count
        self._means = np.zeros(4 * count + len(outline.edges))
        # By the name of its stream: a distribution, and the values that one draw of it gives.
        self._draws: dict[tuple[str, ...], tuple[Distribution, list[int]]] = {}
        self._set_stages(outline, returns)
        self._set_inputs(outline)
        self.numbers = float(len(self._means))

    def _set_stages(self, outline: Outline, returns: bool) -> None:
        names, outputs, count = outline.names, outline.output_bits, self._count
        for stage, cycles in enumerate(outline.cycles):
            self._set(stage, cycles, names[stage], "cycles")
        edges = zip(outline.edges, outline.edge_bits, strict=True)
        for place, ((earlier, later), bits) in enumerate(edges, 4 * count):
            if bits is None:
                self._set(place, outputs[earlier] or 0.0, names[earlier], "output")
            else:
                self._set(place, bits, names[later], "after", names[earlier])
        last = sorted(set(range(count)) - {earlier for earlier, _ in outline.edges}) * returns
        for stage in last:
            self._set(count + stage, outputs[stage] or 0.0, names[stage], "output")
        self._usual_results = [count + stage for stage in last if outputs[stage] is None]

    def _set_inputs(self, outline: Outline) -> None:
        first = sorted(set(range(self._count)) - {later for _, later in outline.edges})
        self._means[2 * self._count : 3 * self._count] = np.nan
        self._inputs = [2 * self._count + stage for stage in first]
        given = outline.input_bits
        self._input_bits = np.array([given[stage] if given else 0.0 for stage in first])
        self.size_bits = float(self._input_bits.sum())

    def _set(self, place: int, amount: Amount, *stream: str) -> None:
        """Put an amount's mean at `place` in the values, and have it drawn if it is random."""
        if isinstance(amount, Distribution):
            if amount.kind != "constant":
                self._draws.setdefault(stream, (amount, []))[1].append(place)
            amount = amount.mean
        self._means[place] = amount

    def mean_transfer_bits(self, size_bits: float) -> float:
        inputs = np.broadcast_to(self._shares(np.array([size_bits]))[0], len(self._inputs))
        return float(np.concatenate([inputs, self._means[4 * self._count :]]).mean())

    def drawing(self, rng_of: RngOf, *, ahead: bool) -> Draw:
        streams = [(rng_of(".".join(key)), own) for key, (own, _) in self._draws.items()]
        left = np.empty((len(streams), 0))
        length = batch_length(len(streams)) if ahead else 1

        def draw(size_bits: Floats, result_bits: Floats) -> Drawn:
            nonlocal left
            count = len(size_bits)
            if not streams:
                return self._without_draws(size_bits, result_bits)
            batches = [
                np.array([own.draw(rng, length) for rng, own in streams])
                for _ in range(left.shape[1], count, length)
            ]
            drawn, left = np.hsplit(np.hstack([left, *batches]), [count])
            return self._tasks(size_bits, result_bits, drawn)

        return draw

    def _without_draws(self, size_bits: Floats, result_bits: Floats) -> Drawn:
        """Let tasks that are all alike share their values, which saves memory for a large graph."""
        if np.ptp(size_bits) or np.ptp(result_bits):
            return self._tasks(size_bits, result_bits, np.empty(0))
        one = self._tasks(size_bits[:1], result_bits[:1], np.empty(0))
        return Drawn(*(column.repeat(len(size_bits)) for column in one))

    def _tasks(self, size_bits: Floats, result_bits: Floats, drawn: Floats) -> Drawn:
        count, stages = len(size_bits), self._count
        values = np.tile(self._means, (count, 1))
        for (_, places), draws in zip(self._draws.values(), drawn, strict=True):
            values[:, places] = draws[:, None]
        values[:, self._usual_results] = result_bits[:, None]
        values[:, self._inputs] = self._shares(size_bits)
        # A named tuple's own constructor is written in Python, and would double the time.
        workflows = map(tuple.__new__, repeat(Workflow), zip(repeat(self._graph), values))
        cycles, results = values[:, :stages], values[:, stages : 2 * stages]
        return Drawn(np.fromiter(workflows, object, count), cycles.sum(1), results.sum(1))

    def _shares(self, size_bits: Floats) -> Floats:
        """Return the bits that each first stage of each task gets from the device.

        Each gets the whole size, unless a file says how the inputs are divided.
        """
        if not self.size_bits:
            return size_bits[:, None]
        return np.outer(size_bits / self.size_bits, self._input_bits)
