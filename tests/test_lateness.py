"""Causes of lateness, on cases that are built to have one cause each.

In `detour`, the uplink takes 0.1 s, a hop 0.05 s, a server 0.2 s and the device 1 s.
"""

import io
import pickle

import pandas as pd
import pytest
from support import Fixed, Script, detour, load
from test_plant_views import CAMERA, CLOUD, OLD_RUN, RESCHEDULING, FirstLive, plant

import desim
from desim import views
from desim.analysis.lateness import estimate, finding

pytestmark = pytest.mark.filterwarnings("ignore:.*(never made|too short|slots cover|grew|No route)")
THREE = {"kind": "slotted", "per_device": 3}
NOWHERE = "couldn't have been on time anywhere"
HELD_BACK = "was held back or rejected by the scheduler"
STAGES = {
    "tasks__cycles": None,
    "tasks__result_size": None,
    "tasks__stages": {
        "cut": {"cycles": 1e8, "output": "1 Mbit"},
        "note": {"after": ["cut"], "cycles": 1e6, "output": "1 kbit"},
        "judge": {"after": ["cut"], "cycles": 2e9, "output": "1 kbit"},
    },
}  # all on rack takes 0.4 s, and with `cut` on the device 0.326 s


def due(seconds, make=detour, *outages, **overrides):
    overrides |= {"tasks__deadline": f"{seconds} s"}
    return detour(outages, **overrides) if make is detour else make(*outages, **overrides)


def presses(count):
    return {"topology__devices": {f"press{n}": "a" for n in range(count)}}


class Deferring(desim.Scheduler):
    def decide(self, tasks, system):
        return desim.Placement(desim.DEFER, until_s=0.3) if not system.now_s else desim.Placement(0)


class Holding(desim.Scheduler):
    def decide(self, tasks, system):
        return desim.Placement(0, start_s=0.4)


class Thrifty(desim.Scheduler):
    def decide(self, tasks, system):
        return desim.Placement(desim.ON_DEVICE, device_hz=5e8)


class Racing(desim.Scheduler):
    def decide(self, tasks, system):
        return desim.Placement(2, backup=desim.ON_DEVICE)


