"""What is down, for whatever cause, and for how much of the time."""

import math
from typing import Final, final

from mypy_extensions import i64

from ...trace import codes
from ...trace.codes import NONE
from .census import Census
from .network import Network
from .node import DOWN, DRAINING, UP
from .recovery import recover
from .routers import Fault


@final
class Downtime:
    """The seconds that things of one kind have been down, summed over them."""

    def __init__(self) -> None:
        self.count: i64 = 0
        self._total_s = 0.0
        self._since_s = 0.0

    def total_s(self, at_s: float) -> float:
        return self._total_s + float(self.count) * (at_s - self._since_s)

    def change(self, step: i64, now: float) -> None:
        self._total_s, self._since_s = self.total_s(now), now
        self.count += step


@final
class Outages:
    """Outages may overlap, and a thing is back when the last of them ends.

    It keeps the set `down` of the nodes that are, devices apart. Batteries fill `emptied`.
    """

    def __init__(
        self, network: Network, census: Census, down: set[int], emptied: list[int]
    ) -> None:
        self._network: Final = network
        self._census: Final = census
        self._failures: Final[dict[Fault, int]] = {}
        self._drains: Final[dict[Fault, int]] = {}
        self.down: Final = down
        self.emptied: Final = emptied
        self.lost_devices: Final[list[int]] = []  # until their undecided tasks are dropped
        self.recent: list[tuple[float, int]] = []  # which server fell when, until the slot takes it
        self.empty_batteries: i64 = 0
        self.of_servers: Final = Downtime()
        self.of_network: Final = Downtime()  # switches and access points
        self.of_links: Final = Downtime()

    def is_down(self, fault: Fault) -> bool:
        return self._state(fault) != UP

    def begin(self, fault: Fault, cause: i64, trigger: i64 = NONE) -> None:
        """An outage whose cause is maintenance drains."""
        before = self._state(fault)
        counts = self._drains if cause == codes.MAINTENANCE else self._failures
        counts[fault] = counts.get(fault, 0) + 1
        self._follow(fault, before, cause, trigger)

    def end(self, fault: Fault, cause: i64) -> None:
        before = self._state(fault)
        counts = self._drains if cause == codes.MAINTENANCE else self._failures
        counts[fault] -= 1
        if not counts[fault]:
            del counts[fault]
        self._follow(fault, before, codes.MAINTENANCE, NONE)

    def follow_batteries(self) -> None:
        """Take down the devices whose batteries have run empty."""
        for node in self.emptied:
            battery = self._network.nodes[node].battery
            self.empty_batteries += 1
            self.begin((node,), codes.BATTERY)
            if battery is not None and battery.recovers:
                self.end((node,), codes.BATTERY)
        self.emptied.clear()

    def _state(self, fault: Fault) -> i64:
        return DOWN if fault in self._failures else DRAINING if fault in self._drains else UP

    def _follow(self, fault: Fault, before: i64, cause: i64, trigger: i64) -> None:
        network, state = self._network, self._state(fault)
        if state == before:
            return
        now = network.agenda.now
        self._log(fault, before, state, cause, trigger)
        if before == UP or state == UP:
            self._count(fault, 1 if before == UP else -1, now)
        network.set_state(fault, before, state)
        if state < before:
            self._census.note_repair()
        elif state == DOWN:
            if len(fault) == 1:
                network.nodes[fault[0]].last_outage = network.agenda.ticket()
                if fault[0] >= network.wiring.size:
                    self.lost_devices.append(fault[0])
            recover(network, self._census, fault, now)

    def _log(self, fault: Fault, before: i64, state: i64, cause: i64, trigger: i64) -> None:
        """A failure in the midst of maintenance is an outage of its own."""
        now, log, node = self._network.agenda.now, self._network.log, fault[0]
        if log is None:
            return
        is_link = len(fault) == 2
        if before != UP:
            kind = codes.LINK_UP if is_link else codes.RECOVERY
            log.add(now, kind, NONE, NONE, node, fault[1] if is_link else NONE, math.nan)
        if state != UP and is_link:
            log.add(now, codes.LINK_DOWN, NONE, cause, node, fault[1], math.nan)
        elif state != UP:
            processor = self._network.nodes[node].processor
            load = 0.0 if processor is None else processor.load()
            log.add(now, codes.INTERRUPTION, trigger, cause, node, NONE, load)

    def _count(self, fault: Fault, step: i64, now: float) -> None:
        network, node = self._network, fault[0]
        first, last = network.nodes[node], network.nodes[fault[-1]]
        if len(fault) == 2:
            if first.relays and (last.relays or last.cable is not None):  # and so not the cloud's
                self.of_links.change(step, now)
        elif first.relays:
            (self.of_servers if node < network.servers else self.of_network).change(step, now)
            if step < 0:
                self.down.remove(node)
            else:
                self.down.add(node)
                if node < network.servers:
                    self.recent.append((now, node))
