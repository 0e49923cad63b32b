"""The finished runs of an experiment. SQLite stores each one whole or not at all."""

import json
import sqlite3
from pathlib import Path
from typing import Any

from .._plumbing.errors import InputError


class Store:
    def __init__(self, path: Path) -> None:
        try:
            self._database = sqlite3.connect(path, isolation_level=None, timeout=0.5)
            # With one owner, the write-ahead log needs no shared memory and works on network disks.
            self._database.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL;"
                "PRAGMA synchronous = NORMAL; PRAGMA user_version = 1;"
                "CREATE TABLE IF NOT EXISTS runs (key TEXT PRIMARY KEY, summary TEXT NOT NULL)"
            )
        except sqlite3.DatabaseError as error:
            busy = error.sqlite_errorcode == sqlite3.SQLITE_BUSY
            remedy = (
                "Wait for the experiment that is using it." if busy else "Choose another folder."
            )
            raise InputError(f"{path} can't be opened: {error}. {remedy}") from None

    def get(self, key: str) -> dict[str, Any] | None:
        row = self._database.execute("SELECT summary FROM runs WHERE key = ?", (key,)).fetchone()
        return json.loads(row[0]) if row else None

    def put(self, key: str, summary: dict[str, Any]) -> None:
        try:
            self._database.execute("REPLACE INTO runs VALUES (?, ?)", (key, json.dumps(summary)))
        except sqlite3.OperationalError as error:
            raise OSError(f"A run can't be stored: {error}. The same command resumes") from None

    def close(self) -> None:
        self._database.close()