DEVICE = Fixed(desim.ON_DEVICE)
SLOW_SPARE = {"server_types": {"old": {"count": 1, "at": ["core"], "cpu": "1 GHz"}}}
WAY_ROUND = {"topology__links": [["a", "b"], {"ends": ["a", "d"], "rate": "10 Mbit/s"}, ["d", "b"]]}
ONLY_B = {"tasks__run_on": ["b"], "topology__servers": ["a", "b", "d"]} | WAY_ROUND
LINK_DOWN = [{"link": ["a", "b"], "start": "0 s", "duration": "5 s"}]
CASES = {
    "too tight": (due(0.29), Fixed("a"), NOWHERE),
    "too tight, on its device": (due(0.29), DEVICE, NOWHERE),
    "too tight, and dropped": (due(0.29, tasks__drop_late=True), Fixed("a"), NOWHERE),
    "too tight, and an outage": (due(0.29, detour, ("a", 0.2)), Fixed("a"), NOWHERE),
    "too tight for its result": (due(0.3, plant), FirstLive, NOWHERE),
    "too tight where it may run": (due(0.35, tasks__run_on=["c"]), Fixed("c"), NOWHERE),
    "too tight for a pipeline": (due(0.32, plant, **STAGES), FirstLive, NOWHERE),
    "too tight for a dropped pipeline": (
        due(0.32, plant, tasks__drop_late=True, **STAGES),
        FirstLive,
        NOWHERE,
    ),
    "home down": (
        due(0.5, detour, ("a", 0)),
        "greedy",
        "had no way off its device while a was down",
    ),
    "home down, and chosen": (
        due(0.5, detour, ("a", 0)),
        Fixed("a"),
        "had no way off its device while a was down",
    ),
    "the link from its cell down": (
        due(0.5, plant, (["ap", "core"], 0, 5)),
        "earliest_finish",
        "had no way off its device while the link ap - core was down",
    ),
    "a camera's cable down": (
        due(0.5, plant, (["core", "cam"], 0, 5), devices__cpu="0 Hz", **CAMERA),
        "earliest_finish",
        "had no way off its device while the link cam - core was down",
    ),
    "a camera's switch back too late": (
        due(0.5, plant, ("core", 0, 0.45), devices__cpu="0 Hz", **CAMERA),
        "earliest_finish",
        "had no way to a place that would do while core was down",
    ),
    "only a slow server up": (
        due(0.5, plant, ("rack", 0, 5), ("spare", 0, 5), **SLOW_SPARE),
        FirstLive,
        "had no way to a place that would do while rack was down",
    ),
    "only a slow way round": (
        load("detour", tasks__deadline="0.5 s", outages=LINK_DOWN, **ONLY_B),
        Fixed("b"),
        "had no way to a place that would do while the link a - b was down",
    ),
    "a good way round, not taken": (
        due(0.5, detour, ("b", 0), tasks__run_on=["c", "device"]),
        DEVICE,
        "missed a better place that was free: c",
    ),
    "a fallback": (due(0.5, detour, ("c", 0.3)), Fixed("c"), "lost work to an outage of c"),
    "a reroute": (due(0.45, detour, ("b", 0.12)), Fixed("c"), "lost work to an outage of b"),
    "one of two outages": (
        due(0.5, detour, ("c", 0.3), ("e", 0.3)),
        Fixed("c"),
        "lost work to an outage of c",
    ),
    "a lost first copy": (due(0.5, detour, ("c", 0.3)), Racing, "lost work to an outage of c"),
    "rescheduled": (
        due(0.5, plant, ("rack", 0.25, 5), **RESCHEDULING),
        FirstLive,
        "lost work to an outage of rack",
    ),
    "dropped by a failure": (
        due(0.5, plant, ("rack", 0.25, 5), tasks__on_failure="drop"),
        FirstLive,
        "lost work to an outage of rack",
    ),
    "a result without a route": (
        due(0.5, plant, ("ap", 0.2, 5)),
        FirstLive,
        "lost work to an outage of ap",
    ),
    "a stage that runs again": (
        due(0.5, plant, ("rack", 0.3, 5), **STAGES, **RESCHEDULING),
        FirstLive,
        "lost work to an outage of rack",
    ),
    "an empty battery": (
        due(2, devices__battery="0.05 J"),
        DEVICE,
        "lost work to an outage of the battery of press",
    ),
    "a shared CPU": (due(0.5, **presses(3)), Fixed("a"), "waited for the CPU of a"),
    "a CPU's queue": (
        due(0.4, sharing__allocator="fifo", **presses(3)),
        Fixed("a"),
        "waited for the CPU of a",
    ),
    "dropped in a CPU's queue": (
        due(0.35, sharing__allocator="fifo", tasks__drop_late=True, **presses(4)),
        Fixed("a"),
        "waited for the CPU of a",
    ),
    "its device's CPU": (due(2, tasks__arrivals=THREE), DEVICE, "waited for the CPU of press"),
    "a link": (
        due(0.2, servers__cpu="1000 GHz", **presses(3)),
        Fixed("b"),
        "waited for the link a - b",
    ),
    "a cell": (
        due(
            0.15,
            radio={"bandwidth": "10 MHz", "power": "255 W", "noise": "1 W", "gain": 1},
            servers__cpu="1000 GHz",
            **presses(3),
        ),
        Fixed("a"),
        "waited for the cell of a",
    ),
    "a link on the way back": (
        due(
            0.15,
            plant,
            tasks__size="1 bit",
            tasks__cycles=1,
            tasks__result_size="4 Mbit",
            tasks__arrivals=THREE,
        ),
        FirstLive,
        "waited for the link ap - core",
    ),
    "a stage's CPU": (
        due(0.6, plant, tasks__arrivals=THREE, **STAGES),
        FirstLive,
        "waited for the CPU of rack",
    ),
    "the slowest part's CPU": (
        due(0.7, tasks__splittable=True, tasks__arrivals=THREE),
        Fixed("a", on_device=0.5),
        "waited for the CPU of press",
    ),
    "its device": (due(0.5), DEVICE, "missed a better place that was free: a"),
    "too far": (due(0.32), Fixed("c"), "missed a better place that was free: a"),
    "too far, and rerouted": (
        due(0.32, detour, ("b", 0.12)),
        Fixed("c"),
        "missed a better place that was free: a",
    ),
    "a clock turned down": (due(1.5), Thrifty, HELD_BACK),
    "not the cloud": (
        due(0.5, plant, servers__cpu="1 GHz", cloud=CLOUD),
        FirstLive,
        "missed a better place that was free: cloud",
    ),
    "not its device": (
        due(0.2, devices__cpu="10 GHz"),
        Fixed("a"),
        "missed a better place that was free: its device",
    ),
    "not split": (
        due(0.25, tasks__splittable=True),
        Fixed("a"),
        "missed a better place that was free",
    ),
    "a pipeline on its device": (
        due(0.5, plant, **STAGES),
        DEVICE,
        "missed a better place that was free",
    ),
    "the only fast place was full": (
        due(0.32, tasks__arrivals={"kind": "periodic", "period": "0.15 s", "phase": "0.8 s"}),
        Script(0, desim.ON_DEVICE),
        "ran in too slow a place while the CPU of a was busy",
    ),
    "deferred": (due(0.5), Deferring, HELD_BACK),
    "deferred for good": (due(0.5), Fixed(desim.DEFER), HELD_BACK),
    "rejected": (due(0.5), Fixed(desim.REJECT), HELD_BACK),
    "held at an idle CPU": (due(0.5), Holding, HELD_BACK),
}


