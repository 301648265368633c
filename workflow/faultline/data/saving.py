"""Samples as files, without loss."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import scipy
from PIL import Image

from faultline.data.sounds import Sound


def save_sample(sample: Any, folder: Path, stem: str) -> str:
    """PNG, TIFF of floats for a deep image, WAV of floats, UTF-8 or JSON. Gives its name."""
    if isinstance(sample, dict):
        (path := folder / f"{stem}.json").write_text(json.dumps(sample))
    elif isinstance(sample, str):
        (path := folder / f"{stem}.txt").write_bytes(sample.encode())
    elif isinstance(sample, Sound):
        scipy.io.wavfile.write(path := folder / f"{stem}.wav", sample.rate, sample.waveform)
    else:
        path = folder / f"{stem}.{'png' if sample.dtype == np.uint8 else 'tiff'}"
        Image.fromarray(sample).save(path)
    return path.name


def load_saved(path: Path) -> Any:
    if path.suffix == ".json":
        return json.loads(path.read_bytes())
    if path.suffix == ".txt":
        return path.read_bytes().decode()
    if path.suffix == ".wav":
        return Sound(*scipy.io.wavfile.read(path)[::-1])
    with Image.open(path) as image:
        return np.asarray(image)
