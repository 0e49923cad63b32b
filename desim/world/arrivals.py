"""Arrival processes. Each gives the times and devices of the arrivals in consecutive windows."""

from typing import Any

import numpy as np

from .._plumbing import limits
from .._plumbing.arrays import Floats, Ints
from ..scenario.demand import Arrivals
from ..scenario.timing import Time
from .profiles import profile_of

# A window is longer the rarer its tasks are. These limit its draws that lead to no task.
_DRAWS_IN_A_WINDOW = 2_000_000
_SPELLS_OF_A_DEVICE_IN_A_WINDOW = 20_000
_RARE = 0.02  # a probability, above which a draw for each slot costs less than the tasks do


class ArrivalProcess:
    """The arrivals of one class of tasks at its `devices`.

    `per_second` is their mean rate before the profile. `longest_window` is the most slots that one
    call of `between` should cover.
    """

    per_second: float  # before the profile
    longest_window: float = limits.SLOTS  # in slots

    def __init__(self, settings: Any, devices: Ints, time: Time, rng: np.random.Generator) -> None:
        self._settings, self._devices, self._time, self._rng = settings, devices, time, rng
        self.profile = profile_of(settings.profile, time.start)
        self._prepare()

    def _prepare(self) -> None:
        """Draw what each device keeps for the whole run, and set `per_second`."""
        raise NotImplementedError

    def between(self, first_slot: int, end_slot: int) -> tuple[Floats, Ints]:
        """Return the times and the devices of the arrivals from `first_slot` until `end_slot`.

        They are in no particular order. Each call must start where the last one ended.
        """
        raise NotImplementedError


class Slotted(ArrivalProcess):
    """Each device makes `per_device` tasks as a slot starts, always or with a `probability`."""

    def _prepare(self) -> None:
        self.per_second = self._settings.per_device.mean * len(self._devices) / self._time.slot
        if self._settings.probability is not None:
            self.per_second *= self._settings.probability
        self.longest_window = _DRAWS_IN_A_WINDOW / max(len(self._devices), 1)

    def between(self, first_slot: int, end_slot: int) -> tuple[Floats, Ints]:
        starts = self._time.start_of(np.arange(first_slot, end_slot))
        draws = self._settings.per_device.draw(self._rng, len(starts) * len(self._devices))
        counts = np.rint(draws).astype(np.int64)
        times = starts.repeat(len(self._devices))
        if (probability := self._settings.probability) is not None:
            counts *= self._rng.random(len(counts)) < probability * self.profile.factor(times)
        elif self._settings.profile:
            scaled = counts * self.profile.factor(times)
            counts = np.floor(scaled + self._rng.random(len(counts))).astype(np.int64)
        return times.repeat(counts), np.tile(self._devices, len(starts)).repeat(counts)


class RareSlotted(Slotted):
    """Slotted arrivals whose `probability` is so low that it pays to draw only where they fall."""

    def _prepare(self) -> None:
        super()._prepare()
        self.longest_window = limits.SLOTS

    def between(self, first_slot: int, end_slot: int) -> tuple[Floats, Ints]:
        rng, peak, width = self._rng, self.profile.peak, len(self._devices)
        trials = (end_slot - first_slot) * width
        count = rng.binomial(trials, self._settings.probability * peak)
        slot, sender = np.divmod(np.sort(rng.choice(trials, count, replace=False)), width or 1)
        times = self._time.start_of(first_slot + slot)
        counts = np.rint(self._settings.per_device.draw(rng, count)).astype(np.int64)
        counts *= rng.random(count) * peak < self.profile.factor(times)
        return times.repeat(counts), self._devices[sender].repeat(counts)


