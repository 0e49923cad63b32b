"""`desim compare` and `sweep`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .._plumbing.errors import InputError
from .options import SCHEDULER_HELP, ScenarioName, Settings

if TYPE_CHECKING:
    from ..experiments.definition import Experiment

Source = Annotated[
    str, typer.Argument(metavar="SCENARIO", help="A scenario, or an experiment file.")
]
Vary = Annotated[
    list[str] | None,
    typer.Option(metavar="KEY=V1,V2...", help="A key's values, or a range LOW..HIGH."),
]
Quick = Annotated[bool, typer.Option("--quick", help="An experiment file's quick form.")]
Schedulers = Annotated[
    list[str] | None, typer.Option("--scheduler", "-s", metavar="SCHEDULER", help=SCHEDULER_HELP)
]
Seeds = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Seeds 0 to N - 1. Default: 10.")
]
Jobs = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Processes. Default: all cores.")
]
Metric = Annotated[
    str | None,
    typer.Option(
        metavar="FIGURE",
        help="What to rank by, or file.py:name. Default: drops, then the objective.",
    ),
]
Cluster = Annotated[str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to run on.")]
Folder = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Default: a folder in runs/ for this command.")
]


def compare(
    scenario: ScenarioName,
    schedulers: Schedulers = None,
    seeds: Seeds = None,
    settings: Settings = None,
    metric: Metric = None,
    jobs: Jobs = None,
    cluster: Cluster = None,
    out: Folder = None,
) -> None:
    """Run schedulers on the same seeds, and say which differences are real."""
    from ..experiments.api import define
    from ..scenario.overrides import parse_settings

    overrides = parse_settings(settings or ())
    experiment = define(
        scenario, schedulers=schedulers, seeds=seeds, metric=metric, overrides=overrides
    )
    _conduct(experiment, ("compare", scenario), jobs, cluster, out)


def sweep(
    scenario: Source,
    vary: Vary = None,
    schedulers: Schedulers = None,
    seeds: Seeds = None,
    sample: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Try N random points, not the grid.")
    ] = None,
    settings: Settings = None,
    metric: Metric = None,
    steps: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The steps to train each policy for.")
    ] = None,
    quick: Quick = False,
    jobs: Jobs = None,
    cluster: Cluster = None,
    out: Folder = None,
) -> None:
    """Run schedulers over a range of scenarios. The same command resumes."""
    from ..experiments.api import define
    from ..scenario.overrides import parse_settings

    experiment = define(
        scenario,
        vary=axes_of(vary),
        schedulers=schedulers,
        seeds=seeds,
        sample=sample,
        metric=metric,
        training={"steps": steps} if steps else None,
        overrides=parse_settings(settings or ()),
        quick=quick,
    )
    _conduct(experiment, ("sweep", scenario), jobs, cluster, out)


def axes_of(vary: list[str] | None) -> dict[str, object] | None:
    from ..scenario.overrides import parse_values, split_setting

    axes = {key: parse_values(text) for key, text in map(split_setting, vary or ())}
    if len(axes) < len(vary or ()):
        raise InputError(
            "A key is varied twice. Give all its values in one --vary, between commas."
        )
    return axes or None


def folder_for(command: str, source: str, experiment: Experiment, apart: set[str]) -> Path:
    """The same for the same request, `apart` from the keys with which it can go on."""
    from .._plumbing.wording import slug
    from ..experiments.fingerprints import digest

    request = digest(experiment.model_dump(exclude=apart))[:8]
    return Path("runs", slug(command, Path(source).stem, request))


def _conduct(
    experiment: Experiment,
    words: tuple[str, str],
    jobs: int | None,
    cluster: str | None,
    out: Path | None,
) -> None:
    from ..experiments.api import conduct, failure_report
    from . import display

    out = out or folder_for(*words, experiment, {"seeds", "metric", "metrics"})
    with display.progress_bars() as progress:
        results = conduct(experiment, out=out, jobs=jobs, cluster=cluster, progress=progress)
    if not results.all_failed:
        header, *rows = results.rows()
        seeds = len(experiment.seeds_at(0))
        sample = f"95% intervals over {seeds} paired seeds" if seeds > 1 else "1 seed"
        names = len(results.record["keys"]) + 1
        if results.is_regression:
            sample, names = f"95% intervals over {experiment.sample:,} random points", 2
        print(f"{results.record['name']}, with {sample}\n")
        display.show_table(rows[:_MOST_ROWS], header, left=names)
        if len(rows) > _MOST_ROWS:
            print(f"... and {len(rows) - _MOST_ROWS:,} more rows in table.csv")
        for note in results.notes():
            print(f"\n{note}")
    reused = results.record["reused"]
    print(f"\nSaved in {out}" + (f" ({reused:,} runs were already there)" if reused else ""))
    if len(results.failures):
        print(f"Error: {failure_report(results)}", file=sys.stderr)
        raise typer.Exit(1)


_MOST_ROWS = 200
