"""The work that is left, the estimates made from it, and the default scheduler that uses them."""

import math

import numpy as np
import pytest
from support import Fixed, Script, detour, exactly, load, replaying

import desim
from desim.api.appraisal import Appraiser

CLOUD = {"cpu": "10 GHz", "rate": "80 Mbit/s", "latency": "25 ms"}


class Looking(Script):
    """Notes what `look` gives at each decision."""

    def __init__(self, look, *targets):
        super().__init__(*targets)
        self.look, self.seen = look, []

    def decide(self, tasks, system):
        self.seen.append(self.look(tasks, system))
        return super().decide(tasks, system)


@pytest.mark.parametrize("allocator", ["equal", "kkt", "fifo"])
def test_remaining_cycles_fall_as_work_is_done(allocator):
    def left(tasks, system):
        assert system.server(0).remaining_cycles == system.remaining_cycles[0]
        return system.remaining_cycles[0], system.device_remaining_cycles[0]

    # Tasks reach the 5 GHz server 0.1 s after they are placed.
    scenario = detour(time={"slot": "0.075 s", "slots": 5}, sharing__allocator=allocator)
    scheduler = Looking(left, 0, desim.ON_DEVICE, 0, desim.REJECT, desim.REJECT)
    desim.simulate(scenario, scheduler)
    expected = [(0, 0), (1e9, 0), (0.75e9, 0.925e9), (1.375e9, 0.85e9), (1e9, 0.775e9)]
    assert np.array(scheduler.seen) == pytest.approx(np.array(expected))


def test_estimates_on_an_idle_system_are_the_worked_delays():
    scheduler = Looking(lambda tasks, system: system.estimate(tasks), 0)
    desim.simulate(detour([("b", 0)], cloud=CLOUD), scheduler)
    (estimate,) = scheduler.seen
    assert estimate.server_s.tolist() == [exactly([0.3, math.inf, 0.45, 0.35, 0.4])]
    assert (estimate.device_s[0], estimate.cloud_s[0]) == exactly((1, 0.325 + 0.025))


@pytest.mark.parametrize(
    ("servers", "cycles", "expected_s"),
    [
        ({}, 2e8, 0.4),  # it shares the CPU to its end
        ({}, 2e9, 2.5),  # the other's 5e8 cycles are done beside it
        ({"allocator": "fifo"}, 2e8, 0.7),
        ({"cpu": "2 GHz", "cpu_per_task": "1 GHz"}, 2e8, 0.2),
    ],
)
def test_the_estimate_beside_one_other_task_is_exact(tmp_path, servers, cycles, expected_s):
    log = f"arrival_s,cycles\n0,1e9\n0.5,{cycles}"
    scheduler = Looking(lambda tasks, system: system.estimate(tasks).server_s[0, 0], 0, 0)
    run = desim.simulate(replaying(tmp_path, log, servers={"cpu": "1 GHz"} | servers), scheduler)
    assert (scheduler.seen[1], run.tasks.delay_s[1]) == exactly((expected_s, expected_s))


def test_the_soonest_place_is_the_least_of_all_estimates():
    places = set()

    class Checked(desim.Scheduler):
        def decide(self, tasks, system):
            plan, choices = system.plan(tasks), []
            everywhere = [desim.ON_DEVICE, *range(len(system.up)), desim.CLOUD]
            for task in range(len(tasks)):
                choices.append(place := plan.soonest(task, 100))
                assert plan.delay_s(task, place) == min(plan.delay_s(task, p) for p in everywhere)
                plan.add(task, place)
            places.update(choices)
            return desim.Placement(choices)

    links = {"rate": ["200 Mbit/s", "2 Gbit/s"], "latency": ["0 s", "5 ms"]}
    size = {"topology__servers": 12, "topology__devices": 70, "time__slots": 12}
    desim.simulate(load("hotspot", cloud=CLOUD, links=links, **size), Checked())
    assert len(places) > 10


def test_earliest_finish_counts_its_own_choices():
    # Alone, a takes 0.3 s, and b and d 0.35 s. Beside another task, each takes 0.2 s more.
    scenario = detour(tasks__arrivals__per_device=4, scheduler=None)
    run = desim.simulate(scenario)
    assert run.scheduler == "earliest_finish"
    assert run.tasks.server.tolist() == ["a", "b", "d", "c"]


