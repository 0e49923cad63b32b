"""The columns of the tasks table, each worked out in bulk from what the engine recorded."""

from collections.abc import Callable
from functools import partial

import numpy as np

from .. import model
from .._plumbing.arrays import Array
from ..scenario import Scenario
from ..world.plant import Plant
from .codes import DROPPED
from .finished import Finished, recorded

Formulas = dict[str, Callable[[Finished], Array]]


def formulas(scenario: Scenario, plant: Plant) -> Formulas:
    prices = scenario.objective.prices

    def plain(*names: str) -> Formulas:
        return {name: partial(recorded, name) for name in names}

    def counted(*names: str) -> Formulas:
        return {name: partial(_counted, name) for name in names}

    def on_time(tasks: Finished) -> Array:
        in_time: Array = tasks.finish_s <= model.latest_finish_s(tasks.arrival_s, tasks.deadline_s)
        return in_time

    def cost(tasks: Finished) -> Array:
        # What has no price isn't worked out, which matters to rewards in every step.
        late, priority = (~tasks.on_time, tasks.final_priority) if prices[0] else (0, 0)
        delay_s, energy_j = tasks.delay_s, tasks.energy_j if prices[2] else 0
        if (dropped := tasks.outcome == DROPPED).any():
            # Its work is still owed, so that giving it up is never the cheap way out.
            kappa, cpu_hz = plant.kappa[tasks.device], plant.stand_in_hz[tasks.device]
            delay_s = np.where(dropped, tasks.deadline_s + tasks.cycles / cpu_hz, delay_s)
            energy_j = energy_j + dropped * model.compute_energy_j(kappa, cpu_hz, tasks.cycles)
        costs: Array = model.task_cost(late, priority, delay_s, energy_j, prices)
        return costs

    return {
        **plain("task", "slot", "task_class", "device", "home"),
        **counted("server"),
        **plain("on_device", "in_cloud", "size_bits", "cycles", "deadline_s"),
        **plain("priority", "final_priority", "queue", "final_queue", "arrival_s", "finish_s"),
        "delay_s": lambda tasks: tasks.finish_s - tasks.arrival_s,
        "on_time": on_time,
        **counted("outcome", "hops", "reroutes", "fallbacks"),
        **plain("energy_j"),
        "cost": cost,
        **plain("wait_s", "uplink_s", "wired_s", "compute_s", "lost_s"),
        **plain("return_s", "result_bits"),
        **counted("gateway", "reschedules"),
        **plain("uplink_bps", "x_m", "y_m"),
    }


def _counted(name: str, tasks: Finished) -> Array:
    return tasks.raw(name).astype(np.int32)
