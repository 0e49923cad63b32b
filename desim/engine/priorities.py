"""Priorities and the two feedback queues (P Eq. 12 to 17, Algorithm 1)."""

from collections.abc import Iterable

import numpy as np

from .. import model
from .._plumbing.arrays import Bools, Columns, Floats, Ints
from ..api.tasks import HIGH_QUEUE, LOW_QUEUE
from ..scenario.demand import Priorities as Settings
from ..trace import codes
from ..trace.codes import NONE
from ..trace.events import EventLog
from .backlog import Backlog
from .hardware import Hardware
from .ledger import Ledger
from .part import Part


class InitialPriorities:
    """Eq. 12, against the smallest and largest values among the tasks seen so far."""

    _FEATURES = ("size_bits", "cycles", "deadline_s")

    def __init__(self, weights: tuple[float, float, float]) -> None:
        self._weights = weights
        self._ranges = dict.fromkeys(self._FEATURES, (np.inf, -np.inf))

    def score(self, tasks: Columns, instant_ends: Ints) -> Floats:
        """Tasks that arrive at one instant have all seen each other."""
        starts, counts = np.append(0, instant_ends[:-1]), np.diff(instant_ends, prepend=0)
        scores = []
        for name, (lowest, highest) in self._ranges.items():
            values = tasks[name]
            lows = np.minimum(np.minimum.accumulate(np.minimum.reduceat(values, starts)), lowest)
            highs = np.maximum(np.maximum.accumulate(np.maximum.reduceat(values, starts)), highest)
            scores.append(model.feature_score(values, lows.repeat(counts), highs.repeat(counts)))
            self._ranges[name] = lows[-1], highs[-1]
        priority: Floats = model.initial_priority(scores, self._weights)
        return priority


class FeedbackQueues:
    """A server's threshold covers what was unfinished at the slot's start, and what came since."""

    def __init__(
        self,
        settings: Settings,
        slot_s: float,
        hardware: Hardware,
        backlog: Backlog,
        ledger: Ledger,
        log: EventLog | None,
    ) -> None:
        self._settings, self._hardware, self._ledger, self._log = settings, hardware, ledger, log
        self._slot_s, self._backlog = slot_s, backlog.cycles[: len(hardware.servers)]
        self._slot_cycles = slot_s * np.array([host.cpu.capacity for host in hardware.servers])
        self._sums = np.zeros(len(hardware.servers))
        self._counts = np.zeros(len(hardware.servers))

    def admit(self, ids: range, now: float) -> None:
        """Put new tasks in their home server's high or low queue."""
        columns, rows = self._ledger.columns, self._ledger.rows_of(ids)
        home, load = columns["home"][rows], self._load()
        priority = columns["priority"][rows]
        if self._settings.mode == "dynamic" and now > columns["arrival_s"][rows][0]:
            priority = self._age(rows, now - columns["arrival_s"][rows], load[home], now)
        columns["queue"][rows] = columns["final_queue"][rows] = self._queue(priority, home, load)

    def rescore(self, parts: Iterable[Part], deferred: list[int], now: float) -> None:
        """At a slot boundary, score every unfinished task again."""
        self._sums[:] = self._counts[:] = 0
        ledger = self._ledger
        arrival_s, home = ledger.cells["arrival_s"], ledger.cells["home"]
        # A split task has waited as long as the part that has waited longest.
        waits = {task: now - arrival_s[task - ledger.base] for task in deferred}
        servers = {task: home[task - ledger.base] for task in deferred}
        for part in parts:
            cpu = part.host.cpu
            until_s = part.since if part.resource is cpu and cpu.serves(part) else now
            waited_s = until_s - arrival_s[part.task - ledger.base]
            waits[part.task] = max(waits.get(part.task, 0.0), waited_s)
            servers[part.task] = part.server if part.server >= 0 else part.home
        if not waits:
            return
        columns, rows = ledger.columns, ledger.rows_of(list(waits))
        server, load = np.array(list(servers.values())), self._load()
        if self._settings.mode == "static":
            self._queue(columns["priority"][rows], server, load)
            return
        priority = self._age(rows, np.array(list(waits.values())), load[server], now)
        queue = self._queue(priority, server, load)
        moved = queue != columns["final_queue"][rows]
        self._note(codes.PROMOTION, rows, moved & (queue == HIGH_QUEUE), priority, now)
        self._note(codes.DEMOTION, rows, moved & (queue == LOW_QUEUE), priority, now)
        columns["final_queue"][rows] = queue
        for resource in (*self._hardware.cells, *(h.cpu for h in self._hardware.remote_hosts)):
            resource.reconsider(now)

    def _load(self) -> Floats:
        load: Floats = np.minimum(self._backlog / self._slot_cycles, 1.0)
        return load

    def _age(self, rows: slice | Ints, waited_s: Floats, load: Floats, now: float) -> Floats:
        settings, columns = self._settings, self._ledger.columns
        priority: Floats = model.dynamic_priority(
            columns["priority"][rows],
            model.waiting_factor(waited_s, settings.delta, settings.wait_threshold or self._slot_s),
            model.load_factor(load, settings.eta),
            model.urgency_factor(now - columns["arrival_s"][rows], columns["deadline_s"][rows]),
        )
        self._note(codes.PRIORITY, rows, priority != columns["final_priority"][rows], priority, now)
        columns["final_priority"][rows] = priority
        return priority

    def _queue(self, priority: Floats, server: Ints, load: Floats) -> Ints:
        np.add.at(self._sums, server, priority)
        np.add.at(self._counts, server, 1)
        mean = self._sums[server] / self._counts[server]
        threshold = model.queue_threshold(mean, load[server], self._settings.mu, self._settings.nu)
        return np.where(priority > threshold, HIGH_QUEUE, LOW_QUEUE)

    def _note(
        self, kind: int, rows: slice | Ints, chosen: Bools, priority: Floats, now: float
    ) -> None:
        if self._log:
            tasks = self._ledger.columns["task"][rows][chosen].tolist()
            for task, value in zip(tasks, priority[chosen].tolist(), strict=True):
                self._log.add(now, kind, task, NONE, NONE, NONE, value)
