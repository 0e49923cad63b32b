"""Adds the links that a topology lists by name, once all servers and devices are there."""

from .._plumbing.errors import InputError, suggestion
from ..scenario import Scenario
from .layout import Layout, link_device


def add_late_links(layout: Layout, scenario: Scenario) -> None:
    """Add them. One with the same ends as an existing link sets that link's rate and latency."""
    if not layout.late_links:
        return
    nodes = layout.relays | layout.devices
    unset = {frozenset((a, b)): own for a, b, own in layout.links}
    for a, b, own in layout.late_links:
        try:
            for end in (end for end in (a, b) if end not in nodes):
                remedy = "Use cloud.at." if end == "cloud" else suggestion(end, nodes)
                raise InputError(f"The link {[a, b]} names no node {end!r}. {remedy}")
            if a == b:
                raise InputError(f"The link {[a, b]} leads nowhere. Name two nodes.")
            if a in layout.devices or b in layout.devices:
                device, other = (a, b) if a in layout.devices else (b, a)
                link_device(layout, device, other, own)
                layout.devices[device].setdefault("link", {})  # so that no group moves it
            elif (twin := unset.pop(frozenset((a, b)), None)) is not None:
                twin |= own
            else:
                layout.links.append((a, b, own))
        except InputError as error:
            raise scenario.error("topology.links", str(error)) from None
