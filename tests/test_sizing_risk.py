"""How often `size` is wrong, and the failures that it draws."""

from pathlib import Path

import numpy as np
import pytest
from test_sizing import short_runs, size, star  # noqa: F401

from desim.experiments.api import define_as
from desim.experiments.plan import Plan
from desim.scenario.timing import Reliability
from desim.sizing.cases import RISK, Case, Criteria
from desim.sizing.designs import Design
from desim.sizing.failures import Failures
from desim.sizing.parts import Part
from desim.sizing.readings import LAST_STEP, RunReader
from desim.sizing.requirements import Requirement
from desim.sizing.study import Study

TARGET = Requirement("on_time_ratio", "", at_most=False, limit=0.999)
TASKS = 10_000


@pytest.fixture(scope="module")
def design():
    plan = Plan(define_as(Study, star(time__slots=TASKS), require="dropped<=1"), Path())
    return Design(plan, plan.cells[0])


def verdict(design, misses, cluster, rng):
    """Of runs that are made up, in which misses come in clusters of one size."""
    criteria = Criteria(RunReader((TARGET,)), (RISK, RISK), budget=1.5e6, incident=50)
    case = Case(design, design.in_one_state(), [TARGET], criteria)
    runs = case.strata[0].runs
    while not case.verdict:
        for late in cluster * rng.poisson(misses * TASKS / cluster, case.wanted[0] - len(runs)):
            reading = {"amount": late, "base": TASKS, "tasks": TASKS, "quarters": [[1] * 4] * 3}
            reading["bins"] = [[0, LAST_STEP + 1], [TASKS - late, late]]
            runs.append({"tasks": TASKS, "overloaded": False, "readings": [reading]})
        case.look()
    return case.verdict


@pytest.mark.parametrize("cluster", [1, 50])
def test_at_most_one_in_twenty_passes_just_under_the_target(design, cluster):
    rng = np.random.default_rng(cluster)
    assert [verdict(design, 0.00101, cluster, rng) for _ in range(100)].count("meets") <= 5
    assert [verdict(design, 0.0001, cluster, rng) for _ in range(10)].count("meets") >= 9
    assert [verdict(design, 0.005, cluster, rng) for _ in range(10)].count("fails") >= 9


def test_a_busy_queue_just_under_the_target_seldom_passes():
    """An M/M/1 queue's delay is exponential, with a mean of 5 s here. Its misses come in spells."""
    queue = star(
        tasks__arrivals={"kind": "poisson", "rate": "0.8 /s"},
        tasks__cycles={"exponential": 1e10},
        tasks__deadline=f"{-5 * np.log(0.051)} s",
        servers__allocator="fifo",
        time__slots=1000,
    )
    options = {"require": "on_time_ratio>=0.95", "budget": 8000, "incident": 1}
    verdicts = [size(queue, overrides={"seed": seed}, **options).verdict[0] for seed in range(10)]
    assert verdicts.count("meets") <= 1


def test_a_process_that_could_cost_a_whole_run_is_not_passed_on_a_few():
    def seldom(sim):
        if sim.rng.random() < 0.02:
            sim.take_down(0)

    options = {"require": "on_time_ratio>=0.99", "budget": 1e4, "incident": None}
    row = size(star(time__slots=2000), processes=[seldom], **options).iloc[0]
    assert row.verdict == "undecided"
    assert "an incident that bounds" in row.reason


@pytest.mark.parametrize("window_s", [1, 30])
def test_the_histories_together_are_the_failures_of_the_long_run(window_s):
    """At any moment, each part is down for its share of the time, whatever the others are."""
    times = [("a", 90, 10), ("b", 40, 10), ("c", 12, 4)]
    parts = [
        (Part("servers", (n,)), Reliability(mtbf=f"{up} s", mttr=f"{down} s"))
        for n, up, down in times
    ]
    failures, rng = Failures(parts, window_s), np.random.default_rng(0)
    histories = list(failures.histories(least=0.1))
    assert failures.none + sum(own.probability for own in histories) == pytest.approx(1)
    shares = np.zeros(4)
    for own in histories:
        for _ in range(1500):
            at_s = rng.uniform(0, window_s)
            down = {
                spell.part.nodes[0]
                for spell in own.draw(rng)
                if spell.start_s <= at_s < spell.end_s
            }
            seen = ["a" in down, "b" in down, "c" in down, {"b", "c"} <= down]
            shares += np.array(seen) * own.probability / 1500
    assert shares == pytest.approx([0.1, 0.2, 0.25, 0.05], rel=0.15)
