"""Reads a field of many unfinished tasks as one array."""

from collections.abc import Callable
from typing import Final

import numpy as np
from librt.vecs import vec
from mypy_extensions import i64

from ..._plumbing.arrays import Array, Bools, Floats, Ints
from ...trace.codes import STAGE_SHIFT
from .stage import cycles_after
from .task import Task

_Readers = dict[str, Callable[[list[Task]], object]]

# A reader for each field, because a compiled loop is twenty times as fast as `getattr`.
_INTEGERS: Final[_Readers] = {
    "id": lambda tasks: vec[i64]([task.id for task in tasks]),
    "task_class": lambda tasks: vec[i64]([task.rules.task_class for task in tasks]),
    "device": lambda tasks: vec[i64]([task.device for task in tasks]),
    "home": lambda tasks: vec[i64]([task.home for task in tasks]),
    "kind": lambda tasks: vec[i64]([task.rules.kind for task in tasks]),
    "stage": lambda tasks: vec[i64]([(task.tag >> STAGE_SHIFT) - 1 for task in tasks]),
    "gateway": lambda tasks: vec[i64]([task.gateway for task in tasks]),
    "queue": lambda tasks: vec[i64]([task.queue for task in tasks]),
}
_FLOATS: Final[_Readers] = {
    "arrival_s": lambda tasks: vec[float]([task.arrival_s for task in tasks]),
    "size_bits": lambda tasks: vec[float]([task.size_bits for task in tasks]),
    "cycles": lambda tasks: vec[float]([task.cycles for task in tasks]),
    "cycles_after": lambda tasks: vec[float]([cycles_after(task) for task in tasks]),
    "deadline_s": lambda tasks: vec[float]([task.deadline_s for task in tasks]),
    "result_bits": lambda tasks: vec[float]([task.result_bits for task in tasks]),
    "uplink_bps": lambda tasks: vec[float]([task.uplink_bps for task in tasks]),
    "gain": lambda tasks: vec[float]([task.gain for task in tasks]),
    "first_priority": lambda tasks: vec[float]([task.first_priority for task in tasks]),
    "priority": lambda tasks: vec[float]([task.priority for task in tasks]),
}
_from_buffer: Final[Callable[..., Array]] = np.frombuffer
_INT64: Final = np.dtype(np.int64)


def column(tasks: list[Task], name: str) -> Array:
    """A read-only array."""
    if name in _INTEGERS:
        return integers(_INTEGERS[name](tasks))
    if name in _FLOATS:
        return floats(_FLOATS[name](tasks))
    assert name == "splittable"
    return flags(vec[bool]([task.splittable for task in tasks]))


# Each of these is a read-only view of a `vec` of that type.


def floats(values: object) -> Floats:
    return _from_buffer(values)


def integers(values: object) -> Ints:
    return _from_buffer(values, _INT64)


def flags(values: object) -> Bools:
    return _from_buffer(values, bool)
