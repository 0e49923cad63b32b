"""Allocators that a program passes as classes or instances."""

import json
import threading

import pytest
from support import Fixed, Spy, exactly, one_server

import desim


class Power(desim.Allocator):
    def __init__(self, exponent=1.0):
        self.exponent = exponent
        self.asked = []

    def weight(self, claim):
        self.asked.append(claim.task)
        return (claim.work / 1e9) ** self.exponent


def two_tasks(**overrides):
    """Of 1e9 and 3e9 cycles, on a server of 1 GHz."""
    return one_server(classes={"a": {"cycles": 1e9}, "b": {"cycles": 3e9}}, **overrides)


def first_end_s(scenario, **options):
    return desim.simulate(scenario, Fixed(0), **options).tasks.finish_s[0]


@pytest.mark.parametrize(("allocator", "end_s"), [(Power, 4), (Power(-1), 4 / 3), ("fifo", 1)])
def test_simulate_and_any_key_take_one(allocator, end_s):
    assert first_end_s(two_tasks(), allocator=allocator) == exactly(end_s)
    assert first_end_s(two_tasks(servers={"cpu": "1 GHz", "allocator": allocator})) == exactly(
        end_s
    )
    scenario = two_tasks(devices__allocator=allocator).with_overrides({"devices.cpu": "1 GHz"})
    assert desim.simulate(scenario, "on_device").tasks.finish_s[0] == exactly(end_s)


def test_an_instance_is_asked_itself_and_only_about_real_tasks():
    allocator, exponents = Power(), []
    spy = Spy(lambda _, system: exponents.append(system.sharing_exponents))
    desim.simulate(two_tasks(), spy, allocator=allocator)
    assert allocator.asked == [0, 1]
    allocator.lock = threading.Lock()  # which can't be copied
    desim.simulate(two_tasks(), spy, allocator=allocator)
    assert exponents == [(1, 1), (0, 0)]


def test_two_that_read_the_same_are_kept_apart():
    on_servers, elsewhere = Power(), Power()
    first_end_s(two_tasks(sharing__allocator=elsewhere, servers__allocator=on_servers))
    assert (on_servers.asked, elsewhere.asked) == ([0, 1], [])


def test_a_saved_run_opens_and_names_it(tmp_path):
    desim.simulate(two_tasks(), allocator=Power(2), out=tmp_path / "run")
    scenario = desim.load(tmp_path / "run").scenario
    assert scenario.sharing.allocator == "<given>:Power(exponent=2)"
    with pytest.raises(desim.InputError, match=r"passed Power\(exponent=2\).* Pass it again"):
        desim.simulate(scenario)
    assert first_end_s(scenario, allocator=Power) == exactly(4)


def test_a_sweep_varies_them_over_several_jobs_and_resumes(tmp_path):
    def sweep(hidden, jobs):
        class Local(desim.Allocator):
            def rank(self, claim):
                return hidden * claim.work

        vary = {"servers.allocator": [Power, Power(-1), "equal", Local]}
        return desim.sweep(two_tasks(), vary, ["local_edge"], 1, jobs=jobs, out=tmp_path)

    runs = sweep(1, jobs=2)
    assert runs["servers.allocator"].tolist() == ["Power", "Power(exponent=-1)", "equal", "Local"]
    assert runs["a.mean_delay_s"].tolist() == exactly([4, 4 / 3, 2, 1])
    runs = sweep(-1, jobs=1)
    assert runs["a.mean_delay_s"].tolist() == exactly([4, 4 / 3, 2, 4])
    assert json.loads((tmp_path / "experiment.json").read_text())["reused"] == 3


def test_a_failure_names_it():
    with pytest.raises(
        desim.DesimError, match=r"(?s)Allocator Power\(exponent='x'\) failed.*py:Power"
    ):
        desim.compare(
            two_tasks(), ["local_edge"], 1, jobs=1, overrides={"sharing.allocator": Power("x")}
        )
