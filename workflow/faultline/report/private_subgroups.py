"""The subgroups whose names could point to a person."""

from collections import defaultdict
from collections.abc import Mapping

import pandas as pd

from faultline.auditing.results import Results
from faultline.data.cells import fold
from faultline.data.datasets import MISSING
from faultline.data.samples import Samples

LEAST_IDS = 5  # of a subgroup that an anonymous report names


def private_subgroups(
    results: Results, datasets: Mapping[str, Samples]
) -> dict[str, frozenset[str]]:
    """By attribute, the values that are ids, paths or texts, or that only a few ids have.

    The second rule also catches a column of names or file names that the config does not declare.
    """
    naming = _naming_columns(results)
    holders = defaultdict[str, list[pd.DataFrame]](list)
    for name, samples in datasets.items():
        ids = _ids(name, samples) if samples.subgroups else []
        for attribute, cells in samples.subgroups.items():
            holders[attribute].append(pd.DataFrame({"value": cells, "id": ids}))
    private = {}
    for attribute, frames in holders.items():
        counts = pd.concat(frames).groupby("value")["id"].nunique()
        values = counts.index if attribute in naming else counts.index[counts < LEAST_IDS]
        if named := frozenset(values) - {MISSING}:
            private[attribute] = named
    return private


def _ids(dataset: str, samples: Samples) -> list[str]:
    """A row with no id stands alone, and is the same row in another dataset of its table."""
    given = samples.ids or [""] * len(samples)
    table = samples.table or dataset
    return [
        fold(name) if name else f"\0{table} {row}"
        for name, row in zip(given, samples.rows, strict=True)
    ]


def _naming_columns(results: Results) -> set[str]:
    names: set[str] = set()
    for dataset in results.record["config"]["datasets"].values():
        for role in ("id", "path", "text", "mask"):
            named = dataset["columns"][role]
            names.update(named if isinstance(named, list) else [named])
    return names
