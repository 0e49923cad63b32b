"""`tasks.extra`: the values of a user's own that a batch's tasks carry."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from .._plumbing.arrays import Array, Columns, read_only
from .._plumbing.errors import InputError

if TYPE_CHECKING:
    from ..world.extras import Batch


class ExtraColumns(Mapping[str, Array]):
    """A read-only array of numbers or of texts for each name, which is made when it is read."""

    def __init__(self, origins: "list[tuple[Batch, int, int]]") -> None:
        self._origins, self._extras = origins, origins[0][0].extras
        self._columns: Columns = {}

    def __getitem__(self, name: str) -> Array:
        if name not in self._columns:
            self._columns[name] = read_only(self._extras.read(name, self._origins))
        return self._columns[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._extras.names)

    def __len__(self) -> int:
        return len(self._extras.names)

    def __repr__(self) -> str:
        return f"<Extra columns: {', '.join(self) or 'none'}>"

    def __reduce__(self) -> tuple[type, tuple[Columns]]:
        """A copy is a dict of all that can be read."""
        columns = {}
        for name in self:
            with suppress(InputError):
                columns[name] = self[name]
        return dict, (columns,)
