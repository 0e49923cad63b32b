"""Saved runs: they read back whole, and one that was cut short is never taken for one."""

import gc
import json
import resource
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from support import ROOT, Fixed, command, detour, exactly, load, one_server

import desim
from desim.engine.core.node import Link
from desim.engine.core.task import Task
from desim.trace import quantiles

TABLES = ["tasks", "events", "servers"]


@pytest.fixture(scope="module")
def run():
    return desim.simulate(load("hex5x20", time__slots=700), "random")


@pytest.mark.parametrize("how", ["streamed", "saved", "copied"])
def test_a_folder_holds_what_memory_does(tmp_path, run, how):
    if how == "streamed":
        desim.simulate(run.scenario, "random", out=tmp_path / "run")
    elif how == "saved":
        run.save(tmp_path / "run")
    else:
        run.save(tmp_path / "first")
        desim.load(tmp_path / "first").save(tmp_path / "run")
    loaded = desim.load(tmp_path / "run")
    assert (loaded.summary, loaded.scenario.to_dict()) == (run.summary, run.scenario.to_dict())
    for table in TABLES:
        assert getattr(loaded, table).equals(getattr(run, table))
        assert pd.read_parquet(tmp_path / f"run/{table}.parquet").equals(run.read(table))


def test_events_stay_in_order_across_blocks(run):
    assert run.events.time_s.is_monotonic_increasing
    assert (run.events.groupby("task").kind.first() == "arrival").all()


def test_reading_part_of_a_table(tmp_path, run):
    run.save(tmp_path)
    expected = run.events.query("100 <= time_s < 200 and kind == 'hop'")[["time_s", "bits"]]
    for source in (run, desim.load(tmp_path)):
        part = source.read("events", ["time_s", "bits"], start_s=100, end_s=200, kind="hop")
        pd.testing.assert_frame_equal(part, expected.reset_index(drop=True))
    with pytest.raises(desim.InputError, match="Did you mean 'delay_s'"):
        run.read("tasks", ["delay"])


def test_a_missing_table_says_how_to_get_it():
    with pytest.raises(desim.InputError, match="trace is 'tasks'"):
        _ = desim.simulate(detour(), trace="tasks").events


def test_a_run_without_tasks_is_saved_as_strict_json(tmp_path):
    desim.simulate(detour(tasks__arrivals__per_device=0), out=tmp_path)
    record = json.loads((tmp_path / "run.json").read_text(), parse_constant=pytest.fail)
    assert record["summary"]["mean_delay_s"] is None
    assert np.isnan(desim.load(tmp_path).summary["mean_delay_s"])
    assert desim.load(tmp_path).tasks.empty


def test_the_warm_up_is_left_out_of_the_summary():
    run = desim.simulate(load("hex5x20", time__slots=300, time__warmup_slots=100))
    servers = run.servers.query("slot >= 100")
    assert run.summary["mean_delay_s"] == exactly(run.tasks.query("slot >= 100").delay_s.mean())
    assert run.summary["slot_availability"] == exactly(1 - (~servers.up).sum() / 1000)
    assert run.summary["interruptions"] == servers.interrupted.sum()


