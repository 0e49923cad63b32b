"""Where a class of tasks may run, how fast it runs there, and where its results go."""

from collections.abc import Collection

import numpy as np

from .._plumbing.arrays import Bools
from .._plumbing.errors import suggestion
from ..scenario import Scenario
from ..scenario.demand import TaskClass
from .plant import Plant


def hosts_of(scenario: Scenario, plant: Plant, name: str, settings: TaskClass) -> Bools:
    """For each server, and then for the cloud if there is one, whether `run_on` allows it."""
    key = f"{scenario.table_of(name, 'run_on')}.run_on"
    allowed = np.full(plant.servers, settings.may_run_in("edge"))
    for place in settings.named_hosts:
        servers = plant.layout.servers
        known = [*scenario.server_types, *servers]
        if place.casefold() not in map(str.casefold, known):
            remedy = suggestion(place, [*known, "device", "edge", "cloud"])
            raise scenario.error(key, f"There is no server or type {place!r}. {remedy}")
        spell = str if place in known else str.casefold
        allowed |= [
            spell(place) in (spell(n), spell(s.get("type", ""))) for n, s in servers.items()
        ]
    return np.append(allowed, settings.may_run_in("cloud")) if scenario.cloud else allowed


def sink_of(scenario: Scenario, plant: Plant, name: str, settings: TaskClass) -> int | None:
    """The node that `result_to` names, which may be a group of one. None for the task's device."""
    if (sink := settings.result_to) is None or sink in plant.index:
        return None if sink is None else plant.index[sink]
    if sink.casefold() == "device":
        return None
    key = f"{scenario.table_of(name, 'result_to')}.result_to"
    if sink not in scenario.groups:
        remedy = suggestion(sink, [*scenario.groups, *plant.node_names])
        raise scenario.error(key, f"There is no node {sink!r}. {remedy}")
    if len(members := plant.members(sink)) != 1:
        raise scenario.error(key, f"The group {sink!r} has {len(members):,} devices. Name one.")
    return plant.first_device + int(members[0])


def require_known_speedups(scenario: Scenario, classes: Collection[str]) -> None:
    tables = {f"server_types.{name}": own for name, own in scenario.server_types.items()}
    for table, own in ({"servers": scenario.servers} | tables).items():
        for name in own.speedup if isinstance(own.speedup, dict) else ():
            if name not in classes:
                message = f"There is no class {name!r}. {suggestion(name, classes)}"
                raise scenario.error(f"{table}.speedup", message)
