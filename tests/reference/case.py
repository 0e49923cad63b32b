"""What the model is given: plain data in SI units, with nodes by name."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import networkx as nx

CLOUD, ON_DEVICE, DEFER, REJECT = "cloud", "on_device", "defer", "reject"


def link(a, b):
    return frozenset((a, b))


@dataclass
class Server:
    cpu_hz: float
    cpu_per_task_hz: float


@dataclass
class Cell:
    bandwidth_hz: float
    channel_hz: float


@dataclass
class Device:
    cpu_hz: float
    kappa: float
    power_w: float


@dataclass
class Plant:
    wires: nx.Graph  # servers, switches and the cloud in order, with rate_bps and latency_s
    servers: dict[str, Server]
    cloud: Server | None
    cells: dict[str, Cell] | None  # None with a fixed radio rate
    devices: dict[str, Device]


@dataclass
class Rules:
    slot_s: float
    slots: int
    carry_over: bool
    per_slot: bool
    reserved: bool
    allocator: str
    server_allocator: str
    max_active: int | None
    contention: bool
    drop_late: bool
    cost_is_delay: bool
    sensitivity: float
    load: str
    duration_slots: int


@dataclass
class Request:
    number: int
    slot: int
    after_s: float  # from the start of its slot, which the model finds for itself
    device: str
    home: str
    size_bits: float
    cycles: float
    deadline_s: float
    uplink_bps: float
    priority: float
    low_queue: bool


@dataclass
class Decision:
    place: str  # a server, or one of the four names above
    on_device: float = 0.0
    in_cloud: float = 0.0
    pause_s: float = 0.0  # how long a deferred task is not to be offered


@dataclass
class Change:
    time_s: float
    ends: bool
    subject: str | frozenset


@dataclass
class Command:
    time_s: float
    verb: str
    subject: str | frozenset
    value: float | None = None


@dataclass
class Case:
    plant: Plant
    rules: Rules
    requests: list[Request]
    decide: Callable[[int, int], Decision]  # of a task's number and its earlier offers
    changes: Iterator[Change]  # the starts and ends of outages that go by the clock
    commands: list[Command]
    draws: Callable[[int], dict[str, float]]  # each server's U in a slot
