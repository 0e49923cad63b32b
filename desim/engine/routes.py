"""Shortest live paths, in hops. Ties go to the neighbour that comes first in the node order."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import networkx as nx
import numpy as np

from ..arrays import Floats, Ints
from .resource import Resource

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_FAR = 1 << 20
_NODES_WORTH_SCIPY = 256  # below this many nodes to visit, SciPy's import and set-up don't pay


class Link:
    """One direction of a cable."""

    __slots__ = ("end", "latency_s", "resource", "seconds_per_bit", "start")

    def __init__(
        self, start: int, end: int, rate_bps: float, latency_s: float, resource: Resource | None
    ) -> None:
        self.start, self.end = start, end
        self.seconds_per_bit, self.latency_s = 1 / rate_bps, latency_s
        self.resource = resource  # None if transfers don't contend


class Route(NamedTuple):
    nodes: tuple[int, ...]
    links: tuple[Link, ...]
    seconds_per_bit: float
    latency_s: float

    @classmethod
    def along(cls, start: int, links: Iterable[Link]) -> "Route":
        links = tuple(links)
        nodes = [start]
        seconds_per_bit = latency_s = 0.0
        for link in links:
            nodes.append(link.end)
            seconds_per_bit += link.seconds_per_bit
            latency_s += link.latency_s
        return cls(tuple(nodes), links, seconds_per_bit, latency_s)


Fault = tuple[int, ...]  # a node, or the two ends of a cable in order


class LiveNetwork:
    """The network with one set of faults. All that it knows is worked out on demand."""

    def __init__(self, links: list[list[Link]], faults: frozenset[Fault], servers: int) -> None:
        self.faults = faults
        self.links = links  # the live ones that leave each node
        self.routes: dict[tuple[int, int], Route | None] = {}
        self.tables: dict[str, object] = {}  # whatever the schedulers' view derives from this state
        self._servers = servers
        self._labels: dict[int, list[int]] = {}
        self._inherited: dict[int, list[int]] = {}

    def inherit(self, before: "LiveNetwork") -> None:
        """A new fault shortens no path, so the old distances are lower bounds to start from."""
        self._inherited = before._inherited | before._labels

    @cached_property
    def island(self) -> list[int]:
        """For each node, a label that it shares with the nodes that it reaches. -1 if down."""
        island = [-1] * len(self.links)
        for first in range(len(island)):
            if island[first] < 0 and (first,) not in self.faults:
                island[first] = first
                members = [first]
                for node in members:
                    for link in self.links[node]:
                        if island[link.end] < 0:
                            island[link.end] = first
                            members.append(link.end)
        return island

    def connects(self, start: int, end: int) -> bool:
        return self.island[start] == self.island[end] >= 0

    def route(self, start: int, end: int) -> Route | None:
        try:
            return self.routes[start, end]
        except KeyError:
            route = (
                Route.along(start, self._walk(start, end)) if self.connects(start, end) else None
            )
            self.routes[start, end] = route
            return route

    def prepare(self, ends: Iterable[int]) -> None:
        """Work out the distances to many nodes in one go."""
        if len(self._labels) < self._servers:
            known = self._labels.keys() | self._inherited.keys()
            self._label([end for end in set(ends) - known if end >= 0 and self.island[end] >= 0])

    def hops_from(self, starts: list[int]) -> Floats:
        """A row of exact distances for each start, infinite where there is no live path."""
        if len(starts) * len(self.links) >= _NODES_WORTH_SCIPY:
            from scipy.sparse.csgraph import dijkstra

            hops: Floats = dijkstra(self._matrix, indices=starts, unweighted=True)
        else:
            hops = np.full((len(starts), len(self.links)), np.inf)
            for row, start in zip(hops, starts, strict=True):
                reached = nx.single_source_shortest_path_length(self._graph, start)
                row[list(reached)] = list(reached.values())
        hops[np.array(self.island)[starts] < 0] = np.inf
        return hops

    def _label(self, ends: list[int]) -> None:
        if ends:
            rows: Ints = np.minimum(self.hops_from(ends), _FAR).astype(np.int64)
            self._labels.update(zip(ends, rows.tolist(), strict=True))

    def _walk(self, start: int, end: int) -> list[Link]:
        """Descend the distances to `end`. Where a fault made one too low, raise it and back up."""
        if start == end:
            return []
        if end not in self._labels:
            if end in self._inherited:
                self._labels[end] = self._inherited[end].copy()
            else:
                self._label([end])
        distance, links = self._labels[end], self.links
        path: list[Link] = []
        node = start
        while node != end:
            closer = distance[node] - 1
            for link in links[node]:
                if distance[link.end] == closer:
                    path.append(link)
                    node = link.end
                    break
            else:
                distance[node] = 1 + min([distance[link.end] for link in links[node]])
                if path:
                    node = path.pop().start
        return path

    @cached_property
    def _graph(self) -> "nx.DiGraph[int]":
        graph: nx.DiGraph[int] = nx.DiGraph()
        graph.add_nodes_from(range(len(self.links)))
        graph.add_edges_from((link.start, link.end) for links in self.links for link in links)
        return graph

    @cached_property
    def _matrix(self) -> "csr_array":
        from scipy.sparse import csr_array

        ends = np.array([link.end for links in self.links for link in links], dtype=np.int32)
        offsets = np.cumsum([0, *map(len, self.links)], dtype=np.int32)
        return csr_array((np.ones(len(ends)), ends, offsets), shape=(len(self.links),) * 2)


class Network:
    """All links, and the part of them that is live now."""

    def __init__(self, nodes: int, servers: int, links: Iterable[Link]) -> None:
        self._servers = servers
        self._all: list[list[Link]] = [[] for _ in range(nodes)]
        for link in sorted(links, key=lambda link: link.end):
            self._all[link.start].append(link)
        self.live = LiveNetwork(self._all, frozenset(), servers)
        # A small network keeps coming back to the same few states.
        self._seen = {self.live.faults: self.live}
        self._states_to_keep = 10_000 // nodes**2

    def set_fault(self, fault: Fault, broken: bool) -> None:
        before = self.live
        faults = before.faults | {fault} if broken else before.faults - {fault}
        if faults in self._seen:
            self.live = self._seen[faults]
            return
        links = before.links.copy()
        neighbours = [link.end for link in self._all[fault[0]]] if len(fault) == 1 else []
        for node in (*fault, *neighbours):
            links[node] = [link for link in self._all[node] if _is_live(link, faults)]
        self.live = LiveNetwork(links, faults, self._servers)
        if broken:
            self.live.inherit(before)
        if len(self._seen) >= self._states_to_keep:
            self._seen.clear()
        self._seen[faults] = self.live


def _is_live(link: Link, faults: frozenset[Fault]) -> bool:
    a, b = link.start, link.end
    return faults.isdisjoint(((a,), (b,), (a, b), (b, a)))
