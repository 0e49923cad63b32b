"""A capacity shared by the parts that use it: a cell's spectrum, a link or a CPU."""

import math
from collections.abc import Callable, Iterator
from heapq import heappop, heappush

from .agenda import Agenda
from .part import Part

Step = Callable[[Part, float], None]
ANY_NUMBER = 1 << 29  # an integer, because comparing one with a float is slow
_Entry = tuple[float, int, Part]


class Wire:
    """A delay that nothing contends for."""

    __slots__ = ("_tickets", "_timers", "finish")

    def __init__(self, agenda: Agenda, on_finish: Step) -> None:
        self._timers = agenda.timers
        self._tickets = agenda.transfer_tickets
        self.finish = on_finish

    def carry(self, part: Part, until_s: float) -> None:
        part.resource = self
        part.ticket = ticket = next(self._tickets)
        heappush(self._timers, (until_s, ticket, part))

    def withdraw(self, part: Part, now: float) -> None:
        part.ticket = 0


class Resource:
    """Gives every running part the same rate, `level`, at O(log n) for each start and end.

    While the level holds, a part's end is known and it has a timer of its own. When the level
    changes, the part moves to a heap that is ordered by virtual time, the work that each part has
    been given. That order survives later changes, so only the heap's head needs a timer.
    """

    __slots__ = (
        "_agenda",
        "_head",
        "_head_due_s",
        "_heap",
        "_in_heap",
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
        "weight",
    )

    def __init__(
        self, agenda: Agenda, tickets: Iterator[int], capacity: float, cap: float, reserved: bool
    ) -> None:
        self._agenda, self._timers, self._tickets = agenda, agenda.timers, tickets
        self.capacity = capacity
        self.cap = self.level = min(cap, capacity)
        self.reserved = reserved
        # The number of parts that can all have the cap.
        self._roomy = ANY_NUMBER if reserved else int(min(capacity / self.cap, ANY_NUMBER))
        self.claims = 0  # in reserved mode: unfinished parts placed here, arrived or not
        self.running = 0
        self.weight = 1.0  # the mean of the running parts' rates over `level`

        self.on_finish: Step
        self.on_start: Step | None = None
        self.on_wait: Step | None = None
        self.on_change: Callable[[float], None] | None = None  # for any other change of shares

        self._timed: dict[Part, float] = {}
        self._heap: list[_Entry] = []
        self._in_heap: dict[Part, _Entry] = {}
        self._head: Part | None = None
        self._virtual = self._updated_s = self._head_due_s = self._timer_s = 0.0
        self._review_due = False

    def reserve(self, part: Part, work: float) -> None:
        """In reserved mode, count `part` in the next division."""
        self.claims += 1

    def release(self, part: Part) -> None:
        """Give up the reservation of a part that never came."""
        self.claims -= 1

    def divide(self, now: float) -> None:
        """In reserved mode, share the capacity among all that is placed here (I Eq. 5)."""
        level = self.capacity / self.claims
        if level > self.cap:
            level = self.cap
        if self.running:
            self._move_to(level, now)
            self._review_soon(now)
        else:
            self.level = level

    def start(self, part: Part, work: float, now: float) -> None:
        part.resource = self
        part.since = now
        self.running = running = self.running + 1
        if running > self._roomy:
            self._move_to(self.capacity / running, now, part, work)
        else:
            self._timed[part] = due_s = now + work / self.level
            part.ticket = ticket = next(self._tickets)
            heappush(self._timers, (due_s, ticket, part))
        if self.on_start:
            self.on_start(part, now)

    def finish(self, part: Part, now: float) -> None:
        if self._timed.pop(part, None) is None:
            if now < self._head_due_s:
                self._time_head(part)
                return
            self._virtual, self._updated_s = self._in_heap.pop(part)[0], now
            heappop(self._heap)
            self.running -= 1
            self._move_to(self._level_for(self.running), now)
        else:
            self.running -= 1
        self.claims -= 1
        self.on_finish(part, now)

    def withdraw(self, part: Part, now: float) -> float:
        """Stop serving `part`, and return the work that it has left."""
        self.claims -= 1
        self._review_soon(now)
        return self._stop(part, now)

    def serves(self, part: Part) -> bool:
        """Whether `part` has a share now, and isn't waiting for a place."""
        return True

    def end_of(self, part: Part) -> float:
        """When `part` will end if no share changes. Never, while it waits for a place."""
        if part in self._in_heap:
            return self._updated_s + (self._in_heap[part][0] - self._virtual) / self.level
        return self._timed.get(part, math.inf)

    def reconsider(self, now: float) -> None:
        """Priorities have changed."""

    def resize(self, capacity: float, cap: float, now: float) -> None:
        """Change the capacity and the cap by one factor."""
        factor = min(cap, capacity) / self.cap
        self.capacity, self.cap = capacity, min(cap, capacity)
        self._move_to(self.level * factor, now)

    def _stop(self, part: Part, now: float) -> float:
        part.ticket = 0
        self.running -= 1
        if part in self._timed:
            left = (self._timed.pop(part) - now) * self.level
        else:
            given = self._virtual + (now - self._updated_s) * self.level
            left = self._in_heap.pop(part)[0] - given
        self._move_to(self._level_for(self.running), now)
        return max(left, 0.0)

    def _level_for(self, running: int) -> float:
        if self._roomy == ANY_NUMBER:
            return self.level
        return self.capacity / running if running > self._roomy else self.cap

    def _move_to(
        self, level: float, now: float, newcomer: Part | None = None, work: float = 0.0
    ) -> None:
        """Bring virtual time up to `now`, go on at `level`, and time the part that ends first."""
        heap, in_heap = self._heap, self._in_heap
        if in_heap:
            virtual = self._virtual + (now - self._updated_s) * self.level
        else:
            virtual = 0.0  # starting afresh keeps it precise
            heap.clear()
        if self._timed and (level != self.level or newcomer):
            for part, due_s in self._timed.items():
                in_heap[part] = entry = (virtual + (due_s - now) * self.level, part.ticket, part)
                part.ticket = 0
                heappush(heap, entry)
            self._timed.clear()
        if newcomer:
            newcomer.ticket = 0
            in_heap[newcomer] = entry = (virtual + work, next(self._tickets), newcomer)
            heappush(heap, entry)
        self._virtual, self._updated_s, self.level = virtual, now, level
        if in_heap:
            while in_heap.get(heap[0][2]) is not heap[0]:
                heappop(heap)
            end, _, head = heap[0]
            self._head_due_s = now + (end - virtual) / level if end > virtual else now
            # A timer that now comes too early can stay. It is set again when it goes off.
            if head is not self._head or not head.ticket or self._head_due_s < self._timer_s:
                if self._head in in_heap:
                    self._head.ticket = 0
                self._time_head(head)

    def _time_head(self, head: Part) -> None:
        self._head, self._timer_s = head, self._head_due_s
        head.ticket = ticket = next(self._tickets)
        heappush(self._timers, (self._timer_s, ticket, head))

    def _review_soon(self, now: float) -> None:
        """Ask for one review, after everything else that happens at this instant."""
        if not self._review_due:
            self._review_due = True
            self._agenda.remind(now, self._agenda.review_tickets, self._review)

    def _review(self, now: float) -> None:
        self._review_due = False
        if self.on_change:
            self.on_change(now)
