"""Tasks as graphs of stages, backups and migration, in cases worked by hand."""

import math

import numpy as np
import pytest
from real_plants import CLOUD, outage, vehicle
from support import exactly

import desim

PIECES = ["wait_s", "uplink_s", "wired_s", "compute_s", "return_s", "lost_s"]
# Between a and b, 10 Mbit take 0.02 s. The first stage has its data on a server at 0.189 s.
CHAIN = {
    "first": {"cycles": 1e9, "output": "10 Mbit"},
    "second": {"after": ["first"], "cycles": 2e9},
}
DIAMOND = {
    "fork": {"cycles": 1e9, "output": "10 Mbit"},
    "left": {"after": ["fork"], "cycles": 1e9, "output": "50 Mbit"},
    "right": {"after": {"fork": "20 Mbit"}, "cycles": 3e9, "output": "5 Mbit"},
    "join": {"after": ["left", "right"], "cycles": 1e9},
}


class ByStage(desim.Scheduler):
    """Each stage goes to the first of its places that it can use."""

    def __init__(self, ahead=False, backups=None, **places):
        self.plans_ahead, self.places, self.backups = ahead, places, backups or {}

    def decide(self, tasks, system):
        def index(place):
            return system.server_names.index(place) if isinstance(place, str) else place

        chosen, backups = [], []
        for row, stage in enumerate(tasks.stage):
            name = system.stage_names[stage] if stage >= 0 else "task"
            places = [index(place) for place in np.ravel(np.array(self.places[name], object))]
            able = (
                p
                for p in places
                if p in (desim.REJECT, desim.DEFER) or system.allows(tasks, row, p)
            )
            chosen.append(next(able, places[0]))
            backups.append(index(self.backups.get(name)))
        return desim.Placement(chosen, backup=backups)


def pipeline(stages, **overrides):
    return vehicle(**{"tasks__cycles": None, "tasks__stages": stages} | overrides)


def outcome_of(scenario, scheduler, **options):
    run = desim.simulate(scenario, scheduler, **options)
    task = run.tasks.iloc[0]
    if task.outcome != "dropped":
        assert task[PIECES].sum() == exactly(task.delay_s)
        assert task[PIECES].min() > -1e-12
    return task, run.stages.set_index("stage") if run.has("stages") else None


@pytest.mark.parametrize("ahead", [False, True])
@pytest.mark.parametrize("mode", ["dynamic", "reserved"])
@pytest.mark.parametrize(
    ("first", "second", "pieces"),
    [
        ("a", "b", [0, 0.1, 0.109, 0.3, 0.001, 0]),
        (desim.ON_DEVICE, "b", [0, 0.125, 0.111, 0.7, 0.001, 0]),
        ("a", desim.ON_DEVICE, [0, 0.1, 0.089 + 0.236, 1.1, 0, 0]),
        (desim.CLOUD, "a", [0, 0.1, 0.206 + 0.16, 0.21, 0.001, 0]),
    ],
)
def test_a_chain(first, second, pieces, mode, ahead):
    scenario = pipeline(CHAIN, cloud=CLOUD, sharing__mode=mode)
    task, stages = outcome_of(scenario, ByStage(ahead, first=first, second=second))
    assert (task[PIECES].tolist(), task.cycles) == (exactly(pieces), 3e9)
    assert stages.critical.all()


def test_data_that_stays_on_a_node_costs_nothing():
    task, stages = outcome_of(pipeline(CHAIN), ByStage(first="a", second="a"))
    assert (task.delay_s, task.hops) == (exactly(0.49), 2)
    assert stages[["ready_s", "start_s", "finish_s"]].values.tolist() == [
        exactly([0, 0.189, 0.289]),
        exactly([0.289, 0.289, 0.489]),
    ]


@pytest.mark.parametrize(("ahead", "delay_s"), [(False, 0.83), (True, 0.73)])
def test_a_join_waits_for_its_last_input(ahead, delay_s):
    task, stages = outcome_of(
        pipeline(DIAMOND), ByStage(ahead, fork="a", left="a", right="b", join="b")
    )
    # left ends at 0.389 s, and its 50 Mbit take 0.1 s. right runs from 0.329 s to 0.629 s.
    assert task.delay_s == exactly(delay_s)
    assert stages.critical.tolist() == [True, False, True, True]
    assert stages.node.tolist() == ["a", "a", "b", "b"]


