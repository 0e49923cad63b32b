"""The hardware that one node or link may have of its own, in place of the scenario's."""

import math
import re
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

from .._plumbing.errors import InputError
from ..scenario import units

Attributes = dict[str, Any]
KINDS = ("server", "switch", "access_point", "device")


class Hardware(NamedTuple):
    """One quantity that the kinds of node or link in `owners` may have.

    A file gives it as text with a unit under one of `names`, or as a plain number in SI units under
    one of `si_names`.
    """

    owners: tuple[str, ...]
    dimension: units.Dimension
    names: tuple[str, ...]
    si_names: tuple[str, ...]
    may_be_zero: bool = False

    @property
    def key(self) -> str:
        """The key of `columns` with which a scenario maps a file's own name for it."""
        return self.names[0]

    @property
    def attribute(self) -> str:
        """The attribute under which a layout holds it, in SI units."""
        return self.si_names[0]

    @property
    def bound(self) -> str:
        """What a message says about a value that is `out_of_bounds`."""
        return "It can't be negative." if self.may_be_zero else "It must be more than zero."

    def out_of_bounds(self, value: Any) -> Any:
        return value < 0 if self.may_be_zero else value <= 0


_SERVER, _DEVICE, _LINK = ("server",), ("device",), ("link",)
_CELL, _RELAY = ("server", "access_point"), ("server", "switch", "access_point")
HARDWARE = (
    Hardware(_SERVER + _DEVICE, units.FREQUENCY, ("cpu",), ("cpu_hz",), may_be_zero=True),
    Hardware(_SERVER, units.FREQUENCY, ("cpu_per_task",), ("cpu_per_task_hz",)),
    Hardware(_CELL, units.FREQUENCY, ("bandwidth", "radio_bandwidth"), ("bandwidth_hz",)),
    Hardware(_CELL, units.FREQUENCY, ("channel", "radio_channel"), ("channel_hz",)),
    Hardware(_CELL, units.FREQUENCY, ("downlink_bandwidth",), ("downlink_bandwidth_hz",)),
    Hardware(_CELL, units.POWER, ("downlink_power",), ("downlink_power_w",)),
    Hardware(_CELL, units.TIME, ("access_delay",), ("access_delay_s",), may_be_zero=True),
    Hardware(
        _CELL + _DEVICE, units.LENGTH, ("antenna_height",), ("antenna_height_m",), may_be_zero=True
    ),
    Hardware(_RELAY, units.BIT_RATE, ("cloud_rate",), ("cloud_bps", "cloud_rate_bps")),
    Hardware(_RELAY, units.TIME, ("cloud_latency",), ("cloud_latency_s",), may_be_zero=True),
    Hardware(_RELAY, units.NUMBER, ("price",), ("price",), may_be_zero=True),
    Hardware(_RELAY + _DEVICE, units.POWER, ("idle_power",), ("idle_power_w",), may_be_zero=True),
    Hardware(_SERVER, units.POWER, ("busy_power",), ("busy_power_w",), may_be_zero=True),
    Hardware(_DEVICE, units.NUMBER, ("kappa",), ("kappa",), may_be_zero=True),
    Hardware(_DEVICE, units.POWER, ("power", "radio_power"), ("power_w",)),
    Hardware(_DEVICE, units.BIT_RATE, ("radio_rate", "rate"), ("radio_rate_bps", "rate_bps")),
    Hardware(_DEVICE, units.NUMBER, ("gain", "radio_gain"), ("gain",)),
    Hardware(_DEVICE, units.BIT_RATE, ("wired",), ("wired_bps",)),
    Hardware(_DEVICE, units.ENERGY, ("battery",), ("battery_j",)),
    Hardware(_DEVICE, units.POWER, ("charge_power",), ("charge_power_w",), may_be_zero=True),
    Hardware(_LINK, units.BIT_RATE, ("rate",), ("rate_bps", "LinkSpeedRaw")),
    Hardware(_LINK, units.TIME, ("latency",), ("latency_s",), may_be_zero=True),
)
_BY_NAME = {
    (owner, name): hardware
    for hardware in HARDWARE
    for owner in hardware.owners
    for name in (*hardware.names, *hardware.si_names)
}
_ANSWERS = dict.fromkeys(("true", "yes", "y", "1", "1.0"), True) | dict.fromkeys(
    ("false", "no", "n", "0", "0.0"), False
)


def kind_named(written: object) -> str:
    """A node's kind as desim spells it: "Access point" and "AP" are "access_point"."""
    kind = str(written).strip().casefold()
    return "access_point" if re.sub(r"[\W_]", "", kind) in ("accesspoint", "ap") else kind


def is_hardware_of(kind: str, name: str) -> bool:
    return (kind, name) in _BY_NAME


def hardware_named(kind: str, name: str) -> Hardware | None:
    return _BY_NAME.get((kind, name))


def a_kind(kind: str) -> str:
    """Return a kind of node with its article, such as "a switch" or "an access point"."""
    return "an access point" if kind == "access_point" else f"a {kind}"


def in_si_units(attributes: Mapping[str, Any], kind: str, owner: Hashable) -> Attributes:
    """Return the attributes of the node or link `owner`, with its hardware in SI units.

    Raises InputError if its hardware or its position can't be read.
    """
    converted: Attributes = {}
    for name, written in attributes.items():
        try:
            if written is None:
                continue
            if name == "pos":
                converted[name] = _position(written)
            elif name == "radio" and kind == "server":
                converted[name] = yes_or_no(written)
            elif (hardware := _BY_NAME.get((kind, name))) is None:
                converted[name] = written
            elif name in hardware.names or hardware.attribute not in converted:
                converted[hardware.attribute] = amount_of(hardware, name, written)
        except ValueError as error:
            raise InputError(f"{owner!r} has {name} = {written!r}: {error}") from None
    return converted


def amount_of(hardware: Hardware, name: str, written: object) -> float:
    """Read the value given under `name` in SI units. Raises ValueError with the remedy."""
    if isinstance(written, list | dict):
        raise ValueError(f"This takes one value, such as {hardware.dimension.example}.")
    is_plain = name in hardware.si_names or str(written) in ("0", "0.0")  # 0 needs no unit
    amount = (units.NUMBER if is_plain else hardware.dimension).parse(str(written))
    if hardware.out_of_bounds(amount):
        raise ValueError(hardware.bound)
    return amount


def yes_or_no(written: object) -> bool:
    answer = _ANSWERS.get(str(written).strip().casefold())
    if answer is None:
        raise ValueError("Expected true or false.")
    return answer


def _position(written: Any) -> tuple[float, float]:
    try:
        x, y = map(float, written)
    except (TypeError, ValueError):
        x = y = math.nan
    if isinstance(written, str) or not math.isfinite(x + y):
        raise ValueError("Give (x, y) in metres.")
    return x, y
