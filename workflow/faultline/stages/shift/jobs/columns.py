from pathlib import Path

import numpy as np
import pandas as pd

from faultline.auditing.tables import TableFile
from faultline.data.features import FEATURES_JSON
from faultline.data.samples import load_samples
from faultline.stages.shift.columns import moved_columns
from faultline.stats.sampling import derive_seed


def compare_columns(
    candidates: list[str], seed: int, features: list[Path], samples: list[Path], table: TableFile
) -> None:
    """The reference comes first in both lists of files."""
    old, *others = (FEATURES_JSON.validate_json(path.read_bytes()) for path in features)
    ours, *theirs = (load_samples(path).id_codes() for path in samples)
    parts = []
    for name, new, ids in zip(candidates, others, theirs, strict=True):
        rng = np.random.default_rng(derive_seed(seed, "columns", name))
        parts.append(moved_columns(old, new, (ours, ids), rng).assign(candidate=name))
    table.write(pd.concat(parts)[table.names])
