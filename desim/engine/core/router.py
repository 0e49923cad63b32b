"""The cheapest live routes. Ties go to the neighbour that comes first in the order of the nodes."""

from typing import Final, final

from librt.vecs import append, pop, vec
from mypy_extensions import i32, i64

from ..._plumbing.stopping import heed_signals
from .node import Link
from .search import FAR, Distances, Search
from .wiring import Wiring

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
class Router:
    """Routes through the network with one set of faults. Each is found when it is first wanted."""

    def __init__(
        self, wiring: Wiring, search: Search, up: vec[bool], alive: vec[bool], faults: i64
    ) -> None:
        self.wiring: Final = wiring
        self._search: Final = search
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
            radius: i64 = 0
            least: i32 = FAR
            found = -1
            while found < 0 and radius <= FAR:
                known = self.within(start, radius)
                for row in range(len(known.nodes)):
                    if known.nodes[row] < among and known.to_end[row] < least:
                        found, least = known.nodes[row], known.to_end[row]
                radius = known.radius + 1
            self._nearest[start] = found
        return found

    def distance(self, start: i64, end: i64) -> i32:
        """The cost of the route, or FAR. It is quickest for many ends and few starts."""
        return self._distances_as_far_as(start, end)[end]

    def distances(self, end: i64) -> vec[i32]:
        """That of each node's route to `end`."""
        return self.within(end, FAR).to_end

    def within(self, end: i64, radius: i64) -> Distances:
        """The exact distances to `end`, as far as `radius` or further.

        Most routes are short, and all distances of a large plant would take too much memory.
        """
        known = self._distances.get(end)
        if known is not None and known.faults == self._faults:
            if known.radius >= radius:
                return known
            radius = max(radius, 2 * known.radius)
        radius, found = max(radius, 2 * i64(self.wiring.cheapest_hop)), None
        if radius < FAR and self.up[end]:
            found = self._search.within(end, radius, self.alive, self._faults)
        if found is None:
            found = self._search.everywhere(end, self.up[end], self.alive, self._faults)
        self._distances[end] = found
        return found

    def _distances_as_far_as(self, end: i64, node: i64) -> vec[i32]:
        radius: i64 = 0
        while True:
            known = self.within(end, radius)
            distance = self._search.by_node(known)
            if known.radius == FAR or distance[node] < FAR:
                return distance
            radius = known.radius + 1

    def _walk(self, start: i64, end: i64) -> vec[Link]:
        """Descend the distances to `end`. Where a fault made one too low, raise it and back up."""
        if start == end:
            return vec[Link]()
        known = self._distances.get(end)
        if known is not None and known.radius == FAR:
            distance = known.to_end
        else:
            distance = self._distances_as_far_as(end, start)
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
                    self.within(end, FAR)
                    return self._walk(start, end)
        return links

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
