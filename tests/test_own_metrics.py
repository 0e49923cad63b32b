"""Figures that users define, in comparisons and sweeps."""

import sys

import pytest
from distributed import Client
from support import Fixed, detour, exactly, load

import desim
from desim.experiments.api import define
from desim.experiments.plan import Plan

# In `detour` a task takes 0.3 s at its home, and 1 s on its device.
SCHEDULERS = ["local_edge", "on_device"]
SOURCE = """
import desim
from factor import FACTOR

def slowness(run):
    return FACTOR * run.tasks.delay_s.max()

slowest = desim.Metric(slowness, higher_is_better=True, trace="tasks")
"""


@pytest.fixture
def mine(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "mine.py").write_text(SOURCE)
    (tmp_path / "factor.py").write_text("FACTOR = 10")
    return f"{tmp_path}/mine.py"


@pytest.mark.parametrize(("higher", "best"), [(True, "on_device"), (False, "local_edge")])
def test_a_metric_ranks_in_its_own_direction(higher, best):
    metrics = {
        "longest": desim.Metric(lambda run: run.tasks.delay_s.max(), higher),
        "uplinks": lambda run: (run.events.kind == "uplink").sum(),
    }
    table = desim.compare(detour(), SCHEDULERS, 2, metrics=metrics, metric="longest", jobs=1)
    assert table.longest.tolist() == exactly([0.3, 1])
    assert table.uplinks_high.tolist() == [1, 0]
    assert table.verdict[best] == "best"


def test_the_command_stores_a_metric_until_its_source_changes(cli, mine, tmp_path):
    words = "compare", "detour", "-s", "local_edge", "-s", "on_device", "--seeds", 2, "--jobs", 1
    words += "--metric", "mine.py:slowest", "--out", "out"
    assert "slowest" in cli(*words).out
    assert "4 runs were already there" in cli(*words).out
    (tmp_path / "factor.py").write_text("FACTOR = 100")
    assert "already there" not in cli(*words).out
    results = desim.load_results(tmp_path / "out")
    assert results.table.slowest.tolist() == exactly([30, 100])
    assert desim.summarise(results.runs, "slowest").verdict.tolist() == ["worse", "best"]
    assert (tmp_path / "out/figures/slowest.png").exists()


def test_an_experiment_file_finds_its_metrics_beside_it_and_sends_them_to_a_cluster(mine, tmp_path):
    (tmp_path / "trial.toml").write_text(
        'scenario = "detour"\nseeds = 2\nschedulers = ["on_device"]\nmetric = "mine.py:slowest"\n'
        '[metrics]\nslow = { function = "mine.py:slowness", higher_is_better = false }'
    )
    settings = {"dashboard_address": None, "local_directory": str(tmp_path / "workers")}
    settings |= {"host": "127.0.0.1", "protocol": "tcp://"}
    with Client(processes=False, n_workers=1, **settings) as client:
        extra = {"seven": lambda run: 7}
        runs = desim.sweep(tmp_path / "trial.toml", metrics=extra, cluster=client)
    assert runs[["slow", "slowest", "seven"]].mean().tolist() == exactly([10, 10, 7])
    assert runs.attrs["metrics"] == {"slow": False, "slowest": True, "seven": None}


def test_a_bare_function_is_shown_and_ranks_nothing(mine):
    with pytest.warns(UserWarning, match="which way is better"):
        table = desim.compare(detour(), SCHEDULERS, 2, metric=f"{mine}:slowness", jobs=1)
    assert table.slowness.tolist() == exactly([3, 10])
    assert set(table.metric) == {"mean_delay_s"}


def test_a_new_metric_trains_no_new_policy(tmp_path):
    def policies(**keys):
        experiment = define(load("hotspot", time__slots=2), schedulers=["maa2c"], **keys)
        return list(Plan(experiment, tmp_path).trainings)

    assert policies() == policies(metrics={"one": lambda run: 1}) != []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metrics": {"dropped": len}}, "another use for 'dropped'"),
        ({"metrics": {"a.b": len}}, "can't name a metric"),
        ({"metrics": [len]}, "a name for each"),
        ({"metrics": {"jain": 3}}, "function of a Run"),
        ({"metrics": {"jain": {"function": len, "higher": True}}}, "higher_is_better"),
        ({"metrics": {"jain": len}, "metric": "jian"}, "Did you mean 'jain'"),
        ({"metric": "nowhere.py:jain"}, "there is no file"),
        ({"metrics": {"jain": lambda run: run.tasks}}, "jain gave a DataFrame"),
        ({"metrics": {"jain": lambda run: 1 / 0}}, "(?s)metric jain raised.*ZeroDivision"),
    ],
)
def test_a_faulty_metric_is_named(options, message):
    with pytest.raises(desim.DesimError, match=message):
        desim.compare(detour(), [Fixed(0)], 1, jobs=1, **options)
