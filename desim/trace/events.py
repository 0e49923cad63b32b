"""The events table, made in bulk from the columns of the engine's log."""

import numpy as np
import pyarrow as pa

from .._plumbing.arrays import Array, Columns
from ..world.plant import Plant
from . import codes
from .arrow import Categories, numbers
from .codes import NONE


def _kinds(*chosen: int) -> Array:
    return np.isin(np.arange(len(codes.KINDS)), chosen)


_HAS_BITS = _kinds(
    codes.ARRIVAL, codes.DECISION, codes.UPLINK, codes.HOP, codes.RESULT, codes.DOWNLINK
)
_HAS_LOAD = _kinds(codes.COMPUTE_START, codes.COMPUTE_END, codes.INTERRUPTION)
_HAS_PRIORITY = _kinds(codes.PRIORITY, codes.PROMOTION, codes.DEMOTION)
_HAS_CAPACITY = _kinds(codes.NEW_CPU, codes.NEW_RATE)
_HAS_CAUSE = _kinds(codes.INTERRUPTION, codes.LINK_DOWN)


class EventTable:
    def __init__(self, plant: Plant) -> None:
        self._nodes = Categories(plant.node_names)
        self._kinds, self._tiers = Categories(codes.KINDS), Categories(codes.TIERS)
        self._causes = Categories(codes.CAUSES)

    def batch(self, log: Columns) -> pa.RecordBatch:
        """The log goes on to overwrite its columns, so the batch shares nothing with them."""
        kind, tag = log["kind"], log["tag"].astype(np.int8)
        task, value, has_cause = log["task"].copy(), log["value"].copy(), _HAS_CAUSE.take(kind)
        columns = {
            "time_s": numbers(log["time_s"].copy()),
            "kind": self._kinds(kind),
            "task": numbers(task, task >= 0),
            "part": self._tiers(np.where(has_cause, NONE, tag)),
            "node": self._nodes(log["node"]),
            "to_node": self._nodes(log["to_node"]),
            "bits": numbers(value, _HAS_BITS.take(kind)),
            "load": numbers(value, _HAS_LOAD.take(kind)),
            "priority": numbers(value, _HAS_PRIORITY.take(kind)),
            "cause": self._causes(np.where(has_cause, tag, NONE)),
            "capacity": numbers(value, _HAS_CAPACITY.take(kind)),
        }
        return pa.RecordBatch.from_arrays(list(columns.values()), list(columns))
