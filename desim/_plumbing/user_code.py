"""Loads the user's own files as they are now: once within a run, and afresh for the next one."""

import hashlib
import importlib
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType

from .imports import imported_files, is_installed, module_file

Modules = dict[Path, ModuleType]  # by their resolved files


class _Loader(SourceFileLoader):
    """Runs a file's source, unless `modules` has that file already under any name."""

    def __init__(self, name: str, path: str, modules: Modules) -> None:
        super().__init__(name, path)
        self._modules = modules

    def exec_module(self, module: ModuleType) -> None:
        file = Path(self.path).resolve()
        sys.modules[self.name] = self._modules.setdefault(file, module)
        if self._modules[file] is module:
            try:  # cached bytecode can't tell edits within one second apart
                exec(self.source_to_code(file.read_bytes(), self.path), vars(module))
            except BaseException:
                del self._modules[file]
                raise


class _Imports:
    """An import finder for the files that plugins import from beside themselves.

    It takes over a name in `claim`, and `close` gives all names back to their earlier modules.
    """

    def __init__(self, modules: Modules, *, isolated: bool = False, borrows: bool = False) -> None:
        self.modules, self.isolated, self._borrows = modules, isolated, borrows
        self._folders: dict[str, Path] = {}
        self._displaced: dict[str, ModuleType] = {}

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        folder = self._folders.get(name.partition(".")[0])
        spec = PathFinder.find_spec(name, path or [str(folder)]) if folder else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path, self.modules)
        return spec

    def claim(self, files: list[Path], folder: Path) -> None:
        """Make these files' names mean them, even if others were imported under those names."""
        if self._borrows:  # only now, since most runs name no file
            self._borrows = False
            self.modules |= imported_by_the_program()
        for name in {file.relative_to(folder).parts[0].partition(".")[0] for file in files}:
            if self._folders.get(name) != folder:
                earlier = _take_out(name)
                self._displaced |= {} if name in self._folders else earlier
                self._folders[name] = folder
        if self not in sys.meta_path:
            sys.meta_path.insert(0, self)
        importlib.invalidate_caches()

    def close(self) -> None:
        if self in sys.meta_path:
            sys.meta_path.remove(self)
        for name in self._folders:
            _take_out(name)
        sys.modules.update(self._displaced)


def _take_out(package: str) -> dict[str, ModuleType]:
    names = [name for name in list(sys.modules) if name.partition(".")[0] == package]
    return {name: sys.modules.pop(name) for name in names}


_of_this_run: ContextVar[_Imports | None] = ContextVar("imports", default=None)
_between_runs: Modules = {}
_texts: dict[Path, bytes] = {}  # from which those were made
_loading = threading.RLock()


@contextmanager
def one_run(
    scheduler: object = None, *, isolated: bool = False, given: Mapping[Path, ModuleType] = {}
) -> Iterator[None]:
    """Within this, each of the user's files is one module, with no state from an earlier run.

    A `scheduler` that the program has imported itself brings the program's modules along, so
    that it shares them with the plugins that the scenario names. So do the modules `given`.
    An `isolated` run reads even a `module:Name` afresh. A run within a run is part of it.
    """
    if _of_this_run.get() and not isolated:
        yield
        return
    plugin = scheduler if isinstance(scheduler, type) else type(scheduler)
    home = scheduler.rpartition(":")[0] if isinstance(scheduler, str) else plugin.__module__
    is_imported = home in sys.modules and home.partition(".")[0] not in ("desim", "builtins")
    imports = _Imports(dict(given), isolated=isolated, borrows=is_imported)
    token = _of_this_run.set(imports)
    try:
        yield
    finally:
        _of_this_run.reset(token)
        imports.close()


def imported_by_the_program() -> Modules:
    """Return the user's own modules that this process has imported, by their files."""
    return {
        Path(file).resolve(): module
        for name, module in list(sys.modules.items())
        if isinstance(module, ModuleType)
        and not name.startswith(("desim.", "desim_plugin_"))
        and (file := str(vars(module).get("__file__"))).endswith(".py")
        and not is_installed(Path(file))
    }


def load_file(path: Path) -> ModuleType:
    """Run a plugin's file as a module, or return the module that this run has made of it."""
    file = path.absolute()
    name = f"desim_plugin_{hashlib.sha256(bytes(file)).hexdigest()[:16]}"  # it clashes with none
    with _importing(file, file.parent) as imports:
        if str(file.parent) not in sys.path:
            sys.path.append(str(file.parent))  # for imports that the source doesn't spell out
        module = ModuleType(name)
        module.__file__ = str(file)
        _Loader(name, str(path), imports.modules).exec_module(module)
        return sys.modules[name]


def load_module(name: str) -> ModuleType:
    """Import a plugin's module. The user's own is loaded as `load_file` loads a file.

    An installed one stays as it is. So does one that the program has imported and may have set up,
    unless the run is isolated.
    """
    run, found = _of_this_run.get(), module_file(name)
    if not found or is_installed(found[0]) or (name in sys.modules and not (run and run.isolated)):
        return importlib.import_module(name)
    with _importing(*found) as imports:
        imports.claim([found[0]], found[1])
        return importlib.import_module(name)


@contextmanager
def _importing(file: Path, folder: Path) -> Iterator[_Imports]:
    """Provide the imports of this run. Between runs, modules are kept until one is edited."""
    with _loading:
        helpers, run = imported_files(file, folder), _of_this_run.get()
        if not run:
            texts = {path: path.read_bytes() for path in (file, *helpers)}
            if any(_texts.get(path, text) != text for path, text in texts.items()):
                _between_runs.clear()
            _texts.update(texts)
        imports = run or _Imports(_between_runs)
        imports.claim(helpers, folder)
        try:
            yield imports
        finally:
            if not run:
                imports.close()
