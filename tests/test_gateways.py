"""Access points, cables, the radio, kinds of server and results, in cases worked by hand."""

import math

import numpy as np
import pytest
from real_plants import CLOUD, first_task, outage, vehicle, with_plc
from support import Fixed, Script, Spy, exactly

import desim

PIECES = ["wait_s", "uplink_s", "wired_s", "compute_s", "return_s", "lost_s"]
MODES = [
    {"sharing__mode": mode, "links__contention": contended}
    for mode in ("dynamic", "reserved")
    for contended in (True, False)
]


@pytest.mark.filterwarnings("ignore:No route uses the access point")
@pytest.mark.parametrize("trace", ["events", "tasks"])
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("changes", "pieces"),
    [
        ({"tasks__returns": False}, [0, 0.1, 0.089, 0.1, 0, 0]),
        ({}, [0, 0.1, 0.089, 0.1, 0.001, 0]),
        ({"tasks__result_size": "0.8 Mbit"}, [0, 0.1, 0.089, 0.1, 0.0198, 0]),
        ({"radio__access_delay": "3 ms"}, [0, 0.103, 0.089, 0.1, 0.004, 0]),
        (
            {"radio__access_delay": "3 ms", "tasks__result_size": "0.8 Mbit"},
            [0, 0.103, 0.089, 0.1, 0.0228, 0],
        ),
        ({"radio__max_rate": "40 Mbit/s"}, [0, 0.2, 0.089, 0.1, 0.001, 0]),
        (
            {"topology__devices": {"cam": "core"}, "devices__wired": "100 Mbit/s", "radio": None},
            [0, 0, 0.088, 0.1, 0, 0],
        ),
    ],
)
def test_the_pieces_of_a_delay(changes, pieces, mode, trace):
    task = first_task(vehicle(**changes, **mode), trace=trace)
    assert (task[PIECES].tolist(), task.delay_s) == (exactly(pieces), exactly(sum(pieces)))
    assert (task.home, task.hops) == ("a", 2)


@pytest.mark.parametrize(("transfers", "leave_s"), [(1, [0.1, 0.2, 0.3]), ("any", [0.1, 0.1, 0.1])])
def test_a_device_has_one_radio(transfers, leave_s):
    scenario = vehicle(tasks__arrivals__per_device=3, radio__transfers_per_device=transfers)
    tasks = desim.simulate(scenario, "local_edge").tasks
    assert (tasks.wait_s + tasks.uplink_s).tolist() == exactly(leave_s)
    assert tasks.energy_j.sum() == exactly(0.06)


def test_a_dropped_task_hands_the_radio_on_or_leaves_its_line(tmp_path):
    rows = "arrival_s,deadline_s\n0,0.05\n0,0.02\n0,5\n"
    (tmp_path / "log.csv").write_text(rows)
    scenario = vehicle(tasks__file=str(tmp_path / "log.csv"), tasks__drop_late=True)
    tasks = desim.simulate(scenario, "local_edge").tasks
    assert tasks.delay_s[2] == exactly(0.05 + 0.29)
    assert tasks.energy_j.tolist() == exactly([0.01, 0, 0.02])


@pytest.mark.parametrize(
    ("place", "size", "delay_s"),
    [
        ("a", None, 0.289),
        ("a", "0.8 Mbit", 0.289 + 0.0008 + 0.008),
        (desim.ON_DEVICE, None, 0.5 + 0.001),
        (desim.ON_DEVICE, "0.8 Mbit", 0.5 + 0.01 + 0.009 + 0.008),
        (desim.CLOUD, None, 0.181 + 0.125 + 0.01 + 0.025),
        (desim.CLOUD, "0.8 Mbit", 0.181 + 0.125 + 0.01 + 0.035 + 0.008),
    ],
)
def test_a_result_for_another_device_and_its_estimate(place, size, delay_s):
    estimates = []

    class Estimating(Fixed):
        def decide(self, tasks, system):
            placement = super().decide(tasks, system)
            estimates.append(system.plan(tasks).delay_s(0, placement.server))
            return placement

    task = first_task(with_plc(tasks__result_size=size, cloud=CLOUD), Estimating(place))
    assert (task.delay_s, *estimates) == exactly((delay_s, delay_s))


