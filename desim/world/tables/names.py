"""Reads the nodes and links in a table, under desim's names for columns or a file's own."""

from collections.abc import Collection
from typing import Literal, Self

import numpy as np

from ..._plumbing.arrays import Array, Floats
from ..._plumbing.errors import InputError, warn
from ...scenario import units
from ...scenario.columns import Column, Heading, Mapped
from ...scenario.fields import Section
from ..attributes import HARDWARE, KINDS, Attributes, Hardware, kind_named
from ..positions import Origin
from . import totals
from .hardware import DOUBTFUL, amounts, answers, currency
from .table import Table
from .text import plain

_AXES = {
    "x": ("x_m", "x"),
    "y": ("y_m", "y"),
    "latitude": ("latitude", "lat"),
    "longitude": ("longitude", "lon", "long", "lng"),
}
_WORDS = {"label": ("label",), "home": ("home", "server", "server_id"), "group": ("group",)}
# How other names for a quantity start, if they leave little doubt that it is meant.
_HINTS = {
    "cpu_per_task": ("cpupertask",),
    "cpu": ("cpu",),
    "bandwidth": ("bandwidth",),
    "cloud_rate": ("cloudrate",),
    "cloud_latency": ("cloudlatency",),
    "radio_rate": ("radiorate",),
    "rate": ("rate", "speed", "bandwidth", "capacity"),
    "latency": ("latency",),
    **{key: (plain(key),) for key in DOUBTFUL},
}


