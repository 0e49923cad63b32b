"""The links of a plant, with their rates and latencies drawn."""

from typing import NamedTuple

from .._plumbing.errors import suggestion
from ..scenario import Scenario
from .attributes import Attributes
from .equipment import Equipment
from .layout import Layout
from .streams import Streams


class Cable(NamedTuple):
    """A full-duplex link between two nodes, of which `a` is the lower or isn't the cloud."""

    a: int
    b: int
    rate_bps: float
    latency_s: float


class Cables:
    """Lists them as `between_relays`, `to_devices` and `to_cloud`. The first two are `on_site`."""

    def __init__(
        self, scenario: Scenario, layout: Layout, index: dict[str, int], streams: Streams
    ) -> None:
        self._scenario, self._layout, self._index, self._streams = scenario, layout, index, streams
        self.between_relays = self._between_relays()
        self.to_devices = self._to_devices()
        self.to_cloud = self._to_cloud()
        self.on_site = self.between_relays + self.to_devices

    def _between_relays(self) -> list[Cable]:
        layout, index, usual = self._layout, self._index, self._scenario.links
        for name, own in self._scenario.server_types.items():
            added = [
                link
                for server, end, link in layout.links
                if layout.added.get(server) == end and layout.servers[server].get("type") == name
            ]
            if own.wired:
                self._equipment(added).kept("rate_bps", f"server_types.{name}.wired", own.wired)
        # Sorted, so that the order in which a file lists its links doesn't change the draws.
        ends = ((index[a], index[b], own) for a, b, own in layout.links)
        links = [(min(a, b), max(a, b), own) for a, b, own in ends]
        links.sort(key=lambda link: link[:2])
        equipment = self._equipment([own for _, _, own in links])
        if "rate_bps" not in equipment.stated and "rate" not in usual.model_fields_set:
            layout.note(len(links), "Links that state no rate_bps, and take links.rate")
        rates = equipment.values("rate_bps", "links.rate", usual.rate)
        latencies = equipment.values("latency_s", "links.latency", usual.latency)
        cables: dict[tuple[int, int], Cable] = {}
        for (a, b, _), rate, latency in zip(links, rates.tolist(), latencies.tolist(), strict=True):
            if twin := cables.get((a, b)):
                rate, latency = rate + twin.rate_bps, max(latency, twin.latency_s)
            cables[a, b] = Cable(a, b, rate, latency)
        layout.note(len(links) - len(cables), "Parallel links, whose rates were added")
        return list(cables.values())

    def _to_devices(self) -> list[Cable]:
        scenario, layout, index = self._scenario, self._layout, self._index
        cabled = {name: own for name, own in layout.devices.items() if "cable" in own}
        if not cabled:
            return []
        cables = [own["cable"] | {"group": own.get("group")} for own in cabled.values()]
        groups = {f"groups.{name}": own for name, own in scenario.groups.items()}
        equipment = Equipment(cables, layout, self._streams, "group", groups)
        rates = equipment.values(
            "rate_bps", "devices.wired", scenario.devices.wired or scenario.links.rate
        )
        latencies = equipment.values("latency_s", "links.latency", scenario.links.latency)
        rows = zip(cabled.items(), rates.tolist(), latencies.tolist(), strict=True)
        return [Cable(index[own["home"]], index[name], *line) for (name, own), *line in rows]

    def _to_cloud(self) -> list[Cable]:
        if (cloud := self._scenario.cloud) is None:
            return []
        relays, index = self._layout.relays, self._index
        names = list(dict.fromkeys(cloud.at or self._layout.servers))
        for name in (name for name in names if name not in relays):
            remedy = suggestion(name, relays)
            message = f"There is no server, switch or access point {name!r}. {remedy}"
            raise self._scenario.error("cloud.at", message)
        equipment = self._equipment([relays[name] for name in names])
        rates = equipment.kept("cloud_bps", "cloud.rate", cloud.rate)
        latencies = equipment.kept("cloud_latency_s", "cloud.latency", cloud.latency)
        rows = zip(names, rates.tolist(), latencies.tolist(), strict=True)
        return [Cable(index[name], index["cloud"], *line) for name, *line in rows]

    def _equipment(self, owners: list[Attributes]) -> Equipment:
        return Equipment(owners, self._layout, self._streams)
