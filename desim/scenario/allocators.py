"""Gives a name to each allocator that a program passes, so that a scenario stays plain data."""

import inspect
from collections.abc import Mapping
from typing import Any, TypeAlias, TypeGuard

from ..api.allocator import Allocator

Given: TypeAlias = type[Allocator] | Allocator
PREFIX = "<given>:"


def is_allocator(value: object) -> TypeGuard[Given]:
    """Whether `value` is a subclass of `Allocator`, or an instance of one."""
    return issubclass(value if isinstance(value, type) else type(value), Allocator)


def class_of(allocator: Given) -> type[Allocator]:
    return allocator if isinstance(allocator, type) else type(allocator)


def label_of(allocator: Given) -> str:
    """Return an allocator's class name, with an instance's options if they are plain values."""
    plugin = class_of(allocator)
    state = {} if allocator is plugin else vars(allocator)
    keywords = inspect.signature(plugin.__init__).parameters
    options = [
        f"{name.lstrip('_')}={value!r}"
        for name, value in state.items()
        if name.lstrip("_") in keywords and isinstance(value, int | float | str)
    ]
    return f"{plugin.__name__}({', '.join(options)})" if options else plugin.__name__


def with_names(table: Mapping[str, Any], given: dict[str, Given]) -> dict[str, Any]:
    """Return a copy of a document or of overrides, with a name in place of each allocator.

    The allocators are added to `given` under those names.
    """
    plain = dict(table)
    for key, value in table.items():
        if isinstance(value, dict) and str(key).casefold() != "scheduler_options":
            plain[key] = with_names(value, given)
        elif is_allocator(value) and _is_a_scenarios(str(key).casefold()):
            name = PREFIX + label_of(value)
            while given.setdefault(name, value) is not value:  # another has that label
                name += "'"
            plain[key] = name
    return plain


def _is_a_scenarios(key: str) -> bool:
    """Whether a dotted key is one of the scenario's `allocator` keys, and no plugin's option."""
    return key.rpartition(".")[2] == "allocator" and not key.startswith("scheduler_options.")
