"""Where the object is in the images of one class, from a self-supervised model's patch features.

Objects tend to lie in the middle, and backgrounds at the edge. A linear discriminant learns what
sets those two apart over all the images, and then finds the object wherever it is. Unlike the
first principal component (Oquab et al., 2024), that needs neither a sign nor the object's size.
"""

import numpy as np
import scipy
from PIL import Image

from faultline.arrays import Array

_N_ROUNDS = 2
_SHRINKAGE = 0.5  # towards the mean variance
_CENTRE_SPREAD = 2 / 3  # as a share of the way to the edge


def _likeness_to_centre(features: Array) -> Array:
    """For each patch. It is 0 halfway between that of the centres and that of the edges."""
    rows, columns = features.shape[1:3]
    y, x = np.meshgrid(np.linspace(-1, 1, rows), np.linspace(-1, 1, columns), indexing="ij")
    centrality = np.exp(-(y**2 + x**2) / (2 * _CENTRE_SPREAD**2))
    is_edge = np.maximum(np.abs(y), np.abs(x)) == 1
    contrast = centrality / centrality.sum() - is_edge / is_edge.sum()

    unit = features / np.linalg.norm(features, axis=3, keepdims=True)
    likeness = unit @ np.tensordot(contrast, unit.mean(axis=0))
    by_place = likeness.mean(axis=0)
    return likeness - (np.average(by_place, weights=centrality**4) + by_place[is_edge].mean()) / 2


def _discriminant(patches: Array, is_object: Array) -> Array:
    """Fisher's, for each patch. It is 0 halfway between the two means."""
    object_mean = patches[is_object].mean(axis=0)
    other_mean = patches[~is_object].mean(axis=0)
    centred = patches - np.where(is_object[:, None], object_mean, other_mean)
    covariance = centred.T @ centred / len(centred)
    ridge = (_SHRINKAGE * np.trace(covariance) / len(covariance) + 1e-9) * np.eye(len(covariance))
    direction = np.linalg.solve(covariance + ridge, object_mean - other_mean)
    return (patches - (object_mean + other_mean) / 2) @ direction


def find_objects(features: Array, size: tuple[int, int]) -> list[Array]:
    """A mask of this height and width for each image, from (n_images, rows, columns, width)."""
    scores = _likeness_to_centre(features)
    patches = features.reshape(-1, features.shape[-1])
    for _ in range(_N_ROUNDS):
        is_object = scores.ravel() > 0
        if is_object.any() and not is_object.all():
            scores = _discriminant(patches, is_object).reshape(scores.shape)
    masks = []
    for image_scores in scores.astype(np.float32):
        smooth = Image.fromarray(image_scores).resize(size[::-1], Image.Resampling.BILINEAR)
        masks.append(scipy.ndimage.binary_fill_holes(np.asarray(smooth) > 0))
    return masks
