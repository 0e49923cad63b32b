"""The plant's energy, node by node, and what a year of it all would cost."""

from typing import Any, NamedTuple

import numpy as np

from .._plumbing.arrays import Floats, Ints
from ..scenario import Scenario
from ..scenario.nodes import Money
from ..scenario.timing import DAY_S
from ..world.plant import Plant

_YEAR_S = 365 * DAY_S
_JOULES_IN_A_KWH = 3.6e6
_BITS_IN_A_GB = 8e9


# A resource goes by its nodes. A CPU has the same one twice, and a cell has NONE for its devices.
RESOURCE_READINGS = ("node", "to_node", "capacity", "cap", "latency_s", "most_present")
RESOURCE_TOTALS = ("visits", "busy_s", "present_s", "bits")


class Usage(NamedTuple):
    """What the meters have counted in `duration_s`. Devices' own leave out their tasks' energy."""

    start_s: float
    duration_s: float
    node_j: Floats
    site_bits: float
    cloud_bits: float
    cloud_cycles: float
    charge_j: Floats  # what is left in each device's battery, or NaN
    first_empty_s: Floats  # infinite for a device that never had an empty battery
    resources: Floats  # readings and then totals, for each CPU and each way of a link or a cell


class EnergyTotals:
    """Adds the energy of tasks, as they end, to what the meters have counted."""

    usage: Usage

    def __init__(self, scenario: Scenario, plant: Plant) -> None:
        self._scenario, self._plant = scenario, plant
        self._tasks_j = np.zeros(plant.devices)

    def add(self, device: Ints, energy_j: Floats) -> None:
        np.add.at(self._tasks_j, device, energy_j)

    def figures(self) -> dict[str, float]:
        plant, usage, node_j = self._plant, self.usage, self._node_j()
        links_j = (self._scenario.links.energy_per_bit or 0) * (usage.site_bits + usage.cloud_bits)
        parts = {
            "server_energy_j": node_j[: plant.servers].sum().item(),
            "network_energy_j": node_j[plant.servers : plant.first_device].sum().item() + links_j,
            "device_energy_j": node_j[plant.first_device :].sum().item(),
        }
        total_j = sum(parts.values())
        return parts | {"total_energy_j": total_j, "yearly_cost": self._yearly_cost(total_j)}

    def by_node(self) -> dict[str, Any]:
        """`Run.meters`, whose energies leave out the nodes that have used none."""
        plant, node_j, charge_j = self._plant, self._node_j(), self.usage.charge_j
        batteries = np.flatnonzero(np.isfinite(charge_j)).tolist()
        names = [*plant.node_names, None]  # so that NONE finds the last
        columns = self.usage.resources.T.tolist()
        resources = dict(zip((*RESOURCE_READINGS, *RESOURCE_TOTALS), columns, strict=True))
        for end in ("node", "to_node"):
            resources[end] = [names[int(node)] for node in resources[end]]

        def of_batteries(values: Floats) -> dict[str, float]:
            return {plant.device_names[device]: values.item(device) for device in batteries}

        return {
            "start_s": self.usage.start_s,
            "duration_s": self.usage.duration_s,
            "energy_j": {plant.node_names[n]: node_j.item(n) for n in node_j.nonzero()[0].tolist()},
            "battery_j": of_batteries(plant.power.battery_j),
            "charge_j": of_batteries(charge_j),
            "charge_power_w": of_batteries(plant.power.charge_w),
            "first_empty_s": of_batteries(self.usage.first_empty_s),
            "resources": resources,
        }

    def _node_j(self) -> Floats:
        node_j = self.usage.node_j.copy()
        node_j[self._plant.first_device :] += self._tasks_j
        return node_j

    def _yearly_cost(self, total_j: float) -> float:
        plant, usage, cloud = self._plant, self.usage, self._scenario.cloud
        money = self._scenario.money or Money()
        running = money.price_per_kwh * total_j / _JOULES_IN_A_KWH
        if cloud:
            core_hours = usage.cloud_cycles / min(plant.cloud_core_hz, plant.cloud_cpu_hz) / 3600
            running += (cloud.price_per_hour or 0) * core_hours
            running += (cloud.price_per_gb or 0) * usage.cloud_bits / _BITS_IN_A_GB
        return plant.power.price / money.years + running * _YEAR_S / usage.duration_s
