"""A plugin's files are one module each within a run, fresh in the next, and all fingerprinted."""

import importlib
import os
import sys
from importlib.machinery import EXTENSION_SUFFIXES

import pytest
from support import Fixed, detour, exactly

import desim
from desim._plumbing.user_code import one_run
from desim.experiments.api import define
from desim.experiments.inputs import inputs_of
from desim.experiments.jobs import mirrored, perform
from desim.experiments.pickling import pickled
from desim.experiments.plan import Plan

# A task of detour takes 0.3 s on its home server, and 1 s on its device.
COUNTS = """
import desim
import tally

class Counts(desim.Scheduler):
    def decide(self, tasks, system):
        import late_tally
        type(self).seen = getattr(self, "seen", 0) + 1
        tally.SEEN.append(1), late_tally.SEEN.append(1)
        is_first = self.seen == len(tally.SEEN) == len(late_tally.SEEN) == 1
        return desim.Placement(0 if is_first else desim.ON_DEVICE)
"""
SHARES = """
import desim

STARTED = []

class Notes(desim.Allocator):
    def __init__(self):
        STARTED.append(1)

    def weight(self, claim):
        return 1

class Looks(desim.Scheduler):
    def decide(self, tasks, system):
        return desim.Placement(0 if STARTED else desim.ON_DEVICE)
"""
READS = """
import pathlib
import desim

class Reads(desim.Scheduler):
    def __init__(self, source):
        self.source = source

    def decide(self, tasks, system):
        path = pathlib.Path(self.source["files"][0])
        return desim.Placement(int((path / "server.txt" if path.is_dir() else path).read_text()))
"""


@pytest.fixture(autouse=True)
def write(tmp_path, monkeypatch):
    """Writes files into the working folder, from which the program can import them."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)

    def files(**texts):
        for name, text in texts.items():
            (path := tmp_path / f"{name.replace('__', '/')}.py").parent.mkdir(exist_ok=True)
            path.write_text(text)
        importlib.invalidate_caches()

    yield files
    for name, module in list(sys.modules.items()):
        if str(tmp_path) in str(vars(module).get("__file__")):
            del sys.modules[name]


@pytest.mark.parametrize("spec", ["rules.py:Counts", "rules:Counts", "pack.rules:Counts"])
def test_no_state_carries_from_run_to_run(write, spec):
    write(rules=COUNTS, pack__rules=COUNTS, tally="SEEN = []", late_tally="SEEN = []")
    importlib.import_module("pack.rules")
    assert desim.sweep(detour(), None, [spec], 3, jobs=1).mean_delay_s.tolist() == exactly(
        [0.3] * 3
    )


def test_each_run_has_its_own_copy_of_a_class():
    class Counts(desim.Scheduler):
        def decide(self, tasks, system):
            type(self).seen = getattr(self, "seen", 0) + 1
            return desim.Placement(0 if self.seen == 1 else desim.ON_DEVICE)

    assert desim.sweep(detour(), None, [Counts], 2, jobs=1).mean_delay_s.tolist() == exactly(
        [0.3] * 2
    )
    assert not hasattr(Counts, "seen")


@pytest.mark.parametrize("spec", ["both.py:Looks", "both:Looks", "other.py:Looks", "the class"])
def test_a_file_that_is_both_imported_and_named_is_one_module(write, spec):
    write(both=SHARES, other="from both import Looks")
    spec = importlib.import_module("both").Looks if spec == "the class" else spec
    scenario = detour(servers__allocator="both.py:Notes")
    assert desim.sweep(scenario, None, [spec], 1, jobs=1).mean_delay_s[0] == exactly(0.3)
    with one_run(spec):
        assert desim.simulate(scenario, spec).summary["mean_delay_s"] == exactly(0.3)


@pytest.mark.parametrize("named", ["data/server.txt", "data"])
def test_a_file_deep_in_an_option_counts(write, tmp_path, named):
    write(rules=READS, data__unused="")
    scenario = detour(scheduler_options__Reads={"source": {"files": [named]}})
    keys = []
    for server in ("0", None, "10"):
        if server:
            (tmp_path / "data/server.txt").write_text(server)
        plan = Plan(define(scenario, schedulers="rules.py:Reads"), tmp_path / "out")
        keys.append(plan.cells[0].key)
    assert keys[0] == keys[1] != keys[2]


def test_a_worker_reads_its_own_copy_of_such_a_file(write, tmp_path):
    write(rules=READS)
    (tmp_path / "server.txt").write_text("1")
    scenario = detour(scheduler_options__Reads={"source": {"files": ["server.txt"]}})
    plan = Plan(define(scenario, schedulers="rules.py:Reads"), tmp_path / "out")
    job = plan.job(plan.cells[0], 0)
    for path in set(job.files.values()):
        (copy := mirrored(tmp_path / "worker", path)).parent.mkdir(parents=True, exist_ok=True)
        os.rename(path, copy)
    assert perform(job, tmp_path / "worker").value["mean_delay_s"] == exactly(0.35)


def test_a_function_that_a_scenario_names_counts_with_its_compiled_helper(write, tmp_path):
    write(loops="import helper", helper="")
    (compiled := tmp_path / f"helper{EXTENSION_SUFFIXES[0]}").write_bytes(b"\0")
    found = inputs_of({"processes": ["loops.py:closed_loop", "helper:other"], "at": "06:00"}, {})
    assert set(found.files) == {tmp_path / "loops.py", tmp_path / "helper.py", compiled}
    assert found.modules == ["helper"]


def test_instances_that_differ_in_a_digest_are_not_taken_for_each_other():
    assert (
        pickled(Fixed("a" * 32), (), {})
        == pickled(Fixed("a" * 32), (), {})
        != pickled(Fixed("b" * 32), (), {})
    )


def test_a_plugin_that_exits_while_it_is_imported_has_failed(write, cli):
    write(rules="import sys\nsys.exit(0)")
    result = cli("run", "detour", "-s", "rules.py:Mine")
    assert result.code == 2
    assert "failed while it was imported" in result.err


def test_the_base_class_of_the_devices_allocator_counts(write, tmp_path):
    """The scenario names only the subclass, whose source has no import statement for its base."""
    base = "import desim\nclass Base(desim.Allocator):\n    pass\n"
    write(own="class Own(__import__('base').Base):\n    pass\n")
    keys = []
    for text in (base, f"{base}# changed\n"):
        write(base=text)
        scenario = detour(devices__allocator="own.py:Own")
        keys.append(Plan(define(scenario), tmp_path / "out").cells[0].key)
    assert keys[0] != keys[1]


def test_what_a_run_changes_in_its_options_does_not_reach_the_next():
    class Pops(desim.Scheduler):
        def __init__(self, servers):
            self.server = servers.pop()

        def decide(self, tasks, system):
            return desim.Placement(self.server)

    scenario = detour(scheduler_options__Pops={"servers": [1, 1, 0, 0]})
    assert desim.sweep(scenario, None, [Pops], 3, jobs=1).mean_delay_s.tolist() == exactly(
        [0.3] * 3
    )
