"""The tasks of a run, drawn in blocks of whole slots. No scheduler can change them."""

from collections.abc import Iterator

import numpy as np

from .. import limits
from ..arrays import Columns, Floats
from ..scenario import Scenario
from ..scenario.distributions import Distribution
from .arrivals import arrival_process
from .plant import Plant
from .streams import Streams

TASKS_IN_A_BLOCK = 4096


class Workload:
    def __init__(self, scenario: Scenario, plant: Plant, streams: Streams) -> None:
        self._settings, self._time = scenario.tasks, scenario.time
        self._streams = streams
        self._rngs: dict[str, np.random.Generator] = {}
        self.class_names = ("task",)
        self.slots = scenario.time.slots
        devices = np.arange(len(plant.home))
        self._arrivals = arrival_process(
            scenario.tasks.arrivals, devices, scenario.time, streams.rng("arrivals")
        )
        self._per_slot = self._arrivals.per_second * scenario.time.slot
        self.expected_tasks = self._per_slot * self.slots
        limits.require_at_most(
            limits.UNFINISHED_TASKS,
            self._per_slot,
            "tasks in a slot",
            "Lower tasks.arrivals or time.slot.",
        )
        limits.require_at_most(limits.TASKS, self.expected_tasks, "tasks", "Lower time.slots.")

    def blocks(self) -> Iterator[Columns]:
        """Tasks in order of arrival. A shorter run has the first tasks of a longer one."""
        if not self._per_slot:
            return
        span = int(np.clip(TASKS_IN_A_BLOCK / self._per_slot, 1, limits.SLOTS))
        for first_slot in range(0, self.slots, span):
            arrival_s, device = self._arrivals.between(first_slot, first_slot + span)
            order = np.argsort(arrival_s, kind="stable")
            block = {"arrival_s": arrival_s[order], "device": device[order]}
            block |= self._draw_fields(len(order))
            block["slot"] = self._time.slot_at(block["arrival_s"])
            if count := np.searchsorted(block["slot"], self.slots):
                yield {name: column[:count] for name, column in block.items()}

    def _draw_fields(self, count: int) -> Columns:
        tasks = self._settings
        size_bits = self._draw("size", tasks.size, count)
        if tasks.cycles_per_bit:
            cycles = size_bits * self._draw("cycles", tasks.cycles_per_bit, count)
        else:
            assert tasks.cycles
            cycles = self._draw("cycles", tasks.cycles, count)
        return {
            "size_bits": size_bits,
            "cycles": cycles,
            "deadline_s": self._draw("deadline", tasks.deadline, count),
            "splittable": np.full(count, tasks.splittable),
            "task_class": np.zeros(count, dtype=np.int64),
        }

    def _draw(self, field: str, distribution: Distribution, count: int) -> Floats:
        if field not in self._rngs:
            self._rngs[field] = self._streams.rng(f"tasks.{field}")
        return distribution.draw(self._rngs[field], count)
