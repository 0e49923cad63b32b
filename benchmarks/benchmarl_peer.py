"""BenchMARL's MAPPO on desim's environment, with the settings of training.py."""

import torch
from benchmarl.algorithms import MappoConfig
from benchmarl.environments.pettingzoo.common import PettingZooClass
from benchmarl.experiment import Experiment, ExperimentConfig
from benchmarl.models.mlp import MlpConfig
from torchrl.envs import PettingZooWrapper
from training import ENVS, EPOCHS, MINIBATCH, ROLLOUT, SCENARIO

import desim


def environment() -> PettingZooWrapper:
    env = desim.parallel_env(SCENARIO)
    groups = {"devices": env.possible_agents}
    return PettingZooWrapper(env, group_map=groups, return_state=True, categorical_actions=True)


class Offloading(PettingZooClass):
    def get_env_fun(self, *_: object, **__: object) -> object:
        return environment

    def supports_continuous_actions(self) -> bool:
        return False

    def supports_discrete_actions(self) -> bool:
        return True


def with_benchmarl(folder: str, rollouts: int) -> None:
    config = ExperimentConfig.get_from_yaml()
    config.max_n_frames, config.save_folder = rollouts * ROLLOUT, folder
    config.on_policy_collected_frames_per_batch, config.on_policy_n_envs_per_worker = ROLLOUT, ENVS
    config.on_policy_n_minibatch_iters, config.on_policy_minibatch_size = EPOCHS, MINIBATCH
    config.evaluation = config.render = config.create_json = False
    config.loggers = []
    network = MlpConfig(
        num_cells=[128, 128], layer_class=torch.nn.Linear, activation_class=torch.nn.ReLU
    )
    task = Offloading("hex5x20", {"max_cycles": ROLLOUT // ENVS})
    Experiment(task, MappoConfig.get_from_yaml(), network, 0, config, network).run()