@pytest.mark.parametrize("scheduler", ["greedy", "local_edge", "earliest_finish", "planner"])
def test_a_stage_follows_its_input_into_another_piece_of_the_plant(scheduler):
    stages = {
        "first": {"cycles": 1e9, "output": "8 Mbit", "run_on": ["device"]},
        "second": {"after": ["first"], "cycles": 2e9, "output": "1 Mbit"},
        "third": {"after": ["second"], "cycles": 1e9},
    }
    topology = {
        "kind": "explicit",
        "servers": [{"name": "a", "x": "0 m", "y": "0 m"}, {"name": "b", "x": "9 m", "y": "0 m"}],
        "devices": {"agv": {"home": "a", "x": "1 m", "y": "0 m"}},
    }
    scenario = pipeline(
        stages,
        topology=topology,
        tasks__run_on=["edge"],
        radio__reattach_range="20 m",
        outages=[outage("a", 0.1, 0.5)],
    )
    task, stages = outcome_of(scenario, scheduler)
    assert (stages.node.tolist(), task.delay_s) == (["agv", "b", "b"], exactly(0.9))


@pytest.mark.parametrize("scheduler", ["on_device", "local_edge", "greedy"])
def test_a_stage_goes_on_while_its_gateway_is_down(scheduler):
    stages = {name: CHAIN[name] | {"run_on": [at]} for name, at in zip(CHAIN, "ab", strict=True)}
    scenario = pipeline(stages, tasks__returns=False, outages=[outage("ap", 0.2)])
    assert outcome_of(scenario, scheduler)[0].delay_s == exactly(0.289 + 0.02 + 0.2)


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        ({"tasks.stages.secnod.cycles": 1e9}, "'secnod' of tasks .* Did you mean 'second'"),
        ({"tasks.stages.second.output": "1 kB", "tasks.result_size": "2 kB"}, "size is unused"),
    ],
)
def test_a_key_that_misses_its_stage_is_pointed_out(change, warning):
    with pytest.warns(Warning, match=warning):
        desim.simulate(pipeline(CHAIN).with_overrides(change))


@pytest.mark.parametrize("ahead", [False, True])
def test_a_rows_own_data_leaves_no_sooner_than_the_row_arrives(tmp_path, ahead):
    rows = "task,arrival_s,size_bits,cycles,depends_on\nx,0,0,1e8,\ny,0.5,8e6,1e9,x"
    (log := tmp_path / "log.csv").write_text(rows)
    scenario = vehicle(tasks__arrivals=None, tasks__file=str(log))
    task, _ = outcome_of(scenario, ByStage(ahead, x="a", y="a"), out=tmp_path / "run")
    assert task.delay_s == exactly(0.5 + 0.29)
    with pytest.warns(Warning, match="replayed as one plain task"):
        desim.simulate(scenario.with_overrides({"tasks.file": str(tmp_path / "run/tasks.parquet")}))
    log.write_text(rows.replace("depends_on", "Parents"))
    with pytest.warns(Warning, match="'Parents' of tasks.file is unused"):
        desim.simulate(scenario)


@pytest.mark.parametrize("ahead", [False, True])
def test_a_stage_that_lacks_a_place_only_before_it_is_ready_drops_no_task(ahead):
    stages = {name: CHAIN[name] | {"run_on": [at]} for name, at in zip(CHAIN, "ab", strict=True)}
    scenario = pipeline(stages, tasks__deadline="0.1 s", outages=[outage("b", 0, 0.2)])
    task, _ = outcome_of(scenario, ByStage(ahead, first="a", second="b"))
    assert task.delay_s == exactly(0.51)


