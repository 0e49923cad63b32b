"""The command line, and the package as it is installed."""

import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tomllib
import zipfile

import pytest
from support import ROOT, command, exactly

import desim

PLUGIN = """
import desim

class Fixed(desim.Scheduler):
    def __init__(self, server=0):
        self.server = server

    def decide(self, tasks, system):
        return desim.Placement(self.server // (2 - system.slot) * 2)
"""


def test_run_prints_a_table_and_never_reuses_a_folder(cli, tmp_path):
    results = [cli("run", "detour") for _ in range(2)]
    assert "300 ms" in results[0].out
    folders = {result.out.split("Saved in ")[1].strip() for result in results}
    assert [desim.load(folder).summary["tasks"] for folder in folders] == [1, 1]


def test_json_is_the_summary_alone_and_no_trace_saves_nothing(cli, tmp_path):
    result = cli(
        "run", "scenarios/detour.toml", "--json", "--trace", "none", "--set", "servers.cpu=10GHz"
    )
    assert json.loads(result.out)["mean_delay_s"] == exactly(0.2)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("spec", ["my_rules.py:Fixed", "my_rules:Fixed"])
def test_a_plugin_loads_with_its_options(tmp_path, spec):
    (tmp_path / "my_rules.py").write_text(PLUGIN)
    result = command(
        "run",
        "detour",
        "-s",
        spec,
        "--set",
        "scheduler_options.Fixed.server=2",
        "--json",
        cwd=tmp_path,
    )
    assert json.loads(result.stdout)["mean_delay_s"] == exactly(0.47)


def test_a_plugin_loads_from_an_entry_point(tmp_path):
    (tmp_path / "my_rules.py").write_text(PLUGIN)
    (info := tmp_path / "mine-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: mine\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[desim.schedulers]\nmine = my_rules:Fixed\n")
    assert "under mine" in command("run", "detour", "-s", "mine", cwd=tmp_path).stdout


def test_a_plugins_exception_shows_its_own_traceback_and_the_time(cli, tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN)
    result = cli("run", "detour", "-s", "mine.py:Fixed", "--set", "time.slots=5")
    assert result.code == 2
    assert "Scheduler Fixed raised an exception in decide() at 2 s" in result.err
    assert [line for line in result.err.splitlines() if "File" in line] == [
        '  File "mine.py", line 9, in decide'
    ]
    assert not list(tmp_path.glob("runs/*"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "detour", "-s", "gredy"], "Did you mean 'greedy'?"),
        (["run", "detour", "-s", "nowhere.py:Mine"], "there is no file nowhere.py"),
        (["run", "detour", "-s", "nowhere:Mine"], "no module 'nowhere'"),
        (
            ["run", "detour", "--set", "servers.cpu=5"],
            "detour.toml: servers.cpu = 5: The unit is missing",
        ),
        (["run", "detour", "--set", "servers.cpu"], "is not KEY=VALUE"),
        (["run", "nowhere.toml"], "There is no file nowhere.toml"),
        (
            ["check", "detour", "--set", "scheduler=nobody"],
            "scheduler: There is no scheduler 'nobody'",
        ),
        (["explain", ".", "0"], "holds no run"),
        (["train", "detour", "-s", "greedy"], "greedy doesn't learn"),
    ],
)
def test_bad_input_exits_with_2_and_a_message(cli, arguments, message):
    result = cli(*arguments)
    assert (result.code, result.out) == (2, "")
    assert message in result.err


@pytest.mark.parametrize("text", ["", "[]", '{"nodes": {"a": {}}, "links": []}'])
def test_a_damaged_layout_gets_a_remedy(cli, tmp_path, text):
    cli("run", "detour", "--out", "run")
    (tmp_path / "run/layout.json").write_text(text)
    result = cli("report", "run")
    assert (result.code, "layout.json is missing or damaged" in result.err) == (2, True)


def test_redirected_output_is_utf_8(cli, monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), "cp1252"))
    assert cli("check", "detour", "--set", 'topology.devices={"Łódź" = "a"}').code == 0
    sys.stdout.flush()
    assert tomllib.loads(written.getvalue().decode())["topology"]["devices"] == {"Łódź": "a"}


