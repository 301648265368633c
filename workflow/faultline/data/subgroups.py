"""The samples of each subgroup."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.data.cells import natural_sort_key

BOTH = " & "  # joins two subgroups into the name of their intersection


def subgroup_rows(
    attributes: Mapping[str, Sequence[str]], n_samples: int
) -> Iterator[tuple[str, Array]]:
    """`all`, then `attribute=value` for each subgroup, with the indices of its samples."""
    yield "all", np.arange(n_samples)
    for name, values in attributes.items():
        indices = pd.Series(np.arange(n_samples)).groupby(np.asarray(values, dtype=object)).indices
        for value in sorted(indices, key=natural_sort_key):
            yield f"{name}={value}", indices[value]


def subgroup_mask(attributes: Mapping[str, Sequence[str]], name: str, n_samples: int) -> Array:
    """The samples of `attribute=value`, or of an intersection of two such."""

    def mask_of(subgroup: str) -> Array:
        mask = np.zeros(n_samples, bool)
        for attribute, values in attributes.items():
            if subgroup.startswith(f"{attribute}="):
                mask |= np.asarray(values, dtype=object) == subgroup.removeprefix(f"{attribute}=")
        return mask

    mask = mask_of(name)
    for first, second in splits(name):
        mask |= mask_of(first) & mask_of(second)
    return mask


def splits(name: str) -> Iterator[tuple[str, str]]:
    """Each way to read a name as an intersection. A value may have an ampersand of its own."""
    pieces = name.split(BOTH)
    for position in range(1, len(pieces)):
        yield BOTH.join(pieces[:position]), BOTH.join(pieces[position:])
