"""The learned schedulers: they learn, they reload, and they say when a policy won't do."""

import json
import math
import shutil
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import pytest
import safetensors.torch
import torch
from support import ROOT, command, detour, load, one_server, replaying

import desim
from desim._plumbing.errors import PolicyWarning, TrainingWarning
from desim.api.appraisal import OPTION_FEATURES, TASK_FEATURES
from desim.api.learning import AdvantageActorCritic, Batch, OptionScorer, Seen, Settings
from desim.engine.scheduler_specs import class_of
from desim.rl import Episode, Interface, Turn
from desim.rl.learning import files, trainer
from desim.rl.learning.memory import Memory
from desim.rl.learning.networks import Mlp
from desim.rl.learning.rollouts import Rollouts
from desim.rl.learning.scheduler import BUNDLED
from desim.rl.trial import shortened
from desim.scenario.demand import DELAY_ALONE
from desim.schedulers.maa2c import Maa2c
from desim.schedulers.mappo_pgam import PriorityGatedAttention

ALGORITHMS = ["maa2c", "a2c", "mad2qn", "mappo", "mappo_pgam", "maddpg", "portable"]
pytestmark = pytest.mark.filterwarnings("ignore:This policy's training ended worse")
SMALL = {"hidden": [32, 32], "critic_hidden": [32], "envs": 8}


def two_sizes(slots=200):
    """Small tasks take 0.3 s at home and 1 s on the device. Large ones take 2.2 s and 1 s."""
    sizes = {"choice": ["8 Mbit", "160 Mbit"]}
    return detour(time={"slots": slots, "carry_over": False}, tasks__size=sizes)


def assert_optimal(scheduler):
    tasks = desim.simulate(two_sizes(), scheduler).tasks
    assert tasks.delay_s.tolist() == pytest.approx(np.where(tasks.size_bits == 8e6, 0.3, 1))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_each_algorithm_finds_a_known_optimum(tmp_path, algorithm):
    settings = SMALL | {"rollout": 32, "actor_lr": 5e-3}
    assert_optimal(desim.train(two_sizes(), algorithm, tmp_path, steps=4000, settings=settings))


@pytest.mark.parametrize("algorithm", ["mappo", "mad2qn", "maddpg"])
def test_discounted_team_rewards_learn_too(tmp_path, algorithm):
    settings = SMALL | {
        "reward": "team",
        "gamma": 0.5,
        "rollout": 32,
        "observation": "paper",
        "actor_lr": 5e-3,
    }
    assert_optimal(desim.train(two_sizes(), algorithm, tmp_path, steps=5000, settings=settings))


@pytest.mark.parametrize("preset", ["tuned", "paper"])
@pytest.mark.parametrize("algorithm", ALGORITHMS[:-1])
def test_each_algorithm_runs_where_both_the_server_and_the_split_vary(tmp_path, algorithm, preset):
    cloud = {"cpu": "50 GHz", "rate": "1 Gbit/s"}
    scenario = load(
        "hotspot",
        time__slots=5,
        topology__servers=2,
        topology__devices=5,
        tasks__splittable=True,
        cloud=cloud,
    )
    policy = desim.train(
        scenario,
        algorithm,
        tmp_path,
        steps=12,
        preset=preset,
        settings={"envs": 2, "rollout": 6, "replay": 50, "epochs": 1},
    )
    run = desim.simulate(scenario, policy)
    assert (run.summary["tasks"], run.summary["unreachable"]) == (25, 0)


def test_a_reloaded_policy_decides_as_the_trained_network_did(tmp_path, monkeypatch):
    actors = []
    build = desim.schedulers.mappo_pgam.MappoPgam.build_actor
    monkeypatch.setattr(
        "desim.schedulers.mappo_pgam.MappoPgam.build_actor",
        lambda *a: actors.append(build(*a[-2:])) or actors[-1],
    )
    scenario = load("hex5x20", time__slots=20)
    policy = desim.train(scenario, "mappo_pgam", tmp_path, steps=256, settings=SMALL)
    reloaded = desim.simulate(scenario, policy).tasks

    class InMemory(type(policy)):
        def start(self, system, rng):
            policy.start(system, rng)
            vars(self).update(vars(policy), _actor=actors[0])

    pd.testing.assert_frame_equal(desim.simulate(scenario, InMemory).tasks, reloaded)


