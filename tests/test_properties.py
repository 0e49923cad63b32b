"""What must hold in every run, over random scenarios, outages and decisions."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import desim
from desim.scenario import bundled

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
ALLOCATORS = ["equal", "equal", "kkt", "priority", "fifo", "edf"]
SERVERS = list("abcdefghij")
STAGES = ["wait_s", "uplink_s", "wired_s", "compute_s", "return_s", "lost_s"]


class Erratic(desim.Scheduler):
    """Makes every kind of decision, and checks that it observes each task once."""

    def start(self, system, rng):
        self.rng, self.observed = rng, []
        self.decide_on_finish = rng.random() < 0.5

    def decide(self, tasks, system):
        servers = [*range(len(system.up))] * 4
        cloud = [desim.CLOUD] * bool(system.cloud_cpu_hz)
        server = self.rng.choice(
            [*servers, desim.ON_DEVICE, desim.DEFER, desim.REJECT, *cloud], len(tasks)
        )
        on_device, in_cloud = self.rng.choice([0, 0.25, 0.5], (2, len(tasks))) * tasks.splittable
        until_s = system.now_s + self.rng.choice([0, 0, 0.125, np.inf], len(tasks))
        return desim.Placement(server, on_device, in_cloud * bool(cloud), until_s)

    def observe(self, finished):
        self.observed += finished.task.tolist()


@st.composite
def scenarios(draw):
    def pick(*options):
        return draw(st.sampled_from(options))

    servers, switches = SERVERS[: draw(st.integers(1, 10))], pick([], ["x"], ["x", "y"])
    nodes = draw(st.permutations(servers + switches))
    pairs = [[a, b] for a in nodes for b in nodes if a < b]
    chain = [list(pair) for pair in pairwise(nodes)]
    links = pick(chain, chain, [])[:] + [pair for pair in pairs if draw(st.integers(0, 5)) == 0]
    homes = draw(st.lists(st.sampled_from(servers), min_size=1, max_size=6))
    topology = {
        "kind": "explicit",
        "servers": servers,
        "switches": switches,
        "links": links,
        "devices": {f"d{index}": home for index, home in enumerate(homes)},
    }
    subjects = [{"server": server} for server in servers] + [{"link": link} for link in links]
    moving = not draw(st.integers(0, 3))
    if moving:
        topology = {"kind": "grid", "servers": len(servers), "devices": len(homes)}
        subjects = [{"server": f"s{index}"} for index in range(len(servers))]
    often = {"mtbf": "2 s", "mttr": "0.25 s"}
    carry_over = draw(st.booleans())
    arrivals = [{"kind": "slotted", "per_device": count} for count in (1, 3, [0, 1])]
    # Round times, so that outages often coincide with each other and with the ends of transfers.
    outages = [
        {
            **pick(*subjects),
            "start": f"{draw(st.integers(0, 3)) + draw(st.integers(0, 12)) / 32} s",
            "duration": pick("0.03125 s", "0.5 s", "1 s", "100 s"),
        }
        for _ in range(draw(st.integers(0, 8)))
    ]
    return desim.Scenario.from_dict(
        {
            "seed": draw(st.integers(0, 99)),
            "time": {
                "slot": pick("1 s", "1 s", "0.125 s"),
                "slots": 5,
                "carry_over": carry_over,
                "decide": pick("on_arrival", "per_slot"),
            },
            "topology": topology,
            "devices": {"cpu": "1 GHz", "speed": "40 m/s" if moving else None},
            "servers": {"cpu": "4 GHz", "cpu_per_task": pick(None, "2 GHz", "1.5 GHz")},
            "cloud": pick(None, {"cpu": "8 GHz", "rate": "64 Mbit/s", "latency": "0.0625 s"}),
            "radio": {
                "bandwidth": "32 MHz",
                "channel": pick(None, "16 MHz"),
                "power": "1 W",
                "noise": "1 W",
                "gain": 15,
                "transfers_per_device": pick(1, "any"),
                "reattach_range": pick(None, "60 m") if moving else None,
            },
            "links": {
                "rate": "128 Mbit/s",
                "latency": pick("0 s", "0.03125 s"),
                "contention": draw(st.booleans()),
            },
            "sharing": {"mode": pick("dynamic", "reserved"), "allocator": pick(*ALLOCATORS)},
            "tasks": {
                "arrivals": pick(*arrivals, *[{"kind": "poisson", "rate": "2 /s"}] * carry_over),
                "size": pick("8 Mbit", ["1 Mbit", "12 Mbit"], {"choice": ["0 bit", "8 Mbit"]}),
                "cycles": pick(5e8, [1e8, 2e9], {"choice": [0, 1e9]}),
                "deadline": pick("0.25 s", "1 s", ["0.1 s", "3 s"]),
                "splittable": draw(st.booleans()),
                "drop_late": draw(st.booleans()),
            },
            "priorities": pick(None, {"mode": "static"}, {"delta": 9}, {"max_active": 2}),
            "interruptions": {
                "sensitivity": pick(0, 0.04, 0.1),
                "load": pick("backlog", "utilisation"),
                "duration_slots": pick(0, 1),
            },
            "outages": outages,
            "failures": pick(None, {"links": often}, {"servers": often, "links": often}),
        }
    )


def spans(events):
    """Each uplink, hop and computation, with the time of the part's next event as its end."""
    steps = events[events.task.notna() & ~events.kind.isin(["priority", "promotion", "demotion"])]
    steps = steps[steps.kind != "interruption"]
    # A reroute for a failure further on leaves the present transfer running.
    steps = steps[steps.kind != "reroute"]
    dropped_s = steps[steps.kind == "drop"].set_index("task").time_s
    end_s = steps.groupby(["task", "part"], observed=True).time_s.shift(-1)
    steps = steps.assign(end_s=end_s.fillna(steps.task.map(dropped_s)))
    return steps[steps.kind.isin(["uplink", "hop", "compute_start"])]


