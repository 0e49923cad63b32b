"""The page's tables of causes and of the worst tasks."""

import math
from typing import Any

import pandas as pd

from .._plumbing.wording import percent, seconds
from ..analysis.lateness import Cause, Estimate
from ..trace.run import Run
from .tables import Cell, Table, count, pieces_bar, pieces_key

_MOST_CAUSES = 2_000
_EXAMPLES = 8  # so many of the commonest causes come with a task that had them


def examples_of(run: Run, late: pd.DataFrame, causes: list[Cause]) -> dict[str, int]:
    """For each of the commonest causes, the first task that had it after the warm-up."""
    late = late[late["slot"] >= run.scenario.time.warmup_slots]
    first = late.drop_duplicates("late_cause").set_index("late_cause")["task"]
    return {own.cause: int(first[own.cause]) for own in causes[:_EXAMPLES]}


def causes_table(found: Estimate, examples: dict[str, int]) -> Table:
    most = max((own.tasks for own in found.causes), default=1)
    rows: list[list[Cell | str]] = [
        [
            f"It {own.cause}",
            _task(examples[own.cause], "Task ") if own.cause in examples else "",
            count(own.tasks),
            Cell(percent(own.share, 1), own.share),
            Cell("", bar=[(own.kind, "", own.tasks / most)]),
        ]
        for own in found.causes[:_MOST_CAUSES]
    ]
    notes = [f"Each late or dropped task has one cause. {found.caveat}"]
    if rest := [own.tasks for own in found.causes[_MOST_CAUSES:]]:
        notes.append(f"{len(rest):,} rarer causes, with {sum(rest):,} tasks, are left out.")
    header: list[Cell | str] = ["Cause", "Example", "Tasks", "Share", ""]
    return Table("causes", "Why tasks were late", rows and [header, *rows], 2, notes, at_first=8)


def worst_table(run: Run, worst: pd.DataFrame, causes: pd.Series) -> Table:
    rows = [
        _worst(task, causes.get(task["task"], "was on time"), worst["delay_s"].max())
        for task in worst.to_dict("records")
    ]
    header: list[Cell | str] = [
        "Task",
        "Device",
        "Sent to",
        "What happened",
        "Arrival",
        "Delay",
        "Deadline",
    ]
    lead = "These"
    if dropped := run.summary["dropped"]:
        lead = f"Dropped tasks come first, and the run has {dropped:,} of them. Any others"
    note = f"{lead} were furthest past their deadline, or nearest to it. Choose one for its story."
    rows = rows and [[*header, "Where its time went"], *rows]
    return Table("worst", "The worst tasks", rows, 4, [note], key=pieces_key(worst))


def _worst(task: dict[Any, Any], cause: str, longest_s: float) -> list[Cell | str]:
    elsewhere = "the cloud" if task["in_cloud"] else "its device" if task["on_device"] else "-"
    return [
        _task(task["task"]),
        task["device"],
        task["server"] if pd.notna(task["server"]) else elsewhere,
        cause,
        f"{task['arrival_s']:,.2f} s",
        "dropped" if math.isnan(task["delay_s"]) else seconds(task["delay_s"]),
        seconds(task["deadline_s"]),
        pieces_bar(task, longest_s),
    ]


def _task(task: int, lead: str = "") -> Cell:
    return Cell(f"{lead}{task}", task, ("task", task))
