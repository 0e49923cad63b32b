"""Values of a user's own that tasks carry to the scheduler: numbers, distributions or text."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator

from .._plumbing.arrays import Array
from . import units
from .distributions import Distribution
from .fields import as_in_a_file, converted

DIMENSIONS = (units.NUMBER, *units.PHYSICAL)
LABEL = r"[0-9.]+[A-Za-z]"  # such as 3D and 7B, which are no days and bytes


@dataclass(frozen=True)
class Extra:
    """One key of `extra`, which is one of `options` at random or a draw from `distribution`."""

    written: object
    options: tuple[float | str, ...] = ()
    distribution: Distribution | None = None

    @classmethod
    def parse(cls, written: object) -> "Extra":
        written = json.loads(json.dumps(as_in_a_file(written), default=str))
        if not isinstance(written, list | dict):
            return cls(written, constants([written]))
        listed = written
        if isinstance(written, dict) and len(written) == 1:
            ((kind, parameters),) = written.items()
            listed = parameters if isinstance(parameters, list) else [parameters]
            if str(kind).casefold() == "choice" and listed:
                return cls(written, constants(listed))
        dimension = _dimension_of(next(iter(listed), 0))
        if dimension is None and isinstance(written, list):
            raise ValueError("A list is a range of numbers. For texts, write { choice = [a, b] }.")
        distribution = Distribution.parse(written, dimension or units.NUMBER, positive=False)
        return cls(written, distribution=distribution)

    @property
    def is_text(self) -> bool:
        return any(isinstance(option, str) for option in self.options)

    def draw(self, rng: np.random.Generator, count: int) -> Array:
        if self.distribution:
            return self.distribution.draw(rng, count)
        return rng.choice(np.array(self.options, object if self.is_text else float), count)


def constants(written: Sequence[object]) -> tuple[float, ...] | tuple[str, ...]:
    """Return all values as numbers in SI units, or else all as text. True and false are numbers."""
    values = [value.item() if isinstance(value, np.generic) else value for value in written]
    if not all(isinstance(value, int | float | str) for value in values):
        raise ValueError("Expected a number, a quantity or text.")
    texts = tuple(map(str, values))
    numbers = [_number(value) for value in values]
    if None in numbers or all(re.fullmatch(LABEL, text) for text in texts):
        return texts
    return tuple(number for number in numbers if number is not None)


def _number(written: Any) -> float | None:
    if not isinstance(written, str):
        return float(written)
    return dimension.parse(written) if (dimension := _dimension_of(written)) else None


def _dimension_of(written: object) -> units.Dimension | None:
    for dimension in DIMENSIONS:
        with suppress(ValueError):
            dimension.parse(written)
            return dimension
    return None


def _by_small_names(extras: dict[str, Extra]) -> dict[str, Extra]:
    named = {name.strip().casefold(): extra for name, extra in extras.items()}
    if len(named) < len(extras):
        raise ValueError("Two names differ only in letter case. Keep one.")
    return named


ExtraKeys = Annotated[
    dict[str, Annotated[Extra, converted(Extra.parse, lambda extra: extra.written)]],
    AfterValidator(_by_small_names),
]