def test_a_result_for_a_server():
    scenario = vehicle(tasks__result_to="b", tasks__result_size="1 Mbit")
    assert [first_task(scenario, Fixed(s)).delay_s for s in "ab"] == exactly([0.291, 0.289])


def test_each_part_of_a_split_task_returns_its_share():
    scenario = vehicle(tasks__splittable=True, tasks__result_size="80 Mbit")
    # Half of it is computed on a by 0.145 s, and 40 Mbit take 0.04, 0.401 and 0.5 s to come back.
    assert first_task(scenario, Fixed("a", on_device=0.5)).delay_s == exactly(0.145 + 0.941)


def test_results_share_a_downlink_of_their_own():
    # The signal is 15 times the noise on the way up, and 255 times on the way down.
    radio = {"bandwidth": "20 MHz", "gain": 15e-12, "noise": "1e-12 W", "power": "1 W"}
    radio |= {"downlink_power": "17 W", "downlink_bandwidth": "10 MHz"}
    topology = {"kind": "explicit", "servers": ["a"], "devices": {"x": "a", "y": "a"}}
    scenario = vehicle(radio=radio, topology=topology, tasks__result_size="4 Mbit")
    tasks = desim.simulate(scenario, "local_edge").tasks
    assert (tasks.uplink_s.tolist(), tasks.return_s.tolist()) == (
        exactly([0.2] * 2),
        exactly([0.1] * 2),
    )


def test_new_priorities_leave_a_result_on_its_link_although_it_has_reserved_the_downlink():
    radio = {"bandwidth": "20 MHz", "gain": 15e-12, "noise": "1e-12 W", "power": "1 W"}
    scenario = vehicle(
        radio=radio,
        time={"slot": "20 ms", "slots": 200},
        sharing={"mode": "reserved", "allocator": "kkt"},
        priorities={"mode": "dynamic"},
        tasks__arrivals={"kind": "poisson", "rate": "4 /s"},
        tasks__result_size="16 Mbit",
    )
    tasks = desim.simulate(scenario, "local_edge").tasks
    assert set(tasks.outcome) == {"completed"}
    assert tasks.return_s.min() >= 0.016 + 0.161 + 0.2 - 1e-9


@pytest.mark.parametrize(("routing", "wired_s"), [("fastest", 0.089), ("hops", 0.8)])
def test_a_slow_shortcut(routing, wired_s):
    scenario = vehicle(links__routing=routing)
    links = [*scenario.to_dict()["topology"]["links"], {"ends": ["ap", "a"], "rate": "10 Mbit/s"}]
    assert first_task(scenario.with_overrides({"topology.links": links})).wired_s == exactly(
        wired_s
    )


def test_routes_follow_a_rate_that_a_process_changes():
    def upgrade(sim):
        yield sim.env.timeout(0.9)
        sim.set_rate("ap", "a", "1 Gbit/s")

    scenario = vehicle(time__slots=2)
    links = [*scenario.to_dict()["topology"]["links"], {"ends": ["ap", "a"], "rate": "10 Mbit/s"}]
    scenario = scenario.with_overrides({"topology.links": links})
    tasks = desim.simulate(scenario, "local_edge", processes=[upgrade]).tasks
    assert tasks.wired_s.tolist() == exactly([0.089, 0.008])


def test_home_is_the_nearest_live_server():
    homes = []
    scenario = vehicle(time__slots=3, outages=[outage("a", 0.9, 1)])
    desim.simulate(
        scenario, Spy(lambda tasks, system: homes.append((tasks.home[0], *system.device_home)))
    )
    assert homes == [(0, 0), (1, 0), (0, 0)]


GPUS = {"gpu": {"count": 1, "at": "core", "cpu": "5 GHz", "speedup": {"task": 8}}}


def test_a_speedup_divides_the_cycles():
    task = first_task(vehicle(server_types=GPUS), "earliest_finish")
    assert (task.server, task.compute_s, task.cycles) == ("gpu-0", exactly(0.025), 1e9)


