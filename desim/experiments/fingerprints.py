"""What a run's result depends on, so that a stored one is reused only while all of it stands."""

import hashlib
import importlib
import inspect
import json
import pickle
import re
import sys
from collections.abc import Iterable
from pathlib import Path

import cloudpickle
import numpy as np

from .. import __version__
from .._plumbing import plugins
from .._plumbing.errors import InputError
from .._plumbing.imports import is_installed, source_files
from ..api.allocator import Allocator
from ..engine.scheduler_specs import SchedulerSpec, name_of
from ..scenario import Scenario, Topology

_OUR_PACKAGES = ("desim", "desim.schedulers", "desim.topologies")


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:32]


class Fingerprints:
    """Reads each file once."""

    def __init__(self) -> None:
        self._digests: dict[Path, str] = {}
        self._sources: dict[type, list[Path]] = {}
        folders = {
            Path(importlib.import_module(name).__file__ or "").parent for name in _OUR_PACKAGES
        }
        own = sorted({path for folder in folders for path in folder.rglob("*.py")})
        self.desim = digest(__version__, np.__version__, sorted(self.of_files(own)))

    def of_files(self, paths: Iterable[Path]) -> list[str]:
        for path in (paths := list(paths)):
            if path not in self._digests:
                with path.open("rb") as file:
                    self._digests[path] = hashlib.file_digest(file, "sha256").hexdigest()
        return [self._digests[path] for path in paths]

    def scenario_plugins(self, scenario: Scenario) -> list[type]:
        allocators = filter(None, (scenario.sharing.allocator, scenario.servers.allocator))
        found: list[type] = [plugins.find("allocator", spec, Allocator) for spec in allocators]
        if scenario.topology.kind:
            found.append(plugins.find("topology", scenario.topology.kind, Topology))
        return found

    def sources(self, plugin: type) -> list[Path]:
        """The files that define a plugin and its bases, and the nearby files that they import."""
        if plugin not in self._sources:
            found: list[Path] = []
            for name in dict.fromkeys(base.__module__ for base in plugin.__mro__):
                file = Path(getattr(sys.modules.get(name), "__file__", None) or "").absolute()
                if file.suffix == ".py" and name.partition(".")[0] not in (
                    "desim",
                    "pydantic",
                    "__main__",
                ):
                    found += source_files(
                        file, file.parents[name.count(".") + (file.stem == "__init__")]
                    )
            self._sources[plugin] = found
        return self._sources[plugin]


def freeze(spec: SchedulerSpec) -> tuple[bytes, str]:
    """A class or an instance as bytes that any worker can load, and a digest of them.

    The user's own modules go into the bytes as they are in memory, which is also how they run.
    """
    home = inspect.getmodule(spec if isinstance(spec, type) else type(spec))
    folders = {Path.cwd(), Path(getattr(home, "__file__", None) or "_").absolute().parent}
    own = [
        module
        for name, module in list(sys.modules.items())
        if name.partition(".")[0] not in ("desim", "__main__", "__mp_main__")
        and inspect.ismodule(module)
        and (file := str(vars(module).get("__file__"))).endswith(".py")
        and file.startswith(tuple(map(str, folders)))
        and module.__name__ == name
        and not is_installed(Path(file))
    ]
    for module in own:
        cloudpickle.register_pickle_by_value(module)
    try:
        frozen: bytes = cloudpickle.dumps(spec)
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(
            f"{name_of(spec)} can't be copied for each run: {error}. Open files and the like in "
            "start(), or name it as file.py:Class."
        ) from None
    finally:
        for module in own:
            cloudpickle.unregister_pickle_by_value(module)
    # cloudpickle tags each class with a random id, which says nothing about its code.
    return frozen, hashlib.sha256(re.sub(rb"\x8c [0-9a-f]{32}", b"", frozen)).hexdigest()
