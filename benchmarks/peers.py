"""Peers, in units of the yardstick. In each slot, each device sends a task to a random server."""

import random
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

import ciw
import networkx as nx
import simpy
from leaf.application import Application, ProcessingTask, SourceTask
from leaf.infrastructure import Infrastructure, Link, Node
from leaf.orchestrator import Orchestrator
from leaf.power import PowerModelLink, PowerModelNode
from measuring import HEADER, SIZES, against_yardstick, hex_scenario

import desim
from desim.world.plant import Plant


def with_ciw(servers: int, devices: int, slots: int) -> None:
    """A cell's ten channels, then a delay for the wired hops, then a server's five cores."""
    wire, first_cpu = servers, servers + 1
    nodes = 2 * servers + 1
    routing = [[0.0] * nodes for _ in range(nodes)]
    for cell in range(servers):
        routing[cell][wire] = 1.0
        routing[wire][first_cpu + cell] = (1 - 1e-9) / servers
    uniform, fixed = ciw.dists.Uniform, ciw.dists.Deterministic
    network = ciw.create_network(
        arrival_distributions=[fixed(1.0)] * servers + [None] * (servers + 1),
        batching_distributions=[fixed(devices // servers)] * nodes,
        service_distributions=[uniform(0.07, 0.11)] * servers
        + [uniform(0, 0.1)]
        + [uniform(0.1, 0.24)] * servers,
        number_of_servers=[10] * servers + [float("inf")] + [5] * servers,
        routing=routing,
    )
    ciw.seed(0)
    simulation = ciw.Simulation(network)
    simulation.simulate_until_max_customers(devices * slots, method="Finish")
    simulation.get_all_records()


def with_leaf(servers: int, devices: int, slots: int) -> None:
    """Each task is an application, which is placed on the same hex grid and held for its delay."""
    plant, rng = Plant(hex_scenario(servers, devices, slots), 0), random.Random(0)
    nodes = [
        Node(name, cu=1e12, power_model=PowerModelNode(power_per_cu=1)) for name in plant.node_names
    ]
    infrastructure = Infrastructure()
    wired = [ends for a, b, *_ in plant.cables.between_relays for ends in ((a, b), (b, a))]
    for a, b in [*wired, *enumerate(plant.gateway.tolist(), servers)]:
        infrastructure.add_link(Link(nodes[a], nodes[b], 1e15, PowerModelLink(1), latency=1))

    class Anywhere(Orchestrator):
        def _processing_task_placement(
            self, processing_task: ProcessingTask, application: Application
        ) -> Node:
            return nodes[rng.randrange(servers)]

    env, orchestrator = simpy.Environment(), Anywhere(infrastructure)

    def task(device: Node) -> Iterator[simpy.Event]:
        bits, application = rng.randrange(5_000_000, 8_000_000), Application()
        application.add_task(source := SourceTask(bound_node=device))
        application.add_task(ProcessingTask(cu=5), incoming_data_flows=[(source, bits)])
        orchestrator.place(application)
        hops = len(application.data_flows()[0].links) - 1
        yield env.timeout(bits * (1 / 70e6 + hops / 150e6 + 125 / 5e9))
        application.deallocate()

    def arrivals() -> Iterator[simpy.Event]:
        for _ in range(slots):
            for device in nodes[servers:]:
                env.process(task(device))
            yield env.timeout(1)

    env.process(arrivals())
    env.run()


def with_simgrid(program: Path, servers: int, devices: int, slots: int) -> None:
    """Flows share each cell and each server's five cores, on the same grid."""
    line = [program, str(slots), "--log=root.thresh:warning"]
    done = subprocess.check_output(line, input=plant_as_text(servers, devices), text=True)
    assert int(done.split()[0]) == devices * slots


@cache
def plant_as_text(servers: int, devices: int) -> str:
    plant = Plant(hex_scenario(servers, devices, 1), 0)
    paths = dict(nx.all_pairs_shortest_path(nx.Graph(c[:2] for c in plant.cables.between_relays)))
    routes = [paths[home][server] for home in range(servers) for server in range(servers)]
    numbers = [servers, devices, *plant.gateway, *(n for r in routes for n in (len(r), *r))]
    return " ".join(map(str, numbers))


def with_desim(servers: int, devices: int, slots: int) -> None:
    desim.simulate(hex_scenario(servers, devices, slots), "random", trace="tasks")


def speeds(simulator: Callable[[int, int, int], None], *shares: int) -> Iterator[float]:
    """A slow simulator gets only a share of the slots at each size."""
    for (servers, devices, slots), share in zip(SIZES, shares, strict=True):
        work = partial(simulator, servers, devices, slots // share)
        yield against_yardstick(work, devices, slots // share)


def rows() -> Iterator[list]:
    yield ["Simulator", *HEADER]
    yield ["desim", *speeds(with_desim, 1, 1)]
    yield ["Ciw", *speeds(with_ciw, 20, 20)]
    yield ["LEAF", *speeds(with_leaf, 20, 20)]
    with tempfile.TemporaryDirectory() as folder:
        source, program = Path(__file__).with_name("simgrid_peer.cpp"), Path(folder, "peer")
        build = ["c++", "-O3", "-std=c++17", source, "-lsimgrid", "-o", program]
        if subprocess.run(build, check=False).returncode:
            yield ["SimGrid", "Install Debian's libsimgrid-dev to measure it.", ""]
        else:
            yield ["SimGrid", *speeds(partial(with_simgrid, program), 1, 20)]
