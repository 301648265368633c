"""Whether a slice only shows again what another finding says."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.stages.slices.search import LEAST_MEMBERS, Group

_MOSTLY, _FORESEEN = 0.75, 0.05


@dataclass(frozen=True)
class Known:
    """What other stages have found in one dataset. The indices are its table's rows."""

    subgroups: list[str] = field(default_factory=list)  # the weak ones, as attribute=value
    shortcuts: dict[str, pd.Series] = field(default_factory=dict)  # who has each, where inspected
    wrong_labels: pd.Series | None = None  # their scores, if there are many


def _is_only(group: Group, within: Array, seen: Array) -> bool:
    """Whether the slice's errors lie `within`, and the others there are weak too, or few."""
    inside, wrong, within = group.inside[seen], group.population.wrong[seen], within[seen]
    if (
        inside.sum() < LEAST_MEMBERS
        or not wrong[inside].any()
        or within[inside & wrong].mean() < _MOSTLY
        or within.mean() > _MOSTLY
    ):
        return False
    if inside[within].mean() >= 0.5:
        return True
    usual = wrong[~within].mean()
    return bool(wrong[within & ~inside].mean() - usual >= (wrong[inside].mean() - usual) / 4)


def _is_foreseen(group: Group, traits: pd.DataFrame) -> bool:
    """Whether the model's probabilities are true where the conditions hold, so that it misses the
    class only because that is rare there."""
    task = group.population.task
    there = np.all([one.holds(traits) for one in group.conditions], axis=0) & (task.truth >= 0)
    sums = [
        np.exp(logs).sum(axis=0) for _, logs in task.iter_log_probabilities(np.flatnonzero(there))
    ]
    stated = np.sum(sums, axis=0) / there.sum()
    return (
        task.scored
        and np.abs(
            np.bincount(task.truth[there], minlength=len(stated)) / there.sum() - stated
        ).max()
        < _FORESEEN
    )


def causes(group: Group, known: Known, features: pd.DataFrame | None) -> Iterator[tuple[str, str]]:
    """Each kind of cause, and its name. `features` are the traits of a table's rows."""
    samples, members = group.population.task.samples, group.population.rows
    rows, every = np.array(samples.rows), np.ones(len(members), bool)
    if known.wrong_labels is not None:
        scores = known.wrong_labels.reindex(rows[group.errors], fill_value=0)
        if scores.mean() >= 0.4:
            yield "wrong_labels", ""
    for feature, has in known.shortcuts.items():
        own = has.astype(float).reindex(rows[members]).to_numpy()
        for value, cause in ((0, "shortcut_absent"), (1, "shortcut_present")):
            if _is_only(group, own == value, ~np.isnan(own)):
                yield cause, feature
    for name, cells in samples.subgroups.items():
        values = np.array(cells, dtype=object)[members]
        commonest = pd.Series(values[group.inside]).mode()[0]
        if f"{name}={commonest}" in known.subgroups and _is_only(group, values == commonest, every):
            yield "subgroup", f"{name}={commonest}"
    if features is not None and group.conditions and _is_foreseen(group, features):
        yield "foreseen", ""
