"""`size`: its figures against closed forms, its search, and what it says."""

import json
import math

import numpy as np
import pandas as pd
import pytest
import tomli_w
from distributed import Client
from support import detour, load, one_server

import desim

STAR = {
    "scheduler": "earliest_finish",
    "time": {"slots": 300},
    "topology": {"kind": "explicit", "switches": ["core"], "devices": {"cam": "core"}},
    "server_types": {"rack": {"count": 1, "cpu": "10 GHz"}},
    "devices": {"cpu": "0 Hz"},
    "tasks": {
        "arrivals": {"kind": "periodic", "period": "1 s"},
        "size": "1 kB",
        "cycles": 1e8,
        "deadline": "100 ms",
    },
}
COUNT = "server_types.rack.count"


@pytest.fixture(autouse=True)
def short_runs(monkeypatch):
    monkeypatch.setattr("desim.sizing.designs._TASKS_IN_A_RUN", 300)
    monkeypatch.setattr("desim.sizing.cases._WORK_TO_SHARPEN", 0)


def star(**overrides):
    """A camera and some servers on one switch. A task takes 10 ms, and they never meet."""
    changes = {key.replace("__", "."): value for key, value in overrides.items()}
    return desim.Scenario.from_dict(STAR).with_overrides(changes)


def failing(mtbf, mttr, **overrides):
    return star(failures__servers={"mtbf": mtbf, "mttr": mttr}, **overrides)


def size(*arguments, **options):
    return desim.size(*arguments, **{"jobs": 1, "incident": 5} | options)


def mmc_late(cores, rate, deadline):
    """The share of an M/M/c queue's tasks that take longer than so many mean services."""
    queue = rate**cores / math.factorial(cores) / (1 - rate / cores)
    waits = queue / (queue + sum(rate**k / math.factorial(k) for k in range(cores)))
    spare = cores - rate
    both = (spare * math.exp(-deadline) - math.exp(-spare * deadline)) / (spare - 1)
    return (1 - waits) * math.exp(-deadline) + waits * both


def test_it_picks_the_cores_that_erlangs_formula_does_without_trying_all():
    scenario = one_server(
        time={"slot": "10 s", "slots": 50},
        servers={"cpu": "1 GHz", "cpu_per_task": "1 GHz", "allocator": "fifo"},
        tasks__arrivals={"kind": "poisson", "rate": "5.5 /s"},
        tasks__cycles={"exponential": 1e9},
        tasks__deadline="4 s",
        scheduler="local_edge",
    )
    cpus = [f"{cores} GHz" for cores in range(1, 13)]
    table = size(scenario, {"servers.cpu": cpus}, "on_time_ratio>=95%").set_index("servers.cpu")
    cores = next(c for c in range(6, 13) if mmc_late(c, 5.5, 4) <= 0.05)
    assert table.index[table.chosen].tolist() == [cores * 1e9]
    row = table.loc[cores * 1e9]
    assert row.on_time_ratio_low < 1 - mmc_late(cores, 5.5, 4) < row.on_time_ratio_high
    assert (row.bottleneck, row.utilisation) == ("CPU of a", pytest.approx(5.5 / cores, 0.05))
    assert set(table.verdict[: cores * 1e9][:-1]) == {"fails"}
    assert (table.simulated_tasks == 0).sum() >= 6


def test_rare_failures_count_by_their_probability():
    down = 4 / (30 * 24 + 4)
    table = size(failing("30 d", "4 h"), {COUNT: [1, 2]}, "on_time_ratio>=0.997")
    assert table.verdict.tolist() == ["fails", "meets"]
    assert table.on_time_ratio[0] == pytest.approx(1 - down, abs=1e-4)
    assert 1 - table.on_time_ratio[1] == pytest.approx(down**2, rel=0.3)
    assert table.worst_failure[0] == "server rack-0"


def test_the_moment_of_failing_counts():
    """A spare takes over, but too late for a task that was running, as one is for 0.9 s."""
    slow = {"tasks__cycles": 9e9, "tasks__deadline": "0.91 s", "failures__detection": "0.5 s"}
    scenario = failing("100 s", "10 ms", time__slots=2000, **slow).with_overrides({COUNT: 2})
    row = size(scenario, require="on_time_ratio>=0.985").iloc[0]
    assert 1 - row.on_time_ratio == pytest.approx(-math.expm1(-0.9 / 100), rel=0.3)


