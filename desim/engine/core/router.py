"""The cheapest live routes. Ties go to the neighbour that comes first in the order of the nodes."""

from typing import Final, final

from librt.vecs import append, pop, vec
from mypy_extensions import i32, i64

from ..._plumbing.stopping import heed_signals
from .costs import link_costs
from .node import Link, Node

FAR: Final = 1 << 30  # the distance to a node that is down or cut off
_UNREACHED: Final = -1
_ROUTES_TO_KEEP: Final = 50_000


@final
class Route:
    """The links from one node to another, in order."""

    def __init__(self, links: vec[Link]) -> None:
        self.links: Final = links
        latency_s = 0.0
        for link in links:
            latency_s += link.latency_s
        self.latency_s: Final = latency_s

    def rate_bps(self) -> float:
        """That of one link which would take as long."""
        return self.links[0].rate_bps if len(self.links) == 1 else 1 / self.seconds_per_bit()

    def seconds_per_bit(self) -> float:
        total = 0.0
        for link in self.links:
            total += link.seconds_per_bit
        return total


@final
class Wiring:
    """The wired network as it was built. The links that leave a node are the rows from its `first`.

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
        self.dearest_hop: i32 = 1  # between relaying nodes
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
        self.dearest_hop, self.hops_cost_alike = max(hops), len(hops) == 1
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


@final
class Distances:
    """Each node's distance to one end. After a further fault they are only lower bounds."""

    def __init__(self, to_end: vec[i32], faults: i64) -> None:
        self.to_end: Final = to_end
        self.faults: Final = faults  # how many there were when these were exact


@final
class Router:
    """Routes through the network with one set of faults. Each is found when it is first wanted."""

    def __init__(self, wiring: Wiring, up: vec[bool], alive: vec[bool], faults: i64) -> None:
        self.wiring: Final = wiring
        self.up: Final = up  # by node
        self.alive: Final = alive  # by row
        self.derived: object = None  # what plugins' view has worked out from this state
        self._faults: Final = faults
        self._islands = vec[i64]()
        self._distances: dict[int, Distances] = {}
        self._routes: dict[int, Route] = {}
        self._nearest: Final[dict[int, int]] = {}

    def hand_on(self, successor: "Router") -> None:
        """Give the distances to the router that has one more fault, which shortens no route."""
        if not successor._distances:
            successor._distances, self._distances = self._distances, {}

    def island(self, node: i64) -> i64:
        """A label that a relaying node shares with those that it reaches, or -1 if it is down."""
        if not len(self._islands):
            self._label_islands()
        return self._islands[node]

    def connects(self, start: i64, end: i64) -> bool:
        wiring = self.wiring
        if not wiring.relays[start]:
            return self.up[start] if start == end else self.connects(end, start)
        island = self.island(start)
        if wiring.relays[end] or island == _UNREACHED:
            return island != _UNREACHED and island == self._islands[end]
        for row in range(wiring.first[end], wiring.first[end + 1]):
            if self.alive[row] and self._islands[wiring.ends[row]] == island:
                return True
        return False

    def route(self, start: i64, end: i64) -> Route | None:
        key = start * self.wiring.size + end
        route = self._routes.get(key)
        if route is None and self.connects(start, end):
            if len(self._routes) > _ROUTES_TO_KEEP:
                self._routes.clear()
                heed_signals()
            route = self._routes[key] = Route(self._walk(start, end))
        return route

    def nearest(self, start: i64, among: i64) -> i64:
        """The nearest of the nodes that come before `among`, or -1 if none can be reached."""
        found = self._nearest.get(start)
        if found is None:
            distances, found = self.distances(start), -1
            least: i32 = FAR
            for node in range(among):
                if distances[node] < least:
                    found, least = node, distances[node]
            self._nearest[start] = found
        return found

    def distances(self, end: i64) -> vec[i32]:
        """The cost of each node's route to `end`, or FAR."""
        known = self._distances.get(end)
        if known is None or known.faults != self._faults:
            return self._search(end)
        return known.to_end

    def _walk(self, start: i64, end: i64) -> vec[Link]:
        """Descend the distances to `end`. Where a fault made one too low, raise it and back up."""
        if start == end:
            return vec[Link]()
        known = self._distances.get(end)
        distance = self._search(end) if known is None else known.to_end
        wiring, alive = self.wiring, self.alive
        first, ends, costs, relays = wiring.first, wiring.ends, wiring.costs, wiring.relays
        links, node, patience = vec[Link](capacity=8), start, 32 + wiring.size // 4
        while node != end:
            least: i32 = FAR
            for row in range(first[node], first[node + 1]):
                neighbour = ends[row]
                through = costs[row] + distance[neighbour]
                if through < least and alive[row] and (relays[neighbour] or neighbour == end):
                    least = through
                    if through == distance[node]:
                        links, node = append(links, wiring.links[row]), neighbour
                        break
            else:
                distance[node] = least
                if len(links):
                    links, last = pop(links)
                    node = last.start
                patience -= 1
                if not patience:  # the way round is long, and a new search is quicker
                    self._search(end)
                    return self._walk(start, end)
        return links

    def _search(self, end: i64) -> vec[i32]:
        """Spread outward from `end`, visiting a node again if a cheaper way to it turns up."""
        heed_signals()
        wiring, alive = self.wiring, self.alive
        first, ends, costs, relays = wiring.first, wiring.ends, wiring.costs, wiring.relays
        distance = vec[i32]([FAR] * wiring.size)
        is_queued = vec[bool]([False] * wiring.size)
        queue = vec[i64](capacity=wiring.size)
        if self.up[end]:
            distance[end], queue = 0, append(queue, end)
        visited: i64 = 0
        while visited < len(queue):
            node = queue[visited]
            visited += 1
            is_queued[node] = False
            own = distance[node]
            for row in range(first[node], first[node + 1]):
                neighbour = ends[row]
                through = own + costs[row]
                if through < distance[neighbour] and alive[row]:
                    distance[neighbour] = through
                    if relays[neighbour] and not is_queued[neighbour]:
                        is_queued[neighbour], queue = True, append(queue, neighbour)
        self._distances[end] = Distances(distance, self._faults)
        return distance

    def _label_islands(self) -> None:
        wiring = self.wiring
        islands = self._islands = vec[i64]([_UNREACHED] * wiring.size)
        stack = vec[i64]()
        for label in range(wiring.size):
            if islands[label] == _UNREACHED and self.up[label] and wiring.relays[label]:
                islands[label], stack = label, append(stack, label)
            while len(stack):
                stack, node = pop(stack)
                for row in range(wiring.first[node], wiring.first[node + 1]):
                    end = wiring.ends[row]
                    if islands[end] == _UNREACHED and self.alive[row] and wiring.relays[end]:
                        islands[end], stack = label, append(stack, end)
