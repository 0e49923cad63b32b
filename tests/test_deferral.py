"""Tasks that a scheduler holds back: until a time, or until work ends."""

import math

import numpy as np
import pytest
from support import detour, exactly, one_server, replaying

import desim


class CentralQueue(desim.Scheduler):
    decide_on_finish = True

    def start(self, system, rng):
        self.offers = 0

    def decide(self, tasks, system):
        self.offers += len(tasks)
        idle = np.flatnonzero(system.up & (system.active_tasks == 0))[: len(tasks)]
        servers = np.full(len(tasks), desim.DEFER)
        servers[: len(idle)] = idle
        return desim.Placement(servers, until_s=math.inf)


class Until(desim.Scheduler):
    """Holds task 0 back until a time, and notes each batch."""

    def __init__(self, until_s, decide_on_finish=False):
        self.until_s, self.decide_on_finish, self.batches = until_s, decide_on_finish, []

    def decide(self, tasks, system):
        self.batches.append((system.now_s, tasks.id.tolist()))
        early = (tasks.id == 0) & (system.now_s < self.until_s)
        return desim.Placement(np.where(early, desim.DEFER, 0), until_s=self.until_s)


@pytest.mark.parametrize("on_finish", [False, True])
@pytest.mark.parametrize("time", [{}, {"decide": "per_slot"}, {"carry_over": False}])
def test_a_task_stays_out_of_batches_until_its_time(time, on_finish):
    scenario = detour(time={"slots": 4} | time, tasks__deadline="9 s")
    run = desim.simulate(scenario, scheduler := Until(2.5, on_finish))
    assert scheduler.batches == [(0, [0]), (1, [1]), (2, [2]), (2.5, [0]), (3, [3])]
    assert (run.tasks.wait_s[0], run.tasks.delay_s[0]) == exactly((2.5, 2.8))


def test_it_joins_the_tasks_that_arrive_at_its_time():
    desim.simulate(detour(time__slots=3, tasks__deadline="9 s"), scheduler := Until(2))
    assert scheduler.batches[-1] == (2, [0, 2])


@pytest.mark.parametrize("until_s", [7, math.inf])
def test_its_deadline_drops_it_meanwhile(until_s, recwarn):
    run = desim.simulate(detour(tasks__deadline="2.5 s"), scheduler := Until(until_s))
    assert any("decide_on_finish" in str(w.message) for w in recwarn) == (until_s == math.inf)
    assert run.events.query("kind == 'drop'").time_s.tolist() == [2.5]
    assert len(scheduler.batches) == 1


def test_a_time_that_is_no_number_is_refused():
    with pytest.raises(desim.InputError, match="task 0 was given until_s = nan"):
        desim.simulate(detour(), Until(math.nan))


def test_a_central_queue_is_offered_when_work_ends_and_not_when_tasks_arrive(tmp_path):
    log = "arrival_s,cycles\n0,1e9\n0.1,5e8\n0.2,2e8\n0.3,1e8"
    run = desim.simulate(replaying(tmp_path, log), queue := CentralQueue())
    assert run.tasks.finish_s.tolist() == exactly([1, 1.5, 1.7, 1.8])
    assert queue.offers == 4 + 3 + 2 + 1
    assert (run.events.kind == "defer").sum() == 3


def test_a_central_queue_goes_on_when_a_server_comes_back():
    scenario = one_server(outages=[("a", 0, 2.25)])
    assert desim.simulate(scenario, CentralQueue()).tasks.finish_s[0] == exactly(3.25)


def test_a_central_queue_before_three_servers_is_m_m_3():
    offered, servers = 2.0, 3
    busy = offered**servers / math.factorial(servers) / (1 - offered / servers)
    waits = busy / (sum(offered**n / math.factorial(n) for n in range(servers)) + busy)
    scenario = one_server(
        topology={"kind": "ring", "servers": servers, "devices": 1},
        time={"slot": "100 s", "slots": 150},
        tasks__arrivals={"kind": "poisson", "rate": f"{offered} /s"},
        tasks__cycles={"exponential": 1e9},
    )
    summary = desim.simulate(scenario, CentralQueue(), trace="none").summary
    assert summary["mean_delay_s"] == pytest.approx(1 + waits / (servers - offered), rel=0.05)


class ShortSighted(CentralQueue):
    def __init__(self, deferred_per_batch):
        self.deferred_per_batch = deferred_per_batch


@pytest.mark.parametrize("most", [1, np.int64(3)])
def test_a_queue_that_is_offered_only_its_head_serves_in_order_at_a_linear_cost(most):
    """Three servers end together, so a batch of one is followed by two more at that instant."""
    scenario = one_server(
        topology={"kind": "ring", "servers": 3, "devices": 1},
        time={"slots": 1},
        tasks__arrivals={"kind": "slotted", "per_device": 300},
    )
    run = desim.simulate(scenario, queue := ShortSighted(most))
    assert run.tasks.finish_s.tolist() == exactly([1 + task // 3 for task in range(300)])
    assert queue.offers <= 300 + 2 * 297  # against 15,150 for the whole queue each time


def test_those_past_the_head_are_offered_as_it_moves_on_and_dropped_at_their_deadlines(tmp_path):
    class WaitsForSlots(desim.Scheduler):
        deferred_per_batch = 2

        def decide(self, tasks, system):
            batches.append((system.now_s, tasks.id.tolist()))
            return desim.Placement(
                [0 if system.slot else desim.DEFER] + [desim.DEFER] * (len(tasks) - 1)
            )

    batches, log = [], "arrival_s,deadline_s\n0,9\n0,9\n0,9\n0,1.5\n0,9"
    run = desim.simulate(replaying(tmp_path, log), WaitsForSlots)
    assert batches == [(0, [0, 1, 2, 3, 4]), (1, [0, 1]), (2, [1, 2]), (3, [2, 4]), (4, [4])]
    assert run.tasks.outcome[3] == "dropped"


def test_tasks_that_wake_out_of_order_are_offered_oldest_first(tmp_path):
    class Staggered(desim.Scheduler):
        def decide(self, tasks, system):
            batches.append((system.now_s, tasks.id.tolist()))
            until_s = 0.75 - 0.25 * tasks.id if system.now_s == 0 else 0.0
            return desim.Placement(0 if system.slot else desim.DEFER, until_s=until_s)

    batches = []
    desim.simulate(replaying(tmp_path, "arrival_s\n0\n0\n0"), Staggered)
    assert batches[1:] == [(0.25, [2]), (0.5, [1, 2]), (0.75, [0, 1, 2]), (1, [0, 1, 2])]


@pytest.mark.parametrize("most", [0, 2.5, True, "3"])
def test_a_limit_that_is_no_count_is_refused(most):
    with pytest.raises(desim.InputError, match=r"deferred_per_batch = .* whole number"):
        desim.simulate(detour(), ShortSighted(most))
