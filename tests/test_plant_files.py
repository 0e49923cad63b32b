"""Graphs and tables of a plant, as tools really write them, and the hardware in them."""

import json
import math

import networkx as nx
import pytest
from support import Fixed, detour, exactly

import desim
from desim.engine.offered_load import OfferedLoad
from desim.scenario.topology import nodes_of


@pytest.fixture
def network(tmp_path):
    """The scenario of a graph file."""

    def scenario(name, text, overrides=None, **topology):
        (tmp_path / name).write_text(text, "utf-8")
        topology = {"kind": "file", "path": str(tmp_path / name), "devices": 1} | topology
        return detour(topology=topology, **overrides or {})

    return scenario


@pytest.fixture
def sites(tmp_path):
    """The scenario of a table of servers, and perhaps one of devices."""

    def scenario(servers, devices=None, overrides=None, **topology):
        topology |= {"kind": "sites"} | ({} if devices else {"devices": 1})
        for key, text in (("server_file", servers), ("device_file", devices)):
            if text:
                (tmp_path / f"{key}.csv").write_text(text, "utf-8")
                topology[key] = str(tmp_path / f"{key}.csv")
        return detour(topology=topology, **overrides or {})

    return scenario


def graph_of(scenario):
    return OfferedLoad(scenario).plant.graph


def notes_of(scenario):
    return "\n".join(OfferedLoad(scenario).notes)


def graphml(inside, keys=""):
    spaces = 'xmlns="http://graphml.graphdrawing.org/xmlns" xmlns:y="urn:y"'
    return f'<graphml {spaces}>{keys}<graph edgedefault="undirected">{inside}</graph></graphml>'


def drawn(name, x):
    shape = f'<y:ShapeNode><y:Geometry x="{x}" y="0"/><y:NodeLabel>Rack {x}</y:NodeLabel>'
    return f'<node id="{name}"><data key="g">{shape}</y:ShapeNode></data></node>'


YED_KEY = '<key id="g" for="node" yfiles.type="nodegraphics"/>'
A_AND_B = '<node id="a"/><node id="b"/>'


@pytest.mark.parametrize("latency", ["5e-05", "5.E-05", '"5e-5"', ".00005"])
def test_gml_numbers_keep_their_exponents(network, latency):
    text = f"""# nodes [
    graph [ node [ id 0 cpu_hz 2e+10 label "A # &#252;" ] node [ id 1 ]
            edge [ source 0 target 1 rate_bps 1e+09 latency_s {latency} ] ]"""
    graph = graph_of(network("a.gml", text))
    assert (graph.nodes["0"]["cpu_hz"], graph.nodes["0"]["label"]) == (2e10, "A # ü")
    assert graph.edges["0", "1"] == {"rate_bps": 1e9, "latency_s": 5e-5}


def test_gml_as_networkx_writes_it(network):
    written = nx.Graph()
    written.add_node("Łódź", pos=(300.0, 1e-5), cpu_hz=2e22)
    scenario = network("a.gml", "\n".join(nx.generate_gml(written)), columns={"id": "label"})
    node = graph_of(scenario).nodes["Łódź"]
    assert (node["pos"], node["cpu_hz"]) == ((300, 1e-5), 2e22)


def test_nested_graphs_are_kept_and_their_boxes_are_not(network):
    keys = (
        '<key id="k" for="node" attr.name="kind"/><key id="c" for="node" attr.name="cpu"/>'
        '<key id="r" for="all" attr.name="rate"><default>10 Mbit/s</default></key>'
    )
    inside = """<node id="core"/>
    <node id="hall"><graph>
      <node id="sw"><data key="k">switch</data></node><node id="a"><data key="c">2 GHz</data></node>
      <edge source="sw" target="a"><data key="r">5 Mbit/s</data></edge>
    </graph></node>
    <edge source="core" target="sw"/>"""
    graph = graph_of(network("a.graphml", graphml(inside, keys)))
    assert (nodes_of(graph, "server"), nodes_of(graph, "switch")) == (["core", "a"], ["sw"])
    assert graph.nodes["a"]["cpu_hz"] == 2e9
    assert [graph.edges["sw", end]["rate_bps"] for end in ("core", "a")] == [1e7, 5e6]


def test_a_drawing_has_no_scale_unless_it_is_given_one(network):
    text = graphml(drawn("a", 0) + drawn("b", 120), YED_KEY)
    assert "it has no scale" in notes_of(network("a.graphml", text))
    with pytest.raises(desim.InputError, match="reattach_range: This needs positions"):
        desim.simulate(network("a.graphml", text, {"radio__reattach_range": "200 m"}))
    scenario = network("a.graphml", text, coordinates="metres", columns={"id": "label"})
    assert graph_of(scenario).nodes["Rack 120"]["pos"] == (120, 0)


