"""The SQLite file of a project's labels and of the draws behind them. Both are only ever added."""

import sqlite3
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
        label TEXT NOT NULL, worker TEXT NOT NULL, origin TEXT NOT NULL, time TEXT NOT NULL)""",
    "draws (id INTEGER PRIMARY KEY, task TEXT NOT NULL, samples BLOB NOT NULL, masses BLOB NOT "
    "NULL)",
)


class Draw(NamedTuple):
    """All samples of a batch in the order in which to label them, and how likely each was to come
    first. Every measure needs those chances, so they outlast the model that set them."""

    keys: Array
    masses: Array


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

    def add(self, key: int, task: str, label: str, worker: str, origin: str) -> None:
        """`origin` is `page`, or the digest of an imported file."""
        now = datetime.now(UTC).isoformat(timespec="seconds")
        self._run(
            "INSERT INTO labels VALUES (NULL, ?, ?, ?, ?, ?, ?)",
            (key, task, label, worker, origin, now),
        )

    def imported(self, task: str, origin: str) -> set[int]:
        """The samples that were taken from this file before."""
        return {
            key
            for (key,) in self._run(
                "SELECT sample FROM labels WHERE task = ? AND origin = ?", (task, origin)
            )
        }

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
