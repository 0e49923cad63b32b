"""`desim size`."""

import textwrap
from pathlib import Path
from typing import Annotated, Any

import typer

from .experiments import Cluster, Folder, Jobs, Quick, Schedulers, Source, Vary, axes_of, folder_for
from .options import Settings

_EXIT_CODES = {"meets": 0, "fails": 3, "undecided": 4}
_MOST_ROWS = 50


def size(
    scenario: Source,
    vary: Vary = None,
    require: Annotated[
        list[str] | None,
        typer.Option(metavar="'FIGURE>=LIMIT'", help="Such as 'camera.on_time_ratio>=0.999'."),
    ] = None,
    survive: Annotated[
        str | None, typer.Option(metavar="any-one", help="Require that after any single loss too.")
    ] = None,
    headroom: Annotated[
        bool, typer.Option("--headroom", help="Find how much more load the design takes.")
    ] = False,
    schedulers: Schedulers = None,
    settings: Settings = None,
    metrics: Annotated[
        list[str] | None,
        typer.Option("--metric", metavar="FILE.py:NAME", help="A figure of your own, to require."),
    ] = None,
    budget: Annotated[
        float | None, typer.Option(metavar="TASKS", help="For each verdict. Default: 1e7.")
    ] = None,
    incident: Annotated[
        float | None,
        typer.Option(metavar="TASKS", help="The most that an unseen incident costs."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the findings as JSON.")] = False,
    quick: Quick = False,
    jobs: Jobs = None,
    cluster: Cluster = None,
    out: Folder = None,
) -> None:
    """Find the cheapest design that meets the requirements. The same command resumes.

    The exit code is 0 if one does, 3 if all fail, and 4 if some are undecided and the rest fail.
    """
    from .._plumbing.records import to_json
    from ..experiments.api import define_as
    from ..scenario.overrides import parse_settings
    from ..sizing.api import conduct
    from ..sizing.study import Study
    from . import display

    study = define_as(
        Study,
        scenario,
        vary=axes_of(vary),
        require=require,
        survive=survive,
        headroom=headroom or None,
        schedulers=schedulers,
        metrics={spec.rpartition(":")[2]: spec for spec in metrics or ()},
        budget=budget,
        incident=incident,
        overrides=parse_settings(settings or ()),
        quick=quick,
    )
    out = out or folder_for("size", scenario, study, {"budget", "headroom"})
    with display.progress_bars() as progress:
        record = conduct(study, out, jobs, cluster, progress).record
    if as_json:
        print(to_json(record | {"folder": str(out)}))
    else:
        _show(record, out)
    raise typer.Exit(_EXIT_CODES[record["verdict"]])


def _show(record: dict[str, Any], out: Path) -> None:
    from . import display

    print(textwrap.fill(record["answer"], 100, break_on_hyphens=False), end="\n\n")
    header, *rows = record["rows"]
    display.show_table(rows[:_MOST_ROWS], header, left=len(header))
    if len(rows) > _MOST_ROWS:
        print(f"... and {len(rows) - _MOST_ROWS:,} more rows in designs.csv")
    for fact in record["facts"]:
        line = f"{fact['title']}: {fact['value']}. {fact['detail']}"
        print("\n" + textwrap.fill(line, 100, break_on_hyphens=False))
    reused = f" ({record['reused']:,} runs were already there)" * bool(record["reused"])
    print(f"\nSaved in {out}{reused}. Its report.html has the assumptions.")
