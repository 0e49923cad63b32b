"""The sections that describe the radio and the links, and how resources are shared."""

from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BeforeValidator, model_validator

from . import units
from .fields import (
    AnyCase,
    BitRate,
    Decibels,
    DrawnBitRate,
    DrawnDelay,
    DrawnFrequency,
    DrawnGain,
    DrawnPower,
    EnergyPerBit,
    Frequency,
    Height,
    Length,
    PluginName,
    Ratio,
    Section,
    converted,
    default,
    key_error,
)


class Links(Section):
    """`[links]`, which holds for every link that has no values of its own."""

    rate: DrawnBitRate = default("1 Gbit/s")
    latency: DrawnDelay = default("0 s")
    contention: bool = True
    routing: Annotated[Literal["fastest", "hops"], AnyCase] = "fastest"
    energy_per_bit: EnergyPerBit | None = None


class Sharing(Section):
    """`[sharing]`, which says how the tasks on a CPU or in a cell divide it."""

    mode: Annotated[Literal["dynamic", "reserved"], AnyCase] = "dynamic"
    allocator: PluginName = "equal"


class Noise(NamedTuple):
    """The radio's noise, which is a total in watts or a density in watts per hertz."""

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
_CHANNEL_KEYS = (
    *("bandwidth", "channel", "path_loss", "shadowing", "gain", "fading"),
    *("downlink_bandwidth", "downlink_power"),
)
_OneOrAny = BeforeValidator(lambda written: 1 if written == "1" else written)


class Radio(Section):
    """`[radio]`, which gives either a fixed `rate` or a model of the channel."""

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
    transfers_per_device: Annotated[Literal[1, "any"], AnyCase, _OneOrAny] = 1
    max_rate: BitRate | None = None
    access_delay: DrawnDelay | None = None
    antenna_height: Height | None = None
    line_of_sight: Annotated[Literal["drawn", "never"], AnyCase] | None = None
    downlink_bandwidth: DrawnFrequency | None = None
    downlink_power: DrawnPower | None = None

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
        if self.antenna_height is not None and not self.path_loss:
            raise key_error("antenna_height", "Only radio.path_loss has a use for it. Remove it.")
        return self
