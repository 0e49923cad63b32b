"""Which servers and links are down, for whatever cause, and for how much of the run."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

import simpy
from simpy.events import ProcessGenerator

from ..scenario.timing import Interruptions
from ..trace import codes
from ..trace.codes import NONE
from ..trace.events import EventLog
from ..world.failures import Cause, Change, Tolerances
from .agenda import OUTAGES, Clock
from .detours import Detours
from .hardware import Hardware
from .hosts import Host
from .journeys import Journeys
from .routes import Fault


class Outages:
    def __init__(
        self,
        settings: Interruptions,
        tolerances: Tolerances | None,
        hardware: Hardware,
        journeys: Journeys,
        detours: Detours,
        log: EventLog | None,
    ) -> None:
        self._duration_slots = settings.duration_slots
        self._tolerances = tolerances
        self._servers, self._network = hardware.servers, hardware.network
        self._journeys, self._detours, self._log = journeys, detours, log
        journeys.on_overload = self._overloaded
        self._causes: Counter[Fault] = Counter()  # outages may overlap
        self._slot, self._slot_end_s = 0, 0.0

        self.down: set[int] = set()
        self.recoveries: dict[int, list[int]] = {}  # the servers that each slot brings back
        self.recent: list[tuple[float, int]] = []  # who went down when, until the slot takes it
        self.next_change_s = math.inf

    def follow(self, env: simpy.Environment, changes: Iterator[Change]) -> ProcessGenerator:
        """The SimPy process for outages that go by the clock."""
        clock = Clock(env, OUTAGES)
        for time_s, together in groupby(changes, lambda change: change.time_s):
            self.next_change_s = time_s
            yield clock.at(time_s)
            for _, ends, fault, cause in sorted(together, key=self._turn):
                if ends:
                    self._repair(fault, time_s)
                else:
                    self._break(fault, cause, NONE, time_s)
        self.next_change_s = math.inf

    def recover(self, slot: int, now: float, end_s: float) -> None:
        """Bring back the servers whose interruption ends as `slot` starts."""
        self._slot, self._slot_end_s = slot, end_s
        for server in self.recoveries.pop(slot, ()):
            self._repair((server,), now)

    def draw(self, now: float) -> None:
        """Give each server this slot's U, which the load that it carries over may already pass."""
        if self._tolerances:
            tolerances = self._tolerances.in_slot(self._slot)
            for host in self._servers:
                host.tolerance = tolerances[host.node]
                if host.cpu.running:
                    self._journeys.watch(host, NONE, now)

    def _turn(self, change: Change) -> int:
        """An outage that prolongs another leaves no gap, and reroutes can use what comes back."""
        return 1 if change.ends else 0 if self._causes[change.nodes] else 2

    def _overloaded(self, host: Host, task: int, now: float) -> None:
        if now >= self._slot_end_s:
            return  # this instant belongs to the next slot, whose own draw is about to decide
        self.recoveries.setdefault(self._slot + 1 + self._duration_slots, []).append(host.node)
        self._break((host.node,), Cause.LOAD, task, now)

    def _break(self, fault: Fault, cause: Cause, task: int, now: float) -> None:
        self._causes[fault] += 1
        if self._causes[fault] > 1:
            return
        if len(fault) == 1:
            self.down.add(node := fault[0])
            self.recent.append((now, node))
            if self._log:
                load = self._servers[node].load()
                self._log.add(now, codes.INTERRUPTION, task, cause, node, NONE, load)
        elif self._log:
            self._log.add(now, codes.LINK_DOWN, NONE, cause, fault[0], fault[1], math.nan)
        self._network.set_fault(fault, broken=True)
        self._detours.survive(fault, now)

    def _repair(self, fault: Fault, now: float) -> None:
        self._causes[fault] -= 1
        if self._causes[fault]:
            return
        self._network.set_fault(fault, broken=False)
        if len(fault) == 1:
            self.down.remove(fault[0])
        if self._log:
            kind, other = (codes.RECOVERY, NONE) if len(fault) == 1 else (codes.LINK_UP, fault[1])
            self._log.add(now, kind, NONE, NONE, fault[0], other, math.nan)
