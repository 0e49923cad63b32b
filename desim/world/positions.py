"""Positions on the floor or on a map, in metres, as complex numbers x + iy."""

import math
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from .._plumbing.arrays import Array, Floats, Ints

_EARTH_RADIUS_M = 6_371_009
_METRES_IN_A_DEGREE = _EARTH_RADIUS_M * math.pi / 180
_FEW_SITES = 16


class Origin(NamedTuple):
    """The point on Earth that is (0, 0) of a flat map. Degrees are longitude + i latitude."""

    longitude: float
    latitude: float
    west_edge: float  # the longitude at which the globe is cut open

    @classmethod
    def amid(cls, degrees: Array) -> Self:
        """The mean of some places, with the cut in the widest gap between them."""
        longitudes = np.sort(degrees.real)
        gaps = np.diff(longitudes, prepend=longitudes[-1] - 360)
        west_edge = float(longitudes[gaps.argmax()] - gaps.max() / 2)
        longitude = west_edge + ((longitudes - west_edge) % 360).mean()
        return cls(float(longitude), float(degrees.imag.mean()), west_edge)

    def project(self, degrees: Array) -> Array:
        """Return places that are given in degrees as points of the flat map, in metres."""
        east = self.west_edge + (degrees.real - self.west_edge) % 360 - self.longitude
        north = degrees.imag - self.latitude
        metres: Array = (east * self._narrowing + 1j * north) * _METRES_IN_A_DEGREE
        return metres

    def stretch(self, points: Array) -> float:
        """The largest share by which the map is too wide or too narrow at one of `points`."""
        return float(abs(self._narrowing / np.cos(self._radians(points)[1]) - 1).max())

    def on_the_globe(self, points: Array) -> Floats:
        """Each point in space, in metres from the Earth's centre."""
        east, north = self._radians(points)
        axes = np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)
        in_space: Floats = _EARTH_RADIUS_M * np.stack(axes, axis=-1)
        return in_space

    @property
    def _narrowing(self) -> float:
        return math.cos(math.radians(self.latitude))

    def _radians(self, points: Array) -> tuple[Floats, Floats]:
        angles = points / _EARTH_RADIUS_M
        return angles.real / self._narrowing, angles.imag + math.radians(self.latitude)


def distances_m(starts: Array, ends: Array, origin: Origin | None) -> Floats:
    """Across the floor or, since no flat map keeps them all, along the Earth's surface."""
    if origin is None:
        return np.asarray(np.abs(starts - ends), dtype=np.float64)
    chords = origin.on_the_globe(starts) - origin.on_the_globe(ends)
    return _arcs_m(np.linalg.norm(chords, axis=-1))


def _arcs_m(chords_m: Floats) -> Floats:
    return 2 * _EARTH_RADIUS_M * np.arcsin(np.minimum(chords_m / (2 * _EARTH_RADIUS_M), 1))


class Nearest:
    """Finds the nearest of a set of sites."""

    def __init__(self, sites: Array, origin: Origin | None) -> None:
        self._origin = origin
        self._sites = self._in_space(sites)

    def __call__(self, points: Array, count: int = 1) -> tuple[Floats, Ints]:
        """The distances and indices of each point's `count` nearest sites, nearest first."""
        straight_m, indices = self._search(self._in_space(points), min(count, len(self._sites)))
        return _arcs_m(straight_m) if self._origin else straight_m, np.asarray(indices, np.int64)

    def _search(self, points: Floats, count: int) -> tuple[Floats, Ints]:
        """Importing SciPy takes longer than a small run, so it is left for many sites and ties."""
        if len(self._sites) <= _FEW_SITES:
            squares = ((points.T[:, :, None] - self._sites.T[:, None]) ** 2).sum(axis=0)
            least = np.sort(squares)[:, : count + 1]
            if np.diff(least).all():
                return np.sqrt(least[:, :count]), np.argsort(squares)[:, :count]
        found: tuple[Floats, Ints] = self._tree.query(points, list(range(1, count + 1)))
        return found

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree

        return KDTree(self._sites)

    def _in_space(self, points: Array) -> Floats:
        if self._origin:
            return self._origin.on_the_globe(points)
        return np.column_stack([points.real, points.imag])
