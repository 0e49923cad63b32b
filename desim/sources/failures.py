"""What takes servers down: each slot's draws of U, and the outages that go by the clock."""

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from .. import model
from ..errors import suggestion
from ..scenario import Scenario
from .plant import Plant
from .streams import Streams


class Cause(IntEnum):
    LOAD = 0
    SCRIPTED = 1
    RANDOM = 2


class Change(NamedTuple):
    """An outage starts or ends. At one instant starts come first, so that none leaves a gap."""

    time_s: float
    ends: bool
    nodes: tuple[int, ...]  # a server, or the two ends of a link
    cause: Cause


def changes(scenario: Scenario, plant: Plant) -> Iterator[Change]:
    """The starts and ends of all outages that go by the clock, in order of time."""
    scripted = []
    for number, outage in enumerate(scenario.outages):
        if outage.server not in plant.server_names:
            remedy = suggestion(outage.server, plant.server_names)
            message = f"There is no server {outage.server!r}. {remedy}"
            raise scenario.error(f"outages.{number}.server", message)
        nodes = (plant.index[outage.server],)
        scripted.append(Change(outage.start, False, nodes, Cause.SCRIPTED))
        scripted.append(Change(outage.start + outage.duration, True, nodes, Cause.SCRIPTED))
    return iter(sorted(scripted))


class Tolerances:
    """The load that each server stands in each slot. Skipping a slot changes no other's draws."""

    def __init__(self, sensitivity: float, servers: int, streams: Streams) -> None:
        self._sensitivity, self._servers, self._streams = sensitivity, servers, streams
        self._slots_in_block = max(1, 2048 // servers)
        self._block = -1
        self._loads = np.empty(0)

    def in_slot(self, slot: int) -> list[float]:
        block, row = divmod(slot, self._slots_in_block)
        if block != self._block:
            shape = (self._slots_in_block, self._servers)
            draws = self._streams.rng("interruptions", block).random(shape)
            self._block, self._loads = block, model.tolerated_load(draws, self._sensitivity)
        loads: list[float] = self._loads[row].tolist()
        return loads
