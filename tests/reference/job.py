"""What a scheduler is offered as one row: a plain task, or a stage."""

from .case import DEFER, ON_DEVICE, REJECT
from .clock import Phase


class Job:
    """A subclass says where it can go now, and starts its work."""

    def __init__(self, task, request, name=None):
        self.task, self.request, self.name = task, request, name
        self.clock, self.routes, self.met = task.clock, task.routes, task.met
        self.places = {place for place in request.places if task.network.cpus[place].capacity}
        usual = "device" if task.device in self.places else "reschedule"
        self.on_failure = request.on_failure or usual
        self.parts = []
        self.terms = None  # of its latest placement
        self.racing = False  # whether its parts are copies of the same work
        self.offers = []  # each with its time, the task's home and its live places
        self.not_before_s = 0.0
        self.is_put_off = False  # and so dropped at its deadline
        self.awaits_comeback = False
        self.has_no_place = False  # and so is not looked at before a comeback

    def is_ready(self):
        return True

    def keeps_task_waiting(self):
        return self.is_put_off and (self.is_ready() or not self.awaits_comeback)

    def has_a_place(self):
        return self.live_places() and self.result_has_a_way()

    def ask(self):
        """The scheduler's decision, or None if it can't be offered."""
        self.is_put_off = self.awaits_comeback = False
        task, places = self.task, self.live_places()
        if not self.has_a_place():
            return None
        decide = task.simulation.case.decide
        decision = decide(
            task.number, self.name, len(self.offers), task.device, task.request.task_class
        )
        self.offers.append((self.clock.now_s, self.routes.home(task.device), places))
        return decision

    def obey(self, decision):
        """Returns the arguments for `start`, if it is to be placed."""
        if decision is None:
            self.met["not offered"] += 1
            self.has_no_place = True
            self.put_off(until_comeback=True)
        elif decision.place == REJECT:
            self.task.is_given_up = True
        elif decision.place == DEFER:
            if decision.pause_s:
                self.offer_after(decision.pause_s)
            self.put_off(until_comeback=False)
        else:
            return self.plan(decision)
        return None

    def node(self, place):
        return self.task.device if place == ON_DEVICE else place

    def plan(self, decision):
        live, start_s = self.live_places(), self.clock.now_s + decision.start_after_s
        self.terms = decision.terms
        fractions = decision.fractions(self.task.device)
        copies = dict.fromkeys([*fractions, self.node(decision.backup)]) if decision.backup else {}
        if len(copies) == 2 and copies.keys() & live:
            return [(place, 1.0) for place in copies if place in live], start_s, True
        if fractions.keys() <= live:
            return list(fractions.items()), start_s, False
        if self.on_failure == "device" and self.task.device in live:
            self.task.counts["unreachable"] += 1
            device = self.task.device
            return [(p if p in live else device, f) for p, f in fractions.items()], start_s, False
        if self.on_failure == "drop":
            self.task.is_given_up = True
        else:
            self.met["deferred by a dead place"] += 1
            self.task.counts["reschedules"] += 1
            self.put_off(until_comeback=True)
        return None

    def put_off(self, until_comeback):
        self.is_put_off, self.awaits_comeback = True, until_comeback
        if self.clock.now_s >= self.task.due_s and self.keeps_task_waiting():
            self.task.is_given_up = True

    def offer_after(self, pause_s):
        def wake():
            if self.task.row is None and self.is_due():
                self.task.simulation.call_for_decision()

        self.not_before_s = self.clock.now_s + pause_s
        self.clock.call_at(self.not_before_s, Phase.ARRIVAL, wake)

    def is_due(self):
        return not (self.parts or self.has_no_place) and self.not_before_s <= self.clock.now_s

    def give_up_copy(self, part):
        """Whether it had a twin, so that nothing more follows."""
        if not (self.racing and len(self.parts) == 2):
            return False
        self.met["copy given up"] += 1
        part.abandon()
        self.parts.remove(part)
        return True

    def cancel_all_but(self, winner):
        for part in self.parts:
            if part is not winner:
                self.met["copy cancelled"] += 1
                part.abandon()
        self.parts = [winner]

    def migrate(self, target):
        parts = [part for part in self.parts if part.is_on_cpu()]
        on_servers = [part for part in parts if part.place in self.task.network.plant.servers]
        return bool(parts) and (on_servers or parts[::-1])[0].migrate(target)

    def abandon(self):
        for part in self.parts:
            part.abandon()
        self.parts = []
