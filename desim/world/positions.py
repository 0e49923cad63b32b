"""Positions on the floor, in metres, as complex numbers x + iy."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .._plumbing.arrays import Array, Floats, Ints
from .._plumbing.errors import InputError

if TYPE_CHECKING:
    from .tables import Table

_METRES_IN_A_DEGREE = 6_371_009 * math.pi / 180
LONGITUDE, LATITUDE = ("longitude", "lon", "long", "lng"), ("latitude", "lat")
X, Y = ("x_m", "x"), ("y_m", "y")
POSITION_COLUMNS = (*X, *Y, *LATITUDE, *LONGITUDE)


class Origin(NamedTuple):
    """The point on Earth that is (0, 0). Near it, the flat map is good to a part in a thousand."""

    longitude: float
    latitude: float

    @classmethod
    def amid(cls, degrees: Array) -> Origin:
        longitude = np.angle(np.exp(1j * np.radians(degrees.real)).sum(), deg=True)
        return cls(float(longitude), float(degrees.imag.mean()))

    def project(self, degrees: Array) -> Array:
        east = ((degrees.real - self.longitude + 180) % 360 - 180) * math.cos(
            math.radians(self.latitude)
        )
        metres: Array = (east + 1j * (degrees.imag - self.latitude)) * _METRES_IN_A_DEGREE
        return metres


def read_positions(table: Table) -> tuple[Array, bool]:
    """A table's positions, and whether they are in degrees."""
    if not table.find(*LATITUDE, *LONGITUDE):
        return table.numbers(table.require(*X)) + 1j * table.numbers(table.require(*Y)), False
    parts = []
    for names, limit in ((LONGITUDE, 180), (LATITUDE, 90)):
        parts.append(table.numbers(column := table.require(*names)))
        table.refuse(abs(parts[-1]) > limit, column, f"It must be within ±{limit} degrees.")
    return parts[0] + 1j * parts[1], True


def read_positions_near(table: Table, origin: Origin | None) -> Array:
    """A table's positions in metres, on the map of servers whose origin is `origin`."""
    points, in_degrees = read_positions(table)
    if in_degrees != (origin is not None):
        theirs, ours = ("degrees", "metres") if in_degrees else ("metres", "degrees")
        raise InputError(
            f"{table.path} is in {theirs} and the servers in {ours}. Use one for both."
        )
    return origin.project(points) if origin else points


class Nearest:
    """Finds the nearest of a set of sites."""

    def __init__(self, sites: Array) -> None:
        from scipy.spatial import KDTree

        self._tree = KDTree(np.column_stack([sites.real, sites.imag]))

    def __call__(self, points: Array, count: int = 1) -> tuple[Floats, Ints]:
        """The distances and indices of each point's `count` nearest sites, nearest first."""
        ranks = list(range(1, min(count, self._tree.n) + 1))
        distances, indices = self._tree.query(np.column_stack([points.real, points.imag]), ranks)
        return np.asarray(distances, dtype=np.float64), np.asarray(indices, dtype=np.int64)
