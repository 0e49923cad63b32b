"""Changes to a scenario, addressed by dotted keys such as `servers.cpu`."""

import copy
import json
import re
import tomllib
from collections.abc import Iterable, Mapping
from typing import Any

from .._plumbing.errors import InputError
from .._plumbing.plugins import as_written
from . import allocators
from .digraphs import is_graph, stages_of
from .units import split_quantity
from .workflows import as_a_table

_TOKEN = re.compile(r"""("[^"]*"|'[^']*')|([^\s\[\]{},="'][^\[\]{},="']*)(?=[\]},]|$)""")
_TIME_KEY = re.compile(r"(?<=[{,])\s*(\d\d?(?::\d\d){1,2})(?=\s*=)")  # of a profile


def parse_value(text: str) -> object:
    """Read a TOML value in which words and quantities need no quotes. `none` gives None."""
    if text.strip().casefold() == "none":
        return None
    for attempt in (text, _TOKEN.sub(_quote_unless_toml, _TIME_KEY.sub(r'"\1"', text.strip()))):
        try:
            return tomllib.loads(f"value = {attempt}")["value"]
        except tomllib.TOMLDecodeError:
            continue
    return text.strip()


def parse_values(text: str) -> object:
    """Read values between commas as a list, or LOW..HIGH as `{"range": [low, high]}`."""
    low, dots, high = text.partition("..")
    if dots and split_quantity(low) and split_quantity(high):
        return {"range": [parse_value(low), parse_value(high)]}
    values = parse_value(f"[{text}]")
    if not isinstance(values, list):
        raise InputError(f"{text!r} is not a list of values. Write it like 10GHz,25GHz.")
    return [unless_none(value) for value in values]


def unless_none(value: object) -> object:
    """Return None for the word `none`, which removes a key since TOML has no null."""
    return None if value == "none" else value


def format_value(value: object) -> str:
    """Return the text that `parse_value` reads back as `value`."""
    if is_graph(value):
        value = stages_of(value, "workflow")
    if allocators.is_allocator(value):
        value = as_written(allocators.class_of(value))
    if isinstance(value, dict):
        return (
            "{" + ", ".join(f"{json.dumps(k)} = {format_value(v)}" for k, v in value.items()) + "}"
        )
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(format_value, value))}]"
    return "none" if value is None else json.dumps(value, default=str, ensure_ascii=False)


def _quote_unless_toml(token: re.Match[str]) -> str:
    try:
        tomllib.loads(f"value = {token[0]}")
    except tomllib.TOMLDecodeError:
        return f"'{token[0].strip()}'"
    return token[0]


def split_setting(setting: str) -> tuple[str, str]:
    """Split KEY=VALUE into the key and the text of the value."""
    key, equals, text = setting.partition("=")
    if not equals or not key.strip():
        raise InputError(f"{setting!r} is not KEY=VALUE. Write it like servers.cpu=50GHz.")
    return key.strip(), text


def parse_settings(settings: Iterable[str]) -> dict[str, object]:
    """Read the KEY=VALUE arguments of `--set` as overrides."""
    return {key: parse_value(text) for key, text in map(split_setting, settings)}


def apply(document: Mapping[str, Any], overrides: Mapping[str, object]) -> dict[str, Any]:
    """A copy of `document` with each dotted key set, or removed if its value is None."""
    changed = copy.deepcopy(dict(document))
    for key, value in overrides.items():
        *path, last = key.split(".")
        table: Any = changed
        for step in path:
            place = _place(table, step, key)
            if step.casefold() == "workflow" and isinstance(table, dict) and place in table:
                table[place] = as_a_table(table[place])
            table = table.setdefault(place, {}) if isinstance(table, dict) else table[place]
        place = _place(table, last, key)
        if value is not None:
            table[place] = copy.deepcopy(value)
        elif isinstance(table, list) or place in table:
            del table[place]
        else:
            table[place] = None  # left for validation, which refuses a misspelt key
    return changed


def _place(table: object, step: str, key: str) -> Any:
    """Return the key or the index in `table` that one `step` of a dotted key means."""
    if isinstance(table, dict):
        alike = (name for name in table if name.casefold() == step.casefold())
        return step if step in table else next(alike, step)
    if isinstance(table, list) and step.isdigit() and int(step) < len(table):
        return int(step)
    raise InputError(f"{key} can't be set: {table!r} has no part {step!r}. Set the whole value.")
