"""Clocks, powers, weights and ranks that a scheduler sets, against hand calculations."""

import math
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from support import Spy, detour, exactly, one_server

import desim

NAN = math.nan
SHANNON = {"bandwidth": "1 MHz", "power": "3 W", "noise": "2 W", "gain": 10}  # 4 Mbit/s
ON_TWO_GHZ = {"devices__cpu": "2 GHz", "devices__kappa": 1e-28, "tasks__cycles": 1e9}


class Sets(desim.Scheduler):
    """Gives task i the i-th of each list."""

    def __init__(self, server, **settings):
        self.settings = {"server": server} | settings

    def decide(self, tasks, system):
        def own(given):
            return [given[task] for task in tasks.id] if isinstance(given, list) else given

        return desim.Placement(**{name: own(given) for name, given in self.settings.items()})


def at_once(count):
    return {"tasks__arrivals": {"kind": "slotted", "per_device": count}}


def tasks_of(scenario, server, processes=(), **settings):
    return desim.simulate(scenario, Sets(server, **settings), processes=processes).tasks


@pytest.mark.parametrize("mode", ["dynamic", "reserved"])
@pytest.mark.parametrize("allocator", ["equal", "kkt", "fifo"])
def test_the_worked_case_of_a_clock(mode, allocator):
    scenario = one_server(**ON_TWO_GHZ, sharing__mode=mode, devices__allocator=allocator)
    tasks = tasks_of(scenario, desim.ON_DEVICE, device_hz=1e9)
    assert [tasks.delay_s[0], tasks.energy_j[0]] == exactly([1, 0.1])


def test_others_get_what_a_slow_clock_leaves():
    tasks = tasks_of(one_server(**ON_TWO_GHZ, **at_once(2)), desim.ON_DEVICE, device_hz=[4e8, None])
    assert tasks.delay_s.tolist() == exactly([2.5, 1 / 1.6])
    assert tasks.energy_j.tolist() == exactly([0.016, 0.4])


def test_a_slow_clock_holds_back_no_task_that_has_the_core_alone(tmp_path):
    (tmp_path / "both.py").write_text(
        "import desim\n"
        "class Both(desim.Allocator):\n"
        "    def weight(self, claim): return 1\n"
        "    def rank(self, claim): return 0\n"
    )
    sharing = {"devices__allocator": f"{tmp_path}/both.py:Both", "sharing__mode": "reserved"}
    scenario = one_server(**ON_TWO_GHZ, **at_once(2), **sharing)
    tasks = tasks_of(scenario, desim.ON_DEVICE, device_hz=[None, 4e8])
    assert tasks.finish_s.tolist() == exactly([0.5, 3])


def test_a_clock_holds_when_its_task_falls_back():
    scenario = one_server(**ON_TWO_GHZ, outages=[("a", 0.25)])
    tasks = tasks_of(scenario, 0, device_hz=1e9)
    assert [tasks.delay_s[0], tasks.energy_j[0]] == exactly([1.25, 0.1])


def test_a_cpu_that_is_slowed_below_a_clock_sets_the_pace():
    def process(sim):
        yield sim.env.timeout(0.5)
        sim.set_cpu("press", "0.5 GHz")

    tasks = tasks_of(one_server(**ON_TWO_GHZ), desim.ON_DEVICE, [process], device_hz=1e9)
    assert [tasks.delay_s[0], tasks.energy_j[0]] == exactly([1.5, 0.05 + 0.0125])


@pytest.mark.filterwarnings("ignore:.* never made")
def test_a_battery_drains_at_each_tasks_clock():
    # 0.4 GHz draws 0.0064 W, and the other 1.6 GHz at the full clock 0.64 W.
    scenario = one_server(**ON_TWO_GHZ, **at_once(2), devices__battery="0.3232 J")
    run = desim.simulate(scenario, Sets(desim.ON_DEVICE, device_hz=[4e8, NAN]))
    assert run.events.time_s[run.events.kind == "drop"].tolist() == exactly([0.5, 0.5])


