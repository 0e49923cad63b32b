"""The parts of a plant that can be lost, and which losses leave devices without any server."""

from collections.abc import Iterator
from typing import NamedTuple

import networkx as nx
import numpy as np

from .._plumbing.arrays import Bools
from ..analysis.names import link_name
from ..engine.simulation import Simulation
from ..trace.codes import NONE
from ..world.failures import subjects_of
from ..world.plant import Plant

KINDS = {
    "servers": "server",
    "switches": "switch",
    "access_points": "access point",
    "links": "link",
}


class Part(NamedTuple):
    """A server, a switch, an access point or a link."""

    kind: str  # as in `[failures]`
    nodes: tuple[str, ...]  # its name, or a link's ends

    @property
    def name(self) -> str:
        return (
            link_name(*self.nodes)
            if self.kind == "links"
            else f"{KINDS[self.kind]} {self.nodes[0]}"
        )

    def outage(self, start_s: float, end_s: float) -> dict[str, object]:
        """Return the entry of `[[outages]]` that takes it down between two times."""
        subject = {"link": list(self.nodes)} if self.kind == "links" else {"node": self.nodes[0]}
        return {
            **subject,
            "start": f"{float(start_s)!r} s",
            "duration": f"{float(end_s - start_s)!r} s",
        }


def parts_of(plant: Plant, kind: str) -> list[Part]:
    """Return the parts that fail at random if `[failures]` names their kind."""
    return [_part(plant, kind, nodes) for nodes in subjects_of(plant, kind)]


def _part(plant: Plant, kind: str, nodes: tuple[int, ...]) -> Part:
    return Part(kind, tuple(sorted(plant.node_names[node] for node in nodes)))


class Cuts:
    """Which classes of tasks the loss of each part cuts off from all servers.

    In `by_part`, each class comes with the CPU of its slowest device that is cut off, since that is
    all it has left.
    """

    def __init__(self, simulation: Simulation) -> None:
        plant, workload = simulation.plant, simulation.workload
        self._plant, self._moves = plant, simulation.radio.moves
        self._senders = {name: workload.senders(name) for name in workload.classes}
        self._sinks = {n: r.sink for n, r in zip(workload.classes, simulation.rules, strict=False)}
        self._graph: nx.Graph[int] = nx.Graph([own[:2] for own in plant.cables.between_relays])
        self._graph.add_nodes_from(range(plant.first_device))
        cells = [] if plant.is_cabled.all() else plant.cells
        entrances = {*cells, *plant.gateway.tolist(), *(c.a for c in plant.cables.to_cloud)}
        leaves = (
            n for n in range(plant.servers) if n not in entrances and len(self._graph[n]) == 1
        )
        self._leaves = {plant.node_names[node] for node in leaves}
        parts = [part for kind in KINDS for part in parts_of(plant, kind)]
        parts += [_part(plant, "links", cable[:2]) for cable in plant.cables.to_cloud]
        self.by_part = {part: dict(self._cut_by(part)) for part in parts}

    def is_a_devices_cable(self, part: Part) -> bool:
        return max(self._plant.index[name] for name in part.nodes) >= self._plant.first_device

    def is_a_servers_only_link(self, part: Part) -> bool:
        """Whether losing `part` is the same as losing a server that no device sends to directly."""
        return part.kind == "links" and not self._leaves.isdisjoint(part.nodes)

    def _cut_by(self, part: Part) -> Iterator[tuple[str, float]]:
        """Yield the classes that a loss cuts off, each with the CPU that it is left with.

        A server's loss yields none. Servers are what is being sized, so their loss is never
        excused.
        """
        if part.kind == "servers":
            return
        plant, nodes = self._plant, sorted(self._plant.index[name] for name in part.nodes)
        is_cut = np.zeros(len(plant.node_names), dtype=bool)
        if self.is_a_devices_cable(part):
            is_cut[nodes[-1]] = True
        else:
            is_cut[: plant.first_device] = relays = self._relays_without(nodes)
            is_cut[plant.first_device :] = self._devices_behind(relays, nodes)
        for name, senders in self._senders.items():
            cpus_hz = plant.device_cpu_hz[senders[is_cut[plant.first_device + senders]]]
            if self._sinks[name] != NONE and is_cut[self._sinks[name]]:
                yield name, 0.0
            elif len(cpus_hz):
                yield name, float(cpus_hz.min())

    def _relays_without(self, lost: list[int]) -> Bools:
        """Which of the nodes that aren't devices then reach neither a server nor the cloud."""
        plant = self._plant
        hidden = (lost, []) if len(lost) == 1 else ([], [(lost[0], lost[1])])
        exits = (own.a for own in plant.cables.to_cloud if sorted(own[:2]) != lost)
        hosts, is_cut = {*range(plant.switches.start), *exits}, np.ones(plant.first_device, bool)
        for island in nx.connected_components(nx.restricted_view(self._graph, *hidden)):
            is_cut[list(island)] = island.isdisjoint(hosts)
        return is_cut

    def _devices_behind(self, relays: Bools, lost: list[int]) -> Bools:
        """Which devices are cut off, given the `relays` that are.

        A device leaves a cell that is down if another is in range, but stays in one that is cut
        off.
        """
        plant, cells = self._plant, self._plant.roaming_cells
        is_cut: Bools = relays[plant.gateway]
        if len(lost) == 1 and (reach_m := plant.radio.reattach_range):
            sites, points = plant.positions("radio.reattach_range")
            for device in np.flatnonzero((plant.gateway == lost[0]) & ~plant.is_cabled).tolist():
                is_cut[device] = relays[cells[abs(sites - points[device]) <= reach_m]].all()
            cells = cells[cells != lost[0]] if len(cells) > 1 else cells
        is_cut[self._moves] = relays[cells].any()
        return is_cut
