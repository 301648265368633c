"""Image files of any mode and depth, as pixels from 0 to 255."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import scipy
from PIL import Image, ImageFile, ImageOps

from faultline import limits
from faultline.arrays import Array
from faultline.config.inputs import Alpha
from faultline.data.dicom import is_dicom, read_dicom
from faultline.data.pixels import SIXTEEN_BITS, TOO_MANY_PIXELS, DeepImage, Fit, PixelScale, Range
from faultline.errors import FaultlineError

SALIENCY_THRESHOLD = 0.5  # as a share of the map's peak
_TINT = np.array([230, 120, 0])
_OUTLINE = (86, 180, 233)

_PLAIN_SUFFIXES = (".png", ".jpg", ".jpeg")
_MAX_PLAIN_FILES_INSPECTED = 200
_SEVERAL_FRAMES = "have further pages or frames, and only the first is read"
_DATA_BAND = "have a last band that is taken for data and left out, not for alpha"
_TRANSPARENT = "are partly transparent, and are read as `preprocess.alpha` says"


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
    fit = fit or Fit()
    decoded = decode_image(path, alpha, windowed=not scale.pixel_range)
    image = scale.apply(decoded) if isinstance(decoded, DeepImage) else decoded
    mode = "L" if grey else "RGB"
    if image.mode not in ("F", "L", mode):
        image = image.convert(mode)
    # TensorFlow resizes in floating point, which Pillow has only for one band.
    parts = [image] if fit.antialias else [band.convert("F") for band in image.split()]
    pixels = np.dstack([np.asarray(fit.apply(part, size), dtype=np.float32) for part in parts])
    if image.mode == "F":  # a cubic filter overshoots
        pixels = pixels.clip(0, 255)
    if not grey and pixels.shape[2] != 3:
        pixels = np.repeat(pixels, 3, axis=2)
    return pixels


def looks_like_image(path: Path) -> bool:
    """Judged by its first bytes."""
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
    black, white = image.evident_range or (min(low, 0), high)
    return image.scaled(black, white)


def decode_image(
    path: Path, alpha: Alpha = "white", *, windowed: bool = True
) -> Image.Image | DeepImage:
    """The upright image. `windowed` is whether a DICOM file's own window is applied."""
    try:
        if is_dicom(path):
            return read_dicom(path, windowed=windowed)
        return _decode_with_pillow(path, alpha)
    except Image.DecompressionBombError as error:
        raise FaultlineError(TOO_MANY_PIXELS) from error
    except FaultlineError:
        raise
    except Exception as error:  # each decoder fails in its own way on a damaged file
        raise FaultlineError(f"it cannot be read as an image ({error})") from error


def _decode_with_pillow(path: Path, alpha: Alpha) -> Image.Image | DeepImage:
    # Given a path, Pillow maps a plain TIFF into memory, and scrambles one that is turned.
    with warnings.catch_warnings(action="ignore"), path.open("rb") as stream:
        file = Image.open(stream)
        if file.width * file.height > limits.PIXELS:
            raise FaultlineError(TOO_MANY_PIXELS)
        stored_in_16_bits = _is_stored_in_16_bits(file)  # which decoding forgets
        ImageOps.exif_transpose(file, in_place=True)  # this also decodes it
        if file.mode.startswith(("I", "F")):
            return _deep_grey(file)
        image = _remove_alpha(file, alpha)
        return _deep_colour(file, image) if stored_in_16_bits else image


def _is_stored_in_16_bits(file: ImageFile.ImageFile) -> bool:
    return any(re.search(r";16[BLN]", str(tile[3])) for tile in file.tile)


def _deep_grey(image: Image.Image) -> DeepImage:
    values = np.asarray(image, dtype=np.float64)
    if not np.isfinite(values).all():
        raise FaultlineError("it holds NaN or infinite pixels")
    evident_range: Range | None = None
    if image.mode == "F":
        evident_range = (0, 1) if values.min() >= 0 and values.max() <= 1 else None
    elif image.format == "PPM":  # Pillow scales it by the white that its header states
        evident_range = SIXTEEN_BITS
    elif image.mode.startswith("I;16") or image.format == "PNG":
        evident_range = _sixteen_bits_if_used(values)
    return DeepImage(values, evident_range)