def test_inputs_leave_at_once_only_if_the_scheduler_plans_ahead():
    places = {"fork": "a", "left": "a", "right": "a", "join": "b"}
    # They share a until left ends at 0.489 s, and right ends at 0.689 s.
    late, _ = outcome_of(pipeline(DIAMOND), ByStage(False, **places))
    early, _ = outcome_of(pipeline(DIAMOND), ByStage(True, **places))
    assert (late.delay_s, early.delay_s) == exactly((0.689 + 0.105 + 0.101, 0.689 + 0.01 + 0.101))


def test_each_first_stage_gets_the_data_and_each_last_one_returns_its_output():
    stages = {"x": {"cycles": 1e9, "output": "0.8 Mbit"}, "y": {"cycles": 0, "output": "0.8 Mbit"}}
    task, _ = outcome_of(pipeline(stages), ByStage(x="a", y="b"))
    # y waits 0.1 s for the radio, and its result is on core's link to ap just ahead of x's.
    assert (task.energy_j, task.result_bits) == exactly((0.04, 1.6e6))
    assert task.delay_s == exactly(0.289 + 0.0008 + 0.016 + 0.001 + 0.01)


NO_CPU = {"devices__cpu": "0 Hz"}


@pytest.mark.parametrize("ahead", [False, True])
@pytest.mark.parametrize(
    ("outages", "changes", "outcome", "delay_s", "runs"),
    [
        # The output is lost on its way from a to core, so first runs again, on b.
        ([outage("a", 0.295)], NO_CPU, "rescheduled", 0.295 + 0.49, [2, 1]),
        (
            [outage("a", 0.295)],
            NO_CPU | {"failures": {"detection": "20 ms"}},
            "rescheduled",
            0.315 + 0.49,
            [2, 1],
        ),
        ([outage("a", 0.295)], {}, "fell_back", 0.295 + 0.5 + 0.236 + 0.201, [2, 1]),
        ([outage("a", 0.3)], NO_CPU, "completed", 0.51, [1, 1]),  # core has it by then
        # second had the only copy of its input, so both run again, on a.
        ([outage("b", 0.4)], NO_CPU, "rescheduled", 0.4 + 0.49, [2, 2]),
        ([outage("b", 0.4)], {}, "fell_back", 0.4 + 1.5, [2, 2]),
        # a still holds what it is sending.
        ([outage("b", 0.305)], NO_CPU, "rescheduled", 0.305 + 0.201, [1, 1]),
        ([outage("a", 0.2, drain=True)], NO_CPU, "completed", 0.51, [1, 1]),
        ([outage("agv", 0.2)], {}, "completed", 0.51, [1, 1]),
    ],
)
def test_an_outage_in_a_chain(outages, changes, outcome, delay_s, runs, ahead):
    scheduler = ByStage(ahead, first=["a", "b"], second=["b", "a"])
    task, stages = outcome_of(pipeline(CHAIN, outages=outages, **changes), scheduler)
    assert (task.outcome, task.delay_s, stages.runs.tolist()) == (outcome, exactly(delay_s), runs)


def test_only_the_lost_output_of_a_join_is_made_again():
    # left has ended on a at 0.389 s and waits for right. fork's output has gone, so it runs too.
    scenario = pipeline(DIAMOND, outages=[outage("a", 0.6)], **NO_CPU)
    scheduler = ByStage(fork=["a", "b"], left=["a", "b"], right="b", join="b")
    task, stages = outcome_of(scenario, scheduler)
    assert (task.delay_s, task.lost_s) == exactly((0.6 + 0.189 + 0.301, 0.6))
    assert (stages.runs.tolist(), task.reschedules) == ([2, 2, 1, 1], 1)


@pytest.mark.parametrize(
    ("changes", "second", "dropped_s"),
    [
        ({}, desim.REJECT, 0.289),
        ({"tasks__deadline": "0.7 s"}, desim.DEFER, 0.7),
        ({"tasks__deadline": "0.3 s", "tasks__drop_late": True}, "b", 0.3),
        ({"tasks__on_failure": "drop", "outages": [outage("a", 0.295, 0.1)]}, "b", 0.295),
    ],
)
def test_dropping_a_pipeline_frees_all_that_it_holds(changes, second, dropped_s):
    left = []

    def look(sim):
        yield sim.env.timeout(0.9)
        left.extend([*sim.system.active_tasks, *sim.system.backlog_cycles])

    stages = CHAIN | {"other": {"after": ["first"], "cycles": 1e11}}
    scheduler = ByStage(first="a", second=second, other="b")
    run = desim.simulate(pipeline(stages, **changes), scheduler, processes=[look])
    assert run.events.query("kind == 'drop'").time_s.tolist() == exactly([dropped_s])
    assert left == [0] * 4


