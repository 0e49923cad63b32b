"""Where moving devices are at any time.

A point is the complex number x + iy, in metres. A track gives one device's points at some times.
"""

from collections.abc import Callable

import numpy as np

from .._plumbing.arrays import Array, Floats, Ints
from .._plumbing.errors import warn
from ..scenario import Scenario
from ..scenario.columns import Column
from ..scenario.nodes import Movement
from .horizon import require_few_changes
from .plant import Plant
from .streams import Streams

Track = Callable[[Floats], Array]
_TIME_COLUMNS = ("time_s", "timestamp", "time")
_LEGS_AT_A_TIME = 64


class RandomWaypoints:
    """Straight legs to uniformly random points of the floor. Times must be asked for in order."""

    def __init__(
        self, start: complex, floor: Array, speed: float, pause_s: float, rng: np.random.Generator
    ) -> None:
        self._floor, self._speed, self._pause_s, self._rng = floor, speed, pause_s, rng
        self._times, self._points = np.zeros(1), np.array([start])

    def __call__(self, times: Floats) -> Array:
        positions = np.empty(len(times), dtype=complex)
        done = 0
        while done < len(times):
            if self._times[-1] <= times[done]:
                self._extend()
            end = int(np.searchsorted(times, self._times[-1]))
            positions[done:end] = np.interp(times[done:end], self._times, self._points)
            done = end
        return positions

    def _extend(self) -> None:
        low, high = self._floor
        x, y = self._rng.uniform(
            [low.real, low.imag], [high.real, high.imag], (_LEGS_AT_A_TIME, 2)
        ).T
        times, self._points = _timed(
            np.append(self._points[-1], x + 1j * y), self._speed, self._pause_s
        )
        self._times = self._times[-1] + times


def _timed(points: Array, speed: float, pause_s: float) -> tuple[Floats, Array]:
    """The times at which a device reaches each point, and leaves it again."""
    legs_s = np.abs(np.diff(points)) / speed
    steps_s = np.column_stack([legs_s, np.full(len(legs_s), pause_s)]).ravel()
    return np.append(0, steps_s.cumsum()), points.repeat(2)[1:]


def _patrol(points: Array, speed: float, pause_s: float, phase: float) -> Track:
    """Return the track that goes round a closed path, or to and fro along an open one.

    It starts the share `phase` of a lap along the way.
    """
    if points[0] != points[-1]:
        points = np.concatenate([points, points[-2::-1]])
    times, stops = _timed(points, speed, pause_s)
    lap_s = times[-1] or 1.0
    return lambda at: np.interp((at + phase * lap_s) % lap_s, times, stops)


class Mobility:
    """The tracks of all moving devices. `moves` says of each device whether it has one."""

    def __init__(self, scenario: Scenario, plant: Plant, streams: Streams) -> None:
        self._plant, self._streams = plant, streams
        self._tracks: dict[int, Track] = {}
        moving = {name: group for name, group in scenario.groups.items() if group.moves}
        others = np.flatnonzero(~plant.is_cabled)
        for name, group in moving.items():
            members = plant.members(name)
            self._add(scenario, f"groups.{name}", group, members)
            others = np.setdiff1d(others, members)
        if scenario.devices.moves:
            self._add(scenario, "devices", scenario.devices, others)
        self.moves = np.zeros(plant.devices, dtype=bool)
        self.moves[list(self._tracks)] = True

    def __bool__(self) -> bool:
        return bool(self._tracks)

    def locate(self, device: Ints, time_s: Floats) -> tuple[Ints, Array]:
        """Return the rows of the tasks whose devices move, and the point that each comes from.

        The tasks must be in order of time, also from one call to the next.
        """
        rows = np.flatnonzero(self.moves[device])
        rows = rows[np.argsort(device[rows], kind="stable")]
        own_rows = np.split(rows, np.flatnonzero(np.diff(device[rows])) + 1) if len(rows) else []
        found = [self._tracks[device[own[0]]](time_s[own]) for own in own_rows]
        return rows, np.concatenate([np.empty(0, dtype=complex), *found])

    def _add(self, scenario: Scenario, key: str, movement: Movement, devices: Ints) -> None:
        """Give tracks to `devices`, which move as the scenario's table `key` says."""
        plant = self._plant
        cells, starts = plant.positions(key)
        everything = np.concatenate([cells, starts[~np.isnan(starts)]])
        points, times = np.array([complex(*point) for point in movement.waypoints or ()]), None
        if movement.path:
            points, times = self._read_path(movement)
        if times is not None:
            if movement.speed or movement.pause:
                warn(f"The speed and pause of {key} are unused, since its path has times.")
            track: Track = lambda at: np.interp(at, times, points)  # noqa: E731
            self._tracks |= dict.fromkeys(devices.tolist(), track)
            return
        if movement.speed is None:
            raise scenario.error(
                f"{key}.speed", "It is missing, and the path has no times. Add it."
            )
        speeds = plant.streams.draw(f"{key}.speed", movement.speed, len(devices)).tolist()
        pause_s = movement.pause or 0.0
        low = complex(everything.real.min(), everything.imag.min())
        floor = np.array([low, complex(everything.real.max(), everything.imag.max()) + 1e-3])
        if speeds and not len(points):
            leg_s = abs(floor[1] - floor[0]) / 3 / max(speeds) + pause_s
            remedy = f"Lower {key}.speed, or add a pause."
            require_few_changes(scenario, plant, leg_s, "turns of a device", remedy)
        for turn, (device, speed) in enumerate(zip(devices.tolist(), speeds, strict=True)):
            if len(points):
                self._tracks[device] = _patrol(points, speed, pause_s, turn / len(devices))
            else:
                start, rng = starts[device], self._streams.rng("moves", device)
                self._tracks[device] = RandomWaypoints(start, floor, speed, pause_s, rng)

    def _read_path(self, movement: Movement) -> tuple[Array, Floats | None]:
        """Return the points of a path's file, and their times in seconds if it has any."""
        from .tables import ColumnNames, plain, read_table

        assert movement.path
        names = ColumnNames()
        table = read_table(movement.path, (*names.coordinates, *_TIME_COLUMNS))
        table.require_rows("points")
        points, times = names.positions_near(table, self._plant.origin), None
        if name := table.find(*_TIME_COLUMNS):
            times = table.instants(Column(name=name, scale=1 if plain(name) == "times" else None))
            order = np.argsort(times, kind="stable")
            points, times = points[order], times[order]
        self._plant.notes += table.notes()
        return points, times
