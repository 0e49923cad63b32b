"""Cases worked by hand. The uplink takes 0.1 s, a hop 0.05 s, a server 0.2 s and the device 1 s."""

import pytest
from support import Fixed, Script, detour, exactly, one_server

import desim

MODES = [
    pytest.param({"sharing__mode": mode, "links__contention": contended}, id=f"{mode}-{contended}")
    for mode in ("dynamic", "reserved")
    for contended in (True, False)
]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("target", "outages", "delay_s", "outcome", "lost_s"),
    [
        (desim.ON_DEVICE, [("a", 0.1)], 1.00, "completed", 0),
        ("a", [("b", 0.12)], 0.30, "completed", 0),
        ("c", [], 0.40, "completed", 0),
        ("c", [("c", 0.30)], 1.30, "fell_back", 0.30),
        ("c", [("b", 0.12)], 0.47, "rerouted", 0.02),
        ("c", [("b", 0.17)], 0.52, "rerouted", 0.02),
        ("c", [("b", 0.05)], 0.45, "rerouted", 0),
        ("c", [("b", 0.25)], 0.40, "completed", 0),
        ("c", [("d", 0), ("b", 0.12)], 1.12, "fell_back", 0.12),
        ("c", [("a", 0.05)], 1.05, "fell_back", 0.05),
        ("c", [("a", 0.12)], 1.12, "fell_back", 0.12),
        ("c", [("a", 0.17)], 0.40, "completed", 0),
        ("c", [("a", 0.16), ("b", 0.17)], 1.17, "fell_back", 0.17),
        ("c", [("a", 0.155, 0.005), ("b", 0.17)], 1.17, "fell_back", 0.17),
        ("c", [("c", 0)], 1.00, "unreachable", 0),
        ("c", [("a", 0)], 1.00, "unreachable", 0),
        ("c", [("b", 0), ("e", 0.12)], 1.12, "fell_back", 0.12),
        ("c", [("b", 0.02, 0.03)], 0.40, "rerouted", 0),
        # On the hop to d when e fails. By then b is back: a, d, a, b, c.
        ("c", [("b", 0, 0.11), ("e", 0.12)], 0.50, "rerouted", 0),
    ],
)
def test_one_task_meets_outages(mode, target, outages, delay_s, outcome, lost_s):
    task = desim.simulate(detour(outages, **mode), Fixed(target)).tasks.iloc[0]
    assert (task.delay_s, task.outcome, task.lost_s) == (exactly(delay_s), outcome, exactly(lost_s))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("outages", "delay_s", "hops"),
    [
        ([("c", 0.23)], 0.68, 7),  # from b, by way of a
        ([("b", 0.21, 0.01), ("c", 0.23)], 0.63, 6),  # from a, since b has lost the data
        ([("b", 0.05, 0.1), ("e", 0.22)], 0.62, 6),  # from d, which it passed on a detour
        ([("b", 0.17, 0.01), ("a", 0.23, 0.01), ("d", 0.26)], 1.26, 2),  # nobody has the data
    ],
)
def test_a_lost_hop_goes_on_from_a_server_that_has_stayed_up(mode, outages, delay_s, hops):
    links = [list(link) for link in ("ab", "bc", "cf", "ad", "de", "eg", "gf")]
    scenario = detour(outages, topology__servers=list("abcdefg"), topology__links=links, **mode)
    task = desim.simulate(scenario, Fixed("f")).tasks.iloc[0]
    assert (task.delay_s, task.hops) == (exactly(delay_s), hops)


def test_the_events_tell_the_story_of_a_reroute():
    events = desim.simulate(detour([("b", 0.17)], links__contention=False), Fixed("c")).events
    told = [(round(e.time_s, 9), e.kind, e.node) for e in events.itertuples()]
    assert told == [
        (0, "arrival", "press"),
        (0, "decision", "press"),
        (0, "uplink", "press"),
        (0.1, "hop", "a"),
        (0.15, "hop", "b"),
        (0.17, "interruption", "b"),
        (0.17, "reroute", "a"),
        (0.17, "hop", "a"),
        (0.22, "hop", "d"),
        (0.27, "hop", "e"),
        (0.32, "compute_start", "c"),
        (0.52, "compute_end", "c"),
    ]


