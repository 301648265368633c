"""Seeds, subsamples, and random splits that keep each group on one side."""

import hashlib

import numpy as np

from faultline.arrays import Array


def derive_seed(seed: int, *names: object) -> int:
    """A 63-bit seed that depends only on `seed` and the names.

    Each piece of work names its random stream, so that it never changes the draws of another.
    """
    text = "\0".join(str(part) for part in (seed, *names))
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8]) >> 1


def subsample(indices: Array, max_size: int, rng: np.random.Generator) -> Array:
    """All of `indices` or, if there are too many, a sorted random choice of them."""
    if len(indices) <= max_size:
        return indices
    return np.sort(rng.choice(indices, max_size, replace=False))


def group_folds(
    groups: Array, n_folds: int, rng: np.random.Generator, strata: Array | None = None
) -> Array:
    """Each sample's fold. Groups are dealt out in turn, in the stratum of their first sample."""
    # GroupKFold has no strata. StratifiedGroupKFold is 1000 times slower, and deals other folds.
    _, first_samples, codes = np.unique(groups, return_index=True, return_inverse=True)
    order = rng.permutation(len(first_samples))
    if strata is not None:
        order = order[np.argsort(strata[first_samples][order], kind="stable")]
    return (np.argsort(order) % n_folds)[codes]


def split_clean_and_perturbed(
    groups: Array, perturbed_indices: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Two masks for a test of shift: one over the dataset, and one over `perturbed_indices`.

    New data never holds the reference's samples. Beside their originals, perturbed copies would
    look less shifted than they are, so the two sides share no group.
    """
    half = max(1, len(np.unique(groups)) // 2)
    perturbed_groups = rng.permutation(np.unique(groups[perturbed_indices]))[:half]
    is_perturbed = np.isin(groups, perturbed_groups)
    return ~is_perturbed, is_perturbed[perturbed_indices]


def one_per_group(groups: Array, rng: np.random.Generator) -> Array:
    """The index of one sample of each group, in random order."""
    order = rng.permutation(len(groups))
    _, first_of_each = np.unique(groups[order], return_index=True)
    return order[np.sort(first_of_each)]


def take_in_turns(indices: Array, labels: Array, n_samples: int) -> Array:
    """The first of `indices`, with their labels taking turns."""
    order = np.argsort(labels[indices], kind="stable")
    ordered = labels[indices][order]
    turns = np.empty(len(indices), int)
    turns[order] = np.arange(len(indices)) - np.searchsorted(ordered, ordered)
    return indices[np.argsort(turns, kind="stable")[:n_samples]]
