"""Three schedulers to copy. Run one with: desim run hotspot -s schedulers.py:SoonestDone

The first two are written for speed, and take no heed of `run_on`. The last suits any plant.
"""

import numpy as np

import desim


class HomeUnlessBusy(desim.Scheduler):
    """Decides for a whole batch at once, with arrays."""

    def __init__(self, longest_wait_s: float = 0.5) -> None:
        self.longest_wait_s = longest_wait_s

    def decide(self, tasks: desim.Tasks, system: desim.SystemView) -> desim.Placement:
        wait_s = system.remaining_cycles / system.cpu_hz
        usable = system.up[tasks.home] & (wait_s[tasks.home] < self.longest_wait_s)
        return desim.Placement(np.where(usable, tasks.home, desim.ON_DEVICE))


class SoonestDone(desim.Scheduler):
    """Loops over the tasks, and counts its own earlier choices as work that is left."""

    def decide(self, tasks: desim.Tasks, system: desim.SystemView) -> desim.Placement:
        left = system.remaining_cycles
        choices = []
        for task in tasks:
            per_bit_s = 1 / task.uplink_bps + system.seconds_per_bit[task.home]
            running_s = left / system.cpu_hz + task.cycles / system.cpu_per_task_hz
            done_s = max(task.size_bits, 1) * per_bit_s + running_s
            server = int(done_s.argmin())
            if done_s[server] * system.device_cpu_hz[task.device] < task.cycles:
                left[server] += task.cycles
                choices.append(server)
            else:
                choices.append(desim.ON_DEVICE)
        return desim.Placement(choices)


class AvoidsFlakyServers(desim.Scheduler):
    """Learns from finished tasks, and offloads less where many have fallen back."""

    def start(self, system: desim.SystemView, rng: np.random.Generator) -> None:
        self.rng = rng
        self.distrust = np.zeros(len(system.server_names))

    def observe(self, finished: desim.Finished) -> None:
        self.distrust *= 0.95
        np.add.at(self.distrust, finished.server, 0.02 * finished.fallbacks)

    def decide(self, tasks: desim.Tasks, system: desim.SystemView) -> desim.Placement:
        server_s, device_s, _ = system.estimate(tasks)  # infinite where a task can't or may not go
        best, may_stay = server_s.argmin(axis=1), device_s < np.inf
        trusts = self.rng.random(len(tasks)) > self.distrust[best]
        usable = (server_s.min(axis=1) < np.inf) & (trusts | ~may_stay)
        otherwise = np.where(may_stay, desim.ON_DEVICE, desim.CLOUD)
        return desim.Placement(np.where(usable, best, otherwise))
