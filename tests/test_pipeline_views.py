"""Views of pipelines, backups and migration, on the cases that test_pipelines.py works by hand."""

import json
import re

import matplotlib.pyplot as plt
import pytest
from real_plants import outage, vehicle
from support import exactly
from test_pipelines import CHAIN, DIAMOND, NO_CPU, SLOW_A, ByStage, migrating, pipeline
from test_plant_views import rows, told

import desim
from desim import plots, views

pytestmark = pytest.mark.filterwarnings("ignore:.*(never made|too short|slots cover|No route uses)")
LONG_CHAIN = {f"s{n}": {"cycles": 1e8, "after": [f"s{n - 1}"] * (n > 0)} for n in range(100)}


def diamond(ahead=False, trace="events", join="b", right="b", **overrides):
    """fork runs from 0.189 s to 0.289 s, left until 0.389 s, and right from 0.329 s to 0.629 s."""
    scheduler = ByStage(ahead, fork=["a", "b"], left=["a", "b"], right=right, join=join)
    return desim.simulate(pipeline(DIAMOND, **overrides), scheduler, trace=trace)


def chain(*outages, **overrides):
    scheduler = ByStage(first=["a", "b"], second=["b", "a"])
    return desim.simulate(pipeline(CHAIN, outages=list(outages), **overrides), scheduler)


def assert_rows(table, columns, expected):
    near = [[exactly(v) if isinstance(v, float) else v for v in row] for row in expected]
    assert rows(table, *columns.split()) == near


@pytest.mark.parametrize(("ahead", "sent_s"), [(False, 0.629), (True, 0.389)])
def test_each_stage_and_each_input_has_its_spans(ahead, sent_s):
    spans = views.spans(diamond(ahead))
    assert_rows(
        spans.query("stage == 'compute'"),
        "pipeline_stage node start_s",
        [
            ["fork", "a", 0.189],
            ["left", "a", 0.289],
            ["right", "b", 0.329],
            ["join", "b", max(sent_s + 0.1, 0.629)],
        ],
    )
    assert_rows(
        spans.dropna(subset="from_stage"),
        "from_stage pipeline_stage to_node start_s end_s",
        [
            ["fork", "right", "core", 0.289, 0.309],
            ["fork", "right", "b", 0.309, 0.329],
            ["left", "join", "core", sent_s, sent_s + 0.05],
            ["left", "join", "b", sent_s + 0.05, sent_s + 0.1],
        ],
    )
    assert not spans.lost.any()
    assert "wait" not in set(spans.stage)


def test_inputs_that_travel_at_once_are_told_apart():
    """From 0.689 s, 50 Mbit and 5 Mbit share a's link until the smaller is through."""
    run = diamond(right="a")
    assert_rows(
        views.spans(run).query("from_stage.notna() and node == 'a'"),
        "from_stage start_s end_s",
        [["left", 0.689, 0.744], ["right", 0.689, 0.699]],
    )
    links = views.link_load(run).set_index(["node", "to_node"]).utilisation
    assert (links["a", "core"], links["core", "b"]) == exactly((0.055, 0.055))


def test_a_failure_throws_away_only_the_stages_that_run_again():
    run = diamond(outages=[outage("a", 0.6)], failures={"detection": "20 ms"}, **NO_CPU)
    assert_rows(
        views.spans(run).query("stage == 'compute'"),
        "pipeline_stage end_s lost attempt",
        [
            ["fork", 0.289, True, 0],
            ["left", 0.389, True, 0],
            ["right", 0.629, False, 0],
            ["fork", 0.909, False, 1],
            ["left", 1.009, False, 1],
            ["join", 1.109, False, 0],
        ],
    )
    assert (
        "a goes down. Stage left has to run again, because its output is needed and no longer on a."
    ) in told(run)
    assert "on its critical path (fork, left, join): uplink 100 ms" in views.explain(run, 0)
    assert views.stage_breakdown(run, "stage").reruns.tolist() == [1, 1, 0, 0]


