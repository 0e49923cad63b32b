"""heft against its paper, against a naive HEFT, and in cases worked by hand."""

import itertools
import pickle
import random
from statistics import mean

import networkx as nx
import pytest
from real_plants import CLOUD, outage, vehicle
from support import exactly, load, replaying

import desim
from desim.schedulers.heft import Heft

# The example of Topcuoglu, Hariri and Wu (2002): each stage's time on three processors, each edge's
# time between two of them, and the schedule that they publish.
TIMES = {
    "1": [14, 16, 9], "2": [13, 19, 18], "3": [11, 13, 19], "4": [13, 8, 17], "5": [12, 13, 10],
    "6": [13, 16, 9], "7": [7, 15, 11], "8": [5, 11, 14], "9": [18, 12, 20], "10": [21, 7, 16],
}  # fmt: skip
EDGES = {
    ("1", "2"): 18, ("1", "3"): 12, ("1", "4"): 9, ("1", "5"): 11, ("1", "6"): 14,
    ("2", "8"): 19, ("2", "9"): 16, ("3", "7"): 23, ("4", "8"): 27, ("4", "9"): 23,
    ("5", "9"): 13, ("6", "8"): 15, ("7", "10"): 17, ("8", "10"): 11, ("9", "10"): 13,
}  # fmt: skip
PUBLISHED = {
    "1": ("P3", 0, 9), "2": ("P1", 27, 40), "3": ("P3", 9, 28), "4": ("P2", 18, 26),
    "5": ("P3", 28, 38), "6": ("P2", 26, 42), "7": ("P3", 38, 49), "8": ("P1", 57, 62),
    "9": ("P2", 56, 68), "10": ("P2", 73, 80),
}  # fmt: skip


def mesh(times, edges, **overrides):
    """One task on a full mesh of 1 Mbit/s, on whose servers each stage takes its `times`."""
    names = [f"P{n + 1}" for n in range(len(next(iter(times.values()))))]
    stages = {name: {"cycles": 1e9 * mean(own)} for name, own in times.items()}
    for (start, end), time_s in edges.items():
        stages[end].setdefault("after", {})[start] = f"{time_s!r} Mbit"
    speedups = [
        {stage: mean(own) / own[n] for stage, own in times.items() if own[n]}
        for n in range(len(names))
    ]
    document = {
        "time": {"slots": 1},
        "topology": {
            "kind": "explicit",
            "servers": [{"name": name, "type": f"type{name}"} for name in names],
            "links": list(itertools.combinations(names, 2)),
            "devices": {"press": "P1"},
        },
        "server_types": {
            f"type{name}": {"speedup": own} for name, own in zip(names, speedups, strict=True)
        },
        "servers": {"cpu": "1 GHz"},
        "devices": {"cpu": "0 Hz"},
        "radio": {"rate": "1 Mbit/s"},
        "links": {"rate": "1 Mbit/s", "contention": False},
        "tasks": {
            "arrivals": {"kind": "slotted", "per_device": 1},
            "size": "0 bit",
            "deadline": "1e5 s",
            "stages": stages,
        },
    }
    changes = {key.replace("__", "."): value for key, value in overrides.items()}
    return desim.Scenario.from_dict(document).with_overrides(changes)


def schedule_of(scenario, scheduler="heft", **options):
    stages = desim.simulate(scenario, scheduler, **options).stages
    return {row.stage: (row.node, row.start_s, row.finish_s) for row in stages.itertuples()}


def about(schedule):
    return {
        name: (node, exactly(start), exactly(end)) for name, (node, start, end) in schedule.items()
    }


@pytest.mark.parametrize("allocator", ["equal", "fifo"])
@pytest.mark.parametrize(
    "model",
    [
        {},
        {"devices__cpu": "100 GHz", "tasks__run_on": ["edge"]},
        {"topology__devices": {"press": "P2"}, "tasks__deadline": "1 s"},
        {"time__slot": "100 s", "tasks__drop_late": True, "tasks__deadline": "81 s"},
    ],
)
def test_the_example_has_its_published_schedule(model, allocator):
    scenario = mesh(TIMES, EDGES, servers__allocator=allocator, **model)
    assert schedule_of(scenario) == about(PUBLISHED)


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_a_tie_in_rank_goes_to_the_stage_that_is_declared_first(order):
    times = {"a": [0.1], "b": [0.3], "c": [0.2]}  # in floats, 0.1 + 0.2 is more than 0.3
    schedule = schedule_of(mesh({name: times[name] for name in order + "c"}, {("a", "c"): 0}))
    assert schedule[order[0]][1] == 0


def test_a_stage_without_work_is_planned_before_the_one_after_it():
    times = {"last": [2, 1], "gate": [0, 0], "first": [1, 3]}
    schedule = schedule_of(mesh(times, {("first", "gate"): 0, ("gate", "last"): 0}))
    assert schedule["last"] == ("P2", exactly(1), exactly(2))


