"""Reads a plugin's options as a scenario's own values are read."""

from ..scenario import units


def quantity(name: str, value: object, unit: str) -> float:
    """Return `value` in `unit`, which is an SI unit such as "W".

    The value is a number, or text such as "50 mW". Unless it is finite and more than zero, this
    raises InputError with `name` and the remedy.
    """
    return units.amount(name, value, next(own for own in units.PHYSICAL if own.si_unit == unit))