@pytest.mark.parametrize(
    ("changes", "counts", "sentence"),
    [
        (NO_CPU, [0, 1, 0], "b goes down. Stage first has to run again"),
        ({}, [1, 0, 0], "Stage second is taken back from b, to run on the task's device."),
        ({"tasks__on_failure": "drop"}, [0, 0, 1], "b goes down. It can't go on."),
    ],
)
def test_an_outage_counts_a_pipeline_once(changes, counts, sentence):
    run = chain(outage("b", 0.4), **changes)
    assert rows(views.outages(run), "fallbacks", "reschedules", "drops", "tasks") == [
        [*counts, [0]]
    ]
    assert sentence in views.explain(run, 0)
    assert views.spans(run).query("pipeline_stage == 'second' and lost").end_s.max() == exactly(0.4)


def test_an_input_that_is_lost_on_its_way_ends_there():
    run = chain(outage("a", 0.295), **NO_CPU)
    assert_rows(
        views.spans(run).dropna(subset="from_stage"), "start_s end_s lost", [[0.289, 0.295, True]]
    )
    assert "a goes down. The data from first for stage second is given up on its way to b." in told(
        run
    )
    links = views.link_load(run).set_index(["node", "to_node"]).utilisation
    assert links["a", "core"] == exactly(0.006)


def test_without_events_the_stages_table_is_enough():
    run = diamond(trace="tasks", servers__speedup={"right": 3})
    # right now takes 0.1 s, and left's output is on b 0.1 s after that.
    assert_rows(
        views.spans(run),
        "pipeline_stage stage node end_s",
        [
            ["fork", "wait", "a", 0.189],
            ["fork", "compute", "a", 0.289],
            ["right", "wait", "b", 0.329],
            ["left", "compute", "a", 0.389],
            ["right", "compute", "b", 0.429],
            ["join", "wait", "b", 0.529],
            ["join", "compute", "b", 0.629],
            ["join", "return", "b", 0.63],
        ],
    )
    assert views.server_load(run).utilisation.tolist() == exactly([0.2, 0.2])
    assert "Stage right runs on b for 100 ms." in told(run)
    assert_rows(
        views.stage_breakdown(run, "node"),
        "stages wait_s compute_s critical_ratio",
        [[2, 0.189 / 2, 0.1, 0.5], [2, 0.07, 0.1, 1]],
    )


def test_a_large_workflow_is_told_in_short_and_its_chart_stays_legible():
    run = desim.simulate(pipeline(LONG_CHAIN), "local_edge")
    text = views.explain(run, 0)
    assert len(text.splitlines()) < 35
    assert "Stage s0 is ready, starts on a after 189 ms, and runs for 10 ms." in text
    assert "(80 more)" in text
    assert len(plots.gantt(run).get_yticklabels()) == 20
    plt.close()


def test_a_failure_that_takes_back_many_stages_is_one_line():
    """The chain starts at 0.189 s and a stage takes 0.01 s, so s50 is running at 0.695 s."""
    scenario = pipeline(LONG_CHAIN, outages=[outage("a", 0.695)], **NO_CPU)
    text = views.explain(desim.simulate(scenario, "local_edge"), 0)
    assert "In all, 51 stages are taken back, of which 50 had ended." in text
    assert text.count("run again") == 1


def test_the_gantt_chart_names_the_stages_and_marks_the_critical_path():
    ax = plots.gantt(diamond(ahead=True), tasks=[0])
    labels = {label.get_text(): label.get_fontweight() for label in ax.get_yticklabels()}
    assert labels == {"fork": "bold", "left": "normal", "right": "bold", "join": "bold"}
    (line,) = ax.lines
    assert list(line.get_xdata()) == exactly([0, 0.289, 0.289, 0.629, 0.629, 0.729])
    plt.close()


def test_the_export_and_the_report_name_the_stages(tmp_path):
    run = chain()
    slices = {event["name"]: event for event in views.trace_events(run)["traceEvents"]}
    between = slices["task 0 first → second to core"]
    assert (between["ts"], between["dur"], slices["task 0 second"]["dur"]) == (
        289_000,
        10_000,
        200_000,
    )
    assert between["args"] == {"task": 0, "from_stage": "first", "stage": "second"}

    page = desim.report(run, tmp_path / "report.html").read_text("utf-8")
    assert "task second b 1 20 ms 200 ms 100% 0" in " ".join(re.sub("<.*?>", " ", page).split())
    assert "Data between stages" in page
    replay = json.loads(re.search('id="data">(.*?)</script>', page)[1])
    assert replay["spans"]["source"] == {"names": ["first"], "codes": [-1] * 4 + [0, 0, -1, -1]}


