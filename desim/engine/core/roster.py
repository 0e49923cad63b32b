"""A set of flows that is quick to join and to leave."""

from typing import final

from .resource import Flow


@final
class Roster:
    """`flows` are in no useful order. A flow is on at most one roster."""

    def __init__(self) -> None:
        self.flows: list[Flow] = []

    def holds(self, flow: Flow) -> bool:
        return flow.listed_at < len(self.flows) and self.flows[flow.listed_at] is flow

    def take_all(self) -> list[Flow]:
        flows, self.flows = self.flows, []
        return flows

    def add(self, flow: Flow) -> None:
        flow.listed_at = len(self.flows)
        self.flows.append(flow)

    def remove(self, flow: Flow) -> None:
        last = self.flows.pop()
        if last is not flow:
            self.flows[flow.listed_at] = last
            last.listed_at = flow.listed_at
