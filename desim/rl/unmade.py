"""The tasks that devices with empty batteries never made, so that a reward can charge for them."""

from collections import Counter, deque
from collections.abc import Iterator

import numpy as np

from .._plumbing.arrays import Array, Columns
from ..engine.simulation import Simulation
from ..scenario import Scenario
from ..trace import codes
from ..trace.finished import Finished
from ..trace.recorder import Sink
from ..trace.task_columns import formulas

_KEPT = "device", "arrival_s", "cycles", "deadline_s"


class WatchedSimulation(Simulation):
    """Where there are batteries, it keeps the workload's tasks until their time has come."""

    def __init__(self, scenario: Scenario, seed: int, sink: Sink) -> None:
        self._coming: deque[Columns] = deque()
        self._made = 0  # the number of tasks at the last look
        super().__init__(scenario, seed, sink, observed=True)
        self.has_batteries = bool(np.isfinite(self.plant.power.battery_j).any())

    def blocks(self) -> Iterator[Columns]:
        for block in super().blocks():
            if self.has_batteries:
                self._coming.append({name: block[name] for name in _KEPT})
            yield block

    def take_unmade(self, finished: Finished | None) -> Finished | None:
        """Those since the last call, as if dropped with the highest priority.

        `finished` has the tasks that have ended since then.
        """
        made, self._made = self._made, self.arrivals.count
        due = self._take_due()
        if not (due and self.outages.empty_batteries):
            return None
        rows = {name: np.concatenate([part[name] for part in due]) for name in _KEPT}
        # A device may have made tasks just before it ran empty, and those have been dropped.
        dropped = Counter(
            () if finished is None else finished.device[finished.task >= made].tolist()
        )
        unmade = []
        for row, device in enumerate(rows["device"].tolist()):
            view = self.system.device(device)
            if not (view.up or view.battery_j):
                dropped[device] -= 1
                unmade += [row] * (dropped[device] < 0)
        return self._as_dropped({name: rows[name][unmade] for name in _KEPT}) if unmade else None

    def _take_due(self) -> list[Columns]:
        due = []
        while self._coming:
            block = self._coming[0]
            count = block["arrival_s"].searchsorted(self.arrivals.next_s)
            due.append({name: column[:count] for name, column in block.items()})
            if count < len(block["arrival_s"]):
                self._coming[0] = {name: column[count:] for name, column in block.items()}
                break
            self._coming.popleft()
        return due

    def _as_dropped(self, columns: Columns) -> Finished:
        fixed = {
            "task": codes.NONE,
            "outcome": codes.DROPPED,
            "finish_s": np.nan,
            "energy_j": 0.0,
            "final_priority": 1.0,
        }

        def raw(name: str) -> Array:
            return (
                columns[name] if name in columns else np.full(len(columns["device"]), fixed[name])
            )

        return Finished(formulas(self.scenario, self.plant), raw)
