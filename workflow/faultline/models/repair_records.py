"""Where a repaired model came from, and which samples the repair was fitted on.

The `Origin` goes into the model's metadata. The `RepairRecord` stays with the owner of the data:
ids are few enough to be tried one by one, so their hashes give them away. Records lie outside
`results`, so that they outlast a clean-up, as the model does.
"""

import hashlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field, TypeAdapter, ValidationError

from faultline.data.cells import fold
from faultline.data.kinds import ROWS, kind_of_dataset
from faultline.data.samples import Samples
from faultline.digests import write_whole
from faultline.errors import FaultlineError, unwritable

if TYPE_CHECKING:
    from faultline.models.graph import Graph

ORIGIN_KEY = "faultline.repair"
_RECORDS_FOLDER = Path(".faultline/repairs")

RepairId = Annotated[str, Field(pattern=r"^[0-9a-f]{16}$")]  # it becomes a file's name


@dataclass(frozen=True, kw_only=True)
class Origin:
    """A note in the model. The model is handed on, so nothing here may depend on one sample."""

    format_version: Literal[2] = 2
    original: str  # the name of the original model's file, without its folder
    sha256: str
    output: str  # the tensor with the scores
    method: str
    findings: list[str]  # their kinds, since a title can quote a text
    repairs: list[RepairId]  # the earliest first, and this one last. Each names a record


@dataclass(frozen=True, kw_only=True)
class OriginWithFingerprints:
    """Format 1, which is only read. It held in the model what is now in the repair's record."""

    format_version: Literal[1] = 1
    original: str
    sha256: str
    output: str
    method: str
    findings: list[str]
    samples: list[str]
    ids: list[str]


ORIGIN_FORMAT = TypeAdapter[Origin | OriginWithFingerprints](Origin | OriginWithFingerprints)


def read_origin(graph: "Graph") -> Origin | OriginWithFingerprints | None:
    """Return None for a model that Faultline has not repaired."""
    notes = [entry.value for entry in graph.model.metadata_props if entry.key == ORIGIN_KEY]
    if not notes:
        return None
    try:
        return ORIGIN_FORMAT.validate_json(notes[0])
    except ValidationError as error:
        raise FaultlineError(
            f"{graph.path}: its metadata {ORIGIN_KEY!r} is damaged, or from a later release. Use "
            "the file as it was written, or upgrade Faultline."
        ) from error


@dataclass(frozen=True, kw_only=True)
class RepairRecord:
    """Fingerprints of the samples that a repair was fitted on."""

    format_version: Literal[1] = 1
    samples: list[str]
    ids: list[str]
    rows: list[str] = field(default_factory=list)  # of features alone, with repeats

    @staticmethod
    def of(samples: Samples, positions: list[int]) -> "RepairRecord":
        return RepairRecord(
            samples=sample_fingerprints(samples, positions),
            ids=id_fingerprints(samples, positions),
            rows=row_fingerprints(samples, positions),
        )

    @staticmethod
    def merged(records: list["RepairRecord"]) -> "RepairRecord":
        """Take the union. A row is repeated as often as in the record that has it most."""
        samples: set[str] = set()
        ids: set[str] = set()
        rows = Counter[str]()
        for record in records:
            samples.update(record.samples)
            ids.update(record.ids)
            rows |= Counter(record.rows)
        return RepairRecord(
            samples=sorted(samples - {""}), ids=sorted(ids - {""}), rows=sorted(rows.elements())
        )


_RECORD_FORMAT = TypeAdapter(RepairRecord)


def record_file(repair: str) -> Path:
    """The path of a repair's record, relative to the working directory."""
    return _RECORDS_FOLDER / f"{repair}.json"


def find_record(repair: str, model: Path) -> Path | None:
    """Look in the working directory, and then in the project that the model still lies in."""
    for folder in (Path(), *model.absolute().parents):
        path = folder / record_file(repair)
        if path.is_file():
            return path
    return None


def read_record(path: Path) -> RepairRecord:
    try:
        return _RECORD_FORMAT.validate_json(path.read_bytes())
    except (OSError, ValidationError) as error:
        raise FaultlineError(
            f"{path} cannot be read, or is from a later release. Copy it again from the project "
            "that made the repair, or upgrade Faultline."
        ) from error


def save_record(repair: str, record: RepairRecord) -> None:
    """Add to any earlier record, since the same repair can come from data with other ids."""
    path = record_file(repair)
    earlier = [read_record(path)] if path.is_file() else []
    merged = RepairRecord.merged([*earlier, record])
    if earlier == [merged]:
        return  # another audit of this run may be reading it, and would see a changed file
    try:
        write_whole(b"*\n", _RECORDS_FOLDER / ".gitignore")
        write_whole(_RECORD_FORMAT.dump_json(merged), path)
    except OSError as error:
        raise unwritable(error, _RECORDS_FOLDER) from error


def _fingerprint(text: str) -> str:
    """Records and models of format 1 hold these hashes, so the recipe must never change."""
    return hashlib.blake2b(text.encode(), digest_size=6).hexdigest() if text else ""


def sample_fingerprints(samples: Samples, positions: Iterable[int]) -> list[str]:
    """Hash the samples' contents, and a table's row with its number: equal rows recur by chance."""
    if kind_of_dataset(samples) is ROWS:
        return [_fingerprint(f"{samples.rows[i]} {samples.sources[i]}") for i in positions]
    contents = samples.contents or samples.sources
    return [_fingerprint(contents[i]) for i in positions]


def row_fingerprints(samples: Samples, positions: Iterable[int]) -> list[str]:
    """Hash the features alone. The list is empty unless the samples are rows of a table."""
    if kind_of_dataset(samples) is not ROWS:
        return []
    return [_fingerprint(samples.sources[i]) for i in positions]


def id_fingerprints(samples: Samples, positions: Iterable[int]) -> list[str]:
    """Hash the ids. Samples without ids get blanks."""
    return [_fingerprint(fold(samples.ids[i])) if samples.ids else "" for i in positions]
