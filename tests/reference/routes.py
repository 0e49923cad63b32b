"""Routes, found afresh after any change. One is a list of nodes with both its ends, or None."""

import networkx as nx

from .case import CLOUD, link


class Routes:
    def __init__(self, network):
        self.network, self.rules = network, network.rules
        plant = self.plant = network.plant
        self.relays = {*plant.servers, *plant.switches, *plant.access_points}
        self.order = [*plant.servers, CLOUD, *plant.switches, *plant.access_points, *plant.devices]
        self.graph = nx.Graph(plant.wires)
        self.last_links = {link(name, device.gateway) for name, device in plant.devices.items()}
        self.graph.add_edges_from(map(tuple, self.last_links))
        self.known = {}

    def forget(self):
        self.known = {}

    def live(self, start, target):
        if (start, target) not in self.known:
            self.known[start, target] = self.search(start, target, self.is_open)
        return self.known[start, target]

    def is_open(self, subject):
        # A device that drains only stops making tasks.
        is_device = subject in self.plant.devices
        return self.network.works(subject) if is_device else self.network.is_up(subject)

    def under_way(self, start, target):
        """For a result or a reroute, which may use what is draining if there is no other way."""
        works = self.network.works

        def is_preferred(subject):
            # There is never a way round a device's cable.
            return works(subject) if subject in self.last_links else self.is_open(subject)

        if not any(self.network.drains.values()):
            return self.live(start, target)
        return self.search(start, target, is_preferred) or self.search(start, target, works)

    def latency_s(self, start, target):
        """The time that a result of no size takes. It needs no live device or cable."""
        if start == target:
            return 0.0
        devices = self.plant.devices
        a, b = (devices[end].gateway if end in devices else end for end in (start, target))
        between = self.under_way(a, b) or self.search(a, b, lambda subject: True)
        route = [start] * (start != a) + between + [target] * (target != b)
        return sum(map(self.network.latency_s, route, route[1:]))

    def home(self, device):
        """None if no server is in reach."""
        gateway = self.plant.devices[device].gateway
        if gateway in self.plant.servers:
            return gateway
        routes = filter(None, (self.live(device, server) for server in self.plant.servers))
        nearest = min(routes, key=lambda r: sum(map(self.length, r, r[1:])), default=[None])
        return nearest[-1]

    def length(self, a, b):
        """A whole number, so that equal routes tie in whatever order they are summed."""
        if self.rules.by_hops or (a, b) not in self.network.links:
            return 1
        alone_s = self.rules.mean_size_bits / self.network.links[a, b].capacity
        return round(1e12 * (self.network.latency_s(a, b) + alone_s))

    def search(self, start, target, is_usable):
        def weight(a, b, _):
            passes_on = a == start or a in self.relays
            can_cross = passes_on and is_usable(b) and is_usable(link(a, b))
            return self.length(a, b) if can_cross else None

        if not is_usable(start):
            return None
        try:
            routes = list(nx.all_shortest_paths(self.graph, start, target, weight))
        except nx.NetworkXNoPath:
            return None
        return min(routes, key=lambda route: [self.order.index(node) for node in route])