def test_one_seed_trains_the_same_policy_even_in_threads(tmp_path):
    def train(name, seed):
        desim.train(two_sizes(), "maa2c", tmp_path / name, steps=64, seed=seed)

    train("a", 1)
    with ThreadPoolExecutor() as threads:
        list(threads.map(train, "bc", (1, 2)))
    a, b, c = ((tmp_path / name / "policy.safetensors").read_bytes() for name in "abc")
    assert a == b != c


def test_pgam_agrees_with_a_hand_calculation():
    pgam = PriorityGatedAttention(states=1, priorities=1, size=1, copies=1)
    values = {
        "features.weights.0": 2,
        "features.biases.0": 1,
        "gate.weights.0": math.log(3),
        "gate.biases.0": 0,
        "bias": -1,
        "score": 2,
    }
    pgam.load_state_dict(
        {name: torch.full((1, 1, 1), float(value)) for name, value in values.items()}
    )
    states, priorities = (
        torch.tensor([9, 0.5, 1.5]).view(1, 1, 3, 1),
        torch.tensor([9.0, 0, 1]).view(1, 1, 3, 1),
    )
    # The first step is unknown. Then x = 2 and 4, and the gates 1/2 and 3/4, which gives 1 and 3.
    weight = math.exp(2 * math.tanh(3 - 1))
    context = pgam(states, priorities, torch.tensor([[[False, True, True]]]))
    assert context.item() == pytest.approx((1 + 3 * weight) / (1 + weight))


def test_pgam_remembers_eight_steps_and_never_sees_the_future():
    memory = Memory(Interface("device", "paper", 1, 1, 0, cloud=False, splits=False), 8)
    seat = np.array([0])
    sights = [
        memory.see(Turn(np.full((1, 5), step, np.float32), np.ones((1, 2), bool), seat, seat))
        for step in range(1, 13)
    ]
    assert sights[2][3][0, :, 0].tolist() == [0, 0, 0, 0, 0, 1, 2, 3]
    assert sights[9][3][0, :, 0].tolist() == [3, 4, 5, 6, 7, 8, 9, 10]
    short, long = (
        desim.simulate(load("hex5x20", time__slots=slots), "mappo_pgam").tasks for slots in (12, 30)
    )
    pd.testing.assert_frame_equal(short, long[: len(short)])


def test_separate_actors_are_one_network_for_each_agent():
    torch.manual_seed(0)
    network, rows = Mlp([3, 4, 2], copies=2, last_gain=1), torch.randn(5, 6, 3)
    for agent, seats in enumerate([slice(0, 3), slice(3, 6)]):
        expected = (rows[:, seats] @ network.weights[0][agent]).relu() @ network.weights[1][agent]
        assert torch.allclose(network(rows)[:, seats], expected, atol=1e-5)


def test_a_checkpoint_that_was_read_no_longer_depends_on_its_file(tmp_path):
    path = tmp_path / files.CHECKPOINT
    safetensors.torch.save_file({"weights": torch.ones(4)}, path, {"state": "{}"})
    _, tensors = files.read_checkpoint(tmp_path)
    with path.open("r+b") as file:
        file.write(bytes(path.stat().st_size))
    assert tensors["weights"].tolist() == [1] * 4


def test_training_resumes_after_a_kill(tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "_SECONDS_BETWEEN_CHECKPOINTS", -1)
    options = {"steps": 3200, "settings": SMALL | {"rollout": 32, "actor_lr": 5e-3}}

    def kill(done, total):
        if done >= 3000:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        desim.train(two_sizes(), "mappo", tmp_path, progress=kill, **options)
    with pytest.raises(desim.InputError, match="holds no policy"):
        desim.simulate(two_sizes(), str(tmp_path))
    with pytest.raises(desim.InputError, match="Add --resume"):
        desim.train(two_sizes(), "mappo", tmp_path, **options)
    with pytest.raises(desim.InputError, match="started with another seed"):
        desim.train(two_sizes(), "mappo", tmp_path, resume=True, seed=1, **options)
    steps = []
    assert_optimal(
        desim.train(
            two_sizes(),
            "mappo",
            tmp_path,
            resume=True,
            progress=lambda done, _: steps.append(done),
            **options,
        )
    )
    assert steps[0] == 3040
    with pytest.raises(desim.InputError, match="already holds a finished policy"):
        desim.train(two_sizes(), "mappo", tmp_path, **options)


