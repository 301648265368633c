"""Readers of delimited text, xlsx, Parquet and JSON. Each yields its rows with cells as text."""

import bz2
import csv
import gzip
import json
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import accumulate, chain, islice, pairwise, tee
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Literal, NamedTuple

from faultline import limits
from faultline.data.cells import fold, fold_header
from faultline.errors import FaultlineError, import_extra, listing, suggestion

if TYPE_CHECKING:
    from openpyxl import Workbook
    from openpyxl.cell import Cell
    from openpyxl.worksheet.worksheet import Worksheet

HEADER_SEARCH_ROWS = 50
UNCOMPUTED_FORMULA = "(a formula with no stored value)"

_BLOCK_ROWS = 256
_LINE_BREAK = re.compile(r"\r\n|\r|\n")
_SEPARATORS = ",;\t|"
_END_OF_FILE = "\uffff"  # fed in after the last line; it lands inside a cell if a quote is open
_QUOTED_CELL = r'"(?:[^"]|"")*+"'


class Record(NamedTuple):
    row: int  # the row's number, as an editor shows it
    cells: list[str]


class Block(NamedTuple):
    """Consecutive rows, which are far quicker to handle together. Cells may have spaces around."""

    rows: Sequence[int]
    cells: list[list[str]]

    @staticmethod
    def of(records: Sequence[Record]) -> "Block":
        return Block([record.row for record in records], [record.cells for record in records])

    def records(self) -> Iterator[Record]:
        """The rows that are not blank, with their cells stripped."""
        for row, cells in zip(self.rows, self.cells, strict=True):
            stripped = [cell.strip() for cell in cells]
            if any(stripped):
                yield Record(row, stripped)


def in_blocks(records: Iterator[Record]) -> Iterator[Block]:
    while batch := list(islice(records, _BLOCK_ROWS)):
        yield Block.of(batch)


def each_record(blocks: Iterable[Block]) -> Iterator[Record]:
    return chain.from_iterable(map(Block.records, blocks))


class HeaderMatch(NamedTuple):
    """The row that is most likely the header."""

    position: int
    n_wanted: int  # how many of the wanted column names it holds
    n_filled: int


def find_header(first_records: Sequence[Record], wanted: Sequence[str]) -> HeaderMatch:
    """The row with the most wanted names, or else the first that is about as wide as most."""
    if not first_records:
        return HeaderMatch(position=0, n_wanted=0, n_filled=0)
    names = set(map(fold_header, wanted))
    candidates = [
        HeaderMatch(
            position,
            n_wanted=len(names.intersection(map(fold_header, record.cells))),
            n_filled=sum(map(bool, record.cells)),
        )
        for position, record in enumerate(first_records)
    ]
    best = max(candidates, key=_header_score)
    if best.n_wanted:
        return best
    median_width = sorted(match.n_filled for match in candidates)[len(candidates) // 2]
    # A header may leave one cell blank, above an index.
    min_width = max(median_width - 1, min(median_width, 2))
    return next(match for match in candidates if match.n_filled >= min_width)


def _header_score(match: HeaderMatch) -> tuple[int, int]:
    return match.n_wanted, match.n_filled


def too_many_rows_error(path: Path) -> FaultlineError:
    return FaultlineError(f"{path} has over {limits.ROWS:,} rows. Audit a sample of it.")


# Compressed files


def _open_zip_member(path: Path, mode: str, **options: Any) -> IO[Any]:
    members = [member for member in zipfile.Path(path).iterdir() if member.is_file()]
    if len(members) != 1:
        raise FaultlineError(f"{path} is compressed, and holds more than one table. Unpack it.")
    return members[0].open("rb") if "b" in mode else members[0].open("r", **options)


_DECOMPRESSORS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_zip_member,
}


def format_suffix(path: Path) -> str:
    """The suffix that names the file's format: `.csv` for `table.csv.gz`."""
    if path.suffix.lower() in _DECOMPRESSORS:
        path = Path(path.stem)
    return path.suffix.lower()


