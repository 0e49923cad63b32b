"""A task's life, from its placement to its outcome.

A placed task is one stage, or up to three side by side if it is split. Each stage goes through:

    FETCHING  its data is on the way, as a `Transfer`. A stage on its own device skips this
    WAITING   it has come to its CPU, which may keep it waiting for a place
    RUNNING   it has a share of the CPU
    ENDED     it is done or was given up. The task ends with its last stage

`recovery` decides when a stage must fall back and start again on its device.
"""

import math
from collections.abc import Callable
from typing import Final, final

from mypy_extensions import i64

from ...trace import codes
from ...trace.codes import NONE
from .agenda import Timer
from .census import Census
from .claim import Claim
from .network import Network
from .node import Node, Processor
from .transfer import Recipient, Transfer

# A task's states
UNPLACED: Final = 0
PLACED: Final = 1
OVER: Final = 2

# A stage's states
FETCHING: Final = 0
WAITING: Final = 1
RUNNING: Final = 2
ENDED: Final = 3


@final
class Task:
    """What a task needs, how it is getting on, and in the end its row of the tasks table."""

    # Uncompiled, an object with so many fields is slow without these.
    __slots__ = (
        "alarm", "arrival_s", "census", "compute_s", "cycles", "deadline_s", "device",
        "efficiency", "energy_j", "fade", "fallbacks", "finish_s", "first_priority",
        "first_queue", "home", "hops", "id", "in_cloud", "lost_s", "network", "on_device",
        "on_end", "origin", "outcome", "priority", "queue", "reroutes", "server", "size_bits",
        "slot", "splittable", "stage", "state", "task_class", "uplink_bps", "uplink_s", "wait_s",
        "wired_s", "x_m", "y_m",
    )  # fmt: skip

    def __init__(
        self,
        network: Network,
        census: Census,
        number: i64,
        slot: i64,
        task_class: i64,
        device: i64,
        arrival_s: float,
        size_bits: float,
        cycles: float,
        deadline_s: float,
        splittable: bool,
    ) -> None:
        self.network: Final = network
        self.census: Final = census
        self.id: Final = number
        self.slot: Final = slot
        self.task_class: Final = task_class
        self.device: Final = device  # among the devices
        self.origin: Final[Node] = network.nodes[network.wiring.size + device]
        self.arrival_s: Final = arrival_s
        self.size_bits: Final = size_bits
        self.cycles: Final = cycles
        self.deadline_s: Final = deadline_s
        self.splittable: Final = splittable
        census.tasks += 1

        # Its channel, which `Arrivals` sets, and `Roaming` may change.
        self.home: i64 = NONE
        self.efficiency = 0.0
        self.uplink_bps = 0.0
        self.fade = 1.0
        self.x_m = 0.0
        self.y_m = 0.0

        self.first_priority = 0.0
        self.priority = 0.0
        self.first_queue: i64 = codes.HIGH_QUEUE
        self.queue: i64 = codes.HIGH_QUEUE

        self.state: i64 = UNPLACED
        self.stage: Stage | None = None  # the first that is unfinished, which leads to the others
        self.alarm: Timer | None = None  # for its deadline, or the end of its deferral
        self.on_end: list[Callable[[Task], None]] | None = None

        self.server: i64 = NONE
        self.on_device = 0.0
        self.in_cloud = 0.0
        self.outcome: i64 = codes.COMPLETED
        self.hops: i64 = 0
        self.reroutes: i64 = 0
        self.fallbacks: i64 = 0
        self.energy_j = 0.0
        # These are its slowest stage's, and stay missing if it is dropped.
        self.finish_s = math.nan
        self.wait_s = math.nan
        self.uplink_s = math.nan
        self.wired_s = math.nan
        self.compute_s = math.nan
        self.lost_s = math.nan

    def place(self, part: i64, share: float, node: i64, now: float) -> "Stage":
        """Make a stage for a share of this task. Its `set_off` is still to be called."""
        stage = Stage(self, part, share, self.network.processor(node), now)
        stage.book(now)
        self.state, stage.sibling, self.stage = PLACED, self.stage, stage
        return stage

    def stages(self) -> list["Stage"]:
        """Those that are unfinished."""
        stages, stage = [], self.stage
        while stage is not None:
            stages.append(stage)
            stage = stage.sibling
        return stages

    def note_setback(self, outcome: i64) -> None:
        """Its outcome is the worst that any of its stages has met."""
        self.outcome = max(self.outcome, outcome)

    def drop(self, now: float) -> None:
        """Give it up, whether it was placed or not."""
        for stage in self.stages():
            stage.abandon(now)
        self.note_setback(codes.DROPPED)
        self.log(now, codes.DROP, math.nan)
        self._end()

    def join(self, stage: "Stage", now: float) -> None:
        """One of its stages is done."""
        before = self.stage
        if before is stage:
            self.stage = stage.sibling
        else:
            while before is not None and before.sibling is not stage:
                before = before.sibling
            assert before is not None
            before.sibling = stage.sibling
        if self.stage is None:
            self.finish_s, self.compute_s = now, now - stage.since_s
            self.wait_s, self.lost_s = stage.wait_s, stage.lost_s
            self.uplink_s, self.wired_s = stage.uplink_s, stage.wired_s
            self._end()

    def log(self, now: float, kind: i64, value: float) -> None:
        log = self.network.log
        if log is not None:
            log.add(now, kind, self.id, NONE, NONE, NONE, value)

    def _end(self) -> None:
        self.state, self.stage = OVER, None
        self.census.note_end(self)
        if self.alarm is not None:
            self.network.agenda.cancel(self.alarm)
            self.alarm = None
        if self.on_end is not None:
            listeners, self.on_end = self.on_end, None
            for listener in listeners:
                listener(self)


