"""How an image file becomes a model's input, and what the graph lets us infer about that."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from faultline.arrays import Array
from faultline.config.inputs import Alpha, CropAs, PixelRange, Resample
from faultline.config.models import Channels, Layout, Preprocess
from faultline.data.fitting import Fit
from faultline.data.images import read_image
from faultline.data.kinds import IMAGES
from faultline.data.pixel_scale import PixelScale
from faultline.errors import FaultlineError, listing
from faultline.models.model_input import FileInput
from faultline.models.port import Port


@dataclass(frozen=True)
class ImageInput(FileInput[Array]):
    name: str
    dtype: str
    shape: tuple[int, ...]  # of one sample, as the graph takes it
    size: tuple[int, int]
    crop: float | None
    channels: Channels
    layout: Layout
    divide_by: float
    mean: list[float]
    std: list[float]
    resample: Resample = "bilinear"
    crop_as: CropAs = "exact"
    squash: bool = False
    resize: bool = True
    antialias: bool = True
    alpha: Alpha = "white"
    pixel_range: PixelRange | None = None
    clip: bool = False
    kind: Literal["image"] = "image"

    input_kind = IMAGES
    settings_to_check = "`preprocess` and `batch`"

    @property
    def fit(self) -> Fit:
        return Fit(self.crop, self.resample, self.crop_as, self.squash, self.resize, self.antialias)

    def load(self, source: str) -> Array:
        """Pixels (height, width, 1 or 3) from 0 to 255, in RGB order."""
        return read_image(
            Path(source),
            self.size,
            grey=self.channels == "grey",
            fit=self.fit,
            scale=PixelScale(self.pixel_range, self.clip),
            alpha=self.alpha,
        )

    def example(self, rng: np.random.Generator) -> Array:
        depth = 1 if self.channels == "grey" else 3
        return rng.uniform(0, rng.uniform(50, 255), (*self.size, depth)).astype(np.float32)

    def tensors(self, pixels: Sequence[Array] | Array) -> Array:
        """A batch of pixels, preprocessed. Still float32, so that it can be mixed."""
        batch = np.asarray(pixels, dtype=np.float32)
        if self.channels == "bgr":
            batch = batch[..., ::-1]
        mean, std = np.array(self.mean, np.float32), np.array(self.std, np.float32)
        if self.layout == "channels_first":
            batch = np.ascontiguousarray(batch.transpose(0, 3, 1, 2))
            mean, std = mean[:, None, None], std[:, None, None]
        batch = batch / np.float32(self.divide_by)
        batch -= mean
        batch /= std
        return batch.reshape(len(batch), *self.shape)

    def feed_tensors(self, tensors: Array) -> dict[str, Array]:
        if "int" in self.dtype:
            bounds = np.iinfo(self.dtype)
            tensors = np.clip(tensors.round(), bounds.min, bounds.max)
        return {self.name: tensors.astype(self.dtype, copy=False)}

    def _feed(self, samples: Sequence[Array]) -> dict[str, Array]:
        return self.feed_tensors(self.tensors(samples))


def require_images(model_input: object) -> ImageInput:
    """Narrow the type, in a stage that the config allows only for models of images."""
    assert isinstance(model_input, ImageInput)
    return model_input


def infer_image_input(ports: Sequence[Port], given: Preprocess) -> ImageInput:
    if len(ports) != 1:
        raise FaultlineError(
            f"it has the inputs {listing(port.name for port in ports)}, and an image model must "
            "have one. Export it with the image as its only input, or set `text` if it reads text, "
            "or `columns.features` if it reads a table's rows"
        )
    port = ports[0]
    if not port.dtype.startswith(("float", "int", "uint")):
        raise FaultlineError(f"its input holds {port.dtype}. Export it to take a tensor of pixels")
    axes = (None, None, None) if port.shape is None else port.shape[1:]
    said = f"its input {port.name!r} has the shape {[axis or 'free' for axis in port.shape or ()]}"
    layout, depth, size = _read_axes(axes, given, said)

    channels = given.channels or {1: "grey", 3: "rgb"}.get(depth or 0)
    if channels is None:
        raise FaultlineError(f"{said}, which leaves the colours open. Set `preprocess.channels`")
    count = 1 if channels == "grey" else 3
    if depth not in (None, count):
        raise FaultlineError(f"{said}, which does not fit `preprocess.channels: {channels}`")
    height, width = given.size or size
    if not height or not width:
        raise FaultlineError(f"{said}, which leaves the image's size open. Set `preprocess.size`")
    image = (count, height, width) if layout == "channels_first" else (height, width, count)
    shape = {1: (math.prod(image),), 2: (height, width), 3: image}[len(axes)]
    if any(axis not in (None, own) for axis, own in zip(axes, shape, strict=True)):
        raise FaultlineError(
            f"{said}, which does not fit `preprocess.size: [{height}, {width}]`. "
            "Correct or remove it"
        )
    for key, values in (("mean", given.mean), ("std", given.std)):
        if len(values) not in (1, count):
            raise FaultlineError(
                f"`preprocess.{key}` has {len(values)} values for {count} channel(s). "
                "Give one value, or one per channel"
            )
    divide_by = given.divide_by or (1.0 if "int" in port.dtype else 255.0)
    if "int" in port.dtype and divide_by * max(given.std) > 16:
        raise FaultlineError(
            f"its input is {port.dtype}, so this preprocessing would round the pixels away. "
            "Set `preprocess.divide_by: 1` and remove `std`"
        )
    return ImageInput(
        name=port.name,
        dtype=port.dtype,
        shape=shape,
        size=(height, width),
        crop=given.crop,
        channels="grey" if count == 1 else "bgr" if channels == "bgr" else "rgb",
        layout=layout,
        divide_by=divide_by,
        mean=given.mean,
        std=given.std,
        resample=given.resample,
        crop_as=given.crop_as,
        squash=given.squash,
        resize=given.resize,
        antialias=given.antialias,
        alpha=given.alpha,
        pixel_range=given.pixel_range,
        clip=given.clip,
    )


def _read_axes(
    axes: tuple[int | None, ...], given: Preprocess, said: str
) -> tuple[Layout, int | None, tuple[int | None, ...]]:
    """The layout, the number of channels and the size, as far as the axes show them."""
    if len(axes) == 1:  # flattened, as scikit-learn takes it
        for depth in (1, 3):
            side = math.isqrt((axes[0] or 0) // depth)
            size = given.size or (side, side)
            if axes[0] == math.prod(size) * depth:
                return given.layout or "channels_last", depth, size
        return given.layout or "channels_last", None, (None, None)
    if len(axes) == 2:
        return "channels_last", 1, axes
    if len(axes) != 3:
        raise FaultlineError(f"{said}. Export it to take a batch of 2-D images")
    first, last = axes[0] in (1, 3), axes[2] in (1, 3)
    if first == last:  # a free axis beside a fixed size is the channels
        first, last = axes[0] is None and bool(axes[2]), axes[2] is None and bool(axes[0])
    if given.layout is None and first == last:
        raise FaultlineError(
            f"{said}, which shows no axis of 1 or 3 channels. Set `preprocess.layout`"
            + ", `preprocess.channels` and `preprocess.size`" * (not any(axes))
        )
    layout = given.layout or ("channels_first" if first else "channels_last")
    return (
        (layout, axes[0], axes[1:]) if layout == "channels_first" else (layout, axes[2], axes[:2])
    )
