"""Content hashes of users' files, since a replaced file can be older than the results."""

import hashlib
import json
import uuid
from collections.abc import Iterable
from pathlib import Path


def text_digest(parts: Iterable[object]) -> str:
    return hashlib.sha256(json.dumps(list(parts), default=str).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def remember(content: object, memo: Path) -> None:
    """As JSON, in one step, since another run may be reading it."""
    memo.parent.mkdir(parents=True, exist_ok=True)
    scratch = memo.with_suffix(f".{uuid.uuid4().hex}.tmp")
    scratch.write_text(json.dumps(content))
    scratch.replace(memo)


class FileDigests:
    """A file is read again only when its size or times have changed.

    Those include the inode's change time, which no copy or archive can set back.
    """

    def __init__(self, memo: Path) -> None:
        self._memo = memo
        self._known: dict[str, tuple[str, str]] = {}
        if memo.is_file():
            self._known = json.loads(memo.read_bytes())

    def of(self, paths: Iterable[str | Path]) -> list[str]:
        """The SHA-256 of each file, or `missing`."""
        self._changed = False
        digests = [self._one(Path(path)) for path in paths]
        if self._changed:
            remember(self._known, self._memo)
        return digests

    def _one(self, path: Path) -> str:
        try:
            stat = path.stat()
            stamp = f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
            known_stamp, digest = self._known.get(str(path), ("", ""))
            if known_stamp != stamp:
                digest = file_digest(path)
                self._known[str(path)], self._changed = (stamp, digest), True
        except OSError:
            return "missing"
        return digest
