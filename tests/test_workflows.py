"""Every way to say that a task is a graph of stages."""

import json
import math
import pickle
import tomllib

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from support import exactly, one_server

import desim
from desim._plumbing.errors import DesimWarning
from desim.scenario.overrides import format_value, parse_value
from desim.world.places import hosts_of, may_stay, require_known_speedups, speedup_of
from desim.world.plant import Plant
from desim.world.streams import Streams
from desim.world.workflows import files
from desim.world.workload import create_workload

POISSON = {"kind": "poisson", "rate": "100 /s"}
DIAMOND = {
    "a": {"cycles": 1e9, "output": "1 kB"},
    "b": {"cycles": 2e9, "after": ["a"], "output": "20 bit"},
    "c": {"cycles": 3e9, "after": {"a": "5 bit"}, "output": "30 bit"},
    "d": {"cycles": 4e9, "after": {"b": "output", "c": "7 bit"}, "output": "40 bit"},
    "e": {"cycles": 5e9, "after": "c"},
}


def job(slots=1, **overrides):
    """The class `job`, whose keywords need no prefix if they have no double underscore."""
    own = {key: overrides.pop(key) for key in list(overrides) if "__" not in key}
    time = {"slot": "1 s", "slots": slots}
    return one_server(time=time, classes__job={"arrivals": POISSON} | own, **overrides)


def workload_of(scenario):
    return create_workload(scenario, Plant(scenario, 0), Streams(0))


def tasks_of(scenario):
    """A row for each task, with its graph as networkx holds it."""
    workload = workload_of(scenario)
    tasks = pd.concat(map(pd.DataFrame, workload.blocks()), ignore_index=True)
    if "workflow" in tasks:
        graphs = (own and as_graph(own, workload.stage_names) for own in tasks["workflow"])
        tasks["graph"] = np.fromiter(graphs, object)
    return tasks


def as_graph(workflow, stage_names):
    names, graph = [stage_names[number] for number in workflow.graph.names], nx.DiGraph()
    runs = workflow.values[: 4 * len(names)].reshape(4, -1).T.tolist()
    for name, (cycles, result, size, ready) in zip(names, runs, strict=True):
        size = None if math.isnan(size) else size
        graph.add_node(name, cycles=cycles, result=result, size=size, ready=ready)
    for (a, b), bits in zip(workflow.graph.edges, workflow.values[4 * len(names) :], strict=True):
        graph.add_edge(names[a], names[b], bits=bits)
    return graph


def each(graph, key):
    return [value for _, value in graph.nodes(data=key)]


def edges(graph):
    return nx.get_edge_attributes(graph, "bits")


# Stages in a scenario


def test_stages_have_their_work_edges_inputs_and_results():
    scenario = job(stages=DIAMOND, size="9 bit", result_size="3 bit", tasks__splittable=True)
    task = tasks_of(scenario).iloc[-1]
    assert (task.cycles, task.size_bits, task.result_bits, task.splittable) == (15e9, 9, 43, False)
    assert list(task.graph) == list("abcde")
    assert each(task.graph, "cycles") == [1e9, 2e9, 3e9, 4e9, 5e9]
    assert each(task.graph, "size") == [9, None, None, None, None]
    assert each(task.graph, "result") == [0, 0, 0, 40, 3]
    bits = {"ab": 8000, "ac": 5, "bd": 20, "cd": 7, "ce": 30}
    assert edges(task.graph) == {tuple(ends): size for ends, size in bits.items()}
    assert workload_of(scenario).mean_size_bits == pytest.approx((9 + sum(bits.values())) / 6)


def test_without_returns_the_edges_keep_their_sizes():
    scenario = job(stages=DIAMOND, returns=False)
    task = tasks_of(scenario).iloc[0]
    assert (task.result_bits, edges(task.graph)["a", "b"]) == (0, 8000)
    assert workload_of(scenario).has_sized_results


def test_one_draw_of_an_output_goes_along_each_of_its_edges():
    stages = DIAMOND | {"a": {"cycles": [1, 3], "output": ["1 bit", "2 bit"]}}
    stages["c"] = {"cycles": 1, "after": ["a"]}
    tasks = tasks_of(job(4, stages=stages))
    bits = np.array([[edges(graph)["a", end] for end in "bc"] for graph in tasks.graph])
    assert (bits[:, 0] == bits[:, 1]).all()
    assert bits.mean() == pytest.approx(1.5, abs=4 / math.sqrt(12 * len(bits)))
    assert tasks.cycles.tolist() == pytest.approx([sum(each(g, "cycles")) for g in tasks.graph])


