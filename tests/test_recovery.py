"""What becomes of work when things fail or drain, in cases worked by hand."""

import pytest
from real_plants import CLOUD, first_task, outage, vehicle, with_plc
from support import Fixed, exactly

import desim

NO_CPU = {"devices__cpu": "0 Hz"}
RESULT = {"tasks__result_size": "0.8 Mbit"}  # at core at 0.2898 s, and at ap at 0.2988 s


@pytest.mark.parametrize("mode", ["dynamic", "reserved"])
@pytest.mark.parametrize(
    ("outages", "changes", "outcome", "delay_s"),
    [
        ([outage("a", 0.25)], {}, "fell_back", 0.75),
        (
            [outage("a", 0.25)],
            {"tasks__on_failure": "reschedule", "failures": {"detection": "20 ms"}},
            "rescheduled",
            0.56,
        ),
        ([outage("a", 0.25)], NO_CPU, "rescheduled", 0.54),
        ([outage("a", 0.25)], {"tasks__run_on": "edge"}, "rescheduled", 0.54),
        ([outage("ap", 0.05, 1)], NO_CPU, "rescheduled", 1.05 + 0.29),
        ([outage("core", 0.15, 1)], NO_CPU, "rescheduled", 1.15 + 0.29),
        ([outage("a", 0, 2), outage("b", 0, 1)], NO_CPU, "completed", 1 + 0.29),
        ([outage("ap", 0.25)], {}, "completed", 0.29),  # a result of no size can't be lost
        ([outage("ap", 0.25)], RESULT, "fell_back", 0.289 + 0.5),
        ([outage("ap", 0.3)], RESULT, "fell_back", 0.8),
        ([outage("a", 0.2895)], RESULT | NO_CPU, "rescheduled", 0.2895 + 0.3088),
        ([outage("a", 0.29)], RESULT, "completed", 0.3088),
        ([outage("a", 0.05, drain=True)], RESULT, "completed", 0.3088),
        ([outage("ap", 0.05, drain=True)], RESULT, "completed", 0.3088),
        ([outage("a", 0.05, drain=True), outage("a", 0.25)], {}, "fell_back", 0.75),
    ],
)
def test_an_outage(outages, changes, outcome, delay_s, mode):
    task = first_task(vehicle(outages=outages, sharing__mode=mode, **changes))
    assert (task.outcome, task.delay_s) == (outcome, exactly(delay_s))


def test_the_time_to_detect_a_failure_is_lost():
    scenario = vehicle(outages=[outage("a", 0.25)], failures={"detection": "20 ms"}, **NO_CPU)
    task = first_task(scenario)
    assert (task.server, task.reschedules, task.hops) == ("b", 1, 4)
    assert (task.lost_s, task.wait_s, task.energy_j) == exactly((0.27, 0, 0.04))


def test_a_detection_time_that_has_no_use_is_named():
    with pytest.warns(match="failures.detection is unused"):
        desim.simulate(vehicle(failures={"detection": "20 ms"}))


@pytest.mark.parametrize(
    ("outages", "changes", "dropped_s"),
    [
        ([outage("a", 0.25)], {"tasks__on_failure": "drop"}, 0.25),
        ([outage("ap", 0.05)], NO_CPU, 5),
        ([outage("agv", 0.05)], {}, 0.05),
        ([outage("agv", 0.25)], RESULT, 0.289),
        (
            [outage("a", 0.25)],
            NO_CPU | {"failures": {"detection": "9 s"}, "tasks__drop_late": True},
            5,
        ),
    ],
)
def test_a_task_is_dropped(outages, changes, dropped_s):
    run = desim.simulate(vehicle(outages=outages, **changes), "local_edge")
    assert run.events.query("kind == 'drop'").time_s.tolist() == exactly([dropped_s])


def test_a_dropped_task_of_a_device_without_a_cpu_has_a_finite_cost():
    task = first_task(vehicle(outages=[outage("ap", 0.05)], **NO_CPU))
    assert task.cost == exactly(5 + 0.1)


def test_a_result_takes_another_way():
    scenario = vehicle(outages=[outage(["ap", "core"], 0.295)], **RESULT)
    slow = {"ends": ["ap", "b"], "rate": "8 Mbit/s"}
    links = [*scenario.to_dict()["topology"]["links"], slow]
    task = first_task(scenario.with_overrides({"topology.links": links}), Fixed("a"))
    assert (task.outcome, task.delay_s) == ("rerouted", exactly(0.295 + 0.0008 + 0.1 + 0.01))


