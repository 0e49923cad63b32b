"""The checks of a scenario that involve several of its tables."""

from typing import TYPE_CHECKING

from .._plumbing.errors import suggestion
from .fields import key_error

if TYPE_CHECKING:
    from .scenario import Scenario


def require_complete_tasks(scenario: "Scenario") -> None:
    """Refuse a class that lacks a key or contradicts itself once `[tasks]` has filled its gaps."""
    for name, settings in scenario.task_classes().items():
        where = scenario.table_of(name)
        if not settings.returns and (settings.result_size or settings.result_to):
            message = (
                f"With false no result travels, yet {scenario.table_of(name, 'result_size')} has a "
                "result_size or a result_to. Set it to true, or remove those."
            )
            raise key_error(f"{scenario.table_of(name, 'returns')}.returns", message)
        if settings.group is not None and settings.group not in scenario.groups:
            remedy = suggestion(settings.group, scenario.groups) if scenario.groups else "Add it."
            raise key_error(f"{where}.group", f"There is no such group. {remedy}")
        if settings.has_stages and settings.splittable:
            message = "The class has the stages of [tasks], so it can't be split. Remove it."
            raise key_error(f"{where}.splittable", message)
        if (
            scenario.tasks.file or settings.arrivals is None
        ):  # a log or a process may state the rest
            continue
        work = settings.cycles or settings.cycles_per_bit or settings.stages
        needs = dict(settings) | {"cycles": work}
        if settings.workflow:
            needs |= dict.fromkeys(("size", "cycles"), settings.workflow)
        for key in ("size", "cycles", "deadline"):
            if needs[key] is None:
                raise key_error(f"{where}.{key}", "It is missing. Add it.")
        if not scenario.time.carry_over and settings.arrivals.kind != "slotted":
            message = "This needs slotted arrivals. Set it to true for other kinds."
            raise key_error("time.carry_over", message)


def require_slots_to_measure(scenario: "Scenario") -> None:
    """Refuse a run that has no length, or that is all warm-up."""
    if scenario.time.slots is None and not scenario.tasks.file:
        raise key_error("time.slots", "It is missing. Add it.")
    if scenario.time.slots and scenario.time.warmup_slots >= scenario.time.slots:
        raise key_error("time.warmup_slots", "It leaves no slot to measure. Lower it.")
