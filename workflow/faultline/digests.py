"""Content hashes, since a file's date says nothing of what it holds."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from faultline.errors import InputChanged
from faultline.parallel import batches, ordered_map

MISSING = "missing"
_THREADS = 8  # hashing and waiting for a disk both let other threads run


def text_digest(parts: Iterable[object]) -> str:
    return hashlib.sha256(json.dumps(list(parts), default=str).encode()).hexdigest()


def file_digest(*paths: str | Path) -> str:
    """The SHA-256 of the files' joined content."""
    digest = hashlib.sha256()
    try:
        for path in paths:
            with Path(path).open("rb") as file:
                while block := file.read(2**20):
                    digest.update(block)
    except OSError:
        return MISSING
    return digest.hexdigest()


def file_digests(paths: Sequence[str | Path], threads: int = _THREADS) -> list[str]:
    """Of each file, several at a time. Small files come in runs, since a task costs as much."""
    if len(paths) < 2:
        return list(map(file_digest, paths))
    runs = batches(len(paths), min(256, 1 + len(paths) // (4 * threads)))
    found = ordered_map(lambda run: list(map(file_digest, paths[run])), runs, threads, False)
    return [digest for run in found for digest in run]


def check_content(digest: str, *paths: str | Path) -> None:
    """Stop unless the files still hold what the run was planned on. `digest` may be cut short."""
    if digest and not file_digest(*paths).startswith(digest):
        raise InputChanged(paths[0])
