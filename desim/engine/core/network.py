"""All nodes and links, which of them are down, and the transfers that are crossing them."""

from typing import Final, TypeAlias, final

from librt.vecs import vec
from mypy_extensions import i64

from .agenda import Agenda
from .log import EventLog
from .node import Link, Node, Processor
from .roster import Roster
from .router import Router, Wiring

Fault: TypeAlias = tuple[int, ...]  # a node, or the two ends of a cable in order


@final
class Network:
    """`router` is replaced whenever something goes down or comes back."""

    def __init__(
        self,
        agenda: Agenda,
        log: EventLog | None,
        nodes: list[Node],
        wiring: Wiring,
        reserved: bool,
    ) -> None:
        self.agenda: Final = agenda
        self.log: Final = log
        self.nodes: Final = nodes
        self.wiring: Final = wiring
        self.reserved: Final = reserved  # whether any resource wants to be
        self.transfers: Final = Roster()
        self.refits: i64 = 0  # how often a capacity has been changed
        self._faults: Final[set[Fault]] = set()
        up, alive = vec[bool]([True] * wiring.size), vec[bool]([True] * len(wiring.links))
        self.router = Router(wiring, up, alive, 0)
        # A small network keeps coming back to the same few states.
        self._routers: Final[dict[frozenset[Fault], Router]] = {frozenset(): self.router}
        self._routers_to_keep: Final = 10_000 // wiring.size**2

    def processor(self, node: i64) -> Processor:
        processor = self.nodes[node].processor
        assert processor is not None
        return processor

    def cell(self, node: i64) -> Link:
        cell = self.nodes[node].cell
        assert cell is not None
        return cell

    def set_fault(self, fault: Fault, broken: bool) -> None:
        if broken:
            self._faults.add(fault)
        else:
            self._faults.remove(fault)
        before, state = self.router, frozenset(self._faults if self._routers_to_keep else ())
        if self._routers_to_keep and state in self._routers:
            self.router = self._routers[state]
            return
        self.router = self._router_after(fault)
        if broken:
            before.hand_on(self.router)
        if len(self._routers) >= self._routers_to_keep:
            self._forget_derived()
            self._routers.clear()
        self._routers[state] = self.router

    def note_refit(self) -> None:
        """A capacity has changed, so what plugins have worked out from the old one is void."""
        self.refits += 1
        self._forget_derived()

    def _forget_derived(self) -> None:
        for router in self._routers.values():
            router.derived = None

    def _router_after(self, fault: Fault) -> Router:
        wiring, faults, node = self.wiring, self._faults, fault[0]
        up, alive = self.router.up[:], self.router.alive[:]
        up[node] = (node,) not in faults
        for row in range(wiring.first[node], wiring.first[node + 1]):
            end: int = wiring.ends[row]
            works = up[node] and up[end] and (min(node, end), max(node, end)) not in faults
            alive[row] = alive[wiring.row(end, node)] = works
        return Router(wiring, up, alive, len(faults))