@pytest.mark.parametrize(
    "work",
    [
        {"stages": DIAMOND | {"a": {"cycles": {"normal": [1, 5]}}}},
        {"workflow": {"kind": "random", "stages": 6, "cycles": {"normal": [1, 5]}}},
    ],
)
def test_stages_change_no_other_draw_and_nor_does_the_length_of_the_run(work):
    other = {"classes__other": {"arrivals": POISSON, "cycles": [1, 2]}}
    short, long = (tasks_of(job(slots, **work, **other)) for slots in (1, 3))
    assert long.cycles[: len(short)].tolist() == short.cycles.tolist()
    plain = tasks_of(job(3, **other))
    assert "workflow" not in plain
    assert long.arrival_s.tolist() == plain.arrival_s.tolist()
    assert long.cycles[long.task_class == 1].equals(plain.cycles[plain.task_class == 1])
    assert (long.workflow.isna() == (long.task_class == 1)).all()


def test_a_class_with_work_of_its_own_does_not_inherit_stages():
    usual = {"tasks__cycles": None, "tasks__cycles_per_bit": None, "tasks__stages": DIAMOND}
    tasks = tasks_of(job(cycles=7, classes__other={"arrivals": POISSON}, **usual))
    assert tasks.groupby("task_class").cycles.max().tolist() == [7, 15e9]
    with pytest.raises(desim.InputError, match=r"classes\.job\.splittable"):
        job(splittable=True, **usual)


def test_a_submitted_task_draws_its_graph_from_the_stream_that_it_is_given():
    workload = workload_of(job(stages={"a": {"cycles": [1, 2]}}, classes__plain={}))
    graph = as_graph(workload.workflow("job", np.random.default_rng(5), 8.0), ("a",))
    assert graph.nodes["a"]["cycles"] == np.random.default_rng(5).uniform(1, 2)
    assert graph.nodes["a"]["size"] == 8
    assert workload.workflow("plain", np.random.default_rng(5), 8.0) is None


def test_only_a_place_or_a_speedup_makes_a_stage_a_kind_of_its_own():
    stages = DIAMOND | {"e": {"cycles": 1, "run_on": "device"}}
    speedup = {"job": 2, "b": 3, "c": 4, "job.c": 5}
    scenario = job(stages=stages, run_on="edge", servers__speedup=speedup)
    workload = workload_of(scenario)
    require_known_speedups(scenario, workload)
    numbers = next(workload.blocks())["workflow"][0].graph.kinds
    assert (numbers, len(workload.kinds)) == ((0, 1, 2, 0, 3), 4)
    kinds, plant = [workload.kinds[number] for number in numbers], Plant(scenario, 0)
    assert [speedup_of(plant.speedups[0], kind) for kind in kinds] == [2, 3, 5, 2, 2]
    assert [may_stay(kind) for kind in kinds] == [False] * 4 + [True]
    assert [hosts_of(scenario, plant, kind)[0] for kind in kinds] == [True] * 4 + [False]


