"""Saliency on models whose evidence is known, and what needs no people."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from builders import rules_to_run, save_model, snakemake, write_table
from faultline import FaultlineError
from faultline.auditing.marked_regions import marked_region
from faultline.config.models import Wiring
from faultline.data.samples import Samples
from faultline.models.decision import Decision
from faultline.models.describe import describe
from faultline.stages.mechanisms.config import SaliencySettings
from faultline.stages.mechanisms.images import image_key, select_images
from faultline.stages.mechanisms.proposals import factorise_patches, salient_patches
from faultline.stages.mechanisms.saliency import Explainer, shares_outside

RNG = np.random.default_rng(0)
TWO, BLACK = Decision(["a", "b"]), np.zeros(1)
IMAGE = RNG.uniform(128, 255, (28, 28, 1)).astype("f")


def linear(path, weights, bias=0.0):
    nodes = [("Flatten", "x", "f"), ("Gemm", "f w b", "l"), ("Sigmoid", "l", "y")]
    stored = {"w": weights.reshape(-1, 1).astype("f"), "b": np.array([bias], "f")}
    return describe(
        save_model(path, nodes, {"x": ("f", ["n", 1, 28, 28])}, {"y": ("f", ["n", 1])}, stored),
        Wiring(),
    )


@pytest.mark.parametrize("method", ["auto", "rise"])
def test_the_map_finds_the_only_pixels_that_count_and_beats_a_random_one(tmp_path, method):
    weights = np.zeros((28, 28))
    weights[4:8, 18:22] = 1
    explainer = Explainer(linear(tmp_path / "m.onnx", weights, -6), TWO, method, BLACK)
    result = [explainer.explain(IMAGE, 1, seed) for seed in range(4)]
    assert explainer.method == method.replace("auto", "occlusion")
    assert all(
        weights.flat[saliency.heat.argmax()] and saliency.heat[14:].max() < 0.3
        for saliency in result
    )
    assert (
        max(saliency.deletion for saliency in result)
        < 0.1
        < np.mean([saliency.random_deletion for saliency in result])
    )


def test_occlusion_has_its_closed_form_even_where_the_sigmoid_saturates(tmp_path):
    weights = RNG.random((28, 28)) * (np.arange(28) < 14)
    result = Explainer(linear(tmp_path / "m.onnx", weights), TWO, "occlusion", BLACK).explain(
        IMAGE, 1, 0
    )
    parts = weights * IMAGE[..., 0] / 255

    def expected(y, x):
        return np.mean([parts[a : a + 4, b : b + 4].sum() for a in (y - 2, y) for b in (x - 2, x)])

    assert result.heat[6, 4] / result.heat[20, 12] == pytest.approx(
        expected(6, 4) / expected(20, 12), rel=1e-3
    )


def test_a_model_that_ignores_the_image_has_flat_maps_and_no_cam(tmp_path):
    spec = linear(tmp_path / "m.onnx", np.zeros(784), 3)
    assert Explainer(spec, TWO, "auto", BLACK).explain(IMAGE, 1, 0).flat
    with pytest.raises(FaultlineError, match="global pooling"):
        Explainer(spec, TWO, "cam", BLACK)


HEAD = np.array([[0, 4, 0], [0, 0, 4], [4, 0, 0], [0, 0, 0]], "f")  # channel by class
POOL = [("GlobalAveragePool", "maps", "p"), ("Flatten", "p", "f")]
HEADS = {
    "gemm": [*POOL, ("Gemm", "f wt b", "l", {"transB": 1})],
    "matmul": [
        ("ReduceMean", "maps", "f", {"axes": [2, 3], "keepdims": 0}),
        ("MatMul", "f w", "m"),
        ("Add", "m b", "l"),
    ],
    "class maps": [
        ("Conv", "maps wc", "c"),
        ("GlobalAveragePool", "c", "p"),
        ("Flatten", "p", "l"),
    ],
    "scaled": [*POOL, ("Gemm", "f w b", "l", {"alpha": 3.0})],
    "two layers": [*POOL, ("Relu", "f", "r"), ("Gemm", "r w b", "l")],
}


def pooling(path, head):
    """Its feature maps are the red, green and blue of each 4 × 4 cell, and a dead saliency."""
    kernel = np.eye(4, 3)[:, :, None, None] * np.full((4, 4), 1 / 16)
    stored = {
        "k": kernel.astype("f"),
        "w": HEAD,
        "wt": HEAD.T,
        "wc": HEAD.T[:, :, None, None],
        "b": np.array([0.1, 0, 0], "f"),
    }
    nodes = [
        ("Conv", "x k", "c0", {"strides": [4, 4]}),
        ("Relu", "c0", "maps"),
        *HEADS[head],
        ("Softmax", "l", "y"),
    ]
    return describe(
        save_model(path, nodes, {"x": ("f", ["n", 3, 28, 28])}, {"y": ("f", ["n", 3])}, stored),
        Wiring(),
    )


@pytest.mark.parametrize("head", HEADS)
def test_cam_is_chosen_only_where_its_mean_gives_the_logit(tmp_path, head):
    explainer = Explainer(pooling(tmp_path / "m.onnx", head), Decision(list("abc")), "auto", BLACK)
    assert (explainer.method == "cam") == (head not in ("scaled", "two layers"))
    image = np.zeros((28, 28, 3), "f")
    image[:8, 20:, 0], image[20:, :8, 1] = 255, 100
    heat = explainer.explain(image, 1, 0).heat
    assert heat[:6, 22:].min() > 0.9 and not heat[14:].any()


def test_proposals_recover_planted_colours(tmp_path):
    pictures, maps, colours = (
        np.zeros((30, 28, 28, 3), np.uint8),
        np.zeros((30, 28, 28)),
        np.arange(30) % 3,
    )
    corners = 4 * RNG.integers(7, size=(30, 2))
    for picture, heat, colour, (y, x) in zip(pictures, maps, colours, corners, strict=True):
        picture[y : y + 4, x : x + 4, colour], heat[y : y + 4, x : x + 4] = RNG.integers(99, 255), 1
    present, patches = factorise_patches(
        salient_patches(pooling(tmp_path / "m.onnx", "gemm"), pictures, maps, 1), 30, 3
    )
    assert sorted(tuple(colours[shown]) for shown in present.T) == [(c,) * 10 for c in range(3)]
    for _, image, y, x in patches:
        assert (28 * y, 28 * x) == pytest.approx(corners[image] + 2)


def test_masks_and_boxes_follow_the_image_to_the_models_size(tmp_path):
    image_input = linear(tmp_path / "m.onnx", np.ones(784)).input
    Image.new("L", (280, 140)).save(image := tmp_path / "i.png")
    Image.fromarray(np.tile(np.arange(140) < 35, (70, 1)).astype(np.uint8)).save(
        mask := tmp_path / "k.png"
    )
    boxes = [None, (0, 0, 70, 140), None, (0.1, 0.1, 0.5, 0.5), (300, 0, 9, 9), None]
    masks = [str(mask), "", "", "", "", str(tmp_path / "gone.png")]
    samples = Samples("t", list(range(2, 8)), [str(image)] * 6, masks=masks, boxes=boxes)
    heat = np.zeros((28, 28))
    heat[:, 2], heat[:, 20] = 3, 1
    for index in (0, 1):
        assert shares_outside(heat, marked_region(samples, index, image_input)) == pytest.approx(
            (0.25, 0.75), abs=0.01
        )
    assert marked_region(samples, 2, image_input) is None
    for index, message in ((3, "row 5.*in pixels"), (4, "covers none"), (5, "row 7.*gone.png")):
        with pytest.raises(FaultlineError, match=message):
            marked_region(samples, index, image_input)


def test_the_key_by_which_stored_answers_find_their_map_never_changes(tmp_path):
    spec = linear(tmp_path / "m.onnx", np.ones(784))
    assert image_key("i/a.png", "abc", spec, "cam", "cat") == "i/a.png#585dfab89d9d5058"


def test_a_goal_chooses_balanced_images_and_one_per_id():
    y_true, y_pred = list("a" * 80 + "b" * 20 + "c" * 20), list("a" * 75 + "b" * 25 + "c" * 20)

    def chosen(ids=range(120), **goal):
        result, _ = select_images(
            y_true, y_pred, list("xy" * 60), np.array(ids), SaliencySettings(images=12, **goal), 0
        )
        return result, pd.Series([y_true[i] + y_pred[i] for i in result]).value_counts().to_dict()

    assert sorted(y_pred[i] for i in chosen()[0]) == sorted("abc" * 4)
    assert chosen(goal="errors")[1] == {"aa": 3, "ab": 3, "bb": 3, "cc": 3}
    assert chosen(goal="confusion", classes=["a", "b"])[1] == {"aa": 4, "ab": 4, "bb": 4}
    assert sorted(i % 5 for i in chosen(np.arange(120) % 5)[0]) == list(range(5))


def test_with_no_people_and_no_labels_the_stage_still_reports(project):
    rows = [[f"images/{i}.png", 0, 0, 4, 8] for i in range(40)]
    write_table("old.csv", [["path", "x", "y", "w", "h"], *rows])
    project["datasets"] = {"old": {"table": "old.csv", "columns": {"box": list("xywh")}}}
    project["audits"] = {"a": {"model": "parity", "reference": "old", "mechanisms": None}}
    snakemake(project)
    result = pd.read_csv("results/a/mechanisms/outside.csv")
    assert len(result) == 40 and result["area_outside"].eq(0.5).all()
    assert "To ask people, set a budget" in Path("results/a/report.html").read_text("utf-8")
    assert not Path("annotations").exists()
    project["audits"]["a"]["mechanisms"] = {"expected": {"Yes": ["stroke"]}}
    assert not rules_to_run(project) & {"map_saliency", "propose_concepts"}
