"""Reads and writes physical quantities. Inside desim, every value is a float in SI units."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from numbers import Real
from typing import Any

import numpy as np

from .._plumbing.errors import InputError

_POWERS_OF_TEN = {
    **{prefix: 3 * step for step, prefix in enumerate("kMGTPEZY", 1)},
    **{prefix: -3 * step for step, prefix in enumerate("munpfazy", 1)},
    "K": 3,
    "c": -2,
    "\u00b5": -6,
    "\u03bc": -6,
}
_POWERS_OF_TWO = {f"{prefix}i": 10 * step for step, prefix in enumerate("KMGTPE", 1)}
_WRITTEN_PREFIXES = {0: ""} | {_POWERS_OF_TEN[prefix]: prefix for prefix in "TGMkmunpfa"}
_SMALL, _LARGE = ("m", "u", "n", "k"), ("k", "M", "G", "T")


def split_quantity(text: str) -> tuple[float, str] | None:
    """Split text such as "2.5 GHz" into its number and its unit, or else return None."""
    match = re.fullmatch(
        r"([-+]?(?:\d+(?:_\d+)*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*(?:1(?=/))?([^\d.].*)?",
        text.strip(),
    )
    return match and (float(match[1]), (match[2] or "").replace(" ", ""))


@dataclass(frozen=True)
class Dimension:
    """A kind of quantity, such as a time, with the units that it may be written in."""

    name: str
    # The SI unit comes first, and a key of "" allows a bare number.
    units: Mapping[str, float] = field(hash=False)
    example: str
    # What a prefix in the wrong letter case may stand for: "mhz" is MHz, and "MS" is ms.
    likely_prefixes: tuple[str, ...] = _SMALL

    @property
    def si_unit(self) -> str:
        return next(iter(self.units))

    def parse(self, value: object) -> float:
        """The value in SI units. Raises ValueError with the remedy."""
        if isinstance(value, str):
            amount = self._parse_text(value)
        elif isinstance(value, bool) or not isinstance(value, int | float):
            raise ValueError(f"Expected {self.name}, such as {self.example}.")
        elif "" not in self.units:
            raise ValueError(f"The unit is missing. Write {self.name}, such as {self.example}.")
        else:
            amount = float(value)
        if not math.isfinite(amount):
            raise ValueError(f"It must be a finite number, such as {self.example}.")
        return amount

    @lru_cache(1024, typed=True)  # noqa: B019 (dimensions are constants, and each run asks again)
    def render(self, amount: float) -> str | float:
        """The shortest spelling that reads back as exactly `amount`."""
        unit = self.si_unit
        if not unit:
            return amount
        spellings = [f"{amount:.12g} {unit}", f"{amount!r} {unit}"]
        if unit not in ("/s", "dB", "m/s") and not (unit == "s" and amount >= 1):
            spellings.insert(0, _with_prefix(amount, unit))
        if unit.startswith("W") and amount > 0:
            spellings.insert(1, f"{10 * math.log10(amount) + 30:.6g} dBm{unit[1:]}")
        return next(text for text in spellings if self.parse(text) == amount)

    def convert(self, number: Any, unit: str) -> Any:
        """A number of `unit`, or an array of them, in SI units. Raises ValueError."""
        if not (unit := unit.replace(" ", "")) and "" not in self.units:
            raise ValueError(f"The unit is missing. Write {self.name}, such as {self.example}.")
        if unit not in self._scales and unit not in self._levels:
            unit = self._respell(unit)
        if unit in self._levels:
            # Python's own power of a float is the same on every machine, and NumPy's is not.
            exponent = np.minimum((number + self._levels[unit]) / 10, 300)
            return np.vectorize(math.pow, otypes=[float])(10, exponent)
        times, over = self._scales[unit]
        return number * times / over

    @lru_cache(1024)  # noqa: B019 (each point of a sweep has much the same values)
    def _parse_text(self, text: str) -> float:
        if "," in text:
            raise ValueError("A comma is ambiguous. Use a decimal point and no other separator.")
        if (quantity := split_quantity(text)) is None:
            raise ValueError(f"Expected {self.name}, such as {self.example}.")
        return float(self.convert(*quantity))

    @cached_property
    def _scales(self) -> dict[str, tuple[float, float]]:
        """Each valid spelling, as a fraction: dividing by 1000 rounds correctly, unlike 0.001."""
        scales: dict[str, tuple[float, float]] = {}
        for unit, size in self.units.items():
            # There are no millibits, and "5 m/s" is no rate of events.
            counts = unit.startswith(("b", "B", "cycle", "/"))
            for prefix, power in _POWERS_OF_TEN.items() if unit else ():
                if power > 0 or not counts:
                    scales[prefix + unit] = size * 10.0 ** max(power, 0), 10.0 ** max(-power, 0)
            for prefix, power in _POWERS_OF_TWO.items() if counts else ():
                scales[prefix + unit] = size * 2.0**power, 1
        return scales | {unit: (size, 1) for unit, size in self.units.items()}

    @cached_property
    def _levels(self) -> dict[str, float]:
        return {name: shift for name, (unit, shift) in _DECIBELS.items() if unit in self.units}

    def _respell(self, unit: str) -> str:
        """Restore the letter case of an invalid spelling like "ghz", if one reading is sane."""
        prefixes = ("", *self.likely_prefixes, *_POWERS_OF_TWO)
        likely = self._scales.keys() & {
            prefix + base
            for prefix in prefixes
            for base in self.units
            if not (prefix and base.startswith("/"))  # "m/s" is a speed, and no misspelt "M/s"
        }
        readings = sorted(n for n in (*likely, *self._levels) if n.casefold() == unit.casefold())
        if unit.endswith("bps"):  # nobody writes "mbps" for bytes
            readings = [name for name in readings if name.endswith("bps")]
        if not readings:
            raise ValueError(f"{unit} doesn't measure {self.name}. Write it like {self.example}.")
        if len(readings) > 1:
            raise ValueError(f"{unit} is ambiguous. Write {' or '.join(readings)}.")
        return readings[0]


def number(what: str, value: object, dimension: Dimension) -> float:
    """Read a value that a program gives, as a number in SI units or as text with a unit.

    Raises InputError about `what` unless it is finite.
    """
    try:
        found = float(value) if isinstance(value, Real) else dimension.parse(value)
    except ValueError as error:
        raise InputError(f"{what} is {value!r}. {error}") from None
    if not math.isfinite(found):
        raise InputError(f"{what} is {value!r}. It must be a finite number.")
    return found


def amount(what: str, value: object, dimension: Dimension, positive: bool = True) -> float:
    """Read a value as `number` does, and refuse one below 0, or if `positive` also 0 itself."""
    found = number(what, value, dimension)
    if found < 0 or (positive and not found):
        raise InputError(
            f"{what} is {value!r}. It must be {'more than' if positive else 'at least'} 0."
        )
    return found


def _with_prefix(amount: float, unit: str) -> str:
    digits, exponent = f"{amount:.6e}".split("e")
    power = int(exponent) // 3 * 3
    mantissa = f"{float(digits) * 10 ** (int(exponent) - power):.7g}"
    if power not in _WRITTEN_PREFIXES:
        return f"{mantissa}e{power} {unit}"
    return f"{mantissa} {_WRITTEN_PREFIXES[power]}{unit}"


_DECIBELS = {"dBm": ("W", -30), "dBW": ("W", 0), "dBm/Hz": ("W/Hz", -30), "dB": ("", 0)}
_BITS = {"bit": 1, "bits": 1, "b": 1, "B": 8, "byte": 8, "bytes": 8}
_SECONDS = {"s": 1, "sec": 1, "min": 60, "h": 3600, "d": 86400}

TIME = Dimension("a time", _SECONDS, '"0.5 s"')
LENGTH = Dimension("a length", {"m": 1}, '"250 m"')
SPEED = Dimension("a speed", {"m/s": 1, "km/h": 1 / 3.6}, '"1.5 m/s"')
FREQUENCY = Dimension("a frequency", {"Hz": 1}, '"2.5 GHz"', _LARGE)
SIZE = Dimension("a data size", _BITS, '"8 Mbit"', _LARGE)
BIT_RATE = Dimension(
    "a bit rate",
    {f"{unit}/s": bits for unit, bits in _BITS.items()} | {"bps": 1, "Bps": 8},
    '"150 Mbit/s"',
    _LARGE,
)
EVENT_RATE = Dimension(
    "a rate",
    {f"/{unit}": 1 / seconds for unit, seconds in _SECONDS.items()} | {"Hz": 1},
    '"4 /s"',
    _SMALL + _LARGE,
)
POWER = Dimension("a power", {"W": 1}, '"0.5 W" or "30 dBm"')
POWER_DENSITY = Dimension("a power density", {"W/Hz": 1}, '"-174 dBm/Hz"')
ENERGY = Dimension("an energy", {"J": 1, "Wh": 3600}, '"1500 J" or "40 Wh"', _SMALL + _LARGE)
ENERGY_PER_BIT = Dimension("an energy for each bit", {"J/bit": 1, "J/B": 1 / 8}, '"5 nJ/bit"')
DECIBELS = Dimension("a level", {"dB": 1}, '"6 dB"')
CYCLES = Dimension("a number of cycles", {"": 1, "cycle": 1, "cycles": 1}, "1e9", _LARGE)
NUMBER = Dimension("a number", {"": 1}, "2.5")

PHYSICAL = (
    *(TIME, LENGTH, SPEED, FREQUENCY, SIZE, BIT_RATE, EVENT_RATE),
    *(POWER, ENERGY, ENERGY_PER_BIT, DECIBELS),
)
