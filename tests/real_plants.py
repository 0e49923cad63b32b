"""The small plant of the worked cases: a vehicle, an access point, a switch and two servers."""

import desim

VEHICLE = {
    "time": {"slots": 1},
    "topology": {
        "kind": "explicit",
        "servers": ["a", "b"],
        "switches": ["core"],
        "access_points": ["ap"],
        "devices": {"agv": "ap"},
        "links": [
            {"ends": ["ap", "core"], "rate": "100 Mbit/s", "latency": "1 ms"},
            ["core", "a"],
            ["core", "b"],
        ],
    },
    "devices": {"cpu": "2 GHz"},
    "servers": {"cpu": "10 GHz"},
    "radio": {"rate": "80 Mbit/s", "power": "0.2 W"},
    "links": {"rate": "1 Gbit/s"},
    "tasks": {
        "arrivals": {"kind": "slotted", "per_device": 1},
        "size": "8 Mbit",
        "cycles": 1e9,
        "deadline": "5 s",
    },
}
CLOUD = {"cpu": "100 GHz", "rate": "80 Mbit/s", "latency": "25 ms", "at": "core"}


def vehicle(**overrides):
    """A task is on the air until 0.1 s, at core at 0.181 s, on a at 0.189 s, done at 0.289 s."""
    changes = {key.replace("__", "."): value for key, value in overrides.items()}
    return desim.Scenario.from_dict(VEHICLE).with_overrides(changes)


def with_plc(**overrides):
    """The same, with a controller on a 100 Mbit/s cable to the switch, which gets the results."""
    groups = {"task": {"members": ["agv"]}, "plc": {"members": ["plc"], "wired": "100 Mbit/s"}}
    basics = {
        "topology__devices": {"agv": "ap", "plc": "core"},
        "groups": groups,
        "tasks__result_to": "plc",
    }
    return vehicle(**(basics | overrides))


def outage(subject, start_s, duration_s=10, **more):
    key = "node" if isinstance(subject, str) else "link"
    return {key: subject, "start": f"{start_s} s", "duration": f"{duration_s} s"} | more


def first_task(scenario, scheduler="local_edge", **options):
    return desim.simulate(scenario, scheduler, **options).tasks.iloc[0]
