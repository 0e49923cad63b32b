"""The `desim` command. Commands import what they need when they run, so `--help` is quick."""

import io
import os
import sys
import warnings
from typing import Annotated

import typer

from .. import __version__
from .._plumbing.errors import DesimError
from .._plumbing.garbage import fewer_collections
from .._plumbing.stopping import tidying_up
from . import checking, experiments, learning, running, sizing, viewing

_ENVIRONMENT = {
    "OPENBLAS_THREAD_TIMEOUT": "16",  # or each idle thread of NumPy's spins for 2**28 cycles
    "ARROW_DEFAULT_MEMORY_POOL": "system",  # Arrow's own keeps what NumPy could have used again
}

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(running.run)
app.command()(experiments.compare)
app.command()(experiments.sweep)
app.command()(sizing.size)
app.command()(learning.train)
app.command()(viewing.report)
app.command()(viewing.explain)
app.command()(viewing.export)
app.command()(checking.check)
app.command("list")(running.list_plugins)


def _show_version(wanted: bool) -> None:
    if wanted:
        from ..engine import compiled

        print(f"desim {__version__}\nThe engine is {compiled.status()}.")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Simulate task offloading in industrial edge networks."""


def _write_any_name() -> None:
    """Redirected output is UTF-8, as scenario files are. A terminal escapes what it can't show."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


def main() -> None:
    _write_any_name()
    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    sys.path.append("")  # so that `module:Class` finds a module in the working folder
    warnings.formatwarning = lambda message, *_: f"Warning: {message}\n"
    try:
        with tidying_up(), fewer_collections():
            app(prog_name="desim")
    except DesimError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        print(f"Error: {error.strerror or error}{where}.", file=sys.stderr)
        sys.exit(1)
