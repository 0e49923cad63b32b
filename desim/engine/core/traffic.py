"""The transfers that are under way, and which of them a failure may touch."""

from typing import Final, cast, final

from mypy_extensions import i64

from .resource import Flow
from .roster import Roster

ANYWHERE: Final = -2  # in place of a node, for a transfer that any failure may touch
_FAILURES_BEFORE_FILING: Final = 16  # filing a transfer costs about as much as so many looks at it


class Traveller(Flow):
    """A transfer, as far as `Traffic` knows it."""

    def __init__(self) -> None:
        super().__init__()
        self.failures_seen: i64 = 0

    def nodes_needed(self) -> list[int]:
        """All those whose failure, or that of one of their links, may touch it from now on."""
        raise NotImplementedError


@final
class Traffic:
    """A failure looks at each transfer, but for those that have seen many and are filed by node."""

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
            transfer = cast(Traveller, flow)
            transfer.failures_seen += 1
            if transfer.failures_seen < _FAILURES_BEFORE_FILING:
                self._unfiled.add(transfer)
            else:
                self._filed.add(transfer)
                for needed in transfer.nodes_needed():
                    self._by_node.setdefault(needed, []).append(transfer)
        filed = self._current(node) + self._current(ANYWHERE)
        return list(dict.fromkeys(filed)) + self._unfiled.flows

    def _current(self, node: i64) -> list[Flow]:
        flows = [flow for flow in self._by_node.get(node, []) if self._filed.holds(flow)]
        self._by_node[node] = flows
        return flows
