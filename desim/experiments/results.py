"""An experiment's results, and the folder that holds them."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa

from .._plumbing import summaries, wording
from .._plumbing.atomic import write_atomically
from .._plumbing.errors import InputError
from .._plumbing.records import (
    EXPERIMENT_RECORD,
    POLICY_RECORD,
    RUN_RECORD,
    SIZING_RECORD,
    read_record,
    to_json,
)
from ..scenario.migration import migrated
from . import tables
from .latex import to_latex
from .metrics import default_metric
from .statistics import linear_fit, summarise

if TYPE_CHECKING:
    from ..plots.style import Chart

FORMAT_VERSION = 2
_POINTS_WITH_CURVES = 12
_FIGURES = (
    *("mean_delay_s", "on_time_ratio", "availability", "link_availability", "mean_energy_j"),
    *("high_on_time_ratio", "low_on_time_ratio", "network_availability", "total_energy_j"),
    "yearly_cost",
)


@dataclass(frozen=True)
class Results:
    """The results of a comparison or a sweep, as `load_results` returns them.

    `runs` is the table that `sweep` returns, with a row for each run. `record` holds the scenario,
    the varied keys with their units and the metric, and `folder` is where the results are kept.
    """

    record: dict[str, Any]
    runs: pd.DataFrame
    folder: Path

    def __post_init__(self) -> None:
        self.runs.attrs["currency"] = wording.currency_of(self.record)
        self.runs.attrs["metrics"] = self.record.get("metrics", {})

    @property
    def failures(self) -> pd.DataFrame:
        """The rows of `runs` that failed, each with its `error` and a `command` to repeat it."""
        return self.runs[self.runs["error"].notna()]

    @property
    def all_failed(self) -> bool:
        """Whether no run gave any figures."""
        return len(self.failures) == len(self.runs)

    @cached_property
    def table(self) -> pd.DataFrame:
        """The table of `summarise`, with a row for each point and scheduler."""
        return summarise(self.runs, self.record["metric"] if self.record["metric_given"] else None)

    @property
    def is_regression(self) -> bool:
        """Whether the points are a random sample of numbers, to which a line is fitted."""
        numeric = all(self.runs[key].dtype.kind in "if" for key in self.record["keys"])
        return bool(self.record["sampled"] and numeric)

    @cached_property
    def _hidden(self) -> list[str]:
        """The figures to leave out. Without power, the total energy only repeats the mean."""
        energies = self.runs.filter(["tasks", "mean_energy_j", "total_energy_j"])
        has_power = any(map(summaries.draws_power, energies.to_dict("records")))
        return [] if has_power else ["total_energy_j"]

    def rows(self) -> tables.Rows:
        """Return `table` as text for people, header first, or for a sample its linear fit."""
        keys, metric = self.record["keys"], self.record["metric"]
        if self.is_regression:
            fit = linear_fit(self.runs, list(keys), metric).itertuples(index=False)
            rows = [[name, term, tables.interval(value, width)] for name, term, value, width in fit]
            return [["Scheduler", "Term", f"Coefficient in {metric}"], *rows]
        rows = tables.readable(self.table, keys, metric, self._hidden)
        return tables.with_remarks(rows, self.runs)

    def files(self) -> dict[str, bytes]:
        """Return the contents of the table's CSV, Markdown and LaTeX files, by their suffixes."""
        rows, notes = self.rows(), [*self.notes(), *self.record["cautions"]]
        return {
            "csv": tables.to_csv(self.table).encode("utf-8-sig"),  # by which Excel knows UTF-8
            "md": tables.to_markdown(rows, notes).encode(),
            "tex": to_latex(rows, notes).encode(),
        }

    def notes(self) -> list[str]:
        """Return the sentences that a reader needs in order to read `rows` rightly."""
        if self.is_regression or self.all_failed:
            return []
        table, notes = self.table, []
        ranks_drops = table["scheduler"].nunique() > 1 and not self.record["metric_given"]
        has_unmade = "unmade" in table and table["unmade"].gt(0).any()
        if table["seeds"].max() < 2:
            notes.append("One seed gives no interval and no verdict. Use two or more.")
        elif ranks_drops and (has_unmade or table["dropped"].gt(0).any()):
            notes.append(
                "The best has the lowest objective of those that drop the fewest tasks"
                + (", counting those that were not made" if has_unmade else "")
                + ". To rank by one figure alone, name it as the metric."
            )
        if "overloaded" in table and table["overloaded"].gt(0).any():
            notes.append(
                "In an overloaded run queues grew throughout, so its delays depend on its length."
            )
        if self.record.get("missed_failures"):
            notes.append(
                "These figures and their intervals leave out random failures that the runs were "
                "too short to meet. `desim size` counts them."
            )
        if has_unmade:
            notes.append(
                "Devices that were down or had empty batteries made no tasks, "
                "and the other figures leave those out. The best is one that loses the fewest so."
            )
        return notes

    def charts(self) -> Iterator[Chart]:
        """Yield the standard figures, each with a name, a title and a function that draws it."""
        from .. import plots
        from ..plots.experiments import rows_of_curves
        from ..plots.style import Chart

        keys, metric = self.record["keys"], self.record["metric"]
        present = [name for name in _FIGURES if name in self.runs and name not in self._hidden]
        varying = [name for name in present if self.runs[name].nunique() > 1]
        rows = 0 if keys else len(self.table)
        if not self.is_regression and self.table["difference"].fillna(0).any():
            title = f"{wording.heading(metric)}: difference from the best, seed by seed"
            draw = partial(plots.differences, self.table, units=keys)
            yield Chart("differences", title, draw, rows)
        for name in dict.fromkeys([metric, *self.runs.attrs["metrics"], *varying]):
            title = wording.heading(name)
            if not keys:
                yield Chart(name, title, partial(plots.comparison, self.table, name), rows)
            for key in keys:
                draw = partial(plots.sweep, self.runs, key, name, unit=keys[key])
                yield Chart(f"{name}-by-{key}", f"{title} by {key}", draw)
        for point, trained in groupby(self.record["policies"], lambda policy: policy["point"]):
            folders = {p["scheduler"]: self.folder / "policies" / p["folder"] for p in trained}
            if point < _POINTS_WITH_CURVES and all(folder.is_dir() for folder in folders.values()):
                values = self.runs.loc[self.runs["point"] == point, list(keys)].iloc[0]
                at = [f"{k} = {wording.value_with_unit(values[k], u)}" for k, u in keys.items()]
                title = ", ".join(["Learning", *at])
                draw = partial(plots.learning_curves, folders, at=", ".join(at))
                yield Chart(f"learning-{point}", title, draw, rows_of_curves(folders))

    def save(self) -> None:
        """Write the tables and the figures to `folder`, in place of any earlier ones.

        The record goes last, so a folder that has one is whole.
        """
        record = self.folder / EXPERIMENT_RECORD
        if record.exists():
            for name in read_record(record, FORMAT_VERSION).get("figures", ()):
                (self.folder / "figures" / wording.slug(name)).unlink(missing_ok=True)
            record.unlink()
        drawn = []
        write_atomically(self.folder / "results.parquet", self.runs.to_parquet())
        if not self.all_failed:
            for suffix, file in self.files().items():
                write_atomically(self.folder / f"table.{suffix}", file)
            (figures := self.folder / "figures").mkdir(exist_ok=True)
            for chart in self.charts():
                drawn.append(f"{wording.slug(chart.name)}.png")
                write_atomically(figures / drawn[-1], chart.render("png"))
        write_atomically(record, to_json(self.record | {"figures": drawn}).encode())


