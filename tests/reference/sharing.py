"""A resource: a capacity, a cap for each user and a rule. Every share is worked out afresh."""

import math
from itertools import count

from .clock import Phase


class Claim:
    """Work that is placed on a resource, and may still be on its way there."""

    def __init__(self, resource, task, work, weight=None, rank=None, cap=None, power_w=None):
        self.resource, self.task = resource, task
        self.weight, self.rank, self.cap, self.power_w = weight, rank, cap or math.inf, power_w
        self.work = self.left = work
        self.share = self.energy_j = 0.0
        self.ticket = None  # its place in the order of arrival, once it is there
        self.started, self.done = resource.clock.event(), resource.clock.event()

    @property
    def running(self):
        return self.started.triggered


class Resource:
    def __init__(self, clock, phase, capacity, cap=math.inf, rule="equal", reserved=False):
        self.clock, self.phase = clock, phase
        self.capacity, self.cap, self.rule, self.reserved = capacity, cap, rule, reserved
        self.max_active = None
        self.power_w = lambda claim: 0.0
        self.watchers = []  # which are called when shares have changed
        self.claims, self.tickets = [], count()
        self.reservations = []  # the claims as they were when more was last placed
        self.has_more = False
        self.updated_s = 0.0
        self.settled = True
        self.version = 0  # of the shares, so that an end foreseen under older ones is ignored

    def place(self, task, work, **own):
        self.change()
        self.has_more = True
        self.claims.append(Claim(self, task, work, **own))
        return self.claims[-1]

    def arrive(self, claim):
        self.change()
        claim.ticket = next(self.tickets)

    def remove(self, claim):
        if claim in self.claims:
            self.change()
            self.claims.remove(claim)

    def resize(self, capacity):
        self.change()
        self.capacity = capacity

    def present(self):
        return [claim for claim in self.claims if claim.ticket is not None]

    def running(self):
        return [claim for claim in self.claims if claim.running]

    def utilisation(self):
        return sum(claim.share / self.capacity for claim in self.running())

    def change(self):
        """Books the progress so far. New shares wait for all that changes in the same step."""
        elapsed_s, self.updated_s = self.clock.now_s - self.updated_s, self.clock.now_s
        for claim in self.running():
            claim.left -= claim.share * elapsed_s
            claim.energy_j += self.power_w(claim) * elapsed_s
        if self.settled:
            self.settled = False
            self.clock.call_at(self.clock.now_s, Phase.SHARING, self.settle)

    def settle(self):
        self.settled = True
        self.admit()
        if self.has_more:
            self.reservations, self.has_more = list(self.claims), False
        by_reservation = self.reserved and self.rule not in ("fifo", "edf")
        self.divide(self.reservations if by_reservation else self.running())
        self.version += 1
        for claim in self.running():
            self.expect_end(claim, self.version)
        for watch in self.watchers:
            watch()

    def expect_end(self, claim, version):
        def end():
            if version == self.version and claim in self.claims:
                self.remove(claim)
                claim.done.succeed()

        left_s = claim.left / claim.share if claim.work else 0.0
        self.clock.call_at(self.updated_s + left_s, self.phase, end)

    def places(self):
        places = self.max_active or math.inf
        if self.rule in ("fifo", "edf"):
            return min(places, max(1, math.floor(self.capacity / self.cap)))
        return places

    def admit(self):
        waiting = [claim for claim in self.present() if not claim.running]
        for claim in sorted(waiting, key=self.turn):
            if len(self.running()) < self.places():
                claim.started.succeed()

    def turn(self, claim):
        task = claim.task
        rank = {"fifo": 0, "edf": task.due_s}.get(self.rule, -task.priority)
        behind = bool(self.max_active) and task.low_queue
        return behind, rank if claim.rank is None else claim.rank, claim.ticket

    def weight(self, claim):
        if claim.weight is not None:
            return claim.weight
        if self.rule == "kkt":
            return math.sqrt(claim.work)
        if self.rule == "priority":
            return math.sqrt(claim.work * max(claim.task.priority, 0.01))
        return 1.0

    def cap_of(self, claim):
        return min(self.cap, self.capacity, claim.cap)

    def capped_at(self, claim):
        """The share for each unit of weight at which it has all that it may."""
        return self.cap_of(claim) / self.weight(claim)

    def divide(self, claims):
        """Shares in proportion to weight. The first to reach their caps pass on what that frees."""
        claims = sorted(filter(self.weight, claims), key=self.capped_at)
        left = self.capacity
        # If the heaviest that may run together fit, so do any others.
        together = claims[: self.max_active]
        for index, claim in enumerate(together):
            level = min(self.capped_at(claim), left / sum(map(self.weight, together[index:])))
            if level < self.capped_at(claim):
                break
            left -= self.cap_of(claim)
        # One level for all, so that rounding breaks no tie between equal claims.
        for claim in claims:
            claim.share = min(self.cap_of(claim), level * self.weight(claim))


class Unshared(Resource):
    """Gives each user the whole capacity."""

    def divide(self, claims):
        for claim in claims:
            claim.share = self.capacity
