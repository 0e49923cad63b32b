"""Comparisons and sweeps: their statistics, and that they survive."""

import os
import shlex
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from matplotlib.figure import Figure
from scipy import stats
from support import ROOT, Fixed, detour, exactly, load, one_server

import desim
from desim.experiments.api import define
from desim.experiments.cluster import Cluster
from desim.experiments.plan import Plan
from desim.experiments.statistics import linear_fit
from desim.experiments.store import Store

BRIEF = {"time.slots": 30}
VARY = {"servers.cpu": ["10 GHz", "25 GHz"], "sharing.mode": ["dynamic", "reserved"]}
# It notes each run that it starts, and can be told to misbehave.
PLUGIN = """
import os, pathlib, time
import desim
from helper import SERVER

class Mine(desim.Scheduler):
    def __init__(self, notes=None, trouble=None):
        self.notes, self.trouble = notes, trouble

    def start(self, system, rng):
        if self.notes:
            with open(self.notes + ".txt", "a") as file:
                print(os.getpid(), __file__, file=file)
        if self.trouble == "slow":
            time.sleep(0.05)
        elif self.trouble and system.cpu_hz[0] == 10e9:
            os._exit(1) if self.trouble == "die" else 1 / 0

    def decide(self, tasks, system):
        return desim.Placement(SERVER)
"""


@pytest.fixture
def mine(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "mine.py").write_text(PLUGIN)
    (tmp_path / "helper.py").write_text("SERVER = 0")
    return f"{tmp_path}/mine.py:Mine"


def started(tmp_path):
    notes = tmp_path / "notes.txt"
    return notes.read_text().splitlines() if notes.exists() else []


def test_compare_agrees_with_scipy():
    scenario, names = load("hex5x20", time__slots=30), ["greedy", "local_edge", "on_device"]
    table = desim.compare(scenario, names, seeds=8, jobs=1)
    delays = {
        n: [desim.simulate(scenario, n, seed=s).summary["mean_delay_s"] for s in range(8)]
        for n in names
    }
    best = min(names, key=lambda name: np.mean(delays[name]))
    for name, row in table.iterrows():
        interval = stats.ttest_1samp(delays[name], 0).confidence_interval()
        assert [
            row.mean_delay_s - row.mean_delay_s_ci,
            row.mean_delay_s + row.mean_delay_s_ci,
        ] == exactly(list(interval))
        if name != best:
            paired = stats.ttest_rel(delays[name], delays[best])
            assert row.difference + row.difference_ci == exactly(paired.confidence_interval().high)
            assert row.verdict == (
                "worse" if paired.pvalue < 0.05 else "can't be told apart from the best"
            )
    assert table.verdict.nunique() == 3


