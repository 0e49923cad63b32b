"""What a task had to do: the chain of its stages, and where and how fast each may run."""

import math
from functools import cache
from typing import NamedTuple

import networkx as nx
import numpy as np

from ..._plumbing.arrays import Array, Floats, Ints
from ...scenario.demand import TaskClass, may_run_in
from ...trace.codes import NONE
from ...trace.run import Run
from ...world.places import servers_allowed
from ..loads import load_changes, speedup_on
from ..names import names_of
from ..stages import critical_path, on_critical_paths, stages_of
from ..table import Groups, Table, concat, distinct, is_among, pick
from ..tasks import settings_of
from .routes import routes_of


class Needs(NamedTuple):
    """Those of a class of tasks, or of one of its stages."""

    speedups: Floats  # for each host and last for the task's device, and 0 where it may not run
    core_hz: list[float]  # how fast each host runs it alone
    fastest_hz: float


class Work:
    """Classes, stages and hosts go by their numbers."""

    def __init__(self, run: Run) -> None:
        self._run, self._names, self._routes = run, names_of(run), routes_of(run)
        self.settings = cache(lambda own: settings_of(run.scenario, self._names.classes[own]))
        tables = (run.scenario.servers, *run.scenario.server_types.values())
        self._sped_up = {
            name.rpartition(".")[2]
            for table in tables
            for name in (table.speedup if isinstance(table.speedup, dict) else ())
        }
        self._needs = cache(self._find_needs)

    def all_needs(self, task_class: int) -> list[Needs]:
        return [self._needs(task_class, own) for own in (None, *self._named_stages(task_class))]

    def speedups(self, steps: Table, hosts: Array) -> Floats:
        """Those of each row's `task_class` and `stage` on its `hosts`. NONE is its device."""
        rows, keys = distinct(steps.task_class, steps.stage)
        # A workflow may have thousands of stages, and those that nothing names are all alike.
        stages = [(task_class, self._names.stages[stage]) for task_class, stage in keys]
        stages = [(own, name if name in self._named_stages(own) else None) for own, name in stages]
        different = {key: number for number, key in enumerate(dict.fromkeys(stages))}
        table = np.array([self._needs(*key).speedups for key in different])
        speedups: Floats = table[np.array([different[key] for key in stages])[rows], hosts.T].T
        return speedups

    def loads_at(self, hosts: Ints, time_s: Floats) -> Floats:
        """Each host's load at each time, or without events its mean utilisation."""
        if not self._run.has("events"):
            return self._of_hosts(self._routes.utilisation)[hosts]
        changes = load_changes(self._run, time_s.min(), math.nextafter(time_s.max(), math.inf))
        changes = changes.sorted_by("node")
        # Complex numbers sort by their real parts first: here by host, and then by time.
        keys, loads = np.append(-2, changes.node + 1j * changes.time_s), np.append(0, changes.load)
        latest = keys.searchsorted(hosts + 1j * time_s, side="right") - 1
        return np.where(keys[latest].real == hosts, loads[latest], 0)

    def speed_hz(self, hosts: Ints, load: Floats, cycles: Floats) -> Floats:
        """What work of so many cycles would get of each host, beside its `load`."""
        capacity_hz, spare = self._of_hosts(self._routes.capacity_hz)[hosts], 1 - load
        if self._run.has("events") and self._run.scenario.interruptions.load == "backlog":
            spare = np.where(load > 0, cycles / (cycles + load * capacity_hz), 1)
        core_hz = self._of_hosts(self._routes.core_hz)[hosts]
        speed_hz: Floats = np.minimum(core_hz, capacity_hz * np.maximum(spare, 0))
        return speed_hz

    def chains(self, tasks: Table) -> Table:
        """A row for each stage on each task's critical path, in order. A plain task has one.

        `bits` come to a stage, and `output_bits` leave it. `depth` counts the stages before it.
        """
        chains = tasks.only("task", "task_class", "cycles").assign(
            stage=NONE, bits=tasks.size_bits, output_bits=tasks.result_bits
        )
        if self._run.has("stages"):
            stages = on_critical_paths(self._run, stages_of(self._run, tasks.task))
            stages = stages.assign(
                task_class=tasks.task_class[tasks.task.searchsorted(stages.task)]
            )
            path = critical_path(stages)
            path = concat([path, *self._planned(stages[~is_among(stages.task, path.task)])])
            # A fork's output and a join's input are sums, of which one edge is only a part.
            sent_bits = pick(path.output_bits, Groups(path.task).previous())
            path = path.assign(bits=np.fmin(path.input_bits, sent_bits))
            chains = concat([chains[~is_among(chains.task, path.task)], path]).sorted_by("task")
        return chains.assign(depth=np.arange(len(chains)) - chains.task.searchsorted(chains.task))

    def _of_hosts(self, by_node: Floats) -> Floats:
        return by_node[: len(self._names.nodes.hosts)]

    def _planned(self, stages: Table) -> list[Table]:
        """A dropped pipeline has no critical path, so its longest as declared stands in for it."""
        paths = []
        for rows in Groups(stages.task_class).split():
            own = stages[rows]
            if order := _longest_path(self.settings(own.task_class.item(0))):
                paths += [own[own.stage == stage] for stage in self._names.stages.numbers(order)]
            else:
                paths.append(own[Groups(own.task).largest(own.cycles)])
        return paths

    def _named_stages(self, task_class: int) -> set[str]:
        return self._sped_up.union(self.settings(task_class).stages or ())

    def _find_needs(self, task_class: int, stage: str | None) -> Needs:
        run, settings, name = self._run, self.settings(task_class), self._names.classes[task_class]
        declared = (settings.stages or {}).get(stage or "")
        run_on = (declared and declared.run_on) or settings.run_on
        servers = {server: run.graph.nodes[server] for server in self._names.nodes.servers}
        allowed = servers_allowed(run.scenario, servers, run_on)
        speedups = allowed * [speedup_on(run, server, name, stage) for server in servers]
        speedups = np.append(speedups, [may_run_in(run_on, "cloud")] * bool(run.scenario.cloud))
        core_hz = (self._of_hosts(self._routes.core_hz) * speedups).tolist()
        return Needs(np.append(speedups, may_run_in(run_on, "device")), core_hz, max(core_hz))


def _longest_path(settings: TaskClass) -> list[str]:
    graph: nx.DiGraph[str] = nx.DiGraph()
    for name, stage in (settings.stages or {}).items():
        graph.add_edges_from(
            ((a, name) for a in stage.inputs or [""]), weight=stage.cycles.mean + 1
        )
    return list(nx.dag_longest_path(graph))[1:]
