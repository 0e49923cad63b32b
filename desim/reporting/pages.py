"""Fills the report's template."""

import base64
import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
import tomli_w

from .. import __version__, plots, views
from .._plumbing import wording
from .._plumbing.atomic import write_atomically
from .._plumbing.errors import InputError
from .._plumbing.records import EXPERIMENT_RECORD
from ..experiments import Results, load_results
from ..plots.style import PIECE_COLOURS, Chart
from ..scenario import Scenario
from ..scenario.topology import nodes_of
from ..trace.exposure import exposures, shortfall
from ..trace.run import Run, load
from ..views.spans import ROUNDING_S
from .energy import energy_rows
from .replay import FATES, choose_window, replay_data
from .stages import stage_table

_HEADLINE = ("mean_delay_s", "p99_delay_s", "on_time_ratio", "availability")
_MOST_ROWS = 500
_NODES = {
    "server": "servers",
    "switch": "switches",
    "access_point": "access points",
    "device": "devices",
}


def report(
    source: Run | Results | str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    start_s: float | None = None,
) -> Path:
    """Write the report, by default as report.html in the source's folder, and return its path.

    A run's replay begins at `start_s`, or else shortly before the first outage.
    """
    if not isinstance(source, Run | Results):
        source = load_results(source) if Path(source, EXPERIMENT_RECORD).is_file() else load(source)
    folder = source.path if isinstance(source, Run) else source.folder
    if out is None and folder is None:
        raise InputError(
            'This run has no folder. Say where the report goes, as in out="report.html".'
        )
    path = Path(folder or "", "report.html") if out is None else Path(out)
    if path.suffix.casefold() not in (".html", ".htm"):
        raise InputError(f"A report is a web page, so {path} must end in .html.")
    content = _of_run(source, start_s) if isinstance(source, Run) else _of_experiment(source)
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    page = environment.get_template("page.html").render(version=__version__, **content)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, page.encode())
    return path


def _of_run(run: Run, start_s: float | None) -> dict[str, Any]:
    outages = views.outages(run) if run.has("events") else None
    window = choose_window(run, outages, start_s)
    focus_s = _focus_s(run, outages, window.start_s)
    grouping = "task_class" if "classes" in run.summary else "outcome"
    counts = {kind: len(nodes_of(run.graph, kind)) for kind in _NODES}
    entrances = {run.graph.nodes[name]["home"] for name in nodes_of(run.graph, "device")}
    by_server = entrances <= set(nodes_of(run.graph, "server"))
    entrance, title = ("home", "home server") if by_server else ("gateway", "gateway")
    charts = [
        Chart("tail", "How long tasks took", partial(plots.delay_distribution, run)),
        Chart("pieces", "Where the delay went", partial(plots.delay_breakdown, run, grouping)),
        Chart("timeline", "Servers over time", partial(plots.server_timeline, run)),
        Chart("network", "Where the load fell", partial(plots.topology, run)),
        Chart("homes", f"Delay by {title}", partial(plots.delay_breakdown, run, entrance)),
        Chart("gantt", "A close look at some tasks", partial(plots.gantt, run, focus_s)),
    ]
    rows = wording.summary_rows(run.summary, wording.currency_of(run.record))
    figures = dict(zip(wording.shown_figures(run.summary), rows, strict=True))
    extra = [name for name in ("total_energy_j", "yearly_cost") if name in figures]
    replay, worst = replay_data(run, window, outages), views.worst_tasks(run)
    stage_rows, stage_notes = stage_table(run)
    facts = [
        ", ".join(
            f"{count:,} {kind.replace('_', ' ') if count == 1 else _NODES[kind]}"
            for kind, count in counts.items()
            if count
        ),
        f"{run.record['slots']:,} slots of {wording.seconds(run.scenario.time.slot)}",
        f"seed {run.seed}",
    ]
    return {
        "title": f"{run.record['name']} under {run.scheduler}",
        "facts": facts,
        "overloaded": run.summary["overloaded"],
        "cautions": filter(None, [shortfall(exposures(run))]),
        "headline": [figures.pop(name) for name in (*_HEADLINE, *extra)],
        "figures": figures.values(),
        "replay": replay,
        "key": _key(replay, run.scenario.interruptions.load),
        "coverage": window.description,
        "charts": _drawn(charts),
        "tables": [
            ("By class of task", wording.class_rows(run.summary), 1, []),
            ("By stage", stage_rows, 3, stage_notes),
            ("Where the energy went", energy_rows(run), 1, []),
        ],
        "worst": [_worst(task) for task in worst.to_dict("records")],
        "pieces": [
            (name, PIECE_COLOURS[column], (worst[column] > ROUNDING_S).any())
            for column, name in views.PIECES.items()
        ],
        "dropped": run.summary["dropped"],
        "scenario": _as_it_ran(run).to_toml(),
    }


