"""Where scenario files, and the files that they name, are found."""

import os
from functools import cache
from importlib.resources import files
from pathlib import Path

from .._plumbing import plugins
from .._plumbing.errors import InputError, suggestion


def bundled() -> dict[str, Path]:
    """The scenarios that come with desim, by name."""
    return {path.stem: path for path in sorted(_bundled_folder().glob("*.toml"))}


def locate(source: str | os.PathLike[str]) -> Path:
    """Return the path of a scenario's file, or else that of the bundled scenario of that name."""
    path = Path(source)
    if path.is_file():
        return path
    # The documented spelling scenarios/NAME.toml works outside a checkout too.
    if path.parent in (Path(), Path("scenarios")) and path.stem in bundled():
        return bundled()[path.stem]
    raise InputError(
        f"There is no file {path}, and no bundled scenario of that name. "
        + suggestion(path.stem, bundled())
    )


def shown(path: Path) -> str:
    """Return a path for a message, without the working folder or that of the installation."""
    if path.parent == _bundled_folder():
        return f"scenarios/{path.name}"
    return str(path).removeprefix(os.path.join(Path.cwd(), ""))


@cache
def _bundled_folder() -> Path:
    return Path(str(files("desim.scenarios")))


def located(value: object, scenario: Path) -> object:
    """Return an override's value, with absolute paths for the files in the working folder.

    A file that lies beside the `scenario` wins, and keeps its relative path.
    """
    if isinstance(value, dict):
        return {key: located(item, scenario) for key, item in value.items()}
    if isinstance(value, list):
        return [located(item, scenario) for item in value]
    if isinstance(value, os.PathLike):
        return os.path.abspath(value)
    if isinstance(value, str):
        file = plugins.source_file(value) or Path(value)
        if file.suffix and os.path.isfile(file) and not (scenario.parent / file).exists():
            return os.path.abspath(value)
    return value
