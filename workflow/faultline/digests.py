"""Content hashes, since a file's date says nothing of what it holds."""

import hashlib
import json
import uuid
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from faultline.errors import InputChanged
from faultline.parallel import batches, ordered_map

MISSING = "missing"
_THREADS = 8  # hashing and waiting for a disk both let other threads run
_BLOCK_BYTES = 2**20
_MOST_FILES_A_TASK = 256


def text_digest(parts: Iterable[object]) -> str:
    return hashlib.sha256(json.dumps(list(parts), default=str).encode()).hexdigest()


def file_digest(*paths: str | Path) -> str:
    """The SHA-256 of the files' joined content."""
    digest = hashlib.sha256()
    try:
        for path in paths:
            with Path(path).open("rb") as file:
                while block := file.read(_BLOCK_BYTES):
                    digest.update(block)
    except OSError:
        return MISSING
    return digest.hexdigest()


def file_digests(paths: Sequence[str | Path], threads: int = _THREADS) -> list[str]:
    """Of each file. A thread takes many at once, since a task costs as much as a small file."""
    if len(paths) < 2:
        return list(map(file_digest, paths))

    def digest_batch(batch: slice) -> list[str]:
        return list(map(file_digest, paths[batch]))

    batch_size = min(_MOST_FILES_A_TASK, 1 + len(paths) // (4 * threads))
    results = ordered_map(digest_batch, batches(len(paths), batch_size), threads, announced=False)
    return [digest for digests in results for digest in digests]


def check_content(digest: str, *paths: str | Path) -> None:
    """Stop unless the files still hold what the run was planned on. `digest` may be cut short."""
    if digest and not file_digest(*paths).startswith(digest):
        raise InputChanged(paths[0])


def stamp(path: str | Path) -> str:
    """Differs once the file is written to. No copy or archive can set its change time back."""
    try:
        stat = Path(path).stat()
    except OSError:
        return MISSING
    return f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns} {stat.st_ino}"


def check_stamps(stamps: dict[str, str]) -> None:
    for path, before in stamps.items():
        if stamp(path) != before:
            raise InputChanged(path)


def write_whole(content: bytes, path: Path) -> None:
    """In one step, since the run may be killed, or another be reading it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f"{uuid.uuid4().hex}.tmp")
    try:
        scratch.write_bytes(content)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


class Memo(dict[str, Any]):
    """What is slow to work out, kept as JSON between runs. Only a real run saves it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._saved = path.read_bytes() if path.is_file() else b"{}"
        super().__init__(json.loads(self._saved))

    def save(self) -> None:
        content = json.dumps(self).encode()
        if content != self._saved:
            write_whole(content, self._path)
            self._saved = content


class _FileState(NamedTuple):
    stamp: str
    digest: str


class Snapshot:
    """The files that a run is planned on, each as it was when the run first looked at it."""

    def __init__(self, memo: Memo) -> None:
        self._memo = memo
        self._seen: set[str] = set()

    def digests(self, paths: Iterable[str | Path]) -> list[str]:
        return [state.digest for state in self._states(list(map(str, paths)))]

    def stamps(self, paths: Iterable[str | Path]) -> dict[str, str]:
        names = list(map(str, paths))
        return {name: state.stamp for name, state in zip(names, self._states(names), strict=True)}

    def _states(self, paths: list[str]) -> list[_FileState]:
        """Only a file whose stamp has changed since the last run is hashed again."""
        stamps = {path: stamp(path) for path in paths if path not in self._seen}
        changed = [path for path in stamps if self._remembered_stamp(path) != stamps[path]]
        for path, digest in zip(changed, file_digests(changed), strict=True):
            self._memo[path] = [stamps[path], digest]
        self._seen.update(stamps)
        return [_FileState(*self._memo[path]) for path in paths]

    def _remembered_stamp(self, path: str) -> str | None:
        return _FileState(*self._memo[path]).stamp if path in self._memo else None
