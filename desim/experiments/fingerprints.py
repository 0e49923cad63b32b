"""What a run's result depends on, so that a stored one is reused only while all of it stands."""

import hashlib
import importlib
import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np

from .. import __version__
from .._plumbing.imports import module_file, source_files

_OUR_PACKAGES = ("desim", "desim.schedulers", "desim.topologies", "desim.scenarios")


def digest(*parts: object) -> str:
    """Hash plain data. The order of keys counts, as that of classes and stages does in a run."""
    return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()[:32]


def installation() -> str:
    """Describe this process's desim and NumPy. Whether desim is compiled makes no difference."""
    return f"desim {__version__} (source {_own_source()[:12]}) with NumPy {np.__version__}"


@cache  # a later edit doesn't change what this process runs
def _own_source() -> str:
    folders = {Path(importlib.import_module(name).__file__ or "").parent for name in _OUR_PACKAGES}
    kinds = ("*.py", "policy.*")
    files = {path for folder in folders for kind in kinds for path in folder.rglob(kind)}
    return digest(sorted(Fingerprints().of_files(files)))


class Fingerprints:
    """Hashes files, folders and modules, and reads each of them only once."""

    def __init__(self) -> None:
        self._digests: dict[Path, str] = {}
        self._sources: dict[str, list[Path]] = {}

    def of_files(self, paths: Iterable[Path]) -> list[str]:
        for path in (paths := list(paths)):
            if path not in self._digests:
                with path.open("rb") as file:
                    self._digests[path] = hashlib.file_digest(file, "sha256").hexdigest()
        return [self._digests[path] for path in paths]

    def of_folder(self, folder: Path) -> str:
        """Hash the names, sizes and times of a folder's files, since a run may read few of them."""
        if folder not in self._digests:
            files = [(path, path.stat()) for path in sorted(folder.rglob("*")) if path.is_file()]
            self._digests[folder] = digest([(p, s.st_size, s.st_mtime_ns) for p, s in files])
        return self._digests[folder]

    def of_module(self, name: str) -> str:
        """Hash a module by its source alone, which is the same on every platform."""
        return digest(self.of_files(path for path in self.sources(name) if path.suffix == ".py"))

    def sources(self, module: str) -> list[Path]:
        """A module's file, and the nearby files that it imports."""
        if module not in self._sources:
            found = module_file(module)
            self._sources[module] = source_files(*found) if found else []
        return self._sources[module]
