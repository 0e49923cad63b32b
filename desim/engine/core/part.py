"""A share of a task's work, on one processor. It goes through:

FETCHING   its data is on the way, as a `Transfer`, or it waits for its time to start
WAITING    it has come to its CPU, which may keep it waiting for a place
RUNNING    it has a share of the CPU
RETURNING  its result is on the way, as another `Transfer`, or as a latency if it has no size
ENDED      it is done or was given up
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Final

from mypy_extensions import i64

from ...trace import codes
from ...trace.codes import NONE
from .agenda import HOPS
from .allocated import allocated
from .claim import Claim
from .node import Processor
from .transfer import Recipient, Transfer

if TYPE_CHECKING:
    from .task import Task

FETCHING: Final = 0
WAITING: Final = 1
RUNNING: Final = 2
RETURNING: Final = 3
ENDED: Final = 4


class Part(Recipient):
    def __init__(
        self, task: Task, tier: i64, share: float, processor: Processor, now: float
    ) -> None:
        super().__init__(task.id, task.tag + tier, task.network.agenda.ticket(), task.allotment)
        self.task: Final = task
        self.share: Final = share
        self.processor = processor
        self.cycles = 0.0  # on that processor
        self.start_s = 0.0  # it doesn't come to its CPU before this
        self.sibling: Part | None = None
        self.state: i64 = FETCHING
        self.transfer: Transfer | None = None  # of its data, or of its result
        self.since_s = now  # when it began to wait for its CPU, or to run
        self.computed_s = now
        self._unpaid_cycles = 0.0  # those whose energy isn't counted yet
        self.wait_s = now - task.arrival_s - task.wasted_s
        self.uplink_s = 0.0
        self.wired_s = 0.0
        self.earlier_compute_s = 0.0  # before it migrated, or in the stages that led to it
        self.lost_s = task.wasted_s

    # From the decision to the CPU

    def book(self, now: float) -> None:
        """Find its route, and count it on all that it will use after the uplink."""
        task, network, node = self.task, self.task.network, self.processor.node
        bits, device = task.size_bits * self.share, task.node.index
        if network.log is not None:
            network.log.add(now, codes.DECISION, task.id, self.tag, device, node, bits)
        if node != device:
            route = task.route_to(node)
            if route is None:
                self.log(now, codes.NO_ROUTE, node, math.nan)
                task.note_setback(codes.UNREACHABLE)
                self.processor = network.processor(device)
            else:
                self.transfer = transfer = Transfer(network, self, bits, task, route, node, None)
                if network.reserved:
                    transfer.reserve_links(now)
        task.census.parts += 1
        self._join_processor(task.cycles * self.share, now)

    def ride_with(self, sibling: Part) -> None:
        """Cross the air in the sibling's transfer, if both have to."""
        if self.transfer is not None and sibling.transfer is not None:
            sibling.transfer.carry(self.transfer, self.task.races)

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
        self.uplink_s += transfer.uplink_s
        self.wired_s += now - transfer.uploaded_s - transfer.lost_s
        self.lost_s += transfer.lost_s
        self._come_to_cpu(now)

    # On the CPU

    def _come_to_cpu(self, now: float) -> None:
        if now < self.start_s:
            self.since_s = now
            self.log(now, codes.HELD, self.processor.node, math.nan)
            self.task.network.agenda.set(self, self.start_s, HOPS + self.serial)
        else:
            self.state, self.since_s = WAITING, now
            self.processor.resource.start(self, self.cycles, now)

    def claim(self, work: float) -> Claim:
        task = self.task.whole()
        due_s = task.arrival_s + task.deadline_s
        return Claim(task.id, work, task.priority, task.queue, task.arrival_s, due_s)

    def own_weight(self) -> float:
        return math.nan if self.allotment is None else self.allotment.cpu_weight

    def own_cap(self) -> float:
        if self.allotment is None or self.processor.node != self.task.node.index:
            return math.inf
        return self.allotment.device_hz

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
        if not task.returns or node == task.sink().node.index:
            self._complete(now)
        elif task.result_bits:
            self._send_result(now)
        else:
            self._signal_result(now)

    def settle_energy(self, now: float) -> None:
        """Count the energy of the cycles so far, before the processor's clock changes."""
        if self.pool is not None:
            self._pay_down_to(self.pool.work_left(self, now))

    def migrate(self, host: i64, now: float) -> bool:
        """Send its data on to `host`, and run there what is left. False if that can't be done."""
        task, network, node = self.task, self.task.network, self.processor.node
        is_on_its_cpu = self.state == WAITING or self.state == RUNNING
        if not is_on_its_cpu or host == node or not network.router.up[host]:
            return False
        sender = task if node == task.node.index else None
        route = network.onward_route(node, host) if sender is None else task.route_to(host)
        leaves_the_cloud = sender is None and not network.nodes[node].relays
        if route is None or (leaves_the_cloud and not network.still_connects(task.gateway, host)):
            return False
        bits, left = task.size_bits * self.share, self.processor.resource.withdraw(self, now)
        if network.log is not None:
            network.log.add(now, codes.MIGRATE, self.task_id, self.tag, node, host, bits)
        if self.state == RUNNING:
            self.earlier_compute_s += now - self.since_s
        else:
            self.wait_s += now - self.since_s
        self._pay_down_to(left)
        self._leave_processor()
        cycles = left * self.processor.speedup(task.rules.kind)
        self.state, self.processor = FETCHING, network.processor(host)
        self._join_processor(cycles, now)
        self.transfer = transfer = Transfer(network, self, bits, sender, route, host, None)
        transfer.reserve_and_set_off(now)
        return True

    # The way back

    def _send_result(self, now: float) -> None:
        task, node, sink = self.task, self.processor.node, self.task.sink()
        task.find_cells(node)
        route, bits = task.result_route(node), task.result_bits * self.share
        if route is None:
            self.log(now, codes.NO_ROUTE, sink.node.index, math.nan)
            self.strand(now)
            self.carry_on(now)
            return
        self._log_result(now, bits)
        sender = task if node == task.node.index else None
        receiver = None if sink.device == NONE else sink
        transfer = Transfer(task.network, self, bits, sender, route, sink.gateway, receiver)
        self.transfer = transfer
        transfer.reserve_and_set_off(now)

    def _signal_result(self, now: float) -> None:
        latency_s = self.task.return_latency_s(self.processor.node)
        if latency_s:
            self._log_result(now, 0.0)
            self.task.network.agenda.set(self, now + latency_s, HOPS + self.serial)
        else:
            self._complete(now)

    def fire(self, now: float) -> None:
        self.task.network.agenda.cancel(self)
        if self.state == RETURNING:
            self._deliver(now)
        else:
            self.wait_s += now - self.since_s
            self._come_to_cpu(now)

    def _deliver(self, now: float) -> None:
        self.log(now, codes.DELIVERY, self.task.sink().node.index, math.nan)
        self._complete(now)

    def _complete(self, now: float) -> None:
        self._end()
        self.task.join(self, now)

    # When things go wrong

    def note_reroute(self, start: i64, now: float) -> None:
        self.task.whole().reroutes += 1
        self.task.whole().note_setback(codes.REROUTED)
        self.log(now, codes.REROUTE, start, math.nan)

    def strand(self, now: float) -> None:
        if self.state != ENDED:
            self.task.strand(self, now)

    def carry_on(self, now: float) -> None:
        if self.state != ENDED:  # so it has fallen back
            self.set_off(now)

    def abandon(self, now: float) -> None:
        self._withdraw(now)
        self._end()

    def fall_back(self, now: float) -> None:
        """Throw away all its work, and book its device (the interruption paper, Eq. 18 and 20)."""
        task = self.task
        self.log(now, codes.FALLBACK, self.processor.node, math.nan)
        task.note_setback(codes.FELL_BACK)
        task.fallbacks += 1
        self._withdraw(now)
        self.lost_s = now - task.arrival_s - self.wait_s
        self.uplink_s = self.wired_s = self.earlier_compute_s = self.start_s = 0.0
        self.state, self.processor = FETCHING, task.network.processor(task.node.index)
        self._join_processor(task.cycles * self.share, now)

    def _withdraw(self, now: float) -> None:
        """Leave all that it uses or has reserved. Energy that it has spent stays spent."""
        if self.state == FETCHING:
            self.processor.resource.release(self)
        if self.transfer is not None:
            self._take_over(self.transfer, self.transfer.abandon(now))
        elif self.state == FETCHING or self.state == RETURNING:
            self.task.network.agenda.cancel(self)
        else:
            self._pay_down_to(self.processor.resource.withdraw(self, now))
        if self.state != RETURNING:
            self._leave_processor()

    # Its books

    def log(self, now: float, kind: i64, node: i64, value: float) -> None:
        log = self.task.network.log
        if log is not None:
            log.add(now, kind, self.task_id, self.tag, node, NONE, value)

    def _log_result(self, now: float, bits: float) -> None:
        log, sink = self.task.network.log, self.task.sink().node.index
        if log is not None:
            log.add(now, codes.RESULT, self.task_id, self.tag, self.processor.node, sink, bits)

    def _join_processor(self, plain_cycles: float, now: float) -> None:
        processor, task = self.processor, self.task
        self.cycles = self._unpaid_cycles = cycles = plain_cycles / processor.speedup(
            task.rules.kind
        )
        processor.enter(self, cycles)
        if processor.node != task.node.index:
            task.census.offloaded += 1
        if self.allotment is not None and (
            self.own_cap() < math.inf or not math.isnan(self.own_weight())
        ):
            processor.resource = allocated(processor.resource, now)
        if processor.resource.reserved:
            processor.resource.reserve(self, cycles, now)

    def _leave_processor(self) -> None:
        self.processor.leave(self, self.cycles)
        if self.processor.node != self.task.node.index:
            self.task.census.offloaded -= 1
        self.task.census.note_freed()

    def _end(self) -> None:
        self.state = ENDED
        self.task.census.note_part_end()

    def _take_over(self, transfer: Transfer, air_s: float) -> None:
        """Count what a transfer that is over has used (the priority paper, Eq. 8)."""
        task, self.transfer = self.task, None
        task.energy_j += transfer.power_w * air_s
        if self.state == FETCHING:
            self.wait_s += transfer.wait_s
            task.hops += transfer.hops

    def _pay_down_to(self, cycles_left: float) -> None:
        cycles = self._unpaid_cycles - cycles_left
        self.task.energy_j += self.processor.energy_j(cycles, self.own_cap())
        self._unpaid_cycles = cycles_left
