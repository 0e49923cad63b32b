"""Views, wording and rankings on plants with access points, cables, results, recovery and power."""

import html
import json

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from support import ROOT, Fixed, exactly, load

import desim
from desim import plots, views
from desim._plumbing.summaries import summary_rows
from desim._plumbing.wording import written
from desim.views.floorplan import floorplan

pytestmark = pytest.mark.filterwarnings("ignore:.*(never made|too short|slots cover|No route uses)")
OLD_RUN = ROOT / "tests/saved/run-1"
FIGURES = [
    *(plots.topology, plots.delay_distribution, plots.delay_breakdown),
    *(plots.server_timeline, plots.gantt),
]
CLOUD = {"cpu": "10 GHz", "at": ["core"], "rate": "80 Mbit/s", "latency": "10 ms"}
CAMERA = {"topology__devices": {"cam": "core"}}


def plant(*outages, **overrides):
    """The worked case of docs/model.md. An outage is a node or a link, a start and a duration.

    The task is on the air until 0.1 s, at core at 0.181 s, at rack at 0.189 s and done at 0.289 s.
    Its result is at core at 0.2898 s, at ap at 0.2988 s and home at 0.3088 s.
    """
    slow = {"ends": ["ap", "core"], "rate": "100 Mbit/s", "latency": "1 ms"}
    basics = {
        "topology": {
            "kind": "explicit",
            "servers": ["rack", "spare"],
            "switches": ["core"],
            "access_points": ["ap"],
            "devices": {"agv": "ap"},
            "links": [["core", "rack"], ["core", "spare"], slow],
        },
        "links__rate": "1 Gbit/s",
        "servers__cpu": "10 GHz",
        "tasks__result_size": "0.8 Mbit",
        "outages": [
            {"node" if isinstance(what, str) else "link": what, "drain": bool(drain)}
            | {"start": f"{start_s} s", "duration": f"{duration_s} s"}
            for what, start_s, duration_s, *drain in outages
        ],
    }
    return load("detour", **basics | overrides)


class FirstLive(desim.Scheduler):
    def decide(self, tasks, system):
        return desim.Placement(int(np.argmax(system.up)))


def run_of(*outages, scheduler=FirstLive, trace="events", **overrides):
    return desim.simulate(plant(*outages, **overrides), scheduler, trace=trace)


def told(run, task=0):
    return views.story(run, task).text.tolist()


def rows(table, *columns):
    return table[list(columns)].astype(object).fillna("").to_numpy().tolist()


RESCHEDULING = {"tasks__on_failure": "reschedule", "failures__detection": "20 ms"}


def test_the_way_there_and_back():
    run = run_of()
    spans = views.spans(run)
    assert rows(spans, "stage", "node", "to_node", "returning") == [
        ["uplink", "agv", "ap", False],
        ["hop", "ap", "core", False],
        ["hop", "core", "rack", False],
        ["compute", "rack", "", False],
        ["hop", "rack", "core", True],
        ["hop", "core", "ap", True],
        ["downlink", "ap", "agv", True],
    ]
    assert spans.end_s.tolist() == exactly([0.1, 0.181, 0.189, 0.289, 0.2898, 0.2988, 0.3088])
    assert not spans.lost.any()
    assert views.delay_breakdown(run, "gateway").loc["ap", "return_s"] == exactly(0.0198)
    assert told(run)[-5:] == [
        "Its result has 800 kbit to send from rack to agv.",
        "Its result sets out from rack to core.",
        "Its result sets out from core to ap.",
        "Its result goes on the air from ap to agv.",
        "Its result arrives at agv.",
    ]
    assert "computing 100 ms, way back 19.8 ms." in views.explain(run, 0)
    last = views.trace_events(run)["traceEvents"]
    (downlink,) = (event for event in last if event.get("cat") == "downlink")
    assert (downlink["name"], downlink["dur"]) == ("result of task 0 to agv", 10_000)


def test_a_result_of_no_size_takes_the_latency():
    run = run_of(tasks__result_size="0 bit")
    last = views.spans(run).iloc[-1]
    assert (last.stage, last.start_s, last.end_s) == ("return", exactly(0.289), exactly(0.29))
    assert "takes only the latency from rack to agv" in told(run)[-2]