def naive_heft(times, edges, cores=1):
    """The paper's Fig. 2. A stage fits where fewer than `cores` others run at each moment."""

    def rank(stage):
        onward = [time_s + rank(end) for (start, end), time_s in edges.items() if start == stage]
        return mean(times[stage]) + max(onward, default=0)

    def option(stage, node, length):
        inputs = [(plan[start], time_s) for (start, end), time_s in edges.items() if end == stage]
        ready = max((end + (on != node) * time_s for (on, _, end), time_s in inputs), default=0)
        there = [(start, end) for on, start, end in plan.values() if on == node]
        for start in sorted([ready] + [end for _, end in there if end > ready]):
            moments = [start] + [begin for begin, _ in there if start < begin < start + length]
            if all(sum(a <= moment < b for a, b in there) < cores for moment in moments):
                break
        return node, start, start + length

    plan = {}
    for stage in sorted(times, key=rank, reverse=True):
        options = [option(stage, f"P{n + 1}", length) for n, length in enumerate(times[stage])]
        plan[stage] = min(options, key=lambda own: own[2])
    return plan


def random_graph(seed, stages, servers):
    rng = random.Random(seed)
    times = {f"s{n}": [rng.uniform(1, 20) for _ in range(servers)] for n in range(stages)}
    names, longest_s = rng.sample(list(times), stages), rng.choice([1, 10, 50])
    pairs = [pair for pair in itertools.combinations(names, 2) if rng.random() < 3 / stages]
    return times, {pair: rng.uniform(0, longest_s) for pair in pairs}


@pytest.mark.parametrize("seed", range(24))
def test_it_agrees_with_a_naive_heft(seed):
    times, edges = random_graph(seed, 30, 2 + seed % 4)
    cores = 2 if seed % 3 == 0 else 1
    scenario = mesh(
        times,
        edges,
        servers__cpu=f"{cores} GHz",
        servers__cpu_per_task="1 GHz",
        servers__allocator="fifo" if seed % 5 < 2 else "equal",
    )
    assert schedule_of(scenario) == about(naive_heft(times, edges, cores))


@pytest.mark.parametrize("seed", range(3))
def test_with_enough_cores_and_free_links_a_task_takes_its_longest_path(seed):
    times, edges = random_graph(seed, 40, 1)
    graph = nx.DiGraph()
    graph.add_weighted_edges_from([("", name, own[0]) for name, own in times.items()])
    graph.add_weighted_edges_from([(start, end, times[end][0]) for start, end in edges])
    scenario = mesh(
        {name: own * 4 for name, own in times.items()},
        dict.fromkeys(edges, 0),
        servers__cpu="10 GHz",
        servers__cpu_per_task="1 GHz",
        links__contention=True,
    )
    delay_s = desim.simulate(scenario, "heft").tasks.delay_s[0]
    assert delay_s == exactly(nx.dag_longest_path_length(graph))


# Tasks that keep arriving


def log_of(*rows):
    return "arrival_s,cycles,deadline_s\n" + "".join(f"{a},{c}e9,{d}\n" for a, c, d in rows)


def finishes_s(scenario, scheduler="heft", **options):
    return desim.simulate(scenario, scheduler, **options).tasks.finish_s.tolist()


def test_plain_tasks_take_a_core_in_turn(tmp_path):
    log = log_of((0, 2, 99), (0.5, 1, 99), (0.6, 1, 99))
    assert finishes_s(replaying(tmp_path, log, devices__cpu="0 Hz")) == exactly([2, 3, 4])


def test_a_later_task_fills_a_gap_in_an_earlier_plan():
    # y is on P2 from 1.5 s to 2 s, and z on P1 from 3 s. Of P1's gaps, the second x fits from 1 s.
    times = {"x": [0.5, 9], "y": [9, 0.5], "z": [1, 9]}
    schedule = schedule_of(mesh(times, {("x", "y"): 1, ("y", "z"): 1}, time__slots=2))
    assert schedule == about({"x": ("P1", 1, 1.5), "y": ("P2", 2.5, 3), "z": ("P1", 4, 5)})


def test_a_stage_from_a_log_has_no_core_before_its_own_arrival(tmp_path):
    log = "task,arrival_s,cycles,depends_on\nx,0,1e9,\ny,5,1e9,x\nother,0.5,2e9,\n"
    tasks = desim.simulate(replaying(tmp_path, log, devices__cpu="0 Hz"), "heft").tasks
    assert sorted(tasks.finish_s) == exactly([3, 6])


def test_no_core_is_kept_for_a_task_that_its_deadline_will_drop(tmp_path):
    log = log_of((0, 50, 2), (0.5, 1, 99))
    scenario = replaying(tmp_path, log, devices__cpu="0 Hz", tasks__drop_late=True)
    assert finishes_s(scenario)[1] == exactly(3)


def test_nothing_is_held_where_shares_are_reserved(tmp_path):
    log = log_of((0, 2, 99), (0, 1, 99))
    scenario = replaying(tmp_path, log, devices__cpu="0 Hz", sharing__mode="reserved")
    assert desim.simulate(scenario, "heft").tasks.wait_s.tolist() == [0, 0]


