"""The finished runs of an experiment. SQLite stores each one whole or not at all."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .._plumbing.errors import InputError

_OF_THE_DISK = (
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_CANTOPEN,
)


class Store:
    """The summaries of runs by their keys. Only one process at a time can have it open."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with self._explained():
            self._database = sqlite3.connect(path, isolation_level=None, timeout=0.5)
            # With one owner, the write-ahead log needs no shared memory and works on network disks.
            self._database.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL;"
                "PRAGMA synchronous = NORMAL; PRAGMA user_version = 1;"
                "CREATE TABLE IF NOT EXISTS runs (key TEXT PRIMARY KEY, summary TEXT NOT NULL)"
            )

    def get(self, key: str) -> dict[str, Any] | None:
        with self._explained():
            query = "SELECT summary FROM runs WHERE key = ?"
            row = self._database.execute(query, (key,)).fetchone()
            return dict(json.loads(row[0])) if row else None

    def put(self, key: str, summary: dict[str, Any]) -> None:
        text = json.dumps(summary)
        with self._explained():
            self._database.execute("REPLACE INTO runs VALUES (?, ?)", (key, text))

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Turn SQLite's errors into ones that say what to do."""
        try:
            yield
        except (sqlite3.DatabaseError, ValueError, TypeError) as error:
            code, path = getattr(error, "sqlite_errorcode", 0) & 0xFF, self._path
            if code == sqlite3.SQLITE_BUSY:
                message = f"{path} is in use. Wait for the experiment that is using it."
                raise InputError(message) from None
            if code in _OF_THE_DISK:
                raise OSError(f"{path} can't be used: {error}. The same command resumes") from None
            raise InputError(
                f"{path} is damaged ({error}). Delete it, and the same command repeats its runs."
            ) from None