def test_a_training_of_version_1_goes_on_under_its_rules(tmp_path):
    """The checkpoint is from 0.1.0, after 16 of these 32 steps."""
    shutil.copy(ROOT / "tests/saved/checkpoint-1" / files.CHECKPOINT, tmp_path)
    settings = {"hidden": [2], "critic_hidden": [2], "envs": 2, "observation": "paper"}
    options, steps = {"steps": 32, "settings": settings, "resume": True}, []
    with pytest.raises(desim.InputError, match="started with another scenario"):
        desim.train(load("detour", tasks__cycles=2e9), "maa2c", tmp_path, **options)
    desim.train("detour", "maa2c", tmp_path, progress=lambda done, _: steps.append(done), **options)
    assert steps == [32]
    record = json.loads((tmp_path / "policy.json").read_text())
    assert record["scenario"]["links"]["routing"] == "hops"
    with warnings.catch_warnings(action="error"):
        desim.simulate("detour", str(tmp_path))


@pytest.mark.filterwarnings("error::desim._plumbing.errors.PolicyWarning")
@pytest.mark.parametrize("folder", sorted(BUNDLED.iterdir()), ids=lambda folder: folder.name)
def test_a_bundled_policy_knows_the_scenario_that_it_was_trained_for(folder):
    desim.simulate(load(folder.name.partition("-")[2], time__slots=1), str(folder))


def test_a_policy_of_today_warns_of_other_rules(tmp_path):
    policy = desim.train("detour", "maa2c", tmp_path, steps=16, settings=SMALL)
    with pytest.warns(PolicyWarning, match="other settings"):
        desim.simulate(load("detour", tasks__returns=False), policy)


@pytest.mark.filterwarnings("ignore:This run is too short")
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_each_algorithm_trains_on_hall(tmp_path, algorithm):
    scenario = load("hall", time={"slot": "0.1 s", "slots": 2}, groups__sensor__count=20)
    settings = SMALL | {"envs": 1, "rollout": 32, "replay": 50}
    policy = desim.train(scenario, algorithm, tmp_path, steps=64, settings=settings)
    weights = safetensors.torch.load_file(tmp_path / files.WEIGHTS)
    assert all(w.abs().sum() for name, w in weights.items() if "biases" in name)  # 0 at the start
    assert all(tensor.isfinite().all() for tensor in weights.values())
    assert desim.simulate(scenario, policy).tasks.finish_s.notna().all()


@pytest.mark.parametrize("algorithm", ALGORITHMS[:-1])
def test_each_algorithm_spreads_unslotted_tasks_that_would_swamp_any_one_server(
    tmp_path, algorithm
):
    """Each of the three servers can take half of the work, and a device next to none of it."""
    scenario = load(
        "hotspot",
        time__slots=30,
        topology__servers=3,
        topology__devices=15,
        servers={"cpu": "5 GHz"},
        devices__cpu="0.3 GHz",
        links__rate="10 Gbit/s",
        interruptions=None,
        tasks={"arrivals": {"kind": "poisson", "rate": "1 /s"}, "size": "10 kB", "cycles": 6e8}
        | {"deadline": "1 s"},
    )
    settings = {"envs": 8, "episode_steps": 60, "rollout": 64, "minibatch": 64}
    policy = desim.train(scenario, algorithm, tmp_path, steps=1500, settings=settings)
    assert json.loads((tmp_path / "policy.json").read_text())["interface"]["agents"] == "task"
    # Dealt out evenly at random, each is an M/G/1 queue with shared service: 0.12 s / (1 - 0.6).
    assert desim.simulate(scenario, policy, trace="none").summary["mean_delay_s"] < 0.25


def test_an_episode_of_short_slots_still_has_its_400_tasks(tmp_path):
    """40 devices make 0.04 tasks in a slot."""
    arrivals = {"kind": "poisson", "rate": "1 /s"}
    scenario = load("hotspot", time={"slot": "1 ms", "slots": 20_000}, tasks__arrivals=arrivals)
    desim.train(scenario, "mappo", tmp_path, steps=16, settings={"envs": 1})
    settings = json.loads((tmp_path / "policy.json").read_text())["settings"]
    assert settings["episode_slots"] == pytest.approx(10_000, rel=0.1)


def test_a_policy_trains_on_a_task_log_and_is_tried_on_its_start(tmp_path):
    log = "arrival_s,cycles\n" + "".join(f"{k / 2},1e8\n" for k in range(2000))
    scenario = replaying(tmp_path, log)
    assert shortened(scenario, 100).time.slots == 50
    policy = desim.train(scenario, "maa2c", tmp_path / "out", steps=64, settings={"envs": 2})
    assert json.loads((policy.policy / "policy.json").read_text())["interface"]["agents"] == "task"


