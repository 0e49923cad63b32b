"""The sections that describe machines, radio and links, and how they are shared."""

from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from .._plumbing import limits
from . import units
from .fields import (
    AnyCase,
    Coordinate,
    Decibels,
    DrawnBitRate,
    DrawnDelay,
    DrawnFrequency,
    DrawnGain,
    DrawnNumber,
    DrawnPower,
    DrawnSpeed,
    Duration,
    File,
    Frequency,
    Instant,
    Length,
    Name,
    PluginName,
    Ratio,
    Section,
    Whole,
    converted,
    default,
    key_error,
)


class Movement(Section):
    """With a speed alone, devices head for random points of the floor."""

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


class Devices(Movement):
    cpu: DrawnFrequency
    kappa: DrawnNumber = default(1e-28)


class Group(Movement):
    """Devices of one kind. What it leaves out comes from `[devices]` and `[radio]`."""

    count: Annotated[Whole, Field(le=limits.DEVICES)] | None = None
    members: tuple[Name, ...] = ()
    cpu: DrawnFrequency | None = None
    kappa: DrawnNumber | None = None
    power: DrawnPower | None = None


class Servers(Section):
    cpu: DrawnFrequency
    cpu_per_task: DrawnFrequency | None = None
    allocator: PluginName | None = None


class Cloud(Section):
    cpu: DrawnFrequency
    cpu_per_task: DrawnFrequency | None = None
    rate: DrawnBitRate
    rate_changes_every: Duration | None = None
    latency: DrawnDelay = default("0 s")


class Links(Section):
    rate: DrawnBitRate = default("1 Gbit/s")
    latency: DrawnDelay = default("0 s")
    contention: bool = True


class Sharing(Section):
    mode: Annotated[Literal["dynamic", "reserved"], AnyCase] = "dynamic"
    allocator: PluginName = "equal"


class Noise(NamedTuple):
    """A total in watts, or a density in watts per hertz."""

    amount: float
    is_density: bool

    @classmethod
    def parse(cls, written: object) -> "Noise":
        is_density = "/" in str(written)
        amount = (units.POWER_DENSITY if is_density else units.POWER).parse(written)
        if amount <= 0:
            raise ValueError("It must be more than zero.")
        return cls(amount, is_density)

    def render(self) -> object:
        return (units.POWER_DENSITY if self.is_density else units.POWER).render(self.amount)


PathLoss = Literal["macro", "factory_los", "factory_sl", "factory_dl", "factory_sh", "factory_dh"]
_CHANNEL_KEYS = ("bandwidth", "channel", "path_loss", "shadowing", "gain", "fading")


class Radio(Section):
    rate: DrawnBitRate | None = None
    bandwidth: DrawnFrequency | None = None
    channel: Frequency | None = None
    power: DrawnPower = default("0.2 W")
    noise: Annotated[Noise, converted(Noise.parse, Noise.render)] = default("-174 dBm/Hz")
    path_loss: Annotated[PathLoss, AnyCase] | None = None
    frequency: Frequency = default("3.5 GHz")
    shadowing: Decibels | None = None
    gain: DrawnGain | None = None
    fading: Annotated[Literal["rayleigh", "rician"], AnyCase] | None = None
    rician_k: Ratio = default(5.0)
    reattach_range: Length | None = None

    @model_validator(mode="after")
    def _require_one_model(self) -> Self:
        channel_keys = [key for key in _CHANNEL_KEYS if getattr(self, key)]
        if self.rate and channel_keys:
            raise key_error(
                "rate",
                f"It replaces the channel model. Remove it, or {', '.join(channel_keys)}.",
            )
        if not self.rate and not self.bandwidth:
            raise key_error("bandwidth", "It is missing. Give it, or a fixed radio.rate.")
        if not self.rate and (self.path_loss is None) == (self.gain is None):
            raise key_error("path_loss", "Give exactly one of radio.path_loss and radio.gain.")
        return self
