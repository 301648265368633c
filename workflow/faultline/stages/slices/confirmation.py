"""Slices: the groups that one half of the ids suggests and the other half confirms."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.auditing.grading import LEVEL
from faultline.models.predictions import Predictions
from faultline.stages.slices.clusters import spectral_clusters
from faultline.stages.slices.search import MIN_MEMBERS, Group, Stratum, beam_search
from faultline.stages.slices.stage import MIN_GAP
from faultline.stats.intervals import Estimate
from faultline.stats.proportions import Proportion, difference_interval, difference_p_value
from faultline.stats.sampling import group_folds

DIMENSIONS = 96  # principal components of the embeddings
_MIN_IDS = 40
_MIN_ERRORS = 8
_MAX_STRATA = 30
_MAX_SLICES = 10


@dataclass(frozen=True)
class Slice:
    group: Group
    n_held_out: int  # its members among the ids that the search did not see
    gap: Estimate  # on those ids: the accuracy of the rest of its classes, less its own
    p_value: float


class Accuracies(NamedTuple):
    rest: Proportion  # weighted to the members' mix of classes
    members: Proportion


def _is_searchable(stratum: Stratum) -> bool:
    n_ids = len(np.unique(stratum.task.ids[stratum.indices]))
    return n_ids >= _MIN_IDS and stratum.is_error.sum() >= _MIN_ERRORS


def searchable_strata(tasks: list[Predictions]) -> list[Stratum]:
    """Each class, and all together, if they have enough ids and errors. Most errors come first."""
    strata = []
    for task in tasks:
        labelled = np.flatnonzero(task.truth >= 0)
        by_class = pd.Series(labelled).groupby(task.truth[labelled])
        strata += [Stratum(task, label, indices.to_numpy()) for label, indices in by_class]
        if len(by_class) > 1:
            strata.append(Stratum(task, None, labelled))
    searchable = filter(_is_searchable, strata)
    return sorted(searchable, key=lambda stratum: -stratum.is_error.sum())[:_MAX_STRATA]


def compare_with_rest(group: Group, positions: Array) -> Accuracies | None:
    """On these samples of the group's stratum. None if either side has too few."""
    stratum = group.stratum
    y_true = stratum.y_true[positions]
    is_correct = ~stratum.is_error[positions]
    is_member = group.is_member[positions]
    ids = stratum.task.ids[stratum.indices[positions]]

    n_classes = len(stratum.task.classes)
    member_counts = np.bincount(y_true[is_member], minlength=n_classes)
    rest_counts = np.bincount(y_true[~is_member], minlength=n_classes)
    in_shared_class = ((member_counts > 0) & (rest_counts > 0))[y_true]
    members = is_member & in_shared_class
    rest = ~is_member & in_shared_class
    if min(members.sum(), rest.sum()) < MIN_MEMBERS:
        return None
    weights = (member_counts / np.maximum(rest_counts, 1))[y_true[rest]]
    return Accuracies(
        rest=Proportion.of(is_correct[rest], ids[rest], weights / weights.mean()),
        members=Proportion.of(is_correct[members], ids[members]),
    )


def _rank(groups: Iterable[Group], is_seen: Array) -> list[Group]:
    """Those with an excess of errors among the samples seen, the strongest first."""
    scores = {
        group: group.score(np.flatnonzero(is_seen[group.stratum.indices])) for group in groups
    }
    return sorted((group for group in scores if scores[group] > 0), key=lambda g: -scores[g])


def _drop_overlapping(ranked: list[Group], is_seen: Array) -> Iterator[Group]:
    """A group goes if stronger ones have half of its errors, or it has half of the errors of one.

    Only the samples seen count.
    """
    owners = np.full(len(is_seen), -1)  # for each error, the last group kept that has it
    sizes: list[int] = []
    for group in ranked:
        errors = group.error_indices[is_seen[group.error_indices]]
        overlaps = np.bincount(owners[errors] + 1, minlength=len(sizes) + 1)[1:]
        if 2 * overlaps.sum() < len(errors) and (2 * overlaps < sizes).all():
            owners[errors] = len(sizes)
            sizes.append(len(errors))
            yield group


def _best_groups(groups: Iterable[Group], is_seen: Array) -> Iterator[Group]:
    return islice(_drop_overlapping(_rank(groups, is_seen), is_seen), _MAX_SLICES)


def _confirm(group: Group, is_seen: Array, level: float) -> Slice | None:
    """Test a group on the samples that the search did not see."""
    is_held_out = ~is_seen[group.stratum.indices]
    accuracies = compare_with_rest(group, np.flatnonzero(is_held_out))
    if accuracies is None:
        return None
    p_value = difference_p_value(accuracies.rest, accuracies.members)
    gap = difference_interval(accuracies.rest, accuracies.members)
    if p_value <= level and gap.value >= MIN_GAP:
        return Slice(group, int(np.sum(is_held_out & group.is_member)), gap, p_value)
    return None


def find_slices(
    tasks: list[Predictions], points: Array | None, traits: pd.DataFrame, seed: int
) -> list[Slice]:
    """The worst first. `points` are the embeddings' principal components, if there are any."""
    rng = np.random.default_rng(seed)
    strata = searchable_strata(tasks)
    clusters: list[Group] = []
    if points is not None:
        for stratum in strata:
            clusters += spectral_clusters(stratum, points, rng)

    halves = group_folds(tasks[0].ids, 2, rng, tasks[0].truth)
    confirmed: dict[Group, Slice] = {}
    for is_seen in (halves == 0, halves == 1):
        groups = clusters.copy()
        for stratum in strata:
            groups += beam_search(stratum, traits, np.flatnonzero(is_seen[stratum.indices]), rng)
        for rank, group in enumerate(_best_groups(groups, is_seen), 1):
            # The two halves share the level, and the ranks' parts of it add up to 1.
            level = LEVEL / 2 / (rank * (rank + 1))
            if weak_slice := _confirm(group, is_seen, level):
                confirmed.setdefault(group, weak_slice)
    return [confirmed[group] for group in _best_groups(confirmed, np.ones(len(halves), bool))]
