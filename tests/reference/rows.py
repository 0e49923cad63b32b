"""A task's row of the tasks table, at its end."""

import math

from .part import STAGES

COUNTS = ["hops", "reroutes", "fallbacks", "reschedules"]
WORST_FIRST = {
    "unreachable": "unreachable",
    "fallbacks": "fell_back",
    "reschedules": "rescheduled",
    "reroutes": "rerouted",
}


def row_of(task, dropped):
    energy_j = sum(claim.energy_j for claim in task.claims)
    row = {count: task.counts[count] for count in COUNTS} | {
        "device": task.device,
        "gateway": task.network.plant.devices[task.device].gateway,
        "arrival_s": task.arrival_s,
        "result_bits": task.request.result_bits,
        "energy_j": energy_j,
    }
    if dropped:
        row |= dict.fromkeys(["finish_s", *STAGES], math.nan)
        return row | {"outcome": "dropped", "cost": cost_of_dropping(task, energy_j)}
    slowest = max(task.parts, key=lambda part: part.booked_s)
    delay_s = task.end_s - task.arrival_s
    outcomes = [outcome for count, outcome in WORST_FIRST.items() if task.counts[count]]
    row |= {"finish_s": task.end_s, "outcome": [*outcomes, "completed"][0]} | slowest.spent
    return row | {"cost": cost(task, delay_s > task.request.deadline_s, delay_s, energy_j)}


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
