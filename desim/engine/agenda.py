"""The SimPy process that ends every transfer and computation, each at its exact time.

A SimPy event for each of them would cost more than the rest of the engine. So they are timers on
heaps, and their process runs all that fall due before any other process wakes.
"""

import math
from collections.abc import Callable, Iterator
from heapq import heappop, heappush
from itertools import count
from typing import Any, NamedTuple, Self

import simpy
from simpy.events import EventPriority, ProcessGenerator

Action = Callable[[Any, float], None]

# At one instant, timers that are due run first. Then SimPy's processes run in this order.
OUTAGES, ARRIVALS, TRAFFIC = map(EventPriority, (2, 3, 4))


class Clock(simpy.Event):
    """A process's timeouts, at absolute times, which take their `turn` within an instant.

    SimPy's own add a delay to the present, and their rounding would part simultaneous events.
    """

    def __init__(self, env: simpy.Environment, turn: EventPriority) -> None:
        super().__init__(env)
        self._ok, self._value = True, None
        self._turn, self._order = turn, env._eid
        self._queue: list[Any] = env._queue

    def at(self, time_s: float) -> Self:
        self.callbacks = []
        heappush(self._queue, (time_s, self._turn, next(self._order), self))
        return self


# A timer is (time, ticket, action, subject). It can't be cancelled, so its action checks it.
Timers = list[tuple[float, int, Action, Any]]


class Lane(NamedTuple):
    """The heap that one kind of timer goes on, and its tickets, which also break ties."""

    timers: Timers
    tickets: Iterator[int]


def _never(_: None, now: float) -> None:
    raise AssertionError("The run waits for work that has no timer.")


class Agenda:
    def __init__(self, env: simpy.Environment) -> None:
        # Hops are many and brief, and on one heap each would have to pass all the long timers.
        # The first heap wins a tie, so what must come after a hop is on the second as well.
        self._first: Timers = [(math.inf, 0, _never, None)]
        self._second: Timers = []
        # At one instant, lanes go in this order. So a CPU is freed before a new task counts.
        self.cpus = Lane(self._first, count(1))
        self.transfers = Lane(self._first, count(1 << 50))
        self.hops = Lane(self._second, count(2 << 50))
        self.deadlines = Lane(self._second, count(3 << 50))
        self.reviews = Lane(self._second, count(4 << 50))
        self._env = env
        self._horizon = 0.0
        env.process(self._run_timers())

    @property
    def next_s(self) -> float:
        """No work ends before this."""
        return min(timers[0][0] for timers in (self._first, self._second) if timers)

    def remind(self, time_s: float, lane: Lane, action: Action, subject: Any) -> None:
        heappush(lane.timers, (time_s, next(lane.tickets), action, subject))

    def wake(self, event: simpy.Event, now: float) -> None:
        """From within a timer: trigger `event` at `now`, before any later timer runs."""
        self._horizon = min(self._horizon, now)
        Clock(self._env, ARRIVALS).at(now).callbacks = event.callbacks

    def _run_timers(self) -> ProcessGenerator:
        env, first, second = self._env, self._first, self._second
        clock = Clock(env, TRAFFIC)
        while True:
            self._horizon = env.peek()
            while True:
                timers = second if second and second[0][0] < first[0][0] else first
                if timers[0][0] > self._horizon:
                    break
                now, _, action, subject = heappop(timers)
                action(subject, now)
            yield clock.at(self._horizon)
