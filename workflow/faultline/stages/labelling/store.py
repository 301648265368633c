"""The SQLite file of a project's labels and draws, which are only ever added to, and the JSON
file in which a run asks for labels."""

import sqlite3
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import TypeAdapter

from faultline.annotation import database
from faultline.arrays import Array
from faultline.data.identity import Fingerprints

CANNOT_TELL = ""  # as a label
_FORMAT_1 = (
    "workers (name TEXT PRIMARY KEY, token TEXT NOT NULL UNIQUE)",
    """labels (id INTEGER PRIMARY KEY, sample INTEGER NOT NULL, task TEXT NOT NULL,
        label TEXT NOT NULL, worker TEXT NOT NULL, origin TEXT NOT NULL, time TEXT NOT NULL,
        edited TEXT NOT NULL)""",
    """draws (id INTEGER PRIMARY KEY, task TEXT NOT NULL, samples BLOB NOT NULL,
        masses BLOB NOT NULL)""",
    """holds (sample INTEGER NOT NULL, task TEXT NOT NULL, worker TEXT NOT NULL,
        expires REAL NOT NULL, PRIMARY KEY (sample, task))""",
)
_FORMAT_2 = ("rosters (id INTEGER PRIMARY KEY, content BLOB NOT NULL)",)  # JSON, packed by zlib


@dataclass(frozen=True)
class Roster:
    """A dataset's samples as a run saw them, with their keys."""

    dataset: str
    origin: str  # its table
    keys: list[int]
    samples: Fingerprints

    def only(self, keys: set[int]) -> "Roster":
        kept = [index for index, key in enumerate(self.keys) if key in keys]
        kept_keys = [self.keys[index] for index in kept]
        return replace(self, keys=kept_keys, samples=self.samples.take(kept))


_ROSTER = TypeAdapter(Roster)


class Draw(NamedTuple):
    """All samples of a batch in the order in which to label them, and how likely each was to come
    first. Every measure needs those chances, so they outlast the model that set them."""

    keys: Array
    masses: Array


class Answer(NamedTuple):
    label: str
    worker: str
    edited: str  # when, by an imported file's own account, or blank


class LabelStore:
    """One transaction. A `task` is a multi-label model's audited class, and otherwise blank."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection
        self._run = connection.execute

    def labels(self, task: str) -> dict[int, str]:
        """Each sample's latest."""
        query = "SELECT sample, label FROM labels WHERE task = ? ORDER BY id"
        return dict(self._run(query, (task,)))

    def tasks(self) -> list[str]:
        return [task for (task,) in self._run("SELECT DISTINCT task FROM labels")]

    def used_keys(self) -> set[int]:
        """Those with a label or in a draw, for any task."""
        keys = {key for (key,) in self._run("SELECT sample FROM labels")}
        for (drawn,) in self._run("SELECT samples FROM draws"):
            keys.update(np.frombuffer(drawn, "<i8").tolist())
        return keys

    def rosters(self) -> dict[int, Roster]:
        """By their number, the latest last."""
        rows = self._run("SELECT id, content FROM rosters ORDER BY id")
        return {number: _ROSTER.validate_json(zlib.decompress(packed)) for number, packed in rows}

    def add_roster(self, roster: Roster, number: int | None = None) -> None:
        packed = zlib.compress(_ROSTER.dump_json(roster))
        self._run("INSERT INTO rosters VALUES (?, ?)", (number, packed))

    def shrink_roster(self, number: int, rest: Roster) -> None:
        self._run("DELETE FROM rosters WHERE id = ?", (number,))
        if rest.keys:
            self.add_roster(rest, number)

    def history(self, task: str) -> dict[int, list[Answer]]:
        """Each sample's answers, the latest last."""
        answers: dict[int, list[Answer]] = {}
        query = "SELECT sample, label, worker, edited FROM labels WHERE task = ? ORDER BY id"
        for key, label, worker, edited in self._run(query, (task,)):
            answers.setdefault(key, []).append(Answer(label, worker, edited))
        return answers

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
        keys = draw.keys.astype("<i8").tobytes()
        masses = draw.masses.astype("<f4").tobytes()
        self._run("INSERT INTO draws VALUES (NULL, ?, ?, ?)", (task, keys, masses))


@contextmanager
def open_store(path: Path) -> Iterator[LabelStore]:
    with database.transaction(path, [_FORMAT_1, _FORMAT_2], "labelling.answers") as connection:
        yield LabelStore(connection)


def stored_labels(path: Path, task: str) -> dict[int, str]:
    if not path.is_file():
        return {}
    with open_store(path) as store:
        return store.labels(task)


@dataclass(frozen=True)
class RequestedSample:
    dataset: str
    index: int  # among the dataset's samples
    key: int


@dataclass(frozen=True)
class Request:
    """What a run asks people to label, as `faultline import` and the annotation pages get it."""

    task: str
    classes: list[str]
    wanted: list[RequestedSample]  # all within the budget, labelled or not, in order of asking

    def save(self, path: Path) -> None:
        path.write_bytes(_REQUEST.dump_json(self))


_REQUEST = TypeAdapter(Request)


def load_request(path: Path) -> Request:
    return _REQUEST.validate_json(path.read_bytes())
