"""Sheets that Faultline writes, and that people fill in and bring back."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from faultline.data.spelling import fold
from faultline.data.tables import read_table
from faultline.errors import FaultlineError

# The latest format of each kind of sheet, by the column that people fill in.
VERSIONS = {"label": 1, "corrected": 2}


@dataclass(frozen=True)
class Entry:
    place: str  # in the sheet
    cells: dict[str, str]


def read_lines(path: Path, answer: str, optional: Sequence[str]) -> Iterator[Entry]:
    """All rows, whether their `answer` is filled in or not."""
    table = read_table(path, ["row", answer], optional=[*optional, "format_version"])
    readable = ["", *map(str, range(1, VERSIONS[answer] + 1))]
    for number, *row in zip(table.rows, *table.columns.values(), strict=True):
        cells = {
            name: cell.removeprefix("'") for name, cell in zip(table.columns, row, strict=True)
        }
        if fold(cells.get("format_version", "")) not in readable:
            raise FaultlineError(
                f"{path}, row {number}: its `format_version` is {cells['format_version']}, and "
                f"this Faultline reads up to {VERSIONS[answer]}. Upgrade Faultline."
            )
        yield Entry(f"{path}, row {number}", cells)


def read_sheet(path: Path, answer: str, optional: Sequence[str]) -> Iterator[Entry]:
    """The rows whose `answer` is filled in."""
    return (entry for entry in read_lines(path, answer, optional) if entry.cells[answer])


def refuse_filled(
    path: Path,
    answer: str,
    remedy: str,
    kept: Callable[[Entry], bool] = lambda _: False,
    columns: Sequence[str] = ("key",),
) -> None:
    """A run would overwrite the sheet, with somebody's work in it that is not `kept` elsewhere.
    `columns` are those that `kept` reads."""
    if not path.is_file() or len(path.read_bytes().strip().splitlines()) < 2:
        return
    try:
        entries = list(read_sheet(path, answer, columns))
    except FaultlineError as error:
        raise FaultlineError(
            f"{path} has been edited and cannot be read, and a run would overwrite it. Move it "
            f"out of `results`. {error}"
        ) from error
    if unsaved := [entry for entry in entries if not kept(entry)]:
        raise FaultlineError(
            f"{unsaved[0].place}: `{answer}` is filled in on {len(unsaved):,} line(s) that only "
            f"this sheet holds, and a run would overwrite it. {remedy}"
        )
