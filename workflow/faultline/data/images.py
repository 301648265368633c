"""Image files of any mode and depth, as pixels from 0 to 255."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image, ImageFile, ImageOps

from faultline import limits
from faultline.arrays import Array
from faultline.config.inputs import Alpha
from faultline.data.dicom import is_dicom, read_dicom
from faultline.data.fitting import Fit
from faultline.data.pixel_scale import SIXTEEN_BITS, DeepImage, PixelScale, Range
from faultline.errors import FaultlineError

_TOO_LARGE = f"it has over {limits.PIXELS:,} pixels. Shrink it"
_LOOKED_AT = 200


def read_image(
    path: Path,
    size: tuple[int, int],
    *,
    grey: bool,
    fit: Fit | None = None,
    scale: PixelScale | None = None,
    alpha: Alpha = "white",
) -> Array:
    """Upright float32 pixels of shape (height, width, 1 or 3), the colours in RGB order."""
    scale = scale or PixelScale()
    decoded = decode_image(path, alpha, windowed=not scale.pixel_range)
    image = scale.apply(decoded) if isinstance(decoded, DeepImage) else decoded
    if image.mode not in ("F", "L") and image.mode != (mode := "L" if grey else "RGB"):
        image = image.convert(mode)
    fit = fit or Fit()
    # TensorFlow resizes in floating point, which Pillow has only for one band.
    parts = [image] if fit.antialias else [band.convert("F") for band in image.split()]
    pixels = np.dstack([np.asarray(fit.apply(part, size), dtype=np.float32) for part in parts])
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
    """For people to look at, never for a model: a deep image may be stretched to its own range."""
    image = decode_image(path)
    if not isinstance(image, DeepImage):
        return image
    low, high = image.extent
    return image.scaled(*image.evident_range or (min(low, 0), high))


def decode_image(
    path: Path, alpha: Alpha = "white", *, windowed: bool = True
) -> Image.Image | DeepImage:
    """Upright. `windowed` is whether a DICOM file's own window is applied."""
    try:
        if is_dicom(path):
            return read_dicom(path, windowed=windowed)
        # Given a path, Pillow maps a plain TIFF into memory, and scrambles one that is turned.
        with warnings.catch_warnings(action="ignore"), path.open("rb") as raw:
            file = Image.open(raw)
            if file.width * file.height > limits.PIXELS:
                raise FaultlineError(_TOO_LARGE)
            stored_in_16_bits = _is_stored_in_16_bits(file)  # which decoding forgets
            ImageOps.exif_transpose(file, in_place=True)  # this also decodes it
            if file.mode.startswith(("I", "F")):
                return _deep_grey(file)
            image = _opaque(file, alpha)
            return _deep_colour(file, image) if stored_in_16_bits else image
    except Image.DecompressionBombError as error:
        raise FaultlineError(_TOO_LARGE) from error
    except FaultlineError:
        raise
    except Exception as error:  # each decoder fails in its own way on a damaged file
        raise FaultlineError(f"it cannot be read as an image ({error})") from error


def _is_stored_in_16_bits(file: ImageFile.ImageFile) -> bool:
    return any(re.search(r";16[BLN]", str(tile[3])) for tile in file.tile)


def _deep_grey(image: Image.Image) -> DeepImage:
    values = np.asarray(image, dtype=np.float64)
    if not np.isfinite(values).all():
        raise FaultlineError("it holds NaN or infinite pixels")
    evident: Range | None = None
    if image.mode == "F":
        evident = (0, 1) if values.min() >= 0 and values.max() <= 1 else None
    elif image.format == "PPM":  # Pillow scales it by the white that its header states
        evident = SIXTEEN_BITS
    elif image.mode.startswith("I;16") or image.format == "PNG":
        evident = _sixteen_bits_if_used(values)
    return DeepImage(values, evident)


def _deep_colour(file: Image.Image, opaque: Image.Image) -> DeepImage:
    values = np.asarray(file.convert("RGB"), dtype=np.uint16) * 257
    return DeepImage(values, _sixteen_bits_if_used(values), high_bytes=opaque)


def _sixteen_bits_if_used(values: Array) -> Range | None:
    """A file that leaves the top bit unused may be a dark one, or one of 10 to 15 bits."""
    return SIXTEEN_BITS if values.max() >= 2**15 else None


def _opaque(image: Image.Image, alpha: Alpha) -> Image.Image:
    if _has_further_band(image) or (alpha == "drop" and image.has_transparency_data):
        return image.convert("L" if image.mode in ("L", "LA") else "RGB")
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
                found["are partly transparent, and are read as `preprocess.alpha` says"] += 1
    for what, count in (+found).items():
        yield f"Of {len(tried):,} images looked at, {count:,} {what}."