def test_stages_in_tandem_agree_with_theory():
    stages = {
        "first": {"cycles": {"exponential": 1e9}, "run_on": "a"},
        "second": {"after": ["first"], "cycles": {"exponential": 5e8}, "run_on": "b"},
    }
    scenario = pipeline(
        stages,
        time__slots=3000,
        tasks__arrivals={"kind": "poisson", "rate": "5 /s"},
        tasks__size="0 bit",
        servers__allocator="fifo",
    )
    mean_s = desim.simulate(scenario, "local_edge", trace="none").summary["mean_delay_s"]
    assert mean_s == pytest.approx(1 / (10 - 5) + 1 / (20 - 5) + 0.002, rel=0.04)


def test_a_slot_stretches_until_its_pipelines_end():
    scenario = pipeline(CHAIN, time={"slots": 2, "slot": "0.1 s", "carry_over": False})
    assert desim.simulate(scenario, "local_edge").tasks.arrival_s.tolist() == exactly([0, 0.49])


def test_the_estimate_of_a_stage_counts_its_inputs_and_what_remains():
    seen = []

    class Looking(ByStage):
        def decide(self, tasks, system):
            seen.append((system.estimate(tasks).server_s[0].tolist(), tasks.inputs_at(0)))
            return super().decide(tasks, system)

    desim.simulate(pipeline(CHAIN), Looking(first="a", second="b"))
    assert seen == [
        (exactly([0.489, 0.489]), [(desim.ON_DEVICE, 8e6)]),
        (exactly([0.49, 0.51]), [(0, 1e7)]),
    ]


def test_earliest_finish_keeps_a_stage_with_the_one_that_needs_its_large_output():
    stages = {
        "first": {"cycles": 1e8, "output": "800 Mbit"},  # alone, it would end first on the device
        "second": {"after": ["first"], "cycles": 1e9, "run_on": "edge"},
    }
    _, table = outcome_of(pipeline(stages), "earliest_finish")
    assert table.node.tolist() == ["a", "a"]


def test_a_scheduler_that_plans_ahead_sees_the_graph():
    graphs = []

    class Looking(ByStage):
        def decide(self, tasks, system):
            graphs.append(tasks.workflow(0))
            return super().decide(tasks, system)

    desim.simulate(pipeline(DIAMOND), Looking(True, **dict.fromkeys(DIAMOND, "a")))
    (graph,) = graphs
    assert dict(graph.nodes(data="row")) == {"fork": 0, "left": 1, "right": 2, "join": 3}
    assert graph.edges["fork", "right"]["size_bits"] == 2e7
    assert (graph.nodes["fork"]["device_bits"], graph.nodes["right"]["cycles"]) == (8e6, 3e9)


def test_placed_work_waits_for_its_time_to_start():
    class Later(desim.Scheduler):
        def decide(self, tasks, system):
            return desim.Placement(0, start_s=0.5)

    task, _ = outcome_of(vehicle(), Later)
    assert (task.delay_s, task.wait_s) == exactly((0.601, 0.311))


# Backups

SLOW_A = {"topology__servers": [{"name": "a", "cpu": "5 GHz"}, "b"]}


@pytest.mark.parametrize(
    ("changes", "server", "delay_s"),
    [
        # The copies share the uplink, and then the link to core, which they leave at 0.261 s.
        (SLOW_A, "b", 0.37),
        (SLOW_A | {"outages": [outage("b", 0.3)]}, "a", 0.47),
        (SLOW_A | {"outages": [outage("b", 0)]}, "a", 0.39),
        (SLOW_A | {"outages": [outage("a", 0.05)]}, "b", 0.29),
    ],
)
def test_the_first_copy_to_end_counts(changes, server, delay_s):
    task, _ = outcome_of(vehicle(**changes), ByStage(task="a", backups={"task": "b"}))
    assert (task.server, task.outcome, task.delay_s) == (server, "completed", exactly(delay_s))
    assert task.energy_j == exactly(0.02)


