"""Adds the graphs of the classes that have stages to blocks of tasks."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise

import numpy as np

from ..._plumbing.arrays import Columns, Floats
from ...scenario.demand import TaskClass
from ...scenario.workflows import RandomWorkflow
from ..streams import Streams
from .catalogue import Catalogue
from .fixed import FixedGraph, Outline
from .layered import LayeredGraphs
from .source import Draw, Drawn, Source

_NUMBERS_IN_A_BLOCK = 2**21


def source_of(name: str, settings: TaskClass, catalogue: Catalogue, notes: list[str]) -> Source:
    """Return the source of a class's graphs, and add to `notes` how any file was read."""
    if isinstance(settings.workflow, RandomWorkflow):
        return LayeredGraphs(settings.workflow, name, catalogue)
    if settings.workflow:
        from .files import read_workflow  # it imports pandas, which other runs do without

        outline = read_workflow(settings.workflow)
        notes += [note for note in outline.notes if note not in notes]
        if settings.size and any(outline.input_bits or ()):
            notes.append(f"{settings.workflow.file.name}: its inputs are scaled to add up to size")
    else:
        outline = Outline.of(settings.stages or {})
    return FixedGraph(outline, name, bool(settings.returns), catalogue)


def with_workflows(
    blocks: Iterable[Columns],
    names: tuple[str, ...],
    sources: Mapping[str, Source],
    streams: Streams,
) -> Iterator[Columns]:
    """Add the column `workflow` to blocks of tasks.

    A task with stages comes in with its `result_size` as its `result_bits`. It leaves with the sums
    over its stages there and in `cycles`.
    """

    def drawing(name: str) -> Draw:
        return sources[name].drawing(lambda key: streams.rng(f"{name}.stages.{key}"), ahead=True)

    draws = {names.index(name): drawing(name) for name in sources}
    numbers = np.array([sources[name].numbers if name in sources else 0 for name in names])
    for whole in blocks:
        for block in _pieces(whole, numbers[whole["task_class"]]):
            block.setdefault("workflow", np.empty(len(block["slot"]), object))
            block |= {key: block[key].copy() for key in Drawn._fields}  # a log's are kept
            for number, draw in draws.items():
                if len(rows := np.flatnonzero(block["task_class"] == number)):
                    drawn = draw(block["size_bits"][rows], block["result_bits"][rows])
                    for key, column in drawn._asdict().items():
                        block[key][rows] = column
            yield block


def _pieces(block: Columns, numbers: Floats) -> Iterator[Columns]:
    """Cut a block between slots, so that large graphs don't fill the memory before they are due."""
    slot, total = block["slot"], numbers.cumsum()
    full = np.searchsorted(total, np.arange(_NUMBERS_IN_A_BLOCK, total[-1], _NUMBERS_IN_A_BLOCK))
    cuts = sorted({0, *np.searchsorted(slot, slot[full], side="right").tolist(), len(slot)})
    for first, end in pairwise(cuts):
        yield {name: column[first:end] for name, column in block.items()}