def _deep_colour(file: Image.Image, opaque: Image.Image) -> DeepImage:
    values = np.asarray(file.convert("RGB"), dtype=np.uint16) * 257
    return DeepImage(values, _sixteen_bits_if_used(values), high_bytes=opaque)


def _sixteen_bits_if_used(values: Array) -> Range | None:
    """A file that leaves the top bit unused may be a dark one, or one of 10 to 15 bits."""
    return SIXTEEN_BITS if values.max() >= 2**15 else None


def _remove_alpha(image: Image.Image, alpha: Alpha) -> Image.Image:
    if _has_data_band(image) or (alpha == "drop" and image.has_transparency_data):
        return image.convert("L" if image.mode in ("L", "LA") else "RGB")
    if image.has_transparency_data:
        background = Image.new("RGBA", image.size, "white")
        return Image.alpha_composite(background, image.convert("RGBA"))
    return image.convert("RGB") if image.mode == "LAB" else image


def _has_data_band(image: Image.Image) -> bool:
    """Aerial TIFFs tag infrared as alpha. A true alpha is mostly either clear or opaque."""
    if image.format != "TIFF" or image.mode not in ("RGBA", "LA"):
        return False
    counts = image.getchannel("A").histogram()
    return counts[0] + counts[255] < sum(counts) / 2


def image_remarks(sources: Sequence[str]) -> Iterator[str]:
    """What reading these files leaves out. Of many PNG and JPEG files, only some are opened."""
    step = len(sources) // _MAX_PLAIN_FILES_INSPECTED + 1
    inspected = [
        source
        for index, source in enumerate(sources)
        if index % step == 0 or not source.lower().endswith(_PLAIN_SUFFIXES)
    ]
    counts = Counter({_SEVERAL_FRAMES: 0})  # so that this remark comes first
    for source in inspected:
        with suppress(Exception), Image.open(source) as image:  # faults are reported elsewhere
            counts.update(_omissions(image))
    for omission, count in counts.items():
        if count:
            yield f"Of {len(inspected):,} images looked at, {count:,} {omission}."


def _omissions(image: Image.Image) -> Iterator[str]:
    if image.format != "MPO" and getattr(image, "is_animated", False):
        yield _SEVERAL_FRAMES
    if image.width * image.height > limits.PIXELS or not image.has_transparency_data:
        return
    if _has_data_band(image):
        yield _DATA_BAND
    elif image.convert("RGBA").getchannel("A").getextrema()[0] != 255:
        yield _TRANSPARENT


def sharpness(grey: Array) -> float:
    """The share of an image's spread that lies in its finest detail."""
    detail = grey - scipy.ndimage.gaussian_filter(grey, 1)
    return float((detail.std() + 1e-3) / (grey.std() + 1e-1))


def render_image(pixels: Array, saliency: Array | None = None, side: int = 448) -> Image.Image:
    """Pixels (height, width, 1 or 3) of uint8, resized so that the longer side is `side`.

    A saliency map, from 0 to 1, tints the image, and its salient areas are outlined.
    """
    if pixels.shape[2] == 1:
        pixels = np.asarray(pixels).squeeze(axis=2)
    image = Image.fromarray(pixels).convert("RGB")
    width, height = (max(1, round(length * side / max(image.size))) for length in image.size)
    image = image.resize((width, height), Image.Resampling.BILINEAR)
    if saliency is None:
        return image
    saliency = np.asarray(Image.fromarray(saliency.astype(np.float32)).resize(image.size))
    opacity = 0.55 * saliency.clip(0, 1)[..., None]
    tinted = np.asarray(image) * (1 - opacity) + opacity * _TINT
    salient = saliency >= SALIENCY_THRESHOLD
    interior = scipy.ndimage.binary_erosion(salient, iterations=2 + side // 400)
    tinted[salient & ~interior] = _OUTLINE
    return Image.fromarray(tinted.round().astype(np.uint8))
