"""The SQLite files that keep what people have entered, and each worker's secret link."""

import secrets
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import Protocol

from faultline.errors import FaultlineError


@contextmanager
def transaction(
    path: Path, formats: Sequence[Sequence[str]], key: str
) -> Iterator[sqlite3.Connection]:
    """Open the file for one writer at a time. All changes reach the disk, or after an error none.

    `formats` lists the tables that each version of the format added, and a new or older file gets
    those that it lacks. `key` is the config's key for the file's folder.
    """
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(mode=0o600)  # it holds the workers' secret links
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as connection:
            connection.execute("PRAGMA synchronous = EXTRA")
            connection.execute("BEGIN IMMEDIATE")
            _migrate(connection, path, formats)
            yield connection
            connection.execute("COMMIT")
    except (OSError, sqlite3.Error) as error:
        raise FaultlineError(
            f"{path}: {error}. Nothing was changed. Check the file and its folder, or set "
            f"`{key}` to another."
        ) from error


def _migrate(connection: sqlite3.Connection, path: Path, formats: Sequence[Sequence[str]]) -> None:
    (file_version,) = connection.execute("PRAGMA user_version").fetchone()
    if file_version > len(formats):
        raise FaultlineError(f"{path} is from a newer Faultline. Upgrade to read it.")
    if file_version == 0 and connection.execute("SELECT 1 FROM sqlite_master").fetchone():
        raise sqlite3.DatabaseError("it is another program's database")
    for version, tables in enumerate(formats[file_version:], start=file_version + 1):
        for table in tables:
            connection.execute(f"CREATE TABLE {table}")
        connection.execute(f"PRAGMA user_version = {version}")


class _Store(Protocol):
    connection: sqlite3.Connection

    def release_all(self, worker: str) -> int: ...


class WorkerLinks:
    """The secret tokens in the `workers` tables of an audit's stores.

    They are kept with the answers, so a link outlasts the server. A new one goes into the first
    store.
    """

    def __init__(self, stores: Sequence[Callable[[], AbstractContextManager[_Store]]]) -> None:
        self._store_openers = stores

    def tokens(self) -> dict[str, str]:
        """Each worker's first token, by name."""
        tokens: dict[str, str] = {}
        for name, token in self._names_and_tokens():
            tokens.setdefault(name, token)
        return tokens

    def worker(self, token: str) -> str | None:
        """Whose token this is. It is looked up each time, so that a revoked link stops at once."""
        for name, stored_token in self._names_and_tokens():
            if secrets.compare_digest(stored_token.encode(), token.encode()):
                return name
        return None

    def enrol(self, name: str) -> None:
        if name in self.tokens():
            return
        with self._store_openers[0]() as store:
            store.connection.execute(
                "INSERT OR IGNORE INTO workers VALUES (?, ?)", (name, secrets.token_urlsafe(24))
            )

    def revoke(self, name: str) -> None:
        """The person's answers stay, and their open task goes back to the pool."""
        for open_store in self._store_openers:
            with open_store() as store:
                store.connection.execute("DELETE FROM workers WHERE name = ?", (name,))
                store.release_all(name)

    def release(self, name: str) -> int:
        """Give back the tasks that this worker holds, and count them."""
        n_released = 0
        for open_store in self._store_openers:
            with open_store() as store:
                n_released += store.release_all(name)
        return n_released

    def _names_and_tokens(self) -> list[tuple[str, str]]:
        rows: list[tuple[str, str]] = []
        for open_store in self._store_openers:
            with open_store() as store:
                rows += store.connection.execute("SELECT name, token FROM workers ORDER BY rowid")
        return rows
