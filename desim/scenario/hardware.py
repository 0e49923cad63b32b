"""The sections that describe machines, radio and links, and how they are shared."""

from typing import Annotated, Literal, NamedTuple, Self

from pydantic import model_validator

from . import units
from .fields import (
    AnyCase,
    DrawnBitRate,
    DrawnDelay,
    DrawnFrequency,
    DrawnGain,
    DrawnNumber,
    DrawnPower,
    Frequency,
    PluginName,
    Section,
    converted,
    default,
    key_error,
)


class Devices(Section):
    cpu: DrawnFrequency
    kappa: DrawnNumber = default(1e-28)


class Servers(Section):
    cpu: DrawnFrequency
    cpu_per_task: DrawnFrequency | None = None
    allocator: PluginName | None = None


class Cloud(Section):
    cpu: DrawnFrequency
    cpu_per_task: DrawnFrequency | None = None
    rate: DrawnBitRate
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


class Radio(Section):
    rate: DrawnBitRate | None = None
    bandwidth: DrawnFrequency | None = None
    channel: Frequency | None = None
    power: DrawnPower = default("0.2 W")
    noise: Annotated[Noise, converted(Noise.parse, Noise.render)] = default("-174 dBm/Hz")
    path_loss: Annotated[Literal["macro"], AnyCase] | None = None
    gain: DrawnGain | None = None

    @model_validator(mode="after")
    def _require_one_model(self) -> Self:
        channel_keys = sorted(self.model_fields_set - {"rate", "power", "noise"})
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
