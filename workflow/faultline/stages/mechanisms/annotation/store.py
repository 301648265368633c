"""The SQLite file of an audit's workers, open tasks and answers. Answers are only ever added."""

import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from pydantic_core import to_json

from faultline.annotation import database
from faultline.stages.mechanisms.answers import Answer, Task, validate_value

# Users' files have these tables, so they must never change.
_TABLES = (
    "workers (name TEXT PRIMARY KEY, token TEXT NOT NULL UNIQUE)",
    """tasks (id INTEGER PRIMARY KEY, operation TEXT NOT NULL, item TEXT NOT NULL,
        worker TEXT NOT NULL, price TEXT NOT NULL, expires REAL NOT NULL)""",
    """answers (id INTEGER PRIMARY KEY, task INTEGER UNIQUE REFERENCES tasks,
        operation TEXT NOT NULL, item TEXT NOT NULL, worker TEXT NOT NULL, value TEXT NOT NULL,
        confidence REAL NOT NULL, price TEXT NOT NULL, source TEXT NOT NULL, time TEXT NOT NULL,
        labels TEXT, raw TEXT)""",
)


class RawImport(NamedTuple):
    """An answer that came from a file, with the JSON that it had there."""

    task: Task
    worker: str
    raw: str


class Lease(NamedTuple):
    """A task in a worker's hands. Until it expires, its price is held back from the budget."""

    id: int
    task: Task
    worker: str
    price: Decimal
    expires: float


class Store:
    """The store within one transaction."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection

    def answers(self, skip: int = 0) -> list[Answer]:
        """In the order in which they were given."""
        rows = self._select("SELECT * FROM answers ORDER BY id LIMIT -1 OFFSET ?", skip)
        return [
            Answer(
                task=_task_of(row),
                worker=row["worker"],
                value=validate_value(row["operation"], json.loads(row["value"])),
                confidence=row["confidence"],
                price=Decimal(row["price"]),
                source=row["source"],
                time=row["time"],
                labels=tuple(json.loads(row["labels"])) if row["labels"] else None,
            )
            for row in rows
        ]

    def add(self, answer: Answer, lease: Lease | None = None, raw: str | None = None) -> None:
        """`raw` is an imported record as it came."""
        self.connection.execute(
            "INSERT INTO answers VALUES (NULL, :task, :operation, :item, :worker, :value, "
            ":confidence, :price, :source, :time, :labels, :raw)",
            {
                "task": lease.id if lease else None,
                "operation": answer.task.operation,
                "item": json.dumps(answer.task.item),
                "worker": answer.worker,
                "value": to_json(answer.value).decode(),
                "confidence": answer.confidence,
                "price": str(answer.price),
                "source": answer.source,
                "time": datetime.now(UTC).isoformat(timespec="seconds"),
                "labels": json.dumps(answer.labels) if answer.labels else None,
                "raw": raw,
            },
        )

    def raw_imports(self) -> list[RawImport]:
        rows = self._select("SELECT * FROM answers WHERE raw IS NOT NULL")
        return [RawImport(_task_of(row), row["worker"], row["raw"]) for row in rows]

    def open_leases(self) -> list[Lease]:
        """Those that have neither expired nor been answered."""
        rows = self._select(
            "SELECT * FROM tasks WHERE expires > ? "
            "AND NOT EXISTS (SELECT 1 FROM answers WHERE task = tasks.id) ORDER BY id",
            time.time(),
        )
        return [_lease_of(row) for row in rows]

    def find_lease(self, lease_id: int) -> Lease | None:
        rows = self._select("SELECT * FROM tasks WHERE id = ?", lease_id)
        return _lease_of(rows[0]) if rows else None

    def create_lease(self, task: Task, worker: str, price: Decimal, minutes: float) -> Lease:
        expires = time.time() + 60 * minutes
        cursor = self.connection.execute(
            "INSERT INTO tasks VALUES (NULL, ?, ?, ?, ?, ?)",
            (task.operation, json.dumps(task.item), worker, str(price), expires),
        )
        return Lease(cursor.lastrowid or 0, task, worker, price, expires)

    def release(self, lease: Lease) -> None:
        self.connection.execute("UPDATE tasks SET expires = 0 WHERE id = ?", (lease.id,))

    def release_all(self, worker: str) -> int:
        """Returns how many tasks the worker held."""
        leases = [lease for lease in self.open_leases() if lease.worker == worker]
        for lease in leases:
            self.release(lease)
        return len({lease.task for lease in leases})

    def _select(self, query: str, *parameters: float) -> list[sqlite3.Row]:
        cursor = self.connection.cursor()
        cursor.row_factory = sqlite3.Row
        return cursor.execute(query, parameters).fetchall()


def _task_of(row: sqlite3.Row) -> Task:
    return Task(row["operation"], tuple(json.loads(row["item"])))


def _lease_of(row: sqlite3.Row) -> Lease:
    return Lease(row["id"], _task_of(row), row["worker"], Decimal(row["price"]), row["expires"])


@contextmanager
def transaction(path: Path) -> Iterator[Store]:
    with database.transaction(path, [_TABLES], "mechanisms.answers") as connection:
        yield Store(connection)


def read_answers(path: Path) -> list[Answer]:
    if not path.is_file():
        return []
    with transaction(path) as store:
        return store.answers()


def annotated_image_names(path: Path) -> list[str]:
    """In the order of their first answers."""
    tasks = (answer.task for answer in read_answers(path))
    keys = (task.item[0] for task in tasks if task.operation == "annotate")
    return list(dict.fromkeys(key.rpartition("#")[0] or key for key in keys))
