"""Reads a plugin's options as a scenario's own values are read."""

from ..scenario import units


def quantity(name: str, value: object, unit: str) -> float:
    """`value` in `unit`, which is an SI unit such as "W". It is a number, or text like "50 mW".

    Raises InputError, with `name` and the remedy, unless it is finite and more than zero.
    """
    return units.amount(name, value, next(own for own in units.PHYSICAL if own.si_unit == unit))
