"""Finds the distances to one node, at a cost that depends only on how far it has to look."""

from typing import Final, final

import numpy as np
from librt.vecs import append, vec
from mypy_extensions import i32, i64

from ..._plumbing.stopping import heed_signals
from .wiring import Wiring

FAR: Final = 1 << 30  # the distance to a node that is down or cut off


@final
class Distances:
    """The `nodes` within `radius` of one end, in their own order, and the distance of each.

    With a radius of FAR, they are all nodes. After a further fault they are only lower bounds.
    """

    def __init__(self, nodes: vec[i64], to_end: vec[i32], radius: i64, faults: i64) -> None:
        self.nodes: Final = nodes
        self.to_end: Final = to_end
        self.radius: Final = radius
        self.faults: Final = faults  # how many there were when these were exact


@final
class Search:
    """It has one column with a distance for each node, which all small searches use in turn."""

    def __init__(self, wiring: Wiring) -> None:
        self._wiring: Final = wiring
        self._all_nodes: Final = vec[i64](list(range(wiring.size)))
        self._column = vec[i32]([FAR] * wiring.size)
        self._filled = vec[i64]()  # the nodes that aren't FAR there
        self._laid_out: Distances | None = None
        self._is_queued: Final = vec[bool]([False] * wiring.size)

    def within(self, end: i64, radius: i64, alive: vec[bool], faults: i64) -> Distances | None:
        """None if so many nodes are that near that it is better to search them all."""
        if not self._spread(end, radius, alive, self._wiring.size // 16):
            return None
        nodes = vec[i64](capacity=len(self._filled))
        for node in vec[i64](np.sort(np.asarray(self._filled))):
            if not len(nodes) or node != nodes[-1]:
                nodes = append(nodes, node)
        to_end = vec[i32]([self._column[node] for node in nodes])
        found = self._laid_out = Distances(nodes, to_end, radius, faults)
        return found

    def everywhere(self, end: i64, is_up: bool, alive: vec[bool], faults: i64) -> Distances:
        heed_signals()
        to_end = vec[i32]([FAR] * self._wiring.size)
        if is_up:
            self._spread(end, FAR, alive, 1 << 62)
            to_end, self._column, self._filled = self._column, to_end, vec[i64]()
        return Distances(self._all_nodes, to_end, FAR, faults)

    def by_node(self, distances: Distances) -> vec[i32]:
        """Them as a column, with FAR beyond their radius. It holds until the next call of any."""
        if distances.radius == FAR:
            return distances.to_end
        if distances is not self._laid_out:
            self._clear()
            for row in range(len(distances.nodes)):
                self._column[distances.nodes[row]] = distances.to_end[row]
            self._filled, self._laid_out = distances.nodes, distances
        return self._column

    def _clear(self) -> None:
        for node in self._filled:
            self._column[node] = FAR
        self._laid_out = None

    def _spread(self, end: i64, radius: i64, alive: vec[bool], most: i64) -> bool:
        """Go outward from `end`, visiting a node again if a cheaper way to it turns up.

        False if it has stopped, since that takes more than `most` visits.
        """
        self._clear()
        wiring, distance, is_queued = self._wiring, self._column, self._is_queued
        first, ends, costs, relays = wiring.first, wiring.ends, wiring.costs, wiring.relays
        queue = append(vec[i64](capacity=min(most, wiring.size) + 1), end)
        distance[end] = 0
        visited: i64 = 0
        while visited < len(queue):
            node = queue[visited]
            visited += 1
            is_queued[node] = False
            if len(queue) > most or not (relays[node] or node == end):
                continue
            own = distance[node]
            for row in range(first[node], first[node + 1]):
                neighbour = ends[row]
                through = own + costs[row]
                if through < distance[neighbour] and i64(through) <= radius and alive[row]:
                    distance[neighbour] = through
                    if not is_queued[neighbour]:
                        is_queued[neighbour], queue = True, append(queue, neighbour)
        self._filled = queue
        return len(queue) <= most
