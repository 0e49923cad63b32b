"""SimPy's environment, on the agenda's time. No other module uses SimPy's private names."""

import math
from heapq import heapify, heappush

import simpy
from simpy.events import NORMAL, EventPriority

from ..scenario.timing import decimal_sum
from .core.agenda import Agenda

# At one instant, work that is due ends first. Then come users' processes, and then these.
OUTAGES, TIMELINE = EventPriority(2), EventPriority(3)


class ProcessFailure(Exception):
    """A SimPy process or event has failed with `error`, and nothing was there to catch it."""

    def __init__(self, event: simpy.Event, error: BaseException) -> None:
        self.event, self.error = event, error


class Clock(simpy.Environment):
    """`now` is the agenda's, so it is true even while the timeline fires timers of its own."""

    def __init__(self, agenda: Agenda) -> None:
        self._agenda = agenda
        self._stop_s = math.inf
        super().__init__(0.0)

    @property
    def _now(self) -> float:
        return self._agenda.now

    @_now.setter
    def _now(self, now: float) -> None:
        self._agenda.now = now

    def at(self, time_s: float, turn: EventPriority) -> simpy.Event:
        """One of the engine's timeouts. It is absolute, so that rounding parts no two events."""
        event = simpy.Event(self)
        event._ok, event._value = True, None
        heappush(self._queue, (time_s, turn, next(self._eid), event))
        return event

    def schedule(
        self, event: simpy.Event, priority: EventPriority = NORMAL, delay: float = 0
    ) -> None:
        """As SimPy's, but 0.1 s after 0.2 s is the instant 0.3 s, as it is for scripted outages."""
        agenda = self._agenda
        if math.isnan(delay):
            raise ValueError("A timeout's delay is nan. A dropped task has no delay_s.")
        time_s = max(decimal_sum(agenda.now, float(delay)), agenda.now) if delay else agenda.now
        if time_s < self._stop_s or not event._ok:
            heappush(self._queue, (time_s, priority, next(self._eid), event))
            agenda.outside_s = min(agenda.outside_s, time_s)
            agenda.pause()

    def stop_processes(self, stop_s: float) -> None:
        """Let no event but the engine's own timeouts happen from `stop_s` on."""
        self._stop_s = stop_s
        self._queue[:] = [due for due in self._queue if due[0] < stop_s or due[1] >= OUTAGES]
        heapify(self._queue)
        self._agenda.outside_s = self.peek()

    def step(self) -> None:
        """As SimPy's, which raises a copy of a process's exception that has lost its details."""
        event = self._queue[0][3] if self._queue else None
        try:
            super().step()
        except BaseException as error:
            if event is None:
                raise
            if self.active_process or event._ok:  # it yielded no event, or a callback has failed
                raise ProcessFailure(self.active_process or event, error) from None
            raise ProcessFailure(event, event._value) from None
