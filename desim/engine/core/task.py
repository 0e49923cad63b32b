"""A task's life, from its placement to its outcome.

A placed task is one stage, or up to three side by side if it is split. Each stage goes through:

    FETCHING   its data is on the way, as a `Transfer`. A stage on its own device skips this
    WAITING    it has come to its CPU, which may keep it waiting for a place
    RUNNING    it has a share of the CPU
    RETURNING  its result is on the way, as another `Transfer`, or as a latency if it has no size
    ENDED      it is done or was given up. The task ends with its last stage

`recovery` finds the stages that can't go on. Such a stage falls back to its device, or else its
task is given up: dropped, or offered to the scheduler again.
"""

import math
from collections.abc import Callable
from typing import Final, final

from mypy_extensions import i64

from ...trace import codes
from ...trace.codes import NONE
from .agenda import DEADLINES, HOPS, Timer
from .census import Census
from .claim import Claim
from .endpoint import Endpoint
from .network import Network
from .node import DOWN, UP, Processor
from .router import Route
from .rules import DROP, FALL_BACK, Rules
from .transfer import Recipient, Transfer, link_from, link_to

# A task's states
UNPLACED: Final = 0
PLACED: Final = 1
OVER: Final = 2

# A stage's states
FETCHING: Final = 0
WAITING: Final = 1
RUNNING: Final = 2
RETURNING: Final = 3
ENDED: Final = 4

_SEVERITY: Final = (0, 1, 3, 4, 5, 2)  # of each outcome


