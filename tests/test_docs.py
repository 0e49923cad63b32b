"""The docs' examples and the examples folder run as they are written."""

import re
import runpy
import shlex
import sys
import tomllib

import matplotlib.pyplot as plt
import pytest
from browsers import installed
from matplotlib.colors import to_rgb
from real_plants import outage, vehicle
from support import ROOT, load

import desim

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_pages_examples_run(page, cli, tmp_path, monkeypatch):
    """A block whose first line is a comment with a file's name is that file.

    An `output` block quotes what the commands before it print.
    """
    monkeypatch.syspath_prepend(tmp_path)
    if page.stem != "README":  # starting workers takes longer than most examples do
        monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    namespace, printed = {"__name__": "__main__"}, ""
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S):
        if name := re.match(r"# (\w+\.\w+)\n", code):
            (tmp_path / name[1]).write_text(code, "utf-8")
            assert language != "toml" or tomllib.loads(code)
        elif language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        elif language == "toml":
            desim.simulate(
                load("hotspot", time__slots=2).with_overrides(tomllib.loads(code)), "greedy"
            )
        elif language == "output":
            assert " ".join(code.split()) in " ".join(printed.split())
        elif language == "sh":
            printed = ""
            for program, *arguments in map(shlex.split, code.splitlines()):
                result = cli(*arguments)
                assert (program, result.code) == ("desim", 0), result.err
                printed += result.out
    plt.close("all")
    for module in tmp_path.glob("*.py"):  # other tests have plugins of the same names
        sys.modules.pop(module.stem, None)
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def run_example(name, monkeypatch, tmp_path, *arguments):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [name, *arguments])
    runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")
    plt.close("all")


def test_the_tour_draws_its_picture(monkeypatch, tmp_path):
    run_example("trace_tour.py", monkeypatch, tmp_path)
    assert plt.imread(tmp_path / "tour.png").std() > 0.05


def test_the_readmes_picture_can_be_taken_again(monkeypatch, tmp_path):
    installed("chromium")
    run_example("readme_picture.py", monkeypatch, tmp_path)
    colours = plt.imread(tmp_path / "replay.png")[..., :3]
    is_rose = (abs(colours - to_rgb("#cc6677")) < 0.05).all(axis=-1)
    assert is_rose.mean() > 0.004  # two servers that are down, and the tasks that fell back


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"{page.name})" not in readme] == []


def test_an_outside_library_learns_on_the_environment(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr("atexit.register", lambda function: function)
    run_example("train_with_skrl.py", monkeypatch, tmp_path, "800")
    before_s, after_s = map(float, re.findall(r"([\d.]+) s ", capsys.readouterr().out))
    assert after_s < 0.85 * before_s


def test_maskable_ppo_learns_from_an_observation_of_its_own(monkeypatch, tmp_path, capsys):
    source = (ROOT / "examples/train_with_sb3.py").read_text()
    assert len(source.splitlines()) <= 25
    for full, brief in {"30_000": "2_048", "seeds=20": "seeds=2, jobs=1", ": 100": ": 4"}.items():
        assert full in source
        source = source.replace(full, brief)
    exec(source, namespace := {"__name__": "__main__"})
    delay_s = namespace["table"].mean_delay_s
    assert delay_s["ppo"] < 0.8 * delay_s["random"]


def test_the_example_with_backups_survives_the_loss_of_either_server():
    plugin = f"{ROOT}/examples/plugins/backups.py:AlwaysTwice"
    for server in "ab":
        run = desim.simulate(vehicle(outages=[outage(server, 0.2)]), plugin)
        # The copies share the 100 Mbit/s link until 0.2 s, and the last 3 Mbit take 0.03 s.
        assert run.tasks.delay_s[0] == pytest.approx(0.23 + 0.009 + 0.1 + 0.001)


@pytest.mark.parametrize("name", ["HomeUnlessBusy", "SoonestDone", "AvoidsFlakyServers"])
def test_the_example_plugins_beat_staying_on_the_device(name):
    allocator = f"{ROOT}/examples/plugins/allocators.py:ShortestFirst"
    scenario = load("hex5x20", time__slots=50, servers__allocator=allocator)
    assert (
        desim.simulate(scenario, f"{ROOT}/examples/plugins/schedulers.py:{name}").summary[
            "mean_delay_s"
        ]
        < 0.6
    )


def test_the_example_of_caching_gains_from_knowing_the_caches():
    example = runpy.run_path(str(ROOT / "examples/plugins/caching.py"))
    scenario = desim.Scenario.load("hotspot", example["SETTINGS"] | {"time.slots": 10})
    aware, blind = (
        desim.simulate(scenario, example["Caching"](knows_the_caches=knows)).summary["mean_delay_s"]
        for knows in (True, False)
    )
    assert aware < 0.8 * blind


def test_in_the_example_of_fifo_devices_local_tasks_end_just_in_time():
    example = runpy.run_path(str(ROOT / "examples/plugins/fifo_devices.py"))
    scenario = desim.Scenario.load("hotspot", example["SETTINGS"] | {"time.slots": 40})
    tasks = desim.simulate(scenario, example["JustInTime"]).tasks
    local = tasks[tasks.on_device == 1]
    assert 0.2 < len(local) / len(tasks) < 0.9
    assert local.on_time.all()
    assert local.delay_s.tolist() == pytest.approx(local.deadline_s.tolist())
