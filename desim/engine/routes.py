"""Shortest live paths, in hops. Ties go to the neighbour that comes first in the node order."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

import networkx as nx
import numpy as np

from ..arrays import Floats, Ints
from .resource import Resource

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_FAR = 1 << 20
_NODES_WORTH_SCIPY = 24  # in a smaller network, SciPy's import and set-up don't pay


class Link:
    """One direction of a cable."""

    __slots__ = ("end", "latency_s", "resource", "seconds_per_bit", "start")

    def __init__(
        self, start: int, end: int, rate_bps: float, latency_s: float, resource: Resource | None
    ) -> None:
        self.start, self.end = start, end
        self.seconds_per_bit, self.latency_s = 1 / rate_bps, latency_s
        self.resource = resource  # None if transfers don't contend


class Route:
    __slots__ = ("end", "hops", "is_shared", "latency_s", "links", "nodes", "seconds_per_bit")

    def __init__(self, start: int, links: list[Link]) -> None:
        nodes = [start]
        seconds_per_bit = latency_s = 0.0
        for link in links:
            nodes.append(link.end)
            seconds_per_bit += link.seconds_per_bit
            latency_s += link.latency_s
        self.nodes, self.links, self.hops, self.end = nodes, links, len(links), nodes[-1]
        self.seconds_per_bit, self.latency_s = seconds_per_bit, latency_s
        self.is_shared = bool(links and links[0].resource)


Fault = tuple[int, ...]  # a node, or the two ends of a cable in order


class LiveNetwork(dict[tuple[int, int], Route | None]):
    """The network with one set of faults. `live[start, end]` is a route, found on demand."""

    def __init__(
        self, links: list[dict[int, Link]], faults: frozenset[Fault], servers: int
    ) -> None:
        self.faults = faults
        self.links = links  # the live ones that leave each node, by their ends in order
        self.tables: dict[str, object] = {}  # whatever the schedulers' view derives from this state
        self._servers = servers
        self._exact: dict[int, Floats] = {}
        self._labels: dict[int, list[int]] = {}
        self._inherited: dict[int, list[int]] = {}

    def inherit(self, before: "LiveNetwork") -> None:
        """A new fault shortens no path, so the old distances are lower bounds to start from."""
        self._inherited = before._inherited | before._labels

    @cached_property
    def islands(self) -> int:
        return len(set(self.island) - {-1})

    @cached_property
    def island(self) -> list[int]:
        """For each node, a label that it shares with the nodes that it reaches. -1 if down."""
        island = [-1] * len(self.links)
        for first in range(len(island)):
            if island[first] < 0 and (first,) not in self.faults:
                island[first] = first
                members = [first]
                for node in members:
                    for neighbour in self.links[node]:
                        if island[neighbour] < 0:
                            island[neighbour] = first
                            members.append(neighbour)
        return island

    def connects(self, start: int, end: int) -> bool:
        return self.island[start] == self.island[end] >= 0

    def __missing__(self, ends: tuple[int, int]) -> Route | None:
        start, end = ends
        island = self.island
        route = self[ends] = (
            Route(start, self._walk(start, end)) if island[start] == island[end] >= 0 else None
        )
        return route

    def prepare(self, ends: Iterable[int]) -> None:
        """Work out the distances to many nodes in one go."""
        if len(self._labels) < self._servers:
            known = self._labels.keys() | self._inherited.keys()
            self._label([end for end in set(ends) - known if end >= 0 and self.island[end] >= 0])

    def hops_from(self, starts: list[int]) -> Floats:
        """A row of exact distances for each start, infinite where there is no live path."""
        if missing := [start for start in starts if start not in self._exact]:
            self._exact.update(zip(missing, self._search(missing), strict=True))
        return np.array([self._exact[start] for start in starts])

    def _search(self, starts: list[int]) -> Floats:
        if len(self.links) >= _NODES_WORTH_SCIPY:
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
            closer, onward = distance[node] - 1, links[node]
            for neighbour in onward:
                if distance[neighbour] == closer:
                    path.append(onward[neighbour])
                    node = neighbour
                    break
            else:
                distance[node] = 1 + min(map(distance.__getitem__, onward))
                if path:
                    node = path.pop().start
        return path

    @cached_property
    def _graph(self) -> "nx.DiGraph[int]":
        graph: nx.DiGraph[int] = nx.DiGraph()
        graph.add_nodes_from(range(len(self.links)))
        graph.add_edges_from(
            (link.start, link.end) for links in self.links for link in links.values()
        )
        return graph

    @cached_property
    def _matrix(self) -> "csr_array":
        from scipy.sparse import csr_array

        ends = np.array([end for links in self.links for end in links], dtype=np.int32)
        offsets = np.cumsum([0, *map(len, self.links)], dtype=np.int32)
        return csr_array((np.ones(len(ends)), ends, offsets), shape=(len(self.links),) * 2)


class Network:
    """All links, and the part of them that is live now."""

    def __init__(self, nodes: int, servers: int, links: Iterable[Link]) -> None:
        self._servers = servers
        self._all: list[dict[int, Link]] = [{} for _ in range(nodes)]
        for link in sorted(links, key=lambda link: link.end):
            self._all[link.start][link.end] = link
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
        neighbours = self._all[fault[0]] if len(fault) == 1 else ()
        for node in (*fault, *neighbours):
            links[node] = {
                end: link for end, link in self._all[node].items() if _is_live(link, faults)
            }
        self.live = LiveNetwork(links, faults, self._servers)
        if broken:
            self.live.inherit(before)
        if len(self._seen) >= self._states_to_keep:
            for state in self._seen.values():
                state.tables.clear()  # they refer back to it, and would wait for the collector
            self._seen.clear()
        self._seen[faults] = self.live


def _is_live(link: Link, faults: frozenset[Fault]) -> bool:
    a, b = link.start, link.end
    return faults.isdisjoint(((a,), (b,), (a, b), (b, a)))
