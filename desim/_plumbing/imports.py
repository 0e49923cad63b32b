"""Which source files a plugin is made of."""

import ast
import sysconfig
from collections.abc import Iterator
from importlib.machinery import all_suffixes
from importlib.util import find_spec
from pathlib import Path

_INSTALLED = {sysconfig.get_path(name) for name in ("purelib", "platlib", "stdlib")}


def is_installed(path: Path) -> bool:
    return "site-packages" in path.parts or any(map(path.is_relative_to, _INSTALLED))


def module_file(name: str) -> tuple[Path, Path] | None:
    """The file of a module that isn't desim's, and its import folder. Nothing is imported."""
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
    """`path`, and all files under the import folder `root` that it imports, however indirectly."""
    return list(dict.fromkeys([path, *imported_files(path, root)]))


def imported_files(path: Path, root: Path) -> list[Path]:
    """What `source_files` adds to `path`. That is among them if one of the others imports it."""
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
    """Its source, and the extension that may have been compiled from that."""
    for stem in (module, module / "__init__"):
        files = (stem.parent / f"{stem.name}{suffix}" for suffix in all_suffixes())
        yield from filter(Path.is_file, files)


def _imported(file: Path, root: Path) -> Iterator[Path]:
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
