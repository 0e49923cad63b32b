"""What the page of a run shows."""

import math
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from .. import views
from .._plumbing import summaries, wording
from ..analysis.lateness import by_kind, estimate, finding
from ..scenario import Scenario
from ..scenario.topology import nodes_of
from ..trace.exposure import exposures, shortfall
from ..trace.run import Run
from ..views.lateness import causes_frame, late_tasks, verdicts_frame
from ..views.outages import outages_behind
from ..views.stages import stage_counts
from ..views.tasks import read_tasks
from .delays import breakdown_table, histogram
from .energy import energy_rows
from .lateness import causes_table, examples_of, worst_table
from .outages import outages_table, worst_outages
from .replay import VICTIMS, Replay, key_of
from .resources import resources_table, with_late, worth_a_row
from .stages import stage_table
from .tables import Table
from .timeline import timeline_data
from .windows import coverage, length_of, select

_HEADLINE = ("on_time_ratio", "mean_delay_s", "p99_delay_s", "availability")
_MOST_STAGES = 20
_MOST_EVENTS = 400
_MOST_STEPS = 2_500_000  # of late tasks, which take about ten seconds to look into
_NODES = {"server": "", "switch": "switches", "access_point": "", "device": ""}


def content_of(run: Run, start_s: float | None) -> dict[str, Any]:
    run_s, found, worst = length_of(run), estimate(run, _MOST_STEPS), views.worst_tasks(run)
    late = verdicts_frame(found.tasks)
    examples, outages = examples_of(run, late, found.causes), outages_behind(run, lambda: late)
    outages["late"] = (outages["late"].astype(float) * found.weight).round().astype(int)
    harmful = worst_outages(outages)

    named = [*worst["task"].tolist(), *examples.values()]
    moments = _lives(run, named) + [(own, own) for own in harmful["start_s"]]
    victims = [
        task for own in ("tasks", "later_tasks") for each in harmful[own] for task in each[:VICTIMS]
    ]
    selection = select(run, run_s, start_s, outages["start_s"].min(), moments, named, victims)
    drawn = selection.tasks["task"][selection.tasks["is_drawn"]].tolist()
    late = (late if found.weight == 1 else late_tasks(run, drawn)).set_index("task")
    data = Replay(run, selection, late["late_cause"]).data(outages, harmful.index) | {
        "length": run_s,
        "stride": _stride_s(run),
        "stories": _stories(run, worst["task"].tolist()),
        "timeline": timeline_data(run, outages, run_s),
    }

    resources = with_late(views.resources(run), causes_frame(found.causes))
    rows = summaries.summary_rows(run.summary, wording.currency_of(run.record))
    figures = dict(zip(summaries.shown_figures(run.summary), rows, strict=True))
    extra = [name for name in ("total_energy_j", "yearly_cost") if name in figures]
    overloaded = "Queues grew throughout, so these delays depend on the length of the run."
    stage_rows, stage_notes = stage_table(run)
    return {
        "title": f"{run.record['name']} under {run.scheduler}",
        "facts": _facts(run),
        "finding": finding(run, found),
        "kinds": by_kind(found.causes),
        "cautions": filter(
            None, [overloaded * run.summary["overloaded"], shortfall(exposures(run))]
        ),
        "headline": [figures.pop(name) for name in (*_HEADLINE, *extra)],
        "figures": figures.values(),
        "data": data,
        "key": key_of(data),
        "coverage": coverage(run, run_s, selection),
        "answers": [
            causes_table(found, examples),
            worst_table(run, worst, late["late_cause"]),
            outages_table(harmful, len(outages)),
            resources_table(worth_a_row(resources), len(resources)),
        ],
        "histogram": histogram(run),
        "details": [
            Table("classes", "By class of task", summaries.class_rows(run.summary)),
            *(breakdown_table(run, *grouping) for grouping in _groupings(run)),
            Table("stages", "By stage", stage_rows, 3, stage_notes, at_first=20),
            Table("energy", "Where the energy went", energy_rows(run), at_first=20),
        ],
        "scenario": _as_it_ran(run).to_toml(),
    }


def _facts(run: Run) -> list[str]:
    counts = {kind: len(nodes_of(run.graph, kind)) for kind in _NODES}
    nodes = [
        wording.plural(n, kind.replace("_", " "), _NODES[kind]) for kind, n in counts.items() if n
    ]
    slot = wording.seconds(run.scenario.time.slot)
    slots = f"{wording.plural(run.record['slots'], 'slot')} of {slot}"
    return [", ".join(nodes), slots, f"seed {run.seed}"]


def _lives(run: Run, tasks: list[int]) -> list[tuple[float, float]]:
    """From each one's arrival to its end, or if it was dropped to its deadline."""
    rows = read_tasks(run, ["arrival_s", "finish_s", "deadline_s"], task=tasks)
    end_s = rows["finish_s"].fillna(rows["arrival_s"] + rows["deadline_s"])
    return list(zip(rows["arrival_s"].tolist(), end_s.tolist(), strict=True))


def _stories(run: Run, tasks: list[int]) -> dict[int, list[list[object]]]:
    """The time and the sentence of each event. The page tells a long story by its spans."""
    is_short = stage_counts(run, pd.Series(tasks)) <= _MOST_STAGES
    stories = {task: views.story(run, task) for task in compress(tasks, is_short)}
    return {
        task: story[["time_s", "text"]].round(7).to_numpy().tolist()
        for task, story in stories.items()
        if len(story) <= _MOST_EVENTS
    }


def _stride_s(run: Run) -> float:
    """How far an arrow key moves the replay: a round time, about a tenth of a usual task's."""
    slot_s = run.scenario.time.slot
    usual_s = min(np.nan_to_num(run.summary["p50_delay_s"]) or slot_s, 10 * slot_s)
    power = 10.0 ** math.floor(math.log10(usual_s / 10))
    return max(power * factor for factor in (1, 2, 5) if power * factor <= usual_s / 9.99)


def _groupings(run: Run) -> list[tuple[str, str]]:
    entrances = {run.graph.nodes[name]["home"] for name in nodes_of(run.graph, "device")}
    by_server = entrances <= set(nodes_of(run.graph, "server"))
    return [
        ("task_class", "class") if "classes" in run.summary else ("outcome", "outcome"),
        ("home", "home server") if by_server else ("gateway", "gateway"),
    ]


def _as_it_ran(run: Run) -> Scenario:
    """The run's scenario with the scheduler and the seed that it had, which win over the file's."""
    written = run.scenario.scheduler  # it may name a plugin's file, which the run's name doesn't
    scheduler = written if written.endswith(f":{run.scheduler}") else run.scheduler
    return run.scenario.model_copy(update={"scheduler": scheduler, "seed": run.seed})