@contextmanager
def _open(path: Path, mode: str, **options: str) -> Iterator[IO[Any]]:
    """Opens a file that may be compressed, and explains any error in reading it."""
    opener: Callable[..., Any] = _DECOMPRESSORS.get(path.suffix.lower(), open)
    try:
        with opener(path, mode, **options) as file:
            yield file
    except UnicodeDecodeError as error:
        raise FaultlineError(
            f"{path} is not UTF-8 text. Save it as 'CSV UTF-8' or as .xlsx."
        ) from error
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        if cause := getattr(error, "strerror", None):
            raise FaultlineError(f"{path}: {cause}. Make the file readable.") from error
        compression = "gzip" if path.suffix.lower() == ".gz" else path.suffix
        raise FaultlineError(
            f"{path} is not a whole {compression} file. Copy or compress it again."
        ) from error


# Delimited text


class Dialect(NamedTuple):
    separator: str
    quoted: bool  # whether quotation marks enclose cells, or are part of them


def find_dialect(path: Path, wanted: Sequence[str]) -> Dialect:
    """With whichever common separator fits best."""

    def score(separator: str) -> tuple[int, bool, int]:
        records = each_record(read_delimited(path, Dialect(separator, quoted=True), strict=False))
        first_records = list(islice(records, HEADER_SEARCH_ROWS))
        header = find_header(first_records, wanted)
        widths = {len(record.cells) for record in first_records}
        is_rectangular = header.n_filled > 1 and len(widths) == 1
        return header.n_wanted, is_rectangular, header.n_filled

    separator = max(_SEPARATORS, key=score)
    _check_row_limit(path, separator)
    return Dialect(separator, quoted=separator != "\t" or _tsv_uses_quotes(path))


def _check_row_limit(path: Path, separator: str) -> None:
    """Refuses a long table before any row is kept. Rows are parsed only if lines are too many."""
    with _open(path, "rb") as file:
        blocks = iter(partial(file.read, 2**20), b"")
        line_counts = accumulate(block.count(b"\n") for block in blocks)
        if all(n_lines <= limits.ROWS for n_lines in line_counts):
            return
    with _open(path, "rt", encoding="latin-1", newline="") as text, suppress(csv.Error):
        filled_rows = filter(any, csv.reader(text, delimiter=separator))
        if next(islice(filled_rows, limits.ROWS + 1, None), None):
            raise too_many_rows_error(path)


def _tsv_uses_quotes(path: Path) -> bool:
    """Many TSV files, such as GLUE's, quote nothing: each line is a row, and a text may start with
    a quotation mark."""
    width = 0
    has_stray_quote = False
    with _open(path, "rt", encoding="utf-8-sig", newline="") as file:
        for line in filter(str.strip, file):
            cells = line.split("\t")
            if width and len(cells) != width:
                return True
            if len(cells) > 1:  # a title may stand above the header
                width = len(cells)
            has_stray_quote = has_stray_quote or any(
                not re.fullmatch(_QUOTED_CELL, cell.strip())
                for cell in cells
                if cell.startswith('"')
            )
    return not has_stray_quote


def read_delimited(
    path: Path, dialect: Dialect, *, strict: bool = True, n_lines_skipped: int = 0
) -> Iterator[Block]:
    """Unless `strict`, it ends in silence at a row that cannot be parsed."""
    separator, quoted = dialect
    with _open(path, "rt", encoding="utf-8-sig", newline="") as file:
        lines, raw_lines = tee(chain(islice(file, n_lines_skipped, None), [_END_OF_FILE]))
        # csv's own strict mode would also refuse a space after a closing quote.
        quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, quoting=quoting)
        failure = None
        while not failure:
            n_lines_read = reader.line_num
            first_row = n_lines_skipped + n_lines_read + 1
            cells: list[list[str]] = []
            try:
                cells.extend(islice(reader, _BLOCK_ROWS))
            except csv.Error as error:
                failure = error
            block_lines = list(islice(raw_lines, reader.line_num - n_lines_read))
            if not block_lines:
                return
            rows = _first_rows(cells, first_row, len(block_lines), is_whole=not failure)
            if strict and rows[-1] > first_row + len(cells):
                _check_quotes(path, cells, rows, block_lines, separator)
            if strict and failure:
                raise FaultlineError(f"{path}, row {rows[-1]}: {failure}. Check its quotes.")
            if cells[-1:] == [[_END_OF_FILE]]:
                cells.pop()
            yield Block(rows[: len(cells)], cells)


