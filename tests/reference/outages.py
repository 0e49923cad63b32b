"""What takes things down and changes hardware: the clock, commands and load."""

import math
from collections import defaultdict

from .case import CLOUD, link
from .clock import Phase


class Outages:
    def __init__(self, simulation):
        self.simulation, self.case = simulation, simulation.case
        self.clock, self.network = simulation.clock, simulation.network
        self.spells = defaultdict(list)  # each subject's times down, as [start, end]
        self.commanded_down = set()
        self.returns_in_slot = {}  # for each server that its load took down
        self.draws = {}
        self.starts_up = []  # for each server and slot
        for server in self.case.plant.servers:
            self.network.cpus[server].watchers.append(self.watch_loads)
        self.clock.process(self.follow_the_clock())
        self.clock.process(self.obey_commands())

    def begin(self, subject, drains=False):
        network = self.network
        if network.is_up(subject):
            self.spells[subject].append([self.clock.now_s, math.inf])
        (network.drains if drains else network.failures)[subject] += 1
        self.simulation.routes.forget()
        if not drains and network.failures[subject] == 1:
            for task in sorted(self.simulation.unfinished(), key=lambda task: task.placed_s):
                task.meet_outage()
        self.simulation.energy.update(subject)

    def end(self, subject, drains=False):
        (self.network.drains if drains else self.network.failures)[subject] -= 1
        self.simulation.routes.forget()
        if self.network.is_up(subject):
            self.spells[subject][-1][1] = self.clock.now_s
            self.simulation.energy.update(subject)
        if (self.network.is_up if drains else self.network.works)(subject):
            self.simulation.meet_comeback()

    def follow_the_clock(self):
        for change in self.case.changes:
            yield self.clock.at(change.time_s, Phase.OUTAGE)
            (self.end if change.ends else self.begin)(change.subject, change.drains)

    def obey_commands(self):
        for command in self.case.commands:
            yield self.clock.at(command.time_s, Phase.PROCESS)
            subject = command.subject
            if command.verb == "take_down" and subject not in self.commanded_down:
                self.commanded_down.add(subject)
                self.begin(subject)
            elif command.verb == "bring_up" and subject in self.commanded_down:
                self.commanded_down.remove(subject)
                self.end(subject)
            elif command.verb == "migrate":
                for task in self.simulation.unfinished():
                    if task.number == command.value:
                        task.migrate(subject)
            elif command.verb == "set_cpu":
                self.network.cpus[subject].resize(command.value)
            elif command.verb == "set_rate":
                a, b = subject
                self.network.links[a, b].resize(command.value)
                self.network.links[b, a].resize(command.value)
                self.simulation.routes.forget()

    def start_slot(self, slot):
        for server, return_slot in list(self.returns_in_slot.items()):
            if return_slot == slot:
                del self.returns_in_slot[server]
                self.end(server)
        if self.case.rules.warmup_slots <= slot < self.case.rules.slots:
            self.starts_up += map(self.network.is_up, self.case.plant.servers)
        self.draws = self.case.draws(slot)
        self.watch_loads()

    def watch_loads(self):
        if self.case.rules.sensitivity:
            self.clock.call_at(self.clock.now_s, Phase.LOAD, self.check_loads)

    def check_loads(self):
        rules = self.case.rules
        for server, draw in self.draws.items():
            exponent = min(rules.sensitivity * 100 * self.load(server), 10)  # P is 1 by then
            if self.network.works(server) and draw < (math.exp(exponent) - 1) / 100:
                self.simulation.met["load"] += 1
                self.returns_in_slot[server] = self.simulation.slot + 1 + rules.duration_slots
                self.begin(server)
                # Each is an outage of its own, whose fallbacks get their shares before the next.
                self.watch_loads()
                return

    def load(self, server):
        cpu = self.network.cpus[server]
        if self.case.rules.load == "backlog":
            return sum(claim.work / cpu.capacity for claim in cpu.present())
        return cpu.utilisation()

    def availabilities(self, *window_s):
        plant = self.case.plant
        links = [link(*ends) for ends in plant.wires.edges if CLOUD not in ends]
        return {
            "availability": self.share_up(plant.servers, *window_s),
            "network_availability": self.share_up(plant.switches + plant.access_points, *window_s),
            "link_availability": self.share_up(links, *window_s),
            "slot_availability": sum(self.starts_up) / len(self.starts_up),
        }

    def share_up(self, subjects, start_s, end_s):
        spells = [spell for subject in subjects for spell in self.spells[subject]]
        down_s = sum(max(0, min(up_s, end_s) - max(from_s, start_s)) for from_s, up_s in spells)
        return 1 - down_s / (len(subjects) * (end_s - start_s)) if subjects else 1.0
