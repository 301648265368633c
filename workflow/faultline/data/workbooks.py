"""Tables in xlsx workbooks, with each cell as it is shown."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from faultline.data.records import HEADER_WITHIN, Record, find_header
from faultline.data.spelling import fold
from faultline.errors import FaultlineError, listing, suggestion

UNCOMPUTED = "(a formula with no stored value)"


def read_workbook(path: Path, wanted: Sequence[str], name: str | None) -> Iterator[Record]:
    sheets = _load(path, values=False).worksheets
    titles = [sheet.title for sheet in sheets]
    if name is not None:
        sheets = [sheet for sheet in sheets if fold(sheet.title) == fold(name)]
        if not sheets:
            raise FaultlineError(f"{path} has no sheet {name!r}. {suggestion(name, titles)}")
    tops = [list(islice(_records(path, sheet), HEADER_WITHIN)) for sheet in sheets]
    fits = [find_header(top, wanted)[0] for top in tops]
    best = [s.title for s, fit in zip(sheets, fits, strict=True) if fit[0] == max(fits)[0] > 0]
    if len(best) > 1:
        raise FaultlineError(f"{path}: the sheets {listing(best)} all fit. Set `sheet` to one.")
    # A formatted cell far to the right would make every row that wide, so stop where the top does.
    chosen = fits.index(max(fits))
    width = max((len(cells) for _, cells in tops[chosen]), default=1)
    return _records(path, sheets[chosen], width)


def _load(path: Path, *, values: bool) -> Any:
    import openpyxl

    try:
        return openpyxl.load_workbook(path, read_only=True, data_only=values)
    except Exception as error:  # a damaged workbook fails in zipfile, XML or openpyxl
        raise FaultlineError(f"{path} is not a readable workbook. Save it again.") from error


def _rows(sheet: Any, width: int | None) -> Iterator[tuple[int, Any]]:
    sheet.reset_dimensions()  # some programs store a wrong size, which would cut rows off
    return enumerate(sheet.iter_rows(max_col=width), start=1)


def _records(path: Path, sheet: Any, width: int | None = None) -> Iterator[Record]:
    results = None  # openpyxl gives formulas or their values, so those take a second reading
    for row, cells in _rows(sheet, width):
        texts = {i: _shown(cell) for i, cell in enumerate(cells) if cell.value is not None}
        if formulas := [i for i in texts if cells[i].data_type == "f"]:
            results = results or _rows(_load(path, values=True)[sheet.title], width)
            stored = next(own for number, own in results if number == row)
            texts |= {i: _shown(stored[i]) for i in formulas}
        if filled := {i: text for i, text in texts.items() if text}:
            yield row, [filled.get(index, "") for index in range(width or max(filled) + 1)]


def _shown(cell: Any) -> str:
    value = cell.value
    if value is None:  # of a formula, which is typed as text if it gave an empty one
        return "" if cell.data_type == "str" else UNCOMPUTED
    if isinstance(value, int | float) and not isinstance(value, bool) and value == int(value):
        padded = re.fullmatch("0+", cell.number_format or "")
        return str(int(value)).zfill(len(cell.number_format) if padded else 1)
    return str(value).removesuffix(" 00:00:00").strip()