def test_a_misspelt_speedup_or_place_of_a_stage_is_refused():
    stages = {"infer": {"cycles": 1, "run_on": "gpu"}}
    scenario = job(stages=stages, servers__speedup={"job": {"infr": 2}})
    workload = workload_of(scenario)
    with pytest.raises(desim.InputError, match=r"Did you mean 'job\.infer'"):
        require_known_speedups(scenario, workload)
    with pytest.raises(desim.InputError, match=r"classes\.job\.stages\.infer\.run_on"):
        hosts_of(scenario, Plant(scenario, 0), workload.kinds[1])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"stages": {}}, "no stages"),
        ({"stages": DIAMOND | {"a": {"cycles": 1, "after": "e"}}}, "cycle.*a -> c -> e -> a"),
        ({"stages": {"a": {"cycles": 1, "after": "a"}}}, "a -> a"),
        ({"stages": DIAMOND | {"f": {"cycles": 1, "after": "x"}}}, "f.after.*no stage 'x'"),
        ({"stages": DIAMOND | {"f": {"cycles": 1, "after": ["a", "a"]}}}, "'a' twice"),
        ({"stages": DIAMOND | {"f": {"cycles": 1, "after": {"a": "-1 B"}}}}, "f.after.a.*negative"),
        ({"stages": {"a": {"cycles": 1, "output": "-1 B"}}}, "a.output.*negative"),
        ({"stages": {"a": {}}}, "a.cycles: It is missing"),
        ({"stages": {1: {"cycles": 1}, "1": {"cycles": 1}}}, "Two stages are named '1'"),
        ({"stages": DIAMOND, "cycles": 1}, "cycles or stages"),
        ({"stages": DIAMOND, "cycles_per_bit": 1}, "cycles_per_bit or stages"),
        ({"stages": DIAMOND, "workflow": "random"}, "stages or workflow"),
        ({"stages": DIAMOND, "splittable": True}, "can't be split"),
        ({"workflow": {"kind": "random", "stages": 100_001}}, "limit is 100,000"),
        ({"workflow": {"kind": "random", "stages": 50_000}}, "limit is 1,000,000"),
        ({"workflow": {"kind": "random", "width": 4}}, "width = 4: It must be at most 1"),
        ({"workflow": nx.DiGraph()}, "no stages"),
        ({"workflow": nx.path_graph(2)}, "no direction"),
        ({"workflow": nx.DiGraph([(1, "1")])}, "Two stages are named '1'"),
        ({"workflow": nx.MultiDiGraph([(1, 2), (1, 2)])}, "two edges 1 -> 2"),
    ],
)
def test_a_faulty_graph_is_refused(keys, message):
    with pytest.raises(desim.InputError, match=rf"detour\.toml: classes\.job.*{message}"):
        job(**keys)


# networkx


def digraph():
    graph = nx.DiGraph()
    graph.add_node(0, cycles=np.float64(1e9), output=np.int64(800), label="unused")
    graph.add_node(1, cycles=2e9, output="1 kB", run_on={"edge"})
    graph.add_node("end", cycles=(3e9, 3e9))
    graph.add_edges_from([(0, 1), (0, "end"), (1, "end", {"size": 12.5})])
    return graph


@pytest.mark.parametrize("key", ["workflow", "stages"])
@pytest.mark.parametrize("before", [{}, {"stages": DIAMOND}, {"workflow": "random"}])
def test_a_digraph_becomes_plain_stages(key, before):
    scenario = job(**before).with_overrides({f"classes.job.{key}": digraph()})
    document = scenario.to_dict()
    document["classes"]["job"] = {"arrivals": POISSON, key: digraph()}
    written = parse_value(format_value(digraph()))
    for form in (
        scenario,
        pickle.loads(pickle.dumps(scenario)),
        desim.Scenario.from_dict(document),
        desim.Scenario.from_dict(tomllib.loads(scenario.to_toml())),
        job(**before).with_overrides({f"classes.job.{key}": written}),
    ):
        graph = tasks_of(form).graph[0]
        assert each(graph, "cycles") == [1e9, 2e9, 3e9]
        assert edges(graph) == {("0", "1"): 800, ("0", "end"): 800, ("1", "end"): 12.5}
    assert json.dumps(scenario.overrides)


def test_a_digraph_whose_sizes_have_another_name_draws_a_warning():
    graph = nx.DiGraph([(0, 1, {"weight": 5})])
    nx.set_node_attributes(graph, 1, "cycles")
    with pytest.warns(DesimWarning, match="unused: weight"):
        job(workflow=graph)


# Files

DOT = """// DAG automatically generated by daggen
digraph G {
  1 [size="1000", alpha="0.19"]
  1 -> 3 [size ="10"]
  1 -> 3 [size ="10"]
  2 [size="2000", alpha="0.00"]
  2 -> 3 [size ="20"]
  3 [size="3000", alpha="0.05"]
  4 [size="4000", alpha="0.05"]
}
"""


def wfformat(change=lambda specification, runs: None):
    stages = {
        "cut1": ([], ["raw1", "table"], ["x", "log"], 1.5),
        "cut2": ([], ["raw2"], ["y", "z"], 2.5),
        "join": (["cut1", "cut2"], ["x", "y", "z", "table"], ["picture"], 4),
    }
    sizes = {
        "raw1": 100,
        "raw2": 200,
        "table": 1,
        "x": 10,
        "y": 20,
        "z": 30,
        "log": 5,
        "picture": 7,
    }
    specification = {"tasks": [], "files": [{"id": k, "sizeInBytes": v} for k, v in sizes.items()]}
    runs = []
    for name, (parents, inputs, outputs, seconds) in stages.items():
        task = {"name": name, "id": name, "parents": parents, "children": ["join"] * (not parents)}
        specification["tasks"].append(task | {"inputFiles": inputs, "outputFiles": outputs})
        runs.insert(0, {"id": name, "runtimeInSeconds": seconds, "command": {"program": name[:3]}})
    change(specification, runs)
    workflow = {"specification": specification, "execution": {"tasks": runs}}
    return json.dumps({"schemaVersion": "1.5", "workflow": workflow})