def _key(replay: dict[str, Any], measure: str) -> list[tuple[str, str]]:
    """The style and the meaning of each mark that the replay may show."""
    spans, kinds = replay["spans"], set(replay["kinds"])
    fates = {FATES[fate] for fate in spans["fate"]}
    is_planned = {outage["cause"] == "maintenance" for outage in replay["outages"]}
    marks = [
        ("dot", "Task", True),
        ("diamond", "Data between stages", any(spans.get("between", []))),
        ("dot result", "Result", any(spans["result"])),
        ("dot rerouted", "Rerouted", "rerouted" in fates),
        ("dot fell", "Back on its device", "fell" in fates),
        ("dot rescheduled", "Rescheduled", "rescheduled" in fates),
        ("ring", f"Server and its {measure}", True),
        ("box", "Switch", "switch" in kinds),
        ("triangle", "Access point", "access_point" in kinds),
        ("square", "Device", True),
        ("ring fell", "Down", False in is_planned),
        ("ring drained", "In maintenance", True in is_planned),
    ]
    return [(look, meaning) for look, meaning, is_shown in marks if is_shown]


def _as_it_ran(run: Run) -> Scenario:
    """The run's scenario with the scheduler and the seed that it had, which win over the file's."""
    written = run.scenario.scheduler  # it may name a plugin's file, which the run's name doesn't
    scheduler = written if written.endswith(f":{run.scheduler}") else run.scheduler
    return run.scenario.model_copy(update={"scheduler": scheduler, "seed": run.seed})


def _focus_s(run: Run, outages: pd.DataFrame | None, start_s: float) -> float:
    """Where a close look shows most: at the tasks that the next harmful outage hit."""
    for victims in [] if outages is None else outages[outages["start_s"] >= start_s]["tasks"]:
        if victims:
            return float(run.read("tasks", ["arrival_s"], task=victims)["arrival_s"].min())
    return _burst_before(run, start_s)


def _burst_before(run: Run, time_s: float) -> float:
    """The first arrival in the half slot before `time_s`."""
    recent = run.read(
        "tasks", ["arrival_s"], start_s=time_s - run.scenario.time.slot / 2, end_s=time_s + 1e-9
    )
    return float(recent["arrival_s"].min()) if len(recent) else time_s


def _worst(task: dict[Any, Any]) -> dict[str, Any]:
    elsewhere = "cloud" if task["in_cloud"] else "device" if task["on_device"] else "-"
    placed = task["server"] if pd.notna(task["server"]) else elsewhere
    cells = [task["task"], task["device"], placed, task["outcome"].replace("_", " ")]
    times = [
        f"{task['arrival_s']:,.2f} s",
        wording.seconds(task["delay_s"]),
        wording.seconds(task["deadline_s"]),
    ]
    shares = [100 * task[column] / (task["delay_s"] or 1) for column in views.PIECES]
    return {"cells": cells, "times": times, "shares": pd.notna(task["delay_s"]) and shares}


def _of_experiment(results: Results) -> dict[str, Any]:
    record, runs, failures = results.record, results.runs, results.failures
    keys = list(record["keys"])
    rows = [] if results.all_failed else results.rows()
    caption = "Means with 95% intervals" if runs["seed"].nunique() > 1 else "Results of one seed"
    caption += f", the first {_MOST_ROWS} rows" * (len(rows) > _MOST_ROWS + 1)
    # Each run had its own scheduler and seed, and not the file's.
    scenario = Scenario.recorded(record["scenario"], Path(record["name"])).to_dict()
    common = {k: v for k, v in scenario.items() if k not in ("scheduler", "seed") and v}
    failed = (
        failures[["scheduler", "seed", "error", "command"]].head(20).astype(str).to_numpy().tolist()
    )
    return {
        "title": f"{record['name']} by {', '.join(keys)}"
        if keys
        else f"Schedulers on {record['name']}",
        "facts": [
            f"{runs['scheduler'].nunique()} schedulers",
            f"{len(runs):,} runs, paired by seed",
        ],
        "overloaded": "overloaded" in runs and runs["overloaded"].eq(True).any(),
        "cautions": record["cautions"],
        "tables": [
            (caption, rows[: _MOST_ROWS + 1], len(keys) + 1, results.notes()),
            (
                f"{len(failures):,} runs failed",
                failed and [["Scheduler", "Seed", "Cause", "Command"], *failed],
                4,
                [],
            ),
        ],
        "charts": [] if results.all_failed else _drawn(results.charts()),
        "scenario": tomli_w.dumps(common),
        "varied": keys,
    }


def _drawn(charts: Iterable[Chart]) -> list[tuple[str, str]]:
    return [(chart.title, base64.b64encode(chart.render("svg")).decode()) for chart in charts]
