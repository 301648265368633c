"""Saved samples in a form that a browser shows or plays, and of bounded size."""

import base64
import io
from pathlib import Path
from typing import Any

import numpy as np
import scipy
from PIL import Image

from faultline.auditing.blocks import Media
from faultline.data.saving import load_saved
from faultline.data.sounds import Sound
from faultline.data.text_pairs import shortened

_SIDE, _SECONDS, _CHARACTERS = 224, 5, 600


def media(path: Path, label: str, beside: Path | None = None) -> Media:
    """Of a table's row, only the cells that differ from the one `beside` it."""
    sample = load_saved(path)
    if beside and isinstance(sample, dict):
        other = load_saved(beside)
        sample = {
            name: cell for name, cell in sample.items() if cell != other[name]
        } or "No change."
    return as_media(sample, label)


def _cell(value: float | str | None) -> str:
    return f"{value:.6g}" if isinstance(value, float) else value or "(blank)"


def as_media(sample: Any, label: str) -> Media:
    file = io.BytesIO()
    if isinstance(sample, dict):
        sample = "; ".join(f"{name}: {_cell(value)}" for name, value in sample.items())
    if isinstance(sample, str):
        return Media("text", shortened(sample, _CHARACTERS), label)
    if isinstance(sample, Sound):
        waveform = sample.waveform[: _SECONDS * sample.rate]
        scipy.io.wavfile.write(file, sample.rate, np.rint(waveform * 32767).astype(np.int16))
        return Media("sound", base64.b64encode(file.getvalue()).decode(), label)
    image = Image.fromarray(
        sample if sample.dtype == np.uint8 else np.rint(sample * 255).astype(np.uint8)
    )
    image.thumbnail((_SIDE, _SIDE))
    image.save(file, "PNG")
    return Media("image", base64.b64encode(file.getvalue()).decode(), label)
