"""Joins the rows of a log that depend on each other into one task, whose stages they become."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from ..._plumbing.arrays import Array, Bools, Columns, Floats, Ints
from ...scenario.demand import TaskClass
from ..stage_graphs import StageGraph, Workflow
from .catalogue import Catalogue

if TYPE_CHECKING:
    from ..replay import Log


class Joining:
    """Which rows of a log make up which task.

    Rows are numbered in order of arrival, and `order` gives their places in the file.
    """

    def __init__(self, log: Log, order: Ints) -> None:
        assert log.dependencies
        self._log, self._order, self._dependencies = log, order, log.dependencies
        rank = np.argsort(order)
        self._earlier, self._later = rank[log.dependencies.earlier], rank[log.dependencies.later]
        group = log.dependencies.group[order]
        self._first_row = np.unique(group, return_index=True)[1][group]
        self._firsts, self._task = np.unique(self._first_row, return_inverse=True)
        self._is_stage = np.bincount(self._task)[self._task] > 1
        self.by_task = np.argsort(self._task, kind="stable")  # the rows, and where each task starts
        self.starts = np.searchsorted(self._task[self.by_task], np.arange(len(self._firsts) + 1))
        outputs = log.fields.get("result_size")
        self.edge_bits = (
            np.zeros(len(self._later)) if outputs is None else outputs[log.dependencies.earlier]
        )

    def tasks(
        self, rows: Columns, classes: Mapping[str, TaskClass], catalogue: Catalogue
    ) -> Columns:
        """Turn the columns of the rows into those of the tasks, with a `workflow` for each."""
        self._require_one_origin(rows, classes)
        is_first, is_last = np.ones((2, len(self._task)), dtype=bool)
        is_first[self._later] = is_last[self._earlier] = False
        size_bits = rows["size_bits"] * (is_first | ("size" in self._log.fields))
        result_bits = rows["result_bits"] * is_last
        arrival_s = self._log.arrival_s[self._order]
        ready_s = arrival_s - arrival_s[self._first_row]

        tasks = {name: column[self._firsts] for name, column in rows.items()}
        sums = {"size_bits": size_bits, "cycles": rows["cycles"], "result_bits": result_bits}
        tasks |= {name: np.bincount(self._task, column) for name, column in sums.items()}
        tasks["deadline_s"][:] = 0
        np.maximum.at(tasks["deadline_s"], self._task, (ready_s + rows["deadline_s"]) * is_last)
        tasks["splittable"] &= ~self._is_stage[self._firsts]
        inputs = np.where(is_first | (size_bits > 0), size_bits, np.nan)
        values = np.array([rows["cycles"], result_bits, inputs, ready_s])
        tasks["workflow"] = self._workflows(values, tasks["task_class"], list(classes), catalogue)
        return tasks

    def _workflows(
        self, values: Floats, task_class: Ints, names: list[str], catalogue: Catalogue
    ) -> Array:
        tasks, rows, starts = np.arange(len(self.starts)), self.by_task, self.starts
        stage = np.argsort(rows) - starts[self._task]
        edges = np.lexsort((self._earlier, self._later, self._task[self._later]))
        edge_starts = np.searchsorted(self._task[self._later[edges]], tasks).tolist()
        ends = stage[self._earlier[edges]].tolist(), stage[self._later[edges]].tolist()
        pairs, bits = tuple(zip(*ends, strict=True)), self.edge_bits[edges]
        ids = [self._dependencies.ids[row] for row in self._order[rows].tolist()]
        values = values[:, rows]

        workflows = np.empty(len(self._firsts), object)
        spans = zip(pairwise(starts.tolist()), pairwise(edge_starts), task_class, strict=True)
        for task, ((start, end), (first_edge, last_edge), number) in enumerate(spans):
            if end - start > 1:
                graph = StageGraph(
                    tuple(map(catalogue.number, ids[start:end])),
                    tuple(catalogue.kind(names[number], name) for name in ids[start:end]),
                    pairs[first_edge:last_edge],
                )
                own = np.concatenate([values[:, start:end].ravel(), bits[first_edge:last_edge]])
                workflows[task] = Workflow(graph, own)
        return workflows

    def _require_one_origin(self, rows: Columns, classes: Mapping[str, TaskClass]) -> None:
        """Refuse connected rows of different devices or classes, or of a class that has stages."""
        log = self._log
        for labels, key, what in (
            (log.devices, "device", "device"),
            (log.classes, "task_class", "class"),
        ):
            differs = rows[key] != rows[key][self._first_row]
            if labels and differs.any():
                first = self._order[self._first_row[differs.argmax()]]
                problem = (
                    f"The row is one task with {self._dependencies.ids[first]!r}, whose {what} is "
                    f"{labels.names[labels.codes[first]]!r}. Give connected rows the same {what}."
                )
                self._refuse(differs, labels.column, problem)
        waits = np.bincount(self._later, minlength=len(self._task)) > 0
        for number, (name, settings) in enumerate(classes.items()):
            if settings.has_stages and (wrong := waits & (rows["task_class"] == number)).any():
                problem = (
                    f"Each task of the class {name} has stages already, so it can't be a stage. "
                    "Remove them, or set tasks.columns.depends_on to false."
                )
                self._refuse(wrong, self._dependencies.column, problem)

    def _refuse(self, wrong: Bools, column: str, problem: str) -> None:
        in_the_file = np.arange(len(wrong)) == self._order[wrong.argmax()]
        self._log.table.refuse(in_the_file, column, problem)
