"""Whether the engine is compiled in this process, and what to tell a user if it isn't."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

from .._plumbing.errors import UncompiledWarning

_TASKS_IN_A_LONG_RUN = 50_000  # a second or more without compiling
_INSTALL = "run `pip install .` in the desim checkout, without -e, with a C compiler at hand"
_tasks_so_far, _has_warned = 0, False


@cache
def is_compiled() -> bool:
    return _has_extension(Path(__file__).parent.parent)


def status() -> str:
    """In a few words: whether the engine is compiled, and if not, how to get one that is."""
    if is_compiled():
        return "compiled"
    if _is_hiding_a_compiled_copy():
        return (
            "uncompiled, because Python was started in the checkout, whose source hides the "
            "compiled desim that is installed. Start it in another folder, or with python -P"
        )
    return f"uncompiled. For one that is over ten times as fast, {_INSTALL}"


def warn_if_slow(tasks: int) -> None:
    """Count a run's tasks. Warn once, when they are many or could as well have been fast."""
    global _tasks_so_far, _has_warned
    _tasks_so_far += tasks
    if _has_warned or is_compiled():
        return
    if _tasks_so_far >= _TASKS_IN_A_LONG_RUN or _is_hiding_a_compiled_copy():
        _has_warned = True
        warnings.warn(f"The engine is {status()}.", UncompiledWarning, stacklevel=3)


@contextmanager
def uncounted() -> Iterator[None]:
    """For an experiment's runs, whose warnings aren't shown. It counts their tasks itself."""
    global _tasks_so_far, _has_warned
    before = _tasks_so_far, _has_warned
    try:
        yield
    finally:
        _tasks_so_far, _has_warned = before


@cache
def _is_hiding_a_compiled_copy() -> bool:
    return any(_has_extension(Path(folder, "desim")) for folder in sys.path)


def _has_extension(package: Path) -> bool:
    return any((package / f"engine/core/task{suffix}").is_file() for suffix in EXTENSION_SUFFIXES)
