"""The PettingZoo and Gymnasium environments."""

import gc

import numpy as np
import pandas as pd
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import parallel_api_test, parallel_seed_test
from support import detour, exactly, load

import desim
from desim.engine.simulation import Simulation

BOTH = {"tasks__splittable": True, "cloud": {"cpu": "50 GHz", "rate": "1 Gbit/s"}}
CASES = [
    ("hex5x20", {}),
    ("cloud3x10", {}),
    ("hotspot", BOTH),
    ("factory", {"time__slot": "10 ms"}),
    ("hall", {"time__slot": "20 ms"}),
]


def short(name, overrides):
    return load(name, time__slots=6, time__warmup_slots=0, **overrides)


@pytest.mark.parametrize("observation", ["paper", "rich"])
@pytest.mark.parametrize(("name", "overrides"), CASES)
def test_the_libraries_own_checks_pass(name, overrides, observation):
    scenario = short(name, overrides)
    parallel_api_test(desim.parallel_env(scenario, observation=observation, reward="marginal"))
    parallel_seed_test(lambda: desim.parallel_env(scenario, observation=observation))
    check_env(desim.gym_env(scenario, observation=observation), skip_render_check=True)
    env = desim.parallel_env(scenario, observation=observation)
    observations, _ = env.reset()
    assert all(env.observation_space(agent).contains(observations[agent]) for agent in env.agents)
    assert env.state_space.contains(env.state())


@pytest.mark.parametrize(
    ("name", "overrides", "actions"),
    [("hex5x20", {}, 6), ("cloud3x10", {}, 51), ("hotspot", BOTH, 351)],
)
def test_the_scenario_decides_the_actions(name, overrides, actions):
    assert desim.parallel_env(short(name, overrides)).interface.choices == actions


@pytest.mark.parametrize("max_tasks", [None, 1, 3])
def test_a_fixed_policy_gives_the_same_trace_as_a_plugin(max_tasks):
    """A task of over 5 Mbit goes to server 1, and any other stays on its device."""

    class BySize(desim.Scheduler):
        def decide(self, tasks, system):
            return desim.Placement(np.where(tasks.size_bits > 5e6, 1, desim.ON_DEVICE))

    scenario = load(
        "hotspot",
        time__slots=30,
        topology__devices=12,
        tasks__arrivals__per_device=[0, 3],
        interruptions__sensitivity=0.03,
    )
    env = desim.parallel_env(scenario, max_tasks=max_tasks, trace="events")
    observations, _ = env.reset(seed=4)
    while env.agents:
        sizes_mbit = {
            agent: rows.reshape(env.interface.rows, -1)[:, 1]
            for agent, rows in observations.items()
        }
        observations, *_ = env.step(
            {agent: np.where(sizes > 5, 2, 0) for agent, sizes in sizes_mbit.items()}
        )
    plugin = desim.simulate(scenario, BySize, seed=4)
    assert plugin.summary["fallbacks"]
    for table in ("tasks", "events", "servers"):
        pd.testing.assert_frame_equal(getattr(env.run(), table), getattr(plugin, table))


def test_a_split_action_means_what_the_docs_say():
    env = desim.parallel_env(load("cloud3x10", time__slots=1), trace="tasks", max_tasks=20)
    env.reset(seed=0)
    env.step(dict.fromkeys(env.agents, np.full(20, 1 + 5 * 5 + 1)))
    assert set(
        zip(env.run().tasks.on_device.round(9), env.run().tasks.in_cloud.round(9), strict=True)
    ) == {(0.4, 0.15)}


def test_masks_hide_what_is_down_or_cut_off():
    _, infos = desim.parallel_env(detour([("b", 0), ("e", 0)])).reset()
    assert infos["press"]["action_mask"].tolist() == [1, 1, 0, 0, 1, 0]


@pytest.mark.parametrize(
    ("reward", "expected"),
    [
        ("team", [0, -0.75, -0.3]),
        ("penalised", [0, -75 - 50 - 1, -30]),
        ("marginal", [0, -1.5, -0.3]),
    ],
)
def test_a_reward_covers_the_tasks_that_finished_since_the_last_step(reward, expected):
    # The first task falls back at 0.2 s and ends at 1.2 s. The others take 0.3 s each.
    scenario = detour([("a", 0.2, 0.1)], time__slots=3)
    env = desim.parallel_env(scenario, reward=reward)
    env.reset()
    steps = [env.step({"press": action}) for action in (1, 1, 1)]
    assert [step[1]["press"] for step in steps] == exactly(expected)
    assert [(step[2]["press"], step[3]["press"]) for step in steps] == [(False, False)] * 2 + [
        (False, True)
    ]


@pytest.mark.parametrize(
    "actions", [{"press": 6}, {"press": -1}, {"press": 0.5}, {"press": [1, 1]}, {}]
)
def test_a_bad_action_is_refused(actions):
    env = desim.parallel_env(detour())
    env.reset()
    with pytest.raises(desim.InputError, match="action"):
        env.step(actions)


def test_unseeded_environments_differ_and_seeded_ones_go_on_alike():
    first, second = (desim.gym_env(short("hex5x20", {})) for _ in range(2))
    assert (first.reset()[0] != second.reset()[0]).any()
    first.reset(seed=3), second.reset(seed=3)
    assert (first.reset()[0] == second.reset()[0]).all()


def test_resets_keep_no_old_episode():
    def simulations():
        gc.collect()
        return sum(issubclass(type(thing), Simulation) for thing in gc.get_objects())

    env = desim.parallel_env(detour())
    before = simulations()
    for _ in range(50):
        env.reset()
    assert simulations() == before
