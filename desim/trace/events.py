"""The events table. The engine logs packed records, which become columns in bulk."""

import io
import struct

import numpy as np
import pyarrow as pa

from .._plumbing.arrays import Array
from ..api.tasks import Finished
from ..world.plant import Plant
from . import codes
from .arrow import Categories, numbers
from .codes import NONE

# `tag` is a part's tier or an outage's cause, and `value` is bits, a load or a priority.
_FIELDS = ["time_s", "kind", "task", "tag", "node", "to_node", "value"]
_RECORD = np.dtype({"names": _FIELDS, "formats": list("dhihiid")}, align=True)
_OPAQUE = np.dtype(f"V{_RECORD.itemsize}")  # NumPy copies these far faster than records
pack = struct.Struct("dhihiid").pack
"""One event, from its `_FIELDS` in order."""


def _kinds(*chosen: int) -> Array:
    return np.isin(np.arange(len(codes.KINDS)), chosen)


_HAS_BITS = _kinds(codes.ARRIVAL, codes.DECISION, codes.UPLINK, codes.HOP)
_HAS_LOAD = _kinds(codes.COMPUTE_START, codes.COMPUTE_END, codes.INTERRUPTION)
_HAS_PRIORITY = _kinds(codes.PRIORITY, codes.PROMOTION, codes.DEMOTION)
_HAS_CAUSE = _kinds(codes.INTERRUPTION, codes.LINK_DOWN)


class EventLog:
    def __init__(self, plant: Plant) -> None:
        self._first_device = plant.first_device
        self._nodes = Categories(plant.node_names)
        self._kinds, self._tiers = Categories(codes.KINDS), Categories(codes.TIERS)
        self._causes = Categories(codes.CAUSES)
        self._new = io.BytesIO()
        self.append = self._new.write  # with `pack`, the quickest way in
        self._arrivals: list[Array] = []
        self._held = np.empty(0, _RECORD)

    def add(self, *event: float) -> None:
        self.append(pack(*event))

    def note_arrivals(self, tasks: Finished) -> None:
        arrivals = np.empty(len(tasks), _RECORD)
        arrivals["time_s"], arrivals["value"] = tasks.arrival_s, tasks.size_bits
        arrivals["task"], arrivals["node"] = tasks.task, tasks.device + self._first_device
        arrivals["to_node"], arrivals["kind"], arrivals["tag"] = tasks.home, codes.ARRIVAL, NONE
        self._arrivals.append(arrivals)

    @property
    def worth_sorting(self) -> bool:
        """While a long task holds many events back, sorting less often keeps the cost linear."""
        return 2 * self._new.tell() >= self._held.nbytes

    def take(self, known_s: float) -> pa.RecordBatch:
        """The events before `known_s`, in order of time."""
        # Arrivals go first, so that each comes before the decision at the same instant.
        new = np.frombuffer(self._new.getvalue(), _RECORD, self._new.tell() // _RECORD.itemsize)
        records = np.concatenate([p.view(_OPAQUE) for p in (*self._arrivals, self._held, new)])
        self._arrivals.clear()
        self._new.seek(0)
        order = np.argsort(records.view(_RECORD)["time_s"], kind="stable")
        records = records.take(order).view(_RECORD)
        due = np.searchsorted(records["time_s"], known_s)
        self._held = records[due:].copy()
        return self._batch(records[:due])

    def _batch(self, records: Array) -> pa.RecordBatch:
        kind, tag, task = (np.ascontiguousarray(records[name]) for name in ("kind", "tag", "task"))
        value, has_cause = np.ascontiguousarray(records["value"]), _HAS_CAUSE[kind]
        columns = {
            "time_s": numbers(records["time_s"]),
            "kind": self._kinds(kind),
            "task": numbers(task.astype(np.int64), task >= 0),
            "part": self._tiers(np.where(has_cause, NONE, tag)),
            "node": self._nodes(records["node"]),
            "to_node": self._nodes(records["to_node"]),
            "bits": numbers(value, _HAS_BITS[kind]),
            "load": numbers(value, _HAS_LOAD[kind]),
            "priority": numbers(value, _HAS_PRIORITY[kind]),
            "cause": self._causes(np.where(has_cause, tag, NONE)),
        }
        return pa.RecordBatch.from_arrays(list(columns.values()), list(columns))
