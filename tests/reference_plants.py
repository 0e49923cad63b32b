"""Random plants, as graphs whose nodes and links state all of their hardware."""

from itertools import combinations, pairwise

import networkx as nx


def random_plant(rng, fixed_rate):
    def names(letter, count):
        return [f"{letter}{index}" for index in range(count)]

    servers = names("s", rng.choice([rng.randint(1, 4), rng.randint(5, 9)]))
    switches = names("w", rng.choice([0, 1, 3]))
    access_points = names("a", rng.choice([0, 0, 1, 3]))
    nodes = {name: server(rng, may_be_idle=name != "s0") for name in servers}
    nodes |= {name: {"kind": "switch"} for name in switches}
    nodes |= {name: {"kind": "access_point"} for name in access_points}
    for name in switches + access_points:
        nodes[name]["idle_power_w"] = rng.uniform(2, 20)
    graph = nx.Graph()
    # Shuffled, since ties go by kind first, and by the topology's order within a kind.
    graph.add_nodes_from(rng.sample(list(nodes.items()), len(nodes)))
    add_links(rng, graph)
    for name in graph:
        if has_cell(graph, name):
            graph.nodes[name].update(cell(rng, fixed_rate))

    # A device must have a way to some server.
    relays = [name for name in graph if any(nx.has_path(graph, name, end) for end in servers)]
    gateways = rng.sample(relays, min(len(relays), rng.randint(1, 3)))
    gateways += [name for name in access_points if name in relays]
    has_batteries = rng.random() < 0.35
    is_in_pieces = not nx.is_connected(graph)  # so that a device may have no server to turn to
    for index, name in enumerate(names("d", rng.randint(2, 6))):
        computes = index == 0 or is_in_pieces or rng.random() < 0.75
        graph.add_node(name, **device(rng, computes, has_batteries))
        connect(rng, graph, name, rng.choice(gateways), fixed_rate)
    return graph


def of_kind(graph, kind):
    return [name for name, own in graph.nodes(data="kind") if own == kind]


def has_cell(graph, name):
    node = graph.nodes[name]
    if node["kind"] == "server":
        return node.get("radio", not of_kind(graph, "access_point"))
    return node["kind"] == "access_point"


def server(rng, may_be_idle):
    node = {"kind": "server", "cpu_hz": rng.uniform(2e9, 6e9)}
    if may_be_idle and rng.random() < 0.07:
        node["cpu_hz"] = 0.0
    if rng.random() < 0.5:
        node["cpu_per_task_hz"] = rng.uniform(0.7e9, 2.5e9)
    if rng.random() < 0.2:
        node["radio"] = rng.random() < 0.5
    if rng.random() < 0.3:
        return node | {"type": "gpu"}  # which has a power curve
    return node | {"idle_power_w": rng.uniform(20, 90), "busy_power_w": rng.uniform(100, 300)}


def cell(rng, fixed_rate):
    node = {"access_delay_s": rng.choice([0, rng.uniform(0.001, 0.08)])}
    if not fixed_rate:
        node |= {"bandwidth_hz": rng.uniform(15e6, 40e6), "downlink_power_w": rng.uniform(0.5, 2)}
        if rng.random() < 0.5:
            node["downlink_bandwidth_hz"] = rng.uniform(5e6, 40e6)
    return node


def device(rng, computes, has_batteries):
    node = {
        "kind": "device",
        "group": "computers" if computes else "sensors",
        "cpu_hz": rng.uniform(1e9, 3e9) * computes,
        "kappa": rng.uniform(1e-28, 1e-27),
        "idle_power_w": rng.choice([0, rng.uniform(0.05, 0.4)]),
    }
    if has_batteries and rng.random() < 0.7:
        node["battery_j"] = rng.uniform(0.1, 1.5)
        node["charge_power_w"] = rng.choice([0, rng.uniform(0, 0.8), rng.uniform(0, 2)])
    return node


def wire(rng, has_latency=True):
    latency_s = rng.uniform(0.001, 0.06) * has_latency
    return {"rate_bps": rng.uniform(1e7, 7e7), "latency_s": latency_s}


def add_links(rng, graph):
    nodes = rng.sample(list(graph), len(graph))
    # A ring has long routes and a second way round. Chords give it ties, if links are alike.
    ring = [pair for pair in pairwise(nodes + nodes[:1]) if rng.random() < 0.97]
    density = rng.choice([0, 0.15, 0.3])
    chords = [pair for pair in combinations(nodes, 2) if rng.random() < density]
    has_latency = rng.random() < 0.7
    alike = rng.random() < 0.25 and wire(rng, has_latency)
    for a, b in rng.sample(ring + chords, len(ring + chords)):
        if a != b:
            graph.add_edge(a, b, **(alike or wire(rng, has_latency)))


def connect(rng, graph, name, gateway, fixed_rate):
    if not has_cell(graph, gateway) or rng.random() < 0.15:
        graph.add_edge(name, gateway, **wire(rng, rng.random() < 0.5))
        return
    graph.add_edge(name, gateway)
    graph.nodes[name]["power_w"] = rng.uniform(0.5, 1)
    if fixed_rate:
        graph.nodes[name]["radio_rate_bps"] = rng.uniform(2e7, 8e7)
