"""The files that a run is planned on, each as it was when the run first looked at it."""

import json
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from faultline.digests import MISSING, file_digests
from faultline.errors import InputChanged


def write_whole(content: bytes, path: Path) -> None:
    """In one step, since the run may be killed, or another be reading it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f"{uuid.uuid4().hex}.tmp")
    try:
        scratch.write_bytes(content)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def stamp(path: str | Path) -> str:
    """Differs once the file is written to. No copy or archive can set its change time back."""
    try:
        stat = Path(path).stat()
    except OSError:
        return MISSING
    return f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns} {stat.st_ino}"


class Memo(dict[str, Any]):
    """What is slow to work out, kept between runs. Only a real run saves it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._saved = path.read_bytes() if path.is_file() else b"{}"
        super().__init__(json.loads(self._saved))

    def save(self) -> None:
        if (content := json.dumps(self).encode()) != self._saved:
            write_whole(content, self._path)
            self._saved = content


class Snapshot:
    def __init__(self, memo: Memo) -> None:
        self._memo, self._seen = memo, set[str]()

    def digests(self, paths: Iterable[str | Path]) -> list[str]:
        return [self._memo[path][1] for path in self._look(paths)]

    def stamps(self, paths: Iterable[str | Path]) -> dict[str, str]:
        return {path: self._memo[path][0] for path in self._look(paths)}

    def _look(self, paths: Iterable[str | Path]) -> list[str]:
        names = list(map(str, paths))
        new = {path: stamp(path) for path in names if path not in self._seen}
        changed = [path for path, now in new.items() if self._memo.get(path, [""])[0] != now]
        for path, digest in zip(changed, file_digests(changed), strict=True):
            self._memo[path] = [new[path], digest]
        self._seen.update(new)
        return names


def check_stamps(stamps: dict[str, str]) -> None:
    for path, before in stamps.items():
        if stamp(path) != before:
            raise InputChanged(path)
