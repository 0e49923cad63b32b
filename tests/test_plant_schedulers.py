"""Every scheduler and both environments, on plants with access points, cables and `run_on`."""

import numpy as np
import pytest
from support import ROOT, exactly, load

import desim
from desim._plumbing import plugins
from desim.engine.scheduler_specs import class_of
from desim.rl.training import Trainable

pytestmark = pytest.mark.filterwarnings(
    "ignore::desim._plumbing.errors.DesimWarning", "error::RuntimeWarning"
)

SCHEDULERS = [
    name
    for name in plugins.registered("scheduler")
    if name == "portable" or not issubclass(class_of(name), Trainable)
]
SEEDS = range(24)
RUN_ON = [
    None,
    ["edge"],
    ["gpu"],
    ["cloud"],
    ["device", "cloud"],
    ["device", "gpu"],
    ["b", "cloud"],
]


def random_plant(seed):
    """The server `idle` and the devices `sensor` and `cam` can't compute."""
    rng = np.random.default_rng(seed)

    def pick(*options):
        return options[rng.integers(len(options))]

    def task_class(group):
        result = pick({}, {"returns": False}, {"result_size": "20 kB"})
        if "returns" not in result:
            result |= pick({}, {}, {"result_to": "cam"}, {"result_to": "a"})
        own = {
            "group": group,
            "run_on": pick(*RUN_ON),
            "splittable": splits and pick(True, True, False),
            "on_failure": pick(None, "reschedule", "drop"),
        }
        return {key: value for key, value in own.items() if value is not None} | result

    def outage():
        subject = pick(
            {"node": pick("a", "b", "gpu-0", "cloud", "core", "side", "ap0", "ap1", "agv")},
            {"link": pick(["ap0", "core"], ["core", "side"], ["core", "cam"], ["core", "a"])},
        )
        times = {"start": f"{rng.uniform(0, 1.2)} s", "duration": f"{rng.uniform(0.1, 0.7)} s"}
        return subject | times | {"drain": pick(False, False, True)}

    splits = pick(False, True)
    channel = {"bandwidth": "20 MHz", "power": "0.5 W", "noise": "1 W", "gain": [4, 30]}
    document = {
        "seed": seed,
        "time": {"slot": "0.3 s", "slots": 5, "decide": pick("on_arrival", "per_slot")},
        "topology": {
            "kind": "explicit",
            "servers": [{"name": "idle", "cpu": "0 Hz"}, "a", {"name": "b", "radio": True}],
            "switches": ["core", "side"],
            "access_points": ["ap0", "ap1"],
            "devices": {
                "agv": {"home": "ap0", "group": "vehicle"},
                "cart": {"home": "b", "group": "vehicle"},
                "sensor": {"home": "ap1", "group": "sensor"},
                "cam": {"home": "core", "group": "camera"},
                "plc": {"home": "side", "group": "camera", "cpu": "1 GHz"},
            },
            "links": [
                *(["core", node] for node in ("idle", "a", "side", "ap0")),
                *(["side", node] for node in ("b", "ap1")),
                {"ends": ["ap0", "b"], "rate": "20 Mbit/s"},
            ],
        },
        "devices": {"cpu": "1 GHz"},
        "groups": {
            "vehicle": pick({}, {"battery": "0.05 J"}),
            "sensor": {"cpu": "0 Hz"},
            "camera": {"cpu": "0 Hz", "wired": "100 Mbit/s"},
        },
        "servers": {"cpu": "4 GHz", "cpu_per_task": "2 GHz"},
        "server_types": {"gpu": {"count": 1, "at": ["side"], "speedup": {"inspect": 6}}},
        "cloud": {"cpu": "10 GHz", "rate": "50 Mbit/s", "latency": "10 ms"}
        | pick({}, {"at": ["core"]}),
        "radio": pick({"rate": "40 Mbit/s"}, channel)
        | {"access_delay": "2 ms", "transfers_per_device": pick(1, "any")},
        "links": {"rate": "200 Mbit/s", "latency": "1 ms", "contention": pick(True, False)},
        "sharing": {"mode": pick("dynamic", "reserved"), "allocator": pick("equal", "kkt", "edf")},
        "tasks": {
            "arrivals": pick(
                {"kind": "slotted", "per_device": [0, 3]}, {"kind": "poisson", "rate": "4 /s"}
            ),
            "size": ["0.2 Mbit", "2 Mbit"],
            "cycles": [5e7, 5e8],
            "deadline": ["0.2 s", "1 s"],
        },
        "classes": {
            "steer": task_class("vehicle"),
            "listen": task_class("sensor"),
            "inspect": task_class("camera"),
        },
        "interruptions": {"sensitivity": pick(0, 0.1), "duration_slots": 1},
        "failures": {"detection": "20 ms"},
        "outages": [outage() for _ in range(4)],
    }
    if pick(False, True):
        document["priorities"] = {"mu": 1.0}
        document["scheduler_options"] = {name: {"low_queue_to_cloud": True} for name in SCHEDULERS}
    return desim.Scenario.from_dict(document)


