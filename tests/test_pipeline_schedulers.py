"""The schedulers and the environments that know nothing of stages, on tasks that have them."""

import numpy as np
import pytest
from real_plants import CLOUD, outage, vehicle
from support import ROOT, exactly, load
from test_plant_schedulers import RUN_ON, options_for, random_plant

import desim
from desim.api.pricing import PlanPrice
from desim.rl import Episode, Interface
from desim.rl.rich import Rich

pytestmark = pytest.mark.filterwarnings(
    "ignore::desim._plumbing.errors.DesimWarning", "error::RuntimeWarning"
)


def plant_with_stages(seed):
    """A random plant, in which `inspect` forks, `listen` has random graphs and `steer` may too."""
    rng = np.random.default_rng([seed, 1])

    def stage(*after, **own):
        run_on = RUN_ON[rng.integers(len(RUN_ON))]
        usual = {"cycles": [2e7, 3e8], "output": ["0.1 Mbit", "1 Mbit"], "after": list(after)}
        return usual | ({"run_on": run_on} if run_on else {}) | own

    def fork():
        stages = {"cut": stage(), "left": stage("cut"), "right": stage("cut", cycles=0)}
        return stages | {"join": stage("left", "right", output="0 bit")}

    graphs = {"kind": "random", "stages": 4, "cycles": [2e7, 2e8], "ccr": 0.02}
    changes = {"inspect.stages": fork(), "listen.workflow": graphs}
    if seed % 3:
        changes["steer.stages"] = fork()
    changes |= {key.partition(".")[0] + ".splittable": False for key in changes}
    overrides = {f"classes.{key}": value for key, value in changes.items()}
    overrides |= {"server_types.gpu.speedup": {"left": 6}, "time.slots": 3}
    return random_plant(seed).with_overrides(overrides)


def assert_lawful(run):
    """Each task has one outcome, and each stage was sent only to what its own `run_on` allows."""
    tasks, events = run.tasks, run.events
    assert tasks.task.tolist() == list(range((events.kind == "arrival").sum()))
    stands_for = {"edge": {"a", "b", "gpu-0"}, "gpu": {"gpu-0"}, "device": {"agv", "cart", "plc"}}
    rows = events[events.kind == "decision"]
    for name, stage, place in zip(
        tasks.task_class[rows.task], rows.stage, rows.to_node, strict=True
    ):
        own = run.scenario.classes[name]
        run_on = (own.stages and own.stages[stage].run_on) or own.run_on or [*stands_for, "cloud"]
        assert any(place in stands_for.get(word, {word}) for word in run_on)


SEEDS = [0, 1, 2, 6, 13, 14, 22, 38, 43]  # most have an input that must cross what drains


@pytest.mark.parametrize(
    "scheduler",
    [
        *("on_device", "local_edge", "random", "greedy", "portable"),
        f"{ROOT}/examples/plugins/schedulers.py:AvoidsFlakyServers",
    ],
    ids=lambda name: name.rpartition(":")[2],
)
def test_no_scheduler_breaks_a_stages_run_on(scheduler):
    for seed in SEEDS[-5:]:
        assert_lawful(desim.simulate(plant_with_stages(seed), scheduler, trace="events"))


@pytest.mark.parametrize("masked", [True, False])
@pytest.mark.parametrize("seed", SEEDS)
def test_each_stage_has_one_seat_and_its_own_mask_and_each_task_one_reward(seed, masked):
    scenario, rng = plant_with_stages(seed), np.random.default_rng(seed)
    options = options_for(seed)
    interface = Interface.of(scenario, options["agents"], options["observation"], rows=2)
    episode = Episode(scenario, seed, interface, options["reward"], "events")
    server, (on_device, on_server, in_cloud) = interface.actions.table
    seated, costs = [], []
    while turn := episode.turn:
        tasks, masks = episode.tasks, turn.masks[turn.seats]
        to_servers = (server[:, None] == range(4)) & (on_server > 0)[:, None]
        for uses, allowed in zip(
            (to_servers, on_device > 0, in_cloud > 0), episode.system.allowed(tasks), strict=True
        ):
            assert (masks @ uses == allowed[turn.tasks]).all()
        assert not masks[tasks.stage[turn.tasks] >= 0][:, ~interface.actions.whole].any()
        assert np.isfinite(turn.observations).all()
        seated += turn.tasks.tolist()
        feedback = episode.step((rng.random(turn.masks.shape) + masked * turn.masks).argmax(1))
        assert np.isfinite([feedback.team, *feedback.own]).all()
        costs += feedback.finished.cost.tolist() if feedback.finished else []
        if episode.tasks is not tasks:
            assert sorted(seated) == list(range(len(tasks)))
            seated = []
    assert (episode.seating.replaced == 0) == masked
    assert sorted(costs) == sorted(episode.run().tasks.cost)
    assert_lawful(episode.run())


