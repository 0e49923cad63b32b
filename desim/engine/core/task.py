"""A task's life, from its placement to its outcome.

A task is UNPLACED until the scheduler has decided on it. It is then PLACED, as one `Part` on one
processor, as up to three that it is split into, or as two that race if it has a backup. It is OVER
when all of its parts have ended, or the first in a race, or when it is dropped.

`recovery` strands the parts that can't go on. Such a part falls back to its device, or else its
task is given up: dropped, or offered to the scheduler again. `pipeline` has tasks that are graphs.
"""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Final, final

from mypy_extensions import i64

from ...trace import codes
from ...trace.codes import NONE
from .agenda import DEADLINES, Timer
from .allotment import Allotment
from .census import Census
from .endpoint import Endpoint
from .network import Network
from .node import DOWN, UP
from .part import Part
from .router import Route
from .rules import DROP, FALL_BACK, Rules
from .transfer import link_from, link_to

if TYPE_CHECKING:
    from .rows import StageRows

UNPLACED: Final = 0
PLACED: Final = 1
OVER: Final = 2
BLOCKED: Final = 3  # a stage that can't be offered yet

STAGE_BITS: Final = 24  # of a key
_SEVERITY: Final = (0, 1, 3, 4, 5, 2)  # of each outcome


class Alarm(Timer):
    """For a task's deadline, or the end of its deferral."""

    def dismiss(self) -> None:
        """The task has no more use for it."""

    def reconsider(self) -> None:
        """The task may have a place now that it didn't have."""


