"""Mean composition per group, per class and overall, and the preferred class."""

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.stages.regions.stored import MANY_CLASSES, Scored
from faultline.stats.intervals import Estimate, korn_graubard_interval


def mean_over_triplets(
    shares: Array, ids: Array, strata: Array, tail: float = 0.025
) -> list[Estimate]:
    """Each class's mean share, the strata weighing equally, with a jackknife interval over ids.

    `shares` is (triplets, classes), `ids` (triplets, 3) and `strata` (triplets,).
    """
    units, codes = np.unique(ids, return_inverse=True)
    codes = codes.reshape(-1, 3)
    members = [np.flatnonzero(strata == stratum) for stratum in np.unique(strata)]
    means = np.array([shares[rows].mean(axis=0) for rows in members])
    overall = means.mean(axis=0)
    moved = np.zeros((len(units), shares.shape[1]))  # how far dropping each id moves the mean
    independent = np.zeros(shares.shape[1])
    lumps = np.zeros(shares.shape[1])
    for rows, mean in zip(members, means, strict=True):
        present, local, counts = np.unique(codes[rows], return_inverse=True, return_counts=True)
        if counts.max() == len(rows):
            # An id in every triplet cannot be dropped, so the stratum counts as one observation.
            lumps += ((mean - overall) / len(members)) ** 2
            continue
        residuals = (shares[rows] - mean) / len(members)
        totals = np.zeros((len(present), shares.shape[1]))
        np.add.at(totals, local.ravel(), np.repeat(residuals, 3, axis=0))
        moved[present] += totals / (len(rows) - counts)[:, None]
        independent += (residuals**2).sum(axis=0) / (len(rows) * (len(rows) - 1))
    # A triplet is dropped with each of its three ids, which counts its own noise three times.
    jackknife = (moved**2).sum(axis=0) * (len(units) - 1) / len(units)
    variance = np.maximum(jackknife - 2 * independent, independent) + lumps
    seen = min(len(shares), len(units))
    if not moved.any() and lumps.any() and len(members) < 3:
        seen = 1  # two lumps are too few to show a spread
    # Failures are rare and large, so the spread that was seen can be far too small. Allow for a
    # kind of sample so rare that it may have been missed altogether.
    missed = 1 - tail ** (1 / seen)
    estimates = []
    for mean, spread in zip(overall, variance, strict=True):
        share, low, high = korn_graubard_interval(mean, spread, max(seen / 3, min(seen, 2)), tail)
        if spread <= 1e-15:
            low = high = share
        estimates.append(
            Estimate(share, min(low, share * (1 - missed)), max(high, share + (1 - share) * missed))
        )
    return estimates


def summarise(scored: Scored) -> pd.DataFrame:
    records = []
    for level, group, true_class, rows in scored.parts():
        shares, ids = scored.shares[rows], scored.ids[rows]
        shown = shares.any(axis=0) | (np.array(scored.classes) == true_class)
        shown = np.flatnonzero(shown | (len(scored.classes) <= MANY_CLASSES))
        tail = 0.025 * scored.error_share
        estimates = mean_over_triplets(shares[:, shown], ids, scored.true_classes[rows], tail)
        part = {"level": level, "group": group, "true_class": true_class}
        sizes = {"triplets": len(rows), "ids": len(np.unique(ids))}
        for index, (share, low, high) in zip(shown, estimates, strict=True):
            spread = shares[:, index].std(ddof=1) if len(rows) > 1 else np.nan
            numbers = {"share": share, "sd": spread, "low": low, "high": high}
            records.append({**part, "class": scored.classes[int(index)], **numbers, **sizes})
    return pd.DataFrame(records)


def preference(scored: Scored) -> pd.DataFrame:
    """A row per class: its share with the classes weighed equally, and whether it is preferred.

    Any class could come out on top, so the 5 % is divided among them. For two classes that is
    the usual 95 % interval.
    """
    present = len(np.unique(scored.truth))
    shown = np.flatnonzero(scored.shares.any(axis=0) | (len(scored.classes) <= MANY_CLASSES))
    tail = 0.05 * scored.error_share / max(present, 2)
    estimates = mean_over_triplets(scored.shares[:, shown], scored.ids, scored.true_classes, tail)
    table = pd.DataFrame(estimates, columns=["share", "low", "high"])
    table.insert(0, "class", [scored.classes[int(index)] for index in shown])
    table["even_share"] = 1 / present
    if (scored.truth != scored.truth[:, :1]).any():
        # Mixed triplets are only balanced on average, so ask for more than they brought in.
        brought = np.bincount(scored.truth.ravel(), minlength=len(scored.classes))[shown]
        table["even_share"] = np.maximum(1 / present, brought / scored.truth.size)
    beyond = table["share"].where(table["low"] > table["even_share"], 0)
    table["preferred"] = (beyond > 0) & (table.index == beyond.idxmax())
    return table
