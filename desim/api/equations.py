"""Those equations of `desim.model` that a search asks very often, for plain numbers.

`desim.model` takes arrays, for which a compiled caller would have to box every number. So these
few have a second form, which all compiled predictions share. A test holds the two forms equal.
"""

from typing import Final, final


def equal_share(capacity: float, cap: float, users: float) -> float:
    """Return the rate that each of `users` gets of `capacity`, which is at most `cap`."""
    return min(cap, capacity / max(users, 1.0))


def server_load(
    by_backlog: bool, cpu_hz: float, cap_hz: float, tasks: float, cycles: float
) -> float:
    """Return the load of a server that holds so many tasks, with `cycles` between them.

    It is their seconds of work if `by_backlog`, and otherwise the fraction of the CPU that they
    hold. `cap_hz` is the most that one task gets.
    """
    if by_backlog:
        return cycles / cpu_hz
    return tasks * equal_share(cpu_hz, cap_hz, tasks) / cpu_hz


def compute_energy_j(kappa: float, cpu_hz: float, cycles: float) -> float:
    """Return the joules that a device spends on `cycles` at the clock `cpu_hz`."""
    return kappa * (cpu_hz * cpu_hz) * cycles


@final
class Prices:
    """The objective's prices of a late task, a second and a joule.

    Make one with `Prices(*system.scenario.objective.prices)`.
    """

    def __init__(self, per_late: float, per_second: float, per_joule: float) -> None:
        self.per_late: Final = per_late
        self.per_second: Final = per_second
        self.per_joule: Final = per_joule

    def lateness(self, priority: float) -> float:
        """Return what a task of that priority pays for being late."""
        return self.per_late * (1 + priority)

    def task_cost(self, is_late: bool, priority: float, delay_s: float, energy_j: float) -> float:
        """Return the cost of a task with that delay, whose device has spent `energy_j` on it."""
        lateness = self.lateness(priority) if is_late else 0.0
        return lateness + self.per_second * delay_s + self.per_joule * energy_j
