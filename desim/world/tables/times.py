"""Timestamps and times of day. Left to guess, pandas reads some differently in each version."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..._plumbing.arrays import Array, Floats, Ints

Refuse = Callable[[Array, str], None]  # raises about the first row that is true, if one is

_TIMESTAMP = (
    r"(?i)^(?P<date>.*?)(?:(?:^|[T ,:_]+)(?P<first>\d{1,6}):(?P<second>[0-5]?\d)"
    r"(?::(?P<third>[0-5]?\d|60))?(?:[.,](?P<fraction>\d+))? ?(?:(?P<half>[AP])\.?M\.?)? ?"
    r"(?:Z|UTC|GMT|(?:UTC|GMT)?(?P<sign>[-+])(?P<zone_hours>\d\d?):?(?P<zone_minutes>\d\d)?"
    r"|(?P<zone>[A-Z]{3,4}))?)?$"
)
_HAS_AN_OFFSET = r"(?i):\d\d.*(?:Z|UTC|GMT|[-+][\d:]+)$"
_WEEKDAY = r"(?i)^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*"
_DATE_FORMATS = (
    *("%Y %m %d", "%Y%m%d", "%d %m %Y", "%m %d %Y", "%y %m %d", "%d %m %y", "%m %d %y"),
    *("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%Y %b %d"),
)
_EXPECTED = "Expected a time like 2024-01-31 13:45:00."
_HOUR_S, _DAY_S = 3600, 86400


def seconds_since_first(cells: "pd.Series[Any]", refuse: Refuse) -> Floats:
    """Return the seconds from the earliest of `cells`, which are timestamps or text."""
    for zone in (None, "UTC"):
        # Arrow is quick, and takes only ISO 8601 with an offset in every row or in none.
        with suppress(pa.ArrowInvalid):
            stamps = pa.array(cells).cast(pa.timestamp("ns", zone)).cast(pa.int64())
            return _from_earliest(*np.divmod(np.asarray(stamps), 10**9))
    return _read_any_form(cells.astype("string[pyarrow]"), refuse)


def _read_any_form(texts: "pd.Series[str]", refuse: Refuse) -> Floats:
    texts = texts.str.replace("[\\s\u00a0\u202f]+", " ", regex=True)
    found = pc.extract_regex(pa.array(texts).cast(pa.string()), _TIMESTAMP)
    parts = pa.table(found).to_pandas(types_mapper={pa.string(): pd.StringDtype("pyarrow")}.get)
    seconds = _clock_s(parts, refuse) - _offset_s(texts, parts, refuse)
    nanoseconds = _whole(parts["fraction"].str.pad(9, "right", "0").str.slice(0, 9))
    readings = _days(parts["date"], refuse) if _given(parts["date"]).any() else [0]
    first, *others = (_from_earliest(days * _DAY_S + seconds, nanoseconds) for days in readings)
    for other in others:
        problem = "The day could be the month or the year. Write dates like 2024-01-31."
        refuse(other != first, problem)
    return first


def _clock_s(parts: pd.DataFrame, refuse: Refuse) -> Ints:
    """Return each row's time of day in whole seconds."""
    first, second, third = (_whole(parts[name]) for name in ("first", "second", "third"))
    dated, has_half = _given(parts["date"]), _given(parts["half"])
    short = _given(parts["first"]) & ~_given(parts["third"])
    # 12:04.5 is how a spreadsheet shows minutes and seconds, while 12:04 is a time of day.
    if (in_minutes := short & _given(parts["fraction"])).any():
        refuse(in_minutes & (dated | has_half), _EXPECTED)
        first, second, third = np.where(short, [0 * first, first, second], [first, second, third])
    refuse((has_half & (first > 12)) | (dated & (first > 24)), _EXPECTED)
    afternoon = (parts["half"].str.upper() == "P").to_numpy(bool)
    hours = np.where(has_half, first % 12 + 12 * afternoon, first)
    seconds: Ints = hours * _HOUR_S + second * 60 + third
    if not dated.any():
        steps_s = np.diff(seconds, prepend=seconds[0])
        if in_minutes.any() and seconds.max() < _HOUR_S:
            refuse(steps_s < -_HOUR_S / 2, "It could be in the next hour. Add hours.")
        elif seconds.max() < _DAY_S:
            refuse(abs(steps_s) > _DAY_S / 2, "It could be on another day. Add dates.")
    return seconds


def _offset_s(texts: "pd.Series[str]", parts: pd.DataFrame, refuse: Refuse) -> Ints:
    """Return each row's offset from UTC in seconds, and refuse zones that can't be compared."""
    has_offset = texts.str.contains(_HAS_AN_OFFSET).to_numpy(bool)
    zone = parts["zone"].str.upper()
    unlike = (has_offset != has_offset[0]) | (zone != zone.iloc[0]).to_numpy(bool)
    refuse(unlike, "Its time zone is unclear beside the first row's. Give each an offset: +01:00.")
    offset_s = _whole(parts["zone_hours"]) * _HOUR_S + _whole(parts["zone_minutes"]) * 60
    return np.where((parts["sign"] == "-").to_numpy(bool), -offset_s, offset_s)


def _days(dates: "pd.Series[str]", refuse: Refuse) -> list[Ints]:
    """Return the dates as numbers of days, once for each format that fits the whole column."""
    codes, unique = pd.factorize(dates)
    words = unique.str.replace(_WEEKDAY, "", regex=True).str.replace(r"[-/., ]+", " ", regex=True)
    readings = [
        pd.to_datetime(words.str.strip(), format=form, errors="coerce").to_numpy("datetime64[D]")
        for form in _DATE_FORMATS
    ]
    unread = [np.isnat(days)[codes] for days in readings]
    # The likeliest is the one that reads most rows, and then the one that gets furthest.
    refuse(min(unread, key=lambda rows: (rows.sum(), -rows.argmax())), _EXPECTED)
    return [days.astype(np.int64)[codes] for days in readings if not np.isnat(days).any()]


def _from_earliest(seconds: Ints, nanoseconds: Ints) -> Floats:
    elapsed_ns = (seconds - seconds.min()) * 1e9 + nanoseconds
    elapsed_s: Floats = (elapsed_ns - elapsed_ns.min()) / 1e9
    return elapsed_s


def _given(texts: "pd.Series[str]") -> Array:
    return (texts != "").to_numpy(bool)


def _whole(digits: "pd.Series[str]") -> Ints:
    return np.asarray(pa.array("0" + digits).cast(pa.int64()))
