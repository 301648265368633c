"""Mean composition per group, per class and overall; the preferred class; and over-prediction."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.auditing.tables import cells_of
from faultline.stages.regions.triplet_sets import MANY_CLASSES, ScoredTriplets
from faultline.stats.intervals import UNKNOWN, Estimate, korn_graubard_interval
from faultline.stats.proportions import paired_difference

_ALPHA = 0.05


def mean_over_triplets(
    shares: Array, ids: Array, strata: Array, tail: float = _ALPHA / 2
) -> list[Estimate]:
    """Each class's mean share, the strata weighing equally, with a jackknife interval over ids.

    `shares` is (n_triplets, n_classes), `ids` (n_triplets, 3) and `strata` (n_triplets,).
    """
    unique_ids, id_codes = np.unique(ids, return_inverse=True)
    id_codes = id_codes.reshape(-1, 3)
    n_ids = len(unique_ids)
    n_classes = shares.shape[1]
    indices_by_stratum = [np.flatnonzero(strata == stratum) for stratum in np.unique(strata)]
    n_strata = len(indices_by_stratum)
    stratum_means = np.array([shares[indices].mean(axis=0) for indices in indices_by_stratum])
    means = stratum_means.mean(axis=0)

    influence = np.zeros((n_ids, n_classes))  # how far dropping each id moves the mean
    independent_variance = np.zeros(n_classes)  # as if no two triplets shared an id
    between_variance = np.zeros(n_classes)
    for indices, stratum_mean in zip(indices_by_stratum, stratum_means, strict=True):
        n_triplets = len(indices)
        stratum_ids, local_codes, id_counts = np.unique(
            id_codes[indices], return_inverse=True, return_counts=True
        )
        if id_counts.max() == n_triplets:
            # An id in every triplet cannot be dropped, so the stratum counts as one observation.
            between_variance += ((stratum_mean - means) / n_strata) ** 2
            continue
        residuals = (shares[indices] - stratum_mean) / n_strata
        id_totals = np.zeros((len(stratum_ids), n_classes))
        np.add.at(id_totals, local_codes.ravel(), np.repeat(residuals, 3, axis=0))
        influence[stratum_ids] += id_totals / (n_triplets - id_counts)[:, None]
        independent_variance += (residuals**2).sum(axis=0) / (n_triplets * (n_triplets - 1))

    # A triplet is dropped with each of its three ids, which counts its own noise three times.
    jackknife_variance = (influence**2).sum(axis=0) * (n_ids - 1) / n_ids
    within_variance = np.maximum(
        jackknife_variance - 2 * independent_variance, independent_variance
    )
    n_observations = min(len(shares), n_ids)
    if not influence.any() and between_variance.any() and n_strata < 3:
        n_observations = 1  # two strata of one observation each are too few to show a spread
    return [
        _share_interval(mean, variance, n_observations, tail)
        for mean, variance in zip(means, within_variance + between_variance, strict=True)
    ]


def _share_interval(mean: float, variance: float, n_observations: int, tail: float) -> Estimate:
    n_independent = max(n_observations / 3, min(n_observations, 2))
    share, low, high = korn_graubard_interval(mean, variance, n_independent, tail)
    if variance <= 1e-15:
        low = high = share
    # Failures are rare and large, so the spread that was seen can be far too small. Allow for a
    # kind of sample so rare that it may have been missed altogether.
    unseen_share = 1 - tail ** (1 / n_observations)
    low = min(low, share * (1 - unseen_share))
    high = max(high, share + (1 - share) * unseen_share)
    return Estimate(share, low, high)


@dataclass(frozen=True)
class _SummaryRow:
    level: str
    group: str
    true_class: str
    class_: str
    share: float
    sd: float
    low: float
    high: float
    triplets: int
    ids: int


def summarise(scored: ScoredTriplets) -> pd.DataFrame:
    """Each class's mean share within each group, within each true class, and overall."""
    rows: list[_SummaryRow] = []
    for level, names in (("group", scored.groups), ("class", scored.true_classes)):
        for name in dict.fromkeys(names.tolist()):
            indices = np.flatnonzero(names == name)
            true_class = scored.true_classes[indices[0]]
            rows += _summarise_subset(scored, indices, level, name, true_class)
    rows += _summarise_subset(scored, np.arange(len(scored.shares)), "overall", "all", "")
    return pd.DataFrame(map(cells_of, rows))


