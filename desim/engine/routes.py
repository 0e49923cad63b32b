"""Shortest live paths, in hops. Ties go to the neighbour that comes first in the node order."""

from bisect import insort
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from operator import attrgetter
from typing import Any

import numpy as np

from .._plumbing.arrays import Array, Bools, Floats, Ints
from .links import FAR, Link, LinkTable, Route, route_along

Fault = tuple[int, ...]  # a node, or the two ends of a cable in order

_END = attrgetter("end")
_FEW_SERVERS = 24  # they have so few routes that each is soon known
_FEW_ROUTES = 200
_FEW_RAISES = 32


class LiveNetwork(dict[tuple[int, int], Route | None]):
    """The network with one set of faults. `live[start, end]` is a route, found on demand."""

    def __init__(
        self, table: LinkTable, alive: Bools, links: list[list[Link]], up: list[bool]
    ) -> None:
        self.alive, self.up = alive, up
        self.links = links  # the live ones that leave each node, in order of their ends
        self.tables: dict[Hashable, Any] = {}  # what the schedulers' view derives from this state
        self.may_have_split = True  # at the fault that led here
        self._table, self._servers, self.few = table, table.servers, table.few
        self._exact: dict[int, Array] = {}  # each node's distance, by server
        self._inherited: dict[int, Array] = {}  # lower bounds on those distances
        self._labels: dict[int, memoryview] = {}  # lower bounds that `_walk` has worked on

    def __missing__(self, ends: tuple[int, int]) -> Route | None:
        start, end = ends
        route = self[ends] = (
            route_along(self._walk(start, end)) if end >= 0 and self.connects(start, end) else None
        )
        return route

    def routes(self, starts: Sequence[int], ends: Sequence[int]) -> Iterable[Route | None]:
        """Many routes between servers. A negative end has none."""
        is_large = len(ends) >= _FEW_ROUTES and len(ends) > self._servers > _FEW_SERVERS
        if is_large and (routes := self._in_bulk(np.array(starts), np.array(ends))):
            return routes
        return map(self.__getitem__, zip(starts, ends))

    def _in_bulk(self, start: Ints, end: Ints) -> list[Route | None] | None:
        """None if too few of the routes have any links for that to pay."""
        wanted, end = end >= 0, np.where(end >= 0, end, start)
        island = np.array(self.island)
        wanted &= (island[start] == island[end]) & (island[start] >= 0)
        if np.count_nonzero(wanted & (start != end)) < self._servers:
            return None
        hops = np.where(wanted, self._distances[start, end], 0).astype(np.int64)
        routes: list[Route | None] = [*self._table.routes(self._steps, start, end, hops)]
        for index in np.flatnonzero(~wanted).tolist():
            routes[index] = None
        return routes

    def hops_from(self, servers: list[int]) -> Floats:
        """A row for each server, with its distance to every server. Infinite without a path."""
        hops: Ints = np.array(self._search(servers))[:, : self._servers]
        hops[[not self.up[server] for server in servers]] = FAR
        return np.where(hops < FAR, hops, np.inf)

    # Islands

    @cached_property
    def island(self) -> list[int]:
        """For each node, a label that it shares with the nodes that it reaches. -1 if down."""
        island = [-1] * len(self.links)
        for first, up in enumerate(self.up):
            if up and island[first] < 0:
                for ring in self._rings(first):
                    for node in ring:
                        island[node] = first
        return island

    def connects(self, start: int, end: int) -> bool:
        island = self.island
        return island[start] == island[end] >= 0

    def inherit(self, before: "LiveNetwork", fault: Fault) -> None:
        """Keep what still holds after one more fault, which shortens no path."""
        worked_on = {end: np.asarray(labels) for end, labels in before._labels.items()}
        self._inherited = before._inherited | before._exact | worked_on
        around = {link.end for link in before.links[fault[0]]} if len(fault) == 1 else set(fault)
        self.may_have_split = not self._joins(around)
        if not self.may_have_split:
            self.island = before.island.copy()
            if len(fault) == 1:
                self.island[fault[0]] = -1

    def _joins(self, nodes: set[int]) -> bool:
        """Whether these nodes reach each other, which a search around them soon shows."""
        for ring in self._rings(min(nodes)) if nodes else ():
            nodes = nodes - ring
            if not nodes:
                break
        return not nodes

    # Distances

    def _rings(self, start: int) -> Iterator[set[int]]:
        """The nodes that are 0, 1, 2... hops from `start`."""
        links, inner, ring = self.links, set[int](), {start}
        while ring:
            yield ring
            inner, ring = ring, {link.end for node in ring for link in links[node]} - ring - inner

    def _search(self, servers: list[int]) -> list[Array]:
        """Exact distances. Once more than a few are wanted, it is quicker to find them all."""
        if missing := [server for server in servers if server not in self._exact]:
            if len(self._exact) + len(missing) > self.few:
                return list(self._distances[servers])
            self._exact.update(zip(missing, self._table.distances_from(self.alive, missing)))
        return [self._exact[server] for server in servers]

    @cached_property
    def _distances(self) -> Array:
        distances = self._table.all_distances(self.alive)
        self._exact = dict(enumerate(distances))
        return distances

    @cached_property
    def _steps(self) -> Array:
        return self._table.first_steps(self.alive, self._distances.T)

    def _walk(self, start: int, end: int) -> list[Link]:
        """Descend the distances to `end`. Where a fault made one too low, raise it and back up."""
        if start == end:
            return []
        if end not in self._labels:
            known = self._inherited[end] if end in self._inherited else self._search([end])[0]
            self._labels[end] = self._exact.get(end, known).copy().data
        distance, links = self._labels[end], self.links
        path: list[Link] = []
        node, raised = start, 0
        while node != end:
            closer = distance[node] - 1
            for link in links[node]:
                if distance[link.end] == closer:
                    path.append(link)
                    node = link.end
                    break
            else:
                distance[node] = closer + 2
                if path:
                    node = path.pop().start
                if (raised := raised + 1) > _FEW_RAISES + len(links) // 4:  # the way round is long
                    for hops, ring in enumerate(self._rings(end)):
                        for other in ring:
                            distance[other] = hops
                    return self._walk(start, end)
        return path


