"""Reads a TOML document into a section, with errors that name the file, key, value and remedy."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from .._plumbing.errors import InputError
from .fields import Section
from .problems import described

_Section = TypeVar("_Section", bound=Section)


def read_bytes(path: Path) -> bytes:
    """Read a user's file. Raises InputError if that fails."""
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} can't be read: {error.strerror}.") from None


def read_toml(path: Path) -> dict[str, Any]:
    """Read a TOML file. Raises InputError, with the remedy, if it is not one."""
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
    """Check `table` and return it as a `section`, with its paths taken relative to `folder`.

    Raises InputError with a line for each fault. A line starts with `origin`, and then has `prefix`
    before the key.
    """
    try:
        return section.model_validate(table, context={"folder": folder})
    except ValidationError as error:
        problems = described(error.errors(), table)
        raise InputError("\n".join(f"{origin}: {prefix}{line}" for line in problems)) from None
