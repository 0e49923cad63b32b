"""The time, and every timer that the engine has set."""

import math
from typing import Final, cast, final

from mypy_extensions import i64

from .heap import OUTSIDE, Entry, Heap

NEVER: Final = math.inf

# The phases of one instant, in order. So a CPU is freed before a task that reaches it counts.
COMPUTATIONS: Final = 0 << 56
RADIO: Final = 1 << 56
HOPS: Final = 2 << 56
DEADLINES: Final = 3 << 56
BATTERIES: Final = 4 << 56
REVIEWS: Final = 5 << 56


class Timer(Entry):
    """Something that happens at a time."""

    def fire(self, now: float) -> None:
        """It is still on the agenda, and must set itself for its next time or cancel itself."""
        raise NotImplementedError


@final
class Agenda:
    """Timers fire by time, then by phase, then by ticket.

    A SimPy event for each of them would cost more than all the rest of the engine. So one SimPy
    process, the timeline, fires all that are due before `outside_s`, when SimPy's next event is.
    """

    def __init__(self) -> None:
        self.now = 0.0
        self.slot: i64 = 0
        self.outside_s = 0.0
        self._timers = Heap()
        self._tickets: i64 = 0
        self._until_s = 0.0

    @property
    def next_s(self) -> float:
        """When the first timer is due."""
        return self._timers.slots[0].key if self._timers.size else NEVER

    def ticket(self) -> i64:
        """A number above all earlier ones. Adding it to a phase gives a timer's turn."""
        self._tickets += 1
        return self._tickets

    def set(self, timer: Timer, due_s: float, turn: i64) -> None:
        """Set or move a timer. One that rounding has put in the past is due now."""
        self._timers.put(timer, due_s if due_s > self.now else self.now, turn)

    def cancel(self, timer: Timer) -> None:
        if timer.position != OUTSIDE:
            self._timers.remove(timer)

    def pause(self) -> None:
        """Make `run` return once the timer that is firing has done its work."""
        self._until_s = -1.0

    def run(self, until_s: float, most: i64) -> bool:
        """Go on to `until_s`. False if it was paused on the way, or has fired `most` timers."""
        self._until_s = until_s
        timers = self._timers
        while timers.size:
            timer = timers.slots[0]
            now = timer.key
            if now > self._until_s:
                break
            if not most:
                return False
            most -= 1
            self.now = now
            cast(Timer, timer).fire(now)
        if self._until_s < 0:
            return False
        self.now = until_s
        return True
