"""The loads that `desim check` gives for pipelines, against cases worked by hand."""

import pytest

import desim
from desim.engine.offered_load import OfferedLoad

LINK = "The busiest link, if all tasks are sent to the nearest servers"


def loads(*stages):
    """A task of 1 Mbit comes each second. Each stage of its chain has places and an output."""
    chain = {
        f"s{n}": {"cycles": 1e6, "run_on": run_on, "output": output, "after": [f"s{n - 1}"][:n]}
        for n, (run_on, output) in enumerate(stages)
    }
    document = {
        "time": {"slots": 10},
        "topology": {
            "kind": "explicit",
            "servers": ["a", "b"],
            "switches": ["core"],
            "access_points": ["ap"],
            "devices": {"cam": "ap"},
            "links": [["ap", "core"], ["core", "a"], {"ends": ["core", "b"], "rate": "50 Mbit/s"}],
        },
        "links": {"rate": "100 Mbit/s", "routing": "hops"},
        "radio": {"rate": "20 Mbit/s"},
        "servers": {"cpu": "1 GHz"},
        "devices": {"cpu": "1 GHz"},
        "tasks": {
            "arrivals": {"kind": "slotted", "per_device": 1},
            "size": "1 Mbit",
            "deadline": "1 s",
            "stages": chain,
        },
    }
    return OfferedLoad(desim.Scenario.from_dict(document)).loads


def test_data_between_two_servers_loads_the_links_between_them():
    assert loads(("a", "10 Mbit"), ("b", "0 bit"))[f"{LINK} (core to b)"] == pytest.approx(0.2)


def test_only_the_data_that_must_move_does():
    """Half of the first stage runs on a already. With the same hosts, only inputs travel."""
    assert loads(("edge", "10 Mbit"), ("a", "0 bit"))[f"{LINK} (b to core)"] == pytest.approx(0.1)
    assert max(
        v for k, v in loads(("edge", "10 Mbit"), ("edge", "0 bit")).items() if LINK in k
    ) == pytest.approx(0.01)


def test_a_stage_on_the_device_sends_its_output_and_not_its_input():
    found = loads(("device", "4 Mbit"), ("b", "15 Mbit"), ("device", "40 Mbit"))
    assert found["The busiest device's radio, if all tasks are sent (cam)"] == pytest.approx(0.2)
    assert found[f"{LINK} (b to core)"] == pytest.approx(0.3)
