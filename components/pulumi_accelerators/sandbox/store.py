"""Stores each service's state as one JSON document in SQLite, which makes edits atomic across processes."""

import json
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pulumi_accelerators.sandbox.wire import Json


class Store:
    def __init__(self, folder: Path | None) -> None:
        if folder:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._lock = threading.Lock()
        self._db = sqlite3.connect(
            folder / "cloud.db" if folder else ":memory:", timeout=60, check_same_thread=False
        )
        self._db.execute("PRAGMA synchronous = OFF")
        self._db.execute("CREATE TABLE IF NOT EXISTS state (service TEXT PRIMARY KEY, json TEXT)")

    @contextmanager
    def edit(self, service: str) -> Iterator[Json]:
        """Yields a service's state, and saves it if the block ends without an exception."""
        with self._lock, self._db:
            self._db.execute("BEGIN IMMEDIATE")
            row = self._db.execute("SELECT json FROM state WHERE service = ?", [service]).fetchone()
            state: Json = json.loads(row[0]) if row else {}
            yield state
            self._db.execute("REPLACE INTO state VALUES (?, ?)", [service, json.dumps(state)])

    def close(self) -> None:
        with self._lock:
            self._db.close()