@pytest.mark.parametrize("rule", ["on_device", "local_edge", "random", "greedy", "earliest_finish"])
@pytest.mark.parametrize(("run_on", "server"), [("gpu", "gpu-0"), (["b"], "b"), ("cloud", "nan")])
def test_rules_find_the_only_place_that_is_allowed(rule, run_on, server):
    scenario = vehicle(server_types=GPUS, cloud=CLOUD, tasks__run_on=run_on, time__slots=5)
    tasks = desim.simulate(scenario, rule).tasks
    assert set(map(str, tasks.server)) == {server}
    assert set(tasks.outcome) == {"completed"}
    assert not tasks.on_device.any()


def test_allowed_and_the_estimate_agree():
    seen = []
    changes = {"tasks__run_on": ["a", "gpu", "device"], "devices__cpu": "0 Hz"}
    scenario = vehicle(server_types=GPUS, cloud=CLOUD, outages=[outage("a", 0)], **changes)

    class Looking(Fixed):
        def decide(self, tasks, system):
            seen.extend([system.allowed(tasks), system.estimate(tasks)])
            return super().decide(tasks, system)

    desim.simulate(scenario, Looking("gpu-0"))
    allowed, estimate = seen
    assert [part.tolist() for part in allowed] == [[[False, False, True]], [False], [False]]
    assert estimate.server_s.tolist() == [exactly([math.inf, math.inf, 0.215])]
    assert estimate.device_s[0] == estimate.cloud_s[0] == math.inf


@pytest.mark.parametrize(
    ("changes", "scheduler", "message"),
    [
        ({"tasks__run_on": "b"}, Fixed("a"), "on a, which run_on forbids for the class task"),
        ({"tasks__run_on": "edge"}, Fixed(desim.CLOUD), "on cloud, which run_on forbids"),
        ({"devices__cpu": "0 Hz"}, Fixed(desim.ON_DEVICE), "its device, agv, whose CPU has 0 Hz"),
        ({"devices__cpu": "0 Hz"}, Fixed("a", on_device=0.1), "its device, agv, whose CPU"),
        ({"servers__cpu": "0 Hz"}, Script(1), "on b, whose CPU has 0 Hz"),
    ],
)
def test_a_forbidden_placement_is_an_error(changes, scheduler, message):
    scenario = vehicle(cloud=CLOUD, tasks__splittable=True, **changes)
    who = type(scheduler).__name__
    with pytest.raises(desim.InputError, match=f"{who}: task 0 .*{message}.*system.allowed"):
        desim.simulate(scenario, scheduler)


def test_a_fifo_device():
    scenario = vehicle(tasks__arrivals__per_device=3, devices__allocator="fifo")
    assert desim.simulate(scenario, "on_device").tasks.delay_s.tolist() == exactly([0.5, 1, 1.5])


@pytest.mark.parametrize(
    ("kind", "flat_m", "chance"),
    [
        ("factory_sl", 10, 0.8),
        ("factory_dl", 4, 0.16),
        ("factory_sh", 130, 0.8),  # the way is below the clutter for 0.5 m of 6.5 m
        ("factory_dh", 13, 0.4**4.5),
    ],
)
def test_the_chance_of_line_of_sight(kind, flat_m, chance):
    antenna_m = 8 if kind.endswith("h") else 1.5
    assert desim.model.line_of_sight_probability(kind, flat_m, antenna_m, 1.5) == exactly(chance)