def from_file(folder, text, encoding="utf-8", **overrides):
    (folder / "flow.txt").write_bytes(text.encode(encoding))
    return job(workflow=folder / "flow.txt", **overrides)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_wfformat_gives_work_edges_inputs_and_outputs(tmp_path, encoding):
    scenario = from_file(tmp_path, wfformat(), encoding, tasks__size="1 MB")
    task = tasks_of(scenario).iloc[0]
    assert each(task.graph, "cycles") == [1.5e9, 2.5e9, 4e9]
    assert edges(task.graph) == {("cut1", "join"): 80, ("cut2", "join"): 400}
    assert each(task.graph, "size") == [808, 1600, None]
    assert (task.size_bits, task.result_bits) == (2408, 56)
    assert scenario.data_files() == [tmp_path / "flow.txt"]
    assert any("1 input files" in note for note in workload_of(scenario).notes)


def test_a_cpu_and_a_size_scale_a_wfformat_file(tmp_path):
    changes = {"classes.job.workflow.cpu": "2 GHz", "classes.job.size": "1204 bit"}
    graph = tasks_of(from_file(tmp_path, wfformat()).with_overrides(changes)).graph[0]
    assert each(graph, "cycles") == [3e9, 5e9, 8e9]
    assert each(graph, "size") == [404, 800, None]


def test_a_speedup_may_name_a_program(tmp_path):
    speedup = {"cut": 3, "cut2": 5}
    scenario = from_file(tmp_path, wfformat(), servers__speedup=speedup)
    require_known_speedups(scenario, workload := workload_of(scenario))
    kinds = [workload.kinds[k] for k in next(workload.blocks())["workflow"][0].graph.kinds]
    assert [speedup_of(speedup, kind) for kind in kinds] == [3, 5, 1]
    assert [speedup_of({"cut": 3}, kind) for kind in kinds] == [3, 3, 1]


@pytest.mark.parametrize(
    "text",
    [
        DOT,
        DOT.replace("\n", "\r\n"),
        'strict DIGRAPH "a {b}" { rankdir=LR; node [shape=box, size=4e+3]; edge [size=10];'
        '"1" [label="x -> y; // ]" size=1000] /* 5 [size=1] */ 2 [label=<<b>2</b>>][Size=2e3];'
        "3[size=3000];4;1->3;2->3[size=20]}",
    ],
)
def test_dot_gives_operations_and_bytes(tmp_path, text):
    task = tasks_of(from_file(tmp_path, text, result_size="2 bit", size="3 bit")).iloc[0]
    assert dict(task.graph.nodes(data="cycles")) == {"1": 1e3, "2": 2e3, "3": 3e3, "4": 4e3}
    assert edges(task.graph) == {("1", "3"): 80, ("2", "3"): 160}
    assert (each(task.graph, "size"), task.result_bits) == ([3, 3, None, 3], 4)


