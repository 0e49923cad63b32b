"""`desim report`, `explain` and `export`."""

import json
import math
from pathlib import Path
from typing import Annotated

import typer

from .._plumbing.errors import InputError

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A saved run.")]


def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="What a command has saved.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Default: report.html in DIR.")
    ] = None,
    start: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Where the replay begins.")
    ] = None,
) -> None:
    """Write a report that opens offline in any browser."""
    from .. import reporting

    print(f"Saved in {reporting.report(folder, out, start_s=start)}")


def explain(
    folder: Folder, task: Annotated[int, typer.Argument(metavar="TASK", help="Its number.")]
) -> None:
    """Tell one task's story in plain words."""
    from .. import views
    from ..trace.run import load

    print(views.explain(load(folder), task))


def export(
    folder: Folder,
    start: Annotated[float, typer.Option(metavar="SECONDS", help="The window's start.")] = 0.0,
    end: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Default: the run's end.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.json", help="Default: perfetto.json in DIR.")
    ] = None,
) -> None:
    """Export a time window in the Trace Event format, for Perfetto."""
    from .. import views
    from .._plumbing.atomic import write_atomically
    from ..trace.run import load

    run, out = load(folder), out or folder / "perfetto.json"
    if out.exists() and not out.read_bytes().startswith(b'{"traceEvents"'):
        raise InputError(f"{out} exists and is no earlier export. Choose another file.")
    if end is not None and not start < end:
        raise InputError(f"The window from {start:g} s to {end:g} s is empty. Raise --end.")
    events = views.trace_events(run, start, math.inf if end is None else end)
    write_atomically(out, json.dumps(events).encode())
    print(f"Saved in {out}")