def test_factory_losses_have_heights_and_line_of_sight():
    # 4,000 devices stand 2 m from below an antenna, which is 6.5 m above them.
    spot = {"home": "a", "x": "2 m", "y": "0 m"}
    topology = {
        "kind": "explicit",
        "servers": [{"name": "a", "x": "0 m", "y": "0 m"}],
        "devices": {f"d{index}": spot for index in range(4000)},
    }
    radio = {"bandwidth": "1 Hz", "noise": "1 W", "power": "1 W", "frequency": "10 GHz"}
    radio |= {"path_loss": "factory_dh", "shadowing": "0 dB"}
    rates = []
    scenario = vehicle(topology=topology, radio=radio, tasks__size="0 bit")
    desim.simulate(
        scenario, Spy(lambda tasks, system: rates.extend(tasks.uplink_bps)), trace="none"
    )
    loss_db = -10 * np.log10(np.expm1(np.array(rates) * math.log(2)))
    decades = math.log10(math.hypot(2, 6.5))
    sees = np.isclose(loss_db, 31.84 + 21.5 * decades + 19)
    assert loss_db[~sees] == pytest.approx(33.63 + 21.9 * decades + 20)
    assert sees.mean() == pytest.approx(0.4 ** (4.5 / 6.5), abs=0.025)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"tasks__run_on": "cloud"},
            "class task have nowhere to run.*agv, which run_on leaves out",
        ),
        (
            {"devices__cpu": "0 Hz", "servers__cpu": "0 Hz"},
            "class task have nowhere to run.*agv, whose CPU has 0 Hz",
        ),
        (
            {"tasks__run_on": "b", "topology__links": [["ap", "core"], ["core", "a"]]},
            "nowhere to run.*no route leads from ap",
        ),
        (
            {"tasks__result_to": "b", "topology__links": [["ap", "core"], ["core", "a"]]},
            "result_to: The results of the class task have no route from agv to b",
        ),
        ({"topology__links": [["core", "a"]]}, "'agv' sends to 'ap', which has no route to a"),
        (
            {"topology__access_points": None, "topology__links": None, "servers__radio": False}
            | {"topology__devices": 1},
            "'d0' has no home, and so no cell or cable",
        ),
        ({"radio": None}, "radio: It is missing, and device 'agv' has no cable"),
        ({"devices__cpu": "0 Hz", "tasks__on_failure": "device"}, "can't fall back to .* agv"),
        ({"tasks__run_on": "gpus", "server_types": GPUS}, "no server or type 'gpus'.*gpu"),
        ({"tasks__result_to": "plx"}, "result_to: There is no node 'plx'"),
        ({"tasks__result_size": "1 kB", "tasks__returns": False}, "returns.*Set it to true"),
        ({"servers__speedup": {"tsak": 2}}, "speedup: There is no class 'tsak'"),
        ({"outages": [{"server": "ap", "start": "0 s", "duration": "1 s"}]}, 'Write node = "ap"'),
        ({"devices__charge_power": "1 W"}, "battery: It is missing"),
        ({"servers__idle_power": "9 W", "servers__busy_power": "5 W"}, "9 W idle and 5 W busy"),
    ],
)
def test_a_plant_that_cannot_work_is_refused_by_name(changes, message):
    with pytest.raises(desim.InputError, match=message):
        desim.simulate(vehicle(**changes))


def test_check_gives_the_loads_of_links_and_cells_at_the_busiest_time(cli, tmp_path):
    arrivals = {"kind": "periodic", "period": "1 s", "profile": {"06:00": 2, "22:00": 0}}
    radio = {"bandwidth": "20 MHz", "gain": 15e-12, "noise": "1e-12 W", "power": "1 W"}
    scenario = vehicle(
        tasks__arrivals=arrivals,
        radio=radio,
        time__slots=10,
        tasks__result_size="4 Mbit",
        topology__switches=["core", "spare"],
    )
    links = [*scenario.to_dict()["topology"]["links"], ["a", "spare"], ["spare", "b"]]
    (tmp_path / "s.toml").write_text(scenario.with_overrides({"topology.links": links}).to_toml())
    with pytest.warns(match="No route uses the switch 'spare' unless something else is down"):
        result = cli("check", "s.toml")
    for line in (
        "20.0%  The busiest cell",
        "10.0%  The busiest downlink",
        "16.0%  The busiest link",
    ):
        assert line in result.out
    assert "(ap to core)" in result.out


@pytest.mark.filterwarnings("ignore::desim.OverloadWarning")
def test_a_released_plugin_that_uses_home_runs_on_the_hall():
    class AtHome(desim.Scheduler):
        def decide(self, tasks, system):
            return desim.Placement(np.where(system.up[tasks.home], tasks.home, desim.ON_DEVICE))

    brief = {"time.slots": 1, "time.warmup_slots": 0, "failures": None}
    scenario = desim.Scenario.load("hall", brief)
    with pytest.raises(desim.InputError, match="run_on forbids for the class inspect, stage infer"):
        desim.simulate(scenario, AtHome)
    anywhere = scenario.with_overrides({"classes.inspect.stages.infer.run_on": ["edge"]})
    tasks = desim.simulate(anywhere, AtHome).tasks
    assert set(tasks.server) == {"cpu-0"}
    assert set(tasks.outcome) == {"completed"}
