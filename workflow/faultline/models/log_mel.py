"""Log-mel spectrograms."""

from functools import cache

import numpy as np

from faultline.arrays import Array

_LOG_STEP = np.log(6.4) / 27  # Slaney's scale is linear to 1 kHz, which is 15 mels


@cache
def mel_filters(rate: int, window: int, mels: int, scale: str) -> Array:
    """Triangles (mels, frequencies) up to half the rate. Slaney's have equal area."""
    top = rate / 2
    if scale == "htk":
        edges = 700 * np.expm1(np.linspace(0, np.log1p(top / 700), mels + 2))
    else:
        highest = 15 + np.log(top / 1000) / _LOG_STEP if top > 1000 else top * 0.015
        steps = np.linspace(0, highest, mels + 2)
        edges = np.where(steps > 15, 1000 * np.exp((steps - 15) * _LOG_STEP), steps / 0.015)
    hertz = np.fft.rfftfreq(window, 1 / rate)
    filters = np.array([np.interp(hertz, edges[i : i + 3], [0, 1, 0]) for i in range(mels)])
    return filters if scale == "htk" else filters * 2 / (edges[2:] - edges[:-2])[:, None]


def log_mel(waveforms: Array, filters: Array, window: int, hop: int, floor: float) -> Array:
    """(sounds, mels, frames): ln(power + floor), from centred Hann windows."""
    padded = np.pad(waveforms, [(0, 0), (window // 2, window - window // 2)])
    frames = np.lib.stride_tricks.sliding_window_view(padded, window, axis=1)[:, ::hop]
    power = np.abs(np.fft.rfft(frames * np.hanning(window + 1)[:-1])) ** 2
    return np.log(filters @ power.transpose(0, 2, 1) + floor)
