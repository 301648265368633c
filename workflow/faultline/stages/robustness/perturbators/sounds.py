"""Perturbators of sounds: InSynth's, with its strengths at severity 3. All keep the length."""

import io
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import scipy
from numpy.random import Generator

from faultline.arrays import Array
from faultline.data.sounds import Sound, pad_or_trim, resample_waveform
from faultline.errors import import_extra


class _Mp3Version(NamedTuple):
    """Bitrates are in kbit/s."""

    sample_rates: tuple[int, ...]
    max_bitrate: int
    min_bitrate: int
    bitrates: tuple[int, ...]  # by severity


_MP3_VERSIONS = (
    _Mp3Version((8000, 11025, 12000), 64, 8, (48, 32, 24, 16, 8)),
    _Mp3Version((16000, 22050, 24000), 160, 8, (80, 56, 40, 24, 16)),
    _Mp3Version((32000, 44100, 48000), 320, 32, (128, 96, 80, 48, 32)),
)
_MP3_VERSION_BY_RATE = {rate: version for version in _MP3_VERSIONS for rate in version.sample_rates}
_MP3_DELAY = 1105  # samples


def _rms(waveform: Array) -> float:
    return float(np.sqrt(np.mean(np.square(waveform, dtype=np.float64))))


def white_noise(sound: Sound, severity: int, rng: Generator) -> Sound:
    sd = (0.05, 0.1, 0.2, 0.4, 0.8)[severity - 1] * _rms(sound.waveform)
    return Sound(sound.waveform + rng.normal(0, sd, len(sound.waveform)), sound.rate)


def mp3(sound: Sound, severity: int, rng: Generator) -> Sound:
    soundfile = import_extra("soundfile", "audio")
    rate = min((rate for rate in _MP3_VERSION_BY_RATE if rate >= sound.rate), default=48000)
    version = _MP3_VERSION_BY_RATE[rate]
    bitrate_range = version.max_bitrate - version.min_bitrate
    level = min((version.max_bitrate - version.bitrates[severity - 1]) / bitrate_range, 0.999)
    # The decoder needs a few frames to recognise the format.
    waveform = np.pad(resample_waveform(sound.waveform, sound.rate, rate), (0, 2304))
    file = io.BytesIO()
    soundfile.write(
        file, waveform, rate, format="MP3", compression_level=level, bitrate_mode="CONSTANT"
    )
    decoded = soundfile.read(io.BytesIO(file.getvalue()))[0]
    # At low bitrates there is no room for the tag that tells the decoder to drop its delay.
    if len(decoded) > len(waveform):
        decoded = decoded[_MP3_DELAY:]
    resampled = resample_waveform(decoded, rate, sound.rate)
    return Sound(pad_or_trim(resampled, len(sound.waveform)), sound.rate)


