"""Puts what pydantic found wrong into a scenario's own terms: the key, its value and the remedy."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic_core import ErrorDetails

# By the first word of pydantic's type of error, as in `int_parsing` and `int_type`.
_EXPECTED = {
    "bool": "true or false",
    "int": "a whole number",
    "float": "a number",
    "finite": "a finite number",
    "string": "text in quotes",
    "path": "a file's name in quotes",
    **dict.fromkeys(("model", "dict", "mapping", "dataclass"), "a table of keys"),
    **dict.fromkeys(("list", "tuple", "set", "frozen", "iterable"), "a list in square brackets"),
}
_MESSAGES = {
    "missing": "It is missing. Add it.",
    "extra_forbidden": "Unknown key. Remove it.",
    "greater_than": "It must be more than {gt}.",
    "greater_than_equal": "It must be at least {ge}.",
    "less_than": "It must be less than {lt}.",
    "less_than_equal": "It must be at most {le}.",
    "multiple_of": "It must be a multiple of {multiple_of}.",
    "too_short": "It has too few items. Give at least {min_length}.",
    "too_long": "It has too many items. Give at most {max_length}.",
    "string_too_short": "It is too short. Give at least {min_length} characters.",
    "string_too_long": "It is too long. Give at most {max_length} characters.",
    "string_pattern_mismatch": "It must match {pattern}.",
    "value_error": "{error}",
    "assertion_error": "{error}",
}


def described(errors: Iterable[ErrorDetails], table: Mapping[str, Any]) -> list[str]:
    """Return one line for each faulty value of `table`, with its key, itself and the remedy."""
    places: dict[tuple[str, ...], Any] = {}
    messages: dict[tuple[str, ...], str] = {}
    expected: dict[tuple[str, ...], list[str]] = {}
    for details in errors:
        keys, value = _place(details, table)
        places[keys] = value
        if kind := _expected(details):
            expected.setdefault(keys, []).append(kind)
        else:
            messages[keys] = _message(details)
    # A value that may take several forms fails once for each. The form that it has says most.
    for keys, kinds in expected.items():
        if not any(other[: len(keys)] == keys for other in (*messages, *expected.keys() - {keys})):
            messages[keys] = f"Expected {' or '.join(dict.fromkeys(kinds))}."
    return [
        f"{_shown(keys, places[keys])}: {messages[keys]}" for keys in places if keys in messages
    ]


def _expected(details: ErrorDetails) -> str | None:
    """What the value should have been, if it is of the wrong type altogether."""
    kind = details["type"]
    if kind in ("literal_error", "enum"):
        return str(details["ctx"]["expected"]).replace("False", "false").replace("True", "true")
    return None if kind in _MESSAGES else _EXPECTED.get(kind.partition("_")[0])


def _message(details: ErrorDetails) -> str:
    context = {
        name: f"{value:,}".removesuffix(".0") if isinstance(value, int | float) else value
        for name, value in details.get("ctx", {}).items()
    }
    if details["type"] == "missing" and isinstance(details["loc"][-1], int):
        return "The list is too short. Add this item."
    if template := _MESSAGES.get(details["type"]):
        message = template.format(**context)
    else:  # our own, or of a type that only a plugin declares
        message = details["msg"].replace("Input should be", "Expected")
    return message if message.endswith((".", "?")) else f"{message}."


def _place(details: ErrorDetails, table: Mapping[str, Any]) -> tuple[tuple[str, ...], Any]:
    """Return the keys that lead to a faulty value in the file, and that value.

    pydantic's own path also names the forms that it tried, which the file knows nothing of.
    """
    steps = list(details["loc"])
    absent = [steps.pop()] if details["type"] == "missing" else []
    if details["type"] == "key":
        absent = details["ctx"]["key"].split(".")
    keys: list[str] = []
    value: Any = table
    for number, step in enumerate([*steps, *absent]):
        parts = dict(enumerate(value)) if isinstance(value, list | tuple) else value
        found = (
            [v for k, v in parts.items() if _same(k, step)] if isinstance(parts, Mapping) else []
        )
        if found or number >= len(steps) or value is table:
            keys.append(str(step))
            value = found[0] if found else None
    return tuple(keys), value


def _same(key: object, step: object) -> bool:
    return str(key).strip().casefold() == str(step).strip().casefold()


def _shown(keys: tuple[str, ...], value: Any) -> str:
    text = "" if value is None else json.dumps(value, default=str, ensure_ascii=False)
    return ".".join(keys) + (f" = {text}" if 0 < len(text) <= 80 else "")
