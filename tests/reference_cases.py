"""Random scenarios, decisions and commands. Values are continuous, so that ties are rare."""

import re
from random import Random

import networkx as nx
from reference.case import CLOUD, DEFER, ON_DEVICE, REJECT, Command, Decision, Terms, link
from reference_inputs import places_of
from reference_pipelines import add_stages
from reference_plants import of_kind, random_plant

import desim

ALLOCATORS = ["equal", "kkt", "priority", "fifo", "edf"]


def random_case(seed, extras=()):
    """`extras` may name "stages", "backups", "starts", "migration" and "terms"."""
    rng = Random(seed)
    fixed_rate = rng.random() < 0.3
    graph = random_plant(rng, fixed_rate)
    settings = random_scenario(rng, graph, fixed_rate)
    if "stages" in extras:
        add_stages(rng, settings, graph)
    if "backups" in extras:
        # Copies cross a cable side by side, so a load's interruption would tie with a hop's end.
        settings["interruptions"]["sensitivity"] = 0
    if {"stages", "migration"} & set(extras):
        # The model leaves open whether a task under way may start new transfers over what drains.
        settings["outages"] = [outage | {"drain": False} for outage in settings["outages"]]
    scenario = desim.Scenario.from_dict(settings)
    decide = random_decisions(rng, scenario, graph, extras)
    commands = random_commands(rng, scenario, graph)
    if "terms" in extras:
        decide = with_terms(decide, rng.random(), scenario, graph, commands)
    plans_ahead = rng.random() < 0.5
    if "migration" in extras:
        commands += random_migrations(rng, scenario, graph)
    return scenario, graph, decide, sorted(commands, key=lambda c: c.time_s), plans_ahead


def random_scenario(rng, graph, fixed_rate):
    def pick(*options):
        return rng.choice(options)

    slot_s, slots = pick((1, 3), (0.5, 4), (0.25, 5))
    carry_over = pick(True, True, True, False)
    cloud = random_cloud(rng, graph) if pick(True, False) else None
    names = ["weld", "scan", "move"][: pick(1, 2, 3)]
    rate = 1.5 / len(names) / slot_s if carry_over else None
    splittable, sensitivity = pick(True, False), pick(0, 0, 0, 0.03, 0.08)
    # The model leaves two ties with a load's interruption open. One is whether the cloud's part
    # leaves a gateway that its sibling interrupts, which shows in the links' energy. The other is
    # whether work that falls back as a slot starts comes before that slot's more urgent tasks.
    energy_per_bit = None if sensitivity and splittable and cloud else pick(None, "20 nJ/bit")
    on_devices = [name for name in ALLOCATORS if not (sensitivity and name == "edf")]
    gpu = {
        "speedup": pick(2.5, {"weld": 4}),
        "allocator": pick(None, pick(*ALLOCATORS)),
        "power_curve": ["50 W", "120 W", "140 W", "260 W"],
    }
    return {
        "seed": rng.randrange(10**6),
        "time": {
            "slot": f"{slot_s} s",
            "slots": slots,
            "warmup_slots": pick(0, 0, 0, 1),
            "carry_over": carry_over,
            "decide": pick("on_arrival", "on_arrival", "per_slot"),
        },
        "devices": {"allocator": pick(None, "fifo", pick(*on_devices))},
        "groups": {group: {} for _, group in graph.nodes(data="group") if group},
        "servers": {"allocator": pick(None, None, None, pick(*ALLOCATORS))},
        "server_types": {kind: gpu for _, kind in graph.nodes(data="type") if kind},
        "cloud": cloud,
        "radio": random_radio(rng, fixed_rate),
        "links": {
            "contention": pick(True, True, False),
            "routing": pick("fastest", "fastest", "hops"),
            "energy_per_bit": energy_per_bit,
        },
        "sharing": {"mode": pick("dynamic", "reserved"), "allocator": pick(*ALLOCATORS)},
        "tasks": {"splittable": splittable, "drop_late": pick(True, False, False, False)},
        "classes": {name: random_class(rng, graph, cloud, rate) for name in names},
        "priorities": pick(None, {"mode": "static", "max_active": pick(None, 1, 2)}),
        "interruptions": {
            "sensitivity": sensitivity,
            "load": pick("backlog", "utilisation"),
            "duration_slots": pick(0, 1, 2),
        },
        "failures": random_failures(rng, graph),
        "outages": random_outages(rng, graph, cloud, slots * slot_s),
    }


