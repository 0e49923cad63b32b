"""Turns a networkx graph into plain stages, so that a scenario stays what a file could hold."""

import zlib
from collections.abc import Mapping
from typing import Any, TypeGuard

import networkx as nx

from .._plumbing.errors import InputError, warn
from .fields import as_in_a_file
from .stages import repeated

_KEYS = ("workflow", "stages")
_OF_PLUGINS = ("scheduler_options", "topology")


def is_graph(value: object) -> "TypeGuard[nx.Graph[Any]]":
    return isinstance(value, nx.Graph)


def label_of(graph: "nx.Graph[Any]") -> str:
    """Return a graph's name or else its size, with a checksum to tell equal sizes apart."""
    checksum = zlib.crc32(repr(stages_of(graph, "workflow")).encode())
    return graph.name or f"{len(graph)} stages, {graph.number_of_edges()} edges ({checksum:08x})"


def without_graphs(table: Mapping[str, Any], where: str) -> dict[str, Any]:
    """Return a copy of a document or of overrides, with plain `stages` in place of each graph.

    A graph replaces both the `stages` and the `workflow` of its class. Errors start with `where`.
    """
    plain: dict[str, Any] = {}
    for key, value in table.items():
        start, dot, last = str(key).rpartition(".")
        if str(key).partition(".")[0].casefold() in _OF_PLUGINS:
            plain[key] = value  # a plugin's own keys may have any name
        elif last.casefold() in _KEYS and (is_graph(value) or _holds_stages(value)):
            workflow, stages = (f"{start}{dot}{own}" for own in _KEYS)
            if table.get(workflow) is not None and table.get(stages) is not None:
                raise InputError(f"{where}{key}: Give stages or workflow, not both.")
            own = stages_of(value, f"{where}{key}") if is_graph(value) else value
            plain |= {workflow: None, stages: own}
        elif isinstance(value, dict):
            plain[key] = without_graphs(value, f"{where}{key}.")
        elif value is not None or key not in plain:
            plain[key] = value
    return plain


def _holds_stages(value: object) -> bool:
    """Whether `value` is a table of stages, as a graph is in the command that repeats a run."""
    stages = value.values() if isinstance(value, dict) else ()
    return bool(stages) and all(isinstance(own, dict) and "cycles" in own for own in stages)


def stages_of(graph: "nx.Graph[Any]", key: str) -> dict[str, dict[str, Any]]:
    """Return a directed graph as the value of `stages`. Errors and warnings start with `key`."""
    if not isinstance(graph, nx.DiGraph):
        raise InputError(f"{key}: The graph's edges have no direction. Use a networkx.DiGraph.")
    if name := repeated([str(node) for node in graph]):
        raise InputError(f"{key}: Two stages are named {name!r}. Rename one.")
    stages: dict[str, dict[str, Any]] = {}
    unused: set[str] = set()
    for node, attributes in graph.nodes(data=True):
        stage = stages[str(node)] = _known(attributes, ("cycles", "output", "run_on"), unused)
        if "output" in stage:
            stage["output"] = _in_bits(stage["output"])
        after: dict[str, object] = {}
        for earlier, _, own in graph.in_edges(node, data=True):
            if str(earlier) in after:
                raise InputError(f"{key}: There are two edges {earlier} -> {node}. Keep one.")
            after[str(earlier)] = _in_bits(_known(own, ("size",), unused).get("size", "output"))
        if after:
            stage["after"] = list(after) if all(v == "output" for v in after.values()) else after
    has_sizes = any("output" in s or isinstance(s.get("after"), dict) for s in stages.values())
    if unused and graph.number_of_edges() and not has_sizes:
        warn(
            f"{key}: No edge has a `size` and no node an `output`, so the edges carry no data. "
            f"These attributes are unused: {', '.join(sorted(unused))}."
        )
    return stages


def _known(
    attributes: Mapping[Any, Any], keys: tuple[str, ...], unused: set[str]
) -> dict[str, Any]:
    """Return the attributes that are among `keys`, and add the names of the others to `unused`."""
    given = {str(key).casefold(): value for key, value in attributes.items() if value is not None}
    unused.update(given.keys() - keys)
    return {key: as_in_a_file(given[key]) for key in keys if key in given}


def _in_bits(value: object) -> object:
    """Give the unit bit to each bare number in a size, which may be a distribution."""
    if isinstance(value, dict):
        return {key: _in_bits(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_in_bits, value))
    return f"{value!r} bit" if type(value) in (int, float) else value
