"""The data that the report's replay plays: columns of numbers, in which a node is its index."""

import math
from typing import Any

import numpy as np
import pandas as pd

from .. import views
from ..analysis.loads import load_changes
from ..analysis.names import names_of
from ..analysis.readings import measured_period, readings
from ..analysis.spans import PIECES
from ..analysis.table import Table, concat
from ..scenario.topology import nodes_of
from ..trace.run import Run
from ..views.floorplan import floorplan
from ..views.frames import frame_of, group_numbers
from .outages import in_words
from .windows import Selection, Window

_LOAD_CHANGES = 60_000
_POSITIONS = 40_000
_OUTAGES = 4_000
VICTIMS = 40  # that are named for an outage, of each kind
_NEVER = 1e15  # JSON has no infinity
FATES = ["planned", "rerouted", "fell", "rescheduled"]

Data = dict[str, Any]


class Replay:
    def __init__(self, run: Run, selection: Selection, causes: pd.Series) -> None:
        self._causes = causes  # by task
        self._run, self._selection, self._windows = run, selection, selection.windows
        self._plan = floorplan(run.graph, cloud=bool(run.scenario.cloud))
        self._index = {name: number for number, name in enumerate(self._plan.points)}
        self._drawn = selection.tasks[selection.tasks["is_drawn"]]

    def data(self, outages: pd.DataFrame, foremost: pd.Index) -> Data:
        """If the windows have too many outages, those that are `foremost` are kept first."""
        spans = views.spans(self._run, tasks=self._drawn["task"].tolist())
        measure, loads = self._loads(spans)
        return {
            "start": self._selection.start_s,
            "windows": [
                {"start": own.start_s, "end": own.end_s, "drawn": own.drawn}
                for own in self._windows
            ],
            "plant": self._plant(),
            "tasks": self._tasks(),
            "spans": self._spans(spans),
            "measure": measure,
            "loads": {
                "node": self._nodes(loads["node"]),
                "time": _times(loads["time_s"]),
                "load": loads["load"].astype(float).round(3).tolist(),
            },
            "tracks": self._tracks(),
            "batteries": self._batteries(outages),
            "outages": self._outages(outages, foremost),
        }

    def _nodes(self, names: pd.Series) -> list[int]:
        return names.astype(object).map(self._index).fillna(-1).astype(int).tolist()

    def _plant(self) -> Data:
        plan, index, kinds = self._plan, self._index, dict(self._run.graph.nodes(data="kind"))
        return {
            "spacing": plan.spacing,
            "room": plan.room,
            "names": list(index),
            "kinds": [kinds.get(name, "cloud") for name in index],
            "x": [round(point.real, 4) for point in plan.points.values()],
            "y": [round(point.imag, 4) for point in plan.points.values()],
            "links": [
                (index[a], index[b], *(() if bend is None else (bend.real, bend.imag)))
                for a, b, bend in plan.links
            ],
            "above": sorted(index[name] for name in plan.above),
        }

    def _tasks(self) -> Data:
        tasks = self._drawn
        causes = self._causes.reindex(tasks["task"])
        return {
            "number": tasks["task"].tolist(),
            "device": self._nodes(tasks["device"]),
            "kind": _coded(tasks["task_class"]),
            "arrival": _times(tasks["arrival_s"]),
            "finish": _times(tasks["finish_s"], -1),
            "deadline": _times(tasks["deadline_s"].clip(upper=_NEVER)),
            "cause": _coded(causes),
        }

    def _spans(self, spans: pd.DataFrame) -> Data:
        is_on_device = spans["node"].isin(nodes_of(self._run.graph, "device"))
        stages = spans.reindex(columns=["pipeline_stage", "from_stage"])
        return {
            "task": spans["task"].tolist(),
            "piece": [PIECES.index(piece) for piece in spans["stage"]],
            "node": self._nodes(spans["node"]),
            "to": self._nodes(spans["to_node"]),
            "start": _times(spans["start_s"]),
            "end": _times(spans["end_s"]),
            "reach": _reach(spans),
            "fate": _fates(spans, is_on_device),
            "result": spans["returning"].astype(int).tolist(),
            "lost": spans["lost"].astype(int).tolist(),
            "part": _coded(spans["part"]),
            "stage": _coded(stages["pipeline_stage"]),
            "source": _coded(stages["from_stage"]),
        }

    def _loads(self, spans: pd.DataFrame) -> tuple[str, pd.DataFrame]:
        """The events' own measure of load, unless that is a backlog which interrupts nothing."""
        scenario, measure = self._run.scenario, self._run.scenario.interruptions.load
        if not self._run.has("events"):
            return "tasks", pd.DataFrame(columns=["node", "time_s", "load"])
        # The spans tell the utilisation if they are all there, and the CPUs stay as they are.
        is_told = all(window.drawn == 1 for window in self._windows)
        is_told &= scenario.sharing.mode == "dynamic" and not self._run.record.get("processes")
        if is_told and not scenario.interruptions.sensitivity:
            return "utilisation", self._utilisation(spans[spans["stage"] == "compute"])
        loads = pd.concat(self._loads_in(window) for window in self._windows)
        return measure, loads.sort_values("time_s", kind="stable")

    def _utilisation(self, computing: pd.DataFrame) -> pd.DataFrame:
        table = readings(self._run)
        table = table[(table.node == table.to_node) & names_of(self._run).nodes.is_host(table.node)]
        cpus = frame_of(self._run, table).astype({"node": str}).set_index("node")
        computing = computing[computing["node"].isin(cpus.index)].astype({"node": str})
        steps = computing.melt("node", ["start_s", "end_s"], value_name="time_s")
        steps = steps.assign(step=np.where(steps["variable"] == "start_s", 1, -1))
        running = (
            steps.groupby(["time_s", "node"])["step"].sum().groupby("node").cumsum().reset_index()
        )
        core = running["node"].map((cpus["cap"] / cpus["capacity"]).clip(upper=1))
        return running.assign(load=(running["step"] * core).clip(upper=1).fillna(0))

    def _loads_in(self, window: Window) -> pd.DataFrame:
        """Each server starts with the last load that it had before the window."""
        found = load_changes(self._run, window.start_s, math.nextafter(window.end_s, math.inf))
        idle = Table(node=np.arange(len(names_of(self._run).nodes.hosts))).assign(time_s=0, load=0)
        changes = frame_of(self._run, concat([idle, found]))
        changes["time_s"] = changes["time_s"].clip(lower=window.start_s)
        length_s = sum(own.end_s - own.start_s for own in self._windows)
        most = _LOAD_CHANGES * (window.end_s - window.start_s) / length_s
        return _thinned(changes.drop_duplicates(["node", "time_s"], keep="last"), most)

    def _tracks(self) -> Data:
        """Where moving devices were whenever they made a task."""
        tasks = self._selection.tasks.rename(columns={"device": "node", "arrival_s": "time_s"})
        built = tasks["node"].astype(object).map(self._plan.points).to_numpy(complex)
        has_moved = abs(tasks["x_m"] + 1j * tasks["y_m"] - built) > 1e-6
        tasks = tasks[tasks["node"].isin(tasks["node"][has_moved]) & self._plan.to_scale]
        tasks = _thinned(tasks.dropna(subset="x_m"), _POSITIONS)
        points = {axis: tasks[f"{axis}_m"].round(3).tolist() for axis in "xy"}
        return {"node": self._nodes(tasks["node"]), "time": _times(tasks["time_s"]), **points}

    def _batteries(self, outages: pd.DataFrame) -> Data:
        """Each one's charge is known at the start, whenever it ran empty, and at the end."""
        meters, end_s = self._run.meters, sum(measured_period(self._run))
        emptied = outages[outages["cause"] == "battery"].drop_duplicates("node")
        points = [(node, 0.0, 1.0) for node in meters.get("battery_j", ())]
        points += [(node, at_s, 0.0) for node, at_s in emptied[["node", "start_s"]].to_numpy()]
        points += [
            (node, end_s, round(meters["charge_j"][node] / full_j, 4))
            for node, full_j in meters.get("battery_j", {}).items()
        ]
        table = pd.DataFrame(points, columns=["node", "time_s", "charge"])
        return {
            "node": self._nodes(table["node"]),
            "time": _times(table["time_s"]),
            "charge": table["charge"].tolist(),
        }

    def _outages(self, outages: pd.DataFrame, foremost: pd.Index) -> list[Data]:
        start_s, end_s = (outages[end].to_numpy(float)[:, None] for end in ("start_s", "end_s"))
        first_s, last_s, _ = np.array(self._windows).T
        shown = outages[((start_s <= last_s) & ~(end_s < first_s)).any(axis=1)]
        shown = shown.sort_index(key=lambda index: ~index.isin(foremost), kind="stable")
        shown = shown.head(_OUTAGES).sort_index()
        records = shown.to_dict("records")
        columns = {
            "number": shown.index.tolist(),
            "node": self._nodes(shown["node"]),
            "to": self._nodes(shown["to_node"]),
            "start": _times(shown["start_s"]),
            "end": _times(shown["end_s"]),
            "planned": (shown["cause"] == "maintenance").tolist(),
            "words": map(in_words, records),
            "late": shown["late"].tolist(),
            "hit": [_some(own["tasks"]) for own in records],
            "later": [_some(own["later_tasks"]) for own in records],
        }
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def key_of(data: Data) -> list[tuple[str, str]]:
    """The style and the meaning of each mark that the replay may show."""
    spans, kinds = data["spans"], set(data["plant"]["kinds"])
    fates = {FATES[fate] for fate in spans["fate"]}
    is_planned = {outage["planned"] for outage in data["outages"]}
    marks = [
        ("dot", "Task", True),
        ("dot waiting", "Waiting", PIECES.index("wait") in spans["piece"]),
        ("diamond", "Data between stages", bool(spans["source"]["names"])),
        ("dot result", "Result", any(spans["result"])),
        ("dot rerouted", "Rerouted", "rerouted" in fates),
        ("dot fell", "Back on its device", "fell" in fates),
        ("dot rescheduled", "Rescheduled", "rescheduled" in fates),
        ("ring", f"Server and its {data['measure']}", True),
        ("box", "Switch", "switch" in kinds),
        ("triangle", "Access point", "access_point" in kinds),
        ("square", "Device", True),
        ("vehicle", "Moving device", bool(data["tracks"]["node"])),
        ("battery", "Battery", bool(data["batteries"]["node"])),
        ("line", "Link or cable", bool(data["plant"]["links"])),
        ("line air", "On the air", PIECES.index("uplink") in spans["piece"]),
        ("ring fell", "Down", False in is_planned),
        ("ring drained", "In maintenance", True in is_planned),
    ]
    return [(look, meaning) for look, meaning, is_shown in marks if is_shown]