def test_a_battery_drains_at_each_transfers_power():
    radio = SHANNON | {"channel": "0.5 MHz", "transfers_per_device": "any"}
    scenario = one_server(radio=radio, tasks__size="1 Mbit", devices__battery="9 J", **at_once(2))
    run = desim.simulate(scenario, Sets(0, power_w=[3, 0.2]))
    assert run.tasks.uplink_s.tolist() == exactly([0.5, 2])
    assert run.meters["charge_j"]["press"] == exactly(9 - 1.5 - 0.4)


@pytest.mark.parametrize(("max_rate", "air_s"), [(None, 0.5), ("1.6 Mbit/s", 0.625)])
def test_power_sets_the_rate_and_the_energy(max_rate, air_s):
    scenario = one_server(radio=SHANNON | {"max_rate": max_rate}, tasks__size="1 Mbit")
    tasks = tasks_of(scenario, 0, power_w=0.6)  # log2(1 + 0.6 x 10 / 2) = 2
    assert [tasks.uplink_s[0], tasks.energy_j[0]] == exactly([air_s, 0.6 * air_s])


def test_power_follows_a_device_to_another_cell():
    topology = {
        "kind": "explicit",
        "servers": [
            {"name": "a", "x": "0 m", "y": "0 m"},
            {"name": "b", "x": "1100 m", "y": "0 m"},
        ],
        "devices": {"agv": {"x": "100 m", "y": "0 m"}},
        "links": [["a", "b"]],
    }
    radio = {"bandwidth": "1 MHz", "power": "1 W", "noise": "-100 dBm", "path_loss": "macro"}
    scenario = detour([("a", 0)], topology=topology, radio=radio | {"reattach_range": "2 km"})
    signal_to_noise = 0.5 * 10**-12.81 / 1e-13
    tasks = tasks_of(scenario, 1, power_w=0.5)
    assert tasks.uplink_s[0] == exactly(tasks.size_bits[0] / 1e6 / math.log2(1 + signal_to_noise))


def test_a_scheduler_can_work_out_the_rate():
    seen = []

    def look(tasks, system):
        cell = system.cell(tasks.gateway_at(0))
        seen.append([tasks.gain[0], tasks.gain_at(0), cell.noise_w, cell.max_rate_bps])

    desim.simulate(one_server(radio=SHANNON | {"max_rate": "3 Mbit/s"}), Spy(look))
    desim.simulate(one_server(), Spy(look))
    np.testing.assert_allclose(seen, [[10, 10, 2, 3e6], [NAN, NAN, NAN, math.inf]])


@pytest.mark.parametrize(("mode", "ends"), [("dynamic", [4 / 3, 2]), ("reserved", [4 / 3, 4])])
def test_weights_divide_a_cpu_and_a_cell(mode, ends):
    shared = at_once(2) | {"sharing__mode": mode}
    tasks = tasks_of(one_server(tasks__cycles=1e9, **shared), 0, cpu_weight=[3, None])
    assert tasks.compute_s.tolist() == exactly(ends)
    radio = SHANNON | {"transfers_per_device": "any"}
    scenario = one_server(radio=radio, tasks__size="4 Mbit", **shared)
    assert tasks_of(scenario, 0, radio_weight=[3, NAN]).uplink_s.tolist() == exactly(ends)


def test_a_first_weight_finds_a_busy_cpu_as_it_is():
    scenario = one_server(tasks__cycles=2e9, time__slots=2)
    run = desim.simulate(scenario, Sets(0, cpu_weight=[None, 4]))
    assert run.tasks.finish_s.tolist() == exactly([4, 3.5])
    assert run.servers.utilisation.tolist()[:2] == exactly([1, 1])


