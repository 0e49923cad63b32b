"""How likely a load is to interrupt a server, and what that would cost."""

from typing import Final, final

import numpy as np
from librt.vecs import vec
from mypy_extensions import i64

from .. import model
from .equations import server_load
from .system import SystemView

_STEPS: Final = 4096


@final
class Risk:
    """The chance and the cost of each server's interruption, during one run.

    An outage costs what its server would have been worth in the slots that it misses. That worth
    is learned as the run goes: the scheduler calls `update` before each batch, and after it adds to
    `savings[server]` what its plan has saved through that server. `outage_cost[server]` is then the
    mean saving of a slot in which the server was up, times the slots that an outage lasts.

    `exists` is false if the scenario has no interruptions, or if the CPUs are `immune` as the cloud
    is. All chances are then 0. Costs are in the objective's units.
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
            self._table = self._chances(np.linspace(0, certain, _STEPS + 1))
        per_second: float = system.scenario.objective.prices[1]
        self._restart_per_cycle: Final[float] = per_second / system.stand_in_hz.mean().item()

        servers = len(system.server_names)
        self.savings: Final = vec[float]([0.0] * servers)
        self.outage_cost: Final = vec[float]([0.0] * servers)
        self._slots_up: Final = vec[float]([0.0] * servers)
        self._slot: i64 = system.slot - 1

    def chance(self, cpu_hz: float, cap_hz: float, tasks: i64, cycles: float) -> float:
        """Return the chance that a server is interrupted with so many tasks and cycles on it.

        `cap_hz` is the most that one task gets. A search asks very often, so the answer comes from
        a table of 4,096 loads.
        """
        if not self.exists:
            return 0.0
        load = server_load(self.depends_on_backlog, cpu_hz, cap_hz, float(tasks), cycles)
        step = load * self._steps_per_load + 0.5
        return self._table[int(step)] if step < _STEPS else 1.0

    def chances_by_count(self, cpu_hz: float, cap_hz: float, counts: i64) -> vec[float]:
        """Return the exact chances with 0 to `counts` - 1 tasks, unless it `depends_on_backlog`."""
        loads = [server_load(False, cpu_hz, cap_hz, float(n), 0.0) for n in range(counts)]
        return self._chances(np.array(loads))

    def loss(self, server: i64, cycles: float, running_cost: float = 0.0) -> float:
        """Return the cost of an interruption of a server that holds `cycles`.

        That is its `outage_cost`, and what those cycles cost on an average device beyond the
        `running_cost` that they would have had on the server.
        """
        return self.outage_cost[server] + max(cycles * self._restart_per_cycle - running_cost, 0.0)

    def update(self, system: SystemView) -> None:
        """Bring `outage_cost` up to date, if a new slot has begun."""
        if self.exists and system.slot > self._slot:
            for server in range(len(self.savings)):
                worth = max(self.savings[server], 0.0) / max(self._slots_up[server], 1.0)
                self.outage_cost[server] = self._duration_slots * worth
                if system.server(server).up:
                    self._slots_up[server] += float(system.slot - self._slot)
            self._slot = system.slot

    def _chances(self, loads: object) -> vec[float]:
        return vec[float](model.interruption_probability(loads, self._sensitivity))
