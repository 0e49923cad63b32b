"""The plant at work: its resources, and what is up."""

import math
from collections import Counter

import simpy

from .case import CLOUD
from .clock import Phase
from .sharing import Resource, Unshared


class Network:
    def __init__(self, clock, plant, rules):
        self.clock, self.plant, self.rules = clock, plant, rules
        self.failures, self.drains = Counter(), Counter()  # how many hold each node or link down
        self.cpus = {name: self.device_cpu(device) for name, device in plant.devices.items()}
        for name, server in plant.servers.items():
            self.cpus[name] = self.server_cpu(server)
            self.cpus[name].max_active = rules.max_active
        if plant.cloud:
            self.cpus[CLOUD] = self.server_cpu(plant.cloud)
        self.uplinks = {name: self.spectrum(cell.up) for name, cell in plant.cells.items()}
        self.downlinks = {name: self.spectrum(cell.down) for name, cell in plant.cells.items()}
        for uplink in self.uplinks.values():
            uplink.power_w = lambda claim: claim.power_w
        transfers = 1 if rules.one_transfer else math.inf
        self.radios = {
            name: simpy.Resource(clock, transfers)
            for name, device in plant.devices.items()
            if device.radio
        }
        self.links = {
            (a, b): self.direction(rate_bps)
            for a, b, rate_bps in plant.wires.to_directed().edges(data="rate_bps")
        }

    def device_cpu(self, device):
        sharing = math.inf, device.allocator, self.rules.reserved
        cpu = Resource(self.clock, Phase.COMPUTATION, device.cpu_hz, *sharing)
        cpu.power_w = lambda claim: device.kappa * cpu.cap_of(claim) ** 2 * claim.share
        return cpu

    def server_cpu(self, server):
        sharing = server.cpu_per_task_hz, server.allocator, self.rules.reserved
        return Resource(self.clock, Phase.COMPUTATION, server.cpu_hz, *sharing)

    def spectrum(self, band):
        if band is None:
            # A transfer's work is then its time on the air.
            return Unshared(self.clock, Phase.RADIO, 1.0)
        sharing = band.channel_hz, self.rules.allocator, self.rules.reserved
        return Resource(self.clock, Phase.RADIO, band.bandwidth_hz, *sharing)

    def direction(self, rate_bps):
        kind = Resource if self.rules.contention else Unshared
        return kind(self.clock, Phase.HOP, rate_bps, reserved=self.rules.reserved)

    def latency_s(self, a, b):
        if (a, b) in self.links:
            return self.plant.wires.edges[a, b]["latency_s"]
        return self.plant.cells[b if a in self.radios else a].access_delay_s

    def works(self, subject):
        """Whether it carries on with the work that it has, as it does while it drains."""
        return not self.failures[subject]

    def is_up(self, subject):
        return self.works(subject) and not self.drains[subject]
