"""The plant at work: its resources, what is up, and the routes."""

from collections import Counter

import networkx as nx

from .case import CLOUD, link
from .clock import Phase
from .sharing import Resource, Unshared


class Network:
    def __init__(self, clock, plant, rules):
        self.clock, self.plant, self.rules = clock, plant, rules
        self.outages = Counter()  # how many hold each node or link down
        self.cpus = {name: self.device_cpu(device) for name, device in plant.devices.items()}
        for name, server in plant.servers.items():
            self.cpus[name] = self.server_cpu(server, rules.server_allocator)
            self.cpus[name].max_active = rules.max_active
        if plant.cloud:
            self.cpus[CLOUD] = self.server_cpu(plant.cloud, rules.allocator)
        self.cells = {name: self.cell(name) for name in plant.servers}
        self.links = {
            (a, b): self.direction(rate_bps)
            for a, b, rate_bps in plant.wires.to_directed().edges(data="rate_bps")
        }

    def device_cpu(self, device):
        cpu = Resource(self.clock, Phase.COMPUTATION, device.cpu_hz, reserved=self.rules.reserved)
        cpu.power_w = lambda claim: device.kappa * cpu.capacity**2 * claim.share
        return cpu

    def server_cpu(self, server, rule):
        limits = server.cpu_hz, server.cpu_per_task_hz
        return Resource(self.clock, Phase.COMPUTATION, *limits, rule, self.rules.reserved)

    def cell(self, name):
        if self.plant.cells:
            limits = self.plant.cells[name].bandwidth_hz, self.plant.cells[name].channel_hz
            cell = Resource(
                self.clock, Phase.UPLINK, *limits, self.rules.allocator, self.rules.reserved
            )
        else:
            # A transfer's work is then its time on the air.
            cell = Unshared(self.clock, Phase.UPLINK, 1.0)
        cell.power_w = lambda claim: self.plant.devices[claim.task.request.device].power_w
        return cell

    def direction(self, rate_bps):
        kind = Resource if self.rules.contention else Unshared
        return kind(self.clock, Phase.HOP, rate_bps, reserved=self.rules.reserved)

    def is_up(self, subject):
        return not self.outages[subject]

    def can_cross(self, a, b):
        return self.is_up(a) and self.is_up(b) and self.is_up(link(a, b))

    def route(self, start, target):
        """The nodes after `start` on the way to `target`, or None if there is no way."""
        if not (self.is_up(start) and self.is_up(target)):
            return None
        relays = [node for node in self.plant.wires if node != CLOUD]
        live = nx.subgraph_view(self.plant.wires, filter_edge=self.can_cross)
        live = live.subgraph([*relays, target])
        if not nx.has_path(live, start, target):
            return None
        order = list(self.plant.wires)
        paths = nx.all_shortest_paths(live, start, target)
        return min(paths, key=lambda path: [order.index(node) for node in path])[1:]