def test_the_default_scheduler_takes_no_notice_of_the_slots_length(tmp_path):
    arrivals = np.random.default_rng(0).exponential(0.1, 200).cumsum()
    log = "arrival_s\n" + "\n".join(map(str, arrivals))
    plant = {"topology": {"kind": "ring", "servers": 4, "devices": 12}, "servers__cpu": "10 GHz"}
    coarse, fine = (
        desim.simulate(replaying(tmp_path, log, scheduler=None, time={"slot": slot}, **plant)).tasks
        for slot in ("1 s", "10 ms")
    )
    assert fine.server.notna().all()
    assert fine.delay_s.tolist() == exactly(coarse.delay_s.tolist())


def test_earliest_finish_comes_close_to_the_planner_on_poisson_arrivals():
    scenario = load("hotspot", time__slots=25, tasks__arrivals={"kind": "poisson", "rate": "1 /s"})
    rivals = ["earliest_finish", "planner", "greedy"]
    ours, planner, greedy = desim.compare(scenario, rivals, seeds=8, jobs=1).mean_delay_s[rivals]
    assert ours < 1.05 * planner < 0.8 * greedy


def test_the_planner_knows_an_allocator_by_what_it_does():
    def cost(allocator):
        scenario = load("cloud3x10", time__slots=3, sharing__allocator=allocator)
        return desim.simulate(scenario, "planner").tasks.cost.tolist()

    assert cost("desim.schedulers.allocators:Kkt") == cost("kkt") != cost("equal")


def test_plain_numbers_agree_with_the_arrays():
    class Checked(Fixed):
        def decide(self, tasks, system):
            for name in ("up", "cpu_hz", "active_tasks", "backlog_cycles", "active_uplinks"):
                plain = [getattr(system.server(index), name) for index in range(7)]
                assert plain == getattr(system, name).tolist()
            *_, last = tasks
            for name in set(last._fields) - {"id", "task_class", "splittable"}:
                plain = getattr(tasks, f"{name}_at")(len(tasks) - 1)
                assert plain == getattr(last, name) == getattr(tasks, name)[-1]
            home = last.home
            hops = system.hops[home]
            assert [system.hops_between(home, server) for server in range(7)] == hops.tolist()
            reached = [s for s in np.argsort(hops, kind="stable").tolist() if hops[s] < math.inf]
            assert [system.nearest(home, rank) for rank in range(len(reached) + 1)] == [
                *reached,
                None,
            ]
            return super().decide(tasks, system)

    scenario = load("hotspot", time__slots=12, topology__devices=9, interruptions__sensitivity=0.1)
    assert desim.simulate(scenario, Checked(0)).summary["interruptions"]


def test_a_plan_estimates_splits_and_takes_choices_back():
    """The device takes 1 s for all of a task. Sending takes 0.1 s, and its home 0.2 s."""

    def look(tasks, system):
        plan, seen = system.plan(tasks), []
        seen.append(plan.delay_s(0, 0, on_device=0.5))
        seen.append(plan.delay_s(0, 0, on_device=0.1))
        plan.add(1, 0, on_device=0.5)
        seen.append(plan.delay_s(0, desim.ON_DEVICE))
        plan.remove(1, 0, on_device=0.5)
        return [*seen, plan.delay_s(0, desim.ON_DEVICE), plan.delay_s(0, 0)]

    scheduler = Looking(look, 0, 0)
    desim.simulate(detour(time__slots=1, tasks__arrivals__per_device=2), scheduler)
    assert scheduler.seen[0] == exactly([0.5, 0.27, 1.5, 1, 0.3])


def test_an_appraisal_follows_the_allocators_weights():
    """Reserved under kkt, 1e9 and 4e9 cycles get a third and two thirds of 5 GHz."""

    def look(tasks, system):
        appraiser = Appraiser(system, tasks)
        appraiser.plan.add(1, 0)
        option = appraiser.appraise(0, 0, 0.0, 0.0)
        return option.own, option.harm

    classes = {"small": {"cycles": 1e9}, "large": {"cycles": 4e9}}
    sharing = {"mode": "reserved", "allocator": "kkt"}
    scenario = detour(time__slots=1, tasks__size="0 bit", classes=classes, sharing=sharing)
    run = desim.simulate(scenario, scheduler := Looking(look, 0, 0))
    assert run.tasks.delay_s.tolist() == exactly([0.6, 1.2])
    assert scheduler.seen[0] == exactly((0.6, 1.2 - 0.8))
