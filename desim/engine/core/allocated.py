"""A resource whose flows have unequal weights or caps, or wait for a limited number of places."""

import math
from typing import Final, cast, final

from mypy_extensions import i64

from .agenda import Agenda
from .heap import Heap
from .power import Meter
from .resource import Flow, Pool, Resource, Watcher
from .shares import UNLIMITED, PoolSums, Share, SharingRule, by_demand, position_of, weight_of


@final
class AllocatedResource(Resource):
    """Each running flow gets its weight times a common level, or its cap if that is less.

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
        self._capped_sums: Final = PoolSums()
        self._shared_sums: Final = PoolSums()
        self._is_paced = False  # whether any flow has had a cap of its own
        self._shares: dict[Flow, Share] = {}
        self._by_demand: list[Share] = []  # the same, in order, where a limit may bind
        self._total_weight = 0.0
        self._ended: Final[list[Share]] = []  # reserved shares that stand until the next division
        self._stand_ins: Final[list[Flow]] = []  # for those that reserved its predecessor
        self._must_divide = False
        self._must_weigh = False

    def reserve(self, flow: Flow, work: float, now: float) -> None:
        self.reservations += 1
        self._add_share(flow, work)
        self._must_divide = True
        self._review_soon()

    def release(self, flow: Flow) -> None:
        super().release(flow)
        self._recognise(flow)
        share = self._shares.pop(flow, None)
        if share is None:
            return
        if self.reserved:
            self._ended.append(share)
        if self._by_demand:
            del self._by_demand[position_of(share, self._by_demand)]
        self._total_weight -= share.weight
        if self._total_weight < 1e-3 * share.weight:  # the difference has lost its precision
            self._total_weight = 0.0
            for other in self._shares.values():
                self._total_weight += other.weight

    def start(self, flow: Flow, work: float, now: float) -> None:
        self._enter(flow, work)
        self._recognise(flow)
        if self.reserved and self._places == UNLIMITED and not self._must_divide:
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
        for share in [*self._shares.values(), *self._ended]:
            share.set_pace(self._pace_of(share.flow))
        shares = sorted(self._shares.values(), key=by_demand)
        self._by_demand = shares if self._is_limited() else []
        if shares:
            among = sorted([*shares, *self._ended], key=by_demand)
            level = self._level(among, weight_of(among, 0, len(among)))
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

    def heeds_weights(self) -> bool:
        return self.reserved or not self._rule.whole_places

    def heeds_ranks(self) -> bool:
        return self._rule.ranks

    def time_beside(self, work: float, others: i64, their_work: float, odds: float) -> float:
        places = self._places
        if others < places:
            return super().time_beside(work, others, their_work, odds)
        share = min(self.cap, self.capacity / float(places))
        turns_ahead = float(others - places + 1) / float(places)
        return (turns_ahead * their_work / float(others) + work) / share

    def time_caused(self, work: float, others: i64, their_work: float, odds: float) -> float:
        has_a_place = others < self._places
        return super().time_caused(work, others, their_work, odds) if has_a_place else 0.0

    # Taking over from a plain resource, which only counts its reservations

    def _take_over(self, plain: Resource, now: float) -> None:
        self._succeed(plain)
        for entry in self._shared.entries():
            flow = cast(Flow, entry)
            self._add_share(flow, flow.work)
            flow.pace = 1.0
            self._shared_sums.add(flow)
        for _ in range(self.reservations - self.running):
            self._stand_ins.append(Flow())
            self._add_share(self._stand_ins[-1], 0.0)
        self._retime(now)
        self._review_soon()

    def _recognise(self, flow: Flow) -> None:
        if self._stand_ins and flow not in self._shares:
            share = self._shares[flow] = self._shares.pop(self._stand_ins.pop())
            share.flow = flow

    # Waiting

    def _line_up(self, flow: Flow, ticket: i64) -> None:
        rule, line, rank = self._rule, self._lines[0], 0.0
        if rule.ranks:
            claim, rank = flow.claim(flow.work), flow.own_rank()
            if math.isnan(rank):
                rank = rule.rank(claim)
            if rule.max_active != UNLIMITED:
                line = self._lines[claim.queue]
        line.put(flow, rank, ticket)

    # Dividing

    def _is_limited(self) -> bool:
        return self.cap < self.capacity or self._places != UNLIMITED or self._is_paced

    def _pace_of(self, flow: Flow) -> float:
        own_cap = flow.own_cap()
        return own_cap / self.cap if own_cap < self.cap else 1.0

    def _add_share(self, flow: Flow, work: float) -> None:
        weight = flow.own_weight()
        if math.isnan(weight):
            weight = self._rule.weight(flow.claim(work)) if self._rule.weighs else 1.0
        if not self._is_paced and flow.own_cap() < math.inf:
            self._is_paced, self._by_demand = True, sorted(self._shares.values(), key=by_demand)
        share = Share(flow, work, weight, self._pace_of(flow), self.agenda.ticket())
        self._shares[flow] = share
        self._total_weight += weight
        if self._is_limited():
            self._by_demand.insert(position_of(share, self._by_demand), share)

    def _divide(self, now: float) -> None:
        """Find the level, and start again the flows whose weight changes or that cross the cap."""
        self._ended.clear()
        is_reweighed = self._must_weigh
        if is_reweighed:
            self._weigh_again()
        level = self._level(self._by_demand, self._total_weight)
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
        self._shares, self._by_demand, self._total_weight = {}, [], 0.0
        self._must_weigh = False
        for share in shares.values():
            self._add_share(share.flow, share.work)

    def _crossing_the_cap(self, level: float) -> list[Flow]:
        heavy = self.cap / level
        crossing: list[Flow] = []
        for share in reversed(self._by_demand):
            if share.demand < heavy or not self._shared.size:
                break
            if share.flow.pool is self._shared:
                crossing.append(share.flow)
        if self._by_demand and self._by_demand[0].demand < heavy:
            for entry in self._capped.entries():
                flow = cast(Flow, entry)
                if self._shares[flow].demand < heavy:
                    crossing.append(flow)
        return crossing

    def _level(self, shares: list[Share], total: float) -> float:
        """The level at which the shares min(cap x pace, level x weight) use all that can be used.

        `shares` go by demand, and need not be given where there is no limit.
        """
        capacity, cap = self.capacity, self.cap
        if not self._is_limited():
            return capacity / total
        end: i64 = len(shares)
        # Reserve for the heaviest that could run together.
        first = end - self._places if self.reserved and end > self._places else 0
        if first and self._is_paced:  # a device's one core, where a slow clock holds no other back
            return cap / max(share.weight for share in shares)
        if float(end - first) * cap <= capacity:
            return cap / shares[first].demand * (1 + 1e-15)  # so that rounding denies none the cap
        if first:
            total = weight_of(shares, first, end)
        while end > first:
            end -= 1
            share = shares[end]
            if capacity * share.demand <= cap * total:
                return capacity / total
            capacity, total = capacity - cap * share.pace, total - share.weight
            if total < 1e-3 * share.weight:  # the difference has lost its precision
                total = weight_of(shares, first, end)
        return cap / shares[first].demand

    # Running

    def _run(self, flow: Flow, work: float, now: float) -> None:
        share, pool = self._shares[flow], self._shared
        flow.weight, flow.pace = share.weight, share.pace
        if self._by_demand and share.demand >= self.cap / pool.speed:
            flow.weight, pool = share.pace, self._capped
        self._sums_of(pool).add(flow)
        self.running += 1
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
        self._sums_of(pool).remove(flow, pool)

    def _sums_of(self, pool: Pool) -> PoolSums:
        return self._shared_sums if pool is self._shared else self._capped_sums

    def _next_pool(self) -> Pool:
        """The pool whose first flow ends sooner."""
        capped, shared = self._capped, self._shared
        if not (capped.size and shared.size):
            return capped if capped.size else shared
        sooner = capped.end_of(capped.slots[0].key) <= shared.end_of(shared.slots[0].key)
        return capped if sooner else shared

    def _retime(self, now: float) -> None:
        capped, shared, level = self._capped_sums, self._shared_sums, self._shared.speed
        rate, clock_hz = capped.weight * self.cap + shared.weight * level, self.capacity
        if self._is_paced and rate:  # the root of the cycles' mean square clock
            clock_hz *= math.sqrt((capped.heat * self.cap + shared.heat * level) / rate)
        self._go_on(self._next_pool(), rate, clock_hz, now)


def _places(rule: SharingRule, capacity: float, cap: float) -> i64:
    """How many flows may run at once."""
    if not (rule.whole_places and capacity):
        return rule.max_active
    return min(math.floor(min(capacity / cap * (1 + 1e-12), 1e18)), rule.max_active)


def allocated(resource: Resource, now: float) -> Resource:
    """The resource, or one to use in its place from now on, which heeds flows' own terms.

    Plain equal sharing is much quicker, so a resource keeps to it until such a flow is to come.
    """
    if isinstance(resource, AllocatedResource) or not resource.heeds_weights():
        return resource
    successor = AllocatedResource(
        resource.agenda,
        resource._phase,
        resource.capacity,
        resource.cap,
        resource.reserved,
        resource._watcher,
        resource._meter,
        SharingRule(False, False, None),
    )
    successor._take_over(resource, now)
    return successor
