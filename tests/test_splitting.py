"""Split tasks, energy, allocators and priorities, against hand calculation and SciPy."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from support import Fixed, detour, exactly, load, one_server, replaying

import desim
from desim import model


def three_tiers(outages=(), **overrides):
    basics = {
        "devices__cpu": "10 GHz",
        "servers__cpu": "50 GHz",
        "cloud": {"cpu": "200 GHz", "rate": "1 Gbit/s"},
        "radio": {"rate": "100 Mbit/s", "power": "0.5 W"},
        "tasks__size": "100 Mbit",
        "tasks__cycles": 20e9,
        "tasks__splittable": True,
    }
    return detour(outages, **(basics | overrides))


@pytest.mark.parametrize("mode", ["dynamic", "reserved"])
@pytest.mark.parametrize("allocator", ["equal", "kkt", "priority", "fifo", "edf"])
def test_the_worked_split(mode, allocator):
    run = desim.simulate(
        three_tiers(sharing={"mode": mode, "allocator": allocator}), Fixed("a", 0.25, 0.25)
    )
    ends = run.events.query("kind == 'compute_end'").set_index("part").time_s
    assert ends[["device", "server", "cloud"]].tolist() == exactly([0.5, 0.95, 0.8])
    task = run.tasks.iloc[0]
    assert [task.delay_s, task.energy_j, task.uplink_s, task.compute_s] == exactly(
        [0.95, 50.375, 0.75, 0.2]
    )
    assert task.cost == exactly(0.5 * 0.95 / 2 + 0.2 * 50.375 / 1500)


def test_a_late_task_costs_more_by_its_priority():
    task = desim.simulate(three_tiers(tasks__deadline="0.9 s"), Fixed("a", 0.25, 0.25)).tasks.iloc[
        0
    ]
    assert task.cost == exactly(0.3 * 1.5 + 0.5 * 0.95 / 2 + 0.2 * 50.375 / 1500)


@pytest.mark.parametrize(
    ("whole", "split"),
    [
        (0, (0, [0.0] * 1, 0)),
        (desim.ON_DEVICE, (0, 1, 0)),
        (desim.CLOUD, (0, 0, 1)),
        (desim.CLOUD, (desim.CLOUD, 0, 0.5)),
    ],
)
def test_fractions_of_0_and_1_give_the_unsplit_results(whole, split):
    scenario = three_tiers(time__slots=10, tasks__size=["10 Mbit", "200 Mbit"])
    runs = [desim.simulate(scenario, scheduler) for scheduler in (Fixed(whole), Fixed(*split))]
    pd.testing.assert_frame_equal(runs[0].tasks, runs[1].tasks)


def test_work_lost_to_an_interruption_costs_its_energy():
    # At 0.25 s both offloaded parts come back. The device has 2.5e9 cycles left, and gains 15e9.
    task = desim.simulate(three_tiers([("a", 0.25)]), Fixed("a", 0.25, 0.25)).tasks.iloc[0]
    assert [task.delay_s, task.energy_j, task.fallbacks] == exactly([2.0, 200 + 0.5 * 0.25, 2])


def test_the_cloud_part_goes_on_when_the_server_part_falls_back():
    run = desim.simulate(three_tiers([("b", 0.5)]), Fixed("b", 0.25, 0.25))
    ends = run.events.query("kind == 'compute_end'").set_index("part").time_s
    assert ends[["device", "server", "cloud"]].tolist() == exactly([0.5, 1.5, 0.8])


def test_the_energies_of_tasks_sum_to_those_of_devices():
    """A device burns kappa f^3 while its CPU is busy, and its power for each transfer."""
    hardware = {"devices__cpu": ["1 GHz", "2 GHz"], "cloud": {"cpu": "20 GHz", "rate": "50 Mbit/s"}}
    scenario = load(
        "hotspot",
        time__slots=60,
        tasks__splittable=True,
        interruptions__sensitivity=0.05,
        **hardware,
    )
    run = desim.simulate(scenario, Fixed(0, 0.3, 0.2))
    assert run.summary["fallbacks"] > 50
    spans = desim.views.spans(run)
    for device, energy_j in run.tasks.groupby("device", observed=True).energy_j.sum().items():
        own = spans[spans.node == device]
        work = own[own.stage == "compute"]
        busy_until = work.end_s.cummax()
        busy_s = (busy_until - np.maximum(work.start_s, busy_until.shift(fill_value=0))).sum()
        air = own[own.stage == "uplink"].groupby("task").agg({"start_s": "min", "end_s": "max"})
        expected = 1e-28 * run.graph.nodes[device]["cpu_hz"] ** 3 * busy_s
        assert energy_j == pytest.approx(expected + 10**-0.7 * (air.end_s - air.start_s).sum())


@pytest.mark.parametrize("cap_ghz", [10, 3, 2.2])
@pytest.mark.parametrize("seed", range(4))
def test_kkt_agrees_with_a_numerical_optimiser(seed, cap_ghz):
    scenario = one_server(
        servers={"cpu": "10 GHz", "cpu_per_task": f"{cap_ghz} GHz"},
        sharing={"mode": "reserved", "allocator": "kkt"},
        tasks__arrivals__per_device=5,
        tasks__cycles={"lognormal": [4e9, 4e9]},
    )
    tasks = desim.simulate(scenario, "local_edge", seed=seed).tasks
    work = tasks.cycles.to_numpy() / 1e9
    best = minimize(
        lambda shares: (work / shares).sum(),
        np.full(5, 2.0),
        bounds=[(1e-3, cap_ghz)] * 5,
        constraints={"type": "ineq", "fun": lambda shares: 10 - shares.sum()},
        tol=1e-12,
    )
    assert (work / tasks.compute_s).tolist() == pytest.approx(best.x, rel=1e-4)
    assert model.weighted_shares(model.kkt_weight(work), 10, cap_ghz) == pytest.approx(
        best.x, rel=1e-4
    )


def shared_step_by_step(arrivals, work, capacity, cap, weight):
    """An independent simulation, which finds the shares by bisection at every event."""
    left, ends, now = dict(enumerate(work)), {}, 0.0
    while left:
        present = [task for task in left if arrivals[task] <= now]
        low, high = 0.0, 1e6
        for _ in range(100):
            level = (low + high) / 2
            shares = {task: min(cap, level * weight(work[task])) for task in present}
            low, high = (level, high) if sum(shares.values()) <= capacity else (low, level)
        until = min([now + left[t] / shares[t] for t in present] + [a for a in arrivals if a > now])
        for task in present:
            left[task] -= shares[task] * (until - now)
            if left[task] < 1e-9:
                ends[task] = until
                del left[task]
        now = until
    return [ends[task] for task in range(len(work))]


@pytest.mark.parametrize("cap", [3, 1.2])
@pytest.mark.parametrize(("allocator", "weight"), [("equal", lambda _: 1), ("kkt", np.sqrt)])
def test_dynamic_shares_agree_with_an_independent_simulation(allocator, weight, cap):
    scenario = one_server(
        servers={"cpu": "3 GHz", "cpu_per_task": f"{cap} GHz", "allocator": allocator},
        tasks__arrivals={"kind": "poisson", "rate": "2.5 /s"},
        tasks__cycles={"exponential": 1e9},
        time__slots=40,
    )
    tasks = desim.simulate(scenario, "local_edge").tasks
    expected = shared_step_by_step(
        tasks.arrival_s.tolist(), (tasks.cycles / 1e9).tolist(), 3, cap, weight
    )
    assert tasks.finish_s.tolist() == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("settings", "ends"),
    [
        ({"sharing__allocator": "equal"}, [12, 8]),
        ({"sharing__allocator": "fifo"}, [10, 12]),
        ({"sharing__mode": "reserved"}, [16, 8]),
    ],
)
def test_ten_seconds_of_work_and_then_two(tmp_path, settings, ends):
    scenario = replaying(tmp_path, "arrival_s,cycles\n0,10e9\n4,2e9", **settings)
    assert desim.simulate(scenario, "local_edge").tasks.finish_s.tolist() == exactly(ends)


@pytest.mark.parametrize("mode", ["dynamic", "reserved"])
def test_edf_hands_a_freed_core_to_the_earliest_deadline(tmp_path, mode):
    log = "arrival_s,deadline_s\n0,9\n0,8\n0.5,7\n0.6,5"
    scenario = replaying(tmp_path, log, sharing={"mode": mode, "allocator": "edf"})
    tasks = desim.simulate(scenario, "local_edge").tasks
    assert tasks.finish_s.tolist() == exactly([4, 1, 3, 2])
    assert tasks.wait_s.tolist() == exactly([3, 0, 1.5, 0.4])


def test_an_allocator_plugs_in_from_a_file(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import desim\n"
        "class Shortest(desim.Allocator):\n    def rank(self, claim): return claim.work\n"
        "class Broken(desim.Allocator):\n    def weight(self, claim): return -1\n"
    )
    log = "arrival_s,cycles\n0,3e9\n0,1e9\n0,2e9"
    scenario = replaying(tmp_path, log, servers__allocator=f"{tmp_path}/mine.py:Shortest")
    assert desim.simulate(scenario, "local_edge").tasks.finish_s.tolist() == exactly([6, 1, 3])
    with pytest.raises(desim.InputError, match=r"Broken gave task 0 a weight of -1"):
        desim.simulate(
            scenario.with_overrides({"servers.allocator": f"{tmp_path}/mine.py:Broken"}),
            "local_edge",
        )


def weighing(folder, weight, log, **overrides):
    (folder / "weights.py").write_text(
        f"import desim\nclass Mine(desim.Allocator):\n    weight = lambda self, claim: {weight}"
    )
    allocator = f"{folder}/weights.py:Mine"
    scenario = replaying(folder, log, servers__allocator=allocator, **overrides)
    return desim.simulate(scenario, "local_edge").tasks.finish_s.tolist()


def test_weights_of_nothing_share_what_a_cap_leaves(tmp_path):
    cpu = {"servers__cpu": "2 GHz", "servers__cpu_per_task": "1 GHz"}
    log = "arrival_s,cycles\n" + "0,1e9\n" * 10
    assert weighing(tmp_path, "claim.work * (claim.task == 0)", log, **cpu) == exactly(
        [1] + [5] * 9
    )


def test_a_heavy_weight_takes_its_time_after_a_light_one_has_run(tmp_path):
    log = "arrival_s,cycles\n0,3e9\n1,9e8"
    assert weighing(tmp_path, "claim.work * claim.task", log) == exactly([3.9, 1.9])


def test_a_weight_too_large_to_add_up_is_refused(tmp_path):
    with pytest.raises(desim.InputError, match=r"gave task 0 a weight of 1e\+308"):
        weighing(tmp_path, "1e308", "arrival_s\n0\n0")


THREE_TASKS = "arrival_s,cycles,deadline_s\n0,2e9,4\n0,4e9,10\n0.5,3e9,7"


def test_initial_priorities_use_the_ranges_seen_so_far(tmp_path):
    tasks = desim.simulate(
        replaying(tmp_path, THREE_TASKS, priorities={"mu": 1}), "local_edge"
    ).tasks
    assert tasks.priority.tolist() == exactly([2.5 / 3, 0.5 / 3, 0.5])
    # The thresholds are 0.5 at first, and then 0.5 + 0.1 x a load of 1.
    assert tasks.queue.tolist() == ["high", "low", "low"]


def test_waiting_tasks_age_and_can_overtake(tmp_path):
    def run(mode):
        priorities = {"mode": mode, "max_active": 1, "delta": 30}
        log = "arrival_s,cycles,deadline_s\n0,2.5e9,4\n0,4e9,10\n1.5,3.25e9,7"
        return desim.simulate(replaying(tmp_path, log, priorities=priorities), "local_edge")

    assert run("static").tasks.finish_s.tolist() == exactly([2.5, 9.75, 5.75])
    dynamic = run("dynamic")
    assert dynamic.tasks.finish_s.tolist() == exactly([2.5, 6.5, 9.75])
    # After 2 s of its 10, at full load: 1/6 + (30 x 2) x (1 - 0.5) x 0.2.
    scores = dynamic.events.query("kind == 'priority' and task == 1").set_index("time_s").priority
    assert scores[2.0] == exactly(1 / 6 + 6)
    assert dynamic.tasks.queue[1] == "low"
    assert dynamic.events.query("kind == 'promotion'").task.tolist()[0] == 1


def test_the_priority_allocator_weights_work_by_priority(tmp_path):
    sharing = {"mode": "reserved", "allocator": "priority"}
    scenario = replaying(
        tmp_path, "arrival_s,cycles,deadline_s\n0,2e9,4\n0,4e9,10", sharing=sharing
    )
    first, second = (2 * 2.5) ** 0.5, (4 * 0.5) ** 0.5
    expected = [2 * (first + second) / first, 4 * (first + second) / second]
    assert desim.simulate(scenario, "local_edge").tasks.delay_s.tolist() == exactly(expected)


@pytest.mark.parametrize("scheduler", ["on_device", "greedy", "planner"])
def test_any_scheduler_can_send_the_low_queue_to_the_cloud(scheduler):
    options = {scheduler: {"low_queue_to_cloud": True}}
    run = desim.simulate(load("cloud3x10", time__slots=10, scheduler_options=options), scheduler)
    low = run.tasks[run.tasks.queue == "low"]
    assert len(low) > 5
    assert (low.in_cloud == 1).all()
    assert run.summary["low_on_time_ratio"] == low.on_time.mean()
