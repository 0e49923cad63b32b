"""Access points, cables and types of server, from every source of a topology."""

import json
import tomllib

import networkx as nx
import pytest
from support import Fixed, detour, exactly

import desim
from desim._plumbing.errors import DesimWarning
from desim.scenario.topology import nodes_of
from desim.world.plant import Plant

# In `detour`, a task is 8 Mbit and 1e9 cycles, the radio gives 80 Mbit/s, and links 160 Mbit/s.
LINE = {
    "kind": "explicit",
    "servers": [{"name": "rack", "cpu": "10 GHz"}],
    "switches": ["core"],
    "access_points": ["ap"],
    "devices": {"agv": "ap", "cam": "core"},
    "links": [["core", "rack"], {"ends": ["ap", "core"], "rate": "100 Mbit/s", "latency": "1 ms"}],
}
NO_CELL = {"access_points": [], "links": [["core", "rack"]]}
HALL = {"kind": "grid", "width": "200 m", "length": "80 m", "access_points": 8}
GPUS = {"gpu": {"count": 2, "cpu": "24 GHz"}}


def graph_of(topology, graph=None, **overrides):
    return Plant(detour(topology=topology, **overrides), 0, graph).graph


def rates(graph):
    """In Mbit/s, by the ends in alphabetical order."""
    return {" ".join(sorted(ends)): rate / 1e6 for *ends, rate in graph.edges(data="rate_bps")}


def homes(graph):
    return {name: graph.nodes[name]["home"] for name in nodes_of(graph, "device")}


@pytest.fixture
def sites(tmp_path):
    def topology(nodes, devices="id,x,y\nagv,2,0", links=None, **more):
        for key, text in (("server_file", nodes), ("device_file", devices), ("link_file", links)):
            if text:
                (tmp_path / f"{key}.csv").write_text(text, "utf-8")
                more[key] = str(tmp_path / f"{key}.csv")
        return {"kind": "sites"} | more

    return topology


def test_a_task_crosses_the_radio_and_each_cable():
    tasks = desim.simulate(detour(topology=LINE | {"devices": {"agv": "ap"}}), Fixed("rack")).tasks
    assert tasks.delay_s[0] == exactly(8 / 80 + 8 / 100 + 0.001 + 8 / 160 + 0.1 + 0.001)


def test_a_device_on_a_switch_has_a_cable_at_the_rate_of_links():
    scenario = detour(topology=LINE | {"devices": {"cam": "core"}} | NO_CELL)
    assert desim.simulate(scenario, Fixed("rack")).tasks.delay_s[0] == exactly(2 * 8 / 160 + 0.1)


def test_links_may_name_devices_and_counted_servers():
    links = [
        {"ends": ["core", "gpu-1"], "rate": "10 Gbit/s"},
        ["gpu-0", "ap"],
        {"ends": ["core", "cam"], "rate": "5 Mbit/s"},
        ["agv", "ap"],
    ]
    types = {"gpu": {"count": 2, "wired": "1 Gbit/s"}}
    graph = graph_of(LINE | {"servers": [], "links": links}, server_types=types)
    assert rates(graph) == {"core gpu-0": 1e3, "core gpu-1": 1e4, "ap gpu-0": 160, "cam core": 5}


FULL = LINE | {
    "servers": [{"Name": "rack", "type": "GPU", "radio": True, "x": "-1 km", "y": "5 m"}],
    "switches": [{"name": "core", "price": 300, "x": "0 m", "y": "0 m"}],
    "access_points": [{"name": "ap", "x": "30 m", "y": "0 m", "idle_power": "9 W"}],
    "devices": {
        "agv": {"x": "33 m", "y": "4 m", "battery": "2 Wh", "group": "fleet"},
        "cam": {"x": "33 m", "y": "4 m", "wired": "1 Gbit/s", "cpu": 0},
        "plc": {"home": "rack"},
        "arm": {"group": "fleet"},
    },
}
WITH_FULL = {"server_types": GPUS, "groups": {"fleet": {}}}


