"""Data that goes from one node to the next: over a link, up a cell or down one."""

import math
from contextlib import suppress

import simpy

from .case import link


class Hop:
    """Making one places its work. It sets out when it is started."""

    def __init__(self, task, terms, a, b, bits):
        self.task, self.clock, self.network = task, task.clock, task.network
        self.a, self.b, self.bits = a, b, bits
        self.is_uplink, self.is_downlink = a in self.network.radios, b in self.network.radios
        own = {}
        if self.is_uplink or self.is_downlink:
            own = {"weight": terms.radio_weight, "rank": terms.rank}
        if self.is_uplink:
            own["power_w"] = terms.power_w or self.network.plant.devices[a].radio.power_w
        self.resource, bits_per_unit = self.carrier(own.get("power_w"))
        self.claim = self.resource.place(task, bits / bits_per_unit, **own)
        task.claims.append(self.claim)
        self.users = set()  # two, on the uplink of a split task
        self.process = None

    def carrier(self, power_w):
        """The resource, and the bits that a unit of it carries in a second."""
        network, a, b = self.network, self.a, self.b
        if self.is_uplink:
            return network.uplinks[b], self.efficiency(a, network.plant.cells[b].up, power_w)
        if self.is_downlink:
            cell = network.plant.cells[a]
            return network.downlinks[a], self.efficiency(b, cell.down, cell.power_w)
        return network.links[a, b], 1.0

    def efficiency(self, device, band, power_w):
        max_rate_bps = self.network.rules.max_rate_bps
        if band is None:
            return min(self.network.plant.devices[device].radio.rate_bps, max_rate_bps)
        signal_w = power_w * self.task.request.gains[device]
        return min(math.log2(1 + signal_w / band.noise_w), max_rate_bps / band.channel_hz)

    def works(self):
        return all(map(self.network.works, (self.a, self.b, link(self.a, self.b))))

    def start(self):
        if self.process is None:
            self.process = self.clock.process(self.cross())
            if not (self.is_uplink or self.is_downlink):
                self.task.simulation.energy.send(self.bits)

    def cross(self):
        with suppress(simpy.Interrupt):
            if self.is_uplink:
                with self.network.radios[self.a].request() as turn:
                    self.task.met["waited for the radio"] += not turn.triggered
                    yield turn
                    yield self.occupy()
            else:
                yield self.occupy()
            self.task.met["downlink"] += self.is_downlink
            latency_s = self.network.latency_s(self.a, self.b)
            yield self.clock.at(self.clock.now_s + latency_s, self.resource.phase)

    def occupy(self):
        self.resource.arrive(self.claim)
        return self.claim.done

    def leave(self, user):
        """It goes on, at its full length, while any part still needs it."""
        self.users.remove(user)
        if not self.users:
            self.resource.remove(self.claim)
            if self.process:
                self.clock.interrupt(self.process)
