"""Names for the array types that the package passes around."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Columns = dict[str, Array]

_AnyArray = TypeVar("_AnyArray", bound=Array)


def read_only(array: _AnyArray) -> _AnyArray:
    """A view that refuses writes, for code that must not change the simulation's state."""
    view = array.view()
    view.setflags(write=False)
    return view
