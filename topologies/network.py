"""What a graph file lists, in whichever format, before desim gives it a meaning."""

from dataclasses import dataclass, field
from typing import Any

Record = dict[str, Any]


@dataclass
class Network:
    read_as: str
    directed: bool = False
    nodes: list[tuple[str, Record]] = field(default_factory=list)
    links: list[tuple[str, str, Record]] = field(default_factory=list)
    boxes: list[str] = field(default_factory=list)  # nodes that hold other nodes
    drawn_at: dict[str, complex] = field(default_factory=dict)  # in pixels, with y downward
