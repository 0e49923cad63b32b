"""The books of each slot: availability, interruptions and the rows of the servers table."""

from ..scenario.timing import Time
from ..trace.recorder import Recorder
from .hardware import Hardware
from .outages import Outages


class SlotBook:
    def __init__(
        self, time: Time, slots: int, hardware: Hardware, outages: Outages, recorder: Recorder
    ) -> None:
        self._time, self._slots = time, slots
        self._servers, self._outages = hardware.servers, outages
        self._summary, self._rows = recorder.summary, recorder.server_rows
        self._slot, self._start_s = 0, 0.0
        self._down: frozenset[int] = frozenset()

    def open(self, slot: int, now: float) -> None:
        self._slot, self._start_s = slot, now
        if self._time.warmup_slots <= slot < self._slots:
            self._summary.down_slots += len(self._outages.down)
        if self._rows:
            self._down = frozenset(self._outages.down)

    def close(self, now: float) -> None:
        interrupted: set[int] = set()
        if recent := self._outages.recent:
            # An outage at this very instant belongs to the next slot.
            self._outages.recent = [outage for outage in recent if outage[0] >= now]
            interrupted = {server for time_s, server in recent if time_s < now}
            if self._slot >= self._time.warmup_slots:
                self._summary.interruptions += len(recent) - len(self._outages.recent)
        if not self._rows:
            return
        slot, start_s = self._slot, self._start_s
        for server, host in enumerate(self._servers):
            up, fell = server not in self._down, server in interrupted
            if host.started or host.cpu.running or fell or not up:
                busy_s, peak_load, tasks = host.close_slot(now)
                utilisation = busy_s / (now - start_s)
                self._rows.add(slot, start_s, server, up, fell, utilisation, peak_load, tasks)

    def skip(self, first: int, end: int, drift_s: float) -> None:
        """Account for slots in which no server works, goes down or comes back."""
        if down := sorted(self._outages.down):
            measured = min(end, self._slots) - max(first, self._time.warmup_slots)
            self._summary.down_slots += len(down) * max(measured, 0)
            if self._rows:
                for slot in range(first, end):
                    start_s = self._time.start_of(slot) + drift_s
                    for server in down:
                        self._rows.add(slot, start_s, server, False, False, 0.0, 0.0, 0)

    def close_run(self) -> None:
        """Count an outage that began at the run's last instant."""
        self._summary.interruptions += len(self._outages.recent)
