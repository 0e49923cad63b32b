"""Reads one column of hardware, or decides that its name means something else in this file."""

from contextlib import suppress
from dataclasses import replace

from ..._plumbing.errors import InputError, warn
from ...scenario.columns import Column
from ..attributes import Hardware, amount_of, yes_or_no
from .table import Table

# Inventories use these words for other things too, such as a battery's model or its percentage.
DOUBTFUL = (
    *("price", "battery", "wired", "idle_power", "busy_power", "charge_power", "antenna_height"),
    *("access_delay", "downlink_bandwidth", "downlink_power"),
)
_CURRENCY = r"([$€£¥₹]|\b[A-Z]{3}\b)"


def amounts(table: Table, column: Column, hardware: Hardware, *, mapped: bool) -> list[float]:
    """Return each row's value in SI units, or NaN where a cell is empty.

    If the column was not `mapped` and seems to mean something else, warn and return nothing.
    """
    key, name = f"columns.{hardware.key}", table.require(column)
    try:
        values = _tidied(table, column, hardware).quantities(
            column, hardware.dimension, key, optional=True
        )
        table.refuse(hardware.out_of_bounds(values), name, hardware.bound)
    except InputError as error:
        problem = f"{error} To ignore it, set {key} = false."
        if mapped or hardware.key not in DOUBTFUL or _has_an_amount(table, column, hardware):
            raise InputError(problem) from None
        table.used.discard(name)
        warn(f"{name!r} is unused. {problem}")
        return []
    found: list[float] = values.tolist()
    return found


def answers(table: Table, name: str, *, mapped: bool) -> list[bool | None]:
    """Read the column `radio` as true, false or None for each row.

    In a list of masts it names a standard instead. Unless it was `mapped`, it then stays unused.
    """
    texts = table.texts(name, optional=True)
    meanings: dict[str, bool] = {}
    for text in texts.unique():
        with suppress(ValueError):
            meanings[text] = yes_or_no(text)
    if meanings or mapped:
        wrong = ~texts.isin([*meanings, ""]).to_numpy(bool)
        problem = "Expected true or false. To ignore it, set columns.radio = false."
        table.refuse(wrong, name, problem)
    else:
        table.used.discard(name)
    return [meanings.get(text) for text in texts]


def currency(table: Table, column: Column) -> str | None:
    """Return the currency that a column of prices names, if it names exactly one."""
    named = table.texts(table.require(column), optional=True).str.extract(_CURRENCY, expand=False)
    return str(named.dropna().iloc[0]) if named.nunique() == 1 else None


def _tidied(table: Table, column: Column, hardware: Hardware) -> Table:
    """Return the table with a unit added to each bare 0, or with the prices' currency removed."""
    unit, name = hardware.dimension.si_unit, table.require(column)
    texts = tidy = table.texts(name, optional=True)
    if hardware.key == "price":
        if currency(table, column):
            tidy = texts.str.replace(_CURRENCY, "", regex=True).str.strip()
    elif unit and hardware.may_be_zero and not (column.unit or column.scale):
        tidy = texts.mask(texts.str.fullmatch(r"0(?:[.,]0+)?"), f"0 {unit}")
    if tidy.equals(texts):
        return table
    cells = list(table.cells)
    cells[table.header.index(name)] = tidy
    return replace(table, cells=cells)


def _has_an_amount(table: Table, column: Column, hardware: Hardware) -> bool:
    name = hardware.attribute if column.scale else hardware.key
    for text in table.texts(table.require(column), optional=True).unique():
        with suppress(ValueError):
            if amount_of(hardware, name, text.replace(",", ".")):
                return True
    return False
