"""What an outage does to the parts that are offloaded: who goes on, and by which way."""

from collections import defaultdict

from ..trace import codes
from ..trace.codes import SERVER_PART
from .journeys import Journeys
from .ledger import Ledger
from .links import Link
from .part import Part
from .routes import Fault, Network


class Detours:
    def __init__(self, network: Network, journeys: Journeys, ledger: Ledger) -> None:
        self._network, self._journeys, self._ledger = network, journeys, ledger
        journeys.on_dead_end = self._go_on
        # Made only when an outage needs it. It may list parts that have since moved on.
        self._by_node: dict[int, list[Part]] = defaultdict(list)
        self._listed: dict[Part, int] = {}  # with its place in the order of placement
        self._cut_short: set[Part] = set()
        self._turned_back: list[tuple[Part, int]] = []

    def survive(self, fault: Fault, now: float) -> None:
        """A server or a link has just gone down. Deal with every part that it touches."""
        journeys, offloaded = self._journeys, self._journeys.offloaded
        self._list_new_parts()
        touched = set(self._by_node[fault[0]])
        if self._network.live.may_have_split:
            touched |= self._cut_short
        down = fault[0] if len(fault) == 1 else None
        broken = self._network.links_of(fault)
        stranded = [
            part
            for part in sorted(
                filter(offloaded.__contains__, touched), key=self._listed.__getitem__
            )
            if not self._gets_through(part, down, broken, now)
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
        journeys, live, target = self._journeys, self._network.live, part.host.node
        if target == down:
            return False
        if part.resource is part.host.cpu:
            return True
        if part.hop < 0:
            if part.home == down:
                return False
            next_node = part.home
        else:
            journeys.catch_up(part, now)
            link = part.links[part.hop]
            if part.tier != SERVER_PART:
                return link.start != down
            if link in broken:
                return self._turns_back(part, now)
            next_node = link.end
        if part.tier != SERVER_PART:
            return True
        if not live.connects(next_node, target):
            return False
        if not broken.isdisjoint(part.links[part.hop + 1 : part.stop]):
            self._note_reroute(part, next_node, now)
            journeys.cut_short(part, now)
            self._cut_short.add(part)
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
        last_outage = self._network.last_outage
        for links, hop, routed in (*part.legs, (part.links, part.hop, part.routed))[::-1]:
            for link in links[hop::-1]:
                if last_outage[link.start] <= routed:
                    return link.start
        return None

    def _go_on(self, part: Part, now: float) -> None:
        """`part` has come to the server at which its route was cut short."""
        self._reroute(part, part.links[part.hop].start, now)
        self._journeys.forward(part, now)

    def _reroute(self, part: Part, start: int, now: float) -> None:
        self._cut_short.discard(part)
        self._journeys.reroute(part, start, now)
        if part in self._listed:
            self._list(part)

    def _note_reroute(self, part: Part, node: int, now: float) -> None:
        self._ledger.note_setback(part.task, codes.REROUTED)
        self._journeys.note(codes.REROUTE, part, node, now)

    def _list_new_parts(self) -> None:
        offloaded, listed = self._journeys.offloaded, self._listed
        if len(listed) > 2 * len(offloaded) or next(iter(offloaded), None) not in listed:
            self._by_node.clear()
            self._cut_short &= offloaded.keys()
            listed.clear()
        new = []
        for part in reversed(offloaded):
            if part in listed:
                break
            new.append(part)
        for place, part in enumerate(reversed(new), len(listed)):
            listed[part] = place
            self._list(part)

    def _list(self, part: Part) -> None:
        by_node, links = self._by_node, part.links
        by_node[part.host.node].append(part)
        for link in links[part.hop :] if part.hop > 0 else links:
            by_node[link.start].append(part)
