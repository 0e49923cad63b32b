"""The wired network as it was built, in the flat form that searches need."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i32, i64

from .costs import link_costs
from .node import Link, Node


@final
class Wiring:
    """The links that leave a node are the rows from its `first`.

    Each link has a whole, positive cost, which is the same in both directions: the time that
    `typical_bits` take on it, or without those one hop. Devices and their cables aren't part of it.
    """

    def __init__(self, nodes: list[Node], links: list[Link], typical_bits: float | None) -> None:
        order = sorted(range(len(links)), key=lambda row: (links[row].start, links[row].end))
        self.size: Final[i64] = len(nodes)
        self.relays: Final = vec[bool]([node.relays for node in nodes])
        self.links: Final = vec[Link]([links[row] for row in order])
        self.ends: Final = vec[i64]([link.end for link in self.links])
        self.costs = vec[i32]([1] * len(links))
        self.cheapest_hop: i32 = 1  # between relaying nodes
        self.dearest_hop: i32 = 1
        self.hops_cost_alike = True
        self._typical_bits: Final = typical_bits
        self.first: Final = vec[i64]([0] * (len(nodes) + 1))
        for link in links:
            self.first[link.start + 1] += 1
        for node in range(len(nodes)):
            self.first[node + 1] += self.first[node]
        self.weigh()

    def weigh(self) -> bool:
        """Work out the costs from the present rates. Whether they have changed."""
        links, relays, bits = list(self.links), self.relays, self._typical_bits
        inner = [row for row, link in enumerate(links) if relays[link.start] and relays[link.end]]
        if bits is None or not inner:  # there is nothing to choose between
            return False
        before, costs = list(self.costs), link_costs(links, bits, self.size)
        self.costs = vec[i32](costs)
        hops = {costs[row] for row in inner}
        self.cheapest_hop, self.dearest_hop = min(hops), max(hops)
        self.hops_cost_alike = len(hops) == 1
        return list(self.costs) != before

    def row(self, start: i64, end: i64) -> i64:
        """The row of the link from `start` to `end`, or -1."""
        low, high = self.first[start], self.first[start + 1]
        while low < high:
            middle = (low + high) >> 1
            if self.ends[middle] == end:
                return middle
            if self.ends[middle] < end:
                low = middle + 1
            else:
                high = middle
        return -1
