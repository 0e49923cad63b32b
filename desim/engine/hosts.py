"""A place where parts run: a device, a server or the cloud."""

import math

from .resource import Resource


class Host:
    __slots__ = (
        "_busy_s",
        "_sampled_s",
        "_utilisation",
        "by_backlog",
        "cpu",
        "is_remote",
        "most_load",
        "node",
        "peak_load",
        "present",
        "present_cycles",
        "started",
        "tolerance",
    )

    def __init__(self, node: int, cpu: Resource, by_backlog: bool, is_remote: bool) -> None:
        self.node = node
        self.cpu = cpu
        self.is_remote = is_remote  # a server or the cloud, and no device
        self.by_backlog = by_backlog and is_remote
        self.most_load = math.inf if by_backlog else 1 + 1e-9
        self.tolerance = math.inf  # the load above which it is interrupted in this slot
        self.present = 0  # the parts that are here, if its load is their backlog
        self.present_cycles = 0.0

        self.started = 0
        self.peak_load = self._busy_s = self._utilisation = self._sampled_s = 0.0

    def load(self) -> float:
        """L of I Eq. 10: the backlog of Eq. 6, or the fraction of the CPU that parts hold."""
        return self.present_cycles / self.cpu.capacity if self.by_backlog else self.cpu.busy()

    def see_off(self, cycles: float) -> None:
        # An empty host has exactly no cycles, whatever rounding has left behind.
        self.present -= 1
        self.present_cycles = self.present_cycles - cycles if self.present else 0.0

    def sample(self, now: float) -> float:
        """Note a change of load for the servers table, and return the load."""
        self._busy_s += self._utilisation * (now - self._sampled_s)
        self._sampled_s = now
        load = self._utilisation = self.cpu.busy()
        if self.by_backlog:
            load = self.present_cycles / self.cpu.capacity
        if load > self.peak_load:
            self.peak_load = load
        return load

    def close_slot(self, now: float) -> tuple[float, float, int]:
        """The slot's busy seconds, peak load and parts served. The next slot starts from here."""
        load = self.sample(now)
        totals = self._busy_s, self.peak_load, self.started
        self._busy_s, self.peak_load, self.started = 0.0, load, self.cpu.running
        return totals
