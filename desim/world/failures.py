"""What takes servers down: each slot's draws of U, and the outages that go by the clock."""

import heapq
import warnings
from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from .. import model
from .._plumbing import limits
from .._plumbing.errors import DesimWarning, suggestion
from ..scenario import Scenario
from ..scenario.timing import Outage, Reliability, decimal_sum
from .horizon import length_s
from .plant import Plant
from .streams import Streams


class Cause(IntEnum):
    LOAD = 0
    SCRIPTED = 1
    RANDOM = 2


class Change(NamedTuple):
    """An outage starts or ends."""

    time_s: float
    ends: bool
    nodes: tuple[int, ...]  # a server, or the two ends of a link
    cause: Cause


def changes(scenario: Scenario, plant: Plant, streams: Streams) -> Iterator[Change]:
    """The starts and ends of all outages that go by the clock, in order of time."""
    scripted, run_s = [], length_s(scenario, plant)
    for number, outage in enumerate(scenario.outages):
        nodes = _subject(scenario, plant, outage, f"outages.{number}")
        if outage.start >= run_s:
            message = (
                f"outages.{number} starts at {outage.start:g} s, and the slots cover {run_s:g} s. "
                "It counts only if work goes on until then. Start it earlier, or raise time.slots."
            )
            warnings.warn(message, DesimWarning, stacklevel=2)
        scripted.append(Change(outage.start, False, nodes, Cause.SCRIPTED))
        end_s = decimal_sum(outage.start, outage.duration)
        scripted.append(Change(end_s, True, nodes, Cause.SCRIPTED))
    sources: list[Iterable[Change]] = [sorted(scripted)]
    subjects: dict[str, list[tuple[int, ...]]] = {
        "servers": [(server,) for server in range(plant.servers)],
        "links": [cable[:2] for cable in plant.cables],
    }
    for kind, reliability in scenario.failures or ():
        if reliability:
            count = len(subjects[kind]) * run_s / (reliability.mtbf + reliability.mttr)
            remedy = f"Raise failures.{kind}.mtbf."
            limits.require_at_most(limits.FAILURES, count, "failures", remedy)
            for nodes in subjects[kind]:
                sources.append(_at_random(nodes, reliability, streams.rng("failures", *nodes)))
    return iter(heapq.merge(*sources))


def _subject(scenario: Scenario, plant: Plant, outage: Outage, key: str) -> tuple[int, ...]:
    if outage.link:
        nodes = tuple(sorted(plant.index.get(name, -1) for name in outage.link))
        if not any(nodes == cable[:2] for cable in plant.cables):
            raise scenario.error(f"{key}.link", f"There is no link {list(outage.link)}.")
        return nodes
    if outage.server not in plant.server_names:
        remedy = suggestion(str(outage.server), plant.server_names)
        raise scenario.error(f"{key}.server", f"There is no server {outage.server!r}. {remedy}")
    return (plant.index[outage.server],)


def _at_random(
    nodes: tuple[int, ...], reliability: Reliability, rng: np.random.Generator
) -> Iterator[Change]:
    time_s = 0.0
    while True:
        for ends, mean_s in ((False, reliability.mtbf), (True, reliability.mttr)):
            time_s += rng.exponential(mean_s)
            yield Change(time_s, ends, nodes, Cause.RANDOM)


class Tolerances:
    """The load that each server stands in each slot. Skipping a slot changes no other's draws."""

    def __init__(self, sensitivity: float, servers: int, streams: Streams) -> None:
        self._sensitivity, self._servers, self._streams = sensitivity, servers, streams
        self._slots_in_block = max(1, 2048 // servers)
        self._block = -1
        self._loads: list[list[float]] = []

    def in_slot(self, slot: int) -> list[float]:
        block, row = divmod(slot, self._slots_in_block)
        if block != self._block:
            shape = (self._slots_in_block, self._servers)
            draws = self._streams.rng("interruptions", block).random(shape)
            self._block, self._loads = (
                block,
                model.tolerated_load(draws, self._sensitivity).tolist(),
            )
        return self._loads[row]
