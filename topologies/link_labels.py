"""The speeds that maps of networks write on their links, such as OC-192c or 10 Gbps."""

import re
from collections import Counter
from contextlib import suppress

from desim.api.topology import Table, bit_rate

_COLUMNS = ("LinkLabel", "LinkType", "label")
_MULTIPLES_BPS = {"oc": 51.84e6, "sts": 51.84e6, "stm": 155.52e6}  # SONET's and SDH's line rates
_CARRIERS_BPS = {
    **dict.fromkeys(("t1", "ds1"), 1.544e6),
    **dict.fromkeys(("t3", "ds3"), 44.736e6),
    "e1": 2.048e6,
    "e3": 34.368e6,
}


def add_labelled_rates(table: Table, links: list[dict[str, object]]) -> list[str]:
    """Give each link that has no rate the one that its label names. Returns notes on that."""
    notes = []
    for column in filter(None, map(table.find, _COLUMNS)):
        if all("rate_bps" in link for link in links):
            break
        labels: Counter[str] = Counter()
        for link, label in zip(links, table.texts(column, optional=True), strict=True):
            if label and "rate_bps" not in link:
                labels[label] += 1
                # A plain label may only number its link, as e1 and t3 do.
                if rate_bps := _rate_bps(label, carriers=column.casefold() != "label"):
                    link["rate_bps"] = rate_bps
        read = [name for name in labels if _rate_bps(name, carriers=column.casefold() != "label")]
        unread = [name for name in labels if name not in read]
        for what, names in (("Rates taken from", read), ("No rate found in", unread)):
            if names:
                count = sum(labels[name] for name in names)
                notes.append(f"{what} {column}, such as {names[0]!r}: {count:,}")
    return notes


def _rate_bps(label: str, *, carriers: bool) -> float | None:
    word = re.sub(r"[\s-]", "", label).casefold()
    if optical := re.fullmatch(r"(oc|sts|stm)(\d+)c?", word):
        return _MULTIPLES_BPS[optical[1]] * int(optical[2])
    if ethernet := re.fullmatch(r"(\d*)(?:gbe|gige)|(\d+)ge", word):
        return 1e9 * int(ethernet[1] or ethernet[2] or 1)
    with suppress(ValueError):
        return max(bit_rate(label), 0)
    return _CARRIERS_BPS.get(word) if carriers else None
