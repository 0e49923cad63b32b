"""What an outage does to the parts that are offloaded: who goes on, and by which way."""

from typing import NamedTuple

from ..trace import codes
from ..trace.codes import SERVER_PART
from .journeys import Journeys
from .ledger import Ledger
from .links import Link
from .part import Part
from .routes import Fault, Network


class Detour(NamedTuple):
    """A change of route."""

    serial: int
    left: list[Link]  # the route before it
    hop: int  # how far the part had come on that


class Detours:
    """Parts, outages and detours take serial numbers from one counter, which orders them."""

    def __init__(self, network: Network, journeys: Journeys, ledger: Ledger) -> None:
        self._network, self._journeys, self._ledger = network, journeys, ledger
        journeys.on_dead_end = self._go_on
        self._last_outage = [-1] * len(network.live.up)
        self._turned_back: list[tuple[Part, int]] = []

        # These go by serial, so that they keep no part alive, and may list some that have ended.
        self._detours: dict[int, list[Detour]] = {}
        self._cut_short: set[int] = set()
        self._ahead: list[list[int]] = [[] for _ in self._last_outage]  # who needs each node yet
        self._listed = self._listed_until = 0

    def survive(self, fault: Fault, now: float) -> None:
        """A server or a link has just gone down. Deal with every part that it touches."""
        journeys, offloaded = self._journeys, self._journeys.offloaded
        self._list_new_parts()
        down = fault[0] if len(fault) == 1 else None
        if down is not None:
            self._last_outage[down] = next(journeys.serials)
        touched = set(self._ahead[fault[0]])
        if self._network.live.may_have_split:
            touched |= self._cut_short
        broken = self._network.links_of(fault)
        stranded = [
            part
            for part in map(offloaded.get, sorted(touched))
            if part is not None and not self._gets_through(part, down, broken, now)
        ]
        for part in stranded:
            journeys.fall_back(part, now)
        journeys.set_off(stranded, now)
        # Only now are all shares known, with the stranded parts gone from the links.
        turned_back, self._turned_back = self._turned_back, []
        for part, holder in turned_back:
            self._reroute(part, holder, now)
        for part, _ in turned_back:
            journeys.forward(part, now)

    def _gets_through(self, part: Part, down: int | None, broken: set[Link], now: float) -> bool:
        """Reroute `part` if it must be and can be. False if it has to start again on its device."""
        target = part.host.node
        if target == down:
            return False
        if part.resource is part.host.cpu:
            return True
        if part.hop < 0:
            if part.home == down:
                return False
            next_node = part.home
        else:
            self._journeys.catch_up(part, now)
            link = part.links[part.hop]
            if part.tier != SERVER_PART:
                return link.start != down
            if link in broken:
                return self._turns_back(part, now)
            next_node = link.end
        if part.tier != SERVER_PART:
            return True
        if not self._network.live.connects(next_node, target):
            return False
        if not broken.isdisjoint(part.links[part.hop + 1 : part.stop]):
            self._note_reroute(part, next_node, now)
            self._journeys.cut_short(part, now)
            self._cut_short.add(part.serial)
        return True

    def _turns_back(self, part: Part, now: float) -> bool:
        """Whether a part that loses its hop can go on from a server that has all of its data."""
        holder = self._last_holder(part)
        if holder is None or not self._network.live.connects(holder, part.host.node):
            return False
        self._journeys.turn_back(part, now)
        self._note_reroute(part, holder, now)
        self._turned_back.append((part, holder))
        return True

    def _last_holder(self, part: Part) -> int | None:
        """The last server that had all of its data, of those that haven't been down since."""
        links, hop = part.links, part.hop
        for detour in reversed([Detour(part.serial, [], 0), *self._detours.get(part.serial, ())]):
            for link in links[hop::-1]:
                if self._last_outage[link.start] < detour.serial:
                    return link.start
            _, links, hop = detour
        return None

    def _go_on(self, part: Part, now: float) -> None:
        """`part` has come to the server at which its route was cut short."""
        self._reroute(part, part.links[part.hop].start, now)
        self._journeys.forward(part, now)

    def _reroute(self, part: Part, start: int, now: float) -> None:
        detour = Detour(next(self._journeys.serials), part.links, part.hop)
        self._detours.setdefault(part.serial, []).append(detour)
        self._cut_short.discard(part.serial)
        self._journeys.reroute(part, start, now)
        self._list([part])

    def _note_reroute(self, part: Part, node: int, now: float) -> None:
        self._ledger.note_setback(part.task, codes.REROUTED)
        self._journeys.note(codes.REROUTE, part, node, now)

    def _list_new_parts(self) -> None:
        """Only an outage needs the lists, so they are brought up to date when one comes."""
        offloaded = self._journeys.offloaded
        oldest = next(iter(offloaded), self._listed_until)
        if oldest >= self._listed_until or self._listed > 2 * len(offloaded):
            for serials in filter(None, self._ahead):
                serials.clear()
            self._detours = {s: own for s, own in self._detours.items() if s in offloaded}
            self._cut_short = set(filter(offloaded.__contains__, self._cut_short))
            self._listed = self._listed_until = 0
        new = []
        for part in reversed(offloaded.values()):
            if part.serial < self._listed_until:
                break
            new.append(part)
        self._list(new)
        self._listed += len(new)
        self._listed_until = next(self._journeys.serials)

    def _list(self, parts: list[Part]) -> None:
        ahead = self._ahead
        for part in parts:
            serial = part.serial
            ahead[part.host.node].append(serial)
            for link in part.links[part.hop :] if part.hop > 0 else part.links:
                ahead[link.start].append(serial)