def random_cloud(rng, graph):
    relays = [name for name, kind in graph.nodes(data="kind") if kind != "device"]
    at = rng.choice([None, rng.sample(relays, min(len(relays), rng.randint(1, 2)))])
    for name in at or of_kind(graph, "server"):
        graph.nodes[name]["cloud_bps"] = rng.uniform(1e7, 6e7)
        graph.nodes[name]["cloud_latency_s"] = rng.choice([0, rng.uniform(0.01, 0.1)])
    return {
        "cpu": f"{rng.uniform(5, 12)} GHz",
        "cpu_per_task": rng.choice([None, f"{rng.uniform(2, 5)} GHz"]),
        "rate": "1 Mbit/s",  # in place of which each link has its own
        "at": at,
    }


def random_radio(rng, fixed_rate):
    shared = {
        "bandwidth": "20 MHz",
        "channel": rng.choice([None, "9 MHz", "13 MHz"]),
        "noise": rng.choice(["1 W", "-43 dBm/Hz"]),
        "gain": [5, 40],
    }
    return ({"rate": "50 Mbit/s"} if fixed_rate else shared) | {
        "transfers_per_device": rng.choice([1, 1, "any"]),
        "max_rate": rng.choice([None, None, "40 Mbit/s"]),
    }


def random_class(rng, graph, cloud, rate):
    """`rate` is None where arrivals must be slotted."""
    groups = sorted({group for _, group in graph.nodes(data="group") if group})
    group = rng.choice([None, None, *groups])
    slotted = {"kind": "slotted", "per_device": rng.choice([1, [0, 2]])}
    poisson = {"kind": "poisson", "rate": f"{rate} /s"}
    # s0 can always compute, so every class has somewhere to run.
    others = ["device", "edge", rng.choice(of_kind(graph, "server")), *[CLOUD] * bool(cloud)]
    others += {kind for _, kind in graph.nodes(data="type") if kind}
    run_on = rng.choice([None, None, ["s0", *rng.sample(others, rng.randint(1, 2))]])
    if not nx.is_connected(graph):
        run_on = None
    all_compute = group == "computers" or groups == ["computers"]
    may_fall_back = all_compute and (run_on is None or "device" in run_on)
    settings = {
        "group": group,
        "arrivals": rng.choice([slotted, poisson, poisson]) if rate else slotted,
        "size": rng.choice([["1 Mbit", "8 Mbit"], ["0.2 Mbit", "2 Mbit"]]),
        "cycles": [1e8, 1.5e9],
        "deadline": ["0.1 s", "4 s"],
        "run_on": run_on,
        "on_failure": rng.choice(
            [None, None, None, "reschedule", "drop", *["device"] * may_fall_back]
        ),
    }
    if rng.random() < 0.15:
        return settings | {"returns": False}
    sink = rng.choice([*graph, *of_kind(graph, "device"), *[CLOUD] * bool(cloud)])
    return settings | {
        "result_size": rng.choice([None, ["0.5 Mbit", "6 Mbit"], ["0.5 Mbit", "6 Mbit"]]),
        "result_to": rng.choice([None, sink]) if nx.is_connected(graph) else None,
    }


def random_failures(rng, graph):
    failures = {"detection": rng.choice([None, f"{rng.uniform(0.01, 0.3)} s"])}
    if rng.random() < 0.5:
        times = {"mtbf": rng.choice(["1 s", "4 s"]), "mttr": rng.choice(["0.02 s", "0.2 s"])}
        kinds = {"servers": "server", "switches": "switch", "access_points": "access_point"}
        failures |= {key: rng.choice([None, times]) for key in kinds if of_kind(graph, kinds[key])}
        failures["links"] = times
    return failures


def nodes_and_links(graph, has_cloud):
    links = [(a, b) for a, b, rate_bps in graph.edges(data="rate_bps") if rate_bps]
    links += [(name, CLOUD) for name, bps in graph.nodes(data="cloud_bps") if bps and has_cloud]
    return [*graph, *[CLOUD] * 2 * has_cloud], links


def random_outages(rng, graph, cloud, end_s):
    nodes, links = nodes_and_links(graph, bool(cloud))
    subjects = [{"node": name} for name in nodes + of_kind(graph, "server")]
    subjects += [{"link": list(pair)} for pair in links]
    drains = rng.choice([0, 0.3, 0.7])
    outages = []
    for _ in range(rng.choice([0, 4, 14])):
        drain = rng.random() < drains
        start_s, duration_s = rng.uniform(0, end_s), rng.expovariate(2 if drain else 6)
        times = {"start": f"{start_s} s", "duration": f"{duration_s} s", "drain": drain}
        outages.append(rng.choice(subjects) | times)
    return outages


