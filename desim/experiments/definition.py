"""An experiment: a scenario, the schedulers to try, and the points at which to try them."""

import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from pydantic import model_validator

from .._plumbing import limits
from .._plumbing.errors import InputError
from ..engine.scheduler_specs import name_of
from ..scenario import Scenario
from ..scenario.fields import Count, Section, Whole, default
from ..scenario.units import split_quantity

Overrides = dict[str, Any]
DESIGN = "design"


class TrainingBudget(Section):
    """How a learned scheduler is trained, unless the user has given it a policy."""

    steps: Count | None = None
    preset: str | None = None
    seed: Whole | None = None

    def is_met_by(self, policy: Mapping[str, Any]) -> bool:
        """Whether the policy with this record was trained as stated. What isn't stated is free."""
        # Its own count of steps is rounded up to whole rounds, whereas its settings are as asked.
        trained = {**policy, **policy["settings"]}
        return all(stated in (None, trained.get(key)) for key, stated in self)


class SchedulerEntry(Section):
    """A scheduler in an experiment, perhaps under its own name and with its own changes."""

    scheduler: Any
    name: str | None = None
    set: Overrides = default({})
    training: TrainingBudget | None = None

    @model_validator(mode="before")
    @classmethod
    def _allow_a_bare_scheduler(cls, written: object) -> object:
        return written if isinstance(written, dict) else {"scheduler": written}

    @property
    def label(self) -> str:
        return self.name or name_of(self.scheduler)


class Experiment(Section):
    """The keys of an experiment file. Each scheduler runs on each seed at each of the `points`."""

    scenario: Any
    schedulers: tuple[SchedulerEntry, ...] = ()
    seeds: Count | tuple[Whole, ...] = 10
    set: Overrides = default({})
    vary: Overrides = default({})
    designs: dict[str, Overrides] = default({})
    sample: Count | None = None
    metric: str | None = None
    metrics: dict[str, Any] = default({})
    training: TrainingBudget = default({})

    @property
    def axes(self) -> Overrides:
        """The varied keys. Named designs are the values of one more, which is `design`."""
        return ({DESIGN: list(self.designs)} if self.designs else {}) | self.vary

    def changes_at(self, values: Overrides) -> Overrides:
        """What one of the `points` changes in the scenario."""
        named = self.designs[values[DESIGN]] if self.designs else {}
        return named | {key: values[key] for key in self.vary}

    def scenario_with(self, changes: Overrides) -> Scenario:
        """Return the scenario with the experiment's `set` and these changes.

        A file is read only now, since it may leave out what the changes supply.
        """
        if isinstance(self.scenario, Scenario):
            return self.scenario.with_overrides(self.set | changes)
        return Scenario.load(self.scenario, self.set | changes)

    def points(self) -> Iterator[dict[str, Any]]:
        """The values of the varied keys: their whole grid, or a random sample."""
        rng = np.random.default_rng(0)
        axes = {key: _Axis(key, values) for key, values in self.axes.items()}
        if self.sample:
            self._require_fewer_runs(self.sample)
            for _ in range(self.sample):
                yield {key: axis.draw(rng) for key, axis in axes.items()}
        else:
            grids = [axis.grid() for axis in axes.values()]
            self._require_fewer_runs(math.prod(map(len, grids)))
            for values in itertools.product(*grids):
                yield dict(zip(axes, values, strict=True))

    def seeds_at(self, point: int) -> list[int]:
        """Return a point's seeds. A grid's points share theirs, while a sample's all differ."""
        seeds = list(
            range(self.seeds) if isinstance(self.seeds, int) else dict.fromkeys(self.seeds)
        )
        return [seed + point * (max(seeds) + 1) for seed in seeds] if self.sample else seeds

    def _require_fewer_runs(self, points: int) -> None:
        seeds = self.seeds if isinstance(self.seeds, int) else len(self.seeds)
        if not seeds:
            raise InputError("seeds is empty. Give a number of seeds, or a list of them.")
        runs = points * seeds * max(len(self.schedulers), 1)
        limits.require_at_most(limits.RUNS, runs, "runs", "Use fewer points or seeds, or a sample.")


class _Axis:
    """One varied key's values: a list, or `{ range = [low, high] }` with both ends included."""

    def __init__(self, key: str, written: object) -> None:
        self._key = key
        self._values: list[Any] | range | None = None
        if isinstance(written, Mapping):
            ends = written.get("range")
            if len(written) > 1 or not isinstance(ends, list | tuple) or len(ends) != 2:
                raise InputError(
                    f"vary.{key} must be a list of values, or {{ range = [low, high] }}."
                )
            self._low, self._high, self._unit = _ends(key, *ends)
            if all(isinstance(end, int) for end in ends):
                self._values = range(ends[0], ends[1] + 1)
        elif isinstance(written, list | tuple | range | np.ndarray) and len(written):
            self._values = [v.item() if isinstance(v, np.generic) else v for v in written]
        else:
            raise InputError(f"vary.{key} = {written!r} must be a list of values.")

    def grid(self) -> list[Any] | range:
        if self._values is None:
            raise InputError(
                f"vary.{self._key} is a continuous range. List its values, or sample it."
            )
        return self._values

    def draw(self, rng: np.random.Generator) -> object:
        if self._values is not None:
            return self._values[rng.integers(len(self._values))]
        value = float(f"{rng.uniform(self._low, self._high):.6g}")
        return f"{value} {self._unit}" if self._unit else value


def _ends(key: str, low: object, high: object) -> tuple[float, float, str]:
    (first, unit), (last, other_unit) = (
        split_quantity(str(end)) or (math.nan, "") for end in (low, high)
    )
    if not first <= last or unit != other_unit:
        raise InputError(f"The range of vary.{key} needs a low and a high end, in the same unit.")
    return first, last, unit
