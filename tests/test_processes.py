"""Users' own SimPy processes, against scripted outages, hand calculation and queueing theory."""

import math

import numpy as np
import pandas as pd
import pytest
import simpy
from support import ROOT, Fixed, Spy, detour, exactly, load, one_server

import desim

CLOUD = {"cpu": "10 GHz", "rate": "80 Mbit/s"}


def at(time_s, command, *arguments):
    """A process that gives one command."""

    def process(sim):
        yield sim.env.timeout(time_s)
        getattr(sim, command)(*arguments)

    return process


def delay_s(scenario, scheduler, *processes):
    return desim.simulate(scenario, scheduler, processes=processes).tasks.delay_s[0]


def assert_same_trace(first, second):
    for table in ("tasks", "events", "servers"):
        pd.testing.assert_frame_equal(
            getattr(first, table), getattr(second, table), check_exact=True
        )
    np.testing.assert_equal(first.summary, second.summary)


@pytest.mark.parametrize("subject", [{"server": "s0"}, {"link": ["s0", "s1"]}])
@pytest.mark.parametrize(("start_s", "duration_s"), [(2.1, 0.2), (3, 2), (0, 1.5)])
def test_taking_something_down_is_a_scripted_outage(subject, start_s, duration_s):
    (name,) = subject.values()

    def outage(sim):
        yield sim.env.timeout(start_s)
        sim.take_down(name)
        yield sim.env.timeout(duration_s)
        sim.bring_up(name)

    scenario = load("hotspot", time__slots=8, interruptions=None)
    scripted = [subject | {"start": f"{start_s} s", "duration": f"{duration_s} s"}]
    run = desim.simulate(scenario, "random", processes=[outage])
    assert_same_trace(run, desim.simulate(scenario.with_overrides({"outages": scripted}), "random"))
    figure, things = ("availability", 7) if "server" in subject else ("link_availability", 12)
    assert run.summary[figure] == exactly(1 - duration_s / (8 * things))


@pytest.mark.parametrize("name", ["hex5x20", "hotspot", "factory", "priority3x10", "cloud3x10"])
def test_a_process_that_only_watches_changes_nothing(name):
    def watch(sim):
        while True:
            yield sim.env.timeout(sim.rng.exponential(0.3))
            assert sim.env.now == sim.system.now_s
            assert (sim.system.remaining_cycles <= sim.system.backlog_cycles * (1 + 1e-9)).all()
            np.asarray(sim.system.seconds_per_bit)
            if sim.env.now > 1 and name != "priority3x10":
                yield sim.finished(0)

    scenario = load(name, time__slots=6, time__warmup_slots=1, failures=None)
    assert_same_trace(desim.simulate(scenario, processes=[watch]), desim.simulate(scenario))


def test_a_process_wakes_when_its_task_ends():
    woken = []

    def wait(sim):
        yield sim.env.timeout(0.01)
        task = yield sim.finished(0)
        woken.append((sim.env.now, task.delay_s, task.server, task["outcome"]))
        yield sim.env.timeout(0.5)
        again = yield sim.finished(task)
        woken.append((sim.env.now, dict(again)["finish_s"], again.home, again.task_class))

    desim.simulate(detour(), processes=[wait])
    assert woken == [
        (exactly(0.3), exactly(0.3), "a", "completed"),
        (exactly(0.8), exactly(0.3), "a", "task"),
    ]


def test_plugins_see_the_true_time_and_can_wake_a_process():
    shared, times = {}, []

    def listen(sim):
        shared["env"] = sim.env
        while True:
            shared["bell"] = sim.env.event()
            yield shared["bell"]
            times.append(sim.env.now)

    def ring(tasks, system):
        assert shared["env"].now == system.now_s == tasks.arrival_s[0]
        shared["bell"].succeed()

    arrivals = {"kind": "poisson", "rate": "5 /s"}
    scenario = detour(time__slots=4, tasks__arrivals=arrivals, tasks__cycles=1e7)
    run = desim.simulate(scenario, Spy(ring), processes=[listen])
    assert times == run.tasks.arrival_s.tolist()