class Poisson(ArrivalProcess):
    """Each device makes tasks at random times, at a `rate` that is drawn for it once."""

    def _prepare(self) -> None:
        self._rates = self._settings.rate.draw(self._rng, len(self._devices))
        self.per_second = float(self._rates.sum())

    def between(self, first_slot: int, end_slot: int) -> tuple[Floats, Ints]:
        start_s, end_s = self._time.start_of(np.array([[first_slot], [end_slot]]))
        return self._scatter(np.arange(len(self._devices)), start_s, end_s)

    def _scatter(self, senders: Ints, start_s: Floats, end_s: Floats) -> tuple[Floats, Ints]:
        """Draw the arrivals of each sender between its own start and end."""
        start_s, end_s = self.profile.own_time(start_s), self.profile.own_time(end_s)
        counts = self._rng.poisson(self._rates[senders] * (end_s - start_s))
        start_s, end_s = (np.broadcast_to(s, counts.shape).repeat(counts) for s in (start_s, end_s))
        times = self.profile.run_time(self._rng.uniform(start_s, end_s))
        return times, self._devices[senders].repeat(counts)


class Bursts(Poisson):
    """Poisson while a device is on. It is `on` and `off` for exponential times with those means."""

    def _prepare(self) -> None:
        super()._prepare()
        self._means_s = np.array([self._settings.off, self._settings.on])
        duty = self._settings.on / self._means_s.sum()
        self.per_second *= duty
        spells = min(_SPELLS_OF_A_DEVICE_IN_A_WINDOW, _DRAWS_IN_A_WINDOW / (len(self._rates) or 1))
        self.longest_window = spells * self._means_s.mean() / self._time.slot
        self._on = self._rng.random(len(self._devices)) < duty
        self._until_s = self._rng.exponential(self._means_s[1 * self._on])

    def between(self, first_slot: int, end_slot: int) -> tuple[Floats, Ints]:
        end_s = self._time.start_of(end_slot)
        behind = np.arange(len(self._devices))
        since_s = np.full(len(behind), self._time.start_of(first_slot))
        spells = []
        while len(behind):
            on, until_s = self._on[behind], self._until_s[behind]
            spells.append((behind[on], since_s[on], np.minimum(until_s[on], end_s)))
            behind, since_s = behind[until_s < end_s], until_s[until_s < end_s]
            self._on[behind] ^= True
            self._until_s[behind] += self._rng.exponential(self._means_s[1 * self._on[behind]])
        return self._scatter(*map(np.concatenate, zip(*spells, strict=True)))


class Periodic(ArrivalProcess):
    """Each device makes one task in each `period` from its `phase` on, late by up to `jitter`."""

    def _prepare(self) -> None:
        count, settings = len(self._devices), self._settings
        self._period_s = settings.period.draw(self._rng, count)
        at_random = self._rng.random(count) * self._period_s
        self._phase_s = settings.phase.draw(self._rng, count) if settings.phase else at_random
        self.per_second = float((1 / self._period_s).sum())
        self._sent = np.zeros(count, dtype=np.int64)
        self._held: tuple[Floats, Ints] = np.empty(0), self._devices[:0]

    def between(self, first_slot: int, end_slot: int) -> tuple[Floats, Ints]:
        end_s = self._time.start_of(end_slot)
        own_s = self.profile.own_time(end_s)
        due = np.maximum((own_s - self._phase_s) // self._period_s + 2, 0).astype(np.int64)
        counts = due - self._sent
        sender = np.arange(len(counts)).repeat(counts)
        number = np.arange(len(sender)) + (due - counts.cumsum())[sender]
        times = self.profile.run_time(self._phase_s[sender] + number * self._period_s[sender])
        times = self._time.snapped(times)
        times = times + self._rng.uniform(0, self._settings.jitter or 0, len(times))
        # Those that fall after this window, as with jitter, are held for the next.
        times = np.append(self._held[0], times)
        devices = np.append(self._held[1], self._devices[sender])
        self._sent, self._held = due, (times[times >= end_s], devices[times >= end_s])
        return times[times < end_s], devices[times < end_s]


_PROCESSES = {"slotted": Slotted, "poisson": Poisson, "periodic": Periodic, "bursts": Bursts}


def arrival_process(
    arrivals: Arrivals, devices: Ints, time: Time, rng: np.random.Generator
) -> ArrivalProcess:
    if 0 < (arrivals.probability or 0) * profile_of(arrivals.profile, 0).peak <= _RARE:
        return RareSlotted(arrivals, devices, time, rng)
    return _PROCESSES[arrivals.kind](arrivals, devices, time, rng)