def test_a_cabled_device_without_events_sends_its_result_to_another():
    both = {"topology__devices": {"cam": "core", "plc": "core"}, "tasks__result_to": "control"}
    both |= {"groups": {"eye": {"members": ["cam"]}, "control": {"members": ["plc"]}}}
    run = run_of(trace="tasks", classes={"eye": {}}, **both)
    spans = views.spans(run)
    assert rows(spans, "stage", "node", "to_node") == [
        ["hop", "cam", "rack"],
        ["compute", "rack", ""],
        ["return", "rack", "plc"],
    ]
    assert spans.end_s.tolist() == exactly([0.016, 0.116, 0.1176])
    assert told(run)[-1] == "Its result sets out from rack to plc."
    assert told(run_of(**CAMERA))[0] == "It arrives at cam, which is cabled to core."


def test_a_second_task_waits_for_its_devices_radio():
    run = run_of(tasks__arrivals__per_device=2)
    assert told(run, 1)[2] == "It waits at agv for its turn on the air."
    assert rows(views.spans(run, tasks=[1]), "stage", "end_s")[0] == ["wait", exactly(0.1)]


def test_a_rescheduled_task():
    run = run_of(("rack", 0.2, 5), **RESCHEDULING)
    spans = views.spans(run)
    assert spans.lost.tolist() == [True] * 5 + [False] * 7
    assert rows(spans, "stage", "node", "attempt", "end_s")[3:6] == [
        ["compute", "rack", 0, exactly(0.2)],
        ["wait", "agv", 1, exactly(0.22)],
        ["uplink", "agv", 1, exactly(0.32)],
    ]
    assert told(run)[6:8] == [
        "rack goes down, so it can't finish on rack. The task goes back to the scheduler in 20 ms.",
        "The scheduler places it on spare.",
    ]
    assert rows(views.outages(run), "reschedules", "fallbacks", "drops", "tasks") == [
        [1, 0, 0, [0]]
    ]
    bare = run_of(("rack", 0.2, 5), trace="tasks", **RESCHEDULING)
    assert told(bare)[0] == "It loses 220 ms to outages."
    assert views.server_load(bare).utilisation.tolist() == exactly([0, 0.1])


def test_all_parts_end_when_their_task_is_rescheduled():
    """Half would cross the cloud's link from 0.141 s to 0.191 s, but rack fails at 0.16 s."""
    split = {"cloud": CLOUD, "tasks__splittable": True, "tasks__deadline": "0.5 s"}
    run = run_of(
        ("rack", 0.16, 5),
        scheduler=Fixed("rack", 0, 0.5),
        **split | RESCHEDULING,
        links__contention=False,
    )
    (hop,) = views.spans(run).query("to_node == 'cloud'").itertuples()
    assert (hop.start_s, hop.end_s, hop.lost) == (exactly(0.141), exactly(0.16), True)
    links = views.link_load(run).set_index(["node", "to_node"])
    assert links.utilisation["core", "cloud"] == exactly(0.019)
    assert told(run)[-3:] == [
        "The scheduler chooses rack, which can't be reached.",
        "It is held, to be offered to the scheduler again.",
        "It is dropped.",
    ]


def test_links_carry_results_and_the_clouds_go_both_ways():
    run = run_of(scheduler=Fixed(desim.CLOUD), cloud=CLOUD, radio__access_delay="5 ms")
    assert views.link_load(run).set_index(["node", "to_node"]).utilisation.to_dict() == {
        ("ap", "core"): exactly(0.08),
        ("core", "cloud"): exactly(0.1),
        ("cloud", "core"): exactly(0.01),
        ("core", "ap"): exactly(0.008),
    }
    cabled = views.link_load(run_of(**CAMERA)).set_index(["node", "to_node"]).bits
    assert (cabled["cam", "core"], cabled["core", "cam"]) == (8e6, 0.8e6)


def test_no_outage_is_blamed_for_a_result_that_later_finds_no_route():
    run = run_of(("ap", 0.2, 0.3), ("spare", 0.25, 5), ("rack", 0.26, 5, "drain"))
    assert rows(views.outages(run), "cause", "fallbacks", "tasks") == [
        ["scripted", 0, []],
        ["scripted", 0, []],
        ["maintenance", 0, []],
    ]
    assert told(run)[7:9] == ["Its result has no route to agv.", "It starts again on its device."]
    assert views.spans(run).lost.tolist() == [True] * 4 + [False]


def test_of_two_outages_in_one_instant_the_right_one_is_named():
    run = run_of(("spare", 0.295, 5), (["ap", "core"], 0.295, 5))
    assert (
        "The link core - ap goes down, so its result can't be delivered. "
        "It starts again on its device."
    ) in told(run)
    assert sorted(rows(views.outages(run), "node", "fallbacks")) == [["core", 1], ["spare", 0]]


