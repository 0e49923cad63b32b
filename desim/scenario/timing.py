"""The sections that describe time, and what goes down when."""

import fractions
from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from .._plumbing import limits
from ..model import Value
from .fields import (
    AnyCase,
    Count,
    Duration,
    Instant,
    Name,
    Section,
    Weight,
    Whole,
    default,
    key_error,
)


def decimal_sum(start_s: float, length_s: float) -> float:
    """The sum as people would work it out: 0.1 + 0.2 is the instant 0.3, and not just after it."""
    return float(f"{start_s + length_s:.15g}")


class Time(Section):
    slot: Duration = default("1 s")
    slots: Annotated[Count, Field(le=limits.SLOTS)] | None = None
    warmup_slots: Whole = 0
    carry_over: bool = True
    decide: Annotated[Literal["on_arrival", "per_slot"], AnyCase] = "on_arrival"

    @cached_property
    def _ratio(self) -> tuple[float, float]:
        ratio = fractions.Fraction(repr(self.slot))
        return (ratio.numerator / 1, ratio.denominator / 1)

    def start_of(self, slot: Value) -> Value:
        """When a slot starts if none lasts longer. Slot 3 of 0.1 s starts at exactly 0.3."""
        numerator, denominator = self._ratio
        return slot * numerator / denominator

    def snapped(self, time_s: Value) -> Value:
        """Times that only rounding keeps off a slot's start, moved onto it."""
        start_s = self.start_of(np.rint(time_s / self.slot))
        return np.where(abs(time_s - start_s) <= 4 * np.spacing(start_s), start_s, time_s)

    def slot_at(self, time_s: Value) -> Value:
        nearest = np.rint(np.minimum(time_s / self.slot, 2.0**62)).astype(np.int64)
        return nearest - (self.start_of(nearest) > time_s)


class Interruptions(Section):
    sensitivity: Weight = 0.0
    load: Annotated[Literal["backlog", "utilisation"], AnyCase] = "backlog"
    duration_slots: Whole = 5


class Outage(Section):
    server: Name | None = None
    link: tuple[Name, Name] | None = None
    start: Instant
    duration: Duration

    @model_validator(mode="after")
    def _require_one_subject(self) -> Self:
        if (self.server is None) == (self.link is None):
            raise key_error("server", 'Give exactly one of server = "a" and link = ["a", "b"].')
        return self


class Reliability(Section):
    """The means of the exponential times that a thing stays up, and down."""

    mtbf: Duration
    mttr: Duration


class Failures(Section):
    servers: Reliability | None = None
    links: Reliability | None = None
