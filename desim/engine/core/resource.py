"""A capacity that flows of work share: a CPU, a link or a cell's spectrum."""

import math
from typing import Final, cast, final

from mypy_extensions import i64

from .agenda import NEVER, REVIEWS, Agenda, Timer
from .claim import Claim
from .heap import OUTSIDE, Heap
from .power import Meter


class Flow(Timer):
    """Work that uses one resource at a time. The resource tells it how it is getting on."""

    def __init__(self) -> None:
        super().__init__()
        self.work = 0.0  # all that it needs of its present resource
        self.pool: Pool | None = None  # where it is being served, if it is
        self.weight = 1.0  # its share there is in proportion to this
        self.pace = 1.0  # the fraction of the resource's cap that it may have
        self.listed_at: i64 = OUTSIDE  # its place in a `Roster`

    def queued(self, now: float) -> None:
        """It has to wait for a place."""

    def take_turn(self, now: float) -> None:
        """The `Transmitter` that it has waited for is its own now."""

    def started(self, now: float) -> None:
        """It has a share."""

    def finished(self, now: float) -> None:
        """Its work is done, and it has left the resource."""

    def claim(self, work: float) -> Claim:
        """What an allocator is told about it."""
        raise NotImplementedError

    # An `AllocatedResource` heeds these. NaN leaves a weight or a rank to its rule.

    def own_weight(self) -> float:
        return math.nan

    def own_rank(self) -> float:
        return math.nan

    def own_cap(self) -> float:
        return math.inf


@final
class Pool(Heap):
    """Flows that are all served at `speed` for each unit of their weight.

    They are ordered by virtual time, the service that a unit of weight will have had when they end.
    That order outlasts any change of speed, so a start or an end costs O(log n).
    """

    def __init__(self, speed: float) -> None:
        super().__init__()
        self.speed = speed
        self._served = 0.0  # the virtual time at `_at_s`
        self._at_s = 0.0

    def served(self, now: float) -> float:
        return self._served + (now - self._at_s) * self.speed

    def end_of(self, key: float) -> float:
        """When the flow with this key will end, if the speed holds."""
        return self._at_s + (key - self._served) / self.speed

    def set_speed(self, speed: float, now: float) -> None:
        if speed != self.speed:
            self._served, self._at_s, self.speed = self.served(now), now, speed

    def add(self, flow: Flow, work: float, ticket: i64, now: float) -> None:
        flow.pool = self
        if self.size:
            self.put(flow, self.served(now) + work / flow.weight, ticket)
        else:  # starting afresh keeps it precise
            self._served, self._at_s = 0.0, now
            self.put(flow, work / flow.weight, ticket)

    def finish_first(self, now: float) -> Flow:
        flow = cast(Flow, self.slots[0])
        self._served, self._at_s = flow.key, now
        flow.pool = None
        self.remove(flow)
        return flow

    def withdraw(self, flow: Flow, now: float) -> float:
        """Take out a flow, and return the work that it has left."""
        flow.pool = None
        self.remove(flow)
        return self.work_left(flow, now)

    def work_left(self, flow: Flow, now: float) -> float:
        return max(flow.key - self.served(now), 0.0) * flow.weight

    def restart(self, now: float) -> None:
        """Count virtual time from zero again."""
        served = self.served(now)
        for flow in self.entries():
            flow.key -= served
        self._served, self._at_s = 0.0, now


class Watcher:
    """Follows how loaded a resource is."""

    def reviewed(self, resource: "Resource", now: float) -> None:
        """Shares may have changed although no flow has started or finished."""