def test_closed_loop_users_agree_with_mean_value_analysis():
    users, think_s, service_s = 6, 1.0, 0.2
    queue = 0.0
    for count in range(1, users + 1):
        response_s = service_s * (1 + queue)
        throughput = count / (think_s + response_s)
        queue = throughput * response_s

    def user(sim):
        while True:
            yield sim.env.timeout(sim.rng.exponential(think_s))
            yield sim.submit("press")

    # Under processor sharing, only the mean of the work matters.
    scenario = one_server(tasks__arrivals=None, tasks__cycles=[1e8, 3e8], time__slots=4000)
    summary = desim.simulate(scenario, "local_edge", processes=[user] * users, trace="none").summary
    assert summary["mean_delay_s"] == pytest.approx(response_s, rel=0.025)
    assert summary["tasks"] / 4000 == pytest.approx(throughput, rel=0.02)


@pytest.mark.parametrize("allocator", ["equal", "kkt", "fifo"])
@pytest.mark.parametrize("mode", ["dynamic", "reserved"])
def test_a_new_cpu_takes_over_in_the_middle_of_a_task(mode, allocator):
    # The task comes at 0.1 s and has done half of its 1e9 cycles by 0.2 s.
    scenario = detour(sharing={"mode": mode, "allocator": allocator})
    assert delay_s(scenario, Fixed("a"), at(0.2, "set_cpu", "a", "1 GHz")) == exactly(0.7)
    assert delay_s(scenario, Fixed("a"), at(0.2, "set_cpu", 0, 10e9)) == exactly(0.25)


def test_a_larger_cpu_has_more_cores():
    servers = {"cpu": "1 GHz", "cpu_per_task": "1 GHz", "allocator": "fifo"}
    scenario = one_server(servers=servers, tasks__arrivals__per_device=2)
    run = desim.simulate(scenario, Fixed(0), processes=[at(0.25, "set_cpu", "a", "4 GHz")])
    assert run.tasks.delay_s.tolist() == exactly([1, 1.25])
    assert run.servers.utilisation[0] == exactly(0.25 + 0.75 / 2)


def test_a_devices_energy_follows_its_clock():
    run = desim.simulate(detour(), "on_device", processes=[at(0.5, "set_cpu", "press", "2 GHz")])
    assert run.tasks.delay_s[0] == exactly(0.75)
    assert run.tasks.energy_j[0] == exactly(1e-28 * 5e8 * (1e18 + 4e18))


@pytest.mark.parametrize("trace", ["events", "tasks"])
@pytest.mark.parametrize("contended", [True, False])
@pytest.mark.parametrize(("time_s", "expected_s"), [(0.125, 0.47), (0.185, 0.445), (0.3, 0.42)])
def test_a_new_rate_takes_over_in_the_middle_of_a_route(time_s, expected_s, contended, trace):
    # The hop from b to c would send from 0.16 s to 0.21 s, and each hop has 10 ms of latency.
    scenario = detour(links__contention=contended, links__latency="10 ms", tasks__returns=False)
    slower = at(time_s, "set_rate", "c", "b", "80 Mbit/s")
    run = desim.simulate(scenario, Fixed("c"), processes=[slower], trace=trace)
    assert run.tasks.delay_s[0] == exactly(expected_s)


@pytest.mark.parametrize("name", ["greedy", "planner", "earliest_finish"])
def test_schedulers_see_new_hardware(name):
    def refit(sim):
        yield sim.env.timeout(0.9)
        sim.set_cpu("a", "1 MHz")
        assert sim.system.cpu_hz[0] == 1e6

    run = desim.simulate(detour(time__slots=2), name, processes=[refit])
    assert run.tasks.server[0] == "a"
    assert run.tasks.delay_s[1] <= 1


def test_a_switch_and_the_cloud_can_go_down():
    topology = {"servers": ["a", "c", "d", "e"], "switches": ["b"]}
    through_a_switch = detour(**{f"topology__{key}": names for key, names in topology.items()})
    assert delay_s(through_a_switch, Fixed("c"), at(0.12, "take_down", "b")) == exactly(0.47)
    scenario = detour(cloud=CLOUD)
    assert delay_s(scenario, Fixed(desim.CLOUD), at(0.25, "take_down", "cloud")) == exactly(1.25)
    # Without its own link, a goes by way of b.
    cut = at(0, "take_down", ["a", "cloud"])
    assert delay_s(scenario, Fixed(desim.CLOUD), cut) == exactly(0.1 + 0.05 + 0.1 + 0.1)


