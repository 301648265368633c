"""Tables in text files, with any common separator."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, islice
from pathlib import Path

from faultline import limits
from faultline.data.records import HEADER_WITHIN, Record, find_header, opened, too_long
from faultline.errors import FaultlineError

_SEPARATORS = ",;\t|"
_END = "\uffff"  # fed in after the last line; it lands inside a cell if a quote is open
_QUOTED = r'"(?:[^"]|"")*+"'


def read_delimited(path: Path, wanted: Sequence[str]) -> Iterator[Record]:
    def fit(separator: str) -> tuple[int, bool, int]:
        top = list(islice(_records(path, separator, strict=False), HEADER_WITHIN))
        named, filled = find_header(top, wanted)[0]
        return named, filled > 1 and len({len(cells) for _, cells in top}) == 1, filled

    separator = max(_SEPARATORS, key=fit)
    _refuse_if_long(path, separator)
    return _records(path, separator, strict=True, quoted=separator != "\t" or _uses_quotes(path))


def _refuse_if_long(path: Path, separator: str) -> None:
    """Before any row is kept. Rows are counted only where the lines are too many."""
    with opened(path, "rb") as file:
        ends = accumulate(block.count(b"\n") for block in iter(lambda: file.read(2**20), b""))
        many = any(lines > limits.ROWS for lines in ends)
    if many:
        with opened(path, "rt", encoding="latin-1", newline="") as text, suppress(csv.Error):
            filled = filter(any, csv.reader(text, delimiter=separator))
            if next(islice(filled, limits.ROWS + 1, None), None):
                raise too_long(path)


def _uses_quotes(path: Path) -> bool:
    """Many TSV files, such as GLUE's, quote nothing: each line is a row, and a text may start with
    a quotation mark."""
    width, stray = 0, False
    with opened(path, "rt", encoding="utf-8-sig", newline="") as file:
        for cells in (line.split("\t") for line in file if line.strip()):
            if width and len(cells) != width:
                return True
            width = len(cells) * (len(cells) > 1)  # a title may stand above the header
            started = (cell.strip() for cell in cells if cell.startswith('"'))
            stray = stray or not all(re.fullmatch(_QUOTED, cell) for cell in started)
    return not stray


def _records(path: Path, separator: str, *, strict: bool, quoted: bool = True) -> Iterator[Record]:
    row, lines = 1, list[str]()

    def noted() -> Iterator[str]:
        with opened(path, "rt", encoding="utf-8-sig", newline="") as file:
            for line in file:
                lines.append(line)
                yield line
        yield _END

    # csv's own strict mode would also refuse a space after a closing quote.
    reader = csv.reader(
        noted(),
        delimiter=separator,
        skipinitialspace=True,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
    )
    try:
        for cells in reader:
            if cells == [_END]:
                break
            if strict and reader.line_num > row and _swallowed_rows(cells, lines, separator):
                raise csv.Error("a quote is not closed")
            if any(cells := [cell.strip() for cell in cells]):
                yield row, cells
            row = reader.line_num + 1
            lines.clear()
    except csv.Error as error:
        if strict:
            raise FaultlineError(f"{path}, row {row}: {error}. Check its quotes.") from error


def _swallowed_rows(cells: list[str], lines: list[str], separator: str) -> bool:
    """Whether a record of several lines holds whole rows, as it does after a stray quote."""
    for cell in cells:
        inner = cell.split("\n")[1:-1]
        whole = [line.count(separator) >= max(len(cells) - 1, 1) for line in inner]
        if cell.endswith(_END) or (len(whole) > 1 and all(whole)):
            return True
    sound = rf' *+(?:{_QUOTED} *|[^"{separator}][^{separator}]*+|)'
    return not re.fullmatch(rf"{sound}(?:[{separator}]{sound})*+", "".join(lines).rstrip("\r\n"))
