"""A short trial of a policy that has just been trained."""

import warnings

from .._plumbing.errors import DesimWarning
from ..api.scheduler import Scheduler
from ..engine.offered_load import OfferedLoad
from ..engine.runner import simulate
from ..engine.scheduler_specs import SchedulerSpec
from ..scenario import Scenario

_SEEDS = range(2)


def shortened(scenario: Scenario, tasks: int) -> Scenario:
    """With only as many slots as measure about that many tasks, and at most as long a warm-up."""
    time, ahead = scenario.time, OfferedLoad(scenario)
    slots = max(round(ahead.slots * tasks / max(ahead.tasks, 1)), 1)
    warmup = min(time.warmup_slots, slots)
    if not (time.slots and ahead.tasks and warmup + slots < time.slots):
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
