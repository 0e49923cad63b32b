"""Tasks as a scheduler sees them: read-only columns, or rows for those who prefer loops."""

from collections.abc import Iterator, Mapping
from typing import Any, Final, NamedTuple, final

from mypy_extensions import i64

from .._plumbing.arrays import Array, Bools, Floats, Ints
from ..engine.core.columns import column
from ..engine.core.stage import Stage, cycles_after
from ..engine.core.task import Task
from ..engine.core.transfer import link_from
from .extras import ExtraColumns
from .placement import ON_DEVICE
from .workflows import StageView, graph_of, place_of, stages_of


class TaskRow(NamedTuple):
    """One task of a batch. Its fields are the columns of `Tasks`, as plain numbers."""

    id: int
    device: int
    home: int
    arrival_s: float
    size_bits: float
    cycles: float
    deadline_s: float
    uplink_bps: float
    splittable: bool
    priority: float
    queue: int
    task_class: int
    gateway: int
    result_bits: float
    stage: int
    gain: float


@final
class Tasks:
    """The tasks that await one decision, oldest first. A stage of a pipeline is a row of its own.

    Each column is a read-only array, which is made when it is first read. `for task in tasks` gives
    rows with the same names. For one task, `tasks.home_at(index)` and its kin are the quickest.
    """

    def __init__(
        self,
        tasks: list[Task],
        stage_names: tuple[str, ...] = (),
        columns: dict[str, Array] | None = None,
        extra: Mapping[str, Array] | None = None,
    ) -> None:
        self._stage_names: Final = stage_names
        self._rows: dict[int, int] | None = None
        self._tasks: Final = tasks
        self._columns = columns
        self._extra = extra
        self._count: Final[i64] = len(tasks) if columns is None else len(columns["id"])

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[TaskRow]:
        columns: list[Any] = [self._column(name).tolist() for name in TaskRow._fields]
        return map(TaskRow._make, zip(*columns, strict=True))

    def __repr__(self) -> str:
        return f"<Tasks: {self._count}, from task {self.id[0]}>"

    def __reduce__(self) -> tuple[object, object]:
        """A copy has the columns and the rows, and nothing of the engine."""
        names = (*TaskRow._fields, "kind", "cycles_after")
        return Tasks, ([], (), {name: self._column(name) for name in names}, self.extra)

    @property
    def id(self) -> Ints:
        """Each task's number, as in the tasks table. A task that is offered again keeps it."""
        return self._column("id")

    @property
    def device(self) -> Ints:
        """The device that made each task, as an index into `system.device_names`."""
        return self._column("device")

    @property
    def home(self) -> Ints:
        """Each task's home server: its gateway, or else the server nearest to that by route."""
        return self._column("home")

    @property
    def gateway(self) -> Ints:
        """The node at which its device joins the network, as an index into `system.node_names`."""
        return self._column("gateway")

    @property
    def stage(self) -> Ints:
        """An index into `system.stage_names`, or -1 for a task that has no stages."""
        return self._column("stage")

    @property
    def kind(self) -> Ints:
        """Rows of one kind have the same places and speedups. A plain task's kind is its class."""
        return self._column("kind")

    @property
    def cycles_after(self) -> Floats:
        """The cycles on the longest path from a stage's end to its task's. 0 for a plain task."""
        return self._column("cycles_after")

    @property
    def result_bits(self) -> Floats:
        """The size of each task's result, which is 0 if it has none."""
        return self._column("result_bits")

    @property
    def task_class(self) -> Ints:
        """Each task's class, as an index into `system.class_names`."""
        return self._column("task_class")

    @property
    def arrival_s(self) -> Floats:
        """The time on the clock at which each task arrived."""
        return self._column("arrival_s")

    @property
    def size_bits(self) -> Floats:
        """The size of each task's input. That of a stage is the sum of its inputs."""
        return self._column("size_bits")

    @property
    def cycles(self) -> Floats:
        """The work that each task needs, before any speedup of its server."""
        return self._column("cycles")

    @property
    def deadline_s(self) -> Floats:
        """The time that each task may take, counted from its arrival."""
        return self._column("deadline_s")

    @property
    def uplink_bps(self) -> Floats:
        """The rate of each task's radio with a whole channel to itself, or that of its cable."""
        return self._column("uplink_bps")

    @property
    def gain(self) -> Floats:
        """The power that its cell receives for each watt sent. NaN on a cable or a fixed rate."""
        return self._column("gain")

    @property
    def splittable(self) -> Bools:
        """Whether each task may be split among its device, a server and the cloud."""
        return self._column("splittable")

    @property
    def priority(self) -> Floats:
        """Each task's present priority. The higher it is, the more a late end costs."""
        return self._column("priority")

    @property
    def queue(self) -> Ints:
        """The queue that each task is in now: `desim.HIGH_QUEUE` or `desim.LOW_QUEUE`."""
        return self._column("queue")

    @property
    def extra(self) -> Mapping[str, Array]:
        """Columns of a user's own, by name: the classes' `extra` keys, and a log's other columns.

        Each holds numbers or texts. A task that lacks the value has NaN or "".
        """
        if self._extra is None:
            origins: list[Any] = [
                (t.whole().extras, t.whole().extras_row, t.index if isinstance(t, Stage) else 0)
                for t in self._tasks
            ]
            self._extra = ExtraColumns(origins)
        return self._extra

    def device_at(self, index: i64) -> i64:
        """The `device` of the task at `index` in this batch."""
        return self._tasks[index].device

    def home_at(self, index: i64) -> i64:
        """The `home` of the task at `index` in this batch."""
        return self._tasks[index].home

    def gateway_at(self, index: i64) -> i64:
        """The `gateway` of the task at `index` in this batch."""
        return self._tasks[index].gateway

    def task_class_at(self, index: i64) -> i64:
        """The `task_class` of the task at `index` in this batch."""
        return self._tasks[index].rules.task_class

    def kind_at(self, index: i64) -> i64:
        """The `kind` of the task at `index` in this batch."""
        return self._tasks[index].rules.kind

    def stage_at(self, index: i64) -> i64:
        """The `stage` of the task at `index` in this batch."""
        task = self._tasks[index]
        return task.name if isinstance(task, Stage) else -1

    def cycles_after_at(self, index: i64) -> float:
        """The `cycles_after` of the task at `index` in this batch."""
        return cycles_after(self._tasks[index])

    def inputs_at(self, index: i64) -> list[tuple[int, float]]:
        """The place and the bits of each input of that task or stage, of those that exist now."""
        task = self._tasks[index]
        if not isinstance(task, Stage):
            return [(ON_DEVICE, task.size_bits)]
        return [(place_of(task, e.holder), e.bits) for e in task.inputs if e.holder >= 0]

    def workflow(self, index: i64) -> Any:
        """All stages of a row's task, as a networkx DiGraph. docs/pipelines.md describes it."""
        return graph_of(self.workflow_stages(index))

    def workflow_stages(self, index: i64) -> list[StageView]:
        """The stages of `workflow` as a list, in the order of their declaration. It is quicker."""
        if self._rows is None:
            self._rows = {task.key: row for row, task in enumerate(self._tasks)}
        return stages_of(self._tasks[index], self._rows, self._stage_names)

    def result_bits_at(self, index: i64) -> float:
        """The `result_bits` of the task at `index` in this batch."""
        return self._tasks[index].result_bits

    def arrival_s_at(self, index: i64) -> float:
        """The `arrival_s` of the task at `index` in this batch."""
        return self._tasks[index].arrival_s

    def size_bits_at(self, index: i64) -> float:
        """The `size_bits` of the task at `index` in this batch."""
        return self._tasks[index].size_bits

    def cycles_at(self, index: i64) -> float:
        """The `cycles` of the task at `index` in this batch."""
        return self._tasks[index].cycles

    def deadline_s_at(self, index: i64) -> float:
        """The `deadline_s` of the task at `index` in this batch."""
        return self._tasks[index].deadline_s

    def uplink_bps_at(self, index: i64) -> float:
        """The `uplink_bps` of the task at `index` in this batch."""
        return self._tasks[index].uplink_bps

    def gain_at(self, index: i64) -> float:
        """The `gain` of the task at `index` in this batch."""
        return self._tasks[index].gain

    def priority_at(self, index: i64) -> float:
        """The `priority` of the task at `index` in this batch."""
        return self._tasks[index].priority

    def queue_at(self, index: i64) -> i64:
        """The `queue` of the task at `index` in this batch."""
        return self._tasks[index].queue

    def returns_at(self, index: i64) -> bool:
        """Whether the result of the task at `index` may take any time on its way."""
        return self._tasks[index].rules.returns

    def access_s_at(self, index: i64) -> float:
        """The latency of that task's radio or cable, plus the time for what waits to be sent."""
        task = self._tasks[index]
        link, radio = link_from(task, task.network), task.node.transmitter
        resource, now = link.resource, task.network.agenda.now
        if resource is None:
            return link.latency_s
        if not link.is_radio:
            return link.latency_s + resource.work_left(now) / resource.cap
        if radio is None or (holder := radio.holder) is None:
            return link.latency_s
        left = holder.work if holder.pool is None else holder.pool.work_left(holder, now)
        return link.latency_s + (left + radio.waiting_work) / resource.cap

    def _column(self, name: str) -> Array:
        if self._columns is None:
            self._columns = {}
        array = self._columns.get(name)
        if array is None:
            array = self._columns[name] = column(self._tasks, name)
        return array
