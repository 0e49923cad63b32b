"""Where the nodes of a graph file are, from whichever coordinates it has."""

import re

import numpy as np
from numpy.typing import NDArray

from desim import InputError
from desim.api.topology import ColumnNames, Graph, Origin, Table

Points = NDArray[np.complex128]


def place_nodes(
    graph: Graph, table: Table, names: ColumnNames, drawn_at: dict[str, complex], unit: str | None
) -> None:
    """Give `graph`, whose nodes are the rows of `table`, its `pos` and its origin."""
    notes = graph.graph["notes"]
    points, in_degrees = names.positions(table, optional=True)
    if not np.isnan(points).all():
        unit = unit or ("degrees" if in_degrees else "metres")
    elif column := table.find("pos"):
        points = _pairs(table, column)
    elif drawn_at and unit == "metres":
        points = np.array([drawn_at.get(node, np.nan) for node in graph], complex).conjugate()
    elif drawn_at:
        notes.append(
            "Positions in the drawing are unused, since it has no scale. "
            'Set topology.coordinates = "metres" to read a pixel as a metre'
        )
    placed = ~np.isnan(points)
    if not placed.all():
        notes.append(f"Nodes without coordinates: {np.count_nonzero(~placed):,}")
    if not placed.any():
        return
    nodes, points = [node for node, has in zip(graph, placed, strict=True) if has], points[placed]
    could_be_degrees = abs(points.real).max() <= 180 and abs(points.imag).max() <= 90
    if unit == "degrees" and not could_be_degrees:
        raise InputError(f"{table.path} has a longitude past 180 or a latitude past 90.")
    if unit is None and could_be_degrees:
        if any(graph.nodes[node]["kind"] == "device" for node in nodes):
            raise InputError(
                f'`pos` in {table.path} is ambiguous. Set coordinates to "metres" or "degrees".'
            )
        notes.append("`pos` read as longitude and latitude, unless topology.coordinates is set")
        unit = "degrees"
    if unit == "degrees":
        origin = graph.graph["origin"] = Origin.amid(points)
        points = origin.project(points)
    for node, point in zip(nodes, points.tolist(), strict=True):
        graph.nodes[node]["pos"] = (point.real, point.imag)


def _pairs(table: Table, column: str) -> Points:
    points = np.full(len(table), complex(np.nan))
    for row, text in enumerate(table.texts(column, optional=True)):
        if text:
            try:
                x, y = map(float, re.sub(r"""[][()'"]""", "", text).split(","))
            except ValueError:
                x = y = np.nan
            if not np.isfinite(x + y):
                table.refuse(np.arange(len(table)) == row, column, "Expected two numbers: x, y.")
            points[row] = complex(x, y)
    return points