@pytest.mark.parametrize("mode", MODES)
def test_latency_adds_to_each_hop(mode):
    run = desim.simulate(detour([("b", 0.155)], links__latency="10 ms", **mode), Fixed("c"))
    assert run.tasks.delay_s[0] == exactly(0.155 + 3 * 0.06 + 0.2 + 3 * 0.01)


@pytest.mark.parametrize(
    ("contended", "delay_s"), [(True, 0.1 + 0.1 + 0.4), (False, 0.1 + 0.05 + 0.4)]
)
def test_two_transfers_share_a_contended_link(contended, delay_s):
    scenario = detour(topology__devices={"press": "a", "saw": "a"}, links__contention=contended)
    assert desim.simulate(scenario, Fixed("b")).tasks.delay_s.tolist() == exactly([delay_s] * 2)


def test_a_thousand_equal_tasks_end_together():
    run = desim.simulate(one_server(tasks__arrivals__per_device=1000), "local_edge", trace="tasks")
    assert run.tasks.finish_s.tolist() == exactly([1000] * 1000)


def test_a_reserved_share_is_held_from_the_placement():
    # The far task's half is set aside while it travels, and isn't handed on when the near one ends.
    scenario = detour(topology__devices={"near": "a", "far": "c"}, sharing__mode="reserved")
    assert desim.simulate(scenario, Fixed("a")).tasks.delay_s.tolist() == exactly([0.5, 0.6])


def test_a_dynamic_share_follows_the_work_present():
    # Alone for 0.1 s, together for 0.2 s, and the far task alone for 0.1 s.
    scenario = detour(topology__devices={"near": "a", "far": "c"})
    assert desim.simulate(scenario, Fixed("a")).tasks.delay_s.tolist() == exactly([0.4, 0.5])


def test_the_shannon_rate_is_shared_within_a_cell():
    # The signal is 15 times the noise, so a hertz carries 4 bit/s. Four transfers get 5 MHz each.
    radio = {"bandwidth": "20 MHz", "channel": "10 MHz", "power": "1 W", "gain": 15e-12}
    for count, uplink_s in ((1, 0.2), (4, 0.4)):
        for noise in ("1e-12 W", "1e-19 W/Hz"):
            devices = {f"d{index}": "a" for index in range(count)}
            scenario = detour(radio=radio | {"noise": noise}, topology__devices=devices)
            assert desim.simulate(scenario).tasks.uplink_s.tolist() == exactly([uplink_s] * count)


@pytest.mark.parametrize(("carry_over", "arrivals", "ends"), [
    (False, [0, 1.5], [1.5, 3.0]),
    (True, [0, 1.0], [2.0, 3.0]),
])  # fmt: skip
def test_carry_over(carry_over, arrivals, ends):
    scenario = detour(time__slots=2, time__carry_over=carry_over, tasks__cycles=1.5e9)
    tasks = desim.simulate(scenario, "on_device").tasks
    assert (tasks.arrival_s.tolist(), tasks.finish_s.tolist()) == (exactly(arrivals), exactly(ends))


def test_an_interruption_lasts_the_rest_of_its_slot_and_its_duration():
    # At this sensitivity P is 1 for any load, so the server fails as each task reaches it.
    scenario = detour(time__slots=8, interruptions={"sensitivity": 10, "duration_slots": 2})
    run = desim.simulate(scenario, Fixed("a"))
    assert run.tasks.outcome.tolist() == ["fell_back", "unreachable", "unreachable"] * 2 + [
        "fell_back",
        "unreachable",
    ]
    assert run.events.query("kind == 'interruption'").time_s.tolist() == exactly([0.1, 3.1, 6.1])
    assert run.summary["slot_availability"] == exactly(1 - 5 / 40)


@pytest.mark.parametrize(("load", "expected"), [("backlog", 1 / 5), ("utilisation", 2 / 5)])
def test_the_two_measures_of_load(load, expected):
    scenario = detour(servers__cpu_per_task="2 GHz", interruptions__load=load)
    run = desim.simulate(scenario, Fixed("a"))
    assert run.servers.peak_load.tolist() == exactly([expected])
    assert run.servers.utilisation.tolist() == exactly([0.2])