def require_room(folder: Path, name: str, keys: list[str], own: str = EXPERIMENT_RECORD) -> None:
    """Refuse a folder that holds any results but those of this scenario with these varied keys."""
    others = {RUN_RECORD, POLICY_RECORD, EXPERIMENT_RECORD, SIZING_RECORD} - {own}
    taken = any((folder / record).exists() for record in others)
    if (folder / own).exists():
        earlier = read_record(folder / own, FORMAT_VERSION, "name", "keys")
        taken = (earlier["name"], set(earlier["keys"])) != (name, set(keys))
    if taken:
        raise InputError(
            f"{folder} holds other results, which would be lost. Choose another folder."
        )


def load_results(folder: str | os.PathLike[str]) -> Results:
    """Open the folder that `compare` or `sweep` has saved, also one from an earlier version.

    The result's `runs` has a row for each run, and its `table` one for each point and scheduler.
    Raises InputError if the experiment is unfinished or damaged, or was saved by a later version.
    """
    path = Path(folder)
    if not (path / EXPERIMENT_RECORD).is_file():
        raise InputError(
            f"{path} holds no finished experiment. Its command resumes an unfinished one."
        )
    required = "name", "scenario", "keys", "sampled", "metric", "policies"
    record = migrated(read_record(path / EXPERIMENT_RECORD, FORMAT_VERSION, *required))
    try:
        runs = pd.read_parquet(path / "results.parquet")
    except (OSError, pa.ArrowException) as error:
        raise InputError(
            f"{path}'s results.parquet can't be read ({error}). Repeat its command."
        ) from None
    # The first release recorded neither of these.
    implied = {"metric_given": record["metric"] != default_metric(runs), "cautions": []}
    return Results(implied | record, runs, path)
