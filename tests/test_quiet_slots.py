"""Slots in which nothing happens are skipped, and the books read as if they had been kept."""

import math

import pytest
from support import exactly, one_server, replaying

import desim


class Late(desim.Scheduler):
    def decide(self, tasks, system):
        return desim.Placement(0 if system.now_s >= 400_000 else desim.DEFER, until_s=400_000)


@pytest.mark.parametrize("priorities", [None, {"mode": "static"}])
@pytest.mark.parametrize(("scheduler", "finish_s"), [("local_edge", 300_000), (Late, 700_000)])
def test_work_and_deferrals_cost_nothing_for_each_slot(tmp_path, priorities, scheduler, finish_s):
    """Stepping through hundreds of millions of slots would never end."""
    log = "arrival_s,cycles\n0,3e14\n900000,1e9"
    scenario = replaying(tmp_path, log, time={"slot": "1 ms"}, priorities=priorities)
    run = desim.simulate(scenario, scheduler, trace="tasks")
    assert run.tasks.finish_s.tolist() == pytest.approx([finish_s, 900_001])


def test_the_servers_table_has_each_slot_of_a_long_drain(tmp_path):
    """Two tasks have a core each of four, until 0.5005 s and 40.0005 s. Server b is down."""
    scenario = replaying(
        tmp_path,
        "arrival_s,cycles\n0,5.005e8\n0,4.00005e10",
        topology={"kind": "explicit", "servers": ["a", "b"], "devices": {"press": "a"}},
        time={"slot": "1 ms"},
        servers__cpu="4 GHz",
        servers__cpu_per_task="1 GHz",
        interruptions__load="utilisation",
        outages=[("b", 0, 2)],
    )
    servers = desim.simulate(scenario, "local_edge").servers
    a, b = (servers[servers.server == name] for name in "ab")
    assert servers.slot.is_monotonic_increasing
    assert a.slot.tolist() == list(range(40_001))
    assert a.start_s.tolist() == exactly([slot / 1000 for slot in range(40_001)])
    assert a.utilisation.tolist() == exactly([0.5] * 500 + [0.375] + [0.25] * 39_499 + [0.125])
    assert a.peak_load.tolist() == [0.5] * 501 + [0.25] * 39_500
    assert a.tasks.tolist() == [2] * 501 + [1] * 39_500
    assert (b.slot.tolist(), b.up.any()) == (list(range(2000)), False)


def test_a_task_that_waits_for_ever_is_refused_at_once():
    class Never(desim.Scheduler):
        decide_on_finish = True

        def decide(self, tasks, system):
            return desim.Placement(desim.DEFER, until_s=math.inf)

    with pytest.raises(desim.InputError, match="would not end within the limit"):
        desim.simulate(one_server(time={"slot": "1 ms", "slots": 1}), Never)
