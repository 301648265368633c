"""What accounts for a shift: a new mix of classes, single samples or subgroups. And a map of it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy

from faultline.arrays import Array
from faultline.data.samples import Samples
from faultline.data.subgroups import subgroup_rows
from faultline.parallel import batches
from faultline.stages.shift.comparison import Comparison
from faultline.stages.shift.points import as_sets, standardiser
from faultline.stages.shift.pool import effect_size
from faultline.stats.intervals import Estimate

_MIX_SUBSAMPLE = 750
_N_ANCHORS = 1000
_MAX_SCORED = 20_000
_KEPT_PER_SUBGROUP = 24
FLAT = 1e-6  # a map's second component that explains no more is only rounding
_MAPPED_PER_SET = 1000


@dataclass(frozen=True)
class ClassMix:
    classes: Array  # those among the reference's drawn rows
    shares: Array
    remaining: Estimate  # the effect size, with the reference weighted to these shares
    explained: bool  # whether that takes away most of the shift


def class_mix(
    x: Array, labels: Array, y: Array, ids: tuple[Array | None, Array | None], seed: int
) -> ClassMix:
    """The mix of the reference's classes that lies nearest to the candidate in energy distance.

    After Kawakubo, du Plessis and Sugiyama (2016). Every row of `x` must have a label, and `y`
    needs none.
    """
    comparison = Comparison(x, y, ids, subsample=_MIX_SUBSAMPLE, seed=seed)
    pool = comparison.pool
    in_reference = np.concatenate([stratum.x.ravel() for stratum in pool.strata])
    classes, codes, counts = np.unique(
        labels[pool.rows[in_reference]], return_inverse=True, return_counts=True
    )
    shares = _nearest_mix(pool.matrix, in_reference, codes, counts)

    masses = np.ones(len(pool.points))
    masses[in_reference] = (shares / (counts / len(in_reference)))[codes]
    remaining = effect_size(pool, comparison.rng, masses)
    size = comparison.effect
    explained = remaining.low <= size.low / 2 and remaining.value < 0.7 * size.value
    return ClassMix(classes, shares, remaining, explained)


def _nearest_mix(matrix: Array, in_reference: Array, codes: Array, counts: Array) -> Array:
    n_classes = len(counts)
    n_candidate = len(matrix) - len(in_reference)
    # Row c is class c less the candidate, as weights. Their products are energy distances.
    contrasts = np.full((n_classes, len(matrix)), -1 / n_candidate, np.float32)
    contrasts[:, in_reference] = (codes == np.arange(n_classes)[:, None]) / counts[:, None]
    products = -(contrasts @ matrix @ contrasts.T).astype(float)

    # A small class lies farther off by chance alone, which would count against it.
    members = [in_reference[codes == code] for code in range(n_classes)]
    within = np.array([matrix[np.ix_(rows, rows)].mean() for rows in members])
    unbiased = products - np.diag(within / np.maximum(counts - 1, 1))
    eigenvalues, eigenvectors = np.linalg.eigh(unbiased)
    root = np.sqrt(np.maximum(eigenvalues, 0))[:, None] * eigenvectors.T

    # Least squares with a row for the sum has the same direction as the least over all mixes.
    design = np.vstack([root, np.ones(n_classes)])
    target = np.eye(n_classes + 1)[-1]
    mix, _ = scipy.optimize.nnls(design, target, maxiter=50 * n_classes)
    return mix / mix.sum()


def witness(x: Array, y: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Rows of `y`, and each one's contribution to the energy distance, which is their mean.

    A contribution is how much nearer a sample lies to the candidate than to the reference, less
    what is usual for the reference's samples.
    """
    standardise = standardiser(*as_sets(x, y))
    x_order = rng.permutation(len(x))
    y_order = rng.permutation(len(y))
    x_anchors = standardise(x[x_order[:_N_ANCHORS]])
    y_anchors = standardise(y[y_order[:_N_ANCHORS]])

    def score(points: Array) -> Array:
        return _mean_distance(points, x_anchors) - _mean_distance(points, y_anchors)

    rows = np.sort(y_order[:_MAX_SCORED])
    scores = [score(standardise(y[rows[block]])) for block in batches(len(rows), 2048)]
    return rows, np.concatenate(scores) - score(x_anchors).mean()


