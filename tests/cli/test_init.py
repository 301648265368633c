"""`faultline init` writes a config that is right with no edit, or asks once."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from tokenizers import Tokenizer, models, pre_tokenizers

from builders import save_model, write_table
from faultline.cli.main import main
from stripes import SIGMOID, initialised, picture, scored, stripe_model, tally, weights

pytestmark = pytest.mark.usefixtures("here")
MODEL = ("--model", "model.onnx")
FINDINGS = ["Edema", "Mass", "Hernia"]


def reference(config):
    return config["datasets"]["reference"]


def test_chexpert():
    stripe_model(3, SIGMOID)
    rows = []
    for n in range(48):
        cells = [["1.0", "0.0", "", "-1.0"][n // step % 4] for step in (1, 3, 5)]
        path = f"Set/train/patient{n // 2:05}/study{n % 2}/view.jpg"
        picture(path, [k for k, cell in enumerate(cells) if cell == "1.0"], quality=100)
        rows.append([path, "FM"[n // 2 % 2], 20 + n, "1.0" * (n % 7 == 0), *cells])
    write_table("Set/train.csv", [["Path", "Sex", "Age", "No Finding", *FINDINGS], *rows])
    config = initialised(*MODEL, "--table", "Set/train.csv", "--classes", *FINDINGS)
    assert [audit["target"] for audit in config["audits"].values()] == FINDINGS
    samples, *_, outcomes = scored(config)
    assert len(set(samples.ids)) == 24 and list(samples.subgroups) == ["Sex", "Age"]
    assert (outcomes.labelled.sum(), outcomes.right.sum()) == (36, 36)
    stripe_model(1)
    assert tally(initialised(*MODEL, "--table", "Set/train.csv", "--label", "edema")) == (36, 36)


def test_a_column_of_yes_and_no_is_never_taken_for_positions(capsys):
    rows = [[picture(f"{n}.png", [0] if n % 2 else [1]), n % 2, n % 3 == 0] for n in range(12)]
    write_table("t.csv", [["path", "Edema", "Device"], *rows])
    flags = [*MODEL, "--table", "t.csv", "--label", "Edema"]
    stripe_model(3)
    assert main(["init", *flags]) == 1 and "says yes or no" in capsys.readouterr().err
    assert tally(initialised(*flags, "--classes", *FINDINGS)) == (12, 12)
    stripe_model(2)
    assert tally(initialised(*flags, "--classes", "Edema", "Normal")) == (12, 12)


def test_nih_with_a_model_that_gives_logits():
    stripe_model(3)
    rows = []
    for n in range(32):
        picture(f"images_00{n % 3}/images/{n}_0.png", lit := np.flatnonzero([n & 1, n & 2, n & 4]))
        rows.append(
            [
                f"{n}_0.png",
                "|".join(np.take(FINDINGS, lit)) or "No Finding",
                n // 2,
                f"{n + 20:03}Y",
            ]
        )
    write_table(
        "entry.csv", [["Image Index", "Finding Labels", "Patient ID", "Patient Age"], *rows]
    )
    config = initialised(*MODEL, "--table", "entry.csv", "--classes", *FINDINGS)
    assert tally(config) == (32, 32) and len(config["audits"]) == 1
    assert (
        reference(config)["columns"]["id"] == "Patient ID"
        and "Patient Age" in reference(config)["bins"]
    )


def test_ham10000_and_aptos():
    stripe_model(3)
    rows = [[n, f"L{n // 2}", f"ISIC_{n}", "abc"[n % 3], "histo"] for n in range(24)]
    write_table("meta.csv", [["id", "lesion_id", "image_id", "dx", "dx_type"], *rows])
    for folder in ("part_{}", "one"):
        for n in range(24):
            picture(f"{folder.format(n % 2)}/ISIC_{n}.jpg", n % 3)
        keys = ["--set", "root=one"] * (folder == "one")
        config = initialised(*MODEL, "--table", "meta.csv", *keys)
        assert tally(config) == (24, 24) and reference(config)["columns"]["id"] == "lesion_id"
    assert reference(config)["suffix"] == ".jpg"


@pytest.mark.parametrize("flags", [[], ["--label", "b"], ["--classes", "a", "b", "c"]])
def test_a_column_for_each_class(flags):
    stripe_model(3)
    rows = [[picture(f"{n}.png", n % 3), *np.eye(3, dtype=int)[n % 3]] for n in range(12)]
    write_table("t.csv", [["filename", " a", " b", " c"], *rows])
    assert tally(initialised(*MODEL, "--table", "t.csv", *flags)) == (12, 12)


def test_labels_from_one_and_a_row_for_each_box():
    stripe_model(3)
    rows = [[picture(f"{n % 9}.png", n % 3), n % 3 + 1, n] for n in range(20)]
    write_table("t.csv", [["path", "label", "x"], *rows])
    assert tally(initialised(*MODEL, "--table", "t.csv", "--classes", "a", "b", "c")) == (9, 9)


def test_splits_synsets_and_free_axes():
    nodes = [("Conv", "x k", "grey"), ("Flatten", "grey", "flat"), ("Gemm", "flat w b", "y")]
    ports = {"x": ("f", [*"nchw"])}, {"y": ("f", ["n", 3])}
    save_model("model.onnx", nodes, *ports, weights(3) | {"k": np.full((1, 3, 1, 1), 1 / 3, "f")})
    for n in range(18):
        picture(f"d/{('train', 'val', 'test')[n // 6]}/n0000000{n % 2}/{n}.png", n % 2)
    Path("index.json").write_text(json.dumps({k: [f"n0000000{k}", f"beast_{k}"] for k in range(3)}))
    assert tally(initialised(*MODEL, "--table", "d", "--classes", "index.json")) == (12, 12)


@pytest.mark.parametrize(("bias", "kept"), [(-6, True), (-1500, False)])
def test_a_scale_replaces_the_default_only_where_it_is_clearly_better(bias, kept):
    stripe_model(1, more={"b": np.float32([bias])})
    for n in range(40):
        picture(f"d/{n % 2}/{n}.png", [0] * (n % 2))
    config = initialised(*MODEL, "--table", "d")
    assert tally(config) == (40, 40)
    form = scored(config)[1].input
    assert ((form.divide_by, form.mean, form.std) == (255, [0], [1])) == kept


def save_words(tokenizer_too):
    tokenizer = Tokenizer(models.WordLevel({"?": 0, "good": 1, "bad": 2}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    if tokenizer_too:
        tokenizer.save("tokenizer.json")
        Path("tokenizer_config.json").write_text('{"model_max_length": 64}')
        Path("config.json").write_text('{"id2label": {"0": "NEGATIVE", "1": "POSITIVE"}}')
    nodes = [
        ("Gather", "w input_ids", "each"),
        ("ReduceMax", "each", "y", {"axes": [1], "keepdims": 0}),
    ]
    ports = {"input_ids": ("i8", ["n", "t"])}, {"y": ("f", ["n", 2])}
    save_model("model.onnx", nodes, *ports, {"w": np.float32([[0, 0], [0, 3], [3, 0]])})


def test_texts():
    save_words(True)
    rows = [[f'"it" was {("bad", "good")[n % 2]} on day {n}', n % 2] for n in range(20)]
    Path("dev.tsv").write_text("words\tlabel\n" + "".join(f"{a}\t{b}\n" for a, b in rows))
    config = initialised("--model", ".", "--table", "dev.tsv", "--candidate", "dev.tsv")
    assert tally(config) == (20, 20) and scored(config)[1].input.max_tokens == 64


def test_all_questions_come_at_once(capsys):
    save_words(False)
    write_table(
        "t.csv", [["a", "b", "c", "d"], *(["x y z", "x y z w", n % 2, n % 2] for n in range(9))]
    )
    assert main(["init", *MODEL, "--table", "t.csv"]) == 1
    said = capsys.readouterr().err
    assert all(flag in said for flag in ("text.tokenizer=", "columns.text=", "--label"))
    assert not Path("faultline.yaml").exists()


@pytest.mark.parametrize("files_rate", [16_000, 48_000])
def test_sounds_and_their_rate(files_rate):
    time = np.arange(800) / 16_000
    waves = np.column_stack([np.sin(2 * np.pi * pitch * time) for pitch in (1200, 400)])
    ports = {"x": ("f", ["n", 800])}, {"y": ("f", ["n", 2])}
    save_model("model.onnx", [("MatMul", "x w", "y")], *ports, {"w": waves.astype("f")})
    for n in range(24):
        (path := Path(f"d/{('high', 'low')[n % 2]}/{n}.wav")).parent.mkdir(
            parents=True, exist_ok=True
        )
        tone = np.sin(2 * np.pi * (1200, 400)[n % 2] * np.arange(files_rate // 10) / files_rate)
        soundfile.write(path, 0.5 * tone, files_rate)
    config = initialised(*MODEL, "--table", "d")
    assert config["models"]["model"]["audio"]["rate"] == "16000" and tally(config) == (24, 24)


RNG = np.random.default_rng(0)
CHANCES, TRUTH = RNG.dirichlet([1, 1, 1], 60), RNG.integers(3, size=60)
PETS, SICK = np.array(["cat", "dog", "fox"]), RNG.random(60)
STATE = np.where(RNG.random(60) < SICK, "ill", "well")
SAID = np.where(SICK > 0.5, "ill", "well")


@pytest.mark.parametrize(
    ("columns", "predictions", "classes"),
    [
        (
            {"label": PETS[TRUTH]} | {f"prob_{PETS[k]}": CHANCES[:, k] for k in (2, 0, 1)},
            {"scores": ["prob_cat", "prob_dog", "prob_fox"]},
            list(PETS),
        ),
        ({"y_true": (STATE == "ill") * 1, "score": SICK}, {"scores": ["score"]}, ["0", "1"]),
        ({"label": STATE, "p_ill": SICK}, {"scores": ["p_ill"]}, ["well", "ill"]),
        ({"label": STATE, "probability": SICK}, {"scores": ["probability"]}, ["well", "ill"]),
        (
            {"label": STATE, "prediction": SAID, "confidence": np.maximum(SICK, 1 - SICK)},
            {"label": "prediction", "confidence": "confidence"},
            ["ill", "well"],
        ),
    ],
)
def test_logged_predictions(columns, predictions, classes):
    pd.DataFrame(columns | {"age": range(20, 80)}).to_csv("log.csv")
    config = initialised("--table", "log.csv")
    assert config["models"]["log"] == {"predictions": predictions, "classes": classes}
    assert reference(config)["columns"]["features"] == ["age"]
