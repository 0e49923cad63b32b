"""Small random plants, which teach `portable` what holds on all of them."""

from typing import Any

import numpy as np

import desim

_MOST_DEVICES = 48


def random_plant(scenario: desim.Scenario, rng: np.random.Generator) -> desim.Scenario:
    """A hex grid with other hardware, arrivals, sharing, risks and kinds of task."""
    tasks = scenario.tasks
    is_plain = tasks.arrivals and tasks.size and not (scenario.classes or tasks.has_stages)
    servers_hz, devices_hz = scenario.servers.cpu, scenario.devices.cpu
    if scenario.topology.kind != "hex" or not (is_plain and servers_hz and devices_hz):
        return scenario

    def pick(*options: Any) -> Any:
        return options[rng.integers(len(options))]

    servers, server_hz, device_hz = int(rng.integers(3, 11)), servers_hz.mean, devices_hz.mean
    arrivals = pick("slotted", "slotted", "poisson", "bursts")
    realistic = arrivals != "slotted" or pick(False, True)
    changes: dict[str, object] = {
        "topology.servers": servers,
        "topology.devices": int(min(servers * rng.uniform(2, 8), _MOST_DEVICES)),
        "topology.hotspots": pick(0, 0, 1, 2),
        "topology.hotspot_share": rng.uniform(0.1, 0.6),
        "servers.cpu": pick(f"{server_hz} Hz", [f"{server_hz / 6} Hz", f"{server_hz * 1.2} Hz"]),
        "devices.cpu": [f"{device_hz} Hz", f"{device_hz * pick(1.2, 2, 2, 6)} Hz"],
        "links.rate": f"{scenario.links.rate.mean * rng.uniform(0.5, 4)} bit/s",
        "links.contention": realistic,
        "time.carry_over": realistic or scenario.time.carry_over,
        "sharing.mode": "dynamic" if realistic else "reserved",
        "sharing.allocator": pick("equal", "equal", "equal", "kkt"),
        "interruptions.load": pick("backlog", "utilisation"),
        "interruptions.sensitivity": pick(0, 0, 0.01, 0.02, 0.04),
    }
    if arrivals != "slotted":
        changes["tasks.arrivals"] = _unslotted(arrivals, rng.uniform(0.7, 1.6), scenario.time.slot)
    if pick(False, False, True):
        cloud = {"cpu": f"{4 * server_hz} Hz", "cpu_per_task": f"{server_hz / 3} Hz"}
        changes["cloud"] = cloud | {"rate": changes["links.rate"], "latency": "20 ms"}
    if pick(False, False, False, True):
        changes["objective"] = {"delay_scale": "0.5 s", "energy_scale": "1 J"}
    return scenario.with_overrides(changes | pick({}, {}, {}, _SPLITS, _stages(scenario)))


_SPLITS = {"tasks.splittable": True}


def _unslotted(kind: str, each_slot: float, slot_s: float) -> dict[str, str]:
    if kind == "poisson":
        return {"kind": kind, "rate": f"{each_slot / slot_s} /s"}
    spells = {"on": f"{slot_s} s", "off": f"{3 * slot_s} s"}
    return {"kind": kind, "rate": f"{4 * each_slot / slot_s} /s", **spells}


def _stages(scenario: desim.Scenario) -> dict[str, object]:
    """The same work as a fork and a join, of which one branch needs a server."""
    tasks = scenario.tasks
    assert tasks.size
    per_bit = tasks.cycles_per_bit.mean if tasks.cycles_per_bit else 0.0
    cycles = tasks.cycles.mean if tasks.cycles else per_bit * tasks.size.mean
    own = {"cycles": [cycles / 8, cycles * 3 / 8], "output": f"{tasks.size.mean / 5} bit"}
    return {
        "tasks.cycles": None,
        "tasks.cycles_per_bit": None,
        "tasks.stages": {
            "first": own,
            "left": own | {"after": ["first"]},
            "right": own | {"after": ["first"], "run_on": ["edge"]},
            "last": own | {"after": ["left", "right"], "output": "0 bit"},
        },
    }
