"""The one scale on which all of a model's deep images are read."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from faultline.arrays import Array
from faultline.config.inputs import PixelRange
from faultline.errors import FaultlineError

Range = tuple[float, float]
SIXTEEN_BITS = (0, 65_535)
# The narrowest first. The last two are a CT scanner's Hounsfield units, and signed 16 bits.
USUAL_RANGES = (
    (0, 1), (-1, 1), (0, 255), (0, 1023), (0, 4095), (0, 16_383), SIXTEEN_BITS,
    (-1024, 3071), (-32_768, 32_767),
)  # fmt: skip


class UnsettledScale(FaultlineError):
    """The config is at fault and not the file, so skipping the file is no remedy."""


@dataclass(frozen=True)
class DeepImage:
    """An image whose values are not plain 8-bit pixels."""

    values: Array
    evident_range: Range | None = None  # black and white, where the file leaves no doubt
    padding: Array | None = None  # true where a pixel only fills the frame
    inverted: bool = False  # low values are white
    high_bytes: Image.Image | None = None  # all that Pillow reads of 16-bit colour

    @property
    def extent(self) -> Range:
        """Its lowest and its highest value."""
        padding = self.padding
        inside = self.values if padding is None or padding.all() else self.values[~padding]
        return float(inside.min()), float(inside.max())

    def scaled(self, black: float, white: float) -> Image.Image:
        """From 0 to 255. Grey comes in mode F, which keeps its precision."""
        if self.high_bytes:
            return self.high_bytes
        shares = np.clip((self.values - black) / ((white - black) or 1), 0, 1)
        if self.padding is not None:
            shares[self.padding] = 0
        shares = 1 - shares if self.inverted else shares
        return Image.fromarray((shares * 255).astype(np.float32))


@dataclass(frozen=True)
class PixelScale:
    """The keys of `preprocess` that have these names."""

    pixel_range: PixelRange | None = None
    clip: bool = False

    def apply(self, image: DeepImage) -> Image.Image:
        low, high = image.extent
        stated = (low, high) if self.pixel_range == "per_image" else self.pixel_range
        bounds = stated or image.evident_range
        if image.high_bytes and bounds != SIXTEEN_BITS:
            raise UnsettledScale(
                "it has 16 bits for each colour, of which only the upper 8 can be read. If white "
                "is 65535, set `preprocess.pixel_range: [0, 65535]` on the model. Otherwise save "
                "the images with 8 bits"
            )
        if not bounds:
            raise UnsettledScale(
                f"its values run from {low:g} to {high:g}, and nothing says which are black and "
                "white. Set `preprocess.pixel_range` on the model as in training, such as "
                "[0, 4095] for 12 bits, [0, 65535] for 16, or per_image if each image was "
                "stretched to its own range"
            )
        black, white = bounds
        if (low < black or high > white) and not self.clip:
            raise UnsettledScale(
                f"its values run from {low:g} to {high:g}, beyond `preprocess.pixel_range: "
                f"[{black:g}, {white:g}]`. Correct that range, or set `preprocess.clip: true` if "
                "they were clipped in training"
            )
        return image.scaled(black, white)