def test_a_training_that_ends_worse_than_random_says_so(tmp_path):
    class Stays(Maa2c):
        def decide(self, tasks, system):
            return desim.Placement(desim.ON_DEVICE)

    class GoesHome(Maa2c):
        def decide(self, tasks, system):
            return desim.Placement(tasks.home)

    options = {"steps": 200, "settings": SMALL}
    scenario = detour(time={"slots": 50, "carry_over": False})
    with pytest.warns(TrainingWarning, match="worse than random.* was 1 under it"):
        policy = desim.train(scenario, Stays, tmp_path / "a", **options)
    with pytest.warns(TrainingWarning, match="worse than random"):
        desim.simulate(scenario, policy)
    with warnings.catch_warnings(action="error"):
        desim.train(scenario, GoesHome, tmp_path / "b", **options)


def test_a_late_reward_counts_only_as_far_as_the_policy_would_still_choose_its_action():
    """Both actions have an even chance now. The first was taken when it was certain."""
    interface = Interface("task", "paper", 1, 1, 0, cloud=False, splits=False)
    settings, seen = Settings(epochs=1, minibatch=2), []

    class Notes(AdvantageActorCritic):
        def objective(self, log_ratio, advantages):
            seen.extend(advantages.flatten().tolist())
            return log_ratio

    rows = Seen(torch.zeros(2, 1, 5), torch.ones(2, 1, 2) > 0, torch.ones(2, 1) > 0, torch.empty(2))
    actions, rewards, stale = torch.tensor([[[0], [1]], [[-3], [-1]], [[1], [0]]])
    learner = Notes(Maa2c.actor_for(interface, settings), interface, settings)
    learner.update(Batch(rows, actions, rewards.float(), rows, torch.zeros(2), stale.float()))
    assert sorted(seen) == pytest.approx([-math.sqrt(0.5) / 2, math.sqrt(0.5)])


def test_a_policy_can_learn_to_slow_its_clock(tmp_path):
    """On the device, 1 s and 1 J at the full clock cost 1.1, and 2 s and 0.25 J at half 0.45."""
    prices = {"late": 0, "delay": 0.1, "delay_scale": "1 s", "energy": 1, "energy_scale": "1 J"}
    scenario = detour(
        time={"slots": 5, "slot": "3 s"},
        devices__kappa=1e-27,
        tasks__run_on=["device"],
        objective=prices,
    )
    settings = SMALL | {"agents": "task", "clocks": [1, 0.5], "rollout": 32, "minibatch": 32}
    policy = desim.train(scenario, "mappo", tmp_path, steps=320, settings=settings)
    assert desim.simulate(scenario, policy).tasks.cost.tolist() == pytest.approx([0.45] * 5)


def test_a_portable_policy_of_version_1_still_runs():
    scenario, policy = load("hotspot", time__slots=20), str(ROOT / "tests/saved/portable-1")
    table = desim.compare(scenario, ["greedy", policy], seeds=10, jobs=1)
    assert table.verdict.tolist() == ["worse", "best"]


def test_portable_splits_a_task_so_that_its_parts_end_together():
    """A task of no size has a device of 1 GHz and a server of 3 GHz, so a quarter stays."""
    scenario = one_server(servers__cpu="3 GHz", tasks__splittable=True, objective=DELAY_ALONE)
    task = desim.simulate(scenario, "portable").tasks.iloc[0]
    assert (task.on_device, task.delay_s) == pytest.approx((0.25, 0.25))


def test_a_lone_step_is_scored_as_it_is_among_others():
    torch.manual_seed(0)
    scorer, rows = OptionScorer([8]), torch.rand(3, 2, TASK_FEATURES + 4 * OPTION_FEATURES)
    rows[..., TASK_FEATURES::OPTION_FEATURES] = torch.tensor([1.0, 0, 1, 1])
    assert torch.allclose(scorer(rows[:1]), scorer(rows)[:1], atol=1e-6)
    assert (scorer(rows[:1]) != 0).tolist() == [[[True, False, True, True]] * 2]


