"""What the planner makes of stages, and when it uses backups."""

import numpy as np
import pytest
from real_plants import CLOUD, outage, vehicle
from support import exactly

import desim
from desim.schedulers.planner import Planner

pytestmark = pytest.mark.filterwarnings("ignore:This run is too short")
FAST_B = {
    "topology__servers": ["a", {"name": "b", "type": "gpu"}],
    "server_types__gpu": {"speedup": {"second": 2}},
}


def chain(output, **overrides):
    stages = {
        "first": {"cycles": 1e9, "output": output, "run_on": ["a"]},
        "second": {"after": ["first"], "cycles": 2e9},
    }
    return vehicle(**{"tasks__cycles": None, "tasks__stages": stages} | overrides)


@pytest.mark.parametrize("scheduler", ["planner", "earliest_finish"])
@pytest.mark.parametrize(
    ("output", "server", "delay_s"),
    [("10 Mbit", "b", 0.289 + 0.02 + 0.1 + 0.001), ("60 Mbit", "a", 0.289 + 0.2 + 0.001)],
)
def test_a_stage_leaves_its_input_only_if_that_pays(scheduler, output, server, delay_s):
    task = desim.simulate(chain(output, **FAST_B), scheduler).tasks.iloc[0]
    assert (task.server, task.delay_s) == (server, exactly(delay_s))


@pytest.mark.parametrize("scheduler", ["planner", "earliest_finish"])
def test_a_stage_counts_the_way_of_its_output(scheduler):
    """Alone it would end sooner on the device, at 0.05 s, but 80 Mbit would then take 1.9 s."""
    stages = {
        "unpack": {"cycles": 1e8, "output": "80 Mbit"},
        "use": {"after": ["unpack"], "cycles": 2e10},
    }
    run = desim.simulate(vehicle(tasks__cycles=None, tasks__stages=stages), scheduler)
    assert run.tasks.delay_s[0] == exactly(0.189 + 0.01 + 2 + 0.001)


def test_a_stage_whose_input_is_in_the_cloud_goes_on_there_while_the_site_is_down():
    stages = {
        "first": {"cycles": 1e10, "output": "1 Mbit", "run_on": ["cloud"]},
        "second": {"after": ["first"], "cycles": 1e10},
    }
    scenario = vehicle(
        tasks__cycles=None,
        tasks__stages=stages,
        tasks__returns=False,
        cloud=CLOUD,
        outages=[outage("core", 0.35)],
    )
    assert desim.simulate(scenario, "planner").tasks.delay_s[0] == exactly(0.306 + 0.2)


def failing(mtbf, **overrides):
    failures = {"servers": {"mtbf": mtbf, "mttr": "0.5 s"}, "detection": "0.3 s"}
    basics = {"tasks__deadline": "0.4 s", "tasks__on_failure": "reschedule"}
    return vehicle(failures=failures, **basics, **overrides)


def backups_of(scenario, **options):
    chosen = []

    class Watched(Planner):
        def decide(self, tasks, system):
            placement = super().decide(tasks, system)
            chosen.extend(np.ravel(placement.backup if placement.backup else desim.NO_BACKUP))
            return placement

    run = desim.simulate(scenario, Watched(**options))
    return np.mean(np.array(chosen) != desim.NO_BACKUP), run.summary["on_time_ratio"]


def test_backups_are_used_where_the_risk_pays_for_them():
    """Each server is up 5/6 of the time, and survives a task's 0.289 s with a chance of 0.89.

    One copy gives 0.89 * 35/36 = 0.87 on time. Two give 0.988 * 25/36 + 0.89 * 10/36 = 0.93.
    """
    scenario = failing("2.5 s", time__slots=1500)
    assert backups_of(scenario, backups=False) == (0, pytest.approx(0.866, abs=0.025))
    share, on_time = backups_of(scenario)
    assert share > 0.6
    assert on_time == pytest.approx(0.933, abs=0.02)


def test_a_rare_failure_pays_for_no_backup():
    assert backups_of(failing("30 d", time__slots=20)) == (0, 1)


def test_the_option_is_checked():
    with pytest.raises(desim.InputError, match="backups is 'no'"):
        Planner(backups="no")
