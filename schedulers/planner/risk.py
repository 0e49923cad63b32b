"""How likely a load is to interrupt a server, and what that would cost in later slots."""

import numpy as np

import desim
from desim import model

_STEPS = 4096


class Risk:
    """An outage costs what its server would have been worth in the slots that it misses.

    A server's worth is learned as the run goes: it is the mean, over the slots in which it was up,
    of what the plans saved through it, less the price of the risks that they took with it.
    """

    def __init__(self, system: desim.SystemView, *, immune: bool = False) -> None:
        settings = system.scenario.interruptions
        self.exists = settings.sensitivity > 0 and not immune
        self.depends_on_backlog = self.exists and settings.load == "backlog"
        self._sensitivity = settings.sensitivity if self.exists else 0.0
        self._duration_slots = settings.duration_slots
        certain = float(model.tolerated_load(1.0, settings.sensitivity)) if self.exists else 1.0
        self._steps_per_load = _STEPS / certain
        self._table: list[float] = self.of(np.linspace(0, certain, _STEPS + 1)).tolist()

        self.savings = [0.0] * len(system.up)
        self.outage_cost = [0.0] * len(system.up)
        self._slots_up = np.zeros(len(system.up))
        self._slot = system.slot - 1

    def of(self, load: model.Value) -> model.Value:
        return model.interruption_probability(load, self._sensitivity)

    def at(self, load: float) -> float:
        """`of` for one number, from a table, because the search asks very often."""
        step = int(load * self._steps_per_load + 0.5)
        return self._table[step] if step < _STEPS else 1.0

    def update(self, system: desim.SystemView) -> None:
        if self.exists and system.slot > self._slot:
            worth = np.maximum(self.savings, 0) / np.maximum(self._slots_up, 1)
            self.outage_cost = (self._duration_slots * worth).tolist()
            self._slots_up += system.up * (system.slot - self._slot)
            self._slot = system.slot
