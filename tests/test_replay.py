"""Logs of real tasks, as people really save them."""

from datetime import UTC, datetime, time, timedelta
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import exactly, load, replaying

import desim
from desim.engine.offered_load import OfferedLoad

CLEAN = """arrival_s,device,size_bits,cycles,deadline_s
0.5,Säge,1500000,2.5e8,1.25
2,press,12000,1e9,3
"""
TWO_DEVICES = {"topology__devices": {"Säge": "a", "press": "a"}}
COLUMNS = ["arrival_s", "device", "size_bits", "cycles", "deadline_s"]
ROWS = [[0.5, "Säge", 1.5e6, 2.5e8, 1.25], [2, "press", 12000, 1e9, 3]]


def tasks_of(tmp_path, log, **overrides):
    return desim.simulate(replaying(tmp_path, log, **TWO_DEVICES | overrides)).tasks


@pytest.mark.parametrize(
    "log",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r").encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";")
        .replace(".", ",")
        .replace("1500000", "1.500.000")
        .replace("12000", "12.000"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("1500000", '"1,500,000"').replace("12000", '"12,000"'),
        CLEAN.upper().replace("_", " "),
        CLEAN.replace(",", " , "),
        CLEAN.replace("press", "press\0\0"),
        CLEAN.replace("1500000", "1.5 Mbit").replace("12000", "1.5kB").replace("1.25", "1250 ms"),
        CLEAN.replace("\n", ",,\n\n , ,\n"),
        "Tasks of line 3, by device\nExported on Monday,,,\n\n" + CLEAN,
        CLEAN.replace("ä", "a\u0308"),
        "\n".join(CLEAN.splitlines()[i] for i in (0, 2, 1)),
    ],
)
def test_a_saved_or_typed_file_reads_like_the_clean_one(tmp_path, log):
    assert tasks_of(tmp_path, log)[COLUMNS].to_numpy().tolist() == ROWS


@pytest.mark.parametrize(
    ("log", "message"),
    [
        (
            CLEAN + "\n3,press,lots,1,1",
            r"log.csv, line 5, column size_bits = 'lots': Expected a number",
        ),
        (CLEAN + "3,press,,1,1", r"line 4, column size_bits = '': It is empty"),
        (CLEAN + "3,press,nan,1,1", r"line 4, column size_bits = 'nan'"),
        (CLEAN + "3,press,1,-1,1", r"line 4, column cycles = '-1': It can't be negative"),
        (CLEAN + "3,press,1,1,0", r"line 4, column deadline_s = '0': It must be more than zero"),
        (CLEAN + "3,pres,1,1,1", r"line 4, column device = 'pres': .*Did you mean 'press'"),
        (CLEAN + "3,5,press,1,1,1", r"line 4: The row has 6 cells and the table 5"),
        (CLEAN + "Total,2", r"line 4: The row has 2 cells"),
        ('arrival_s,note\n1,"open\n2,b\n3,c', r"line 2: a quote runs on"),
        (
            "arrival_s;size_bits\n1;1.500\n2;2.250",
            r"line 2, column size_bits = '1.500': It could hold thousands",
        ),
        ("arrival_s;cycles\n1,5;1\n2.5;1", r"column arrival_s = '2.5'|column arrival_s = '1,5'"),
        ("arrival_s,Size (kB)\n1,2", r"has a column 'Size \(kB\)' but no 'size_bits'"),
        (
            "arrival,cycles\n1,2",
            r"unit is missing.*tasks.columns.arrival = { name = .arrival., unit",
        ),
        ("arrival_s,cycles,Cycles\n1,2,3", r"two columns named 'cycles'"),
        (
            "timestamp,cycles\n01/02/2024 10:00,1\n02/02/2024 10:00,1",
            r"line 3.*The day could be the month",
        ),
        ("timestamp,cycles\n2024-01-02 10:00,1\n2024-13-02 10:00,1", r"line 3.*Expected a time"),
        ("1,2\narrival_s,cycles\n3,4", r"line 1: This row is above the header"),
        ("timestamp,cycles\n23:59:58,1\n00:00:01,1", r"line 3.*could be on another day"),
        ("arrival_s,cycles\n", r"no tasks"),
        ("", r"is empty"),
        ("1,2\n3,4", r"no header"),
        ("arrival_s,DeviceType\n0,Mobile", r"map it as tasks.columns.device\. To ignore"),
        ("device,arrival_s\npress,1\npress,2\nTotal,3", r"line 4.*row of totals"),
        ("timestamp\n59:58.5\n00:01.0", r"line 3.*next hour"),
        ("timestamp\n2026-03-02 08:00:00+01:00\n2026-03-02 08:00:01", r"line 3.*time zone"),
        ("timestamp\n2026-10-25 02:59 CEST\n2026-10-25 02:00 CET", r"line 3.*time zone"),
        ("timestamp\n26-03-13 08:00\n26-03-14 08:00", r"line 3.*or the year"),
        ("timestamp\n3/13/2026 1:00 PM\n3/13/2026 13:01 PM", r"line 3.*Expected a time"),
        ("arrival_s,size_bits\n1,5 GHz", r"line 2.*GHz doesn.t measure a data size"),
    ],
)
def test_a_bad_row_is_refused_with_its_place(tmp_path, log, message):
    with pytest.raises(desim.InputError, match=message):
        tasks_of(tmp_path, log)


