"""Copies of an image that were moved, cropped or mirrored.

The amplitudes of an image's spectrum hardly change when it moves, so they name suspects whatever
the model's embedding makes of a move. Each suspect is then aligned (Lucas and Kanade, 1981), and
its fine detail decides.
"""

from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np
import scipy
from PIL import Image

from faultline.arrays import Array
from faultline.parallel import batches

_MAX_SIDE = 64  # of a thumbnail
_SPECTRUM_SIDE = 32
_N_FREQUENCIES = 12  # along each axis
_CROPS = (1.0, 0.9, 0.8)  # each a share of the side
_ZOOMS = np.geomspace(0.7, 1 / 0.7, 11)
_N_STEPS = 12
_MIN_OVERLAP = 0.4  # of the image
_EDGE = 2  # pixels, where padding and interpolation show
_N_NEIGHBOURS = 5
_MAX_MISSES = 30  # suspects in a row that prove no copy, after which the rest are let go
_COPY_SIMILARITY = 0.95
_TINY_SIDE = 48  # below which two images of one kind can be nearly as alike as copies
_TINY_COPY_SIMILARITY = 0.993
_TIMES_CLOSER = 4  # than a neighbour that is no copy, as among shots from one fixed camera


class AlteredCopy(NamedTuple):
    position: int
    other_position: int
    similarity: float


class _Warp(NamedTuple):
    """From the pixels of one image to those of the other, about their centres. Each is (y, x)."""

    zoom: Array
    offset: Array


def thumbnail(image: Array) -> Array:
    """Grey and square, from (height, width, 1 or 3). It lacks the rim, which a move may pad."""
    side = min(_MAX_SIDE, *image.shape[:2])
    grey = Image.fromarray(image.mean(axis=2).astype(np.float32))
    rim = side // 32
    square = np.asarray(grey.resize((side, side), Image.Resampling.BILINEAR))
    return square[rim : side - rim, rim : side - rim]


def spectra(thumbnails: Array, crop: float = 1.0) -> Array:
    """A vector of length 1 for the middle of each. A mirror image has the same."""
    side = thumbnails.shape[1]
    margin = (1 - crop) / 2 * side
    identity = Image.fromarray(np.eye(side, dtype=np.float32))
    box = (0, margin, side, side - margin)
    resize = np.asarray(identity.resize((side, _SPECTRUM_SIDE), Image.Resampling.BILINEAR, box))
    middles = resize @ thumbnails @ resize.T
    middles -= np.median(middles, axis=(1, 2), keepdims=True)
    taper = np.minimum(np.hanning(_SPECTRUM_SIDE + 2)[1:-1] * 4, 1).astype(np.float32)
    amplitudes = np.abs(scipy.fft.rfft2(middles * np.outer(taper, taper)))[..., :_N_FREQUENCIES]
    frequencies = np.arange(_N_FREQUENCIES)
    folded = amplitudes[:, frequencies] + amplitudes[:, -frequencies]
    whitened = (folded * np.hypot(frequencies[:, None], frequencies)).reshape(len(folded), -1)
    return (whitened / (np.linalg.norm(whitened, axis=1, keepdims=True) + 1e-9)).astype(np.float32)


def _detail(grey: Array, blur: float) -> Array:
    gaussian = scipy.ndimage.gaussian_filter
    return gaussian(grey, blur) - gaussian(grey, 3 * blur)


def _warped(grey: Array, warp: _Warp, order: int = 1) -> Array:
    """NaN outside the image."""
    centre = (len(grey) - 1) / 2
    start = centre - warp.zoom * centre + warp.offset
    return scipy.ndimage.affine_transform(grey, np.diag(warp.zoom), start, order=order, cval=np.nan)


