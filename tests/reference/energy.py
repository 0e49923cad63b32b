"""What nodes and links spend, and batteries."""

import math
from collections import defaultdict
from functools import partial
from itertools import pairwise

import numpy as np

from .clock import Phase


class Energy:
    def __init__(self, simulation):
        self.simulation, self.clock = simulation, simulation.clock
        network = self.network = simulation.network
        plant = self.plant = network.plant
        self.steps = defaultdict(list)  # each node's power, as (from when, watts)
        self.sent = []  # on links, as (when, bits)
        self.batteries = {
            name: Battery(simulation, name)
            for name, device in plant.devices.items()
            if device.battery_j
        }
        for name in [*plant.servers, *self.batteries]:
            network.cpus[name].watchers.append(partial(self.update, name))
        for name in self.batteries.keys() & network.radios.keys():
            uplink = network.uplinks[plant.devices[name].gateway]
            uplink.watchers.append(self.batteries[name].update)
        for name in [*plant.servers, *plant.idle_w]:
            self.update(name)

    def send(self, bits):
        self.sent.append((self.clock.now_s, bits))

    def update(self, subject):
        """For whatever may have changed its power."""
        if subject in self.plant.servers:
            self.steps[subject].append((self.clock.now_s, self.server_w(subject)))
        elif subject in self.plant.idle_w:
            watts = self.plant.idle_w[subject] * self.network.is_up(subject)
            self.steps[subject].append((self.clock.now_s, watts))
        if subject in self.batteries:
            self.batteries[subject].update()

    def server_w(self, name):
        cpu, curve = self.network.cpus[name], self.plant.servers[name].power_curve_w
        if not (self.network.is_up(name) or cpu.running()):
            return 0.0
        return float(np.interp(cpu.utilisation(), np.linspace(0, 1, len(curve)), curve))

    def by_node(self, start_s, end_s, tasks):
        joules = {
            name: sum(
                watts * max(0, min(until_s, end_s) - max(from_s, start_s))
                for (from_s, watts), (until_s, _) in pairwise([*steps, (math.inf, 0)])
            )
            for name, steps in self.steps.items()
        }
        for task in tasks:
            joules[task.device] += task.row["energy_j"]
        return joules

    def totals(self, start_s, by_node):
        plant = self.plant
        bits = sum(bits for time_s, bits in self.sent if time_s >= start_s)
        relays_j = sum(by_node[name] for name in plant.switches + plant.access_points)
        totals = {
            "server_energy_j": sum(by_node[name] for name in plant.servers),
            "network_energy_j": relays_j + bits * self.network.rules.energy_per_bit_j,
            "device_energy_j": sum(by_node[name] for name in plant.devices),
        }
        return totals | {"total_energy_j": sum(totals.values())}


class Battery:
    def __init__(self, simulation, name):
        self.simulation, self.clock, self.network = simulation, simulation.clock, simulation.network
        self.name, self.device = name, self.network.plant.devices[name]
        self.idle_w = self.network.plant.idle_w[name]
        self.level_j, self.loss_w, self.updated_s = self.device.battery_j, 0.0, 0.0
        self.version = 0  # so that an end foreseen at an older loss is ignored

    def update(self):
        elapsed_s, self.updated_s = self.clock.now_s - self.updated_s, self.clock.now_s
        self.level_j = min(self.level_j - self.loss_w * elapsed_s, self.device.battery_j)
        self.loss_w = self.drawn_w() - self.device.charge_w
        self.version += 1
        if self.loss_w > 0:
            empty_s = self.clock.now_s + self.level_j / self.loss_w
            self.clock.call_at(empty_s, Phase.BATTERY, partial(self.run_empty, self.version))

    def drawn_w(self):
        resources = [self.network.cpus[self.name]]
        if self.device.radio:
            resources.append(self.network.uplinks[self.device.gateway])
        return self.idle_w * self.network.is_up(self.name) + sum(
            resource.power_w(claim)
            for resource in resources
            for claim in resource.running()
            if claim.task.device == self.name
        )

    def run_empty(self, version):
        if version == self.version:
            self.level_j, self.updated_s = 0.0, self.clock.now_s
            self.simulation.outages.begin(self.name)
            recovers = self.device.charge_w > self.idle_w
            self.simulation.met["battery recovered" if recovers else "battery died"] += 1
            if recovers:
                self.simulation.outages.end(self.name)
