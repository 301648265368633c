"""The note in a repaired model's metadata, which says where it came from."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field, TypeAdapter, ValidationError

from faultline.errors import FaultlineError

if TYPE_CHECKING:
    from faultline.models.graph import Graph

KEY = "faultline.repair"
RepairId = Annotated[str, Field(pattern=r"^[0-9a-f]{16}$")]  # it becomes a file's name


@dataclass(frozen=True, kw_only=True)
class Origin:
    """The model is handed on, so nothing here may depend on a single sample."""

    format_version: Literal[2] = 2
    original: str  # the file's name, without its folder
    sha256: str
    output: str  # the tensor with the scores
    method: str
    findings: list[str]  # their kinds, since a title can quote a text
    repairs: list[RepairId]  # this one last, after any earlier ones. Each names a record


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


FORMAT = TypeAdapter[Origin | OriginWithFingerprints](Origin | OriginWithFingerprints)


def origin_of(graph: "Graph") -> Origin | OriginWithFingerprints | None:
    for entry in (one for one in graph.model.metadata_props if one.key == KEY):
        try:
            return FORMAT.validate_json(entry.value)
        except ValidationError as error:
            raise FaultlineError(
                f"{graph.path}: its metadata {KEY!r} is damaged, or from a later release. Use the "
                "file as it was written, or upgrade Faultline."
            ) from error
    return None
