"""Rows that depend only on a task's home and on which servers and links are up."""

from collections.abc import Callable, Hashable

import numpy as np

from .._plumbing.arrays import Array, Ints
from ..api.system import SystemView
from ..api.tasks import Tasks

_SERVERS_FOR_EACH_TASK = 16  # with more, a table for all homes would cost more than it saves


def by_home(
    tasks: Tasks, system: SystemView, key: Hashable, rows: Callable[[Ints], Array]
) -> Array:
    """Return `rows(tasks.home)`, where `rows` gives a row for each of the servers that it is given.

    If that pays, the rows of all servers are kept under `key`, as by `system.remember`. So they
    must depend on nothing but the hardware and on what is up.
    """
    servers = len(system.cpu_hz)
    if servers > _SERVERS_FOR_EACH_TASK * len(tasks):
        return rows(tasks.home)
    table = system.remember(key, lambda: rows(np.arange(servers)))
    return table.take(tasks.home, axis=0)
