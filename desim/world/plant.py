"""The plant of one run: its layout, with all of its hardware drawn."""

from collections import Counter
from functools import cached_property
from typing import TYPE_CHECKING

import networkx as nx
import numpy as np

from .. import model
from .._plumbing.arrays import Array, Floats, Ints
from .._plumbing.errors import InputError, PluginError, warn
from ..scenario import Scenario
from ..scenario.demand import LogColumns
from ..scenario.network import Radio
from ..scenario.topology import Graph
from .cables import Cables
from .equipment import Equipment
from .fleet import add_devices, assign_groups, name_devices
from .gateways import connect_devices
from .layout import Layout, read_layout
from .power import Power
from .server_types import add_servers
from .streams import Streams

if TYPE_CHECKING:
    from .replay import Log

CLOUD_NAME = "cloud"


class Plant:
    """Nodes are numbered: servers, the cloud if any, switches, access points and then devices."""

    def __init__(self, scenario: Scenario, seed: int, graph: Graph | None = None) -> None:
        pinned = scenario.topology.seed
        self.streams = Streams(seed if pinned is None else pinned)
        self._scenario = scenario
        self.log = _log_of(scenario)
        logged = self.log.devices.names if self.log and self.log.devices else []
        layout = self.layout = _lay_out(scenario, graph, logged, self.streams.rng("layout"))
        self.notes, self.origin = layout.notes, layout.origin
        self._number_nodes()
        self._attach_devices()
        self._drop_unusable_hardware()

        types = {f"server_types.{name}": own for name, own in scenario.server_types.items()}
        groups = {f"groups.{name}": own for name, own in scenario.groups.items()}
        servers = Equipment(layout.servers.values(), layout, self.streams, "type", types)
        devices = Equipment(layout.devices.values(), layout, self.streams, "group", groups)
        self._fit_servers(servers)
        self._fit_devices(devices)
        self.power = Power(scenario, layout, self.streams, servers, devices)
        self.cables = Cables(scenario, layout, self.index, self.streams)
        self.cloud_cpu_hz = self.cloud_core_hz = 0.0
        if cloud := scenario.cloud:
            alone = Equipment([{}], layout, self.streams)
            self.cloud_cpu_hz = alone.values("", "cloud.cpu", cloud.cpu).item()
            cap = alone.values("", "cloud.cpu_per_task", cloud.cpu_per_task, np.inf)
            self.cloud_core_hz = cap.item()

    @cached_property
    def stand_in_hz(self) -> Floats:
        """Each device's CPU or, for one that can't compute, the plant's slowest core that can."""
        cloud_hz = min(self.cloud_cpu_hz, self.cloud_core_hz)
        all_hz = np.concatenate([self.device_cpu_hz, self.cpu_per_task_hz, [cloud_hz]])
        slowest_hz = all_hz.min(where=all_hz > 0, initial=np.inf)
        return np.where(self.device_cpu_hz > 0, self.device_cpu_hz, slowest_hz)

    def members(self, group: str | None) -> Ints:
        """The devices of a group, or all of them."""
        if group is None:
            return np.arange(self.devices)
        devices = self.layout.devices.values()
        return np.flatnonzero([device.get("group") == group for device in devices])

    def positions(self, needed_by: str) -> tuple[Array, Array]:
        """Where the `roaming_cells` and the devices are, in metres, as x + iy."""
        cells = len(self.roaming_cells)
        unknown = np.isnan(self._points) & np.append(np.ones(cells, dtype=bool), ~self.is_cabled)
        if unknown.any():
            name = (*self.layout.roaming_cells(), *self.device_names)[unknown.argmax()]
            message = (
                f"This needs positions, and {name!r} has none. Give it x and y. A drawing has no "
                'scale, so its pixels count only with topology.coordinates = "metres".'
            )
            raise self._scenario.error(needed_by, message)
        if not cells:
            raise self._scenario.error(needed_by, "This needs a node with a cell. Add one.")
        return self._points[:cells], self.device_points

    @property
    def device_points(self) -> Array:
        """Where the devices start, or NaN."""
        return self._points[len(self.roaming_cells) :]

    @cached_property
    def _points(self) -> Array:
        nodes = (*self.layout.roaming_cells().values(), *self.layout.devices.values())
        return np.array([complex(*node.get("pos", (np.nan, 0))) for node in nodes])

    @cached_property
    def graph(self) -> Graph:
        """The nodes but the cloud, with their hardware. Edges are links, and devices' cables."""
        graph: Graph = nx.Graph()
        if self.origin:
            graph.graph["origin"] = self.origin
        for kind, nodes in self.layout.by_kind.items():
            graph.add_nodes_from((name, node | {"kind": kind}) for name, node in nodes.items())
        for a, b, rate_bps, latency_s in self.cables.on_site:
            names = self.node_names[a], self.node_names[b]
            graph.add_edge(*names, rate_bps=rate_bps, latency_s=latency_s)
            graph.nodes[names[1]].pop("cable", None)
        nx.freeze(graph)
        return graph

    def _number_nodes(self) -> None:
        scenario, layout = self._scenario, self.layout
        self.server_names, self.device_names = tuple(layout.servers), tuple(layout.devices)
        self.servers, self.devices = len(self.server_names), len(self.device_names)
        self.cloud = self.servers if scenario.cloud else None
        cloud = (CLOUD_NAME,) if scenario.cloud else ()
        self.relay_names = (*self.server_names, *cloud, *layout.switches, *layout.access_points)
        self.node_names = (*self.relay_names, *self.device_names)
        self.first_device = len(self.relay_names)
        self.access_points = range(self.first_device - len(layout.access_points), self.first_device)
        self.switches = range(self.servers + len(cloud), self.access_points.start)
        self.index = {name: node for node, name in enumerate(self.node_names)}
        if len(self.index) < len(self.node_names):
            twice = Counter(self.node_names).most_common(1)[0][0]
            raise scenario.error("topology", f"Two nodes are named {twice!r}. Rename one.")

    def _attach_devices(self) -> None:
        scenario, layout, index = self._scenario, self.layout, self.index
        devices = layout.devices.values()
        self.cells = [index[name] for name in layout.cells()]
        self.roaming_cells = np.array([index[n] for n in layout.roaming_cells()], dtype=np.int64)
        self.gateway = np.array([index[device["home"]] for device in devices], dtype=np.int64)
        self.distance_m = np.array([device["distance_m"] for device in devices])
        self.is_cabled = np.array(["cable" in device for device in devices])
        if scenario.radio is None and not self.is_cabled.all():
            name = self.device_names[self.is_cabled.argmin()]
            message = f"It is missing, and device {name!r} has no cable. Add it."
            raise scenario.error("radio", message)
        self.radio = scenario.radio or Radio.model_validate({"rate": "1 bit/s"})  # which none uses
        if self.radio.path_loss:
            scattered = sum("scattered" in own and "cable" not in own for own in devices)
            layout.note(scattered, "Devices placed at random within topology.cell_radius")

    def _fit_servers(self, servers: Equipment) -> None:
        usual = self._scenario.servers
        self.cpu_hz = servers.kept("cpu_hz", "servers.cpu", usual.cpu)
        self._require_cpus(self.cpu_hz, self.server_names)
        # A core may be larger than its CPU, and is infinite where there is no cap.
        cap = usual.cpu_per_task
        self.core_hz = servers.values("cpu_per_task_hz", "servers.cpu_per_task", cap, np.inf)
        self.cpu_per_task_hz = np.minimum(self.cpu_hz, self.core_hz)
        allocator = usual.allocator or self._scenario.sharing.allocator
        self.server_allocators: list[str] = servers.choices("allocator", allocator)
        self.speedups: list[dict[str, float] | float] = servers.choices(
            "speedup", usual.speedup or 1.0
        )

    def _fit_devices(self, devices: Equipment) -> None:
        usual, radio = self._scenario.devices, self.radio
        self.device_cpu_hz = devices.kept("cpu_hz", "devices.cpu", usual.cpu)
        self._require_cpus(self.device_cpu_hz, self.device_names)
        self.kappa = devices.kept("kappa", "devices.kappa", usual.kappa)
        self.power_w = devices.kept("power_w", "radio.power", radio.power)
        self.device_allocators: list[str] = devices.choices("allocator", usual.allocator or "equal")
        height_m = devices.values("antenna_height_m", "devices.height", usual.height)
        if not (radio.path_loss or np.isnan(height_m).all()):
            message = "Devices' heights are unused, since the scenario has no radio.path_loss."
            warn(message)
        self.height_m = np.where(np.isnan(height_m), model.DEVICE_HEIGHT_M, height_m)
        self.radio_rate_bps = devices.values("radio_rate_bps", "radio.rate", radio.rate)
        self.own_gain = devices.values("gain", "radio.gain", None)

    def _require_cpus(self, cpu_hz: Floats, names: tuple[str, ...]) -> None:
        if np.isnan(cpu_hz).any():
            name = names[np.isnan(cpu_hz).argmax()]
            message = f"It is missing, and {name!r} has none. Add it."
            raise self._scenario.error(f"{self.layout.table_of(name)}.cpu", message)

    def _drop_unusable_hardware(self) -> None:
        """Warn of the nodes' own values that this scenario has no use for."""
        radio, cloud, layout = self.radio, self._scenario.cloud, self.layout
        cells, relays = layout.cells(), layout.relays
        fixed_rate = "radio.rate replaces the channel model" if radio.rate else None
        redrawn = cloud and cloud.rate_changes_every and "cloud.rate_changes_every draws them all"
        to_cloud = (cloud.at or layout.servers) if cloud else ()
        unlinked = {name: own for name, own in relays.items() if name not in to_cloud}
        no_cloud = "they have no link to the cloud" if cloud else "there is no [cloud]"
        of_channels = "bandwidth_hz channel_hz downlink_bandwidth_hz downlink_power_w"
        reasons = (
            (cells, of_channels, fixed_rate),
            (cells, "antenna_height_m", not radio.path_loss and "there is no radio.path_loss"),
            (
                {name: own for name, own in layout.servers.items() if name not in cells},
                f"{of_channels} antenna_height_m access_delay_s",
                "they have no cell. Give them radio = true",
            ),
            (unlinked, "cloud_bps cloud_latency_s", no_cloud),
            (relays, "cloud_bps", redrawn),
            (layout.devices, "gain", None if radio.gain else "the scenario has no radio.gain"),
        )
        for nodes, attributes, reason in reasons:
            for attribute in attributes.split() if reason else ():
                if count := sum(attribute in node for node in nodes.values()):
                    message = f"The {attribute} of {count:,} nodes is unused, since {reason}."
                    warn(message)
                    for node in nodes.values():
                        node.pop(attribute, None)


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
        layout = read_layout(graph)
    except InputError as error:
        raise scenario.error("topology", str(error)) from None
    add_servers(layout, scenario)
    add_devices(layout, scenario, topology.devices or logged)
    name_devices(layout, scenario, logged)
    assign_groups(layout, scenario)
    connect_devices(layout, scenario, topology.cell_radius, rng)
    return layout
