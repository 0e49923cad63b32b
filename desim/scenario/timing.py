"""The sections that describe time, and what goes down when."""

import fractions
import re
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
    converted,
    default,
    key_error,
)

DAY_S = 86_400


def decimal_sum(start_s: float, length_s: float) -> float:
    """Add two times as people would, so that 0.1 + 0.2 is the instant 0.3 and not just after it."""
    return float(f"{start_s + length_s:.15g}")


def parse_time_of_day(written: object) -> float:
    """Read "06:00" as the seconds since midnight. Raises ValueError with the remedy."""
    match = re.fullmatch(r"([01]?\d|2[0-4]):([0-5]\d)(?::([0-5]\d))?", str(written).strip())
    if match:
        hours, minutes, seconds = map(int, match.groups("0"))
        if (time_s := 3600 * hours + 60 * minutes + seconds) <= DAY_S:
            return time_s % DAY_S
    raise ValueError(f'{written} is no time of day. Write it like "06:00" or "22:30".')


def render_time_of_day(time_s: float) -> str:
    minutes, seconds = divmod(int(time_s), 60)
    return f"{minutes // 60:02}:{minutes % 60:02}" + f":{seconds:02}" * bool(seconds)


TimeOfDay = Annotated[float, converted(parse_time_of_day, render_time_of_day)]


class Time(Section):
    """`[time]`, the length and the number of the slots."""

    slot: Duration = default("1 s")
    slots: Annotated[Count, Field(le=limits.SLOTS)] | None = None
    warmup_slots: Whole = 0
    carry_over: bool = True
    decide: Annotated[Literal["on_arrival", "per_slot"], AnyCase] = "on_arrival"
    start: TimeOfDay | None = None

    @cached_property
    def _ratio(self) -> tuple[float, float]:
        ratio = fractions.Fraction(repr(self.slot))
        return (ratio.numerator / 1, ratio.denominator / 1)

    def start_of(self, slot: Value) -> Value:
        """Return the time in seconds at which a slot starts, unless earlier ones last longer.

        Slot 3 of 0.1 s starts at exactly 0.3.
        """
        numerator, denominator = self._ratio
        return slot * numerator / denominator

    def snapped(self, time_s: Value) -> Value:
        """Move the times that only rounding keeps off a slot's start onto that start."""
        start_s = self.start_of(np.rint(time_s / self.slot))
        return np.where(abs(time_s - start_s) <= 4 * np.spacing(start_s), start_s, time_s)

    def slot_at(self, time_s: Value) -> Value:
        """Return the number of the slot that each time, in seconds, lies in."""
        nearest = np.rint(np.minimum(time_s / self.slot, 2.0**62)).astype(np.int64)
        return nearest - (self.start_of(nearest) > time_s)


class Interruptions(Section):
    """`[interruptions]`, the outages that a server's own load causes."""

    sensitivity: Weight = 0.0
    load: Annotated[Literal["backlog", "utilisation"], AnyCase] = "backlog"
    duration_slots: Whole = 5


class Outage(Section):
    """One entry of `[[outages]]`, which takes a node or a link down at a set time."""

    server: Name | None = None
    node: Name | None = None
    link: tuple[Name, Name] | None = None
    start: Instant
    duration: Duration
    drain: bool = False

    @model_validator(mode="after")
    def _require_one_subject(self) -> Self:
        if [self.server, self.node, self.link].count(None) != 2:
            message = 'Give exactly one of server = "a", node = "a" and link = ["a", "b"].'
            raise key_error("server", message)
        return self


class Reliability(Section):
    """The means of the exponential times that a thing stays up, and down."""

    mtbf: Duration
    mttr: Duration


class Failures(Section):
    """`[failures]`, the outages that come at random, for each kind of part."""

    servers: Reliability | None = None
    switches: Reliability | None = None
    access_points: Reliability | None = None
    links: Reliability | None = None
    detection: Instant | None = None
    drawn: bool | None = None  # with false none happens, although schedulers know their rates

    def at_random(self) -> dict[str, Reliability]:
        """Return the kinds of part whose failures are drawn, each with its mean times."""
        if self.drawn is False:
            return {}
        return {kind: times for kind, times in self if isinstance(times, Reliability)}
