"""Why tasks were late or dropped: each one's cause, and how many had each."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from .._plumbing.wording import percent, plural
from ..trace.codes import NONE
from ..trace.run import Run
from .causes.kinds import KINDS, cause_in_words

_KEY = ["kind", "culprit"]
_TYPES = {"task": int, "slot": int, "kind": object, "culprit": object, "outage": int}


def lateness(run: Run) -> pd.DataFrame:
    """A row for each `cause`, the commonest first, with its `tasks` and their `share`.

    They sum to the tasks that were late or dropped after the warm-up. `kind` groups the causes,
    and `culprit` names what was at fault: a resource, what was down, or the better place.
    """
    # Counting piece by piece keeps a long run out of memory.
    return tally(run, [run.late_tasks] if "late_tasks" in vars(run) else _pieces(run))


def late_tasks(run: Run) -> pd.DataFrame:
    """What `Run.late_tasks` holds."""
    table = pd.concat(_pieces(run), ignore_index=True).sort_values("task", ignore_index=True)
    codes, keys = pd.MultiIndex.from_frame(table[_KEY]).factorize()
    causes = pd.Series([cause_in_words(*key) for key in keys], dtype=str)
    return table.assign(
        late_cause=causes.array.take(codes),
        kind=pd.Categorical(table["kind"], list(KINDS)),
        culprit=table["culprit"].mask(table["culprit"] == "").astype("category"),
        outage=table["outage"].astype("Int64").mask(table["outage"] == NONE),
    )


def tally(run: Run, pieces: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """`lateness`, from pieces of `Run.late_tasks`."""
    counts = [
        own[own["slot"] >= run.scenario.time.warmup_slots][_KEY]
        .astype(object)
        .fillna("")
        .value_counts()
        for own in pieces
    ]
    table = pd.concat(counts).groupby(_KEY).sum().rename("tasks").reset_index()
    table = table.sort_values("tasks", ascending=False, kind="stable", ignore_index=True)
    causes = map(cause_in_words, table["kind"], table["culprit"])
    return table.assign(
        cause=pd.Series(causes, dtype=str),
        share=table["tasks"] / table["tasks"].sum(),
        culprit=table["culprit"].mask(table["culprit"] == ""),
    )[["cause", "tasks", "share", *_KEY]]


def by_kind(causes: pd.DataFrame) -> pd.DataFrame:
    """From `lateness`, each kind's `tasks` and `share`, and what to say of them in `words`."""
    table = causes.groupby("kind", sort=False)[["tasks", "share"]].sum()
    table["words"] = [KINDS[kind].of_many for kind in table.index]
    return table.sort_values("tasks", ascending=False, kind="stable")


def finding(run: Run, causes: pd.DataFrame) -> str:
    """One or two sentences on how many tasks were late, and the main reason."""
    tasks, late = run.summary["tasks"], int(causes["tasks"].sum())
    if not late:
        return "Every task was on time." if tasks else "No task came."
    what = "late or dropped" if run.summary["dropped"] else "late"
    lead = f"{late:,} of {plural(tasks, 'task')} {'was' if late == 1 else 'were'} {what}."
    if late == 1:
        return f"{lead} It {causes['cause'].iloc[0]}."
    main = by_kind(causes).iloc[0]
    own, kind = causes[causes["kind"] == main.name], KINDS[str(main.name)]
    words, culprit = kind.of_many, own["culprit"].iloc[0]
    if pd.notna(culprit) and len(own) == 1:
        words = kind.of_one.format(culprit).replace("its device", "their devices")
    elif pd.notna(culprit):
        words += f", most often {kind.most_often.format(culprit)}"
    return (
        f"{lead} {'All' if main['tasks'] == late else percent(main['share'], 0)} of them {words}."
    )


def cause_of(run: Run, task: int) -> str:
    """One late task's `late_cause`, without the work of finding all the others'."""
    (cause,) = pd.concat(_pieces(run, task=task))[_KEY].to_numpy()
    return cause_in_words(*cause)


def _pieces(run: Run, **rows: Any) -> Iterable[pd.DataFrame]:
    yield pd.DataFrame(columns=list(_TYPES)).astype(_TYPES)
    if any(map(len, run.chunks("tasks", ["task"], on_time=False, **rows))):
        from .causes.verdicts import verdicts  # it imports parts of SciPy that no other view needs

        yield from verdicts(run, **rows)
