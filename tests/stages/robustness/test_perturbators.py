"""One set of properties for every perturbator, then each against what it should be."""

import colorsys
import re

import numpy as np
import pandas as pd
import pytest
from scipy import ndimage, signal
from sklearn.datasets import load_sample_image

from builders import ROOT
from faultline import FaultlineError
from faultline.robustness import Sound, perturb
from faultline.stages.robustness.perturbators import PERTURBATORS, sounds

RATE = 8000
TIME = np.arange(RATE) / RATE
PHOTO = load_sample_image("china.jpg")[100:324:2, 150:374:2]
VOICE = sum(np.sin(2 * np.pi * 150 * k * TIME * (1 + TIME / 9)) / k for k in range(1, 20))
VOICE = Sound((0.05 * VOICE * np.hanning(RATE)).astype("f"), RATE)
TEXT = "The  film was long,\tbut it is one of the best that we have seen in a year.\nGo! " * 4
_rng = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "age": _rng.integers(20, 90, 300),
        "dose": np.where(_rng.random(300) < 0.1, np.nan, _rng.gamma(2, size=300)).astype("f"),
        "site": pd.Categorical(_rng.choice(["a", "b"], 300)),
        "name": _rng.choice(["x", "NA", "007"], 300),
        "sick": _rng.random(300) < 0.3,
    }
)
USUAL = {"image": PHOTO, "audio": VOICE, "text": TEXT, "table": TABLE}
ODD = {
    "image": [
        PHOTO[:1, :1],
        PHOTO[:2, :37],
        PHOTO[:0],
        PHOTO[:9, :9, 0],
        PHOTO[:9, :9, :1] / 255,
        PHOTO[:9, :9].astype(np.uint16) * 257,
        np.zeros((8, 8), "f"),
        np.ones((8, 8, 3), "f"),
    ],
    "audio": [
        Sound(np.zeros(500, "f"), RATE),
        Sound(np.zeros(0), RATE),
        Sound(np.ones(1), RATE),
        Sound(np.sign(VOICE.waveform[:900]), 44100),
        Sound(VOICE.waveform[:900], 9000),
        Sound(VOICE.waveform[:900], 96000),
    ],
    "text": ["", " ", "a", "...", "ß İ 你好 🙂\u0085x"],
    "table": [TABLE[:0], TABLE[:1], TABLE[[]], TABLE.assign(dose=np.nan)],
}
KINDS_AND_NAMES = [
    (kind, name) for kind, names in PERTURBATORS.items() for name in names if kind != "row"
]


def content(sample):
    if isinstance(sample, pd.DataFrame):
        return sample.to_csv()
    if isinstance(sample, str):
        return sample
    return np.asarray(getattr(sample, "waveform", sample)).tobytes()


def distortion(before, after):
    if isinstance(before, str):
        steps = np.arange(len(after) + 1)
        letters = np.array(list(after))
        edits = steps  # Levenshtein's distance, a row at a time
        for row, letter in enumerate(before, start=1):
            best = np.append(row, np.minimum(edits[1:] + 1, edits[:-1] + (letters != letter)))
            edits = np.minimum.accumulate(best - steps) + steps
        return edits[-1]
    if isinstance(before, pd.DataFrame):
        return (before.astype(str) != after.astype(str)).sum().sum()
    a, b = (np.asarray(getattr(s, "waveform", s), float) for s in (before, after))
    return np.sqrt(np.mean((a - b) ** 2))


def peak(sound):
    hertz, power = signal.periodogram(sound.waveform, sound.rate, "hann")
    return hertz[power.argmax()]


@pytest.mark.parametrize(("kind", "name"), KINDS_AND_NAMES)
def test_seeded_harmless_at_zero_and_true_to_form(kind, name):
    for sample in [USUAL[kind], *ODD[kind]]:
        kept = content(sample)
        assert content(perturb(sample, name, 0)) == kept
        for severity in (1, 5):
            perturbed = perturb(sample, name, severity, 7)
            assert content(perturbed) == content(perturb(sample, name, severity, 7))
            assert type(perturbed) is type(sample) and content(sample) == kept
            if kind == "table":
                assert perturbed.dtypes.equals(sample.dtypes) and perturbed.isna().equals(
                    sample.isna()
                )
                assert not (perturbed["dose"] > sample["dose"].max()).any() if sample.size else True
            elif kind != "text":
                a, b = (getattr(s, "waveform", s) for s in (sample, perturbed))
                assert (a.shape, a.dtype) == (b.shape, b.dtype)
                assert a.dtype.kind == "u" or ((b >= -(kind == "audio")) & (b <= 1)).all()
    assert f"`{name}`" in (ROOT / "docs/reference/edits.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("kind", "name"), [p for p in KINDS_AND_NAMES if p[1] not in ("flip", "pitch")]
)
def test_distortion_grows_with_severity(kind, name):
    sample = USUAL[kind]
    means = [
        np.mean([distortion(sample, perturb(sample, name, severity, seed)) for seed in range(6)])
        for severity in range(6)
    ]
    assert (np.diff(means) > 0).all(), means


