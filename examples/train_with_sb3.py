"""Trains Stable-Baselines3's MaskablePPO on an observation of its own, and compares it."""

import numpy as np
from sb3_contrib import MaskablePPO

import desim


def observe(tasks, system):  # how soon the task would end in each place, beside the best one
    estimate = system.estimate(tasks)
    delays_s = np.append(estimate.device_s, estimate.server_s)
    return 4 * (delays_s.min() / delays_s) ** 2 - 2


poisson = {"tasks.arrivals": {"kind": "poisson", "rate": "1 /s"}, "time.slots": 100}
scenario = desim.Scenario.load("hotspot", poisson)
short = scenario.with_overrides({"time.slots": 3})  # so that no early overload lasts
env = desim.gym_env(short, agents="task", observation=observe)
settings = {"gamma": 0, "learning_rate": 2e-3, "n_steps": 512, "batch_size": 128, "n_epochs": 4}
model = MaskablePPO("MlpPolicy", env, seed=0, **settings).learn(30_000)
ppo = env.as_scheduler(lambda o, mask: model.predict(o, action_masks=mask, deterministic=True)[0])
table = desim.compare(scenario, {"random": "random", "ef": "earliest_finish", "ppo": ppo}, seeds=20)
print(table[["mean_delay_s", "on_time_ratio", "verdict"]])
