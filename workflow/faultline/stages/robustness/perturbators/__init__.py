"""Every built-in perturbator, by the kind of sample. To add one, list it here.

Each takes a sample, a severity from 1 to 5 and a generator. Images are float32 (height, width,
channels) from 0 to 1. The caller clips the result and restores its type.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from faultline.stages.robustness.perturbators import (
    corruptions,
    images,
    recorded,
    rows,
    sounds,
    tables,
    texts,
)

Perturbator = Callable[[Any, int, np.random.Generator], Any]


def _named(*functions: Perturbator) -> dict[str, Perturbator]:
    return {function.__name__: function for function in functions}


IMAGENET_C = _named(
    corruptions.gaussian_noise, corruptions.shot_noise, corruptions.impulse_noise,
    corruptions.speckle_noise, corruptions.gaussian_blur, corruptions.defocus_blur,
    corruptions.motion_blur, corruptions.brightness, corruptions.contrast, corruptions.pixelate,
    corruptions.jpeg,
)  # fmt: skip
RECORDED = _named(recorded.short_noises, recorded.background_noise, recorded.impulse_response)
PERTURBATORS = {
    "image": IMAGENET_C | _named(
        images.salt_and_pepper, images.brightness_factor, images.contrast_factor, images.sharpness,
        images.occlusion, images.mild_jpeg, images.mild_pixelate, images.rotation,
        images.translation, images.gamma, images.flip,
    ),
    "audio": _named(
        sounds.white_noise, sounds.mp3, sounds.pitch, sounds.clipping, sounds.volume, sounds.echo
    ) | RECORDED,
    "text": _named(
        texts.typos, texts.letter_case, texts.word_removal, texts.stop_word_removal,
        texts.word_swap, texts.character_swap, texts.punctuation,
    ),
    "table": _named(tables.resample_columns),
    "row": _named(
        rows.measurement_noise, rows.rounding, rows.entry_errors, rows.missing_cells,
        rows.resample_columns,
    ),
}  # fmt: skip
# A mirrored organ or a redrawn row has another label, and not every model takes a blank.
NOT_BY_DEFAULT = {"flip", "resample_columns", "missing_cells"}
