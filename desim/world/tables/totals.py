"""Recognises the row of totals that ends many a spreadsheet."""

import re
from collections.abc import Sequence

import numpy as np

from ..._plumbing.arrays import Floats

_LABEL = re.compile(
    r"(?:.*\s)?(?:sub)?total(?:s|e|es)?(?:[\s:(].*)?"
    r"|(?:sum|sums|summe|somme|suma|average|avg|mean|mittelwert|gesamt\w*|ergebnis)\W*",
    re.IGNORECASE,
)
PROBLEM = "This looks like a row of totals. Delete it or, if it isn't one, move it up."


def is_label(text: str) -> bool:
    return bool(_LABEL.fullmatch(text))


def ends_in_sums(columns: Sequence[Floats]) -> bool:
    """Whether the last value of every column is the sum of the others, and of at least three.

    With fewer terms, the far corner of a rectangle would look like a sum too.
    """
    return all(
        np.count_nonzero(values[:-1]) >= 3
        and values[-1] != 0
        and np.isclose(values[-1], values[:-1].sum(), rtol=1e-6)
        for values in columns
    )
