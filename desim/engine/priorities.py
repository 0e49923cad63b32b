"""Priorities and the two feedback queues (the priority paper, Eq. 12 to 17, Algorithm 1)."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Final, final

from librt.vecs import vec
from mypy_extensions import i64

from .. import model
from .._plumbing.arrays import Floats
from ..trace import codes
from ..trace.codes import HIGH_QUEUE, LOW_QUEUE, NONE
from .core.allocated import AllocatedResource
from .core.census import Census
from .core.columns import column, floats
from .core.network import Network
from .core.part import RUNNING
from .core.task import OVER, UNPLACED, Task

if TYPE_CHECKING:
    from ..scenario.demand import Priorities as Settings


@final
class _Feature:
    """One term of Eq. 12, against the smallest and largest values so far."""

    def __init__(self, weight: float) -> None:
        self._weight: Final = weight
        self._lowest = math.inf
        self._highest = -math.inf

    def see(self, value: float) -> None:
        if value < self._lowest:
            self._lowest = value
        if value > self._highest:
            self._highest = value

    def score(self, value: float) -> float:
        span = self._highest - self._lowest
        return self._weight * ((self._highest - value) / span if span > 0 else 0.5)


@final
class InitialPriorities:
    def __init__(self, weights: tuple[float, float, float]) -> None:
        self._size: Final = _Feature(weights[0])
        self._cycles: Final = _Feature(weights[1])
        self._deadline: Final = _Feature(weights[2])

    def score(self, tasks: list[Task]) -> None:
        """Tasks that arrive at one instant have all seen each other."""
        size, cycles, deadline = self._size, self._cycles, self._deadline
        for task in tasks:
            size.see(task.size_bits)
            cycles.see(task.cycles)
            deadline.see(task.deadline_s)
        for task in tasks:
            task.first_priority = task.priority = (
                size.score(task.size_bits)
                + cycles.score(task.cycles)
                + deadline.score(task.deadline_s)
            )


@final
class _Tally:
    """For each server, the number of some tasks and the sum of their priorities."""

    def __init__(self, sums: vec[float], counts: vec[i64]) -> None:
        self._sums: Final = sums
        self._counts: Final = counts

    def copy(self) -> _Tally:
        return _Tally(self._sums[:], self._counts[:])

    def add(self, server: i64, priority: float, sign: i64) -> None:
        self._counts[server] += sign
        total = self._sums[server] + float(sign) * priority
        self._sums[server] = total if self._counts[server] else 0.0  # whatever rounding has left

    def mean(self, server: i64) -> float:
        return self._sums[server] / float(self._counts[server])


@final
class FeedbackQueues:
    """A server's threshold covers what was unfinished at the slot's start, and what came since.

    Dynamic priorities change for all unfinished tasks in every slot. Static ones never do, so
    there it follows only the tasks that have come, moved or ended.
    """

    def __init__(self, settings: Settings, network: Network, census: Census, slot_s: float) -> None:
        self._settings: Final = settings
        self._network: Final = network
        self._census: Final = census
        self._allocated: Final = _allocated(network)
        self._slot_s: Final = slot_s
        self.are_dynamic: Final[bool] = settings.mode == "dynamic"
        census.lists_changed = not self.are_dynamic
        self._unfinished: Final = _Tally(
            vec[float]([0.0] * network.servers), vec[i64]([0] * network.servers)
        )  # in static mode
        self._in_slot = self._unfinished.copy()

    def admit(self, tasks: list[Task], now: float) -> None:
        """Put new tasks in their home server's high or low queue."""
        homes = vec[i64]([task.home for task in tasks])
        if self.are_dynamic and now > tasks[0].arrival_s:
            self._age(tasks, now - column(tasks, "arrival_s"), homes, now)
        queues = self._queues(tasks, homes)
        for index, task in enumerate(tasks):
            task.first_queue = task.queue = queues[index]

    def catch_up(self) -> None:
        """Count each task that has changed where it now belongs."""
        for task in self._census.changed:
            server = _server_of(task)
            if server != task.counted_at:
                if task.counted_at != NONE:
                    self._unfinished.add(task.counted_at, task.priority, -1)
                if server != NONE:
                    self._unfinished.add(server, task.priority, 1)
                task.counted_at = server
        self._census.changed.clear()

    def open_slot(self, recent: list[Task], now: float) -> None:
        """`recent` includes all unfinished tasks."""
        self.catch_up()
        self._in_slot = self._unfinished.copy()
        if self.are_dynamic:
            self._rescore([task for task in recent if _server_of(task) != NONE], now)

    def _rescore(self, tasks: list[Task], now: float) -> None:
        if not tasks:
            return
        servers = vec[i64]([_server_of(task) for task in tasks])
        self._age(tasks, floats(vec[float]([_waited_s(task, now) for task in tasks])), servers, now)
        queues = self._queues(tasks, servers)
        for index, task in enumerate(tasks):
            if task.queue != queues[index]:
                task.queue = queues[index]
                kind = codes.PROMOTION if task.queue == HIGH_QUEUE else codes.DEMOTION
                task.log(now, kind, task.priority)
        for resource in self._allocated:
            resource.reconsider(now)

    def _load(self, server: i64) -> float:
        processor = self._network.processor(server)
        slot_cycles = max(self._slot_s * processor.resource.capacity, 1e-300)  # it may have 0 Hz
        return min(processor.backlog_cycles / slot_cycles, 1.0)

    def _age(self, tasks: list[Task], waited_s: Floats, servers: vec[i64], now: float) -> None:
        settings = self._settings
        load = floats(vec[float]([self._load(server) for server in servers]))
        threshold_s = settings.wait_threshold or self._slot_s
        priorities = vec[float](
            model.dynamic_priority(
                column(tasks, "first_priority"),
                model.waiting_factor(waited_s, settings.delta, threshold_s),
                model.load_factor(load, settings.eta),
                model.urgency_factor(now - column(tasks, "arrival_s"), column(tasks, "deadline_s")),
            )
        )
        for index, task in enumerate(tasks):
            if task.priority != priorities[index]:
                task.priority = priorities[index]
                task.log(now, codes.PRIORITY, task.priority)

    def _queues(self, tasks: list[Task], servers: vec[i64]) -> vec[i64]:
        tally, queues = self._in_slot, vec[i64]([LOW_QUEUE] * len(tasks))
        for index, task in enumerate(tasks):
            tally.add(servers[index], task.priority, 1)
        thresholds: dict[int, float] = {}
        for index, task in enumerate(tasks):
            server = servers[index]
            threshold = thresholds.get(server)
            if threshold is None:
                threshold = thresholds[server] = model.queue_threshold(
                    tally.mean(server), self._load(server), self._settings.mu, self._settings.nu
                )
            if task.priority > threshold:
                queues[index] = HIGH_QUEUE
        return queues


def _server_of(task: Task) -> i64:
    """The one whose threshold it counts in. NONE if it is neither placed nor deferred."""
    if task.state == OVER or (task.state == UNPLACED and task.alarm is None):
        return NONE
    return task.server if task.server >= 0 else task.home


def _allocated(network: Network) -> list[AllocatedResource]:
    """The resources on which priorities can matter."""
    links = [node.cell for node in network.nodes] + [node.downlink for node in network.nodes]
    resources = [link.resource for link in links if link is not None]
    resources += [node.processor.resource for node in network.nodes if node.processor is not None]
    return [resource for resource in resources if isinstance(resource, AllocatedResource)]


def _waited_s(task: Task, now: float) -> float:
    """Its time without a share of a CPU. A split task takes that of its longest-waiting part."""
    parts = task.parts()
    until_s = task.arrival_s if parts else now
    for part in parts:
        until_s = max(until_s, part.since_s if part.state >= RUNNING else now)
    return until_s - task.arrival_s