def test_a_copy_on_the_device_is_cancelled_and_paid_for():
    task, _ = outcome_of(vehicle(), ByStage(task="a", backups={"task": desim.ON_DEVICE}))
    assert (task.delay_s, task.on_device, task.energy_j) == exactly((0.29, 0, 0.02 + 0.8 * 0.29))


def test_a_task_that_loses_both_copies_is_rescheduled():
    scenario = vehicle(outages=[outage("a", 0.3, 0.2), outage("b", 0.32)], **NO_CPU)
    task, _ = outcome_of(scenario, ByStage(task="a", backups={"task": "b"}))
    assert (task.delay_s, task.reschedules) == (exactly(0.5 + 0.29), 1)


def test_a_stage_has_a_backup():
    scenario = pipeline(CHAIN, outages=[outage("a", 0.35)], **NO_CPU)
    task, _ = outcome_of(scenario, ByStage(first="a", second="a", backups={"second": "b"}))
    assert (task.outcome, task.server, task.delay_s) == ("completed", "b", exactly(0.51))


@pytest.mark.parametrize(
    ("placement", "message"),
    [
        (desim.Placement(0, backup=7), "given backup 7"),
        (desim.Placement(0, on_device=0.5, backup=1), "split and given a backup"),
        (desim.Placement(0, backup=desim.CLOUD), "on cloud, which run_on forbids"),
        (desim.Placement(0, start_s=math.inf), "start_s = inf"),
    ],
)
def test_a_bad_backup_or_start_is_named(placement, message):
    class Always(desim.Scheduler):
        def decide(self, tasks, system):
            return placement

    scenario = vehicle(cloud=CLOUD, tasks__splittable=True, tasks__run_on=["edge", "device"])
    with pytest.raises(desim.InputError, match=message):
        desim.simulate(scenario, Always)


# Migration


def migrating(time_s, server, answers):
    def process(sim):
        yield sim.env.timeout(time_s)
        answers.append(sim.migrate(0, server))

    return [process]


@pytest.mark.parametrize(
    ("place", "time_s", "moves", "pieces"),
    [
        ("a", 0.229, True, [0, 0.1, 0.105, 0.04 + 0.12, 0.001, 0]),
        (desim.ON_DEVICE, 0.25, True, [0, 0.1, 0.089, 0.25 + 0.1, 0.001, 0]),
        ("a", 0.15, False, [0, 0.1, 0.089, 0.1, 0.001, 0]),
        ("a", 0.5, False, [0, 0.1, 0.089, 0.1, 0.001, 0]),
    ],
)
def test_migration_sends_the_data_and_runs_what_was_left(place, time_s, moves, pieces):
    answers = []
    scenario = vehicle(topology__servers=["a", {"name": "b", "cpu": "5 GHz"}])
    task, _ = outcome_of(scenario, ByStage(task=place), processes=migrating(time_s, "b", answers))
    assert (answers, task[PIECES].tolist()) == ([moves], exactly(pieces))
    assert task.server == ("b" if moves else "a")


def test_a_stage_migrates_and_its_output_leaves_from_there():
    processes = migrating(0.239, "b", [])
    task, stages = outcome_of(pipeline(CHAIN), ByStage(first="a", second="b"), processes=processes)
    assert (task.delay_s, stages.node.tolist()) == (exactly(0.49 + 0.016), ["b", "b"])


def test_migration_keeps_to_run_on():
    with pytest.raises(desim.InputError, match="can't migrate to b: run_on"):
        desim.simulate(vehicle(tasks__run_on="a"), processes=migrating(0.2, "b", []))


def test_a_process_submits_a_pipeline():
    delays_s = []

    def ask(sim):
        delays_s.append((yield sim.submit("agv")).delay_s)

    desim.simulate(pipeline(CHAIN, tasks__arrivals=None), "local_edge", processes=[ask])
    assert delays_s == exactly([0.49])
