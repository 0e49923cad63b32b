"""Links, and searches over all of them at once. Distances are in hops."""

import math
from collections.abc import Iterable

import networkx as nx
import numpy as np

from .._plumbing.arrays import Array, Bools, Ints
from .resource import Resource

FAR = np.iinfo(np.int32).max // 2  # the distance to a node that is down or cut off
_SIDE_BY_SIDE = 1024  # searches, few enough for their bits to stay in the cache


class Link:
    """One direction of a cable."""

    __slots__ = ("end", "latency_s", "resource", "seconds_per_bit", "start")

    def __init__(
        self, start: int, end: int, rate_bps: float, latency_s: float, resource: Resource | None
    ) -> None:
        self.start, self.end = start, end
        self.seconds_per_bit, self.latency_s = 1 / rate_bps, latency_s
        self.resource = resource  # None if transfers don't contend


# Its links, their seconds for each bit and their latency. A tuple is the quickest to make in bulk.
Route = tuple[list[Link], float, float]


def route_along(links: list[Link]) -> Route:
    seconds_per_bit = latency_s = 0.0
    for link in links:
        seconds_per_bit += link.seconds_per_bit
        latency_s += link.latency_s
    return links, seconds_per_bit, latency_s


class LinkTable:
    """All links as columns, in order of their starts and then of their ends.

    Each node's last link is a loop, so that no node has none. `alive` marks the links to be used.
    """

    def __init__(self, nodes: int, servers: int, links: Iterable[Link]) -> None:
        loops = [Link(node, node, 1, 0, None) for node in range(nodes)]
        ordered = self._links = [*sorted(links, key=lambda link: link.end), *loops]
        ordered.sort(key=lambda link: link.start)
        self.row = {link: row for row, link in enumerate(ordered)}
        self._start = np.array([link.start for link in ordered])
        self._end = np.array([link.end for link in ordered])
        self._seconds_per_bit = np.array([link.seconds_per_bit for link in ordered])
        self._latency_s = np.array([link.latency_s for link in ordered])
        self._first = np.searchsorted(self._start, np.arange(nodes))
        rank = np.arange(len(ordered)) - self._first[self._start]
        rank[self._start == self._end] = -1
        self._by_rank = [np.flatnonzero(rank == each) for each in range(rank.max() + 1)]

        self.servers = servers
        # What the search from all servers costs, in searches from one. Both are in nanoseconds.
        each_hop = 12_000 + 1.5 * len(ordered) * math.ceil(servers / 64)
        searches = (1.5 * _depth(ordered) * each_hop + 4 * nodes * servers) / (100_000 + 80 * nodes)
        self._is_compact = searches < servers
        self.few = int(searches / 4)  # so many are worth making one at a time

    def distances_from(self, alive: Bools, servers: list[int]) -> Array:
        """[server, node], for some servers."""
        from scipy.sparse import csr_array  # importing it takes longer than a small run
        from scipy.sparse.csgraph import dijkstra

        ends = np.where(alive, self._end, self._start).astype(np.int32)
        offsets = np.append(self._first, len(ends)).astype(np.int32)
        graph = csr_array((np.ones(len(ends)), ends, offsets), shape=(len(self._first),) * 2)
        hops: Array = dijkstra(graph, indices=servers, unweighted=True)
        return np.minimum(hops, FAR, out=hops).astype(np.int32)

    def all_distances(self, alive: Bools) -> Array:
        """[server, node], for all servers."""
        if not self._is_compact:
            return self.distances_from(alive, list(range(self.servers)))
        distances = np.empty((self.servers, len(self._first)), dtype=np.int32)
        for first in range(0, self.servers, _SIDE_BY_SIDE):
            rows = distances[first : first + _SIDE_BY_SIDE]
            rows[:] = self._search_side_by_side(alive, first, len(rows)).T
        return distances

    def _search_side_by_side(self, alive: Bools, first: int, servers: int) -> Array:
        """[node, server]. A breadth-first search from a run of servers, with one bit for each."""
        ends = np.where(alive, self._end, self._start)
        own = np.eye(len(self._first), math.ceil(servers / 64) * 64, -first, dtype=bool)
        own[:, servers:] = False
        reached = new = np.packbits(own, axis=1).view(np.uint64)
        digits: list[Array] = []  # of the distances, in binary
        for hops in range(1, len(self._first)):
            around = np.bitwise_or.reduceat(reached.take(ends, axis=0), self._first) | reached
            new, reached = around ^ reached, around
            if not new.any():
                break
            if hops.bit_length() > len(digits):
                digits.append(np.zeros_like(new))
            for place, digit in enumerate(digits):
                if hops >> place & 1:
                    digit |= new

        def unpacked(bits: Array) -> Array:
            return np.unpackbits(bits.view(np.uint8), axis=1, count=servers)

        distances = np.zeros((len(reached), servers), np.min_scalar_type(1 << len(digits)))
        for digit in reversed(digits):
            distances += distances + unpacked(digit)
        return distances + unpacked(~reached) * np.int32(FAR)

    def first_steps(self, alive: Bools, distances: Array) -> Array:
        """[node, server]: which of the node's links is the first that leads closer."""
        ends = np.where(alive, self._end, self._start)
        # A neighbour is at most one hop closer or further, so the last byte of a distance tells.
        last_byte = distances.astype(np.uint8, order="C")
        steps = np.zeros(distances.shape, np.min_scalar_type(len(self._by_rank)))
        for rank, rows in reversed(list(enumerate(self._by_rank))):
            nodes = self._start[rows]
            closer = last_byte[nodes] - last_byte[ends[rows]] == 1
            before = steps[nodes]
            steps[nodes] = before + closer * (rank - before)
        return steps

    def routes(self, steps: Array, starts: Ints, ends: Ints, hops: Ints) -> list[Route]:
        """The routes of `hops` links that follow `steps`, walked side by side."""
        order = np.argsort(-hops)
        node, end, stops = starts[order], ends[order], hops.cumsum()
        firsts = stops - hops
        place = firsts[order]
        rows = np.empty(stops[-1], dtype=np.int64)
        for hop, walking in enumerate(len(hops) - np.bincount(hops).cumsum()[:-1]):
            node = node[:walking]
            rows[place[:walking] + hop] = row = self._first[node] + steps[node, end[:walking]]
            node = self._end[row]
        route_of_row = np.arange(len(hops)).repeat(hops)
        seconds_per_bit, latency_s = (
            np.bincount(route_of_row, column[rows], len(hops)).tolist()
            for column in (self._seconds_per_bit, self._latency_s)
        )
        # The collector can't see into an array, so one that was kept would keep the whole run.
        links = np.fromiter(self._links, object)[rows].tolist()
        paths = [links[a:b] for a, b in zip(firsts.tolist(), stops.tolist(), strict=True)]
        return list(zip(paths, seconds_per_bit, latency_s, strict=True))


def _depth(links: list[Link]) -> int:
    """At least half of the longest shortest path."""
    graph: nx.Graph[int] = nx.Graph()
    graph.add_edges_from((link.start, link.end) for link in links if link.start <= link.end)
    return max(
        len(list(nx.bfs_layers(graph, min(part)))) for part in nx.connected_components(graph)
    )
