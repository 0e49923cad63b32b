"""How likely a load is to interrupt a server, and what that would cost in later slots."""

from typing import Any, Final, final

import numpy as np
from librt.vecs import vec
from mypy_extensions import i64

from .. import model
from .system import SystemView

_STEPS: Final = 4096


@final
class Risk:
    """An outage costs what its server would have been worth in the slots that it misses.

    A server's worth is learned as the run goes: it is the mean, over the slots in which it was up,
    of what the plans saved through it, less the price of the risks that they took with it.
    """

    def __init__(self, system: SystemView, *, immune: bool = False) -> None:
        settings = system.scenario.interruptions
        self.exists: Final[bool] = settings.sensitivity > 0 and not immune
        self.depends_on_backlog: Final[bool] = self.exists and settings.load == "backlog"
        self._sensitivity: Final[float] = settings.sensitivity if self.exists else 0.0
        self._duration_slots: Final = float(settings.duration_slots)
        certain = float(model.tolerated_load(1.0, settings.sensitivity)) if self.exists else 1.0
        self._steps_per_load: Final = _STEPS / certain
        self._table = vec[float]()
        if self.exists:
            self._table = vec[float](self.of(np.linspace(0, certain, _STEPS + 1)))

        servers = len(system.server_names)
        self.savings: Final = vec[float]([0.0] * servers)
        self.outage_cost: Final = vec[float]([0.0] * servers)
        self._slots_up: Final = vec[float]([0.0] * servers)
        self._slot: i64 = system.slot - 1

    def of(self, load: Any) -> Any:
        """The chance that each load interrupts its server."""
        return model.interruption_probability(load, self._sensitivity)

    def at(self, load: float) -> float:
        """`of` for one load, from a table, because a search asks very often."""
        step = load * self._steps_per_load + 0.5
        return self._table[int(step)] if step < _STEPS else 1.0

    def update(self, system: SystemView) -> None:
        """Call this before each batch, and add to `savings` after it."""
        if self.exists and system.slot > self._slot:
            for server in range(len(self.savings)):
                worth = max(self.savings[server], 0.0) / max(self._slots_up[server], 1.0)
                self.outage_cost[server] = self._duration_slots * worth
                if system.server(server).up:
                    self._slots_up[server] += float(system.slot - self._slot)
            self._slot = system.slot
