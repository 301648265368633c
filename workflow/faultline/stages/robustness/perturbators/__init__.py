"""Every built-in perturbator, by the kind of sample. To add one, list it here.

Each takes a sample, a severity from 1 to 5 and a generator. Images are float32 (height, width,
channels) from 0 to 1. The caller clips the result and restores its type.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from faultline.stages.robustness.perturbators import images, rows, sounds, texts

Perturbator = Callable[[Any, int, np.random.Generator], Any]


def _by_name(*functions: Perturbator) -> dict[str, Perturbator]:
    return {function.__name__: function for function in functions}


IMAGENET_C = _by_name(
    images.gaussian_noise,
    images.shot_noise,
    images.impulse_noise,
    images.speckle_noise,
    images.gaussian_blur,
    images.defocus_blur,
    images.motion_blur,
    images.brightness,
    images.contrast,
    images.pixelate,
    images.jpeg,
)
_OTHERS_FOR_IMAGES = _by_name(
    images.salt_and_pepper,
    images.brightness_factor,
    images.contrast_factor,
    images.sharpness,
    images.occlusion,
    images.mild_jpeg,
    images.mild_pixelate,
    images.rotation,
    images.translation,
    images.gamma,
    images.flip,
)
PERTURBATORS: dict[str, dict[str, Perturbator]] = {
    "image": IMAGENET_C | _OTHERS_FOR_IMAGES,
    "audio": _by_name(
        sounds.white_noise,
        sounds.mp3,
        sounds.pitch,
        sounds.clipping,
        sounds.volume,
        sounds.echo,
        sounds.short_noises,
        sounds.background_noise,
        sounds.impulse_response,
    ),
    "text": _by_name(
        texts.typos,
        texts.letter_case,
        texts.word_removal,
        texts.stop_word_removal,
        texts.word_swap,
        texts.character_swap,
        texts.punctuation,
    ),
    "table": {"resample_columns": rows.resample_table},  # a DataFrame, from the Python API
    "row": _by_name(
        rows.measurement_noise,
        rows.rounding,
        rows.entry_errors,
        rows.missing_cells,
        rows.resample_columns,
    ),
}
# A mirrored organ or a redrawn row has another label, and not every model takes a blank.
NOT_BY_DEFAULT = {"flip", "resample_columns", "missing_cells"}