def test_a_backlog_counts_until_it_is_cleared():
    """Two servers get 1.5 s of work a second. With one down, it piles up as fast as it clears."""
    scenario = failing("2000 h", "10 h", tasks__cycles=1.5e10, tasks__deadline="4 s")
    row = size(scenario, {COUNT: [2], "servers.allocator": ["fifo"]}, "on_time_ratio>=0.9").iloc[0]
    assert 1 - row.on_time_ratio == pytest.approx(2 * 2 * 10 / 2010, rel=0.1)


def test_a_queue_that_grows_slowly_is_not_passed():
    """At 101% load, a run of 300 tasks ends with a wait of 3 s."""
    scenario = star(tasks__cycles=1.01e10, tasks__deadline="200 s", servers__allocator="fifo")
    assert size(scenario, require="on_time_ratio>=0.9").verdict[0] == "fails"


def test_shifts_are_weighed_by_their_tasks_and_their_cost_by_their_hours():
    """For 6 hours, each slot has two tasks, of which the second is late. For 12 it has one."""
    arrivals = {"kind": "slotted", "per_device": 1, "profile": {"06:00": 2, "12:00": 1, "00:00": 0}}
    scenario = star(
        tasks__arrivals=arrivals,
        tasks__deadline="15 ms",
        servers={"allocator": "fifo", "idle_power": "0 W", "busy_power": "100 kW", "price": 500},
        money={"price_per_kwh": 1},
        time__slots=20,
    )
    row = size(scenario, require=["on_time_ratio>=0.5", "p95_delay_s<=30ms"]).iloc[0]
    assert row.on_time_ratio == pytest.approx(18 / 24)
    assert row.p95_delay_s_low <= 0.02 <= row.p95_delay_s_high < 0.021
    assert row.yearly_kwh == pytest.approx(8760)  # a task a second, of 10 ms at 100 kW
    assert row.yearly_cost == pytest.approx(8760 + 500 / 5)
    assert row.utilisation == pytest.approx(0.02)


def test_any_one_loss_is_survived_but_for_those_that_cut_a_device_off(cli, tmp_path):
    (tmp_path / "star.toml").write_text(star(servers__price=1000, time__slots=20).to_toml())
    words = "size", "star.toml", "--vary", f"{COUNT}=3,1,2", "--require", "on_time_ratio>=90%"
    words += "--survive", "any-one", "--incident", 5, "--jobs", 1, "--out", "out"
    result = cli(*words)
    assert result.code == 0
    assert result.out.startswith("Choose 2 rack servers, at 400 a year.")
    assert "Without server rack-0, it gives 0% of tasks on time" in result.out
    again = json.loads(cli(*words, "--json").out)
    assert again["reused"] == again["runs"] > 0
    assert again["beyond_design"] == ["switch core", "link cam - core"]
    assert [row["verdict"] for row in again["designs"]] == ["undecided", "fails", "meets"]
    assert "Choose" in (tmp_path / "out/report.html").read_text("utf-8")


def test_designs_may_supply_the_plant_and_a_second_cable_is_then_no_longer_excused(tmp_path):
    plant = {k: v for k, v in star(time__slots=20).to_dict().items() if k != "topology"}
    (tmp_path / "plant.toml").write_text(tomli_w.dumps(plant | {"topology": {"kind": "sites"}}))
    (tmp_path / "nodes.csv").write_text(
        "id,kind,x,y\ncore,switch,0,0\nap,access point,9,0\nby,switch,5,5"
    )
    (tmp_path / "cams.csv").write_text("id,x,y\ncam,9,1")
    (tmp_path / "line.csv").write_text("from,to\nap,core\nby,core")
    (tmp_path / "ring.csv").write_text("from,to\nap,core\nby,core\nap,by")
    (tmp_path / "study.toml").write_text(
        f"""scenario = "plant.toml"
        require = "on_time_ratio >= 0.6"
        survive = "any-one"
        set = {{ "{COUNT}" = 2, radio.rate = "1 Gbit/s", topology.device_file = "cams.csv" }}
        designs.line.topology = {{ server_file = "nodes.csv", link_file = "line.csv" }}
        designs.ring.topology = {{ server_file = "nodes.csv", link_file = "ring.csv" }}"""
    )
    table = size(tmp_path / "study.toml").set_index("design")
    assert table.verdict.to_dict() == {"line": "fails", "ring": "meets"}
    assert table.worst_failure["line"] == "link ap - core"
    assert table.attrs["beyond_design"] == ["switch core", "access point ap"]


