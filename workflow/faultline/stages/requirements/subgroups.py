"""The subgroups in which a requirement must hold, including those that a dataset lacks."""

import pandas as pd

from faultline.config.verdicts import Requirement
from faultline.data.cells import fold
from faultline.data.datasets import MISSING

ANY_OTHER = "(any other)"


def required_subgroups(
    requirement: Requirement, performance: pd.DataFrame
) -> list[tuple[str, str]]:
    """Each dataset with each of its subgroups. `performance` is performance.csv."""
    present = performance.groupby("dataset", sort=False)["subgroup"].agg(list).to_dict()
    required = []
    for dataset in present:
        if requirement.datasets and dataset not in requirement.datasets:
            continue
        prefixes = tuple(f"{attribute}=" for attribute in requirement.by)
        subgroups = ["all", *(name for name in present[dataset] if name.startswith(prefixes))]
        for attribute in requirement.by:
            subgroups += _absent(attribute, dataset, present)
        required += [(dataset, subgroup) for subgroup in subgroups]
    return required


def _absent(attribute: str, dataset: str, present: dict[str, list[str]]) -> list[str]:
    """The subgroups that other datasets have, and that this one should have too.

    Two datasets that share no value of an attribute, such as the site or the year, are told apart
    by it, so neither is asked for the other's values.
    """
    values = {name: _values(attribute, subgroups) for name, subgroups in present.items()}
    here = values[dataset]
    expected = dict[str, str]()
    for other in values.values():
        if not here or other.keys() & here.keys():
            expected |= other
    absent = [subgroup for value, subgroup in expected.items() if value not in here]
    if len(set().union(*values.values())) < 2:
        absent.append(f"{attribute}={ANY_OTHER}")
    return absent


def _values(attribute: str, subgroups: list[str]) -> dict[str, str]:
    """An attribute's subgroups, by a spelling that is the same in every dataset."""
    return {
        fold(subgroup): subgroup
        for subgroup in subgroups
        if subgroup.startswith(f"{attribute}=") and subgroup != f"{attribute}={MISSING}"
    }