def _summarise_subset(
    scored: ScoredTriplets, indices: Array, level: str, group: str, true_class: str
) -> Iterator[_SummaryRow]:
    shares = scored.shares[indices]
    ids = scored.ids[indices]
    n_ids = len(np.unique(ids))
    is_relevant = shares.any(axis=0) | (np.array(scored.classes) == true_class)
    listed = np.flatnonzero(is_relevant | (len(scored.classes) <= MANY_CLASSES))
    tail = _ALPHA / 2 * scored.alpha_share
    estimates = mean_over_triplets(shares[:, listed], ids, scored.true_classes[indices], tail)
    for class_index, estimate in zip(listed.tolist(), estimates, strict=True):
        yield _SummaryRow(
            level=level,
            group=group,
            true_class=true_class,
            class_=scored.classes[class_index],
            share=estimate.value,
            sd=shares[:, class_index].std(ddof=1) if len(indices) > 1 else np.nan,
            low=estimate.low,
            high=estimate.high,
            triplets=len(indices),
            ids=n_ids,
        )


def preference(scored: ScoredTriplets) -> pd.DataFrame:
    """A row per class: its share with the classes weighed equally, and whether it is preferred.

    Any class could come out on top, so the 5 % is divided among them. For two classes that is
    the usual 95 % interval.
    """
    n_true_classes = len(np.unique(scored.y_true))
    listed = np.flatnonzero(scored.shares.any(axis=0) | (len(scored.classes) <= MANY_CLASSES))
    tail = _ALPHA * scored.alpha_share / max(n_true_classes, 2)
    estimates = mean_over_triplets(scored.shares[:, listed], scored.ids, scored.true_classes, tail)
    table = pd.DataFrame(estimates, columns=["share", "low", "high"])
    table.insert(0, "class", [scored.classes[index] for index in listed.tolist()])

    table["even_share"] = 1 / n_true_classes
    mixes_classes = (scored.y_true != scored.y_true[:, :1]).any()
    if mixes_classes:
        # Mixed triplets are only balanced on average, so ask for more than they brought in.
        n_corners = np.bincount(scored.y_true.ravel(), minlength=len(scored.classes))[listed]
        table["even_share"] = np.maximum(1 / n_true_classes, n_corners / scored.y_true.size)

    share_if_above_even = table["share"].where(table["low"] > table["even_share"], 0)
    is_largest = table.index == share_if_above_even.idxmax()
    table["preferred"] = (share_if_above_even > 0) & is_largest
    return table


def over_prediction(
    y_pred: Array, y_true: Array, ids: Array, classes: Sequence[str], preferred: str | None
) -> pd.DataFrame:
    """Check the paper's claim that a model over-predicts its preferred class on new data.

    A row per class has its predicted share beside its true share, on the labelled samples. With
    no labels at all, only the predicted shares are given.
    """
    is_labelled = y_true >= 0
    has_labels = bool(is_labelled.any())
    if has_labels:
        y_pred, y_true, ids = y_pred[is_labelled], y_true[is_labelled], ids[is_labelled]
    occurring = set(y_pred.tolist()) | set(y_true.tolist())
    listed = [
        index
        for index, name in enumerate(classes)
        if len(classes) <= MANY_CLASSES or index in occurring or name == preferred
    ]

    table = pd.DataFrame({"class": [classes[index] for index in listed], "n": len(y_pred)})
    table["predicted_share"] = [np.mean(y_pred == index) for index in listed]
    if has_labels:
        tail = _ALPHA / max(len(listed), 2)
        table["true_share"] = [np.mean(y_true == index) for index in listed]
        excess = [paired_difference(y_pred == i, y_true == i, ids, tail) for i in listed]
    else:
        table["true_share"] = np.nan
        excess = [UNKNOWN] * len(listed)
    table[["excess", "low", "high"]] = np.array(excess)
    table["over_predicted"] = table["low"] > 0 if has_labels else None
    table["preferred"] = table["class"] == preferred
    return table