def assert_lawful(run):
    """Each task has one outcome, and was sent to and computed on only what its class may use."""
    tasks, events = run.tasks, run.events
    assert tasks.task.tolist() == list(range((events.kind == "arrival").sum()))
    assert (tasks.finish_s.isna() == (tasks.outcome == "dropped")).all()
    assert np.isfinite(tasks.cost).all()
    stands_for = {"edge": {"a", "b", "gpu-0"}, "gpu": {"gpu-0"}, "device": {"agv", "cart", "plc"}}
    places = {
        name: set().union(*(stands_for.get(p, {p}) for p in own.run_on or [*stands_for, "cloud"]))
        for name, own in run.scenario.classes.items()
    }
    for kind, column in (("decision", "to_node"), ("compute_start", "node")):
        rows = events[events.kind == kind]
        assert len(rows)
        for name, place in zip(tasks.task_class[rows.task], rows[column], strict=True):
            assert place in places[name]


@pytest.mark.parametrize("scheduler", SCHEDULERS)
def test_no_scheduler_breaks_run_on(scheduler):
    for seed in SEEDS:
        assert_lawful(desim.simulate(random_plant(seed), scheduler, trace="events"))


def options_for(seed):
    return {
        "agents": ("device", "server")[seed % 2],
        "observation": ("paper", "rich")[seed // 2 % 2],
        "reward": ("team", "penalised", "marginal")[seed % 3],
        "low_queue_to_cloud": seed % 5 == 0,
        "trace": "events",
    }


@pytest.mark.parametrize("seed", SEEDS)
def test_masks_allow_each_place_that_a_task_can_use_and_no_other(seed):
    env, rng = desim.gym_env(random_plant(seed), **options_for(seed)), np.random.default_rng(seed)
    observation, _ = env.reset(seed=seed)
    server, (on_device, on_server, in_cloud) = env.interface.actions.table
    is_over = False
    while not is_over:
        masks, allowed = (
            env.interface.actions.masks(env.tasks, env.system),
            env.system.allowed(env.tasks),
        )
        assert (masks @ (on_device > 0) == allowed.device).all()
        assert (masks @ (in_cloud > 0) == allowed.cloud).all()
        assert (
            masks @ ((server[:, None] == range(4)) & (on_server > 0)[:, None]) == allowed.server
        ).all()
        seats = env.action_masks().reshape(-1, env.interface.choices)
        assert seats.any(axis=1).all()
        assert np.isfinite(observation).all()
        observation, reward, _, is_over, _ = env.step((rng.random(seats.shape) + seats).argmax(1))
        assert np.isfinite(reward)
    assert env.replaced_actions == 0
    assert_lawful(env.run())


@pytest.mark.parametrize("masked", [True, False])
@pytest.mark.parametrize("seed", SEEDS)
def test_no_play_breaks_run_on(seed, masked):
    env = desim.parallel_env(random_plant(seed), **options_for(seed + 7))
    _, infos = env.reset(seed=seed)
    for number, agent in enumerate(env.agents):
        env.action_space(agent).seed(number)
    while env.agents:
        masks = {agent: infos[agent]["action_mask"] if masked else None for agent in env.agents}
        actions = {agent: env.action_space(agent).sample(mask) for agent, mask in masks.items()}
        observations, rewards, _, _, infos = env.step(actions)
        assert np.isfinite([*observations.values()]).all()
        assert np.isfinite([*rewards.values()]).all()
    assert (env.replaced_actions == 0) == masked
    assert_lawful(env.run())


@pytest.mark.parametrize("name", ["SoonestDone", "AvoidsFlakyServers"])
def test_the_example_plugins_run_on_hall(name):
    anywhere = (
        {"classes__inspect__stages__infer__run_on": ["edge"]} if name == "SoonestDone" else {}
    )
    scenario = load("hall", time__slots=1, time__warmup_slots=0, **anywhere)  # it ignores run_on
    run = desim.simulate(scenario, f"{ROOT}/examples/plugins/schedulers.py:{name}", trace="tasks")
    assert run.tasks.finish_s.notna().all()


# Choices that are worked by hand


def cell(**overrides):
    """A task of 8 Mbit and 1e9 cycles takes 1 s on its device. It takes 0.1 s to the access point,
    0.01 s to the core and 0.01 s on to a server, so that on `near` it ends at 0.62 s."""
    basics = {
        "topology": {
            "kind": "explicit",
            "servers": ["near"],
            "switches": ["core"],
            "access_points": ["ap"],
            "devices": {"press": "ap"},
            "links": [["ap", "core"], ["core", "near"]],
        },
        "servers__cpu": "2 GHz",
        "links__rate": "800 Mbit/s",
        "outages": [],
    }
    return load("detour", **(basics | overrides))


def places(run):
    tasks = run.tasks
    elsewhere = np.where(tasks.in_cloud == 1, "cloud", "device")
    return np.where(tasks.server.isna(), elsewhere, tasks.server).tolist()


GPU = {"count": 1, "cpu": "1 GHz", "speedup": 10}
CLOUD = {"at": ["core"], "cpu": "10 GHz", "rate": "800 Mbit/s", "latency": "0.3 s"}
CABLED = {"press": {"home": "core", "wired": "10 Mbit/s"}}
CHOICES = {
    "the plain cell": ({}, "near", 0.62),
    "a slower CPU with a speedup": ({"server_types__gpu": GPU}, "gpu-0", 0.22),
    "another class's speedup": (
        {
            "server_types__gpu": GPU | {"speedup": {"other": 10}},
            "classes": {"mine": {}, "other": {"arrivals": {"kind": "slotted", "per_device": 0}}},
        },
        "near",
        0.62,
    ),
    "a forbidden accelerator": (
        {"server_types__gpu": GPU, "tasks__run_on": ["near"]},
        "near",
        0.62,
    ),
    "a server of 0 Hz": ({"servers__cpu": "0 Hz"}, "device", 1),
    "a device of 0 Hz": ({"devices__cpu": "0 Hz", "servers__cpu": "0.1 GHz"}, "near", 10.12),
    # The cloud has computed it at 0.52 s, and its answer would be back at 0.82 s.
    "the cloud, one way": ({"cloud": CLOUD, "tasks__returns": False}, "cloud", 0.52),
    "the cloud, and back": ({"cloud": CLOUD}, "near", 0.62),
    "the cloud alone": ({"cloud": CLOUD, "tasks__run_on": ["cloud"]}, "cloud", 0.82),
    # A result of 40 Mbit would take 0.05 + 0.05 + 0.5 s from the server.
    "a large result": ({"tasks__result_size": "40 Mbit"}, "device", 1),
    "a result for the server": (
        {"tasks__result_size": "40 Mbit", "tasks__result_to": "near", "servers__cpu": "1 GHz"},
        "near",
        1.12,
    ),
    "a slow access, both ways": ({"radio__access_delay": "0.2 s"}, "device", 1),
    "a slow cable": ({"topology__devices": CABLED}, "device", 1),  # or 0.8 + 0.01 + 0.5 s
    "a slow cable to an accelerator": (
        {"topology__devices": CABLED, "server_types__gpu": GPU},
        "gpu-0",
        0.91,
    ),
    "a cable that is down": (
        {
            "topology__devices": CABLED,
            "server_types__gpu": GPU,
            "outages": [{"link": ["core", "press"], "start": "0 s", "duration": "5 s"}],
        },
        "device",
        1,
    ),
}


@pytest.mark.parametrize(("overrides", "place", "delay_s"), CHOICES.values(), ids=CHOICES)
def test_planner_takes_the_quickest_place(overrides, place, delay_s):
    run = desim.simulate(cell(**overrides), "planner")
    assert (places(run), run.tasks.delay_s.item()) == ([place], exactly(delay_s))
    assert run.tasks.outcome.item() == "completed"


@pytest.mark.parametrize(("radio", "delays_s"), [("any", [0.43, 0.43]), (1, [0.43, 0.6])])
def test_planner_counts_a_devices_one_radio(radio, delays_s):
    """Each of two tasks is 0.4 s on the air. In turn, the second would end at 0.83 s."""
    scenario = cell(
        radio={"rate": "20 Mbit/s", "transfers_per_device": radio},
        servers={"cpu": "120 GHz", "cpu_per_task": "60 GHz"},
        tasks__cycles=6e8,
        tasks__arrivals__per_device=2,
        links__contention=False,
    )
    assert sorted(desim.simulate(scenario, "planner").tasks.delay_s) == exactly(delays_s)


def test_planner_counts_what_a_radio_has_still_to_send():
    """The first task is on the air until 0.4 s, so one that comes at 0.1 s would take 0.73 s."""
    scenario = cell(
        time={"slot": "0.1 s", "slots": 2},
        radio__rate="20 Mbit/s",
        servers__cpu="60 GHz",
        tasks__cycles=6e8,
    )
    assert desim.simulate(scenario, "planner").tasks.delay_s.tolist() == exactly([0.43, 0.6])


def test_planner_splits_among_the_places_that_are_allowed():
    """A half takes 0.5 s on the device, and 0.06 + 0.44 s on the accelerator."""
    scenario = cell(
        cloud=CLOUD | {"latency": "0 s"},
        server_types__gpu=GPU | {"speedup": 1 / 0.88},
        tasks__splittable=True,
        tasks__run_on=["device", "gpu"],
        objective={"late": 0, "energy": 0},
    )
    task = desim.simulate(scenario, "planner").tasks.iloc[0]
    assert (task.server, task.on_device, task.in_cloud) == ("gpu-0", exactly(0.5), 0)
    assert task.delay_s == exactly(0.5)


def test_planner_splits_with_the_way_back_in_mind():
    """The device takes 0.5 s. A fifth in the cloud is computed at 0.344 s, and back at 0.644 s."""
    scenario = cell(
        cloud=CLOUD,
        tasks__splittable=True,
        tasks__run_on=["device", "cloud"],
        devices__cpu="2 GHz",
        objective={"late": 0, "energy": 0},
    )
    assert desim.simulate(scenario, "planner").tasks.delay_s.item() == exactly(0.5)


def far_gpu(**overrides):
    """Twenty slow servers stand at the core, and the accelerator is one switch further."""
    return cell(
        topology__switches=["core", "far"],
        topology__links=[["ap", "core"], ["core", "near"], ["core", "far"]],
        servers__cpu="0.2 GHz",
        server_types={"plain": {"count": 19, "at": ["core"]}, "gpu": GPU | {"at": ["far"]}},
        **overrides,
    )


@pytest.mark.parametrize("scheduler", ["planner", "portable"])
@pytest.mark.parametrize(
    ("overrides", "place", "delay_s"),
    [
        ({}, "gpu-0", 0.23),
        ({"tasks__run_on": ["gpu"]}, "gpu-0", 0.23),
        ({"tasks__run_on": ["cloud"], "cloud": CLOUD}, "cloud", 0.82),
    ],
)
def test_a_place_beyond_the_nearest_servers_is_found(scheduler, overrides, place, delay_s):
    run = desim.simulate(far_gpu(**overrides), scheduler)
    assert (places(run), run.tasks.delay_s.item()) == ([place], exactly(delay_s))


@pytest.mark.parametrize(
    ("overrides", "action", "mask", "place"),
    [
        ({"tasks__run_on": ["device", "gpu"]}, 1, [1, 0, 1, 0], "device"),
        ({"devices__cpu": "0 Hz"}, 0, [0, 1, 1, 1], "near"),
        ({"tasks__run_on": ["gpu", "cloud"]}, 1, [0, 0, 1, 1], "gpu-0"),
        ({"tasks__run_on": ["cloud"]}, 2, [0, 0, 0, 1], "cloud"),
    ],
)
def test_an_action_that_would_be_an_error_is_replaced(overrides, action, mask, place):
    env = desim.parallel_env(cell(cloud=CLOUD, server_types__gpu=GPU, **overrides), trace="tasks")
    _, infos = env.reset()
    assert infos["press"]["action_mask"].tolist() == mask
    env.step({"press": action})
    assert (places(env.run()), env.replaced_actions) == ([place], 1)


@pytest.mark.parametrize(("reward", "each"), [("team", 3), ("marginal", 3), ("penalised", 251)])
def test_a_task_that_an_empty_battery_prevents_counts_as_dropped(reward, each):
    """Idling empties the battery at 1.75 s, so two of four tasks are made. They take 0.62 s.

    A dropped one costs its deadline and 1 s on the device, or 100 x its deadline + 50 + 1.
    """
    scenario = cell(
        time__slots=4,
        devices={"cpu": "1 GHz", "battery": "1.75 J", "idle_power": "1 W"},
        radio__power="1e-12 W",
        tasks__deadline="2 s",
    )
    env, total = desim.parallel_env(scenario, reward=reward), 0
    env.reset()
    while env.agents:
        total += env.step({"press": 1})[1]["press"]
    assert total == exactly(-2 * (62 if reward == "penalised" else 0.62) - 2 * each)


def test_a_task_that_waits_as_its_battery_empties_is_charged_once():
    """The tasks come at 0.5, 1.5 and 2.5 s. The first waits 0.5 s, and the second is dropped."""
    scenario = cell(
        time={"slots": 3, "decide": "per_slot"},
        devices={"cpu": "1 GHz", "battery": "1.75 J", "idle_power": "1 W"},
        radio__power="1e-12 W",
        tasks__deadline="2 s",
        tasks__arrivals={"kind": "periodic", "period": "1 s", "phase": "0.5 s"},
    )
    env = desim.parallel_env(scenario, reward="marginal")
    env.reset()
    assert env.step({"press": 1})[1]["press"] == exactly(-1.12 - 3 - 3)
