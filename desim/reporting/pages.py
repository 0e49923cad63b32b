"""Fills the report's templates."""

from __future__ import annotations

import base64
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2

from .. import __version__
from .._plumbing.atomic import write_atomically
from .._plumbing.errors import InputError
from .._plumbing.records import EXPERIMENT_RECORD, SIZING_RECORD
from .._plumbing.wording import percent
from ..trace.run import Run, load

if TYPE_CHECKING:
    from ..experiments.results import Results

_FOLDER = Path(__file__).parent


def report(
    source: Run | Results | str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    start_s: float | None = None,
) -> Path:
    """Write one HTML page that needs no network, and return its path.

    `source` is a run, an experiment's results, or the folder of a run, an experiment or a sizing.
    The page goes to `out`, by default report.html in the source's folder, and replaces any file
    there. A run's replay begins at `start_s`, or else shortly before the first outage.

    It raises an `InputError` if `out` doesn't end in .html, if a run in memory is given no `out`,
    or if `start_s` lies outside the run.
    """
    opened = _opened(Path(source)) if isinstance(source, str | os.PathLike) else source
    folder = opened if isinstance(opened, Path) else _folder_of(opened)
    if out is None and folder is None:
        raise InputError(
            'This run has no folder. Say where the report goes, as in out="report.html".'
        )
    path = Path(folder or "", "report.html") if out is None else Path(out)
    if path.suffix.casefold() not in (".html", ".htm"):
        raise InputError(f"A report is a web page, so {path} must end in .html.")
    # Each kind of page imports only its own libraries, which take longer than most pages do.
    if isinstance(opened, Run):
        from . import runs

        page = _filled("run.html", runs.content_of(opened, start_s))
    elif isinstance(opened, Path):
        from . import sizing

        page = _filled("sizing.html", sizing.content_of(opened))
    else:
        from . import experiments

        page = _filled("experiment.html", experiments.content_of(opened))
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, page.encode())
    return path


def _opened(folder: Path) -> Run | Results | Path:
    """A sizing's page is made straight from its folder."""
    if (folder / SIZING_RECORD).is_file():
        return folder
    if not (folder / EXPERIMENT_RECORD).is_file():
        return load(folder)
    from ..experiments.results import load_results

    return load_results(folder)


def _folder_of(source: Run | Results) -> Path | None:
    return source.path if isinstance(source, Run) else source.folder


def _filled(template: str, content: dict[str, Any]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters |= {"data_url": _data_url, "percent": percent}
    # An import map lets the script be ordinary modules, although they all lie in one file.
    modules = {
        path.stem: _data_url(path.read_bytes(), "text/javascript")
        for path in sorted(_FOLDER.glob("script/*.js"))
    }
    return environment.get_template(template).render(
        version=__version__, modules=modules, **content
    )


def _data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
