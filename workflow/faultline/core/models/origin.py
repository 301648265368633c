"""The note in a repaired model's metadata: where it came from, and what it was fitted on."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from pydantic import TypeAdapter, ValidationError

from faultline.core.data.samples import Samples
from faultline.core.data.spelling import fold
from faultline.core.errors import FaultlineError

if TYPE_CHECKING:
    from faultline.core.models.graph import Graph

KEY = "faultline.repair"


@dataclass(frozen=True, kw_only=True)
class Origin:
    """`samples` and `ids` are fingerprints. They include those of any earlier repair."""

    format_version: Literal[1] = 1
    original: str
    sha256: str
    output: str  # the tensor with the scores
    method: str
    findings: list[str]
    samples: list[str]
    ids: list[str]


FORMAT = TypeAdapter(Origin)


def origin_of(graph: "Graph") -> Origin | None:
    for entry in (one for one in graph.model.metadata_props if one.key == KEY):
        try:
            return FORMAT.validate_json(entry.value)
        except ValidationError as error:
            raise FaultlineError(
                f"{graph.path}: its metadata {KEY!r} is damaged, or from a later release. Use the "
                "file as it was written, or upgrade Faultline."
            ) from error
    return None


def _fingerprint(text: str) -> str:
    """Models hold these, so the recipe must never change."""
    return hashlib.blake2b(text.encode(), digest_size=6).hexdigest() if text else ""


def sample_prints(samples: Samples, positions: Iterable[int]) -> list[str]:
    """A table's row counts with its number, since equal rows recur by chance."""
    if samples.features:
        return [_fingerprint(f"{samples.rows[i]} {samples.sources[i]}") for i in positions]
    return [_fingerprint((samples.contents or samples.sources)[i]) for i in positions]


def id_prints(samples: Samples, positions: Iterable[int]) -> list[str]:
    return [_fingerprint(fold(samples.ids[i])) if samples.ids else "" for i in positions]
