"""InSynth's audio perturbators, with its strengths at severity 3. All keep the length."""

import io
from fractions import Fraction

import numpy as np
import scipy
from numpy.random import Generator

from faultline.arrays import Array
from faultline.data.sounds import Sound, pad_or_trim, resample_waveform
from faultline.errors import import_extra

# MP3's three families: sample rates, the highest and lowest kbit/s, and the five that we use.
_MP3 = (
    ((8000, 11025, 12000), 64, 8, (48, 32, 24, 16, 8)),
    ((16000, 22050, 24000), 160, 8, (80, 56, 40, 24, 16)),
    ((32000, 44100, 48000), 320, 32, (128, 96, 80, 48, 32)),
)
_MP3_DELAY = 1105


def rms(waveform: Array) -> float:
    return float(np.sqrt(np.mean(np.square(waveform, dtype=np.float64))))


def white_noise(sound: Sound, severity: int, rng: Generator) -> Sound:
    sd = (0.05, 0.1, 0.2, 0.4, 0.8)[severity - 1] * rms(sound.waveform)
    return Sound(sound.waveform + rng.normal(0, sd, len(sound.waveform)), sound.rate)


def mp3(sound: Sound, severity: int, rng: Generator) -> Sound:
    soundfile = import_extra("soundfile", "audio")
    rate = next((r for family in _MP3 for r in family[0] if r >= sound.rate), 48000)
    _, highest, lowest, bitrates = next(family for family in _MP3 if rate in family[0])
    level = min((highest - bitrates[severity - 1]) / (highest - lowest), 0.999)
    # The decoder needs a few frames to recognise the format.
    waveform = np.pad(resample_waveform(sound.waveform, sound.rate, rate), (0, 2304))
    file = io.BytesIO()
    soundfile.write(
        file, waveform, rate, format="MP3", compression_level=level, bitrate_mode="CONSTANT"
    )
    decoded = soundfile.read(io.BytesIO(file.getvalue()))[0]
    # At low bitrates there is no room for the tag that tells the decoder to drop its delay.
    decoded = decoded[_MP3_DELAY:] if len(decoded) > len(waveform) else decoded
    return Sound(
        pad_or_trim(resample_waveform(decoded, rate, sound.rate), len(sound.waveform)), sound.rate
    )


def pitch(sound: Sound, severity: int, rng: Generator) -> Sound:
    semitones = (1, 4, 8, 10, 12)[severity - 1] * rng.choice([-1, 1])
    ratio = Fraction(2 ** (semitones / 12)).limit_denominator(100)
    longer = _stretched(sound.waveform, float(ratio), hop=max(4, sound.rate // 125))
    shifted = resample_waveform(longer, ratio.numerator, ratio.denominator)
    return Sound(pad_or_trim(shifted, len(sound.waveform)), sound.rate)


def _stretched(waveform: Array, factor: float, hop: int) -> Array:
    """Slower or faster at the same pitch: a phase vocoder, with each peak's neighbours locked to
    it (Laroche and Dolson, 1999). Without the locking, a voice loses much of its level."""
    window = np.hanning(4 * hop + 1)[:-1]
    centres = np.round(np.arange(len(waveform) * factor / hop + 3) * hop / factor).astype(int)
    padded = np.pad(waveform, (3 * hop, centres[-1] + 2 * hop))
    frames = np.lib.stride_tricks.sliding_window_view(padded, 4 * hop)
    now, before = (np.fft.rfft(frames[centres + lag] * window) for lag in (hop, 0))
    # How far each frame must turn to carry on from the one before it.
    turns = np.angle(now[:-1] * before[1:].conj())
    peaks = _nearest_peaks(np.abs(now))
    phases = np.zeros(now.shape)
    for frame in range(1, len(now)):
        phases[frame] = (phases[frame - 1] + turns[frame - 1])[peaks[frame]]
    pieces = (np.fft.irfft(now * np.exp(1j * phases)) * window / 1.5).reshape(-1, 4, hop)
    joined = sum(np.pad(pieces[:, i].ravel(), (i * hop, (3 - i) * hop)) for i in range(4))
    return np.asarray(joined)[2 * hop :]


def _nearest_peaks(levels: Array) -> Array:
    bins = np.arange(levels.shape[1])
    peak = levels >= scipy.ndimage.maximum_filter1d(levels, 5, axis=1)
    below = np.maximum.accumulate(np.where(peak, bins, -len(bins)), axis=1)
    above = np.minimum.accumulate(np.where(peak, bins, 3 * len(bins))[:, ::-1], axis=1)[:, ::-1]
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
    late = np.pad(sound.waveform, (round(0.3 * sound.rate), 0))[: len(sound.waveform)]
    return Sound(sound.waveform + (0.1, 0.25, 0.5, 0.7, 0.9)[severity - 1] * late, sound.rate)
