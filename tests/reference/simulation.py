"""Slots, arrivals, and the times at which tasks are offered."""

from functools import partial

from .clock import Clock, Phase
from .network import Network
from .outages import Outages
from .task import Task


class Simulation:
    def __init__(self, case):
        self.case, self.clock = case, Clock()
        self.network = Network(self.clock, case.plant, case.rules)
        self.outages = Outages(self)
        self.tasks = []
        self.waiting = {}  # for each undecided task, its offer and the earliest time for that
        self.decision_times = set()
        self.slot = 0
        self.slot_starts = []

    def run(self):
        """Returns each task's row, and the availabilities."""
        self.clock.run(self.clock.process(self.run_slots()))
        end_s = self.slot_starts[self.case.rules.slots]
        return [task.row for task in self.tasks], self.outages.availabilities(end_s)

    def unfinished(self):
        return [task for task in self.tasks if task.row is None]

    def placed_work(self):
        return [task.process for task in self.unfinished() if task.parts]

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
                yield clock.all_of(self.placed_work())
                yield clock.reach(Phase.SLOT)
            self.slot += 1

    def start_slot(self):
        self.outages.start_slot(self.slot)
        for request in self.case.requests:
            if request.slot == self.slot:
                arrival_s = self.clock.now_s + request.after_s
                self.clock.call_at(arrival_s, Phase.ARRIVAL, partial(self.arrive, request))
        self.decide_at(self.clock.now_s)

    def arrive(self, request):
        self.tasks.append(Task(self, request))
        if not self.case.rules.per_slot:
            self.decide_at(self.clock.now_s)

    def decide_at(self, time_s):
        if time_s not in self.decision_times:
            self.decision_times.add(time_s)
            self.clock.call_at(time_s, Phase.DECISION, self.offer)

    def wait_for_offer(self, task, not_before_s):
        self.waiting[task] = self.clock.event(), not_before_s
        if not_before_s > self.clock.now_s:
            self.clock.call_at(not_before_s, Phase.ARRIVAL, partial(self.wake, task))
        return self.waiting[task][0]

    def wake(self, task):
        if task in self.waiting:
            self.decide_at(self.clock.now_s)

    def withdraw(self, task):
        del self.waiting[task]

    def offer(self):
        for task in self.tasks:
            if task in self.waiting and self.is_due(task):
                self.waiting.pop(task)[0].succeed()

    def is_due(self, task):
        if self.case.rules.per_slot and not task.offers:
            return self.clock.now_s == self.slot_starts[-1]
        return self.waiting[task][1] <= self.clock.now_s
