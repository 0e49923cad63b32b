"""One process for each task: it waits for a decision, starts its parts and sums up."""

import math

from .case import CLOUD, DEFER, ON_DEVICE, REJECT, Decision
from .clock import Phase
from .part import STAGES, Part


class Task:
    def __init__(self, simulation, request):
        self.simulation, self.request = simulation, request
        self.clock, self.network = simulation.clock, simulation.network
        self.arrival_s = self.clock.now_s
        self.due_s = self.arrival_s + request.deadline_s
        self.offers = 0
        self.parts = []
        self.uplink = None
        self.row = None
        self.process = self.clock.process(self.live())

    def live(self):
        deadline = self.clock.at(self.due_s, Phase.DEADLINE)
        drop = deadline if self.simulation.case.rules.drop_late else self.clock.event()
        decision = yield from self.await_decision(deadline, drop)
        if decision.place != REJECT:
            self.start_parts(decision)
            done = self.clock.all_of([part.process for part in self.parts])
            yield done | drop
            if done.triggered:
                self.row = self.sum_up(dropped=False)
                return
            for part in self.parts:
                part.abandon()
        self.row = self.sum_up(dropped=True)

    def await_decision(self, deadline, drop):
        """Returns the first decision that isn't a deferral. A deadline ends it as a rejection."""
        not_before_s = 0.0
        while True:
            offer = self.simulation.wait_for_offer(self, not_before_s)
            yield offer | (deadline if self.offers else drop)
            if not offer.triggered:
                self.simulation.withdraw(self)
                return Decision(REJECT)
            decision = self.simulation.case.decide(self.request.number, self.offers)
            self.offers += 1
            if decision.place != DEFER:
                return decision
            not_before_s = self.clock.now_s + decision.pause_s

    def start_parts(self, decision):
        device = self.request.device
        fractions = {device: decision.on_device, CLOUD: decision.in_cloud}
        place = device if decision.place == ON_DEVICE else decision.place
        fractions[place] = fractions.get(place, 0) + 1 - decision.on_device - decision.in_cloud
        self.parts = [Part(self, place, share) for place, share in fractions.items() if share]
        if bits := sum(part.bits for part in self.parts if part.stage == "uplink"):
            cell = self.network.cells[self.request.home]
            bits_per_hz = self.request.uplink_bps / min(cell.capacity, cell.cap)
            self.uplink = cell.place(self, bits / bits_per_hz)
            cell.arrive(self.uplink)

    def leave_uplink(self):
        """The transfer goes on, at its full length, while any part still needs it."""
        if self.uplink and not any(part.stage == "uplink" for part in self.parts):
            self.uplink.resource.remove(self.uplink)

    def sum_up(self, dropped):
        row = {
            count: sum(getattr(part, count) for part in self.parts)
            for count in ("hops", "reroutes", "fallbacks")
        }
        claims = [self.uplink, *(part.computation for part in self.parts)]
        row["energy_j"] = sum(claim.energy_j for claim in claims if claim)
        row["arrival_s"] = self.arrival_s
        if dropped:
            row |= dict.fromkeys(["finish_s", *STAGES], math.nan)
            return row | {"outcome": "dropped", "cost": self.cost_of_dropping(row["energy_j"])}
        slowest = max(self.parts, key=lambda part: part.booked_s)
        delay_s = self.clock.now_s - self.arrival_s
        cost = self.cost(delay_s > self.request.deadline_s, delay_s, row["energy_j"])
        outcome = self.outcome()
        return (
            row | slowest.spent | {"finish_s": self.clock.now_s, "outcome": outcome, "cost": cost}
        )

    def outcome(self):
        if any(part.unreachable for part in self.parts):
            return "unreachable"
        if any(part.fallbacks for part in self.parts):
            return "fell_back"
        return "rerouted" if any(part.reroutes for part in self.parts) else "completed"

    def cost_of_dropping(self, energy_j):
        request = self.request
        device = self.network.plant.devices[request.device]
        hz = device.cpu_hz
        energy_j += device.kappa * hz**2 * request.cycles
        return self.cost(True, request.deadline_s + request.cycles / hz, energy_j)

    def cost(self, late, delay_s, energy_j):
        if self.simulation.case.rules.cost_is_delay:
            return delay_s
        return 0.3 * late * (1 + self.request.priority) + 0.5 * delay_s / 2 + 0.2 * energy_j / 1500
