"""Names for the array types that the package passes around."""

from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]
Columns: TypeAlias = dict[str, Array]

_AnyArray = TypeVar("_AnyArray", bound=Array)


def read_only(array: _AnyArray) -> _AnyArray:
    """Return a view that refuses writes, for code that must not change the simulation's state."""
    view = array.view()
    view.setflags(write=False)
    return view
