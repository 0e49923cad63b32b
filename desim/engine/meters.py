"""Reads what the plant has used, between the end of the warm-up and the end of its work."""

from typing import cast

import numpy as np

from ..trace.energy import Usage
from ..world.plant import Plant
from .core.network import Network
from .core.transfer import Transfer


class MeterBook:
    def __init__(self, plant: Plant, network: Network, counts_bits: bool) -> None:
        self._plant, self._network, self._counts_bits = plant, network, counts_bits
        self._metered = plant.power.metered
        self._first = self.usage = self._read(0.0)

    def open(self, at_s: float) -> None:
        if at_s:
            self._first = self._read(at_s)

    def close(self) -> None:
        last = self._read(self._network.agenda.now)
        first = self._first
        self.usage = Usage(
            last.duration_s - first.duration_s,
            last.node_j - first.node_j,
            last.site_bits - first.site_bits,
            last.cloud_bits - first.cloud_bits,
            last.cloud_cycles - first.cloud_cycles,
            last.charge_j,
        )

    def _read(self, at_s: float) -> Usage:
        network, plant = self._network, self._plant
        node_j, charge_j = np.zeros(len(network.nodes)), np.full(plant.devices, np.nan)
        for node in (network.nodes[index] for index in self._metered):
            if node.meter is not None:
                node_j[node.index] = node.meter.energy_j(at_s)
            if node.battery is not None:
                charge_j[node.index - plant.first_device] = node.battery.level_j(at_s)
        bits = [0.0, 0.0]
        if self._counts_bits:
            for transfer in network.transfers.flows:
                cast(Transfer, transfer).catch_up(network.agenda.now)
            for kind, cables in enumerate((plant.cables.on_site, plant.cables.to_cloud)):
                ends = (sorted(cable[:2]) for cable in cables)
                bits[kind] = sum(link.bits for a, b in ends for link in network.links_between(a, b))
        cloud = None if plant.cloud is None else network.processor(plant.cloud).resource
        return Usage(
            at_s, node_j, bits[0], bits[1], cloud.work_done(at_s) if cloud else 0.0, charge_j
        )
