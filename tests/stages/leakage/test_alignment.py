"""Moved, cropped and mirrored copies, among real digits and crops of a photo."""

import numpy as np
import pytest
import scipy
from PIL import Image
from sklearn.datasets import load_sample_image

import faultline
from builders import save_model, write_table
from faultline.stages.leakage.alignment import altered_copies, thumbnail


def crop(image):
    side = len(image)
    part = Image.fromarray(image[side // 12 :, : -side // 12 + 1, 0])
    return np.asarray(part.resize((side, side), Image.Resampling.BILINEAR))[..., None]


ALTERATIONS = {
    "moved": lambda image: scipy.ndimage.shift(image, (2, -2, 0), order=0),
    "mirrored": lambda image: image[:, ::-1],
    "cropped": crop,
}


def copies(new, old):
    thumbnails = (np.array([thumbnail(image) for image in images]) for images in (new, old))
    return {copy.position: copy.other_position for copy in altered_copies(*thumbnails)}


def tiles():
    """Parts of a photo that do not overlap, in grey."""
    grey = load_sample_image("china.jpg").mean(axis=2, keepdims=True).astype("f")
    return [grey[y : y + 64, x : x + 64] for y in range(170, 360, 64) for x in range(0, 576, 64)]


@pytest.mark.parametrize("name", ALTERATIONS)
def test_altered_tiles_are_matched_with_their_originals_either_way_round(name):
    old, unseen = tiles()[:20], tiles()[20:]
    altered = [ALTERATIONS[name](image) for image in old]
    for found in (copies(altered + unseen, old), copies(old + unseen, altered)):
        assert len(found) >= 17
        assert all(position == original for position, original in found.items())


def test_digits_that_only_look_alike_are_no_copies(mnist):
    ones = mnist[0][mnist[1] == 1][..., None].astype("f")
    assert copies(ones[:150], ones[150:]) == {}


def test_shots_from_one_fixed_camera_are_no_copies():
    rng = np.random.default_rng(0)
    shots = [tiles()[0] + rng.normal(0, 2, (64, 64, 1)).astype("f") for _ in range(30)]
    assert copies(shots[:10], shots[10:]) == {}


def test_blank_images_and_a_single_one_are_borne():
    assert copies([np.zeros((8, 8, 1), "f")] * 2, [np.ones((8, 8, 1), "f")]) == {}


def test_an_audit_finds_moved_training_images_and_a_class_that_training_lacks(mnist, here):
    images, digits = mnist
    is_training = (np.arange(len(digits)) < 400) & ((digits % 2 == 0) | (digits == 1))
    training = np.flatnonzero(is_training & ((digits != 1) | (np.arange(len(digits)) < 100)))
    moved = [ALTERATIONS["moved"](images[i][..., None])[..., 0] for i in training[:30]]
    sets = {
        "train": (images[training], digits[training]),
        "test": ([*moved, *images[400:520]], [*digits[training[:30]], *digits[400:520]]),
    }
    for name, (pixels, labels) in sets.items():
        rows = [["path", "label"]]
        for index, (image, digit) in enumerate(zip(pixels, labels, strict=True)):
            Image.fromarray(image).save(f"{name}{index}.png")
            rows.append([f"{name}{index}.png", "odd" if digit % 2 else "even"])
        write_table(f"{name}.csv", rows)
    # It calls an image odd if it has little ink, as a one has.
    weights = {"w": -np.ones((784, 1), "f"), "b": np.array([70], "f")}
    nodes = [("Flatten", "pixels", "flat"), ("Gemm", "flat w b", "logit")]
    save_model(
        "m.onnx", nodes, {"pixels": ("f", ["n", 1, 28, 28])}, {"logit": ("f", ["n", 1])}, weights
    )
    config = {
        "models": {"m": {"path": "m.onnx", "classes": ["even", "odd"]}},
        "datasets": {
            name: {"table": f"{name}.csv", "columns": {"label": "label"}} for name in sets
        },
        "audits": {"a": {"model": "m", "reference": "test", "training": "train"}},
    }
    by_kind = {finding.kind: finding for finding in faultline.audit(config).findings}
    assert by_kind["leakage"].severity == "high"
    assert "30 with a moved, cropped, mirrored or recoloured copy" in by_kind["leakage"].summary
    assert (by_kind["underrepresented"].severity, by_kind["underrepresented"].subject) == (
        "high",
        "odd",
    )