@final
class Stage(Recipient):
    """A share of a task's work, on one processor."""

    def __init__(
        self, task: Task, part: i64, share: float, processor: Processor, now: float
    ) -> None:
        super().__init__(task.id, part)
        self.task: Final = task
        self.serial: Final = task.network.agenda.ticket()
        self.bits: Final = task.size_bits * share
        self.cycles: Final = task.cycles * share
        self.processor = processor
        self.sibling: Stage | None = None
        self.state: i64 = WAITING
        self.input: Transfer | None = None
        self.since_s = now  # when it came into its state
        self._unpaid_cycles = self.cycles  # those whose energy isn't counted yet
        self.wait_s = now - task.arrival_s
        self.uplink_s = 0.0
        self.wired_s = 0.0
        self.lost_s = 0.0

    # From the decision to the CPU

    def book(self, now: float) -> None:
        """Find its route, and count it on all that it will use after the uplink."""
        task, network, node = self.task, self.task.network, self.processor.node
        if network.log is not None:
            network.log.add(
                now, codes.DECISION, task.id, self.part, task.origin.index, node, self.bits
            )
        if node != task.origin.index:
            route = network.router.route(task.home, node)
            if route is None:
                self.log(now, codes.NO_ROUTE, node, math.nan)
                task.note_setback(codes.UNREACHABLE)
                self.processor = network.processor(task.origin.index)
            else:
                cell = network.cell(task.home)
                self.state = FETCHING
                self.input = transfer = Transfer(
                    network, self, task.origin, cell, route, node, self.bits, task.efficiency
                )
                if network.reserved:
                    transfer.reserve_links(now)
        self._enter(now)

    def ride_with(self, sibling: "Stage") -> None:
        """Cross the air in the sibling's transfer, if both have to."""
        if self.input is not None and sibling.input is not None:
            sibling.input.carry(self.input)

    def reserve_uplink(self, now: float) -> None:
        if self.input is not None:
            self.input.reserve_uplink(now)

    def set_off(self, now: float) -> None:
        """Start, once all that is placed at this instant has made its reservations."""
        if self.input is None:
            self._come_to_cpu(now)
        else:
            self.input.set_off(now)

    def receive(self, transfer: Transfer, now: float) -> None:
        self._take_over(transfer, transfer.air_s if transfer.pays_for_air else 0.0)
        self.uplink_s, self.lost_s = transfer.air_s, transfer.lost_s
        self.wired_s = now - transfer.uploaded_s - transfer.lost_s
        self._come_to_cpu(now)

    # On the CPU

    def _come_to_cpu(self, now: float) -> None:
        self.state, self.since_s = WAITING, now
        self.processor.resource.start(self, self.cycles, now)

    def claim(self, work: float) -> Claim:
        task = self.task
        due_s = task.arrival_s + task.deadline_s
        return Claim(task.id, work, task.priority, task.queue, task.arrival_s, due_s)

    def queued(self, now: float) -> None:
        processor = self.processor
        self.log(now, codes.QUEUED, processor.node, math.nan)
        if processor.gauge is not None:
            processor.gauge.check(processor.resource, self.task_id)

    def started(self, now: float) -> None:
        self.wait_s += now - self.since_s
        self.state, self.since_s = RUNNING, now
        processor = self.processor
        if self.task.network.log is not None:
            self.log(now, codes.COMPUTE_START, processor.node, processor.load())
        if processor.gauge is not None:
            processor.gauge.started += 1
            processor.gauge.check(processor.resource, self.task_id)

    def finished(self, now: float) -> None:
        self._pay_down_to(0.0)
        self._leave()
        if self.task.network.log is not None:
            self.log(now, codes.COMPUTE_END, self.processor.node, self.processor.load())
        self.task.join(self, now)

    def settle_energy(self, now: float) -> None:
        """Count the energy of the cycles so far, before the processor's clock changes."""
        if self.pool is not None:
            self._pay_down_to(self.pool.work_left(self, now))

    # When things go wrong

    def abandon(self, now: float) -> None:
        """Leave all that it uses or has reserved. Energy that it has spent stays spent."""
        if self.input is None:
            self._pay_down_to(self.processor.resource.withdraw(self, now))
        else:
            self.processor.resource.release(self)
            self._take_over(self.input, self.input.abandon(now))
        self._leave()

    def fall_back(self, now: float) -> None:
        """Throw away all that it has done, and book its device instead (I Eq. 18 and 20)."""
        task = self.task
        self.log(now, codes.FALLBACK, self.processor.node, math.nan)
        task.note_setback(codes.FELL_BACK)
        task.fallbacks += 1
        self.abandon(now)
        self.lost_s = now - task.arrival_s - self.wait_s
        self.uplink_s = self.wired_s = 0.0
        self.processor, self._unpaid_cycles = task.network.processor(task.origin.index), self.cycles
        self._enter(now)

    # Its books

    def log(self, now: float, kind: i64, node: i64, value: float) -> None:
        log = self.task.network.log
        if log is not None:
            log.add(now, kind, self.task_id, self.part, node, NONE, value)

    def _enter(self, now: float) -> None:
        processor, census = self.processor, self.task.census
        processor.enter(self, self.cycles)
        census.stages += 1
        if processor.node != self.task.origin.index:
            census.offloaded += 1
        if processor.resource.reserved:
            processor.resource.reserve(self, self.cycles, now)

    def _leave(self) -> None:
        census = self.task.census
        self.state = ENDED
        self.processor.leave(self, self.cycles)
        census.stages -= 1
        if self.processor.node != self.task.origin.index:
            census.offloaded -= 1
        census.note_freed()

    def _take_over(self, transfer: Transfer, air_s: float) -> None:
        """Count what a transfer that is over has used (P Eq. 8)."""
        task, self.input = self.task, None
        self.wait_s += transfer.wait_s
        task.hops += transfer.hops
        task.energy_j += task.origin.power_w * air_s

    def _pay_down_to(self, cycles_left: float) -> None:
        self.task.energy_j += self.processor.energy_j(self._unpaid_cycles - cycles_left)
        self._unpaid_cycles = cycles_left


def number_of(task: Task) -> int:
    return task.id
