"""A task without stages: its parts or its two copies, and what becomes of them in an outage."""

from .hop import Hop
from .job import Job
from .part import Part
from .task import Task


class Whole(Job):
    def live_places(self):
        return {place for place in self.places if self.routes.live(self.task.device, place)}

    def result_has_a_way(self):
        return self.task.result_can_leave_device()

    def start(self, shares, start_s, racing):
        task, device = self.task, self.task.device
        self.racing, task.placed_s = racing, self.clock.now_s
        offloaded = [fraction for place, fraction in shares if place != device]
        uplink = None
        if offloaded and device in task.network.radios:
            bits = self.request.size_bits * (1 if racing else sum(offloaded))
            uplink = Hop(task, self.terms, device, task.network.plant.devices[device].gateway, bits)
        self.met["cable"] += bool(offloaded and not uplink)
        for place, fraction in shares:
            self.parts.append(Part(self, place, fraction, start_s))
            if place != device:
                self.parts[-1].fetch(self.routes.live(device, place), uplink)


class PlainTask(Task):
    def __init__(self, simulation, request, number):
        super().__init__(simulation, request, number)
        self.job = Whole(self, request)
        self.jobs = [self.job]

    def meet_end_of(self, part):
        if self.job.racing:
            self.job.cancel_all_but(part)
        if all(other.step == "ended" for other in self.parts()):
            self.end(part)

    def meet_outage(self):
        if not self.network.works(self.device):
            on_device = [part for part in self.parts() if part.is_on_device()]
            if not self.parts() or not all(map(self.job.give_up_copy, on_device)):
                self.met["dropped with its device"] += 1
                self.drop()
        # Giving the task up leaves it no parts, and so none to reroute.
        for part in self.parts():
            if self.parts() and not part.can_go_on():
                self.recover(part)
        self.go_round()

    def recover(self, part):
        """Deals with a part that can't go on."""
        job = self.job
        if job.give_up_copy(part):
            return
        self.was_hit_as_its_wait_ended |= part.sheet.wait_ended_s == self.clock.now_s
        self.met["result lost"] += part.step == "deliver"
        if job.on_failure == "drop" or not self.network.works(self.device):
            self.met["dropped by a failure"] += 1
            self.drop()
        elif job.on_failure == "device" and self.result_can_leave_device():
            self.counts["fallbacks"] += 1
            part.fall_back()
        else:
            self.met["given up and sent again"] += 1
            self.counts["reschedules"] += 1
            self.lost_s = part.lost_s() + self.rules.detection_s
            job.abandon()
            job.offer_after(self.rules.detection_s)
