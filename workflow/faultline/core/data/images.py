"""Image files of any mode and depth, as pixels from 0 to 255."""

import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from faultline.core import limits
from faultline.core.arrays import Array
from faultline.core.data.dicom import is_dicom, read_dicom
from faultline.core.errors import FaultlineError

_TOO_LARGE = f"it has over {limits.PIXELS:,} pixels. Shrink it"


def read_image(
    path: Path, size: tuple[int, int], *, grey: bool, crop: float | None = None
) -> Array:
    """Upright float32 pixels of shape (height, width, 1 or 3), the colours in RGB order."""
    image = open_image(path)
    if image.mode not in ("F", "L") and image.mode != (mode := "L" if grey else "RGB"):
        image = image.convert(mode)
    if crop or image.size != size[::-1]:
        image = to_model_size(image, size, crop)
    pixels = np.asarray(image, dtype=np.float32).reshape(*size, -1)
    return pixels if grey or pixels.shape[2] == 3 else np.repeat(pixels, 3, axis=2)


def to_model_size(
    image: Image.Image,
    size: tuple[int, int],
    crop: float | None,
    resampling: Image.Resampling = Image.Resampling.BILINEAR,
) -> Image.Image:
    height, width = size
    box = None
    if crop:
        scale = crop * min(image.width / width, image.height / height)
        left = max(0, (image.width - width * scale) / 2)
        top = max(0, (image.height - height * scale) / 2)
        box = (left, top, image.width - left, image.height - top)
    return image.resize((width, height), resampling, box)


def open_image(path: Path) -> Image.Image:
    """The decoded image. Deep grey comes in mode F, scaled to 0–255 with its precision kept."""
    try:
        if is_dicom(path):
            return read_dicom(path)
        with warnings.catch_warnings(action="ignore"), Image.open(path) as file:
            if file.width * file.height > limits.PIXELS:
                raise FaultlineError(_TOO_LARGE)
            ImageOps.exif_transpose(file, in_place=True)  # this also decodes it
            return _plain(file)
    except Image.DecompressionBombError as error:
        raise FaultlineError(_TOO_LARGE) from error
    except FaultlineError:
        raise
    except Exception as error:  # each decoder fails in its own way on a damaged file
        raise FaultlineError(f"it cannot be read as an image ({error})") from error


def _plain(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        values = np.asarray(image, dtype=np.float64)
        low, high = values.min(), values.max()
        if not np.isfinite([low, high]).all():
            raise FaultlineError("it holds NaN or infinite pixels")
        full = 1 if image.mode == "F" and high <= 1 else 255 if image.mode == "F" else 65535
        if low >= 0 and high <= full:
            low, high = 0, full
        return Image.fromarray(((values - low) * 255 / ((high - low) or 1)).astype(np.float32))
    if image.has_transparency_data:
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB") if image.mode == "LAB" else image
