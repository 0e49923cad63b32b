"""Field types for the nodes and links that a scenario spells out, as names or as tables.

A table stays as it was written, so a saved scenario reads back the same. It is checked on loading.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Annotated, Any

import numpy as np

from .._plumbing.errors import suggestion
from ..scenario import units
from ..scenario.fields import converted, key_error
from .attributes import HARDWARE, Attributes, a_kind, amount_of, hardware_named, yes_or_no

_WORDS = {
    "server": ("name", "x", "y", "type", "radio"),
    "switch": ("name", "x", "y"),
    "access_point": ("name", "x", "y"),
    "device": ("home", "x", "y", "group", "height"),
    "link": ("ends",),
}
_REMEDIES = {
    ("switch", "radio"): "For a cell without a CPU, list it under access_points.",
    ("switch", "cpu"): "List it under servers, with radio = false.",
    ("access_point", "radio"): "It always has a cell. Without one, list it under switches.",
    ("access_point", "cpu"): "List it under servers, with radio = true.",
    ("device", "type"): "Types are for servers. Put it in a `group`.",
    ("device", "radio"): "It has a radio unless it is `wired`, or its home has no cell.",
    **dict.fromkeys(
        (("server", key) for key in ("speedup", "power_curve", "allocator")),
        "Set it in [server_types], and name the server's `type`.",
    ),
}


def attributes_of(entry: str | Mapping[str, Any]) -> Attributes:
    """Return the attributes of a node's or a link's entry, ready to be added to a graph.

    The name and the ends are left out, and `x` and `y` become `pos`, in metres. An entry that is a
    bare name has no attributes.
    """
    if isinstance(entry, str):
        return {}
    own = {key: value for key, value in entry.items() if key not in ("name", "ends")}
    if "x" in own:
        own["pos"] = units.LENGTH.parse(own.pop("x")), units.LENGTH.parse(own.pop("y"))
    if "height" in own:  # as a group calls it
        own["antenna_height"] = own.pop("height")
    return own


def name_of(entry: str | Mapping[str, Any]) -> str:
    """Return the name of a node's entry, which is a bare name or a table with a `name`."""
    return entry if isinstance(entry, str) else str(entry["name"])


def link_of(entry: list[str] | Mapping[str, Any]) -> tuple[str, str, Attributes]:
    """Return the names of the two ends of a link's entry, and its attributes for a graph."""
    if isinstance(entry, list):
        return entry[0], entry[1], {}
    return entry["ends"][0], entry["ends"][1], attributes_of(entry)


def _node(kind: str, written: object) -> str | Attributes:
    if not isinstance(written, Mapping):
        return _name(written, ", or a table of keys")
    table = _table(kind, written)
    if kind != "device" and "name" not in table:
        raise key_error("name", "It is missing. Add it.")
    if ("x" in table) != ("y" in table):
        raise key_error("y" if "x" in table else "x", "It is missing. Give both x and y.")
    return table


def _link(written: object) -> list[str] | Attributes:
    if not isinstance(written, Mapping):
        return _ends(written)
    if "ends" not in (table := _table("link", written)):
        raise key_error("ends", 'It is missing. Name two nodes, as in ends = ["a", "b"].')
    return table


def _table(kind: str, written: Mapping[Any, object]) -> Attributes:
    """Check the keys and values of an entry's table, and return it with its keys in lower case."""
    table: Attributes = {}
    meanings = set()
    for spelt, value in written.items():
        key = str(spelt).strip().casefold()
        hardware = hardware_named(kind, "antenna_height" if key == "height" else key)
        if key not in _WORDS[kind] and not hardware_named(kind, key):
            raise key_error(str(spelt), _unknown(kind, key))
        if (meaning := hardware.key if hardware else key) in meanings:
            raise key_error(str(spelt), f"The {meaning} is given twice. Keep one.")
        if value is None:  # as `--set KEY=none` leaves it
            continue
        meanings.add(meaning)
        table[key] = value = value.item() if isinstance(value, np.generic) else value
        try:
            if hardware:
                amount_of(hardware, key, value)
            elif key in ("x", "y"):
                units.LENGTH.parse(value)
            else:
                table[key] = _READERS.get(key, _name)(value)
        except ValueError as error:
            raise key_error(str(spelt), str(error)) from None
    return table


def _unknown(kind: str, key: str) -> str:
    if any(key in words or hardware_named(other, key) for other, words in _WORDS.items()) or (
        (kind, key) in _REMEDIES
    ):
        remedy = _REMEDIES.get((kind, key), "Remove it.")
        return f"{a_kind(kind).capitalize()} takes no {key}. {remedy}"
    known = [*_WORDS[kind], *(own.key for own in HARDWARE if kind in own.owners)]
    return f"Unknown key. {suggestion(key, known)}"


def _name(written: object, otherwise: str = "") -> str:
    if not isinstance(written, str) and type(written) is not int:
        raise ValueError(f"Expected a name in quotes{otherwise}.")
    return str(written)


def _ends(written: object) -> list[str]:
    if not isinstance(written, list | tuple) or len(written) != 2:
        raise ValueError('Expected the names of two nodes, as in ["a", "b"].')
    return [_name(end) for end in written]


def _field(parse: Callable[[object], object]) -> Any:
    return converted(parse, lambda entry: entry)


_READERS: dict[str, Callable[[object], object]] = {"radio": yes_or_no, "ends": _ends}

ServerEntry = Annotated[str | Attributes, _field(partial(_node, "server"))]
SwitchEntry = Annotated[str | Attributes, _field(partial(_node, "switch"))]
AccessPointEntry = Annotated[str | Attributes, _field(partial(_node, "access_point"))]
DeviceEntry = Annotated[str | Attributes, _field(partial(_node, "device"))]
LinkEntry = Annotated[list[str] | Attributes, _field(_link)]
