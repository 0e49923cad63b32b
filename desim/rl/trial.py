"""A short trial of a policy that has just been trained."""

import warnings

from .._plumbing.errors import DesimWarning
from ..api.scheduler import Scheduler
from ..engine.runner import simulate
from ..engine.scheduler_specs import SchedulerSpec
from ..scenario import Scenario
from ..world.plant import Plant
from ..world.streams import Streams
from ..world.workload import Workload, create_workload

_SEEDS = range(2)
_SLOTS_AT_A_GUESS = 20


def slots_for(scenario: Scenario, tasks: int) -> int:
    """How many slots bring about that many tasks. It is a guess if only processes make any."""
    workload = _workload(scenario)
    if not workload.expected_tasks:
        return _SLOTS_AT_A_GUESS
    return max(round(workload.slots * tasks / workload.expected_tasks), 1)


def shortened(scenario: Scenario, tasks: int) -> Scenario:
    """With only as many slots as measure about that many tasks, and at most as long a warm-up."""
    slots = slots_for(scenario, tasks)
    warmup = min(scenario.time.warmup_slots, slots)
    if warmup + slots >= (scenario.time.slots or _workload(scenario).slots):
        return scenario
    return scenario.with_overrides({"time.slots": warmup + slots, "time.warmup_slots": warmup})


def shortcoming(policy: Scheduler, scenario: Scenario, tasks: int) -> str | None:
    """What to say if it has a higher objective than `random`, in two runs of about those tasks."""
    scenario = shortened(scenario, tasks)

    def mean_cost(scheduler: SchedulerSpec) -> float:
        with warnings.catch_warnings(action="ignore", category=DesimWarning):
            runs = [simulate(scenario, scheduler, seed=seed, trace="none") for seed in _SEEDS]
        return float(sum(run.summary["mean_cost"] for run in runs) / len(runs))

    if not (learned := mean_cost(policy)) > (at_random := mean_cost("random")):
        return None
    return (
        f"This policy's training ended worse than random: a task's mean cost was {learned:.3g} "
        f"under it, and {at_random:.3g} under random. Train for more steps, from another seed, or "
        "with the tuned preset's settings."
    )


def _workload(scenario: Scenario) -> Workload:
    return create_workload(scenario, Plant(scenario, scenario.seed), Streams(scenario.seed))