def test_the_copy_that_loses_a_race_is_thrown_away():
    run = desim.simulate(vehicle(**SLOW_A), ByStage(task="a", backups={"task": "b"}))
    spans = views.spans(run)
    assert_rows(
        spans.query("stage == 'compute'"),
        "part end_s lost",
        [["server", 0.37, True], ["backup", 0.369, False]],
    )
    assert told(run)[-1] == "Its first copy is cancelled on a, because the other copy was first."
    assert "pipeline_stage" not in spans


def test_a_stranded_copy_is_no_victim_and_its_inputs_were_in_vain():
    scenario = pipeline(CHAIN, outages=[outage("b", 0.35)])
    run = desim.simulate(scenario, ByStage(first="a", second="a", backups={"second": "b"}))
    assert_rows(
        views.spans(run).query("lost"),
        "part stage end_s",
        [["backup", "hop", 0.299], ["backup", "hop", 0.309], ["backup", "compute", 0.35]],
    )
    assert "b goes down. The backup of stage second is given up on b." in told(run)
    assert rows(views.outages(run), "fallbacks", "reschedules", "tasks") == [[0, 0, []]]


def test_migration_divides_a_computation():
    run = desim.simulate(vehicle(), ByStage(task="a"), processes=migrating(0.229, "b", []))
    assert_rows(
        views.spans(run)[3:7],
        "stage node end_s lost",
        [
            ["compute", "a", 0.229, False],
            ["hop", "a", 0.237, False],
            ["hop", "core", 0.245, False],
            ["compute", "b", 0.305, False],
        ],
    )
    assert "It leaves a for b, and takes 8 Mbit along." in told(run)


def test_the_wait_for_a_time_to_start_is_not_part_of_the_last_hop():
    class Later(desim.Scheduler):
        def decide(self, tasks, system):
            return desim.Placement(0, start_s=0.5)

    run = desim.simulate(vehicle(), Later)
    assert_rows(views.spans(run)[2:4], "stage end_s", [["hop", 0.189], ["wait", 0.5]])
    assert views.link_load(run).set_index(["node", "to_node"]).utilisation["core", "a"] == exactly(
        0.008
    )
    assert "It waits at a for its time to start." in told(run)


def test_a_lost_result_is_named_as_the_reason_for_reruns():
    stages = CHAIN | {"second": CHAIN["second"] | {"output": "8 Mbit"}}
    scenario = pipeline(stages, outages=[outage("a", 0.495)], **NO_CPU)
    run = desim.simulate(scenario, ByStage(first=["a", "b"], second=["a", "b"]))
    assert "a goes down, so the result of stage second is lost. Stage first has to run again" in (
        views.explain(run, 0)
    )


def test_a_critical_stage_that_ran_again_shows_the_run_that_was_on_the_path():
    # right has fork's first output and takes 3 s, while a fails and fork runs again for left.
    stages = DIAMOND | {"right": DIAMOND["right"] | {"cycles": 3e10}}
    scenario = pipeline(stages, outages=[outage("a", 0.35)], **NO_CPU)
    run = desim.simulate(scenario, ByStage(fork=["a", "b"], left=["a", "b"], right="b", join="b"))
    assert run.stages.query("stage == 'fork'").start_s.item() > 0.35
    assert "on its critical path (fork, right, join)" in views.explain(run, 0)
    assert plots.gantt(run).lines[0].get_xdata()[:3].tolist() == exactly([0, 0.289, 0.289])
    plt.close("all")


def test_a_planned_stage_that_never_began_loses_no_time():
    scheduler = ByStage(True, first=["a", "b"], second=["a", "b"])
    scenario = pipeline(
        CHAIN, outages=[outage("a", 0.2)], failures={"detection": "20 ms"}, **NO_CPU
    )
    lost = views.spans(desim.simulate(scenario, scheduler)).query("lost")
    assert (set(lost.pipeline_stage), lost.end_s.max()) == ({"first"}, exactly(0.22))