@pytest.mark.parametrize(
    "times",
    [
        ("2024-01-31 23:59:59.5", "2024-02-01 00:00:01.0000000"),
        ("2024-02-01T00:59:59.5+01:00", "2024-02-01T00:00:01Z"),
        ("31.01.2024 23:59:59.5", "01.02.2024 00:00:01.0"),
        ("01/31/2024 23:59:59.5", "02/01/2024 00:00:01.0"),
        ("9:00:00.5", "9:00:02"),
        ("12:04.5", "12:06.0"),
        ("12:04.5", "12:06"),
        ("23:59:59.5", "24:00:01"),
        ("11:59:59.5 AM", "12:00:01 PM"),
        ("3/13/2026 1:59:59.5 PM", "3/13/2026 2:00:01\u202fPM"),
        ("3/13/2026 11:59:59.5 pm", "3/14/2026 12:00:01 am"),
        ("2026-03-29 01:59:59.5+01:00", "2026-03-29 03:00:01+02:00"),
        ("2026-03-01 18:29:59.5 -0530", "2026-03-02 00:00:01 UTC"),
        ("Fri 13 Mar 2026 09:00:00.5 GMT", "Fri 13 Mar 2026 09:00:02 GMT"),
        ("1700000000.5", "1700000002"),
    ],
)
def test_timestamps_count_from_the_earliest(tmp_path, times):
    columns = {"arrival": {"name": "when", "unit": "s"}}
    tasks = tasks_of(tmp_path, "When,cycles\n{1},2\n{0},1".format(*times), tasks__columns=columns)
    assert tasks[["arrival_s", "cycles"]].to_numpy().tolist() == [[0, 1], [1.5, 2]]


def test_mapped_columns_have_units_and_missing_ones_are_drawn(tmp_path):
    columns = {
        "arrival": {"name": "T", "unit": "ms"},
        "size": {"name": "TaskSize", "unit": "kbit"},
        "cycles_per_bit": {"name": "Density", "scale": 10},
        "deadline": False,
    }
    task = tasks_of(
        tmp_path, "T,TaskSize,Density,deadline_s\n70,8,3,1", tasks__columns=columns
    ).iloc[0]
    assert [task.arrival_s, task.size_bits, task.cycles, task.deadline_s] == [
        0.07,
        8000,
        240_000,
        1e6,
    ]


BY_POSITION = {"arrival": {"position": 3, "unit": "s"}, "cycles": {"position": 4, "scale": 1e6}}
JOBS = "job,1,10,50\njob,1,11,60\njob,2,12,3\n"


@pytest.mark.parametrize(
    "log",
    [
        JOBS,
        "\n" + JOBS.replace(",", ";"),
        "Jobs, by hour\n" + JOBS.replace(",", ",0;").replace("job,0", "job"),
        "a,b,c,d\n" + JOBS,
        "Line 3\na,b,c,d\n" + JOBS,
    ],
)
def test_columns_by_position_lose_no_row(tmp_path, log):
    tasks = tasks_of(tmp_path, log, tasks__columns=BY_POSITION)
    assert tasks[["arrival_s", "cycles"]].to_numpy().tolist() == [[10, 5e7], [11, 6e7], [12, 3e6]]


