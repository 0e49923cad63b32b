"""The books of each slot: availability, interruptions and the rows of the servers table."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, final

from librt.vecs import vec
from mypy_extensions import i64

from .core.census import Census
from .core.network import Network
from .core.outages import Outages

if TYPE_CHECKING:
    from ..scenario.timing import Time
    from ..trace.server_rows import ServerRows
    from .meters import MeterBook


@final
class SlotBook:
    """Only the slots from the end of the warm-up to the last with arrivals are measured."""

    def __init__(
        self,
        time: Time,
        slots: i64,
        servers: i64,
        network: Network,
        outages: Outages,
        rows: ServerRows | None,
        meters: MeterBook,
    ) -> None:
        self._time: Final = time
        self._warmup_slots: Final[i64] = time.warmup_slots
        self._slots: Final = slots
        self._network: Final = network
        self._outages: Final = outages
        self._rows: Final = rows
        self._meters: Final = meters
        self._slot: i64 = 0
        self._start_s = 0.0
        self._was_up = vec[bool]([True] * servers)
        self._busy_s: Final = vec[float]([0.0] * servers)  # each server's, before this slot

        self.interruptions: i64 = 0
        self.down_slots: i64 = 0
        self.measured_s = 0.0
        self.servers_down_s = 0.0
        self.network_down_s = 0.0
        self.links_down_s = 0.0

    def open(self, slot: i64, now: float) -> None:
        self._slot, self._start_s = slot, now
        self._was_up = self._network.router.up
        if slot == self._warmup_slots:
            self._read_downtime(now, -1.0)
        if self._warmup_slots <= slot < self._slots:
            self.down_slots += self._outages.of_servers.count

    def close(self, now: float) -> None:
        if self._slot == self._slots - 1:
            self._read_downtime(now, 1.0)
        interrupted: list[int] = []
        if self._outages.recent:
            # An outage at this very instant belongs to the next slot.
            interrupted = [server for time_s, server in self._outages.recent if time_s < now]
            del self._outages.recent[: len(interrupted)]
            if self._slot >= self._warmup_slots:
                self.interruptions += len(interrupted)
        if self._rows is not None:
            self._add_rows(self._rows, set(interrupted), now)

    def skip(self, first: i64, end: i64, drift_s: float) -> None:
        """Account for slots in which nothing starts, ends, goes down or comes back."""
        if first <= self._warmup_slots < end:
            self._read_downtime(self._time.start_of(self._warmup_slots) + drift_s, -1.0)
        measured = min(end, self._slots) - max(first, self._warmup_slots)
        self.down_slots += self._outages.of_servers.count * max(measured, 0)
        if self._rows is not None:
            steady = self._steady_rows(self._time.start_of(end) + drift_s)
            self._rows.repeat(steady, range(first, end), self._time.start_of, drift_s)

    def read_meters_once_drained(self, census: Census) -> None:
        """The last slot has ended."""
        if census.tasks:
            census.when_empty = self._meters.close
        else:
            self._meters.close()

    def close_run(self) -> None:
        """Count an outage that began at the run's last instant."""
        self.interruptions += len(self._outages.recent)

    def _read_downtime(self, at_s: float, sign: float) -> None:
        """This is read where the measured slots begin, and where they end."""
        self.measured_s += sign * at_s
        self.servers_down_s += sign * self._outages.of_servers.total_s(at_s)
        self.network_down_s += sign * self._outages.of_network.total_s(at_s)
        self.links_down_s += sign * self._outages.of_links.total_s(at_s)
        if sign < 0:
            self._meters.open(at_s)

    def _steady_rows(self, until_s: float) -> list[tuple[object, ...]]:
        """The servers' rows for a slot in which nothing changes, without the slot and its start."""
        rows: list[tuple[object, ...]] = []
        for server in range(len(self._busy_s)):
            processor, up = self._network.processor(server), self._network.router.up[server]
            cpu = processor.resource
            if cpu.running or not up:
                rows.append((server, up, False, cpu.utilisation(), processor.load(), cpu.running))
                self._busy_s[server] = cpu.busy_s(until_s)
        return rows

    def _add_rows(self, rows: ServerRows, interrupted: set[int], now: float) -> None:
        for server in range(len(self._busy_s)):
            processor = self._network.processor(server)
            cpu, gauge = processor.resource, processor.gauge
            assert gauge is not None
            up, fell = self._was_up[server], len(interrupted) > 0 and server in interrupted
            if gauge.started or fell or not up:
                busy_s, load = cpu.busy_s(now), gauge.load(cpu)
                utilisation = (busy_s - self._busy_s[server]) / (now - self._start_s)
                peak = max(gauge.peak, load)
                rows.add(
                    self._slot, self._start_s, server, up, fell, utilisation, peak, gauge.started
                )
                self._busy_s[server], gauge.peak, gauge.started = busy_s, load, cpu.running