def test_the_headroom_is_the_load_at_which_the_worst_loss_fills_the_rest():
    """Tasks of 0.4 s come every second, so one server of the two takes 2.5 times that."""
    scenario = star(tasks__cycles=4e9, tasks__deadline="0.5 s", time__slots=10)
    options = {"survive": "any-one", "headroom": True}
    row = size(scenario, {COUNT: [2]}, "on_time_ratio>=0.8", **options).iloc[0]
    assert 2.5 / 1.05 <= 1 + row.headroom <= 2.5


def test_when_none_passes_it_names_the_closest_and_an_undecided_one_says_what_it_needs(
    cli, tmp_path
):
    (tmp_path / "star.toml").write_text(star(time__slots=4000).to_toml())
    words = "size", "star.toml", "--jobs", 1, "--vary", "server_types.rack.cpu=2GHz,4GHz"
    result = cli(*words, "--require", "p99_delay_s<=20ms")
    assert result.code == 3
    assert "The closest is server_types.rack.cpu = 4 GHz" in " ".join(result.out.split())
    result = cli(*words, "--require", "on_time_ratio>=0.9999", "--budget", 5000, "--json")
    # With no miss, n tasks show 99.99% once 50 ln(1 / risk) / n is 1e-4, at a risk of 1 in 1,200.
    needs = json.loads(result.out)["designs"][0]["needs"]
    assert result.code == 4
    assert 1 < needs / (50 * math.log(1200) / 1e-4) < 2


def test_dropping_tasks_or_emptying_batteries_is_no_way_to_pass():
    dropping = star(tasks__drop_late=True, tasks__cycles={"choice": [1e8, 1e10]}, time__slots=10)
    assert size(dropping, require="p95_delay_s<=1s").verdict[0] == "fails"
    drained = star(devices__battery="150 J", devices__idle_power="1 W")
    row = size(drained, require="on_time_ratio>=0.9").iloc[0]
    assert (row.verdict, row.battery_life_s) == ("fails", pytest.approx(150))


def test_other_figures_and_ones_own_can_be_required():
    metrics = {"slowest_s": lambda run: run.tasks.delay_s.max()}
    require = ["slowest_s<=20ms", "mean_delay_s<=5ms", "availability>=0.9", "dropped<=100"]
    row = size(failing("99 h", "1 h"), require=require[2:]).iloc[0]
    assert row.verdict == "meets"
    assert (row.availability, row.dropped) == pytest.approx((0.99, 3), rel=0.1)
    row = size(star(), require=require[:2], metrics=metrics).iloc[0]
    assert row.verdict == "fails"
    assert (row.slowest_s, row.mean_delay_s) == pytest.approx((0.01, 0.01), rel=0.02)


