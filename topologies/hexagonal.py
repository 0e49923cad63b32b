"""Servers on a hexagonal grid."""

import cmath
import math
from collections.abc import Iterator
from itertools import count, islice

import networkx as nx
import numpy as np
from numpy.typing import NDArray

import desim
from desim.api.topology import DeviceCount, Fraction, Graph, Length, ServerCount, Whole, default

_STEPS = ((1, 0), (0, 1), (-1, 1), (-1, 0), (0, -1), (1, -1))  # to each neighbour, anticlockwise
_TURN = cmath.exp(1j * math.pi / 3)


class Hex(desim.Topology):
    """Cells fill a hexagonal grid ring by ring, and neighbours are linked."""

    servers: ServerCount
    devices: DeviceCount
    cell_radius: Length = default("250 m")
    hotspots: Whole = 0
    hotspot_share: Fraction = 0.5

    def build(self, rng: np.random.Generator) -> Graph:
        names = {cell: f"s{index}" for index, cell in enumerate(islice(_cells(), self.servers))}
        centres = np.array([q + r * _TURN for q, r in names]) * math.sqrt(3) * self.cell_radius
        graph: Graph = nx.Graph()
        for name, centre in zip(names.values(), centres.tolist(), strict=True):
            graph.add_node(name, pos=(centre.real, centre.imag))
        for (q, r), name in names.items():
            neighbours = (names.get((q + dq, r + dr)) for dq, dr in _STEPS)
            graph.add_edges_from((name, other) for other in neighbours if other)

        homes = self._draw_homes(rng)
        # A hexagon is three rhombi, each spanned by the vectors to two corners 120 degrees apart.
        corner = self.cell_radius * 1j * _TURN ** (2 * rng.integers(3, size=self.devices))
        along, across = rng.random((2, self.devices))
        points = centres[homes] + corner * (along + across * _TURN**2)
        for index, (home, point) in enumerate(zip(homes.tolist(), points.tolist(), strict=True)):
            graph.add_node(
                f"d{index}", kind="device", home=f"s{home}", pos=(point.real, point.imag)
            )
        return graph

    def _draw_homes(self, rng: np.random.Generator) -> NDArray[np.int64]:
        if self.hotspots > self.servers:
            raise desim.InputError(f"There are {self.hotspots} hotspots but {self.servers} cells.")
        homes = rng.integers(self.servers, size=self.devices)
        if self.hotspots:
            crowd = round(self.hotspot_share * self.devices)
            homes[:crowd] = rng.choice(
                rng.choice(self.servers, self.hotspots, replace=False), crowd
            )
        return homes


def _cells() -> Iterator[tuple[int, int]]:
    """Axial coordinates, from the centre outward."""
    yield 0, 0
    for ring in count(1):
        q, r = ring, 0
        for dq, dr in _STEPS[2:] + _STEPS[:2]:
            for _ in range(ring):
                yield q, r
                q, r = q + dq, r + dr
