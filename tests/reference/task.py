"""What all tasks have: a process that waits for decisions, a deadline, counts and an end."""

from collections import Counter

from .clock import Phase
from .rows import row_of


class Task:
    """A subclass has `jobs`, and deals with the end of a part and with failures."""

    def __init__(self, simulation, request, number):
        self.simulation, self.request, self.number = simulation, request, number
        self.clock, self.network = simulation.clock, simulation.network
        self.routes, self.rules = simulation.routes, simulation.case.rules
        self.device, self.met = request.device, simulation.met
        self.priority, self.low_queue = simulation.case.rank(number)
        self.arrival_s = self.clock.now_s
        self.due_s = self.arrival_s + request.deadline_s

        self.offer = self.clock.event()
        self.is_new = True
        self.is_given_up = False  # by an answer in the batch at hand
        self.placed_s = 0.0
        self.claims = []  # of all attempts, for their energy
        self.counts = Counter()
        self.lost_s = 0.0  # in attempts that were given up
        self.was_hit_as_its_wait_ended = False
        self.row = self.end_s = None
        self.clock.call_at(self.due_s, Phase.DEADLINE, self.meet_deadline)
        self.clock.process(self.live())

    def live(self):
        while self.row is None:
            yield self.offer
            self.offer, self.is_new = self.clock.event(), False
            due = [job for job in self.jobs if job.is_due()]
            stuck = [job for job in due if job.is_ready() and not job.has_a_place()]
            if stuck and self.clock.now_s >= self.due_s:
                due = stuck  # which drop it
            # All rows of a batch are offered before any answer takes effect.
            answers = [(job, job.ask()) for job in due]
            plans = [(job, job.obey(answer)) for job, answer in answers if not self.is_given_up]
            if self.is_given_up:
                self.drop()
            for job, plan in plans:
                if plan and self.row is None:
                    job.start(*plan)

    def parts(self):
        parts = [part for job in self.jobs for part in job.parts]
        return sorted(parts, key=lambda part: part.placed_s)

    def placed_work(self):
        """The events for which a slot stretches."""
        return [part.process for part in self.parts() if part.process.is_alive]

    def result_can_leave_device(self):
        sink = self.request.result_to
        if not self.request.result_bits or sink == self.device:
            return True
        return self.network.is_up(sink) and self.routes.live(self.device, sink)

    def meet_deadline(self):
        is_put_off = any(job.keeps_task_waiting() for job in self.jobs)
        if self.row is None and (self.rules.drop_late or is_put_off):
            self.drop()

    def go_round(self):
        for part in self.parts():
            for transfer in part.transfers():
                transfer.go_round()

    def migrate(self, target):
        moved = [job.migrate(target) for job in self.jobs]
        self.met["migrated"] += any(moved)
        return any(moved)

    def drop(self):
        for job in self.jobs:
            job.abandon()
        self.end(None)

    def end(self, last_part):
        self.end_s, self.last_part = self.clock.now_s, last_part
        self.row = row_of(self, last_part)
