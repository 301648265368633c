"""What the readers of all table formats share."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from faultline import limits
from faultline.data.spelling import fold_header
from faultline.errors import FaultlineError

Record = tuple[int, list[str]]  # the row's number as an editor shows it, and its cells

HEADER_WITHIN = 50


def find_header(top: Sequence[Record], wanted: Sequence[str]) -> tuple[tuple[int, int], int]:
    """How well the likeliest header fits (wanted names, then filled cells), and its position."""
    if not top:
        return (0, 0), 0
    names = set(map(fold_header, wanted))
    found = [len(names & set(map(fold_header, cells))) for _, cells in top]
    filled = [sum(map(bool, cells)) for _, cells in top]
    if max(found):
        position = max(range(len(top)), key=lambda i: (found[i], filled[i]))
    else:  # a header may leave one cell blank, above an index
        usual = sorted(filled)[len(filled) // 2]
        position = next(
            i for i, count in enumerate(filled) if count >= max(usual - 1, min(usual, 2))
        )
    return (found[position], filled[position]), position


def too_long(path: Path) -> FaultlineError:
    return FaultlineError(f"{path} has over {limits.ROWS:,} rows. Audit a sample of it.")


def _only_member(path: Path, mode: str, **options: Any) -> Any:
    files = [one for one in zipfile.Path(path).iterdir() if one.is_file()]
    if len(files) != 1:
        raise FaultlineError(f"{path} is compressed, and holds more than one table. Unpack it.")
    return files[0].open("rb" if "b" in mode else "r", **options)


_OPENERS: dict[str, Any] = {
    ".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zip": _only_member
}  # fmt: skip


def format_of(path: Path) -> str:
    """Its suffix, below that of any compression."""
    return (Path(path.stem) if path.suffix.lower() in _OPENERS else path).suffix.lower()


@contextmanager
def opened(path: Path, mode: str, **options: Any) -> Iterator[Any]:
    try:
        with _OPENERS.get(path.suffix.lower(), open)(path, mode, **options) as file:
            yield file
    except UnicodeDecodeError as error:
        raise FaultlineError(
            f"{path} is not UTF-8 text. Save it as 'CSV UTF-8' or as .xlsx."
        ) from error
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        if cause := getattr(error, "strerror", None):
            raise FaultlineError(f"{path}: {cause}. Make the file readable.") from error
        kind = "gzip" if path.suffix.lower() == ".gz" else path.suffix
        raise FaultlineError(
            f"{path} is not a whole {kind} file. Copy or compress it again."
        ) from error
