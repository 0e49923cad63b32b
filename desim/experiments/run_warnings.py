"""Passes on the warnings about schedulers that an experiment's runs have given."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .._plumbing.errors import SchedulerWarning


@contextmanager
def scheduler_warnings() -> Iterator[list[str]]:
    """Collects their distinct messages. Other warnings go their usual way."""
    messages: list[str] = []
    usual = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *where: Any, **more: Any) -> None:
        if not issubclass(category, SchedulerWarning):
            usual(message, category, *where, **more)
        elif str(message) not in messages:
            messages.append(str(message))

    with warnings.catch_warnings(action="always", category=SchedulerWarning):
        warnings.showwarning = show
        yield messages
