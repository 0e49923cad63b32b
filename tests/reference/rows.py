"""A task's row of the tasks table, at its end."""

import math

from .timesheet import PIECES

COUNTS = ["hops", "reroutes", "fallbacks", "reschedules"]
WORST_FIRST = {
    "unreachable": "unreachable",
    "fallbacks": "fell_back",
    "reschedules": "rescheduled",
    "reroutes": "rerouted",
}


def row_of(task, last_part):
    """A task that was dropped has no last part."""
    energy_j = sum(claim.energy_j for claim in task.claims)
    row = {count: task.counts[count] for count in COUNTS} | {
        "device": task.device,
        "gateway": task.network.plant.devices[task.device].gateway,
        "arrival_s": task.arrival_s,
        "result_bits": task.request.result_bits,
        "energy_j": energy_j,
    }
    if last_part is None:
        row |= dict.fromkeys(["finish_s", *PIECES], math.nan)
        return row | {"outcome": "dropped", "cost": cost_of_dropping(task, energy_j)}
    delay_s = task.end_s - task.arrival_s
    outcomes = [outcome for count, outcome in WORST_FIRST.items() if task.counts[count]]
    row |= {"finish_s": task.end_s, "outcome": [*outcomes, "completed"][0]} | last_part.sheet.spent
    return row | {"cost": cost(task, delay_s > task.request.deadline_s, delay_s, energy_j)}


def stage_row_of(stage):
    copy = stage.winner
    return {
        "node": copy.place,
        "ready_s": stage.ready_s,
        "start_s": copy.start_s,
        "finish_s": copy.finish_s,
        "runs": stage.runs,
        "critical": stage in stage.task.critical_path(),
    }


def cost_of_dropping(task, energy_j):
    request, plant = task.request, task.network.plant
    device = plant.devices[task.device]
    hosts = filter(None, [*plant.servers.values(), plant.cloud])
    cores_hz = [min(host.cpu_hz, host.cpu_per_task_hz) for host in hosts]
    cores_hz += [other.cpu_hz for other in plant.devices.values()]
    hz = device.cpu_hz or min(filter(None, cores_hz))
    energy_j += device.kappa * hz**2 * request.cycles
    return cost(task, True, request.deadline_s + request.cycles / hz, energy_j)


def cost(task, late, delay_s, energy_j):
    if task.rules.cost_is_delay:
        return delay_s
    return 0.3 * late * (1 + task.priority) + 0.5 * delay_s / 2 + 0.2 * energy_j / 1500