def check_outcomes(run, scheduler):
    tasks = run.tasks
    assert tasks.task.tolist() == sorted(scheduler.observed) == list(range(len(tasks)))
    assert (run.events.kind == "arrival").sum() == len(tasks)
    assert run.events.time_s.is_monotonic_increasing
    assert (tasks.delay_s.isna() == (tasks.outcome == "dropped")).all()
    done = tasks.dropna(subset="delay_s")
    tolerance = 1e-9 + 1e-14 * done.finish_s.to_numpy()
    assert (abs(done[STAGES].sum(axis=1) - done.delay_s) <= tolerance).all()
    assert (done[STAGES].min(axis=1) >= -tolerance).all()
    ends = (
        run.events[run.events.kind.isin(["compute_end", "delivery"])].groupby("task").time_s.max()
    )
    assert ends[done.task].tolist() == done.finish_s.tolist()


def check_nothing_uses_a_down_server(run):
    work = spans(run.events)
    assert work.end_s.notna().all()
    for node, changes in run.events[run.events.kind.isin(["interruption", "recovery"])].groupby(
        "node", observed=True
    ):
        assert (changes.kind[::2] == "interruption").all()
        assert (changes.kind[1::2] == "recovery").all()
        times = [*changes.time_s, np.inf]
        using = work[(work.node == node) | (work.to_node == node)]
        for down_s, up_s in zip(times[::2], times[1::2], strict=False):
            assert not ((using.time_s < up_s) & (using.end_s > down_s)).any()


def check_capacities(run):
    """Between any start and any end, the work done wholly in between must fit."""
    work = spans(run.events).merge(run.tasks, on="task")
    work = work[(work.fallbacks == 0) & (work.reroutes == 0) & (work.outcome != "dropped")]
    share = np.select(
        [work.part == "device", work.part == "cloud"],
        [work.on_device, work.in_cloud],
        1 - work.on_device - work.in_cloud,
    )
    work = work.assign(cycles=work.cycles * share)
    scenario = run.scenario
    for (kind, node, to_node), jobs in work.assign(
        node=work.node.astype(str).where(work.kind != "uplink", ""),
        to_node=work.to_node.astype(object).fillna(""),
    ).groupby(["kind", "node", "to_node"], observed=True):
        if kind == "compute_start":
            capacity = 8e9 if node == "cloud" else run.graph.nodes[node]["cpu_hz"]
            cap = scenario.servers.cpu_per_task if node in run.tasks.home.cat.categories else None
            amount, cap = jobs.cycles, cap.mean if cap else capacity
        elif kind == "uplink":
            amount, capacity, cap = jobs.bits, 128e6, 4 * (scenario.radio.channel or 32e6)
        else:
            cap = 64e6 if to_node == "cloud" else run.graph.edges[node, to_node]["rate_bps"]
            amount, capacity = jobs.bits, cap if scenario.links.contention else 1e30
        amount, start, end = amount.to_numpy(), jobs.time_s.to_numpy(), jobs.end_s.to_numpy()
        assert (amount / cap <= end - start + 1e-7).all()
        inside = (start >= start[:, None, None]) & (end <= end[None, :, None])
        assert (inside @ amount / capacity <= np.maximum(end - start[:, None], 0) + 1e-7).all()
    assert (run.servers.utilisation <= 1 + 1e-7).all()


