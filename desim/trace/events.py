"""The events table, made in bulk from the columns of the engine's log."""

import numpy as np
import pyarrow as pa

from .._plumbing.arrays import Array, Columns
from ..world.plant import Plant
from . import codes
from .arrow import Categories, numbers
from .codes import NONE


def kind_flags(*chosen: int) -> Array:
    """For each kind of event, whether it is one of these."""
    flags = np.zeros(len(codes.KINDS), bool)
    flags[list(chosen)] = True
    return flags


_TIER_MASK = (1 << codes.STAGE_SHIFT) - 1
_HAS_BITS = kind_flags(
    codes.ARRIVAL,
    codes.DECISION,
    codes.UPLINK,
    codes.HOP,
    codes.RESULT,
    codes.DOWNLINK,
    codes.MIGRATE,
)
_HAS_LOAD = kind_flags(codes.COMPUTE_START, codes.COMPUTE_END, codes.INTERRUPTION)
_HAS_PRIORITY = kind_flags(codes.PRIORITY, codes.PROMOTION, codes.DEMOTION)
_HAS_CAPACITY = kind_flags(codes.NEW_CPU, codes.NEW_RATE)
_HAS_CAUSE = kind_flags(codes.INTERRUPTION, codes.LINK_DOWN)


class EventTable:
    def __init__(self, plant: Plant, stage_names: tuple[str, ...]) -> None:
        self._stages = Categories(stage_names) if stage_names else None
        self._nodes = Categories(plant.node_names)
        self._kinds, self._tiers = Categories(codes.KINDS), Categories(codes.TIERS)
        self._causes = Categories(codes.CAUSES)

    def batch(self, log: Columns) -> pa.RecordBatch:
        """The log goes on to overwrite its columns, so the batch shares nothing with them."""
        kind, packed = log["kind"], log["tag"]
        tag = (((packed + 1) & _TIER_MASK) - 1 if self._stages else packed).astype(np.int8)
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
        if self._stages:
            source, rest = np.divmod(packed + 1, 1 << codes.SOURCE_SHIFT)
            columns["stage"] = self._stages((rest >> codes.STAGE_SHIFT) - 1)
            columns["from_stage"] = self._stages(source - 1)
        return pa.RecordBatch.from_arrays(list(columns.values()), list(columns))