def test_a_long_chain_needs_no_recursion_and_its_tasks_share_their_values(tmp_path):
    lines = [f"{n} [size=1] {n} -> {n + 1}" for n in range(5000)]
    scenario = from_file(tmp_path, "digraph {" + "\n".join(lines) + " 5000 [size=1] }")
    block = next(workload_of(scenario).blocks())
    assert (block["cycles"] == 5001).all()
    assert block["workflow"][0].values is block["workflow"][-1].values
    with pytest.raises(desim.InputError, match=r"cycle.*\(4,990 more\)"):
        workload_of(from_file(tmp_path, "digraph {" + "\n".join(lines) + "->0 5000 [size=1] }"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (DOT.replace("}", "3 -> 1 }"), "cycle.*1 -> 3 -> 1"),
        (DOT.replace("}", "3 -> 9 }"), "'9', which 3 -> 9 names, has no size"),
        (DOT.replace('"20"', '"-20"'), "the edge 2 -> 3 is -20"),
        (DOT.replace('"2000"', '"2,000"'), "the stage '2'.*comma"),
        (DOT.replace("  4 [", "  3 ["), "Two stages are named '3'"),
        (DOT.replace("}", "2 -> 3 [size=1] }"), "two sizes for the edge 2 -> 3"),
        (DOT.replace("}", "4 -> {1 2} }"), "Line 10 can't be read"),
        (DOT.replace("}", ""), "closing brace"),
        (DOT.replace("digraph", "graph"), "no direction"),
        ("digraph {}", "no stages"),
        ("NODE_COUNT 3\n", "--dot"),
        ("a,b\n1,2\n", "Expected WfFormat"),
        (wfformat()[:-1], "nor valid JSON"),
        ('{"nodes": []}', "not in WfFormat"),
        ('{"workflow": {"tasks": []}}', "before 1.5"),
        (wfformat(lambda s, _: s["tasks"].clear()), "no stages"),
        (wfformat(lambda s, _: s["tasks"].append(s["tasks"][0])), "Two stages are named 'cut1'"),
        (wfformat(lambda s, _: s["tasks"][0].update(parents=["join"])), "cut1 -> join -> cut1"),
        (wfformat(lambda s, _: s["tasks"][0].update(parents=["jion"])), "'jion'.*'cut1'.*'join'"),
        (wfformat(lambda s, _: s["tasks"][1].pop("id")), "tasks.1.id: It is missing"),
        (wfformat(lambda s, _: s["files"][0].update(sizeInBytes=-1)), "'raw1' is -1"),
        (wfformat(lambda s, _: s["files"].pop()), "'picture' of the stage 'join' has no size"),
        (wfformat(lambda _, runs: runs.pop()), "'cut1' has no run time"),
        (wfformat(lambda _, runs: runs[0].update(runtimeInSeconds=-2)), "'join' is -2"),
    ],
    ids=lambda text: text[-25:],
)
def test_a_faulty_file_is_refused(tmp_path, text, message):
    with pytest.raises(desim.InputError, match=rf"flow\.txt: .*{message}"):
        workload_of(from_file(tmp_path, text))


def test_a_cpu_for_dot_and_a_file_past_the_limit_are_refused(tmp_path, monkeypatch):
    scenario = from_file(tmp_path, DOT)
    with pytest.raises(desim.InputError, match=r"Remove workflow\.cpu"):
        workload_of(scenario.with_overrides({"classes.job.workflow.cpu": "1 GHz"}))
    monkeypatch.setattr(files, "MOST_BYTES", 100)
    with pytest.raises(desim.InputError, match=r"flow\.txt has .* the limit is 100\."):
        workload_of(scenario)


# Random graphs


def random_graphs(**settings):
    workflow = {"kind": "random"} | settings
    return tasks_of(job(workflow=workflow, size="3 bit", result_size="2 bit"))


@pytest.mark.parametrize(
    ("stages", "width", "layers"), [(1, 0.5, 1), (7, 0, 7), (7, 1, 1), (25, 0.5, 5), (27, 2 / 3, 3)]
)
def test_a_random_graph_has_its_stages_in_layers(stages, width, layers):
    for task in random_graphs(stages=stages, width=width).itertuples():
        graph, generations = task.graph, list(nx.topological_generations(task.graph))
        assert (len(graph), len(generations)) == (stages, layers)
        depth = {stage: n for n, generation in enumerate(generations) for stage in generation}
        assert all(depth[later] == depth[earlier] + 1 for earlier, later in graph.edges)
        assert each(graph, "size") == [None if n else 3 for _, n in graph.in_degree]
        assert each(graph, "result") == [0 if n else 2 for _, n in graph.out_degree]
        assert task.cycles == pytest.approx(sum(each(graph, "cycles")))
        assert task.result_bits == sum(each(graph, "result"))


@pytest.mark.parametrize("density", [0, 0.3, 1])
def test_density_is_the_chance_of_each_further_edge(density):
    graphs, possible, present = random_graphs(density=density).graph, 0, 0
    for graph in graphs:
        widths = np.array([len(layer) for layer in nx.topological_generations(graph)])
        possible += widths[1:] @ (widths[:-1] - 1)
        present += graph.number_of_edges() - widths[1:].sum()
    error = 4 * math.sqrt(density * (1 - density) / possible)
    assert present / possible == pytest.approx(density, abs=error)
    assert len({tuple(graph.edges) for graph in graphs}) > len(graphs) / 2


