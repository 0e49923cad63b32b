"""What is down, for whatever cause, and for how much of the time."""

import math
from typing import Final, final

from mypy_extensions import i64

from ...trace import codes
from ...trace.codes import NONE
from .census import Census
from .network import Fault, Network
from .recovery import recover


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
    """Outages may overlap, and a thing is back when the last of them ends."""

    def __init__(self, network: Network, census: Census, servers: i64) -> None:
        self._network: Final = network
        self._census: Final = census
        self._servers: Final = servers
        self._causes: Final[dict[Fault, int]] = {}
        self.down: Final[set[int]] = set()  # the servers
        self.recent: list[tuple[float, int]] = []  # which went down when, until the slot takes it
        self.of_servers: Final = Downtime()
        self.of_links: Final = Downtime()

    def is_down(self, fault: Fault) -> bool:
        return fault in self._causes

    def begin(self, fault: Fault, cause: i64, trigger: i64 = NONE) -> None:
        self._causes[fault] = self._causes.get(fault, 0) + 1
        if self._causes[fault] > 1:
            return
        network, node = self._network, fault[0]
        now, log = network.agenda.now, network.log
        if len(fault) == 2:
            if log is not None:
                log.add(now, codes.LINK_DOWN, NONE, cause, fault[0], fault[1], math.nan)
        else:
            network.nodes[node].last_outage = network.agenda.ticket()
            if log is not None:
                processor = network.nodes[node].processor
                load = 0.0 if processor is None else processor.load()
                log.add(now, codes.INTERRUPTION, trigger, cause, node, NONE, load)
        self._count(fault, 1, now)
        network.set_fault(fault, True)
        recover(network, fault, now)

    def end(self, fault: Fault) -> None:
        self._causes[fault] -= 1
        if self._causes[fault]:
            return
        del self._causes[fault]
        network = self._network
        now, log = network.agenda.now, network.log
        if log is not None:
            if len(fault) == 1:
                log.add(now, codes.RECOVERY, NONE, NONE, fault[0], NONE, math.nan)
            else:
                log.add(now, codes.LINK_UP, NONE, NONE, fault[0], fault[1], math.nan)
        self._count(fault, -1, now)
        network.set_fault(fault, False)
        self._census.note_freed()

    def _count(self, fault: Fault, step: i64, now: float) -> None:
        node = fault[0]
        if len(fault) == 2:
            relays = self._network.wiring.relays
            if relays[node] and relays[fault[1]]:  # and so not one of the links to the cloud
                self.of_links.change(step, now)
        elif node < self._servers:
            self.of_servers.change(step, now)
            if step > 0:
                self.down.add(node)
                self.recent.append((now, node))
            else:
                self.down.remove(node)
