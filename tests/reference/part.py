"""The way of one part of a task, and what an outage does to it."""

from contextlib import suppress
from itertools import pairwise

import simpy

from .clock import Phase

STAGES = ["wait_s", "uplink_s", "wired_s", "compute_s", "lost_s"]


class Part:
    def __init__(self, task, place, fraction):
        self.task, self.clock, self.network = task, task.clock, task.network
        request = task.request
        self.bits, self.cycles = request.size_bits * fraction, request.cycles * fraction
        self.hops = self.reroutes = self.fallbacks = 0
        self.spent = dict.fromkeys(STAGES, 0.0) | {"wait_s": self.clock.now_s - task.arrival_s}
        self.booked_s = self.clock.now_s
        self.holders = []  # the nodes that had all its data, and have been up since
        self.ahead = []  # the hops still to make, each as (from, to, claim)
        self.needs_route = False  # at the next node that it reaches

        route = None if place == request.device else self.network.route(request.home, place)
        self.unreachable = route is None and place != request.device
        if route is None:
            self.place_on(request.device, "compute")
        else:
            self.place_on(place, "uplink")
            self.plan([request.home, *route])
        self.process = self.clock.process(self.live())

    def place_on(self, place, stage):
        self.place, self.stage = place, stage
        self.computation = self.network.cpus[place].place(self.task, self.cycles)

    def plan(self, nodes, keep=0):
        """Replaces all but the first `keep` hops ahead by those through `nodes`."""
        for *_, claim in self.ahead[keep:]:
            claim.resource.remove(claim)
        self.needs_route = False
        self.ahead[keep:] = [
            (a, b, self.network.links[a, b].place(self.task, self.bits)) for a, b in pairwise(nodes)
        ]

    def book(self, stage):
        self.spent[stage] += self.clock.now_s - self.booked_s
        self.booked_s = self.clock.now_s

    def live(self):
        steps = {"uplink": self.send, "hop": self.hop, "compute": self.compute}
        while self.stage != "ended":
            # An outage interrupts a step, having already set what comes next.
            with suppress(simpy.Interrupt):
                yield from steps[self.stage]()

    def send(self):
        yield self.task.uplink.started
        self.book("wait_s")
        yield self.task.uplink.done
        self.book("uplink_s")
        self.reach(self.task.request.home)

    def hop(self):
        a, b, claim = self.ahead[0]
        claim.resource.arrive(claim)
        yield claim.done
        latency_s = self.network.plant.wires.edges[a, b]["latency_s"]
        yield self.clock.at(self.clock.now_s + latency_s, Phase.HOP)
        self.book("wired_s")
        self.hops += 1
        del self.ahead[0]
        self.reach(b)

    def reach(self, node):
        self.holders.append(node)
        if self.needs_route:
            self.plan([node, *self.network.route(node, self.place)])
        self.stage = "hop" if self.ahead else "compute"

    def compute(self):
        self.computation.resource.arrive(self.computation)
        yield self.computation.started
        self.book("wait_s")
        yield self.computation.done
        self.book("compute_s")
        self.stage = "ended"

    def meet_outage(self):
        """Applies the first row of the recovery table that fits."""
        network, home = self.network, self.task.request.home
        if self.stage == "ended":
            return
        self.holders = [node for node in self.holders if network.is_up(node)]
        if not network.is_up(self.place) or (self.stage == "uplink" and not network.is_up(home)):
            self.fall_back()
        elif self.stage == "hop" and not network.can_cross(*self.ahead[0][:2]):
            self.lose_hop()
        elif self.needs_route or not all(network.can_cross(a, b) for a, b, _ in self.ahead):
            self.avoid()

    def lose_hop(self):
        route = self.network.route(self.holders[-1], self.place) if self.holders else None
        if route is None:
            self.fall_back()
            return
        self.reroutes += 1
        self.book("lost_s")
        self.plan([self.holders[-1], *route])
        self.process.interrupt()

    def avoid(self):
        """Finishes the present transfer, and takes another way from its end."""
        on_hop = self.stage == "hop"
        start = self.ahead[0][1] if on_hop else self.task.request.home
        if self.network.route(start, self.place) is None:
            self.fall_back()
        elif not self.needs_route:
            self.reroutes += 1
            self.plan([], keep=int(on_hop))
            self.needs_route = True

    def fall_back(self):
        self.abandon()
        self.fallbacks += 1
        wait_s = self.spent["wait_s"]  # only waits that had ended are booked
        self.spent = dict.fromkeys(STAGES, 0.0) | {"wait_s": wait_s}
        self.booked_s = self.task.arrival_s + wait_s
        self.book("lost_s")
        self.place_on(self.task.request.device, "compute")

    def abandon(self):
        if self.stage != "ended":
            self.stage = "ended"
            self.plan([])
            self.computation.resource.remove(self.computation)
            self.task.leave_uplink()
            self.process.interrupt()
