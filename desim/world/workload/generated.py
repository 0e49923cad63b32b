"""A workload whose tasks are drawn from the scenario's arrival processes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from ..._plumbing import limits
from ..._plumbing.arrays import Columns, Ints
from ..._plumbing.errors import warn
from ...scenario import Scenario
from ...scenario.timing import DAY_S
from ..arrivals import arrival_process
from ..horizon import require_few_changes
from ..places import sink_of
from ..plant import Plant
from ..streams import Streams
from .base import TASKS_IN_A_BLOCK, Workload, in_order_of_arrival

if TYPE_CHECKING:
    pass

_USUAL_SIZE_BITS = 8e6


class Generated(Workload):
    """Draws tasks a block at a time. A shorter run has the first tasks of a longer one."""

    def __init__(self, scenario: Scenario, plant: Plant, streams: Streams) -> None:
        super().__init__(scenario, streams)
        self._take_classes(scenario.task_classes(), plant)
        self.has_sized_results = any(c.result_size or c.has_stages for c in self.classes.values())
        assert scenario.time.slots
        self.slots = scenario.time.slots
        self._processes = {}
        self._senders = {name: plant.members(own.group) for name, own in self.classes.items()}
        self._warn_of_silent_devices(plant)
        for (name, settings), devices in zip(
            self.classes.items(), self._senders.values(), strict=True
        ):
            if settings.arrivals is None:
                continue
            if settings.arrivals.on and settings.arrivals.off:
                spell_s = (settings.arrivals.on + settings.arrivals.off) / 2
                remedy = f"Raise arrivals.on and arrivals.off in [{self._scenario.table_of(name)}]."
                require_few_changes(scenario, plant, spell_s, "spells of a device", remedy)
                spells = len(devices) * self._time.slot / spell_s
                limits.require_at_most(limits.SPELLS_IN_A_SLOT, spells, "spells in a slot", remedy)
            rng = streams.rng(f"{name}.arrivals")
            self._processes[name] = arrival_process(settings.arrivals, devices, self._time, rng)
        processes, length_s = self._processes.items(), self._time.start_of(self.slots)
        self.rates = {name: process.per_second for name, process in processes}
        self._per_slot = sum(p.per_second * p.profile.peak for _, p in processes) * self._time.slot
        counts = {name: p.per_second * float(p.profile.own_time(length_s)) for name, p in processes}
        self.expected_tasks = sum(counts.values())
        if self._per_slot and not self.expected_tasks:
            warn("No task comes at the time of day that this run covers. Set time.start.")
        self.mean_size_bits = self._mean_size_bits()
        remedy = "Lower tasks.arrivals or time.slot."
        limits.require_at_most(limits.UNFINISHED_TASKS, self._per_slot, "tasks in a slot", remedy)
        limits.require_at_most(limits.TASKS, self.expected_tasks, "tasks", "Lower time.slots.")

    def senders(self, name: str) -> Ints:
        return self._senders[name]

    def require_arrivals(self) -> None:
        for name in self.classes.keys() - self._processes.keys():
            message = "It is missing. Add it, or processes that submit these tasks."
            raise self._scenario.error(f"{self._scenario.table_of(name)}.arrivals", message)

    def _blocks(self) -> Iterator[Columns]:
        if not self._per_slot:
            return
        windows = (process.longest_window for process in self._processes.values())
        span = int(np.clip(min(TASKS_IN_A_BLOCK / self._per_slot, *windows), 1, limits.SLOTS))
        for first_slot in range(0, self.slots, span):
            parts = []
            for name, process in self._processes.items():
                if not process.profile.peak:
                    continue
                arrival_s, device = process.between(first_slot, first_slot + span)
                fields = self._fields(name, self.classes[name], len(device), {})
                parts.append({"arrival_s": arrival_s, "device": device} | fields)
            block = in_order_of_arrival(parts)
            block["slot"] = self._time.slot_at(block["arrival_s"])
            if count := np.searchsorted(block["slot"], self.slots):
                yield {name: column[:count] for name, column in block.items()}

    def _mean_size_bits(self) -> float:
        """Average over a whole day, so that routes don't depend on when the run starts or ends."""
        sizes = {
            name: self._mean_transfer_bits(name, own.size.mean)
            for name, own in self.classes.items()
            if own.size
        }
        rates = {n: p.per_second * p.profile.own_time(DAY_S) for n, p in self._processes.items()}
        if any(rates.values()):
            return float(np.average([sizes[name] for name in rates], weights=[*rates.values()]))
        return sum(sizes.values()) / len(sizes) if sizes else _USUAL_SIZE_BITS

    def _warn_of_silent_devices(self, plant: Plant) -> None:
        is_silent = np.ones(plant.devices, dtype=bool)
        for name, devices in self._senders.items():
            is_silent[devices] = False
            sink = sink_of(self._scenario, plant, name, self.classes[name])
            if sink is not None and sink >= plant.first_device:
                is_silent[sink - plant.first_device] = False
        if is_silent.any():
            first = plant.device_names[is_silent.argmax()]
            warn(f"No class of tasks comes from {is_silent.sum():,} devices, such as {first}.")