class Resource(Timer):
    """Gives each running flow an equal share of `capacity`, and none more than `cap`.

    If it is `reserved`, it is divided among all flows that have reserved it, whenever one more
    does. Otherwise it is divided among those that are running, whenever one starts or ends.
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
    ) -> None:
        super().__init__()
        self.agenda: Final = agenda
        self.capacity = capacity
        self.cap = min(cap, capacity)
        self.reserved: Final = reserved
        self.reservations: i64 = 0
        self.running: i64 = 0
        self.present: i64 = 0  # running or waiting for a place
        self.present_work = 0.0  # all of their work, done or not
        self.visits: i64 = 0  # the flows that have come so far
        self.most_present: i64 = 0
        self._phase: Final = phase
        self._watcher: Final = watcher
        self._meter: Final = meter
        self._review: Review | None = None
        self._shared = Pool(self.cap)
        self._divided_among: i64 = 0
        # The work that is done in a second, and its totals up to `_metered_s`.
        self._rate = 0.0
        self._metered_s = 0.0
        self._busy_s = 0.0
        self._work_done = 0.0
        self._work_left = 0.0
        self._stays_s = 0.0  # the times at which flows have left, less those at which they came

    # Using it

    def reserve(self, flow: Flow, work: float, now: float) -> None:
        """Count a flow that is to come, if it is `reserved` (the interruption paper, Eq. 5)."""
        self.reservations += 1
        self._divided_among = self.reservations
        if self.running:
            share = self._shared.speed
            self._divide(now)
            if share != self._shared.speed:
                self._review_soon()

    def release(self, flow: Flow) -> None:
        """Give up any reservation of a flow that will not come."""
        if self.reserved:
            self.reservations -= 1

    def start(self, flow: Flow, work: float, now: float) -> None:
        self._enter(flow, work)
        self.running += 1
        flow.weight = 1.0
        self._shared.add(flow, work, self.agenda.ticket(), now)
        self._divide(now)
        flow.started(now)

    def fire(self, now: float) -> None:
        flow = self._shared.finish_first(now)
        self.running -= 1
        self._leave(flow, 0.0)
        self._divide(now)
        flow.finished(now)

    def withdraw(self, flow: Flow, now: float) -> float:
        """Stop serving a flow that is here, and return the work that it has left."""
        left = self._shared.withdraw(flow, now)
        self.running -= 1
        self._leave(flow, left)
        self._divide(now)
        self._review_soon()
        return left

    def resize(self, capacity: float, cap: float, now: float) -> None:
        self._divide(now)  # so that the time so far counts against the old capacity
        self.capacity, self.cap = capacity, min(cap, capacity)
        self._divide(now)
        self._review_soon()

    def review(self, now: float) -> None:
        """Called once after all else that happens at an instant, if something asked for it."""
        if self._watcher is not None:
            self._watcher.reviewed(self, now)

    # Reading it

    def heeds_weights(self) -> bool:
        """Whether flows' own weights would change their shares, once it is `allocated`."""
        return self.capacity < math.inf

    def heeds_ranks(self) -> bool:
        return False

    def utilisation(self) -> float:
        """The fraction of the capacity that running flows hold."""
        return self._rate / self.capacity if self._rate else 0.0

    def busy_s(self, now: float) -> float:
        """The utilisation, summed over all time so far."""
        return self._busy_s + self.utilisation() * (now - self._metered_s)

    def present_s(self, now: float) -> float:
        """The number of flows that are present, summed over all time so far."""
        return self._stays_s + float(self.present) * now

    def work_done(self, now: float) -> float:
        return self._work_done + self._rate * (now - self._metered_s)

    def work_left(self, at_s: float) -> float:
        """What the flows that are here will have left at `at_s`, if they keep their rate."""
        return max(self._work_left - self._rate * (at_s - self._metered_s), 0.0)

    def end_of(self, flow: Flow) -> float:
        """When a flow that is here will end if no share changes. Never, while it has none."""
        pool = flow.pool
        return NEVER if pool is None else pool.end_of(flow.key)

    def time_beside(self, work: float, others: i64, their_work: float, odds: float) -> float:
        """How long `work` would take beside `others`, taking their work to be in equal parts.

        Each of them has `odds` times its weight.
        """
        crowd = float(others) * odds
        share = min(self.cap, self.capacity / (crowd + 1))
        overlap = work if self.reserved or not others else min(work, their_work / crowd)
        return overlap / share + (work - overlap) / self.cap

    def time_caused(self, work: float, others: i64, their_work: float, odds: float) -> float:
        """How much longer those others would take, all together."""
        before = min(self.cap, self.capacity / float(others))
        after = min(self.cap, self.capacity / (float(others) + 1 / odds))
        overlap = their_work if self.reserved else min(their_work, float(others) * odds * work)
        return overlap / after - overlap / before

    # Its own books

    def _divide(self, now: float) -> None:
        shared, share = self._shared, self.cap
        users = float(self._divided_among if self.reserved else self.running)
        if users * share > self.capacity:
            share = self.capacity / users
        shared.set_speed(share, now)
        self._go_on(shared, float(self.running) * share, self.capacity, now)

    def _go_on(self, pool: Pool, rate: float, clock_hz: float, now: float) -> None:
        """Do `rate` of work a second from now on, until the first flow of `pool` ends."""
        done = self._rate * (now - self._metered_s)
        if done:
            self._busy_s += done / self.capacity
            self._work_done += done
        self._rate, self._metered_s = rate, now
        if self._meter is not None:
            self._meter.follow_cpu(rate, clock_hz, now)
        if self.present:
            self._work_left -= done
        else:  # exactly nothing, whatever rounding has left behind
            self.present_work = self._work_left = 0.0
        if pool.size:
            first = pool.slots[0]
            self.agenda.set(self, pool.end_of(first.key), self._phase + first.order)
        else:
            self.agenda.cancel(self)

    def _enter(self, flow: Flow, work: float) -> None:
        flow.work = work
        self.present += 1
        self.visits += 1
        if self.present > self.most_present:
            self.most_present = self.present
        self._stays_s -= self.agenda.now
        self.present_work += work
        self._work_left += work

    def _leave(self, flow: Flow, left: float) -> None:
        self.release(flow)
        self.present -= 1
        self._stays_s += self.agenda.now
        self.present_work -= flow.work
        self._work_left -= left

    def _succeed(self, old: "Resource") -> None:
        """Take over the running flows and the books of a resource that is used no more."""
        self._shared, self.running = old._shared, old.running
        self.reservations = old.reservations
        self.present, self.present_work = old.present, old.present_work
        self._rate, self._metered_s, self._busy_s = old._rate, old._metered_s, old._busy_s
        self._work_done, self._work_left = old._work_done, old._work_left
        self.visits, self.most_present, self._stays_s = old.visits, old.most_present, old._stays_s
        self.agenda.cancel(old)
        if old._review is not None:
            self.agenda.cancel(old._review)

    def _review_soon(self) -> None:
        if self._review is None:
            self._review = Review(self)
        if self._review.position == OUTSIDE:
            self.agenda.set(self._review, self.agenda.now, REVIEWS + self.agenda.ticket())


@final
class Review(Timer):
    def __init__(self, resource: Resource) -> None:
        super().__init__()
        self._resource: Final = resource

    def fire(self, now: float) -> None:
        self._resource.agenda.cancel(self)
        self._resource.review(now)
