"""The field types that scenario sections, and topology plugins, are declared with."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetPydanticSchema,
    ValidationInfo,
    model_validator,
)
from pydantic_core import PydanticCustomError, core_schema

from .._plumbing import plugins
from .._plumbing.errors import suggestion
from . import units
from .distributions import Distribution


class Section(BaseModel):
    """One table of a scenario file. Its keys may be in any letter case, but must be known."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _require_known_keys(cls, table: object) -> object:
        if not isinstance(table, dict):
            return table
        known: dict[str, object] = {}
        for key, value in table.items():
            name = str(key).strip().casefold()
            if name in known:
                raise key_error(key, "This key is given twice. Keep one.")
            if name not in cls.model_fields and cls.model_config["extra"] == "forbid":
                raise key_error(key, f"Unknown key. {suggestion(name, cls.model_fields)}")
            known[name] = value.item() if isinstance(value, np.generic) else value
        return {name: value for name, value in known.items() if value is not None}


def key_error(key: str, message: str) -> PydanticCustomError:
    """Return the error that a pydantic validator raises about one `key` of its table.

    The user then sees the file, the key's full name and its value before `message`.
    """
    return PydanticCustomError("key", "{message}", {"key": key, "message": message})


def default(written: object) -> Any:
    """Return a field's default, written as in a file, such as `default("50 m")`.

    It is checked and converted like a value that the user gave.
    """
    return Field(default_factory=lambda: written)


def as_in_a_file(value: object) -> object:
    """Return a value with plain numbers and lists in place of NumPy's types, tuples and sets."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, dict):
        return {key: as_in_a_file(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        in_order = value if isinstance(value, list | tuple) else sorted(value, key=str)
        return list(map(as_in_a_file, in_order))
    return value


def converted(parse: Any, render: Any) -> GetPydanticSchema:
    """Return the annotation of a field that `parse` reads, and that `render` writes back."""
    schema = core_schema.no_info_plain_validator_function(
        parse, serialization=core_schema.plain_serializer_function_ser_schema(render)
    )
    return GetPydanticSchema(lambda _type, _handler: schema)


def fixed(dimension: units.Dimension, *, positive: bool = True) -> GetPydanticSchema:
    """Return the annotation of a field that holds one quantity, as a float in SI units."""

    def parse(written: object) -> float:
        if isinstance(written, list | dict):
            raise ValueError(f"This takes one value, such as {dimension.example}.")
        return Distribution.parse(written, dimension, positive=positive).values[0]

    return converted(parse, dimension.render)


def drawn(dimension: units.Dimension, *, positive: bool = True) -> GetPydanticSchema:
    """Return the annotation of a field that holds a quantity or a distribution of it."""
    return converted(
        lambda written: Distribution.parse(written, dimension, positive=positive),
        lambda distribution: distribution.render(dimension),
    )


def _beside_scenario(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return (folder / path.expanduser()).absolute()


def _plugin_beside_scenario(spec: str, info: ValidationInfo) -> str:
    if (file := plugins.source_file(spec)) is None:
        return spec if ":" in spec else spec.strip().casefold()
    return f"{_beside_scenario(file, info)}:{spec.rpartition(':')[2]}"


def _refuse_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("Expected a number.")
    return value


AnyCase = BeforeValidator(lambda word: word.strip().casefold() if isinstance(word, str) else word)
OneOrMore = BeforeValidator(lambda written: [written] if isinstance(written, str) else written)
Name = Annotated[str, BeforeValidator(lambda name: str(name) if type(name) is int else name)]
Names = Annotated[tuple[Name, ...], OneOrMore, Field(min_length=1)]
File = Annotated[Path, AfterValidator(_beside_scenario)]
PluginName = Annotated[str, AfterValidator(_plugin_beside_scenario)]
Whole = Annotated[int, BeforeValidator(_refuse_boolean), Field(ge=0)]
Count = Annotated[int, BeforeValidator(_refuse_boolean), Field(ge=1)]
Factor = Annotated[float, BeforeValidator(_refuse_boolean), Field(gt=0)]
Weight = Annotated[float, BeforeValidator(_refuse_boolean), Field(ge=0)]
Fraction = Annotated[float, BeforeValidator(_refuse_boolean), Field(ge=0, le=1)]

Duration = Annotated[float, fixed(units.TIME)]
Instant = Annotated[float, fixed(units.TIME, positive=False)]
Length = Annotated[float, fixed(units.LENGTH)]
Coordinate = Annotated[float, converted(units.LENGTH.parse, units.LENGTH.render)]
Decibels = Annotated[float, fixed(units.DECIBELS, positive=False)]
Ratio = Annotated[float, fixed(units.NUMBER, positive=False)]
Frequency = Annotated[float, fixed(units.FREQUENCY)]
Energy = Annotated[float, fixed(units.ENERGY)]
EnergyPerBit = Annotated[float, fixed(units.ENERGY_PER_BIT, positive=False)]
BitRate = Annotated[float, fixed(units.BIT_RATE)]
Height = Annotated[float, fixed(units.LENGTH, positive=False)]
Consumption = Annotated[float, fixed(units.POWER, positive=False)]

DrawnDuration = Annotated[Distribution, drawn(units.TIME)]
DrawnDelay = Annotated[Distribution, drawn(units.TIME, positive=False)]
DrawnFrequency = Annotated[Distribution, drawn(units.FREQUENCY)]
DrawnCpu = Annotated[Distribution, drawn(units.FREQUENCY, positive=False)]
DrawnBitRate = Annotated[Distribution, drawn(units.BIT_RATE)]
DrawnEventRate = Annotated[Distribution, drawn(units.EVENT_RATE, positive=False)]
DrawnPower = Annotated[Distribution, drawn(units.POWER)]
DrawnConsumption = Annotated[Distribution, drawn(units.POWER, positive=False)]
DrawnEnergy = Annotated[Distribution, drawn(units.ENERGY)]
DrawnSpeed = Annotated[Distribution, drawn(units.SPEED)]
DrawnSize = Annotated[Distribution, drawn(units.SIZE, positive=False)]
DrawnCycles = Annotated[Distribution, drawn(units.CYCLES, positive=False)]
DrawnNumber = Annotated[Distribution, drawn(units.NUMBER, positive=False)]
DrawnGain = Annotated[Distribution, drawn(units.NUMBER)]
