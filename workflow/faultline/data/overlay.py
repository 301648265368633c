"""An image, enlarged and with its saliency map laid over it."""

import numpy as np
import scipy
from PIL import Image

from faultline.arrays import Array

HOT = 0.5  # of the map's peak


def shown(picture: Array, heat: Array | None = None, side: int = 448) -> Image.Image:
    """Enlarged to `side`. With `heat`, tinted by it and with the hot areas outlined."""
    image = Image.fromarray(
        np.asarray(picture).squeeze(axis=2) if picture.shape[2] == 1 else picture
    )
    size = [max(1, round(length * side / max(image.size))) for length in image.size]
    image = image.convert("RGB").resize((size[0], size[1]), Image.Resampling.BILINEAR)
    if heat is None:
        return image
    warmth = np.asarray(Image.fromarray(heat.astype(np.float32)).resize(image.size))
    share = 0.55 * warmth.clip(0, 1)[..., None]
    pixels = np.asarray(image) * (1 - share) + share * np.array([230, 120, 0])
    hot = warmth >= HOT
    pixels[hot & ~scipy.ndimage.binary_erosion(hot, iterations=2 + side // 400)] = 86, 180, 233
    return Image.fromarray(pixels.round().astype(np.uint8))
