"""What the page of a comparison or a sweep shows."""

from pathlib import Path
from typing import Any

import tomli_w

from .._plumbing.wording import plural, slug
from ..experiments.ranking import BEST
from ..experiments.results import Results
from ..experiments.tables import REMARKS, VERDICT
from ..scenario import Scenario
from .tables import Table

_MOST_ROWS = 500
_MOST_FAILURES = 20
_FORMATS = {"csv": "CSV", "md": "Markdown", "tex": "LaTeX"}


def content_of(results: Results) -> dict[str, Any]:
    record, runs, failures = results.record, results.runs, results.failures
    name, keys = record["name"], list(record["keys"])
    # Each run had its own scheduler and seed, and not the file's.
    scenario = Scenario.recorded(record["scenario"], Path(name)).to_dict()
    common = {k: v for k, v in scenario.items() if k not in ("scheduler", "seed") and v}
    columns = ["scheduler", "seed", "error", "command"]
    failed = failures[columns].head(_MOST_FAILURES).astype(str).to_numpy().tolist()
    failed = failed and [["Scheduler", "Seed", "Cause", "Command"], *failed]
    content = {
        "title": f"{name} by {', '.join(keys)}" if keys else f"Schedulers on {name}",
        "facts": [
            plural(runs["scheduler"].nunique(), "scheduler"),
            f"{plural(len(runs), 'run')}, paired by seed",
        ],
        "cautions": record["cautions"],
        "failures": Table("failures", f"{plural(len(failures), 'run')} failed", failed, 4),
        "scenario": tomli_w.dumps(common),
        "varied": keys,
    }
    if results.all_failed:
        return content
    return content | {
        "means": _means(results),
        "downloads": [
            (_FORMATS[suffix], f"{slug(name)}.{suffix}", file)
            for suffix, file in results.files().items()
        ],
        "charts": [(chart.title, chart.render("svg")) for chart in results.charts()],
    }


def _means(results: Results) -> Table:
    """What a reader looks for comes straight after the scheduler's name."""
    header, *rows = results.rows()
    title = (
        "Means with 95% intervals" if results.runs["seed"].nunique() > 1 else "Results of one seed"
    )
    title += f", the first {_MOST_ROWS} rows" * (len(rows) > _MOST_ROWS)
    names = 2 if results.is_regression else len(results.record["keys"]) + 1
    words = [column for column in range(names, len(header)) if header[column] in (VERDICT, REMARKS)]
    order = list(dict.fromkeys([*range(names), *words, *range(len(header))]))
    styles = [
        " ".join(
            ["best"] * (BEST in row[names:])
            + ["marked"] * (header[-1] == REMARKS and bool(row[-1]))
        )
        for row in rows
    ]
    shown = [[row[column] for column in order] for row in (header, *rows[:_MOST_ROWS])]
    return Table(
        "means", title, shown, names + len(words), results.notes(), styles=styles, at_first=60
    )