def test_a_task_with_nowhere_to_run_waits_for_a_repair():
    run = run_of(("core", 0, 0.5), devices__cpu="0 Hz")
    assert "waits for a repair" in told(run)[1]
    assert rows(views.spans(run), "stage", "end_s")[0] == ["wait", exactly(0.5)]


def test_an_empty_battery_drops_placed_and_undecided_tasks():
    """0.2 W on the air empties 0.01 J after 0.05 s."""

    class OneAtATime(desim.Scheduler):
        def decide(self, tasks, system):
            return desim.Placement(np.where(tasks.id == 0, 0, desim.DEFER))

    run = run_of(scheduler=OneAtATime, devices__battery="0.01 J", tasks__arrivals__per_device=2)
    assert rows(views.outages(run), "start_s", "node", "cause", "drops", "tasks") == [
        [exactly(0.05), "agv", "battery", 2, [0, 1]]
    ]
    assert told(run, 0)[-2:] == [
        "The battery of agv runs empty, so it can't finish on rack.",
        "It is dropped.",
    ]
    assert told(run, 1)[-1] == "The battery of agv runs empty, so it is dropped."
    assert "battery empty" in [event["name"] for event in views.trace_events(run)["traceEvents"]]


def test_a_task_that_is_dropped_long_after_its_deadline():
    run = run_of(("rack", 5, 1), tasks__cycles=1e11, tasks__on_failure="drop", time__slots=1)
    assert told(run)[-1] == "It is dropped."
    assert rows(views.spans(run, 4, 4.5), "stage", "end_s", "lost") == [["compute", 5, True]]
    assert views.spans(run, 5.5).empty


@pytest.mark.parametrize("trace", ["events", "tasks"])
def test_a_servers_load_follows_its_speedup(trace):
    types = {
        "gpu": {"count": 1, "speedup": {"task": 4}},
        "idle": {"count": 1, "cpu": "0 Hz"},
    }
    run = run_of(scheduler=Fixed("gpu-0"), trace=trace, server_types=types)
    load = views.server_load(run).set_index("server").utilisation
    assert load.to_dict() == {"rack": 0, "spare": 0, "gpu-0": exactly(0.025), "idle-0": 0}


POWERED = {
    "time__slots": 10,
    "time__slot": "1 s",
    "tasks__arrivals": {"kind": "periodic", "period": "100 s", "phase": "0 s"},
    "servers__idle_power": "100 W",
    "servers__busy_power": "300 W",
    "switches__idle_power": "50 W",
    "access_points__idle_power": "10 W",
    "devices__battery": "5 J",
    "links__energy_per_bit": "1 uJ/bit",
    "servers__price": 25_000,
    "money": {"currency": "<b>$%", "years": 5},
}


@pytest.mark.parametrize("trace", ["events", "none"])
def test_energy_by_node(tmp_path, trace):
    """Two links carry 8.8 Mbit each, and the device sends at 0.2 W for 0.1 s."""
    run_of(trace=trace, **POWERED).save(tmp_path)
    run = desim.load(tmp_path)
    table = views.energy(run)
    assert table.kind.tolist() == ["server", "server", "switch", "access_point", "device", "links"]
    assert table.energy_j.tolist() == exactly([1020, 1000, 500, 100, 0.02, 17.6])
    assert table.mean_power_w.tolist() == exactly([102, 100, 50, 10, 0.002, 1.76])
    assert rows(table.dropna(subset="battery_j"), "node", "charge_j") == [["agv", exactly(4.98)]]
    assert run.summary["total_energy_j"] == exactly(2637.62)


def test_figures_appear_only_where_they_say_something(tmp_path):
    plain = dict(summary_rows(run_of().summary))
    new = {"Total energy", "Devices' energy", "Yearly cost", "Reschedules", "Empty batteries"}
    assert not plain.keys() & {*new, "Tasks not made", "Network availability", "99.9th percentile"}
    assert "Mean objective" in plain
    assert dict(summary_rows(run_of(("ap", 0.5, 0.5)).summary))["Network availability"] == "75.00%"

    run = run_of(**POWERED)
    assert "<td>Yearly cost</td><td>10,000 &lt;b&gt;$%</td>" in run._repr_html_()
    page = desim.report(run, tmp_path / "report.html").read_text("utf-8")
    assert "<b>" not in page
    assert "Total energy</dt><dd>2,638 J" in page
    assert "Access points" in page
    assert "Where the energy went" not in desim.report(run_of(), tmp_path / "plain.html").read_text(
        "utf-8"
    )


