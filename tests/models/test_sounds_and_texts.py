"""Sounds and texts as a model's input."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from scipy import signal
from tokenizers import Tokenizer, models, pre_tokenizers

import faultline
from builders import call, save_model, snakemake, write_config, write_table
from faultline import FaultlineError
from faultline.config.inputs import Audio, Tokens
from faultline.config.models import Wiring
from faultline.data.samples import Samples
from faultline.data.sounds import Sound, log_mel, mel_filters, read_sound
from faultline.models.audio_input import infer_audio_input
from faultline.models.describe import describe
from faultline.models.inference import extract
from faultline.models.port import Port
from faultline.runner.config.loading import parse_config
from faultline.runner.preflight import make_plan
from firefox import FIREFOX, firefox
from following import replayed


def tone(hertz, rate, seconds=0.25):
    return 0.4 * np.sin(2 * np.pi * hertz * np.arange(int(rate * seconds)) / rate)


@pytest.mark.parametrize("suffix", ["wav", "flac", "ogg", "mp3"])
@pytest.mark.parametrize("rate", [8000, 44100])
def test_any_format_rate_and_channel_count_gives_one_waveform(tmp_path, suffix, rate):
    stereo = np.outer(tone(440, rate), [1.5, 0.5])
    path = tmp_path / f"a.{suffix}"
    soundfile.write(path, stereo, rate)
    sound = read_sound(path, 16000)
    assert sound.rate == 16000 and sound.waveform.dtype == np.float32
    assert np.abs(sound.waveform - tone(440, 16000))[400:-400].max() < 0.04
    assert len(read_sound(path, 16000, 0.1).waveform) == 1600


def test_log_mel_against_scipys_spectrogram_and_the_mel_scale():
    waveform = np.random.default_rng(0).normal(size=4000)
    transform = signal.ShortTimeFFT(signal.get_window("hann", 400), 160, 16000)
    power = transform.spectrogram(waveform, p0=0, p1=26)
    np.testing.assert_allclose(
        log_mel(waveform[None], np.eye(201), 400, 160, 1e-6)[0], np.log(power + 1e-6)
    )
    hertz = np.fft.rfftfreq(16000, 1 / 16000)
    centres = 2595 * np.log10(1 + hertz[mel_filters(16000, 16000, 9, "htk").argmax(axis=1)] / 700)
    np.testing.assert_allclose(centres, np.arange(1, 10) * 284.0, atol=1)
    np.testing.assert_allclose(mel_filters(16000, 16000, 9, "slaney").sum(axis=1), 1, rtol=1e-4)


LENGTH_OF_A_SOUND = """new Promise((done, failed) => {
    const sound = document.querySelector("#view audio");
    const handlers = { onloadeddata: () => done(sound.duration), onerror: failed };
    Object.assign(sound, { preload: "auto", ...handlers }).load();
})"""
MEL = {"mels": 20, "hop": 100}


@pytest.mark.parametrize(
    ("shape", "keys", "expected"),
    [
        ((None, 800), {}, (800,)),
        ((None, 1, None), {"seconds": 0.5}, (1, 4000)),
        ((None, None), {}, (2000,)),
        ((None, 1, 20, 31), {"log_mel": MEL}, (1, 20, 31)),
        ((1, None, 20, 1), {"log_mel": MEL, "seconds": 1}, (81, 20, 1)),
        ((None, 20, 20), {"log_mel": MEL | {"time_first": True}}, (20, 20)),
        ((None, 20, 20), {"log_mel": MEL}, "time_first"),
        ((None, 40, 31), {"log_mel": MEL}, "no place for 20 mels"),
        ((None, 20, 31), {}, "Set `audio.log_mel`"),
        ((None, 800), {"seconds": 1}, "`audio.seconds` gives 8000"),
    ],
)
def test_the_graph_settles_a_sounds_shape_or_names_the_key(shape, keys, expected):
    arguments = [Port("x", "float32", shape)], Audio(rate=8000, **keys)
    if isinstance(expected, str):
        with pytest.raises(FaultlineError, match=expected):
            infer_audio_input(*arguments)
        return
    feed = infer_audio_input(*arguments).feed([Sound(tone(3000, 8000), 8000)])["x"]
    assert feed.shape == (1, *expected)
    if keys.get("log_mel"):  # the tone lies in one band, all the time
        bands = feed.squeeze().T if expected[-1] in (1, 20) else feed.squeeze()
        assert set(bands[:, 2:18].argmax(axis=0)) == {17}


WORDS = ["[UNK]", "[PAD]", "good", "fine", "bad", "poor", "it", "is"]
VECTORS = np.random.default_rng(0).normal(size=(8, 6)).astype("f")


def save_text_model(folder, mask=True):
    tokenizer = Tokenizer(models.WordLevel({word: i for i, word in enumerate(WORDS)}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    names = ["input_ids", "attention_mask"] if mask else ["input_ids"]
    inputs = dict.fromkeys(names, ("i8", ["n", "t"]))
    nodes = [("Gather", "vectors input_ids", "tokens")]
    save_model(
        folder / "words.onnx", nodes, inputs, {"tokens": ("f", ["n", "t", 6])}, {"vectors": VECTORS}
    )


@pytest.mark.parametrize("mask", [True, False])
def test_padding_never_reaches_an_embedding(tmp_path, mask):
    save_text_model(tmp_path, mask)
    wiring = Wiring(text=Tokens(tokenizer=str(tmp_path / "tokenizer.json"), max_tokens=4))
    spec = describe(
        tmp_path / "words.onnx", wiring.model_copy(update={"output": "tokens"}), backbone=True
    )
    texts = Samples("t", [2, 3], ["good", "it is odd bad bad bad"], text=True)
    embeddings = np.vstack([vectors for _, vectors in extract(spec, texts, 1)])
    np.testing.assert_allclose(
        embeddings, [VECTORS[2], VECTORS[[6, 7, 0, 4]].mean(axis=0)], atol=1e-6
    )


def config_of(model, columns, **robustness):
    data = {"table": "t.csv", "columns": columns | {"label": "label"}}
    stage = {"severities": [5], "search": {"samples": 2, "budget": 5}, **robustness}
    return {
        "models": {"m": {"classes": ["low", "high"], **model}},
        "datasets": {"fit": data | {"part": [0, 0.4]}, "old": data | {"part": [0.4, 1]}},
        "audits": {
            "a": {
                "model": "m",
                "reference": "old",
                "candidates": ["fit"],
                "shift": {"tests": ["subsample"]},
                "robustness": stage,
            }
        },
    }


OCTAVE = """
from faultline.robustness import Sound