@pytest.mark.parametrize("case", CASES)
def test_a_case_with_one_cause(case):
    scenario, scheduler, cause = CASES[case]
    run = desim.simulate(scenario, scheduler)
    tasks = run.tasks
    assert tasks.late_cause.notna().tolist() == (~tasks.on_time).tolist()
    assert views.lateness(run)[["cause", "tasks"]].to_numpy().tolist() == [
        [cause, (~tasks.on_time).sum()]
    ]


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        *((case, CASES[case][2]) for case in ("too tight", "a shared CPU", "a link", "its device")),
        ("a fallback", "lost work to an outage"),
        ("a CPU's queue", "waited for its turn"),
        ("home down", "had a cause that only the events table would tell"),
    ],
)
def test_without_events_a_cause_claims_no_more_than_is_known(case, cause):
    run = desim.simulate(*CASES[case][:2], trace="tasks")
    assert views.lateness(run).cause.tolist() == [cause]


def test_tasks_whose_home_was_down_are_found_and_tied_to_that_outage(tmp_path, cli):
    sets = ["--set", "time.slots=300", "--set", "time.warmup_slots=20"]
    printed = cli("run", "hex5x20", *sets, "--out", "run").out
    run = desim.load("run")
    tasks, causes, outages = run.tasks, views.lateness(run), views.outages(run)
    down = run.servers[~run.servers.up].rename(columns={"server": "home"})
    shut_in = tasks.merge(down[["slot", "home"]])
    late = shut_in[~shut_in.on_time]
    assert late.late_cause.tolist() == [
        f"had no way off its device while {home} was down" for home in late.home
    ]
    counts = [(own.slot >= 20).sum() for own in (late, tasks[~tasks.on_time])]
    assert [causes.tasks[causes.kind == "stranded"].sum(), causes.tasks.sum()] == counts
    assert printed.splitlines()[2].startswith(
        f"{counts[1]} of 5,600 tasks were late. {counts[0] / counts[1]:.0%} of them had no way off"
    )
    met = outages.explode("later_tasks").merge(tasks, left_on="later_tasks", right_on="task")
    assert set(shut_in.task) <= set(met.task[met.home.astype(str) == met.node.astype(str)])
    assert ((met.start_s <= met.arrival_s) & ~(met.end_s <= met.arrival_s)).all()
    assert outages.late.sum() == (~tasks.on_time).sum()
    by_cause = views.delay_breakdown(run, "late_cause").tasks
    assert by_cause[causes.cause].tolist() == causes.tasks.tolist()


def test_a_cpu_that_a_process_shrinks_keeps_its_cores():
    def shrink(sim):
        yield sim.env.timeout(0.9)
        sim.set_cpu("a", "2.5 GHz")

    scenario = due(0.45, servers__cpu_per_task="2.5 GHz")  # a core takes 0.4 s
    run = desim.simulate(scenario, DEVICE, processes=[shrink])
    assert run.tasks.late_cause.tolist() == [NOWHERE]


