"""The planner against the rules, and against every plan there is."""

import itertools

import numpy as np
import pytest
from support import load

import desim
from desim.api.pricing import PlanPrice
from desim.scenario import bundled


def means(scenario, scheduler, seeds):
    return desim.compare(scenario, [scheduler], seeds, jobs=1).iloc[0]


@pytest.mark.parametrize(
    ("name", "overrides", "ratio"),
    [
        ("hex5x20", {}, 0.945),
        ("hex5x20", {"interruptions__sensitivity": 0.04}, 0.865),
        ("hotspot", {}, 0.8),
    ],
)
def test_it_beats_greedy(name, overrides, ratio):
    scenario = load(name, time__slots=25 if name == "hotspot" else 250, **overrides)
    delays = desim.compare(scenario, ["greedy", "planner"], seeds=40, jobs=1).mean_delay_s
    assert delays["planner"] <= ratio * delays["greedy"]


@pytest.mark.filterwarnings("ignore:This run is too short")
def test_it_keeps_up_with_earliest_finish_on_hall():
    scenario = load("hall", time__slots=6, time__warmup_slots=1)
    own, rival = (desim.simulate(scenario, s).summary for s in ("planner", "earliest_finish"))
    assert own["mean_delay_s"] <= 1.02 * rival["mean_delay_s"]
    assert own["on_time_ratio"] >= 0.99


def test_it_splits_tasks_well():
    figures = means(load("cloud3x10", time__slots=1), "planner", 200)
    assert figures.mean_cost <= 0.69
    assert figures.on_time_ratio >= 0.985


def costs_by_formula(run, servers, fractions):
    """The mean cost of each plan under reserved shares, from the papers' equations alone."""
    tasks, graph, scenario = run.tasks, run.graph, run.scenario
    device, home = tasks.device.cat.codes.to_numpy(), tasks.home.cat.codes.to_numpy()
    bits, cycles = tasks.size_bits.to_numpy(), tasks.cycles.to_numpy()
    device_hz = np.array([graph.nodes[name]["cpu_hz"] for name in tasks.device])
    server_hz = np.array([graph.nodes[name]["cpu_hz"] for name in tasks.home.cat.categories])

    def seconds(work, place, capacity, by_work):
        weight = np.sqrt(work) if by_work else 1.0 * (work > 0)
        place = np.broadcast_to(place, work.shape)
        total = ((place[:, :, None] == place[:, None, :]) * weight[:, None, :]).sum(axis=2)
        return work * total / np.maximum(weight, 1e-30) / capacity

    kkt = scenario.sharing.allocator == "kkt"
    mine, edge, cloud = np.moveaxis(fractions, 2, 0)
    uplink = seconds(bits * (edge + cloud) / 4, home, 20e6, kkt)
    on_edge = bits * edge * (servers != home) / 50e6 + seconds(
        cycles * edge, servers, server_hz[servers], kkt
    )
    in_cloud = bits * cloud / 100e6 + seconds(cycles * cloud, 0, 8e9, kkt)
    delay = np.maximum(
        seconds(cycles * mine, device, device_hz, False), uplink + np.maximum(on_edge, in_cloud)
    )
    energy = 1e-28 * device_hz**2 * cycles * mine + uplink
    late, per_second, per_joule = scenario.objective.prices
    penalty = late * (delay > tasks.deadline_s.to_numpy()) * (1 + tasks.priority.to_numpy())
    return (penalty + per_second * delay + per_joule * energy).mean(axis=1)


def small(devices, **overrides):
    return load(
        "hex5x20",
        time__slots=1,
        topology={"kind": "hex", "servers": 3, "devices": devices},
        devices__cpu=["1 GHz", "2 GHz"],
        servers={"cpu": ["2 GHz", "8 GHz"]},
        cloud={"cpu": "8 GHz", "rate": "100 Mbit/s"},
        radio={"bandwidth": "20 MHz", "power": "1 W", "noise": "1 W", "gain": 15},
        links__rate="50 Mbit/s",
        interruptions=None,
        **overrides,
    )


WHOLE = [(0, 1, 0, 0), (0, 0, 0, 1), (0, 0, 1, 0), (1, 0, 1, 0), (2, 0, 1, 0)]
SPLITS = [
    (s, d / 5, (5 - d - c) / 5, c / 5) for s in range(3) for d in range(6) for c in range(6 - d)
]


@pytest.mark.parametrize(
    ("scenario", "options"),
    [(small(6), WHOLE), (small(3, tasks__splittable=True, sharing__allocator="kkt"), SPLITS)],
    ids=["whole", "split"],
)
def test_it_is_within_a_percent_of_the_best_plan(scenario, options):
    plans = np.array(list(itertools.product(options, repeat=scenario.topology.devices)))
    ratios = []
    for seed in range(12):
        run = desim.simulate(scenario, "planner", seed=seed)
        best = costs_by_formula(run, plans[..., 0].astype(int), plans[..., 1:]).min()
        ratios.append(run.summary["mean_cost"] / best)
    assert np.mean(ratios) < 1.01


def test_a_tasks_harm_is_what_the_others_gain_without_it():
    scenario = small(6, tasks__splittable=True, sharing__allocator="kkt")
    rng = np.random.default_rng(0)
    servers, fractions = rng.integers(3, size=6), rng.dirichlet([1, 1, 1], 6).T

    class Planned(desim.Scheduler):
        def __init__(self, absent=None):
            self.absent = absent

        def decide(self, tasks, system):
            self.harm = PlanPrice(tasks, system, servers, fractions).harm(np.arange(6), np.zeros(3))
            return desim.Placement(
                np.where(tasks.id == self.absent, desim.REJECT, servers), fractions[0], fractions[2]
            )

    together = desim.simulate(scenario, everyone := Planned()).tasks.cost
    gains = [
        (together - desim.simulate(scenario, Planned(n)).tasks.cost).drop(n).sum() for n in range(6)
    ]
    assert everyone.harm == pytest.approx(gains)


@pytest.mark.filterwarnings("ignore::desim.OverloadWarning", "ignore:This run is too short")
@pytest.mark.parametrize("scheduler", ["on_device", "local_edge", "random", "greedy", "planner"])
@pytest.mark.parametrize("name", [*bundled(), "everything"])
def test_every_rule_runs_on_every_scenario(name, scheduler):
    overrides = {}
    if name == "everything":
        cloud = {"cpu": "20 GHz", "rate": ["50 Mbit/s", "90 Mbit/s"], "rate_changes_every": "0.3 s"}
        name, overrides = (
            "hotspot",
            {"cloud": cloud, "tasks__splittable": True, "interruptions__sensitivity": 0.1},
        )
    run = desim.simulate(load(name, time__slots=4, time__warmup_slots=0, **overrides), scheduler)
    assert run.tasks.finish_s.notna().all()
    assert run.summary["unreachable"] == 0
