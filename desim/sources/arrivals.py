"""Arrival processes. Each gives the times and devices of the arrivals in consecutive windows."""

from typing import Protocol

import numpy as np

from ..arrays import Floats, Ints
from ..scenario.demand import Arrivals
from ..scenario.distributions import Distribution
from ..scenario.timing import Time


class ArrivalProcess(Protocol):
    per_second: float

    def between(self, first_slot: int, end_slot: int) -> tuple[Floats, Ints]: ...


class Slotted:
    def __init__(
        self, counts: Distribution, devices: Ints, time: Time, rng: np.random.Generator
    ) -> None:
        self._counts, self._devices, self._time, self._rng = counts, devices, time, rng
        self.per_second = counts.mean * len(devices) / time.slot

    def between(self, first_slot: int, end_slot: int) -> tuple[Floats, Ints]:
        starts = self._time.start_of(np.arange(first_slot, end_slot))
        draws = self._counts.draw(self._rng, len(starts) * len(self._devices))
        counts = np.rint(draws).astype(np.int64)
        times = starts.repeat(len(self._devices)).repeat(counts)
        return times, np.tile(self._devices, len(starts)).repeat(counts)


class Poisson:
    def __init__(
        self, rate: Distribution, devices: Ints, time: Time, rng: np.random.Generator
    ) -> None:
        self._devices, self._time, self._rng = devices, time, rng
        self._rates = rate.draw(rng, len(devices))
        self.per_second = float(self._rates.sum())

    def between(self, first_slot: int, end_slot: int) -> tuple[Floats, Ints]:
        start_s, end_s = self._time.start_of(first_slot), self._time.start_of(end_slot)
        counts = self._rng.poisson(self._rates * (end_s - start_s))
        return self._rng.uniform(start_s, end_s, counts.sum()), self._devices.repeat(counts)


def arrival_process(
    arrivals: Arrivals, devices: Ints, time: Time, rng: np.random.Generator
) -> ArrivalProcess:
    if arrivals.per_device:
        return Slotted(arrivals.per_device, devices, time, rng)
    assert arrivals.rate
    return Poisson(arrivals.rate, devices, time, rng)
