"""The sections that describe tasks: when they come, what they need and what they are worth."""

from typing import Annotated, Literal, Self

from pydantic import model_validator

from .fields import (
    AnyCase,
    Count,
    DrawnCycles,
    DrawnDuration,
    DrawnEventRate,
    DrawnNumber,
    DrawnSize,
    Duration,
    Energy,
    Fraction,
    Section,
    Weight,
    default,
    key_error,
)

_ARRIVAL_KEYS = {"slotted": ["per_device"], "poisson": ["rate"]}


class Arrivals(Section):
    kind: Annotated[Literal["slotted", "poisson"], AnyCase]
    per_device: DrawnNumber | None = None
    rate: DrawnEventRate | None = None

    @model_validator(mode="after")
    def _require_keys_of_kind(self) -> Self:
        keys = _ARRIVAL_KEYS[self.kind]
        for key in sorted(self.model_fields_set - {"kind", *keys}):
            raise key_error(key, f"{self.kind} arrivals take only {', '.join(keys)}.")
        for key in keys:
            if getattr(self, key) is None:
                raise key_error(key, f"It is missing, and {self.kind} arrivals need it.")
        counts = self.per_device
        if counts and counts.kind == "constant" and not counts.mean.is_integer():
            raise key_error("per_device", "Give a whole number, or a distribution to round.")
        return self


class Tasks(Section):
    arrivals: Arrivals
    size: DrawnSize
    cycles: DrawnCycles | None = None
    cycles_per_bit: DrawnNumber | None = None
    deadline: DrawnDuration
    splittable: bool = False
    drop_late: bool = False

    @model_validator(mode="after")
    def _require_work(self) -> Self:
        if (self.cycles is None) == (self.cycles_per_bit is None):
            raise key_error("cycles", "Give exactly one of cycles and cycles_per_bit.")
        return self


class Priorities(Section):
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
