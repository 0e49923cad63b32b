"""Rankings and intervals claim no more than the runs show."""

import math

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import ROOT, Fixed, detour, exactly, one_server

import desim
from desim._plumbing.summaries import summary_rows
from desim.experiments import tables
from desim.experiments.latex import to_latex
from desim.trace.exposure import exact_availabilities, exposures, shortfall


def runs_of(**schedulers):
    """A sweep's table of 1,000 tasks a run, from each scheduler's figures by seed."""
    parts = []
    for name, figures in schedulers.items():
        usual = {"tasks": 1000, "dropped": 0, "mean_cost": 1.0, "error": None}
        own = pd.DataFrame(usual | figures).rename_axis("seed").reset_index()
        parts.append(own.assign(scheduler=name, mean_delay_s=own.mean_cost))
    return pd.concat(parts).assign(point=0).set_index(["point", "scheduler"]).reset_index()


def verdicts(runs, *metric, **options):
    return desim.summarise(runs, *metric, **options).verdict.tolist()


@pytest.mark.filterwarnings("ignore::desim.OverloadWarning")
def test_rejecting_everything_loses_to_an_overloaded_device(tmp_path):
    scenario = detour(time__slots=40, tasks__cycles=2e9, tasks__deadline="60 ms")
    rivals = {"rejects": Fixed(desim.REJECT), "on_device": "on_device"}
    table = desim.compare(scenario, rivals, seeds=2, jobs=1, out=tmp_path)
    assert table.on_time_ratio.tolist() == [0, 0]
    assert table.verdict.tolist() == ["drops more tasks", "best"]
    assert desim.load_results(tmp_path).table.verdict.tolist() == table.verdict.tolist()
    assert "those that drop the fewest" in (tmp_path / "table.md").read_text("utf-8")


def test_even_one_more_drop_wins_only_by_a_metric_that_was_asked_for():
    runs = runs_of(
        picky={"mean_cost": [1, 1.1], "dropped": [0, 1]},
        patient={"mean_cost": [50, 50.2]},
        slow={"mean_cost": [90, 90.1]},
    )
    assert verdicts(runs) == ["drops more tasks", "best", "worse"]
    assert verdicts(runs, "mean_cost") == ["best", "worse", "worse"]


def test_nobody_is_best_if_nobody_finishes_a_task():
    runs = runs_of(a={"dropped": [1000] * 2}, b={"dropped": [1000] * 2, "mean_cost": 2})
    assert verdicts(runs) == ["no verdict"] * 2


def test_a_scheduler_that_crashed_is_not_best_on_its_other_seeds():
    runs = runs_of(
        flaky={"mean_cost": [1, None, 1, None], "error": [None, "crash"] * 2},
        broken={"mean_cost": math.nan, "error": ["crash"] * 4},
        sound={"mean_cost": [2] * 4},
    )
    table = desim.summarise(runs)
    assert table.verdict.tolist() == ["failed on some seeds"] * 2 + ["best"]
    assert table.seeds.tolist() == [2, 0, 4]


def test_a_users_own_column_needs_a_direction():
    runs = runs_of(a={"gain_ratio": [2, 2.1]}, b={"gain_ratio": [5, 5.2]}).assign(remark="text")
    with pytest.raises(desim.InputError, match="Pass higher_is_better"):
        desim.summarise(runs, "gain_ratio")
    assert verdicts(runs, "gain_ratio", higher_is_better=True) == ["worse", "best"]
    assert verdicts(runs, "gain_ratio", higher_is_better=False) == ["best", "worse"]


def test_one_seed_gives_no_verdict_and_a_difference_has_its_name_and_unit(cli):
    out = cli(
        "compare", "detour", "-s", "on_device", "-s", "local_edge", "--seeds=1", "--jobs=1"
    ).out
    assert out.count("no verdict\n") == 2
    assert "Difference in mean delay (ms)" in out
    assert "+700" in out


