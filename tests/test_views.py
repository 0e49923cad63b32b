"""Views, figures and exports of a run."""

import html
import json

import matplotlib.pyplot as plt
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import AWKWARD_NAMES, Fixed, Script, awkward, detour, exactly, load, replaying

import desim
from desim import plots, views

FIGURES = [
    plots.topology,
    plots.delay_distribution,
    plots.delay_breakdown,
    plots.server_timeline,
    plots.gantt,
]


@pytest.fixture(scope="module")
def rerouted():
    """Task 0 loses its hop into b at 0.12 s. Task 1 goes round, and is on c when c fails."""
    return desim.simulate(detour([("b", 0.12, 2), ("c", 1.3, 0.5)], time__slots=2), Fixed("c"))


def test_where_the_delay_went(rerouted):
    table = views.delay_breakdown(rerouted, by="outcome")
    assert table.loc["rerouted", list(views.PIECES)].tolist() == exactly(
        [0, 0.1, 0.15, 0.2, 0, 0.02]
    )
    assert table.loc["fell_back", list(views.PIECES)].tolist() == exactly([0, 0, 0, 1, 0, 0.3])
    assert views.delay_breakdown(rerouted, by=None).delay_s.tolist() == exactly([(0.47 + 1.3) / 2])
    assert views.worst_tasks(rerouted).late_s.tolist() == exactly([0.3, -0.53])


def test_each_outage_with_its_victims(rerouted):
    table = views.outages(rerouted)
    assert table[["node", "tasks", "fallbacks", "reroutes"]].to_numpy().tolist() == [
        ["b", [0], 0, 1],
        ["c", [1], 1, 0],
    ]
    assert table[["start_s", "end_s", "load"]].to_numpy().ravel().tolist() == exactly(
        [0.12, 2.12, 0, 1.3, 1.8, 0.2]
    )


def test_an_interruption_names_its_trigger():
    scenario = detour(topology__devices={"near": "a", "far": "c"}, interruptions__sensitivity=10)
    (outage,) = views.outages(desim.simulate(scenario, Fixed("a"))).itertuples()
    assert (outage.cause, outage.trigger, outage.load, outage.tasks) == (
        "load",
        0,
        exactly(0.2),
        [0, 1],
    )


def test_spans_mark_lost_work(rerouted):
    spans = views.spans(rerouted, tasks=[0])
    assert spans.end_s.tolist() == exactly([0.1, 0.12, 0.17, 0.22, 0.27, 0.47])
    assert spans.lost.tolist() == [False, True, False, False, False, False]
    assert views.spans(rerouted, 1.26, 1.35)[["node", "lost"]].to_numpy().tolist() == [
        ["c", True],
        ["press", False],
    ]


def test_load_on_servers_and_links(rerouted):
    servers = views.server_load(rerouted, slots=3).set_index("server")
    assert servers.utilisation.tolist() == exactly([0, 0, 0.25 / 3, 0, 0])
    assert servers.up.tolist() == exactly([1, 1 / 3, 1, 1, 1])
    links = views.link_load(rerouted, interval_s=2).set_index(["node", "to_node"])
    assert links.loc["d", "e"].tolist() == exactly([0, 2, 16e6, 0.05])


@pytest.mark.parametrize("rows_in_a_chunk", [1, 1000])
@pytest.mark.parametrize(
    ("changes", "utilisation"),
    [
        ({}, [0.5, 1, 1, 1, 1, 0.5]),
        ({"links__latency": "2 s"}, [0.5, 1, 1, 1, 1, 0.5]),
        ({"links__contention": False}, [0.5, 2, 1, 1, 0.5]),
        ({"tasks__drop_late": True, "tasks__deadline": "2.25 s"}, [0.5, 1, 0.875]),
    ],
    ids=["contended", "with latency", "uncontended", "cut short"],
)
def test_a_links_load_counts_when_it_sends(
    tmp_path, monkeypatch, rows_in_a_chunk, changes, utilisation
):
    """On a 1 Mbit/s link, 4 Mbit set out at 0.5 s and 1 Mbit at 1 s."""
    monkeypatch.setattr("desim.trace.run._ROWS_IN_A_CHUNK", rows_in_a_chunk)
    topology = {"kind": "explicit", "servers": ["a", "b"], "links": [["a", "b"]]}
    scenario = replaying(
        tmp_path,
        "arrival_s,size_bits\n0.5,4e6\n1,1e6",
        topology=topology | {"devices": {"press": "a"}},
        **{"links": {"rate": "1 Mbit/s"}, "radio__rate": "1e18 bit/s"} | changes,
    )
    run = desim.simulate(scenario, Fixed("b"), out=tmp_path / "run")
    events = run.events
    with pq.ParquetWriter(tmp_path / "run/events.parquet", pa.Schema.from_pandas(events)) as file:
        file.write_table(pa.Table.from_pandas(events), rows_in_a_chunk)
    table = views.link_load(run).query("utilisation > 1e-9")
    assert table.utilisation.tolist() == exactly(utilisation)
    assert table.bits.tolist()[:3] == [4e6, 1e6, 0]
    assert views.link_load(run, start_s=2, end_s=3).utilisation.tolist() == exactly(
        utilisation[2:3]
    )


