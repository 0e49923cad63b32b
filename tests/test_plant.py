"""Fleets, factory radio, movement and random failures."""

import numpy as np
import pytest
from scipy import stats
from support import Fixed, detour, exactly, load, one_server

import desim
from desim import model


def test_groups_and_classes_have_their_own_hardware_and_tasks():
    scenario = detour(
        topology__devices=None,
        groups={"camera": {"count": 2, "cpu": "4 GHz"}, "sensor": {"count": 1}},
        classes={"camera": {"cycles": 2e9}, "ping": {"group": "sensor", "cycles_per_bit": 25}},
    )
    run = desim.simulate(scenario, "on_device")
    assert run.tasks[["device", "task_class", "delay_s"]].to_numpy().tolist() == [
        ["camera-0", "camera", 0.5],
        ["camera-1", "camera", 0.5],
        ["sensor-0", "ping", 0.2],
    ]
    assert {name: own["mean_delay_s"] for name, own in run.summary["classes"].items()} == {
        "camera": 0.5,
        "ping": 0.2,
    }


def arrivals(slots, devices=1, **settings):
    scenario = one_server(
        time__slots=slots, topology__devices=devices, tasks__arrivals=settings, tasks__cycles=0
    )
    return desim.simulate(scenario, "on_device", trace="tasks").tasks


def test_periodic_arrivals_keep_their_period_despite_jitter():
    times = arrivals(
        3000, kind="periodic", period="0.25 s", phase="0.1 s", jitter="0.1 s"
    ).arrival_s
    assert len(times) == 12_000
    assert stats.kstest(times - 0.1 - 0.25 * times.index, stats.uniform(0, 0.1).cdf).pvalue > 0.001


def test_poisson_gaps_are_exponential():
    gaps = (
        arrivals(3000, 2, kind="poisson", rate="2 /s").query("device == 'd1'").arrival_s.diff()[1:]
    )
    assert stats.kstest(gaps, stats.expon(scale=0.5).cdf).pvalue > 0.001


