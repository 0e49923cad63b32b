"""A stage of a pipeline, and the one or two copies of it that are placed."""

import math

from .case import CLOUD, link
from .edge import Shipment
from .hop import Hop
from .job import Job
from .part import Part


class Stage(Job):
    def __init__(self, task, request, name):
        super().__init__(task, request, name)
        self.inputs, self.outputs = [], []
        self.is_done = False
        self.attempt_s = 0.0  # when its last attempt began, if it has had more than one
        self.runs = 0
        self.ready_s = task.arrival_s
        self.last_end = None, None  # the latest stage to give it an input, and that one's times
        self.winner = None  # the copy that ended

    def is_first(self):
        return self.inputs[0].source is None

    def is_ready(self):
        return all(edge.node for edge in self.inputs)

    def is_due(self):
        is_wanted = self.is_ready() or self.task.rules.plans_ahead
        return is_wanted and not self.is_done and super().is_due()

    def is_fresh(self):
        return self.is_due() and not self.is_put_off

    def withdraw_offer(self):
        """It has lost an input, and starts afresh when it is ready again."""
        if self.is_put_off:
            self.is_put_off = self.awaits_comeback = self.has_no_place = False
            self.not_before_s = 0.0

    def sources(self):
        return {edge.node for edge in self.inputs if edge.node}

    def live_places(self):
        sources, live = self.sources(), self.routes.live
        places = {p for p in self.places if all(live(source, p) for source in {p, *sources})}
        if sources <= {CLOUD}:
            return {
                p for p in places if p in {self.task.device, *sources} or self.device_reaches(p)
            }
        return places

    def device_reaches(self, place):
        """The device itself may be down, since its task can go on without it."""
        network, device = self.task.network, self.task.device
        gateway = network.plant.devices[device].gateway
        return network.is_up(link(device, gateway)) and self.routes.live(gateway, place)

    def result_has_a_way(self):
        if self.is_first():
            return self.task.result_can_leave_device()
        nodes, sink = self.sources() or {self.task.device}, self.request.result_to
        return not self.request.result_bits or all(
            self.routes.under_way(n, sink) for n in nodes - {sink}
        )

    def start(self, shares, start_s, racing):
        self.racing, self.task.placed_s = racing, self.clock.now_s
        self.parts = [Copy(self, place, start_s) for place, _ in shares]
        for edge in self.inputs:
            if edge.node:
                self.ship(edge, self.routes.live)

    def ship(self, edge, find_route):
        task, uplink = self.task, None
        for copy in list(self.parts):
            if edge in copy.shipments or copy not in self.parts:
                continue
            copy.has_begun = True
            if not (route := find_route(edge.node, copy.place)):
                task.recover(copy)
                continue
            goes_up = edge.node in task.network.radios and len(route) > 1
            if goes_up and not uplink:
                uplink = Hop(task, self.terms, *route[:2], edge.bits)
            copy.shipments[edge] = Shipment(edge, copy, route, uplink if goes_up else None)
            if len(route) == 1:
                copy.receive(edge)
            self.met["edge of no size"] += len(route) > 1 and not edge.bits
            self.met["edge down to the device"] += edge.node != copy.place == task.device

    def has_begun(self):
        return self.is_done or any(copy.has_begun for copy in self.parts)


class Copy(Part):
    def __init__(self, stage, place, not_before_s):
        super().__init__(stage, place, 1.0, not_before_s)
        self.stage, self.step = stage, "gather"
        self.input_bits = sum(edge.bits for edge in stage.inputs)
        self.shipments = {}  # by edge
        self.has_begun = False  # to get data
        self.gathered = self.clock.event()
        self.start_s = self.finish_s = math.nan
        self.last_source = None  # the stage whose end let its last input leave

    def has(self, edge):
        return edge in self.shipments and not self.shipments[edge].transfer

    def gets(self, edge):
        return self.has(edge) or (
            edge in self.shipments and self.shipments[edge].transfer.can_go_on()
        )

    def receive(self, edge):
        # An output leaves its node once it has been delivered. The device keeps its data.
        if edge.source and all(copy.has(edge) for copy in self.stage.parts):
            edge.node = None
        if all(map(self.has, self.stage.inputs)):
            self.gathered.succeed()

    def gather(self):
        if not self.gathered.triggered:  # or later rows of its batch would overtake it
            yield self.gathered
        # Of inputs that come at once, the one that was made last has held the stage up.
        last = max(self.shipments.values(), key=lambda s: (s.sheet.booked_s, s.made_s))
        self.sheet, self.step = last.sheet, "compute"
        self.last_source = last.held_up_by

    def begin_computing(self):
        self.start_s = self.clock.now_s
        self.stage.runs += 1

    def end_computing(self):
        self.finish_s = self.clock.now_s
        super().end_computing()

    def forget_lost_inputs(self):
        """If no copy will get an input, they keep their places and wait for it to be made again."""
        living = [
            copy
            for copy in self.stage.parts
            if copy.is_computed() or self.network.works(copy.place)
        ]
        for edge in list(self.shipments):
            is_gone = not (edge.node or any(copy.gets(edge) for copy in living))
            if is_gone and self.network.works(self.place):
                self.task.met["output lost on its way"] += 1
                self.shipments.pop(edge).abandon()

    def transfers(self):
        moving = [shipment.transfer for shipment in self.shipments.values() if shipment.transfer]
        return moving + super().transfers()

    def abandon(self):
        for shipment in self.shipments.values():
            shipment.abandon()
        super().abandon()
