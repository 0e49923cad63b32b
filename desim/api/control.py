"""The commands with which a SimPy process changes a running system."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from numbers import Integral
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import simpy
from simpy.events import ProcessGenerator

from .._plumbing.errors import InputError, suggestion
from ..engine import migration
from ..engine.core import refit
from ..engine.core.routers import Fault
from ..scenario import units
from ..trace import codes
from .submissions import Submissions, TaskEnd, TaskRecord

if TYPE_CHECKING:
    from ..engine.simulation import Simulation

Process: TypeAlias = Callable[["Control"], ProcessGenerator | None]
Name: TypeAlias = str | int


class Control:
    """What a process is given: SimPy's `env`, the `system`, and an `rng` of its own.

    A node is named by its name, or by its index among the servers or, where only a device can be
    meant, among the devices. A quantity is a number in SI units, or text such as "5 GHz".
    """

    def __init__(
        self,
        simulation: Simulation,
        submissions: Submissions,
        taken_down: dict[Fault, int],
        number: int,
    ) -> None:
        self.env: simpy.Environment = simulation.clock
        self.system = simulation.system
        self.rng: np.random.Generator = simulation.streams.rng("process", number)
        self._needs_rng = simulation.streams.rng("process.tasks", number)
        self._extras_rng = cache(lambda key: simulation.streams.rng(f"process.{key}", number))
        self._simulation, self._plant = simulation, simulation.plant
        self._submissions, self._taken_down = submissions, taken_down

    def submit(
        self,
        device: Name,
        *,
        task_class: str | None = None,
        size_bits: float | str | None = None,
        cycles: float | None = None,
        deadline_s: float | str | None = None,
        result_bits: float | str | None = None,
        splittable: bool | None = None,
        extra: Mapping[str, float | str] | None = None,
    ) -> TaskEnd:
        """Make a task on `device` now. What is left out is drawn as for its class.

        `extra` has values for `tasks.extra`. The event happens when the task ends. Its value is the
        task's row of the tasks table, and its `task` is the task's number.
        """
        given = {
            key: units.amount(f"submit's {name}", value, dimension, positive=key == "deadline")
            for key, name, value, dimension in (
                ("size", "size_bits", size_bits, units.SIZE),
                ("cycles", "cycles", cycles, units.CYCLES),
                ("deadline", "deadline_s", deadline_s, units.TIME),
                ("result_size", "result_bits", result_bits, units.SIZE),
            )
            if value is not None
        }
        return self._submissions.submit(
            self._device(device),
            task_class,
            given,
            splittable,
            extra or {},
            self._needs_rng,
            self._extras_rng,
        )

    def finished(self, task: int | TaskEnd | TaskRecord) -> TaskEnd:
        """The event of any task's end, as from `submit`. It happens at once if that has ended.

        Raises InputError for a task that hasn't arrived, or that ended over 100,000 tasks ago.
        """
        return self._submissions.end_of(_task_number(task, "finished"))

    def migrate(self, task: int | TaskEnd | TaskRecord, server: Name) -> bool:
        """Move a task's work to a server or the cloud, which gets its data and runs the rest.

        Returns whether any has moved. None does unless it is on a CPU now, and has a way there.
        """
        found, host = self._submissions.find(_task_number(task, "migrate")), self._node(server)
        if host >= len(found.rules.hosts):
            raise InputError(f"migrate() takes a server or the cloud, and {server!r} is neither.")
        return migration.migrate(found, host, self._plant.node_names[host])

    def take_down(
        self, name: Name | Sequence[Name], other_end: Name | None = None, *, drain: bool = False
    ) -> None:
        """Take down any node, or the link between a pair of them. With `drain`, its work goes on.

        It stays down until a process brings it up, and counts as a scripted outage does.
        """
        fault, cause = self._fault(name, other_end), codes.MAINTENANCE if drain else codes.SCRIPTED
        earlier = self._taken_down.get(fault)
        if earlier != cause and earlier != codes.SCRIPTED:
            self._taken_down[fault] = cause
            self._simulation.outages.begin(fault, cause)
            if earlier is not None:
                self._simulation.outages.end(fault, earlier)

    def bring_up(self, name: Name | Sequence[Name], other_end: Name | None = None) -> bool:
        """Undo `take_down`. Returns whether it is up now, since other outages run their course."""
        if (fault := self._fault(name, other_end)) in self._taken_down:
            self._simulation.outages.end(fault, self._taken_down.pop(fault))
        return not self._simulation.outages.is_down(fault)

    def set_cpu(self, name: Name, hz: float | str) -> None:
        """Change the CPU of a server, a device or the cloud. Its `cpu_per_task` stays."""
        network = self._simulation.network
        if (processor := network.nodes[self._node(name)].processor) is None:
            raise InputError(f"{name!r} is a switch or an access point, which has no CPU to set.")
        could_compute = network.nodes[processor.node].computes
        refit.set_cpu(network, processor, units.amount("set_cpu's hz", hz, units.FREQUENCY))
        network.note_refit()
        if not could_compute:
            self._simulation.census.note_repair()

    def set_rate(self, a: Name, b: Name, bps: float | str) -> None:
        """Change the rate of the link between two nodes, in both directions."""
        rate_bps = units.amount("set_rate's bps", bps, units.BIT_RATE)
        refit.set_rates(self._simulation.network, {self._fault(a, b): rate_bps})
        self._simulation.network.note_refit()

    def move(self, device: Name, x: float | str, y: float | str) -> None:
        """Put a device at a point, where it stays. Its later tasks use the nearest cell."""
        self._plant.positions("move()")
        x_m, y_m = (units.number("move's position", value, units.LENGTH) for value in (x, y))
        simulation, index, point = self._simulation, self._device(device), complex(x_m, y_m)
        if self._plant.is_cabled[index]:
            raise InputError(
                f"{self._plant.device_names[index]!r} is on a cable, so it can't move."
            )
        simulation.roaming.moved[index] = point
        cell = simulation.radio.nearest_cell(point)
        simulation.device_home[index] = simulation.network.home_of(cell)

    def _node(self, name: object) -> int:
        return self._look_up(name, "node", 0, len(self._plant.node_names), self._plant.servers)

    def _device(self, name: object) -> int:
        first, count = self._plant.first_device, len(self._plant.device_names)
        return self._look_up(name, "device", first, first + count, count) - first

    def _look_up(self, name: object, what: str, first: int, end: int, indexed: int) -> int:
        """A node from `first` up to `end`, of which the first `indexed` also go by an index."""
        if isinstance(name, str) and first <= self._plant.index.get(name, -1) < end:
            return self._plant.index[name]
        if isinstance(name, Integral) and not isinstance(name, bool):
            if not 0 <= int(name) < indexed:
                raise InputError(f"There is no {what} {name}. Indices go from 0 to {indexed - 1}.")
            return first + int(name)
        remedy = suggestion(str(name), self._plant.node_names[first:end])
        raise InputError(f"There is no {what} {name!r}. {remedy}")

    def _fault(self, name: Name | Sequence[Name], other_end: Name | None) -> Fault:
        names = list(name) if isinstance(name, list | tuple) else [name]
        names += [] if other_end is None else [other_end]
        nodes = tuple(sorted(map(self._node, names)))
        is_link = len(nodes) == 2 and self._simulation.network.links_between(*nodes)
        if len(nodes) != 1 and not is_link:
            raise InputError(f"There is no link {names}. Name the two nodes at its ends.")
        return nodes


def _task_number(task: object, command: str) -> int:
    number = task.task if isinstance(task, TaskEnd | TaskRecord) else task
    if not isinstance(number, Integral):
        raise InputError(f"{command}() takes a task's number, not {task!r}.")
    return int(number)
