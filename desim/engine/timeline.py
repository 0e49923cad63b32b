"""The order of a run: slots, arrivals and decisions, with the agenda's timers between them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, final

from mypy_extensions import i64

from .._plumbing import limits
from .._plumbing.errors import InputError
from .._plumbing.stopping import heed_signals
from .arrivals import Arrivals
from .core.agenda import NEVER, Agenda
from .core.census import Census
from .core.outages import Outages
from .decider import Decider
from .dispatcher import Dispatcher
from .interruptions import Interruptions
from .priorities import FeedbackQueues
from .slots import SlotBook
from .window import TaskWindow

if TYPE_CHECKING:
    from ..scenario.timing import Time
    from .clock import Clock

_TIMERS_AT_A_TIME: Final = 1 << 14
_FEWEST_TO_SKIP: Final = 8  # fewer slots are quicker to go through


@final
class Timeline:
    """At one instant, timers fire, then SimPy's processes run, and then the timeline acts."""

    def __init__(
        self,
        time: Time,
        slots: i64,
        clock: Clock,
        agenda: Agenda,
        census: Census,
        window: TaskWindow,
        arrivals: Arrivals,
        dispatcher: Dispatcher,
        outages: Outages,
        interruptions: Interruptions,
        queues: FeedbackQueues | None,
        book: SlotBook,
    ) -> None:
        self._time: Final = time
        self._slots: Final = slots
        self._carries_over: Final[bool] = time.carry_over
        self._worth_a_skip_s: Final[float] = _FEWEST_TO_SKIP * time.slot
        self._clock: Final = clock
        self._agenda: Final = agenda
        self._census: Final = census
        self._window: Final = window
        self._arrivals: Final = arrivals
        self._dispatcher: Final = dispatcher
        self._outages: Final = outages
        self._interruptions: Final = interruptions
        self._queues: Final = queues
        self._book: Final = book

        self._slot: i64 = 0
        self._is_open = False  # otherwise that slot is still to begin
        self._boundary_s = 0.0  # when it begins, or is to end if it is open
        self._drift_s = 0.0  # how much longer than usual the slots so far have lasted
        self.is_over = False

    def advance(self, decider: Decider | None) -> None:
        """Go on until another SimPy process is due, or the run is over.

        Without a `decider`, it also returns when the dispatcher has a batch.
        """
        agenda, dispatcher = self._agenda, self._dispatcher
        agenda.outside_s = self._clock.peek()
        while not self.is_over:
            if self._interruptions.overloads:
                self._interrupt()
            if self._outages.emptied or self._outages.lost_devices:
                self._lose_devices()
            if not agenda.run(min(self._next_turn_s(), agenda.outside_s), _TIMERS_AT_A_TIME):
                heed_signals()
            elif agenda.outside_s <= agenda.now:
                if agenda.now >= self._boundary_s and not self._stretches():
                    # The processes come before the slot's own start, but within its time.
                    agenda.slot = self._slot + 1 if self._is_open else self._slot
                return
            else:
                self._take_turn(agenda.now)
                while (batch := dispatcher.batch) is not None:
                    if decider is None:
                        return
                    dispatcher.place(decider.decide(batch), agenda.now)

    def _next_turn_s(self) -> float:
        if not self._is_open:
            return self._boundary_s
        stretches = self._stretches()
        self._census.pauses_when_freed = stretches or self._dispatcher.waits_for_work_to_end()
        if self._arrivals.fresh or self._dispatcher.wants_a_decision():
            return self._agenda.now
        if self._carries_over:
            return min(self._boundary_s, self._arrivals.next_s)
        return NEVER if stretches else max(self._boundary_s, self._agenda.now)

    def _stretches(self) -> bool:
        """Whether the slot's time is up, and it lasts until its work is done."""
        return (
            not self._carries_over
            and self._agenda.now >= self._boundary_s
            and (self._census.parts > 0 or len(self._census.ready) > 0)
        )

    def _take_turn(self, now: float) -> None:
        if self._is_open and now >= self._boundary_s and not self._stretches():
            self._close_slot(now)
        at_slot_start = not self._is_open
        if at_slot_start:
            if self.is_over or now < self._boundary_s:
                return
            self._open_slot(now)
        # Slots that stretch don't go by the clock, and all their tasks come at the start.
        fresh = self._arrivals.take(self._slot, now if self._carries_over else NEVER, now)
        self._dispatcher.offer(fresh, at_slot_start, now)

    def _interrupt(self) -> None:
        if self._carries_over and self._agenda.now >= self._boundary_s:
            # This instant belongs to the next slot, whose own draw is about to decide.
            self._interruptions.overloads.clear()
        else:
            self._interruptions.carry_out(self._slot)

    def _lose_devices(self) -> None:
        outages = self._outages
        outages.follow_batteries()
        self._dispatcher.drop_undecided(self._window.tasks, outages.lost_devices, self._agenda.now)
        outages.lost_devices.clear()

    # Slots

    def _open_slot(self, now: float) -> None:
        self._agenda.slot = slot = self._slot
        self._is_open, self._boundary_s = True, self._start_of(slot + 1)
        if slot == self._slots - 1 and self._carries_over:
            self._clock.stop_processes(self._boundary_s)
        self._interruptions.recover(slot)
        self._book.open(slot, now)
        self._interruptions.draw(slot)
        if self._queues is not None:
            self._queues.open_slot(self._window.tasks, now)

    def _close_slot(self, now: float) -> None:
        self._book.close(now)
        self._slot += 1
        if self._slot == self._slots:
            self._clock.stop_processes(now)
            self._book.read_meters_once_drained(self._census)
        if now > self._boundary_s:
            self._drift_s = now - self._time.start_of(self._slot)
        self._is_open, self._boundary_s = False, now
        if self._slot >= self._slots:
            if not self._census.tasks:
                self._book.close_run()
                self.is_over = True
                return
            self._require_an_end()
        if self._arrivals.next_slot > self._slot + _FEWEST_TO_SKIP and self._is_quiet():
            self._skip_quiet_slots()

    def _is_quiet(self) -> bool:
        """Whether nothing is to be drawn, scored or decided just because a slot starts."""
        census, dispatcher, queues = self._census, self._dispatcher, self._queues
        return not (
            (census.offloaded and self._interruptions.are_possible)
            or (census.tasks and queues is not None and queues.are_dynamic)
            or self._arrivals.fresh
            or dispatcher.waiting
            or dispatcher.deferred.ready.size
            or dispatcher.wants_a_decision()
            or self._outages.recent
        )

    def _skip_quiet_slots(self) -> None:
        next_s = min(self._agenda.next_s, self._agenda.outside_s)
        if next_s < self._agenda.now + self._worth_a_skip_s:
            return
        end: int = int(self._time.slot_at(next_s - self._drift_s))
        last: int = (
            self._slots - 1 if self._slot < self._slots else self._slots + limits.DRAIN_SLOTS
        )
        end = min([end, last, self._arrivals.next_slot, *self._interruptions.recoveries])
        if end > self._slot:
            self._book.skip(self._slot, end, self._drift_s)
            self._slot, self._boundary_s = end, self._start_of(end)

    def _require_an_end(self) -> None:
        dispatcher = self._dispatcher
        undecided = (
            dispatcher.waiting
            or dispatcher.deferred.count
            or self._census.rescheduled
            or self._census.ready
        )
        soonest_s = self._agenda.now if undecided else self._agenda.next_s
        if soonest_s > self._start_of(self._slots + limits.DRAIN_SLOTS):
            raise InputError(
                f"{self._census.tasks:,} tasks would not end within the limit of "
                f"{limits.DRAIN_SLOTS:,} slots after the last one. Check the units of their "
                "size and cycles, raise time.slot, or set tasks.drop_late = true. A device that "
                'can\'t compute has cpu = "0 Hz".'
            )

    def _start_of(self, slot: i64) -> float:
        start_s: float = self._time.start_of(slot)
        return start_s + self._drift_s