def test_the_servers_part_keeps_its_uplink_when_the_cloud_goes_down():
    scenario = detour(cloud=CLOUD, tasks__splittable=True, devices__cpu="100 GHz")
    down = at(0.04, "take_down", "cloud")
    task = desim.simulate(scenario, Fixed("a", 0, 0.5), processes=[down]).tasks.iloc[0]
    assert (task.uplink_s, task.delay_s, task.fallbacks) == (exactly(0.1), exactly(0.2), 1)
    assert task.energy_j == exactly(0.2 * 0.1 + 1e-28 * 1e22 * 5e8)


def test_bringing_up_ends_only_what_a_process_took_down():
    answers = []

    def repair(sim):
        yield sim.env.timeout(0.5)
        answers.extend([sim.bring_up("b"), sim.bring_up("c"), sim.bring_up("d")])

    desim.simulate(detour([("b", 0.1)]), processes=[at(0.2, "take_down", "c"), repair])
    assert answers == [False, True, True]


def test_a_moved_device_uses_the_nearest_server():
    topology = {"kind": "grid", "servers": 2, "devices": 1, "width": "200 m", "length": "10 m"}
    radio = {"bandwidth": "1 MHz", "path_loss": "macro", "power": "1 W", "noise": "1e-12 W"}
    scenario = detour(topology=topology, radio=radio, time__slots=3, tasks__size="1 Mbit")
    moves = at(0, "move", "d0", 50, 105), at(1.5, "move", 0, "150 m", 105)

    def look(sim):
        yield sim.env.timeout(2)
        assert sim.system.device_home[0] == 1

    tasks = desim.simulate(scenario, "local_edge", processes=[*moves, look]).tasks
    assert tasks.home.tolist() == ["s0", "s0", "s1"]
    # At 100 m the loss is 90.5 dB.
    assert tasks.uplink_s.tolist() == exactly([1 / math.log2(1 + 10**2.95)] * 3)


def test_submitted_tasks_leave_the_others_as_they_were():
    def extra(sim):
        while True:
            yield sim.env.timeout(0.37)
            sim.submit("vehicle-0")
            sim.submit("camera-0", task_class="robot", size_bits="1 kB")

    def drawn(processes):
        seen = []
        scenario = load("factory", time__slots=2, time__warmup_slots=0, failures=None)
        run = desim.simulate(
            scenario, Spy(lambda t, _: seen.extend(t.uplink_bps)), processes=processes
        )
        columns = ["arrival_s", "task_class", "device", "home", "size_bits", "cycles"]
        return run.tasks[columns].assign(uplink_bps=seen)

    alone, both = drawn([]), drawn([extra])
    is_submitted = ~both.arrival_s.isin(alone.arrival_s)
    pd.testing.assert_frame_equal(both[~is_submitted].reset_index(drop=True), alone)
    assert both[is_submitted].task_class.tolist() == ["vehicle", "robot"] * 5
    assert both[is_submitted].size_bits.tolist() == [480_000, 8000] * 5


def test_processes_stop_with_the_last_slot_and_their_tasks_finish():
    def steady(sim):
        while True:
            sim.submit("press", cycles=3e9)
            yield sim.env.timeout(0.1)

    scenario = detour(tasks__arrivals=None, time={"slot": "0.1 s", "slots": 30})
    with pytest.warns(desim.OverloadWarning):
        tasks = desim.simulate(scenario, "local_edge", processes=[steady]).tasks
    assert tasks.slot.tolist() == list(range(30))
    assert tasks.finish_s.max() == exactly(0.1 + 30 * 0.6)


