"""Marks that recur almost exactly: a stamp, burnt-in text, a border, a painted background."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from faultline.arrays import Array
from faultline.auditing.interventions.pixels import change_with_sham, inpaint
from faultline.stages.shortcuts.features import LEAST_SHOWING, Feature, association
from faultline.stages.shortcuts.recurrence import LEAST_ASSOCIATION, Seed, seeds

_ALIGNED, _TRIES, _MOST = 24, 120, 4
_STANDS_OUT, _STEADY = 20, 0.3  # in grey levels, and as a share of that
_WORST_MATCH = 0.5  # 1 less the correlation
_SAME_ALONG, _GAP = 0.6, 0.08
_SQUARE = np.ones((3, 3), bool)


def _grown(mask: Array, steps: int) -> Array:
    return scipy.ndimage.binary_dilation(mask, _SQUARE, steps)


@dataclass(frozen=True)
class Mark:
    values: Array  # with some of the usual surroundings
    mask: Array
    corners: Array  # where its top left corner was seen
    shape: tuple[int, ...]  # of the images

    @cached_property
    def moves(self) -> bool:
        return bool(np.ptp(self.corners, axis=0).any())

    @cached_property
    def _searched(self) -> tuple[Array, Array]:
        """The start and the size of the part of an image where it may lie."""
        slack = np.ptp(self.corners, axis=0) // 4 + 2 * self.moves
        return self.corners.min(axis=0) - slack, np.ptp(
            self.corners, axis=0
        ) + 2 * slack + self.mask.shape

    @cached_property
    def _kernels(self) -> tuple[Array, Array, int]:
        """The spectra of the mark, with mean 0 and length 1, and of the pixels that it is compared
        on. Last comes their number."""
        region, grey = _grown(self.mask, 2), self.values.mean(axis=2, dtype=np.float64)
        centred = (grey - grey[region].mean()) * region
        both = np.stack([centred / (np.linalg.norm(centred) + 1e-9), region])
        shape = [scipy.fft.next_fast_len(side, True) for side in self._searched[1]]
        return scipy.fft.rfft2(both, shape).conj(), np.array(shape), region.sum()

    def match(self, image: Array) -> tuple[float, Array]:
        """1 less the best correlation near where it was seen, and that place."""
        (start, size), (kernels, shape, count) = self._searched, self._kernels
        grey = _window(image, start, size).mean(axis=2, dtype=np.float64)
        spectra = scipy.fft.rfft2(np.stack([grey, grey**2]), tuple(shape))
        sums = scipy.fft.irfft2(spectra[[0, 0, 1]] * kernels[[0, 1, 1]], tuple(shape))
        rows, columns = size - self.mask.shape + 1
        product, total, squares = sums[:, :rows, :columns]
        found = product / np.sqrt(np.maximum(squares - total**2 / count, count))
        return 1 - float(found.max()), start + np.unravel_index(found.argmax(), found.shape)

    def is_plain(self) -> bool:
        """Whether it is only an edge or a bar, which looks the same a little further along."""
        step, region = max(min(self.mask.shape) // 5, 2), _grown(self.mask, 1)
        grey, size = self.values.mean(axis=2), np.array(self.mask.shape)
        ways = ((0, 1), (1, 0), (1, 1), (1, -1))
        moved = [_window(grey, step * np.array(way), size)[region] for way in ways]
        with np.errstate(all="ignore"):
            return bool(np.any(np.corrcoef([grey[region], *moved])[0, 1:] > _SAME_ALONG))

    def placed(self, corner: Array) -> tuple[Array, Array]:
        """Its values and its mask, as large as an image."""
        size, padded = np.array(self.shape[:2]), np.pad(self.mask, 1)
        return _window(self.values, -corner, size), _window(padded, 1 - corner, size)

    def added(self, image: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        values, mask = self.placed(rng.choice(self.corners))
        return change_with_sham(image, mask, lambda own: np.where(mask[..., None], values, own))

    def removed(self, image: Array, _: np.random.Generator) -> tuple[Array, Array]:
        mask = self.placed(self.match(image)[1])[1]
        mask = rimmed if (rimmed := _grown(mask, 1)).mean() < 0.25 else mask
        return change_with_sham(image, mask, lambda own: inpaint(own, mask))

    def described(self) -> tuple[str, str]:
        """Its name and its kind."""
        values, mask = self.placed(np.median(self.corners, axis=0).astype(int))
        tone = "bright" if values[mask].mean() > inpaint(values, mask)[mask].mean() else "dark"
        places = np.argwhere(mask) / mask.shape
        if np.ptp(places, axis=0).min() > 0.8:
            if (np.minimum(places, 1 - places).min(axis=1) < 0.15).mean() > 0.95:
                return f"a {tone} border", "border"
            return "a pattern in the background", "background"
        down, across = np.minimum(3 * places.mean(axis=0), 2).astype(int)
        where = f"{('top', '', 'bottom')[down]} {('left', '', 'right')[across]}".strip() or "centre"
        return (
            f"a {tone} mark {'that moves about near' if self.moves else 'at'} the {where}",
            "mark",
        )


def _window(image: Array, start: Array, size: Array) -> Array:
    """Beyond the image, its edge goes on."""
    rows, columns = (
        np.arange(a, a + n).clip(0, most - 1)
        for a, n, most in zip(start, size, image.shape, strict=False)
    )
    return image[rows[:, None], columns]


def _ground(pixels: Array) -> int | None:
    """The level of a quarter of them or more."""
    levels = np.bincount(pixels.astype(int).ravel())
    return int(levels.argmax()) if levels.max() > 0.25 * pixels.size else None


def _mark_at(seed: Seed, images: Sequence[Array], others: Array) -> Mark | None:
    """What the images have in common around the seed, and the `others` do not have there."""
    spots, counts = np.unique(seed.places, axis=0, return_counts=True)
    if counts.max() > len(seed.places) / 2:  # it stays put, and the rest is chance
        there = (seed.places == spots[counts.argmax()]).all(axis=1)
        seed = Seed(seed.images[there], seed.places[there], seed.reach)
    shape, places = images[0].shape, seed.places[:_ALIGNED]
    size, corners = np.array(shape[:2]), np.zeros_like(places)
    if np.ptp(places, axis=0).any():
        corners, size = places - (size // 3), size // 3 * 2 + 1
    own, usual = (
        np.array([_window(images[i], at, size) for i, at in zip(side, corners, strict=False)])
        for side in (seed.images, others)
    )
    values, background = np.median(own, axis=0), np.median(usual, axis=0)
    contrast = np.abs(values - background).max(axis=2)
    wobble = np.quantile(np.abs(own - values).max(axis=3), 0.75, axis=0)
    steady = (contrast >= _STANDS_OUT) & (wobble <= _STEADY * contrast)
    # Bare ground is no mark. Where both sides have one, its level is tried as a background.
    grounds = [_ground(usual)]
    if np.mean([_ground(one) is not None for one in usual]) > 0.5:
        grounds.append(_ground(own))
    for level in (level for level in grounds if level is not None):
        steady &= np.abs(values - level).max(axis=2) >= _STANDS_OUT
    parts = scipy.ndimage.label(_grown(steady, max(1, min(shape[:2]) // 40)), _SQUARE)[0]
    near = _window(parts, places[0] - corners[0] - seed.reach, np.full(2, 2 * seed.reach + 1))
    if (mask := steady & np.isin(parts, near[near > 0])).sum() < 4:
        return None
    # Soft edges vary with the place, and still belong to it.
    mask |= _grown(mask, 1) & (contrast >= np.median(contrast[mask]) / 2) & (wobble <= contrast / 2)
    (box,) = scipy.ndimage.find_objects(_grown(mask, 2).astype(int))
    return Mark(values[box], mask[box], corners + np.array([side.start for side in box]), shape)


def _clear_cut(distances: Array, least: int) -> float | None:
    """A distance that few images lie near. What is part of the subject has no such gap."""
    for bar in np.geomspace(0.01, _WORST_MATCH, 24):
        showing, beyond = distances[distances <= bar], 1.15 * bar + _GAP
        near = np.sum(distances <= beyond) - len(showing)
        if len(showing) >= least and near <= 0.1 * len(showing):
            return float(beyond - _GAP / 2)
    return None


def _stands_out(mark: Mark, own: list[Array], others: list[Array]) -> bool:
    """A first look, on a few images."""
    at_the_edge = 0 in mark.corners[0] or np.any(
        mark.corners[0] + mark.mask.shape == mark.shape[:2]
    )
    if (mark.moves or not at_the_edge) and mark.is_plain():
        return False
    inside, outside = (np.median([mark.match(one)[0] for one in side]) for side in (own, others))
    return bool(inside <= _WORST_MATCH and outside >= 2 * inside + 2 * _GAP)


def _feature(mark: Mark, bar: float) -> Feature:
    return Feature(
        *mark.described(), lambda image: mark.match(image)[0] <= bar, mark.added, mark.removed
    )


def _refined(mark: Mark, images: Sequence[Array], others: Array) -> tuple[Mark, Array, Array]:
    """From the images that it fits best. With it come all images' distances and corners."""
    distances, corners = map(np.array, zip(*map(mark.match, images), strict=True))
    fitting = np.flatnonzero(distances <= np.median(distances[others]) / 3)
    if mark.moves and len(fitting) >= LEAST_SHOWING:
        fitting = fitting[np.argsort(distances[fitting], kind="stable")]
        centres = corners[fitting] + np.array(mark.mask.shape) // 2
        mark = _mark_at(Seed(fitting, centres, min(mark.mask.shape) // 2), images, others) or mark
        distances, corners = map(np.array, zip(*map(mark.match, images), strict=True))
    return mark, distances, corners


def marks(images: Sequence[Array], said: Array) -> Iterator[Feature]:
    tried, found = np.zeros((len(images), *images[0].shape[:2]), bool), 0
    claimed = tried.copy()
    ranked = sorted(seeds(images, said), key=lambda one: -one[0])
    fresh = (one for one in ranked if tried[(one[2].images, *one[2].places.T)].mean() < 0.5)
    for _, (_, code, seed) in zip(range(_TRIES), fresh, strict=False):
        for index, (y, x) in zip(seed.images, seed.places, strict=True):
            tried[index, max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2] = True
        others = np.setdiff1d(np.flatnonzero(said != code), seed.images)
        if len(others) < LEAST_SHOWING or not (mark := _mark_at(seed, images, others)):
            continue
        if not _stands_out(
            mark, *([images[i] for i in side[:9]] for side in (seed.images, others))
        ):
            continue
        mark, distances, corners = _refined(mark, images, others)
        bar = _clear_cut(distances, max(LEAST_SHOWING, len(seed.images) * 3 // 4))
        if not bar or association(distances <= bar, said == code) < LEAST_ASSOCIATION:
            continue
        masks = {i: mark.placed(corners[i])[1] for i in np.flatnonzero(distances <= bar)}
        known = np.mean([claimed[index][mask].any() for index, mask in masks.items()]) > 0.5
        for index, mask in masks.items():
            claimed[index] |= mask
            tried[index] |= _grown(mask, 4 * seed.reach)
        if not known:
            yield _feature(mark, bar)
            if (found := found + 1) == _MOST:
                return