@final
class Task(Endpoint):
    """What a task needs, how it is getting on, and in the end its row of the tasks table.

    As an `Endpoint` it is its device, with the channel that `Arrivals` sets and `Roaming` changes.
    """

    # Uncompiled, an object with so many fields is slow without these.
    __slots__ = (
        "alarm", "arrival_s", "census", "compute_s", "cycles", "deadline_s", "energy_j",
        "fallbacks", "finish_s", "first_priority", "first_queue", "home", "hops", "id", "in_cloud",
        "lost_s", "network", "on_device", "on_end", "other_sink", "outcome", "priority", "queue",
        "reroutes", "reschedules", "result_bits", "return_s", "rules", "server", "size_bits",
        "slot", "splittable", "stage", "state", "uplink_s", "wait_s", "wasted_s", "wired_s",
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
        self.slot: Final = slot
        self.rules: Final = rules
        self.arrival_s: Final = arrival_s
        self.size_bits: Final = size_bits
        self.cycles: Final = cycles
        self.deadline_s: Final = deadline_s
        self.splittable: Final = splittable
        self.result_bits = 0.0
        self.other_sink: Endpoint | None = None  # where its result goes, if not to its device
        self.home: i64 = NONE
        census.tasks += 1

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
        self.reschedules: i64 = 0
        self.energy_j = 0.0
        self.wasted_s = 0.0  # on placements that were given up
        # These are its slowest stage's, and stay missing if it is dropped.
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
        if self.node.cable is not None:
            self.uplink_bps = self.node.cable.outward.rate_bps

    def may_stay(self) -> bool:
        """Whether its device can and may compute it."""
        return self.rules.on_device and self.node.computes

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
        if self.may_stay():
            return True
        for host in range(len(self.rules.hosts) if self.can_send() else 0):
            if self.may_run_on(host) and self.reaches(host):
                return True
        return False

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
        """Whether its result could get from its device to its sink."""
        if self.other_sink is None or not self.result_bits:
            return True
        self.find_cells(self.node.index)
        return self.result_route(self.node.index) is not None

    # Its course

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
        if _SEVERITY[outcome] > _SEVERITY[self.outcome]:
            self.outcome = outcome

    def falls_back(self) -> bool:
        """Whether a stage that can't go on would start again on its device."""
        if self.rules.on_failure != FALL_BACK or self.node.state == DOWN:
            return False
        return self.may_stay() and self._can_deliver()

    def give_up(self, stranded: "Stage", now: float) -> None:
        """That stage can't go on, and won't fall back."""
        is_lost = self.rules.on_failure == DROP or self.node.state == DOWN
        kind = codes.LOST if is_lost else codes.RESCHEDULE
        stranded.log(now, kind, stranded.processor.node, math.nan)
        if is_lost:
            self.drop(now)
            return
        for stage in self.stages():
            stage.abandon(now)
        self.note_reschedule()
        agenda, noticed_s = self.network.agenda, now + self.rules.detection_s
        self.state, self.stage = UNPLACED, None
        self.wasted_s = noticed_s - self.arrival_s - stranded.wait_s
        if noticed_s > now:
            agenda.set(_Detection(self), noticed_s, DEADLINES + agenda.ticket())
        else:
            self.census.note_rescheduled(self)

    def note_reschedule(self) -> None:
        self.reschedules += 1
        self.note_setback(codes.RESCHEDULED)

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
            self.finish_s, self.return_s = now, now - stage.computed_s
            self.compute_s = stage.computed_s - stage.since_s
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
class _Detection(Timer):
    def __init__(self, task: Task) -> None:
        super().__init__()
        self._task: Final = task

    def fire(self, now: float) -> None:
        self._task.network.agenda.cancel(self)
        if self._task.state != OVER:
            self._task.census.note_rescheduled(self._task)


@final
class Stage(Recipient):
    """A share of a task's work, on one processor."""

    def __init__(
        self, task: Task, part: i64, share: float, processor: Processor, now: float
    ) -> None:
        super().__init__(task.id, part)
        self.task: Final = task
        self.serial: Final = task.network.agenda.ticket()
        self._share: Final = share
        self.processor = processor
        self.cycles = 0.0  # on that processor
        self.sibling: Stage | None = None
        self.state: i64 = WAITING
        self.transfer: Transfer | None = None  # of its data, or of its result
        self.since_s = now  # when it began to wait for its CPU, or to run
        self.computed_s = now
        self._unpaid_cycles = 0.0  # those whose energy isn't counted yet
        self.wait_s = now - task.arrival_s - task.wasted_s
        self.uplink_s = 0.0
        self.wired_s = 0.0
        self.lost_s = task.wasted_s

    # From the decision to the CPU

    def book(self, now: float) -> None:
        """Find its route, and count it on all that it will use after the uplink."""
        task, network, node = self.task, self.task.network, self.processor.node
        bits, device = task.size_bits * self._share, task.node.index
        if network.log is not None:
            network.log.add(now, codes.DECISION, task.id, self.part, device, node, bits)
        if node != device:
            route = task.route_to(node)
            if route is None:
                self.log(now, codes.NO_ROUTE, node, math.nan)
                task.note_setback(codes.UNREACHABLE)
                self.processor = network.processor(device)
            else:
                self.state = FETCHING
                self.transfer = transfer = Transfer(network, self, bits, task, route, node, None)
                if network.reserved:
                    transfer.reserve_links(now)
        task.census.stages += 1
        self._join_processor(now)

    def ride_with(self, sibling: "Stage") -> None:
        """Cross the air in the sibling's transfer, if both have to."""
        if self.transfer is not None and sibling.transfer is not None:
            sibling.transfer.carry(self.transfer)

    def reserve_uplink(self, now: float) -> None:
        if self.transfer is not None:
            self.transfer.reserve_uplink(now)

    def set_off(self, now: float) -> None:
        """Start, once all that is placed at this instant has made its reservations."""
        if self.transfer is None:
            self._come_to_cpu(now)
        else:
            self.transfer.set_off(now)

    def receive(self, transfer: Transfer, now: float) -> None:
        self._take_over(transfer, transfer.air_s if transfer.pays_for_air else 0.0)
        if self.state == RETURNING:
            self._deliver(now)
            return
        self.uplink_s = transfer.uplink_s
        self.wired_s = now - transfer.uploaded_s - transfer.lost_s
        self.lost_s += transfer.lost_s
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
        task, node = self.task, self.processor.node
        self._pay_down_to(0.0)
        self._leave_processor()
        self.state, self.computed_s = RETURNING, now
        if task.network.log is not None:
            self.log(now, codes.COMPUTE_END, node, self.processor.load())
        if not task.rules.returns or node == task.sink().node.index:
            self._complete(now)
        elif task.result_bits:
            self._send_result(now)
        else:
            self._signal_result(now)

    def settle_energy(self, now: float) -> None:
        """Count the energy of the cycles so far, before the processor's clock changes."""
        if self.pool is not None:
            self._pay_down_to(self.pool.work_left(self, now))

    # The way back

    def _send_result(self, now: float) -> None:
        task, node, sink = self.task, self.processor.node, self.task.sink()
        task.find_cells(node)
        route, bits = task.result_route(node), task.result_bits * self._share
        if route is None:
            self.log(now, codes.NO_ROUTE, sink.node.index, math.nan)
            if task.falls_back():
                self.fall_back(now)
                self.set_off(now)
            else:
                task.give_up(self, now)
            return
        self._log_result(now, bits)
        sender = task if node == task.node.index else None
        receiver = None if sink.device == NONE else sink
        transfer = Transfer(task.network, self, bits, sender, route, sink.gateway, receiver)
        self.transfer = transfer
        if task.network.reserved:
            transfer.reserve_links(now)
            transfer.reserve_uplink(now)
        transfer.set_off(now)

    def _signal_result(self, now: float) -> None:
        latency_s = self.task.return_latency_s(self.processor.node)
        if latency_s:
            self._log_result(now, 0.0)
            self.task.network.agenda.set(self, now + latency_s, HOPS + self.serial)
        else:
            self._complete(now)

    def fire(self, now: float) -> None:
        self.task.network.agenda.cancel(self)
        self._deliver(now)

    def _deliver(self, now: float) -> None:
        self.log(now, codes.DELIVERY, self.task.sink().node.index, math.nan)
        self._complete(now)

    def _complete(self, now: float) -> None:
        self._end()
        self.task.join(self, now)

    # When things go wrong

    def abandon(self, now: float) -> None:
        self._withdraw(now)
        self._end()

    def fall_back(self, now: float) -> None:
        """Throw away all that it has done, and book its device instead (I Eq. 18 and 20)."""
        task = self.task
        self.log(now, codes.FALLBACK, self.processor.node, math.nan)
        task.note_setback(codes.FELL_BACK)
        task.fallbacks += 1
        self._withdraw(now)
        self.lost_s = now - task.arrival_s - self.wait_s
        self.uplink_s = self.wired_s = 0.0
        self.state, self.processor = WAITING, task.network.processor(task.node.index)
        self._join_processor(now)

    def _withdraw(self, now: float) -> None:
        """Leave all that it uses or has reserved. Energy that it has spent stays spent."""
        if self.state == FETCHING:
            self.processor.resource.release(self)
        if self.transfer is not None:
            self._take_over(self.transfer, self.transfer.abandon(now))
        elif self.state == RETURNING:
            self.task.network.agenda.cancel(self)
        else:
            self._pay_down_to(self.processor.resource.withdraw(self, now))
        if self.state != RETURNING:
            self._leave_processor()

    # Its books

    def log(self, now: float, kind: i64, node: i64, value: float) -> None:
        log = self.task.network.log
        if log is not None:
            log.add(now, kind, self.task_id, self.part, node, NONE, value)

    def _log_result(self, now: float, bits: float) -> None:
        log, sink = self.task.network.log, self.task.sink().node.index
        if log is not None:
            log.add(now, codes.RESULT, self.task_id, self.part, self.processor.node, sink, bits)

    def _join_processor(self, now: float) -> None:
        processor, task = self.processor, self.task
        cycles = task.cycles * self._share / processor.speedup(task.rules.task_class)
        self.cycles = self._unpaid_cycles = cycles
        processor.enter(self, cycles)
        if processor.node != task.node.index:
            task.census.offloaded += 1
        if processor.resource.reserved:
            processor.resource.reserve(self, cycles, now)

    def _leave_processor(self) -> None:
        self.processor.leave(self, self.cycles)
        if self.processor.node != self.task.node.index:
            self.task.census.offloaded -= 1
        self.task.census.note_freed()

    def _end(self) -> None:
        self.state = ENDED
        self.task.census.note_stage_end()

    def _take_over(self, transfer: Transfer, air_s: float) -> None:
        """Count what a transfer that is over has used (P Eq. 8)."""
        task, self.transfer = self.task, None
        task.energy_j += task.node.power_w * air_s
        if self.state == FETCHING:
            self.wait_s += transfer.wait_s
            task.hops += transfer.hops

    def _pay_down_to(self, cycles_left: float) -> None:
        self.task.energy_j += self.processor.energy_j(self._unpaid_cycles - cycles_left)
        self._unpaid_cycles = cycles_left


def number_of(task: Task) -> int:
    return task.id
