"""How an image file becomes a model's input, and what the graph lets us infer about that."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from faultline.arrays import Array
from faultline.config.inputs import (
    Alpha,
    Channels,
    CropAs,
    Layout,
    PixelRange,
    Preprocessing,
    Resample,
)
from faultline.data.images import read_image
from faultline.data.kinds import IMAGES
from faultline.data.pixels import Fit, PixelScale
from faultline.errors import FaultlineError, listing
from faultline.models.model_input import FileInput, describe_shape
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

    @property
    def n_channels(self) -> int:
        return 1 if self.channels == "grey" else 3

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
        brightest = rng.uniform(50, 255)
        return rng.uniform(0, brightest, (*self.size, self.n_channels)).astype(np.float32)

    def tensors(self, pixels: Sequence[Array] | Array) -> Array:
        """A batch of pixels, preprocessed. Still float32, so that it can be mixed."""
        batch = np.asarray(pixels, dtype=np.float32)
        if self.channels == "bgr":
            batch = batch[..., ::-1]
        mean = np.array(self.mean, np.float32)
        std = np.array(self.std, np.float32)
        if self.layout == "channels_first":
            batch = np.ascontiguousarray(batch.transpose(0, 3, 1, 2))
            mean = mean[:, None, None]
            std = std[:, None, None]
        batch = batch / np.float32(self.divide_by)
        batch -= mean
        batch /= std
        return batch.reshape(len(batch), *self.shape)

    def feed_tensors(self, tensors: Array) -> dict[str, Array]:
        """Cast what `tensors` returned to the type that the graph takes."""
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


class _ImageAxes(NamedTuple):
    """What an input's axes show. None is what they leave open."""

    layout: Layout
    n_channels: int | None
    height: int | None
    width: int | None


def infer_image_input(ports: Sequence[Port], preprocess: Preprocessing) -> ImageInput:
    """Complete `preprocess` from the graph's inputs, or say which key must be set."""
    port = _image_port(ports)
    axes = (None, None, None) if port.shape is None else port.shape[1:]
    inferred = _read_axes(axes, preprocess, port)
    channels = _choose_channels(inferred.n_channels, preprocess, port)
    n_channels = 1 if channels == "grey" else 3

    height, width = preprocess.size or (inferred.height, inferred.width)
    if not height or not width:
        raise FaultlineError(
            f"{describe_shape(port)}, which leaves the image's size open. Set `preprocess.size`"
        )
    shape = _sample_shape(len(axes), inferred.layout, n_channels, height, width)
    if any(axis not in (None, length) for axis, length in zip(axes, shape, strict=True)):
        raise FaultlineError(
            f"{describe_shape(port)}, which does not fit `preprocess.size: [{height}, {width}]`. "
            "Correct or remove it"
        )
    _check_normalisation(preprocess, n_channels)
    return ImageInput(
        name=port.name,
        dtype=port.dtype,
        shape=shape,
        size=(height, width),
        crop=preprocess.crop,
        channels=channels,
        layout=inferred.layout,
        divide_by=_choose_divisor(preprocess, port),
        mean=preprocess.mean,
        std=preprocess.std,
        resample=preprocess.resample,
        crop_as=preprocess.crop_as,
        squash=preprocess.squash,
        resize=preprocess.resize,
        antialias=preprocess.antialias,
        alpha=preprocess.alpha,
        pixel_range=preprocess.pixel_range,
        clip=preprocess.clip,
    )


def _image_port(ports: Sequence[Port]) -> Port:
    if len(ports) != 1:
        raise FaultlineError(
            f"it has the inputs {listing(port.name for port in ports)}, and an image model must "
            "have one. Export it with the image as its only input, or set `text` if it reads text, "
            "or `columns.features` if it reads a table's rows"
        )
    port = ports[0]
    if not port.dtype.startswith(("float", "int", "uint")):
        raise FaultlineError(f"its input holds {port.dtype}. Export it to take a tensor of pixels")
    return port


def _read_axes(axes: tuple[int | None, ...], preprocess: Preprocessing, port: Port) -> _ImageAxes:
    """`axes` are those of one sample."""
    if len(axes) == 1:
        return _read_flat_axis(axes[0], preprocess)
    if len(axes) == 2:
        return _ImageAxes("channels_last", 1, height=axes[0], width=axes[1])
    if len(axes) != 3:
        raise FaultlineError(f"{describe_shape(port)}. Export it to take a batch of 2-D images")
    layout = preprocess.layout or _infer_layout(axes, port)
    if layout == "channels_first":
        n_channels, height, width = axes
    else:
        height, width, n_channels = axes
    return _ImageAxes(layout, n_channels, height, width)


def _read_flat_axis(n_values: int | None, preprocess: Preprocessing) -> _ImageAxes:
    """A flattened image, as scikit-learn takes it, is square unless its size is stated."""
    layout = preprocess.layout or "channels_last"
    for n_channels in (1, 3):
        side = math.isqrt((n_values or 0) // n_channels)
        height, width = preprocess.size or (side, side)
        if n_values == height * width * n_channels:
            return _ImageAxes(layout, n_channels, height, width)
    return _ImageAxes(layout, None, None, None)


def _infer_layout(axes: tuple[int | None, ...], port: Port) -> Layout:
    first, _, last = axes
    channels_first = first in (1, 3)
    channels_last = last in (1, 3)
    if channels_first == channels_last:  # a free axis beside a fixed size is the channels
        channels_first = first is None and bool(last)
        channels_last = last is None and bool(first)
    if channels_first == channels_last:
        keys = "`preprocess.layout`"
        if not any(axes):
            keys += ", `preprocess.channels` and `preprocess.size`"
        raise FaultlineError(
            f"{describe_shape(port)}, which shows no axis of 1 or 3 channels. Set {keys}"
        )
    return "channels_first" if channels_first else "channels_last"


def _choose_channels(n_channels: int | None, preprocess: Preprocessing, port: Port) -> Channels:
    usual: dict[int | None, Channels] = {1: "grey", 3: "rgb"}
    channels = preprocess.channels or usual.get(n_channels)
    if channels is None:
        raise FaultlineError(
            f"{describe_shape(port)}, which leaves the colours open. Set `preprocess.channels`"
        )
    if n_channels not in (None, 1 if channels == "grey" else 3):
        raise FaultlineError(
            f"{describe_shape(port)}, which does not fit `preprocess.channels: {channels}`"
        )
    return channels


def _sample_shape(
    n_axes: int, layout: Layout, n_channels: int, height: int, width: int
) -> tuple[int, ...]:
    if n_axes == 1:
        return (n_channels * height * width,)
    if n_axes == 2:
        return height, width
    if layout == "channels_first":
        return n_channels, height, width
    return height, width, n_channels


def _check_normalisation(preprocess: Preprocessing, n_channels: int) -> None:
    for key, values in (("mean", preprocess.mean), ("std", preprocess.std)):
        if len(values) not in (1, n_channels):
            raise FaultlineError(
                f"`preprocess.{key}` has {len(values)} values for {n_channels} channel(s). "
                "Give one value, or one per channel"
            )


def _choose_divisor(preprocess: Preprocessing, port: Port) -> float:
    if "int" not in port.dtype:
        return preprocess.divide_by or 255.0
    divisor = preprocess.divide_by or 1.0
    if divisor * max(preprocess.std) > 16:
        raise FaultlineError(
            f"its input is {port.dtype}, so this preprocessing would round the pixels away. "
            "Set `preprocess.divide_by: 1` and remove `std`"
        )
    return divisor
