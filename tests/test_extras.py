"""What else a scheduler can see: tasks' values of a user's own, and where the devices are."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
from support import Spy, load, one_server, replaying

import desim

NAN = math.nan
CHAIN = {"a": {"cycles": 1e6}, "b": {"cycles": 1e6, "after": "a"}}


def extras_of(scenario, *names, **options):
    seen = {name: [] for name in names}

    def look(tasks, system):
        for name, values in seen.items():
            values += tasks.extra[name].tolist()

    desim.simulate(scenario, Spy(look), **options)
    return seen


def test_a_classes_keys_are_numbers_quantities_or_text():
    classes = {
        "weld": {"extra": {"Model": "seam", "image": "2 MB", "cold": np.int64(-5)}},
        "scan": {"extra": {"urgent": True, "model": "7B"}, "stages": CHAIN},
    }
    scenario = one_server(classes=classes, tasks__extra={"cold": 3})
    np.testing.assert_equal(
        extras_of(scenario, "MODEL", "image", "cold", "urgent"),
        {
            "MODEL": ["seam", "7B", "7B"],
            "image": [16e6, NAN, NAN],
            "cold": [-5, 3, 3],
            "urgent": [NAN, 1, 1],
        },
    )
    assert desim.Scenario.from_dict(scenario.to_dict()).to_toml() == scenario.to_toml()


def test_drawn_values_have_streams_of_their_own():
    plain = load("hotspot", time__slots=30)
    one = plain.with_overrides({"tasks.extra.delay": ["1 ms", "3 ms"]})
    two = one.with_overrides({"tasks.extra.app": {"choice": ["x", "y", "y", "y"]}})
    seen = extras_of(two, "delay", "app")
    assert seen["delay"] == extras_of(one, "delay")["delay"]
    assert np.mean(seen["delay"]) == pytest.approx(0.002, rel=0.03)
    assert seen["app"].count("x") / 1200 == pytest.approx(0.25, abs=0.04)
    assert desim.simulate(two, "random").tasks.equals(desim.simulate(plain, "random").tasks)


LOG = """arrival_s;Service Name;score;image;done;serial;view
2;weld;0,5;2 MB;TRUE;12345678901234567890;3d
0; scan ;NA;300 kB;false;12345678901234567891;2d
1;;-1,5;;true;12345678901234567892;
"""


def test_a_logs_other_columns_follow_their_rows(tmp_path):
    scenario = replaying(tmp_path, LOG, tasks__extra={"image": "1 bit"})
    np.testing.assert_equal(
        extras_of(scenario, "service_name", "score", "image", "done", "serial", "view"),
        {
            "service_name": ["scan", "", "weld"],
            "score": [NAN, -1.5, 0.5],
            "image": [2.4e6, 1, 16e6],
            "done": [0, 1, 1],
            "view": ["2d", "", "3d"],
            "serial": [f"1234567890123456789{last}" for last in "120"],
        },
    )


def test_a_column_is_parsed_only_if_it_is_read(tmp_path):
    scenario = replaying(tmp_path, 'arrival_s,app,unclear\n0,x,"1,000"\n')
    copies = []
    desim.simulate(scenario, Spy(lambda tasks, _: copies.append(pickle.loads(pickle.dumps(tasks)))))
    assert copies[0].extra == {"app": ["x"]}
    with pytest.raises(desim.InputError, match=r"line 2, column unclear.*thousands or decimals"):
        extras_of(scenario, "unclear")


def test_a_parquet_file_keeps_its_types(tmp_path):
    table = {"arrival_s": [0, 1], "n": [3, None], "wait": pd.to_timedelta([5, 7], "ms")}
    pd.DataFrame(table | {"ok": [True, False]}).to_parquet(tmp_path / "log.parquet")
    scenario = one_server(time={}, tasks__file=str(tmp_path / "log.parquet"))
    expected = {"n": [3, NAN], "wait": [0.005, 0.007], "ok": [1, 0]}
    np.testing.assert_equal(extras_of(scenario, *expected), expected)


def test_each_stage_of_a_log_has_its_own_row(tmp_path):
    log = "arrival_s,task,depends_on,app\n0.5,b,a,second\n9,c,,alone\n0,a,,first\n"
    assert extras_of(replaying(tmp_path, log), "app") == {"app": ["first", "second", "alone"]}


def test_submitted_tasks_draw_theirs_or_are_given_them():
    def process(sim):
        yield sim.submit("press")
        yield sim.submit("press", extra={"App": 7, "heat": "2 kJ"})

    seen = []
    scenario = one_server(tasks__arrivals=None, time__slots=5, tasks__extra={"app": "x"})
    desim.simulate(
        scenario, Spy(lambda tasks, _: seen.append({**tasks.extra})), processes=[process]
    )
    assert seen == [{"app": ["x"]}, {"app": ["7"], "heat": [2000]}]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"tasks__extra": {"app": ["x", "y"]}}, "tasks.extra.app .* write { choice"),
        ({"tasks__extra": {"app": {"gauss": [1, 2]}}}, "no distribution 'gauss'"),
        ({"tasks__extra": {"app": 1, "App": 2}}, "differ only in letter case"),
        ({"tasks__extra": {"apps": 1}}, "no extra 'app'. Did you mean"),
        ({}, "no extra 'app'. Add it to tasks.extra"),
        (
            {"classes": {"a": {"extra": {"app": 1}}, "b": {"extra": {"app": "x"}}}},
            "classes.b.extra: app is text here and a number for other tasks",
        ),
    ],
)
def test_faults_are_named(overrides, message):
    with pytest.raises(desim.DesimError, match=message):
        extras_of(one_server(**overrides), "app")


def test_devices_are_seen_where_they_are_and_looking_changes_nothing():
    def mover(sim):
        yield sim.env.timeout(2)
        sim.move("robot-0", 7, 8)

    def look(tasks, system):
        points.extend(system.device_pos[tasks.device].tolist())
        system.device_pos[:] = 0

    scenario, points = load("factory", time={"slots": 5}), []
    runs = [desim.simulate(scenario, Spy(own), processes=[mover]) for own in (look, lambda *_: 0)]
    tasks = runs[0].tasks
    assert tasks.equals(runs[1].tasks)
    assert points == tasks[["x_m", "y_m"]].to_numpy().tolist()
    assert [7, 8] in points
    assert tasks[tasks.device == "vehicle-0"].x_m.nunique() > 10


def test_a_patrol_is_seen_between_its_tasks():
    def watcher(sim):
        for _ in range(2):
            yield sim.env.timeout(1.5)
            points.append(sim.system.device_pos[0].tolist())

    way = {"waypoints": [["0 m", "0 m"], ["0 m", "4 m"]], "speed": "2 m/s", "cpu": "1 GHz"}
    scenario, points = load("hotspot", time__slots=4, topology__devices=1, devices=way), []
    desim.simulate(scenario, processes=[watcher])
    np.testing.assert_allclose(points, [[0, 3], [0, 2]])


def test_without_positions_devices_are_nowhere():
    seen = []
    desim.simulate(one_server(), Spy(lambda _, system: seen.append(system.device_pos)))
    np.testing.assert_equal(seen, [[[NAN, NAN]]])
