"""The record of which samples a repair was fitted on. It stays with the owner of the data.

Ids are few enough to be tried one by one, so their hashes give them back and cannot go into the
model. The record lies outside `results`, so that it outlasts a clean-up, as the model does.
"""

import hashlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from faultline.data.samples import Samples
from faultline.data.spelling import fold
from faultline.errors import FaultlineError, unwritable
from faultline.snapshot import write_whole

FOLDER = Path(".faultline/repairs")


@dataclass(frozen=True, kw_only=True)
class RepairRecord:
    """`samples`, `ids` and `rows` are fingerprints."""

    format_version: Literal[1] = 1
    samples: list[str]
    ids: list[str]
    rows: list[str] = field(
        default_factory=list
    )  # of a table's rows wherever they lie, with repeats

    @staticmethod
    def of(samples: Samples, positions: list[int]) -> "RepairRecord":
        return RepairRecord(
            samples=sample_prints(samples, positions),
            ids=id_prints(samples, positions),
            rows=row_prints(samples, positions),
        )

    @staticmethod
    def merged(records: list["RepairRecord"]) -> "RepairRecord":
        rows = Counter[str]()
        for record in records:
            rows |= Counter(record.rows)
        return RepairRecord(
            samples=sorted({mark for record in records for mark in record.samples if mark}),
            ids=sorted({mark for record in records for mark in record.ids if mark}),
            rows=sorted(rows.elements()),
        )


_FORMAT = TypeAdapter(RepairRecord)


def record_file(repair: str) -> Path:
    """Where the working directory keeps it."""
    return FOLDER / f"{repair}.json"


def find_record(repair: str, model: Path) -> Path | None:
    """In the working directory, or in the project that the model still lies in."""
    places = [folder / record_file(repair) for folder in (Path(), *model.absolute().parents)]
    return next(filter(Path.is_file, places), None)


def read_record(path: Path) -> RepairRecord:
    try:
        return _FORMAT.validate_json(path.read_bytes())
    except (OSError, ValidationError) as error:
        raise FaultlineError(
            f"{path} cannot be read, or is from a later release. Copy it again from the project "
            "that made the repair, or upgrade Faultline."
        ) from error


def save_record(repair: str, record: RepairRecord) -> None:
    """Adds to an earlier one, since the same repair can come from data with other ids."""
    path = record_file(repair)
    earlier = [read_record(path)] if path.is_file() else []
    try:
        write_whole(b"*\n", FOLDER / ".gitignore")
        write_whole(_FORMAT.dump_json(RepairRecord.merged([*earlier, record])), path)
    except OSError as error:
        raise unwritable(error, FOLDER) from error


def _fingerprint(text: str) -> str:
    """Records and models of format 1 hold these, so the recipe must never change."""
    return hashlib.blake2b(text.encode(), digest_size=6).hexdigest() if text else ""


def sample_prints(samples: Samples, positions: Iterable[int]) -> list[str]:
    """A table's row counts with its number, since equal rows recur by chance."""
    if samples.features:
        return [_fingerprint(f"{samples.rows[i]} {samples.sources[i]}") for i in positions]
    return [_fingerprint((samples.contents or samples.sources)[i]) for i in positions]


def row_prints(samples: Samples, positions: Iterable[int]) -> list[str]:
    """Of the features alone. Empty unless the samples are rows of a table."""
    return [_fingerprint(samples.sources[i]) for i in positions] if samples.features else []


def id_prints(samples: Samples, positions: Iterable[int]) -> list[str]:
    return [_fingerprint(fold(samples.ids[i])) if samples.ids else "" for i in positions]
