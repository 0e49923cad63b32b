"""Finds a plugin class from a registered name, `file.py:Class` or `module:Class`."""

import hashlib
import importlib
import sys
import types
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import TypeVar

from .errors import DesimError, InputError, PluginError, suggestion
from .imports import source_files

_Plugin = TypeVar("_Plugin")
GROUPS = {"scheduler": "schedulers", "allocator": "allocators", "topology": "topologies"}


@cache
def registered(kind: str) -> dict[str, EntryPoint]:
    """The installed plugins of one kind: "scheduler", "allocator" or "topology"."""
    return {entry.name: entry for entry in entry_points(group=f"desim.{GROUPS[kind]}")}


def description(kind: str, name: str) -> str:
    """The first line of a registered plugin's docstring, or why it can't be loaded."""
    try:
        return (find(kind, name, object).__doc__ or "").partition("\n")[0]
    except DesimError as error:
        return f"({str(error).splitlines()[0]})"


def source_file(spec: str) -> Path | None:
    """The file of a `file.py:Class` spec, or None for any other spec."""
    location = spec.rpartition(":")[0]
    return Path(location) if location.endswith(".py") else None


def find(kind: str, spec: str, base: type[_Plugin]) -> type[_Plugin]:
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
    module = _import(location, f"The {kind} {spec!r}")
    plugins = {
        key: value
        for key, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, base) and value is not base
    }
    if name not in plugins:
        remedy = suggestion(name, plugins) if plugins else f"Subclass desim.{base.__name__}."
        raise InputError(f"{location} has no {kind} class {name!r}. {remedy}")
    return plugins[name]


def _import(location: str, owner: str) -> types.ModuleType:
    is_file = location.endswith(".py")
    if is_file and not Path(location).is_file():
        raise InputError(f"{owner} can't be loaded: there is no file {location}.")
    try:
        return _run_file(Path(location)) if is_file else importlib.import_module(location)
    except InputError:
        raise
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and f"{location}.".startswith(f"{error.name}."):
            raise InputError(
                f"{owner} can't be loaded: no module {location!r} is installed. "
                "For a file, write path/to/file.py:Class."
            ) from None
        raise PluginError.wrapping(error, f"{owner} failed while it was imported") from error


def _run_file(path: Path) -> types.ModuleType:
    # Named for all of its text: after any edit it is read again, and no name clashes with another.
    folder = path.absolute().parent
    files = source_files(path.absolute(), folder)
    text = b"".join(bytes(file) + file.read_bytes() for file in files)
    name = f"desim_plugin_{hashlib.sha256(text).hexdigest()[:16]}"
    if name not in sys.modules:
        module = sys.modules[name] = types.ModuleType(name)
        module.__file__ = str(path.absolute())
        helpers = {file.relative_to(folder).parts[0].removesuffix(".py") for file in files[1:]}
        try:
            with _importing_afresh(helpers, folder):
                exec(compile(path.read_bytes(), path, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


@contextmanager
def _importing_afresh(helpers: set[str], folder: Path) -> Iterator[None]:
    """A plugin gets the files beside it as they are now, whoever else has imported those names."""

    def take_out() -> dict[str, types.ModuleType]:
        names = [name for name in sys.modules if name.partition(".")[0] in helpers]
        return {name: sys.modules.pop(name) for name in names}

    earlier, kept_bytecode = take_out(), sys.dont_write_bytecode
    sys.path.insert(0, str(folder))
    sys.dont_write_bytecode = True  # cached bytecode can't tell edits within one second apart
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.dont_write_bytecode = kept_bytecode
        sys.path.remove(str(folder))
        sys.path += [str(folder)] * (str(folder) not in sys.path)  # for imports within functions
        take_out()
        sys.modules.update(earlier)