@pytest.mark.parametrize(
    ("changes", "node", "delay_s"),
    [
        ({}, "a", 0.29),
        ({"devices__cpu": "4 GHz"}, "agv", 0.25),
        ({"tasks__result_size": "20 Mbit"}, "agv", 0.5),
        ({"tasks__run_on": ["b"]}, "b", 0.29),
        ({"servers__cpu": "0 Hz", "cloud": CLOUD}, "cloud", 0.342),
    ],
)
def test_it_counts_the_upload_the_result_and_where_work_may_run(changes, node, delay_s):
    task = desim.simulate(vehicle(**changes), "heft").tasks.iloc[0]
    place = "agv" if task.on_device else "cloud" if task.in_cloud else task.server
    assert (place, task.delay_s) == (node, exactly(delay_s))


def test_first_stages_share_their_device_s_radio():
    # On a server the first ends at 0.29 s, and each next one 0.1 s later. The device takes 0.45 s.
    stages = {name: {"cycles": 1e9} for name in "xyz"}
    scenario = vehicle(tasks__cycles=None, tasks__stages=stages, devices__cpu=f"{1 / 0.45} GHz")
    run = desim.simulate(scenario, "heft")
    assert (run.stages.node.tolist().count("agv"), run.tasks.delay_s[0]) == (1, exactly(0.45))


def test_it_looks_no_further_than_the_nearest_servers():
    times = {"x": [3, 2, 1]}
    assert [schedule_of(mesh(times, {}), Heft(n))["x"][0] for n in (1, 2, 3)] == ["P1", "P2", "P3"]
    with pytest.raises(desim.InputError, match="nearest is 0"):
        Heft(0)


# When things go wrong


def test_it_plans_again_after_a_failure():
    # x and y are planned on P1, and z on P2 after x. At 1 s, all three have only P2 left.
    times = {"x": [2, 4], "y": [2, 5], "z": [3, 1]}
    scenario = mesh(
        times,
        {("x", "z"): 0},
        topology__devices={"press": "P2"},
        outages=[outage("P1", 1, 99)],
        time__slot="100 s",
    )
    assert schedule_of(scenario) == about(
        {"x": ("P2", 1, 5), "y": ("P2", 5, 10), "z": ("P2", 10, 11)}
    )


def test_what_is_lost_leaves_the_calendar(tmp_path):
    log = log_of((0, 100, 999), (3, 1, 999))
    changes = {"devices__cpu": "0 Hz", "tasks__on_failure": "drop", "outages": [("a", 1, 1)]}
    assert finishes_s(replaying(tmp_path, log, **changes))[1] == exactly(4)


def setting_cpu(name, at_s, hz):
    def process(sim):
        yield sim.env.timeout(at_s)
        sim.set_cpu(name, hz)

    return [process]


def test_a_cpu_that_slows_down_keeps_its_work_for_longer(tmp_path):
    scenario = replaying(tmp_path, log_of((0, 2, 99), (1.5, 1, 99)), devices__cpu="0 Hz")
    assert finishes_s(scenario, processes=setting_cpu("a", 1, 5e8)) == [
        pytest.approx(3, abs=0.5),
        exactly(5),
    ]


def test_a_queue_does_not_wait_out_its_plan_when_the_cpu_speeds_up(tmp_path):
    scenario = replaying(tmp_path, log_of(*[(0, 1, 99)] * 40), devices__cpu="0 Hz")
    # The plan ends at 40 s, and the first review comes after a quarter of that at the latest.
    assert max(finishes_s(scenario, processes=setting_cpu("a", 0.5, 1e12))) < 10.1


def test_work_that_falls_back_counts_on_its_device(tmp_path):
    # At 1 s the first task starts again on the device, which the second would otherwise choose.
    log = "arrival_s,cycles,size_bits,deadline_s\n0,1e10,0,99\n3,1e8,8e7,99\n"
    scenario = replaying(tmp_path, log, devices__cpu="0.5 GHz", outages=[("a", 1, 1)])
    assert finishes_s(scenario) == exactly([21, 4.1])


@pytest.mark.parametrize("name", ["hall", "factory", "hotspot", "cloud3x10", "priority3x10"])
def test_it_runs_the_bundled_scenarios(name):
    scheduler = Heft()
    scheduler.low_queue_to_cloud = True
    scenario = load(
        name, time__slots=2 if name == "hall" else 8, time__warmup_slots=0, failures=None
    )
    run = desim.simulate(scenario, scheduler)
    assert (run.tasks.outcome == "completed").mean() > 0.8
    assert vars(pickle.loads(pickle.dumps(scheduler))) == {
        "_nearest": 100,
        "low_queue_to_cloud": True,
    }


def test_it_keeps_nothing_of_tasks_that_have_ended():
    sizes = []

    class Watched(Heft):
        def decide(self, tasks, system):
            kept = self._calendars
            steps = [len(own._busy) + len(own._bookings) for own in kept._calendars.values()]
            sizes.append(len(kept._schedules) + sum(steps))
            return super().decide(tasks, system)

    times = {"x": [0.5, 9], "y": [9, 0.5], "z": [0.25, 9]}
    desim.simulate(mesh(times, {("x", "y"): 1, ("y", "z"): 1}, time__slots=300), Watched())
    assert max(sizes[200:]) <= max(sizes[:20])
