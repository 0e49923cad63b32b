"""The tasks that processes submit, and the events with which they wait for any task."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import simpy

from .._plumbing import limits
from .._plumbing.arrays import Columns
from .._plumbing.errors import InputError, suggestion
from ..engine.channels import Channels
from ..engine.core.endpoint import Endpoint
from ..engine.core.task import OVER, Task
from ..world.radio import Radio

if TYPE_CHECKING:
    from ..engine.simulation import Simulation


class TaskRecord:
    """A task's row of the tasks table. Read a column as `task.delay_s` or `task["delay_s"]`."""

    task: int

    def __init__(self, task: Task, simulation: Simulation) -> None:
        self._row, self._names = simulation.as_finished([task]), simulation.recorder.names

    def __getattr__(self, column: str) -> Any:
        if column.startswith("_"):
            raise AttributeError(column)
        value = getattr(self._row, column).item()
        if column in self._names:
            return self._names[column][value] if value >= 0 else None
        return value

    def __getitem__(self, column: str) -> Any:
        return getattr(self, column)

    def keys(self) -> list[str]:
        """The columns, so that `dict(task)` works."""
        return self._row.columns

    def __repr__(self) -> str:
        return f"<Task {self.task} from {self.device}: {self.outcome}, delay {self.delay_s:.6g} s>"


class TaskEnd(simpy.Event):
    """Happens when the task numbered `task` ends. Its value is that task's `TaskRecord`."""

    def __init__(self, task: Task, simulation: Simulation) -> None:
        super().__init__(simulation.clock)
        self.task: int = task.id
        self._simulation = simulation
        if task.state == OVER:
            self._happen(task)
        else:
            task.on_end = [*(task.on_end or ()), self._happen]

    def _happen(self, task: Task) -> None:
        self.succeed(TaskRecord(task, self._simulation))


class Submissions:
    """Makes the tasks that a run's processes submit, and finds any task by its number."""

    def __init__(self, simulation: Simulation) -> None:
        self._simulation, self._scenario = simulation, simulation.scenario
        self._classes, self._class_names = (
            simulation.workload.classes,
            simulation.workload.class_names,
        )
        self._channels: dict[int, tuple[int, Columns, Channels]] = {}  # each device's last
        self._instant_s, self._in_this_instant = 0.0, 0

    def submit(
        self,
        device: int,
        task_class: str | None,
        given: dict[str, float],
        splittable: bool | None,
        extra: Mapping[str, object],
        rng: np.random.Generator,
        extras_rng: Callable[[str], np.random.Generator],
    ) -> TaskEnd:
        """`given` has the task's needs, as far as they aren't to be drawn."""
        simulation, now = self._simulation, float(self._simulation.clock.now)
        self._require_room(now)
        name = self._class_of(device, task_class)
        settings = self._classes[name]

        def need(key: str, keyword: str) -> float:
            if key in given:
                return given[key]
            if (distribution := getattr(settings, key)) is None:
                table = self._scenario.table_of(name)
                raise InputError(f"submit() needs {keyword}, since there is no {table}.{key}.")
            drawn: float = distribution.draw(rng, 1).item()
            return drawn

        size_bits = need("size", "size_bits")
        workflow = simulation.workload.workflow(name, rng, size_bits)
        if workflow is not None:
            if "cycles" in given or "result_size" in given or splittable:
                raise InputError(
                    f"The class {name} has stages, so submit() takes only its size and deadline."
                )
            given = given | {"cycles": workflow.values[: len(workflow.graph.names)].sum().item()}
        per_bit = "cycles" not in given and settings.cycles_per_bit
        cycles = size_bits * need("cycles_per_bit", "") if per_bit else need("cycles", "cycles")
        has_result = "result_size" in given or settings.result_size
        if has_result and not settings.returns:
            raise InputError(f"submit() got result_bits, but the class {name} has returns = false.")
        extras = simulation.workload.extras
        own_values = extras.given(extra)
        slot, number = simulation.system.slot, self._class_names.index(name)
        task = simulation.arrivals.add(
            slot,
            number,
            device,
            now,
            size_bits,
            cycles,
            need("deadline", "deadline_s"),
            bool(settings.splittable if splittable is None else splittable) and not workflow,
            workflow,
        )
        task.extras = extras.batch(extras.draw(settings, 1, extras_rng) | own_values)
        if has_result:
            task.result_bits = need("result_size", "result_bits")
        for end in (task, task.other_sink):
            if end is not None and end.device >= 0:
                self._attach(end, slot, now)
        task.find_home()
        if simulation.network.is_as_built and not workflow and not task.has_a_place():
            raise InputError(
                f"A task of the class {name} from {simulation.plant.device_names[device]} has "
                "nowhere to run, or no route for its result. Check run_on, the CPUs and the links."
            )
        return TaskEnd(task, simulation)

    def end_of(self, number: int) -> TaskEnd:
        return TaskEnd(self.find(number), self._simulation)

    def find(self, number: int) -> Task:
        simulation = self._simulation
        if (task := simulation.window.find(number)) is not None:
            return task
        if 0 <= number < simulation.arrivals.count:
            raise InputError(
                f"Task {number} ended over {limits.TASKS_TO_LOOK_UP:,} tasks ago, and is only in "
                "the trace by now. Call finished() sooner, and keep its event."
            )
        raise InputError(
            f"Task {number} hasn't arrived: so far there are {simulation.arrivals.count:,}, "
            "numbered from 0. At one instant, processes run before the workload's tasks arrive."
        )

    def _require_room(self, now: float) -> None:
        if not self._scenario.time.carry_over:
            raise self._scenario.error(
                "time.carry_over", "Processes can submit tasks only if this is true."
            )
        self._in_this_instant = self._in_this_instant + 1 if now == self._instant_s else 1
        self._instant_s = now
        limits.require_at_most(
            limits.SUBMISSIONS_AT_ONCE,
            self._in_this_instant,
            "tasks submitted in one instant",
            "A process that loops must let time pass, also when its task is rejected.",
        )

    def _class_of(self, device: int, name: str | None) -> str:
        if name is None:
            fitting = self._class_names
            if len(fitting) > 1:
                fitting = tuple(c for c in fitting if device in self._senders[c])
            if len(fitting) != 1:
                known = ", ".join(self._class_names)
                raise InputError(f"submit() needs a task_class for this device: one of {known}.")
            return fitting[0]
        if name not in self._classes:
            raise InputError(f"There is no class {name!r}. {suggestion(str(name), self._classes)}")
        return name

    @cached_property
    def _senders(self) -> dict[str, set[int]]:
        members = self._simulation.plant.members
        return {name: set(members(own.group).tolist()) for name, own in self._classes.items()}

    @cached_property
    def _radio(self) -> Radio:
        """The workload's radio has drawn ahead, and its stream must not be disturbed."""
        simulation = self._simulation
        world = self._scenario, simulation.plant, simulation.cells, simulation.streams
        return Radio(*world, has_downlinks=True, stream="process.channel")

    def _attach(self, end: Endpoint, slot: int, now: float) -> None:
        radio, device = self._radio, end.device
        last_slot, last, channels = self._channels.get(device, (-1, {}, None))
        same_fade = bool(last) and (last_slot == slot or not radio.fades)
        if channels is None or not same_fade or radio.moves[device]:
            task = {"device": np.array([device]), "slot": np.array([slot])}
            task |= {"arrival_s": np.array([now])} | ({"fade": last["fade"]} if same_fade else {})
            radio.attach(task)
            self._channels[device] = slot, task, (channels := Channels(task))
        channels.give(0, end)
