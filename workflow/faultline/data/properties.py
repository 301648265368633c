"""Simple measures of a sample that a person can picture, such as brightness or length."""

import re

import numpy as np
import scipy

from faultline.arrays import Array
from faultline.data.sounds import Sound

# What samples are called that have less of each, and more.
COMPARATIVES = {
    "brightness": ("darker", "brighter"),
    "contrast": ("lower in contrast", "higher in contrast"),
    "sharpness": ("more blurred", "sharper or noisier"),
    "colourfulness": ("less colourful", "more colourful"),
    "warmth": ("bluer", "redder"),
    "horizontal balance": ("brighter on the left", "brighter on the right"),
    "vertical balance": ("brighter at the top", "brighter at the bottom"),
    "size in pixels": ("smaller", "larger"),
    "loudness in dB": ("quieter", "louder"),
    "length in seconds": ("shorter", "longer"),
    "length in words": ("shorter", "longer"),
}
_WORD = re.compile(r"\w+(?:['\u2019]\w+)?")


def words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def sharpness(grey: Array) -> float:
    """The share of an image's spread that lies in its finest detail."""
    detail = grey - scipy.ndimage.gaussian_filter(grey, 1)
    return float((detail.std() + 1e-3) / (grey.std() + 1e-1))


def loudness(sound: Sound) -> float:
    return float(10 * np.log10(np.mean(sound.waveform**2) + 1e-10))


def properties(sample: Array | Sound | str) -> dict[str, float]:
    """An image is pixels (height, width, 1 or 3) from 0 to 255."""
    if isinstance(sample, str):
        return {"length in words": len(words(sample))}
    if isinstance(sample, Sound):
        seconds = len(sample.waveform) / sample.rate
        return {"loudness in dB": loudness(sample), "length in seconds": seconds}
    grey = sample.mean(axis=2)
    found = {"brightness": grey.mean(), "contrast": grey.std(), "sharpness": sharpness(grey)}
    for name, profile in (("horizontal", grey.sum(axis=0)), ("vertical", grey.sum(axis=1))):
        places = np.linspace(-1, 1, len(profile))
        found[f"{name} balance"] = profile @ places / (profile.sum() + 1e-9)
    if sample.shape[2] == 3:
        found["colourfulness"] = np.abs(sample - grey[..., None]).mean()
        found["warmth"] = np.mean(sample[..., 0] - sample[..., 2])
    return {name: float(value) for name, value in found.items()}
