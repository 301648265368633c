"""Image files of any mode and depth, as pixels from 0 to 255."""

import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from faultline.core import limits
from faultline.core.arrays import Array
from faultline.core.data.dicom import is_dicom, read_dicom
from faultline.core.data.fitting import Fit
from faultline.core.errors import FaultlineError

_TOO_LARGE = f"it has over {limits.PIXELS:,} pixels. Shrink it"
_LOOKED_AT = 200


def read_image(path: Path, size: tuple[int, int], *, grey: bool, fit: Fit | None = None) -> Array:
    """Upright float32 pixels of shape (height, width, 1 or 3), the colours in RGB order."""
    image = open_image(path)
    if image.mode not in ("F", "L") and image.mode != (mode := "L" if grey else "RGB"):
        image = image.convert(mode)
    pixels = np.asarray((fit or Fit()).apply(image, size), dtype=np.float32).reshape(*size, -1)
    if image.mode == "F":  # a cubic filter overshoots
        pixels = pixels.clip(0, 255)
    return pixels if grey or pixels.shape[2] == 3 else np.repeat(pixels, 3, axis=2)


def looks_like_image(path: Path) -> bool:
    """By its first bytes."""
    with suppress(Exception):  # each format's probe fails in its own way
        if not is_dicom(path):
            Image.open(path).close()
        return True
    return False


def open_image(path: Path) -> Image.Image:
    """The decoded image. Deep grey comes in mode F, scaled to 0–255 with its precision kept."""
    try:
        if is_dicom(path):
            return read_dicom(path)
        # Given a path, Pillow maps a plain TIFF into memory, and scrambles one that is turned.
        with warnings.catch_warnings(action="ignore"), path.open("rb") as raw:
            file = Image.open(raw)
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
        if image.mode == "I" and image.format == "TIFF" and high <= 255:  # numpy's default ints
            full = 255
        if low >= 0 and high <= full:
            low, high = 0, full
        return Image.fromarray(((values - low) * 255 / ((high - low) or 1)).astype(np.float32))
    if _has_further_band(image):
        return image.convert("RGB" if image.mode == "RGBA" else "L")
    if image.has_transparency_data:
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB") if image.mode == "LAB" else image


def _has_further_band(image: Image.Image) -> bool:
    """Aerial TIFFs tag infrared as alpha. A true alpha is mostly either clear or opaque."""
    if image.format != "TIFF" or image.mode not in ("RGBA", "LA"):
        return False
    counts = image.getchannel("A").histogram()
    return counts[0] + counts[255] < sum(counts) / 2


def image_remarks(sources: Sequence[str]) -> Iterator[str]:
    """What reading these files leaves out. Of many PNG and JPEG files, only some are opened."""
    step, found = len(sources) // _LOOKED_AT + 1, Counter[str]()
    plain = (".png", ".jpg", ".jpeg")
    tried = [s for i, s in enumerate(sources) if i % step == 0 or not s.lower().endswith(plain)]
    for source in tried:
        with suppress(Exception), Image.open(source) as image:  # faults are reported elsewhere
            found["have further pages or frames, and only the first is read"] += (
                image.format != "MPO" and getattr(image, "is_animated", False)
            )
            if image.width * image.height > limits.PIXELS or not image.has_transparency_data:
                continue
            if _has_further_band(image):
                found["have a last band that is taken for data and left out, not for alpha"] += 1
            elif image.convert("RGBA").getchannel("A").getextrema()[0] != 255:
                found["are partly transparent, and are laid on white"] += 1
    for what, count in (+found).items():
        yield f"Of {len(tried):,} images looked at, {count:,} {what}."
