"""What the papers' agents see of each of their tasks: a row of numbers, with the priority first."""

import numpy as np

from .._plumbing.arrays import Array, Floats
from ..api.access import Access
from ..api.system import SystemView
from ..api.tasks import Tasks
from .homes import by_home


def paper(tasks: Tasks, system: SystemView, agents: str, servers: int) -> Array:
    """Servers see what the priority paper says, and the other paper's too if they have links."""
    if agents != "server":
        return interruption_paper(tasks, system, servers)
    rows = priority_paper(tasks, system)
    return np.hstack([rows, interruption_paper(tasks, system, servers)]) if servers else rows


def interruption_paper(tasks: Tasks, system: SystemView, servers: int) -> Array:
    """Its Eq. 29: the task, its channel, the servers that are down, and the hops to each or -1."""

    def network(hops: Floats) -> Array:
        rows = np.empty((len(hops), 5 + 2 * servers), dtype=np.float32)
        rows[:, 5 : 5 + servers] = ~system.up
        rows[:, 5 + servers :] = np.where(hops < np.inf, hops, -1)
        return rows

    if not servers:
        rows: Array = np.empty((len(tasks), 5), dtype=np.float32)
    elif system.is_uniform:
        key = interruption_paper, servers
        rows = by_home(tasks, system, key, lambda homes: network(system.hops[homes]))
    else:
        hops = np.array([routes.hops for routes in Access(tasks, system).routes()])
        if system.stage_names:  # an input may still cross what drains, where no route is known
            hops = np.where(hops < np.inf, hops, 1)
        rows = network(np.where(system.allowed(tasks).server, hops, np.inf))
    columns = rows.T
    columns[0] = tasks.priority
    columns[1] = tasks.size_bits / 1e6
    columns[2] = tasks.cycles / 1e9
    columns[3] = tasks.deadline_s
    columns[4] = tasks.uplink_bps / 1e8
    return rows


def priority_paper(tasks: Tasks, system: SystemView) -> Floats:
    """Its Eq. 20: the task, its server's queue, and that server's resources and connections."""
    access = Access(tasks, system)
    home, (cpu_hz, _) = np.asarray(access.server), access.cpus()
    columns = [
        tasks.priority,
        tasks.size_bits / 1e6,
        tasks.cycles / 1e9,
        tasks.deadline_s,
        tasks.queue,
        np.bincount(home)[home] + system.active_tasks[home],
        system.cpu_hz[home] / 1e9,
        system.backlog_cycles[home] / np.asarray(cpu_hz)[home],
        system.device_cpu_hz[tasks.device] / 1e9,
        tasks.uplink_bps / 1e8,
        np.asarray(access.cloud_bps()) / 1e9,
    ]
    return np.array(columns).T
