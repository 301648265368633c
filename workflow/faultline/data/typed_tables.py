"""Tables whose cells have types, as text: Parquet and JSON. The first record is the header."""

import json
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from faultline import limits
from faultline.data.records import Record, opened, too_long
from faultline.errors import FaultlineError, import_extra


def read_parquet(path: Path) -> Iterator[Record]:
    parquet = import_extra("pyarrow.parquet", "parquet")
    try:
        file = parquet.ParquetFile(path)
    except (OSError, ValueError) as error:
        raise FaultlineError(f"{path} is not a whole Parquet file. Save it again.") from error
    if file.metadata.num_rows > limits.ROWS:
        raise too_long(path)
    yield 0, file.schema_arrow.names
    parts = (zip(*(c.to_pylist() for c in part), strict=True) for part in file.iter_batches(1024))
    for row, values in enumerate(chain.from_iterable(parts), start=1):
        yield row, list(map(_text, values))


def read_json(path: Path) -> Iterator[Record]:
    header = list(dict.fromkeys(key for _, entry in _entries(path) for key in entry))
    yield 0, header
    yield from ((row, [_text(entry.get(key)) for key in header]) for row, entry in _entries(path))


def _entries(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """JSON Lines, or one list of such entries."""
    row = 0
    with opened(path, "rt", encoding="utf-8-sig") as file:
        for line, text in enumerate(file, start=1):
            listed = text.lstrip().startswith("[") and not row
            try:
                found = json.loads(text + file.read() if listed else text.strip() or "{}")
            except (json.JSONDecodeError, RecursionError):
                found = None
            for row, entry in enumerate(found, 1) if listed and found else [(line, found)]:
                if row > limits.ROWS:
                    raise too_long(path)
                if not isinstance(entry, dict):
                    raise FaultlineError(
                        f"{path}, row {row} is no JSON object. Save one object a line, as pandas' "
                        "to_json(orient='records', lines=True) does."
                    )
                yield from [(row, entry)] * bool(entry)


def _text(value: Any) -> str:
    if isinstance(value, dict) and "path" in value:  # a file, as Hugging Face's datasets name one
        value = value["path"]
    if value is None or value != value or isinstance(value, bytes):
        return ""
    if isinstance(value, list):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value).strip()
