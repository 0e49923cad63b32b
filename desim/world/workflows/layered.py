"""Random graphs in layers, a new one for each task."""

from collections.abc import Iterator
from itertools import chain, count, islice

import numpy as np

from ..._plumbing.arrays import Floats, Ints
from ...scenario.workflows import RandomWorkflow
from ..stage_graphs import StageGraph, Workflow
from .catalogue import Catalogue
from .source import Draw, Drawn, RngOf, batch_length


class LayeredGraphs:
    """The `Source` of a class whose tasks each have a random graph."""

    size_bits = 0.0

    def __init__(self, settings: RandomWorkflow, name: str, catalogue: Catalogue) -> None:
        self._settings = settings
        names = [f"s{stage}" for stage in range(settings.stages)]
        self._names = tuple(map(catalogue.number, names))
        self._kinds = tuple(catalogue.kind(name, stage) for stage in names)
        self._bits_per_cycle = settings.ccr * settings.rate / settings.cpu
        self.numbers = 4 * settings.stages + 10 * settings.edges  # an edge is a tuple too

    def mean_transfer_bits(self, size_bits: float) -> float:
        own = self._settings
        bits = [size_bits, own.cycles.mean * self._bits_per_cycle]
        return float(np.average(bits, weights=[own.stages / own.layers, own.edges]))

    def drawing(self, rng_of: RngOf, *, ahead: bool) -> Draw:
        stages = self._settings.stages
        length = batch_length(stages + self._settings.pairs) if ahead else 1
        rngs = rng_of("shape"), rng_of("cycles"), rng_of("edges")
        graphs = chain.from_iterable(self._batch(length, *rngs) for _ in count())

        def draw(size_bits: Floats, result_bits: Floats) -> Drawn:
            workflows, marks = zip(*islice(graphs, len(size_bits)), strict=True)
            runs = np.array(marks)
            runs[:, 1] *= result_bits[:, None]
            runs[:, 2] *= size_bits[:, None]
            for workflow, own in zip(workflows, runs.reshape(len(runs), -1), strict=True):
                workflow.values[: 3 * stages] = own
            return Drawn(np.fromiter(workflows, object), runs[:, 0].sum(1), runs[:, 1].sum(1))

        return draw

    def _batch(
        self,
        tasks: int,
        shape: np.random.Generator,
        work: np.random.Generator,
        sizes: np.random.Generator,
    ) -> Iterator[tuple[Workflow, Floats]]:
        """Draw the graphs of so many tasks.

        Each comes with its first three runs of values, as they are for a size and a result of 1
        bit.
        """
        stages = self._settings.stages
        earlier, later = self._edges(tasks, shape)
        cycles = self._settings.cycles.draw(work, tasks * stages)
        is_last, inputs = np.ones(len(cycles)), np.ones(len(cycles))
        is_last[earlier], inputs[later] = 0, np.nan
        runs = np.stack([run.reshape(tasks, stages) for run in (cycles, is_last, inputs)], axis=1)

        task, weights = later // stages, 1 - sizes.random(len(later))
        edges = np.bincount(task, minlength=tasks)
        total_bits = runs[:, 0].mean(1) * self._bits_per_cycle * edges
        bits = total_bits[task] * weights / np.bincount(task, weights, tasks)[task]

        pairs = tuple(zip((earlier % stages).tolist(), (later % stages).tolist(), strict=True))
        ends, blank = np.cumsum(edges).tolist(), np.zeros(4 * stages)
        for start, end, own in zip([0, *ends], ends, runs, strict=False):
            graph = StageGraph(self._names, self._kinds, pairs[start:end])
            yield Workflow(graph, np.concatenate([blank, bits[start:end]])), own

    def _edges(self, tasks: int, rng: np.random.Generator) -> tuple[Ints, Ints]:
        """Draw the two ends of each edge, with the stages of all tasks numbered in one sequence."""
        stages, layers = self._settings.stages, self._settings.layers
        widths = 1 + rng.multinomial(stages - layers, np.full(layers, 1 / layers), tasks)
        above = np.pad(widths[:, :-1], ((0, 0), (1, 0))).ravel()
        widths = widths.ravel()
        # For each stage, the width and the first stage of the layer before its own.
        choices, first = above.repeat(widths), (widths.cumsum() - widths - above).repeat(widths)
        later = np.arange(tasks * stages).repeat(choices)
        rank = np.arange(len(later)) - (choices.cumsum() - choices)[later]
        certain = rng.integers(np.maximum(choices, 1))
        kept = (rng.random(len(later)) < self._settings.density) | (rank == certain[later])
        return (first[later] + rank)[kept], later[kept]