def test_simpys_own_resources_and_interrupts_work():
    story = []

    def worker(sim, crane):
        with crane.request() as turn:
            yield turn
            try:
                yield sim.submit("press")
                story.append(sim.env.now)
            except simpy.Interrupt:
                story.append(-sim.env.now)

    def foreman(sim):
        crane = simpy.Resource(sim.env)
        workers = [sim.env.process(worker(sim, crane)) for _ in range(2)]
        yield sim.env.timeout(0.45)
        workers[1].interrupt()

    desim.simulate(detour(tasks__arrivals=None), processes=[foreman])
    assert story == exactly([0.3, -0.45])


def test_an_exception_is_reported_as_a_plugins_is():
    class PickyError(Exception):
        def __init__(self, *, why):
            super().__init__(why)

    def child(sim):
        yield sim.env.timeout(0.25)
        raise PickyError(why="no oil")

    def parent(sim):
        sim.env.process(child(sim))

    with pytest.raises(desim.PluginError, match=r"(?s)Process child .* 0.25 s.*in child.*no oil"):
        desim.simulate(detour(), processes=[parent])
    with pytest.raises(desim.PluginError, match="SystemExit"):
        desim.simulate(detour(), processes=[lambda sim: exit(0)])


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (("take_down", "aa"), "There is no node 'aa'. Did you mean 'a'"),
        (("take_down", 5), "Indices go from 0 to 4"),
        (("take_down", "press", "a"), "There is no link"),
        (("take_down", ["a", "c"]), r"There is no link \['a', 'c'\]"),
        (("set_cpu", "a", 0), "must be more than 0"),
        (("set_cpu", "a", "5 MB"), "doesn't measure a frequency"),
        (("set_rate", "a", "b", math.nan), "finite"),
        (("submit", "a"), "There is no device 'a'"),
        (("finished", 7), "Task 7 hasn't arrived"),
        (("move", "press", 0, 0), "needs positions"),
    ],
)
def test_a_command_that_makes_no_sense_says_why(command, message):
    with pytest.raises(desim.InputError, match=f"Process process, at 0.5 s: .*{message}"):
        desim.simulate(detour(), processes=[at(0.5, *command)])


def test_what_submitting_needs_is_named():
    submit = [at(0, "submit", "press")]
    with pytest.raises(desim.InputError, match=r"tasks\.arrivals: It is missing"):
        desim.simulate(detour(tasks__arrivals=None))
    with pytest.raises(desim.InputError, match=r"needs size_bits, since there is no tasks\.size"):
        desim.simulate(detour(tasks={}), processes=submit)
    with pytest.raises(desim.InputError, match=r"time\.carry_over"):
        desim.simulate(detour(time__carry_over=False), processes=submit)
    with pytest.raises(desim.InputError, match="don't call it"):
        desim.simulate(detour(), processes=[submit[0](None)])


def test_a_scenario_file_names_its_processes_and_a_sweep_follows_their_edits(tmp_path):
    source = "def slow(sim):\n    sim.set_cpu('a', {})\n"
    (tmp_path / "mine.py").write_text(source.format(2e9))
    (tmp_path / "s.toml").write_text(f'processes = ["mine.py:slow"]\n{detour().to_toml()}')
    options = {"seeds": 2, "jobs": 1, "out": tmp_path / "out"}
    assert desim.sweep(tmp_path / "s.toml", **options).mean_delay_s.tolist() == exactly([0.6] * 2)
    (tmp_path / "mine.py").write_text(source.format(1e9))
    assert desim.sweep(tmp_path / "s.toml", **options).mean_delay_s.tolist() == exactly([1.1] * 2)


def test_functions_join_comparisons_and_environments():
    slower = [at(0, "set_cpu", "a", 2e9)]
    table = desim.compare(detour(), ["local_edge", Fixed(0)], seeds=2, jobs=1, processes=slower)
    assert table.mean_delay_s.tolist() == exactly([0.6, 0.6])
    env = desim.gym_env(detour(), processes=slower)
    env.reset(seed=0)
    assert env.step(np.array([1]))[1] == exactly(-0.6)


