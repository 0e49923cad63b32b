"""Brings tasks into being: those that the workload has drawn, and those that processes submit."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final, final

import numpy as np
from librt.vecs import vec
from mypy_extensions import i64

from .._plumbing.arrays import Columns
from .core.agenda import NEVER
from .core.census import Census
from .core.network import Network
from .core.task import Task
from .priorities import InitialPriorities
from .window import TaskWindow

NO_SLOT: Final = 1 << 62


@final
class Block:
    """Some whole slots of the workload's tasks, in order of arrival."""

    def __init__(self, columns: Columns) -> None:
        self.size: Final[i64] = len(columns["slot"])
        self.slot: Final = _integers(columns, "slot")
        self.task_class: Final = _integers(columns, "task_class")
        self.device: Final = _integers(columns, "device")
        self.home: Final = _integers(columns, "home")
        self.splittable: Final = _integers(columns, "splittable")
        self.arrival_s: Final = _floats(columns, "arrival_s")
        self.size_bits: Final = _floats(columns, "size_bits")
        self.cycles: Final = _floats(columns, "cycles")
        self.deadline_s: Final = _floats(columns, "deadline_s")
        self.efficiency: Final = _floats(columns, "efficiency")
        self.uplink_bps: Final = _floats(columns, "uplink_bps")
        self.fade: Final = _floats(columns, "fade")
        self.x_m: Final = _floats(columns, "x_m")
        self.y_m: Final = _floats(columns, "y_m")


@final
class Arrivals:
    """Tasks are numbered in the order in which they arrive."""

    def __init__(
        self,
        blocks: Iterator[Columns],
        network: Network,
        census: Census,
        window: TaskWindow,
        priorities: InitialPriorities,
    ) -> None:
        self._blocks = blocks
        self._network: Final = network
        self._census: Final = census
        self._window: Final = window
        self._priorities: Final = priorities
        self._block: Block | None = None
        self._row: i64 = 0
        self.count: i64 = 0
        self.fresh: list[Task] = []  # those of this instant
        # When the workload's next task comes
        self.next_slot: i64 = NO_SLOT
        self.next_s = NEVER

    def start(self) -> None:
        self._load()

    def stop(self) -> None:
        self._blocks = iter(())
        self._load()

    def take(self, slot: i64, until_s: float, now: float) -> list[Task]:
        """The tasks of this instant, which include the workload's for `slot` up to `until_s`."""
        while self.next_slot <= slot and self.next_s <= until_s:
            block, row = self._block, self._row
            assert block is not None
            task = self.add(
                slot,
                block.task_class[row],
                block.device[row],
                now,
                block.size_bits[row],
                block.cycles[row],
                block.deadline_s[row],
                block.splittable[row] != 0,
            )
            task.home, task.fade = block.home[row], block.fade[row]
            task.efficiency, task.uplink_bps = block.efficiency[row], block.uplink_bps[row]
            if len(block.x_m):
                task.x_m, task.y_m = block.x_m[row], block.y_m[row]
            self._row = row = row + 1
            if row == block.size:
                self._load()
            else:
                self.next_slot, self.next_s = block.slot[row], block.arrival_s[row]
        fresh, self.fresh = self.fresh, []
        self._priorities.score(fresh)
        return fresh

    def add(
        self,
        slot: i64,
        task_class: i64,
        device: i64,
        now: float,
        size_bits: float,
        cycles: float,
        deadline_s: float,
        splittable: bool,
    ) -> Task:
        """A task that arrives now. Its channel is still to be set."""
        task = Task(
            self._network,
            self._census,
            self.count,
            slot,
            task_class,
            device,
            now,
            size_bits,
            cycles,
            deadline_s,
            splittable,
        )
        self.count += 1
        self.fresh.append(task)
        self._window.add(task)
        return task

    def _load(self) -> None:
        columns = next(self._blocks, None)
        if columns is None:
            self._block, self.next_slot, self.next_s = None, NO_SLOT, NEVER
        else:
            self._block = block = Block(columns)
            self._row, self.next_slot, self.next_s = 0, block.slot[0], block.arrival_s[0]


def _integers(columns: Columns, name: str) -> vec[i64]:
    return vec[i64](np.ascontiguousarray(columns[name], np.int64))


def _floats(columns: Columns, name: str) -> vec[float]:
    return vec[float](np.ascontiguousarray(columns.get(name, ()), np.float64))