def test_an_entry_gives_a_node_its_hardware():
    graph = graph_of(FULL, **WITH_FULL)
    rack, agv, cam = (graph.nodes[name] for name in ("rack", "agv", "cam"))
    assert (rack["pos"], rack["type"], rack["cpu_hz"]) == ((-1000, 5), "gpu", 24e9)
    assert (agv["home"], agv["distance_m"], agv["battery_j"]) == ("ap", 5, 7200)
    assert (cam["cpu_hz"], rates(graph)["cam core"]) == (0, 1e3)
    assert not graph.has_edge("plc", "rack")


@pytest.mark.parametrize("topology", [FULL, HALL | {"devices": 2, "links": LINE["links"][:1]}])
def test_a_scenario_reads_back_as_it_was(topology):
    scenario = detour(topology=topology, **WITH_FULL)
    for document in (json.loads(json.dumps(scenario.to_dict())), tomllib.loads(scenario.to_toml())):
        assert desim.Scenario.from_dict(document).to_dict() == scenario.to_dict()


FLEET = {
    "cam": {"count": 3, "wired": "1 Gbit/s"},
    "plc": {"count": 2, "at": ["core", "sw1"]},
    "agv": {"count": 2, "at": ["ap3"]},
}


@pytest.mark.parametrize(
    ("topology", "overrides"),
    [
        (FULL, WITH_FULL),
        (LINE, {"server_types": GPUS}),
        (HALL | {"switches": 2, "devices": 12}, {"server_types": GPUS, "groups": FLEET}),
        ({"kind": "ring", "servers": 2}, {"server_types": {"gpu": {"count": 1, "at": "s0"}}}),
    ],
)
def test_the_graph_of_a_plant_gives_the_same_plant(topology, overrides):
    scenario = detour(topology={"devices": 5} | topology, **overrides)
    first = Plant(scenario, 0)
    second = Plant(scenario, 1, first.graph)
    assert first.node_names == second.node_names
    assert first.cables.on_site == second.cables.on_site
    assert first.roaming_cells.tolist() == second.roaming_cells.tolist()
    for name, node in first.graph.nodes(data=True):
        assert second.graph.nodes[name] == node | {
            key: pytest.approx(node[key]) for key in node.keys() & {"distance_m"}
        }


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"servers": [{"name": "rack", "cpuu": "1 GHz"}]}, "servers.0.cpuu.*Did you mean 'cpu'"),
        ({"servers": [{"name": "rack", "cpu": 5}]}, "servers.0.cpu = 5: .*unit is missing"),
        ({"servers": [{"name": "rack", "cpu": "1 GHz", "cpu_hz": 1}]}, "cpu is given twice"),
        ({"servers": [{"name": "rack", "x": "1 m"}]}, "servers.0.y: It is missing"),
        ({"servers": [{"name": "rack", "speedup": 2}]}, r"Set it in \[server_types\]"),
        ({"servers": [{"cpu": "1 GHz"}]}, "servers.0.name: It is missing"),
        ({"servers": [], "links": []}, "no server. Add one, or a count"),
        ({"switches": [{"name": "core", "radio": True}]}, "takes no radio.*under access_points"),
        ({"access_points": ["ap", "core"]}, "'core' is listed twice"),
        ({"devices": {"agv": {"home": "ap", "type": "gpu"}}}, "agv.type.*Put it in a `group`"),
        ({"devices": {"agv": "app"}}, "home of device 'agv'.*Did you mean 'ap'"),
        ({"links": [["core", "rak"]]}, "names no node 'rak'. Did you mean 'rack'"),
        ({"links": [["core", "cloud"]]}, "Use cloud.at"),
        ({"links": [["core"]]}, "links.0.*names of two nodes"),
        ({"links": [{"rate": "1 Gbit/s"}]}, "links.0.ends: It is missing"),
        ({"links": [["agv", "cam"]]}, "devices relay nothing"),
        ({"links": [["agv", "core"]]}, "'agv' has two homes"),
        ({"links": [{"ends": ["agv", "ap"], "latency": "1 ms"}]}, "'agv' has a latency but no"),
        ({"links": [{"ends": ["cam", "core"], "rate": "1 bit/s"}] * 2}, "'cam' has two cables"),
        (
            {
                "devices": {"cam": {"wired": "2 bit/s"}},
                "links": [{"ends": ["cam", "core"], "rate": "1 bit/s"}],
            },
            "'cam' has one rate as `wired`, and another",
        ),
    ],
)
def test_a_wrong_entry_is_named(change, message):
    with pytest.raises(desim.InputError, match=message):
        graph_of(LINE | change)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"groups": {"g": {"members": ["cam"], "at": "ap"}}}, "g.at: .* puts 'cam' at 'core'"),
        ({"groups": {"g": {"members": ["cam"], "at": "agv"}}}, "g.at: There is no access point"),
        ({"groups": {"g": {"members": ["cam"], "speed": "1 m/s"}}}, "'cam' is cabled.*can't move"),
        ({"server_types": {"gpu": {"count": 1, "at": "cor"}}}, "gpu.at: .*Did you mean 'core'"),
        ({"server_types": {"gpu": {}}}, "No server has this type"),
        ({"cloud": {"cpu": "1 GHz", "rate": "1 bit/s", "at": "cam"}}, "cloud.at: There is no"),
    ],
)
def test_a_key_that_does_not_fit_the_topology_is_named(overrides, message):
    with pytest.raises(desim.InputError, match=message):
        graph_of(LINE, **overrides)


