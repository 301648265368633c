"""Objects laid on photos, in the manner of Waterbirds (Sagawa et al., 2020)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy
from PIL import Image

from faultline.arrays import Array
from faultline.data.images import read_image
from studies.common.datasets import Folders

SCENE_SIDE = 96
_N_PHOTOS = 600


class Scene(NamedTuple):
    image: Array  # (SCENE_SIDE, SCENE_SIDE, 3)
    mask: Array  # (SCENE_SIDE, SCENE_SIDE), true on the object


def load_backdrops(folders: Folders) -> list[Array]:
    """The top and bottom corners of photos, which seldom hold their subjects."""
    folder = folders["photos"]
    paths = pd.read_csv(folder / "metadata.csv")["path"][:_N_PHOTOS]
    photos = [
        read_image(folder / path, (3 * SCENE_SIDE, 3 * SCENE_SIDE), grey=False) for path in paths
    ]
    return [
        crop
        for photo in photos
        for crop in (photo[:SCENE_SIDE, :SCENE_SIDE], photo[-SCENE_SIDE:, -SCENE_SIDE:])
    ]


def lay_on(backdrop: Array, grey_object: Array, rng: np.random.Generator) -> Scene:
    """`grey_object` is (height, width), on black. It gets a random size and place."""
    size = int(rng.uniform(0.55, 0.8) * SCENE_SIDE)
    resized = Image.fromarray(grey_object.astype(np.uint8)).resize((size, size))
    top, left = rng.integers(SCENE_SIDE - size + 1, size=2)
    grey = np.zeros((SCENE_SIDE, SCENE_SIDE), np.float32)
    grey[top : top + size, left : left + size] = np.asarray(resized)
    mask = scipy.ndimage.binary_fill_holes(grey > 20)
    return Scene(np.where(mask[..., None], grey[..., None], backdrop), mask)


def two_settings(backdrops: Sequence[Array], by: str) -> list[Array]:
    """The indices of the third with the least, and the most, "green" or "detail"."""
    pixels = np.array(backdrops)
    if by == "green":
        amounts = (pixels[..., 1] - pixels[..., 2]).mean(axis=(1, 2))
    else:
        amounts = np.abs(np.diff(pixels, axis=1)).mean(axis=(1, 2, 3))
    least, _, most = np.array_split(np.argsort(amounts), 3)
    return [least, most]