@pytest.mark.parametrize("ccr", [0, 0.1, 5])
def test_each_random_graph_has_its_ratio_of_communication_to_computation(ccr):
    for graph in random_graphs(ccr=ccr, cpu="4 GHz", rate="100 Mbit/s", cycles=[1e6, 2e6]).graph:
        cycles = each(graph, "cycles")
        assert 1e6 <= min(cycles) < max(cycles) <= 2e6
        ratio = (np.mean(list(edges(graph).values())) / 1e8) / (np.mean(cycles) / 4e9)
        assert ratio == pytest.approx(ccr)


def test_large_random_graphs_come_in_small_blocks_of_whole_slots():
    arrivals = {"kind": "slotted", "per_device": 2}
    workflow = {"kind": "random", "stages": 10_000, "width": 0.2}
    blocks = workload_of(job(10_000, workflow=workflow, arrivals=arrivals)).blocks()
    slots = next(blocks)["slot"].tolist()
    assert len(slots) < 20
    assert slots[::2] == slots[1::2] == list(range(len(slots) // 2))


# Logs


def from_log(folder, log, **overrides):
    (folder / "log.csv").write_text(log)
    return one_server(time={}, tasks__file=str(folder / "log.csv"), **overrides)


def test_connected_rows_of_a_log_become_one_task(tmp_path):
    log = """task,arrival_s,size_bits,cycles,result_bits,deadline_s,depends_on
        join,4,5,300,70,2,left;right
        alone,1.5,6,7,8,9,
        left,1,10,100,50,20,
        right,2,0,200,60,1,
        show,3,0,400,80,1,right"""
    first, alone = tasks_of(from_log(tmp_path, log)).itertuples()
    assert (first.arrival_s, first.deadline_s) == (1, 4 + 2 - 1)
    assert (first.size_bits, first.cycles, first.result_bits) == (15, 1000, 150)
    assert list(first.graph) == ["left", "right", "show", "join"]
    assert each(first.graph, "size") == [10, 0, None, 5]
    assert each(first.graph, "ready") == [0, 1, 2, 3]
    assert each(first.graph, "result") == [0, 0, 80, 70]
    assert edges(first.graph) == {
        ("left", "join"): 50,
        ("right", "join"): 60,
        ("right", "show"): 60,
    }
    assert (alone.workflow, alone.size_bits, alone.cycles, alone.deadline_s) == (None, 6, 7, 9)


def test_a_log_has_the_tasks_that_networkx_finds_in_it(tmp_path):
    graph = nx.DiGraph(nx.gnm_random_graph(200, 150, seed=1).edges)
    times = np.random.default_rng(1).permutation(200)
    rows = [f"{n},{times[n]},{n},{' '.join(map(str, graph.pred[n]))}" for n in graph]
    tasks = tasks_of(from_log(tmp_path, "\n".join(["id,arrival_s,cycles,depends_on", *rows])))
    groups = sorted(nx.weakly_connected_components(graph), key=lambda own: min(times[list(own)]))
    assert tasks.cycles.tolist() == list(map(sum, groups))
    for task, group in zip(tasks.graph, groups, strict=True):
        assert {(int(a), int(b)) for a, b in task.edges} == set(graph.subgraph(group).edges)
        assert each(task, "cycles") == list(map(int, task))


@pytest.mark.parametrize(
    "cell",
    ["1;a b", '"1, a b"', "1|A B", "\"[1, 'a b']\"", "1.0; a b;1", '"{1,""a b""}"', "1 2;a b"],
)
def test_ids_may_have_any_usual_separator(tmp_path, cell):
    log = f"name,arrival_s,needs\n1,0,\n2,0,1\na b,0,none\nlast,0,{cell}\n"
    columns = {"task": "name", "depends_on": "needs"}
    (graph,) = tasks_of(from_log(tmp_path, log, tasks__columns=columns, tasks__size="8 bit")).graph
    assert set(graph.pred["last"]) == {"1", "a b"} | ({"2"} if "2" in cell else set())
    assert each(graph, "size") == [8, None, 8, None]


def test_whole_ids_may_be_saved_as_decimals(tmp_path):
    (graph,) = tasks_of(from_log(tmp_path, "id,arrival_s,depends_on\n1.0,0,\n2.0,0,1\n")).graph
    assert list(graph.edges) == [("1.0", "2.0")]


def test_a_parquet_log_may_hold_lists_of_ids(tmp_path):
    rows = {"id": [1, 2, 3], "arrival_s": 0.0, "depends_on": [[], None, [1, 2]]}
    pd.DataFrame(rows).to_parquet(tmp_path / "log.parquet")
    (graph,) = tasks_of(one_server(time={}, tasks__file=tmp_path / "log.parquet")).graph
    assert set(graph.edges) == {("1", "3"), ("2", "3")}


def test_dependencies_may_be_ignored_or_all_empty(tmp_path):
    log = "task,arrival_s,depends_on\n1,0,\n2,0,1\n"
    assert len(tasks_of(from_log(tmp_path, log, tasks__columns={"depends_on": False}))) == 2
    assert "workflow" not in tasks_of(from_log(tmp_path, log.replace("0,1", "0,")))


def test_a_logs_rows_may_be_tasks_of_a_class_with_stages(tmp_path):
    log = "arrival_s,size_bits,task_class,id,depends_on\n0,5,job,1,\n1,6,plain,2,\n2,7,plain,3,2\n"
    classes = {"job": {"stages": DIAMOND}, "plain": {}}
    first, second = tasks_of(from_log(tmp_path, log, classes=classes)).graph
    assert (each(first, "size")[0], len(first), list(second)) == (5, 5, ["2", "3"])
    with pytest.raises(desim.InputError, match=r"line 4.*has stages already"):
        workload_of(from_log(tmp_path, log.replace("plain", "job"), classes=classes))


@pytest.mark.parametrize(
    ("log", "message"),
    [
        ("id,arrival_s,depends_on\na,0,b\nb,0,a\nc,0,b", "cycle.*(a -> b -> a|b -> a -> b)"),
        ("id,arrival_s,depends_on\na,0,a", "a -> a"),
        ("id,arrival_s,depends_on\nfirst,0,\nb,0,frist", "line 3.*'frist'.*Did you mean 'first'"),
        ("id,arrival_s,depends_on\na,0,\nA,0,\nb,0,a", "line 3.*also the id of line 2"),
        ("id,arrival_s,depends_on\n,0,\nb,0,a", "line 2.*empty"),
        ("arrival_s,depends_on\n0,\n0,1", "no column 'task' or 'id'"),
        ("id,task,arrival_s,depends_on\n1,2,0,\n2,1,0,1", r"tasks\.columns\.task"),
        ("id,arrival_s,task_class,depends_on\na,0,x,\nb,0,y,a", "line 3.*'a', whose class is 'x'"),
        ("id,arrival_s,device,depends_on\na,0,p,\nb,0,q,a", "line 3.*'a', whose device is 'p'"),
    ],
)
def test_faulty_dependencies_are_refused(tmp_path, log, message):
    topology = {"kind": "explicit", "servers": ["a"], "devices": {"p": "a", "q": "a"}}
    with pytest.raises(desim.InputError, match=rf"log\.csv.*{message}"):
        workload_of(from_log(tmp_path, log, topology=topology))


# Whole runs


def test_a_row_starts_when_the_row_that_it_depends_on_has_ended(tmp_path):
    log = "task,arrival_s,size_bits,cycles,depends_on\n1,0,0,1e9,\n2,0,0,1e9,1\n3,5,0,1e9,2\n"
    run = desim.simulate(from_log(tmp_path, log), "local_edge")
    assert run.stages["finish_s"].tolist() == exactly([1, 2, 6])
    assert run.tasks["delay_s"].tolist() == exactly([6])


def test_with_enough_cores_a_file_takes_its_longest_path(tmp_path):
    cores = {"servers__cpu": "2 GHz", "servers__cpu_per_task": "1 GHz", "radio__rate": "1e20 bit/s"}
    once = {"kind": "slotted", "per_device": 1}
    run = desim.simulate(from_file(tmp_path, wfformat(), arrivals=once, **cores), "local_edge")
    assert run.tasks["delay_s"].tolist() == exactly([2.5 + 4])


def test_a_saved_run_replays_with_the_same_stages(tmp_path):
    scenario = job(
        stages=DIAMOND, result_size="3 bit", arrivals={"kind": "slotted", "per_device": 2}
    )
    desim.simulate(scenario, "local_edge", out=tmp_path / "run")
    tasks = tasks_of(scenario.with_overrides({"tasks.file": tmp_path / "run" / "tasks.parquet"}))
    assert (tasks.cycles.tolist(), tasks.result_bits.tolist()) == ([15e9] * 2, [43] * 2)
