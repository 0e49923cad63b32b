"""WfCommons' WfFormat, from version 1.5 on. Raises ValueError with the remedy."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from ..._plumbing.errors import suggestion
from ...scenario.problems import described
from ...scenario.stages import repeated, require_size
from .fixed import Outline


class _Object(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, coerce_numbers_to_str=True)


class _Task(_Object):
    id: str
    name: str | None = None
    parents: tuple[str, ...] | None = None
    children: tuple[str, ...] | None = None
    input_files: frozenset[str] | None = None
    output_files: frozenset[str] | None = None


class _File(_Object):
    id: str
    size_in_bytes: float


class _Command(_Object):
    program: str | None = None


class _Run(_Object):
    id: str
    runtime_in_seconds: float
    core_count: float | None = None
    command: _Command | None = None


class _Specification(_Object):
    tasks: list[_Task]
    files: list[_File] | None = None


class _Execution(_Object):
    tasks: list[_Run]


class _Workflow(_Object):
    specification: _Specification
    execution: _Execution | None = None


def read_wfformat(text: str, cpu_hz: float) -> Outline:
    """Read the text of a WfFormat file, whose run times were measured on a CPU of `cpu_hz`."""
    workflow = _parsed(text)
    tasks = workflow.specification.tasks
    require_size(len(tasks), 0)
    names = [task.id for task in tasks]
    if name := repeated(names):
        raise ValueError(f"Two stages are named {name!r}. Rename one.")
    index = {name: number for number, name in enumerate(names)}
    runs, edges = _runs(workflow.execution, index), _edges(tasks, index)
    bits = _file_bits(workflow.specification)
    inputs = [task.input_files or frozenset() for task in tasks]
    outputs = [task.output_files or frozenset() for task in tasks]

    def total(files: Iterable[str]) -> float:
        return math.fsum(bits[file] for file in files)

    notes = [f"a second of its run times is {cpu_hz:g} cycles (workflow.cpu)"]
    if count := sum((run.core_count or 1) > 1 for run in runs):
        notes.append(f"coreCount is unused, and is over 1 for {count:,} stages")
    unsent = {later: set(inputs[later]) for _, later in edges}
    for earlier, later in edges:
        unsent[later] -= inputs[later] & outputs[earlier]
    if files := set().union(*unsent.values()):
        notes.append(
            f"{len(files):,} input files of later stages ({total(files) / 8:,.0f} bytes) come from "
            "none of their parents, and count as already there"
        )
    return Outline(
        names,
        [run.runtime_in_seconds * cpu_hz for run in runs],
        [total(files) if files else None for files in outputs],
        edges,
        [total(outputs[earlier] & inputs[later]) for earlier, later in edges],
        input_bits=list(map(total, inputs)),
        programs=[
            (run.command and run.command.program) or task.name
            for task, run in zip(tasks, runs, strict=True)
        ],
        notes=notes,
    )


def _parsed(text: str) -> _Workflow:
    try:
        document: Any = json.loads(text)
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"It is neither DOT nor valid JSON for WfFormat: {error}.") from None
    if not isinstance(document, dict) or not isinstance(own := document.get("workflow"), dict):
        raise ValueError("It has no object `workflow`, so it is not in WfFormat.")
    if "specification" not in own and own.keys() & {"tasks", "jobs"}:
        raise ValueError(
            "It is in a WfFormat before 1.5. Convert it with WfFormat's own script, "
            "wfcommons-migrate-instance.py."
        )
    try:
        return _Workflow.model_validate(own)
    except ValidationError as error:
        raise ValueError(f"workflow.{described(error.errors()[:1], own)[0]}") from None


def _runs(execution: _Execution | None, index: Mapping[str, int]) -> list[_Run]:
    if execution is None:
        raise ValueError("It has no workflow.execution, which holds the run times. Add it.")
    if name := repeated([run.id for run in execution.tasks]):
        raise ValueError(f"The stage {name!r} has two run times. Keep one.")
    runs = {run.id: run for run in execution.tasks}
    for name, run in runs.items():
        if name not in index:
            raise ValueError(
                f"There is a run time but no stage {name!r}. {suggestion(name, index)}"
            )
        _require_an_amount(run.runtime_in_seconds, "The run time of the stage", name)
    for name in index:
        if name not in runs:
            raise ValueError(f"The stage {name!r} has no run time. Add it to workflow.execution.")
    return [runs[name] for name in index]


def _edges(tasks: Sequence[_Task], index: Mapping[str, int]) -> list[tuple[int, int]]:
    """Return the edges between the tasks. One counts if either of its ends lists it."""
    for task in tasks:
        for name in (*(task.parents or ()), *(task.children or ())):
            if name not in index:
                remedy = suggestion(name, index)
                raise ValueError(f"There is no stage {name!r}, which {task.id!r} names. {remedy}")
    edges = [(index[name], own) for own, task in enumerate(tasks) for name in task.parents or ()]
    edges += [(own, index[name]) for own, task in enumerate(tasks) for name in task.children or ()]
    return list(dict.fromkeys(edges))


def _file_bits(specification: _Specification) -> dict[str, float]:
    bits: dict[str, float] = {}
    for file in specification.files or ():
        _require_an_amount(file.size_in_bytes, "The size of the file", file.id)
        if bits.setdefault(file.id, 8 * file.size_in_bytes) != 8 * file.size_in_bytes:
            raise ValueError(f"The file {file.id!r} has two sizes. Keep one.")
    for task in specification.tasks:
        named = (*(task.input_files or ()), *(task.output_files or ()))
        if unknown := [name for name in named if name not in bits]:
            raise ValueError(
                f"The file {min(unknown)!r} of the stage {task.id!r} has no size. "
                "Add it to workflow.specification.files."
            )
    return bits


def _require_an_amount(value: float, what: str, name: str) -> None:
    if not 0 <= value < math.inf:
        problem = "It can't be negative." if value < 0 else "It must be a finite number."
        raise ValueError(f"{what} {name!r} is {value:g}. {problem}")
