"""Reads a TOML document into a section, with errors that name the file, key, value and remedy."""

import json
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from .._plumbing.errors import InputError
from .fields import Section

_Section = TypeVar("_Section", bound=Section)


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} can't be read: {error.strerror}.") from None


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_bytes(path).decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text, as TOML must be. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Words and quantities go in straight quotes, "
            'as in cpu = "25 GHz", and a note starts with #.'
        ) from None


def validate(
    section: type[_Section], table: Mapping[str, Any], origin: str, folder: Path, prefix: str = ""
) -> _Section:
    """`table` as a `section`. Its paths are relative to `folder`, and its keys to `prefix`."""
    try:
        return section.model_validate(table, context={"folder": folder})
    except ValidationError as error:
        # A value that fits no branch of a union fails once for each: the last is the most general.
        problems = dict(_describe(details, table) for details in error.errors())
        lines = (f"{origin}: {prefix}{where}: {what}" for where, what in problems.items())
        raise InputError("\n".join(lines)) from None


def _describe(details: ErrorDetails, table: Mapping[str, Any]) -> tuple[str, str]:
    steps, message = list(details["loc"]), details["msg"].removeprefix("Value error, ")
    if details["type"] == "key":
        steps += details["ctx"]["key"].split(".")
    if details["type"] == "missing":
        message = "It is missing. Add it."
    elif details["type"] in ("model_type", "dict_type"):
        message = "Expected a table of keys."
    names: list[str] = []
    value: Any = table
    for step in steps:
        if isinstance(value, Mapping):
            value = next((v for k, v in value.items() if _same(k, step)), None)
        elif isinstance(value, list) and isinstance(step, int):
            value = value[step] if step < len(value) else None
        elif value is not None:
            continue
        names.append(str(step))
    shown = "" if value is None else json.dumps(value, default=str, ensure_ascii=False)
    where = ".".join(names) + (f" = {shown}" if 0 < len(shown) <= 80 else "")
    return where, message if message.endswith((".", "?")) else f"{message}."


def _same(key: object, step: object) -> bool:
    return str(key).strip().casefold() == str(step).strip().casefold()
