"""Each person's secret link. It is kept with the answers, so it outlasts the server."""

import secrets
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Protocol


class _Store(Protocol):
    connection: sqlite3.Connection

    def release_all(self, worker: str) -> int: ...


class Links:
    """Those in the `workers` tables of an audit's stores. A new one goes into the first."""

    def __init__(self, stores: Sequence[Callable[[], AbstractContextManager[_Store]]]) -> None:
        self._stores = stores

    def _rows(self) -> list[tuple[str, str]]:
        rows: list[tuple[str, str]] = []
        for opened in self._stores:
            with opened() as store:
                rows += store.connection.execute("SELECT name, token FROM workers ORDER BY rowid")
        return rows

    def tokens(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for name, token in self._rows():
            found.setdefault(name, token)
        return found

    def worker(self, token: str) -> str | None:
        """Looked up each time, so that a revoked link stops at once."""
        given = token.encode()
        known = (name for name, own in self._rows() if secrets.compare_digest(own.encode(), given))
        return next(known, None)

    def enrol(self, name: str) -> None:
        if name not in self.tokens():
            with self._stores[0]() as store:
                store.connection.execute(
                    "INSERT OR IGNORE INTO workers VALUES (?, ?)", (name, secrets.token_urlsafe(24))
                )

    def revoke(self, name: str) -> None:
        """The person's answers stay, and their open task goes back to the pool."""
        for opened in self._stores:
            with opened() as store:
                store.connection.execute("DELETE FROM workers WHERE name = ?", (name,))
                store.release_all(name)

    def release(self, name: str) -> int:
        """Gives back the tasks that this worker holds, and counts them."""
        count = 0
        for opened in self._stores:
            with opened() as store:
                count += store.release_all(name)
        return count
