"""Things that happen at one instant, which rounding must not pull apart."""

import numpy as np
import pytest
from support import Fixed, Script, detour, exactly, one_server, replaying

import desim

TENTHS = {"slot": "0.1 s", "slots": 10}


@pytest.mark.parametrize("mode", ["dynamic", "reserved"])
def test_a_task_is_dropped_before_the_decision_at_its_deadline(tmp_path, mode):
    settings = {"tasks__deadline": "0.1 s", "tasks__drop_late": True, "time": {"slot": "0.1 s"}}
    log = "arrival_s,cycles\n0.2,9e8\n0.3,6e7"
    scenario = replaying(tmp_path, log, sharing__mode=mode, devices__cpu="1 kHz", **settings)
    backlogs = []

    class Watcher(Fixed):
        def decide(self, tasks, system):
            backlogs.append(system.backlog_cycles[0])
            return super().decide(tasks, system)

    assert desim.simulate(scenario, Watcher(0)).tasks.delay_s[1] == exactly(0.06)
    assert backlogs == [0, 0]


@pytest.mark.parametrize("period", ["0.1 s", "0.3 s"])
def test_periodic_arrivals_meet_their_slots(period):
    arrivals = {"kind": "periodic", "period": period, "phase": "0 s"}
    time = {"slot": period, "slots": 99, "decide": "per_slot"}
    needs = {"arrivals": arrivals, "cycles": 0, "size": "0 bit", "deadline": "1 s"}
    tasks = desim.simulate(detour(time=time, tasks=needs)).tasks
    assert (tasks.slot.tolist(), tasks.wait_s.max()) == (list(range(99)), 0)


@pytest.mark.parametrize(
    ("outages", "slots_down"),
    [
        ([("a", 0.1, 0.2)], 2),
        ([("e", 0.25, 0.05), ("a", 0.9, 0.05)], 1),
        ([("a", 0.1, 0.2), ("a", 0.3, 0.1)], 3),
    ],
)
def test_outages_that_start_or_end_with_a_slot(outages, slots_down):
    summary = desim.simulate(detour(outages, time=TENTHS, tasks__cycles=0), Fixed("a")).summary
    assert summary["slot_availability"] == exactly(1 - slots_down / 50)
    assert summary["unreachable"] == slots_down
    assert summary["interruptions"] == len({server for server, *_ in outages})


def test_a_reroute_uses_a_server_that_comes_back_at_that_instant():
    run = desim.simulate(detour([("d", 0, 0.12), ("b", 0.12)]), Fixed("c"))
    assert run.tasks.delay_s[0] == exactly(0.47)


def test_a_reroute_reserves_no_share_for_work_that_the_outage_removes():
    scenario = detour(
        [("b", 0.12)], topology__devices={"p": "a", "q": "e"}, sharing__mode="reserved"
    )
    assert desim.simulate(scenario, Script(2, 1)).tasks.delay_s.tolist() == exactly([0.47, 1.12])


def test_an_interruption_at_a_boundary_belongs_to_the_new_slot(tmp_path):
    settings = {"radio__rate": "8 Mbit/s", "tasks__size": "8 Mbit", "time__slots": 6}
    interruptions = {"sensitivity": 1, "duration_slots": 2}
    run = desim.simulate(
        replaying(tmp_path, "arrival_s\n0", interruptions=interruptions, **settings), "local_edge"
    )
    assert run.events.query("cause == 'load' or kind == 'recovery'").time_s.tolist() == [1, 4]


def test_a_new_priority_does_not_enlarge_a_reserved_share():
    sharing = {"mode": "reserved", "allocator": "priority"}
    scenario = detour(sharing=sharing, priorities={"mode": "dynamic"}, radio__rate="3.2 Mbit/s")
    task = desim.simulate(scenario).tasks.iloc[0]
    assert task.final_priority > task.priority
    assert task.compute_s == exactly(0.2)


def test_fractions_in_single_precision_sum_to_one():
    scenario = detour(tasks__splittable=True, cloud={"cpu": "1 GHz", "rate": "1 Gbit/s"})
    task = desim.simulate(scenario, Fixed(0, np.float32([0.6]), np.float32([0.4]))).tasks.iloc[0]
    assert task.on_device + task.in_cloud == exactly(1)


def test_a_slight_overload_is_noticed_and_a_brief_run_is_not():
    slight = one_server(servers={"cpu": "0.98 GHz", "allocator": "fifo"}, time__slots=2000)
    with pytest.warns(desim.OverloadWarning):
        desim.simulate(slight, "local_edge")
    arrivals, time = {"kind": "poisson", "rate": "0.3 /s"}, {"slot": "10 ms", "slots": 100}
    brief = one_server(topology__devices=200, tasks__arrivals=arrivals, time=time)
    assert not desim.simulate(brief, "on_device").summary["overloaded"]


def test_a_deferred_task_is_dropped_at_its_deadline_however_late_its_slot_began():
    class DefersOnce(desim.Scheduler):
        def decide(self, tasks, system):
            assert (tasks.arrival_s == system.now_s).all()
            return desim.Placement(np.where(tasks.id % 2, desim.DEFER, desim.ON_DEVICE))

    time = {"slots": 400, "carry_over": False}
    run = desim.simulate(detour(time=time, tasks__cycles=[1.1e9, 1.9e9]), DefersOnce())
    assert run.summary["dropped"] == 200


@pytest.mark.parametrize("allocator", ["equal", "fifo"])
def test_a_fourfold_overload_is_noticed_in_a_short_run(allocator):
    scenario = one_server(time__slots=19, tasks__cycles=4e9, sharing__allocator=allocator)
    with pytest.warns(desim.OverloadWarning):
        desim.simulate(scenario, "local_edge")
