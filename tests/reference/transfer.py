"""A part's input or result on its route, and the ways round an outage."""

from itertools import pairwise

from .hop import Hop


class Transfer:
    def __init__(self, part, route, bits, is_result, uplink=None):
        self.part, self.task, self.routes = part, part.task, part.task.routes
        self.target, self.bits, self.is_result = route[-1], bits, is_result
        # The nodes that had all of it, and have worked since. A device never counts.
        self.holders = [] if route[0] == self.task.device else route[:1]
        self.needs_route = False  # at the next node that it reaches
        self.ahead = []  # the hops still to make
        if uplink:
            self.add(uplink)
        self.plan(route[len(self.ahead) :], keep=len(self.ahead))

    def add(self, hop):
        hop.users.add(self)
        self.ahead.append(hop)

    def plan(self, route, keep=0):
        """Replaces all but the first `keep` hops ahead by those of `route`."""
        while len(self.ahead) > keep:
            self.ahead.pop().leave(self)
        self.needs_route = False
        for a, b in pairwise(route):
            self.add(Hop(self.task, self.part.terms, a, b, self.bits))

    def book(self, piece):
        # All of a result's time is one piece, which is booked at its end.
        if not self.is_result:
            self.part.sheet.book(piece)

    def travel(self):
        while self.ahead:
            hop = self.ahead[0]
            hop.start()
            if hop.is_uplink:
                yield hop.claim.started
                self.book("wait_s")
            yield hop.process
            self.book("uplink_s" if hop.is_uplink else "wired_s")
            self.task.counts["hops"] += not (self.is_result or hop.is_uplink or hop.is_downlink)
            del self.ahead[0]
            self.holders.append(hop.b)
            if self.needs_route:
                self.plan(self.routes.under_way(hop.b, self.target))

    def is_on_device(self):
        return self.ahead[0].a == self.task.device

    def can_go_on(self):
        """Whether a node has its data, or is about to, and there is a way from there."""
        self.holders = list(filter(self.task.network.works, self.holders))
        if not self.ahead[0].works():
            return bool(self.holders and self.routes.under_way(self.holders[-1], self.target))
        if self.needs_route or not all(hop.works() for hop in self.ahead):
            return bool(self.routes.under_way(self.ahead[0].b, self.target))
        return True

    def go_round(self):
        """Applies the last two rows of the recovery table."""
        if not self.ahead[0].works():
            self.count_reroute()
            self.book("lost_s")
            self.plan(self.routes.under_way(self.holders[-1], self.target))
            self.ahead[0].start()
            self.task.clock.interrupt(self.part.process)
        elif not all(hop.works() for hop in self.ahead):
            self.count_reroute()
            self.plan([], keep=1)
            self.needs_route = True

    def count_reroute(self):
        self.task.counts["reroutes"] += 1
        self.task.met["result rerouted"] += self.is_result
