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
