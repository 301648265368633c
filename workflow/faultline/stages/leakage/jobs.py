"""The job that compares an audit's datasets with each other and with the training data."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from faultline.auditing.tables import TableFile
from faultline.data.samples import load_samples
from faultline.models.repair_records import (
    OriginWithFingerprints,
    RepairRecord,
    find_record,
    read_origin,
    read_record,
)
from faultline.models.spec import load_spec
from faultline.stages.leakage.matches import (
    Match,
    Shared,
    fitted_by_repair,
    near_duplicates,
    reverse_matches,
    same_rows,
    shared_ids,
)
from faultline.stages.leakage.stage import REPAIR_DATA


@dataclass(frozen=True, kw_only=True)
class LeakRow:
    dataset: str
    row: int
    other: str
    other_row: int | None = None
    shared: Shared
    similarity: float | None = None


def _load_repair_record(model: Path) -> tuple[RepairRecord, list[str]]:
    """What a model's repairs were fitted on, and the repairs for which that is not known."""
    from faultline.models.graph import Graph  # onnx is slow to import

    origin = read_origin(Graph(model))
    assert origin
    if isinstance(origin, OriginWithFingerprints):
        return RepairRecord(samples=origin.samples, ids=origin.ids), []
    files = {repair: find_record(repair, model) for repair in origin.repairs}
    records = [read_record(file) for file in files.values() if file]
    missing = [repair for repair, file in files.items() if not file]
    return RepairRecord.merged(records), missing


def _pairs_to_compare(datasets: list[str], training: list[str]) -> list[tuple[str, str]]:
    """Each dataset with the training data, and each candidate with the reference."""
    reference, *candidates = datasets
    pairs = [(name, other) for other in training for name in datasets]
    pairs += [(name, reference) for name in candidates if name not in training]
    return list(dict.fromkeys(pairs))


def find_leaks(
    datasets: list[str],
    training: list[str],
    spec: list[Path],
    samples: list[Path],
    embeddings: list[Path],
    table: TableFile,
    unknown_repairs: Path,
) -> None:
    """The reference comes first. `samples` and `embeddings` end with any training data's.

    Logged predictions have no `spec` and no `embeddings`.
    """
    names = datasets + training
    data = {name: load_samples(path) for name, path in zip(names, samples, strict=True)}
    vectors = {name: np.load(path, "r") for name, path in zip(names, embeddings, strict=False)}
    model = load_spec(spec[0]) if spec else None

    def as_rows(name: str, other: str, matches: list[Match]) -> list[LeakRow]:
        return [
            LeakRow(
                dataset=name,
                row=data[name].rows[match.position],
                other=other,
                other_row=data[other].rows[match.other_position],
                shared=match.shared,
                similarity=match.similarity,
            )
            for match in matches
        ]

    rows: list[LeakRow] = []
    for name, other in _pairs_to_compare(datasets, training):
        new, old = data[name], data[other]
        if model and any(new.sources) and any(old.sources):
            copies = list(near_duplicates(model.input, new, old, vectors[name], vectors[other]))
        else:
            copies = list(same_rows(new, old))
        rows += as_rows(name, other, [*shared_ids(new, old, training=other in training), *copies])
        # The overlap is a larger share of the smaller set, so it is listed from that side too.
        if other not in training and len(old) < len(new):
            rows += as_rows(other, name, [*shared_ids(old, new), *reverse_matches(copies)])

    missing: list[str] = []
    if model and model.repaired:
        record, missing = _load_repair_record(Path(model.path))
        for name in datasets:
            for match in fitted_by_repair(data[name], record):
                row = data[name].rows[match.position]
                rows.append(LeakRow(dataset=name, row=row, other=REPAIR_DATA, shared=match.shared))
    table.write(rows)
    unknown_repairs.write_text(json.dumps(missing))
