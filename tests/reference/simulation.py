"""Slots, arrivals, and the times at which tasks are offered."""

from collections import Counter
from functools import partial

from .clock import Clock, Phase
from .energy import Energy
from .network import Network
from .outages import Outages
from .pipeline import Pipeline
from .plain_task import PlainTask
from .routes import Routes


class Simulation:
    def __init__(self, case):
        self.case, self.clock = case, Clock()
        self.met = Counter()  # how often each mechanism was reached, to judge the cases by
        self.network = Network(self.clock, case.plant, case.rules)
        self.routes = Routes(self.network)
        self.energy = Energy(self)
        self.outages = Outages(self)
        self.tasks = []
        self.unmade = 0
        self.will_decide = False
        self.slot = 0
        self.slot_starts = []

    def run(self):
        """Returns the summary, and each node's energy."""
        self.clock.run(self.clock.process(self.run_slots()))
        rules = self.case.rules
        start_s, end_s = self.slot_starts[rules.warmup_slots], self.slot_starts[rules.slots]
        summary = self.outages.availabilities(start_s, end_s) | {"unmade": self.unmade}
        measured = [task for task in self.tasks if task.request.slot >= rules.warmup_slots]
        last_s = max([end_s, *(task.end_s for task in self.tasks)])
        by_node = self.energy.by_node(start_s, last_s, measured)
        return summary | self.energy.totals(start_s, by_node), by_node

    def unfinished(self):
        return [task for task in self.tasks if task.row is None]

    def placed_work(self):
        return [event for task in self.unfinished() for event in task.placed_work()]

    def run_slots(self):
        rules, clock = self.case.rules, self.clock
        yield clock.reach(Phase.SLOT)
        while True:
            self.slot_starts.append(clock.now_s)
            if self.slot >= rules.slots and not self.unfinished():
                return
            self.start_slot()
            yield clock.at(clock.now_s + rules.slot_s, Phase.SLOT)
            while not rules.carry_over and self.placed_work():
                yield clock.any_of(self.placed_work())
                yield clock.reach(Phase.SLOT)
            self.slot += 1

    def start_slot(self):
        self.outages.start_slot(self.slot)
        for request in self.case.requests:
            if request.slot == self.slot:
                arrival_s = self.clock.now_s + request.after_s
                self.clock.call_at(arrival_s, Phase.ARRIVAL, partial(self.arrive, request))
        self.call_for_decision()

    def arrive(self, request):
        if not self.network.is_up(request.device):
            self.unmade += request.slot >= self.case.rules.warmup_slots
            return
        kind = Pipeline if request.stages else PlainTask
        self.tasks.append(kind(self, request, len(self.tasks)))
        if not self.case.rules.per_slot:
            self.call_for_decision()

    def meet_comeback(self):
        for job in [job for task in self.unfinished() for job in task.jobs if job.awaits_comeback]:
            job.has_no_place = False
            self.call_for_decision()

    def call_for_decision(self):
        if not self.will_decide:
            self.will_decide = True
            self.clock.call_at(self.clock.now_s, Phase.DECISION, self.offer)

    def offer(self):
        self.will_decide = False
        for task in self.unfinished():
            if self.is_due(task):
                task.offer.succeed()

    def is_due(self, task):
        if self.case.rules.per_slot and task.is_new:
            return self.clock.now_s == self.slot_starts[-1]
        return any(job.is_due() for job in task.jobs)
