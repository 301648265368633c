"""Sound files of any rate and channel count, as mono waveforms."""

import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy

from faultline import limits
from faultline.arrays import Array
from faultline.errors import FaultlineError, import_extra

SUFFIXES = {".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff", ".au", ".caf"}
_UNKNOWN_LENGTH = 2**63 - 1  # of a FLAC file that was written to a pipe


class Sound(NamedTuple):
    """A mono waveform of floats from −1 to 1, and its samples a second."""

    waveform: Array
    rate: int


def is_sound(source: str | Path) -> bool:
    return Path(source).suffix.lower() in SUFFIXES


def read_sound(path: Path, rate: int | None = None, seconds: float | None = None) -> Sound:
    """At most the first `seconds`, with the channels averaged."""
    soundfile = import_extra("soundfile", "audio")
    try:
        with soundfile.SoundFile(path) as file:
            own = file.samplerate
            most = limits.SOUND_SECONDS * own
            frames = math.ceil(seconds * own) if seconds else most + 1
            if file.frames == _UNKNOWN_LENGTH:
                waveform = _streamed(file, frames)
            elif file.frames <= most:
                waveform = file.read(min(frames, file.frames), "float32", True).mean(axis=1)
            if most < (len(waveform) if file.frames == _UNKNOWN_LENGTH else file.frames):
                raise FaultlineError(f"it lasts over {limits.SOUND_SECONDS} s. Cut it into clips")
    except soundfile.LibsndfileError as error:
        cause = error.error_string.rstrip(".")
        raise FaultlineError(f"it cannot be read as sound ({cause})") from error
    if not len(waveform):
        raise FaultlineError("it holds no sound")
    if not np.isfinite(waveform).all():
        raise FaultlineError("it holds NaN or infinite samples")
    # Lossy decoders overshoot a little. Far more means whole numbers were saved as floats.
    if (peak := np.abs(waveform).max()) > 8:
        raise FaultlineError(f"its samples reach {peak:g}, and should lie between −1 and 1")
    return Sound(np.clip(resampled(waveform, own, rate or own), -1, 1), rate or own)


def _streamed(file: Any, frames: int) -> Array:
    file.seekable = lambda: False  # or soundfile would seek after each read, which fails at the end
    parts = []
    while frames > 0 and len(part := file.read(min(frames, 2**16), "float32", True)):
        parts.append(part.mean(axis=1))
        frames -= len(part)
    return np.concatenate([np.empty(0, np.float32), *parts])


def resampled(waveform: Array, rate: int, new_rate: int) -> Array:
    return waveform if rate == new_rate else scipy.signal.resample_poly(waveform, new_rate, rate)


def fitted(waveform: Array, length: int) -> Array:
    """Cut, or filled with silence, at the end."""
    return np.pad(waveform[:length], (0, max(0, length - len(waveform))))


def sound_files(folder: Path) -> list[Path]:
    found = sorted(f for f in folder.rglob("*") if is_sound(f) and not f.name.startswith("."))
    if not found:
        raise FaultlineError(f"{folder} is not a folder with sound files. Correct the path.")
    return found