@pytest.mark.parametrize(
    "values",
    [np.random.default_rng(0).lognormal(size=1003), np.arange(777.0), np.arange(900.0) // 400],
)
def test_quantiles_are_exact_when_they_spill(monkeypatch, values):
    monkeypatch.setattr(quantiles, "_CHUNK", 50)
    spilled = quantiles.Quantiles()
    for piece in np.array_split(values, 7):
        spilled.add(piece)
    assert spilled.at([0.5, 0.95, 0.99]) == pytest.approx(
        np.quantile(values, [0.5, 0.95, 0.99]), rel=1e-12
    )


def test_an_earlier_run_is_never_overwritten(tmp_path, run):
    desim.simulate(detour(), out=tmp_path)
    for overwrite in (
        lambda: desim.simulate(detour(), "on_device", out=tmp_path),
        lambda: run.save(tmp_path),
    ):
        with pytest.raises(desim.InputError, match="already holds results"):
            overwrite()
    assert desim.load(tmp_path).tasks.delay_s[0] == exactly(0.3)


def test_a_failed_run_leaves_nothing(tmp_path):
    with pytest.raises(desim.InputError):
        desim.simulate(detour(), Fixed(9), out=tmp_path / "run")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_run_that_is_stopped_does_not_look_finished(tmp_path, stop):
    line = [
        sys.executable,
        "-m",
        "desim",
        "run",
        "hex5x20",
        "--set",
        "time.slots=1000000",
        "--out",
        "run",
    ]
    restore = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen(
        line, cwd=tmp_path, stderr=subprocess.PIPE, text=True, **restore
    ) as process:
        while process.poll() is None and not (tmp_path / "run/events.parquet.partial").exists():
            time.sleep(0.02)
        process.send_signal(stop)
        assert "Traceback" not in process.stderr.read()
    assert all(path.suffix == ".partial" for path in tmp_path.glob("run/*"))
    with pytest.raises(
        desim.InputError, match="holds no run" if stop == signal.SIGINT else "cut short"
    ):
        desim.load(tmp_path / "run")


def test_a_full_disk_leaves_earlier_runs_whole(tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    assert command("run", "detour", cwd=tmp_path, preexec_fn=limit_files).returncode == 0
    failed = command("run", "hex5x20", cwd=tmp_path, preexec_fn=limit_files)
    assert (failed.returncode, failed.stderr) == (1, "Error: File too large.\n")
    (earlier,) = (tmp_path / "runs").iterdir()
    assert desim.load(earlier).summary["tasks"] == 1


def test_damaged_and_newer_runs_are_refused(tmp_path):
    desim.simulate(detour(), out=tmp_path)
    (tmp_path / "tasks.parquet").write_bytes(b"PAR1")
    with pytest.raises(desim.InputError, match="missing or damaged"):
        _ = desim.load(tmp_path).tasks
    (tmp_path / "run.json").write_text('{"format_version": 99}')
    with pytest.raises(desim.InputError, match="Upgrade desim"):
        desim.load(tmp_path)


def test_format_version_1_opens():
    """A run of detour, and a comparison of local_edge and on_device on it."""
    run = desim.load(ROOT / "tests/saved/run-1")
    assert [run.tasks.delay_s[0], run.servers.utilisation[0], run.events.time_s.max()] == exactly(
        [0.3, 0.2, 0.3]
    )
    assert (run.scenario.links.rate.mean, run.graph.nodes["a"]["cpu_hz"]) == (160e6, 5e9)
    assert desim.load_results(
        ROOT / "tests/saved/experiment-1"
    ).table.mean_delay_s.tolist() == exactly([0.3, 1])


def test_one_long_task_holds_no_others_back(tmp_path):
    held = []

    class SlowFirst(desim.Scheduler):
        def decide(self, tasks, system):
            if system.slot == 119:
                held.append(sum(type(thing) is Task for thing in gc.get_objects()))
            return desim.Placement(np.where(tasks.id == 0, desim.ON_DEVICE, 0))

    gc.collect()
    busy = {"tasks__arrivals__per_device": 600, "tasks__cycles": 1e3, "devices__cpu": "1 Hz"}
    scenario = one_server(time__slots=120, **busy)
    run = desim.simulate(scenario, SlowFirst(), trace="tasks", out=tmp_path)
    assert held[0] < 40_000
    for source in (run, desim.load(tmp_path)):
        assert source.tasks.task.tolist() == list(range(72_000))
        assert source.read("tasks", ["delay_s"]).delay_s[0] == 1000


@pytest.mark.parametrize("contended", [True, False])
def test_a_finished_run_keeps_nothing_of_its_engine(contended):
    def engine_objects():
        gc.collect()
        return sum(type(thing) is Link for thing in gc.get_objects())

    size = {"topology__servers": 30, "topology__devices": 300, "time__slots": 2}
    before = engine_objects()
    run = desim.simulate(load("hex5x20", links__contention=contended, **size), "random")
    assert (len(run.tasks), engine_objects()) == (600, before)
