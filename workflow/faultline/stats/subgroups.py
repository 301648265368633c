"""The rows of each subgroup."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.data.spelling import natural


def subgroup_rows(
    subgroups: Mapping[str, Sequence[str]], count: int
) -> Iterator[tuple[str, Array]]:
    """`all`, then `attribute=value` for each subgroup, with the rows in it."""
    yield "all", np.arange(count)
    for name, values in subgroups.items():
        found = pd.Series(np.arange(count)).groupby(np.asarray(values, dtype=object)).indices
        for value in sorted(found, key=natural):
            yield f"{name}={value}", found[value]
