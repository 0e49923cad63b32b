"""A SimPy environment that keeps the documented order within an instant."""

from enum import IntEnum, auto
from fractions import Fraction

import simpy


class Phase(IntEnum):
    # SimPy's own priorities are 0 and 1, so each step's consequences precede the next step.
    COMPUTATION = 2
    RADIO = auto()
    HOP = auto()
    DEADLINE = auto()
    BATTERY = auto()
    SHARING = auto()
    LOAD = auto()
    PROCESS = auto()
    OUTAGE = auto()
    SLOT = auto()
    ARRIVAL = auto()
    DECISION = auto()


class Moment(simpy.Event):
    def __init__(self, clock, time_s, phase):
        super().__init__(clock)
        self._ok, self._value = True, None
        # In floats, now + (time - now) can miss the time, and so split an instant in two.
        clock.schedule(self, phase, max(Fraction(time_s) - clock.now, 0))


class Clock(simpy.Environment):
    @property
    def now_s(self):
        return float(self.now)

    def at(self, time_s, phase):
        return Moment(self, time_s, phase)

    def reach(self, phase):
        return self.at(self.now_s, phase)

    def call_at(self, time_s, phase, action):
        self.at(time_s, phase).callbacks.append(lambda _: action())

    def interrupt(self, process):
        # A process that stops itself simply returns.
        if process.is_alive and process is not self.active_process:
            process.interrupt()
