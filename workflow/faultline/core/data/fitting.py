"""How an image is brought to a model's size."""

from dataclasses import dataclass

from PIL import Image

from faultline.core.config.inputs import CropAs, Resample


@dataclass(frozen=True)
class Fit:
    """The keys of `preprocess` that have these names."""

    crop: float | None = None
    resample: Resample = "bilinear"
    crop_as: CropAs = "exact"
    squash: bool = False

    def apply(self, image: Image.Image, size: tuple[int, int]) -> Image.Image:
        (height, width), method = size, Image.Resampling[self.resample.upper()]
        if not self.crop:
            return image.resize((width, height), method)
        if self.crop_as == "exact":
            scales = [image.width / width, image.height / height]
            across, down = scales if self.squash else [min(scales)] * 2
            left = max(0, (image.width - width * (self.crop * across)) / 2)
            top = max(0, (image.height - height * (self.crop * down)) / 2)
            box = (left, top, image.width - left, image.height - top)
            return image.resize((width, height), method, box)
        # These libraries resize the whole image to whole pixels, and then cut.
        wide, high = (int(side / self.crop + 1e-3) for side in (width, height))
        if not self.squash:
            wide, high = (
                max(wide, image.width * high // image.height),
                max(high, image.height * wide // image.width),
            )
        whole = round if self.crop_as == "torchvision" else int
        left, top = whole((wide - width) / 2), whole((high - height) / 2)
        return image.resize((wide, high), method).crop((left, top, left + width, top + height))