class Network:
    """All links, and the part of them that is live now."""

    def __init__(self, nodes: int, servers: int, links: list[Link]) -> None:
        self._table = LinkTable(nodes, servers, links)
        leaving: list[list[Link]] = [[] for _ in range(nodes)]
        self._touching: dict[Fault, set[Link]] = {(node,): set() for node in range(nodes)}
        for link in sorted(links, key=_END):
            leaving[link.start].append(link)
            for fault in _faults_of(link):
                self._touching.setdefault(fault, set()).add(link)
        self._faults: frozenset[Fault] = frozenset()
        alive = np.ones(len(self._table.row), dtype=bool)
        self.live = LiveNetwork(self._table, alive, leaving, [True] * nodes)
        # A small network keeps coming back to the same few states.
        self._seen = {self._faults: self.live}
        self._states_to_keep = 10_000 // nodes**2

    def links_of(self, fault: Fault) -> set[Link]:
        return self._touching[fault]

    def set_fault(self, fault: Fault, broken: bool) -> None:
        before = self.live
        faults = self._faults = self._faults | {fault} if broken else self._faults - {fault}
        if faults in self._seen:
            self.live = self._seen[faults]
            self.live.may_have_split = True
            return
        alive, links, up = before.alive.copy(), before.links.copy(), before.up.copy()
        if len(fault) == 1:
            up[fault[0]] = not broken
        for link in self._touching[fault]:
            works = not broken and faults.isdisjoint(_faults_of(link))
            if works != alive.item(row := self._table.row[link]):
                alive[row] = works
                leaving = links[link.start] = links[link.start].copy()
                if works:
                    insort(leaving, link, key=_END)
                else:
                    leaving.remove(link)
        self.live = LiveNetwork(self._table, alive, links, up)
        if broken:
            self.live.inherit(before, fault)
        if len(self._seen) >= self._states_to_keep:
            for state in self._seen.values():
                state.tables.clear()  # they refer back to it, and would wait for the collector
            self._seen.clear()
        self._seen[faults] = self.live


def _faults_of(link: Link) -> tuple[Fault, ...]:
    """Any of these takes `link` down."""
    a, b = link.start, link.end
    return (a,), (b,), (a, b) if a < b else (b, a)
