"""Gives each node or link a value: its own, or else its type's or group's, or the scenario's."""

from collections.abc import Collection, Mapping
from itertools import chain
from typing import Any

import numpy as np

from .._plumbing.arrays import Floats
from ..scenario.distributions import Distribution
from .attributes import Attributes
from .layout import Layout
from .streams import Streams

Setting = Distribution | float | None


class Equipment:
    """Settles the hardware of some nodes or links, which are its `owners`.

    `tables` are the scenario's types or groups, by keys such as "groups.camera". An owner's
    attribute `word` names the one that it is in.
    """

    def __init__(
        self,
        owners: Collection[Attributes],
        layout: Layout,
        streams: Streams,
        word: str = "",
        tables: Mapping[str, Any] = {},
    ) -> None:
        self._owners, self._layout, self._streams = list(owners), layout, streams
        self.stated = set(chain.from_iterable(owners))  # the attributes that any of them has
        self._tables = {
            key: (table, [row for row, owner in enumerate(owners) if owner.get(word) == name])
            for key, table in tables.items()
            for name in [key.partition(".")[2]]
        }

    def values(
        self, attribute: str, key: str, setting: Setting, otherwise: Floats | float = np.nan
    ) -> Floats:
        """Return each owner's own `attribute`, or else the value from its table or the scenario.

        `setting` is the value of the scenario's `key`, and a distribution is drawn for each owner.
        An owner that gets no value from any of these has `otherwise`.
        """
        values = self._draw(key, otherwise if setting is None else setting, len(self._owners))
        given = []
        for where, (table, rows) in self._tables.items():
            name = key.rpartition(".")[2]
            if (own := getattr(table, name, None)) is not None:
                values[rows] = self._draw(f"{where}.{name}", own, len(rows))
                given += rows
        if attribute in self.stated:
            stated = np.array([owner.get(attribute, np.nan) for owner in self._owners], dtype=float)
            values = np.where(np.isnan(stated), values, stated)
            source = "the default" if setting is None else key
            missing = np.count_nonzero(np.delete(np.isnan(stated), given))
            self._layout.note(
                int(missing), f"Nodes or links that state no {attribute}, and take {source}"
            )
        return values

    def kept(
        self, attribute: str, key: str, setting: Setting, otherwise: Floats | float = np.nan
    ) -> Floats:
        """Return the `values`, and store them in the owners for the plant's graph to show."""
        values = self.values(attribute, key, setting, otherwise)
        for owner, value in zip(self._owners, values.tolist(), strict=True):
            owner[attribute] = value
        return values

    def choices(self, name: str, usual: Any) -> list[Any]:
        """Return each owner's table's value for a key that is no quantity, or else `usual`."""
        chosen = [usual] * len(self._owners)
        for table, rows in self._tables.values():
            if (own := getattr(table, name)) is not None:
                for row in rows:
                    chosen[row] = own
        return chosen

    def _draw(self, key: str, setting: Distribution | Floats | float, count: int) -> Floats:
        if isinstance(setting, Distribution):
            return self._streams.draw(key, setting, count)
        return np.full(count, setting, dtype=float)