def test_intervals_cover_a_known_mean_about_95_times_in_100():
    arrivals, time = (
        {"kind": "poisson", "rate": "0.4 /s"},
        {"slot": "50 s", "slots": 21, "warmup_slots": 1},
    )
    scenario = one_server(tasks__arrivals=arrivals, tasks__cycles={"exponential": 1e9}, time=time)
    runs = desim.sweep(scenario, seeds=1000, jobs=1)
    table = desim.summarise(runs.assign(point=runs.seed // 5))
    covered = abs(table.mean_delay_s - 1 / (1 - 0.4)) < table.mean_delay_s_ci
    assert 0.90 <= covered.mean() <= 0.985


def test_dropping_tasks_does_not_win_a_comparison():
    class Picky(desim.Scheduler):
        def decide(self, tasks, system):
            return desim.Placement(np.where(tasks.size_bits < 2e6, 0, desim.REJECT))

    table = desim.compare(
        detour(time__slots=50, tasks__size=["1 Mbit", "9 Mbit"]), [Picky, "local_edge"], jobs=1
    )
    assert table.mean_delay_s.idxmin() == "Picky"
    assert table.verdict["local_edge"] == "best"


def test_a_sweep_is_one_tidy_table_whatever_the_number_of_jobs():
    tables = [
        desim.sweep("hex5x20", VARY, ["random", Fixed(1)], 3, overrides=BRIEF, jobs=jobs)
        for jobs in (1, 2)
    ]
    pd.testing.assert_frame_equal(*tables, check_exact=True)
    row = tables[0].iloc[-4]
    assert row[["servers.cpu", "sharing.mode", "scheduler", "seed"]].tolist() == [
        25e9,
        "reserved",
        "random",
        2,
    ]
    assert (
        row.mean_delay_s
        == desim.simulate(load("hex5x20", time__slots=30), "random", seed=2).summary["mean_delay_s"]
    )


def test_a_sample_recovers_a_known_line():
    vary = {"tasks.size": {"range": ["1 Mbit", "9 Mbit"]}, "tasks.cycles": {"range": [1, 10**9]}}
    runs = desim.sweep(detour(), vary, seeds=1, sample=30, jobs=1)
    assert runs.seed.is_unique
    fit = linear_fit(runs, list(vary), "mean_delay_s")
    assert fit.coefficient.tolist() == pytest.approx([0, 1 / 80e6, 1 / 5e9], abs=1e-14)


@pytest.mark.parametrize(
    ("vary", "message"),
    [
        ({"servers.cpuu": ["1 GHz"]}, "Did you mean 'cpu'"),
        ({"servers.cpu": ["1 GHz", "2 GHz", 3]}, "servers.cpu = 3: The unit is missing"),
        ({"outages.0.server": ["a", "z"]}, "no server 'z'"),
        ({"servers.cpu": {"range": ["1 GHz", "2 GHz"]}}, "continuous range"),
        ({"time.slots": {"range": [1, 10**7]}}, "runs is over the limit"),
    ],
)
def test_a_bad_value_anywhere_is_refused_before_the_first_run(tmp_path, mine, vary, message):
    notes = {"scheduler_options.Mine.notes": str(tmp_path / "notes")}
    with pytest.raises(desim.InputError, match=message):
        desim.sweep("detour", vary, [mine], overrides=notes, jobs=1)
    assert not started(tmp_path)


def test_a_killed_sweep_resumes_and_repeats_nothing(tmp_path, mine):
    line = [
        sys.executable,
        "-m",
        "desim",
        "sweep",
        "hex5x20",
        "--vary",
        "servers.cpu=10GHz,25GHz",
        "-s",
        mine,
        "--seeds",
        "8",
    ]
    line += [
        "--jobs",
        "1",
        "--set",
        "time.slots=30",
        "--set",
        "scheduler_options.Mine={notes=notes,trouble=slow}",
    ]
    with subprocess.Popen(line, cwd=tmp_path) as process:
        while len(started(tmp_path)) < 6 and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    (folder,) = (tmp_path / "runs").iterdir()
    with pytest.raises(desim.InputError, match="no finished experiment"):
        desim.load_results(folder)
    database = sqlite3.connect(folder / "runs.sqlite")
    (stored,), before = (
        database.execute("SELECT count(*) FROM runs").fetchone(),
        len(started(tmp_path)),
    )
    database.close()
    subprocess.run(line, cwd=tmp_path, check=True)
    assert before - 1 <= stored < 16
    assert len(started(tmp_path)) - before == 16 - stored
    whole = desim.sweep(
        "hex5x20", {"servers.cpu": VARY["servers.cpu"]}, [mine], 8, overrides=BRIEF, jobs=1
    )
    pd.testing.assert_frame_equal(
        pd.read_parquet(folder / "results.parquet"), whole, check_exact=True
    )


def test_a_stored_result_is_not_reused_once_anything_has_changed(tmp_path, mine, monkeypatch):
    (log := tmp_path / "log.csv").write_text("arrival_s\n0")
    overrides = {"tasks.file": str(log)}
    stages = [("left", {"cycles": 1e8}), ("right", {"cycles": 1e8})]

    def key(scheduler=mine):
        plan = Plan(define("detour", schedulers=[scheduler], overrides=overrides), tmp_path)
        return plan.key(*next(plan.runs()))

    keys = [key()]
    assert key() == keys[0]
    for change in (
        lambda: overrides.update({"links.latency": "1 ms"}),
        lambda: overrides.update({"tasks.cycles": None, "tasks.stages": dict(stages)}),
        lambda: overrides.update({"tasks.stages": dict(stages[::-1])}),
        lambda: log.write_text("arrival_s\n0.5"),
        lambda: (tmp_path / "mine.py").write_text(PLUGIN + "\n"),
        lambda: (tmp_path / "helper.py").write_text("SERVER = 1"),
        lambda: monkeypatch.setattr("desim.experiments.fingerprints.__version__", "99"),
    ):
        change()
        keys.append(key())
    keys += [key(Fixed(0)), key(Fixed(1))]
    policy = desim.train(
        scenario := desim.Scenario.load("detour", overrides), "maa2c", tmp_path / "policy", steps=16
    )
    keys.append(key(str(policy.policy)))
    (tmp_path / "policy/policy.json").unlink()
    desim.train(scenario, "maa2c", tmp_path / "policy", steps=16, seed=1)
    keys.append(key(str(policy.policy)))
    assert len(set(keys)) == len(keys)


@pytest.mark.parametrize(
    ("trouble", "cause"), [("raise", "ZeroDivisionError"), ("die", "process died")]
)
def test_a_failed_run_is_reported_and_the_others_go_on(cli, mine, trouble, cause):
    options = ["-s", mine, "--set", f"scheduler_options.Mine.trouble={trouble}", "--out", "out"]
    result = cli(
        "sweep", "detour", "--vary", "servers.cpu=10GHz,5GHz", "--seeds", 1, "--jobs", 2, *options
    )
    assert result.code == 1
    assert cause in result.err
    failed, done = desim.load_results("out").runs.itertuples()
    assert done.mean_delay_s == exactly(0.3)
    assert failed.command in result.err
    if trouble == "raise":
        assert cause in cli(*shlex.split(failed.command)[1:]).err


def test_each_plugin_runs_with_its_own_helpers_as_they_are_now(tmp_path, mine):
    (other := tmp_path / "other").mkdir()
    (other / "mine.py").write_text(PLUGIN)
    schedulers = {"first": mine, "second": f"{other}/mine.py:Mine"}
    for server, delay_s in ((1, 0.35), (2, 0.4)):
        (other / "helper.py").write_text(f"SERVER = {server}")
        table = desim.compare(detour(), schedulers, seeds=1, jobs=1, out=tmp_path / "out")
        assert table.mean_delay_s.tolist() == exactly([0.3, delay_s])


def test_a_scripts_class_resumes_until_its_helper_changes(tmp_path):
    (tmp_path / "main.py").write_text(
        "import desim, helper\n"
        "class Mine(desim.Scheduler):\n"
        "    def decide(self, tasks, system): return desim.Placement(helper.server())\n"
        "desim.compare('detour', [Mine], seeds=1, jobs=1, out='out')\n"
    )
    for server, delay_s, reused in ((0, 0.3, 0), (0, 0.3, 1), (3, 0.35, 0)):
        (tmp_path / "helper.py").write_text(f"def server(): return {server}")
        subprocess.run([sys.executable, "-B", "main.py"], cwd=tmp_path, check=True)
        results = desim.load_results(tmp_path / "out")
        assert (results.runs.mean_delay_s[0], results.record["reused"]) == (
            exactly(delay_s),
            reused,
        )


def test_a_key_that_changes_nothing_is_pointed_out():
    with pytest.warns(UserWarning, match="Varying devices.cpu changed nothing") as caught:
        desim.sweep(
            detour(),
            {"devices.cpu": ["1 GHz", "2 GHz"], "servers.cpu": ["1 GHz", "2 GHz"]},
            seeds=1,
            jobs=1,
        )
    assert len(caught) == 1


def test_joined_sweeps_keep_their_points_apart():
    parts = [
        desim.sweep(detour(), {"servers.cpu": [cpu]}, seeds=2, jobs=1)
        for cpu in ("5 GHz", "10 GHz")
    ]
    assert desim.summarise(pd.concat(parts)).mean_delay_s.tolist() == exactly([0.3, 0.2])


def test_other_results_are_never_overwritten(tmp_path):
    desim.simulate(detour(), out=tmp_path / "run")
    desim.compare(detour(), ["greedy"], seeds=1, jobs=1, out=tmp_path / "comparison")
    for folder in ("run", "comparison"):
        with pytest.raises(desim.InputError, match="holds other results"):
            desim.sweep(detour(), {"time.slots": [1]}, out=tmp_path / folder)


def test_a_learned_scheduler_is_trained_at_each_point(tmp_path):
    def sweep():
        vary = {"topology.servers": [3, 5]}
        return desim.sweep(
            "hex5x20",
            vary,
            ["maa2c"],
            2,
            overrides=BRIEF,
            training={"steps": 32},
            jobs=1,
            out=tmp_path,
        )

    first = sweep()
    trained, _ = (tmp_path / "policies").iterdir()  # the bundled policy had more steps
    stamp = (trained / "policy.json").stat().st_mtime_ns
    pd.testing.assert_frame_equal(sweep(), first)
    assert (trained / "policy.json").stat().st_mtime_ns == stamp
    results = desim.load_results(tmp_path)
    assert results.record["reused"] == 4
    *_, curves = results.charts()
    assert curves.draw(ax=Figure().subplots()).get_xlabel().endswith("at topology.servers = 5")


@pytest.mark.parametrize(
    ("training", "trainings"),
    [
        ({}, 0),
        ({"steps": 20_000, "preset": "tuned", "seed": 0}, 0),  # as the bundled policy was trained
        ({"steps": 10_000}, 1),
        ({"seed": 1}, 1),
        ({"preset": "paper"}, 1),
    ],
)
def test_a_bundled_policy_serves_only_if_it_was_trained_as_stated(tmp_path, training, trainings):
    plan = Plan(define("hex5x20", schedulers=["maa2c"], training=training), tmp_path)
    assert len(plan.trainings) == trainings
    assert all(job.training.items() >= training.items() for job in plan.trainings.values())
    assert plan.uses_training


def test_dask_gives_the_same_results_and_loses_nothing_with_a_worker(tmp_path, mine):
    (log := tmp_path / "log.csv").write_text("arrival_s\n" + "\n".join(map(str, range(30))))
    overrides = {
        "tasks.file": str(log),
        "scheduler_options.Mine": {"notes": str(tmp_path / "notes"), "trouble": "slow"},
    }
    arguments = "hex5x20", {"topology.servers": [2, 3]}, [mine, Fixed(1), "maa2c"], 6
    options = {"overrides": overrides | BRIEF, "training": {"steps": 32}}
    killed = []

    def kill_a_worker(unit, done, total):
        if unit == "runs" and not killed and started(tmp_path):
            killed.append(int(started(tmp_path)[-1].split()[0]))
            os.kill(killed[0], signal.SIGKILL)

    settings = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "local_directory": str(tmp_path / "workers"),
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster, Client(cluster):
        remote = desim.sweep(
            *arguments, cluster=cluster.scheduler_address, progress=kill_a_worker, **options
        )
    assert killed
    assert all("/workers/" in line for line in started(tmp_path))
    pd.testing.assert_frame_equal(
        remote, desim.sweep(*arguments, jobs=1, **options), check_exact=True
    )


@pytest.fixture
def threads(tmp_path):
    """A client of one Dask worker with two threads, all within this process."""
    settings = {"dashboard_address": None, "local_directory": str(tmp_path / "workers")}
    settings |= {"host": "127.0.0.1", "protocol": "tcp://"}
    with Client(processes=False, n_workers=1, threads_per_worker=2, **settings) as client:
        yield client


def test_a_worker_with_other_source_gives_no_result(tmp_path, monkeypatch, threads):
    plan = Plan(define("detour"), tmp_path)
    job = plan.job(plan.cells[0], 0)
    with closing(Cluster(threads)) as cluster:
        jobs = {"same": job, "other": job._replace(modules={"support": "another digest"})}
        outcomes = dict(cluster.run(jobs.items(), []))
    assert outcomes["same"].value["mean_delay_s"] == exactly(0.3)
    assert "lacks support, or has other source" in outcomes["other"].error

    def source():
        return "ours" if threading.current_thread() is threading.main_thread() else "theirs"

    monkeypatch.setattr("desim.experiments.fingerprints._own_source", source)
    with pytest.raises(desim.DesimError, match=r"has desim .*source theirs.* not .*source ours"):
        desim.compare(detour(), ["local_edge"], seeds=1, cluster=threads)


def test_stopping_a_sweep_on_dask_cancels_the_rest_and_keeps_what_is_done(tmp_path, mine, threads):
    def interrupt(unit, done, total):
        if done == 3:
            raise KeyboardInterrupt

    slow = {"scheduler_options.Mine": {"notes": str(tmp_path / "notes"), "trouble": "slow"}}
    options = {"overrides": slow, "cluster": threads, "out": tmp_path / "out"}
    with pytest.raises(KeyboardInterrupt):
        desim.compare(detour(), [mine], seeds=300, progress=interrupt, **options)
    assert len(started(tmp_path)) < 300
    with closing(sqlite3.connect(tmp_path / "out/runs.sqlite")) as database:
        assert database.execute("SELECT count(*) FROM runs").fetchone() == (3,)


@pytest.mark.parametrize("damage", ["its header", "a page", "a row"])
def test_a_damaged_store_gets_a_remedy(tmp_path, damage):
    plan = Plan(define("detour"), tmp_path)
    with closing(Store(path := tmp_path / "runs.sqlite")) as store:
        store.put(plan.key(plan.cells[0], 0), {"tasks": 1})
    data = path.read_bytes()
    damaged = {
        "its header": b"x" * 100 + data[100:],
        "a page": data[:4096] + b"x" * (len(data) - 4096),
        "a row": data.replace(b'{"tasks"', b'x"tasks"'),
    }
    path.write_bytes(damaged[damage])
    with pytest.raises(desim.InputError, match=r"is damaged .* Delete it"):
        desim.sweep("detour", jobs=1, out=tmp_path)


def test_names_stay_text_in_the_exported_tables(tmp_path):
    desim.compare(
        detour(), {"=1+1": "local_edge", "a_b|$é<i>": "on_device"}, seeds=2, jobs=1, out=tmp_path
    )
    assert pd.read_csv(tmp_path / "table.csv").scheduler.tolist() == ["'=1+1", "a_b|$é<i>"]
    assert r"| a\_b\|\$é\<i\> |" in (tmp_path / "table.md").read_text("utf-8")
    assert r"a\_b\textbar{}\$\desimchar{é}{00E9}\textless{}i\textgreater{} & 1,000 $\pm$ 0" in (
        tmp_path / "table.tex"
    ).read_text("utf-8")


@pytest.mark.parametrize("quick", [False, True])
@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("experiments/*/*.toml")), ids=lambda path: path.stem
)
def test_each_experiment_file_can_be_planned(tmp_path, path, quick):
    experiment = define(path, quick=quick)
    plan = Plan(experiment.model_copy(update={"sample": experiment.sample and 5}), tmp_path)
    assert len(plan.cells) == len(plan.values) * len(experiment.schedulers)
