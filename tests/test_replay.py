"""Logs of real tasks, as people really save them."""

import pandas as pd
import pytest
from support import exactly, load, replaying

import desim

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
        (CLEAN + "3,5,press,1,1,1", r"line 4: The row has 6 cells and the header 5"),
        (CLEAN + "Total,2", r"line 4: The row has 2 cells"),
        ('arrival_s,note\n1,"open\n2,b\n3,c', r"line 2: a quote runs on"),
        (
            "arrival_s;size_bits\n1;1.500\n2;2.250",
            r"line 2, column size_bits = '1.500': It could hold thousands",
        ),
        ("arrival_s;cycles\n1,5;1\n2.5;1", r"column arrival_s = '2.5'|column arrival_s = '1,5'"),
        ("arrival_s,Size (kB)\n1,2", r"has a column 'Size \(kB\)' but no 'size_bits'"),
        ("arrival,cycles\n1,2", r"tasks.columns.arrival: Give its unit"),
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
    pd.testing.assert_frame_equal(again.tasks, run.tasks)
