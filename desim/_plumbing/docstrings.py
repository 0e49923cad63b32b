"""The docstrings of compiled classes, which mypyc leaves out."""

import ast
import sys
from pathlib import Path


class SourceDocstring:
    """As a class's `__doc__`, it parses the source only if somebody reads that."""

    def __get__(self, _: object, kind: type) -> str:
        return _from_source(kind)


def docstring_of(kind: type) -> str:
    """A class's docstring. If it was compiled away, it comes from the class's source."""
    is_gone = kind.__doc__ in ("", "mypyc filler docstring")
    return _from_source(kind) if is_gone else kind.__doc__ or ""


def _from_source(kind: type) -> str:
    package, _, module = kind.__module__.rpartition(".")
    for folder in getattr(sys.modules.get(package), "__path__", ()):
        if (source := Path(folder, f"{module}.py")).is_file():
            for node in ast.parse(source.read_bytes()).body:
                if isinstance(node, ast.ClassDef) and node.name == kind.__name__:
                    return ast.get_docstring(node) or ""
    return ""
