"""How a decoded image is brought to a model's range of values, and to its size."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from faultline import limits
from faultline.arrays import Array
from faultline.config.inputs import CropAs, PixelRange, Resample
from faultline.errors import FaultlineError

Range = tuple[float, float]  # black, white
_Box = tuple[float, float, float, float]  # left, top, right, bottom

TOO_MANY_PIXELS = f"it has over {limits.PIXELS:,} pixels. Shrink it"
SIXTEEN_BITS = (0, 65_535)
# The narrowest come first.
USUAL_RANGES = (
    (0, 1),
    (-1, 1),
    (0, 255),
    (0, 1023),
    (0, 4095),
    (0, 16_383),
    SIXTEEN_BITS,
    (-1024, 3071),  # a CT scanner's Hounsfield units
    (-32_768, 32_767),  # signed 16 bits
)


class PixelRangeError(FaultlineError):
    """The config is at fault and not the file, so skipping the file is no remedy."""


@dataclass(frozen=True)
class DeepImage:
    """An image whose values are not plain 8-bit pixels."""

    values: Array
    evident_range: Range | None = None  # set where the file leaves no doubt
    padding: Array | None = None  # true where a pixel only fills the frame
    inverted: bool = False  # low values are white
    high_bytes: Image.Image | None = None  # all that Pillow reads of 16-bit colour

    @property
    def extent(self) -> Range:
        """The lowest and the highest value outside the padding."""
        values = self.values
        if self.padding is not None and not self.padding.all():
            values = values[~self.padding]
        return float(values.min()), float(values.max())

    def scaled(self, black: float, white: float) -> Image.Image:
        """The image from 0 to 255. Grey comes in mode F, which keeps its precision."""
        if self.high_bytes:
            return self.high_bytes
        span = (white - black) or 1
        intensity = np.clip((self.values - black) / span, 0, 1)
        if self.padding is not None:
            intensity[self.padding] = 0
        if self.inverted:
            intensity = 1 - intensity
        return Image.fromarray((intensity * 255).astype(np.float32))


@dataclass(frozen=True)
class PixelScale:
    """The one scale for all of a model's deep images. The fields are keys of `preprocess`."""

    pixel_range: PixelRange | None = None
    clip: bool = False

    def apply(self, image: DeepImage) -> Image.Image:
        low, high = image.extent
        stated = (low, high) if self.pixel_range == "per_image" else self.pixel_range
        bounds = stated or image.evident_range
        if image.high_bytes and bounds != SIXTEEN_BITS:
            raise PixelRangeError(
                "it has 16 bits for each colour, of which only the upper 8 can be read. If white "
                "is 65535, set `preprocess.pixel_range: [0, 65535]` on the model. Otherwise save "
                "the images with 8 bits"
            )
        if not bounds:
            raise PixelRangeError(
                f"its values run from {low:g} to {high:g}, and nothing says which are black and "
                "white. Set `preprocess.pixel_range` on the model as in training, such as "
                "[0, 4095] for 12 bits, [0, 65535] for 16, or per_image if each image was "
                "stretched to its own range"
            )
        black, white = bounds
        if (low < black or high > white) and not self.clip:
            raise PixelRangeError(
                f"its values run from {low:g} to {high:g}, beyond `preprocess.pixel_range: "
                f"[{black:g}, {white:g}]`. Correct that range, or set `preprocess.clip: true` if "
                "they were clipped in training"
            )
        return image.scaled(black, white)


@dataclass(frozen=True)
class Fit:
    """How images are resized and cropped. The fields are keys of `preprocess`."""

    crop: float | None = None
    resample: Resample = "bilinear"
    crop_as: CropAs = "exact"
    squash: bool = False
    resize: bool = True
    antialias: bool = True

    def apply(self, image: Image.Image, size: tuple[int, int]) -> Image.Image:
        """`size` is (height, width)."""
        height, width = size
        if not self.resize:
            self._check_size(image, width, height)
            return self._crop_centre(image, width, height)
        if not self.crop:
            return self._resize(image, width, height)
        if self.crop_as == "exact":
            box = self._exact_box(image, width, height, self.crop)
            return self._resize(image, width, height, box)
        # The libraries resize the whole image to whole pixels, and then cut.
        resized = self._resize(image, *self._size_before_crop(image, width, height, self.crop))
        return self._crop_centre(resized, width, height)

    def _check_size(self, image: Image.Image, width: int, height: int) -> None:
        can_crop = self.crop and image.width >= width and image.height >= height
        if image.size != (width, height) and not can_crop:
            raise FaultlineError(
                f"it is {image.width} × {image.height} pixels, and the model takes {width} × "
                f"{height} with no resizing (`preprocess.resize: true` would resize it)"
            )

    def _exact_box(self, image: Image.Image, width: int, height: int, crop: float) -> _Box:
        x_scale = image.width / width
        y_scale = image.height / height
        if not self.squash:
            x_scale = y_scale = min(x_scale, y_scale)
        left = max(0, (image.width - width * (crop * x_scale)) / 2)
        top = max(0, (image.height - height * (crop * y_scale)) / 2)
        return left, top, image.width - left, image.height - top

    def _size_before_crop(
        self, image: Image.Image, width: int, height: int, crop: float
    ) -> tuple[int, int]:
        """The width and height to which torchvision or transformers would resize the image."""
        min_width = int(width / crop + 1e-3)
        min_height = int(height / crop + 1e-3)
        if self.squash:
            return min_width, min_height
        if self.crop_as == "torchvision" and min_width != min_height:  # timm rounds these
            ratio = min(image.width / min_width, image.height / min_height)
            return round(image.width / ratio), round(image.height / ratio)
        return (
            max(min_width, image.width * min_height // image.height),
            max(min_height, image.height * min_width // image.width),
        )

    def _resize(
        self, image: Image.Image, width: int, height: int, box: _Box | None = None
    ) -> Image.Image:
        method = Image.Resampling[self.resample.upper()]
        if self.antialias:
            return image.resize((width, height), method, box)
        # Unlike `resize`, `transform` does not widen the filter where it shrinks an image.
        whole = (0, 0, image.width, image.height)
        return image.transform((width, height), Image.Transform.EXTENT, box or whole, method)

    def _crop_centre(self, image: Image.Image, width: int, height: int) -> Image.Image:
        to_pixel = round if self.crop_as == "torchvision" else int
        left = to_pixel((image.width - width) / 2)
        top = to_pixel((image.height - height) / 2)
        return image.crop((left, top, left + width, top + height))
