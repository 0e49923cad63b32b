"""Routes, against networkx."""

import itertools

import networkx as nx
import numpy as np
import pytest
from support import Fixed, Spy, detour, exactly, load

import desim
from desim.api.routes import Routes
from desim.engine.core.agenda import Agenda
from desim.engine.core.endpoint import Handover
from desim.engine.core.network import Network
from desim.engine.core.node import DOWN, UP, Link, Node
from desim.engine.core.wiring import Wiring


@pytest.mark.parametrize("routing", ["hops", "fastest"])
def test_routes_agree_with_networkx_whatever_is_down(routing):
    graph = nx.relabel_nodes(nx.connected_watts_strogatz_graph(30, 4, 0.2, seed=1), str)
    nx.set_edge_attributes(
        graph, {e: 1e8 * (1 + n % 3) for n, e in enumerate(graph.edges)}, "rate_bps"
    )
    for link in graph.edges.values():  # a bit's time, in whole units
        link["cost"] = 1 if routing == "hops" else round(6e8 / link["rate_bps"])
    states = set()

    def look(tasks, system):
        names = system.server_names
        live = graph.subgraph(name for name, up in zip(names, system.up, strict=True) if up)
        states.add(frozenset(live))
        for home in tasks.home[:3].tolist():
            lengths = nx.shortest_path_length(live, names[home]) if system.up[home] else {}
            assert (system.hops[home] < np.inf).tolist() == [name in lengths for name in names]
            assert system.reachable[home].tolist() == [name in lengths for name in names]
            for name in lengths:
                server = names.index(name)
                first = min(
                    [names.index(n) for n in p]
                    for p in nx.all_shortest_paths(live, names[home], name, "cost")
                )
                assert list(system.path(home, server).nodes) == first
                assert system.hops[home, server] == system.hops_between(home, server)
                assert system.hops[home, server] == len(first) - 1
                rates = [
                    graph.edges[names[a], names[b]]["rate_bps"]
                    for a, b in itertools.pairwise(first)
                ]
                assert system.seconds_per_bit[home, server] == pytest.approx(
                    sum(1 / r for r in rates)
                )

    arrivals = {"kind": "poisson", "rate": "0.5 /s"}
    scenario = load(
        "hex5x20",
        time={"slots": 15},
        tasks__arrivals=arrivals,
        interruptions__sensitivity=0.15,
        topology__devices=30,
        links__routing=routing,
    )
    desim.simulate(scenario, Spy(look), graph=graph)
    assert len(states) > 20


def first_shortest_path(graph, start, end):
    distance = nx.shortest_path_length(graph, end)
    path = [start]
    while path[-1] != end:
        path.append(min(graph[path[-1]], key=lambda node: (distance[node], node)))
    return path


@pytest.mark.parametrize(
    "graph",
    [
        nx.barabasi_albert_graph(80, 2, seed=0),
        nx.random_labeled_tree(80, seed=0),
        nx.path_graph(300),
    ],
    ids=["hubs", "tree", "more hops than a byte counts"],
)
def test_a_large_batch_takes_the_first_shortest_live_paths(graph):
    graph = nx.relabel_nodes(graph, lambda node: f"n{node:03}")
    names = sorted(graph)
    for number, link in enumerate(graph.edges.values()):
        link.update(rate_bps=1e8 * (1 + number % 3), latency_s=1e-3 * (number % 2))
    for switch in names[-5:]:
        graph.nodes[switch]["kind"] = "switch"
    down, cut = names[3], [*graph.edges][-9]
    outages = [{"server": down}, {"link": list(cut)}]
    links = {"contention": False, "routing": "hops"}
    scenario = detour(topology={"devices": 800}, links=links).with_overrides(
        {"outages": [outage | {"start": "0 s", "duration": "1 h"} for outage in outages]}
    )
    ordered = nx.Graph()
    ordered.add_nodes_from(sorted(graph.nodes(data=True)))
    ordered.add_edges_from(graph.edges(data=True))
    run = desim.simulate(scenario, Spy(lambda tasks, system: None), graph=ordered)

    live = nx.Graph(nx.restricted_view(graph, [down], [cut]))
    reached = run.events.query("kind == 'hop'").astype({"to_node": str}).groupby("task").to_node
    reached = reached.agg(list)
    assert len(reached) > 300
    for task in run.tasks.itertuples():
        if down in (task.home, task.server) or not nx.has_path(live, task.home, task.server):
            assert task.outcome == "unreachable"
            continue
        path = first_shortest_path(live, task.home, task.server)
        assert reached.get(task.task, []) == path[1:]
        links = [graph.edges[hop] for hop in itertools.pairwise(path)]
        assert task.wired_s == exactly(sum(8e6 / k["rate_bps"] + k["latency_s"] for k in links))


