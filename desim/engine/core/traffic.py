"""The transfers that are under way, and which of them a failure may touch."""

from typing import Final, final

from mypy_extensions import i64

from .resource import Flow
from .roster import Roster

ANYWHERE: Final = -2  # in place of a node, for a transfer that any failure may touch


class Traveller(Flow):
    def nodes_needed(self) -> list[int]:
        """All those whose failure, or that of one of their links, may touch it from now on."""
        raise NotImplementedError


@final
class Traffic:
    """A transfer is filed under its nodes only when something fails, which most never see."""

    def __init__(self) -> None:
        self._unfiled: Final = Roster()
        self._filed: Final = Roster()
        self._by_node: Final[dict[int, list[Flow]]] = {}
        self._stale: i64 = 0  # the transfers that are in there and have left since

    def all(self) -> list[Flow]:
        return self._filed.flows + self._unfiled.flows

    def add(self, transfer: Traveller) -> None:
        self._unfiled.add(transfer)

    def remove(self, transfer: Traveller) -> None:
        if self._filed.holds(transfer):
            self._filed.remove(transfer)
            self._stale += 1
        else:
            self._unfiled.remove(transfer)

    def note_new_route(self, transfer: Traveller) -> None:
        self.remove(transfer)
        self.add(transfer)

    def near(self, node: i64) -> list[Flow]:
        """Those that may need that node or one of its links, and perhaps some others."""
        if self._stale > len(self._filed.flows):
            self._by_node.clear()
            self._stale = 0
            for flow in self._filed.take_all():
                self._unfiled.add(flow)
        for flow in self._unfiled.take_all():
            assert isinstance(flow, Traveller)
            self._filed.add(flow)
            for needed in flow.nodes_needed():
                self._by_node.setdefault(needed, []).append(flow)
        anywhere = self._current(ANYWHERE)
        return list(dict.fromkeys(self._current(node) + anywhere))

    def _current(self, node: i64) -> list[Flow]:
        flows = [flow for flow in self._by_node.get(node, []) if self._filed.holds(flow)]
        self._by_node[node] = flows
        return flows