STOPS = """
import os, signal, time
import desim

class Stops(desim.Scheduler):
    def decide(self, tasks, system):
        {}
        time.sleep(600)
"""


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_a_terminated_run_leaves_nothing_behind(cli, tmp_path):
    (tmp_path / "mine.py").write_text(STOPS.format("signal.raise_signal(signal.SIGTERM)"))
    assert cli("run", "detour", "-s", "mine.py:Stops", "--out", "run").code == 143
    with pytest.raises(SystemExit):
        desim.simulate("detour", "mine.py:Stops", out="run")
    assert not (tmp_path / "run").exists()


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_workers_end_with_their_sweep_even_if_it_is_killed(tmp_path):
    (tmp_path / "mine.py").write_text(STOPS.format("os.kill(os.getppid(), signal.SIGKILL)"))
    # This returns once no process holds the pipes any longer.
    line = "compare detour -s mine.py:Stops --seeds 1 --jobs 2"
    assert command(*line.split(), cwd=tmp_path, timeout=300).returncode == -9


def test_check_prints_the_defaults_and_the_load(cli):
    result = cli("check", "detour", "--set", "tasks.cycles=52e9")
    assert tomllib.loads(result.out)["sharing"] == {"mode": "dynamic", "allocator": "equal"}
    assert "200.0%  All CPUs together" in result.out
    assert "grow without bound" in result.err


def test_list_names_everything(cli):
    names = {line.split()[0] for line in cli("list").out.splitlines() if line}
    assert {"greedy", "maa2c", "kkt", "hex", "sites", "hex5x20", "factory"} <= names


SLOW_TO_IMPORT = {"torch", "pandas", "matplotlib", "scipy", "pyarrow.compute", "pyarrow.dataset"}


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy", "pydantic"}),
        (["run", "detour"], SLOW_TO_IMPORT),
        (["run", "hex5x20", "--set", "time.slots=30"], SLOW_TO_IMPORT),
        (["run", "factory", "--set", "time.slots=11", "--set", "servers.cpu=6GHz"], SLOW_TO_IMPORT),
    ],
)
def test_commands_import_only_what_they_need(tmp_path, arguments, unwanted):
    result = command(*arguments, cwd=tmp_path, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert ("tasks were late" in result.stdout) == ("--set" in arguments)
    assert not unwanted & imported


def test_a_wheel_built_without_a_compiler_works_anywhere_and_installs_only_desim(tmp_path):
    source, site, home = (tmp_path / name for name in ("source", "site", "home"))
    shutil.copytree(
        ROOT,
        source,
        ignore=shutil.ignore_patterns(".*", "build", "runs", "*.egg-info", "__pycache__"),
    )
    no_compiler = os.environ | {"CC": "false", "DESIM_COMPILE": ""}
    build = "from setuptools.build_meta import *; build_wheel('dist'); build_sdist('dist')"
    subprocess.run(
        [sys.executable, "-c", build], cwd=source, env=no_compiler, check=True, capture_output=True
    )
    with tarfile.open(next(source.glob("dist/*.tar.gz"))) as sdist:
        packed = {name.partition("/")[2] for name in sdist.getnames()}
    assert {"tests/conftest.py", "tests/support.py", "tests/saved/run-1/run.json"} <= packed
    zipfile.ZipFile(next(source.glob("dist/*.whl"))).extractall(site)
    assert {path.name for path in site.iterdir()} == {
        "desim",
        f"desim-{desim.__version__}.dist-info",
    }
    for folder, into in {
        "desim": "",
        "schedulers": "schedulers",
        "topologies": "topologies",
        "scenarios": "scenarios",
    }.items():
        for path in filter(os.path.isfile, (source / folder).rglob("*")):
            assert (
                "__pycache__" in path.parts
                or (site / "desim" / into / path.relative_to(source / folder)).exists()
            )

    home.mkdir()
    (home / "schedulers.py").write_text("raise RuntimeError('not ours')")
    for folder in (home, source):
        result = command(
            "run",
            "hex5x20",
            "--set",
            "time.slots=5",
            cwd=folder,
            env=os.environ | {"PYTHONPATH": str(site)},
        )
        assert "hex5x20 under greedy" in result.stdout