def _rough_warps(target: Array, source: Array) -> Iterator[tuple[float, _Warp]]:
    """For each zoom, the best move by whole pixels, and its correlation."""
    size = (len(target) * 3 // 2,) * 2
    target_spectrum = scipy.fft.rfft2(target, size).conj()
    for zoom in _ZOOMS:
        zoomed = np.nan_to_num(_warped(source, _Warp(np.full(2, zoom), np.zeros(2))))
        products = scipy.fft.irfft2(scipy.fft.rfft2(zoomed, size) * target_spectrum, size)
        peak = np.array(np.unravel_index(products.argmax(), size))
        move = (peak + size[0] // 2) % size[0] - size[0] // 2
        yield products.max() / (np.linalg.norm(zoomed) + 1e-9), _Warp(np.full(2, zoom), zoom * move)


def _refine(target: Array, source: Array, warp: _Warp) -> _Warp:
    """By Gauss and Newton's steps, which also fit a change of contrast."""
    y, x = np.indices(target.shape) - (len(target) - 1) / 2
    for _ in range(_N_STEPS):
        warped = _warped(source, warp)
        slope_y, slope_x = np.gradient(warped)
        terms = np.stack([slope_y * y, slope_x * x, slope_y, slope_x, warped], axis=2)
        is_known = np.isfinite(terms).all(axis=2)
        if is_known.mean() < _MIN_OVERLAP:
            break
        *steps, gain = np.linalg.lstsq(terms[is_known], target[is_known], rcond=None)[0]
        if gain <= 0:
            break
        stretch, move = np.reshape(steps, (2, 2)) / gain
        warp = _Warp(warp.zoom * (1 + stretch), warp.offset + warp.zoom * move)
        if np.abs(move).max() + np.abs(stretch).max() * len(target) < 0.02:
            break
    return warp


def aligned_similarity(first: Array, second: Array) -> float:
    """The correlation of two thumbnails' fine detail, where they overlap once aligned."""
    target = _detail(first, 1.0)
    options = [
        (correlation, warp, source)
        for source in (second, second[:, ::-1])
        for correlation, warp in _rough_warps(target, _detail(source, 1.0))
    ]
    _, warp, source = max(options, key=lambda option: option[0])
    warped = _warped(source, _refine(target, _detail(source, 1.0), warp), order=3)
    is_shared = np.isfinite(warped)
    overlap = scipy.ndimage.binary_erosion(is_shared, iterations=_EDGE)
    if overlap.mean() < _MIN_OVERLAP:
        return 0.0
    # Both lose what only one of them shows, or that would blur into the overlap.
    details = [_detail(np.where(is_shared, grey, 0), 0.7) for grey in (first, warped)]
    frame = _detail(is_shared.astype(float), 0.7)
    details = [(detail - first[is_shared].mean() * frame)[overlap] for detail in details]
    if min(detail.std() for detail in details) < 1e-3:
        return 0.0
    return float(np.corrcoef(details)[0, 1])


def _nearest_spectra(new: Array, old: Array) -> tuple[Array, Array]:
    """For each new thumbnail, the nearest old ones and their distances. Either may be the crop."""
    new_whole, *new_crops = (spectra(new, crop) for crop in _CROPS)
    old_whole, *old_crops = (spectra(old, crop) for crop in _CROPS)
    views = [(new_whole, each) for each in (old_whole, *old_crops)]
    views += [(each, old_whole) for each in new_crops]
    n_neighbours = min(_N_NEIGHBOURS, len(old))
    neighbours = []
    distances = []
    for batch in batches(len(new), max(1, 2**21 // len(old))):
        gaps = 1 - reduce(np.maximum, (ours[batch] @ theirs.T for ours, theirs in views))
        nearest = np.argpartition(gaps, n_neighbours - 1, axis=1)[:, :n_neighbours]
        nearest_gaps = np.take_along_axis(gaps, nearest, axis=1)
        neighbours.append(np.take_along_axis(nearest, nearest_gaps.argsort(axis=1), axis=1))
        distances.append(np.sort(nearest_gaps, axis=1))
    return np.concatenate(neighbours), np.concatenate(distances)


def altered_copies(new: Array, old: Array) -> Iterator[AlteredCopy]:
    """Among thumbnails (n_images, side, side). The likeliest suspects are aligned first."""
    neighbours, distances = _nearest_spectra(new, old)
    needed = _TINY_COPY_SIMILARITY if new.shape[1] < _TINY_SIDE else _COPY_SIMILARITY
    n_misses = 0
    for position in np.argsort(distances[:, 0] / np.maximum(distances[:, -1], 1e-6)).tolist():
        nearest, *others = neighbours[position].tolist()
        similarity = aligned_similarity(new[position], old[nearest])
        is_copy = similarity >= needed
        if is_copy and others:
            usual = aligned_similarity(new[position], old[others[-1]])
            is_copy = _TIMES_CLOSER * (1 - similarity) <= 1 - usual
        if is_copy:
            yield AlteredCopy(position, nearest, similarity)
        n_misses = 0 if is_copy else n_misses + 1
        if n_misses == _MAX_MISSES:
            return
