"""Where a kind of work may run, how fast it runs there, and where its results go."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from .._plumbing.arrays import Bools
from .._plumbing.errors import suggestion
from ..scenario import Scenario
from ..scenario.demand import TaskClass, may_run_in, named_hosts
from .attributes import Attributes
from .plant import Plant
from .stage_graphs import Kind

if TYPE_CHECKING:
    from .workload import Workload


def hosts_of(scenario: Scenario, plant: Plant, kind: Kind) -> Bools:
    """For each server, and then for the cloud if there is one, whether `run_on` allows it."""
    servers = plant.layout.servers
    for place in named_hosts(kind.run_on):
        known = [*scenario.server_types, *servers]
        if place.casefold() not in map(str.casefold, known):
            remedy = suggestion(place, [*known, "device", "edge", "cloud"])
            key = f"{_table_with_run_on(scenario, kind)}.run_on"
            raise scenario.error(key, f"There is no server or type {place!r}. {remedy}")
    allowed = servers_allowed(scenario, servers, kind.run_on)
    return np.append(allowed, may_run_in(kind.run_on, "cloud")) if scenario.cloud else allowed


def servers_allowed(
    scenario: Scenario, servers: Mapping[str, Attributes], run_on: tuple[str, ...] | None
) -> Bools:
    """For each server, whether `run_on` allows it: by its name, by its type, or as the edge."""
    allowed = np.full(len(servers), may_run_in(run_on, "edge"))
    for place in named_hosts(run_on):
        spell = str if place in servers or place in scenario.server_types else str.casefold
        allowed |= [
            spell(place) in (spell(n), spell(s.get("type", ""))) for n, s in servers.items()
        ]
    return allowed


def may_stay(kind: Kind) -> bool:
    """Whether `run_on` allows the task's own device."""
    return may_run_in(kind.run_on, "device")


def _table_with_run_on(scenario: Scenario, kind: Kind) -> str:
    settings = scenario.task_classes().get(kind.task_class, scenario.tasks)
    for name, stage in (settings.stages or {}).items():
        if stage.run_on == kind.run_on:
            return f"{scenario.table_of(kind.task_class, 'stages')}.stages.{name}"
    return scenario.table_of(kind.task_class, "run_on")


def speedup_of(speedup: dict[str, float] | float, kind: Kind) -> float:
    """Return a server's speedup for a kind of work. The most specific name in a table counts."""
    if not isinstance(speedup, dict):
        return speedup
    labels = [label for label in (kind.stage, kind.program) if label is not None]
    names = [name for label in labels for name in (f"{kind.task_class}.{label}", label)]
    return next((speedup[name] for name in (*names, kind.task_class) if name in speedup), 1.0)


def sink_of(scenario: Scenario, plant: Plant, name: str, settings: TaskClass) -> int | None:
    """Return the node that gets a class's results, or None if each task's own device does.

    `result_to` names a node, or a group of one device.
    """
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


def require_known_speedups(scenario: Scenario, workload: "Workload") -> None:
    """Refuse a `speedup` that names no class, stage or program of the workload."""
    tables = {f"server_types.{name}": own for name, own in scenario.server_types.items()}
    for table, own in ({"servers": scenario.servers} | tables).items():
        for name in own.speedup if isinstance(own.speedup, dict) else ():
            if name not in (known := workload.speedup_names):
                what = "class or stage" if workload.stage_names else "class"
                message = f"There is no {what} {name!r}. {suggestion(name, known)}"
                raise scenario.error(f"{table}.speedup", message)
