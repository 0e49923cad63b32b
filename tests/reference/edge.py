"""The data that a stage needs, and its way to the place of that stage."""

from contextlib import suppress

import simpy

from .timesheet import Timesheet
from .transfer import Transfer


class Edge:
    def __init__(self, source, target, bits):
        self.source, self.target, self.bits = source, target, bits  # no source: the device's data
        self.node = None  # where it lies, if it exists

    def is_awaited(self):
        """Whether its stage needs it, and neither has it nor is being sent it."""
        if self.target.parts:
            return any(self not in copy.shipments for copy in self.target.parts)
        return not self.target.is_done


class Shipment:
    """One edge's data on its way to one copy of a stage."""

    def __init__(self, edge, copy, route, uplink):
        self.edge, self.copy, self.task = edge, copy, copy.task
        self.terms = copy.terms
        start = Timesheet(self.task.clock, self.task.arrival_s)
        self.held_up_by, sheet = edge.target.last_end
        self.sheet = sheet.copy() if sheet else start
        self.made_s = self.sheet.booked_s
        self.sheet.book("lost_s", until_s=edge.target.attempt_s)
        self.sheet.book("wait_s")
        self.transfer = Transfer(self, route, edge.bits, False, uplink) if route[1:] else None
        self.process = self.task.clock.process(self.live())

    def live(self):
        while self.transfer:
            with suppress(simpy.Interrupt):
                yield from self.transfer.travel()
                self.transfer = None
                self.copy.receive(self.edge)

    def abandon(self):
        if self.transfer:
            self.transfer.plan([])
        self.transfer = None
        self.task.clock.interrupt(self.process)
