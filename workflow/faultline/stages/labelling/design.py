"""Which samples to label, and what each label weighs.

The samples are laid on a line, so that neighbours are likely to be right or wrong together. Each
takes a length that grows with the doubt about it, and the draws step along by the golden ratio. So
any first part of them is spread over the line like a stratified sample, whatever the budget.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy

from faultline.arrays import Array
from faultline.stages.labelling.store import Draw

DIMENSIONS = 16  # principal components of the embeddings
_GOLDEN = (np.sqrt(5) - 1) / 2
_STRATA, _LEAST_DOUBT, _GUESS_WEIGHT = 256, 0.04, 2.0
_FOR_RARE, _FEW_CLASSES = 0.15, 10  # the share of the draws that all predicted classes get alike


def _line(points: Array, rows: Array, smallest: float) -> Iterator[Array]:
    """By halving along the widest direction, again and again."""
    own = points[rows] - points[rows].mean(axis=0)
    along = own @ np.linalg.eigh(own.T @ own)[1][:, -1]
    rows = rows[np.argsort(along * (np.sign(along @ own[:, 0]) or 1), kind="stable")]
    if len(rows) <= smallest:
        yield rows
        return
    for half in np.array_split(rows, 2):
        yield from _line(points, half, smallest)


def draw(
    keys: Array, said: Array, chance_right: Array, points: Array, rng: np.random.Generator
) -> Draw:
    """`points` are the embeddings' principal components."""
    by_key = np.argsort(keys)  # the table's order must not matter
    keys, said, chance, points = (own[by_key] for own in (keys, said, chance_right, points))
    masses = np.sqrt(chance * (1 - chance) + _LEAST_DOUBT)
    masses /= masses.mean()
    _, codes, sizes = np.unique(said, return_inverse=True, return_counts=True)
    if few := len(sizes) <= _FEW_CLASSES:
        masses += (
            np.maximum(_FOR_RARE * len(said) / len(sizes) / np.bincount(codes, masses) - 1, 0)[
                codes
            ]
            * masses
        )
    doubt = scipy.stats.rankdata(chance) / len(chance)
    scaled = points / (np.sqrt(points.var(axis=0).sum()) or 1)
    placed = np.column_stack([_GUESS_WEIGHT * doubt * np.sqrt(12), scaled]).astype(np.float64)
    groups = (
        [np.flatnonzero(codes == code) for code in range(len(sizes))]
        if len(sizes) == 2 and few
        else [np.arange(len(keys))]
    )
    line = np.concatenate(
        [part for rows in groups for part in _line(placed, rows, max(len(keys) / _STRATA, 2))]
    )
    steps = (rng.random() + _GOLDEN * np.arange(4 * len(keys))) % 1
    hit = line[
        np.searchsorted(np.cumsum(masses[line]) / masses.sum(), steps).clip(max=len(line) - 1)
    ]
    every = np.append(hit, rng.permutation(len(keys)))
    order = every[np.sort(np.unique(every, return_index=True)[1])]
    return Draw(keys[order], (masses[order] / masses.mean()).astype(np.float32))


def inclusion(masses: Array, count: int) -> Array:
    """Each one's chance to be among the first `count`: in proportion to its mass, and at most 1."""
    if count >= len(masses):
        return np.ones(len(masses))
    ranked = np.sort(masses.astype(np.float64))[::-1]
    rates = (count - np.arange(count)) / np.cumsum(ranked[::-1])[::-1][:count]
    return np.minimum(masses * rates[np.argmax(rates * ranked[:count] <= 1)], 1)


@dataclass(frozen=True)
class Sample:
    wanted: Array  # positions in the dataset, in the order to ask for them
    weights: Array  # for each row, how many it stands for. It is 0 where there is no label
    covers: bool  # whether every large batch has labels


def sample_of(
    keys: Array, draws: list[Draw], budget: int, given: Array, answered: Array, labelled: Array
) -> Sample:
    """The flags say which rows have a label in their table, an answer from a person, and a usable
    label from either. A row belongs to the first draw that has it, and each draw is a stratum."""
    by_key, free, batches = np.argsort(keys), ~given, []
    for own in draws:
        rows = by_key[np.searchsorted(keys[by_key], own.keys).clip(max=len(keys) - 1)]
        if (kept := (keys[rows] == own.keys) & free[rows]).any():
            batches.append((rows[kept], own.masses[kept]))
            free[rows[kept]] = False
    turns = np.concatenate([[], *((np.arange(len(rows)) + 0.5) / len(rows) for rows, _ in batches)])
    last = np.sort(turns)[:budget].max(initial=0)
    weights, wanted, missed = labelled.astype(float), [], 0
    for rows, masses in batches:
        count = int(np.sum((np.arange(len(rows)) + 0.5) / len(rows) <= last))
        wanted += [((place + 0.5) / len(rows), row) for place, row in enumerate(rows[:count])]
        # Answers may go on beyond the budget, if it was once larger.
        count += int(np.argmin(np.append(answered[rows[count:]], False)))
        drawn, chosen = rows[:count], labelled[rows[:count]]
        if not chosen.any():
            missed += len(rows)
            continue
        own = chosen / inclusion(masses, np.flatnonzero(chosen)[-1] + 1)[:count]
        weights[drawn] = own * (len(rows) - labelled[rows[count:]].sum()) / own.sum()
    return Sample(
        np.array([row for _, row in sorted(wanted)], int), weights, missed <= 0.05 * len(keys)
    )
