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
from faultline.stages.mechanisms.answers import Answer, Task, checked_value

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
        self.connection, self._run = connection, connection.execute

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

    def imported(self) -> list[tuple[Task, str, str]]:
        """The task, worker and raw record of each answer that came from a file."""
        rows = self._run("SELECT operation, item, worker, raw FROM answers WHERE raw IS NOT NULL")
        return [(Task(name, tuple(json.loads(item))), who, raw) for name, item, who, raw in rows]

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

    def release_all(self, worker: str) -> int:
        """Returns how many tasks the worker held."""
        own = [lease for lease in self.open_leases() if lease.worker == worker]
        for lease in own:
            self.release(lease)
        return len({lease.task for lease in own})


@contextmanager
def transaction(path: Path) -> Iterator[Store]:
    with database.transaction(path, [_TABLES], "mechanisms.answers") as connection:
        yield Store(connection)


def answered_images(path: Path) -> list[str]:
    """The names of those that people have annotated, in the order of their first answers."""
    tasks = (answer.task for answer in read_answers(path))
    keys = (task.item[0] for task in tasks if task.operation == "annotate")
    return list(dict.fromkeys(key.rpartition("#")[0] or key for key in keys))


def read_answers(path: Path) -> list[Answer]:
    if not path.is_file():
        return []
    with transaction(path) as store:
        return store.answers()