class ColumnNames(Section):
    """A field like `[topology.columns]`, which maps desim's keys to a file's own columns.

    Each key holds a column's name, its position, or a table with a `unit` or a `scale` too. `false`
    ignores a column that the file has. A key that is left out goes by its usual names.
    """

    id: Heading | None = None
    source: Heading | None = None
    target: Heading | None = None
    kind: Heading | Literal[False] | None = None
    home: Heading | Literal[False] | None = None
    group: Heading | Literal[False] | None = None
    type: Heading | Literal[False] | None = None
    radio: Heading | Literal[False] | None = None
    x: Column | None = None
    y: Column | None = None
    latitude: Heading | None = None
    longitude: Heading | None = None
    cpu: Mapped = None
    cpu_per_task: Mapped = None
    bandwidth: Mapped = None
    channel: Mapped = None
    downlink_bandwidth: Mapped = None
    downlink_power: Mapped = None
    access_delay: Mapped = None
    antenna_height: Mapped = None
    cloud_rate: Mapped = None
    cloud_latency: Mapped = None
    price: Mapped = None
    idle_power: Mapped = None
    busy_power: Mapped = None
    kappa: Mapped = None
    power: Mapped = None
    radio_rate: Mapped = None
    gain: Mapped = None
    wired: Mapped = None
    battery: Mapped = None
    charge_power: Mapped = None
    rate: Mapped = None
    latency: Mapped = None

    @property
    def coordinates(self) -> list[str | Heading]:
        """The landmarks by which `read_table` knows a table of positions."""
        return [name for key, usual in _AXES.items() for name in self.either(key, *usual)]

    def either(self, key: str, *usual: str) -> list[str | Heading]:
        """Return the names to look for `key` under: its mapping, and then its `usual` ones."""
        mapping = getattr(self, key, None)
        return [] if mapping is False else [mapping, *usual] if mapping else list(usual)

    def without_positions(self) -> Self:
        """Return a copy without the mappings by position, for a file that has a header."""
        return self.model_copy(update={key: None for key, own in self if own and own.position})

    def require_used(self, tables: Collection[Table]) -> None:
        """Raise InputError for a mapping whose column was not read from any of `tables`."""
        for key, mapping in self:
            if mapping and not any(table.find(mapping) in table.used for table in tables):
                files = " or ".join(dict.fromkeys(table.path.name for table in tables))
                if any(table.find(mapping) for table in tables):
                    problem = f"but nothing in {files} takes a {key} from there. Remove it."
                else:
                    present = (column for table in tables for column in table.header if column)
                    problem = f"which {files} doesn't have. Use one of: {', '.join(present)}."
                raise InputError(f"columns.{key} names {mapping.label}, {problem}")

    def kinds(self, table: Table) -> list[str]:
        """Return the kind of each row's node as desim spells it, or "" where it has none."""
        if (column := table.find(*self.either("kind", "kind"))) is None:
            return [""] * len(table)
        texts = table.texts(column, optional=True)
        spelt = {text: kind_named(text) for text in texts.unique()}
        return [spelt[text] for text in texts]

    def attributes(self, table: Table, kinds: list[str]) -> list[Attributes]:
        """Return each row's attributes for a graph, with its hardware in SI units.

        `kinds` has each row's kind of node, or "link". Raises InputError for a value that can't be
        read, and for a column that seems to hold a CPU, a rate or the like but isn't mapped.
        """
        rows: list[Attributes] = [{} for _ in kinds]
        for key in _WORDS if "device" in kinds else ["label"]:
            if name := table.find(*self.either(key, *_WORDS[key])):
                for row, text in zip(rows, table.texts(name, optional=True), strict=True):
                    row |= {key: text} if text else {}
        owners = set(kinds)
        if not owners <= {"device", "link"}:
            self._add_types_and_radios(table, rows)
        present = [hardware for hardware in HARDWARE if not owners.isdisjoint(hardware.owners)]
        lacking = []
        for hardware in present:
            if not (columns := self._columns_of(hardware, table)):
                lacking.append(hardware.key)
            for column in reversed(columns):
                mapped = column is getattr(self, hardware.key)
                values = amounts(table, column, hardware, mapped=mapped)
                named = hardware.key == "price" and currency(table, column)
                unit = {"currency": named} if named else {}
                for row, value in zip(rows, values, strict=False):
                    row |= {} if np.isnan(value) else {hardware.attribute: value} | unit
        self._require_mapped(table, lacking)
        return rows

    def positions(self, table: Table, *, optional: bool = False) -> tuple[Array, bool]:
        """Return each row's position as x + iy, and whether those are degrees rather than metres.

        A missing position is refused or, if `optional`, is NaN.
        """
        in_degrees = not (self.x and table.find(self.x)) and any(
            table.find(*self.either(key, *_AXES[key])) for key in ("latitude", "longitude")
        )
        axes = ("longitude", "latitude") if in_degrees else ("x", "y")
        if optional and not all(table.find(*self.either(key, *_AXES[key])) for key in axes):
            return np.full(len(table), complex(np.nan)), False
        x, y = (self._axis(table, key, optional) for key in axes)
        if not optional and totals.ends_in_sums([x, y]):
            column = table.require(*self.either(axes[0], *_AXES[axes[0]]))
            table.refuse(np.arange(len(x)) == len(x) - 1, column, totals.PROBLEM)
        return x + 1j * y, in_degrees

    def positions_near(self, table: Table, origin: Origin | None) -> Array:
        """Return each row's position in metres, on the map whose origin is `origin`.

        That is None for a map in metres. Raises InputError if only one of the two is in degrees.
        """
        points, in_degrees = self.positions(table)
        if in_degrees != (origin is not None):
            theirs, ours = ("degrees", "metres") if in_degrees else ("metres", "degrees")
            raise InputError(
                f"{table.path} is in {theirs} and the servers in {ours}. Use one for both."
            )
        return origin.project(points) if origin else points

    def _axis(self, table: Table, key: str, optional: bool) -> Floats:
        name = table.require(*self.either(key, *_AXES[key]))
        if key in ("x", "y"):
            mapping = getattr(self, key)
            column = mapping if mapping and table.find(mapping) else Column(name=name, scale=1)
            return table.quantities(column, units.LENGTH, f"columns.{key}", optional=optional)
        degrees, limit = table.numbers(name, optional=optional), 90 if key == "latitude" else 180
        table.refuse(abs(degrees) > limit, name, f"It must be within ±{limit} degrees.")
        return degrees

    def _add_types_and_radios(self, table: Table, rows: list[Attributes]) -> None:
        if name := self._column_named("type", table):
            if not (self.type or self.kind is False or table.find(*self.either("kind", "kind"))):
                _warn_of_kinds_as_types(table, name)
            for row, text in zip(rows, table.texts(name, optional=True), strict=True):
                row |= {"type": text} if text else {}
        if name := self._column_named("radio", table):
            mapped = bool(self.radio and table.find(self.radio))
            for row, answer in zip(rows, answers(table, name, mapped=mapped), strict=True):
                row |= {} if answer is None else {"radio": answer}

    def _column_named(self, key: str, table: Table) -> str | None:
        """The one that `key` is mapped to, or that has its name and is mapped to nothing else."""
        if (mapping := getattr(self, key)) and (name := table.find(mapping)):
            return name
        name = None if mapping is False else table.find(key)
        return None if name in self._taken(table) else name

    def _taken(self, table: Table) -> set[str | None]:
        return {table.find(own) for _, own in self if own}

    def _columns_of(self, hardware: Hardware, table: Table) -> list[Column]:
        """Where a row's value may be, the first place first."""
        mapping = getattr(self, hardware.key)
        if mapping is False:
            return []
        if mapping and table.find(mapping):
            return [mapping]
        taken = self._taken(table)
        scales = dict.fromkeys(hardware.si_names, 1) | dict.fromkeys(hardware.names)
        found = ((table.find(name), scales[name]) for name in (*hardware.names, *hardware.si_names))
        return [
            Column(name=name, scale=scale) for name, scale in found if name and name not in taken
        ]

    def _require_mapped(self, table: Table, lacking: Collection[str]) -> None:
        """Refuse to fall back on a default while the file seems to hold that quantity."""
        ignored = {plain(key) for key, own in self if own is False}
        for column in table.header:
            if column in table.used or plain(column).startswith(tuple(ignored)):
                continue
            # The longest hint decides, so that "CPU per task (GHz)" isn't taken for the CPU.
            alike = [key for key, hints in _HINTS.items() if plain(column).startswith(hints)]
            key = next((key for key in alike if key in lacking or key == "cpu_per_task"), None)
            if key and key in lacking and getattr(self, key) is None:
                message = (
                    f"{table.path} has {column!r}, which desim doesn't know. To use it, map it as "
                    f"columns.{key}, with its unit. To ignore it, set that to false."
                )
                if key not in DOUBTFUL:
                    raise InputError(message)
                warn(message)


def _warn_of_kinds_as_types(table: Table, column: str) -> None:
    """A file that calls its nodes' kinds `type` would be a plant of servers alone."""
    words = {kind_named(text) for text in table.texts(column, optional=True).unique()}
    if words <= {"", *KINDS} and words - {"", "server"}:
        warn(
            f"Every node in {table.path.name} is read as a server, but {column!r} seems to hold "
            f'their kinds. Set columns.kind = "{column}", or else columns.type = false.'
        )
