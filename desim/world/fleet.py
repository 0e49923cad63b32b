"""Makes the devices that a layout lacks, and gives all devices their names and their groups."""

from collections.abc import Mapping

from .._plumbing import limits
from .._plumbing.errors import suggestion, warn
from ..scenario import Scenario
from .attributes import Attributes, in_si_units
from .entries import attributes_of
from .layout import Layout


def add_devices(
    layout: Layout, scenario: Scenario, devices: Mapping[str, str | Attributes] | list[str] | int
) -> None:
    """Give a layout that has no devices those of `[topology]` or of the log.

    `devices` is their number, their names, or each one's home or table by its name.
    """
    is_of_files = scenario.topology.kind in ("file", "sites") and not scenario.groups
    if not layout.devices:
        if not devices:
            message = "The topology has no device. Set topology.devices to their number."
            raise scenario.error("topology", message)
        if isinstance(devices, int):
            devices = [f"d{index}" for index in range(devices)]
        if isinstance(devices, list):
            layout.devices = {name: {} for name in devices}
        else:
            layout.devices = {name: _device(name, entry) for name, entry in devices.items()}
        layout.deals_devices = True
    elif isinstance(devices, int) and devices != len(layout.devices) and is_of_files:
        warn(f"topology.devices is unused, since its files list {len(layout.devices):,} devices.")
    limits.require_at_most(limits.DEVICES, len(layout.devices), "devices", "Use fewer.")
    for name in layout.devices.keys() & layout.relays.keys():
        message = f"A device and another node are both named {name!r}. Rename one."
        raise scenario.error("topology", message)


def _device(name: str, entry: str | Attributes) -> Attributes:
    if isinstance(entry, str):
        return {"home": entry}
    return in_si_units(attributes_of(entry), "device", name)


def name_devices(layout: Layout, scenario: Scenario, logged: list[str]) -> None:
    """Give devices that were only counted the names in the log, or else those of their groups."""
    counted = isinstance((scenario.topology.model_extra or {}).get("devices"), int)
    if not (counted and (logged or scenario.groups)):
        return
    generated = [f"d{index}" for index in range(len(layout.devices))]
    if list(layout.devices) != generated:
        return
    layout.counts_devices = True
    names = [
        f"{name}-{n}" for name, group in scenario.groups.items() for n in range(group.count or 0)
    ]
    if logged and not {name.casefold() for name in logged} <= {
        n.casefold() for n in names + generated[len(names) :]
    }:
        names = logged
        if len(names) > len(generated):
            message = f"tasks.file names {len(names):,} devices. Raise it to that."
            raise scenario.error("topology.devices", message)
        layout.note(len(names), "Devices named from tasks.file, in sorted order")
    names = names[: len(generated)]
    taken = set(names)
    spare = [
        name for name in generated[len(names) :] + generated[: len(names)] if name not in taken
    ]
    layout.devices = dict(zip([*names, *spare], layout.devices.values(), strict=False))


def assign_groups(layout: Layout, scenario: Scenario) -> None:
    """Put each device in the group that lists it, that its node names, or that counts it."""
    for name, group in scenario.groups.items():
        for member in group.members:
            if member not in layout.devices:
                remedy = suggestion(member, layout.devices)
                message = f"There is no device {member!r}. {remedy}"
                raise scenario.error(f"groups.{name}.members", message)
            layout.devices[member]["group"] = name
    ungrouped = [device for device in layout.devices.values() if "group" not in device]
    for name, group in scenario.groups.items():
        count = group.count or 0
        if count and len(ungrouped) < len(layout.devices):
            count = max(count - _counted_before(layout, name), 0)
        if count > len(ungrouped):
            message = f"Only {len(ungrouped):,} devices are left for it. Raise topology.devices."
            raise scenario.error(f"groups.{name}.count", message)
        for device in ungrouped[:count]:
            device["group"] = name
        del ungrouped[:count]
    spellings = {name.casefold(): name for name in scenario.groups}
    for name, device in layout.devices.items():
        if "group" in device and spellings:
            if (group_name := str(device["group"])).casefold() not in spellings:
                message = f"It is missing, and device {name!r} is in it. Add it, even if empty."
                message += f" {suggestion(group_name, scenario.groups)}"
                raise scenario.error(f"groups.{group_name}", message)
            device["group"] = spellings[group_name.casefold()]


def _counted_before(layout: Layout, group: str) -> int:
    """Count the devices that a group has from an earlier run, whose graph is being used again.

    Only the nodes of such a graph have a `distance_m`.
    """
    return sum(own.get("group") == group and "distance_m" in own for own in layout.devices.values())