def test_noises_have_their_stated_strength():
    grey = np.full((200, 200, 3), 0.5)
    assert perturb(grey, "gaussian_noise", 2).std() == pytest.approx(0.12, rel=0.02)
    assert perturb(grey, "speckle_noise", 2).std() == pytest.approx(0.1, rel=0.02)
    assert perturb(grey, "shot_noise", 1).std() == pytest.approx((0.5 / 60) ** 0.5, rel=0.02)
    assert np.mean(perturb(grey, "impulse_noise", 4) != 0.5) == pytest.approx(0.17, abs=0.005)
    assert np.mean(perturb(grey, "occlusion", 3) == 0) == pytest.approx(0.2, abs=0.02)
    salted = perturb(np.full((200, 200), 99, np.uint8), "salt_and_pepper", 3)
    assert set(salted.flat) == {0, 99, 255}
    assert np.mean(salted != 99) == pytest.approx(0.01, abs=2e-3)


def test_blurs_spread_a_point_by_a_length_that_follows_the_image():
    def variance(side, name, severity):
        point = np.zeros((side, side))
        point[side // 2, side // 2] = 1
        spread = perturb(point, name, severity).sum(axis=0)
        assert spread.sum() == pytest.approx(1, abs=1e-3)
        return spread @ (np.arange(side) - side // 2) ** 2

    assert variance(224, "gaussian_blur", 4) == pytest.approx(16, rel=0.01)
    assert variance(28, "gaussian_blur", 4) == pytest.approx(0.25, rel=0.01)
    assert variance(224, "defocus_blur", 5) == pytest.approx(10**2 / 4, rel=0.02)
    photo = load_sample_image("china.jpg")[:224, :224] / 255
    expected = ndimage.gaussian_filter(photo, (6, 6, 0), mode="nearest")
    assert np.abs(perturb(photo, "gaussian_blur", 5) - expected).max() < 0.005


def test_brightness_adds_to_the_value_of_hsv_and_flips_are_flips():
    pixels = np.vstack([PHOTO[::20, ::20].reshape(-1, 3) / 255, [0, 0, 0]])
    hsv = (colorsys.rgb_to_hsv(*pixel) for pixel in pixels)
    expected = [colorsys.hsv_to_rgb(h, s, min(v + 0.3, 1)) for h, s, v in hsv]
    np.testing.assert_allclose(perturb(pixels[None], "brightness", 3)[0], expected, atol=1e-6)
    for severity, flipped in ((1, PHOTO[:, ::-1]), (3, PHOTO[::-1]), (5, PHOTO[::-1, ::-1])):
        np.testing.assert_array_equal(perturb(PHOTO, "flip", severity), flipped)


def test_pitch_moves_by_its_semitones_and_keeps_the_level():
    tone = Sound(0.3 * np.sin(2 * np.pi * 440 * TIME), RATE)
    directions = set()
    for seed in range(4):
        for severity, semitones in enumerate((1, 4, 8, 10, 12), start=1):
            moved = perturb(tone, "pitch", severity, seed)
            assert abs(12 * np.log2(peak(moved) / 440)) == pytest.approx(semitones, abs=0.1)
            assert moved.waveform.std() == pytest.approx(tone.waveform.std(), rel=0.1)
            directions.add(peak(moved) > 440)
    assert directions == {True, False}


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
def test_mp3_comes_back_in_time(rate):
    waveform = signal.lfilter([0.02], [1, -0.95], np.random.default_rng(0).normal(size=rate // 2))
    for severity in range(1, 6):
        perturbed = perturb(Sound(waveform, rate), "mp3", severity).waveform
        assert signal.correlate(perturbed, waveform).argmax() == len(waveform) - 1


def test_echo_clipping_volume_and_noise():
    click = np.zeros(RATE)
    click[[100, RATE - 100]] = 0.5
    heard = perturb(Sound(click, RATE), "echo", 3).waveform
    assert dict(zip(np.flatnonzero(heard), heard[heard != 0], strict=True)) == {
        100: 0.5,
        2500: 0.25,
        RATE - 100: 0.5,
    }
    level = VOICE.waveform.std()
    assert np.mean(perturb(VOICE, "clipping", 3).waveform != VOICE.waveform) == pytest.approx(
        0.2, abs=0.01
    )
    assert abs(20 * np.log10(perturb(VOICE, "volume", 3).waveform.std() / level)) == pytest.approx(
        10
    )
    assert distortion(VOICE, perturb(VOICE, "white_noise", 3)) == pytest.approx(
        0.2 * level, rel=0.03
    )
    assert distortion(VOICE, perturb(VOICE, "background_noise", 5)) == pytest.approx(
        level, rel=0.01
    )


def test_recordings_are_used_at_the_sounds_rate():
    hum = [Sound(np.sin(2 * np.pi * 3000 * np.arange(4410) / 44100), 44100)]
    for function in (sounds.background_noise, sounds.short_noises):
        mixed = function(VOICE, 3, np.random.default_rng(0), hum)
        assert peak(Sound(mixed.waveform - VOICE.waveform, RATE)) == pytest.approx(3000, abs=15)
    late_click = [Sound(np.eye(50)[30], RATE)]
    dry = sounds.impulse_response(VOICE, 5, np.random.default_rng(0), late_click)
    np.testing.assert_allclose(dry.waveform, VOICE.waveform, atol=1e-6)


@pytest.mark.parametrize("name", PERTURBATORS["text"])
def test_text_keeps_its_spacing(name):
    for seed in range(20):
        perturbed = perturb(TEXT, name, 4, seed)
        spaces = r"[\t\n]" if "removal" in name else r"\s+"
        assert re.findall(spaces, perturbed) == re.findall(spaces, TEXT) and "   " not in perturbed


def test_a_fifth_of_the_words_is_touched_and_negations_stay():
    words = [f"w{chr(97 + i % 26)}rd" for i in range(3000)]
    for name in ("typos", "punctuation"):
        perturbed = perturb(" ".join(words), name, 3).split()
        assert np.mean(np.array(perturbed) != words) == pytest.approx(0.2, abs=0.025)
    left = perturb(" ".join(words), "word_removal", 3).split(" ")
    assert len(left) == pytest.approx(2400, abs=75) and all(left)
    kept = perturb("it is not the end " * 50, "stop_word_removal", 5).split()
    assert kept.count("not") == kept.count("end") == 50 > kept.count("the")
    assert {perturb("bad", "word_removal", 5, seed) for seed in range(20)} == {"bad"}


def test_a_table_keeps_its_columns_distributions_and_loses_their_link():
    x = np.random.default_rng(0).gamma(2, size=4000)
    perturbed = perturb(pd.DataFrame({"x": x, "y": x, "big": x > 3}), "resample_columns", 5)
    np.testing.assert_allclose(
        perturbed["x"].quantile([0.1, 0.5, 0.9]), np.quantile(x, [0.1, 0.5, 0.9]), rtol=0.08
    )
    assert perturbed["big"].mean() == pytest.approx(np.mean(x > 3), abs=0.02)
    assert abs(perturbed["x"].corr(perturbed["y"])) < 0.05


def test_chains_probabilities_and_users_functions():
    chained = perturb(PHOTO, ["rotation", "shot_noise"], [2, 4], 5)
    np.testing.assert_array_equal(
        chained, perturb(perturb(PHOTO, "rotation", 2, 5), "shot_noise", 4, 5)
    )
    flips = [perturb(np.eye(2), "flip", 1, seed, probability=0.3)[0, 1] for seed in range(1000)]
    assert np.mean(flips) == pytest.approx(0.3, abs=0.045)

    def darken(image, severity, rng):
        image -= severity / 5  # in place, and below 0
        return image

    assert not perturb(PHOTO, darken, 5).any() and PHOTO.any()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((PHOTO, "gausian_noise", 1), "Did you mean 'gaussian_noise'"),
        ((TEXT, "jpeg", 1), "no text perturbator"),
        ((PHOTO, "jpeg", 6), "Give 0 to 5"),
        ((PHOTO * 1.0, "jpeg", 1), "from 0 to 1"),
        ((PHOTO.transpose(2, 0, 1), "jpeg", 1), "last axis"),
        ((VOICE.waveform, "jpeg", 1), "Wrap a waveform"),
        ((PHOTO, lambda image, *_: image[1:], 1), "turned the shape"),
        ((PHOTO, lambda image, *_: PHOTO, 1), "finite floats"),
        ((TEXT, lambda *_: None, 1), "returned NoneType"),
        ((TEXT, lambda *_: 1 / 0, 2), "severity 2: ZeroDivisionError"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(FaultlineError, match=message):
        perturb(*arguments)