def pitch(sound: Sound, severity: int, rng: Generator) -> Sound:
    semitones = (1, 4, 8, 10, 12)[severity - 1] * rng.choice([-1, 1])
    ratio = Fraction(2 ** (semitones / 12)).limit_denominator(100)
    stretched = _stretch(sound.waveform, float(ratio), hop=max(4, sound.rate // 125))
    shifted = resample_waveform(stretched, ratio.numerator, ratio.denominator)
    return Sound(pad_or_trim(shifted, len(sound.waveform)), sound.rate)


def _stretch(waveform: Array, factor: float, hop: int) -> Array:
    """Make a sound slower or faster at the same pitch.

    It is a phase vocoder, with each peak's neighbours locked to it (Laroche and Dolson, 1999).
    Without the locking, a voice loses much of its level.
    """
    window = np.hanning(4 * hop + 1)[:-1]
    centres = np.round(np.arange(len(waveform) * factor / hop + 3) * hop / factor).astype(int)
    padded = np.pad(waveform, (3 * hop, centres[-1] + 2 * hop))
    frames = np.lib.stride_tricks.sliding_window_view(padded, 4 * hop)
    spectra = np.fft.rfft(frames[centres + hop] * window)
    earlier_spectra = np.fft.rfft(frames[centres] * window)

    # How far each frame must turn to carry on from the one before it.
    turns = np.angle(spectra[:-1] * earlier_spectra[1:].conj())
    peaks = _nearest_peaks(np.abs(spectra))
    phases = np.zeros(spectra.shape)
    for frame in range(1, len(spectra)):
        phases[frame] = (phases[frame - 1] + turns[frame - 1])[peaks[frame]]

    turned_frames = np.fft.irfft(spectra * np.exp(1j * phases)) * window / 1.5
    quarters = turned_frames.reshape(-1, 4, hop)
    overlapped = sum(np.pad(quarters[:, i].ravel(), (i * hop, (3 - i) * hop)) for i in range(4))
    return np.asarray(overlapped)[2 * hop :]


def _nearest_peaks(levels: Array) -> Array:
    """For each of the (frames, bins), the bin of the nearest peak in its frame."""
    bins = np.arange(levels.shape[1])
    is_peak = levels >= scipy.ndimage.maximum_filter1d(levels, 5, axis=1)
    below = np.maximum.accumulate(np.where(is_peak, bins, -len(bins)), axis=1)
    from_the_top = np.where(is_peak, bins, 3 * len(bins))[:, ::-1]
    above = np.minimum.accumulate(from_the_top, axis=1)[:, ::-1]
    return np.where(bins - below <= above - bins, below, above)


def clipping(sound: Sound, severity: int, rng: Generator) -> Sound:
    share = (0.02, 0.08, 0.2, 0.35, 0.5)[severity - 1]
    levels = np.abs(sound.waveform)
    # Digital silence does not count, or a padded clip would be cut down to nothing.
    limit = np.quantile(levels[levels > 0], 1 - share) if levels.any() else 0
    return Sound(np.clip(sound.waveform, -limit, limit), sound.rate)


def volume(sound: Sound, severity: int, rng: Generator) -> Sound:
    decibels = (3, 6, 10, 15, 20)[severity - 1] * rng.choice([-1, 1])
    return Sound(sound.waveform * 10 ** (decibels / 20), sound.rate)


def echo(sound: Sound, severity: int, rng: Generator) -> Sound:
    gain = (0.1, 0.25, 0.5, 0.7, 0.9)[severity - 1]
    delayed = np.pad(sound.waveform, (round(0.3 * sound.rate), 0))[: len(sound.waveform)]
    return Sound(sound.waveform + gain * delayed, sound.rate)


# These use the user's recordings, and synthesise one where there are none.


def _draw_recording(recordings: Sequence[Sound], rate: int, rng: Generator) -> Array:
    recording = recordings[int(rng.integers(len(recordings)))]
    return resample_waveform(recording.waveform, recording.rate, rate)


def _noise_level(sound: Sound, snr_decibels: int) -> float:
    return _rms(sound.waveform) * 10 ** (-snr_decibels / 20)


def _at_level(noise: Array, level: float) -> Array:
    return noise * (level / (_rms(noise) or 1))


def background_noise(
    sound: Sound, severity: int, rng: Generator, recordings: Sequence[Sound] = ()
) -> Sound:
    """A looped recording, or pink noise, at a set ratio of signal to noise."""
    length = len(sound.waveform)
    if recordings:
        recording = _draw_recording(recordings, sound.rate, rng)
        noise = recording.take(rng.integers(len(recording)) + np.arange(length), mode="wrap")
    else:
        hertz = np.maximum(np.fft.rfftfreq(length, 1 / sound.rate), 50)
        noise = np.fft.irfft(np.fft.rfft(rng.normal(size=length)) / np.sqrt(hertz), length)
    level = _noise_level(sound, snr_decibels=(25, 18, 12, 6, 0)[severity - 1])
    return Sound(sound.waveform + _at_level(noise, level), sound.rate)


def short_noises(
    sound: Sound, severity: int, rng: Generator, recordings: Sequence[Sound] = ()
) -> Sound:
    """About one a second: recordings, or knocks that ring and fade."""
    length = len(sound.waveform)
    level = _noise_level(sound, snr_decibels=(18, 12, 6, 0, -6)[severity - 1])
    mixed = sound.waveform.astype(np.float64)
    for start in rng.integers(length, size=max(1, round(length / sound.rate))):
        noise = (
            _draw_recording(recordings, sound.rate, rng) if recordings else _knock(sound.rate, rng)
        )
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
        response = _draw_recording(recordings, sound.rate, rng)
        response = response[np.abs(response).argmax() :]  # from the direct sound, so no delay
    else:
        fade = np.logspace(0, -3, max(2, sound.rate // 2))
        response = rng.normal(size=len(fade)) * fade
    level = _rms(sound.waveform)
    share = (0.1, 0.25, 0.5, 0.75, 1)[severity - 1]
    wet = scipy.signal.fftconvolve(sound.waveform, response)[: len(sound.waveform)]
    mixed = (1 - share) * sound.waveform + share * _at_level(wet, level)
    return Sound(_at_level(mixed, level), sound.rate)
