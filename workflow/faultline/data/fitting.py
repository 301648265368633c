"""How an image is brought to a model's size."""

from dataclasses import dataclass

from PIL import Image

from faultline.config.inputs import CropAs, Resample
from faultline.errors import FaultlineError

_Box = tuple[float, float, float, float]  # left, top, right, bottom


@dataclass(frozen=True)
class Fit:
    """The keys of `preprocess` that have these names."""

    crop: float | None = None
    resample: Resample = "bilinear"
    crop_as: CropAs = "exact"
    squash: bool = False
    resize: bool = True
    antialias: bool = True

    def apply(self, image: Image.Image, size: tuple[int, int]) -> Image.Image:
        height, width = size
        if not self.resize:
            return self._unresized(image, size)
        if not self.crop:
            return self._resized(image, width, height)
        if self.crop_as == "exact":
            scales = [image.width / width, image.height / height]
            across, down = scales if self.squash else [min(scales)] * 2
            left = max(0, (image.width - width * (self.crop * across)) / 2)
            top = max(0, (image.height - height * (self.crop * down)) / 2)
            box = (left, top, image.width - left, image.height - top)
            return self._resized(image, width, height, box)
        # These libraries resize the whole image to whole pixels, and then cut.
        wide, high = (int(side / self.crop + 1e-3) for side in (width, height))
        if self.crop_as == "torchvision" and wide != high and not self.squash:
            ratio = min(image.width / wide, image.height / high)  # timm rounds these
            wide, high = round(image.width / ratio), round(image.height / ratio)
        elif not self.squash:
            wide, high = (
                max(wide, image.width * high // image.height),
                max(high, image.height * wide // image.width),
            )
        return self._centre(self._resized(image, wide, high), size)

    def _resized(
        self, image: Image.Image, width: int, height: int, box: _Box | None = None
    ) -> Image.Image:
        method = Image.Resampling[self.resample.upper()]
        if self.antialias:
            return image.resize((width, height), method, box)
        # Unlike `resize`, `transform` does not widen the filter where it shrinks an image.
        whole = (0, 0, image.width, image.height)
        return image.transform((width, height), Image.Transform.EXTENT, box or whole, method)

    def _unresized(self, image: Image.Image, size: tuple[int, int]) -> Image.Image:
        height, width = size
        large_enough = image.width >= width and image.height >= height
        if image.size != (width, height) and not (self.crop and large_enough):
            raise FaultlineError(
                f"it is {image.width} × {image.height} pixels, and the model takes {width} × "
                f"{height} with no resizing (`preprocess.resize: true` would resize it)"
            )
        return self._centre(image, size)

    def _centre(self, image: Image.Image, size: tuple[int, int]) -> Image.Image:
        height, width = size
        whole = round if self.crop_as == "torchvision" else int
        left = whole((image.width - width) / 2)
        top = whole((image.height - height) / 2)
        return image.crop((left, top, left + width, top + height))
