"""The outages that tasks found in their way, after those had begun."""

import numpy as np

from ..._plumbing.arrays import Ints
from ...trace import codes
from ...trace.codes import NONE
from ...trace.run import Run
from ..events import of_kind
from ..names import names_of
from ..outages import Element, element_of
from ..table import Table, concat, distinct, is_among
from ..tasks import receivers_of, task_chunks, tasks_numbered
from .down import Outages
from .routes import routes_of

ENDS = ("device", "gateway", "task_class", "server")


def met_later(run: Run, events: Table) -> Table:
    """Pairs of a `task` and an `outage` that it met after the outage had begun.

    The task came while its gateway or its cable was down, or its chosen place or its result had no
    route. `events` has those of the kind `unreachable`.
    """
    outages, nodes, found = Outages(run), names_of(run).nodes, []

    def access(device: str, gateway: str) -> list[Element]:
        return [gateway, *(element_of(device, end) for end in run.graph[device])]

    for tasks in task_chunks(run, ["task", "arrival_s", "device", "gateway"]):
        path, ends = distinct(nodes.alike(tasks.device), tasks.gateway)
        paths = [access(nodes[device], nodes[gateway]) for device, gateway in ends]
        outage = outages.first_on(paths, path, tasks.arrival_s)
        found.append(Table(task=tasks.task, outage=outage)[outage != NONE])
    pairs = concat(found)
    stuck = events[of_kind(events, codes.NO_ROUTE)]
    if not len(stuck := stuck[~is_among(stuck.task, pairs.task)]):
        return pairs
    outage = in_the_way(run, outages, stuck, tasks_numbered(run, stuck.task, ENDS))
    return concat([pairs, stuck.assign(outage=outage)])


def in_the_way(run: Run, outages: Outages, events: Table, tasks: Table) -> Ints:
    """At each event, the outage between its task's gateway, its host and its result's receiver.

    `tasks` has their rows in order, with the columns `ENDS`.
    """
    routes, tasks = routes_of(run), tasks[tasks.task.searchsorted(events.task)]
    nodes = routes.nodes

    def elements(device: int, gateway: int, receiver: int, host: int) -> list[Element]:
        end = gateway if receiver == device else routes.gateway_of(receiver)
        paths = [routes.between(host, stop) for stop in (gateway, end)]
        paths += [routes.access(device, gateway), routes.access(receiver, end)]
        return [*(element for path in paths for element in path.elements), nodes[receiver]]

    host = np.where(nodes.is_device(events.node) | (events.node == NONE), tasks.server, events.node)
    host = np.where(host == NONE, tasks.gateway, host)
    path, ends = distinct(tasks.device, tasks.gateway, receivers_of(run, tasks), host)
    return outages.first_on([elements(*own) for own in ends], path, events.time_s)
