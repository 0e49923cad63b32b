"""Which source files a plugin is made of."""

import ast
import sysconfig
from collections.abc import Iterator
from pathlib import Path


def is_installed(path: Path) -> bool:
    folders = (sysconfig.get_path(name) for name in ("purelib", "platlib", "stdlib"))
    return any(path.is_relative_to(folder) for folder in folders)


def source_files(path: Path, root: Path) -> list[Path]:
    """`path`, and all files under the import folder `root` that it imports, however indirectly."""
    # Beside an installed package lie all the other libraries, which are not the plugin.
    own = root / path.relative_to(root).parts[0] if is_installed(path) else root
    found = [path]
    for file in found:
        for module in _imported(file, root):
            for candidate in (module.parent / f"{module.name}.py", module / "__init__.py"):
                if candidate.is_relative_to(own) and candidate.is_file() and candidate not in found:
                    found.append(candidate)
    return found


def _imported(file: Path, root: Path) -> Iterator[Path]:
    try:
        tree = ast.parse(file.read_bytes())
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
