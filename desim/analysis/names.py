"""The numbers that stand for a run's names. Those of kinds, parts and so on are in `codes`."""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from .._plumbing.arrays import Array, Bools
from ..scenario.topology import nodes_of
from ..trace import codes
from ..trace.codes import NONE
from ..trace.run import Run

_Value = TypeVar("_Value")


def once_per_run(work_out: Callable[[Run], _Value]) -> Callable[[Run], _Value]:
    """Keeps the result for as long as the run lives, so the result must not refer to the run."""
    results = WeakKeyDictionary[Run, _Value]()

    @wraps(work_out)
    def kept(run: Run) -> _Value:
        if run not in results:
            results[run] = work_out(run)
        return results[run]

    return kept


class Vocabulary:
    """Numbers names in the order in which it meets them. NONE stands for None."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self.names = list(names)
        self._numbers: dict[str | None, int] = {name: n for n, name in enumerate(self.names)}
        self._numbers[None] = NONE

    def __getitem__(self, number: int) -> Any:
        return None if number == NONE else self.names[number]

    def number(self, name: str | None) -> int:
        if name is not None and name not in self._numbers:
            self._numbers[name] = len(self.names)
            self.names.append(name)
        return self._numbers[name]

    def numbers(self, names: Iterable[str | None]) -> Array:
        return np.fromiter(map(self.number, names), np.int32)


class Nodes(Vocabulary):
    """First come the `hosts`, which are the servers and then the cloud, and last the devices."""

    def __init__(self, run: Run) -> None:
        graph = run.graph
        self.servers = nodes_of(graph, "server")
        self.hosts = self.servers + ["cloud"] * bool(run.scenario.cloud)
        relays = self.hosts + nodes_of(graph, "switch") + nodes_of(graph, "access_point")
        devices = nodes_of(graph, "device")
        super().__init__(relays + devices)
        self.cloud = self.number("cloud") if run.scenario.cloud else NONE
        self.first_device = len(relays)
        self._is_wireless = np.zeros(len(self.names) + 1, bool)  # the last is for NONE
        self._is_wireless[self.numbers(name for name, links in graph.adjacency() if not links)] = 1
        self._is_wireless[: self.first_device] = False
        self._one_wireless = self._is_wireless.argmax()

    def is_host(self, node: Array) -> Bools:
        is_host: Bools = (node != NONE) & (node < len(self.hosts))
        return is_host

    def is_device(self, node: Array) -> Bools:
        return node >= self.first_device

    def is_wireless(self, node: Array) -> Bools:
        """Whether each is a device without a cable."""
        is_wireless: Bools = self._is_wireless.take(node)
        return is_wireless

    def alike(self, node: Array) -> Array:
        """One wireless device in place of each, for questions to which all have the same answer."""
        return np.where(self.is_wireless(node), self._one_wireless, node)


class Names:
    """A run's vocabularies, and in `by_column` the one for each column of names."""

    def __init__(self, run: Run) -> None:
        self.nodes, self.classes, self.stages = Nodes(run), Vocabulary(), Vocabulary()
        self.by_column: dict[str, Vocabulary] = {
            **dict.fromkeys(["node", "to_node", "device", "server", "home", "gateway"], self.nodes),
            **dict.fromkeys(["stage", "from_stage"], self.stages),
            "task_class": self.classes,
            "kind": Vocabulary(codes.KINDS),
            "part": Vocabulary(codes.TIERS),
            "cause": Vocabulary(codes.CAUSES),
            "outcome": Vocabulary(codes.OUTCOMES),
        }


@once_per_run
def names_of(run: Run) -> Names:
    return Names(run)


def cpu_name(node: str) -> str:
    return f"CPU of {node}"


def cell_name(node: str) -> str:
    return f"cell of {node}"


def link_name(node: str, to_node: str) -> str:
    """The same for both of its ways."""
    return "link {} - {}".format(*sorted((node, to_node)))
