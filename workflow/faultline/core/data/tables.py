"""Tables as people save them, read as text: delimited files, workbooks and class folders."""

import csv
import gzip
import re
import zlib
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import accumulate, chain, islice
from pathlib import Path
from typing import Any

from faultline.core import limits
from faultline.core.data import sounds
from faultline.core.data.spelling import fold, fold_header
from faultline.core.errors import FaultlineError, listing, suggestion

Record = tuple[int, list[str]]  # the row's number as an editor shows it, and its cells

_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 50
_END = "\uffff"  # fed in after the last line; it lands inside a cell if a quote is open
_SAMPLE_SUFFIXES = {".dcm", ".dicom", "", *sounds.SUFFIXES}


@dataclass(frozen=True)
class Table:
    path: Path
    rows: list[int]
    columns: dict[str, list[str]]


def read_table(
    path: Path,
    wanted: Sequence[str],
    *,
    sheet: str | None = None,
    everything: bool = False,
    optional: Sequence[str] = (),
    keep: Container[int] | None = None,
) -> Table:
    """The wanted columns under the names asked for, in all rows or in those to `keep`.

    With `everything`, all named columns as spelled; `wanted` then only helps find the header.
    """
    header, records = open_table(path, wanted, sheet)
    if everything:
        positions = {name: header.index(name) for name in header if name}
    else:
        present = [name for name in optional if fold_header(name) in map(fold_header, header)]
        positions = locate(path, header, [*wanted, *present])
    table = Table(path, [], {name: [] for name in positions})
    for row, cells in records if keep is None else (one for one in records if one[0] in keep):
        table.rows.append(row)
        for name, position in positions.items():
            table.columns[name].append(cells[position])
    if not table.rows:
        raise FaultlineError(f"{path} has a header and no rows. Add a row for each sample.")
    return table


def check_columns(path: Path, wanted: Sequence[str], sheet: str | None) -> None:
    """Reads no more than the header."""
    locate(path, open_table(path, wanted, sheet)[0], wanted)


def locate(path: Path, header: Sequence[str], wanted: Iterable[str]) -> dict[str, int]:
    """Where each wanted column is, or an error that lists all that are not there."""
    positions, problems = {}, []
    for name in dict.fromkeys(wanted):
        found = [i for i, cell in enumerate(header) if cell == name] or [
            i for i, cell in enumerate(header) if fold_header(cell) == fold_header(name)
        ]
        if len(found) == 1:
            positions[name] = found[0]
        elif found:
            problems.append(f"{path} has {len(found)} columns called {name!r}. Rename all but one.")
        else:
            remedy = suggestion(name, filter(None, header))
            problems.append(f"{path} has no column {name!r}. {remedy}")
    if problems:
        raise FaultlineError("\n".join(problems))
    return positions


def open_table(
    path: Path, wanted: Sequence[str], sheet: str | None = None
) -> tuple[list[str], Iterator[Record]]:
    """The header, and the filled rows below it, each as wide as the header."""
    if not path.exists():
        raise FaultlineError(
            f"{path} does not exist. Paths in the config are relative to the working directory."
        )
    if path.is_dir():
        return ["path", "label"], _rows_below(path, ["path", "label"], _class_folders(path))
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise FaultlineError(f"{path}: this format is not read. Save it as .xlsx or CSV.")
    workbook = path.suffix.lower() in (".xlsx", ".xlsm")
    records = _best_sheet(path, wanted, sheet) if workbook else _best_separator(path, wanted)
    top = list(islice(records, _HEADER_WITHIN))
    if not top:
        raise FaultlineError(f"{path} is empty. It needs a header and a row for each sample.")
    position = _header(top, wanted)[1]
    header = top[position][1]
    return header, _rows_below(path, header, chain(top[position + 1 :], records))


def _header(top: Sequence[Record], wanted: Sequence[str]) -> tuple[tuple[int, int], int]:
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


def _rows_below(path: Path, header: list[str], records: Iterable[Record]) -> Iterator[Record]:
    width = len(header)
    for count, (row, cells) in enumerate(records):
        if count == limits.ROWS:
            raise _too_long(path)
        if any(cells[width:]):
            raise FaultlineError(
                f"{path}, row {row}: more cells than the header's {width}. "
                "Put quotes around a value that holds the separator."
            )
        if cells != header:  # joined files repeat their header
            yield row, cells[:width] + [""] * (width - len(cells))


def _best_separator(path: Path, wanted: Sequence[str]) -> Iterator[Record]:
    def fit(separator: str) -> tuple[int, int]:
        top = list(islice(_delimited(path, separator, strict=False), _HEADER_WITHIN))
        return _header(top, wanted)[0]

    separator = max(_SEPARATORS, key=fit)
    _refuse_if_long(path, separator)
    return _delimited(path, separator, strict=True)


def _open(path: Path, mode: str, **options: Any) -> Any:
    return (gzip.open if path.suffix.lower() == ".gz" else open)(path, mode, **options)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        raise FaultlineError(
            f"{path} is not UTF-8 text. Save it as 'CSV UTF-8' or as .xlsx."
        ) from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise FaultlineError(
            f"{path} is not a whole gzip file. Copy or compress it again."
        ) from error
    except OSError as error:
        raise FaultlineError(f"{path}: {error.strerror}. Make the file readable.") from error