def test_a_sample_of_the_late_tasks_gives_counts_that_sum_to_all_of_them():
    scenario = due(0.5, detour, ("a", 0, 750), time__slots=3000)
    run = desim.simulate(scenario, DEVICE)  # a is down for a quarter of the run
    found = estimate(run, most_steps=6 * 600)
    counts = {own.kind: own.tasks for own in found.causes}
    assert (len(found.tasks), sum(counts.values())) == (600, 3000)
    assert counts["stranded"] == pytest.approx(750, abs=3 * 3000 * (0.25 * 0.75 / 600) ** 0.5)
    assert finding(run, found).startswith("3,000 of 3,000 tasks were late. About 7")


def test_an_outage_lists_those_that_met_it_later():
    run = desim.simulate(plant(("ap", 0.2, 5), ("spare", 0.1, 5)), FirstLive)
    table = views.outages(run).set_index("node")
    assert table.loc["ap", ["tasks", "later_tasks", "late"]].tolist() == [[], [0], 1]
    assert table.loc["spare", ["tasks", "later_tasks", "late"]].tolist() == [[], [], 0]


def test_a_released_run_has_causes_too(tmp_path):
    desim.load(OLD_RUN).save(tmp_path)
    assert views.lateness(desim.load(tmp_path)).empty
    tasks = pd.read_parquet(tmp_path / "tasks.parquet")  # it took 0.3 s on its home
    tasks.assign(deadline_s=0.25, on_time=False).to_parquet(tmp_path / "tasks.parquet")
    assert desim.load(tmp_path).tasks.late_cause.tolist() == [NOWHERE]


def test_the_causes_are_worked_out_only_when_they_are_read():
    run = desim.simulate(*CASES["a CPU's queue"][:2])
    late = run.tasks.sort_values("delay_s").query("not on_time").copy()[1:]
    late = late.merge(run.events.query("kind == 'arrival'")[["task", "time_s"]], "left")
    assert late.groupby("server", observed=True).delay_s.max().tolist() == pytest.approx([0.7])
    assert "late_tasks" not in vars(run)
    assert late.late_cause.tolist() == ["waited for the CPU of a"]


def assigned(tasks):
    tasks.loc[0, "late_cause"] = "mine"
    return tasks[::-1]


USES = [
    *(repr, assigned, pd.DataFrame.to_csv, pd.DataFrame.dropna, pd.DataFrame.drop_duplicates),
    lambda tasks: tasks.iloc[1],
    lambda tasks: tasks.late_cause.value_counts(dropna=False),
    lambda tasks: tasks[tasks.late_cause.str.contains("CPU", na=False)],
    lambda tasks: tasks[tasks.late_cause == tasks.late_cause[2]],
    lambda tasks: tasks.groupby("late_cause").delay_s.mean(),
    lambda tasks: tasks.groupby("device", observed=True).late_cause.first(),
    lambda tasks: tasks.sort_values("late_cause").reindex([2, 7]),
    lambda tasks: "it " + tasks.late_cause.fillna("was on time").astype("category").astype(str),
    lambda tasks: pd.concat([tasks, tasks.astype({"late_cause": "string"}), tasks]).describe(
        include="all"
    ),
    lambda tasks: pd.crosstab(tasks.device, tasks.late_cause),
    lambda tasks: tasks.late_cause.isin(["x"]) | tasks.late_cause.map(len, "ignore").isna(),
    lambda tasks: pd.read_parquet(io.BytesIO(tasks.to_parquet())),
    lambda tasks: pickle.loads(pickle.dumps(tasks)),
    lambda tasks: tasks.to_json() + str(tasks.to_dict("records")) + str(tasks.to_numpy()),
]


def test_the_column_behaves_as_any_column_of_text():
    run = desim.simulate(*CASES["a CPU's queue"][:2])
    causes = pd.array([None, *["waited for the CPU of a"] * 2], "string")
    plain = run.read("tasks").assign(late_cause=causes)
    for use in USES:
        ours, theirs = use(run.read("tasks", list(plain))), use(plain.copy())
        assert ours == theirs if isinstance(ours, str) else ours.equals(theirs)
    pd.testing.assert_frame_equal(run.tasks, plain)
