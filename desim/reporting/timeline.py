"""The data of the page's timeline: each server's load, and every outage, over the whole run."""

import math
from typing import Any

import numpy as np
import pandas as pd

from .. import views
from ..analysis.outages import element_of, name_of
from ..scenario.topology import nodes_of
from ..trace.run import Run

_MOST_CELLS = 150_000
_MOST_COLUMNS = 3_000
_MOST_OUTAGES = 60_000
_MOST_OTHER_ROWS = 20


def timeline_data(run: Run, outages: pd.DataFrame, run_s: float) -> dict[str, Any]:
    """A row for each server, and for the other nodes and links that failed most often."""
    servers = nodes_of(run.graph, "server")
    columns = min(_MOST_CELLS // len(servers), _MOST_COLUMNS)
    slots = math.ceil(run_s / run.scenario.time.slot / columns)
    load = views.server_load(run, slots)
    busy = load["utilisation"].fillna(0).to_numpy(float).reshape(-1, len(servers)).T
    elements = pd.Series(
        map(element_of, outages["node"], outages["to_node"]), outages.index, object
    )
    others = elements[~elements.isin(servers)].value_counts().index
    rows = {element: row for row, element in enumerate([*servers, *others[:_MOST_OTHER_ROWS]])}
    shown = outages.assign(
        row=elements.map(rows.get), end_s=outages["end_s"].astype(float).fillna(run_s)
    )
    shown = shown.dropna(subset="row")
    shown = shown[
        (shown["end_s"] - shown["start_s"]).rank(ascending=False, method="first") <= _MOST_OUTAGES
    ]
    left_out = f"Of {len(outages):,} outages it shows {len(shown):,}: the longest of the servers,"
    left_out += " and of what else failed most."
    return {
        "names": [name_of(element).removeprefix("the link ") for element in rows],
        "edges": [*load["start_s"][:: len(servers)].round(6).tolist(), run_s],
        "busy": np.rint(100 * busy).astype(int).tolist(),
        "outages": {
            "row": shown["row"].astype(int).tolist(),
            "start": shown["start_s"].astype(float).round(6).tolist(),
            "end": shown["end_s"].round(6).tolist(),
            "planned": (shown["cause"] == "maintenance").astype(int).tolist(),
        },
        "note": left_out if len(shown) < len(outages) else "",
    }