def check_summary(run):
    tasks, servers, slots = run.tasks, run.servers, run.scenario.time.slots
    server_count = len(tasks.home.cat.categories) or len(run.scenario.topology.servers)
    expected = {
        "tasks": len(tasks),
        "dropped": (tasks.outcome == "dropped").sum(),
        "mean_delay_s": tasks.delay_s.mean(),
        "p50_delay_s": tasks.delay_s.quantile(0.5),
        "p95_delay_s": tasks.delay_s.quantile(0.95),
        "p99_delay_s": tasks.delay_s.quantile(0.99),
        "on_time_ratio": tasks.on_time.mean(),
        "slot_availability": 1
        - (~servers.up & (servers.slot < slots)).sum() / (slots * server_count),
        "mean_energy_j": tasks.energy_j.mean(),
        "mean_cost": tasks.cost.mean(),
        "interruptions": (run.events.kind == "interruption").sum(),
        "fallbacks": (run.events.kind == "fallback").sum(),
        "reroutes": (run.events.kind == "reroute").sum(),
    }
    assert {name: run.summary[name] for name in expected} == pytest.approx(expected, nan_ok=True)


def check_everything(scenario):
    scheduler = Erratic()
    run = desim.simulate(scenario, scheduler)
    check_outcomes(run, scheduler)
    check_nothing_uses_a_down_server(run)
    check_capacities(run)
    check_summary(run)
    pd.testing.assert_frame_equal(
        desim.simulate(scenario, Erratic(), trace="tasks").read("tasks"), run.read("tasks")
    )
    return run


@settings(max_examples=200)
@given(scenarios())
def test_random_scenarios(scenario):
    check_everything(scenario)


@pytest.mark.parametrize("name", bundled())
def test_each_bundled_scenario_runs_on_hundreds_of_seeds(name):
    brief = (
        {"time.slots": 3, "time.slot": "0.1 s"}
        if name in ("factory", "hall")
        else {"time.slots": 4}
    )
    scenario = desim.Scenario.load(name, brief | {"time.warmup_slots": 0})
    for seed in range(200):
        rule = ("greedy", "random", "earliest_finish")[seed % 3]
        run = desim.simulate(scenario, rule, seed=seed, trace="none")
        assert run.summary["dropped"] == 0


def test_hotspot_on_the_seed_where_a_hop_and_a_cpu_drew_one_ticket():
    assert desim.simulate("hotspot", "greedy", seed=98, trace="none").summary["tasks"] == 40_000


def line_of_four(**overrides):
    document = {
        "time": {"slots": 6},
        "topology": {
            "kind": "explicit",
            "servers": list("abcd"),
            "links": [["a", "b"], ["b", "c"], ["c", "d"]],
            "devices": 8,
        },
        "devices": {"cpu": "1 GHz"},
        "servers": {"cpu": "4 GHz"},
        "radio": {"bandwidth": "32 MHz", "power": "1 W", "noise": "1 W", "gain": 15},
        "links": {"rate": "128 Mbit/s"},
        "tasks": {
            "arrivals": {"kind": "slotted", "per_device": 1},
            "size": "8 Mbit",
            "cycles": 5e8,
            "deadline": "1 s",
        },
    }
    return desim.Scenario.from_dict(document).with_overrides(overrides)


def outages(servers, start_s):
    return [{"server": server, "start": f"{start_s} s", "duration": "100 s"} for server in servers]


def test_a_graph_cut_in_two():
    tasks = check_everything(line_of_four(outages=outages("b", 0))).tasks
    across = tasks[(tasks.home == "a") & tasks.server.isin(["c", "d"])]
    assert set(across.outcome) == {"unreachable"}


def test_every_server_down_at_once():
    run = check_everything(line_of_four(outages=outages("abcd", 1.125)))
    assert run.summary["slot_availability"] == pytest.approx(2 / 6)
    assert run.summary["availability"] == pytest.approx(1.125 / 6)
    assert run.summary["fallbacks"] > 0


def test_a_cascade_of_interruptions():
    scenario = line_of_four(**{"interruptions.sensitivity": 1})
    check_everything(scenario)
    run = desim.simulate(scenario, "local_edge")
    check_nothing_uses_a_down_server(run)
    assert run.events.query("kind == 'interruption'").time_s.tolist() == [0.125] * 4
    assert set(run.tasks.query("slot == 0").outcome) == {"fell_back"}


def test_a_run_without_tasks():
    assert check_everything(line_of_four(**{"tasks.arrivals.per_device": 0})).summary["tasks"] == 0


def test_tasks_of_no_size_and_no_work():
    tasks = check_everything(line_of_four(**{"tasks.size": "0 bit", "tasks.cycles": 0})).tasks
    assert (tasks.delay_s == tasks.wait_s)[tasks.outcome != "dropped"].all()


def test_a_clock_at_ten_million_seconds():
    late = {"time.slot": "2e6 s", "outages": outages("b", 1e7 + 0.15)}
    tasks = check_everything(line_of_four(**late)).tasks
    assert tasks.arrival_s.max() == 1e7
    local = desim.simulate(line_of_four(**{"time.slot": "2e6 s"}), "local_edge").tasks
    assert local.delay_s.tolist() == pytest.approx([0.125 + 0.25] * 48, abs=1e-8)