def test_bursts_have_the_mean_and_the_dispersion_of_an_interrupted_poisson_process():
    tasks = arrivals(40_000, kind="bursts", rate="4 /s", on="1 s", off="3 s")
    counts = np.bincount(tasks.slot // 50)
    assert counts.mean() == pytest.approx(50, rel=0.03)
    # Over long windows, variance / mean is 1 + 2 x rate x on x (off / (on + off))^2.
    assert counts.var() / counts.mean() == pytest.approx(1 + 2 * 4 * 1 * 0.75**2, rel=0.15)


@pytest.mark.parametrize(
    ("kind", "loss_db"),
    [("los", 78.71), ("sl", 87.21), ("dl", 90.13), ("sh", 82.36), ("dh", 81.72)],
)
def test_factory_path_loss_at_fifty_metres(kind, loss_db):
    assert model.path_loss_db(f"factory_{kind}", 50, 3.5e9) == pytest.approx(loss_db, abs=0.005)


def test_dense_clutter_loses_at_least_as_much_as_sparse():
    assert model.path_loss_db("factory_dl", 10, 1e9) == exactly(33 + 25.5)


def gains(devices, slots, **radio):
    """Each task's channel gain, worked back from the time of its uplink, and its distance."""
    basics = {"bandwidth": "1000 GHz", "channel": "1 MHz", "power": "1 W", "noise": "1e-12 W"}
    scenario = one_server(
        topology__devices=devices,
        time__slots=slots,
        radio=basics | radio,
        tasks__size="1 bit",
        tasks__cycles=0,
    )
    run = desim.simulate(scenario, "local_edge", trace="tasks")
    distance_m = run.tasks.device.astype(str).map(dict(run.graph.nodes(data="distance_m")))
    return (2 ** (1e-6 / run.tasks.uplink_s) - 1) * 1e-12, distance_m


@pytest.mark.parametrize(
    ("radio", "reference"),
    [
        ({"fading": "rayleigh"}, stats.expon()),
        ({"fading": "rician", "rician_k": "10 dB"}, stats.ncx2(2, 20, scale=1 / 22)),
    ],
)
def test_fading_has_a_mean_power_gain_of_one(radio, reference):
    fades = gains(100, 100, gain=1e-9, **radio)[0] / 1e-9
    assert fades.mean() == pytest.approx(1, abs=0.03)
    assert stats.kstest(fades, reference.cdf).pvalue > 0.001


def test_shadowing_is_normal_in_decibels_and_stays():
    gain, distance_m = gains(3000, 2, path_loss="factory_dl")
    shadow_db = -10 * np.log10(gain) - model.path_loss_db("factory_dl", distance_m, 3.5e9)
    assert stats.kstest(shadow_db[:3000], stats.norm(0, 7.2).cdf).pvalue > 0.001
    assert shadow_db[:3000].tolist() == pytest.approx(shadow_db[3000:].tolist(), abs=1e-4)


def corridor(outages=(), **overrides):
    """Servers at x = 25 m and 75 m, and one device."""
    topology = {"kind": "grid", "servers": 2, "width": "100 m", "length": "10 m", "devices": 1}
    return detour(outages, topology=topology, time__slots=14, **overrides)


def test_a_moving_device_is_handed_over(tmp_path):
    there_and_back = ["s0"] * 3 + ["s1"] * 5 + ["s0"] * 5 + ["s1"]
    waypoints = {"waypoints": [["0 m", "5 m"], ["100 m", "5 m"]], "speed": "20 m/s", "cpu": "1 GHz"}
    assert desim.simulate(corridor(devices=waypoints)).tasks.home.tolist() == there_and_back
    (tmp_path / "path.csv").write_text("time_s, x, y\n0, 0, 5\n\n10, 0, 5\n5, 100, 5\n15, 100, 5")
    assert (
        desim.simulate(corridor(devices__path=tmp_path / "path.csv")).tasks.home.tolist()
        == there_and_back
    )


def test_random_waypoints_visit_all_of_the_floor():
    scenario = corridor(devices__speed="5 m/s").with_overrides({"time.slots": 3000})
    homes = desim.simulate(scenario, trace="tasks").tasks.home
    assert 0.25 < (homes == "s0").mean() < 0.75
    assert 20 < (homes != homes.shift()).sum() < 600


@pytest.mark.parametrize(("range_m", "home"), [(60, "s1"), (40, "s0")])
def test_a_device_whose_server_is_down_attaches_to_the_next_in_range(range_m, home):
    parked = {"waypoints": [["25 m", "5 m"]], "speed": "1 m/s", "cpu": "1 GHz"}
    tasks = desim.simulate(
        corridor([("s0", 1.5, 2)], devices=parked, radio__reattach_range=f"{range_m} m")
    ).tasks
    assert tasks.home[:5].tolist() == ["s0", "s0", home, home, "s0"]
    assert tasks.delay_s[2] == exactly(0.3 if home == "s1" else 1)


def test_availability_under_random_failures():
    failures = {"servers": {"mtbf": "30 s", "mttr": "10 s"}}
    scenario = detour(
        failures=failures,
        time__slots=100_000,
        tasks__arrivals={"kind": "poisson", "rate": "1 /min"},
    )
    summary = desim.simulate(scenario, trace="none").summary
    assert summary["availability"] == pytest.approx(30 / 40, abs=0.008)
    assert summary["interruptions"] == pytest.approx(5 * 100_000 / 40, rel=0.03)


def test_links_fail_at_random_too():
    scenario = detour(failures={"links": {"mtbf": "9 s", "mttr": "3 s"}}, time__slots=3000)
    run = desim.simulate(scenario, Fixed("c"))
    outages = desim.views.outages(run)
    assert (outages.end_s - outages.start_s).sum() / (5 * 3000) == pytest.approx(3 / 12, abs=0.02)
    # Both ways from a to c are cut with a chance of (1 - 0.75^2) x (1 - 0.75^3).
    assert run.summary["unreachable"] / 3000 == pytest.approx(0.4375 * 0.578, abs=0.04)
    assert run.summary["availability"] == 1


@pytest.mark.parametrize("contended", [True, False])
@pytest.mark.parametrize(
    ("link", "start_s", "delay_s"),
    [
        ("ab", 0.12, 0.47),
        ("bc", 0.12, 0.55),
        ("cb", 0.17, 0.57),
        ("ab", 0.17, 0.4),
        ("bc", 0.05, 0.45),
    ],
)
def test_a_link_that_fails_follows_the_rerouting_rules(link, start_s, delay_s, contended):
    outages = [{"link": list(link), "start": f"{start_s} s", "duration": "5 s"}]
    scenario = load("detour", outages=outages, links__contention=contended)
    assert desim.simulate(scenario, Fixed("c")).tasks.delay_s[0] == exactly(delay_s)


@pytest.mark.parametrize("contended", [True, False])
def test_a_transfer_follows_the_cloud_links_changing_rate(contended):
    rates = []

    class Watcher(desim.Scheduler):
        def decide(self, tasks, system):
            rates.append(system.cloud_bps[0])
            return desim.Placement(desim.CLOUD if system.slot == 0 else desim.REJECT)

    cloud = {"cpu": "1 GHz", "rate": ["1 Mbit/s", "3 Mbit/s"], "rate_changes_every": "1 s"}
    # The fastest route would go by whichever server has drawn the best rate.
    links = {"contention": contended, "routing": "hops"}
    task = desim.simulate(detour(cloud=cloud, time__slots=10, links=links), Watcher).tasks.iloc[0]
    sent = np.interp([0.1, 0.1 + task.wired_s], range(11), np.cumsum([0, *rates]))
    assert len(set(rates)) == 10
    assert sent[1] - sent[0] == pytest.approx(8e6)
