"""Power, batteries and money, in cases worked by hand."""

import pytest
from real_plants import CLOUD, outage, vehicle
from support import Fixed, Spy, exactly

import desim

ONCE = {"time__slots": 10, "tasks__arrivals": {"kind": "periodic", "period": "1 h", "phase": "0 s"}}
POWER = {"servers__idle_power": "100 W", "servers__busy_power": "300 W"}
X3550 = [f"{watts} W" for watts in (58.4, 98, 109, 118, 128, 140, 153, 170, 189, 205, 222)]
YEAR_S = 365 * 86_400


def energies(scenario, scheduler="local_edge"):
    run = desim.simulate(scenario, scheduler)
    table = desim.views.energy(run)
    assert table.energy_j.sum() == exactly(run.summary["total_energy_j"])
    return dict(zip(table.node, table.energy_j, strict=True)) | run.summary


def test_each_node_and_the_links_are_counted_once():
    others = {"switches__idle_power": "30 W", "access_points__idle_power": "10 W"}
    others |= {"devices__idle_power": "2 W", "links__energy_per_bit": "1 uJ/bit"}
    used = energies(vehicle(tasks__result_size="1 Mbit", **ONCE, **POWER, **others))
    assert [used[n] for n in ("a", "b", "core", "ap", "agv")] == exactly(
        [1020, 1000, 300, 100, 20.02]
    )
    parts = [used[f"{part}_energy_j"] for part in ("server", "network", "device", "total")]
    assert parts == exactly([2020, 400 + 2 * 9, 20.02, 2458.02])


@pytest.mark.parametrize(("share", "watts"), [(0.02, 66.32), (0.87, 200.2), (1, 222)])
def test_a_power_curve(share, watts):
    changes = {"servers__power_curve": X3550, "servers__cpu_per_task": f"{10 * share} GHz"}
    busy_s = 0.1 / share
    assert energies(vehicle(**ONCE, **changes))["a"] == exactly(
        watts * busy_s + 58.4 * (10 - busy_s)
    )


def test_work_that_is_thrown_away_is_paid_for_and_a_server_that_is_down_is_not():
    used = energies(vehicle(outages=[outage("a", 0.25, 2)], **ONCE, **POWER))
    assert (used["a"], used["agv"]) == exactly((800 + 0.061 * 200, 0.02 + 0.4))


def test_a_draining_server_draws_power_only_while_it_computes():
    scenario = vehicle(outages=[outage("a", 0.25, 2, drain=True)], **ONCE, **POWER)
    assert energies(scenario)["a"] == exactly(100 * 8.039 + 20)


def test_energy_leaves_out_the_warm_up_and_runs_until_the_last_task_ends():
    scenario = vehicle(time={"slots": 3, "warmup_slots": 1}, tasks__cycles=9e9, **POWER)
    # Each task computes from 0.189 s to 1.089 s after it arrives, and ends 1 ms later.
    assert energies(scenario)["a"] == exactly(100 * 2.09 + 200 * (0.089 + 1.8))


BATTERY = {"time__slots": 10, "devices__battery": "3.1 J", "devices__idle_power": "0.5 W"}


def test_a_battery_empties_in_the_middle_of_a_task():
    # Each second takes 0.5 J to idle and 0.4 J to compute. Then 0.4 J are left, at 1.3 W.
    with pytest.warns(match="6 tasks were never made"):
        run = desim.simulate(vehicle(**BATTERY), "on_device")
    (empty,) = run.events.query("kind == 'interruption'").itertuples()
    assert (empty.node, empty.cause, empty.time_s) == ("agv", "battery", exactly(3 + 0.4 / 1.3))
    assert run.tasks.outcome.tolist() == ["completed"] * 3 + ["dropped"]
    assert (run.summary["device_energy_j"], run.summary["empty_batteries"]) == (exactly(3.1), 1)


def test_a_battery_pays_for_sending_and_charges_until_it_is_full():
    levels_j = []
    changes = {"devices__charge_power": "0.51 W", "time__slots": 3}
    spy = Spy(lambda tasks, system: levels_j.append(system.battery_j[0]))
    desim.simulate(vehicle(**BATTERY | changes), spy)
    assert levels_j == exactly([3.1, 3.09, 3.08])
    levels_j.clear()
    desim.simulate(vehicle(**BATTERY | changes | {"devices__charge_power": "9 W"}), spy)
    assert levels_j == exactly([3.1] * 3)


def test_a_device_that_harvests_energy_goes_on_after_its_battery_was_empty():
    changes = {"devices__battery": "0.2 J", "devices__charge_power": "0.3 W", "time__slots": 2}
    run = desim.simulate(vehicle(**changes), "on_device")
    # It nets 0.5 W while it computes, and has 0.18 J again for the second task.
    assert run.events.query("kind == 'drop'").time_s.tolist() == exactly([0.4, 1.36])
    assert run.summary["unmade"] == 0


def test_the_yearly_cost():
    cloud = CLOUD | {"cpu_per_task": "2 GHz", "price_per_hour": 3.6, "price_per_gb": 0.1}
    prices = {"servers__price": 4000, "switches__price": 1500, "access_points__price": 500}
    money = {"years": 4, "price_per_kwh": 0.36, "currency": "EUR"}
    scenario = vehicle(
        cloud=cloud, money=money, tasks__result_size="1 MB", **ONCE, **POWER, **prices
    )
    in_ten_s = 2000.02 * 1e-7 + 0.5 * 0.001 + 0.002 * 0.1
    cost = energies(scenario, Fixed(desim.CLOUD))["yearly_cost"]
    assert cost == pytest.approx(2500 + in_ten_s * YEAR_S / 10, rel=1e-12)


@pytest.mark.parametrize(
    ("price", "fits"), [("4000 EUR", True), ("€4000", True), ("4000 USD", False)]
)
def test_a_files_prices_are_in_the_scenarios_currency(price, fits, tmp_path):
    (tmp_path / "nodes.csv").write_text(f"id,x,y,price\nrack,0,0,{price}\n", "utf-8")
    topology = {"kind": "sites", "server_file": tmp_path / "nodes.csv", "devices": 1}
    scenario = vehicle(topology=topology, money={"currency": "EUR", "years": 4})
    if fits:
        assert desim.simulate(scenario).summary["yearly_cost"] == 1000
    else:
        with pytest.raises(desim.InputError, match="The price of 'rack' is in USD"):
            desim.simulate(scenario)


def test_emptying_a_battery_wins_under_no_metric():
    # Computing empties it in the second task. Sending all 20 takes less, but servers take more.
    scenario = vehicle(time__slots=20, devices__battery="0.5 J", servers__busy_power="0.1 W")
    schedulers = ["on_device", "local_edge"]
    table = desim.compare(scenario, schedulers, seeds=2, jobs=1, metric="total_energy_j")
    assert table.total_energy_j.tolist() == exactly([0.5, 0.6])
    assert table.verdict.tolist() == ["drops more tasks", "best"]
