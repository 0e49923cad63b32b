"""Gathers tasks into batches for the scheduler, and carries out its decisions."""

from __future__ import annotations

import math
import warnings
from typing import TYPE_CHECKING, Any, Final, final

from mypy_extensions import i64

from .. import model
from .._plumbing.errors import DesimWarning, InputError
from ..api.placement import CLOUD, DEFER, NO_BACKUP, ON_DEVICE, REJECT
from ..api.tasks import Tasks
from ..trace import codes
from ..trace.codes import BACKUP_PART, CLOUD_PART, DEVICE_PART, NONE, SERVER_PART
from . import deadlines
from .allotments import UnusedSettings
from .core.census import Census
from .core.network import Network
from .core.node import DOWN
from .core.part import ENDED, Part
from .core.pipeline import Pipeline
from .core.rules import DROP
from .core.shares import UNLIMITED
from .core.stage import Stage
from .core.task import OVER, UNPLACED, Task, key_of
from .deferrals import Deferred, merged
from .orders import Orders
from .priorities import FeedbackQueues
from .roaming import Roaming

if TYPE_CHECKING:
    from ..scenario import Scenario

_NEVER_OFFERED: Final = (
    "A task that is deferred with until_s=inf is never offered again, and is dropped at its "
    "deadline. To have it offered when work ends, set decide_on_finish = True in the scheduler."
)


