"""The SQLite files that keep what people have entered."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from faultline.errors import FaultlineError


@contextmanager
def transaction(
    path: Path, formats: Sequence[Sequence[str]], key: str
) -> Iterator[sqlite3.Connection]:
    """Others wait for it. All of it is on disk when it ends, or after an error none of it.

    `formats` has the tables that each version of the format added, and a new or older file gets
    those that it lacks. `key` is the config's key for its folder.
    """
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(mode=0o600)  # it holds the workers' secret links
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as connection:
            connection.execute("PRAGMA synchronous = EXTRA")
            connection.execute("BEGIN IMMEDIATE")
            (found,) = connection.execute("PRAGMA user_version").fetchone()
            if found > len(formats):
                raise FaultlineError(f"{path} is from a newer Faultline. Upgrade to read it.")
            if not found and connection.execute("SELECT 1 FROM sqlite_master").fetchone():
                raise sqlite3.DatabaseError("it is another program's database")
            for version, tables in enumerate(formats[found:], start=found + 1):
                for table in tables:
                    connection.execute(f"CREATE TABLE {table}")
                connection.execute(f"PRAGMA user_version = {version}")
            yield connection
            connection.execute("COMMIT")
    except (OSError, sqlite3.Error) as error:
        raise FaultlineError(
            f"{path}: {error}. Nothing was changed. Check the file and its folder, or set "
            f"`{key}` to another."
        ) from error
