"""What takes parts of the plant down: outages that go by the clock, and the servers' own load."""

import heapq
from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from .. import model
from .._plumbing import limits
from .._plumbing.errors import suggestion, warn
from ..scenario import Scenario
from ..scenario.timing import Outage, Reliability, decimal_sum
from .horizon import length_s
from .plant import Plant
from .streams import Streams


class Cause(IntEnum):
    """Why something is down."""

    LOAD = 0
    SCRIPTED = 1
    RANDOM = 2
    MAINTENANCE = 3  # a scripted outage that lets the work in hand finish


class Change(NamedTuple):
    """The start of an outage or, with `ends`, its end."""

    time_s: float
    ends: bool
    nodes: tuple[int, ...]  # a node, or the two ends of a link
    cause: Cause


def changes(scenario: Scenario, plant: Plant, streams: Streams) -> Iterator[Change]:
    """The starts and ends of all outages that go by the clock, in order of time."""
    scripted, run_s = [], length_s(scenario, plant)
    for number, outage in enumerate(scenario.outages):
        nodes = _subject(scenario, plant, outage, f"outages.{number}")
        if outage.start >= run_s:
            warn(
                f"outages.{number} starts at {outage.start:g} s, and the slots cover {run_s:g} s. "
                "It counts only if work goes on until then. Start it earlier, or raise time.slots."
            )
        cause = Cause.MAINTENANCE if outage.drain else Cause.SCRIPTED
        scripted.append(Change(outage.start, False, nodes, cause))
        end_s = decimal_sum(outage.start, outage.duration)
        scripted.append(Change(end_s, True, nodes, cause))
    sources: list[Iterable[Change]] = [sorted(scripted)]
    for kind, reliability in scenario.random_failures.items():
        subjects = subjects_of(plant, kind)
        if not subjects and kind != "links":
            message = "The topology has none. Add some, or remove this."
            raise scenario.error(f"failures.{kind}", message)
        count = len(subjects) * run_s / (reliability.mtbf + reliability.mttr)
        limits.require_at_most(limits.FAILURES, count, "failures", f"Raise failures.{kind}.mtbf.")
        for number, nodes in enumerate(subjects):
            # Switches and access points get streams by their number within their kind, so that
            # adding a server leaves their failures as they were.
            is_equipment = kind in ("switches", "access_points")
            rng = streams.rng(kind, number) if is_equipment else streams.rng("failures", *nodes)
            sources.append(_at_random(nodes, reliability, rng))
    return iter(heapq.merge(*sources))


def subjects_of(plant: Plant, kind: str) -> list[tuple[int, ...]]:
    """Return each node, or each link's two ends, of one of the kinds of part in `[failures]`."""
    if kind == "links":
        return [cable[:2] for cable in plant.cables.on_site]
    return [(n,) for n in (range(plant.servers) if kind == "servers" else getattr(plant, kind))]


def _subject(scenario: Scenario, plant: Plant, outage: Outage, key: str) -> tuple[int, ...]:
    """Return the node, or the link's ends, that a scripted outage names."""
    if outage.link:
        nodes = tuple(sorted(plant.index.get(name, -1) for name in outage.link))
        cables = (*plant.cables.on_site, *plant.cables.to_cloud)
        if not any({*nodes} == {cable.a, cable.b} for cable in cables):
            raise scenario.error(f"{key}.link", f"There is no link {list(outage.link)}.")
        return nodes
    word, known = (
        ("node", plant.node_names) if outage.server is None else ("server", plant.server_names)
    )
    if (name := getattr(outage, word)) not in known:
        remedy = f'Write node = "{name}".' if name in plant.index else suggestion(name, known)
        raise scenario.error(f"{key}.{word}", f"There is no {word} {name!r}. {remedy}")
    return (plant.index[name],)


def _at_random(
    nodes: tuple[int, ...], reliability: Reliability, rng: np.random.Generator
) -> Iterator[Change]:
    time_s = 0.0
    while True:
        for ends, mean_s in ((False, reliability.mtbf), (True, reliability.mttr)):
            time_s += rng.exponential(mean_s)
            yield Change(time_s, ends, nodes, Cause.RANDOM)


class Tolerances:
    """The load up to which each server goes on without an interruption, drawn for each slot.

    The draws of one slot don't depend on which other slots are asked for.
    """

    def __init__(self, sensitivity: float, servers: int, streams: Streams) -> None:
        self._sensitivity, self._servers, self._streams = sensitivity, servers, streams
        self._slots_in_block = max(1, 2048 // servers)
        self._block = -1
        self._loads = np.empty((0, servers))

    def in_slot(self, slot: int) -> list[float]:
        block, row = divmod(slot, self._slots_in_block)
        if block != self._block:
            shape = (self._slots_in_block, self._servers)
            draws = self._streams.rng("interruptions", block).random(shape)
            self._block, self._loads = block, model.tolerated_load(draws, self._sensitivity)
        loads: list[float] = self._loads[row].tolist()
        return loads
