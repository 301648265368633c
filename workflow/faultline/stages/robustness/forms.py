"""A sample in the form that perturbators take, and their result back in the sample's own."""

from typing import Any

import numpy as np

from faultline.arrays import Array
from faultline.data.sounds import Sound
from faultline.errors import FaultlineError


def kind_of(sample: Any) -> str:
    for kind, form in (("audio", Sound), ("text", str), ("image", np.ndarray)):
        if isinstance(sample, form):
            return kind
    if hasattr(sample, "columns"):
        return "table"
    raise FaultlineError(
        f"The sample is a {type(sample).__name__}. Give an array, a Sound, a str or a DataFrame."
    )


def is_empty(sample: Any) -> bool:
    values = sample.waveform if isinstance(sample, Sound) else sample
    return not (len(values) if isinstance(values, str | dict) else values.size)


def working_copy(sample: Any) -> Any:
    if isinstance(sample, Sound):
        waveform = np.array(sample.waveform)
        if waveform.ndim != 1 or waveform.dtype.kind != "f" or not (np.abs(waveform) <= 1).all():
            raise FaultlineError("A waveform must be one row of floats from −1 to 1. Convert it.")
        return Sound(waveform, sample.rate)
    if not isinstance(sample, np.ndarray):
        return sample if isinstance(sample, str) else sample.copy()
    if sample.ndim not in (2, 3) or sample.shape[2:] not in ((), (1,), (3,)):
        raise FaultlineError(
            f"An image has the shape {sample.shape}. Give (height, width), with a last axis of 1 "
            "or 3 or none. Wrap a waveform in Sound."
        )
    image = np.atleast_3d(sample).astype(np.float32) / np.float32(_white(sample))
    if not (image.min() >= 0 and image.max() <= 1):
        raise FaultlineError("An image of floats must lie from 0 to 1. Divide it, or give uint8.")
    return image


def _white(image: Array) -> int:
    if image.dtype.kind != "f" and image.dtype not in (np.uint8, np.uint16):
        raise FaultlineError(f"An image holds {image.dtype}. Give uint8, uint16 or floats.")
    return 1 if image.dtype.kind == "f" else np.iinfo(image.dtype).max


def restored(result: Any, sample: Any) -> Any:
    """In the range, shape and type of `sample`. The errors are for users' own perturbators."""
    if not isinstance(result, type(sample)):
        raise FaultlineError(f"it returned {type(result).__name__}, not {type(sample).__name__}")
    if isinstance(sample, Sound):
        if result.rate != sample.rate:
            raise FaultlineError("it changed the sound's rate")
        waveform = _checked(result.waveform, sample.waveform.shape)
        return Sound(np.clip(waveform, -1, 1).astype(sample.waveform.dtype), sample.rate)
    if isinstance(sample, dict) and result.keys() != sample.keys():
        raise FaultlineError("it added or removed a column")
    if not isinstance(sample, np.ndarray):
        return result
    image = np.clip(_checked(np.atleast_3d(result), np.atleast_3d(sample).shape), 0, 1)
    image = image if sample.dtype.kind == "f" else np.rint(image * _white(sample))
    return image.astype(sample.dtype).reshape(sample.shape)


def _checked(values: Array, shape: tuple[int, ...]) -> Array:
    if values.shape != shape:
        raise FaultlineError(f"it turned the shape {shape} into {values.shape}")
    if values.dtype.kind != "f" or not np.isfinite(values).all():
        raise FaultlineError("it must return finite floats, on the scale that it was given")
    return values
