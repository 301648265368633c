"""The samples of each subgroup."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.data.cells import natural_sort_key


def subgroup_rows(
    attributes: Mapping[str, Sequence[str]], n_samples: int
) -> Iterator[tuple[str, Array]]:
    """`all`, then `attribute=value` for each subgroup, with the indices of its samples."""
    yield "all", np.arange(n_samples)
    for name, values in attributes.items():
        indices = pd.Series(np.arange(n_samples)).groupby(np.asarray(values, dtype=object)).indices
        for value in sorted(indices, key=natural_sort_key):
            yield f"{name}={value}", indices[value]
