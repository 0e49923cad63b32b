"""The hardware that one node or link may have of its own, in place of the scenario's."""

import math
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

from .._plumbing.errors import InputError
from ..scenario import units

Attributes = dict[str, Any]


class Hardware(NamedTuple):
    """It is text with a unit under one of `names`, or a number under one of `si_names`."""

    owners: tuple[str, ...]
    dimension: units.Dimension
    names: tuple[str, ...]
    si_names: tuple[str, ...]
    may_be_zero: bool = False

    @property
    def key(self) -> str:
        """Under which a scenario maps a file's own name for it."""
        return self.names[0]

    @property
    def attribute(self) -> str:
        """Under which a layout holds it."""
        return self.si_names[0]

    @property
    def bound(self) -> str:
        return "It can't be negative." if self.may_be_zero else "It must be more than zero."

    def out_of_bounds(self, value: Any) -> Any:
        return value < 0 if self.may_be_zero else value <= 0


_SERVER, _DEVICE, _LINK = ("server",), ("device",), ("link",)
HARDWARE = (
    Hardware(_SERVER + _DEVICE, units.FREQUENCY, ("cpu",), ("cpu_hz",)),
    Hardware(_SERVER, units.FREQUENCY, ("cpu_per_task",), ("cpu_per_task_hz",)),
    Hardware(_SERVER, units.FREQUENCY, ("bandwidth", "radio_bandwidth"), ("bandwidth_hz",)),
    Hardware(_SERVER, units.FREQUENCY, ("channel", "radio_channel"), ("channel_hz",)),
    Hardware(_SERVER, units.BIT_RATE, ("cloud_rate",), ("cloud_bps", "cloud_rate_bps")),
    Hardware(_SERVER, units.TIME, ("cloud_latency",), ("cloud_latency_s",), may_be_zero=True),
    Hardware(_DEVICE, units.NUMBER, ("kappa",), ("kappa",), may_be_zero=True),
    Hardware(_DEVICE, units.POWER, ("power", "radio_power"), ("power_w",)),
    Hardware(_DEVICE, units.BIT_RATE, ("radio_rate", "rate"), ("radio_rate_bps", "rate_bps")),
    Hardware(_DEVICE, units.NUMBER, ("gain", "radio_gain"), ("gain",)),
    Hardware(_LINK, units.BIT_RATE, ("rate",), ("rate_bps", "LinkSpeedRaw")),
    Hardware(_LINK, units.TIME, ("latency",), ("latency_s",), may_be_zero=True),
)
_BY_NAME = {
    (owner, name): hardware
    for hardware in HARDWARE
    for owner in hardware.owners
    for name in (*hardware.names, *hardware.si_names)
}


def is_hardware_of(kind: str, name: str) -> bool:
    return (kind, name) in _BY_NAME


def in_si_units(attributes: Mapping[str, Any], kind: str, owner: Hashable) -> Attributes:
    """The attributes of a node or a link, with its hardware and its position checked."""
    converted: Attributes = {}
    for name, written in attributes.items():
        try:
            if written is None:
                continue
            if name == "pos":
                converted[name] = _position(written)
            elif (hardware := _BY_NAME.get((kind, name))) is None:
                converted[name] = written
            elif name in hardware.names or hardware.attribute not in converted:
                converted[hardware.attribute] = _amount(hardware, name, written)
        except ValueError as error:
            raise InputError(f"{owner!r} has {name} = {written!r}: {error}") from None
    return converted


def _amount(hardware: Hardware, name: str, written: object) -> float:
    amount = (hardware.dimension if name in hardware.names else units.NUMBER).parse(str(written))
    if hardware.out_of_bounds(amount):
        raise ValueError(hardware.bound)
    return amount


def _position(written: Any) -> tuple[float, float]:
    try:
        x, y = map(float, written)
    except (TypeError, ValueError):
        x = y = math.nan
    if isinstance(written, str) or not math.isfinite(x + y):
        raise ValueError("Give (x, y) in metres.")
    return x, y
