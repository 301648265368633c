import json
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
from faultline.stages.leakage import REPAIR_DATA
from faultline.stages.leakage.matches import (
    fitted_by_repair,
    near_duplicates,
    same_rows,
    shared_ids,
)


def _fitted_on(model: Path) -> tuple[RepairRecord, list[str]]:
    """What a model's repairs were fitted on, and the repairs for which that is not known."""
    from faultline.models.graph import Graph  # onnx is slow to import

    origin = read_origin(Graph(model))
    assert origin
    if isinstance(origin, OriginWithFingerprints):
        return RepairRecord(samples=origin.samples, ids=origin.ids), []
    files = {repair: find_record(repair, model) for repair in origin.repairs}
    records = [read_record(file) for file in files.values() if file]
    return RepairRecord.merged(records), [repair for repair, file in files.items() if not file]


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
    data = dict(zip(datasets + training, map(load_samples, samples), strict=True))
    vectors = dict(zip(datasets + training, (np.load(p, "r") for p in embeddings), strict=False))
    pairs = [(name, other) for other in training for name in datasets]
    pairs += [(name, datasets[0]) for name in datasets[1:] if name not in training]
    rows: list[tuple[object, ...]] = []
    for name, other in dict.fromkeys(pairs):
        new, old = data[name], data[other]
        copies = list(same_rows(new, old))
        if spec and any(new.sources) and any(old.sources):
            copies = list(
                near_duplicates(load_spec(spec[0]).input, new, old, vectors[name], vectors[other])
            )
        matches = [*shared_ids(new, old, training=other in training), *copies]
        rows += [(name, new.rows[i], other, old.rows[j], *how) for i, j, *how in matches]
        if other not in training and len(old) < len(
            new
        ):  # the overlap is a larger share of the smaller set
            turned = [
                *shared_ids(old, new),
                *{j: (j, i, kind, alike) for i, j, kind, alike in copies}.values(),
            ]
            rows += [(other, old.rows[j], name, new.rows[i], *how) for j, i, *how in turned]
    unknown: list[str] = []
    if spec and (model := load_spec(spec[0])).repaired:
        record, unknown = _fitted_on(Path(model.path))
        for name in datasets:
            found = fitted_by_repair(data[name], record)
            rows += [(name, data[name].rows[i], REPAIR_DATA, None, how, None) for i, how in found]
    table.write(rows)
    unknown_repairs.write_text(json.dumps(unknown))