def test_a_grid_lays_access_points_round_a_core():
    graph = graph_of(HALL | {"servers": 1, "devices": 1})
    places = [graph.nodes[f"ap{n}"]["pos"] for n in range(8)]
    assert places == [(x, y) for y in (20, 60) for x in (25, 75, 125, 175)]
    assert graph.nodes["core"]["pos"] == graph.nodes["s0"]["pos"] == (100, 40)
    assert set(rates(graph)) == {"core s0", *(f"ap{n} core" for n in range(8))}


def test_a_grids_switches_form_a_ring_with_its_core():
    links = [{"ends": ["sw1", "sw0"], "rate": "10 Gbit/s"}, ["ap0", "gpu-0"]]
    graph = graph_of(HALL | {"switches": 2, "devices": 1, "links": links}, server_types=GPUS)
    usual = ["core sw0", "core sw1", "core gpu-0", "core gpu-1", "ap0 gpu-0"]
    usual += [f"ap{n} sw0" for n in (0, 1, 4, 5)] + [f"ap{n} sw1" for n in (2, 3, 6, 7)]
    assert rates(graph) == dict.fromkeys(usual, 160) | {"sw0 sw1": 1e4}


def test_a_grids_devices_use_the_nearest_switch_or_cell():
    groups = {"cam": {"count": 40, "wired": "1 Gbit/s"}, "agv": {"count": 40}}
    graph = graph_of(HALL | {"switches": 2, "servers": 1}, groups=groups)
    for name, home in homes(graph).items():
        x, y = graph.nodes[name]["pos"]
        switch = "sw0" if x < 75 else "core" if x < 125 else "sw1"
        cell = f"ap{int(x // 50 + 4 * (y // 40))}"
        assert (home, graph.degree[name]) == ((switch, 1) if "cam" in name else (cell, 0))


def test_a_groups_at_takes_its_devices_in_turn():
    graph = graph_of(HALL | {"servers": 1}, groups={"g": {"count": 3, "at": ["ap7", "core"]}})
    assert homes(graph) == {"g-0": "ap7", "g-1": "core", "g-2": "ap7"}
    assert [graph.degree[name] for name in homes(graph)] == [0, 1, 0]


