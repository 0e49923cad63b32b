"""Priorities and the two feedback queues (P Eq. 12 to 17, Algorithm 1)."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Final, final

import numpy as np
from librt.vecs import vec
from mypy_extensions import i64

from .. import model
from .._plumbing.arrays import Floats, Ints
from ..trace import codes
from ..trace.codes import HIGH_QUEUE, LOW_QUEUE
from .core.allocated import AllocatedResource
from .core.columns import column, floats, integers
from .core.network import Network
from .core.part import RUNNING
from .core.task import Task

if TYPE_CHECKING:
    from ..api.system import SystemView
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
class FeedbackQueues:
    """A server's threshold covers what was unfinished at the slot's start, and what came since."""

    def __init__(self, settings: Settings, network: Network, system: SystemView) -> None:
        self._settings: Final = settings
        self._allocated: Final = _allocated(network)
        self._system: Final = system
        self._slot_s: Final[float] = system.scenario.time.slot
        self._is_dynamic: Final[bool] = settings.mode == "dynamic"
        self._sums: Final[Floats] = np.zeros(len(system.server_names))
        self._counts: Final[Floats] = np.zeros(len(system.server_names))

    def admit(self, tasks: list[Task], now: float) -> None:
        """Put new tasks in their home server's high or low queue."""
        home, load = column(tasks, "home"), self._load()
        if self._is_dynamic and now > tasks[0].arrival_s:
            self._age(tasks, now - column(tasks, "arrival_s"), load[home], now)
        queues = self._queues(tasks, home, load)
        for index, task in enumerate(tasks):
            task.first_queue = task.queue = queues[index]

    def rescore(self, tasks: list[Task], now: float) -> None:
        """At a slot boundary, score the unfinished tasks again."""
        self._sums.fill(0)
        self._counts.fill(0)
        if not tasks:
            return
        server = integers(vec[i64]([t.server if t.server >= 0 else t.home for t in tasks]))
        load = self._load()
        if self._is_dynamic:
            waited_s = floats(vec[float]([_waited_s(task, now) for task in tasks]))
            self._age(tasks, waited_s, load[server], now)
        queues = self._queues(tasks, server, load)
        if self._is_dynamic:
            for index, task in enumerate(tasks):
                if task.queue != queues[index]:
                    task.queue = queues[index]
                    kind = codes.PROMOTION if task.queue == HIGH_QUEUE else codes.DEMOTION
                    task.log(now, kind, task.priority)
            for resource in self._allocated:
                resource.reconsider(now)

    def _load(self) -> Floats:
        slot_cycles = np.maximum(self._slot_s * self._system.cpu_hz, 1e-300)  # a CPU may have 0 Hz
        load: Floats = np.minimum(self._system.backlog_cycles / slot_cycles, 1.0)
        return load

    def _age(self, tasks: list[Task], waited_s: Floats, load: Floats, now: float) -> None:
        settings = self._settings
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

    def _queues(self, tasks: list[Task], server: Ints, load: Floats) -> vec[i64]:
        priority = column(tasks, "priority")
        np.add.at(self._sums, server, priority)
        np.add.at(self._counts, server, 1)
        mean = self._sums[server] / self._counts[server]
        threshold = model.queue_threshold(mean, load[server], self._settings.mu, self._settings.nu)
        return vec[i64](np.where(priority > threshold, HIGH_QUEUE, LOW_QUEUE).astype(np.int64))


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