def _first_rows(
    records: list[list[str]], first_row: int, n_lines: int, *, is_whole: bool
) -> Sequence[int]:
    """The number of each record's first line, and lastly that of the line after them."""
    if n_lines == len(records):
        return range(first_row, first_row + n_lines + 1)
    lengths = [1 + len(_LINE_BREAK.findall(" ".join(cells))) for cells in records]
    rows = list(accumulate(lengths, initial=first_row))
    return [*rows[:-1], first_row + n_lines] if is_whole else rows


def _check_quotes(
    path: Path, records: list[list[str]], rows: Sequence[int], lines: list[str], separator: str
) -> None:
    for cells, (row, next_row) in zip(records, pairwise(rows), strict=True):
        its_lines = lines[row - rows[0] : next_row - rows[0]]
        if len(its_lines) > 1 and _has_unclosed_quote(cells, its_lines, separator):
            raise FaultlineError(f"{path}, row {row}: a quote is not closed. Check its quotes.")


def _has_unclosed_quote(cells: list[str], lines: list[str], separator: str) -> bool:
    """Whether a record of several lines holds whole rows, as it does after a stray quote."""
    separators_per_row = max(len(cells) - 1, 1)
    for cell in cells:
        inner_lines = cell.split("\n")[1:-1]
        look_like_rows = all(line.count(separator) >= separators_per_row for line in inner_lines)
        if cell.endswith(_END_OF_FILE) or (len(inner_lines) > 1 and look_like_rows):
            return True
    valid_cell = rf' *+(?:{_QUOTED_CELL} *|[^"{separator}][^{separator}]*+|)'
    valid_record = rf"{valid_cell}(?:[{separator}]{valid_cell})*+"
    return not re.fullmatch(valid_record, "".join(lines).rstrip("\r\n"))


# Workbooks


def read_workbook(path: Path, wanted: Sequence[str], sheet_name: str | None) -> Iterator[Record]:
    """The rows of the named sheet, or else of the one whose header fits best."""
    sheets = _load_workbook(path, data_only=False).worksheets
    if sheet_name is not None:
        titles = [sheet.title for sheet in sheets]
        sheets = [sheet for sheet in sheets if fold(sheet.title) == fold(sheet_name)]
        if not sheets:
            remedy = suggestion(sheet_name, titles)
            raise FaultlineError(f"{path} has no sheet {sheet_name!r}. {remedy}")
    previews = [list(islice(_sheet_records(path, sheet), HEADER_SEARCH_ROWS)) for sheet in sheets]
    headers = [find_header(preview, wanted) for preview in previews]
    best = max(range(len(sheets)), key=lambda index: _header_score(headers[index]))
    tied_titles = [
        sheet.title
        for sheet, header in zip(sheets, headers, strict=True)
        if header.n_wanted == headers[best].n_wanted
    ]
    if headers[best].n_wanted and len(tied_titles) > 1:
        raise FaultlineError(
            f"{path}: the sheets {listing(tied_titles)} all fit. Set `sheet` to one."
        )
    # A formatted cell far to the right would make every row that wide, so the first rows decide.
    width = max((len(record.cells) for record in previews[best]), default=1)
    return _sheet_records(path, sheets[best], width)


def _load_workbook(path: Path, *, data_only: bool) -> "Workbook":
    import openpyxl

    try:
        return openpyxl.load_workbook(path, read_only=True, data_only=data_only)
    except Exception as error:  # a damaged workbook fails in zipfile, XML or openpyxl
        raise FaultlineError(f"{path} is not a readable workbook. Save it again.") from error


def _sheet_rows(sheet: "Worksheet", width: int | None) -> Iterator[tuple[int, Sequence["Cell"]]]:
    sheet.reset_dimensions()  # some programs store a wrong size, which would cut rows off
    return enumerate(sheet.iter_rows(max_col=width), start=1)


