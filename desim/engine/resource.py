"""A capacity shared by the parts that use it: a cell's spectrum, a link or a CPU."""

import math
from collections.abc import Callable
from heapq import heappop, heappush

from .agenda import Agenda, Lane
from .part import Part

Step = Callable[[Part, float], None]
ANY_NUMBER = 1 << 29  # an integer, because comparing one with a float is slow
NEVER = math.inf


class Wire:
    """A delay that nothing contends for."""

    __slots__ = ("_on_finish", "_on_timer", "_tickets", "_timers")

    def __init__(self, lane: Lane, on_finish: Step) -> None:
        self._timers, self._tickets = lane
        self._on_finish, self._on_timer = on_finish, self._finish

    def carry(self, part: Part, until_s: float) -> None:
        part.resource = self
        part.end = until_s
        heappush(self._timers, (until_s, next(self._tickets), self._on_timer, part))

    def withdraw(self, part: Part, now: float) -> None:
        part.resource = None

    def _finish(self, part: Part, now: float) -> None:
        if part.resource is self and part.end == now:
            self._on_finish(part, now)


class Resource:
    """Gives every running part the same rate, `level`, at O(log n) for each start and end.

    While the level holds, a part's end is known and it has a timer of its own. When the level
    changes, the part moves to a heap that is ordered by virtual time, the work that each part has
    been given. That order survives later changes, so only the heap's head needs a timer.
    """

    __slots__ = (
        "_agenda",
        "_due_s",
        "_heap",
        "_on_timer",
        "_review_due",
        "_roomy",
        "_tickets",
        "_timed",
        "_timer_s",
        "_timers",
        "_updated_s",
        "_virtual",
        "cap",
        "capacity",
        "claims",
        "level",
        "on_change",
        "on_finish",
        "on_start",
        "on_wait",
        "reserved",
        "running",
    )

    def __init__(
        self, agenda: Agenda, lane: Lane, capacity: float, cap: float, reserved: bool
    ) -> None:
        self._agenda, (self._timers, self._tickets) = agenda, lane
        self.capacity = capacity
        self.cap = self.level = min(cap, capacity)
        self.reserved = reserved
        # The number of parts that can run before a start lowers the level.
        self._roomy = ANY_NUMBER if reserved else int(min(capacity / self.cap, ANY_NUMBER))
        self.claims = 0  # in reserved mode: unfinished parts placed here, arrived or not
        self.running = 0

        self.on_finish: Step
        self.on_start: Step | None = None
        self.on_wait: Step | None = None
        self.on_change: Callable[[float], None] | None = None  # for any other change of shares

        self._timed: dict[int, Part] = {}  # by ticket
        # An entry is void, until it comes to the top, if its part no longer holds its ticket.
        self._heap: list[tuple[float, int, Part]] = []
        self._virtual = self._updated_s = 0.0  # one instant, by both clocks
        self._due_s = NEVER  # the head's end
        self._timer_s = NEVER  # a timer that now comes too early stays, and is set again then
        self._on_timer = self._finish
        self._review_due = False

    def reserve(self, part: Part, work: float, now: float) -> None:
        """In reserved mode, divide the capacity again, among `part` and the others (I Eq. 5)."""
        self.claims = claims = self.claims + 1
        level = self.capacity / claims
        if level > self.cap:
            level = self.cap
        if not self.running:
            self.level = level
        elif level != self.level:
            self._move_to(level, now)
            self._review_soon(now)

    def release(self, part: Part) -> None:
        """Give up the reservation of a part that will not finish here."""
        if self.reserved:
            self.claims -= 1

    def start(self, part: Part, work: float, now: float) -> None:
        part.resource = self
        part.since = now
        part.ticket = ticket = next(self._tickets)
        self.running = running = self.running + 1
        if running <= self._roomy:
            self._timed[ticket] = part
            part.end = due_s = now + work / self.level
            heappush(self._timers, (due_s, ticket, self._on_timer, ticket))
        else:
            self._move_to(self.capacity / running, now, part, work)
        if (on_start := self.on_start) is not None:
            on_start(part, now)

    def _finish(self, ticket: int, now: float) -> None:
        """A timer has gone off. If its part is in the heap by now, it serves the heap's head."""
        if ticket in self._timed:
            part = self._timed.pop(ticket)
            self.running -= 1
        elif now >= self._due_s:
            heap = self._heap
            virtual, ticket, part = heappop(heap)
            self._virtual = virtual
            self._updated_s = now
            self.running = running = self.running - 1
            if running >= self._roomy:
                self.level = self.capacity / running if running > self._roomy else self.cap
            while heap:
                end, ticket, head = heap[0]
                if head.ticket is ticket:
                    self._due_s = self._timer_s = due_s = now + (end - virtual) / self.level
                    heappush(self._timers, (due_s, ticket, self._on_timer, ticket))
                    break
                heappop(heap)
            else:
                self._due_s = self._timer_s = NEVER
        else:
            if now == self._timer_s:
                self._set_timer(now)
            return
        if self.reserved:
            self.claims -= 1
        on_finish = self.on_finish
        on_finish(part, now)

    def withdraw(self, part: Part, now: float) -> float:
        """Stop serving `part`, and return the work that it has left."""
        self.release(part)
        self._review_soon(now)
        return self._stop(part, now)

    def serves(self, part: Part) -> bool:
        """Whether `part` has a share now, and isn't waiting for a place."""
        return True

    def busy(self) -> float:
        """The fraction of the capacity that running parts hold."""
        return self.running * self.level / self.capacity

    def end_of(self, part: Part) -> float:
        """When `part` will end if no share changes. Never, unless it has one here."""
        if part.resource is not self or not self.serves(part):
            return NEVER
        if part.ticket in self._timed:
            return part.end
        return self._updated_s + (part.end - self._virtual) / self.level

    def reconsider(self, now: float) -> None:
        """Priorities have changed."""

    def resize(self, capacity: float, cap: float, now: float) -> None:
        """Change the capacity and the cap by one factor."""
        factor = min(cap, capacity) / self.cap
        self.capacity, self.cap = capacity, min(cap, capacity)
        self._move_to(self.level * factor, now)

    def _stop(self, part: Part, now: float) -> float:
        if self._timed.pop(part.ticket, None):
            left = (part.end - now) * self.level
        else:
            left = part.end - (self._virtual + (now - self._updated_s) * self.level)
        part.ticket = 0
        self.running = running = self.running - 1
        heap = self._heap
        while heap and heap[0][2].ticket is not heap[0][1]:
            heappop(heap)
        crowded = running >= self._roomy
        self._move_to(min(self.capacity / running, self.cap) if crowded else self.level, now)
        return max(left, 0.0)

    def _move_to(
        self, level: float, now: float, newcomer: Part | None = None, work: float = 0.0
    ) -> None:
        """Bring virtual time up to `now`, go on at `level`, and time the part that ends first."""
        heap = self._heap
        # Starting afresh keeps it precise.
        virtual = self._virtual + (now - self._updated_s) * self.level if heap else 0.0
        if self._timed and (newcomer is not None or level != self.level):
            self._heap_up(virtual, now)
        if newcomer is not None:
            newcomer.end = end = virtual + work
            heappush(heap, (end, newcomer.ticket, newcomer))
        self._virtual, self._updated_s, self.level = virtual, now, level
        if heap:
            self._due_s = due_s = now + (heap[0][0] - virtual) / level
            if due_s < self._timer_s:
                self._set_timer(now)
        else:
            self._due_s = self._timer_s = NEVER

    def _heap_up(self, virtual: float, now: float) -> None:
        """Move the parts that have timers of their own to the heap."""
        timed = self._timed
        while timed:
            ticket, part = timed.popitem()
            if part.end < self._timer_s:
                self._timer_s = part.end
            part.end = end = virtual + (part.end - now) * self.level
            heappush(self._heap, (end, ticket, part))

    def _set_timer(self, now: float) -> None:
        # Rounding may put the end a trifle in the past.
        self._timer_s = due_s = self._due_s if self._due_s > now else now
        ticket = self._heap[0][1]
        heappush(self._timers, (due_s, ticket, self._on_timer, ticket))

    def _review_soon(self, now: float) -> None:
        """Ask for one review, after everything else that happens at this instant."""
        if not self._review_due:
            self._review_due = True
            self._agenda.remind(now, self._agenda.reviews, self._review, None)

    def _review(self, _: None, now: float) -> None:
        self._review_due = False
        if self.on_change:
            self.on_change(now)