@pytest.mark.parametrize(
    ("arrival", "message"),
    [
        ({"name": "10", "unit": "s"}, "has no header: line 1 is a row of data.*position"),
        ({"name": "3", "unit": "s"}, "has no header: line 3 is a row of data.*position"),
        ({"name": 3, "unit": "s"}, r"^[^\n]*arrival.name = 3: A name must be text[^\n]*$"),
        ({"position": 5, "unit": "s"}, "no column position 5. It has 4"),
    ],
)
def test_a_row_of_data_is_never_taken_for_a_header(tmp_path, arrival, message):
    with pytest.raises(desim.InputError, match=message):
        tasks_of(tmp_path, JOBS, tasks__columns={"arrival": arrival})


@pytest.mark.parametrize(
    "arrivals",
    [
        [Decimal("0.0"), Decimal("1.5")],
        [timedelta(0), timedelta(seconds=1.5)],
        [time(9, 0, 0, 500_000), time(9, 0, 2)],
        [datetime(2026, 3, 2, 8, 0, 0, 500_000, UTC), datetime(2026, 3, 2, 8, 0, 2, 0, UTC)],
        [b"0", b"1.5"],
    ],
)
def test_parquet_columns_of_any_type(tmp_path, arrivals):
    columns = {
        "arrival_s": arrivals,
        "device": ["Säge".encode(), b"press"],
        "size_bits": [Decimal("1500000"), Decimal("12000")],
        "deadline_s": [timedelta(milliseconds=1250), timedelta(seconds=3)],
        "uuid": [b"\xff\xfe", None],
        "tags": [["a"], []],
    }
    pq.write_table(pa.table(columns), path := tmp_path / "log.parquet")
    tasks = tasks_of(tmp_path, "", tasks__file=str(path))
    assert tasks[["arrival_s", "device", "size_bits", "deadline_s"]].to_numpy().tolist() == [
        [0, "Säge", 1.5e6, 1.25],
        [1.5, "press", 12000, 3],
    ]


@pytest.mark.parametrize(("encoding", "name"), [("utf-8", "UTF-8"), ("cp1252", "Windows-1252")])
def test_the_encoding_and_the_unused_columns_are_noted(tmp_path, encoding, name):
    log = "Stück,arrival_s,cycles,cycles_per_bit,operator\n1,0,1e9,5,\n".encode(encoding)
    notes = OfferedLoad(replaying(tmp_path, log)).notes
    assert f"log.csv: read as {name}" in notes
    assert "log.csv: unused columns: Stück, cycles_per_bit, operator" in notes


def test_counted_devices_take_their_names_from_the_log(tmp_path):
    log = "arrival_s,device\n0,n10\n1,n2\n2,N2"
    assert tasks_of(tmp_path, log, topology__devices=3).device.tolist() == ["n10", "N2", "N2"]
    with pytest.raises(desim.InputError, match="names 2 devices"):
        tasks_of(tmp_path, log, topology__devices=1)


def test_idle_slots_are_skipped(tmp_path):
    """Stepping through 900 million slots would never end."""
    scenario = replaying(
        tmp_path, "arrival_s\n0\n900000", time={"slot": "1 ms"}, interruptions__sensitivity=1e-9
    )
    run = desim.simulate(scenario, "local_edge")
    assert run.tasks.finish_s.tolist() == exactly([1, 900_001])
    assert run.record["slots"] == 900_000_001


def test_a_run_that_ends_before_its_log_says_so(tmp_path):
    with pytest.warns(UserWarning, match="before the last 1 tasks"):
        assert len(tasks_of(tmp_path, CLEAN, time__slots=1)) == 1


@pytest.mark.parametrize("name", ["hex5x20", "hotspot", "factory"])
def test_a_saved_run_replays_as_it_is(tmp_path, name):
    scenario = load(name, time__slots=25)
    run = desim.simulate(scenario, "greedy", trace="tasks", out=tmp_path / "first")
    again = desim.simulate(
        scenario.with_overrides({"tasks.file": tmp_path / "first/tasks.parquet"}), "greedy"
    )
    pd.testing.assert_frame_equal(again.read("tasks"), run.read("tasks"))


@pytest.mark.parametrize("note", ["plain", '"in, quotes"', ' "after, a space"'])
@pytest.mark.parametrize("end", ["\n", "\r\n", ",\n"])
def test_a_bad_cell_is_found_on_its_line_however_the_rows_are_written(tmp_path, note, end):
    rows = ["A title", "arrival_s,note", f"0,{note}", "", " , ", f"1,{note}", f"soon,{note}"]
    with pytest.raises(desim.InputError, match="line 7, column arrival_s = 'soon'"):
        desim.simulate(replaying(tmp_path, end.join(rows)))
