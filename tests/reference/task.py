"""One process for each task: it waits for a decision, starts its parts, and perhaps tries again."""

from collections import Counter
from contextlib import suppress

import simpy

from .case import CLOUD, DEFER, ON_DEVICE, REJECT
from .clock import Phase
from .hop import Hop
from .part import Part
from .rows import row_of


class Task:
    def __init__(self, simulation, request, number):
        self.simulation, self.request, self.number = simulation, request, number
        self.clock, self.network = simulation.clock, simulation.network
        self.routes, self.rules = simulation.routes, simulation.case.rules
        self.device, self.met = request.device, simulation.met
        self.priority, self.low_queue = simulation.case.rank(number)
        self.arrival_s = self.clock.now_s
        self.due_s = self.arrival_s + request.deadline_s
        self.places = {place for place in request.places if self.network.cpus[place].capacity}
        usual = "device" if self.device in self.places else "reschedule"
        self.on_failure = request.on_failure or usual

        self.offers = []  # each with its time, the task's home and its live places
        self.offer = None  # the event, while it waits for one
        self.not_before_s = 0.0
        self.is_new = True
        self.is_put_off = False  # and so dropped at its deadline
        self.awaits_comeback = False
        self.parts, self.placed_s = [], 0.0
        self.claims = []  # of all attempts, for their energy
        self.counts = Counter()
        self.lost_s = 0.0  # in attempts that were given up
        self.was_hit_as_its_wait_ended = False
        self.row = self.end_s = None
        self.clock.call_at(self.due_s, Phase.DEADLINE, self.meet_deadline)
        self.process = self.clock.process(self.live())

    def live(self):
        while self.row is None:
            # It is interrupted when it is dropped or rescheduled.
            with suppress(simpy.Interrupt):
                self.offer = self.clock.event()
                yield self.offer
                self.offer = None
                self.be_decided()
                if self.parts:
                    yield self.clock.all_of([part.process for part in self.parts])
                    self.end(dropped=False)

    def live_places(self):
        return {place for place in self.places if self.routes.live(self.device, place)}

    def result_can_leave_device(self):
        request = self.request
        return not request.result_bits or self.routes.under_way(self.device, request.result_to)

    def be_decided(self):
        self.is_new = self.is_put_off = self.awaits_comeback = False
        places = self.live_places()
        if not (places and self.result_can_leave_device()):
            self.met["not offered"] += 1
            self.put_off(until_comeback=True)
            return
        earlier = len(self.offers)
        self.offers.append((self.clock.now_s, self.routes.home(self.device), places))
        decide = self.simulation.case.decide
        decision = decide(self.number, earlier, self.device, self.request.task_class)
        if decision.place == REJECT:
            self.drop()
        elif decision.place == DEFER:
            if decision.pause_s:
                self.offer_after(decision.pause_s)
            self.put_off(until_comeback=False)
        else:
            self.place(self.fractions(decision), places)

    def put_off(self, until_comeback):
        self.is_put_off, self.awaits_comeback = True, until_comeback
        if self.clock.now_s >= self.due_s:
            self.drop()

    def offer_after(self, pause_s):
        def wake():
            if self.row is None:
                self.simulation.call_for_decision()

        self.not_before_s = self.clock.now_s + pause_s
        self.clock.call_at(self.not_before_s, Phase.ARRIVAL, wake)

    def fractions(self, decision):
        place = self.device if decision.place == ON_DEVICE else decision.place
        fractions = Counter({self.device: decision.on_device})
        fractions[place] += 1 - decision.on_device - decision.in_cloud
        fractions[CLOUD] += decision.in_cloud
        return {place: fraction for place, fraction in fractions.items() if fraction}

    def place(self, fractions, live_places):
        if fractions.keys() <= live_places:
            self.start_parts(fractions)
        elif self.on_failure == "device":
            self.counts["unreachable"] += 1
            self.start_parts(fractions)
        elif self.on_failure == "reschedule":
            self.met["deferred by a dead place"] += 1
            self.counts["reschedules"] += 1
            self.put_off(until_comeback=True)
        else:
            self.drop()

    def start_parts(self, fractions):
        ways = [
            (self.routes.live(self.device, place) or [self.device], fraction)
            for place, fraction in fractions.items()
        ]
        offloaded = sum(fraction for route, fraction in ways if route != [self.device])
        uplink = None
        if offloaded and self.device in self.network.radios:
            gateway = self.network.plant.devices[self.device].gateway
            uplink = Hop(self, self.device, gateway, self.request.size_bits * offloaded)
        self.met["cable"] += bool(offloaded and not uplink)
        self.placed_s = self.clock.now_s
        self.parts = [Part(self, route, fraction, uplink) for route, fraction in ways]

    def meet_deadline(self):
        if self.row is None and (self.rules.drop_late or self.is_put_off):
            self.drop()

    def meet_outage(self):
        is_on_device = not self.parts or any(part.is_on_device() for part in self.parts)
        if is_on_device and not self.network.works(self.device):
            self.met["dropped with its device"] += 1
            self.drop()
            return
        # Giving the task up leaves it no parts, and so none to reroute.
        for part in self.parts:
            if self.parts and not part.can_go_on():
                self.recover(part)
        for part in self.parts:
            if part.transfer:
                part.transfer.go_round()

    def recover(self, part):
        """Deals with a part that can't go on."""
        self.was_hit_as_its_wait_ended |= part.wait_ended_s == self.clock.now_s
        self.met["result lost"] += part.stage == "return"
        if self.on_failure == "drop" or not self.network.works(self.device):
            self.met["dropped by a failure"] += 1
            self.drop()
        elif self.on_failure == "device" and self.result_can_leave_device():
            self.counts["fallbacks"] += 1
            part.fall_back()
        else:
            self.met["given up and sent again"] += 1
            self.counts["reschedules"] += 1
            self.lost_s = part.lost_s() + self.rules.detection_s
            self.abandon()
            self.offer_after(self.rules.detection_s)

    def abandon(self):
        for part in self.parts:
            part.abandon()
        self.parts = []
        self.clock.interrupt(self.process)

    def drop(self):
        self.abandon()
        self.end(dropped=True)

    def end(self, dropped):
        self.offer, self.end_s = None, self.clock.now_s
        self.row = row_of(self, dropped)