@pytest.mark.parametrize(
    ("keys", "message"),
    [({}, "servers: The hall is empty"), ({"servers": 2, "switches": 1}, "Add access_points")],
)
def test_a_grid_needs_something_to_lay_out(keys, message):
    with pytest.raises(desim.InputError, match=message):
        detour(topology={"kind": "grid", "devices": 1} | keys)


@pytest.mark.parametrize("kind", ["access_point", "Access Point", "AP", "access-point"])
def test_an_access_point_in_a_file_relays_over_its_link(sites, kind):
    nodes = f"id,kind,x,y,cpu\nAP,{kind},0,0,0\nRACK,server,3,0,10 GHz"
    topology = sites(nodes, links="source,target,rate\nAP,RACK,1 Mbit/s")
    tasks = desim.simulate(detour(topology=topology, tasks__deadline="9 s"), Fixed("RACK")).tasks
    assert tasks.delay_s[0] == exactly(0.1 + 8 + 0.1)


NODES = """id,kind,x,y,type,radio,price,idle_power
a,AP,0,0,,yes,200,9 W
b,AP,100,0,,,,
left,switch,10,0,,no,,
right,switch,90,0,,,,
rack,server,80,0,gpu,TRUE,,
"""


def test_sites_cable_each_node_to_its_nearest_switch(sites):
    devices = "id,x,y,wired,battery,cpu\nagv,30,0,,1 Wh,1 GHz\narm,75,0,,,\ncam,0,0,1 Gbit/s,,0"
    graph = graph_of(sites(NODES, devices), server_types={"gpu": {"cpu": "24 GHz"}})
    usual = dict.fromkeys(["a left", "b right", "left right", "rack right"], 160)
    assert rates(graph) == usual | {"cam left": 1e3}
    assert homes(graph) == {"agv": "a", "arm": "rack", "cam": "left"}
    nodes = graph.nodes
    assert (nodes["a"]["price"], nodes["a"]["idle_power_w"]) == (200, 9)
    assert (nodes["rack"]["cpu_hz"], nodes["cam"]["cpu_hz"]) == (24e9, 0)


def test_a_link_file_names_cables_and_cells(sites):
    links = "from,to,rate\nAGV,b,\nrack,cam,5 Mbit/s\narm,left,"
    graph = graph_of(sites(NODES, "id,x,y\nagv,0,0\ncam,0,0\narm,0,0\nfree,0,0", links))
    assert homes(graph) == {"agv": "b", "cam": "rack", "arm": "left", "free": "a"}
    assert rates(graph) == {"cam rack": 5, "arm left": 160}


@pytest.mark.parametrize("suffix", ["graphml", "gml", "json", "csv"])
def test_every_format_has_access_points_and_cables(tmp_path, suffix):
    graph = nx.Graph()
    kinds = {"ap": "Access Point", "sw": "switch", "rack": "", "cam": "device", "agv": "device"}
    graph.add_nodes_from((name, {"kind": kind}) for name, kind in kinds.items())
    graph.add_edges_from([("ap", "sw"), ("sw", "rack"), ("agv", "ap")])
    graph.add_edge("sw", "cam", rate="100 Mbit/s")
    path = tmp_path / f"plant.{suffix}"
    topology = {"kind": "file", "path": str(path)}
    if suffix == "csv":
        nx.to_pandas_edgelist(graph).to_csv(path)
        (tmp_path / "n.csv").write_text("id,kind\n" + "\n".join(map(",".join, kinds.items())))
        topology["node_file"] = str(tmp_path / "n.csv")
    elif suffix == "json":
        path.write_text(json.dumps(nx.node_link_data(graph, edges="edges")))
    else:
        getattr(nx, f"write_{suffix}")(graph, path)
        topology |= {"columns": {"id": "label"}} if suffix == "gml" else {}
    built = graph_of(topology)
    assert homes(built) == {"cam": "sw", "agv": "ap"}
    assert rates(built) == {"ap sw": 160, "rack sw": 160, "cam sw": 100}