def random_decisions(rng, scenario, graph, extras):
    """A pure function of a task and of how often it has been offered. It is blind to outages."""
    seed, servers, classes = rng.random(), of_kind(graph, "server"), scenario.task_classes()
    busy = rng.sample(servers, rng.randint(1, len(servers)))

    def decide(number, stage, offers, device, task_class):
        rng = Random(f"{seed} {number} {stage} {offers}")
        places = places_of(classes[task_class], stage, scenario, graph, device)
        places = {place for place in places if place == CLOUD or graph.nodes[place]["cpu_hz"]}
        hosts = [name for name in busy if name in places] or ["s0"]
        weights = [14, 2 * (device in places), 3, 0.1 if stage else 0.5, 2 * (CLOUD in places)]
        [place] = rng.choices([rng.choice(hosts), ON_DEVICE, DEFER, REJECT, CLOUD], weights)
        if place == DEFER:
            return Decision(DEFER, pause_s=rng.choice([0, rng.uniform(0, 1)]))
        decision = Decision(place)
        if "starts" in extras and rng.random() < 0.3:
            decision.start_after_s = rng.uniform(0, 0.6)
        if "backups" in extras and rng.random() < 0.5:
            backup = rng.choice(sorted(places))
            decision.backup = ON_DEVICE if backup == device else backup
        elif place in servers and classes[task_class].splittable:
            on_device, in_cloud = (rng.choice([0, rng.uniform(0.05, 0.45)]) for _ in range(2))
            decision.on_device = on_device * (device in places)
            decision.in_cloud = in_cloud * (CLOUD in places)
        return decision

    return decide


def with_terms(decide, seed, scenario, graph, commands):
    """Few tasks may have them, so that the engine first meets them on a busy resource."""
    chance = Random(seed).choice([0.1, 0.5, 0.9])
    # Beside the large weights of these allocators, a reserved share would take very long.
    mixes = scenario.sharing.mode == "dynamic" or not re.search(
        '"kkt"|"priority"', scenario.to_toml()
    )
    chances = [chance, chance, *[chance if mixes else 1] * 2, chance]

    def decide_with_terms(number, stage, offers, device, task_class):
        rng, node = Random(f"{seed} {number} {stage} {offers}"), graph.nodes[device]
        set_hz = [c.value for c in commands if (c.verb, c.subject) == ("set_cpu", device)]
        values = (
            min([node["cpu_hz"], *set_hz]) * rng.uniform(0.3, 1),
            node.get("power_w", 1) * rng.uniform(0.1, 1),
            10 ** rng.uniform(-1, 1),
            10 ** rng.uniform(-1, 1),
            rng.uniform(-2, 3),
        )
        decision = decide(number, stage, offers, device, task_class)
        pairs = zip(values, chances, strict=True)
        decision.terms = Terms(*(value if rng.random() < p else None for value, p in pairs))
        return decision

    return decide_with_terms


def random_commands(rng, scenario, graph):
    end_s = scenario.time.slots * scenario.time.slot
    nodes, links = nodes_and_links(graph, bool(scenario.cloud))
    links = [link(*pair) for pair in links]
    cpus = [name for name in nodes if name == CLOUD or graph.nodes[name].get("cpu_hz")]
    commands = []
    for _ in range(rng.choice([0, 2, 6])):
        subject, down_s = rng.choice(nodes + links), rng.uniform(0, end_s)
        commands.append(Command(down_s, "take_down", subject))
        commands.append(Command(down_s + rng.expovariate(5), "bring_up", subject))
    for _ in range(rng.choice([0, 0, 6])):
        hz, bps = rng.uniform(1e9, 6e9), rng.uniform(1e7, 1e8)
        commands.append(Command(rng.uniform(0, end_s), "set_cpu", rng.choice(cpus), hz))
        if links:
            commands.append(Command(rng.uniform(0, end_s), "set_rate", rng.choice(links), bps))
    return [command for command in commands if command.time_s < end_s]


def random_migrations(rng, scenario, graph):
    """Many, since most find their task on no CPU. A target is one that run_on always allows."""
    end_s = scenario.time.slots * scenario.time.slot
    hosts = [name for name in of_kind(graph, "server") if graph.nodes[name]["cpu_hz"]]
    hosts += [CLOUD] * bool(scenario.cloud)
    if any(own.run_on for own in scenario.classes.values()):
        hosts = ["s0"]
    return [
        Command(rng.uniform(0, end_s), "migrate", rng.choice(hosts), rng.randrange(12))
        for _ in range(60)
    ]
