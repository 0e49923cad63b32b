"""Environments that decide one task a step, with users' own observations, rewards and policies."""

import copy
import pickle

import gymnasium
import numpy as np
import pandas as pd
import pytest
import supersuit
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import parallel_api_test
from support import detour, exactly, load, one_server
from test_pipeline_schedulers import assert_lawful, plant_with_stages

import desim

POISSON = {"kind": "poisson", "rate": "1 /s"}
TWO_AT_ONCE = {"kind": "slotted", "per_device": 2}


def hotspot(slots=3, **overrides):
    return load("hotspot", time__slots=slots, tasks__arrivals=POISSON, **overrides)


def play(env, act, seed=0):
    """Each step's reward and info."""
    observation, info = env.reset(seed=seed)
    steps, is_over = [], False
    while not is_over:
        observation, reward, _, is_over, info = env.step(act(observation, env.action_masks()))
        steps.append((reward, info))
    return steps


def at_random(seed=0):
    rng = np.random.default_rng(seed)
    return lambda _, mask: rng.choice(np.flatnonzero(mask))


def backlogs(tasks, system):
    return np.append(system.remaining_cycles / system.cpu_hz, tasks.cycles / 1e9)


def least_backlog(observation, mask):
    return 1 + np.where(mask[1:], observation[:-1], np.inf).argmin() if mask[1:].any() else 0


@pytest.mark.parametrize("observation", ["estimates", "rich", "paper", backlogs])
@pytest.mark.parametrize("name", ["hotspot", "cloud3x10", "hall"])
def test_the_libraries_own_checks_pass(name, observation):
    slot = {"time__slot": "20 ms"} if name == "hall" else {}
    scenario = load(name, time__slots=2, time__warmup_slots=0, **slot)
    options = {"agents": "task", "observation": observation, "render_mode": None}
    check_env(env := desim.gym_env(scenario, **options), skip_render_check=True)
    assert env.action_space == gymnasium.spaces.Discrete(env.interface.choices)
    parallel_api_test(desim.parallel_env(scenario, **options))


def test_a_task_sees_what_its_place_costs_it_and_the_others():
    """Two tasks of 1 s come at once. Beside the first, the second takes 2 s and costs it 1 s."""
    env = desim.gym_env(one_server(tasks__arrivals=TWO_AT_ONCE, time__slots=1), agents="task")
    env.reset()
    observation, first, *_, info = env.step(1)
    device, server = observation[7:].reshape(2, 12)
    # The device costs 1 and the server 3, so the unit is 1 + 0.01 x their mean.
    assert device[:5] == pytest.approx([1, 1, 1, 1 / 2.02, 0])
    assert server[:5] == pytest.approx([1, 1.02 / 3.02, 1.02 / 21.02, 2 / 3.02, 1 / 3])
    assert (first, info["decided"], info["task"], info["finished"]) == (-1, 0, 1, ())
    # The second is paid its -3, and the first the second that it hadn't expected to lose.
    _, second, _, is_over, info = env.step(1)
    assert (second, is_over, info["task"], info["finished"]) == (exactly(-4), True, -1, (0, 1))
    assert info["finished_rewards"] == exactly((-2, -3))


def test_a_steps_reward_belongs_to_its_task():
    scenario = load("factory", time__slots=3, time__warmup_slots=0)
    steps = play(env := desim.gym_env(scenario, agents="task", trace="tasks"), at_random())
    costs = env.run().tasks.cost[[info["decided"] for _, info in steps]]
    assert np.corrcoef([reward for reward, _ in steps], -costs)[0, 1] > 0.9


@pytest.mark.parametrize("seed", [0, 1, 13, 22])
def test_the_rewards_add_up_to_those_of_the_tasks_whatever_was_expected(seed):
    env = desim.gym_env(plant_with_stages(seed), agents="task", trace="events")
    steps = play(env, at_random(seed), seed)
    assert_lawful(env.run())
    assert env.replaced_actions == 0
    finished = [task for _, info in steps for task in info["finished"]]
    assert sorted(finished) == env.run().tasks.task.tolist()
    true = sum(sum(info["finished_rewards"]) for _, info in steps)
    assert sum(reward for reward, _ in steps) == pytest.approx(true)