def test_dropped_tasks_are_the_worst_and_the_report_shows_the_run_as_it_was(tmp_path):
    run = desim.simulate(detour(time__slots=3), Script(0, desim.REJECT, 1), seed=7, out=tmp_path)
    worst = views.worst_tasks(run)
    assert (worst.task.tolist(), worst.late_s[0]) == ([1, 2, 0], np.inf)
    page = html.unescape(desim.report(run).read_text("utf-8"))
    assert "the run has 1 of them" in page
    assert 'scheduler = "Script"\nseed = 7' in page


def test_a_story_in_plain_words(cli, rerouted):
    rerouted.save("run")
    told = cli("explain", "run", 1).out
    assert "300 ms  c goes down, so it can't finish on c and starts again on its device." in told
    assert "It took 1.3 s and was 300 ms late." in told
    assert "no task 2" in cli("explain", "run", 2).err


def test_the_perfetto_export_has_no_overlap_on_a_thread(cli):
    run = desim.simulate(load("hex5x20", time__slots=40), out="run")
    assert cli("export", "run", "--start", 5, "--end", 15).code == 0
    with open("run/perfetto.json") as file:
        slices = [event for event in json.load(file)["traceEvents"] if event["ph"] == "X"]
    ends = {}
    for event in sorted(slices, key=lambda event: event["ts"]):
        assert event["ts"] >= ends.get(event["tid"], 0)
        ends[event["tid"]] = event["ts"] + event["dur"]
    task = run.tasks.query("6 < arrival_s < 13").iloc[0]
    own = [event["dur"] for event in slices if event["args"].get("task") == task.task]
    assert sum(own) == pytest.approx(task.delay_s * 1e6, abs=1)
    assert "no earlier export" in cli("export", "run", "--out", "run/run.json").err


@pytest.mark.filterwarnings("ignore:This run has no events table")
@pytest.mark.parametrize(
    ("scenario", "scheduler", "trace"),
    [
        (detour(), "on_device", "events"),
        (detour(), Fixed(desim.REJECT), "events"),
        (detour(tasks__arrivals__per_device=0), "greedy", "events"),
        (load("hex5x20", time__slots=30), "random", "tasks"),
        (
            load("priority3x10", time__slots=12, time__warmup_slots=0, tasks__drop_late=True),
            Fixed(0, 0.2, 0.2),
            "events",
        ),
    ],
    ids=["nothing offloaded", "all dropped", "no tasks", "tasks alone", "split"],
)
def test_plain_runs_give_sensible_views_and_reports(tmp_path, scenario, scheduler, trace):
    run = desim.simulate(scenario, scheduler, trace=trace, out=tmp_path)
    assert views.delay_breakdown(run, ["home", "server"]).tasks.sum() == run.summary["tasks"]
    assert len(views.server_load(run, slots=1000)) == len(run.graph) - sum(
        "home" in n for n in run.graph.nodes.values()
    )
    assert {"start_s", "node"} <= set(views.outages(run)) & set(views.link_load(run))
    assert bool(views.trace_events(run)["traceEvents"]) == (
        run.summary["tasks"] > run.summary["dropped"]
    )
    for task in run.tasks.task[:12]:
        assert f"Task {task} came from" in views.explain(run, task)
    assert "Replay" in desim.report(tmp_path).read_text("utf-8")


@pytest.mark.parametrize("figure", FIGURES)
def test_each_figure_takes_and_returns_its_axes(figure):
    run = desim.simulate(load("hex5x20", time__slots=20))
    _, ax = plt.subplots()
    assert figure(run, ax=ax) is ax
    assert ax.get_xlabel().endswith(("(m)", "(s)", "(ms)"))
    assert ax.lines or ax.patches or ax.collections
    plt.close()


def test_the_tail_is_drawn_where_the_delays_are(rerouted):
    (line,) = plots.delay_distribution(rerouted).lines
    assert np.array(line.get_data()).tolist() == [exactly([470, 1300]), [100, 50]]
    plt.close()


def test_a_scheduler_keeps_its_colour_and_its_interval():
    runs = desim.sweep("hex5x20", {"time.slots": [5, 10]}, ["greedy", "random"], 3, jobs=1)
    colours = [line.get_color() for line in plots.sweep(runs, "time.slots").lines]
    table = desim.summarise(runs).query("point == 0")[::-1]
    bars = plots.comparison(table).containers
    assert [bar[0].get_color() for bar in bars] == colours[::-1]
    low, high = bars[0][2][0].get_segments()[0][:, 0]
    assert (high - low) / 2000 == exactly(table.mean_delay_s_ci.iloc[0])
    plt.close("all")


def test_names_stay_text_in_figures_and_notebooks():
    run = desim.simulate(awkward(), "greedy")
    ax = plots.delay_breakdown(run, by="device")
    ax.figure.canvas.draw()  # would raise on bad mathematics
    assert [label.get_text().replace("\\$", "$") for label in ax.get_yticklabels()] == [
        f"{n} (3)" for n in AWKWARD_NAMES
    ]
    plt.close()
    assert "&lt;script&gt;" in run.scenario._repr_html_()
    assert "<script>" not in run.scenario._repr_html_() + run._repr_html_()
