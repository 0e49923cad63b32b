"""Turns a stratum of a design into jobs, and names them for the store."""

import json
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..experiments.fingerprints import digest
from ..experiments.jobs import Job, Reader
from .designs import Design
from .readings import RunReader
from .strata import Stratum

_HOUR_S = 3600  # how long a loss that has no repair time holds tasks up


@dataclass
class RunRequest:
    """Asks for as many runs as bring a stratum's up to `count`."""

    design: Design
    stratum: Stratum
    reader: Reader
    count: int

    @cached_property
    def numbers(self) -> dict[str, int]:
        """The numbers of the runs that are still missing, by their keys in the store."""
        design, of_reader = self.design, getattr(self.reader, "__name__", self.reader)
        stem = digest(self._first_seed, design.scenario.topology.seed, of_reader, self._outages(0))
        missing = range(len(self.stratum.runs), self.count)
        return {f"{design.plan.key(design.cell, number)}-{stem}": number for number in missing}

    def job(self, number: int) -> Job:
        """Return the job of one run, whose scenario has the stratum's length, load and outages."""
        scenario, cell, stratum = self.design.scenario, self.design.cell, self.stratum
        document: dict[str, Any] = json.loads(cell.scenario)
        document["topology"]["seed"] = scenario.topology.seed
        document["time"] |= stratum.window._asdict()
        if self.design.failing:
            document["failures"]["drawn"] = False
        document["outages"] += self._outages(number)
        for name, factor in stratum.shift.factors.items():
            table = document["classes"][name] if scenario.classes else document["tasks"]
            arrivals = table.get("arrivals") or document["tasks"]["arrivals"]
            table["arrivals"] = arrivals | {"profile": {"00:00": factor}}
        trace = "tasks" if cell.job.trace == "none" else cell.job.trace
        seed = self._first_seed + number
        return cell.job._replace(scenario=document, seed=seed, trace=trace, reader=self.reader)

    @cached_property
    def _first_seed(self) -> int:
        """The seed of the stratum's first run.

        Strata share no seeds, and so are independent. Designs share them, and so are paired.
        """
        own = self.stratum
        return int(
            digest(self.design.scenario.seed, own.name, own.shift.factors, own.window)[:12], 16
        )

    def _outages(self, number: int) -> list[dict[str, object]]:
        draw, last_s = self.stratum.draw, self._last_repair_s()
        spells = draw(np.random.default_rng(self._first_seed + number)) if draw else []
        return [part.outage(start, min(end, last_s)) for part, start, end in spells if start < end]

    def _last_repair_s(self) -> float:
        """Return when all outages of a run end.

        That is once all that they hold up is surely late, unless it matters how late.
        """
        stratum, time = self.stratum, self.design.scenario.time
        if stratum.is_aftermath:
            return float(time.start_of(stratum.window.warmup_slots))
        end_s = float(time.start_of(stratum.window.slots))
        overtime_s = max(end_s, 4 * self.design.longest_deadline_s)
        if self.design.scenario.process_names():  # which may give a task any deadline
            overtime_s = max(overtime_s, _HOUR_S)
        if isinstance(self.reader, RunReader) and self.reader.weighs_delays:
            overtime_s = max(overtime_s, _HOUR_S) if stratum.is_lasting else math.inf
        return end_s + overtime_s
