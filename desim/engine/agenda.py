"""The SimPy process that ends every transfer and computation, each at its exact time.

A SimPy event for each of them would cost more than the rest of the engine. So they are timers on
one heap, and their process runs all that fall due before any other process wakes.
"""

import math
from collections.abc import Callable, Iterator
from heapq import heappop, heappush
from itertools import count
from typing import Any

import simpy
from simpy.events import EventPriority, ProcessGenerator

# At one instant, timers that are due run first. Then SimPy's processes run in this order.
OUTAGES, ARRIVALS, TRAFFIC = map(EventPriority, (2, 3, 4))


class Environment(simpy.Environment):
    def schedule_at(self, event: simpy.Event, time_s: float, turn: EventPriority) -> None:
        """SimPy adds a delay to the present, and its rounding would part simultaneous events."""
        time_s = time_s if time_s > self._now else self._now
        heappush(self._queue, (time_s, turn, next(self._eid), event))


class Wake(simpy.Event):
    """A timeout at an absolute time, which takes its turn among the others of that instant."""

    def __init__(self, env: Environment, time_s: float, turn: EventPriority) -> None:
        self.env = env
        self.callbacks = []
        self._ok = True
        self._value = None
        env.schedule_at(self, time_s, turn)


class Reminder:
    """A timer that belongs to no part. On the agenda it stands in for a part and its resource."""

    __slots__ = ("action", "ticket")

    def __init__(self, action: Callable[[float], None], ticket: int) -> None:
        self.action = action
        self.ticket = ticket

    @property
    def resource(self) -> "Reminder":
        return self

    def finish(self, _: "Reminder", now: float) -> None:
        self.action(now)


class Agenda:
    """A timer is (time, ticket, part). It is void unless the part still holds that ticket."""

    def __init__(self, env: Environment) -> None:
        self.timers: list[tuple[float, int, Any]] = []
        # Tickets also break ties: a CPU is freed before a task that arrives at that instant counts.
        self.cpu_tickets = count(1)
        self.transfer_tickets = count(1 << 50)
        self.deadline_tickets = count(2 << 50)
        self.review_tickets = count(3 << 50)
        self._env = env
        self._horizon = 0.0
        env.process(self._run_timers())

    @property
    def next_s(self) -> float:
        timers = self.timers
        while timers and timers[0][2].ticket is not timers[0][1]:
            heappop(timers)
        return timers[0][0] if timers else math.inf

    def remind(
        self, time_s: float, tickets: Iterator[int], action: Callable[[float], None]
    ) -> None:
        ticket = next(tickets)
        heappush(self.timers, (time_s, ticket, Reminder(action, ticket)))

    def wake(self, event: simpy.Event, now: float) -> None:
        """From within a timer: trigger `event` at `now`, before any later timer runs."""
        self._horizon = min(self._horizon, now)
        Wake(self._env, now, ARRIVALS).callbacks = event.callbacks

    def _run_timers(self) -> ProcessGenerator:
        env, timers = self._env, self.timers
        while True:
            self._horizon = env.peek()
            while timers and timers[0][0] <= self._horizon:
                now, ticket, part = heappop(timers)
                if part.ticket is ticket:
                    part.resource.finish(part, now)
            yield Wake(env, self._horizon, TRAFFIC)
