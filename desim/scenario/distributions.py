"""A quantity that may be drawn: a constant, a range or a named distribution."""

import math
from dataclasses import dataclass

import numpy as np

from .._plumbing.arrays import Floats
from .._plumbing.errors import suggestion
from .units import Dimension

_FORMS = {
    "uniform": "[low, high]",
    "normal": "{ normal = [mean, sd] }",
    "lognormal": "{ lognormal = [mean, sd] }",
    "exponential": "{ exponential = mean }",
    "choice": "{ choice = [a, b, ...] }",
}


@dataclass(frozen=True)
class Distribution:
    """A quantity in SI units that may be drawn at random.

    `kind` is "constant", "uniform", "normal", "lognormal", "exponential" or "choice", and `values`
    are its parameters as a scenario lists them.
    """

    kind: str
    values: tuple[float, ...]

    @classmethod
    def parse(cls, written: object, dimension: Dimension, *, positive: bool) -> "Distribution":
        """Read any form that a scenario allows. Raises ValueError with the remedy."""
        kind, parameters = "uniform" if isinstance(written, list | tuple) else "constant", written
        if isinstance(written, dict):
            if len(written) != 1:
                raise ValueError(f"Name one distribution: {', '.join(_FORMS.values())}.")
            ((name, parameters),) = written.items()
            if (kind := str(name).casefold()) not in _FORMS:
                raise ValueError(f"There is no distribution {name!r}. {suggestion(kind, _FORMS)}")
        listed = parameters if isinstance(parameters, list | tuple) else [parameters]
        expected = {"constant": 1, "exponential": 1, "choice": max(len(listed), 1)}.get(kind, 2)
        if len(listed) != expected:
            raise ValueError(f"Write it as {_FORMS[kind]}.")
        values = tuple(dimension.parse(parameter) for parameter in listed)
        if min(values) < 0:
            raise ValueError("It can't be negative.")
        sizes = values[:1] if kind in ("normal", "lognormal") else values
        if (positive or kind == "lognormal") and min(sizes) == 0:
            raise ValueError("It must be more than zero.")
        if kind == "uniform" and values[0] > values[1]:
            raise ValueError("The low end is above the high end. Write it as [low, high].")
        return cls(kind, values)

    def render(self, dimension: Dimension) -> object:
        """Return it as a scenario file would hold it, so that `parse` reads it back exactly."""
        written = [dimension.render(value) for value in self.values]
        if self.kind in ("constant", "uniform"):
            return written[0] if self.kind == "constant" else written
        return {self.kind: written[0] if self.kind == "exponential" else written}

    @property
    def mean(self) -> float:
        """The mean of its draws."""
        if self.kind == "normal" and self.values[1] > 0:
            mean, sd = self.values
            z = mean / sd  # cutting off the negative tail raises the mean
            density = math.exp(-z * z / 2) / math.sqrt(2 * math.pi)
            return mean + sd * density / (math.erfc(-z / math.sqrt(2)) / 2)
        if self.kind in ("normal", "lognormal"):
            return self.values[0]
        return sum(self.values) / len(self.values)

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        """Return `count` values from `rng`. A normal value is drawn again while it is negative."""
        match self.kind, self.values:
            case "constant", (value,):
                return np.full(count, value)
            case "uniform", (low, high):
                return rng.uniform(low, high, count)
            case "exponential", (mean,):
                return rng.exponential(mean, count)
            case "lognormal", (mean, sd):
                variance = math.log1p((sd / mean) ** 2)
                return rng.lognormal(math.log(mean) - variance / 2, variance**0.5, count)
            case "normal", (mean, sd):
                draws = rng.normal(mean, sd, count)
                while (negative := draws < 0).any():
                    draws[negative] = rng.normal(mean, sd, negative.sum())
                return draws
        return rng.choice(np.array(self.values), count)
