"""Random failures within a window of time: how likely each kind of history is, and draws of it.

Each part is up and down for exponential times, independently, and has been for long.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from .._plumbing.arrays import Floats
from ..scenario.timing import Reliability
from .parts import Part

# The ways in which a part can be down at some time within a window.
_FAILS, _IS_REPAIRED, _STAYS_DOWN = range(3)


class Downtime(NamedTuple):
    part: Part
    start_s: float
    end_s: float


Draw = Callable[[np.random.Generator], list[Downtime]]


class Histories(NamedTuple):
    """Histories of one kind, in which the same `part` is down throughout if there is one."""

    name: str
    probability: float
    draw: Draw
    part: Part | None = None


class Failures:
    """The random failures of some parts within a window of `window_s` seconds.

    `none` is the probability that all of them are up throughout.
    """

    def __init__(self, parts: Sequence[tuple[Part, Reliability]], window_s: float) -> None:
        self._parts, self._window_s = parts, window_s
        mtbf, mttr = (np.array([getattr(own, key) for _, own in parts]) for key in ("mtbf", "mttr"))
        down = mttr / (mtbf + mttr)
        self._ways: Floats = np.column_stack(
            [
                (1 - down) * -np.expm1(-window_s / mtbf),
                down * -np.expm1(-window_s / mttr),
                down * np.exp(-window_s / mttr),
            ]
        )
        self._touched: Floats = self._ways.sum(axis=1).clip(max=1 - 1e-15)
        # The logarithm of the probability that each part, and all after it, stay up throughout.
        self._calm_from = np.append(np.log1p(-self._touched)[::-1].cumsum()[::-1], 0.0)
        self.none = math.exp(self._calm_from[0])

    def histories(self, least: float) -> Iterator[Histories]:
        """Yield the kinds of history in which anything is down, which don't overlap.

        One part's being down throughout is a kind of its own, if it is at `least` so likely.
        """
        alone = self._ways * (self.none / (1 - self._touched))[:, None]
        for index in np.flatnonzero(alone[:, _STAYS_DOWN] >= least).tolist():
            part, reliability = self._parts[index]
            draw = down_until(part, self._window_s + reliability.mttr)
            yield Histories(f"while {part.name} is down", alone[index, _STAYS_DOWN], draw, part)
            alone[index, _STAYS_DOWN] = 0
        yield Histories("while one part fails", float(alone.sum()), partial(self._one, alone))
        # By the first part that is touched, given that a later one is too.
        first = self._touched * np.exp(self._calm_from[0] - self._calm_from[:-1])
        first *= -np.expm1(self._calm_from[1:])
        yield Histories(
            "while several parts fail", float(first.sum()), partial(self._several, first)
        )

    def _one(self, chances: Floats, rng: np.random.Generator) -> list[Downtime]:
        """Draw a history in which exactly one part is down at some time."""
        index, way = divmod(_pick(chances.ravel(), rng), chances.shape[1])
        return list(self._downtimes(index, way, rng))

    def _several(self, chances: Floats, rng: np.random.Generator) -> list[Downtime]:
        """Draw a history in which two or more parts are down at some time."""
        first = _pick(chances, rng)
        later = slice(first + 1, len(chances))
        between = np.exp(self._calm_from[first + 1] - self._calm_from[later])
        second = first + 1 + _pick(self._touched[later] * between, rng)
        others = np.flatnonzero(rng.random(len(chances)) < self._touched)
        return [
            spell
            for index in (first, second, *others[others > second].tolist())
            for spell in self._downtimes(index, _pick(self._ways[index], rng), rng)
        ]

    def _downtimes(self, index: int, way: int, rng: np.random.Generator) -> Iterator[Downtime]:
        """Draw when one part is down, given the `way` in which it first is."""
        (part, own), window_s = self._parts[index], self._window_s
        start_s = _within(own.mtbf, window_s, rng) if way == _FAILS else 0.0
        if way == _IS_REPAIRED:
            end_s = _within(own.mttr, window_s, rng)
        else:
            end_s = (start_s if way == _FAILS else window_s) + rng.exponential(own.mttr)
        while start_s < window_s:
            yield Downtime(part, start_s, end_s)
            start_s = end_s + rng.exponential(own.mtbf)
            end_s = start_s + rng.exponential(own.mttr)


def down_until(part: Part, end_s: float) -> Draw:
    """Return the draw of the one history in which `part` is down from the start until `end_s`."""
    return lambda rng: [Downtime(part, 0.0, end_s)]


def _pick(chances: Floats, rng: np.random.Generator) -> int:
    return int(rng.choice(len(chances), p=chances / chances.sum()))


def _within(mean_s: float, window_s: float, rng: np.random.Generator) -> float:
    """Draw an exponential time, given that it is shorter than the window."""
    return -mean_s * math.log1p(rng.random() * math.expm1(-window_s / mean_s))
