from pathlib import Path

import numpy as np

from faultline.core.data.samples import load_samples
from faultline.core.models.origin import origin_of
from faultline.core.models.spec import load_spec
from faultline.core.tables import TableFile
from faultline.stages.leakage import REPAIR_DATA
from faultline.stages.leakage.matches import (
    fitted_by_repair,
    near_duplicates,
    same_rows,
    shared_ids,
)


def find_leaks(
    datasets: list[str],
    training: list[str],
    spec: list[Path],
    samples: list[Path],
    embeddings: list[Path],
    table: TableFile,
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
    if spec and (model := load_spec(spec[0])).repaired:
        from faultline.core.models.graph import Graph  # onnx is slow to import

        origin = origin_of(Graph(Path(model.path)))
        assert origin
        for name in datasets:
            found = fitted_by_repair(data[name], origin)
            rows += [(name, data[name].rows[i], REPAIR_DATA, None, how, None) for i, how in found]
    table.write(rows)
