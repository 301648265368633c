from pathlib import Path

import numpy as np

from faultline.auditing.tables import TableFile
from faultline.data.samples import load_samples
from faultline.models.decision import Decision
from faultline.stages.shift.class_mix import class_mix
from faultline.stages.shift.strata import strata
from faultline.stats.sampling import derive_seed

_FEWEST = 20  # labelled rows of the reference


def estimate_class_mix(
    candidates: list[str],
    naming: Decision | None,
    seed: int,
    samples: list[Path],
    embeddings: list[Path],
    table: TableFile,
) -> None:
    """The reference comes first in both lists of files."""
    old, rows = load_samples(samples[0]), []
    labels, names = strata(old, naming)
    if len(known := np.flatnonzero(labels >= 0)) >= _FEWEST and np.ptp(labels[known]):
        x, *ys = (np.load(path, "r") for path in embeddings)
        x, old_ids = (
            x if len(known) == len(x) else x[known],
            old.id_codes()[known] if old.ids else None,
        )
        for name, new, y in zip(candidates, map(load_samples, samples[1:]), ys, strict=True):
            ids = old_ids, new.id_codes() if new.ids else None
            mix = class_mix(x, labels[known], y, ids, derive_seed(seed, "class mix", name))
            usual = np.bincount(labels[known])[mix.classes] / len(known)
            shares = zip(mix.classes, usual, mix.shares, strict=True)
            rows += [
                (name, names[code], *both, *mix.remaining, mix.explained) for code, *both in shares
            ]
    table.write(rows)