def _mean_distance(points: Array, anchors: Array) -> Array:
    norms = (points**2).sum(axis=1)[:, None] + (anchors**2).sum(axis=1)
    return np.sqrt(np.maximum(norms - 2 * points @ anchors.T, 0)).mean(axis=1)


@dataclass(frozen=True)
class SubgroupShares:
    subgroup: str
    reference_share: float
    candidate_share: float
    shift_share: float


def subgroup_shares(
    reference: Samples, candidate: Samples, rows: Array, contributions: Array
) -> Iterator[SubgroupShares]:
    """`rows` and `contributions` come from `witness`."""
    in_reference = dict(subgroup_rows(reference.subgroups, len(reference)))
    in_candidate = dict(subgroup_rows(candidate.subgroups, len(candidate)))
    total = contributions.sum()
    shift_shares = np.bincount(rows, contributions, len(candidate)) / (total or 1)
    for name in in_candidate | in_reference:
        attribute = name.partition("=")[0]
        if name == "all" or attribute not in candidate.subgroups:
            continue
        members = in_candidate.get(name, np.empty(0, int))
        reference_share = len(in_reference.get(name, ())) / len(reference)
        yield SubgroupShares(
            subgroup=name,
            reference_share=reference_share if attribute in reference.subgroups else np.nan,
            candidate_share=len(members) / len(candidate),
            shift_share=shift_shares[members].sum() if total > 0 else np.nan,
        )


def top_with_every_subgroup(candidate: Samples, ranked: Array, count: int) -> Array:
    """Of ranked positions: the first `count`, and the first few of every subgroup."""
    is_kept = np.arange(len(ranked)) < count
    for _, members in subgroup_rows(candidate.take(ranked.tolist()).subgroups, len(ranked)):
        is_kept[members[:_KEPT_PER_SUBGROUP]] = True
    return ranked[is_kept]


def spread_if_flat(points: pd.DataFrame) -> pd.DataFrame:
    """A map of one dimension, as of two classes' scores, would be a line. Its points get random
    heights, so that they can be told apart."""
    heights = np.random.default_rng(0).random(len(points))
    return points.assign(y=points["y"].where(points["y_explained"] > FLAT, heights))


def project(x: Array, y: Array, x_rows: Array, y_rows: Array, seed: int) -> pd.DataFrame:
    """The first two principal components of a sample of both sets, standardised as in the tests.

    `x_rows` and `y_rows` are the points' rows in their tables.
    """
    x, y = as_sets(x, y)
    rng = np.random.default_rng(seed)
    x_indices = np.sort(rng.permutation(len(x))[:_MAPPED_PER_SET])
    y_indices = np.sort(rng.permutation(len(y))[:_MAPPED_PER_SET])
    points = standardiser(x, y)(np.vstack([x[x_indices], y[y_indices]]))
    # A unit that fires for a few samples only would otherwise give them a whole axis.
    points = points.clip(-4, 4)
    points = np.pad(points - points.mean(axis=0), ((0, 0), (0, 1)))  # at least two columns
    # PrincipalComponents and scikit-learn's PCA choose other signs, which would mirror the map.
    left, singular_values, _ = np.linalg.svd(points, full_matrices=False)
    explained = singular_values**2 / max(np.sum(singular_values**2), 1e-30)
    return pd.DataFrame(
        {
            "set": np.repeat(["reference", "candidate"], [len(x_indices), len(y_indices)]),
            "row": np.concatenate([x_rows[x_indices], y_rows[y_indices]]),
            "x": left[:, 0] * singular_values[0],
            "y": left[:, 1] * singular_values[1],
            "x_explained": explained[0],
            "y_explained": explained[1],
        }
    )