# Cases that are worked by hand. The actions are the device, a, b and any cloud.

CHAIN = {
    "first": {"cycles": 1e9, "output": "10 Mbit"},
    "second": {"after": ["first"], "cycles": 2e9},
}


def pipeline(stages=CHAIN, **overrides):
    return vehicle(**{"tasks__cycles": None, "tasks__stages": stages} | overrides)


def total_reward(scenario, action, **options):
    env, total, is_over = desim.gym_env(scenario, **options), 0, False
    env.reset(seed=0)
    while not is_over:
        _, reward, _, is_over, _ = env.step(np.full(env.action_space.shape, action))
        total += reward
    return total


def at_the_second_stage(scenario, action, **options):
    env = desim.gym_env(scenario, **options)
    env.reset(seed=0)
    env.observation = env.step(np.full(env.action_space.shape, action))[0]
    return env


def test_a_plant_like_the_papers_is_not_uniform_with_stages():
    stages = CHAIN | {"second": CHAIN["second"] | {"run_on": ["b"]}}
    scenario = load("detour", outages=[], tasks__cycles=None, tasks__stages=stages)
    env = at_the_second_stage(scenario, 0, max_tasks=1)
    assert not env.system.is_uniform
    assert np.flatnonzero(env.action_masks()).tolist() == [1 + env.system.server_names.index("b")]


@pytest.mark.parametrize("max_tasks", [1, 2])
@pytest.mark.parametrize(("reward", "each"), [("team", 1), ("marginal", 1), ("penalised", 100)])
def test_a_task_is_charged_once_and_does_itself_no_harm(reward, each, max_tasks):
    """Three stages of 0.1 s share a or follow each other there, and each way takes 1 ms."""
    stages = {"x": {"cycles": 1e9}, "y": {"cycles": 1e9}, "z": {"cycles": 1e9, "after": ["x", "y"]}}
    scenario = pipeline(stages, tasks__size="0 bit")
    assert total_reward(scenario, 1, reward=reward, max_tasks=max_tasks) == exactly(-0.302 * each)


def test_a_task_is_charged_the_harm_of_all_its_stages():
    """Two tasks share a, and each delays the other by 0.1 s and then by 0.2 s."""
    scenario = pipeline(tasks__size="0 bit", tasks__arrivals={"kind": "slotted", "per_device": 2})
    assert total_reward(scenario, 1, reward="marginal") == exactly(-2 * (0.602 + 0.3))


@pytest.mark.parametrize(("first", "harm_s"), [(0, 0.125 + 0.01 + 0.1), (1, 0)])
def test_a_stage_harms_only_the_ways_that_its_input_takes(first, harm_s):
    """From the device, 10 Mbit hold up the other task on the radio and on two links."""
    stages = {
        "first": {"cycles": 0, "output": "10 Mbit"},
        "second": {"after": ["first"], "cycles": 0},
    }
    scenario = pipeline(
        stages, tasks__size="0 bit", tasks__arrivals={"kind": "slotted", "per_device": 2}
    )
    env = at_the_second_stage(scenario, first)
    plan = PlanPrice(env.tasks, env.system, np.zeros(2, int), np.array([[0.0, 0], [1, 1], [0, 0]]))
    assert plan.harm(np.arange(2), np.zeros(2)).tolist() == exactly([harm_s] * 2)


