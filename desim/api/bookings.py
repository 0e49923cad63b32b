"""The work that a plan's choices would put on each resource."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from ..engine.core.node import Processor
from ..engine.core.resource import Resource
from ..engine.core.router import Route
from ..engine.core.stage import Stage
from ..engine.core.task import Task
from ..engine.core.transfer import link_from
from ..engine.core.transmitter import Transmitter
from ..trace.codes import NONE


@final
@mypyc_attr(acyclic=True)
class Booked:
    """What a plan has put on one resource."""

    def __init__(self) -> None:
        self.flows: i64 = 0
        self.work = 0.0


@final
class Bookings:
    """Each method adds work with a `sign` of 1, and takes it back with -1."""

    def __init__(self) -> None:
        self._booked: Final[dict[Resource | Transmitter, Booked]] = {}

    def on(self, resource: Resource | Transmitter) -> Booked | None:
        return self._booked.get(resource)

    def add_part(self, task: Task, share: float, node: i64, sign: i64) -> float:
        """Book a share of the task on a node's CPU and on the way there.

        The parts of a plain task have one upload, so that is left to the caller. This returns the
        share of the task that it has to carry for this part.
        """
        device, sent = task.node.index, 0.0
        if isinstance(task, Stage):
            for edge in task.inputs:
                if edge.holder != NONE and edge.holder != node:
                    if edge.holder == device:
                        self.add_upload(task, edge.bits, sign)
                    self._add_route(task.route_between(edge.holder, node), edge.bits, sign)
        elif node != device:
            route = lawful_route(task, node)
            if route is None:
                node = device
            else:
                sent = share
                self._add_route(route, task.size_bits * share, sign)
        processor = task.network.processor(node)
        self._add(processor.resource, float(sign) * share * cycles_on(processor, task), sign)
        return sent

    def add_upload(self, task: Task, bits: float, sign: i64) -> None:
        first, transmitter = link_from(task, task.network), task.node.transmitter
        if first.resource is not None and first.is_radio:
            work, flows = float(sign) * bits / task.uplink_bps * first.resource.cap, sign
            if transmitter is not None:  # its transfers go in turn, and are one flow in the cell
                in_line = self._add(transmitter, work, sign).flows
                flows = sign if in_line == max(sign, 0) else 0
            self._add(first.resource, work, flows)
        elif first.resource is not None:
            self._add(first.resource, float(sign) * bits, sign)

    def _add_route(self, route: Route | None, bits: float, sign: i64) -> None:
        if route is not None:
            for link in route.links:
                if link.resource is not None:
                    self._add(link.resource, float(sign) * bits, sign)

    def _add(self, resource: Resource | Transmitter, work: float, flows: i64) -> Booked:
        booked = self._booked.get(resource)
        if booked is None:
            booked = self._booked[resource] = Booked()
        booked.flows += flows
        booked.work = max(booked.work + work, 0.0)
        return booked


def cycles_on(processor: Processor, task: Task) -> float:
    """Return the cycles that the task needs on that CPU, with its speedup."""
    return task.cycles / processor.speedup(task.rules.kind)


def lawful_route(task: Task, host: i64) -> Route | None:
    """Return a plain task's route to a server or the cloud, if it can and may go there."""
    return task.route_to(host) if host != NONE and task.may_run_on(host) else None
