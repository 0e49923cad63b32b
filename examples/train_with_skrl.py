"""Trains skrl's independent PPO on desim's environment: python train_with_skrl.py STEPS"""

import sys

import torch
from skrl.envs.wrappers.torch import wrap_env
from skrl.memories.torch import RandomMemory
from skrl.multi_agents.torch.ippo import IPPO
from skrl.trainers.torch import SequentialTrainer
from skrl.utils import set_seed
from skrl.utils.model_instantiators.torch import categorical_model, deterministic_model

import desim

ROLLOUT = 100
# skrl wants these for each agent, even when they are empty.
OPTIONS = [
    "learning_rate_scheduler",
    *(f"{name}_preprocessor" for name in ("observation", "state", "value")),
]

set_seed(0)
torch.set_num_threads(1)  # networks this small only lose from threads
small = {"time.slots": 50, "topology.servers": 3, "topology.devices": 3, "topology.seed": 0}
game = desim.parallel_env(desim.Scenario.load("hex5x20", small), reward="marginal")
game.reset(seed=0)  # which fixes the episodes that follow
env = wrap_env(game, wrapper="pettingzoo")


def models_of(agent: str) -> dict:
    layers = [{"name": "net", "input": "OBSERVATIONS", "layers": [32], "activations": "tanh"}]
    spaces = {
        "observation_space": env.observation_space(agent),
        "action_space": env.action_space(agent),
    }
    return {
        "policy": categorical_model(**spaces, network=layers, output="ACTIONS"),
        "value": deterministic_model(**spaces, network=layers, output="ONE"),
    }


def mean_delay_s() -> float:
    observations, _ = env.reset()
    while game.agents:
        actions, _ = learner.act(observations, env.state(), timestep=0, timesteps=0)
        observations, *_ = env.step(actions)
    return round(game.run().summary["mean_delay_s"], 3)


learner = IPPO(
    possible_agents=env.possible_agents,
    models={agent: models_of(agent) for agent in env.possible_agents},
    memories={agent: RandomMemory(memory_size=ROLLOUT) for agent in env.possible_agents},
    observation_spaces=env.observation_spaces,
    state_spaces=env.state_spaces,
    action_spaces=env.action_spaces,
    cfg={
        **{f"{name}_kwargs": {agent: {} for agent in env.possible_agents} for name in OPTIONS},
        "rollouts": ROLLOUT,
        "discount_factor": 0.0,
        "learning_rate": 5e-3,
        "experiment": {"write_interval": 0, "checkpoint_interval": 0},
    },
)
steps = int(sys.argv[1]) if len(sys.argv) > 1 else 1500
trainer = SequentialTrainer(
    env=env, agents=learner, cfg={"timesteps": steps, "headless": True, "disable_progressbar": True}
)
before = mean_delay_s()
trainer.train()
print(f"Mean delay: {before} s before training, {mean_delay_s()} s after")