@pytest.mark.filterwarnings("ignore:No route uses")
def test_a_junction_is_a_switch_and_gets_no_device(network):
    text = "graph [ node [ id 0 ] node [ id 1 hyperedge 1 ] edge [ source 0 target 1 ] ]"
    graph = graph_of(network("a.gml", text, devices=2))
    assert nodes_of(graph, "switch") == ["1"]
    assert [graph.nodes[name]["home"] for name in nodes_of(graph, "device")] == ["0", "0"]


@pytest.mark.parametrize(
    ("attributes", "rate_bps", "note"),
    [
        ('LinkLabel "OC-192c"', 9_953_280_000, "Rates taken from LinkLabel, such as 'OC-192c'"),
        ('LinkLabel "STM-4"', 622_080_000, "Rates taken"),
        ('LinkType "T1"', 1_544_000, "Rates taken"),
        ('label "10 GbE"', 1e10, "Rates taken"),
        ('label "2.5 Gbps"', 2.5e9, "Rates taken"),
        ('label "e1"', 160e6, "No rate found in label, such as 'e1'"),
        ('LinkLabel "OC-3" LinkSpeedRaw 1e8', 1e8, "unused link attributes: LinkLabel"),
    ],
)
def test_a_links_label_may_name_its_speed(network, attributes, rate_bps, note):
    text = f"graph [ node [ id 0 ] node [ id 1 ] edge [ source 0 target 1 {attributes} ] ]"
    assert graph_of(network("a.gml", text)).edges["0", "1"]["rate_bps"] == rate_bps
    assert note in notes_of(network("a.gml", text))


def test_json_keys_may_be_in_any_letter_case(network):
    links = [{"From": 0, "To": "1", "Rate": "5 Mbit/s", "colour": "red"}]
    scenario = network("a.json", json.dumps({"Nodes": [{"ID": 0}, {"Id": 1}], "Edges": links}))
    assert list(graph_of(scenario).edges(data="rate_bps")) == [("0", "1", 5e6)]
    assert "a.json: read as JSON in UTF-8" in notes_of(scenario)
    assert "a.json: unused link attributes: colour" in notes_of(scenario)


def test_a_link_drawn_both_ways_is_like_its_slower_way():
    graph = nx.DiGraph([("a", "b", {"rate_bps": 8e9}), ("b", "a", {"rate_bps": 8e7})])
    graph.edges["b", "a"]["latency"] = "1 ms"
    graph.add_node("press", kind="device", home="a")
    run = desim.simulate(detour(), Fixed("b"), graph=graph)
    assert run.graph.edges["a", "b"] == {"rate_bps": 8e7, "latency_s": 0.001}


@pytest.mark.parametrize(
    ("name", "text", "columns", "message"),
    [
        ("a.graphml", graphml(A_AND_B + '<edge source="a" target="B"/>'), {}, "Did you mean 'b'"),
        ("a.graphml", graphml(A_AND_B + '<node id="a"/>'), {}, "two nodes named 'a'"),
        (
            "a.graphml",
            graphml(f'<node id="h"><graph>{A_AND_B}</graph></node><edge source="a" target="h"/>'),
            {},
            "link to 'h', which is a box",
        ),
        ("a.gml", "graph [ node [ id 0 cpu 5 GHz ] ]", {}, "line 1 has ] where a value for GHz"),
        ("a.gml", "graph [ node [ id 0 ] ]", {"kind": "role"}, "'role', which a.gml doesn't have"),
        ("a.json", '{"Knoten": []}', {}, "no list named nodes. Its keys are: Knoten"),
        ("a.json", '{"nodes": [{"id": 0, "id": 1}]}', {}, "key 'id' twice"),
        ("a.csv", "a,b\nb,c\n", {"source": "a", "target": "b"}, "its first line is a link"),
        ("a.csv", "from,to,rate_bps\na,b,5\nSum,all,5\n", {}, "line 3.*row of totals"),
    ],
)
def test_a_doubtful_network_is_refused(network, name, text, columns, message):
    with pytest.raises(desim.InputError, match=message):
        graph_of(network(name, text, columns=columns))


def test_files_without_a_header_are_read_by_position(network, sites):
    scenario = network("a.csv", "a,b\nb,c\n", columns={"source": 1, "target": 2})
    assert list(graph_of(scenario).edges) == [("a", "b"), ("b", "c")]
    columns = {"id": 1, "x": {"position": 2, "unit": "mm"}, "y": {"position": 3, "unit": "mm"}}
    graph = graph_of(sites("a;500;0\nb;9000;250\n", "y,x,name\n0,8,press\n", columns=columns))
    assert dict(graph.nodes(data="pos")) == {"a": (0.5, 0), "b": (9, 0.25), "press": (8, 0)}


@pytest.mark.parametrize("last", ["Total,7,8", "Grand total:,0,0", "Razem,60,9"])
def test_a_row_of_totals_is_no_server(sites, last):
    with pytest.raises(desim.InputError, match=r"line 5.*row of totals"):
        graph_of(sites(f"name,x,y\na,10,2\nb,20,3\nc,30,4\n{last}\n"))


def test_the_last_corner_of_a_hall_is_no_total(sites):
    assert len(nodes_of(graph_of(sites("x,y\n0,0\n10,0\n0,5\n10,5\n")), "server")) == 4


