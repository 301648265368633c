from pathlib import Path

import numpy as np

from faultline.core.data.samples import load_samples
from faultline.core.models.spec import load_spec
from faultline.core.tables import TableFile
from faultline.stages.leakage.matches import near_duplicates, shared_ids


def find_leaks(
    datasets: list[str],
    training: list[str],
    spec: list[Path],
    samples: list[Path],
    embeddings: list[Path],
    table: TableFile,
) -> None:
    """The reference comes first. `samples` and `embeddings` end with any training data's."""
    data = dict(zip(datasets + training, map(load_samples, samples), strict=True))
    vectors = dict(zip(datasets + training, (np.load(p, "r") for p in embeddings), strict=True))
    pairs = [(name, other) for other in training for name in datasets]
    rows = []
    for name, other in dict.fromkeys([*pairs, *((name, datasets[0]) for name in datasets[1:])]):
        new, old = data[name], data[other]
        matches = list(shared_ids(new, old))
        if any(new.sources) and any(old.sources):
            matches += near_duplicates(
                load_spec(spec[0]).input, new, old, vectors[name], vectors[other]
            )
        rows += [(name, new.rows[i], other, old.rows[j], *how) for i, j, *how in matches]
    table.write(rows)