def octave(sound, severity, rng):
    return Sound(sound.waveform.take(range(0, 2 * len(sound.waveform), 2), mode="wrap"), sound.rate)
"""


def test_sounds_from_end_to_end(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [["path", "label"]]
    for i in range(80):
        rate = (8000, 22050)[i // 2 % 2]
        soundfile.write(f"{i}.wav", tone((500, 1000)[i % 2] + i, rate), rate)
        rows.append([f"{i}.wav", ("low", "high")[i % 2]])
    write_table("t.csv", rows)
    model = {"train": {"dataset": "fit"}, "audio": {"rate": 8000, "seconds": 0.2, "log_mel": MEL}}
    Path("own.py").write_text(OCTAVE)
    octave = {"octave": {"function": "own.py:octave"}}
    config = config_of(
        model, {}, perturbations=["pitch", "octave"], custom=octave, severities=[2, 5]
    )
    snakemake(config)
    accuracy = pd.read_csv("results/a/robustness/summary.csv")["accuracy"]
    assert accuracy[0] == 1 and accuracy[2] < 0.8  # an octave turns one class into the other
    assert "<audio controls" in Path("results/a/report.html").read_text("utf-8")
    if FIREFOX:
        with firefox() as tab:
            tab.open("results/a/report.html", "view=images")
            assert tab.run(LENGTH_OF_A_SOUND) == pytest.approx(0.2, abs=0.01)

    fragile = [each for each in faultline.load("results/a").findings if each.kind == "fragile"]
    (replay,) = replayed(config, "a", fragile).itertuples()
    assert replay.n > 0 == replay.passed

    Path("5.wav").write_bytes(Path("5.wav").read_bytes()[:20])
    failed = call("faultline", "check", write_config(config), check=False).stderr
    assert "t.csv, row 7: 5.wav: it cannot be read as sound" in failed


@pytest.mark.usefixtures("here")
def test_a_missing_extra_is_refused_before_any_job(monkeypatch):
    soundfile.write("a.wav", tone(500, 8000), 8000)
    write_table("t.csv", [["path", "label"], ["a.wav", "low"], ["a.wav", "high"]])
    config = config_of({"train": {"dataset": "fit"}, "audio": {"rate": 8000, "seconds": 1}}, {})
    monkeypatch.setitem(sys.modules, "soundfile", None)
    with pytest.raises(FaultlineError, match=r"soundfile is not installed.*\[audio\]"):
        make_plan(config, [], check=True, runs_jobs_here=True)


def test_texts_from_end_to_end(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_text_model(tmp_path)
    rows = [
        [f"<b>{i}</b> it is {WORDS[2 + i % 4]}", ("high", "low")[i % 4 // 2]] for i in range(80)
    ]
    write_table("t.csv", [["review", "label"], *rows])
    model = {
        "train": {"dataset": "fit", "backbone": "words.onnx"},
        "text": {"tokenizer": "tokenizer.json"},
    }
    config = config_of(model, {"text": "review"}, perturbations=["word_swap", "typos"])
    snakemake(config)
    accuracy = pd.read_csv("results/a/robustness/summary.csv")["accuracy"]
    assert accuracy[0] == accuracy[1] == 1 > accuracy[2]  # a bag of words has no order
    report = Path("results/a/report.html").read_text("utf-8")
    assert "&lt;b&gt;" in report and "<b>" not in report

    write_table("t.csv", [["review", "label"], *rows[:3], [" ", "low"], *rows[3:]])
    assert "t.csv, row 5: no text: the cell is blank" in snakemake(config, check=False).stderr


@pytest.mark.parametrize(
    ("model", "columns", "stage", "message"),
    [
        ({"audio": {"rate": 8000}}, {}, {"regions": {}}, "regions: needs a model of images"),
        ({"text": {"tokenizer": "t"}}, {}, {}, "Set datasets.old.columns.text"),
        ({}, {"text": "t"}, {}, "Set models.m.text.tokenizer"),
        ({}, {}, {"robustness": {"perturbations": ["echo"]}}, "no image perturbator 'echo'"),
        ({}, {}, {"robustness": {"custom": {"jpeg": {"chain": "gamma"}}}}, "name is taken"),
        ({}, {}, {"robustness": {"custom": {"a": {"chain": "a"}}}}, "a.chain: there is no"),
        ({"audio": {"rate": 8000}, "preprocess": {"size": 9}}, {}, {}, "is for images"),
    ],
)
def test_a_config_that_mixes_kinds_is_refused(model, columns, stage, message):
    config = config_of({"path": "m.onnx", **model}, columns)
    config["audits"]["a"] |= stage
    with pytest.raises(FaultlineError, match=message):
        parse_config(config)
