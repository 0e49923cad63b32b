"""What the model is given: plain data in SI units, with nodes by name."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import networkx as nx

CLOUD, ON_DEVICE, DEFER, REJECT = "cloud", "on_device", "defer", "reject"


def link(a, b):
    return frozenset((a, b))


@dataclass
class Server:
    cpu_hz: float
    cpu_per_task_hz: float
    allocator: str
    speedups: dict[str, float]  # by the name of a class or a stage
    power_curve_w: list[float]  # at even steps from idle to busy

    def speedup(self, labels):
        return next((self.speedups[label] for label in labels if label in self.speedups), 1)


@dataclass
class Band:
    """One direction of a cell."""

    bandwidth_hz: float
    channel_hz: float
    noise_w: float


@dataclass
class Cell:
    up: Band | None  # None with a fixed radio rate
    down: Band | None
    power_w: float
    access_delay_s: float


@dataclass
class Radio:
    power_w: float
    rate_bps: float | None


@dataclass
class Device:
    gateway: str
    radio: Radio | None  # None if it has a cable
    cpu_hz: float
    kappa: float
    allocator: str
    battery_j: float | None
    charge_w: float


@dataclass
class Plant:
    wires: nx.Graph  # every link and cable, with rate_bps and latency_s
    servers: dict[str, Server]
    cloud: Server | None
    switches: list[str]
    access_points: list[str]
    cells: dict[str, Cell]
    devices: dict[str, Device]
    idle_w: dict[str, float]  # of switches, access points and devices


@dataclass
class Rules:
    slot_s: float
    slots: int
    warmup_slots: int
    carry_over: bool
    per_slot: bool
    plans_ahead: bool
    reserved: bool
    allocator: str
    max_active: int | None
    contention: bool
    by_hops: bool
    mean_size_bits: float
    energy_per_bit_j: float
    one_transfer: bool
    max_rate_bps: float
    detection_s: float
    drop_late: bool
    cost_is_delay: bool
    sensitivity: float
    load: str
    duration_slots: int


@dataclass
class Request:
    """A task that a device makes, unless it is down."""

    slot: int
    after_s: float  # from the start of its slot, which the model finds for itself
    device: str
    task_class: str
    size_bits: float
    cycles: float
    deadline_s: float
    places: set[str]  # the nodes that run_on allows
    result_to: str | None  # None if it ends with its computation
    result_bits: float
    on_failure: str | None
    gains: dict[str, float]  # of its device, and of the one that its result goes to
    labels: list[str]  # the names by which a speedup may know it, the closest first
    stages: dict[str, "Request"] = field(default_factory=dict)
    edges: dict[tuple[str, str], float] = field(default_factory=dict)  # with their bits


@dataclass
class Terms:
    """The resources that a scheduler sets. None leaves each as it is without."""

    device_hz: float | None = None
    power_w: float | None = None
    cpu_weight: float | None = None
    radio_weight: float | None = None
    rank: float | None = None


@dataclass
class Decision:
    place: str  # a server, or one of the four names above
    on_device: float = 0.0
    in_cloud: float = 0.0
    pause_s: float = 0.0  # how long a deferred task is not to be offered
    backup: str | None = None
    start_after_s: float = 0.0
    terms: Terms = field(default_factory=Terms)

    def fractions(self, device):
        fractions = Counter({device: self.on_device})
        fractions[device if self.place == ON_DEVICE else self.place] += (
            1 - self.on_device - self.in_cloud
        )
        fractions[CLOUD] += self.in_cloud
        return {place: fraction for place, fraction in fractions.items() if fraction}


@dataclass
class Change:
    time_s: float
    ends: bool
    subject: str | frozenset
    drains: bool


@dataclass
class Command:
    time_s: float
    verb: str
    subject: str | frozenset
    value: float | None = None  # a speed, or the number of the task that migrates


@dataclass
class Case:
    plant: Plant
    rules: Rules
    requests: list[Request]
    rank: Callable[[int], tuple[float, bool]]  # a task's priority, and if it is in the low queue
    decide: Callable[..., Decision]  # of number, stage, earlier offers, device and class
    changes: Iterator[Change]  # the starts and ends of outages that go by the clock
    commands: list[Command]
    draws: Callable[[int], dict[str, float]]  # each server's U in a slot
