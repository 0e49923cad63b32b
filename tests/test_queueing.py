"""Queueing theory, and the reference figures of an independent calculation."""

import ciw
import numpy as np
import pytest
from support import load, one_server

import desim


def queue(rate, seconds, **overrides):
    arrivals = {"kind": "poisson", "rate": f"{rate} /s"}
    time = {"slot": "100 s", "slots": seconds // 100, "warmup_slots": 2}
    return one_server(tasks__arrivals=arrivals, time=time, **overrides)


def assert_mean_delay(scenario, expected_s):
    means = [
        desim.simulate(scenario, "local_edge", seed=seed, trace="none").summary["mean_delay_s"]
        for seed in range(10)
    ]
    standard_error = np.std(means, ddof=1) / np.sqrt(len(means))
    assert standard_error < 0.02 * expected_s
    assert abs(np.mean(means) - expected_s) < 3.5 * standard_error


@pytest.mark.parametrize(
    "cycles", [{"exponential": 1e9}, 1e9, [0, 2e9], {"lognormal": [1e9, 1.5e9]}], ids=str
)
def test_processor_sharing_depends_on_the_mean_work_alone(cycles):
    assert_mean_delay(queue(0.6, 20_000, tasks__cycles=cycles), 1 / (1 - 0.6))


@pytest.mark.parametrize("allocator", ["equal", "fifo"])
def test_a_capped_server_is_an_mmc_queue(allocator):
    servers = {"cpu": "25 GHz", "cpu_per_task": "5 GHz", "allocator": allocator}
    assert_mean_delay(queue(4, 3000, servers=servers, tasks__cycles={"exponential": 5e9}), 1.554)


def test_fifo_with_equal_work_is_an_md1_queue():
    assert_mean_delay(queue(0.6, 10_000, sharing__allocator="fifo"), 1 + 0.6 / (2 * (1 - 0.6)))


@pytest.mark.parametrize(("allocator", "node"), [("fifo", ciw.Node), ("equal", ciw.PSNode)])
def test_each_task_ends_when_it_does_in_ciw(allocator, node):
    servers = {"cpu": "3 GHz", "cpu_per_task": "1 GHz", "allocator": allocator}
    scenario = queue(2.5, 400, servers=servers, tasks__cycles={"exponential": 1e9})
    tasks = desim.simulate(scenario, "local_edge").tasks
    gaps = [*np.diff(tasks.arrival_s, prepend=0).tolist(), 1e9]
    network = ciw.create_network(
        arrival_distributions=[ciw.dists.Sequential(gaps)],
        service_distributions=[ciw.dists.Sequential((tasks.cycles / 1e9).tolist())],
        number_of_servers=[3 if allocator == "fifo" else float("inf")],
        ps_thresholds=[3],
    )
    peer = ciw.Simulation(network, node_class=node)
    peer.simulate_until_max_time(1e6)
    ends = [record.exit_date for record in sorted(peer.get_all_records())]
    assert tasks.finish_s.tolist() == pytest.approx(ends, abs=1e-6)


def mean_over_layouts(scenario, scheduler, seeds, *figures):
    runs = [desim.simulate(scenario, scheduler, seed=s, trace="none") for s in range(seeds)]
    return [np.mean([run.summary[figure] for run in runs]) for figure in figures]


@pytest.mark.parametrize(
    ("scheduler", "sensitivity", "delay_ms", "availability"),
    [
        ("on_device", 0.02, 812.5, 100),
        ("local_edge", 0, 273, 100),
        ("random", 0, 393, 100),
        ("greedy", 0, 292, 100),
        ("local_edge", 0.02, 396, 84.6),
        ("random", 0.02, 477, 87.3),
        ("greedy", 0.02, 404, 84.0),
        ("greedy", 0.04, 648, 50.9),
    ],
)
def test_the_rules_match_the_reference_on_hex5x20(scheduler, sensitivity, delay_ms, availability):
    scenario = load("hex5x20", time__slots=400, interruptions__sensitivity=sensitivity)
    delay_s, up = mean_over_layouts(scenario, scheduler, 40, "mean_delay_s", "slot_availability")
    assert delay_s * 1000 == pytest.approx(delay_ms, rel=0.03)
    assert up * 100 == pytest.approx(availability, abs=1.5)


@pytest.mark.parametrize(
    ("scheduler", "delay_s", "on_time", "energy_j"),
    [("on_device", 4.16, 0.55, 1520), ("random", 3.58, 0.62, 510), ("local_edge", 7.09, 0.03, 2)],
)
def test_the_rules_match_the_reference_on_cloud3x10(scheduler, delay_s, on_time, energy_j):
    figures = "mean_delay_s", "on_time_ratio", "mean_energy_j"
    ours = mean_over_layouts(load("cloud3x10", time__slots=5), scheduler, 300, *figures)
    assert ours == [
        pytest.approx(delay_s, rel=0.04),
        pytest.approx(on_time, abs=0.025),
        pytest.approx(energy_j, rel=0.05, abs=0.5),
    ]


@pytest.mark.parametrize(("rate", "overloaded"), [(0.9, False), (1.2, True)])
def test_a_run_says_whether_its_queues_grow_without_bound(rate, overloaded, recwarn):
    run = desim.simulate(queue(rate, 3000, tasks__cycles={"exponential": 1e9}), "local_edge")
    assert run.summary["overloaded"] is overloaded
    assert any(w.category is desim.OverloadWarning for w in recwarn) is overloaded