def test_new_columns_can_be_mapped_or_ignored(sites):
    nodes = "id,x,y,Type,Model,WLAN,Cost,price\nap,0,0,AP,,,1,x\nrack,9,0,server,gpu,yes,2,y"
    columns = {"kind": "type", "type": "model", "radio": "wlan", "price": "cost"}
    columns |= {"battery": {"name": "Akku", "unit": "Wh"}, "wired": False}
    topology = sites(nodes, "x,y,Akku,wired\n8,0,2,yes", columns=columns)
    graph = graph_of(topology, server_types={"gpu": {}})
    assert (graph.nodes["rack"]["type"], graph.nodes["rack"]["price"]) == ("gpu", 2)
    assert (graph.nodes["d0"]["battery_j"], homes(graph)) == (7200, {"d0": "rack"})


@pytest.mark.parametrize("price", ['"$1,200.50"', '"1.200,50 €"', "1200.5 EUR"])
def test_a_price_may_name_its_currency_and_a_home_be_in_any_case(sites, price):
    graph = graph_of(sites(f"id,x,y,price\na,0,0,\nb,9,0,{price}", "x,y,home\n0,0,B"))
    assert (graph.nodes["b"]["price"], homes(graph)) == (1200.5, {"d0": "b"})


def test_a_list_of_masts_keeps_its_own_meaning_of_radio_and_type(sites):
    plant = Plant(detour(topology=sites("radio,x,y,type\nLTE,0,0,roof\nGSM,9,0,tower")), 0)
    assert plant.cells == [0, 1]
    assert "server_file.csv: unused columns: radio" in plant.notes


@pytest.mark.parametrize(
    ("nodes", "devices", "message"),
    [
        ("x,y", "x,y,battery\n0,0,85%", "'battery' is unused.*line 2.*columns.battery = false"),
        ("x,y", "x,y,Battery (Wh)\n0,0,85", "map it as columns.battery"),
        ("x,y,price\n0,0,high", "x,y\n0,0", "'price' is unused"),
        ("x,y,type\n0,0,server\n1,1,switch", "x,y\n0,0", 'Set columns.kind = "type"'),
    ],
)
def test_a_column_that_may_mean_something_else_draws_a_warning(sites, nodes, devices, message):
    with pytest.warns(DesimWarning, match=message):
        graph_of(sites(nodes if "\n" in nodes else f"{nodes}\n0,0", devices))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (",no,", ",yes,", "'left' is a switch, and has radio = true. Make its kind access_point"),
        (",yes,", ",no,", "'a' is an access point, and has radio = false"),
        ("TRUE", "ture", "line 6, column radio = 'ture': Expected true or false"),
        ("price", "cpu_hz", "'a' is an access point, and has a CPU"),
        ("TRUE,,", "TRUE,,300", "line 6, column idle_power = '300': The unit is missing"),
        ("gpu", "tpu", "server_types.tpu: It is missing.*columns.type = false"),
        ("b,AP", "b,acces point", "Did you mean 'access_point'"),
    ],
)
def test_a_wrong_cell_is_named(sites, old, new, message):
    with pytest.raises(desim.InputError, match=message):
        graph_of(sites(NODES.replace(old, new)), server_types=GPUS)


@pytest.mark.filterwarnings("ignore:No route uses")
def test_the_graph_of_a_run_gives_the_same_run():
    radio = {"bandwidth": "80 MHz", "path_loss": "factory_dh"}
    topology = HALL | {"switches": 2, "devices": 12}
    scenario = detour(topology=topology, server_types=GPUS, groups=FLEET, radio=radio)
    first = desim.simulate(scenario, "earliest_finish")
    second = desim.simulate(scenario, "earliest_finish", graph=first.graph)
    assert second.tasks.delay_s.tolist() == exactly(first.tasks.delay_s.tolist())
