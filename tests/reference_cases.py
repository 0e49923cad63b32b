"""Random scenarios, decisions and commands. Values are continuous, so that ties are rare."""

from itertools import combinations, pairwise
from random import Random

from reference.case import CLOUD, DEFER, ON_DEVICE, REJECT, Command, Decision, link

ALLOCATORS = ["equal", "kkt", "priority", "fifo", "edf"]


def random_topology(rng):
    servers = [f"s{index}" for index in range(rng.choice([rng.randint(1, 6), rng.randint(7, 12)]))]
    switches = [f"w{index}" for index in range(rng.choice([0, 0, 1, 3]))]
    nodes = rng.sample(servers + switches, len(servers + switches))
    # A ring has long routes and a second way round. Chords give it ties.
    ring = [pair for pair in pairwise(nodes + nodes[:1]) if rng.random() < 0.95]
    density = rng.choice([0, 0.15, 0.3])
    chords = [pair for pair in combinations(nodes, 2) if rng.random() < density]
    links = sorted({tuple(sorted(pair)) for pair in ring + chords if pair[0] != pair[1]})
    homes = rng.sample(servers, rng.randint(1, min(4, len(servers))))
    return {
        "kind": "explicit",
        "servers": rng.sample(servers, len(servers)),
        "switches": switches,
        "links": [list(pair) for pair in rng.sample(links, len(links))],
        "devices": {f"d{index}": rng.choice(homes) for index in range(rng.randint(2, 6))},
    }


def random_scenario(rng):
    def pick(*options):
        return rng.choice(options)

    topology = random_topology(rng)
    slot_s, slots = pick((1, 3), (0.5, 4), (0.25, 5))
    carry_over = pick(True, True, False)
    subjects = [{"server": name} for name in topology["servers"]]
    subjects += [{"link": pair} for pair in topology["links"]]
    outages = [
        rng.choice(subjects)
        | {"start": f"{rng.uniform(0, slots * slot_s)} s", "duration": f"{rng.expovariate(6)} s"}
        for _ in range(pick(0, 3, 10))
    ]
    slotted = {"kind": "slotted", "per_device": pick(1, [0, 3])}
    poisson = {"kind": "poisson", "rate": f"{1.3 / slot_s} /s"}
    shared_radio = {
        "bandwidth": ["15 MHz", "40 MHz"],
        "channel": pick(None, "9 MHz", "13 MHz"),
        "power": ["0.5 W", "1 W"],
        "noise": "1 W",
        "gain": [5, 40],
    }
    cloud = {
        "cpu": ["5 GHz", "12 GHz"],
        "cpu_per_task": pick(None, ["2 GHz", "5 GHz"]),
        "rate": ["10 Mbit/s", "60 Mbit/s"],
        "latency": pick("0 s", ["10 ms", "100 ms"]),
    }
    reliability = {"mtbf": pick("1 s", "4 s"), "mttr": pick("0.02 s", "0.2 s")}
    return {
        "seed": rng.randrange(10**6),
        "time": {
            "slot": f"{slot_s} s",
            "slots": slots,
            "carry_over": carry_over,
            "decide": pick("on_arrival", "on_arrival", "per_slot"),
        },
        "topology": topology,
        "devices": {"cpu": ["1 GHz", "3 GHz"], "kappa": [1e-27, 1e-26]},
        "servers": {
            "cpu": ["2 GHz", "6 GHz"],
            # Below the CPU, since a scheduler isn't shown a cap above it.
            "cpu_per_task": pick(None, ["0.7 GHz", "2 GHz"]),
            "allocator": pick(None, None, None, pick(*ALLOCATORS)),
        },
        "cloud": pick(None, cloud),
        "radio": pick(shared_radio, shared_radio, {"rate": ["20 Mbit/s", "80 Mbit/s"]}),
        "links": {
            "rate": ["10 Mbit/s", "70 Mbit/s"],
            "latency": pick("0 s", ["1 ms", "60 ms"]),
            "contention": pick(True, True, False),
        },
        "sharing": {"mode": pick("dynamic", "reserved"), "allocator": pick(*ALLOCATORS)},
        "tasks": {
            "arrivals": pick(slotted, poisson, poisson) if carry_over else slotted,
            "size": ["1 Mbit", "8 Mbit"],
            "cycles": [1e8, 1.5e9],
            "deadline": ["0.1 s", "2.5 s"],
            "splittable": pick(True, False),
            "drop_late": pick(True, False, False),
        },
        "priorities": pick(None, {"mode": "static", "max_active": pick(None, 1, 2)}),
        "interruptions": {
            "sensitivity": pick(0, 0, 0.03, 0.08),
            "load": pick("backlog", "utilisation"),
            "duration_slots": pick(0, 1, 2),
        },
        "failures": pick(None, {"servers": pick(None, reliability), "links": reliability}),
        "outages": outages,
    }


def random_decisions(rng, document):
    """A pure function of a task's number and of how often it has been offered before."""
    seed, servers = rng.random(), document["topology"]["servers"]
    busy = rng.sample(servers, rng.randint(1, len(servers)))
    has_cloud = bool(document["cloud"])

    def decide(number, offers):
        rng = Random(f"{seed} {number} {offers}")
        places = [rng.choice(busy), ON_DEVICE, DEFER, REJECT, CLOUD]
        [place] = rng.choices(places, [14, 1, 3, 0.5, 2 * has_cloud])
        if place == DEFER:
            return Decision(DEFER, pause_s=rng.choice([0, rng.uniform(0, 1)]))
        if place in servers and document["tasks"]["splittable"]:
            on_device, in_cloud = (rng.choice([0, rng.uniform(0.05, 0.45)]) for _ in range(2))
            return Decision(place, on_device, in_cloud * has_cloud)
        return Decision(place)

    return decide


def random_commands(rng, document):
    topology, time = document["topology"], document["time"]
    end_s = time["slots"] * float(time["slot"].split()[0])
    cloud = [CLOUD] if document["cloud"] else []
    nodes = topology["servers"] + topology["switches"] * 2 + cloud * 2
    links = [link(*pair) for pair in topology["links"]]
    links += [link(home, CLOUD) for home in topology["devices"].values() if cloud]
    cpus = [*topology["servers"], *topology["devices"], *cloud]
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
    return sorted((c for c in commands if c.time_s < end_s), key=lambda command: command.time_s)
