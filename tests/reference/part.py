"""The way of one part of a task, or of its backup: its input, its computation and its result."""

from contextlib import suppress

import simpy

from .case import CLOUD
from .clock import Phase
from .timesheet import Timesheet
from .transfer import Transfer


class Part:
    def __init__(self, job, place, fraction, not_before_s):
        task, request, self.terms = job.task, job.request, job.terms
        self.task, self.clock, self.network = task, task.clock, task.network
        self.request, self.fraction, self.not_before_s = request, fraction, not_before_s
        self.input_bits = request.size_bits * fraction
        self.sheet = Timesheet(self.clock, task.arrival_s + task.lost_s, lost_s=task.lost_s)
        self.sheet.book("wait_s")
        self.transfer = None
        self.placed_s = self.clock.now_s
        self.place_on(place, request.cycles * fraction)
        self.process = self.clock.process(self.live())

    def speedup(self):
        server = self.network.plant.servers.get(self.place)
        return server.speedup(self.request.labels) if server else 1

    def place_on(self, place, cycles):
        self.place, self.step = place, "compute"
        self.task.met["speedup"] += self.speedup() != 1
        self.computation = self.network.cpus[place].place(
            self.task,
            cycles / self.speedup(),
            weight=self.terms.cpu_weight,
            rank=self.terms.rank,
            cap=self.terms.device_hz if place == self.task.device else None,
        )
        self.task.claims.append(self.computation)

    def fetch(self, route, uplink=None):
        self.step, self.transfer = "send", Transfer(self, route, self.input_bits, False, uplink)

    def live(self):
        while self.step != "ended":
            # A step is a method. An outage interrupts it, having already set what comes next.
            with suppress(simpy.Interrupt):
                yield from getattr(self, self.step)()

    def send(self):
        yield from self.transfer.travel()
        self.step, self.transfer = "compute", None

    def compute(self):
        if self.clock.now_s < self.not_before_s:
            self.task.met["waited for its start"] += 1
            yield self.clock.at(self.not_before_s, Phase.HOP)
            self.sheet.book("wait_s")
        self.computation.resource.arrive(self.computation)
        yield self.computation.started
        self.task.met["queued on a device"] += (
            self.place == self.task.device and self.clock.now_s > self.sheet.booked_s
        )
        self.sheet.book("wait_s")
        self.begin_computing()
        yield self.computation.done
        self.sheet.book("compute_s")
        self.task.met["computed while draining"] += not self.network.is_up(self.place)
        self.end_computing()

    def begin_computing(self):
        pass

    def end_computing(self):
        self.step = "deliver"
        if not self.request.result_to:
            self.finish()
        elif bits := self.request.result_bits * self.fraction:
            if route := self.task.routes.under_way(self.place, self.request.result_to):
                self.transfer = Transfer(self, route, bits, True)
                self.task.met["result sent up"] += self.place == self.task.device != route[-1]
            else:
                self.task.recover(self)

    def deliver(self):
        if self.transfer:
            yield from self.transfer.travel()
        elif latency_s := self.task.routes.latency_s(self.place, self.request.result_to):
            self.task.met["result of no size"] += 1
            yield self.clock.at(self.clock.now_s + latency_s, Phase.HOP)
        self.sheet.book("return_s")
        self.finish()

    def finish(self):
        self.step, self.transfer = "ended", None
        self.task.meet_end_of(self)

    def transfers(self):
        return [self.transfer] if self.transfer else []

    def is_computed(self):
        return self.step in ("deliver", "ended")

    def is_on_device(self):
        if any(transfer.is_on_device() for transfer in self.transfers()):
            return True
        return not self.is_computed() and self.place == self.task.device

    def can_go_on(self):
        if not (self.is_computed() or self.network.works(self.place)):
            return False
        return all(transfer.can_go_on() for transfer in self.transfers())

    def lost_s(self):
        """All its time so far, except the waits that had ended."""
        return self.clock.now_s - self.task.arrival_s - self.sheet.spent["wait_s"]

    def fall_back(self):
        self.abandon()
        kept = {"wait_s": self.sheet.spent["wait_s"], "lost_s": self.lost_s()}
        self.sheet, self.not_before_s = Timesheet(self.clock, self.clock.now_s, **kept), 0.0
        self.place_on(self.task.device, self.request.cycles * self.fraction)

    def is_on_cpu(self):
        return self.step == "compute" and self.computation.ticket is not None

    def migrate(self, target):
        route = self.task.routes.live(self.place, target)
        if not route or target == self.place:
            return False
        gateway = self.task.network.plant.devices[self.task.device].gateway
        if self.place == CLOUD and not self.task.routes.under_way(gateway, target):
            return False
        self.sheet.book("compute_s" if self.computation.running else "wait_s")
        self.abandon()
        self.place_on(target, self.computation.left * self.speedup())
        self.fetch(route)
        return True

    def abandon(self):
        if self.transfer:
            self.transfer.plan([])
        self.step, self.transfer = "ended", None
        self.computation.resource.remove(self.computation)
        self.clock.interrupt(self.process)