def test_a_task_waits_while_its_result_could_not_be_delivered():
    scenario = with_plc(outages=[outage(["plc", "core"], 0.2, 1)], **RESULT)
    run = desim.simulate(scenario, "local_edge")
    assert (run.tasks.delay_s[0], run.tasks.reschedules[0]) == (exactly(1.2 + 0.2978), 1)
    assert run.summary["link_availability"] == exactly(1 - 0.8 / 4)


def test_a_result_finds_its_device_in_another_cell():
    places = [{"name": name, "x": x, "y": "0 m"} for name, x in (("ap", "0 m"), ("far", "30 m"))]
    scenario = vehicle(
        topology__access_points=places,
        topology__links=[["ap", "core"], ["far", "core"], ["core", "a"], ["core", "b"]],
        topology__cell_radius="1 m",
        radio__reattach_range="50 m",
        outages=[outage("ap", 0.15)],
        **RESULT,
    )
    run = desim.simulate(scenario, "local_edge")
    assert (run.tasks.outcome[0], run.tasks.delay_s[0]) == ("completed", exactly(0.216 + 0.0116))
    assert run.summary["network_availability"] == exactly(1 - 0.85 / 3)


def test_a_split_task_is_rescheduled_whole():
    changes = {"tasks__splittable": True, "tasks__on_failure": "reschedule"}
    scenario = vehicle(cloud=CLOUD, outages=[outage("cloud", 0.1, 0.2)], **changes)
    # It is chosen again at once, and waits for the cloud. Then 0.05 s on the air, and 0.25 s here.
    task = first_task(scenario, Fixed(desim.CLOUD, on_device=0.5))
    assert (task.delay_s, task.lost_s, task.wait_s) == exactly((0.55, 0.1, 0.2))


def test_a_draining_server_takes_no_new_work_and_counts_as_down():
    scenario = vehicle(time__slots=4, outages=[outage("a", 0.25, 2, drain=True)])
    run = desim.simulate(scenario, "local_edge")
    assert run.tasks.server.tolist() == ["a", "b", "b", "a"]
    assert run.tasks.delay_s.tolist() == exactly([0.29] * 4)
    assert run.summary["availability"] == exactly(0.75)


def test_a_process_drains_as_a_script_does():
    def service(sim):
        yield sim.env.timeout(0.25)
        sim.take_down("a", drain=True)
        yield sim.env.timeout(2)
        assert sim.bring_up("a")

    scripted = vehicle(time__slots=4, outages=[outage("a", 0.25, 2, drain=True)])
    run = desim.simulate(vehicle(time__slots=4), "local_edge", processes=[service])
    assert run.events.equals(desim.simulate(scripted, "local_edge").events)


def test_a_device_that_is_down_makes_no_tasks_and_loses_those_that_wait():
    scenario = vehicle(time__slots=4, outages=[outage("agv", 0.5, 2)])
    with pytest.warns(match="2 tasks were never made"):
        run = desim.simulate(scenario, Fixed(desim.DEFER))
    assert run.events.query("kind == 'drop'").time_s.tolist() == [0.5, 8]


@pytest.mark.parametrize("kind", ["switches", "access_points"])
def test_network_equipment_fails_at_random(kind):
    failures = {kind: {"mtbf": "3 s", "mttr": "1 s"}}
    scenario = vehicle(time__slots=4000, tasks__arrivals__per_device=0, failures=failures)
    # One of the two is down a quarter of the time.
    assert desim.simulate(scenario).summary["network_availability"] == pytest.approx(
        0.875, abs=0.01
    )


def test_a_submitted_task_has_a_result_and_is_rescheduled():
    delays_s = []

    def ask(sim):
        delays_s.append((yield sim.submit("agv", result_bits="0.8 Mbit")).delay_s)

    scenario = vehicle(tasks__arrivals=None, outages=[outage("a", 0.25)], **NO_CPU)
    desim.simulate(scenario, "local_edge", processes=[ask])
    assert delays_s == exactly([0.25 + 0.3088])


@pytest.mark.parametrize("subject", ["plc", ["plc", "core"]])
def test_only_work_that_was_placed_before_may_use_what_drains(subject):
    scenario = with_plc(time__slots=2, outages=[outage(subject, 0.05, 1.5, drain=True)], **RESULT)
    delays_s = desim.simulate(scenario, "local_edge").tasks.delay_s.tolist()
    assert delays_s == exactly([0.2978, 0.55 + 0.2978])


def test_an_outage_that_results_of_no_size_would_pass_is_named():
    with pytest.warns(match="reach plc although it is down"):
        desim.simulate(with_plc(outages=[outage("plc", 0)]))


def test_a_server_that_no_device_can_reach_is_named():
    with pytest.warns(match="No device can reach the server 'b'"):
        desim.simulate(vehicle(topology__links=[["ap", "core"], ["core", "a"]]))
