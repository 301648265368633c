"""Small patterns of light and dark that recur exactly, and mostly in one class's images.

The search for marks starts from them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from faultline.arrays import Array
from faultline.stages.shortcuts.features import MIN_SUPPORT, phi_coefficient

MIN_ASSOCIATION = 0.2
_RADIUS = 3  # a pattern is 7 × 7 points, whose bits fit one integer
_MIN_CONTRAST = 40
_MAX_PATTERNS = 3000  # in an image
_MAX_SEEDS = 400  # for a class, at one stride
_OFFSETS = np.arange(-_RADIUS, _RADIUS + 1)
_BITS = 1 << np.arange(len(_OFFSETS) ** 2, dtype=np.int64)


@dataclass(frozen=True)
class Occurrences:
    """Where one pattern was seen."""

    image_indices: Array
    centres: Array  # (n_images, 2): the row and the column
    radius: int


class Seed(NamedTuple):
    score: float  # how well the pattern goes with the class
    class_index: int
    occurrences: Occurrences


def _binary_patterns(grey: Array, stride: int) -> tuple[Array, Array]:
    """The codes of the patterns of high contrast, and their centres in the flattened image."""
    radius = _RADIUS * stride
    smooth = scipy.ndimage.uniform_filter(grey, stride)
    darkest = scipy.ndimage.minimum_filter(smooth, 2 * radius + 1)
    lightest = scipy.ndimage.maximum_filter(smooth, 2 * radius + 1)
    contrast = (lightest - darkest).ravel()
    centres = np.flatnonzero(contrast >= _MIN_CONTRAST)
    centres = np.sort(centres[np.argsort(-contrast[centres], kind="stable")[:_MAX_PATTERNS]])

    padded = np.pad(smooth, radius, "edge")
    padded_width = padded.shape[1]
    y, x = np.divmod(centres, grey.shape[1])
    padded_centres = (y + radius) * padded_width + x + radius
    offsets = (stride * (_OFFSETS[:, None] * padded_width + _OFFSETS)).ravel()
    points = padded.ravel()[padded_centres[:, None] + offsets]
    midtones = ((darkest + lightest) / 2).ravel()[centres, None]
    return (points > midtones) @ _BITS, centres


def _index_patterns(images: Sequence[Array], stride: int) -> tuple[Array, Array, Array]:
    """The key, image and centre of every pattern, sorted by the key.

    A pattern gets a key for its position. If it is the only one of its kind in the image, it gets
    a second key, which holds anywhere.
    """
    keys = []
    image_indices = []
    all_centres = []
    for index, image in enumerate(images):
        codes, centres = _binary_patterns(image.mean(axis=2), stride)
        distinct, first, counts = np.unique(codes, return_index=True, return_counts=True)
        is_single = counts == 1
        keys += [codes * 1_000_003 + centres + 1, -distinct[is_single]]  # it may overflow
        all_centres += [centres, centres[first[is_single]]]
        image_indices.append(np.full(len(codes) + is_single.sum(), index))
    all_keys = np.concatenate(keys)
    order = np.argsort(all_keys, kind="stable")
    return all_keys[order], np.concatenate(image_indices)[order], np.concatenate(all_centres)[order]


def _seeds_at_stride(images: Sequence[Array], y_pred: Array, stride: int) -> Iterator[Seed]:
    keys, image_indices, centres = _index_patterns(images, stride)
    if not len(keys):
        return
    _, starts, counts = np.unique(keys, return_index=True, return_counts=True)
    for label in np.unique(y_pred):
        in_class = y_pred == label
        n_both = np.add.reduceat(in_class[image_indices].astype(int), starts)
        scores = phi_coefficient(n_both, counts, in_class.sum(), len(y_pred))
        scores *= n_both >= MIN_SUPPORT
        # A mark never turns up by chance, and the subject's own shapes do.
        scores *= np.maximum(counts - n_both, 1) ** -0.05
        for pattern in np.argsort(-scores, kind="stable")[:_MAX_SEEDS]:
            if scores[pattern] < MIN_ASSOCIATION:
                break
            span = slice(starts[pattern], starts[pattern] + counts[pattern])
            coordinates = np.column_stack(np.divmod(centres[span], images[0].shape[1]))
            occurrences = Occurrences(image_indices[span], coordinates, _RADIUS * stride)
            yield Seed(scores[pattern], label, occurrences)


def find_seeds(images: Sequence[Array], y_pred: Array) -> list[Seed]:
    """At up to three scales, the best first."""
    side = min(images[0].shape[:2])
    seeds: list[Seed] = []
    for stride in (1, 2, 4):
        if stride == 1 or 32 * stride <= side:
            seeds += _seeds_at_stride(images, y_pred, stride)
    return sorted(seeds, key=lambda seed: -seed.score)