def _too_long(path: Path) -> FaultlineError:
    return FaultlineError(f"{path} has over {limits.ROWS:,} rows. Audit a sample of it.")


def _refuse_if_long(path: Path, separator: str) -> None:
    """Before any row is kept. Rows are counted only where the lines are too many."""
    with _reading(path), _open(path, "rb") as file:
        ends = accumulate(block.count(b"\n") for block in iter(lambda: file.read(2**20), b""))
        many = any(lines > limits.ROWS for lines in ends)
    if many:
        with (
            _reading(path),
            _open(path, "rt", encoding="latin-1", newline="") as text,
            suppress(csv.Error),
        ):
            filled = filter(any, csv.reader(text, delimiter=separator))
            if next(islice(filled, limits.ROWS + 1, None), None):
                raise _too_long(path)


def _delimited(path: Path, separator: str, *, strict: bool) -> Iterator[Record]:
    row = 1
    try:
        with _reading(path), _open(path, "rt", encoding="utf-8-sig", newline="") as file:
            # csv's own strict mode would also refuse a space after a closing quote.
            reader = csv.reader(chain(file, [_END]), delimiter=separator, skipinitialspace=True)
            for cells in reader:
                if cells == [_END]:
                    break
                if strict and reader.line_num > row and _swallowed_rows(cells, separator):
                    raise csv.Error("a quote is not closed")
                if any(cells := [cell.strip() for cell in cells]):
                    yield row, cells
                row = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise FaultlineError(f"{path}, row {row}: {error}. Check its quotes.") from error


def _swallowed_rows(cells: list[str], separator: str) -> bool:
    """Whether a cell of several lines holds whole rows, as it does after a stray quote."""
    for cell in cells:
        inner = cell.split("\n")[1:-1]
        whole = [line.count(separator) >= max(len(cells) - 1, 1) for line in inner]
        if cell.endswith(_END) or (len(whole) > 1 and all(whole)):
            return True
    return False


def _best_sheet(path: Path, wanted: Sequence[str], name: str | None) -> Iterator[Record]:
    import openpyxl

    try:
        sheets = openpyxl.load_workbook(path, read_only=True, data_only=True).worksheets
    except Exception as error:  # a damaged workbook fails in zipfile, XML or openpyxl
        raise FaultlineError(f"{path} is not a readable workbook. Save it again.") from error
    titles = [sheet.title for sheet in sheets]
    if name is not None:
        sheets = [sheet for sheet in sheets if fold(sheet.title) == fold(name)]
        if not sheets:
            raise FaultlineError(f"{path} has no sheet {name!r}. {suggestion(name, titles)}")
    tops = [list(islice(_cells(sheet), _HEADER_WITHIN)) for sheet in sheets]
    fits = [_header(top, wanted)[0] for top in tops]
    best = [s.title for s, fit in zip(sheets, fits, strict=True) if fit[0] == max(fits)[0] > 0]
    if len(best) > 1:
        raise FaultlineError(f"{path}: the sheets {listing(best)} all fit. Set `sheet` to one.")
    # A formatted cell far to the right would make every row that wide, so stop where the top does.
    chosen = fits.index(max(fits))
    return _cells(sheets[chosen], max((len(cells) for _, cells in tops[chosen]), default=1))


def _cells(sheet: Any, width: int | None = None) -> Iterator[Record]:
    sheet.reset_dimensions()  # some programs store a wrong size, which would cut rows off
    for row, cells in enumerate(sheet.iter_rows(max_col=width), start=1):
        filled = {
            i: text
            for i, cell in enumerate(cells)
            if cell.value is not None and (text := _shown(cell))
        }
        if filled:
            yield row, [filled.get(index, "") for index in range(width or max(filled) + 1)]


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, int | float) and not isinstance(value, bool) and value == int(value):
        padded = re.fullmatch("0+", cell.number_format or "")
        return str(int(value)).zfill(len(cell.number_format) if padded else 1)
    return str(value).removesuffix(" 00:00:00").strip()


def _class_folders(folder: Path) -> Iterator[Record]:
    from PIL import Image

    readable = {s for s, form in Image.registered_extensions().items() if form in Image.OPEN}
    suffixes = readable | _SAMPLE_SUFFIXES
    # One glob a child, since rglob does not enter a class folder that is a link.
    found = [file for child in folder.iterdir() for file in (child, *child.rglob("*"))]
    files = [
        file.relative_to(folder)
        for file in sorted(found)
        if file.suffix.lower() in suffixes and file.is_file()
    ]
    visible = [file for file in files if not any(part.startswith(".") for part in file.parts)]
    if not visible:
        raise FaultlineError(f"{folder} holds no samples. Put them in one subfolder per class.")
    for row, file in enumerate(visible, start=1):
        yield row, [file.as_posix(), file.parts[0] if len(file.parts) > 1 else ""]
