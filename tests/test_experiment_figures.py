"""The figures of experiments can be read, whatever the names and the sizes of the numbers."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import desim
from desim import plots
from desim.plots import style


@pytest.fixture
def ax():
    return Figure(figsize=(5.2, 3.5), layout="constrained").subplots()


def runs_of(figure, means, scatter=1e-4):
    """Two seeds at each point, from each scheduler's list of means."""
    return pd.DataFrame(
        {"point": point, "size": point, "scheduler": name, "seed": seed, "error": None}
        | {figure: mean * (1 + scatter * seed * (number + 1))}
        for number, (name, own) in enumerate(means.items())
        for point, mean in enumerate(own)
        for seed in (0, 1)
    )


def overlap(artists):
    artists[0].figure.draw_without_rendering()
    return any(a.overlaps(b) for a, b in combinations((a.get_window_extent() for a in artists), 2))


def test_no_two_schedulers_of_a_figure_look_alike():
    names = [f"{name} {seed}" for name in ("a2c", "mad2qn", "maa2c", "mappo") for seed in range(6)]
    looks = style.line_styles(names)
    assert len({(look["color"], look["marker"]) for look in looks.values()}) == len(names)
    assert [looks[name]["color"] for name in names] == [*map(plots.colour_of, names)]
    rivals = style.line_styles(["earliest_finish", "planner", "heft"]).values()
    assert len({look["marker"] for look in rivals}) == 3


def test_many_schedulers_all_have_a_row_and_their_values_hide_nothing(ax):
    runs = runs_of("mean_delay_s", {f"rule {n}": [1 + n / 99] for n in range(16)})
    table = desim.summarise(runs).drop(columns="size")
    plots.comparison(table, ax=ax)
    assert not overlap([*ax.texts, ax.patch])
    ax.clear()
    assert len(plots.differences(table, ax).get_yticks()) == 16


def test_the_ticks_of_small_differences_stay_apart(ax):
    runs = runs_of("mean_cost", {"a long name": [0.68], "b": [0.6806]}, 2e-4)
    table = desim.summarise(runs, "mean_cost").drop(columns="size")
    assert not overlap(plots.differences(table, ax).get_xticklabels())


def test_shares_near_100_have_ticks_where_most_of_them_lie(ax):
    runs = runs_of("availability", {"a": [0.997, 0.97, 0.95, 0.94]})
    ticks = plots.sweep(runs, "size", "availability", ax).get_yticks()
    assert {95, 98, 99, 100} <= set(ticks)
    assert not overlap(ax.get_yticklabels())


@pytest.mark.parametrize(("slowest", "scale"), [(5, "linear"), (1500, "log")])
def test_one_slow_scheduler_does_not_flatten_the_others(ax, slowest, scale):
    plots.sweep(runs_of("mean_delay_s", {"a": [1, 2], "b": [slowest] * 2}), "size", ax=ax)
    heights = (ax.transScale + ax.transLimits).transform([[0, 1], [0, 2], [0, slowest]])[:, 1]
    assert (np.diff([0, *heights, 1]) > [0, 0.05, 0, 0]).all()
    assert (ax.get_yscale(), "log" in ax.get_ylabel()) == (scale, scale == "log")
