"""The sections that describe tasks: when they come, what they need and what they are worth."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from .columns import Column, Mapped
from .extras import ExtraKeys
from .fields import (
    AnyCase,
    Count,
    DrawnCycles,
    DrawnDelay,
    DrawnDuration,
    DrawnEventRate,
    DrawnNumber,
    DrawnSize,
    Duration,
    Energy,
    File,
    Fraction,
    Instant,
    Name,
    Names,
    Section,
    Weight,
    default,
    key_error,
)
from .stages import Stages
from .timing import TimeOfDay, parse_time_of_day
from .workflows import WorkflowFile, WorkflowSource

_REQUIRED = {
    "slotted": ["per_device"],
    "poisson": ["rate"],
    "periodic": ["period"],
    "bursts": ["rate", "on", "off"],
}
_OPTIONAL = {"slotted": ["probability"], "periodic": ["jitter", "phase"]}
_TIERS = ("device", "edge", "cloud")
_MEASURES_OF_WORK = ("cycles", "cycles_per_bit", "stages", "workflow")


def may_run_in(run_on: tuple[str, ...] | None, tier: str) -> bool:
    """Whether `run_on` allows the whole of a tier, which is "device", "edge" or "cloud"."""
    return run_on is None or tier in (place.casefold() for place in run_on)


def named_hosts(run_on: tuple[str, ...] | None) -> list[str]:
    """Return the servers and the types of server that `run_on` names."""
    return [place for place in run_on or () if place.casefold() not in _TIERS]


def _require_distinct_times(profile: object) -> object:
    if isinstance(profile, dict) and len(set(map(parse_time_of_day, profile))) < len(profile):
        raise ValueError("It names one time of day twice. Keep one.")
    return profile


Profile = Annotated[
    dict[TimeOfDay, Weight], Field(min_length=1), BeforeValidator(_require_distinct_times)
]


class Arrivals(Section):
    """When each device of a class makes a task. Each `kind` takes some of the other keys."""

    kind: Annotated[Literal["slotted", "poisson", "periodic", "bursts"], AnyCase]
    per_device: DrawnNumber | None = None
    rate: DrawnEventRate | None = None
    period: DrawnDuration | None = None
    jitter: Instant | None = None
    phase: DrawnDelay | None = None
    on: Duration | None = None
    off: Duration | None = None
    probability: Fraction | None = None
    profile: Profile | None = None

    @model_validator(mode="before")
    @classmethod
    def _take_one_task_with_a_probability(cls, table: object) -> object:
        if isinstance(table, dict):
            keys = {str(key).casefold() for key, value in table.items() if value is not None}
            if "probability" in keys and keys <= {"kind", "probability", "profile"}:
                return table | {"per_device": 1}
        return table

    @model_validator(mode="after")
    def _require_keys_of_kind(self) -> Self:
        keys = _REQUIRED[self.kind] + _OPTIONAL.get(self.kind, []) + ["profile"]
        for key in sorted(self.model_fields_set - {"kind", *keys}):
            raise key_error(key, f"{self.kind} arrivals take only {', '.join(keys)}.")
        for key in _REQUIRED[self.kind]:
            if getattr(self, key) is None:
                raise key_error(key, f"It is missing, and {self.kind} arrivals need it.")
        counts = self.per_device
        if counts and counts.kind == "constant" and not counts.mean.is_integer():
            raise key_error("per_device", "Give a whole number, or a distribution to round.")
        if self.profile and (self.probability or 0) * max(self.profile.values()) > 1:
            raise key_error("profile", "It takes the probability above 1. Lower one of the two.")
        return self


class Needs(Section):
    """The keys that `[tasks]` and a class share, such as when tasks come and what they need."""

    arrivals: Arrivals | None = None
    size: DrawnSize | None = None
    cycles: DrawnCycles | None = None
    cycles_per_bit: DrawnNumber | None = None
    deadline: DrawnDuration | None = None
    run_on: Names | None = None
    returns: bool | None = None
    result_size: DrawnSize | None = None
    result_to: Name | None = None
    on_failure: Annotated[Literal["device", "reschedule", "drop"], AnyCase] | None = None
    stages: Stages | None = None
    workflow: WorkflowSource | None = None
    extra: ExtraKeys | None = None

    @property
    def has_stages(self) -> bool:
        """Whether each task is a graph of stages."""
        return bool(self.stages or self.workflow)

    @model_validator(mode="after")
    def _require_one_measure_of_work(self) -> Self:
        given = [key for key in _MEASURES_OF_WORK if getattr(self, key)]
        if len(given) > 1:
            message = f"Give {given[0]} or {given[1]}, not both. --set KEY=none removes a key."
            raise key_error(given[0], message)
        if self.has_stages and getattr(self, "splittable", False):
            raise key_error("splittable", "A task with stages can't be split. Set it to false.")
        return self


class TaskClass(Needs):
    """Tasks of one kind. What it leaves out comes from `[tasks]`."""

    group: Name | None = None
    splittable: bool | None = None

    def may_run_in(self, tier: str) -> bool:
        """Whether `run_on` allows the whole of a tier, which is "device", "edge" or "cloud"."""
        return may_run_in(self.run_on, tier)

    def completed_from(self, tasks: "Tasks", group: str | None) -> "TaskClass":
        """Return this class with its gaps filled from `tasks`, and `group` if it names none."""
        keys = ["arrivals", "deadline", "run_on", "returns", "on_failure"]
        if not isinstance(self.workflow, WorkflowFile):
            keys += ["size"]
        if not any(getattr(self, key) for key in _MEASURES_OF_WORK):
            keys += _MEASURES_OF_WORK
        if self.returns is not False:
            keys += ["result_size", "result_to"]
        missing = {key: getattr(tasks, key) for key in keys if getattr(self, key) is None}
        if self.splittable is None:
            missing["splittable"] = tasks.splittable and not self.has_stages
        if tasks.extra:
            missing["extra"] = tasks.extra | (self.extra or {})
        return self.model_copy(update=missing | {"group": self.group or group})


class LogColumns(Section):
    """`[tasks.columns]`, which maps a log's own columns. `false` ignores one that the file has."""

    arrival: Column | None = None
    device: Mapped = None
    task_class: Mapped = None
    size: Mapped = None
    cycles: Mapped = None
    cycles_per_bit: Mapped = None
    deadline: Mapped = None
    result_size: Mapped = None
    depends_on: Mapped = None
    task: Column | None = None  # the ids that `depends_on` names


