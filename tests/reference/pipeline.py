"""A task that is a graph of stages: how outputs are handed on, and what must run again."""

from .edge import Edge
from .stage import Stage
from .task import Task


class Pipeline(Task):
    def __init__(self, simulation, request, number):
        super().__init__(simulation, request, number)
        stages = {name: Stage(self, own, name) for name, own in request.stages.items()}
        self.jobs = list(stages.values())
        for (earlier, later), bits in request.edges.items():
            edge = Edge(stages[earlier], stages[later], bits)
            edge.source.outputs.append(edge)
            edge.target.inputs.append(edge)
        for stage in self.jobs:
            if not stage.inputs:
                stage.inputs = [Edge(None, stage, request.size_bits)]
                stage.inputs[0].node = self.device
        self.edges = [edge for stage in self.jobs for edge in stage.inputs]

    def placed_work(self):
        copies = [copy for copy in self.parts() if copy.step != "gather"]
        shipments = [each for copy in self.parts() for each in copy.shipments.values()]
        events = [each.process for each in copies + shipments if each.process.is_alive]
        # A stage that has just become ready is decided within the slot.
        is_fresh = any(stage.is_fresh() for stage in self.jobs)
        return events + [self.offer] * (is_fresh and not self.is_new)

    def meet_end_of(self, copy):
        stage = copy.stage
        stage.cancel_all_but(copy)
        stage.parts, stage.is_done, stage.winner = [], True, copy
        wanted = [edge for edge in stage.outputs if not edge.node and edge.is_awaited()]
        for edge in wanted:
            edge.node = copy.place
            edge.target.ready_s, edge.target.last_end = self.clock.now_s, (stage, copy.sheet)
            if edge.target.has_no_place or edge.target.awaits_comeback:
                edge.target.withdraw_offer()
        for edge in wanted:
            if edge.node and self.row is None:
                self.met["sent ahead"] += bool(edge.target.parts)
                edge.target.ship(edge, self.routes.under_way)
        if all(stage.is_done for stage in self.jobs if not stage.outputs):
            self.end(copy)
        elif self.row is None and any(edge.target.is_fresh() for edge in wanted):
            self.simulation.call_for_decision()

    def critical_path(self):
        stage = self.last_part.stage
        while stage:
            yield stage
            stage = stage.winner.last_source

    def meet_outage(self):
        if not self.network.works(self.device) and not self.can_do_without_device():
            self.met["dropped with its device"] += 1
            self.drop()
            return
        for edge in self.edges:
            if edge.source and edge.node and not self.network.works(edge.node):
                edge.node = None
                if not self.rules.plans_ahead:
                    edge.target.withdraw_offer()
        for copy in self.parts():
            copy.forget_lost_inputs()
        self.recover(*[copy for copy in self.parts() if not copy.can_go_on()])
        self.go_round()

    def can_do_without_device(self):
        on_device = [copy for copy in self.parts() if copy.is_on_device()]
        if not all(copy.stage.give_up_copy(copy) for copy in on_device):
            return False
        return not any(edge.node == self.device and edge.is_awaited() for edge in self.edges)

    def recover(self, *stuck):
        """Deals with copies that can't go on, and with outputs that are gone."""
        hit = {copy.stage for copy in stuck if not copy.stage.give_up_copy(copy)}
        hit = self.with_lost_outputs(hit)
        if not hit:
            return
        if self.request.on_failure == "drop" or not self.network.works(self.device):
            self.met["dropped by a failure"] += 1
            self.drop()
            return
        to_device = [stage for stage in hit if self.falls_back(stage)]
        again = [stage for stage in hit if stage not in to_device]
        if again and self.rules.plans_ahead:
            self.met["plan taken back"] += 1
            again += [s for s in self.jobs if s.parts and not s.has_begun() and s not in hit]
        self.counts["fallbacks" if to_device else "reschedules"] += 1
        for stage in to_device + again:
            self.take_back(stage)
        for stage in again:
            self.met["stage offered again"] += 1
            stage.offer_after(self.rules.detection_s)
            stage.attempt_s = stage.not_before_s
        for stage in to_device:
            self.met["stage fell back"] += 1
            stage.start([(self.device, 1.0)], 0.0, False)

    def with_lost_outputs(self, hit):
        """Adds the stages whose outputs are needed and gone."""
        while True:
            before = len(hit)
            for edge in self.edges:
                if (
                    not edge.node
                    and (edge.target in hit or edge.is_awaited())
                    and edge.source.is_done
                ):
                    hit.add(edge.source)
            if len(hit) == before:
                return [stage for stage in self.jobs if stage in hit]

    def falls_back(self, stage):
        places = [copy.place for copy in stage.parts or [stage.winner]] if stage.has_begun() else []
        if stage.on_failure != "device" or not places or self.device in places:
            return False
        return self.device in stage.live_places() and stage.result_has_a_way()

    def take_back(self, stage):
        self.met["stage ran again"] += stage.is_done
        stage.abandon()
        stage.is_done, stage.attempt_s = False, self.clock.now_s
