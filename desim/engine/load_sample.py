"""The first tasks of a run, as the work and the data from which its offered load is estimated."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from .._plumbing.arrays import Bools, Columns, Floats, Ints
from ..trace.codes import NONE
from .simulation import Simulation

_ROWS_IN_A_SAMPLE = 200_000
_OF_A_SINK = ("device", "gateway", "down_efficiency")
_NEEDS = ("kind", "cycles", "result_bits", "size_bits")


@dataclass(frozen=True)
class Sample:
    """What arrives in the first `seconds` of a run, if all work that may leave its device does.

    `rows` has one for each plain task and each stage. Its `size_bits` come from the device, and its
    `result_bits` go to `sink_gateway`, and on to `sink_device` unless that is NONE. `edge_bits` has
    the data between stages on hosts, by the tasks' gateway and the kinds of the two stages.
    """

    seconds: float
    rows: Columns
    edge_bits: dict[tuple[int, int, int], float]

    def of_kind(self, kind: int) -> Columns:
        """Return the rows of one kind of work, or no columns at all if there are none."""
        if not self.rows or not (own := self.rows["kind"] == kind).any():
            return {}
        return _taken(self.rows, own)


def take_sample(simulation: Simulation) -> Sample:
    """Draw the first tasks of a simulation that has not started."""
    must_stay = np.array([not any(rules.hosts) for rules in simulation.rules])
    edge_bits: dict[tuple[int, int, int], float] = defaultdict(float)
    parts: list[Columns] = []
    slots, count = simulation.workload.slots, 0
    for block in simulation.blocks():
        rows, earlier, later, bits = _by_stage(_with_sinks(block, simulation))
        stays = must_stay[rows["kind"]]
        rows["size_bits"] = rows["size_bits"] * ~stays
        rows["result_bits"][stays & (rows["sink_device"] == rows["device"])] = 0
        # An edge from a stage on the device is one more input, and an edge to one is a result.
        leaves, returns = stays[earlier] & ~stays[later], ~stays[earlier] & stays[later]
        rows["size_bits"] += np.bincount(later[leaves], bits[leaves], len(stays))
        parts += [rows, _as_results(_taken(rows, earlier[returns]), bits[returns])]
        on_hosts = ~stays[earlier] & ~stays[later]
        keys = np.array([rows["gateway"][later], rows["kind"][earlier], rows["kind"][later]])
        ways, way = np.unique(keys[:, on_hosts], axis=1, return_inverse=True)
        for key, total in zip(
            ways.T.tolist(), np.bincount(way.ravel(), bits[on_hosts]), strict=True
        ):
            edge_bits[*key] += total
        if (count := count + len(stays)) > _ROWS_IN_A_SAMPLE:
            slots = block["slot"][-1] + 1
            break
    rows = {name: np.concatenate([part[name] for part in parts]) for name in (parts or [{}])[0]}
    return Sample(simulation.scenario.time.start_of(slots), rows, edge_bits)


def _with_sinks(tasks: Columns, simulation: Simulation) -> Columns:
    """Give all tasks the columns that say where their results go."""
    tasks = {"result_bits": np.zeros(len(tasks["slot"]))} | _own_sinks(tasks) | tasks
    sink = np.array([rules.sink for rules in simulation.rules])[tasks["task_class"]]
    is_no_device = (sink != NONE) & (sink < simulation.plant.first_device)
    tasks["sink_gateway"] = np.where(is_no_device, sink, tasks["sink_gateway"])
    tasks["sink_device"] = np.where(is_no_device, NONE, tasks["sink_device"])
    return tasks


def _own_sinks(rows: Columns) -> Columns:
    return {f"sink_{name}": rows[name] for name in _OF_A_SINK if name in rows}


def _as_results(rows: Columns, bits: Floats) -> Columns:
    """Turn rows into ones that need nothing, and send `bits` back to their own devices."""
    nothing = dict.fromkeys(("cycles", "size_bits"), np.zeros(len(bits)))
    return rows | _own_sinks(rows) | nothing | {"result_bits": bits}


def _by_stage(tasks: Columns) -> tuple[Columns, Ints, Ints, Floats]:
    """Return a row for each plain task and each stage, and each edge's two rows and its bits."""
    tasks["kind"] = tasks["task_class"]
    edges, bits = [np.empty((0, 2), np.int64)], [np.empty(0)]
    if (workflows := tasks.pop("workflow", None)) is not None:
        needs, first = [], 0
        for own, workflow in zip(np.array([tasks[n] for n in _NEEDS]).T, workflows, strict=True):
            if workflow is None:
                needs.append(own[:, None])
            else:
                (graph, values), count = workflow, len(workflow.graph.kinds)
                needs.append(np.append(graph.kinds, values[: 3 * count]).reshape(4, count))
                edges.append(first + np.array(graph.edges, np.int64).reshape(-1, 2))
                bits.append(values[4 * count :])
            first += needs[-1].shape[1]
        tasks = _taken(tasks, np.arange(len(needs)).repeat([own.shape[1] for own in needs]))
        tasks |= zip(_NEEDS, np.nan_to_num(np.concatenate(needs, axis=1)), strict=True)
        tasks["kind"] = tasks["kind"].astype(np.int64)
    earlier, later = np.concatenate(edges).T
    is_last = np.bincount(earlier, minlength=len(tasks["kind"])) == 0
    tasks["result_bits"] = tasks["result_bits"] * is_last
    return tasks, earlier, later, np.concatenate(bits)


def _taken(rows: Columns, which: Bools | Ints) -> Columns:
    return {name: column[which] for name, column in rows.items()}
