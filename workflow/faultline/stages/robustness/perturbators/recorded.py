"""Audio perturbators that use the user's recordings, and synthesise one where there are none."""

from collections.abc import Sequence

import numpy as np
import scipy
from numpy.random import Generator

from faultline.arrays import Array
from faultline.data.sounds import Sound, pad_or_trim, resample_waveform
from faultline.stages.robustness.perturbators.sounds import rms


def _drawn(recordings: Sequence[Sound], rate: int, rng: Generator) -> Array:
    chosen = recordings[int(rng.integers(len(recordings)))]
    return resample_waveform(chosen.waveform, chosen.rate, rate)


def _at_level(noise: Array, level: float) -> Array:
    return noise * (level / (rms(noise) or 1))


def background_noise(
    sound: Sound, severity: int, rng: Generator, recordings: Sequence[Sound] = ()
) -> Sound:
    """A looped recording, or pink noise, at a set ratio of signal to noise."""
    length = len(sound.waveform)
    if recordings:
        whole = _drawn(recordings, sound.rate, rng)
        noise = whole.take(rng.integers(len(whole)) + np.arange(length), mode="wrap")
    else:
        hertz = np.maximum(np.fft.rfftfreq(length, 1 / sound.rate), 50)
        noise = np.fft.irfft(np.fft.rfft(rng.normal(size=length)) / np.sqrt(hertz), length)
    level = rms(sound.waveform) * 10 ** (-(25, 18, 12, 6, 0)[severity - 1] / 20)
    return Sound(sound.waveform + _at_level(noise, level), sound.rate)


def short_noises(
    sound: Sound, severity: int, rng: Generator, recordings: Sequence[Sound] = ()
) -> Sound:
    """About one a second: recordings, or knocks that ring and fade."""
    length = len(sound.waveform)
    level = rms(sound.waveform) * 10 ** (-(18, 12, 6, 0, -6)[severity - 1] / 20)
    mixed = sound.waveform.astype(np.float64)
    for start in rng.integers(length, size=max(1, round(length / sound.rate))):
        noise = _drawn(recordings, sound.rate, rng) if recordings else _knock(sound.rate, rng)
        mixed[start:] += pad_or_trim(_at_level(noise, level), length - start)
    return Sound(mixed, sound.rate)


def _knock(rate: int, rng: Generator) -> Array:
    time = np.arange(max(2, round(rng.uniform(0.03, 0.15) * rate))) / rate
    ring = np.sin(2 * np.pi * rng.uniform(0.02, 0.3) * rate * time)
    return (ring + rng.normal(0, 0.7, len(time))) * np.exp(-4 * time / time[-1])


def impulse_response(
    sound: Sound, severity: int, rng: Generator, recordings: Sequence[Sound] = ()
) -> Sound:
    """Mixes in the sound as a room returns it: a recorded one, or noise that fades in 0.5 s."""
    if recordings:
        response = _drawn(recordings, sound.rate, rng)
        response = response[np.abs(response).argmax() :]  # from the direct sound, so no delay
    else:
        fade = np.logspace(0, -3, max(2, sound.rate // 2))
        response = rng.normal(size=len(fade)) * fade
    level, share = rms(sound.waveform), (0.1, 0.25, 0.5, 0.75, 1)[severity - 1]
    wet = scipy.signal.fftconvolve(sound.waveform, response)[: len(sound.waveform)]
    mixed = (1 - share) * sound.waveform + share * _at_level(wet, level)
    return Sound(_at_level(mixed, level), sound.rate)
