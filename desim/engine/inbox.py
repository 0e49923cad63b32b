"""Tasks before their placement: batches for the scheduler, deferral, and deadlines."""

from collections.abc import Callable, Iterator

import numpy as np

from .. import model
from ..api.placement import Orders
from ..api.tasks import Tasks
from ..scenario import Scenario
from ..scenario.demand import Priorities
from ..world.radio import Radio
from ..world.workload import Workload
from .agenda import Agenda
from .journeys import Journeys
from .ledger import Ledger
from .priorities import FeedbackQueues, InitialPriorities

# A decision: its slot, its time unless it is at the slot's start, and the end of its tasks' ids.
Decision = tuple[int, float, int]
AT_START = -1.0


class Inbox:
    def __init__(
        self,
        scenario: Scenario,
        radio: Radio,
        down: set[int],
        ledger: Ledger,
        agenda: Agenda,
        journeys: Journeys,
    ) -> None:
        self._scenario, self._time, self._radio, self._down = scenario, scenario.time, radio, down
        self._ledger, self._agenda, self._journeys = ledger, agenda, journeys
        self._drops_waiting = scenario.tasks.drop_late and self._time.decide == "per_slot"
        self._arrive_now = not self._time.carry_over  # since slots don't go by the clock
        self._reattaches = bool(scenario.radio.reattach_range)
        self._offered: range | list[int] = []
        self.queues: FeedbackQueues | None = None
        self.arrived = 0  # the tasks before this one have been offered
        self.deferred: dict[int, None] = {}
        self.batch: Tasks | None = None

    def decisions(self, workload: Workload, make_room: Callable[[], None]) -> Iterator[Decision]:
        """Load the workload block by block, and say when each batch is decided."""
        time = self._time
        initial = InitialPriorities((self._scenario.priorities or Priorities()).weights)
        last = None
        for block in workload.blocks():
            arrival_s, slot = block["arrival_s"], block["slot"]
            ends = np.append(np.flatnonzero(np.diff(arrival_s)) + 1, len(slot))
            block["priority"] = block["final_priority"] = initial.score(block, ends)
            self._radio.attach(block)
            make_room()
            first = self._ledger.loaded
            self._ledger.load(block)

            slot, due_s = slot[ends - 1], arrival_s[ends - 1]
            within = due_s > time.start_of(slot)
            if time.decide == "per_slot":
                slot, within = slot + within, np.zeros_like(within)
            due_s = np.where(within, due_s, AT_START)
            for decision in zip(
                slot.tolist(), due_s.tolist(), (first + ends).tolist(), strict=True
            ):
                if last and (decision[1] != last[1] or decision[0] != last[0]):
                    yield last
                last = decision
        if last:
            yield last

    def offer(self, end: int, now: float) -> None:
        """Ask for a decision on the deferred tasks and the new ones before `end`."""
        new = range(self.arrived, end)
        self.arrived = end
        if self._arrive_now:
            self._ledger.columns["arrival_s"][self._ledger.rows(new.start, end)].fill(now)
        if self._reattaches and self._down:
            rows = np.array([*self.deferred, *new], dtype=np.int64) - self._ledger.base
            self._radio.reattach(self._ledger.columns, rows, self._down)
        if self.queues and new:
            self.queues.admit(new, now)
        ids: range | list[int] = new
        if self._drops_waiting:
            ids = [task for task in new if self._ledger.due_s(task) > now]
            for task in sorted(set(new) - set(ids)):
                self._journeys.drop(task, now)
        if self.deferred and self._arrive_now:
            # A slot that started late ends at an odd time, which rounding may part from a deadline.
            latest_s = model.latest_finish_s(now, 0.0)
            for task in [task for task in self.deferred if self._ledger.due_s(task) <= latest_s]:
                self._give_up(task, now)
        if self.deferred:
            ids = [*self.deferred, *ids]
        if ids:
            self._offered, self.batch = ids, self._ledger.tasks(ids)

    def place(self, orders: Orders, now: float) -> None:
        """Carry out the decision on the batch at hand."""
        ids, self.batch = self._offered, None
        deferred = self._journeys.launch(ids, orders, now)
        if deferred or self.deferred:
            before, self.deferred = self.deferred, dict.fromkeys(deferred)
            for task in deferred:
                if task not in before:
                    self._remind(self._ledger.due_s(task), self._give_up, task, now)
        if placed := self._journeys.by_task:
            for task in ids:
                if task in placed:
                    self._remind(self._ledger.due_s(task), self._abandon, task, now)

    def _remind(
        self, due_s: float, action: Callable[[int, float], None], task: int, now: float
    ) -> None:
        self._agenda.remind(max(due_s, now), self._agenda.deadlines, action, task)

    def _give_up(self, task: int, now: float) -> None:
        if task in self.deferred:
            del self.deferred[task]
            self._journeys.drop(task, now)

    def _abandon(self, task: int, now: float) -> None:
        if parts := (self._journeys.by_task or {}).get(task):
            # Work that only rounding keeps from ending now is on time, and gets that moment more.
            latest_s = model.latest_finish_s(self._ledger.due_s(task), 0.0)
            if now < latest_s and all(part.host.cpu.end_of(part) <= latest_s for part in parts):
                self._remind(latest_s, self._abandon, task, now)
            else:
                self._journeys.drop(task, now)
