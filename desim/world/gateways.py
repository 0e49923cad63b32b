"""Gives each device its gateway, a cable or a place in that node's cell, and a position."""

from collections.abc import Iterable, Iterator
from itertools import cycle

import numpy as np

from .._plumbing.errors import suggestion
from ..scenario import Scenario
from .attributes import Attributes
from .late_links import add_late_links
from .layout import Layout
from .positions import Nearest, distances_m


def connect_devices(
    layout: Layout, scenario: Scenario, radius_m: float, rng: np.random.Generator
) -> None:
    relays, cells = layout.relays, layout.cells()
    add_late_links(layout, scenario)
    _follow_groups(layout, scenario)
    moving = {name for name, group in scenario.groups.items() if group.moves}
    wired = {
        name: bool(group.wired or (scenario.devices.wired and not group.moves))
        for name, group in scenario.groups.items()
    }
    all_wired = bool(scenario.devices.wired)
    homeless: dict[bool, dict[str, Attributes]] = {True: {}, False: {}}
    for name, device in layout.devices.items():
        is_wired = "wired_bps" in device or wired.get(device.get("group", ""), all_wired)
        if is_wired or "rate_bps" in device.get("link", ()):
            device["cable"] = {}
        if "home" not in device:
            homeless["cable" in device][name] = device
    sockets = layout.switches or {n: own for n, own in relays.items() if n not in layout.added}
    _give_homes(layout, scenario, homeless[True], sockets)
    _give_homes(layout, scenario, homeless[False], layout.roaming_cells())

    spellings: dict[str, list[str]] = {}
    for name, device in layout.devices.items():
        device["home"] = home = str(device["home"])
        if home not in relays:
            spellings = spellings or _spellings(relays)
            if len(alike := spellings.get(home.casefold(), [])) != 1:
                raise scenario.error(
                    "topology",
                    f"The home of device {name!r}, {home!r}, is no server, access point or switch. "
                    + suggestion(home, relays),
                )
            device["home"] = home = alike[0]
        if "cable" in device or home not in cells or "link" in device:
            _plug_in(scenario, name, device, home in cells, moving)
    _scatter(layout, radius_m, rng)


def _spellings(nodes: Iterable[str]) -> dict[str, list[str]]:
    spellings: dict[str, list[str]] = {}
    for name in nodes:
        spellings.setdefault(name.casefold(), []).append(name)
    return spellings


def _follow_groups(layout: Layout, scenario: Scenario) -> None:
    """A group's `at` takes its devices in turn, but for those whose home is stated."""
    turns: dict[str, Iterator[str]] = {}
    for name, group in scenario.groups.items():
        for end in group.at or ():
            if end not in (relays := layout.relays):
                remedy = suggestion(end, relays)
                message = f"There is no access point, switch or server {end!r}. {remedy}"
                raise scenario.error(f"groups.{name}.at", message)
        if group.at:
            turns[name] = cycle(group.at)
    for name, device in layout.devices.items() if turns else ():
        if (group_name := device.get("group")) in turns:
            if "link" not in device and (layout.counts_devices or "home" not in device):
                device["home"] = next(turns[group_name])
            elif (home := str(device["home"])) not in (scenario.groups[group_name].at or ()):
                message = (
                    f"The topology puts {name!r} at {home!r}. Add that here, or remove it there."
                )
                raise scenario.error(f"groups.{group_name}.at", message)


def _give_homes(
    layout: Layout, scenario: Scenario, devices: dict[str, Attributes], nodes: dict[str, Attributes]
) -> None:
    """Each device takes the nearest of `nodes`, or else the next in turn."""
    sites = {name: complex(*node["pos"]) for name, node in nodes.items() if "pos" in node}
    placed = [device for device in devices.values() if "pos" in device]
    if placed and sites:
        points, names = np.array([complex(*device["pos"]) for device in placed]), list(sites)
        _, nearest = Nearest(np.array(list(sites.values())), layout.origin)(points)
        for device, (index,) in zip(placed, nearest.tolist(), strict=True):
            device["home"] = names[index]
    if layout.deals_devices:
        left = (device for device in devices.values() if "home" not in device)
        for device, home in zip(left, cycle(nodes), strict=False):
            device["home"] = home
    for name, device in devices.items():
        if "home" not in device:
            remedy = "Link it to a node, or set `home`."
            if not nodes:
                remedy = "No node has a cell, so add an access point, or give the device a cable."
            message = f"Device {name!r} has no home, and so no cell or cable. {remedy}"
            raise scenario.error("topology", message)


def _plug_in(
    scenario: Scenario, name: str, device: Attributes, has_cell: bool, moving: set[str]
) -> None:
    link = device.pop("link", {})
    if has_cell and "cable" not in device:
        if "latency_s" in link:
            raise scenario.error(
                "topology",
                f"The link of device {name!r} has a latency but no rate. For a cable, give it a "
                "rate. For the radio, remove the latency, and set radio.access_delay.",
            )
        return
    if (group := device.get("group")) in moving:
        message = f"Device {name!r} is cabled to {device['home']!r}, so it can't move."
        raise scenario.error(f"groups.{group}", f"{message} Put it in an access point's cell.")
    if "radio_rate_bps" in device:
        message = f"Device {name!r} is cabled to {device['home']!r}, and has a radio's rate too."
        raise scenario.error("topology", f"{message} Give the cable's rate as `wired`.")
    if "wired_bps" in device and link.setdefault("rate_bps", own := device.pop("wired_bps")) != own:
        message = f"The cable of device {name!r} has one rate as `wired`, and another as a link."
        raise scenario.error("topology", f"{message} Keep one.")
    device["cable"] = link


def _scatter(layout: Layout, radius_m: float, rng: np.random.Generator) -> None:
    """Give each device its distance from its gateway, and a position if that has one."""
    relays, draws = layout.relays, rng.random((len(layout.devices), 2))
    offsets = (radius_m * np.sqrt(draws[:, 0]) * np.exp(2j * np.pi * draws[:, 1])).tolist()
    for device, offset in zip(layout.devices.values(), offsets, strict=True):
        home = relays[device["home"]].get("pos")
        if home and "pos" in device:
            offset = complex(*device["pos"]) - complex(*home)
        elif "scattered" in device and "distance_m" in device:  # in an earlier run
            continue
        else:
            device["scattered"] = True
            if home:
                device["pos"] = (home[0] + offset.real, home[1] + offset.imag)
        device["distance_m"] = abs(offset)
    placed = [device for device in layout.devices.values() if "scattered" not in device]
    if layout.origin and placed:
        points = np.array([complex(*device["pos"]) for device in placed])
        homes = np.array([complex(*relays[device["home"]]["pos"]) for device in placed])
        on_the_globe_m = distances_m(points, homes, layout.origin).tolist()
        for device, distance_m in zip(placed, on_the_globe_m, strict=True):
            device["distance_m"] = distance_m