def test_a_resource_keeps_its_meters_through_its_first_weight():
    scenario = one_server(tasks__cycles=1.5e9, time__slots=4, time__warmup_slots=1)
    weighted, plain = (Sets(0, cpu_weight=weights) for weights in ([None, None, 1, 1], None))
    meters = [desim.views.resources(desim.simulate(scenario, own)) for own in (weighted, plain)]
    pd.testing.assert_frame_equal(*meters)


@pytest.mark.parametrize(
    "settings", [{"sharing__allocator": "fifo"}, {"priorities__max_active": 1}]
)
def test_ranks_order_those_that_wait(settings):
    tasks = tasks_of(one_server(tasks__cycles=1e9, **at_once(3), **settings), 0, rank=[2, None, -3])
    assert tasks.finish_s.tolist() == exactly([3, 2, 1])


def test_nothing_set_changes_nothing():
    scenario = desim.Scenario.load("hotspot", {"time.slots": 5})
    unset = dict.fromkeys(["device_hz", "power_w", "cpu_weight", "radio_weight", "rank"], NAN)
    assert tasks_of(scenario, 0, **unset).equals(tasks_of(scenario, 0))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"device_hz": 2.1e9}, r"device has 2e\+09. Give at most system.device_cpu_hz"),
        ({"device_hz": 1.5}, "at least a millionth of that, in the same unit"),
        ({"power_w": 0}, "power_w = 0, and its device has 3"),
        ({"power_w": 23}, "at most system.power_w"),
        ({"cpu_weight": 0}, "cpu_weight = 0. Give a number from 1e-09"),
        ({"radio_weight": -1}, "or NaN for the allocator's"),
        ({"rank": math.inf}, "rank = inf"),
        ({"device_hz": "1 GHz"}, "device_hz must be numbers"),
        ({"rank": np.zeros(2)}, r"rank has shape \(2,\), but there are 1 tasks"),
    ],
)
def test_values_out_of_range_are_refused(settings, message):
    with pytest.raises(desim.InputError, match=message):
        tasks_of(one_server(**ON_TWO_GHZ, radio=SHANNON), 0, **settings)


def test_a_clock_that_rounding_has_put_above_the_devices_is_the_devices():
    scenario = one_server(**ON_TWO_GHZ)
    assert tasks_of(scenario, desim.ON_DEVICE, device_hz=2e9 + 128).delay_s[0] == exactly(0.5)


@pytest.mark.parametrize(
    ("overrides", "settings", "message"),
    [
        ({}, {"rank": 1}, "rank had no effect"),
        ({"devices__allocator": "fifo"}, {"rank": 1}, "rank had no effect"),
        ({"sharing__allocator": "edf"}, {"cpu_weight": 2}, "cpu_weight had no effect"),
        ({}, {"radio_weight": 2}, "radio_weight had no effect"),
        ({"radio__power": "1 W"}, {"power_w": 0.5}, "sets the energy alone"),
    ],
)
def test_what_has_no_effect_is_told_once(overrides, settings, message):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        tasks_of(one_server(time__slots=3, **overrides), 0, **settings)
    assert [message in str(warning.message) for warning in caught] == [True]


def test_a_comparison_tells_of_it_too():
    with pytest.warns(UserWarning, match="mine: The placements' rank") as caught:
        desim.compare(one_server(), {"mine": Sets(0, rank=1), "other": "random"}, 2, jobs=1)
    assert len(caught) == 1


@pytest.mark.filterwarnings("ignore:The placements' power_w")
def test_with_a_fixed_rate_power_sets_the_energy_alone():
    tasks = tasks_of(detour(radio__power="1 W"), 0, power_w=0.25)
    assert [tasks.uplink_s[0], tasks.energy_j[0]] == exactly([0.1, 0.025])


def test_a_placement_can_be_pickled_whole():
    placement = desim.Placement(1, start_s=2.0, device_hz=3, power_w=4, rank=[5])
    assert repr(pickle.loads(pickle.dumps(placement))) == repr(placement)
    assert "device_hz=3, power_w=4, cpu_weight=None" in repr(placement)
