"""Gives the devices of a layout their names from a log, and their groups from the scenario."""

from .._plumbing.errors import suggestion
from ..scenario import Scenario
from .layout import Layout


def name_devices(layout: Layout, scenario: Scenario, logged: list[str]) -> None:
    """Devices that were only counted take the names in a log, or else those of their groups."""
    if not isinstance((scenario.topology.model_extra or {}).get("devices"), int):
        return
    generated = [f"d{index}" for index in range(len(layout.devices))]
    if list(layout.devices) != generated:
        return
    names = [
        f"{name}-{n}" for name, group in scenario.groups.items() for n in range(group.count or 0)
    ]
    if not {name.casefold() for name in logged} <= {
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
    """A device is in the group that lists it, that its node names, or that counts it in order."""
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
                raise scenario.error(f"groups.{group_name}", message)
            device["group"] = spellings[group_name.casefold()]
