"""The load on links over time."""

import math
from collections.abc import Hashable, Iterator

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from .._plumbing.arrays import Floats
from .._plumbing.errors import InputError
from ..analysis.events import given_up_s, stage_columns
from ..analysis.readings import may_be_refitted
from ..analysis.tasks import in_flight
from ..trace.run import Run
from .frames import events_table, group_numbers

_LINK = ["node", "to_node"]
_ROW = ["interval", *_LINK]


def link_load(
    run: Run, interval_s: float | None = None, start_s: float = 0.0, end_s: float = math.inf
) -> pd.DataFrame:
    """Return a row for each direction of a link and each interval in which it was used.

    An interval lasts `interval_s`, by default one slot, and the rows cover the window from
    `start_s` to `end_s`. `transfers` and `bits` count all the data that set out in the interval.
    `utilisation` is the share of the link's capacity that was in use, whenever those transfers set
    out. It can pass 1 only where links are uncontended. Without an events table there are no rows.
    An interval that isn't above zero raises an `InputError`.
    """
    if interval_s is not None and not interval_s > 0:
        raise InputError(f"interval_s is {interval_s}. It must be more than zero.")
    interval_s = interval_s or run.scenario.time.slot
    table = departures(run, interval_s, start_s, end_s)
    if parts := [
        _by_interval(sending, interval_s, start_s, end_s)
        for sending in _sending(run, start_s, end_s)
    ]:
        busy_s = pd.concat(parts).groupby(_ROW, observed=True).sum()
        table = table.join(busy_s, how="outer").fillna(0).astype({"transfers": int})
    table = table.reset_index()
    most = 1 if run.scenario.links.contention else math.inf
    table["utilisation"] = np.minimum(table.get("busy_s", 0) / interval_s, most)
    table["start_s"] = (table["interval"] * interval_s).fillna(0)
    return table[["start_s", *_LINK, "transfers", "bits", "utilisation"]]


