"""Every public name has a docstring of its own, and so has each public method and property."""

import ast
import importlib
import inspect
from functools import cache
from pathlib import Path

import pytest


@cache
def definitions(module):
    """From the source, since compiling drops docstrings and a dataclass makes one up."""
    package, _, name = module.rpartition(".")  # a compiled module's own __file__ is wrong
    path = Path(importlib.import_module(package).__path__[0], name)
    source = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    return {getattr(node, "name", None): node for node in ast.parse(source.read_bytes()).body}


def undocumented(value):
    """It and its bases in desim, and their members. An override needs a docstring too."""
    for own in getattr(value, "__mro__", [value]):
        if own.__module__.startswith("desim."):
            node = definitions(own.__module__)[own.__name__]
            members = node.body if isinstance(node, ast.ClassDef) else []
            if not ast.get_docstring(node):
                yield own.__name__
            for member in members:
                is_public = isinstance(member, ast.FunctionDef) and not member.name.startswith("_")
                if is_public and not ast.get_docstring(member):
                    yield f"{own.__name__}.{member.name}"


@pytest.mark.parametrize("name", ["desim", "desim.views", "desim.plots", "desim.model"])
def test_public_names_have_docstrings(name):
    module = importlib.import_module(name)
    names = getattr(module, "__all__", [own for own in vars(module) if not own.startswith("_")])
    values = [getattr(module, own) for own in names]
    values = [own for own in values if inspect.isclass(own) or inspect.isroutine(own)]
    assert len(values) > 5
    assert sorted({missing for value in values for missing in undocumented(value)}) == []
