"""Nobody loses the compiled engine's speed without being told."""

import json
import os
from importlib.machinery import EXTENSION_SUFFIXES

from support import ROOT, command, detour

import desim
from desim.engine import compiled
from desim.engine.core import task

IS_COMPILED = not task.__file__.endswith(".py")


def test_the_version_and_the_record_say_which_engine_it_is(cli, tmp_path):
    desim.simulate(detour(), out=tmp_path / "run")
    engine = json.loads((tmp_path / "run/run.json").read_text())["engine"]
    assert engine == "compiled" if IS_COMPILED else "pip install ." in engine
    assert f"The engine is {engine}." in cli("--version").out


def test_one_line_follows_a_long_uncompiled_run(monkeypatch, recwarn):
    for name, value in {
        "_tasks_so_far": 0,
        "_has_warned": False,
        "_TASKS_IN_A_LONG_RUN": 3,
    }.items():
        monkeypatch.setattr(compiled, name, value)
    desim.simulate(detour())
    assert not recwarn
    for _ in range(2):
        desim.simulate(detour(time__slots=3))
    assert ["uncompiled" in str(w.message) for w in recwarn] == [True] * (not IS_COMPILED)


def test_python_in_the_checkout_says_that_it_hides_the_compiled_engine(tmp_path):
    (core := tmp_path / "site/desim/engine/core").mkdir(parents=True)
    (core / f"task{EXTENSION_SUFFIXES[0]}").touch()
    path = os.pathsep.join([str(tmp_path / "site"), os.environ.get("PYTHONPATH", "")])
    result = command(
        "run", "detour", "--trace=none", cwd=ROOT, env=os.environ | {"PYTHONPATH": path}
    )
    assert "Python was started in the checkout" in result.stderr


def test_compiled_plugins_keep_their_descriptions(cli):
    assert "Keeps every task on its device, " in cli("list").out
    assert desim.Placement.__doc__.startswith("Where each task runs.")
