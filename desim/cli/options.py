"""The arguments and options that several commands share."""

from __future__ import annotations

import itertools
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .._plumbing.wording import slug

if TYPE_CHECKING:
    from ..scenario import Scenario

ScenarioName = Annotated[
    str, typer.Argument(metavar="SCENARIO", help="A TOML file, or a bundled scenario's name.")
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a key, as in servers.cpu=50GHz."),
]
Seed = Annotated[int | None, typer.Option(min=0, metavar="N", help="Default: the scenario's.")]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="Default: a new folder in runs/.")]
SCHEDULER_HELP = "A registered name, path/to/file.py:Class or module:Class, or a policy's folder."


def load_scenario(source: str, settings: list[str] | None) -> Scenario:
    from ..scenario import Scenario, overrides

    return Scenario.load(source, overrides.parse_settings(settings or ()))


@contextmanager
def new_folder(parent: str, *words: object) -> Iterator[Path]:
    """Claim a folder that nothing else uses, and give it up if it stays empty."""
    stem = slug(time.strftime("%Y%m%d-%H%M%S"), *words)
    Path(parent).mkdir(exist_ok=True)
    for attempt in itertools.count(1):
        folder = Path(parent, stem if attempt == 1 else f"{stem}-{attempt}")
        with suppress(FileExistsError):
            folder.mkdir()
            break
    try:
        yield folder
    finally:
        with suppress(OSError):
            folder.rmdir()