class Tasks(Needs):
    """`[tasks]`, which describes all tasks, or else gives the classes their defaults."""

    returns: bool = True
    splittable: bool = False
    drop_late: bool = False
    file: File | None = None
    columns: LogColumns | None = None


class Priorities(Section):
    """`[priorities]`, the parameters of the tasks' priorities and of the two feedback queues."""

    mode: Annotated[Literal["static", "dynamic"], AnyCase] = "dynamic"
    max_active: Count | None = None
    weights: tuple[Weight, Weight, Weight] = (1 / 3, 1 / 3, 1 / 3)
    delta: Weight = 1.0
    wait_threshold: Duration | None = None
    eta: Fraction = 0.5
    mu: Weight = 0.5
    nu: Weight = 0.1

    @model_validator(mode="after")
    def _require_unit_sum(self) -> Self:
        if abs(sum(self.weights) - 1) > 1e-6:
            raise key_error("weights", "The weights of size, cycles and deadline must sum to 1.")
        return self


class Objective(Section):
    """`[objective]`, the weights of lateness, delay and energy in a task's cost."""

    late: Weight = 0.3
    delay: Weight = 0.5
    energy: Weight = 0.2
    delay_scale: Duration = default("2 s")
    energy_scale: Energy = default("1500 J")

    @property
    def prices(self) -> tuple[float, float, float]:
        """The cost of a late task, of a second and of a joule, for `model.task_cost`."""
        return self.late, self.delay / self.delay_scale, self.energy / self.energy_scale


DELAY_ALONE = {"late": 0, "delay": 1, "energy": 0, "delay_scale": "1 s"}