@pytest.mark.parametrize(
    ("shares", "on_time"), [([1.0] * 3, 3000), ([0.0] * 3, 0), ([0.999] * 3, 2997)]
)
def test_runs_that_agree_get_the_exact_binomial_interval(shares, on_time):
    row = desim.summarise(runs_of(a={"on_time_ratio": shares})).iloc[0]
    expected = stats.binomtest(on_time, 3000).proportion_ci()
    assert [row.on_time_ratio_low, row.on_time_ratio_high] == exactly(list(expected))
    assert row.on_time_ratio_ci == exactly(max(abs(end - shares[0]) for end in expected))


def test_shares_are_shown_within_0_and_100_and_never_as_certain():
    runs = runs_of(
        a={"on_time_ratio": [1, 1], "availability": [1, 1]},
        b={"on_time_ratio": [0.8, 1], "availability": [0.5, 0.5]},
        c={"on_time_ratio": [1, 1], "availability": [1, 1]},
    )
    table = desim.summarise(runs, "on_time_ratio")
    header, a, b, c = tables.readable(table, {}, "on_time_ratio")
    assert header[-2] == "Difference in on time (percentage points)"
    # 0.025 ** (1 / 2000) = 0.99816, and for two runs without an outage 0.025 ** (1 / 2) = 0.158.
    assert (a[1], a[3]) == ("100 (99.815 to 100)", "100 (15 to 100)")
    assert (b[1], b[3], b[4]) == ("90 (0 to 100)", "50 ± 0", "-10 (-100 to +100)")
    assert c[4] == "+0 (-0.19 to +0.19)"
    bar = desim.plots.comparison(table).containers[0][2][0].get_segments()[0][:, 0]
    assert bar.tolist() == exactly([100 * 0.025 ** (1 / 2000), 100])
    band = desim.plots.sweep(runs, "point", "on_time_ratio").collections[1].get_paths()[0]
    assert 0 <= band.vertices[:, 1].min() < band.vertices[:, 1].max() <= 100
    plt.close("all")


@pytest.mark.filterwarnings("ignore:Varying")
def test_an_availability_that_nothing_can_lower_has_no_interval(tmp_path):
    key, brief = "interruptions.sensitivity", {"time.slots": 2}
    rivals = ["on_device", "local_edge"]
    desim.sweep("hex5x20", {key: [0, 1e-9]}, rivals, 2, overrides=brief, jobs=1, out=tmp_path)
    runs = desim.load_results(tmp_path).runs
    table = desim.summarise(runs, "availability")
    assert table.availability_low.tolist() == exactly([1, 1, 0.025**0.5, 0.025**0.5])
    assert table.difference_ci.tolist() == exactly([0, 0, 0, 1 - 0.025**0.5])
    cells = [row[1] for row in tables.readable(table, {}, "availability")[1::2]]
    assert cells == ["100", "100 (15 to 100)"]
    x, y = desim.plots.sweep(runs, key, "availability").collections[0].get_paths()[0].vertices.T
    assert set(y[x == 0]) == {100}
    assert 100 < desim.plots.comparison(table[:2]).get_xlim()[1] < 101
    plt.close("all")


def idle(control):
    yield 1


@pytest.mark.parametrize(
    ("changes", "exact"),
    [
        ({}, "availability slot_availability network_availability link_availability"),
        (
            {"failures.servers": {"mtbf": "9 s", "mttr": "1 s"}},
            "network_availability link_availability",
        ),
        (
            {"failures.links": {"mtbf": "9 s", "mttr": "1 s"}},
            "availability slot_availability network_availability",
        ),
        ({"outages": [{"server": "a", "start": "0 s", "duration": "1 s", "drain": True}]}, ""),
    ],
)
def test_only_what_is_drawn_makes_an_availability_uncertain(changes, exact):
    scenario = detour().with_overrides(changes)
    assert exact_availabilities(scenario) == exact.split()
    assert exact_availabilities(scenario.with_processes([idle])) == []


def test_a_queues_share_is_bounded_by_its_own_tasks():
    scenario = desim.Scenario.load("priority3x10", {"time.slots": 5, "time.warmup_slots": 0})
    run = desim.simulate(scenario, "greedy")
    counts = run.tasks.queue.value_counts()
    assert [run.summary["high_tasks"], run.summary["low_tasks"]] == [counts.high, counts.low]
    table = desim.summarise(runs_of(a={"low_on_time_ratio": [1, 1], "low_tasks": [30, 40]}))
    assert table.low_on_time_ratio_low.tolist() == exactly([0.025 ** (1 / 70)])


