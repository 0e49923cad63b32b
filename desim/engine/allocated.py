"""A resource whose parts have unequal weights, or wait for a limited number of places."""

import math
from collections.abc import Callable
from heapq import heapify, heappop, heappush, nlargest
from typing import NamedTuple

from .. import model
from .agenda import Agenda, Lane
from .part import Part
from .resource import ANY_NUMBER, Resource

_Waiter = tuple[tuple[float, ...], int, Part, float]


class Rule(NamedTuple):
    """How a resource is divided. Both functions take a part and all of its work."""

    weight: Callable[[Part, float], float] | None
    rank: Callable[[Part, float], tuple[float, ...]]
    whole_places: bool
    max_active: float


class AllocatedResource(Resource):
    """A part of weight w is served like an equal one with 1/w of its work.

    Places and shares are given out in a review at the end of the instant, so that parts which come
    together are ranked together.
    """

    __slots__ = (
        "_claimed",
        "_claimed_weight",
        "_line",
        "_newcomers",
        "_places",
        "_redivide",
        "_rule",
        "_speeds",
        "_speeds_sum",
        "_waiting",
        "_weights_are_old",
    )

    def __init__(
        self,
        agenda: Agenda,
        lane: Lane,
        capacity: float,
        cap: float,
        reserved: bool,
        rule: Rule,
    ) -> None:
        super().__init__(agenda, lane, capacity, cap, reserved)
        self._roomy = ANY_NUMBER  # the level changes in a review, and nowhere else
        self._rule = rule
        cores = capacity / self.cap * (1 + 1e-12) // 1 if rule.whole_places else math.inf
        self._places = min(cores, rule.max_active)
        self._line: list[_Waiter] = []
        self._waiting: dict[Part, _Waiter] = {}
        self._newcomers: list[Part] = []
        self._claimed: dict[Part, tuple[float, float]] = {}  # weight and work, of all who divide
        self._speeds: dict[Part, float] = {}  # of running parts: the weight, lowered by the cap
        self._claimed_weight = self._speeds_sum = 0.0
        self._redivide = self._weights_are_old = False

    def reserve(self, part: Part, work: float, now: float) -> None:
        self._claim(part, work)
        self._divide_soon(now)

    def _claim(self, part: Part, work: float) -> None:
        weight = self._rule.weight(part, work) if self._rule.weight else 1.0
        self._claimed[part] = weight, work
        self._claimed_weight += weight

    def release(self, part: Part) -> None:
        weight, _ = self._claimed.pop(part, (0.0, 0.0))
        self._claimed_weight -= weight
        if self._claimed_weight < 1e-3 * weight:  # the difference has lost its precision
            self._claimed_weight = math.fsum(weight for weight, _ in self._claimed.values())

    def _divide_soon(self, now: float) -> None:
        self._redivide = True
        self._review_soon(now)

    def start(self, part: Part, work: float, now: float) -> None:
        part.resource, part.since, part.ticket = self, now, 0
        waiter = (self._rule.rank(part, work), next(self._tickets), part, work)
        self._waiting[part] = waiter
        heappush(self._line, waiter)
        self._newcomers.append(part)
        self._review_soon(now)

    def _finish_head(self, _: None, now: float) -> None:
        if now >= self._due_s:
            part = self._heap[0][2]
            self.release(part)
            self._set_speed(part, 0.0)
            self._review_soon(now)
        super()._finish_head(None, now)

    def withdraw(self, part: Part, now: float) -> float:
        self.release(part)
        self._review_soon(now)
        if part in self._waiting:
            return self._waiting.pop(part)[3]
        return self._stop(part, now) * self._set_speed(part, 0.0)

    def serves(self, part: Part) -> bool:
        return part not in self._waiting

    def reconsider(self, now: float) -> None:
        self._line = [
            (self._rule.rank(part, work), order, part, work)
            for _, order, part, work in self._waiting.values()
        ]
        self._waiting = {waiter[2]: waiter for waiter in self._line}
        heapify(self._line)
        # Reserved shares stand until the next division.
        self._weights_are_old = bool(self._claimed and self._rule.weight)
        if self._weights_are_old and not self.reserved:
            self._divide_soon(now)

    def _weigh_again(self) -> None:
        claimed, self._claimed, self._claimed_weight = self._claimed, {}, 0.0
        for part, (_, work) in claimed.items():
            self._claim(part, work)
        self._weights_are_old = False

    def _review(self, _: None, now: float) -> None:
        admitted: list[_Waiter] = []
        while self._waiting and self.running + len(admitted) < self._places:
            waiter = heappop(self._line)
            if self._waiting.get(waiter[2]) is waiter:
                admitted.append(self._waiting.pop(waiter[2]))
                if not self.reserved:
                    self._claim(waiter[2], waiter[3])
        if not self._waiting:
            self._line.clear()
        if self._redivide and self._weights_are_old:
            self._weigh_again()
        if self._claimed and (self._redivide or not self.reserved):
            self._set_level(now, reweigh=self._redivide)
        self._redivide = False
        for _rank, _ticket, part, work in admitted:
            part.wait_s += now - part.since
            part.since = now
            self._run(part, work, now)
        newcomers, self._newcomers = self._newcomers, []
        # Any of these calls may interrupt the server, and so take the other parts away.
        self._review_due = False
        for _rank, _ticket, part, _work in admitted:
            if self.on_start and part in self._speeds:
                self.on_start(part, now)
        for part in newcomers:
            if self.on_wait and part in self._waiting:
                self.on_wait(part, now)
        if self.on_change:
            self.on_change(now)

    def _set_level(self, now: float, *, reweigh: bool) -> None:
        if not self._rule.weight:
            level = min(self.cap, self.capacity / min(len(self._claimed), self._places))
        elif self.cap == self.capacity and len(self._claimed) <= self._places:
            level = self.capacity / self._claimed_weight
        else:
            weights = [weight for weight, _ in self._claimed.values()]
            if len(weights) > self._places:  # reserve for the heaviest that could run together
                weights = nlargest(int(self._places), weights)
            level, reweigh = model.water_level(weights, self.capacity, self.cap), True
        self._move_to(level, now)
        if reweigh and self._rule.weight:
            for part, speed in list(self._speeds.items()):
                if speed != self._speed_of(part):
                    self._run(part, self._stop(part, now) * speed, now)

    def _speed_of(self, part: Part) -> float:
        weight = self._claimed[part][0]
        return weight if self.cap == self.capacity else min(weight, self.cap / self.level)

    def _run(self, part: Part, work: float, now: float) -> None:
        speed = self._speed_of(part)
        self._set_speed(part, speed)
        self.running += 1
        part.ticket = next(self._tickets)
        self._move_to(self.level, now, part, work / speed)

    def _set_speed(self, part: Part, speed: float) -> float:
        """Record a running part's speed, or 0 when it stops, and return its last one."""
        last = self._speeds.pop(part, 0.0)
        if speed:
            self._speeds[part] = speed
        self._speeds_sum += speed - last
        if self._speeds_sum < 1e-3 * last:
            self._speeds_sum = math.fsum(self._speeds.values())
        self.weight = self._speeds_sum / max(len(self._speeds), 1)
        return last
