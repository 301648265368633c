"""Sound files of any rate and channel count, as mono waveforms and log-mel spectrograms."""

import math
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import scipy

from faultline import limits
from faultline.arrays import Array
from faultline.errors import FaultlineError, import_extra

if TYPE_CHECKING:
    from soundfile import SoundFile

SUFFIXES = {".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff", ".au", ".caf"}
_UNKNOWN_LENGTH = 2**63 - 1  # of a FLAC file that was written to a pipe
_SLANEY_LOG_STEP = np.log(6.4) / 27


class Sound(NamedTuple):
    """A mono waveform of floats from −1 to 1, and its samples a second."""

    waveform: Array
    rate: int


def is_sound(source: str | Path) -> bool:
    return Path(source).suffix.lower() in SUFFIXES


def sound_files(folder: Path) -> list[Path]:
    files = [path for path in folder.rglob("*") if is_sound(path) and not path.name.startswith(".")]
    if not files:
        raise FaultlineError(f"{folder} is not a folder with sound files. Correct the path.")
    return sorted(files)


def read_sound(path: Path, rate: int | None = None, seconds: float | None = None) -> Sound:
    """At most the first `seconds`, with the channels averaged, resampled to `rate`."""
    soundfile = import_extra("soundfile", "audio")
    try:
        with soundfile.SoundFile(path) as file:
            file_rate = file.samplerate
            waveform = _read_waveform(file, seconds)
    except soundfile.LibsndfileError as error:
        cause = error.error_string.rstrip(".")
        raise FaultlineError(f"it cannot be read as sound ({cause})") from error
    _check_waveform(waveform)
    rate = rate or file_rate
    return Sound(np.clip(resample_waveform(waveform, file_rate, rate), -1, 1), rate)


def _read_waveform(file: "SoundFile", seconds: float | None) -> Array:
    max_frames = limits.SOUND_SECONDS * file.samplerate
    n_frames = math.ceil(seconds * file.samplerate) if seconds else max_frames + 1
    if file.frames == _UNKNOWN_LENGTH:
        waveform = _read_stream(file, n_frames)
        if len(waveform) <= max_frames:
            return waveform
    elif file.frames <= max_frames:
        return _read_mono(file, min(n_frames, file.frames))
    raise FaultlineError(f"it lasts over {limits.SOUND_SECONDS} s. Cut it into clips")


def _read_stream(file: "SoundFile", n_frames: int) -> Array:
    file.seekable = lambda: False  # or soundfile would seek after each read, which fails at the end
    blocks: list[Array] = [np.empty(0, np.float32)]
    while n_frames > 0:
        block = _read_mono(file, min(n_frames, 2**16))
        if not len(block):
            break
        blocks.append(block)
        n_frames -= len(block)
    return np.concatenate(blocks)


def _read_mono(file: "SoundFile", n_frames: int) -> Array:
    return file.read(n_frames, dtype="float32", always_2d=True).mean(axis=1)


def _check_waveform(waveform: Array) -> None:
    if not len(waveform):
        raise FaultlineError("it holds no sound")
    if not np.isfinite(waveform).all():
        raise FaultlineError("it holds NaN or infinite samples")
    # Lossy decoders overshoot a little. Far more means whole numbers were saved as floats.
    peak = np.abs(waveform).max()
    if peak > 8:
        raise FaultlineError(f"its samples reach {peak:g}, and should lie between −1 and 1")


def resample_waveform(waveform: Array, rate: int, new_rate: int) -> Array:
    return waveform if rate == new_rate else scipy.signal.resample_poly(waveform, new_rate, rate)


def pad_or_trim(waveform: Array, length: int) -> Array:
    """Cut the waveform, or fill it with silence, at the end."""
    return np.pad(waveform[:length], (0, max(0, length - len(waveform))))


def loudness(sound: Sound) -> float:
    """The mean power, in decibels."""
    return float(10 * np.log10(np.mean(sound.waveform**2) + 1e-10))


@cache
def mel_filters(rate: int, window: int, mels: int, scale: str) -> Array:
    """Triangles (mels, frequencies) up to half the rate. Slaney's have equal area."""
    nyquist = rate / 2
    edges = _htk_edges(nyquist, mels) if scale == "htk" else _slaney_edges(nyquist, mels)
    hertz = np.fft.rfftfreq(window, 1 / rate)
    filters = np.array([np.interp(hertz, edges[i : i + 3], [0, 1, 0]) for i in range(mels)])
    if scale == "htk":
        return filters
    widths = edges[2:] - edges[:-2]
    return filters * 2 / widths[:, None]


def _htk_edges(nyquist: float, n_bands: int) -> Array:
    return 700 * np.expm1(np.linspace(0, np.log1p(nyquist / 700), n_bands + 2))


def _slaney_edges(nyquist: float, n_bands: int) -> Array:
    """Slaney's scale is linear to 1 kHz, which is 15 mels, and logarithmic above."""
    if nyquist > 1000:
        highest_mel = 15 + np.log(nyquist / 1000) / _SLANEY_LOG_STEP
    else:
        highest_mel = nyquist * 0.015
    mels = np.linspace(0, highest_mel, n_bands + 2)
    return np.where(mels > 15, 1000 * np.exp((mels - 15) * _SLANEY_LOG_STEP), mels / 0.015)


def log_mel(waveforms: Array, filters: Array, window: int, hop: int, floor: float) -> Array:
    """ln(power + floor) of shape (sounds, mels, frames), from centred Hann windows."""
    padded = np.pad(waveforms, [(0, 0), (window // 2, window - window // 2)])
    frames = np.lib.stride_tricks.sliding_window_view(padded, window, axis=1)[:, ::hop]
    periodic_hann = np.hanning(window + 1)[:-1]
    power = np.abs(np.fft.rfft(frames * periodic_hann)) ** 2
    return np.log(filters @ power.transpose(0, 2, 1) + floor)