@pytest.mark.parametrize("agents", ["task", "device", "server"])
def test_a_reward_of_ones_own_is_given_once_for_each_task(agents):
    env = desim.gym_env(hotspot(1), agents=agents, reward=lambda f: -f.size_bits, trace="tasks")
    steps = play(env, lambda *_: np.zeros(env.action_space.shape, dtype=int))
    assert sum(reward for reward, _ in steps) == pytest.approx(-env.run().tasks.size_bits.sum())


def test_each_task_of_a_batch_sees_the_choices_before_it():
    scenario = detour(tasks__arrivals={"kind": "slotted", "per_device": 5}, time__slots=1)
    env = desim.gym_env(scenario, agents="task", observation=backlogs, trace="tasks")
    play(env, least_backlog)
    assert env.run().tasks.server.tolist() == list("abcde")


@pytest.mark.parametrize("name", ["hex5x20", "cloud3x10", "priority3x10"])
def test_deciding_one_at_a_time_changes_nothing_else(name):
    class AllAtOnce(desim.Scheduler):
        def decide(self, tasks, system):
            return desim.Placement(np.where(tasks.id % 3, tasks.home, desim.ON_DEVICE))

    class InTurn(AllAtOnce):
        one_at_a_time = True

        def decide(self, tasks, system):
            assert len(tasks) == 1
            return super().decide(tasks, system)

    scenario = load(name, time__slots=12, time__warmup_slots=0)
    pd.testing.assert_frame_equal(*(desim.simulate(scenario, s).tasks for s in (AllAtOnce, InTurn)))


@pytest.mark.parametrize("scenario", [hotspot(), load("hotspot", time__slots=3)])
def test_a_policy_as_a_scheduler_does_what_it_did_in_its_environment(scenario):
    env = desim.gym_env(scenario, agents="task", observation=backlogs, trace="events")
    play(env, least_backlog, seed=2)
    scheduler = env.as_scheduler(least_backlog)
    pd.testing.assert_frame_equal(
        desim.simulate(scenario, scheduler, seed=2).tasks, env.run().tasks
    )
    table = desim.compare(scenario, {"mine": scheduler}, seeds=[2], jobs=1)
    assert table.mean_delay_s.item() == env.run().summary["mean_delay_s"]


def test_agents_may_share_a_policy_or_each_have_their_own():
    devices = {"kind": "explicit", "servers": ["a"], "devices": {"press": "a", "saw": "a"}}
    scenario = detour(topology=devices, time__slots=1)
    env, central = desim.parallel_env(scenario), desim.gym_env(scenario)
    for scheduler, expected in [
        (env.as_scheduler(lambda observation, mask: mask.sum() - 1), [0, 0]),
        (env.as_scheduler({"saw": lambda *_: 0, "press": lambda *_: 1}), [0, 1]),
        (central.as_scheduler(lambda *_: [0, 1]), [1, 0]),
    ]:
        assert desim.simulate(scenario, scheduler).tasks.on_device.tolist() == expected
    with pytest.raises(desim.InputError, match="'saw' has no function"):
        env.as_scheduler({"press": lambda *_: 1})
    with pytest.raises(desim.InputError, match="it has servers = 0, and the scenario 5"):
        desim.simulate("detour", env.as_scheduler(lambda *_: 0))


