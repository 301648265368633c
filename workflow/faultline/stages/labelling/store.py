"""The SQLite file of a project's labels and of the draws behind them. Both are only ever added."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from faultline.core import database
from faultline.core.arrays import Array

FORMAT_VERSION = 1
CANNOT_TELL = ""  # as a label
_TABLES = (
    "workers (name TEXT PRIMARY KEY, token TEXT NOT NULL UNIQUE)",
    """labels (id INTEGER PRIMARY KEY, sample INTEGER NOT NULL, task TEXT NOT NULL,
        label TEXT NOT NULL, worker TEXT NOT NULL, origin TEXT NOT NULL, time TEXT NOT NULL,
        edited TEXT NOT NULL)""",
    """draws (id INTEGER PRIMARY KEY, task TEXT NOT NULL, samples BLOB NOT NULL,
        masses BLOB NOT NULL)""",
    """holds (sample INTEGER NOT NULL, task TEXT NOT NULL, worker TEXT NOT NULL,
        expires REAL NOT NULL, PRIMARY KEY (sample, task))""",
)


class Draw(NamedTuple):
    """All samples of a batch in the order in which to label them, and how likely each was to come
    first. Every measure needs those chances, so they outlast the model that set them."""

    keys: Array
    masses: Array


class Given(NamedTuple):
    label: str
    worker: str
    edited: str


class LabelStore:
    """One transaction. A `task` is the audited class of a multi-label model, and otherwise
    blank."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection, self._run = connection, connection.execute

    def labels(self, task: str) -> dict[int, str]:
        """Each sample's latest."""
        return dict(
            self._run("SELECT sample, label FROM labels WHERE task = ? ORDER BY id", (task,))
        )

    def history(self, task: str) -> dict[int, list[Given]]:
        """All that each sample was given, the latest last."""
        found: dict[int, list[Given]] = {}
        query = "SELECT sample, label, worker, edited FROM labels WHERE task = ? ORDER BY id"
        for key, *given in self._run(query, (task,)):
            found.setdefault(key, []).append(Given(*given))
        return found

    def add(
        self, key: int, task: str, label: str, worker: str, origin: str, edited: str = ""
    ) -> None:
        """`origin` is `page` or an imported file's name. `edited` is the file's date for it."""
        now = datetime.now(UTC).isoformat(timespec="seconds")
        self._run(
            "INSERT INTO labels VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
            (key, task, label, worker, origin, now, edited),
        )
        self._run("DELETE FROM holds WHERE sample = ? AND task = ?", (key, task))

    def holders(self, task: str) -> dict[int, str]:
        """Who is working on which sample, so that no two people spend time on one."""
        query = "SELECT sample, worker FROM holds WHERE task = ? AND expires > ?"
        return dict(self._run(query, (task, time.time())))

    def hold(self, key: int, task: str, worker: str, minutes: float) -> None:
        values = key, task, worker, time.time() + 60 * minutes
        self._run("INSERT OR REPLACE INTO holds VALUES (?, ?, ?, ?)", values)

    def release_all(self, worker: str) -> int:
        """Returns how many samples the worker held."""
        query = "DELETE FROM holds WHERE worker = ? AND expires > ?"
        return self._run(query, (worker, time.time())).rowcount

    def draws(self, task: str) -> list[Draw]:
        rows = self._run("SELECT samples, masses FROM draws WHERE task = ? ORDER BY id", (task,))
        return [
            Draw(np.frombuffer(keys, "<i8"), np.frombuffer(masses, "<f4")) for keys, masses in rows
        ]

    def add_draw(self, task: str, draw: Draw) -> None:
        blobs = draw.keys.astype("<i8").tobytes(), draw.masses.astype("<f4").tobytes()
        self._run("INSERT INTO draws VALUES (NULL, ?, ?, ?)", (task, *blobs))


@contextmanager
def opened(path: Path) -> Iterator[LabelStore]:
    with database.transaction(path, _TABLES, FORMAT_VERSION, "labelling.answers") as connection:
        yield LabelStore(connection)


def stored_labels(path: Path, task: str) -> dict[int, str]:
    if not path.is_file():
        return {}
    with opened(path) as store:
        return store.labels(task)
