"""What nodes draw, and the batteries that some of them draw it from."""

from typing import Final, cast, final

from librt.vecs import vec
from mypy_extensions import i64

from .agenda import BATTERIES, NEVER, Agenda, Timer
from .heap import OUTSIDE, Entry, Heap


class Meter(Entry):
    """Adds up a power that holds between the changes that it is told of."""

    def __init__(self) -> None:
        super().__init__()
        self.is_up = True
        self.cpu_rate = 0.0  # cycles a second
        self.cpu_hz = 0.0
        self.watts = 0.0
        self.since_s = 0.0

    def follow_cpu(self, rate: float, cpu_hz: float, now: float) -> None:
        if rate != self.cpu_rate or cpu_hz != self.cpu_hz:
            self.cpu_rate, self.cpu_hz = rate, cpu_hz
            self.settle(now)

    def switch(self, is_up: bool, now: float) -> None:
        self.is_up = is_up
        self.settle(now)

    def settle(self, now: float) -> None:
        """Count the time so far at the old power, and work out the new one."""
        raise NotImplementedError


@final
class MainsMeter(Meter):
    """`curve` has the watts at even steps of utilisation, or the idle power alone."""

    def __init__(self, curve: list[float]) -> None:
        super().__init__()
        self._curve: Final = vec[float](curve)
        self._energy_j = 0.0
        self.watts = curve[0]

    def energy_j(self, at_s: float) -> float:
        return self._energy_j + self.watts * (at_s - self.since_s)

    def settle(self, now: float) -> None:
        self._energy_j, self.since_s, curve = self.energy_j(now), now, self._curve
        if not self.cpu_rate:
            self.watts = curve[0] if self.is_up else 0.0
            return
        steps = self.cpu_rate / self.cpu_hz * float(len(curve) - 1)
        step: i64 = min(int(steps), int(len(curve) - 2))
        self.watts = curve[step] + (steps - float(step)) * (curve[step + 1] - curve[step])


@final
class Batteries(Timer):
    """One timer for all of them, whose own would lie far off and only slow the agenda down.

    The nodes of those that run empty are queued in `emptied`, for `Outages`.
    """

    def __init__(self, agenda: Agenda) -> None:
        super().__init__()
        self._agenda: Final = agenda
        self._draining: Final = Heap()
        self.emptied: Final[list[int]] = []

    def watch(self, battery: "Battery", empty_s: float) -> None:
        """It will be empty then, or never, unless its power changes."""
        self._draining.put(battery, empty_s, battery.node)
        if empty_s < (NEVER if self.position == OUTSIDE else self.key):
            self._agenda.set(self, empty_s, BATTERIES)

    def fire(self, now: float) -> None:
        """It may be early, since it isn't put off when a battery's power falls."""
        while self._draining.slots[0].key <= now:
            battery = cast(Battery, self._draining.slots[0])
            self._draining.put(battery, NEVER, battery.node)
            battery.run_empty(now)
            self.emptied.append(battery.node)
            self._agenda.pause()
        self._agenda.cancel(self)
        first = cast(Battery, self._draining.slots[0])
        self.watch(first, first.key)


@final
class Battery(Meter):
    def __init__(
        self,
        batteries: Batteries,
        node: i64,
        capacity_j: float,
        charge_w: float,
        idle_w: float,
        kappa: float,
    ) -> None:
        super().__init__()
        self._batteries: Final = batteries
        self.node: Final = node
        self._capacity_j: Final = capacity_j
        self._charge_w: Final = charge_w
        self._idle_w: Final = idle_w
        self._kappa: Final = kappa
        self.recovers: Final = charge_w > idle_w  # from being empty
        self.first_empty_s = NEVER
        self._level_j = capacity_j
        self._radio_w = 0.0
        self._transfers: i64 = 0
        self._is_dead = False
        self.settle(0.0)

    def level_j(self, at_s: float) -> float:
        return min(max(self._level_j - self.watts * (at_s - self.since_s), 0.0), self._capacity_j)

    def add_radio(self, transfers: i64, watts: float, now: float) -> None:
        """One transfer more or less is on the air, at that power."""
        self._transfers += transfers
        # With none it draws exactly nothing, whatever rounding has left behind.
        self._radio_w = self._radio_w + float(transfers) * watts if self._transfers else 0.0
        self.settle(now)

    def settle(self, now: float) -> None:
        self._level_j, self.since_s = self.level_j(now), now
        computing_w = self._kappa * (self.cpu_hz * self.cpu_hz) * self.cpu_rate
        drawn_w = (self._idle_w if self.is_up else 0.0) + computing_w + self._radio_w
        self.watts = 0.0 if self._is_dead else drawn_w - self._charge_w
        self._batteries.watch(self, now + self._level_j / self.watts if self.watts > 0 else NEVER)

    def run_empty(self, now: float) -> None:
        self._level_j, self.since_s, self._is_dead = 0.0, now, not self.recovers
        self.first_empty_s = min(self.first_empty_s, now)
