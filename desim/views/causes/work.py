"""What a task had to do: the chain of its stages, and where and how fast each may run."""

import math
from functools import cache
from typing import NamedTuple

import networkx as nx
import numpy as np
import pandas as pd

from ..._plumbing.arrays import Floats, Ints
from ...scenario.demand import TaskClass, may_run_in
from ...scenario.topology import nodes_of
from ...trace.run import Run
from ...world.places import servers_allowed
from ..loads import load_changes, speedup_on
from ..stages import critical_path, on_critical_paths, stages_of
from ..tasks import settings_of
from .routes import Routes


class Needs(NamedTuple):
    """Those of a class of tasks, or of one of its stages."""

    speedups: Floats  # for each host, and 0 where it may not run
    may_stay: bool


class Work:
    def __init__(self, run: Run, routes: Routes) -> None:
        self._run, self._servers = run, nodes_of(run.graph, "server")
        self.hosts = self._servers + ["cloud"] * bool(run.scenario.cloud)
        self.column = {host: column for column, host in enumerate(self.hosts)}
        self.capacity_hz, self.core_hz = np.array([routes.cpus[host] for host in self.hosts]).T
        self._utilisation = np.array([routes.legs[host, host].utilisation for host in self.hosts])
        self.settings = cache(lambda task_class: settings_of(run.scenario, task_class))
        tables = (run.scenario.servers, *run.scenario.server_types.values())
        self._sped_up = {
            name.rpartition(".")[2]
            for table in tables
            for name in (table.speedup if isinstance(table.speedup, dict) else ())
        }
        self._needs = cache(self._find_needs)

    def needs(self, task_class: str, stage: object) -> Needs:
        """A workflow may have thousands of stages, and those that nothing names are all alike."""
        is_named = stage in self._sped_up or stage in (self.settings(task_class).stages or ())
        return self._needs(task_class, stage if is_named else None)

    def all_needs(self, task_class: str) -> list[Needs]:
        stages = {None, *self._sped_up, *(self.settings(task_class).stages or ())}
        return [self.needs(task_class, stage) for stage in stages]

    def loads_at(self, hosts: Ints, time_s: Floats) -> Floats:
        """Each host's load at each time, or without events its mean utilisation."""
        if not self._run.has("events"):
            return self._utilisation[hosts]
        changes = load_changes(self._run, time_s.min(), math.nextafter(time_s.max(), math.inf))
        keys = changes["node"].map(self.column).to_numpy(float) + 1j * changes["time_s"].to_numpy()
        order = keys.argsort(kind="stable")
        keys, loads = np.append(-2, keys[order]), np.append(0, changes["load"].to_numpy()[order])
        latest = keys.searchsorted(hosts + 1j * time_s, side="right") - 1
        return np.where(keys[latest].real == hosts, loads[latest], 0)

    def speed_hz(self, hosts: Ints, load: Floats, cycles: Floats) -> Floats:
        """What work of so many cycles would get of each host, beside its `load`."""
        capacity_hz, spare = self.capacity_hz[hosts], 1 - load
        if self._run.has("events") and self._run.scenario.interruptions.load == "backlog":
            spare = np.where(load > 0, cycles / (cycles + load * capacity_hz), 1)
        speed_hz: Floats = np.minimum(self.core_hz[hosts], capacity_hz * np.maximum(spare, 0))
        return speed_hz

    def chains(self, tasks: pd.DataFrame) -> pd.DataFrame:
        """A row for each stage on each task's critical path, in order. A plain task has one.

        `bits` come to a stage, and `output_bits` leave it.
        """
        plain = tasks[["task", "task_class", "cycles"]].assign(
            stage=None, bits=tasks["size_bits"], output_bits=tasks["result_bits"]
        )
        stages = on_critical_paths(self._run, stages_of(self._run, tasks["task"].tolist()))
        if len(stages):
            stages = stages.astype({"stage": object}).merge(tasks[["task", "task_class"]])
            path = critical_path(stages)
            path = pd.concat([path, self._planned(stages[~stages["task"].isin(path["task"])])])
            # A fork's output and a join's input are sums, of which one edge is only a part.
            path["bits"] = np.fmin(path["input_bits"], path.groupby("task")["output_bits"].shift())
            plain = pd.concat([plain[~plain["task"].isin(path["task"])], path[plain.columns]])
        return plain.assign(depth=plain.groupby("task").cumcount()).reset_index(drop=True)

    def _planned(self, stages: pd.DataFrame) -> pd.DataFrame:
        """A dropped pipeline has no critical path, so its longest as declared stands in for it."""
        paths = [stages[:0]]
        for task_class, own in stages.groupby("task_class", observed=True):
            if order := _longest_path(self.settings(task_class)):
                place = own["stage"].map({stage: n for n, stage in enumerate(order)}).dropna()
                paths.append(own.loc[place.sort_values(kind="stable").index])
            else:
                paths.append(own.loc[own.groupby("task")["cycles"].idxmax()])
        return pd.concat(paths)

    def _find_needs(self, task_class: str, stage: str | None) -> Needs:
        run, settings = self._run, self.settings(task_class)
        declared = (settings.stages or {}).get(stage or "")
        run_on = (declared and declared.run_on) or settings.run_on
        allowed = servers_allowed(
            run.scenario, {n: run.graph.nodes[n] for n in self._servers}, run_on
        )
        speedups = allowed * [speedup_on(run, name, task_class, stage) for name in self._servers]
        cloud = [float(may_run_in(run_on, "cloud"))] * bool(run.scenario.cloud)
        return Needs(np.append(speedups, cloud), may_run_in(run_on, "device"))


def _longest_path(settings: TaskClass) -> list[str]:
    graph: nx.DiGraph[str] = nx.DiGraph()
    for name, stage in (settings.stages or {}).items():
        graph.add_edges_from(
            ((a, name) for a in stage.inputs or [""]), weight=stage.cycles.mean + 1
        )
    return list(nx.dag_longest_path(graph))[1:]
