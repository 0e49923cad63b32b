"""The docstrings of compiled classes, which mypyc leaves out."""

import ast
import sys
from pathlib import Path


def docstring_of(kind: type) -> str:
    """A class's docstring. If it was compiled away, it comes from the class's source."""
    if kind.__doc__ not in ("", "mypyc filler docstring"):
        return kind.__doc__ or ""
    package, _, module = kind.__module__.rpartition(".")
    for folder in getattr(sys.modules.get(package), "__path__", ()):
        if (source := Path(folder, f"{module}.py")).is_file():
            for node in ast.parse(source.read_bytes()).body:
                if isinstance(node, ast.ClassDef) and node.name == kind.__name__:
                    return ast.get_docstring(node) or ""
    return ""
