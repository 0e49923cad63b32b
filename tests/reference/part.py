"""The way of one part of a task: its input, its computation and its result."""

from contextlib import suppress

import simpy

from .clock import Phase
from .transfer import Transfer

STAGES = ["wait_s", "uplink_s", "wired_s", "compute_s", "return_s", "lost_s"]


class Part:
    def __init__(self, task, route, fraction, uplink):
        self.task, self.clock, self.network = task, task.clock, task.network
        self.request, self.fraction = task.request, fraction
        self.spent = dict.fromkeys(STAGES, 0.0)
        self.booked_s = self.clock.now_s
        self.spent["lost_s"] = task.lost_s
        self.spent["wait_s"] = self.clock.now_s - task.arrival_s - task.lost_s
        self.transfer = self.wait_ended_s = None
        self.place_on(route[-1])
        if self.place != task.device:
            bits = self.request.size_bits * fraction
            self.stage, self.transfer = "send", Transfer(self, route, bits, False, uplink)
        self.process = self.clock.process(self.live())

    def place_on(self, place):
        server = self.network.plant.servers.get(place)
        speedup = server.speedups[self.request.task_class] if server else 1
        self.task.met["speedup"] += speedup != 1
        cycles = self.request.cycles * self.fraction / speedup
        self.place, self.stage = place, "compute"
        self.computation = self.network.cpus[place].place(self.task, cycles)
        self.task.claims.append(self.computation)

    def book(self, stage):
        if stage == "wait_s" and self.clock.now_s > self.booked_s:
            self.wait_ended_s = self.clock.now_s
        self.spent[stage] += self.clock.now_s - self.booked_s
        self.booked_s = self.clock.now_s

    def live(self):
        steps = {"send": self.send, "compute": self.compute, "return": self.deliver}
        while self.stage != "ended":
            # An outage interrupts a step, having already set what comes next.
            with suppress(simpy.Interrupt):
                yield from steps[self.stage]()

    def send(self):
        yield from self.transfer.travel()
        self.stage, self.transfer = "compute", None

    def compute(self):
        self.computation.resource.arrive(self.computation)
        yield self.computation.started
        self.task.met["queued on a device"] += (
            self.place == self.task.device and self.clock.now_s > self.booked_s
        )
        self.book("wait_s")
        yield self.computation.done
        self.book("compute_s")
        self.stage = "return" if self.request.result_to else "ended"
        self.task.met["computed while draining"] += not self.network.is_up(self.place)
        if bits := self.request.result_bits * self.fraction:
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
        self.book("return_s")
        self.stage, self.transfer = "ended", None

    def is_on_device(self):
        if self.transfer:
            return self.transfer.is_on_device()
        return self.stage == "compute" and self.place == self.task.device

    def can_go_on(self):
        if self.stage in ("send", "compute") and not self.network.works(self.place):
            return False
        return not self.transfer or self.transfer.can_go_on()

    def lost_s(self):
        """All its time so far, except the waits that had ended."""
        return self.clock.now_s - self.task.arrival_s - self.spent["wait_s"]

    def fall_back(self):
        self.abandon()
        kept = {"wait_s": self.spent["wait_s"], "lost_s": self.lost_s()}
        self.spent, self.booked_s = dict.fromkeys(STAGES, 0.0) | kept, self.clock.now_s
        self.place_on(self.task.device)

    def abandon(self):
        if self.transfer:
            self.transfer.plan([])
        self.stage, self.transfer = "ended", None
        self.computation.resource.remove(self.computation)
        self.clock.interrupt(self.process)