def test_distances_follow_the_globe(sites):
    servers = (
        "id,lat,lon\nla,34.05,-118.24\ndallas,32.78,-96.80\n"
        "mumbai,19.08,72.88\npune,18.52,73.86\nsurat,21.17,72.83\n"
    )
    graph = graph_of(sites(servers, "id,lat,lon,server\npress,32.78,-96.80,la\n", neighbours=1))
    assert graph.has_edge("la", "dallas")
    assert graph.nodes["press"]["distance_m"] == pytest.approx(1990e3, rel=0.002)
    on_the_map_m = math.dist(graph.nodes["la"]["pos"], graph.nodes["dallas"]["pos"])
    assert on_the_map_m == pytest.approx(1990e3, rel=0.1)


def test_the_nearest_server_may_lie_across_the_pole(sites):
    graph = graph_of(sites("id,lat,lon\nacross,89,180\nsouth,85,0\n", "lat,lon\n89,0\n"))
    assert graph.nodes["d0"]["home"] == "across"
    assert graph.nodes["d0"]["distance_m"] == pytest.approx(2 * 111_195, rel=1e-4)


# The task has 8 Mbit and 1e9 cycles. With 1 W, a gain of 1 and noise of 1 W, 1 Hz carries 1 bit/s.
CHANNEL = {"radio": {"bandwidth": "80 MHz", "gain": 1, "power": "1 W", "noise": "1 W"}}


@pytest.mark.parametrize(
    ("of_server", "of_device", "delay_s"),
    [
        ({}, {}, 0.1 + 0.2),
        ({"cpu_per_task": "2 GHz"}, {}, 0.1 + 0.5),
        ({"cpu_per_task_hz": 2e9, "cpu": "1 GHz"}, {}, 0.1 + 1),
        ({"bandwidth": "20 MHz"}, {}, 0.4 + 0.2),
        ({"channel": "10 MHz"}, {}, 0.8 + 0.2),
        ({}, {"power": "3 W"}, 0.05 + 0.2),
        ({}, {"gain": 15}, 0.025 + 0.2),
        ({}, {"radio_rate": "1 MB/s"}, 1 + 0.2),
        ({}, {"rate_bps": 4e6}, 2 + 0.2),
    ],
)
def test_hardware_works_as_a_column_and_as_an_attribute(sites, of_server, of_device, delay_s):
    tables = (
        f"x,y,{','.join(own)}\n0,0,{','.join(map(str, own.values()))}\n"
        for own in (of_server, of_device)
    )
    graph = nx.Graph()
    graph.add_nodes_from([("s0", of_server), ("d0", of_device | {"kind": "device", "home": "s0"})])
    for run in (
        desim.simulate(sites(*tables, CHANNEL), Fixed(0)),
        desim.simulate(detour(**CHANNEL), Fixed(0), graph=graph),
    ):
        assert run.tasks.delay_s[0] == exactly(delay_s)


def test_mapped_hardware_has_units_and_the_rest_is_listed(sites):
    servers = "x;y;WAN;Cloud latency;Room\n0;0;40;2,5 ms;A\n9;9;;;B\n"
    devices = "x,y,Tx,kappa,radio rate\n0,0,30,2e-27,16 Mbit/s\n"
    columns = {
        "cloud_rate": {"name": "WAN", "unit": "Mbit/s"},
        "power": {"name": "Tx", "unit": "dBm"},
    }
    cloud = {"cloud": {"cpu": "10 GHz", "rate": "1 Gbit/s", "latency": "1 s"}}
    scenario = sites(servers, devices, cloud, columns=columns)
    plant = OfferedLoad(scenario).plant
    assert [cable[2:] for cable in plant.cables.to_cloud] == [(4e7, 0.0025), (1e9, 1)]
    assert [*plant.power_w, *plant.kappa] == [1, 2e-27]
    assert desim.simulate(scenario, Fixed(0)).tasks.delay_s[0] == exactly(0.5 + 0.2)
    assert "server_file.csv: unused columns: Room" in notes_of(scenario)


@pytest.mark.parametrize(
    ("column", "cell", "reason"),
    [("bandwidth", "5 MHz", "radio.rate replaces"), ("cloud_rate", "5 Mbit/s", r"no \[cloud\]")],
)
def test_hardware_that_can_have_no_effect_draws_a_warning(sites, column, cell, reason):
    with pytest.warns(UserWarning, match=reason):
        run = desim.simulate(sites(f"x,y,{column}\n0,0,{cell}\n"), Fixed(0))
    assert run.tasks.delay_s[0] == exactly(0.1 + 0.2)


def test_a_column_that_looks_like_hardware_must_be_mapped_or_ignored(sites):
    servers = "x,y,CPU per task (GHz)\n0,0,2\n"
    with pytest.raises(desim.InputError, match=r"map it as columns.cpu_per_task,"):
        graph_of(sites(servers))
    assert "unused columns: CPU per" in notes_of(sites(servers, columns={"cpu_per_task": False}))