def test_an_outage_on_a_ring_sends_tasks_the_long_way_round():
    ring = nx.relabel_nodes(nx.cycle_graph(3000), str)
    scenario = detour([("25", 0.05, 1e4)], topology={"devices": 20}, links__contention=False)
    run = desim.simulate(scenario, Spy(lambda tasks, system: None), graph=ring, trace="tasks")
    ring.remove_node("25")
    lengths = [nx.shortest_path_length(ring, t.home, t.server) for t in run.tasks.itertuples()]
    assert run.tasks.hops.tolist() == lengths
    assert run.summary["reroutes"] > 1


def test_weighted_links_give_the_cheapest_routes_as_nodes_fail():
    rng = np.random.default_rng(0)
    graph = nx.connected_watts_strogatz_graph(60, 4, 0.2, seed=0)
    for link in graph.edges.values():
        link["cost"] = int(rng.integers(1, 6))
    network = wired(graph)
    for lost in rng.permutation(60)[:25].tolist():
        network.set_state((lost,), UP, DOWN)
        graph.remove_node(lost)
        for start, end in itertools.product(list(graph)[::5], list(graph)[::9]):
            route = network.router.route(start, end)
            if nx.has_path(graph, start, end):
                first = min(nx.all_shortest_paths(graph, start, end, weight="cost"))
                assert [start, *(link.end for link in route.links)] == first
            else:
                assert route is None


def wired(graph):
    nodes = [Node(index, relays=True) for index in range(len(graph))]
    edges = graph.to_directed().edges(data="cost", default=1)
    links = [Link(a, b, 1.0, cost / 10, None) for a, b, cost in edges]
    return Network(Agenda(), None, nodes, len(nodes), Wiring(nodes, links, 0.0), False, Handover())


def test_near_routes_on_a_large_plant_are_the_cheapest_and_need_no_search_of_all_of_it():
    rng = np.random.default_rng(1)
    graph = nx.convert_node_labels_to_integers(nx.grid_2d_graph(90, 90))
    for link in graph.edges.values():
        link["cost"] = int(rng.integers(2, 5))
    network = wired(graph)
    for start in rng.choice(len(graph), 12, replace=False).tolist():
        for lost in [None, *list(graph[start])[:2]]:
            if lost is not None:
                network.set_state((lost,), UP, DOWN)
                graph.remove_node(lost)
            costs = nx.single_source_dijkstra_path_length(graph, start, 12, "cost")
            around = Routes(network.router, 8100).neighbourhood(start)
            nearest = sorted(costs, key=lambda node: (costs[node], node))
            assert [around.server(rank) for rank in range(len(costs))] == nearest
            near = graph.subgraph(costs)
            for end in nearest[::4]:
                first = min(nx.all_shortest_paths(near, start, end, weight="cost"))
                assert [
                    start,
                    *(link.end for link in network.router.route(start, end).links),
                ] == first
                assert len(network.router.within(end, 0).nodes) < 500


def test_the_servers_around_a_hub_are_listed_in_order_and_to_the_last():
    around = Routes(wired(nx.star_graph(999)).router, 1000).neighbourhood(500)
    expected = [500, 0, *range(1, 500), *range(501, 1000), -1]
    assert [around.server(rank) for rank in range(1001)] == expected


@pytest.mark.parametrize("others", [0, 15, 16, 40])
def test_failures_find_a_transfer_however_many_others_it_has_seen(others):
    """It takes 0.1 s a hop from 0 to 3. Node 2 fails, and then node 5, on its way round by 0."""

    def fail(sim):
        for time_s, node in ((0.15, "2"), (0.1, "5")):
            yield sim.env.timeout(time_s / 2)
            for _ in range(others):
                sim.take_down("spare")
                sim.bring_up("spare")
            yield sim.env.timeout(time_s / 2)
            sim.take_down(node)

    graph = nx.Graph()
    for path in ("0123", "04563", "4789A3"):
        nx.add_path(graph, path)
    graph.add_node("spare")
    graph.add_node("press", kind="device", home="0")
    scenario = detour(
        topology={"kind": "ring", "servers": 1},
        time__slots=1,
        links={"rate": "80 Mbit/s"},
        radio={"rate": "1000 Tbit/s"},
    )
    run = desim.simulate(scenario, Fixed("3"), graph=graph, processes=[fail])
    hops = run.events.query("kind == 'hop'").to_node.tolist()
    assert (hops, run.tasks.reroutes[0]) == (list("1204789A3"), 2)
