"""The errors that desim raises on purpose. The command line shows them without a traceback."""

import difflib
import importlib.util
import os
import traceback
import warnings
from collections.abc import Iterable
from pathlib import Path


class DesimError(Exception):
    """The base of every error whose message is written for the user."""


class InputError(DesimError, ValueError):
    """A scenario, a data file, an option or a plugin's answer can't be used."""


class PluginError(DesimError):
    """A plugin raised an exception, which is this one's cause."""

    @classmethod
    def wrapping(cls, error: BaseException, what: str) -> "PluginError":
        """Say `what` went wrong, followed by the traceback from the plugin's first frame on."""
        report = traceback.TracebackException.from_exception(error)
        # A compiled frame's path starts at the package.
        ours = (str(Path(__file__).parents[1] / "_")[:-1], "<frozen", os.path.join("desim", ""))
        while report.stack and report.stack[0].filename.startswith(ours):
            del report.stack[0]
        return cls(f"{what}:\n{''.join(report.format()).rstrip()}")


class DesimWarning(UserWarning):
    """The run goes on, but may not be the one that the user has in mind."""


class PolicyWarning(DesimWarning):
    """A learned policy runs on a scenario that it wasn't trained for."""


class SchedulerWarning(DesimWarning):
    """A scheduler didn't get what it asked for. An experiment passes this on from its runs."""


class TrainingWarning(SchedulerWarning):
    """A training has ended with a policy that is of no use."""


class OverloadWarning(DesimWarning):
    """Work arrived faster than it was done, so delays depend on the length of the run."""


class UncompiledWarning(DesimWarning):
    """The results are the same as the compiled engine's, but they came far more slowly."""


def warn(message: str) -> None:
    """Tell the user of something that doesn't stop the work, with a `DesimWarning`."""
    warnings.warn(message, DesimWarning, stacklevel=3)


def require_extra(extra: str, *modules: str) -> None:
    """Say how to install an optional library, before its import fails with less help."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise InputError(
                f"This needs {module}, which is not installed. "
                f'Install it from the desim checkout: pip install ".[{extra}]"'
            )


def suggestion(word: str, known: Iterable[str]) -> str:
    """The remedy for an unknown name: the nearest known one, or else the first few."""
    names = {name.casefold(): name for name in known if name != word}
    if nearest := difflib.get_close_matches(word.casefold(), names, n=1):
        return f"Did you mean {names[nearest[0]]!r}?"
    listed = list(names.values())
    return f"Use one of: {', '.join(listed[:20])}{', ...' if len(listed) > 20 else '.'}"
