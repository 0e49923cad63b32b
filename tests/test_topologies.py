"""Generated topologies, users' own graphs, and networks from files."""

import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from support import Fixed, detour, exactly, load

import desim
from desim.engine.offered_load import OfferedLoad
from desim.scenario.topology import nodes_of


def plant(**topology):
    return OfferedLoad(detour(topology=topology)).plant.graph


@pytest.mark.parametrize(
    ("servers", "links"), [(1, 0), (2, 1), (5, 7), (7, 12), (19, 42), (37, 90)]
)
def test_a_hex_grid_links_its_neighbours(servers, links):
    graph = plant(kind="hex", servers=servers, devices=1)
    lengths = [
        np.hypot(*np.subtract(graph.nodes[a]["pos"], graph.nodes[b]["pos"])) for a, b in graph.edges
    ]
    assert lengths == pytest.approx([250 * 3**0.5] * links)


def test_devices_lie_evenly_within_their_own_cells():
    graph = plant(kind="hex", servers=7, devices=7000)
    sites, points = (
        np.array([complex(*graph.nodes[n]["pos"]) for n in nodes_of(graph, k)])
        for k in ("server", "device")
    )
    distances = abs(points[:, None] - sites)
    assert [f"s{n}" for n in distances.argmin(axis=1)] == [
        graph.nodes[d]["home"] for d in nodes_of(graph, "device")
    ]
    # The mean square distance from the centre of a hexagon is 5/12 of its radius squared.
    assert (distances.min(axis=1) ** 2).mean() == pytest.approx(5 / 12 * 250**2, rel=0.02)


@pytest.mark.parametrize(
    ("topology", "servers", "switches", "links"),
    [
        ({"kind": "star", "servers": 3}, 3, 0, 0),
        ({"kind": "ring", "servers": 6}, 6, 0, 6),
        ({"kind": "grid", "servers": 6, "columns": 3}, 6, 0, 7),
        ({"kind": "grid", "servers": 5}, 5, 0, 5),
        ({"kind": "tree", "depth": 2, "branching": 3}, 13, 0, 12),
        ({"kind": "tree", "depth": 2, "switches": True}, 4, 3, 6),
    ],
)
def test_shapes(topology, servers, switches, links):
    graph = plant(**topology, devices=9)
    counts = [len(nodes_of(graph, kind)) for kind in ("server", "switch", "device")]
    assert [*counts, graph.number_of_edges()] == [servers, switches, 9, links]


def test_a_users_own_graph_sets_the_hardware():
    graph = nx.Graph()
    graph.add_node("hub", kind="switch")
    graph.add_node("press", kind="device")
    graph.add_node("far", cpu="10 GHz")
    graph.add_edge("press", "near")
    graph.add_edge("near", "hub", rate="80 Mbit/s", latency="5 ms")
    graph.add_edge("hub", "far", rate_bps=800e6)
    run = desim.simulate(detour(), Fixed("far"), graph=graph)
    assert run.tasks.delay_s[0] == exactly(0.1 + 0.105 + 0.01 + 0.1 + 0.005)
    assert "cpu_hz" not in graph.nodes["near"]


def test_a_topology_plugs_in_from_a_file(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import desim, networkx as nx\n"
        "class Line(desim.Topology):\n"
        "    length: int = 2\n"
        "    def build(self, rng): return nx.path_graph(self.length)\n"
    )
    topology = {"kind": f"{tmp_path}/mine.py:Line", "length": 4, "devices": 1}
    assert desim.simulate(detour(topology=topology), Fixed(3)).tasks.hops[0] == 3
    with pytest.raises(desim.InputError, match=r"topology.lenght = 4.*Did you mean 'length'"):
        detour(topology=topology | {"lenght": 4})


GML = """Creator "a drawing tool"
graph [
  node [ id 0 label "Zürich" Longitude 8.5 Latitude 47.4 ]
  node [ id 1 label "Zürich" Longitude 8.5 Latitude 47.5 cpu "10 GHz" ]
  node [ id 2 label "Relay" kind "switch" ]
  node [ id 3 label "Island" ]
  edge [ source 0 target 2 LinkSpeedRaw 30000000.0 ]
  edge [ source 2 target 0 LinkSpeedRaw 50000000.0 ]
  edge [ source 1 target 2 latency "20 ms" ]
  edge [ source 1 target 1 ]
]"""


@pytest.fixture(params=["gml", "graphml", "json-edges", "json-links"])
def quirky_file(request, tmp_path):
    path = tmp_path / f"network.{request.param.partition('-')[0]}"
    graph = nx.parse_gml(
        GML.replace("ü", "&#252;").replace("graph [", "graph [ multigraph 1"), label="id"
    )
    if request.param == "gml":
        path.write_text(GML, "utf-8-sig", newline="\r\n")
    elif request.param == "graphml":
        nx.write_graphml(graph, path)
    else:
        path.write_text(json.dumps(nx.node_link_data(graph, edges=request.param[5:])))
    return path


def test_every_format_gives_the_same_network(quirky_file):
    scenario = detour(topology={"kind": "file", "path": str(quirky_file), "devices": 1})
    run = desim.simulate(scenario, Fixed("1"))
    assert run.tasks.delay_s[0] == exactly(0.1 + 8 / (30 + 50) + 0.05 + 2 * 0.02 + 0.1)
    assert desim.simulate(scenario, Fixed("3")).tasks.outcome[0] == "unreachable"
    north_m = run.graph.nodes["1"]["pos"][1] - run.graph.nodes["0"]["pos"][1]
    assert north_m == pytest.approx(11_119.5, rel=1e-4)
    notes = "\n".join(OfferedLoad(scenario).notes)
    for note in (
        "without coordinates",
        "Self-loops",
        "state no rate_bps",
        "state no cpu_hz",
        "Parallel",
        "Separate",
    ):
        assert note in notes


