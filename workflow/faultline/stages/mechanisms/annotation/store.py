"""The SQLite file of an audit's workers, open tasks and answers. Answers are only ever added."""

import json
import secrets
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from pydantic_core import to_json

from faultline.core.errors import FaultlineError
from faultline.stages.mechanisms.answers import Answer, Task, checked_value

FORMAT_VERSION = 1
_TABLES = (
    "workers (name TEXT PRIMARY KEY, token TEXT NOT NULL UNIQUE)",
    """tasks (id INTEGER PRIMARY KEY, operation TEXT NOT NULL, item TEXT NOT NULL,
        worker TEXT NOT NULL, price TEXT NOT NULL, expires REAL NOT NULL)""",
    """answers (id INTEGER PRIMARY KEY, task INTEGER UNIQUE REFERENCES tasks,
        operation TEXT NOT NULL, item TEXT NOT NULL, worker TEXT NOT NULL, value TEXT NOT NULL,
        confidence REAL NOT NULL, price TEXT NOT NULL, source TEXT NOT NULL, time TEXT NOT NULL,
        labels TEXT, raw TEXT)""",
)


class Lease(NamedTuple):
    """A task in a worker's hands. Until it expires, its price is held back from the budget."""

    id: int
    task: Task
    worker: str
    price: Decimal
    expires: float


class Store:
    """One transaction."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._run = connection.execute

    def answers(self, after: int = 0) -> list[Answer]:
        """In the order given, but for the first `after`."""
        rows = self._run(
            "SELECT operation, item, worker, value, confidence, price, source, time, labels "
            "FROM answers ORDER BY id LIMIT -1 OFFSET ?",
            (after,),
        )
        return [
            Answer(
                Task(operation, tuple(json.loads(item))), worker,
                checked_value(operation, json.loads(value)), confidence, Decimal(price), source,
                when, labels and tuple(json.loads(labels)),
            )
            for operation, item, worker, value, confidence, price, source, when, labels in rows
        ]  # fmt: skip

    def add(self, answer: Answer, lease: int | None = None, raw: str | None = None) -> None:
        """`raw` is an imported record as it came."""
        self._run(
            "INSERT INTO answers VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                lease, answer.task.operation, json.dumps(answer.task.item), answer.worker,
                to_json(answer.value).decode(), answer.confidence, str(answer.price), answer.source,
                datetime.now(UTC).isoformat(timespec="seconds"),
                answer.labels and json.dumps(answer.labels), raw,
            ),
        )  # fmt: skip

    def _leases(self, where: str, value: float) -> list[Lease]:
        rows = self._run(f"SELECT * FROM tasks WHERE {where} ORDER BY id", (value,))
        return [
            Lease(number, Task(operation, tuple(json.loads(item))), worker, Decimal(price), expires)
            for number, operation, item, worker, price, expires in rows
        ]

    def open_leases(self) -> list[Lease]:
        unanswered = "NOT EXISTS (SELECT 1 FROM answers WHERE task = tasks.id)"
        return self._leases(f"expires > ? AND {unanswered}", time.time())

    def lease(self, number: int) -> Lease | None:
        return next(iter(self._leases("id = ?", number)), None)

    def lend(self, task: Task, worker: str, price: Decimal, minutes: float) -> Lease:
        expires = time.time() + 60 * minutes
        values = task.operation, json.dumps(task.item), worker, str(price), expires
        number = self._run("INSERT INTO tasks VALUES (NULL, ?, ?, ?, ?, ?)", values).lastrowid
        return Lease(number or 0, task, worker, price, expires)

    def release(self, lease: Lease) -> None:
        self._run("UPDATE tasks SET expires = 0 WHERE id = ?", (lease.id,))

    def enrol(self, name: str) -> None:
        self._run("INSERT OR IGNORE INTO workers VALUES (?, ?)", (name, secrets.token_urlsafe(24)))

    def tokens(self) -> dict[str, str]:
        return dict(self._run("SELECT name, token FROM workers ORDER BY rowid"))


@contextmanager
def transaction(path: Path) -> Iterator[Store]:
    """Others wait for it. All of it is on disk when it ends, or after an error none of it."""
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(mode=0o600)  # it holds the workers' secret links
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as connection:
            connection.execute("PRAGMA synchronous = EXTRA")
            connection.execute("BEGIN IMMEDIATE")
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise FaultlineError(f"{path} is from a newer Faultline. Upgrade to read it.")
            if not version:
                if connection.execute("SELECT 1 FROM sqlite_master").fetchone():
                    raise sqlite3.DatabaseError("it is another program's database")
                for table in _TABLES:
                    connection.execute(f"CREATE TABLE {table}")
                connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            yield Store(connection)
            connection.execute("COMMIT")
    except (OSError, sqlite3.Error) as error:
        raise FaultlineError(
            f"{path}: {error}. Nothing was changed. Check the file and its folder, or set "
            "`mechanisms.answers` to another."
        ) from error


def read_answers(path: Path) -> list[Answer]:
    if not path.is_file():
        return []
    with transaction(path) as store:
        return store.answers()