def test_a_late_task_finishes_unless_late_tasks_are_dropped():
    soft = desim.simulate(detour(tasks__deadline="0.5 s"), "on_device").tasks.iloc[0]
    assert (soft.delay_s, soft.on_time, soft.outcome) == (exactly(1), False, "completed")
    run = desim.simulate(detour(tasks__deadline="0.5 s", tasks__drop_late=True), "on_device")
    hard = run.tasks.iloc[0]
    assert (hard.outcome, hard.on_time, hard.cost) == ("dropped", False, exactly(0.5 + 1))
    assert hard.energy_j == exactly(1e-28 * 1e18 * 0.5e9)
    assert run.summary["dropped"] == 1


def test_a_task_that_ends_at_its_deadline_is_on_time():
    scenario = detour(time__slots=50, time__slot="1.1 s", tasks__drop_late=True)
    assert desim.simulate(scenario, "on_device").tasks.on_time.all()


def test_dropping_a_task_frees_its_share():
    # Task 0 has 0.5 s of work left when task 1 comes, and is dropped 0.75 s later.
    scenario = detour(
        time__slots=2, tasks__cycles=1.5e9, tasks__deadline="1.75 s", tasks__drop_late=True
    )
    run = desim.simulate(scenario, "on_device")
    assert run.events.query("kind == 'drop'").time_s.tolist() == exactly([1.75, 2.75])
    assert run.tasks.energy_j.tolist() == exactly([0.1375, 0.1375])


class DeferUntil(desim.Scheduler):
    def __init__(self, time_s):
        self.time_s = time_s

    def decide(self, tasks, system):
        return desim.Placement(0 if system.now_s >= self.time_s else desim.DEFER)


@pytest.mark.parametrize("carry_over", [True, False])
def test_a_deferred_task_is_offered_again_until_its_deadline(carry_over):
    scenario = detour(tasks__deadline="3 s", time__carry_over=carry_over)
    placed = desim.simulate(scenario, DeferUntil(2)).tasks.iloc[0]
    assert (placed.wait_s, placed.delay_s) == (exactly(2), exactly(2.3))
    patient = scenario.with_overrides({"tasks.deadline": "1e9 s"})
    assert desim.simulate(patient, DeferUntil(3)).tasks.delay_s[0] == exactly(3.3)
    dropped = desim.simulate(scenario, DeferUntil(3))
    assert dropped.tasks.outcome[0] == "dropped"
    assert dropped.events.query("kind == 'drop'").time_s.tolist() == exactly([3])


def test_a_rejected_task_is_dropped_at_once():
    run = desim.simulate(detour(time__slots=2), Script(desim.REJECT, 0))
    assert run.tasks.outcome.tolist() == ["dropped", "completed"]
    assert run.summary["on_time_ratio"] == 0.5
    assert run.summary["mean_delay_s"] == exactly(0.3)
    assert run.summary["mean_cost"] == exactly((1 + 1 + 0.3) / 2)


def test_decisions_per_slot_make_tasks_wait_for_the_boundary():
    arrivals = {"kind": "poisson", "rate": "3 /s"}
    scenario = detour(time__slots=20, time__decide="per_slot", tasks__arrivals=arrivals)
    scenario = scenario.with_overrides({"tasks.cycles": 1e6})
    tasks = desim.simulate(scenario, "on_device").tasks
    assert (tasks.arrival_s + tasks.wait_s).tolist() == exactly((tasks.slot + 1).tolist())


def test_outages_count_in_slots_without_tasks():
    scenario = detour([("b", 2.5, 3)], time__slots=100, tasks__arrivals__per_device=0)
    run = desim.simulate(scenario)
    assert run.summary["slot_availability"] == exactly(1 - 3 / 500)
    assert run.servers[["slot", "up", "interrupted"]].to_numpy().tolist() == [
        [2, True, True],
        [3, False, False],
        [4, False, False],
        [5, False, False],
    ]


def test_availability_counts_the_time_that_is_down_between_slot_starts():
    outages = [{"server": "b", "start": f"{10 * n + 0.5} s", "duration": "9 s"} for n in (2, 5)]
    outages.append({"link": ["d", "e"], "start": "1 s", "duration": "1 h"})
    scenario = detour(time={"slot": "10 s", "slots": 10}).with_overrides({"outages": outages})
    summary = desim.simulate(scenario).summary
    assert summary["slot_availability"] == 1
    assert summary["availability"] == exactly(1 - 18 / 500)
    assert summary["link_availability"] == exactly(1 - 99 / 500)
    measured = desim.simulate(scenario.with_overrides({"time.warmup_slots": 4})).summary
    assert measured["availability"] == exactly(1 - 9 / 300)
