"""The engine against the plain model in tests/reference, task by task."""

import ast
from collections import Counter
from math import inf
from random import Random

import networkx as nx
import pytest
from reference import case as plain
from reference.simulation import Simulation
from reference_cases import random_commands, random_decisions, random_scenario
from support import ROOT, Fixed, detour, exactly, one_server

import desim
from desim.world import failures
from desim.world.plant import Plant
from desim.world.streams import Streams

pytestmark = pytest.mark.filterwarnings(
    "ignore::desim.OverloadWarning", "ignore:This run is too short"
)
CASES = 100
PLACES = {
    plain.CLOUD: desim.CLOUD,
    plain.ON_DEVICE: desim.ON_DEVICE,
    plain.DEFER: desim.DEFER,
    plain.REJECT: desim.REJECT,
}


class Recorder(desim.Scheduler):
    """Answers as `decision` does, and notes the plant and the tasks as it sees them."""

    def __init__(self, decision):
        self.decision = decision

    def start(self, system, rng):
        self.plant = plant_in(system)
        self.places = PLACES | {name: index for index, name in enumerate(system.server_names)}
        self.offers, self.uplink_bps = Counter(), {}

    def decide(self, tasks, system):
        numbers = tasks.id.tolist()
        decisions = [self.decision(number, self.offers[number]) for number in numbers]
        self.offers.update(numbers)
        self.uplink_bps.update(zip(numbers, tasks.uplink_bps.tolist(), strict=True))
        return desim.Placement(
            [self.places[decision.place] for decision in decisions],
            [decision.on_device for decision in decisions],
            [decision.in_cloud for decision in decisions],
            until_s=[system.now_s + d.pause_s if d.pause_s else 0.0 for d in decisions],
        )


def plant_in(system):
    def by_name(kind, names, *columns):
        return {name: kind(*map(float, row)) for name, *row in zip(names, *columns, strict=True)}

    servers, cloud, cells = system.server_names, None, None
    # Without a cap the view shows the whole CPU, which would become one after set_cpu.
    caps = system.cpu_per_task_hz if system.scenario.servers.cpu_per_task else [inf] * len(servers)
    wires = nx.Graph(system.graph)
    wires.remove_nodes_from(system.device_names)
    if system.cloud_cpu_hz:
        cap = system.cloud_cpu_per_task_hz if system.scenario.cloud.cpu_per_task else inf
        cloud = plain.Server(system.cloud_cpu_hz, cap)
        for name, bps, s in zip(servers, system.cloud_bps, system.cloud_latency_s, strict=True):
            wires.add_edge(name, plain.CLOUD, rate_bps=float(bps), latency_s=float(s))
    if not system.scenario.radio.rate:
        cells = by_name(plain.Cell, servers, system.bandwidth_hz, system.channel_hz)
    devices = system.device_names, system.device_cpu_hz, system.kappa, system.power_w
    return plain.Plant(
        wires,
        by_name(plain.Server, servers, system.cpu_hz, caps),
        cloud,
        cells,
        by_name(plain.Device, *devices),
    )


def rules_in(scenario):
    return plain.Rules(
        slot_s=scenario.time.slot,
        slots=scenario.time.slots,
        carry_over=scenario.time.carry_over,
        per_slot=scenario.time.decide == "per_slot",
        reserved=scenario.sharing.mode == "reserved",
        allocator=scenario.sharing.allocator,
        server_allocator=scenario.servers.allocator or scenario.sharing.allocator,
        max_active=scenario.priorities and scenario.priorities.max_active,
        contention=scenario.links.contention,
        drop_late=scenario.tasks.drop_late,
        cost_is_delay=not scenario.tasks.splittable,
        sensitivity=scenario.interruptions.sensitivity,
        load=scenario.interruptions.load,
        duration_slots=scenario.interruptions.duration_slots,
    )


def requests_in(run, uplink_bps):
    time = run.scenario.time
    return [
        plain.Request(
            number=row.task,
            slot=row.slot,
            after_s=row.arrival_s - row.slot * time.slot if time.carry_over else 0.0,
            device=row.device,
            home=row.home,
            size_bits=row.size_bits,
            cycles=row.cycles,
            deadline_s=row.deadline_s,
            uplink_bps=uplink_bps.get(row.task),  # None if it was dropped before any offer
            priority=row.priority,
            low_queue=row.queue == "low",
        )
        for row in run.tasks.itertuples()
    ]


def changes_in(scenario):
    streams = Streams(scenario.seed)
    plant = Plant(scenario, scenario.seed)
    names = {index: name for name, index in plant.index.items()}
    for change in failures.changes(scenario, plant, streams):
        nodes = [names[node] for node in change.nodes]
        subject = plain.link(*nodes) if len(nodes) == 2 else nodes[0]
        yield plain.Change(change.time_s, change.ends, subject)


