"""Tasks that an option binds to one place, as plugins see them and as the engine treats them."""

import pytest
from support import detour, exactly

import desim

CLOUD = {"cpu": "10 GHz", "rate": "80 Mbit/s", "latency": "25 ms"}
# 0.1 s each on the air, on the line and on the CPU, and the latency both ways
IN_THE_CLOUD_S = 0.35


def all_low(outages=(), **overrides):
    return detour(outages, **{"cloud": CLOUD, "priorities": {"mu": 9}} | overrides)


class Stubborn(desim.Scheduler):
    """Notes where its tasks are bound to, and gives its own answer nonetheless."""

    low_queue_to_cloud = True

    def __init__(self, *answer, **keywords):
        self.placement, self.bound = desim.Placement(*answer, **keywords), []

    def decide(self, tasks, system):
        self.bound += [system.bound_to(tasks, index) for index in range(len(tasks))]
        return self.placement


@pytest.mark.parametrize(
    ("scheduler", "overrides"),
    [
        (Stubborn(0), {}),
        (Stubborn(desim.ON_DEVICE), {"tasks__run_on": ["cloud"]}),
        (Stubborn(0, 0.5, 0.25), {"tasks__splittable": True}),
        (Stubborn(1, backup=0), {}),
    ],
    ids=["a server", "a forbidden place", "a split", "a backup"],
)
def test_a_choice_for_a_bound_task_is_overruled_and_not_refused(scheduler, overrides):
    run = desim.simulate(all_low(**overrides), scheduler, trace="events")
    assert scheduler.bound == [desim.CLOUD]
    assert run.events[run.events.kind == "decision"].to_node.tolist() == ["cloud"]
    assert run.tasks.delay_s.tolist() == exactly([IN_THE_CLOUD_S])


def test_a_bound_task_can_be_rejected():
    assert desim.simulate(all_low(), Stubborn(desim.REJECT)).tasks.outcome[0] == "dropped"


@pytest.mark.parametrize(
    "overrides", [{"cloud": None}, {"priorities": None}, {"tasks__run_on": ["device", "edge"]}]
)
def test_a_task_is_free_without_a_cloud_that_it_may_use_or_outside_the_low_queue(overrides):
    scheduler = Stubborn(0)
    assert desim.simulate(all_low(**overrides), scheduler).tasks.server[0] == "a"
    assert scheduler.bound == [None]


def test_a_task_whose_gateway_is_down_shows_as_free_and_runs_on_its_device():
    scheduler = Stubborn(desim.ON_DEVICE)
    task = desim.simulate(all_low([("a", 0)]), scheduler).tasks.iloc[0]
    assert (scheduler.bound, task.outcome, task.delay_s) == ([None], "unreachable", exactly(1))


@pytest.mark.parametrize("option", [False, True])
def test_an_environment_shows_its_option_and_hands_it_to_its_scheduler(option):
    env = desim.gym_env(all_low(), agents="task", low_queue_to_cloud=option)
    assert env.system.bound_to(env.tasks, 0) == (desim.CLOUD if option else None)
    delay_s = IN_THE_CLOUD_S if option else 1
    assert env.step(0)[1] == exactly(-delay_s)
    run = desim.simulate(all_low(), env.as_scheduler(lambda observation, mask: 0))
    assert run.tasks.delay_s.tolist() == exactly([delay_s])