@final
class Dispatcher:
    """`batch` holds the tasks on offer, from `offer` until `place`."""

    def __init__(
        self,
        scenario: Scenario,
        network: Network,
        census: Census,
        cloud: i64,
        roaming: Roaming,
        queues: FeedbackQueues | None,
        stage_names: tuple[str, ...],
    ) -> None:
        self._stage_names: Final = stage_names
        self._has_pipelines: Final = len(stage_names) > 0
        self._network: Final = network
        self._census: Final = census
        self._cloud: Final = cloud
        self._roaming: Final = roaming
        self._queues: Final = queues
        self._per_slot: Final[bool] = scenario.time.decide == "per_slot"
        self._slots_stretch: Final[bool] = not scenario.time.carry_over
        self._drops_late: Final[bool] = scenario.tasks.drop_late
        self.decides_on_finish = False
        self.plans_ahead = False
        self.one_at_a_time = False
        self._deferred_per_batch: i64 = UNLIMITED
        self._has_deferred = False  # in the decision at hand
        self._follows_freed_work = False
        self._has_warned = False
        self.waiting: list[Task] = []  # for their first decision, at the end of the slot
        self.deferred: Final = Deferred()
        self.unused_settings: Final = UnusedSettings()
        self.batch: Tasks | None = None
        self._offered: list[Task] = []
        self._in_line: list[Task] = []  # for a batch of their own at this instant, the last first

    def suit(self, scheduler: Any, name: str) -> None:
        """Make the batches that a `Scheduler` asks for. Its attributes may be of any type."""
        self.decides_on_finish = bool(scheduler.decide_on_finish)
        self.plans_ahead = bool(scheduler.plans_ahead)
        self.one_at_a_time = bool(scheduler.one_at_a_time)
        most = scheduler.deferred_per_batch
        if most is not None:
            if isinstance(most, bool) or not hasattr(most, "__index__") or most < 1:
                raise InputError(
                    f"Scheduler {name} has deferred_per_batch = {most!r}. It must be None, or a "
                    "whole number from 1."
                )
            self._deferred_per_batch = min(int(most), UNLIMITED)

    def waits_for_work_to_end(self) -> bool:
        return self.decides_on_finish and self.deferred.count > 0

    def wants_a_decision(self) -> bool:
        """Whether earlier tasks are due one now, though nothing arrives."""
        census = self._census
        return (
            self.deferred.has_woken
            or len(census.rescheduled) > 0
            or len(census.ready) > 0
            or (census.has_freed and self.waits_for_work_to_end())
            or (census.has_repaired and len(self.deferred.until_repair) > 0)
        )

    def offer(self, fresh: list[Task], at_slot_start: bool, now: float) -> None:
        """Take in the tasks that have just arrived, and make a batch if a decision is due."""
        new, waiting = fresh, self.waiting
        self._has_deferred = self.deferred.has_more = False
        if self._queues is not None:
            self._queues.catch_up()
        if self._per_slot:
            for task in fresh:
                task.find_home()
            waiting.extend(fresh)
            new = [task for task in waiting if task.state != OVER] if at_slot_start else []
            self.waiting = [] if at_slot_start else waiting
        is_due = len(new) > 0 or at_slot_start or self.wants_a_decision()
        has_earlier = self.deferred.count > 0 or len(self._census.rescheduled) > 0
        again = self._earlier_again(now) if is_due and has_earlier else None
        self._roaming.relocate(fresh)
        self._roaming.prepare(new)
        self._log_arrivals(fresh, now)
        if new and self._queues is not None:
            self._queues.admit(new, now)
        if self._per_slot and self._drops_late:
            new = _still_in_time(new, now)
        self._offered = new if again is None else again + new
        if self._has_pipelines:
            self._offered = self._with_stages(self._offered, now)
        if not self._network.is_as_built or (self._has_pipelines and self._network.is_in_pieces):
            self._offered = self._with_a_place(self._offered, now)
        self._census.has_freed = self._census.has_repaired = self.deferred.has_woken = False
        if self.one_at_a_time:
            self._in_line = self._offered[::-1]
            self._offer_the_next()
        elif self._offered:
            self.batch = Tasks(self._offered, self._stage_names)
        self._go_on_down_the_line()

    def place(self, orders: Orders, now: float) -> None:
        """Carry out the decision on the batch at hand."""
        tasks, self.batch = self._offered, None
        parts: list[Part] = []
        order = self._in_order(tasks, orders) if self._has_pipelines and len(tasks) > 1 else None
        for turn in range(len(tasks)):
            index: i64 = turn if order is None else order[turn]
            task, target = tasks[index], orders.targets[index]
            if task.state == OVER:
                continue
            if target == DEFER:
                self._defer(task, orders.until_s[index] if len(orders.until_s) else 0.0, now)
            elif target == REJECT:
                task.drop(now)
            else:
                first = len(parts)
                self._place(task, orders, index, parts, now)
                for new in range(first, len(parts) if len(orders.start_s) else 0):
                    parts[new].start_s = orders.start_s[index]
        if len(orders.allotments):
            for part in parts:
                self.unused_settings.note(part)
        if self._network.reserved:
            for part in parts:
                part.reserve_uplink(now)
        for part in parts:
            if part.state != ENDED:
                part.set_off(now)
        if self._in_line:
            self._offer_the_next()
        self._go_on_down_the_line()

    def drop_undecided(self, tasks: list[Task], devices: list[int], now: float) -> None:
        """These devices have gone down."""
        for task in [t for t in tasks if t.state == UNPLACED and t.node.index in devices]:
            task.drop(now)

    def _go_on_down_the_line(self) -> None:
        """If the decision is over and has put nothing off, those that it left out are next."""
        if self.deferred.has_more and self.batch is None and not self._has_deferred:
            self.deferred.has_woken = True
            self._census.has_freed |= self._follows_freed_work

    def _offer_the_next(self) -> None:
        while self._in_line and self.batch is None:
            task = self._in_line.pop()
            if task.state == UNPLACED:
                self._offered = [task]
                self.batch = Tasks(self._offered, self._stage_names)

    def _in_order(self, tasks: list[Task], orders: Orders) -> list[int]:
        """Stages that aren't placed come first, so that a task which one drops takes no share."""
        first: list[int] = []
        then: list[int] = []
        for index, task in enumerate(tasks):
            backup = orders.backups[index] if len(orders.backups) else NO_BACKUP
            target = orders.targets[index]
            goes = self._can_take(task, target) or (
                target >= CLOUD and self._can_take(task, backup)
            )
            (then if goes or task.whole() is task else first).append(index)
        return first + then

    def _can_take(self, task: Task, place: i64) -> bool:
        if place < CLOUD:  # DEFER, REJECT or NO_BACKUP
            return False
        node = self._node_of(task, place)
        return task.can_stay() if node == task.node.index else task.reaches(node)

    def _place(self, task: Task, orders: Orders, index: i64, parts: list[Part], now: float) -> None:
        """Make the task's parts, and add them to `parts`."""
        target, backup = orders.targets[index], NONE
        if len(orders.backups) and self._can_take(task, orders.backups[index]):
            if self._can_take(task, target):
                backup = self._node_of(task, orders.backups[index])
            else:
                target = orders.backups[index]
        if len(orders.fractions) and target == orders.targets[index]:
            fractions, first = orders.fractions, 3 * index
            on_device, on_server = fractions[first], fractions[first + 1]
            in_cloud = fractions[first + 2]
        else:
            on_device = 1.0 if target == ON_DEVICE else 0.0
            on_server = 1.0 if target >= 0 else 0.0
            in_cloud = 1.0 if target == CLOUD else 0.0
        server, host = target if on_server else NONE, NONE
        if on_device and not task.can_stay():
            host = task.node.index
        if server != NONE and not task.reaches(server):
            host = server
        if in_cloud and not task.reaches(self._cloud):
            host = self._cloud
        if host != NONE and not task.falls_back():
            self._turn_away(task, host, now)
            return
        task.clear_alarm()
        task.allotment = orders.allotments[index] if len(orders.allotments) else None
        task.server, task.on_device, task.in_cloud = server, on_device, in_cloud
        self._fork(task, on_server, parts, now)
        if backup != NONE:
            task.races, copy = True, task.place(BACKUP_PART, 1.0, backup, now)
            copy.ride_with(parts[-1])
            parts.append(copy)
        if self._drops_late and task.whole() is task:
            deadlines.drop_when_late(task)

    def _node_of(self, task: Task, place: i64) -> i64:
        return task.node.index if place == ON_DEVICE else self._cloud if place == CLOUD else place

    def _with_stages(self, tasks: list[Task], now: float) -> list[Task]:
        """Put in place of each new pipeline its first stages, and add all others that are ready."""
        rows: list[Task] = []
        for task in tasks:
            if isinstance(task, Pipeline):
                task.open(self.plans_ahead, now)
                if self._drops_late:
                    deadlines.drop_when_late(task)
            else:
                rows.append(task)
        ready: list[Task] = []
        for task in self._census.ready:
            assert isinstance(task, Stage)
            task.is_listed = False
            if task.state == UNPLACED:
                ready.append(task)
        self._census.ready.clear()
        self._roaming.prepare(ready)
        rows += ready
        if len(rows) > 1:
            rows.sort(key=key_of)
        return rows

    def _with_a_place(self, tasks: list[Task], now: float) -> list[Task]:
        """Keep back those that can't run anywhere now."""
        able = []
        for task in tasks:
            if task.state != UNPLACED:
                continue
            if task.node.state == DOWN and task.needs_its_device():
                task.drop(now)
            elif task.has_a_place():
                able.append(task)
            else:
                if not self.deferred.holds(task):
                    task.log(now, codes.NO_PLACE, math.nan)
                self.deferred.hold(task, False, now)
        return [task for task in able if task.state != OVER] if self._has_pipelines else able

    def _turn_away(self, task: Task, host: i64, now: float) -> None:
        """The task can neither reach a place that was chosen for it, nor fall back."""
        task.log_at(now, codes.NO_ROUTE, host)
        if task.rules.on_failure == DROP:
            task.drop(now)
        else:
            task.note_reschedule()
            task.log(now, codes.DEFERRAL, math.nan)
            self._has_deferred = True
            self.deferred.hold(task, True, now)

    def _fork(self, task: Task, on_server: float, parts: list[Part], now: float) -> None:
        """Make a part for each of the task's shares, and add them to `parts`."""
        if task.on_device:
            parts.append(task.place(DEVICE_PART, task.on_device, task.node.index, now))
        if on_server:
            parts.append(task.place(SERVER_PART, on_server, task.server, now))
        if task.in_cloud:
            part = task.place(CLOUD_PART, task.in_cloud, self._cloud, now)
            if on_server:
                parts[-1].ride_with(part)
            parts.append(part)

    def _defer(self, task: Task, until_s: float, now: float) -> None:
        if until_s == math.inf and not self.decides_on_finish and not self._has_warned:
            self._has_warned = True
            warnings.warn(_NEVER_OFFERED, DesimWarning, stacklevel=1)
        # A long queue would otherwise fill the log each time that work ends.
        if until_s < math.inf or task.alarm is None:
            task.log(now, codes.DEFERRAL, math.nan)
        self._has_deferred = True
        self.deferred.add(task, until_s, now)

    def _earlier_again(self, now: float) -> list[Task]:
        census = self._census
        self._follows_freed_work = has_ended = self.decides_on_finish and census.has_freed
        rescheduled = [task for task in census.rescheduled if task.state != OVER]
        rescheduled.sort(key=key_of)
        census.rescheduled.clear()
        again = self.deferred.take(has_ended, census.has_repaired, self._deferred_per_batch)
        again = merged(again, rescheduled)
        self._roaming.prepare(again)
        if not self._slots_stretch:
            return again
        # A slot that started late ends at an odd time, which rounding may part from a deadline.
        latest_s: float = model.latest_finish_s(now, 0.0)
        in_time = []
        for task in again:
            if deadlines.due_s(task) > latest_s or not self.deferred.holds(task):
                in_time.append(task)
            else:
                task.drop(now)
        return [task for task in in_time if task.state != OVER]

    def _log_arrivals(self, tasks: list[Task], now: float) -> None:
        log = self._network.log
        if log is not None:
            for task in tasks:
                device = task.node.index
                log.add(now, codes.ARRIVAL, task.id, NONE, device, task.gateway, task.size_bits)


def _still_in_time(tasks: list[Task], now: float) -> list[Task]:
    """Drop those whose deadline has passed while they waited for the slot's end."""
    in_time = []
    for task in tasks:
        if deadlines.due_s(task) > now:
            in_time.append(task)
        else:
            task.drop(now)
    return in_time
