"""Finds a plugin class from a registered name, `file.py:Class` or `module:Class`."""

import importlib
import inspect
import types
from collections.abc import Callable
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any, TypeVar

from .docstrings import docstring_of
from .errors import DesimError, InputError, PluginError, require_extra, suggestion
from .user_code import load_file, load_module

_Plugin = TypeVar("_Plugin")
GROUPS = {"scheduler": "schedulers", "allocator": "allocators", "topology": "topologies"}
_installed = cache(entry_points)  # a search for any one kind reads the files of all packages


@cache
def registered(kind: str) -> dict[str, EntryPoint]:
    """The installed plugins of one kind: "scheduler", "allocator" or "topology"."""
    return {entry.name: entry for entry in _installed().select(group=f"desim.{GROUPS[kind]}")}


def description(kind: str, name: str) -> str:
    """The first line of a registered plugin's docstring, or why it can't be loaded."""
    try:
        return docstring_of(find(kind, name, object)).partition("\n")[0]
    except DesimError as error:
        return f"({str(error).splitlines()[0]})"


def registered_module(kind: str, name: str) -> str | None:
    """Return the module of the installed plugin of this name, or None if there is none."""
    entries = {known.casefold(): entry.module for known, entry in registered(kind).items()}
    return entries.get(name.strip().casefold())


def source_file(spec: str) -> Path | None:
    """The file of a `file.py:Class` spec, or None for any other spec."""
    location = spec.rpartition(":")[0]
    return Path(location) if location.endswith(".py") else None


def as_written(plugin: object) -> str:
    """Return the `file.py:Name` by which a command would name a class or a function."""
    file = getattr(inspect.getmodule(plugin), "__file__", "FILE.py")
    return f"{file}:{getattr(plugin, '__name__', 'NAME')}"


def find(kind: str, spec: str, base: type[_Plugin]) -> type[_Plugin]:
    """Return the subclass of `base` that `spec` names.

    That is a registered name, `file.py:Class` or `module:Class`. Raises InputError if there is no
    such class, and PluginError if its module fails while it is imported.
    """
    location, _, name = spec.rpartition(":")
    if spec.endswith(".py"):
        raise InputError(f"{spec} names no class. Write it as {spec}:ClassName.")
    if not location:
        entries = {name.casefold(): entry for name, entry in registered(kind).items()}
        if (entry := entries.get(spec.strip().casefold())) is None:
            raise InputError(
                f"There is no {kind} {spec!r}. {suggestion(spec, entries)} "
                "For one of your own, write path/to/file.py:Class or module:Class."
            )
        location, name = entry.module, entry.attr
    module = import_from(location, f"The {kind} {spec!r}", is_registered=":" not in spec)
    plugins = {
        key: value
        for key, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, base) and value is not base
    }
    if name not in plugins:
        remedy = suggestion(name, plugins) if plugins else f"Subclass desim.{base.__name__}."
        raise InputError(f"{location} has no {kind} class {name!r}. {remedy}")
    return plugins[name]


def find_function(kind: str, spec: str) -> Callable[..., Any]:
    """The function that `file.py:function` or `module:function` names."""
    location, _, name = spec.rpartition(":")
    if not location or spec.endswith(".py"):
        raise InputError(
            f"{spec} names no {kind}. Write path/to/file.py:function or module:function."
        )
    module = import_from(location, f"The {kind} {spec!r}")
    functions: dict[str, Callable[..., Any]] = {
        key: value for key, value in vars(module).items() if callable(value)
    }
    if name not in functions:
        raise InputError(f"{location} has no function {name!r}. {suggestion(name, functions)}")
    return functions[name]


def import_from(location: str, owner: str, *, is_registered: bool = False) -> types.ModuleType:
    """Import the `file.py` or the `module` of a plugin. Error messages start with `owner`."""
    is_file = location.endswith(".py")
    if is_file and not Path(location).is_file():
        raise InputError(f"{owner} can't be loaded: there is no file {location}.")
    try:
        if is_registered:
            return importlib.import_module(location)
        return load_file(Path(location)) if is_file else load_module(location)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{location}.".startswith(f"{error.name}."):
            raise InputError(
                f"{owner} can't be loaded: no module {location!r} is installed. "
                "For a file, write path/to/file.py:Class."
            ) from None
        if isinstance(error, ModuleNotFoundError) and error.name == "torch" and is_registered:
            require_extra("learn", "torch")
        raise PluginError.wrapping(error, f"{owner} failed while it was imported") from error
