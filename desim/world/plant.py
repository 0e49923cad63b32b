"""The plant of one run: its layout, with all of its hardware drawn."""

import warnings
from collections import Counter
from collections.abc import Collection
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import networkx as nx
import numpy as np

from .._plumbing.arrays import Array, Floats, Ints
from .._plumbing.errors import DesimWarning, InputError, PluginError
from ..scenario import Scenario
from ..scenario.demand import LogColumns
from ..scenario.distributions import Distribution
from ..scenario.topology import Graph
from .attributes import Attributes
from .fleet import assign_groups, name_devices
from .layout import Layout, read_layout
from .streams import Streams

if TYPE_CHECKING:
    from .replay import Log

CLOUD_NAME = "cloud"


class Cable(NamedTuple):
    """A full-duplex link between two nodes: each direction has the whole rate."""

    a: int
    b: int
    rate_bps: float
    latency_s: float


class Plant:
    """Nodes are numbered: servers first, then the cloud if any, then switches, then devices."""

    def __init__(self, scenario: Scenario, seed: int, graph: Graph | None = None) -> None:
        pinned = scenario.topology.seed
        self.streams = Streams(seed if pinned is None else pinned)
        self._scenario = scenario
        self.log = _log_of(scenario)
        logged = self.log.devices.names if self.log and self.log.devices else []
        layout = self._layout = _lay_out(scenario, graph, logged, self.streams.rng("layout"))
        name_devices(layout, scenario, logged)
        assign_groups(layout, scenario)
        self.notes, self.origin = layout.notes, layout.origin

        self.server_names = tuple(layout.servers)
        self.device_names = tuple(layout.devices)
        self.servers = len(self.server_names)
        self.cloud = self.servers if scenario.cloud else None
        cloud = (CLOUD_NAME,) if scenario.cloud else ()
        self.relay_names = (*self.server_names, *cloud, *layout.switches)
        self.node_names = (*self.relay_names, *self.device_names)
        self.first_device = len(self.relay_names)
        self.index = {name: node for node, name in enumerate(self.node_names)}
        if len(self.index) < len(self.node_names):
            twice = Counter(self.node_names).most_common(1)[0][0]
            raise scenario.error("topology", f"Two nodes are named {twice!r}. Rename one.")

        servers, devices = layout.servers.values(), layout.devices.values()
        self.cpu_hz = self._fill("servers.cpu", scenario.servers.cpu, servers, "cpu_hz")
        cap, radio = scenario.servers.cpu_per_task, scenario.radio
        # A core may be larger than its CPU, and is infinite where there is no cap.
        self.core_hz = self._values("servers.cpu_per_task", cap, servers, "cpu_per_task_hz")
        self.cpu_per_task_hz = np.minimum(self.cpu_hz, self.core_hz)
        self._drop_unusable_hardware()
        self.bandwidth_hz = self._values(
            "radio.bandwidth", radio.bandwidth, servers, "bandwidth_hz"
        )
        self.home = np.array([self.index[device["home"]] for device in devices], dtype=np.int64)
        self.distance_m = np.array([device["distance_m"] for device in devices])
        for name, group in scenario.groups.items():
            members = [device for device in devices if device.get("group") == name]
            for key, attribute in (("cpu", "cpu_hz"), ("kappa", "kappa"), ("power", "power_w")):
                if distribution := getattr(group, key):
                    self._fill(f"groups.{name}.{key}", distribution, members, attribute)
        self.device_cpu_hz = self._fill("devices.cpu", scenario.devices.cpu, devices, "cpu_hz")
        self.kappa = self._fill("devices.kappa", scenario.devices.kappa, devices, "kappa")
        self.power_w = self._fill("radio.power", scenario.radio.power, devices, "power_w")
        self.cables = self._lay_cables(scenario)

        self.cloud_cpu_hz = self.cloud_core_hz = 0.0
        self.cloud_bps = self.cloud_latency_s = np.zeros(self.servers)
        if scenario.cloud:
            self.cloud_cpu_hz = self._draw("cloud.cpu", scenario.cloud.cpu, 1).item(0)
            self.cloud_core_hz = self._draw(
                "cloud.cpu_per_task", scenario.cloud.cpu_per_task, 1
            ).item(0)
            self.cloud_bps = self._fill("cloud.rate", scenario.cloud.rate, servers, "cloud_bps")
            self.cloud_latency_s = self._fill(
                "cloud.latency", scenario.cloud.latency, servers, "cloud_latency_s"
            )
        if scenario.radio.path_loss:
            scattered = sum("scattered" in device for device in devices)
            layout.note(scattered, "Devices placed at random within topology.cell_radius")

    def members(self, group: str | None) -> Ints:
        """The devices of a group, or all of them."""
        devices = self._layout.devices.values()
        return np.flatnonzero([group in (None, device.get("group")) for device in devices])

    def own(self, kind: str, attribute: str) -> Floats:
        """What the graph gives each server or each device, and NaN where it gives nothing."""
        nodes = self._layout.servers if kind == "server" else self._layout.devices
        return np.array([node.get(attribute, np.nan) for node in nodes.values()], dtype=float)

    def positions(self, needed_by: str) -> tuple[Array, Array]:
        """Where the servers and the devices are, in metres, as x + iy."""
        if np.isnan(self._points).any():
            name = (*self.server_names, *self.device_names)[np.isnan(self._points).argmax()]
            message = (
                f"This needs positions, and {name!r} has none. Give it x and y. A drawing has no "
                'scale, so its pixels count only with topology.coordinates = "metres".'
            )
            raise self._scenario.error(needed_by, message)
        return self._points[: self.servers], self._points[self.servers :]

    @cached_property
    def _points(self) -> Array:
        nodes = (*self._layout.servers.values(), *self._layout.devices.values())
        return np.array([complex(*node.get("pos", (np.nan, 0))) for node in nodes])

    @cached_property
    def graph(self) -> Graph:
        """Servers, switches and devices, with their hardware. Edges are the wired links."""
        graph: Graph = nx.Graph()
        layout = self._layout
        kinds = {"server": layout.servers, "switch": layout.switches, "device": layout.devices}
        for kind, nodes in kinds.items():
            graph.add_nodes_from((name, node | {"kind": kind}) for name, node in nodes.items())
        for a, b, rate_bps, latency_s in self.cables:
            names = self.node_names[a], self.node_names[b]
            graph.add_edge(*names, rate_bps=rate_bps, latency_s=latency_s)
        nx.freeze(graph)
        return graph

    def _draw(self, key: str, distribution: Distribution | None, count: int) -> Floats:
        """Infinite where the scenario sets no limit."""
        if distribution is None:
            return np.full(count, np.inf)
        return self.streams.draw(key, distribution, count)

    def _values(
        self,
        key: str,
        distribution: Distribution | None,
        owners: Collection[Attributes],
        attribute: str,
    ) -> Floats:
        """Each owner's own value from the graph, or else one drawn from the scenario's `key`."""
        missing = sum(attribute not in owner for owner in owners)
        if missing < len(owners) or (
            key == "links.rate" and "rate" not in self._scenario.links.model_fields_set
        ):
            source = f"taken from {key}" if distribution else "so without a limit"
            self._layout.note(missing, f"Missing {attribute}, {source}")
        draws = self._draw(key, distribution, len(owners)).tolist()
        pairs = zip(owners, draws, strict=True)
        return np.array([owner.get(attribute, draw) for owner, draw in pairs], dtype=float)

    def _fill(
        self, key: str, distribution: Distribution, owners: Collection[Attributes], attribute: str
    ) -> Floats:
        """The same, which the owners then keep, so that `graph` shows them."""
        values = self._values(key, distribution, owners, attribute)
        for owner, value in zip(owners, values.tolist(), strict=True):
            owner[attribute] = value
        return values

    def _drop_unusable_hardware(self) -> None:
        """Warn of the nodes' own values that this scenario has no use for."""
        radio, cloud, layout = self._scenario.radio, self._scenario.cloud, self._layout
        fixed_rate = "radio.rate replaces the channel model" if radio.rate else None
        no_cloud = None if cloud else "there is no [cloud]"
        redrawn = cloud and cloud.rate_changes_every and "cloud.rate_changes_every draws them all"
        reasons = (
            (layout.servers, "bandwidth_hz", fixed_rate),
            (layout.servers, "channel_hz", fixed_rate),
            (layout.servers, "cloud_bps", no_cloud or redrawn),
            (layout.servers, "cloud_latency_s", no_cloud),
            (layout.devices, "gain", None if radio.gain else "the scenario has no radio.gain"),
        )
        for nodes, attribute, reason in reasons:
            if reason and (count := sum(attribute in node for node in nodes.values())):
                message = f"The {attribute} of {count:,} nodes is unused, since {reason}."
                warnings.warn(message, DesimWarning, stacklevel=2)
                for node in nodes.values():
                    node.pop(attribute, None)

    def _lay_cables(self, scenario: Scenario) -> list[Cable]:
        # Sorted, so that the order in which a file lists its links doesn't change the draws.
        ends = ((self.index[a], self.index[b], own) for a, b, own in self._layout.links)
        links = [(min(a, b), max(a, b), own) for a, b, own in ends]
        links.sort(key=lambda link: link[:2])
        owners = [attributes for _, _, attributes in links]
        rates = self._fill("links.rate", scenario.links.rate, owners, "rate_bps")
        latencies = self._fill("links.latency", scenario.links.latency, owners, "latency_s")
        cables: dict[tuple[int, int], Cable] = {}
        for (a, b, _), rate, latency in zip(links, rates.tolist(), latencies.tolist(), strict=True):
            if twin := cables.get((a, b)):
                rate, latency = rate + twin.rate_bps, max(latency, twin.latency_s)
            cables[a, b] = Cable(a, b, rate, latency)
        self._layout.note(len(links) - len(cables), "Parallel links, whose rates were added")
        return list(cables.values())


def _log_of(scenario: Scenario) -> "Log | None":
    if scenario.tasks.file is None:
        return None
    from .replay import read_log  # it imports pandas, which other runs do without

    return read_log(scenario.tasks.file, scenario.tasks.columns or LogColumns())


def _lay_out(
    scenario: Scenario, graph: Graph | None, logged: list[str], rng: np.random.Generator
) -> Layout:
    topology = scenario.topology_plugin()
    try:
        if graph is None:
            graph = topology.build(rng)
    except InputError as error:
        raise scenario.error("topology", str(error)) from None
    except (Exception, SystemExit) as error:
        raise PluginError.wrapping(error, f"Topology {scenario.topology.kind} failed") from error
    try:
        return read_layout(graph, topology, logged, rng)
    except InputError as error:
        raise scenario.error("topology", str(error)) from None
