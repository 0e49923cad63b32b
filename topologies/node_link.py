"""Reads JSON with a list of nodes and a list of links, as networkx and D3 write it."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from desim import InputError
from desim.api.topology import ColumnNames, read_text

from .link_list import SOURCES, TARGETS
from .network import Network, Record


def read_node_link(path: Path, names: ColumnNames) -> Network:
    """Raises ValueError if it isn't JSON."""
    text, encoding = read_text(path)
    document = json.loads(text, object_pairs_hook=lambda pairs: _without_twins(pairs, path))
    if not isinstance(document, dict):
        raise InputError(f"{path} must hold an object, with the lists nodes and edges.")
    directed = document.get(_key(document, "directed"))
    network = Network(f"JSON in {encoding}", str(directed).strip().casefold() in ("true", "1"))
    for number, node in enumerate(_records(document, path, "nodes")):
        network.nodes.append((_name(node.pop(_key(node, "id"), number)), node))
    ends = [
        [str(names.source.name)] if names.source else SOURCES,
        [str(names.target.name)] if names.target else TARGETS,
    ]
    for number, link in enumerate(_records(document, path, "edges", "links"), 1):
        for keys in ends:
            if _key(link, *keys) is None:
                raise InputError(
                    f"{path}: link {number} has no {keys[0]}. Its keys are: {', '.join(link)}. "
                    "Add it, or map your own names as columns.source and columns.target."
                )
        source, target = (_name(link.pop(_key(link, *keys))) for keys in ends)
        network.links.append((source, target, link))
    return network


def _without_twins(pairs: list[tuple[str, Any]], path: Path) -> Record:
    if len(record := dict(pairs)) < len(pairs):
        twin = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise InputError(f"{path} has the key {twin!r} twice in one object. Keep one.")
    return record


def _key(record: Record, *names: str) -> Any:
    """The first of `names` that is a key in any letter case, or None."""
    keys = {key.strip().casefold(): key for key in record}
    return next((keys[name.casefold()] for name in names if name.casefold() in keys), None)


def _records(document: Record, path: Path, *names: str) -> list[Record]:
    if not isinstance(items := document.get(_key(document, *names)), list):
        raise InputError(
            f"{path} has no list named {' or '.join(names)}. "
            f"Its keys are: {', '.join(document)[:200] or 'none'}. Add one, even if empty."
        )
    for item in items:
        if not isinstance(item, dict):
            raise InputError(f"{path}: {names[0]} must hold objects, not {json.dumps(item)[:40]}.")
    return items


def _name(written: object) -> str:
    """networkx writes a tuple as a list, and some programs write 1 as 1.0."""
    if isinstance(written, float) and written.is_integer():
        written = int(written)
    return str(tuple(written) if isinstance(written, list) else written).strip()
