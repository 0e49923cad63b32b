"""A column of text that is worked out only when it is first read."""

from collections.abc import Callable, Sequence
from inspect import isfunction
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray, take

from .._plumbing.arrays import Ints
from .codes import NONE

_TEXT = pd.StringDtype()


class DeferredText(ExtensionArray):
    """Stands in for pandas' own array of the `texts` of some `keys`. A key without one is missing.

    Selecting, sorting and joining rows by other columns don't read it.
    """

    def __init__(self, keys: Ints, texts: Callable[[], pd.Series]) -> None:
        self._keys = keys
        self._source: Callable[[], pd.Series] | ExtensionArray = texts

    def _read(self) -> Any:
        if not isinstance(self._source, ExtensionArray):
            self._source = self._source().astype(_TEXT).reindex(self._keys).array
        return self._source

    def _part(self, of_keys: Callable[[Ints], Any], of_text: Callable[[Any], Any]) -> Any:
        if isinstance(source := self._source, ExtensionArray):
            return of_text(source)
        return DeferredText(of_keys(self._keys), source)

    @property
    def dtype(self) -> Any:
        return _TEXT

    @property
    def nbytes(self) -> int:
        return self._keys.nbytes

    def __len__(self) -> int:
        return len(self._keys)

    def __getitem__(self, rows: Any) -> Any:
        if not isinstance(rows, slice | np.ndarray):
            return self._read()[rows]
        return self._part(lambda keys: keys[rows], lambda text: text[rows])

    def take(self, indexer: Any, *, allow_fill: bool = False, fill_value: Any = None) -> Any:
        if pd.notna(fill_value):
            self._read()
        return self._part(
            lambda keys: take(keys, indexer, allow_fill=allow_fill, fill_value=NONE),
            lambda text: text.take(indexer, allow_fill=allow_fill, fill_value=fill_value),
        )

    def copy(self) -> Any:
        return self._part(lambda keys: keys, lambda text: text.copy())

    # All else is for pandas' own array to do.

    def __getattr__(self, name: str) -> Any:
        if not hasattr(_TEXT.construct_array_type(), name):
            raise AttributeError(name)
        return getattr(self._read(), name)

    @classmethod
    def _from_sequence(cls, scalars: Any, *, dtype: Any = None, copy: bool = False) -> Any:
        return pd.array(scalars, _TEXT)

    @classmethod
    def _concat_same_type(cls, to_concat: Sequence[Any]) -> Any:
        return pd.concat(
            [pd.Series(own._read() if isinstance(own, cls) else own) for own in to_concat]
        ).array

    def __reduce_ex__(self, protocol: Any) -> Any:
        return pd.array, (self._read(),)


def _passed_on(name: str) -> Callable[..., Any]:
    def method(self: DeferredText, *arguments: Any, **options: Any) -> Any:
        values = (own._read() if isinstance(own, DeferredText) else own for own in arguments)
        return getattr(self._read(), name)(*values, **options)

    return method


_OPERATORS = ("eq", "ne", "lt", "le", "gt", "ge", "add", "radd", "iter", "setitem", "array")
_METHODS = {
    name
    for name, own in vars(ExtensionArray).items()
    if isfunction(own) and not name.startswith("__")
}
for _name in _METHODS - {*vars(DeferredText), "view"} | {f"__{own}__" for own in _OPERATORS}:
    setattr(DeferredText, _name, _passed_on(_name))
