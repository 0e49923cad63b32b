"""Reads and writes physical quantities. Inside desim, every value is a float in SI units."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from quantiphy import InvalidNumber, Quantity


def split_quantity(text: str) -> tuple[float, str] | None:
    """A number and the unit after it, if `text` is that."""
    match = re.fullmatch(
        r"([-+]?(?:\d+(?:_\d+)*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*(?:1(?=/))?([^\d.].*)?",
        text.strip(),
    )
    return match and (float(match[1]), (match[2] or "").replace(" ", ""))


@dataclass(frozen=True)
class Dimension:
    name: str
    # The SI unit comes first, and a key of "" allows a bare number.
    units: Mapping[str, float] = field(hash=False)
    example: str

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
        unit = next(iter(self.units))
        if not unit:
            return amount
        spellings = [f"{amount:.12g} {unit}", f"{amount!r} {unit}"]
        if unit not in ("/s", "dB", "m/s") and not (unit == "s" and amount >= 1):
            spellings.insert(0, Quantity(amount, unit).render(prec=6))
        if unit.startswith("W") and amount > 0:
            spellings.insert(1, f"{10 * math.log10(amount) + 30:.6g} dBm{unit[1:]}")
        return next(text for text in spellings if self.parse(text) == amount)

    def _parse_text(self, text: str) -> float:
        if "," in text:
            raise ValueError("A comma is ambiguous. Use a decimal point and no other separator.")
        if (quantity := split_quantity(text)) is None:
            raise ValueError(f"Expected {self.name}, such as {self.example}.")
        number, unit = quantity[0], self._respell(quantity[1])
        if not unit:
            return self.parse(number)
        # The whole unit comes first: quantiphy would take the m of "250 m" for milli.
        if unit in self.units:
            return number * self.units[unit]
        if unit in _DECIBELS and _DECIBELS[unit][0] in self.units:
            return float(10 ** min((number + _DECIBELS[unit][1]) / 10, 300))
        try:
            prefixed = Quantity(f"1 {unit}", binary=True)
        except InvalidNumber:
            prefixed = Quantity(1)
        if not prefixed.units or prefixed.units not in self.units:
            raise ValueError(f"{unit} doesn't measure {self.name}. Write it like {self.example}.")
        # Dividing by 1000 rounds correctly, and multiplying by 0.001 doesn't.
        scale = float(prefixed) * self.units[prefixed.units]
        return number * scale if scale >= 1 else number / round(1 / scale)

    def _respell(self, unit: str) -> str:
        """Restore the letter case of a unit typed like "ghz", where only one reading is sane."""
        prefixes = ["", "m", "u", "k"] if next(iter(self.units)) in ("s", "m", "W") else "kMGT"
        known = [*self.units, *_DECIBELS, *(p + base for p in prefixes for base in self.units)]
        readings = sorted({name for name in known if name.casefold() == unit.casefold()})
        if unit in readings or not readings:
            return unit
        if len(readings) > 1:
            raise ValueError(f"{unit} is ambiguous. Write {' or '.join(readings)}.")
        return readings[0]


_DECIBELS = {"dBm": ("W", -30), "dBW": ("W", 0), "dBm/Hz": ("W/Hz", -30), "dB": ("", 0)}
_BITS = {"bit": 1, "bits": 1, "b": 1, "B": 8, "byte": 8, "bytes": 8}
_SECONDS = {"s": 1, "sec": 1, "min": 60, "h": 3600, "d": 86400}

TIME = Dimension("a time", _SECONDS, '"0.5 s"')
LENGTH = Dimension("a length", {"m": 1}, '"250 m"')
SPEED = Dimension("a speed", {"m/s": 1, "km/h": 1 / 3.6}, '"1.5 m/s"')
FREQUENCY = Dimension("a frequency", {"Hz": 1}, '"2.5 GHz"')
SIZE = Dimension("a data size", _BITS, '"8 Mbit"')
BIT_RATE = Dimension(
    "a bit rate", {f"{unit}/s": bits for unit, bits in _BITS.items()} | {"bps": 1}, '"150 Mbit/s"'
)
EVENT_RATE = Dimension(
    "a rate", {f"/{unit}": 1 / seconds for unit, seconds in _SECONDS.items()} | {"Hz": 1}, '"4 /s"'
)
POWER = Dimension("a power", {"W": 1}, '"0.5 W" or "30 dBm"')
POWER_DENSITY = Dimension("a power density", {"W/Hz": 1}, '"-174 dBm/Hz"')
ENERGY = Dimension("an energy", {"J": 1}, '"1500 J"')
DECIBELS = Dimension("a level", {"dB": 1}, '"6 dB"')
CYCLES = Dimension("a number of cycles", {"": 1, "cycle": 1, "cycles": 1}, "1e9")
NUMBER = Dimension("a number", {"": 1}, "2.5")

PHYSICAL = (TIME, LENGTH, SPEED, FREQUENCY, SIZE, BIT_RATE, EVENT_RATE, POWER, ENERGY, DECIBELS)
