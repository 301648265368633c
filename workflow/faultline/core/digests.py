"""Content hashes, since a file's date says nothing of what it holds."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

from faultline.core.errors import InputChanged

MISSING = "missing"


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


def check_content(digest: str, *paths: str | Path) -> None:
    """Stop unless the files still hold what the run was planned on. `digest` may be cut short."""
    if digest and not file_digest(*paths).startswith(digest):
        raise InputChanged(paths[0])
