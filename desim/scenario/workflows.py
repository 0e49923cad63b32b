"""The key `workflow`: a file that holds a graph of stages, or a generator of such graphs."""

import os
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Discriminator, Tag, model_validator

from .fields import (
    AnyCase,
    BitRate,
    Count,
    DrawnCycles,
    File,
    Fraction,
    Frequency,
    Section,
    Weight,
    default,
    key_error,
)
from .stages import require_size

_MOST_PAIRS = 20_000_000


class WorkflowFile(Section):
    """A graph of stages in a WfFormat or DOT file."""

    file: File
    cpu: Frequency | None = None  # on which the file's run times were measured


class RandomWorkflow(Section):
    """A new random graph for each task, whose stages lie in layers."""

    kind: Annotated[Literal["random"], AnyCase]
    stages: Count = 20
    width: Fraction = 0.5
    density: Fraction = 0.3
    ccr: Weight = 1.0
    cycles: DrawnCycles = default([5e8, 1.5e9])
    cpu: Frequency = default("1 GHz")  # with `rate`, what `ccr` is measured on
    rate: BitRate = default("1 Gbit/s")

    @property
    def layers(self) -> int:
        return int(self.stages ** (1 - self.width) + 0.5)

    @property
    def pairs(self) -> float:
        """About how many pairs of stages lie in neighbouring layers."""
        return (self.layers - 1) * (self.stages / self.layers) ** 2

    @property
    def edges(self) -> float:
        """About how many edges a graph has."""
        certain = self.stages - self.stages / self.layers
        return certain + self.density * (self.pairs - certain)

    @model_validator(mode="after")
    def _require_graphs_within_limits(self) -> Self:
        require_size(self.stages, 0)
        require_size(self.stages, self.edges)
        if self.pairs > _MOST_PAIRS:
            pairs = f"{self.pairs:,.0f} pairs of stages, and the limit is {_MOST_PAIRS:,}"
            raise key_error("width", f"Neighbouring layers would have {pairs}. Lower it.")
        return self


_ONLY_OF_A_GENERATOR = RandomWorkflow.model_fields.keys() - WorkflowFile.model_fields.keys()


def as_a_table(written: object) -> object:
    """Return the table that a bare file's name, or the word "random", is short for."""
    if isinstance(written, str | os.PathLike):
        return {"kind" if str(written).strip().casefold() == "random" else "file": written}
    return {} if written is None else written


def _allow_a_bare_file(written: object) -> object:
    if not isinstance(written := as_a_table(written), dict | WorkflowFile | RandomWorkflow):
        raise ValueError("Expected a file's name in quotes, or a table of keys.")
    return written


def _form(written: object) -> str:
    if isinstance(written, dict):
        keys = {str(key).strip().casefold() for key, value in written.items() if value is not None}
        return (
            "a file" if "file" in keys or keys.isdisjoint(_ONLY_OF_A_GENERATOR) else "a generator"
        )
    return "a file" if isinstance(written, WorkflowFile) else "a generator"


WorkflowSource = Annotated[
    Annotated[WorkflowFile, Tag("a file")] | Annotated[RandomWorkflow, Tag("a generator")],
    Discriminator(_form),
    BeforeValidator(_allow_a_bare_file),
]
