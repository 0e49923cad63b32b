"""Static thresholds are kept up task by task. Here they are worked out afresh in each slot."""

from collections import defaultdict

import numpy as np
import pytest
from support import load

import desim


class Recounting(desim.Scheduler):
    """Scatters and defers tasks, and notes each new one's queue beside the one that is due."""

    def start(self, system, rng):
        self.rng, self.slot, self.checked = rng, None, []
        self.unfinished, self.seen = {}, set()

    def observe(self, finished):
        for task in finished.task.tolist():
            self.unfinished.pop(task)

    def decide(self, tasks, system):
        if system.slot != self.slot:  # each slot starts with a batch
            self.slot, self.counted = system.slot, defaultdict(list)
            for server, priority in self.unfinished.values():
                self.counted[server].append(priority)
        new = [task for task in tasks if task.id not in self.seen]
        for task in new:
            self.counted[task.home].append(task.priority)
        for task in new:
            load = min(system.backlog_cycles[task.home] / system.cpu_hz[task.home], 1)
            is_high = task.priority > 0.8 * np.mean(self.counted[task.home]) + 0.1 * load
            self.checked.append((task.queue == desim.HIGH_QUEUE, is_high))
        places = self.rng.choice([0, 1, 2, desim.ON_DEVICE, desim.CLOUD, desim.DEFER], len(tasks))
        for task, place in zip(tasks, places.tolist(), strict=True):
            self.seen.add(task.id)
            self.unfinished[task.id] = place if place >= 0 else task.home, task.priority
        return desim.Placement(places)


@pytest.mark.filterwarnings("ignore::desim.OverloadWarning")
@pytest.mark.parametrize("drop_late", [False, True])
def test_thresholds_follow_tasks_that_come_move_and_end(drop_late):
    scenario = load(
        "priority3x10",
        time={"slots": 60},
        tasks__arrivals__per_device=1,
        tasks__drop_late=drop_late,
        priorities={"mode": "static", "mu": 0.8, "max_active": 2},
    )
    desim.simulate(scenario, scheduler := Recounting())
    got, due = zip(*scheduler.checked, strict=True)
    assert got == due
    assert 100 < sum(due) < 500
