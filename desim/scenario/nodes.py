"""The sections that describe each kind of node, and what the plant costs."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from .._plumbing import limits
from .fields import (
    Consumption,
    Coordinate,
    DrawnBitRate,
    DrawnConsumption,
    DrawnCpu,
    DrawnDelay,
    DrawnEnergy,
    DrawnFrequency,
    DrawnNumber,
    DrawnPower,
    DrawnSpeed,
    Duration,
    Factor,
    File,
    Height,
    Instant,
    Name,
    Names,
    PluginName,
    Section,
    Weight,
    Whole,
    default,
    key_error,
)


class Movement(Section):
    """How devices move. With a speed alone, they head for random points of the floor."""

    speed: DrawnSpeed | None = None
    pause: Instant | None = None
    waypoints: tuple[tuple[Coordinate, Coordinate], ...] | None = None
    path: File | None = None

    @property
    def moves(self) -> bool:
        return bool(self.speed or self.waypoints or self.path)

    @model_validator(mode="after")
    def _require_one_path(self) -> Self:
        if self.waypoints and self.path:
            raise key_error("path", "Give waypoints or a path, not both.")
        return self


class DeviceHardware(Movement):
    """The keys that `[devices]` and a group have in common."""

    cpu: DrawnCpu | None = None
    kappa: DrawnNumber | None = None
    allocator: PluginName | None = None
    wired: DrawnBitRate | None = None
    height: Height | None = None
    idle_power: DrawnConsumption | None = None
    battery: DrawnEnergy | None = None
    charge_power: DrawnConsumption | None = None

    @model_validator(mode="after")
    def _require_no_cable_in_motion(self) -> Self:
        if self.wired and self.moves:
            raise key_error("wired", "A device on a cable can't move. Remove one of the two.")
        return self


class Devices(DeviceHardware):
    """`[devices]`, which holds for every device that has no values of its own or of its group."""

    kappa: DrawnNumber = default(1e-28)


class Group(DeviceHardware):
    """Devices of one kind. What it leaves out comes from `[devices]` and `[radio]`."""

    count: Annotated[Whole, Field(le=limits.DEVICES)] | None = None
    members: tuple[Name, ...] = ()
    at: Names | None = None
    power: DrawnPower | None = None


class Equipment(Section):
    """`[switches]` and `[access_points]`, and the same keys of a server."""

    idle_power: DrawnConsumption | None = None
    price: Weight | None = None


def _join_names(speedup: object) -> object:
    """Without quotes, TOML reads `inspect.infer = 8` as a table within a table."""
    if not isinstance(speedup, dict):
        return speedup
    joined: dict[object, object] = {}
    for name, own in speedup.items():
        joined |= (
            {f"{name}.{k}": v for k, v in own.items()} if isinstance(own, dict) else {name: own}
        )
    return joined


class Servers(Equipment):
    """`[servers]`, which holds for every server that has no values of its own or of its type."""

    cpu: DrawnCpu | None = None
    cpu_per_task: DrawnFrequency | None = None
    allocator: PluginName | None = None
    radio: bool | None = None
    speedup: Annotated[dict[str, Factor] | Factor | None, BeforeValidator(_join_names)] = None
    busy_power: DrawnConsumption | None = None
    power_curve: Annotated[tuple[Consumption, ...], Field(min_length=2)] | None = None

    @model_validator(mode="after")
    def _require_one_power_model(self) -> Self:
        if self.power_curve and (self.idle_power or self.busy_power):
            message = "It starts at the idle power and ends at the busy one. Remove those two keys."
            raise key_error("power_curve", message)
        return self


class ServerType(Servers):
    """Servers of one kind. What it leaves out comes from `[servers]`."""

    count: Annotated[Whole, Field(le=limits.SERVERS)] | None = None
    at: Names | None = None
    wired: DrawnBitRate | None = None

    @model_validator(mode="after")
    def _require_servers_to_cable(self) -> Self:
        for key in ("at", "wired"):
            if getattr(self, key) and self.count is None:
                raise key_error(key, "It is for the servers that count adds. Add count.")
        return self


class Cloud(Section):
    """`[cloud]`, its CPU and its links to the plant."""

    cpu: DrawnFrequency
    cpu_per_task: DrawnFrequency | None = None
    at: Names | None = None
    rate: DrawnBitRate
    rate_changes_every: Duration | None = None
    latency: DrawnDelay = default("0 s")
    price_per_hour: Weight | None = None
    price_per_gb: Weight | None = None

    @property
    def has_prices(self) -> bool:
        """Whether its use costs anything."""
        return bool(self.price_per_hour or self.price_per_gb)


class Money(Section):
    """`[money]`, which turns prices and energy into a yearly cost."""

    currency: str = ""
    years: Factor = 5.0
    price_per_kwh: Weight = 0.0
