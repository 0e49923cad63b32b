"""A resource whose flows have unequal weights, or wait for a limited number of places."""

import math
from typing import Final, cast, final

from mypy_extensions import i64

from .agenda import Agenda
from .claim import Claim
from .heap import Heap
from .power import Meter
from .resource import Flow, Pool, Resource, Watcher

_UNLIMITED: Final = 1 << 60


class SharingRule:
    """How a resource is divided. With `whole_places`, each flow gets a core or a channel."""

    def __init__(self, weighs: bool, whole_places: bool, max_active: int | None) -> None:
        self.weighs: Final = weighs
        self.whole_places: Final = whole_places
        self.max_active: Final[i64] = max_active or _UNLIMITED
        self.ranks: Final = whole_places or max_active is not None

    def weight(self, claim: Claim) -> float:
        raise NotImplementedError

    def rank(self, claim: Claim) -> float:
        raise NotImplementedError


@final
class Share:
    """One of the flows among which a resource is divided."""

    def __init__(self, flow: Flow, work: float, weight: float, ticket: i64) -> None:
        self.flow: Final = flow
        self.work: Final = work
        self.weight: Final = weight
        self.ticket: Final = ticket


@final
class AllocatedResource(Resource):
    """Each running flow gets its weight times a common level, or the cap if that is less.

    Places and shares are given out in a review at the end of an instant, so that flows which come
    together are ranked together.
    """

    def __init__(
        self,
        agenda: Agenda,
        phase: i64,
        capacity: float,
        cap: float,
        reserved: bool,
        watcher: Watcher | None,
        meter: Meter | None,
        rule: SharingRule,
    ) -> None:
        # A whole place is handed on as soon as it is free, so there is nothing to reserve.
        reserves = reserved and (rule.weighs or not rule.whole_places)
        super().__init__(agenda, phase, capacity, cap, reserves, watcher, meter)
        self._rule: Final = rule
        self._places = _places(rule, capacity, min(cap, capacity))
        self._lines: Final = [Heap(), Heap()]  # the high queue and the low one
        self._newcomers: list[Flow] = []
        self._capped: Final = Pool(min(cap, capacity))
        self._shared_weight = 0.0
        self._shares: dict[Flow, Share] = {}
        self._by_weight: list[Share] = []  # the same, heaviest last, where a limit may bind
        self._total_weight = 0.0
        self._ended: Final[list[Share]] = []  # reserved shares that stand until the next division
        self._must_divide = False
        self._must_weigh = False

    def reserve(self, flow: Flow, work: float, now: float) -> None:
        self.reservations += 1
        self._add_share(flow, work)
        self._must_divide = True
        self._review_soon()

    def release(self, flow: Flow) -> None:
        super().release(flow)
        share = self._shares.pop(flow, None)
        if share is None:
            return
        if self.reserved:
            self._ended.append(share)
        if self._by_weight:
            del self._by_weight[self._position_of(share)]
        self._total_weight -= share.weight
        if self._total_weight < 1e-3 * share.weight:  # the difference has lost its precision
            self._total_weight = 0.0
            for other in self._shares.values():
                self._total_weight += other.weight

    def start(self, flow: Flow, work: float, now: float) -> None:
        self._enter(flow, work)
        if self.reserved and self._places == _UNLIMITED and not self._must_divide:
            self._run(flow, work, now)  # its share is waiting for it
            self._retime(now)
            flow.started(now)
        else:
            self._line_up(flow, self.agenda.ticket())
            self._newcomers.append(flow)
            self._review_soon()

    def fire(self, now: float) -> None:
        pool = self._next_pool()
        flow = pool.finish_first(now)
        self._count_out(flow, pool)
        self._leave(flow, 0.0)
        self._retime(now)
        if self.present > self.running or (self.running and not self.reserved):
            self._review_soon()
        flow.finished(now)

    def withdraw(self, flow: Flow, now: float) -> float:
        left = flow.work
        if flow.pool is not None:
            left = self._halt(flow, now)
        for line in self._lines:
            if 0 <= flow.position < line.size and line.slots[flow.position] is flow:
                line.remove(flow)
        if self._newcomers and flow in self._newcomers:
            self._newcomers.remove(flow)
        self._leave(flow, left)
        self._retime(now)
        self._review_soon()
        return left

    def resize(self, capacity: float, cap: float, now: float) -> None:
        self._retime(now)  # so that the time so far counts against the old capacity
        self.capacity, self.cap = capacity, min(cap, capacity)
        self._places = _places(self._rule, capacity, self.cap)
        self._capped.set_speed(self.cap, now)
        shares = sorted(self._shares.values(), key=_weight)
        self._by_weight = shares if self._is_limited() else []
        if shares:
            among = sorted([*shares, *self._ended], key=_weight)
            level = self._level(among, _weight_of(among, 0, len(among)))
            self._move_to(level, self._running_here(), now)
        self._retime(now)
        self._review_soon()

    def reconsider(self, now: float) -> None:
        """Priorities have changed."""
        if self._rule.ranks:
            waiting = [cast(Flow, flow) for line in self._lines for flow in line.entries()]
            for line in self._lines:
                while line.size:
                    line.remove(line.slots[line.size - 1])
            for flow in waiting:
                self._line_up(flow, flow.order)
        # Reserved shares stand until the next division.
        self._must_weigh = self._rule.weighs and len(self._shares) > 0
        if self._must_weigh and not self.reserved:
            self._review_soon()

    def review(self, now: float) -> None:
        admitted: list[Flow] = []
        for line in self._lines:
            while line.size and self.running + len(admitted) < self._places:
                flow = cast(Flow, line.slots[0])
                line.remove(flow)
                admitted.append(flow)
                if not self.reserved:
                    self._add_share(flow, flow.work)
        if self._shares and (self._must_divide or not self.reserved):
            self._divide(now)
        self._must_divide = False
        for flow in admitted:
            self._run(flow, flow.work, now)
        self._retime(now)
        for flow in admitted:
            flow.started(now)
        if self._newcomers:
            for flow in self._newcomers:
                if flow.pool is None:
                    flow.queued(now)
            self._newcomers.clear()
        super().review(now)

    def time_beside(self, work: float, others: i64, their_work: float) -> float:
        places = self._places
        if others < places:
            return super().time_beside(work, others, their_work)
        share = min(self.cap, self.capacity / float(places))
        turns_ahead = float(others - places + 1) / float(places)
        return (turns_ahead * their_work / float(others) + work) / share

    # Waiting

    def _line_up(self, flow: Flow, ticket: i64) -> None:
        rule, line, rank = self._rule, self._lines[0], 0.0
        if rule.ranks:
            claim = flow.claim(flow.work)
            rank = rule.rank(claim)
            if rule.max_active != _UNLIMITED:
                line = self._lines[claim.queue]
        line.put(flow, rank, ticket)

    # Dividing

    def _is_limited(self) -> bool:
        return self.cap < self.capacity or self._places != _UNLIMITED

    def _add_share(self, flow: Flow, work: float) -> None:
        weight = self._rule.weight(flow.claim(work)) if self._rule.weighs else 1.0
        share = self._shares[flow] = Share(flow, work, weight, self.agenda.ticket())
        self._total_weight += weight
        if self._is_limited():
            self._by_weight.insert(self._position_of(share), share)

    def _position_of(self, share: Share) -> i64:
        low: i64 = 0
        high: i64 = len(self._by_weight)
        while low < high:
            middle = (low + high) >> 1
            other = self._by_weight[middle]
            if other.weight < share.weight or (
                other.weight == share.weight and other.ticket < share.ticket
            ):
                low = middle + 1
            else:
                high = middle
        return low

    def _divide(self, now: float) -> None:
        """Find the level, and start again the flows whose weight changes or that cross the cap."""
        self._ended.clear()
        is_reweighed = self._must_weigh
        if is_reweighed:
            self._weigh_again()
        level = self._level(self._by_weight, self._total_weight)
        if is_reweighed:
            self._move_to(level, self._running_here(), now)
        else:
            self._move_to(level, self._crossing_the_cap(level), now)

    def _running_here(self) -> list[Flow]:
        """A flow with a reserved share may still be on an earlier resource of its route."""
        return [f for f in self._shares if f.pool is self._shared or f.pool is self._capped]

    def _move_to(self, level: float, moved: list[Flow], now: float) -> None:
        left = [self._halt(flow, now) for flow in moved]
        shared = self._shared
        shared.set_speed(level, now)
        if shared.served(now) > 1e4 * level * now:
            # It ran fast among light flows, and would now swallow the work of a heavy one.
            shared.restart(now)
        for index, flow in enumerate(moved):
            self._run(flow, left[index], now)

    def _weigh_again(self) -> None:
        shares = self._shares
        self._shares, self._by_weight, self._total_weight = {}, [], 0.0
        self._must_weigh = False
        for share in shares.values():
            self._add_share(share.flow, share.work)

    def _crossing_the_cap(self, level: float) -> list[Flow]:
        heavy = self.cap / level
        crossing: list[Flow] = []
        for share in reversed(self._by_weight):
            if share.weight < heavy or not self._shared.size:
                break
            if share.flow.pool is self._shared:
                crossing.append(share.flow)
        if self._by_weight and self._by_weight[0].weight < heavy:
            for entry in self._capped.entries():
                flow = cast(Flow, entry)
                if self._shares[flow].weight < heavy:
                    crossing.append(flow)
        return crossing

    def _level(self, shares: list[Share], total: float) -> float:
        """The level at which the shares min(cap, level x weight) use all that can be used.

        `shares` go by weight, and need not be given where there is no limit.
        """
        capacity, cap = self.capacity, self.cap
        if not self._is_limited():
            return capacity / total
        end: i64 = len(shares)
        # Reserve for the heaviest that could run together.
        first = end - self._places if self.reserved and end > self._places else 0
        if float(end - first) * cap <= capacity:
            return cap / shares[first].weight * (1 + 1e-15)  # so that rounding denies none the cap
        if first:
            total = _weight_of(shares, first, end)
        while end > first:
            end -= 1
            weight = shares[end].weight
            if capacity * weight <= cap * total:
                return capacity / total
            capacity, total = capacity - cap, total - weight
            if total < 1e-3 * weight:  # the difference has lost its precision
                total = _weight_of(shares, first, end)
        return cap / shares[first].weight

    # Running

    def _run(self, flow: Flow, work: float, now: float) -> None:
        weight, pool = self._shares[flow].weight, self._shared
        if self._by_weight and weight >= self.cap / pool.speed:
            weight, pool = 1.0, self._capped
        else:
            self._shared_weight += weight
        self.running += 1
        flow.weight = weight
        pool.add(flow, work, self.agenda.ticket(), now)

    def _halt(self, flow: Flow, now: float) -> float:
        """Stop a running flow, and return the work that it has left."""
        pool = flow.pool
        assert pool is not None
        left = pool.withdraw(flow, now)
        self._count_out(flow, pool)
        return left

    def _count_out(self, flow: Flow, pool: Pool) -> None:
        self.running -= 1
        if pool is self._shared:
            self._shared_weight -= flow.weight
            if self._shared_weight < 1e-3 * flow.weight:
                self._shared_weight = 0.0
                for other in pool.entries():
                    self._shared_weight += cast(Flow, other).weight

    def _next_pool(self) -> Pool:
        """The pool whose first flow ends sooner."""
        capped, shared = self._capped, self._shared
        if not (capped.size and shared.size):
            return capped if capped.size else shared
        sooner = capped.end_of(capped.slots[0].key) <= shared.end_of(shared.slots[0].key)
        return capped if sooner else shared

    def _retime(self, now: float) -> None:
        rate = float(self._capped.size) * self.cap + self._shared_weight * self._shared.speed
        self._go_on(self._next_pool(), rate, now)


def _places(rule: SharingRule, capacity: float, cap: float) -> i64:
    """How many flows may run at once."""
    if not (rule.whole_places and capacity):
        return rule.max_active
    return min(math.floor(min(capacity / cap * (1 + 1e-12), 1e18)), rule.max_active)


def _weight(share: Share) -> tuple[float, int]:
    return share.weight, share.ticket


def _weight_of(shares: list[Share], first: i64, end: i64) -> float:
    total = 0.0
    for index in range(first, end):
        total += shares[index].weight
    return total