def test_each_placement_of_a_rescheduled_task_gets_its_reward():
    """The task is given up when its server fails at 0.2 s, and then takes 1 s on its device."""
    scenario = detour([("a", 0.2)], tasks__on_failure="reschedule")
    interface, choices = Interface.of(scenario), iter([1, 0])
    start = partial(Episode, scenario, 0, interface, "marginal")
    rollouts = Rollouts(start, interface, 1, 0, torch.device("cpu"))
    batch = rollouts.collect(
        lambda _: (torch.tensor([[next(choices)]]), torch.ones(1, 1)), 2, with_following=False
    )
    assert batch.rewards.flatten().tolist() == pytest.approx([-1.2, -1.2])


def test_the_train_command_ends_with_a_comparison(tmp_path, cli):
    brief = "train", "detour", "-s", "maa2c", "--steps", 64, "--tune", "hidden=[8]"
    result = command(*brief, "--jobs", 1, cwd=tmp_path)
    assert all(name in result.stdout for name in ("maa2c", "random", "planner", "Mean objective"))
    folder = tmp_path / "policies/maa2c-detour-0"
    assert {path.name for path in folder.iterdir()} == {
        "policy.json",
        "policy.safetensors",
        "curve.csv",
        "curve.png",
    }
    record = json.loads((folder / "policy.json").read_text())
    assert record["command"].startswith("desim train detour -s maa2c")
    assert (record["seed"], record["scenario"]["servers"]["cpu"]) == (0, "5 GHz")
    alone = cli(*brief, "--no-compare", "--out", tmp_path / "alone")
    assert "Saved in" in alone.out and "planner" not in alone.out


@pytest.mark.parametrize(
    ("name", "scheduler", "rival", "slots"),
    [
        ("hex5x20", "maa2c", "greedy", 100),
        ("hex5x20", "mappo_pgam", "greedy", 100),
        ("cloud3x10", "maa2c", "random", 5),
        ("cloud3x10", "mappo_pgam", "random", 5),
        ("hotspot", "portable", "greedy", 20),
    ],
)
def test_the_bundled_policies_beat_the_rules(name, scheduler, rival, slots):
    table = desim.compare(load(name, time__slots=slots), [rival, scheduler], seeds=20, jobs=1)
    assert table.verdict.to_dict() == {rival: "worse", scheduler: "best"}


@pytest.mark.parametrize("name", ["maa2c", "portable", "planner"])
def test_a_scheduler_that_has_run_can_still_be_compared(name):
    scenario, scheduler = load("hex5x20", time__slots=3), class_of(name)()
    alone = desim.simulate(scenario, scheduler, seed=0).summary["mean_delay_s"]
    assert desim.compare(scenario, [scheduler], seeds=1, jobs=1).mean_delay_s.item() == alone


def test_a_policy_that_will_not_do_gets_a_remedy(tmp_path):
    policy = shutil.copytree(ROOT / "schedulers/policies/maa2c-hex5x20", tmp_path / "policy")
    brief = load("hex5x20", time__slots=2)
    with pytest.raises(desim.InputError, match=r"mappo has no trained policy .* `desim train"):
        desim.simulate(brief, "mappo")
    with pytest.raises(desim.InputError, match="it has servers = 5, and the scenario 7"):
        desim.simulate("hotspot", str(policy))
    with pytest.raises(desim.InputError, match="holds a policy of maa2c"):
        desim.simulate(
            brief.with_overrides({"scheduler_options.mappo.policy": str(policy)}), "mappo"
        )
    with pytest.warns(PolicyWarning, match="other settings"):
        desim.simulate(brief.with_overrides({"topology.devices": 30}), "maa2c")
    with (policy / "policy.safetensors").open("r+b") as file:
        file.seek(5000)
        file.write(b"rust")
    with pytest.raises(desim.InputError, match=r"damaged. Restore it"):
        desim.simulate(brief, str(policy))
    with pytest.raises(desim.InputError, match="device 'abacus' can't be used"):
        desim.train(brief, "maa2c", tmp_path / "new", device="abacus")


@pytest.mark.parametrize("algorithm", ["maa2c", "portable"])
def test_a_missing_torch_gets_a_remedy(cli, monkeypatch, algorithm):
    for name in [
        name
        for name in sys.modules
        if name.startswith(
            ("desim.rl.learning", "desim.api.learning", f"desim.schedulers.{algorithm}")
        )
    ]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "torch", None)
    result = cli("run", "hex5x20", "-s", algorithm)
    assert result.code == 2
    assert 'pip install ".[learn]"' in result.err
