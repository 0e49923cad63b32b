"""All nodes and links, which of them are down, and the transfers that are crossing them."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from .agenda import Agenda
from .endpoint import Handover
from .log import EventLog
from .node import DOWN, DRAINING, UP, Link, Node, Processor
from .router import Route, Router
from .routers import Fault, Routers
from .traffic import Traffic
from .wiring import Wiring


@final
class Network:
    """`router` is for new work. It is replaced whenever something goes down or comes back."""

    def __init__(
        self,
        agenda: Agenda,
        log: EventLog | None,
        nodes: list[Node],
        servers: i64,
        wiring: Wiring,
        reserved: bool,
        handover: Handover,
    ) -> None:
        self.agenda: Final = agenda
        self.log: Final = log
        self.nodes: Final = vec[Node](nodes)
        self.servers: Final = servers  # they are the first nodes
        self.wiring: Final = wiring
        self.reserved: Final = reserved  # whether any resource wants to be
        self.handover: Final = handover
        self.transfers: Final = Traffic()
        self.refits: i64 = 0  # how often a capacity has been changed
        self.is_as_built = True  # until the first outage
        self._faults: i64 = 0
        self._planned: Final = Routers(wiring)
        self._actual = self._planned  # once anything has drained, one in which that is up
        self.router: Router = self._planned.present
        islands = {self.router.island(n) for n in range(wiring.size) if wiring.relays[n]}
        self.is_in_pieces: Final = len(islands) > 1  # as built, whatever the cloud joins

    def processor(self, node: i64) -> Processor:
        processor = self.nodes[node].processor
        assert processor is not None
        return processor

    def cell(self, node: i64) -> Link:
        cell = self.nodes[node].cell
        assert cell is not None
        return cell

    def links_between(self, a: i64, b: i64) -> list[Link]:
        """Both directions of the cable from `a` to the higher node `b`, if there is one."""
        wiring = self.wiring
        if b >= wiring.size:
            cable = self.nodes[b].cable
            return [cable.inward, cable.outward] if cable and cable.outward.end == a else []
        row = wiring.row(a, b)
        return [wiring.links[row], wiring.links[wiring.row(b, a)]] if row >= 0 else []

    # Routes

    def is_whole(self) -> bool:
        """Whether nothing is down or draining now, and all of the site's nodes reach each other."""
        return not (self._faults or self.is_in_pieces)

    def home_of(self, gateway: i64) -> i64:
        """The gateway if it is a server, or else the nearest that is live, or the nearest."""
        if gateway < self.servers:
            return gateway
        home = self.router.nearest(gateway, self.servers)
        return home if home >= 0 else max(self._planned.as_built.nearest(gateway, self.servers), 0)

    def still_connects(self, start: i64, end: i64) -> bool:
        """Whether there is a route for work that is under way, which may use what is draining."""
        return self._actual.present.connects(start, end)

    def onward_route(self, start: i64, end: i64) -> Route | None:
        """That route."""
        route = self.router.route(start, end)
        return self._actual.present.route(start, end) if route is None else route

    def route_as_built(self, start: i64, end: i64) -> Route | None:
        return self._planned.as_built.route(start, end)

    def latency_s(self, start: i64, end: i64) -> float:
        """Along the onward route or, if there is none, along the one that was built."""
        if start == end:
            return 0.0
        route = self.onward_route(start, end)
        if route is None:
            route = self.route_as_built(start, end)
        return 0.0 if route is None else route.latency_s

    # Changes

    def set_state(self, fault: Fault, before: i64, state: i64) -> None:
        self._faults += (1 if before == UP else 0) - (1 if state == UP else 0)
        self.is_as_built, last = False, self.nodes[fault[-1]]
        if len(fault) == 1:
            last.set_state(state, self.agenda.now)
        elif last.cable is not None:
            last.cable.state = state
        if last.index >= self.wiring.size:
            return
        if state == DRAINING and self._actual is self._planned:
            self._actual = Routers(self.wiring)
            for earlier in self._planned.faults:
                self._actual.set_fault(earlier, True)
        self._actual.set_fault(fault, state == DOWN)
        self._planned.set_fault(fault, state != UP)
        self.router = self._planned.present

    def note_new_rates(self) -> None:
        if self.wiring.weigh():
            self._actual.forget_routes()
            self._planned.forget_routes()
            self.router = self._planned.present

    def note_refit(self) -> None:
        """A capacity has changed, so what plugins have worked out from the old one is void."""
        self.refits += 1
        self._planned.forget_derived()
