"""Finds the source files that a plugin is made of, without running any of them."""

import ast
import sysconfig
from collections.abc import Iterator
from importlib.machinery import all_suffixes
from importlib.util import find_spec
from pathlib import Path

_INSTALLED = {sysconfig.get_path(name) for name in ("purelib", "platlib", "stdlib")}


def is_installed(path: Path) -> bool:
    """Whether a file belongs to Python or to an installed library, and so is not the user's own."""
    return "site-packages" in path.parts or any(map(path.is_relative_to, _INSTALLED))


def module_file(name: str) -> tuple[Path, Path] | None:
    """Return a module's file and the folder that it is imported from, without importing it.

    Returns None for desim's own modules, and for those that can't be found.
    """
    steps = name.split(".")
    try:
        spec = None if steps[0] == "desim" else find_spec(steps[0])
    except (ImportError, ValueError):
        return None
    for place in (spec.submodule_search_locations or [spec.origin or ""]) if spec else ():
        root = Path(place).absolute().parent
        for file in _files_of(root.joinpath(*steps)):
            return file, root
    return None


def source_files(path: Path, root: Path) -> list[Path]:
    """Return `path`, and all files under the folder `root` that it imports, however indirectly."""
    return list(dict.fromkeys([path, *imported_files(path, root)]))


def imported_files(path: Path, root: Path) -> list[Path]:
    """Return the files under `root` that `path` imports, however indirectly.

    `path` itself is among them only if one of the others imports it.
    """
    # Beside an installed package lie all the other libraries, which are not the plugin.
    own = root / path.relative_to(root).parts[0] if is_installed(path) else root
    found, seen = [path], set()
    for file in found:
        for module in _imported(file, root):
            for candidate in _files_of(module):
                if candidate.is_relative_to(own) and candidate != file and candidate not in seen:
                    seen.add(candidate)
                    found.append(candidate)
    return found[1:]


def _files_of(module: Path) -> Iterator[Path]:
    """Yield a module's source, and any extension that was compiled from it."""
    for stem in (module, module / "__init__"):
        files = (stem.parent / f"{stem.name}{suffix}" for suffix in all_suffixes())
        yield from filter(Path.is_file, files)


def _imported(file: Path, root: Path) -> Iterator[Path]:
    """Yield the paths, without suffixes, of all modules that importing `file` may run."""
    yield file.parent / file.name.partition(".")[0]  # its compiled form, or its source
    yield from (folder for folder in file.parents if folder.parent.is_relative_to(root))
    try:
        tree = ast.parse(file.read_bytes() if file.suffix == ".py" else "")
    except (SyntaxError, ValueError):
        return  # importing it will say what is wrong
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            folder, names = root, [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            folder = file.parents[node.level - 1] if node.level else root
            names = [f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names]
        else:
            continue
        for steps in (name.split(".") for name in names if not f"{name}.".startswith("desim.")):
            yield from (folder.joinpath(*steps[:depth]) for depth in range(1, len(steps) + 1))