def departures(
    run: Run, interval_s: float, start_s: float = 0.0, end_s: float = math.inf
) -> pd.DataFrame:
    """The `transfers` and `bits` that set out, by the interval's number and the link."""
    if not run.has("events"):
        return pd.DataFrame(columns=[*_ROW, "transfers", "bits"]).set_index(_ROW)
    totals = []
    columns = ["time_s", *_LINK, "bits"]
    for hops in run.chunks("events", columns, start_s=start_s, end_s=end_s, kind="hop"):
        groups = hops.assign(interval=hops["time_s"] // interval_s).groupby(_ROW, observed=True)
        totals.append(groups.agg(transfers=("bits", "size"), bits=("bits", "sum")))
    return pd.concat(totals).groupby(_ROW, observed=True).sum()


def _sending(run: Run, start_s: float, end_s: float) -> Iterator[pd.DataFrame]:
    """Periods in which a link was sending, each with the `share` of its capacity that was used."""
    scenario = run.scenario
    # Such a link sends at its full rate while it has any transfer, however many share it.
    keeps_busy = scenario.links.contention and scenario.sharing.mode == "dynamic"
    earlier, changes = None, _rate_changes(run)
    for hops in _hops(run, start_s, end_s):
        groups = hops.groupby(_LINK, observed=True)
        hardware = [_hardware(run, *link) for link in groups.size().index]
        rate_bps, latency_s = np.array(hardware)[groups.ngroup()].T
        alone_s, begin_s = hops["bits"] / rate_bps, hops["time_s"]
        for link in changes.keys() & groups.indices.keys():
            rows = groups.indices[link]
            alone_s.iloc[rows] = _time_alone_s(hops.iloc[rows], rate_bps[rows[0]], changes[link])
        # The last bit leaves one latency before the hop ends, unless the hop was cut short.
        until_s = np.maximum(
            hops["end_s"] - latency_s, np.minimum(begin_s + alone_s, hops["end_s"])
        )
        periods = hops[_LINK].assign(begin_s=begin_s, until_s=until_s, share=1.0)
        if keeps_busy:
            both = pd.concat([earlier, periods], ignore_index=True)
            both["until_s"] = both.groupby(_LINK, observed=True)["until_s"].cummax()
            links = both.groupby(_LINK, observed=True)
            both["begin_s"] = np.fmax(both["begin_s"], links["until_s"].shift())
            periods, earlier = both.tail(len(hops)), links.tail(1)
        else:
            periods["share"] = (alone_s / (until_s - begin_s)).clip(upper=1)
        yield periods


def _rate_changes(run: Run) -> dict[Hashable, pd.DataFrame]:
    """For each link whose rate changed during the run, the `time_s` and the new `capacity`."""
    if not (may_be_refitted(run) and len(changes := run.read("events", kind="new_rate"))):
        return {}
    return {
        way: own
        for link, own in changes.groupby(_LINK, observed=True)
        for way in (link, link[::-1])
    }


def _time_alone_s(hops: pd.DataFrame, first_bps: float, changes: pd.DataFrame) -> Floats:
    """How long each hop's bits would take with the link to themselves, as its rate changes."""
    times_s = np.concatenate([[0], changes["time_s"]])
    rates_bps = np.concatenate([[first_bps], changes["capacity"]])
    carried = np.concatenate([[0], (np.diff(times_s) * rates_bps[:-1]).cumsum()])
    begin_s = hops["time_s"].to_numpy()
    spell = times_s.searchsorted(begin_s, side="right") - 1
    goal = carried[spell] + (begin_s - times_s[spell]) * rates_bps[spell] + hops["bits"].to_numpy()
    spell = carried.searchsorted(goal, side="right") - 1
    alone_s: Floats = times_s[spell] + (goal - carried[spell]) / rates_bps[spell] - begin_s
    return alone_s


def _hops(run: Run, start_s: float, end_s: float) -> Iterator[pd.DataFrame]:
    """The hops that may reach into a window, in order and in pieces, each with its `end_s`."""
    if not run.has("events"):
        return
    if start_s > 0:
        start_s = min(in_flight(run, start_s, end_s, ["arrival_s"]).arrival_s, default=start_s)
    columns, held = ["time_s", "kind", "task", "part", *_LINK, "bits", *stage_columns(run)], None
    ends_a_hop = ~pc.field("kind").isin(["reroute", "priority", "promotion", "demotion"])
    for chunk in run.chunks("events", columns, start_s=start_s, where=ends_a_hop):
        events = pd.concat([held, chunk], ignore_index=True)
        next_s = (
            events["time_s"]
            .groupby(group_numbers(events, "task", "part", *stage_columns(run)))
            .shift(-1)
        )
        hops = events.assign(end_s=np.fmin(next_s, given_up_s(events_table(run, events))))
        hops = hops[(hops["kind"] == "hop") & (hops["time_s"] < end_s)]
        first_open = min(hops.index[hops["end_s"].isna()], default=len(events))
        if len(ended := hops[hops.index < first_open]):
            yield ended
        if (held := events[first_open:]).empty and chunk["time_s"].max() >= end_s:
            return
    # A hop that has no end in the log must not hide those after it.
    if len(rest := hops[hops.index > first_open].dropna(subset="end_s")):
        yield rest


def _hardware(run: Run, node: str, to_node: str) -> tuple[float, float]:
    """A link's rate and latency."""
    if link := run.graph.get_edge_data(node, to_node):
        return link["rate_bps"], link["latency_s"]
    assert run.scenario.cloud
    relay = run.graph.nodes[to_node if node == "cloud" else node]
    return relay["cloud_bps"], relay.get("cloud_latency_s", run.scenario.cloud.latency.mean)


def _by_interval(
    periods: pd.DataFrame, interval_s: float, start_s: float, end_s: float
) -> pd.DataFrame:
    """The `busy_s` of each link in each interval, within a window."""
    periods = periods.assign(
        begin_s=periods["begin_s"].clip(lower=start_s), until_s=periods["until_s"].clip(upper=end_s)
    ).query("until_s > begin_s")
    first, last = periods["begin_s"] // interval_s, periods["until_s"] // interval_s
    pieces = periods.loc[periods.index.repeat((last - first + 1).astype(int))]
    interval = pieces["begin_s"] // interval_s + pieces.groupby(level=0).cumcount().to_numpy()
    begin_s = np.fmax(pieces["begin_s"], interval * interval_s)
    until_s = np.minimum(pieces["until_s"], (interval + 1) * interval_s)
    pieces = pieces.assign(interval=interval, busy_s=(until_s - begin_s) * pieces["share"])
    return pieces[pieces["busy_s"] > 0].groupby(_ROW, observed=True)[["busy_s"]].sum()