@pytest.mark.parametrize(
    ("answer", "cause"), [(6, "from 0 to 5"), (0.5, "whole"), ((np.array(1), None), "its first")]
)
def test_a_bad_prediction_is_refused(answer, cause):
    scheduler = desim.gym_env("detour", agents="task").as_scheduler(lambda *_: answer)
    with pytest.raises(desim.InputError, match=cause):
        desim.simulate("detour", scheduler)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"observation": lambda tasks, _: [np.inf]}, "isn't finite. An estimate"),
        ({"observation": lambda tasks, _: None}, "Return it"),
        ({"observation": lambda tasks, _: "far"}, "no array of numbers"),
        ({"observation": lambda tasks, _: np.ones(1 + tasks.id[0])}, "must not change"),
        ({"reward": lambda finished: 1.0}, "one number for each"),
        ({"reward": lambda finished: finished.cost * np.nan}, "A dropped task"),
        ({"max_tasks": 2}, "a step has one task"),
        ({"render_mode": "human"}, "desim.report"),
        ({"clocks": [1, 1e9]}, "shares of each device's own"),
        ({"clocks": 0.5}, "shares of each device's own"),
        ({"powers": [1, 0.5]}, "fixed radio.rate"),
    ],
)
def test_a_bad_option_is_refused(options, cause):
    with pytest.raises(desim.InputError, match=cause):
        play(desim.gym_env(detour(time__slots=3), agents="task", **options), lambda *_: 0)


def test_actions_can_set_the_clock_and_the_power():
    """At 0.3 W the signal is three times the noise, and at 0.1 W level with it: 2 bit/Hz, and 1."""
    radio = {"bandwidth": "8 MHz", "power": "0.3 W", "gain": 1e-9, "noise": "1e-10 W"}
    prices = {"late": 0, "delay": 1, "delay_scale": "1 s", "energy": 1, "energy_scale": "1 J"}
    scenario = one_server(
        time={"slots": 4, "slot": "5 s"},
        tasks__size="8 Mbit",
        devices__kappa=1e-27,
        radio=radio,
        objective=prices,
    )
    env = desim.gym_env(scenario, agents="task", clocks=[1, 0.5], powers=[1, 1 / 3], trace="tasks")
    assert env.action_space.n == 4
    actions = iter(range(4))  # the device, the server, that at less power, the device slowed
    steps = play(env, lambda *_: next(actions))
    expected = [[1, 1], [1.5, 0.15], [2, 0.1], [2, 0.25]]
    assert env.run().tasks[["delay_s", "energy_j"]].to_numpy() == exactly(np.array(expected))
    assert [reward for reward, _ in steps] == exactly([-sum(pair) for pair in expected])


@pytest.mark.parametrize(
    "options", [{}, {"agents": "task", "observation": lambda *seen: backlogs(*seen)}]
)
def test_a_copy_goes_on_where_its_environment_stands(options):
    env = desim.gym_env(hotspot(), **options)
    env.reset(seed=1)
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(40)]
    for action in actions[:20]:
        env.step(action)
    others = pickle.loads(pickle.dumps(env)), copy.deepcopy(env)
    for action in actions[20:]:
        observation, reward, *_ = env.step(action)
        for other in others:
            theirs = other.step(action)
            assert (theirs[0] == observation).all() and theirs[1] == reward
    assert (env.reset()[0] == others[0].reset()[0]).all()


@pytest.mark.parametrize("mode", ["sync", "async"])
@pytest.mark.parametrize("agents", ["task", "device"])
def test_gymnasiums_vector_wrappers_work(agents, mode):
    scenario = load("hex5x20", time__slots=2)
    kind = gymnasium.vector.SyncVectorEnv if mode == "sync" else gymnasium.vector.AsyncVectorEnv
    envs = kind([lambda: desim.gym_env(scenario, agents=agents)] * 2)
    observations, _ = envs.reset(seed=5)
    alone = desim.gym_env(scenario, agents=agents).reset(seed=6)[0]
    assert (observations[1] == alone).all()
    ends = sum(envs.step(envs.action_space.sample())[3] for _ in range(45))
    assert ends.tolist() == [1 if agents == "task" else 15] * 2
    envs.close()


def test_supersuits_vector_wrappers_work():
    env = supersuit.pettingzoo_env_to_vec_env_v1(desim.parallel_env(load("hex5x20", time__slots=2)))
    envs = supersuit.concat_vec_envs_v1(env, 3, base_class="gymnasium")
    observations, _ = envs.reset(seed=0)
    assert observations.shape == (60, 15)
    assert (observations[:20] != observations[20:40]).any()
    ends = sum(envs.step(np.zeros(60, dtype=int))[3] for _ in range(4))
    assert ends.tolist() == [2] * 60
