"""Small patterns of light and dark that recur exactly, and mostly in one class's images."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from faultline.arrays import Array
from faultline.stages.shortcuts.features import LEAST_SHOWING, correlation

REACH = 3  # a pattern is 7 × 7 points, which fit one whole number
_CONTRAST, _MOST_PLACES, LEAST_ASSOCIATION, _SEEDS = 40, 3000, 0.2, 400
_STEPS = np.arange(-REACH, REACH + 1)
_BITS = 1 << np.arange(len(_STEPS) ** 2, dtype=np.int64)


@dataclass(frozen=True)
class Seed:
    """Where one pattern was seen."""

    images: Array
    places: Array  # (images, 2)
    reach: int


def _patterns(grey: Array, stride: int) -> tuple[Array, Array]:
    """Those of high contrast, and their places as positions in the flattened image."""
    reach, smooth = REACH * stride, scipy.ndimage.uniform_filter(grey, stride)
    low, high = (
        extreme(smooth, 2 * reach + 1)
        for extreme in (scipy.ndimage.minimum_filter, scipy.ndimage.maximum_filter)
    )
    contrast = (high - low).ravel()
    places = np.flatnonzero(contrast >= _CONTRAST)
    places = np.sort(places[np.argsort(-contrast[places], kind="stable")[:_MOST_PLACES]])
    padded, (y, x) = np.pad(smooth, reach, "edge"), np.divmod(places, grey.shape[1])
    offsets = (stride * (_STEPS[:, None] * padded.shape[1] + _STEPS)).ravel()
    points = padded.ravel()[((y + reach) * padded.shape[1] + x + reach)[:, None] + offsets]
    return (points > ((low + high) / 2).ravel()[places, None]) @ _BITS, places


def _sightings(images: Sequence[Array], stride: int) -> tuple[Array, Array, Array]:
    """Each one's key, image and place. A pattern counts at its place, and anywhere if it is the
    only one of its kind in the image."""
    found = []
    for index, image in enumerate(images):
        codes, places = _patterns(image.mean(axis=2), stride)
        lone, first, counts = np.unique(codes, return_index=True, return_counts=True)
        keys = np.append(codes * 1_000_003 + places + 1, -lone[counts == 1])  # it may wrap round
        found.append(
            (keys, np.full(len(keys), index), np.append(places, places[first[counts == 1]]))
        )
    keys, owners, places = map(np.concatenate, zip(*found, strict=True))
    return keys, owners, places


def seeds(images: Sequence[Array], said: Array) -> Iterator[tuple[float, int, Seed]]:
    """Each after how well it goes with a class, and that class."""
    side = min(images[0].shape[:2])
    for stride in (one for one in (1, 2, 4) if one == 1 or 32 * one <= side):
        keys, owners, places = _sightings(images, stride)
        order = np.argsort(keys, kind="stable")
        owners, places = owners[order], places[order]
        _, starts, counts = np.unique(keys[order], return_index=True, return_counts=True)
        for code in np.unique(said) if len(keys) else ():
            inside = said == code
            both = np.add.reduceat(inside[owners].astype(int), starts)
            found = correlation(both, counts, inside.sum(), len(said)) * (both >= LEAST_SHOWING)
            # A mark never turns up by chance, and the subject's own shapes do.
            found *= np.maximum(counts - both, 1) ** -0.05
            for key in np.argsort(-found, kind="stable")[:_SEEDS]:
                if found[key] >= LEAST_ASSOCIATION:
                    own = slice(starts[key], starts[key] + counts[key])
                    where = np.column_stack(np.divmod(places[own], images[0].shape[1]))
                    yield found[key], code, Seed(owners[own], where, REACH * stride)
