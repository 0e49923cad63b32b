"""`size`, and the steps that it shares with the command."""

import math
import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from .._plumbing.errors import DesimError, DesimWarning, InputError
from .._plumbing.records import SIZING_RECORD
from ..experiments.api import (
    DEFINING_OPTIONS,
    Source,
    define_as,
    require_known_options,
    working_folder,
)
from ..experiments.executor import Progress, executing
from ..experiments.plan import Plan
from ..experiments.results import require_room
from .cases import RISK, Criteria
from .designs import Design
from .findings import Findings, findings_of
from .readings import RunReader
from .requirements import Requirement, parse_requirement
from .sampler import Sampler
from .search import Search
from .study import Study

_USUAL_INCIDENT = 50  # tasks


def size(
    scenario: Source,
    vary: Mapping[str, Any] | None = None,
    require: str | Sequence[str] | None = None,
    *,
    survive: str | None = None,
    headroom: bool | None = None,
    out: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    cluster: object = None,
    progress: Progress | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Find the cheapest design that meets the requirements, and return a row for each design.

    `scenario` is a `Scenario`, a scenario's or an experiment's file, or a bundled name. Each
    combination of the values in `vary` is a design. `require` holds requirements on the long run,
    such as "camera.on_time_ratio>=0.999" or "p99_delay_s<=80ms". With `survive="any-one"`, those on
    tasks must also hold without any one server, switch, access point or link. `headroom` asks how
    much more load the chosen design takes, where 0.3 is 30%.

    The option `budget` is the most tasks to simulate for one verdict, 1e7 by default, and
    `incident` is the most tasks that an event which no run has met is taken to cost. The other
    options are as for `sweep`: `designs`, `overrides`, `schedulers`, `metrics`, `processes`,
    `training` and `quick`. So are `jobs`, `cluster`, `progress` and `out`, which also gets a page
    for a manager.

    A row has the varied keys, `yearly_cost`, each required figure with its `_low` and `_high`, a
    `verdict` ("meets", "fails" or "undecided") with its `reason`, and whether it is `chosen`. The
    table's `attrs["answer"]` gives the result in words. Raises InputError before the first run if a
    design or a requirement can't be used, and DesimError if a run fails.
    """
    # A study refuses `seeds`, `sample` and `metric` itself, and says why.
    require_known_options(options, (*DEFINING_OPTIONS, "schedulers", "seeds", "budget", "incident"))
    study = define_as(
        Study, scenario, vary=vary, require=require, survive=survive, headroom=headroom, **options
    )
    return conduct(study, out, jobs, cluster, progress).table


def conduct(
    study: Study,
    out: str | os.PathLike[str] | None,
    jobs: int | None,
    cluster: object,
    progress: Progress | None,
) -> Findings:
    """Search a study's designs, and save the findings in any `out`."""
    with working_folder(out) as folder:
        with warnings.catch_warnings():  # every shift is run, whenever the scenario starts
            warnings.filterwarnings("ignore", "No task comes at the time of day")
            plan = Plan(study, folder)
        designs = [Design(plan, cell) for cell in plan.cells]
        requirements = _requirements(study, plan, designs)
        require_room(folder, plan.base.name, list(designs[0].values), SIZING_RECORD)
        # A process may do anything, however seldom, so that only a whole run bounds its harm.
        has_processes = any(design.scenario.process_names() for design in designs)
        incident = study.incident or (math.inf if has_processes else _USUAL_INCIDENT)
        criteria = Criteria(RunReader(requirements), (RISK, RISK), study.budget, incident)
        with executing(plan, folder, jobs, cluster, progress) as executor:
            for error in executor.untrained.values():
                raise DesimError(error)
            search = Search(designs, criteria, Sampler(executor), survives=bool(study.survive))
            search.run()
            findings = findings_of(plan, search, seeks_headroom=study.headroom)
        if out is not None:
            findings.save(Path(out))
    for label, messages in search.sampler.warnings.items():
        for message in messages:
            warnings.warn(f"{label}: {message}", DesimWarning, stacklevel=3)
    return findings


def _requirements(study: Study, plan: Plan, designs: list[Design]) -> tuple[Requirement, ...]:
    """Read the requirements, and refuse before the first run all that no search could answer."""
    for design in designs:
        found = [
            parse_requirement(text, design.scenario, design.classes, plan.metrics)
            for text in study.require
        ]
        if study.headroom and not design.has_rates:
            raise InputError(
                "The headroom is found by raising arrival rates, and these tasks come from a log "
                "or from processes. Give them arrivals, or leave the headroom out."
            )
    if len({requirement.name for requirement in found}) < len(found):
        raise InputError("A figure is required twice. Keep one requirement for each.")
    if study.survive and not any(requirement.is_on_tasks for requirement in found):
        raise InputError(
            "To survive a loss is to keep meeting the requirements on tasks, and there is none. "
            "Add one, such as 'on_time_ratio>=0.999'."
        )
    return tuple(found)
