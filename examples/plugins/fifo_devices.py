"""Devices that run one task at a time, with Bernoulli arrivals and deadlines that drop a task.

Run it with: python examples/plugins/fifo_devices.py
"""

import numpy as np

import desim

SETTINGS = {
    "time.slot": "0.1 s",
    "time.slots": 300,
    "interruptions.sensitivity": 0,
    "devices.allocator": "fifo",
    "servers.cpu": "3 GHz",
    "servers.allocator": "fifo",
    "tasks.arrivals": {"kind": "slotted", "probability": 0.3},
    "tasks.size": ["0.5 Mbit", "3 Mbit"],
    "tasks.drop_late": True,
}


class JustInTime(desim.Scheduler):
    """A task stays if it can be on time, at the slowest clock that does it. Or else it leaves."""

    def start(self, system, rng):
        self.free_s = [0.0] * len(system.device_names)  # when each device's queue will be empty

    def decide(self, tasks: desim.Tasks, system: desim.SystemView) -> desim.Placement:
        plan, places, clocks_hz = system.plan(tasks), [], []
        due_s = tasks.arrival_s + tasks.deadline_s
        for index, task in enumerate(tasks):
            left_s = due_s[index] - max(self.free_s[task.device], system.now_s)
            servers = system.servers_for(tasks, index)
            if task.cycles <= left_s * system.device_cpu_hz[task.device]:
                place, clock_hz = desim.ON_DEVICE, task.cycles / left_s
                self.free_s[task.device] = due_s[index]
            else:
                place = min(servers, key=lambda s: plan.delay_s(index, s), default=desim.REJECT)
                clock_hz = None
            if place in servers:
                plan.add(index, place)
            places.append(place)
            clocks_hz.append(clock_hz)
        # Of those that wait for a server's core, the one that is due first gets it.
        ranks = np.where(np.equal(places, desim.ON_DEVICE), np.nan, due_s)
        return desim.Placement(places, device_hz=clocks_hz, rank=ranks)


if __name__ == "__main__":
    rivals = ["on_device", "earliest_finish", JustInTime]
    table = desim.compare("hotspot", rivals, seeds=3, overrides=SETTINGS)
    print(table[["on_time_ratio", "mean_delay_s", "mean_energy_j"]])
