"""Reads a workflow's file, in whichever format it is."""

import dataclasses
import re
from functools import lru_cache
from pathlib import Path

from ..._plumbing.errors import InputError
from ...scenario.stages import require_no_cycle, require_size
from ...scenario.workflows import WorkflowFile
from ..tables import read_text
from .dot import read_dot
from .fixed import Outline
from .wfformat import read_wfformat

MOST_BYTES = 256_000_000
_USUAL_CPU_HZ = 1e9


def read_workflow(settings: WorkflowFile) -> Outline:
    """Read and check a workflow's file, or return it again if it has not changed since."""
    path = settings.file
    stamp = path.stat() if path.is_file() else None
    if stamp and stamp.st_size > MOST_BYTES:
        limit = f"{stamp.st_size:,} bytes, and the limit is {MOST_BYTES:,}"
        raise InputError(f"{path} has {limit}. Use a smaller workflow.")
    return _read(path, settings.cpu, stamp and (stamp.st_mtime_ns, stamp.st_size))


@lru_cache(maxsize=8)  # every episode and every seed asks for the same files
def _read(path: Path, cpu_hz: float | None, stamp: object) -> Outline:
    text, _ = read_text(path)
    try:
        outline = _in_its_format(text, cpu_hz)
        names = outline.names
        require_size(len(names), len(outline.edges))
        after: dict[str, list[str]] = {name: [] for name in names}
        for earlier, later in outline.edges:
            after[names[later]].append(names[earlier])
        require_no_cycle(after)
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    counts = f"{len(names):,} stages and {len(outline.edges):,} edges"
    notes = [f"{path.name}: {note}" for note in (counts, *outline.notes)]
    return dataclasses.replace(outline, notes=notes)


def _in_its_format(text: str, cpu_hz: float | None) -> Outline:
    if re.match(r"\s*[{\[]", text):
        return read_wfformat(text, cpu_hz or _USUAL_CPU_HZ)
    if re.search(r"^NODE_COUNT \d", text, re.M):
        raise ValueError("This is DAGGEN's own format. Run daggen again with --dot.")
    if not re.search(r"graph\b", text, re.I):
        raise ValueError("Expected WfFormat JSON, or a digraph in DOT.")
    if cpu_hz:
        raise ValueError("A DOT file counts operations, not seconds. Remove workflow.cpu.")
    return read_dot(text)
