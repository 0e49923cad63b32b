"""The router of the present faults, and those of states that may come again."""

from typing import Final, TypeAlias, final

from librt.vecs import vec

from .router import Router
from .search import Search
from .wiring import Wiring

Fault: TypeAlias = tuple[int, ...]  # a node, or the two ends of a cable in order


@final
class Routers:
    def __init__(self, wiring: Wiring) -> None:
        self._wiring: Final = wiring
        self._search: Final = Search(wiring)
        self.faults: Final[set[Fault]] = set()
        up, alive = vec[bool]([True] * wiring.size), vec[bool]([True] * len(wiring.links))
        self.as_built = self.present = Router(wiring, self._search, up, alive, 0)
        # A small network keeps coming back to the same few states.
        self._known: Final[dict[frozenset[Fault], Router]] = {frozenset(): self.present}
        self._to_keep: Final = 10_000 // wiring.size**2

    def set_fault(self, fault: Fault, broken: bool) -> None:
        if broken == (fault in self.faults):
            return
        if broken:
            self.faults.add(fault)
        else:
            self.faults.remove(fault)
        before, state = self.present, frozenset(self.faults if self._to_keep else ())
        if self._to_keep and state in self._known:
            self.present = self._known[state]
            return
        self.present = self._router_after(fault)
        if broken:
            before.hand_on(self.present)
        if len(self._known) >= self._to_keep:
            self.forget_derived()
            self._known.clear()
        self._known[state] = self.present

    def forget_derived(self) -> None:
        for router in self._known.values():
            router.derived = None

    def forget_routes(self) -> None:
        """The links' costs have changed."""
        built, present, wiring = self.as_built, self.present, self._wiring
        self.as_built = Router(wiring, self._search, built.up, built.alive, 0)
        self.present = Router(wiring, self._search, present.up, present.alive, len(self.faults))
        self._known.clear()
        self._known[frozenset(self.faults if self._to_keep else ())] = self.present

    def _router_after(self, fault: Fault) -> Router:
        wiring, faults, node = self._wiring, self.faults, fault[0]
        up, alive = self.present.up[:], self.present.alive[:]
        up[node] = (node,) not in faults
        for row in range(wiring.first[node], wiring.first[node + 1]):
            end: int = wiring.ends[row]
            works = up[node] and up[end] and (min(node, end), max(node, end)) not in faults
            alive[row] = alive[wiring.row(end, node)] = works
        return Router(wiring, self._search, up, alive, len(faults))