@pytest.mark.parametrize(("clusters", "size"), [(0.2, 1), (5, 1), (3, 20)])
def test_intervals_for_a_share_cover_it_with_lone_and_with_clustered_misses(clusters, size):
    misses = size * np.random.default_rng(0).poisson(clusters, 10_000)
    runs = runs_of(a={"on_time_ratio": 1 - misses / 1000})
    table = desim.summarise(runs.assign(point=runs.seed // 10))
    share = 1 - clusters * size / 1000
    assert ((table.on_time_ratio_low <= share) & (share <= table.on_time_ratio_high)).mean() > 0.93


def test_links_are_shown_only_where_they_were_down_and_slots_only_if_asked_for():
    def headings(links, metric):
        runs = runs_of(a={"slot_availability": [0.9, 0.8], "link_availability": links})
        return tables.readable(desim.summarise(runs, metric), {}, metric)[0][1:]

    assert (
        headings(1.0, "mean_delay_s") == headings(math.nan, "mean_delay_s") == ["Mean delay (ms)"]
    )
    assert headings(0.5, "slot_availability")[::2] == [
        "Availability at slot starts (%)",
        "Link availability (%)",
    ]
    assert summary_rows({"slot_availability": 0.5, "link_availability": math.nan}) == []
    assert summary_rows({"link_availability": 0.99997}) == [("Link availability", "99.997%")]


def failing(mtbf, mttr, slots):
    quiet = {"kind": "slotted", "per_device": 0}
    failures = {"servers": {"mtbf": mtbf, "mttr": mttr}}
    return one_server(failures=failures, time__slots=slots, tasks__arrivals=quiet)


def test_an_experiment_says_when_it_is_too_short_for_its_failures(tmp_path):
    # 4 h in 30 d and 4 h is 0.55%, and 2 x 300 s over 30 d is 0.00023.
    words = (
        r"The runs of 2 seeds are too short .* down 0.55% of the time, but only 0.00023 failures"
    )
    with pytest.warns(UserWarning, match=words):
        desim.compare(failing("30 d", "4 h", 300), ["local_edge"], seeds=2, jobs=1, out=tmp_path)
    assert "too short" in desim.report(tmp_path).read_text("utf-8")


@pytest.mark.filterwarnings("ignore:This run is too short")
def test_many_short_runs_meet_failures_but_not_a_long_repair():
    brief, lasting = (
        exposures(desim.simulate(failing("100 s", mttr, 100), trace="none"))
        for mttr in ("1 s", "100 s")
    )
    assert "This run is too short" in shortfall(brief)
    assert shortfall(brief, runs=10) is None
    # The mean of 1 - exp(-t / 50) over 100 s is 1 - (1 - exp(-2)) / 2.
    assert "more than 57% of that" in shortfall(lasting, runs=1000)


@pytest.mark.parametrize(
    ("name", "metric", "remedy"),
    [
        ("factory", "camera.on_time", "Did you mean 'camera.on_time_ratio'"),
        ("factory", "camera.availability", "isn't given by class. Use 'availability'"),
        ("detour", "high_on_time_ratio", r"needs a \[priorities\] table"),
    ],
)
def test_an_unknown_metric_gets_a_remedy(name, metric, remedy):
    with pytest.raises(desim.InputError, match=remedy):
        desim.compare(name, ["greedy"], metric=metric)


def test_latex_has_no_character_that_stops_pdflatex():
    text = to_latex([["ε-greedy", "Δ ≤ 1"], ["日", "x"]])
    assert r"$\varepsilon$-greedy & $\Delta$ $\leq$ 1" in text
    assert text.startswith(r"\providecommand{\desimchar}")
    assert r"\desimchar{日}{65E5} & x" in text


def test_a_released_experiment_still_has_its_table_and_report(tmp_path):
    results = desim.load_results(ROOT / "tests/saved/experiment-1")
    assert results.table.verdict.tolist() == ["best", "worse"]
    assert "local_edge" in desim.report(results, tmp_path / "report.html").read_text("utf-8")