def _sheet_records(path: Path, sheet: "Worksheet", width: int | None = None) -> Iterator[Record]:
    value_rows = None  # openpyxl gives formulas or their values, so values take a second reading
    for row, cells in _sheet_rows(sheet, width):
        texts = {i: _displayed_text(cell) for i, cell in enumerate(cells) if cell.value is not None}
        formula_positions = [i for i in texts if cells[i].data_type == "f"]
        if formula_positions:
            if value_rows is None:
                value_rows = _sheet_rows(_load_workbook(path, data_only=True)[sheet.title], width)
            value_cells = next(values for value_row, values in value_rows if value_row == row)
            texts |= {i: _displayed_text(value_cells[i]) for i in formula_positions}
        filled = {i: text for i, text in texts.items() if text}
        if filled:
            n_cells = width or max(filled) + 1
            yield Record(row, [filled.get(i, "") for i in range(n_cells)])


def _displayed_text(cell: "Cell") -> str:
    """The cell as a spreadsheet program shows it."""
    value = cell.value
    if value is None:  # a formula, which is typed as text if its result was an empty text
        return "" if cell.data_type == "str" else UNCOMPUTED_FORMULA
    if isinstance(value, int | float) and not isinstance(value, bool) and value == int(value):
        is_zero_padded = re.fullmatch("0+", cell.number_format or "")
        return str(int(value)).zfill(len(cell.number_format) if is_zero_padded else 1)
    return str(value).removesuffix(" 00:00:00").strip()


# Parquet and JSON


def read_parquet(path: Path) -> Iterator[Record]:
    """The header as row 0, and then the rows."""
    parquet = import_extra("pyarrow.parquet", "parquet")
    try:
        file = parquet.ParquetFile(path)
    except (OSError, ValueError) as error:
        raise FaultlineError(f"{path} is not a whole Parquet file. Save it again.") from error
    if file.metadata.num_rows > limits.ROWS:
        raise too_many_rows_error(path)
    yield Record(0, file.schema_arrow.names)
    row = 0
    for batch in file.iter_batches(1024):
        columns = [column.to_pylist() for column in batch]
        for values in zip(*columns, strict=True):
            row += 1
            yield Record(row, list(map(_as_text, values)))


def read_json(path: Path) -> Iterator[Record]:
    """The header as row 0, and then the rows, from JSON Lines or from one list of objects."""
    header = list(dict.fromkeys(key for _, entry in _json_objects(path) for key in entry))
    yield Record(0, header)
    for row, entry in _json_objects(path):
        yield Record(row, [_as_text(entry.get(key)) for key in header])


def _json_objects(path: Path) -> Iterator[tuple[int, dict[str, object]]]:
    """Each object that is not empty, with its row number."""
    for row, entry in enumerate(_json_values(path), start=1):
        if row > limits.ROWS:
            raise too_many_rows_error(path)
        if not isinstance(entry, dict):
            raise FaultlineError(
                f"{path}, row {row} is not a JSON object. Save one object a line, as pandas' "
                "to_json(orient='records', lines=True) does."
            )
        if entry:
            yield row, entry


def _json_values(path: Path) -> Iterator[object]:
    """One value for each line, or for each item if the whole file is a list."""
    with _open(path, "rt", encoding="utf-8-sig") as file:
        for index, line in enumerate(file):
            if index == 0 and line.lstrip().startswith("["):
                items = _parse_json(line + file.read())
                yield from items if isinstance(items, list) and items else [None]
            else:
                yield _parse_json(line.strip() or "{}")


def _parse_json(text: str) -> object:
    """None if the text is not valid JSON."""
    try:
        return json.loads(text)
    except (json.JSONDecodeError, RecursionError):
        return None


def _as_text(value: object) -> str:
    if isinstance(value, dict) and "path" in value:  # a file, as Hugging Face's datasets name one
        value = value["path"]
    is_nan = value != value
    if value is None or is_nan or isinstance(value, bytes):
        return ""
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value).strip()