@pytest.mark.parametrize(
    ("require", "options", "message"),
    [
        ("on_time_ration>=0.9", {}, "Did you mean 'on_time_ratio'"),
        ("inspekt.on_time_ratio>=0.9", {}, "Did you mean 'inspect'"),
        ("inspect.availability>=0.9", {}, "isn't given by class"),
        ("on_time_ratio>=1", {}, "can show 100%"),
        ("on_time_ratio>=99.9", {}, "write 99.9%"),
        ("on_time_ratio<=0.9", {}, "write >="),
        ("p99_delay_s<=0ms", {}, "above 0"),
        ("p99_delay_s<=80kB", {}, "doesn't measure a time"),
        ("on_time_ratio", {}, "in quotes"),
        ([], {}, "It is missing"),
        (["dropped<=1", "dropped<=2"], {}, "twice"),
        ("availability>=0.9", {"survive": "any-one"}, "requirements on tasks"),
        ("dropped<=1", {"survive": "any-two"}, "any-one"),
        ("dropped<=1", {"seeds": 3}, "chooses its own runs"),
    ],
)
def test_what_cant_be_answered_is_refused_before_the_first_run(require, options, message, tmp_path):
    with pytest.raises(desim.InputError, match=message):
        size(load("hall"), None, require, out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_a_cluster_gives_the_same_findings(tmp_path):
    (log := tmp_path / "log.csv").write_text("arrival_s\n" + "\n".join(map(str, range(200))))
    scenario = failing("500 s", "20 s", tasks__arrivals=None, tasks__file=str(log), time={})
    question = scenario, {COUNT: [1, 2]}, "on_time_ratio>=0.7"
    settings = {"dashboard_address": None, "local_directory": str(tmp_path / "workers")}
    settings |= {"host": "127.0.0.1", "protocol": "tcp://"}
    with Client(processes=False, n_workers=1, **settings) as client:
        remote = size(*question, cluster=client)
    pd.testing.assert_frame_equal(remote, size(*question), check_exact=True)
    assert remote.chosen.tolist() == [True, False]


def test_a_plain_comparison_says_under_its_table_what_it_didnt_see(cli, tmp_path):
    (tmp_path / "rare.toml").write_text(failing("30 d", "4 h").to_toml())
    with pytest.warns(UserWarning, match="down 0.55% of the time"):
        result = cli("compare", "rare.toml", "--seeds", 2, "--jobs", 1)
    assert "leave out random failures" in result.out


def test_a_sweep_takes_named_designs():
    designs = {"slow": {"servers.cpu": "1 GHz"}, "fast": {"servers.cpu": "100 GHz"}}
    runs = desim.sweep(detour(), None, ["local_edge"], 1, designs=designs, jobs=1)
    assert runs.design.tolist() == ["slow", "fast"]
    assert np.diff(runs.mean_delay_s) < 0


def test_a_queue_that_grows_within_one_long_slot_is_not_passed():
    slow = {"tasks__cycles": 1.01e10, "tasks__deadline": "200 s", "servers__allocator": "fifo"}
    scenario = star(time={"slot": "300 s", "slots": 1}, **slow)
    row = size(scenario, require="on_time_ratio>=0.9", budget=1e4).iloc[0]
    assert row.verdict == "undecided"
    assert "its queues don't settle" in row.reason


def test_a_slower_device_is_tried_when_a_faster_one_empties_its_battery():
    """300 tasks of 1e8 cycles take 4.3 J at 1.2 GHz, and 27 J at 3 GHz."""
    scenario = star(scheduler="on_device", devices__battery="10 J")
    table = size(scenario, {"devices.cpu": ["1.2 GHz", "3 GHz", "4 GHz"]}, "on_time_ratio>=0.9")
    assert table.chosen.tolist() == [True, False, False]


@pytest.mark.parametrize("names", [["both", "alone"], ["alone", "both"]])
def test_a_requirement_on_a_class_holds_in_designs_with_and_without_other_classes(names):
    classes = {"alone": {"a": {}}, "both": {"a": {}, "b": {"deadline": "1 ms"}}}
    designs = {name: {"classes": classes[name]} for name in names}
    row = size(star(), require="a.on_time_ratio>=0.9", designs=designs).iloc[0]
    assert (row["a.on_time_ratio"], row.verdict) == (1, "meets")


def test_an_option_that_only_an_experiment_file_has_is_refused():
    with pytest.raises(desim.InputError, match=r"no option 'set'\. Use overrides"):
        size(star(), require="on_time_ratio>=0.9", set={"tasks.deadline": "1 ms"})


def test_a_loss_outlasts_the_deadlines_of_a_short_log_or_of_a_process(tmp_path):
    """The only server must not come back in time for the tasks that wait for it."""

    def submits(sim):
        yield sim.submit("cam", deadline_s=60)

    (log := tmp_path / "log.csv").write_text("arrival_s,deadline_s\n" + "0.5,60\n" * 40)
    short = star(time__slots=1, tasks__arrivals=None)
    for scenario in (short.with_overrides({"tasks.file": log}), short.with_processes([submits])):
        row = size(scenario, require="on_time_ratio>=0.5", survive="any-one").iloc[0]
        assert (row.verdict, row.on_time_ratio_in_worst_failure) == ("fails", 0)


def test_a_design_that_costs_exactly_the_limit_meets_it():
    scenario = failing("9 h", "1 h", server_types__rack__price=3500, time__slots=77)
    table = size(scenario, {COUNT: [3]}, "yearly_cost<=2100", budget=3e4)
    assert table.verdict[0] == "meets"