def test_large_energies_read_well():
    assert [written("total_energy_j", joules) for joules in (0.002, 1500.0, 18_666.0, 9e6)] == [
        *("2 mJ", "1,500 J", "18.67 kJ", "2.5 kWh")
    ]


def test_a_comparison_shows_money_and_energy(tmp_path):
    """On its device the task takes 0.1 J, and leaves the plant's 2,600 J of idling as they are."""
    rivals = {"there": FirstLive, "here": "on_device"}
    scenario = plant(**POWERED)
    table = desim.compare(scenario, rivals, 2, metric="total_energy_j", jobs=1, out=tmp_path)
    assert table.verdict.tolist() == ["worse", "best"]
    assert table.difference.tolist() == exactly([37.52, 0])
    header, there, _ = desim.load_results(tmp_path).rows()
    assert dict(zip(header, there, strict=True))["Yearly cost (<b>$%)"] == "10,000 ± 0"
    assert "Difference in total energy (J)" in header
    ax = plots.comparison(table, "yearly_cost")
    ax.figure.canvas.draw()
    assert ax.get_xlabel() == r"Yearly cost (<b>\$%)"
    plt.close()
    desim.compare(plant(), rivals, 2, jobs=1, out=tmp_path / "plain")
    assert not [
        h for h in desim.load_results(tmp_path / "plain").rows()[0] if "cost" in h or "energy" in h
    ]


def test_the_plants_figures_are_not_given_by_class():
    for figure in ("yearly_cost", "total_energy_j", "unmade", "network_availability"):
        with pytest.raises(desim.InputError, match=f"isn't given by class. Use '{figure}'"):
            desim.compare("hall", ["greedy"], metric=f"vehicle.{figure}")


def test_emptying_batteries_wins_no_ranking():
    """Both drop nothing. The one whose devices made half their tasks has the lower delay."""
    runs = pd.DataFrame(
        {"point": 0, "scheduler": ["drains"] * 2 + ["spares"] * 2, "seed": [0, 1] * 2}
        | {"tasks": [50, 50, 100, 100], "unmade": [50, 50, 0, 0], "dropped": 0, "error": None}
        | dict.fromkeys(["mean_cost", "mean_delay_s"], (1.0, 1.1, 2.0, 2.1))
    )
    assert desim.summarise(runs).verdict.tolist() == ["drops more tasks", "best"]
    assert desim.summarise(runs, "mean_cost").verdict.tolist() == ["drops more tasks", "best"]
    assert desim.summarise(runs, "unmade").verdict.tolist() == ["worse", "best"]


@pytest.fixture(scope="module")
def hall():
    """Each kind of node fails once, with tasks of every class in flight."""
    names = "gpu-0", "ap1", "sw0", "camera-3", "vehicle-2", "cloud", "core"
    outages = [
        {"node": name, "start": f"{0.3 + 0.2 * n:.1f} s", "duration": "0.15 s"}
        for n, name in enumerate(names)
    ]
    outages.append({"server": "cpu-0", "start": "0.5 s", "duration": "1 s", "drain": True})
    return desim.simulate(load("hall", time__slots=2, time__warmup_slots=0, outages=outages))


def test_the_views_of_the_hall_agree_with_its_tasks(hall):
    tasks, spans, outages = hall.tasks.set_index("task"), views.spans(hall), views.outages(hall)
    spans["length_s"] = spans.end_s - spans.start_s
    done = tasks.dropna(subset="delay_s")
    # The stages that one failure takes back wait side by side until it is noticed.
    lengths_s = spans.drop_duplicates(["task", "start_s", "end_s"]).groupby("task").length_s.sum()
    assert lengths_s[done.index].tolist() == exactly(done.delay_s.tolist())
    back = spans.query("returning and not lost").groupby("task").length_s.sum()
    straight = done.query("reroutes == 0").return_s
    assert back.reindex(straight.index, fill_value=0).tolist() == exactly(straight.tolist())
    assert outages.reroutes.sum() == tasks.reroutes.sum()
    assert 0 < outages.reschedules.sum() <= tasks.reschedules.sum()
    assert views.energy(hall).energy_j.sum() == pytest.approx(hall.summary["total_energy_j"])
    for task in tasks.groupby(["outcome", "task_class"], observed=True).head(2).index:
        assert not {"nan", "None", "None,"} & set(views.explain(hall, task).split())