def test_the_examples_do_what_they_say():
    def run(name, scenario, scheduler="local_edge"):
        return desim.simulate(
            scenario, scheduler, processes=[f"{ROOT}/examples/processes.py:{name}"]
        )

    # The CPU doubles at 2.25 s, when 2.25e9 of the 10e9 cycles are done.
    assert run(
        "autoscaler", one_server(tasks__cycles=1e10, time={"slot": "9 s", "slots": 1})
    ).tasks.delay_s[0] == exactly(2.25 + 7.75 / 2)
    quiet = run("maintenance", detour(time={"slot": "30 s", "slots": 2}))
    assert (quiet.summary["fallbacks"], quiet.summary["availability"]) == (0, exactly(1 - 25 / 300))
    # A round takes 12.5 ms on the air and 100 ms on the server.
    loop = run("closed_loop", detour(tasks__arrivals=None))
    assert loop.tasks.arrival_s.tolist() == exactly([0.1125 * n for n in range(9)])


@pytest.mark.parametrize("splittable", [False, True])
@pytest.mark.parametrize("name", ["random", "planner", "earliest_finish"])
def test_no_rule_sends_work_to_a_cloud_that_is_down(name, splittable):
    cloud = {"cpu": "100 GHz", "rate": "10 Gbit/s"}
    scenario = detour(cloud=cloud, tasks__splittable=splittable, time__slots=30)
    tasks = desim.simulate(scenario, name, processes=[at(15, "take_down", "cloud")]).tasks
    assert tasks.in_cloud[:15].any()
    assert not tasks.in_cloud[15:].any()


def test_nor_do_masks_or_the_low_queue():
    down, scenario = [at(0, "take_down", "cloud")], detour(cloud=CLOUD)
    masks = (desim.gym_env(scenario, processes=p).action_masks().tolist() for p in ([], down))
    assert [mask[-1] for mask in masks] == [True, False]
    all_low = {"priorities": {"mu": 9}, "scheduler_options.local_edge.low_queue_to_cloud": True}
    scenario = scenario.with_overrides(all_low)
    runs = (desim.simulate(scenario, processes=processes) for processes in ([], down))
    assert [run.tasks.in_cloud[0] for run in runs] == [1, 0]


@pytest.mark.parametrize("splittable", [False, True])
def test_the_planner_prices_the_way_round_a_lost_link_to_the_cloud(splittable):
    # The way by b adds 1 s of latency, so the cloud is no longer worth any share.
    cloud = {"cpu": "100 GHz", "rate": "10 Gbit/s"}
    scenario = detour(cloud=cloud, links__latency="1 s", tasks__splittable=splittable)
    cut = [at(0, "take_down", "a", "cloud")]
    runs = (desim.simulate(scenario, "planner", processes=processes) for processes in ([], cut))
    assert [run.tasks.in_cloud[0] > 0 for run in runs] == [True, False]


@pytest.mark.parametrize("carry_over", [True, False])
def test_a_process_sees_the_slot_that_it_is_in(carry_over):
    seen = []

    def watch(sim):
        try:
            for time_s in (1, 3, 3.5, 7, 12, 20.5):
                yield sim.env.timeout(time_s - sim.env.now)
                seen.append(sim.system.slot)
        finally:
            seen.append("end")

    time = {"slots": 20, "carry_over": carry_over}
    desim.simulate(detour(time=time, tasks__arrivals__per_device=0), processes=[watch])
    assert seen == [1, 3, 3, 7, 12, "end"]


def test_a_process_that_yields_no_event_is_named():
    def sleepy(sim):
        yield 5

    with pytest.raises(desim.PluginError, match=r'(?s)Process sleepy .*Invalid yield value "5"'):
        desim.simulate(detour(), processes=[sleepy])


@pytest.mark.parametrize("links", [{"contention": False}, {"latency": "1 ms"}])
@pytest.mark.parametrize(("rate", "busy_s"), [("16 Mbit/s", 0.275), ("1.6 Gbit/s", 0.0275)])
def test_a_links_load_follows_its_rate(links, rate, busy_s):
    # Half of the task is across when the rate changes.
    scenario = detour(links={"rate": "160 Mbit/s"} | links)
    run = desim.simulate(scenario, Fixed("b"), processes=[at(0.125, "set_rate", "a", "b", rate)])
    assert desim.views.link_load(run).utilisation.tolist() == exactly([busy_s])
