"""Numbers as people write them, with either decimal mark and any separator of thousands."""

import pandas as pd
import pyarrow as pa

from ..._plumbing.arrays import Array, Floats

MARKS = (".", ",")
_SPACES = " \u00a0\u202f\u2009'\u2019"
_NUMBER = r"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{0}]\d{{3}})+)(?:[{1}]\d*)?|[{1}]\d+)(?:[eE][-+]?\d+)?"
_NUMBER = _NUMBER.replace(r"\d", "[0-9]")  # other scripts' digits would pass, and then not convert
_PATTERNS = {".": _NUMBER.format("," + _SPACES, "."), ",": _NUMBER.format("." + _SPACES, ",")}
_WITH_A_UNIT = "^(.*[0-9])[ \u00a0\u202f]*([A-Za-z\u00b5\u03bc/][A-Za-z/ ]*)$"


def fits(texts: "pd.Series[str]", mark: str) -> Array:
    """Which texts are empty, or a number with this decimal mark."""
    return texts.str.fullmatch(f"(?:{_PATTERNS[mark]})?").to_numpy(bool)


def are_plain(texts: "pd.Series[str]", *, decimals: bool) -> bool:
    """Whether all texts are numbers as a program writes them, with a point if `decimals`."""
    pattern = r"-?[0-9]+" + r"(?:\.[0-9]*)?" * decimals + r"(?:[eE][-+]?[0-9]+)?"
    return bool(texts.str.fullmatch(pattern, na=False).all())


def read_plain(texts: "pd.Series[str]") -> Floats:
    """Convert texts that `are_plain`. A missing one becomes NaN."""
    numbers: Floats = pa.array(texts).cast(pa.float64()).to_numpy(zero_copy_only=False)
    return numbers


def read_numbers(texts: "pd.Series[str]", mark: str) -> Floats:
    """Convert texts that `fits` has passed for this decimal mark. An empty one becomes NaN."""
    digits = texts.str.replace(f"[{'.,'.replace(mark, '')}+{_SPACES}]", "", regex=True)
    return read_plain(digits.str.replace(",", ".").where(texts != ""))


def split_units(texts: "pd.Series[str]") -> "tuple[pd.Series[str], pd.Series[str] | None]":
    """Each text's number and its unit, if any has one."""
    texts = texts.str.replace("\u2212", "-")
    if not texts.str.contains("[A-Za-z]$").any():
        return texts, None
    units = texts.str.replace(_WITH_A_UNIT, r"\2", regex=True).where(
        texts.str.fullmatch(_WITH_A_UNIT), ""
    )
    return texts.str.replace(_WITH_A_UNIT, r"\1", regex=True), units
