"""How loaded a scenario will be, estimated from its first tasks without running it."""

from dataclasses import dataclass

import networkx as nx
import numpy as np

from ..scenario import Scenario
from . import failures
from .plant import Plant
from .radio import Radio
from .streams import Streams
from .workload import create_workload

_TASKS_IN_A_SAMPLE = 200_000


@dataclass(frozen=True)
class OfferedLoad:
    """Each load is work offered over capacity. At 1 or more, a queue grows without bound."""

    plant: Plant
    notes: list[str]
    slots: int
    tasks: float
    loads: dict[str, float]
    overloaded: bool  # whatever the scheduler does


def offered_load(scenario: Scenario) -> OfferedLoad:
    streams = Streams(scenario.seed)
    plant = Plant(scenario, scenario.seed)
    failures.changes(scenario, plant, streams)
    workload, radio = create_workload(scenario, plant, streams), Radio(scenario, plant, streams)
    if not scenario.processes:
        workload.require_arrivals()
    else:
        workload.notes.append("These figures leave out what the processes submit and change")
    by_device, by_home, spectrum = np.zeros(len(plant.home)), *np.zeros((2, plant.servers))
    sampled, slots = 0, workload.slots
    for block in workload.blocks():
        radio.attach(block)
        np.add.at(by_device, block["device"], block["cycles"])
        np.add.at(by_home, block["home"], block["cycles"])
        np.add.at(spectrum, block["home"], block["size_bits"] / block["efficiency"])
        if (sampled := sampled + len(block["slot"])) > _TASKS_IN_A_SAMPLE:
            slots = block["slot"][-1] + 1
            break
    seconds = scenario.time.start_of(slots)
    cycles_per_s = by_device.sum() / seconds
    everything = plant.device_cpu_hz.sum() + plant.cpu_hz.sum() + plant.cloud_cpu_hz
    loads = {
        "All CPUs together": cycles_per_s / everything,
        "The servers, if they run everything": cycles_per_s / plant.cpu_hz.sum(),
        "The busiest server, if tasks run at home": (by_home / plant.cpu_hz).max() / seconds,
        "The busiest device, if it keeps its tasks": (by_device / plant.device_cpu_hz).max()
        / seconds,
    }
    if scenario.radio.bandwidth:
        busiest_cell = (spectrum / plant.bandwidth_hz).max() / seconds
        loads["The busiest cell, if all tasks are sent"] = busiest_cell
    carries_over = scenario.time.carry_over and not scenario.tasks.drop_late
    overloaded = carries_over and cycles_per_s >= everything
    wired = plant.graph.subgraph(set(plant.relay_names) & plant.graph.nodes.keys())
    if plant.cables and (islands := nx.number_connected_components(wired)) > 1:
        plant.notes.append(f"Separate components, between which no task can travel: {islands}")
    return OfferedLoad(
        plant,
        list(dict.fromkeys(plant.notes + workload.notes)),
        workload.slots,
        workload.expected_tasks,
        loads,
        bool(overloaded),
    )
