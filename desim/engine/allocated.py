"""A resource whose parts have unequal weights, or wait for a limited number of places."""

import math
from bisect import bisect_left, insort
from collections.abc import Callable
from heapq import heapify, heappop, heappush
from operator import itemgetter
from typing import NamedTuple

from .. import model
from .agenda import Agenda, Lane
from .part import Part
from .resource import ANY_NUMBER, Resource

_Waiter = tuple[tuple[float, ...], int, Part, float]  # its rank, its ticket, and its work
_Claim = tuple[float, int, Part, float]  # its weight, its ticket, and its work
_WEIGHT = itemgetter(0)


class Rule(NamedTuple):
    """How a resource is divided. Both functions take a part and all of its work."""

    weight: Callable[[Part, float], float] | None
    rank: Callable[[Part, float], tuple[float, ...]] | None
    whole_places: bool
    max_active: float


class AllocatedResource(Resource):
    """A part of weight w is served like an equal one with 1/w of its work, unless it has the cap.

    A part with the cap has a timer of its own. Places and shares are given out in a review at the
    end of the instant, so that parts which come together are ranked together.
    """

    __slots__ = (
        "_by_weight",
        "_claimed",
        "_claimed_weight",
        "_divides",
        "_limit",
        "_line",
        "_newcomers",
        "_places",
        "_redivide",
        "_rule",
        "_sharing",
        "_sharing_weight",
        "_waiting",
        "_weights_are_old",
    )

    def __init__(
        self, agenda: Agenda, lane: Lane, capacity: float, cap: float, reserved: bool, rule: Rule
    ) -> None:
        super().__init__(agenda, lane, capacity, cap, reserved)
        self._roomy = ANY_NUMBER  # the level changes in a review, and nowhere else
        self._rule = rule
        cores = capacity / self.cap * (1 + 1e-12) // 1 if rule.whole_places else math.inf
        self._places = min(cores, rule.max_active)
        self._divides = bool(rule.weight) or not rule.whole_places
        is_limited = self.cap < capacity or self._places < math.inf
        self._limit = self.cap if is_limited else math.inf
        self._line: list[_Waiter] = []
        self._waiting: dict[Part, _Waiter] = {}
        self._newcomers: list[Part] = []
        self._claimed: dict[Part, _Claim] = {}  # of all among whom it is divided
        self._by_weight: list[_Claim] = []  # the same, heaviest last, if there is a limit
        self._sharing: dict[Part, float] = {}  # the weights of running parts that lack the cap
        self._claimed_weight = self._sharing_weight = 0.0
        self._redivide = self._weights_are_old = False

    def reserve(self, part: Part, work: float, now: float) -> None:
        if self._divides:
            self._claim(part, work)
            self._redivide = True
            self._review_soon(now)

    def release(self, part: Part) -> None:
        if (claim := self._claimed.pop(part, None)) is None:
            return
        if self._by_weight:
            del self._by_weight[bisect_left(self._by_weight, claim)]
        self._claimed_weight -= claim[0]
        if self._claimed_weight < 1e-3 * claim[0]:  # the difference has lost its precision
            self._claimed_weight = math.fsum([claim[0] for claim in self._claimed.values()])

    def start(self, part: Part, work: float, now: float) -> None:
        part.resource, part.since, part.ticket = self, now, 0
        if self.reserved and self._places == math.inf and not self._review_due:
            self._run(part, work, now)  # its share is waiting for it
            if self.on_start is not None:
                self.on_start(part, now)
            return
        rank = self._rule.rank
        waiter = (rank(part, work) if rank else (), next(self._tickets), part, work)
        self._waiting[part] = waiter
        heappush(self._line, waiter)
        self._newcomers.append(part)
        self._review_soon(now)

    def _finish(self, ticket: int, now: float) -> None:
        if ticket in self._timed:
            self._leave(self._timed[ticket], now)
        elif now >= self._due_s:
            self._leave(self._heap[0][2], now)
        super()._finish(ticket, now)

    def withdraw(self, part: Part, now: float) -> float:
        self.release(part)
        self._review_soon(now)
        if part in self._waiting:
            return self._waiting.pop(part)[3]
        return self._halt(part, now)

    def serves(self, part: Part) -> bool:
        return part not in self._waiting

    def busy(self) -> float:
        return (len(self._timed) * self.cap + self._sharing_weight * self.level) / self.capacity

    def reconsider(self, now: float) -> None:
        if rank := self._rule.rank:
            waiters = self._waiting.values()
            self._line = [(rank(part, work), order, part, work) for _, order, part, work in waiters]
            self._waiting = {waiter[2]: waiter for waiter in self._line}
            heapify(self._line)
        # Reserved shares stand until the next division.
        self._weights_are_old = bool(self._claimed and self._rule.weight)
        if self._weights_are_old and not self.reserved:
            self._redivide = True
            self._review_soon(now)

    def _claim(self, part: Part, work: float) -> None:
        weight = self._rule.weight(part, work) if self._rule.weight else 1.0
        self._claimed[part] = claim = (weight, next(self._tickets), part, work)
        self._claimed_weight += weight
        if self._limit < math.inf:
            insort(self._by_weight, claim)

    def _leave(self, part: Part, now: float) -> None:
        self.release(part)
        self._unshare(part)
        if self._waiting or (self._claimed and not self.reserved):
            self._review_soon(now)

    def _review(self, _: None, now: float) -> None:
        waiting = self._waiting
        admitted: list[_Waiter] = []
        while waiting and self.running + len(admitted) < self._places:
            waiter = heappop(self._line)
            if waiting.get(waiter[2]) is waiter:
                admitted.append(waiting.pop(waiter[2]))
                if self._divides and not self.reserved:
                    self._claim(waiter[2], waiter[3])
        if not waiting:
            self._line.clear()
        if self._claimed and (self._redivide or not self.reserved):
            self._divide(now)
        self._redivide = False
        for _rank, _ticket, part, work in admitted:
            part.wait_s += now - part.since
            part.since = now
            self._run(part, work, now)
        newcomers, self._newcomers = self._newcomers, []
        # Any of these calls may interrupt the server, and so take the other parts away.
        self._review_due = False
        if self.on_start is not None:
            for _rank, _ticket, part, _work in admitted:
                if part.resource is self:
                    self.on_start(part, now)
        if waiting and self.on_wait is not None:
            for part in newcomers:
                if part in waiting:
                    self.on_wait(part, now)
        if self.on_change is not None:
            self.on_change(now)

    def _divide(self, now: float) -> None:
        """Find the level, and start again the parts whose weight changes, or that cross the cap."""
        claimed, changed = self._claimed, []
        if self._redivide and self._weights_are_old:
            self._claimed, self._by_weight, self._claimed_weight = {}, [], 0.0
            for _, _, part, work in claimed.values():
                self._claim(part, work)
            self._weights_are_old, claimed = False, self._claimed
            changed = [part for part, weight in self._sharing.items() if weight != claimed[part][0]]
        level = self._level()
        heavy = self._limit / level
        for part in self._timed.values():
            if claimed[part][0] < heavy:
                changed.append(part)
        for weight, _, part, _ in reversed(self._by_weight) if self._sharing else ():
            if weight < heavy:
                break
            if self._sharing.get(part) == weight:
                changed.append(part)
        left = [self._halt(part, now) for part in changed] if changed else ()
        self._move_to(level, now)
        if self._virtual > 1e4 * level * now:
            self._restart_virtual_time()
        for index, work in enumerate(left):
            self._run(changed[index], work, now)

    def _restart_virtual_time(self) -> None:
        """It ran fast among light parts, and would now swallow the work of a heavy one."""
        live = [(ticket, part) for _, ticket, part in self._heap if part.ticket is ticket]
        for _, part in live:
            part.end -= self._virtual
        self._heap[:] = sorted([(part.end, ticket, part) for ticket, part in live])
        self._virtual = 0.0

    def _level(self) -> float:
        claims, total = self._by_weight, self._claimed_weight
        if not claims:
            return self.capacity / total
        if len(claims) > self._places:  # reserve for the heaviest that could run together
            claims = claims[-int(self._places) :]
            total = math.fsum([claim[0] for claim in claims])
        if len(claims) * self.cap <= self.capacity:
            return self.cap / claims[0][0] * (1 + 1e-15)  # so that rounding denies none the cap
        return model.water_level(map(_WEIGHT, reversed(claims)), total, self.capacity, self.cap)

    def _run(self, part: Part, work: float, now: float) -> None:
        weight = self._claimed[part][0] if self._divides else math.inf
        self.running += 1
        part.ticket = ticket = next(self._tickets)
        if weight >= self._limit / self.level:
            self._timed[ticket] = part
            part.end = due_s = now + work / self.cap
            heappush(self._timers, (due_s, ticket, self._on_timer, ticket))
        else:
            self._sharing[part] = weight
            self._sharing_weight += weight
            self._move_to(self.level, now, part, work / weight)

    def _halt(self, part: Part, now: float) -> float:
        """Stop a running part, and return the work that it has left."""
        if self._timed.pop(part.ticket, None):
            self.running -= 1
            return max(part.end - now, 0.0) * self.cap
        return self._stop(part, now) * self._unshare(part)

    def _unshare(self, part: Part) -> float:
        weight = self._sharing.pop(part, 0.0)
        self._sharing_weight -= weight
        if self._sharing_weight < 1e-3 * weight:
            self._sharing_weight = math.fsum(self._sharing.values())
        return weight

    def _heap_up(self, virtual: float, now: float) -> None:
        """Parts with the cap keep their timers, whatever the level."""