def draws_in(scenario, servers):
    """Each slot's U, from the first block of the engine's stream, which outlasts these runs."""
    shape = 2048 // len(servers), len(servers)
    block = Streams(scenario.seed).rng("interruptions", 0).random(shape).tolist()
    return lambda slot: dict(zip(servers, block[slot], strict=True))


def obeying(commands):
    def process(sim):
        for command in commands:
            yield sim.env.timeout(command.time_s - sim.env.now)
            is_link = isinstance(command.subject, frozenset)
            subject = tuple(sorted(command.subject)) if is_link else command.subject
            if command.verb == "set_rate":
                sim.set_rate(*subject, command.value)
            elif command.verb == "set_cpu":
                sim.set_cpu(subject, command.value)
            else:
                getattr(sim, command.verb)(subject)

    return [process] if commands else []


def run_both(document, decide, commands):
    scenario, recorder = desim.Scenario.from_dict(document), Recorder(decide)
    run = desim.simulate(scenario, recorder, processes=obeying(commands), trace="tasks")
    case = plain.Case(
        plant=recorder.plant,
        rules=rules_in(scenario),
        requests=requests_in(run, recorder.uplink_bps),
        decide=decide,
        changes=changes_in(scenario),
        commands=commands,
        draws=draws_in(scenario, recorder.plant.servers),
    )
    return run, Simulation(case)


def random_case(seed):
    rng = Random(seed)
    document = random_scenario(rng)
    decide, commands = random_decisions(rng, document), random_commands(rng, document)
    return document, decide, commands


def close_to(expected):
    if isinstance(expected, str):
        return expected
    return pytest.approx(expected, abs=1e-9, rel=0, nan_ok=True)


def check_agreement(seed):
    """Returns how often the case met each kind of trouble."""
    run, model = run_both(*random_case(seed))
    rows, availabilities = model.run()
    for actual, row in zip(run.tasks.to_dict("records"), rows, strict=True):
        for name, value in row.items():
            assert actual[name] == close_to(value), f"{name} of task {actual['task']}, case {seed}"
    for name, value in availabilities.items():
        assert run.summary[name] == close_to(value), f"{name}, case {seed}"
    return Counter(row["outcome"] for row in rows) + Counter(load=model.outages.interruptions)


def test_the_engine_agrees_with_the_model():
    met = sum(map(check_agreement, range(CASES)), Counter())
    for trouble in ("fell_back", "rerouted", "unreachable", "dropped", "load"):
        assert met[trouble] >= 30, met


def test_the_model_imports_nothing_from_desim():
    imported = set()
    for path in (ROOT / "tests" / "reference").glob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                imported.update(alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.partition(".")[0])
    assert "simpy" in imported
    assert not imported & {"desim", "support"}


def test_a_shared_uplink_keeps_its_channel_when_the_cloud_fails():
    def process(sim):
        yield sim.env.timeout(0.5)
        sim.take_down("cloud")

    scenario = detour(
        tasks__arrivals={"kind": "slotted", "per_device": 2},
        tasks__size="1 Mbit",
        tasks__cycles=0,
        tasks__splittable=True,
        cloud={"cpu": "1 GHz", "rate": "1 Gbit/s"},
        radio={"bandwidth": "1 MHz", "power": "1 W", "noise": "1 W", "gain": 1},
        sharing__allocator="fifo",
    )
    run = desim.simulate(scenario, Fixed("a", in_cloud=[0.5, 0]), processes=[process])
    assert run.tasks.finish_s.tolist() == exactly([1, 2])


def test_setting_a_cpu_to_its_own_speed_changes_no_reserved_share():
    def process(sim):
        sim.submit("press", cycles=1e9)
        sim.submit("press", cycles=4e9)
        yield sim.env.timeout(3.5)
        sim.set_cpu("a", "1 GHz")

    sharing = {"mode": "reserved", "allocator": "kkt"}
    scenario = one_server(time__slots=5, tasks__arrivals=None, sharing=sharing)
    run = desim.simulate(scenario, Fixed("a"), processes=[process])
    assert run.tasks.finish_s.tolist() == exactly([3, 6])


def test_an_attempt_that_fell_back_is_lost_but_for_its_finished_waits():
    arrivals = {"kind": "slotted", "per_device": 3}
    scenario = one_server(
        time__slot="2 s", tasks__arrivals=arrivals, sharing__allocator="fifo", outages=[("a", 1.5)]
    )
    assert desim.simulate(scenario, Fixed("a")).tasks.lost_s.tolist() == exactly([0, 0.5, 1.5])