class Task(Endpoint):
    """What a task needs, how it is getting on, and in the end its row of the tasks table.

    As an `Endpoint` it is its device, with the channel that `Arrivals` sets and `Roaming` changes.
    """

    # Uncompiled, an object with so many fields is slow without these.
    __slots__ = (
        "alarm",
        "allotment",
        "arrival_s",
        "census",
        "compute_s",
        "counted_at",
        "cycles",
        "deadline_s",
        "energy_j",
        "extras",
        "extras_row",
        "fallbacks",
        "finish_s",
        "first_priority",
        "first_queue",
        "home",
        "hops",
        "id",
        "in_cloud",
        "key",
        "lost_s",
        "network",
        "on_device",
        "on_end",
        "other_sink",
        "outcome",
        "part",
        "priority",
        "queue",
        "races",
        "reroutes",
        "reschedules",
        "result_bits",
        "return_s",
        "returns",
        "rules",
        "server",
        "size_bits",
        "slot",
        "splittable",
        "state",
        "tag",
        "uplink_s",
        "wait_s",
        "wasted_s",
        "wired_s",
    )  # fmt: skip

    def __init__(
        self,
        network: Network,
        census: Census,
        number: i64,
        slot: i64,
        rules: Rules,
        device: i64,
        arrival_s: float,
        size_bits: float,
        cycles: float,
        deadline_s: float,
        splittable: bool,
    ) -> None:
        super().__init__(network.nodes[network.wiring.size + device], device)
        self.network: Final = network
        self.census: Final = census
        self.id: Final = number
        self.key = number << STAGE_BITS  # orders the rows of a batch
        self.tag: i64 = 0  # names its stage in the log
        self.slot: Final = slot
        self.rules: Final = rules
        self.arrival_s: Final = arrival_s
        self.size_bits: Final = size_bits
        self.cycles: Final = cycles
        self.deadline_s: Final = deadline_s
        self.splittable: Final = splittable
        self.returns = rules.returns
        self.result_bits = 0.0
        self.other_sink: Endpoint | None = None  # where its result goes, if not to its device
        self.home: i64 = NONE
        self.extras: object = None  # where its values of a user's own are, and in which row
        self.extras_row: i64 = 0

        self.first_priority = 0.0
        self.priority = 0.0
        self.first_queue: i64 = codes.HIGH_QUEUE
        self.queue: i64 = codes.HIGH_QUEUE
        self.counted_at: i64 = NONE  # the server in whose threshold its priority is

        self.state: i64 = UNPLACED
        self.allotment: Allotment | None = None  # as of its latest placement
        self.part: Part | None = None  # the first that is unfinished, which leads to the others
        self.races = False  # whether its parts are a copy and a backup
        self.alarm: Alarm | None = None
        self.on_end: list[Callable[[Task], None]] | None = None

        self.server: i64 = NONE
        self.on_device = 0.0
        self.in_cloud = 0.0
        self.outcome: i64 = codes.COMPLETED
        self.hops: i64 = 0
        self.reroutes: i64 = 0
        self.fallbacks: i64 = 0
        self.reschedules: i64 = 0
        self.energy_j = 0.0
        self.wasted_s = 0.0  # on placements that were given up
        # These are its slowest part's, and stay missing if it is dropped.
        self.finish_s = math.nan
        self.wait_s = math.nan
        self.uplink_s = math.nan
        self.wired_s = math.nan
        self.compute_s = math.nan
        self.return_s = math.nan
        self.lost_s = math.nan

    # Where it can go

    def find_home(self) -> None:
        """Call this when its gateway is set, and before each decision."""
        self.home = self.network.home_of(self.gateway)
        self.census.note_change(self)
        if self.node.cable is not None:
            self.uplink_bps = self.node.cable.outward.rate_bps

    def may_stay(self) -> bool:
        """Whether its device can and may compute it."""
        return self.rules.on_device and self.node.computes

    def can_stay(self) -> bool:
        """And whether its data is there, or could come."""
        return self.may_stay()

    def may_run_on(self, host: i64) -> bool:
        """The same for a server or the cloud, whether or not that is up."""
        return self.rules.hosts[host] and self.network.nodes[host].computes

    def can_send(self) -> bool:
        """Whether its gateway would take new work from it."""
        cable = self.node.cable
        return self.network.router.up[self.gateway] and (cable is None or cable.state == UP)

    def reaches(self, host: i64) -> bool:
        return self.can_send() and self.network.router.connects(self.gateway, host)

    def route_to(self, host: i64) -> Route | None:
        """From its gateway."""
        return self.network.router.route(self.gateway, host) if self.can_send() else None

    def has_a_place(self) -> bool:
        """Whether it could run somewhere now, and deliver its result."""
        if not self._can_deliver():
            return False
        if self.can_stay():
            return True
        for host in range(len(self.rules.hosts)):
            if self.may_run_on(host) and self.reaches(host):
                return True
        return False

    def needs_its_device(self) -> bool:
        """Whether that has data that it hasn't sent, when it is unplaced."""
        return True

    # Its result

    def sink(self) -> Endpoint:
        return self if self.other_sink is None else self.other_sink

    def result_route(self, host: i64) -> Route | None:
        """The way for a result from `host`, between the gateways of any devices at its ends."""
        sink, is_local = self.sink(), host == self.node.index
        if not sink.node.is_connected() or (is_local and not self.node.is_connected()):
            return None
        return self.network.onward_route(self.gateway if is_local else host, sink.gateway)

    def return_latency_s(self, host: i64) -> float:
        """The time that a result of no size takes from `host`."""
        network, sink, latency_s = self.network, self.sink(), 0.0
        if host == self.node.index:
            latency_s, host = link_from(self, network).latency_s, self.gateway
        latency_s += network.latency_s(host, sink.gateway)
        return latency_s if sink.device == NONE else latency_s + link_to(sink, network).latency_s

    def find_cells(self, host: i64) -> None:
        """A result from `host` is due, and devices whose cell is down may have another by now."""
        self.network.handover.reattach(self.sink())
        if host == self.node.index:
            self.network.handover.reattach(self)

    def _can_deliver(self) -> bool:
        """Whether its result could get from its device to its sink, past nothing that drains."""
        sink = self.other_sink
        if sink is None or not self.whole().result_bits:
            return True
        self.find_cells(self.node.index)
        cable = sink.node.cable
        return (
            sink.node.state == UP
            and (cable is None or cable.state == UP)
            and self.can_send()
            and self.network.router.connects(self.gateway, sink.gateway)
        )

    # Its course

    def whole(self) -> "Task":
        """The task that it is, or that it is a stage of."""
        return self

    def place(self, tier: i64, share: float, node: i64, now: float) -> Part:
        """Make a part for a share of this task. Its `set_off` is still to be called."""
        return self._book(Part(self, tier, share, self.network.processor(node), now), now)

    def note_place(self, node: i64) -> None:
        """All of it runs there."""
        self.census.note_change(self)
        self.server = node if node < self.network.servers else NONE
        self.on_device = 1.0 if node == self.node.index else 0.0
        self.in_cloud = 1.0 if self.server == NONE and not self.on_device else 0.0

    def _book(self, part: Part, now: float) -> Part:
        part.book(now)
        self.state, part.sibling, self.part = PLACED, self.part, part
        return part

    def parts(self) -> list[Part]:
        """Those that are unfinished."""
        parts, part = [], self.part
        while part is not None:
            parts.append(part)
            part = part.sibling
        return parts

    def join(self, part: Part, now: float) -> None:
        """One of its parts is done."""
        self._unlist(part)
        if self.races:
            self.note_place(part.processor.node)
            for loser in self.parts():
                self._cancel(loser, now)
        if self.part is None:
            self.finish_s, self.return_s = now, now - part.computed_s
            self.compute_s = part.earlier_compute_s + (part.computed_s - part.since_s)
            self.wait_s, self.lost_s = part.wait_s, part.lost_s
            self.uplink_s, self.wired_s = part.uplink_s, part.wired_s
            self._finish(part, now)

    def _finish(self, last: Part, now: float) -> None:
        self._end()

    def retire(self, stage_rows: "StageRows | None") -> None:
        """It is in the tasks table, and about to be forgotten."""

    # When things go wrong

    def note_setback(self, outcome: i64) -> None:
        """Its outcome is the worst that any of its parts has met."""
        if _SEVERITY[outcome] > _SEVERITY[self.outcome]:
            self.outcome = outcome

    def falls_back(self) -> bool:
        """Whether a part that can't go on would start again on its device."""
        if self.rules.on_failure != FALL_BACK or self.node.state == DOWN:
            return False
        return self.can_stay() and self._can_deliver()

    def strand(self, part: Part, now: float) -> None:
        """That part can't go on."""
        if self.races and len(self.parts()) > 1:
            self._cancel(part, now)
            self.note_place(self.parts()[0].processor.node)
        else:
            self.races = False
            self._lose(part, now)

    def _lose(self, stranded: Part, now: float) -> None:
        if self.falls_back():
            stranded.fall_back(now)
            return
        is_lost = self.rules.on_failure == DROP or self.node.state == DOWN
        kind = codes.LOST if is_lost else codes.RESCHEDULE
        stranded.log(now, kind, stranded.processor.node, math.nan)
        if is_lost:
            self.drop(now)
            return
        self.abandon(now)
        self.note_reschedule()
        self.census.note_change(self)
        agenda, noticed_s = self.network.agenda, now + self.rules.detection_s
        self.state, self.wasted_s = UNPLACED, noticed_s - self.arrival_s - stranded.wait_s
        if noticed_s > now:
            agenda.set(_Detection(self), noticed_s, DEADLINES + agenda.ticket())
        else:
            self.census.note_rescheduled(self)

    def note_reschedule(self) -> None:
        self.reschedules += 1
        self.note_setback(codes.RESCHEDULED)

    def abandon(self, now: float) -> None:
        """Leave all that its parts use."""
        for part in self.parts():
            part.abandon(now)
        self.part, self.races = None, False

    def drop(self, now: float) -> None:
        """Give it up, whether it was placed or not."""
        self.abandon(now)
        self.note_setback(codes.DROPPED)
        self.log(now, codes.DROP, math.nan)
        self._end()

    # Its books

    def log(self, now: float, kind: i64, value: float) -> None:
        log = self.network.log
        if log is not None:
            log.add(now, kind, self.id, self.tag + NONE, NONE, NONE, value)

    def log_at(self, now: float, kind: i64, node: i64) -> None:
        if self.network.log is not None:
            self.network.log.add(now, kind, self.id, self.tag + NONE, node, NONE, math.nan)

    def clear_alarm(self) -> None:
        alarm, self.alarm = self.alarm, None
        if alarm is not None:
            self.network.agenda.cancel(alarm)
            alarm.dismiss()

    def _cancel(self, part: Part, now: float) -> None:
        part.log(now, codes.CANCEL, part.processor.node, math.nan)
        part.abandon(now)
        self._unlist(part)

    def _unlist(self, part: Part) -> None:
        before = self.part
        if before is part:
            self.part = part.sibling
            return
        while before is not None and before.sibling is not part:
            before = before.sibling
        assert before is not None
        before.sibling = part.sibling

    def _end(self) -> None:
        self.state = OVER
        self.census.note_end(self)
        if self.alarm is not None:
            self.clear_alarm()
        if self.on_end is not None:
            listeners, self.on_end = self.on_end, None
            for listener in listeners:
                listener(self)


@final
class _Detection(Timer):
    def __init__(self, task: Task) -> None:
        super().__init__()
        self._task: Final = task

    def fire(self, now: float) -> None:
        self._task.network.agenda.cancel(self)
        if self._task.state != OVER:
            self._task.census.note_rescheduled(self._task)


def key_of(task: Task) -> int:
    return task.key


def number_of(task: Task) -> int:
    return task.id
