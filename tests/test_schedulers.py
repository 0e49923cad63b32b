"""The scheduler interface: what a plugin sees, what it may answer, and how it is found."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from support import Fixed, Script, Spy, command, detour, exactly, load

import desim
from desim.schedulers.greedy import Greedy


def test_looking_at_the_system_changes_nothing():
    scenario = load("hex5x20", time__slots=40, topology__servers=40, topology__devices=300)
    blind = desim.simulate(scenario, Spy(lambda tasks, system: None))
    curious = desim.simulate(
        scenario, Spy(lambda tasks, system: np.asarray(system.seconds_per_bit))
    )
    assert blind.summary["reroutes"] > 50
    pd.testing.assert_frame_equal(blind.events, curious.events)


def test_the_view_shows_what_is_placed_and_unfinished():
    seen = []

    class Home(desim.Scheduler):
        def decide(self, tasks, system):
            (task,) = tasks
            seen.append(
                (
                    system.now_s,
                    task.id,
                    task.uplink_bps,
                    system.active_tasks[0],
                    system.backlog_cycles[0],
                )
            )
            return desim.Placement([task.home])

    desim.simulate(detour(time={"slot": "0.1 s", "slots": 3}, tasks__cycles=4e8), Home())
    assert seen == [(0, 0, 80e6, 0, 0), (0.1, 1, 80e6, 1, 4e8), (0.2, 2, 80e6, 1, 4e8)]


def test_a_backlog_that_is_first_read_late_counts_what_is_already_there():
    seen = []

    class Late(Script):
        def decide(self, tasks, system):
            if system.slot >= 3:
                seen.append([system.active_tasks[0], system.backlog_cycles[0]])
                seen[-1].append(system.device_backlog_cycles[0])
            return super().decide(tasks, system)

    # The server's tasks end at 0.35 and 0.6 s, and the device's at 1.1 s.
    scenario = detour(
        time={"slot": "0.1 s", "slots": 5}, servers={"cpu": "4 GHz", "allocator": "fifo"}
    )
    desim.simulate(scenario, Late(0, desim.ON_DEVICE, 0, desim.REJECT, desim.REJECT))
    assert seen == [[2, 2e9, 1e9], [1, 1e9, 1e9]]


@pytest.mark.parametrize(
    "meddle",
    [
        lambda tasks, system: tasks.cycles.fill(0),
        lambda tasks, system: system.cpu_hz.fill(0),
        lambda tasks, system: system.up.fill(False),
        lambda tasks, system: system.hops[0].fill(0),
        lambda tasks, system: setattr(system, "cpu_hz", 0),
        lambda tasks, system: system.graph.remove_node("a"),
        lambda tasks, system: system.up[desim.ON_DEVICE],
    ],
)
def test_a_scheduler_cannot_change_the_system(meddle):
    with pytest.raises(
        desim.PluginError, match=r"read-only|no setter|not writable|Frozen|out of bounds"
    ):
        desim.simulate(detour(), Spy(meddle))


def test_observe_gets_the_tasks_table_before_the_next_decision():
    class Watcher(Fixed):
        def start(self, system, rng):
            self.rows = []

        def observe(self, finished):
            self.rows += list(finished)

        def decide(self, tasks, system):
            assert len(self.rows) == tasks.id[0]
            return super().decide(tasks, system)

    run = desim.simulate(load("hex5x20", time__slots=500), watcher := Watcher(0))
    observed = pd.DataFrame(watcher.rows).sort_values("task", ignore_index=True)
    expected = run.read("tasks").apply(
        lambda column: column.cat.codes if column.dtype == "category" else column
    )
    pd.testing.assert_frame_equal(observed, expected, check_dtype=False)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (
            ([0, 0, 0],),
            r"Fixed answered the batch with task 0.*shape \(3,\), but there are 2 tasks",
        ),
        (([0, 5],), r"Fixed: task 1 was given server 5. Use an index from 0 to 4"),
        ((np.array([0, -1]),), r"task 1 was given server -1"),
        (([0, np.nan],), r"task 1 was given server nan"),
        (([0, 0.5],), r"task 1 was given server 0.5"),
        ((np.array([True, False]),), r"server must be numbers"),
        ((["a", "b"],), r"server must be numbers"),
        ((None,), r"server must be numbers"),
        ((desim.CLOUD,), r"task 0 was sent to the cloud, but there is no \[cloud\]"),
        ((0, 0, 1), r"cloud fraction, but there is no \[cloud\]"),
        ((0, [0, 0.5]), r"task 1 was split, but it isn't splittable"),
        ((0, 1.5), r"on_device = 1.5 .* must lie in \[0, 1\]"),
        ((0, -0.1), r"must lie in \[0, 1\]"),
        ((0, 0.6, 0.6), r"and so must their sum"),
        ((0, np.nan), r"on_device = nan"),
    ],
)
def test_nonsense_names_the_scheduler_and_the_task(answer, message):
    with pytest.raises(desim.InputError, match=message):
        desim.simulate(detour(tasks__arrivals__per_device=2), Fixed(*answer))


def test_greedy_by_hand():
    # Equal tasks from a take the servers in order of distance, and none has room for two.
    scenario = detour(tasks__arrivals__per_device=6, tasks__cycles=3e9)
    servers = desim.simulate(scenario, "greedy").tasks.server
    assert servers.astype(object).fillna("device").tolist() == [*"abdce", "device"]


@pytest.mark.parametrize("devices", [1, 3, 90])
def test_greedy_agrees_with_its_definition(devices):
    class Checked(Greedy):
        def decide(self, tasks, system):
            backlog, expected = system.backlog_cycles, {}
            for task in sorted(tasks, key=lambda task: -task.cycles / task.deadline_s):
                servers = np.flatnonzero(system.reachable[task.home])
                ranked = sorted((backlog[s], system.hops[task.home, s], s) for s in servers)
                expected[task.id] = desim.ON_DEVICE
                if ranked and ranked[0][0] + task.cycles <= 2.5e9:
                    expected[task.id] = server = ranked[0][2]
                    backlog[server] += task.cycles
            placement = super().decide(tasks, system)
            assert placement.server == [expected[task] for task in tasks.id]
            return placement

    scenario = load(
        "hex5x20",
        time={"slot": "0.1 s", "slots": 300 // devices + 5},
        topology__servers=70,
        topology__devices=devices,
        servers__cpu_per_task="0.2 GHz",
        interruptions__sensitivity=0,
        failures={"servers": {"mtbf": "3 s", "mttr": "2 s"}},
    )
    assert desim.simulate(scenario, Checked()).tasks.server.nunique() > 30


def test_random_picks_evenly_among_what_it_can_reach():
    scenario = detour(
        [("b", 0, 1e4), ("e", 0, 1e4)],
        time={"slot": "2 s", "slots": 4000},
        cloud={"cpu": "9 GHz", "rate": "1 Gbit/s"},
    )
    tasks = desim.simulate(scenario, "random", trace="tasks").tasks
    shares = [
        (tasks.server == "a").mean(),
        (tasks.server == "d").mean(),
        tasks.on_device.mean(),
        tasks.in_cloud.mean(),
    ]
    assert shares == pytest.approx([0.25] * 4, abs=0.025)
    assert sum(shares) == exactly(1)


class Burner(desim.Scheduler):
    def start(self, system, rng):
        self.rng = rng

    def decide(self, tasks, system):
        self.rng.random(self.rng.integers(1000))
        return desim.Placement(np.where(system.up[tasks.home], tasks.home, desim.ON_DEVICE))


def test_one_seed_gives_every_scheduler_the_same_tasks_layout_and_failures():
    scenario = load("hex5x20", time__slots=600)
    home, burner, greedy = (
        desim.simulate(scenario, s, seed=3) for s in ("local_edge", Burner, "greedy")
    )
    pd.testing.assert_frame_equal(home.events, burner.events)
    drawn = ["slot", "device", "home", "size_bits", "cycles", "deadline_s"]
    pd.testing.assert_frame_equal(home.tasks[drawn], greedy.tasks[drawn])
    assert dict(home.graph.nodes) == dict(greedy.graph.nodes)
    shorter = desim.simulate(scenario.with_overrides({"time.slots": 100}), "greedy", seed=3)
    pd.testing.assert_frame_equal(shorter.tasks, greedy.tasks[:2000])


def test_a_slots_draw_of_u_does_not_depend_on_earlier_slots():
    class Late(desim.Scheduler):
        def decide(self, tasks, system):
            return desim.Placement(0 if system.slot >= 150 else desim.ON_DEVICE)

    scenario = detour(time__slots=300, interruptions={"sensitivity": 0.2, "duration_slots": 0})
    always, late = (
        desim.simulate(scenario, s).servers.query("interrupted").slot for s in (Fixed(0), Late)
    )
    assert late.tolist() == always[always >= 150].tolist()
    # The load is 0.2, so P = (e^4 - 1) / 100.
    assert len(always) / 300 == pytest.approx(np.expm1(4) / 100, abs=0.08)


def test_the_topologys_seed_pins_the_layout():
    first, second = (
        desim.simulate(load("hotspot", time__slots=1, topology__seed=7), "greedy", seed=s)
        for s in (1, 2)
    )
    assert dict(first.graph.nodes) == dict(second.graph.nodes)
    assert not first.tasks.size_bits.equals(second.tasks.size_bits)


def test_one_seed_gives_the_same_trace_in_every_process(tmp_path, monkeypatch):
    for name in ("1", "2"):
        monkeypatch.setenv("PYTHONHASHSEED", name)
        assert (
            command(
                "run", "hotspot", "--set", "time.slots=60", "--out", name, cwd=tmp_path
            ).returncode
            == 0
        )
    for table in ("tasks", "events", "servers"):
        assert (tmp_path / f"1/{table}.parquet").read_bytes() == (
            tmp_path / f"2/{table}.parquet"
        ).read_bytes()


def test_a_scheduler_that_exits_has_failed():
    with pytest.raises(desim.PluginError, match=r"(?s)decide\(\) at 0 s.*SystemExit: 0"):
        desim.simulate(detour(), Spy(lambda tasks, system: exit(0)))


def test_batches_and_finished_tasks_can_be_kept_as_copies():
    class Keeps(Fixed):
        def decide(self, tasks, system):
            self.batch = copy.deepcopy(tasks)
            np.testing.assert_equal(list(self.batch), list(tasks))
            return super().decide(tasks, system)

        def observe(self, finished):
            self.finished = copy.deepcopy(finished)

    desim.simulate(detour(), keeps := Keeps(0))
    batch, finished = pickle.loads(pickle.dumps((keeps.batch, keeps.finished)))
    assert (len(batch), pd.DataFrame(list(batch)).cycles[0]) == (1, 1e9)
    assert finished.delay_s.tolist() == exactly([0.3])
