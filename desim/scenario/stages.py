"""The keys that make a task a graph of stages, and what makes such a graph valid."""

import graphlib
from collections import Counter
from collections.abc import Collection, Mapping
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator

from .._plumbing.errors import suggestion
from .distributions import Distribution
from .fields import DrawnCycles, DrawnSize, Name, Names, Section, key_error

# These limits hold however a graph is given: in a scenario, a file or a log.
MOST_STAGES = 100_000
MOST_EDGES = 1_000_000
_NAMES_IN_A_MESSAGE = 12


def _allow_one_name(written: object) -> object:
    if isinstance(written, str) and "," in written:
        raise ValueError('Give several stages as a list, such as ["left", "right"].')
    return [written] if type(written) in (str, int) else written


class Stage(Section):
    """One stage of a task, which is ready once all that it comes `after` have ended."""

    cycles: DrawnCycles
    output: DrawnSize | None = None
    after: Annotated[
        dict[Name, Literal["output"] | DrawnSize] | tuple[Name, ...] | None,
        BeforeValidator(_allow_one_name),
    ] = None
    run_on: Names | None = None

    @property
    def inputs(self) -> dict[str, Distribution | None]:
        """The size of the edge from each earlier stage. None stands for that stage's output."""
        if isinstance(self.after, dict):
            return {k: None if isinstance(v, str) else v for k, v in self.after.items()}
        return dict.fromkeys(self.after or ())


def repeated(names: Collection[str]) -> str | None:
    """Return a name that occurs more than once, or None if all differ."""
    if len(set(names)) == len(names):
        return None
    return Counter(names).most_common(1)[0][0]


def require_size(stages: float, edges: float) -> None:
    """Raise ValueError, with the remedy, if a graph is empty or over the limits."""
    if not stages:
        raise ValueError("It has no stages. Add at least one.")
    for count, limit, what in ((stages, MOST_STAGES, "stages"), (edges, MOST_EDGES, "edges")):
        if count > limit:
            raise ValueError(
                f"It has {count:,.0f} {what}, and the limit is {limit:,}. Use a smaller graph."
            )


def require_no_cycle(after: Mapping[str, Collection[str]]) -> None:
    """Raise ValueError, which lists the stages on one cycle, if the graph has any."""
    try:
        graphlib.TopologicalSorter(after).prepare()
    except graphlib.CycleError as error:
        names = error.args[1]
        if (more := len(names) - _NAMES_IN_A_MESSAGE) > 1:
            names = [*names[: _NAMES_IN_A_MESSAGE - 1], f"({more:,} more)", names[-1]]
        cycle = " -> ".join(names)
        raise ValueError(
            f"The stages form a cycle, so none of them can start: {cycle}. Remove one edge."
        ) from None


def _require_distinct_names(stages: object) -> object:
    if isinstance(stages, dict) and (name := repeated([str(name) for name in stages])):
        raise ValueError(f"Two stages are named {name!r}. Rename one.")
    return stages


def _require_a_graph(stages: dict[str, Stage]) -> dict[str, Stage]:
    after = {name: list(stage.after or ()) for name, stage in stages.items()}
    require_size(len(after), sum(map(len, after.values())))
    for name, earlier in after.items():
        if not name.strip():
            raise ValueError("A stage's name is empty. Give it one.")
        if twice := repeated(earlier):
            raise key_error(f"{name}.after", f"It names {twice!r} twice. Keep one.")
        for other in earlier:
            if other not in after:
                remedy = suggestion(other, [n for n in after if n != name] or after)
                raise key_error(f"{name}.after", f"There is no stage {other!r}. {remedy}")
    require_no_cycle(after)
    return stages


Stages = Annotated[
    dict[Name, Stage], BeforeValidator(_require_distinct_names), AfterValidator(_require_a_graph)
]
