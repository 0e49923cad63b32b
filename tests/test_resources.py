"""The figures of each resource, against cases worked by hand and queueing theory."""

import math

import pytest
from support import exactly, load, one_server
from test_plant_views import OLD_RUN, run_of

import desim
from desim import views

pytestmark = pytest.mark.filterwarnings("ignore:.*(never made|too short|slots cover)")


def resources(run):
    return views.resources(run).set_index("resource")


def test_the_worked_case_over_one_second():
    table = resources(run_of(("spare", 0.5, 0.2), (["ap", "core"], 0.9, 5)))
    assert table.kind.tolist() == [*["cpu"] * 3, *["link"] * 3, "cell", "switch"]
    busy = {
        "CPU of rack": 0.1,
        "CPU of spare": 0,
        "link ap - core": 0.08,
        "link core - rack": 0.008,
    }
    assert table.utilisation[list(busy)].tolist() == exactly(list(busy.values()))
    assert table.direction[["link ap - core", "cell of ap"]].tolist() == ["ap to core", "uplink"]
    assert table.mean_queue["cell of ap"] == exactly(0.1)
    assert math.isnan(table.utilisation["cell of ap"])
    assert table.down_s[table.outages > 0].to_dict() == {
        "CPU of spare": exactly(0.2),
        "link ap - core": exactly(0.1),
    }


@pytest.mark.parametrize("allocator", ["equal", "fifo"])
def test_queues_count_what_is_served_and_what_waits(allocator):
    three = {"kind": "slotted", "per_device": 3}
    scenario = one_server(tasks__arrivals=three, tasks__cycles=1e8, sharing__allocator=allocator)
    cpu = resources(desim.simulate(scenario, trace="none")).loc["CPU of a"]
    assert (cpu.visits, cpu.peak_queue, cpu.utilisation) == (3, 3, exactly(0.3))
    assert cpu.mean_queue == exactly({"equal": 3 * 0.3, "fifo": 0.1 + 0.2 + 0.3}[allocator])


def test_the_mean_queue_of_processor_sharing():
    poisson = {"kind": "poisson", "rate": "5 /s"}
    scenario = one_server(tasks__arrivals=poisson, tasks__cycles=1e8, time__slots=4000)
    cpu = resources(desim.simulate(scenario, trace="none")).loc["CPU of a"]
    assert (cpu.utilisation, cpu.mean_queue) == pytest.approx((0.5, 0.5 / (1 - 0.5)), rel=0.05)


def test_the_warm_up_is_left_out():
    run = run_of(("rack", 0.0, 1.5), time__slots=3, time__warmup_slots=1, links__contention=False)
    table = resources(run)
    assert table.visits[["CPU of rack", "CPU of spare"]].tolist() == [1, 1]
    assert table.loc["CPU of rack", ["outages", "down_s"]].tolist() == [0, exactly(0.5)]
    assert table.utilisation["link ap - core"] == exactly(2 * 0.08 / 2)


@pytest.mark.parametrize(
    ("battery", "charge", "life_s", "used"),
    [("100 J", "0 W", 100 / 2.02, 0.0202), ("100 J", "3 W", math.inf, 0), ("1 J", "0 W", 0.49, 1)],
)
def test_a_batterys_life(tmp_path, battery, charge, life_s, used):
    power = {"idle_power": "2 W", "battery": battery, "charge_power": charge}
    run_of(trace="none", **{f"devices__{key}": own for key, own in power.items()}).save(tmp_path)
    row = resources(desim.load(tmp_path)).loc["battery of agv"]
    assert (row.life_s, row.utilisation) == (exactly(life_s), exactly(used))


def test_energies_sum_to_the_total_and_a_saved_run_has_the_same_figures(tmp_path):
    run = desim.simulate(load("hall", time__slots=11), out=tmp_path)
    table = views.resources(run)
    assert table.energy_j.sum() == pytest.approx(run.summary["total_energy_j"])
    assert table.resource.is_unique
    assert table.equals(views.resources(desim.load(tmp_path)))


def test_a_released_run():
    table = resources(desim.load(OLD_RUN))
    assert table.utilisation["CPU of a"] == exactly(0.2)
    assert table.loc["CPU of b", ["outages", "down_s"]].tolist() == [1, exactly(0.88)]
