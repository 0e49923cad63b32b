"""What a run's result depends on, so that a stored one is reused only while all of it stands."""

import ast
import hashlib
import importlib
import inspect
import json
import re
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path

import cloudpickle
import numpy as np

from .. import __version__, plugins
from ..allocator import Allocator
from ..scenario import Scenario, Topology
from ..scheduler import SchedulerSpec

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
            found: dict[Path, None] = {}
            for base in plugin.__mro__:
                file = getattr(sys.modules.get(base.__module__), "__file__", None)
                if file and base.__module__.partition(".")[0] not in (
                    "desim",
                    "pydantic",
                    "__main__",
                ):
                    _add_with_imports(Path(file).absolute(), base.__module__.count("."), found)
            self._sources[plugin] = list(found)
        return self._sources[plugin]


def _add_with_imports(path: Path, depth: int, found: dict[Path, None]) -> None:
    if path in found or path.suffix != ".py" or not path.is_file():
        return
    found[path] = None
    root = path.parents[min(depth + (path.stem == "__init__"), len(path.parents) - 1)]
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            folder, names = root, [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            folder, module = path.parents[node.level - 1] if node.level else root, node.module or ""
            names = [module, *(f"{module}.{alias.name}" for alias in node.names)]
        else:
            continue
        for name in names:
            target = folder.joinpath(*name.split("."))
            # Beside an installed package lie all the other libraries, which are not the plugin.
            if name.partition(".")[0] == "desim" or (
                is_installed(path)
                and not target.is_relative_to(root / path.relative_to(root).parts[0])
            ):
                continue
            for file in (target.parent / f"{target.name}.py", target / "__init__.py"):
                if file.is_relative_to(root):
                    _add_with_imports(
                        file,
                        len(file.relative_to(root).parts) - 1 - (file.stem == "__init__"),
                        found,
                    )


def is_installed(path: Path) -> bool:
    return any(
        path.is_relative_to(sysconfig.get_path(name)) for name in ("purelib", "platlib", "stdlib")
    )


def freeze(spec: SchedulerSpec) -> tuple[bytes, str]:
    """A class or an instance as bytes that any worker can load, and a digest of them."""
    module = inspect.getmodule(spec if isinstance(spec, type) else type(spec))
    file = getattr(module, "__file__", None)
    by_value = (
        module
        and file
        and not is_installed(Path(file))
        and not module.__name__.startswith("desim.")
    )
    if by_value:
        cloudpickle.register_pickle_by_value(module)
    try:
        frozen: bytes = cloudpickle.dumps(spec)
    finally:
        if by_value:
            cloudpickle.unregister_pickle_by_value(module)
    # cloudpickle tags each class with a random id, which says nothing about its code.
    return frozen, hashlib.sha256(re.sub(rb"\x8c [0-9a-f]{32}", b"", frozen)).hexdigest()
