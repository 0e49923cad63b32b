"""Where the devices are now, for whoever asks. Asking changes nothing in the run."""

from functools import cached_property

import numpy as np

from .._plumbing.arrays import Floats
from ..scenario import Scenario
from ..world.mobility import Mobility
from ..world.plant import Plant
from .core.agenda import Agenda


class DevicePositions:
    """`moved` is the live table of the points at which processes have put devices."""

    def __init__(
        self, scenario: Scenario, plant: Plant, agenda: Agenda, moved: dict[int, complex]
    ) -> None:
        self._scenario, self._plant, self._agenda, self._moved = scenario, plant, agenda, moved
        self._at_s: float | None = None

    def __call__(self) -> Floats:
        time, agenda = self._scenario.time, self._agenda
        # Where slots stretch, devices move by their usual length, as they do for their channels.
        now = agenda.now if time.carry_over else float(time.start_of(agenda.slot))
        if now != self._at_s:
            self._at_s, self._points = now, self._plant.device_points.copy()
            devices = np.arange(self._plant.devices)
            rows, points = self._mobility.locate(devices, np.full(len(devices), now))
            self._points[rows] = points
        self._points[list(self._moved)] = list(self._moved.values())
        x_m = self._points.real
        return np.column_stack([x_m, np.where(np.isnan(x_m), np.nan, self._points.imag)])

    @cached_property
    def _mobility(self) -> Mobility:
        """The same tracks as the radio's, which are ahead of the clock and can't go back."""
        return Mobility(self._scenario, self._plant, self._plant.streams)
