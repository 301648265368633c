"""Sheets that Faultline writes, and that people fill in and bring back."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from faultline.core.data.samples import Samples
from faultline.core.data.spelling import fold
from faultline.core.data.tables import Table, read_table
from faultline.core.errors import FaultlineError

VERSION = 1


@dataclass(frozen=True)
class Entry:
    place: str  # in the sheet
    cells: dict[str, str]


def read_sheet(path: Path, answer: str, optional: Sequence[str]) -> Iterator[Entry]:
    """The rows whose `answer` is filled in."""
    table: Table = read_table(path, ["row", answer], optional=[*optional, "format_version"])
    for number, *cells in zip(table.rows, *table.columns.values(), strict=True):
        own = {
            name: cell.removeprefix("'") for name, cell in zip(table.columns, cells, strict=True)
        }
        if fold(own.get("format_version", "")) not in ("", str(VERSION)):
            raise FaultlineError(
                f"{path}, row {number}: its `format_version` is {own['format_version']}, and this "
                f"Faultline reads {VERSION}. Upgrade Faultline."
            )
        if own[answer]:
            yield Entry(f"{path}, row {number}", own)


def refuse_filled(
    path: Path, answer: str, remedy: str, kept: Callable[[Entry], bool] = lambda _: False
) -> None:
    """A run would overwrite the sheet, with somebody's work in it that is not `kept` elsewhere."""
    filled = False
    with suppress(FaultlineError):  # it is absent or empty
        filled = not all(map(kept, read_sheet(path, answer, ["key"])))
    if filled:
        raise FaultlineError(f"{path} has been filled in, and a run would overwrite it. {remedy}")


class Finder:
    """From a sheet's entry to its sample, also after the table was sorted anew."""

    def __init__(self, samples: Samples) -> None:
        self._samples, self._by_name = samples, dict[str, list[int]]()
        self._by_row = {str(row): index for index, row in enumerate(samples.rows)}
        for index in range(len(samples)):
            self._by_name.setdefault(fold(samples.name(index)), []).append(index)

    def find(self, entry: Entry) -> list[int]:
        """Its row if that still has the sheet's `source`, or else the rows that have."""
        name, index = (
            fold(entry.cells.get("source", "")),
            self._by_row.get(fold(entry.cells["row"])),
        )
        if index is not None and name in ("", fold(self._samples.name(index))):
            return [index]
        if name and name in self._by_name:
            return self._by_name[name]
        raise FaultlineError(
            f"{entry.place}: the dataset has no row {entry.cells['row']}"
            + f" with the source {entry.cells.get('source')!r:.80}" * bool(name)
            + f" in {self._samples.table}. Correct or remove this line."
        )
