"""The errors that desim raises on purpose. The command line shows them without a traceback."""

import difflib
import importlib.util
import os
import traceback
import warnings
from collections.abc import Iterable
from pathlib import Path


class DesimError(Exception):
    """The base class of every error that desim raises on purpose.

    Its message is written for the user, so the command line shows it without a traceback.
    """


class InputError(DesimError, ValueError):
    """A scenario, a data file, an option or a plugin's answer can't be used.

    The message names the file or the key, the value and the remedy. It is also a `ValueError`.
    """


class PluginError(DesimError):
    """A user's plugin, process or metric raised an exception.

    The message holds the traceback from the user's own code on, and `__cause__` is the exception.
    """

    @classmethod
    def wrapping(cls, error: BaseException, what: str) -> "PluginError":
        """Return an error that says `what` went wrong, followed by the traceback of `error`.

        The frames of desim that led to the plugin are left out.
        """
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
    """A scheduler asked for something that it didn't get, and the run went on without it.

    An experiment collects these warnings from its runs, and gives them again at its end.
    """


class TrainingWarning(SchedulerWarning):
    """A training has ended with a policy that is of no use."""


class OverloadWarning(DesimWarning):
    """Work arrived faster than it was done, so the delays depend on the length of the run.

    The summary of such a run has `overloaded` set.
    """


class UncompiledWarning(DesimWarning):
    """The results are the same as the compiled engine's, but they came far more slowly."""


def warn(message: str) -> None:
    """Tell the user of something that doesn't stop the work, with a `DesimWarning`."""
    warnings.warn(message, DesimWarning, stacklevel=3)


def require_extra(extra: str, *modules: str) -> None:
    """Raise InputError, with the command that installs `extra`, if one of `modules` is missing."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise InputError(
                f"This needs {module}, which is not installed. "
                f'Install it from the desim checkout: pip install ".[{extra}]"'
            )


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return a sentence that helps with the unknown name `word`.

    It asks whether the nearest of the `known` names was meant. If none is near, it lists the first
    twenty of them.
    """
    names = {name.casefold(): name for name in known if name != word}
    if nearest := difflib.get_close_matches(word.casefold(), names, n=1):
        return f"Did you mean {names[nearest[0]]!r}?"
    listed = list(names.values())
    return f"Use one of: {', '.join(listed[:20])}{', ...' if len(listed) > 20 else '.'}"
