"""Groups of NumPy rows against pandas, and reading in pieces against reading at once."""

import numpy as np
import pandas as pd
import pytest
from support import load

import desim
from desim import views
from desim.analysis.table import Groups, Table, distinct, find, pick


@pytest.mark.parametrize("rows", [0, 1, 300])
def test_groups_agree_with_pandas(rows):
    rng = np.random.default_rng(0)
    a, b, flags = rng.integers(-1, 9, rows), rng.integers(-1, 3, rows), rng.random(rows) < 0.3
    values = np.where(flags, np.nan, rng.integers(0, 4, rows))
    groups, numbers = Groups(a, b.astype(np.int8)), np.arange(rows, dtype=float)

    def by_group(column):
        return pd.Series(column).groupby([a, b])

    flagged = by_group(np.where(flags, numbers, np.nan))
    for ours, theirs in [
        (groups.number, by_group(values).ngroup()),
        (groups.sums(values), by_group(values).sum()),
        (groups.largest(values), by_group(np.nan_to_num(values, nan=-1)).idxmax()),
        (groups.lasts, by_group(numbers).last()),
        (groups.any(flags), by_group(flags).transform("any")),
        (groups.count_so_far(flags), by_group(flags).cumsum()),
        (pick(numbers, groups.next()), by_group(numbers).shift(-1)),
        (pick(numbers, groups.previous()), by_group(numbers).shift()),
        (pick(numbers, groups.next(flags, or_own=True)), flagged.bfill()),
        (pick(numbers, groups.previous(flags)), by_group(flagged.ffill()).shift()),
    ]:
        np.testing.assert_array_equal(ours, theirs)


def test_rows_stay_distinct_where_their_combinations_outnumber_an_integer():
    # Without renumbering, four columns of 2**16 values would shift the first out of 64 bits.
    wide = np.array([0, 0, 0, 2**16 - 1])
    numbers, rows = distinct(np.array([3, 4, 3, 3]), *[wide] * 4)
    assert numbers.tolist() == [0, 2, 0, 1]
    assert [row[0] for row in rows] == [3, 3, 4]


def test_the_first_row_that_agrees_is_found():
    among = Table(a=np.array([5, 2, 5, 2]), b=np.array([0, 1, 0, 0]))
    wanted = Table(a=np.array([2, 5, 5, 7]), b=np.array([0, 0, 1, 0]))
    assert find(wanted, among, "a", "b").tolist() == [3, 0, -1, -1]


def test_a_run_in_many_row_groups_and_stretches_reads_as_one(tmp_path, monkeypatch):
    run = desim.simulate(load("hex5x20", time__slots=40, tasks__drop_late=True), "random")
    late, spans = run.late_tasks, views.spans(run, 20.5, 22)
    assert {"stranded", "outage"} <= set(late.kind)
    run.save(tmp_path)
    for table in ("events", "tasks"):
        run.read(table).astype({"task": "Int64"} if table == "events" else {}).to_parquet(
            tmp_path / f"{table}.parquet", row_group_size=97
        )
    monkeypatch.setattr("desim.analysis.causes.verdicts._STRETCH", 150)
    pd.testing.assert_frame_equal(desim.load(tmp_path).late_tasks, late)
    pd.testing.assert_frame_equal(views.spans(desim.load(tmp_path), 20.5, 22), spans)