def _times(seconds: pd.Series, missing: float = _NEVER) -> list[float]:
    return seconds.astype(float).round(7).fillna(missing).tolist()


def _coded(names: pd.Series) -> Data:
    codes, unique = pd.factorize(names)
    return {"names": list(unique), "codes": codes.tolist() if len(unique) else []}


def _some(tasks: list[int]) -> Data:
    return {"count": len(tasks), "tasks": tasks[:VICTIMS]}


def _thinned(changes: pd.DataFrame, most: float) -> pd.DataFrame:
    """Of too many rows, each node's first, and its last in each brief interval."""
    if len(changes) <= most:
        return changes
    ticks = changes["time_s"].rank(pct=True) * most // changes["node"].nunique()
    is_last = ~changes.assign(tick=ticks.to_numpy()).duplicated(["node", "tick"], keep="last")
    return changes[is_last | ~changes.duplicated("node")]


def _fates(spans: pd.DataFrame, on_device: pd.Series) -> list[int]:
    """What had last befallen each span's task or stage, as an index into `FATES`."""
    # The loss of one copy is no setback to the other.
    spans = spans.assign(is_backup=spans["part"] == "backup")
    work = group_numbers(spans, "task", "pipeline_stage", "attempt", "is_backup")
    thrown_away = spans["lost"] & (spans["stage"] != "wait")
    is_after = spans["start_s"] >= spans["end_s"].where(thrown_away).groupby(work).transform("max")
    is_again = spans["attempt"] > 0
    # A stage that falls back begins a new attempt, which a plain task doesn't.
    may_fall = (
        is_after | (is_again & spans["pipeline_stage"].notna())
        if "pipeline_stage" in spans
        else is_after
    )
    computes = may_fall & on_device & (spans["stage"] == "compute")
    fell = may_fall & computes.groupby(work).transform("any")
    return np.select([fell, is_after, is_again], [2, 1, 3], 0).tolist()  # type: ignore[no-any-return]


def _reach(spans: pd.DataFrame) -> list[float]:
    """How far along its link each transfer got. One that was cut short didn't arrive."""
    part = ["task", "pipeline_stage", "attempt", "part"]
    node = spans["node"].astype(object)
    following = node.groupby(group_numbers(spans, *part, "from_stage")).shift(-1)
    if "from_stage" in spans:  # an input's last step leads to where its stage then works
        hosts = node.where(spans["stage"] == "compute").groupby(group_numbers(spans, *part))
        following = following.fillna(hosts.transform("first").where(spans["from_stage"].notna()))
    cut = spans["lost"] & (following != spans["to_node"].astype(object))
    return np.where(cut, 0.6, 1).tolist()  # type: ignore[no-any-return]
