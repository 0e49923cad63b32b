"""The text of a file, and how names in it are compared."""

import re
import unicodedata
from functools import lru_cache
from pathlib import Path

from bs4.dammit import UnicodeDammit

from ..._plumbing.errors import InputError
from ...scenario.documents import read_bytes


@lru_cache(maxsize=4096)  # every node of a graph repeats the same names
def plain(name: str) -> str:
    """A column's name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def read_text(path: Path) -> tuple[str, str]:
    """Return a file's text and the name of its encoding, such as UTF-8 or Windows-1252.

    Raises InputError if the file is empty or can't be read.
    """
    if not (data := read_bytes(path)):
        raise InputError(f"{path} is empty.")
    decoded = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    encoding = str(decoded.original_encoding).upper().replace("WINDOWS", "Windows")
    return unicodedata.normalize("NFC", decoded.unicode_markup or ""), encoding
