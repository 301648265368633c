import json
from pathlib import Path

import numpy as np

from faultline.auditing.tables import TableFile
from faultline.data.samples import load_samples
from faultline.stages.shift.comparison import Comparison
from faultline.stages.shift.sources import strangest_of_each, subgroup_parts, witness
from faultline.stats.sampling import derive_seed

_SAMPLES_LISTED = 100


def trace_shift(
    candidates: list[str], scored: list[str], seed: int, samples: list[Path],
    embeddings: list[Path], subgroups: TableFile, strangest: TableFile, sizes: Path,
    ranking: Path,
) -> None:  # fmt: skip
    """The reference comes first in both lists of files. `sizes` serves the estimate, and `ranking`
    the report."""
    (old, *data), (x, *ys) = map(load_samples, samples), (np.load(p, "r") for p in embeddings)
    shares, worst, far, ranked = [], [], {}, {}
    for name, new, y in zip(candidates, data, ys, strict=True):
        own = derive_seed(seed, "shift", name)
        rows, parts = witness(x, y, np.random.default_rng(own))
        shares += [(name, *row) for row in subgroup_parts(old, new, rows, parts)]
        top = np.argsort(-parts, kind="stable")[:_SAMPLES_LISTED]
        worst += [(name, new.rows[rows[i]], parts[i]) for i in top]
        ranked[name] = [
            new.rows[i]
            for i in strangest_of_each(
                new, rows[np.argsort(-parts, kind="stable")], _SAMPLES_LISTED
            )
        ]
        if name in scored:
            ids = old.id_codes() if old.ids else None, new.id_codes() if new.ids else None
            far[name] = Comparison(x, y, ids, subsample=500, seed=own).effect.value
    subgroups.write(shares)
    strangest.write(worst)
    ranking.write_text(json.dumps(ranked))
    sizes.write_text(json.dumps(far))
