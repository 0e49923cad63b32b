"""What a user states is used or refused, or else draws a warning."""

import re
import warnings

import pytest
from support import detour, load, replaying

import desim
from desim.engine.offered_load import OfferedLoad
from desim.engine.simulation import Simulation
from desim.scenario import bundled
from desim.trace.recorder import Sink

SLOTTED = {"kind": "slotted", "per_device": 1}


def built(scenario):
    return Simulation(scenario, 0, Sink("none"))


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("detour", {"tasks.run_on": ["edge", "cloud"]}, '"cloud" in tasks.run_on is unused'),
        ("hall", {"cloud": None, "classes.inspect.stages.infer.run_on": ["gpu", "Cloud"]}, "infer"),
        ("detour", {"tasks.columns.device": "Machine"}, "tasks.columns is unused"),
        ("detour", {"time.start": "06:00"}, "time.start is unused"),
        ("detour", {"radio.noise": "1 W"}, "radio.noise is unused"),
        ("cloud3x10", {"radio.frequency": "5 GHz"}, "radio.frequency is unused"),
        ("hex5x20", {"radio.rician_k": 9}, "radio.rician_k is unused"),
        ("hex5x20", {"radio.line_of_sight": "never"}, "radio.line_of_sight is unused"),
        ("detour", {"priorities": {"mode": "static", "eta": 0.1}}, "priorities.eta is unused"),
        ("factory", {"devices.pause": "1 s"}, "devices.pause is unused"),
        ("factory", {"tasks.deadline": "1 s", "tasks.cycles_per_bit": 9}, "tasks.deadline are"),
        ("hall", {"servers.cpu": "50 GHz"}, "servers.cpu is unused"),
        ("hall", {"devices.cpu": "5 GHz"}, "devices.cpu is unused"),
        ("factory", {"topology.servers": 1}, "failures.links is unused"),
    ],
)
def test_a_key_without_effect_draws_a_warning(name, changes, message):
    with pytest.warns(match=re.escape(message)):
        built(desim.Scenario.load(name, changes))


def test_a_fixed_rate_is_named_as_the_reason_for_each_key_of_the_channel():
    stated = {"noise": "1 W", "frequency": "5 GHz", "line_of_sight": "never", "rician_k": 9}
    keys = {f"radio.{key}": value for key, value in stated.items()}
    with pytest.warns(match=re.escape(f"{', '.join(keys)} are unused, since radio.rate replaces")):
        built(desim.Scenario.load("detour", keys))


@pytest.mark.parametrize("name", bundled())
def test_a_bundled_scenario_draws_none_even_with_its_defaults_spelt_out(name):
    with warnings.catch_warnings(action="error"):
        built(desim.Scenario.from_dict(load(name).to_dict()))


def test_arrivals_beside_a_log_draw_a_warning(tmp_path):
    scenario = replaying(tmp_path, "arrival_s\n0\n", classes={"scan": {"arrivals": SLOTTED}})
    with pytest.warns(match=r"classes\.scan\.arrivals is unused, since tasks\.file"):
        built(scenario)


def fleet(folder, log):
    return replaying(
        folder,
        log,
        topology__devices={"press": "a", "cam": "a", "saw": "a"},
        groups={"cameras": {"members": ["cam"]}},
        classes={"look": {"group": "cameras"}, "cut": {}},
    )


def test_a_log_without_devices_draws_them_from_each_class_group(tmp_path):
    rows = "".join(f"{99 - n},{'look' if n % 2 else 'cut'}\n" for n in range(60))
    tasks = desim.simulate(fleet(tmp_path, f"arrival_s,task_class\n{rows}")).tasks
    assert set(tasks.device[tasks.task_class == "look"]) == {"cam"}
    assert set(tasks.device[tasks.task_class == "cut"]) == {"press", "cam", "saw"}


def test_a_log_that_contradicts_a_group_or_the_scenario_says_so(tmp_path):
    scenario = fleet(tmp_path, "arrival_s,task_class,device,cycles\n0,look,saw,1e6\n")
    with pytest.warns(match=r"classes\.look\.group is unused.* saw is not in that group"):
        notes = OfferedLoad(scenario).notes
    assert "tasks.file has each task's cycles: the scenario's is unused" in notes


def test_a_speed_beside_a_timed_path_draws_a_warning(tmp_path):
    (path := tmp_path / "route.csv").write_text("x,y,time_s\n0,0,0\n9,0,5\n")
    with pytest.warns(match="speed and pause of groups.vehicle are unused"):
        built(load("factory", groups__vehicle__path=path))


def test_a_number_of_devices_beside_a_file_of_them_draws_a_warning(tmp_path):
    (servers := tmp_path / "servers.csv").write_text("id,x,y\na,0,0\n")
    (devices := tmp_path / "devices.csv").write_text("id,x,y\np,1,1\nq,2,2\n")
    sites = {"kind": "sites", "server_file": servers, "device_file": devices, "devices": 9}
    with pytest.warns(match=r"topology\.devices is unused, since its files list 2"):
        built(detour(topology=sites))


@pytest.mark.parametrize(
    ("schedulers", "options", "message"),
    [
        (["greedy"], {"training": {"steps": 9}}, "training is unused"),
        (["greedy"], {"overrides": {"seed": 7}}, "seed is unused"),
        ([{"scheduler": "greedy", "training": {"steps": 9}}], {}, "training of greedy is unused"),
    ],
)
def test_an_experiment_warns_of_what_it_cannot_use(schedulers, options, message):
    with pytest.warns(match=message):
        desim.compare(detour(), schedulers, seeds=1, jobs=1, **options)
