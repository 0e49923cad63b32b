"""Outages that a server's own load sets off (the interruption paper, Eq. 10)."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, final

from mypy_extensions import i64

from ..trace import codes
from ..trace.codes import NONE
from .core.load import Overload
from .core.network import Network
from .core.outages import Outages

if TYPE_CHECKING:
    from ..world.failures import Tolerances


@final
class Interruptions:
    """Servers' gauges queue their `overloads`, and the timeline has them carried out."""

    def __init__(
        self,
        network: Network,
        outages: Outages,
        overloads: list[Overload],
        tolerances: Tolerances | None,
        duration_slots: i64,
    ) -> None:
        self._network: Final = network
        self._outages: Final = outages
        self.overloads: Final = overloads
        self._tolerances: Final = tolerances
        self.are_possible: Final = tolerances is not None
        self._duration_slots: Final = duration_slots
        self.recoveries: Final[dict[int, list[int]]] = {}  # the servers that each slot brings back

    def recover(self, slot: i64) -> None:
        """Bring back the servers whose interruption ends as `slot` starts."""
        if slot in self.recoveries:
            for server in self.recoveries.pop(slot):
                self._outages.end((server,), codes.LOAD)

    def draw(self, slot: i64) -> None:
        """Draw the load that each server stands in this slot. What it carries over may pass it."""
        if self._tolerances is None:
            return
        tolerances: list[float] = self._tolerances.in_slot(slot)
        for server in range(len(tolerances)):
            processor = self._network.processor(server)
            gauge = processor.gauge
            assert gauge is not None
            gauge.tolerance = tolerances[server]
            if processor.resource.running:
                gauge.check(processor.resource, NONE)
        self.carry_out(slot)

    def carry_out(self, slot: i64) -> None:
        for server, trigger in self.overloads:
            self.recoveries.setdefault(slot + 1 + self._duration_slots, []).append(server)
            self._outages.begin((server,), codes.LOAD, trigger)
        self.overloads.clear()