def test_links_drawn_one_way_or_both_carry_both_ways(tmp_path):
    nx.write_graphml(nx.DiGraph([("a", "b"), ("b", "a"), ("c", "b")]), tmp_path / "net.graphml")
    scenario = detour(
        topology={"kind": "file", "path": str(tmp_path / "net.graphml"), "devices": 1}
    )
    assert desim.simulate(scenario, Fixed("c")).tasks.delay_s[0] == exactly(0.4)


def test_an_edge_list_with_its_own_columns(tmp_path):
    (tmp_path / "links.csv").write_text("Cabling 2024\n\nFrom;To;Speed\nA; b ;80,5\nB;C;\n")
    columns = {"rate": {"name": "speed", "unit": "Mbit/s"}}
    graph = plant(kind="file", path=str(tmp_path / "links.csv"), devices=1, columns=columns)
    assert list(graph.edges(data="rate_bps")) == [("A", "B", 80.5e6), ("B", "C", 160e6)]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.gml", "graph [ node [ id 0 ", "a.gml is not valid GML"),
        ("a.graphml", "<graphml", "a.graphml is not valid GraphML"),
        ("a.json", '{"nodes": [{"id": 0}], "links": [{"source": 0, "target": 1}]}', "isn't listed"),
        ("a.gml", "graph [ node [ id 0 cpu 5 ] ]", "node 0, .* cpu = .5.: The unit is missing"),
        (
            "a.csv",
            "source,target,rate\na,b,100\n",
            "line 2, column rate = '100': The unit is missing",
        ),
        ("a.csv", "one,two\na,b\n", "no header with a column named source"),
        ("a.csv", "source,target,Latency (ms)\na,b,1\n", "map it as columns.latency"),
        ("a.gml", "graph [ node [ id 0 cpu_ghz 5 ] ]", "map it as columns.cpu"),
        ("a.dot", "", "must end in"),
    ],
)
def test_a_bad_network_file_is_named(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(desim.InputError, match=message):
        plant(kind="file", path=str(tmp_path / name), devices=1)


def test_sites_in_degrees(tmp_path):
    (tmp_path / "s.csv").write_text(
        "SITE_ID,LATITUDE,LONGITUDE\r\n7,60,10\r\n8,60,10.002\r\n9,60,10.01\r\n"
    )
    (tmp_path / "d.csv").write_text("Latitude,Longitude\n60, 10.0005\n\n60.001, 10.009\n")
    files = {"server_file": str(tmp_path / "s.csv"), "device_file": str(tmp_path / "d.csv")}
    graph = plant(kind="sites", **files, neighbours=1)
    assert sorted(graph.edges) == [("7", "8"), ("8", "9")]
    assert [graph.nodes[d]["home"] for d in ("d0", "d1")] == ["7", "9"]
    # At 60 degrees north, a degree of longitude is half of one of latitude.
    assert graph.nodes["d0"]["distance_m"] == pytest.approx(0.0005 * 111_195 / 2, rel=1e-3)
    (tmp_path / "d.csv").write_text("name,lat,lon,server\npress,60,10,9")
    assert plant(kind="sites", **files).nodes["press"]["home"] == "9"
    (tmp_path / "d.csv").write_text("x,y\n1,2\n")
    with pytest.raises(desim.InputError, match="in metres and the servers in degrees"):
        plant(kind="sites", **files)


def test_renaming_and_reordering_nodes_does_not_change_a_replay(tmp_path):
    original = desim.simulate(load("hotspot", time__slots=30), "greedy").tasks
    original[["arrival_s", "device", "size_bits", "cycles"]].to_csv(
        tmp_path / "log.csv", index=False
    )
    tree = nx.random_labeled_tree(9, seed=0)

    def delays(order, prefix):
        graph = nx.Graph()
        graph.add_nodes_from(f"{prefix}{node}" for node in order)
        graph.add_edges_from((f"{prefix}{a}", f"{prefix}{b}") for a, b in tree.edges(order))
        graph.add_nodes_from(
            (f"d{n}", {"kind": "device", "home": f"{prefix}{n % 9}"}) for n in range(40)
        )
        scenario = detour(
            [(f"{prefix}3", 5.2)],
            time={},
            servers__cpu="90 GHz",
            tasks__file=str(tmp_path / "log.csv"),
        )
        return desim.simulate(scenario, Fixed(f"{prefix}0"), graph=graph).tasks.delay_s

    pd.testing.assert_series_equal(delays(range(9), "a"), delays(range(8, -1, -1), "z"))


def test_sites_are_joined_by_the_shortest_tree(tmp_path):
    """On a lattice, where many lengths tie and some sites stand in one place."""
    points = np.random.default_rng(0).integers(12, size=(80, 2)) * 10
    (tmp_path / "sites.csv").write_text("x,y\n" + "\n".join(f"{x},{y}" for x, y in points))
    graph = plant(kind="sites", server_file=str(tmp_path / "sites.csv"), neighbours=0, devices=1)
    all_pairs = nx.complete_graph(80)
    for a, b, link in all_pairs.edges(data=True):
        link["weight"] = np.hypot(*(points[a] - points[b]))
    built = all_pairs.edge_subgraph((int(a[1:]), int(b[1:])) for a, b in graph.edges)
    assert (len(built), nx.is_connected(built)) == (80, True)
    assert nx.minimum_spanning_tree(built).size("weight") == pytest.approx(
        nx.minimum_spanning_tree(all_pairs).size("weight")
    )
