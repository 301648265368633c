"""Marks that recur almost exactly: a stamp, burnt-in text, a border, a painted background.

A mark is a template, which is grown from a recurring pattern and found again by normalised
cross-correlation. A distance here is 1 less that correlation.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from faultline.arrays import Array
from faultline.auditing.interventions.pixels import change_with_sham, inpaint
from faultline.stages.shortcuts.features import MIN_SUPPORT, Feature, association
from faultline.stages.shortcuts.recurrence import MIN_ASSOCIATION, Occurrences, Seed, find_seeds

_MAX_MARKS = 4
_MAX_SEEDS_TRIED = 120
_MAX_ALIGNED = 24  # images that a template is made from
_N_SCREENED = 9  # images on each side of the first, quick test
_MIN_CONTRAST = 20  # in grey levels
_MAX_VARIATION = 0.3  # as a share of the contrast
_MAX_DISTANCE = 0.5
_DISTANCE_GAP = 0.08  # between the images that have a mark and those that do not
_PLAIN_CORRELATION = 0.6  # of an edge or a bar with itself, a little further along
_SQUARE = np.ones((3, 3), bool)


def _dilate(mask: Array, steps: int) -> Array:
    return scipy.ndimage.binary_dilation(mask, _SQUARE, steps)


def _crop(image: Array, corner: Array, size: Array) -> Array:
    """Beyond the image, its edge goes on."""
    rows = np.arange(corner[0], corner[0] + size[0]).clip(0, image.shape[0] - 1)
    columns = np.arange(corner[1], corner[1] + size[1]).clip(0, image.shape[1] - 1)
    return image[rows[:, None], columns]


class _Match(NamedTuple):
    distance: float
    corner: Array


@dataclass(frozen=True)
class _Matcher:
    """Normalised cross-correlation with a template, within one window of an image."""

    corner: Array  # of the window
    size: Array
    template_shape: tuple[int, ...]
    fft_shape: tuple[int, ...]
    # The spectra of the template, with mean 0 and length 1, and of the pixels that are compared.
    kernels: Array
    n_pixels: int

    def __call__(self, image: Array) -> _Match:
        grey = _crop(image, self.corner, self.size).mean(axis=2, dtype=np.float64)
        spectra = scipy.fft.rfft2(np.stack([grey, grey**2]), self.fft_shape)
        sums = scipy.fft.irfft2(spectra[[0, 0, 1]] * self.kernels[[0, 1, 1]], self.fft_shape)
        n_rows, n_columns = self.size - self.template_shape + 1
        products, totals, squares = sums[:, :n_rows, :n_columns]
        spread = np.sqrt(np.maximum(squares - totals**2 / self.n_pixels, self.n_pixels))
        correlations = products / spread
        offset = np.unravel_index(correlations.argmax(), correlations.shape)
        return _Match(1 - float(correlations.max()), self.corner + offset)


@dataclass(frozen=True)
class Mark:
    pixels: Array  # with some of the usual surroundings
    mask: Array
    corners: Array  # (n_images, 2): where its top left corner was seen
    image_shape: tuple[int, ...]

    @cached_property
    def moves(self) -> bool:
        return bool(np.ptp(self.corners, axis=0).any())

    @cached_property
    def match(self) -> _Matcher:
        """Finds the best match in an image, near where the mark was seen."""
        travel = np.ptp(self.corners, axis=0)
        margin = travel // 4 + (2 if self.moves else 0)
        size = travel + 2 * margin + self.mask.shape
        compared = _dilate(self.mask, 2)
        grey = self.pixels.mean(axis=2, dtype=np.float64)
        centred = (grey - grey[compared].mean()) * compared
        template = centred / (np.linalg.norm(centred) + 1e-9)
        fft_shape = tuple(scipy.fft.next_fast_len(side, True) for side in size)
        return _Matcher(
            corner=self.corners.min(axis=0) - margin,
            size=size,
            template_shape=self.mask.shape,
            fft_shape=fft_shape,
            kernels=scipy.fft.rfft2(np.stack([template, compared]), fft_shape).conj(),
            n_pixels=compared.sum(),
        )

    def match_all(self, images: Sequence[Array]) -> tuple[Array, Array]:
        """Each image's distance, and the corner of its best match."""
        matches = [self.match(image) for image in images]
        distances = np.array([match.distance for match in matches])
        return distances, np.array([match.corner for match in matches])

    def is_plain(self) -> bool:
        """Whether it is only an edge or a bar, which looks the same a little further along."""
        step = max(min(self.mask.shape) // 5, 2)
        compared = _dilate(self.mask, 1)
        grey = self.pixels.mean(axis=2)
        size = np.array(self.mask.shape)
        directions = np.array([(0, 1), (1, 0), (1, 1), (1, -1)])
        shifted = [_crop(grey, step * direction, size)[compared] for direction in directions]
        with np.errstate(all="ignore"):
            correlations = np.corrcoef([grey[compared], *shifted])[0, 1:]
            return bool(np.any(correlations > _PLAIN_CORRELATION))

    def is_at_the_edge(self) -> bool:
        corner = self.corners[0]
        return 0 in corner or bool(np.any(corner + self.mask.shape == self.image_shape[:2]))

    def pixels_at(self, corner: Array) -> Array:
        """As large as an image."""
        return _crop(self.pixels, -corner, np.array(self.image_shape[:2]))

    def mask_at(self, corner: Array) -> Array:
        """As large as an image."""
        return _crop(np.pad(self.mask, 1), 1 - corner, np.array(self.image_shape[:2]))

    def add(self, image: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        corner = rng.choice(self.corners)
        pixels = self.pixels_at(corner)
        mask = self.mask_at(corner)
        return change_with_sham(image, mask, lambda base: np.where(mask[..., None], pixels, base))

    def remove(self, image: Array, _: np.random.Generator) -> tuple[Array, Array]:
        mask = self.mask_at(self.match(image).corner)
        with_rim = _dilate(mask, 1)
        if with_rim.mean() < 0.25:
            mask = with_rim
        return change_with_sham(image, mask, lambda base: inpaint(base, mask))

    def describe(self) -> tuple[str, str]:
        """Its name and its kind."""
        corner = np.median(self.corners, axis=0).astype(int)
        pixels = self.pixels_at(corner)
        mask = self.mask_at(corner)
        tone = "bright" if pixels[mask].mean() > inpaint(pixels, mask)[mask].mean() else "dark"
        positions = np.argwhere(mask) / mask.shape
        spans_the_image = np.ptp(positions, axis=0).min() > 0.8
        if spans_the_image:
            to_edge = np.minimum(positions, 1 - positions).min(axis=1)
            if (to_edge < 0.15).mean() > 0.95:
                return f"a {tone} border", "border"
            return "a pattern in the background", "background"
        row, column = np.minimum(3 * positions.mean(axis=0), 2).astype(int)
        vertical = ("top", "", "bottom")[row]
        horizontal = ("left", "", "right")[column]
        place = f"{vertical} {horizontal}".strip() or "centre"
        preposition = "that moves about near" if self.moves else "at"
        return f"a {tone} mark {preposition} the {place}", "mark"

    def as_feature(self, max_distance: float) -> Feature[Array]:
        def has(image: Array) -> bool:
            return self.match(image).distance <= max_distance

        name, kind = self.describe()
        return Feature(name, kind, has, self.add, self.remove)


def _flat_level(pixels: Array) -> int | None:
    """The grey level of more than a quarter of the pixels, if there is one."""
    counts = np.bincount(pixels.astype(int).ravel())
    return int(counts.argmax()) if counts.max() > 0.25 * pixels.size else None


def _background_levels(marked: Array, unmarked: Array) -> list[int]:
    """A bare background is no mark. Where both sides have one, its level is tried as a feature."""
    levels = [_flat_level(unmarked)]
    if np.mean([_flat_level(crop) is not None for crop in unmarked]) > 0.5:
        levels.append(_flat_level(marked))
    return [level for level in levels if level is not None]


def _without_strays(occurrences: Occurrences) -> Occurrences:
    """If most lie at one spot, the mark stays put, and the rest are chance."""
    centres = occurrences.centres
    spots, counts = np.unique(centres, axis=0, return_counts=True)
    if counts.max() <= len(centres) / 2:
        return occurrences
    at_spot = (centres == spots[counts.argmax()]).all(axis=1)
    return Occurrences(occurrences.image_indices[at_spot], centres[at_spot], occurrences.radius)


def _fit_mark(occurrences: Occurrences, images: Sequence[Array], others: Array) -> Mark | None:
    """What the images have in common around a pattern, and the `others` do not have there."""
    occurrences = _without_strays(occurrences)
    image_shape = images[0].shape
    centres = occurrences.centres[:_MAX_ALIGNED]
    size = np.array(image_shape[:2])
    corners = np.zeros_like(centres)
    if np.ptp(centres, axis=0).any():  # it moves, so the images are aligned on it
        corners = centres - size // 3
        size = size // 3 * 2 + 1

    def crops(indices: Array) -> Array:
        pairs = zip(indices, corners, strict=False)
        return np.array([_crop(images[index], corner, size) for index, corner in pairs])

    marked = crops(occurrences.image_indices)
    unmarked = crops(others)
    pixels = np.median(marked, axis=0)
    contrast = np.abs(pixels - np.median(unmarked, axis=0)).max(axis=2)
    variation = np.quantile(np.abs(marked - pixels).max(axis=3), 0.75, axis=0)
    is_steady = (contrast >= _MIN_CONTRAST) & (variation <= _MAX_VARIATION * contrast)
    for level in _background_levels(marked, unmarked):
        is_steady &= np.abs(pixels - level).max(axis=2) >= _MIN_CONTRAST

    # Of the steady pixels, only those that connect to the pattern are kept.
    bridged = _dilate(is_steady, max(1, min(image_shape[:2]) // 40))
    components, _ = scipy.ndimage.label(bridged, _SQUARE)
    radius = occurrences.radius
    at_pattern = _crop(components, centres[0] - corners[0] - radius, np.full(2, 2 * radius + 1))
    mask = is_steady & np.isin(components, at_pattern[at_pattern > 0])
    if mask.sum() < 4:
        return None
    # Soft edges vary with the position, and still belong to the mark.
    is_soft_edge = (contrast >= np.median(contrast[mask]) / 2) & (variation <= contrast / 2)
    mask |= _dilate(mask, 1) & is_soft_edge
    (box,) = scipy.ndimage.find_objects(_dilate(mask, 2).astype(int))
    box_corner = np.array([side.start for side in box])
    return Mark(pixels[box], mask[box], corners + box_corner, image_shape)


def _passes_screening(mark: Mark, images: Sequence[Array], marked: Array, others: Array) -> bool:
    """A quick test, on a few images. An edge or a bar counts only as a fixed border."""
    may_be_border = mark.is_at_the_edge() and not mark.moves
    if not may_be_border and mark.is_plain():
        return False

    def median_distance(indices: Array) -> float:
        return float(np.median([mark.match(images[i]).distance for i in indices[:_N_SCREENED]]))

    inside = median_distance(marked)
    return inside <= _MAX_DISTANCE and median_distance(others) >= 2 * inside + 2 * _DISTANCE_GAP


def _separating_distance(distances: Array, min_support: int) -> float | None:
    """A distance that few images lie near. What is part of the subject has no such gap."""
    for gap_start in np.geomspace(0.01, _MAX_DISTANCE, 24):
        gap_end = 1.15 * gap_start + _DISTANCE_GAP
        n_matching = np.sum(distances <= gap_start)
        n_in_gap = np.sum(distances <= gap_end) - n_matching
        if n_matching >= min_support and n_in_gap <= 0.1 * n_matching:
            return float(gap_end - _DISTANCE_GAP / 2)
    return None


@dataclass(frozen=True)
class _ConfirmedMark:
    mark: Mark
    max_distance: float
    masks: dict[int, Array]  # where it lies, in each image that has it


def _grow_mark(seed: Seed, images: Sequence[Array], y_pred: Array) -> _ConfirmedMark | None:
    """The mark around a pattern, if it clearly sets apart some images and goes with the class."""
    marked = seed.occurrences.image_indices
    in_class = y_pred == seed.class_index
    others = np.setdiff1d(np.flatnonzero(~in_class), marked)
    if len(others) < MIN_SUPPORT:
        return None
    mark = _fit_mark(seed.occurrences, images, others)
    if mark is None or not _passes_screening(mark, images, marked, others):
        return None

    distances, corners = mark.match_all(images)
    close = np.flatnonzero(distances <= np.median(distances[others]) / 3)
    if mark.moves and len(close) >= MIN_SUPPORT:  # it is fitted again, on its best matches
        close = close[np.argsort(distances[close], kind="stable")]
        centres = corners[close] + np.array(mark.mask.shape) // 2
        radius = min(mark.mask.shape) // 2
        mark = _fit_mark(Occurrences(close, centres, radius), images, others) or mark
        distances, corners = mark.match_all(images)

    max_distance = _separating_distance(distances, max(MIN_SUPPORT, len(marked) * 3 // 4))
    if max_distance is None:
        return None
    has_mark = distances <= max_distance
    if association(has_mark, in_class) < MIN_ASSOCIATION:
        return None
    masks = {index: mark.mask_at(corners[index]) for index in np.flatnonzero(has_mark).tolist()}
    return _ConfirmedMark(mark, max_distance, masks)


def propose_marks(images: Sequence[Array], y_pred: Array) -> Iterator[Feature[Array]]:
    is_explored = np.zeros((len(images), *images[0].shape[:2]), bool)
    is_claimed = is_explored.copy()  # by an earlier mark
    n_tried = 0
    n_marks = 0
    for seed in find_seeds(images, y_pred):
        if n_tried == _MAX_SEEDS_TRIED or n_marks == _MAX_MARKS:
            return
        indices = seed.occurrences.image_indices
        rows, columns = seed.occurrences.centres.T
        if is_explored[indices, rows, columns].mean() >= 0.5:
            continue
        n_tried += 1
        for index, y, x in zip(indices, rows, columns, strict=True):
            is_explored[index, max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2] = True

        confirmed = _grow_mark(seed, images, y_pred)
        if confirmed is None:
            continue
        overlaps = [is_claimed[index][mask].any() for index, mask in confirmed.masks.items()]
        for index, mask in confirmed.masks.items():
            is_claimed[index] |= mask
            is_explored[index] |= _dilate(mask, 4 * seed.occurrences.radius)
        if np.mean(overlaps) <= 0.5:
            n_marks += 1
            yield confirmed.mark.as_feature(confirmed.max_distance)