@pytest.mark.parametrize("count", [4, 40])
def test_servers_in_one_room_are_drawn_apart(count):
    scenario = load("hall", time__slots=1, time__warmup_slots=0, server_types__cpu__count=count - 2)
    graph = desim.simulate(scenario, Fixed(desim.REJECT), trace="none").graph
    plan = floorplan(graph, cloud=True)
    room = np.array([point for name, point in plan.points.items() if name[0:2] in ("cp", "gp")])
    assert plan.points["core"] == 100 + 40j
    gaps = abs(room[:, None] - np.append(room, 100 + 40j))
    assert np.sort(gaps, axis=1)[:, 1].min() > 0.8 * plan.room > 1
    assert [line.node for line in plan.links if line.to_node == "cloud"] == ["core"]
    assert [{*line[:2]} for line in plan.links if line.bend] == [{"sw0", "sw1"}]


def test_a_server_beside_its_switch_does_not_set_the_scale():
    graph = nx.Graph([("west", "east"), ("west", "rack"), ("east", "gpu")])
    for name, x_m in {"west": 0, "rack": 1, "east": 40, "gpu": 41}.items():
        graph.add_node(name, kind="server" if x_m % 2 else "switch", pos=(x_m, 0))
    plan = floorplan(graph, cloud=False)
    assert (plan.points["west"], plan.points["east"], plan.spacing) == (0, 40, 40)
    assert plan.room > 10


def test_figures_name_what_the_hall_has(hall):
    def legend(figure, **options):
        return {text.get_text() for text in figure(hall, **options).get_legend().get_texts()}

    assert legend(plots.topology) >= {"Access point", "Switch", "Cloud"}
    assert "In maintenance" in legend(plots.server_timeline)
    assert "Way back" in legend(plots.delay_breakdown) & legend(plots.gantt)
    plt.close("all")


def test_a_run_of_version_1_has_every_view(tmp_path):
    run = desim.load(OLD_RUN)
    stages = views.delay_breakdown(run, "gateway").loc["a", list(views.PIECES)]
    assert stages.tolist() == exactly([0, 0.1, 0, 0.2, 0, 0])
    assert views.worst_tasks(run).reschedules.tolist() == [0]
    assert views.spans(run).end_s.tolist() == exactly([0.1, 0.3])
    assert rows(views.outages(run), "node", "drops") == [["b", 0]]
    assert views.energy(run).energy_j.tolist() == exactly([0, 0, 0, 0, 0, 0.02, 0])
    assert views.link_load(run).empty
    assert "It took 300 ms" in views.explain(run, 0)
    assert views.trace_events(run)["traceEvents"]
    for figure in FIGURES:
        figure(run)
    plt.close("all")
    assert "Yearly cost" not in run._repr_html_()
    page = html.unescape(desim.report(run, tmp_path / "report.html").read_text("utf-8"))
    assert 'routing = "hops"' in page


def test_a_run_of_version_1_is_copied_as_it_was_and_repeats_under_its_own_rules(tmp_path):
    desim.load(OLD_RUN).save(tmp_path)
    assert json.loads((tmp_path / "run.json").read_bytes()) == json.loads(
        (OLD_RUN / "run.json").read_bytes()
    )
    copy = desim.load(tmp_path)
    assert copy.tasks.equals(desim.load(OLD_RUN).tasks)
    assert desim.simulate(copy.scenario).tasks.delay_s.tolist() == exactly([0.3])
    # Both tasks are on the air at once, and neither pays the 10 ms of the way back.
    changes = {"tasks.arrivals.per_device": 2, "links.latency": "10 ms"}
    again = desim.simulate(copy.scenario.with_overrides(changes), Fixed("d"))
    assert again.tasks.delay_s.tolist() == exactly([0.1 + 0.1 + 0.01 + 0.4] * 2)


def test_a_saved_graph_keeps_the_servers_that_a_type_added(tmp_path):
    scenario = plant(server_types={"gpu": {"count": 1}})
    desim.simulate(scenario, Fixed("gpu-0"), out=tmp_path)
    again = desim.simulate(scenario, Fixed("gpu-0"), graph=desim.load(tmp_path).graph)
    assert again.tasks.delay_s.tolist() == exactly([0.3088])