@pytest.mark.parametrize(
    ("first", "hops", "air_s", "wired_s", "to_cloud_s", "home"),
    [
        (0, [2, 2], 0.125, [0.111, 0.111], 0.225, 0),
        (2, [2, 0], 0, [0.02, 0], 0.225, 1),
        (3, [2, 2], 0, [0.16, 0.16], 0, 0),
    ],
)
def test_a_stage_is_seen_from_where_its_input_lies(first, hops, air_s, wired_s, to_cloud_s, home):
    """It would take 1 s on the device, and with its speedup 0.05 s on a server."""
    env = at_the_second_stage(pipeline(cloud=CLOUD, servers__speedup={"second": 4}), first)
    rich = Rich(env.tasks, env.system)
    task, hosts = np.exp(rich.of_tasks()[0]) - 0.02, rich.of_hosts(np.arange(2))[0].T
    assert env.observation[7:9].tolist() == hops
    assert task[[12, 19]].tolist() == exactly([air_s, to_cloud_s])
    assert hosts[1].argmax() == home
    assert (np.exp(hosts[[5, 7]]) - 0.02).ravel().tolist() == exactly([*wired_s, 0.05, 0.05])


@pytest.mark.parametrize("scheduler", ["greedy", "portable"])
@pytest.mark.parametrize("run_on", [["device", "b"], ["device", "cloud"]])
def test_a_stage_goes_on_while_its_device_is_cut_off(scheduler, run_on):
    """The first stage runs on a from 0.189 s to 0.289 s."""
    stages = {
        "first": CHAIN["first"] | {"run_on": ["a"]},
        "second": CHAIN["second"] | {"run_on": run_on},
    }
    run = desim.simulate(pipeline(stages, cloud=CLOUD, outages=[outage("ap", 0.2)]), scheduler)
    assert run.stages.node.tolist() == ["a", run_on[1]]
    assert run.tasks.delay_s[0] == exactly({"b": 0.51, "cloud": 0.495}[run_on[1]])


def test_a_forbidden_action_is_replaced_by_the_server_with_the_input():
    env = at_the_second_stage(pipeline(devices__cpu="0 Hz"), 2, trace="tasks")
    env.step(np.zeros(env.action_space.shape, int))
    assert (env.run().tasks.server[0], env.replaced_actions) == ("b", 1)


def test_without_links_a_stage_is_offered_the_server_with_its_input():
    """Its home is down from 0.1 s to 0.6 s, and the second stage is ready at 0.5 s."""
    topology = {
        "kind": "explicit",
        "servers": [{"name": name, "x": f"{9 * n} m", "y": "0 m"} for n, name in enumerate("abc")],
        "devices": {"agv": {"home": "a", "x": "1 m", "y": "0 m"}},
    }
    scenario = pipeline(
        CHAIN | {"third": {"after": ["second"], "cycles": 1e9, "run_on": ["edge"]}},
        topology=topology,
        radio__reattach_range="20 m",
        outages=[outage("a", 0.1, 0.5), outage("c", 0)],
    )
    env = at_the_second_stage(scenario, 0, max_tasks=1, trace="tasks")
    env.step(np.array([1]))
    assert (env.tasks.home.tolist(), env.action_masks().tolist()) == ([0], [False, True])
    env.step(np.array([1]))
    assert env.run().tasks[["server", "outcome"]].values.tolist() == [["b", "completed"]]


@pytest.mark.parametrize(
    "algorithm", ["maa2c", "a2c", "mad2qn", "mappo", "mappo_pgam", "maddpg", "portable"]
)
def test_each_algorithm_trains_on_stages_and_its_policy_runs(tmp_path, algorithm):
    scenario, settings = plant_with_stages(1), {"hidden": [8], "critic_hidden": [8], "envs": 1}
    policy = desim.train(
        scenario, algorithm, tmp_path, steps=32, settings=settings | {"rollout": 16}
    )
    assert_lawful(desim.simulate(scenario, policy, trace="events"))


@pytest.mark.parametrize("algorithm", ["maa2c", "mappo_pgam"])
@pytest.mark.parametrize("name", ["hex5x20", "cloud3x10"])
def test_a_bundled_policy_runs_on_stages(name, algorithm):
    """One class keeps the scenario's splits, and with them its actions."""
    classes = {"plain": {}, "job": {"stages": CHAIN}}
    run = desim.simulate(
        load(name, time__slots=1, time__warmup_slots=0, classes=classes), algorithm
    )
    assert len(run.stages) == 2 * (run.tasks.task_class == "job").sum() > 0
    assert run.tasks.finish_s.notna().all()
