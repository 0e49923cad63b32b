"""The default scheduler."""

from typing import Any, Final

from mypy_extensions import mypyc_attr

from desim import Placement, Scheduler, SystemView, Tasks

_NEAREST: Final = 100  # servers that a task considers, so that an overloaded plant stays quick


@mypyc_attr(native_class=False)
class EarliestFinish(Scheduler):
    """Sends each task to where it would end first, counting the network and the work left."""

    def decide(self: Any, tasks: Tasks, system: SystemView) -> Placement:
        plan = system.plan(tasks)
        if len(tasks) == 1:
            return Placement([plan.soonest(0, _NEAREST)])
        choices = [0] * len(tasks)
        # Those with the most work ahead choose first, and the small ones fill the gaps.
        largest_first: list[int] = (
            (-tasks.cycles - tasks.cycles_after).argsort(kind="stable").tolist()
        )
        for index in largest_first:
            choices[index] = place = plan.soonest(index, _NEAREST)
            plan.add(index, place)
        return Placement(choices)
