"""One parity model, exported in the ways that models really are. All must agree with numpy."""

import tracemalloc
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper
from PIL import Image
from scipy.special import expit

from builders import SHARED, needs_shared, save_model, save_parity_model, small_digits
from faultline import FaultlineError
from faultline.config.datasets import Dataset
from faultline.config.models import Wiring
from faultline.data.datasets import read_samples
from faultline.data.samples import Samples
from faultline.models.decision import Decision
from faultline.models.describe import describe
from faultline.models.inference import extract
from faultline.models.training import export_network, fit_network
from faultline.stages.performance.preprocessing import rank_conventions, recommend_convention

IMAGES, DIGITS, W, B = small_digits()
PIXELS = IMAGES[:20].reshape(20, 64) / 255
MARGINS = (PIXELS @ W + B).ravel()
WEIGHTS = {"w": W, "b": B, "w2": np.hstack([0 * W, W]), "b2": np.r_[0 * B, B]}
GREY = {"x": ("f", ["n", 1, 8, 8])}
ONE_SCORE = {"y": ("f", ["n", 1])}
TWO_SCORES = {"y": ("f", ["n", 2])}
FLAT = ("Flatten", "x", "f")
LINEAR = [FLAT, ("Gemm", "f w b", "y")]
LINEAR2 = [FLAT, ("Gemm", "f w2 b2", "z")]
ML = {"domain": "ai.onnx.ml"}
DICTS = helper.make_sequence_type_proto(
    helper.make_map_type_proto(7, helper.make_tensor_type_proto(1, []))
)

# nodes, inputs, outputs, more weights, config
EXPORTS = {
    "one logit": (LINEAR, GREY, ONE_SCORE, {}, {}),
    "one probability": (
        [FLAT, ("Gemm", "f w b", "z"), ("Sigmoid", "z", "y")],
        GREY,
        ONE_SCORE,
        {},
        {},
    ),
    "softmax": ([*LINEAR2, ("Softmax", "z", "y")], GREY, TWO_SCORES, {}, {}),
    "log softmax": ([*LINEAR2, ("LogSoftmax", "z", "y")], GREY, TWO_SCORES, {}, {}),
    "channels last": (LINEAR, {"x": ("f", ["n", 8, 8, 1])}, ONE_SCORE, {}, {}),
    "no channel axis": (LINEAR, {"x": ("f", ["n", 8, 8])}, ONE_SCORE, {}, {}),
    "flat": (LINEAR, {"x": ("f", ["n", 64])}, ONE_SCORE, {}, {}),
    "batch of 1": (LINEAR, {"x": ("f", [1, 1, 8, 8])}, {"y": ("f", [1, 1])}, {}, {}),
    "batch of 7": (LINEAR, {"x": ("f", [7, 1, 8, 8])}, {"y": ("f", [7, 1])}, {}, {}),
    "free size": (
        LINEAR,
        {"x": ("f", ["n", 1, "h", "w"])},
        ONE_SCORE,
        {},
        {"preprocess": {"size": 8}},
    ),
    "a free batch that is not": (
        [("Reshape", "x shape", "f"), LINEAR[1]],
        GREY,
        ONE_SCORE,
        {"shape": [1, 64]},
        {},
    ),
    "extra axes": (
        [*LINEAR2, ("Unsqueeze", "z axes", "y")],
        GREY,
        {"y": ("f", ["n", 2, 1, 1])},
        {"axes": [2, 3]},
        {},
    ),
    "no class axis": (
        [FLAT, ("Gemm", "f w b", "z"), ("Squeeze", "z", "y")],
        GREY,
        {"y": ("f", None)},
        {},
        {},
    ),
    "float16": (
        LINEAR,
        {"x": ("e", ["n", 1, 8, 8])},
        {"y": ("e", ["n", 1])},
        {"w": W.astype("e"), "b": B.astype("e")},
        {},
    ),
    "uint8": (
        [("Cast", "x", "c", {"to": 1}), ("Flatten", "c", "f"), LINEAR[1]],
        {"x": ("B", ["n", 8, 8, 1])},
        ONE_SCORE,
        {"w": W / 255},
        {},
    ),
    "features beside the scores": (
        [*LINEAR, ("Identity", "f", "features")],
        GREY,
        {"features": ("f", ["n", 64]), **ONE_SCORE},
        {},
        {},
    ),
    "logits beside probabilities": (
        [*LINEAR2, ("Softmax", "z", "y")],
        GREY,
        {"z": TWO_SCORES["y"], **TWO_SCORES},
        {},
        {},
    ),
    "a label beside dicts": (
        [
            (
                "LinearClassifier",
                "x",
                "label p",
                ML
                | {
                    "coefficients": np.r_[-W, W].ravel().tolist(),
                    "intercepts": np.r_[-B, B].tolist(),
                    "classlabels_ints": [0, 1],
                    "post_transform": "LOGISTIC",
                },
            ),
            ("ZipMap", "p", "y", ML | {"classlabels_int64s": [0, 1]}),
        ],
        {"x": ("f", ["n", 64])},
        {"label": ("q", ["n"]), "y": DICTS},
        {},
        {},
    ),
}


@pytest.fixture
def samples(project):
    return read_samples(Dataset(table="old.csv", columns={"label": "odd"}))


def run(path, samples, threads=2, **config):
    spec = describe(Path(path), Wiring(**config))
    scores, embeddings = map(np.vstack, zip(*extract(spec, samples, threads), strict=True))
    return spec, scores, embeddings


def margins(spec, scores, **options):
    logits = Decision(["No", "Yes"], **options).logits(scores, spec.scores)
    return logits[:, 1] - logits[:, 0]


@pytest.mark.parametrize("name", EXPORTS)
def test_exports_agree(samples, name):
    nodes, inputs, outputs, weights, config = EXPORTS[name]
    path = save_model("m.onnx", nodes, inputs, outputs, WEIGHTS | weights)
    spec, scores, embeddings = run(path, samples.take(list(range(20))), **config)
    np.testing.assert_allclose(margins(spec, scores), MARGINS, atol=0.02)
    np.testing.assert_allclose(embeddings / embeddings.max(), PIXELS, atol=1e-3)


@pytest.mark.parametrize("layout", [["n", 3, 2, 4], ["n", 2, 4, 3]])
@pytest.mark.parametrize("channels", ["rgb", "bgr"])
def test_colour_order_and_normalisation(project, layout, channels):
    Image.new("RGB", (9, 5), (10, 20, 30)).save("c.png")
    axes = {"axes": [2, 3] if layout[1] == 3 else [1, 2], "keepdims": 0}
    path = save_model(
        "m.onnx", [("ReduceMean", "x", "y", axes)], {"x": ("f", layout)}, {"y": ("f", None)}
    )
    preprocess = {"channels": channels, "divide_by": 10, "mean": [1, 0, 0], "std": [1, 2, 4]}
    scores = run(path, Samples("t", [2], ["c.png"]), preprocess=preprocess)[1]
    np.testing.assert_allclose(scores[0], [0, 1, 0.75] if channels == "rgb" else [2, 1, 0.25])


def test_external_weights(samples, monkeypatch):
    Path("far").mkdir()
    save_parity_model("far/m.onnx", save_as_external_data=True, location="w.bin", size_threshold=0)
    np.testing.assert_allclose(margins(*run("far/m.onnx", samples)[:2])[:20], MARGINS, atol=1e-4)
    Path("far/w.bin").unlink()
    with pytest.raises(FaultlineError, match=r"weights far/w.bin are missing"):
        run("far/m.onnx", samples)


@pytest.mark.parametrize("static", [False, True])
def test_quantised_models_do_not_depend_on_their_batch(samples, static):
    from onnxruntime import quantization

    if static:
        feeds = iter([{"pixels": IMAGES[:, None].astype("f") / 255}])
        reader = type("Reader", (), {"get_next": lambda _: next(feeds, None)})()
        quantization.quantize_static("model.onnx", "q.onnx", reader)
    else:
        quantization.quantize_dynamic("model.onnx", "q.onnx")
    spec, scores, embeddings = run("q.onnx", samples)
    np.testing.assert_allclose(margins(spec, scores)[:20], MARGINS, atol=0.4)
    np.testing.assert_allclose(embeddings[:20], PIXELS, atol=0.01)
    np.testing.assert_array_equal(run("q.onnx", samples.take([5]))[1], scores[[5]])


def test_thresholds_and_multi_label(samples):
    spec, scores, _ = run("model.onnx", samples)
    assert ((margins(spec, scores, threshold=0.9) > 0) == (expit(scores[:, 0]) > 0.9)).all()
    weights = {"w": np.hstack([W, W, -W]), "b": np.r_[B, B, -B]}
    nodes = [FLAT, ("Gemm", "f w b", "z"), ("Sigmoid", "z", "y")]
    spec, scores, _ = run(save_model("m.onnx", nodes, GREY, {"y": ("f", None)}, weights), samples)
    with pytest.raises(FaultlineError, match="Set `multi_label`"):
        Decision(list("abc")).check(spec)
    logits = Decision(list("abc"), multi_label=True, target="c").logits(scores, spec.scores)
    np.testing.assert_allclose((logits[:, 1] - logits[:, 0])[:20], -MARGINS, atol=0.01)
    with pytest.raises(FaultlineError, match="2 names, but the model gives 3"):
        Decision(list("ab")).check(spec)


@pytest.mark.parametrize(
    ("nodes", "inputs", "outputs", "config", "cause"),
    [
        (LINEAR, {"x": ("f", ["n", 1, "h", "w"])}, ONE_SCORE, {}, "Set `preprocess.size`"),
        (LINEAR, {"x": ("f", ["n", "c", "h", "w"])}, ONE_SCORE, {}, "Set `preprocess.layout`"),
        (LINEAR, {"x": ("f", ["n", "c", 8, 8])}, ONE_SCORE, {}, "Set `preprocess.channels`"),
        (LINEAR, GREY, ONE_SCORE, {"preprocess": {"size": 9}}, "not fit `preprocess.size"),
        (
            LINEAR,
            GREY,
            ONE_SCORE,
            {"preprocess": {"channels": "rgb"}},
            "not fit `preprocess.channels",
        ),
        (LINEAR, GREY, ONE_SCORE, {"preprocess": {"mean": [0, 0, 0]}}, "3 values for 1"),
        (LINEAR, GREY, ONE_SCORE, {"embedding": "ff"}, "no tensor 'ff'.*Did you mean 'f'"),
        (LINEAR, GREY, ONE_SCORE, {"provider": "CUDAExecutionProvider"}, "is not installed"),
        (
            [*LINEAR, LINEAR2[1]],
            GREY,
            {**ONE_SCORE, "z": TWO_SCORES["y"]},
            {},
            "Set `output` to one of",
        ),
        ([FLAT, ("ReduceMean", "f", "y", {"axes": [1]})], GREY, ONE_SCORE, {}, "Set `scores`"),
        (
            [*LINEAR2, ("ArgMax", "z", "y", {"axis": 1})],
            GREY,
            {"y": ("q", None)},
            {},
            "whole numbers",
        ),
    ],
)
def test_ambiguous_graphs_name_the_key(tmp_path, nodes, inputs, outputs, config, cause):
    path = save_model(tmp_path / "m.onnx", nodes, inputs, outputs, WEIGHTS)
    with pytest.raises(FaultlineError, match=cause):
        describe(path, Wiring(**config))


def test_bad_files_and_outputs(samples):
    with pytest.raises(FaultlineError, match="not an ONNX model"):
        run("old.csv", samples)
    with pytest.raises(FaultlineError, match="outside 0 to 1 for old.csv, row 2"):
        run("model.onnx", samples, scores="probabilities")
    model = onnx.load("model.onnx")
    model.opset_import[0].version = 99
    onnx.save(model, "m.onnx")
    with pytest.raises(FaultlineError, match="older opset"):
        run("m.onnx", samples)


def test_any_inner_tensor_and_any_thread_count(samples):
    nodes = [("Conv", "x k", "maps"), ("Flatten", "maps", "f"), ("Gemm", "f w", "y")]
    weights = {"k": np.float32([1, -2]).reshape(2, 1, 1, 1), "w": np.vstack([W, W])}
    path = save_model("m.onnx", nodes, GREY, ONE_SCORE, weights)
    _, scores, embeddings = run(path, samples, embedding="maps", batch=7)
    np.testing.assert_allclose(embeddings[:20], PIXELS.mean(axis=1, keepdims=True) * [1, -2], 1e-5)
    np.testing.assert_array_equal(run(path, samples, threads=1, batch=7)[1], scores)


def test_extraction_holds_only_a_few_batches(samples):
    spec = describe(Path("model.onnx"), Wiring(batch=8))

    def peak(count):
        many = samples.take([index % 100 for index in range(count)])
        tracemalloc.start()
        assert sum(len(scores) for scores, _ in extract(spec, many, 1)) == count
        highest = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return highest

    # The embeddings alone of the 2,000 further images would take 512 kB.
    # Python may grow a table of its own during one pass.
    assert min(peak(2200), peak(2200)) - peak(200) < 200_000


def test_wrong_preprocessing_is_named_and_right_is_left_alone(samples):
    def advised(classes=("No", "Yes"), **preprocess):
        spec = describe(Path("model.onnx"), Wiring(preprocess=preprocess))
        return recommend_convention(
            rank_conventions(spec, spec.input, Decision(list(classes)), samples, 2)
        )

    assert advised() is None
    assert advised(classes=("Yes", "No")) is None  # another check names swapped classes
    assert "looks wrong" in advised(divide_by=255 * 255)


@needs_shared
def test_the_squeezenets_convention_is_found():
    spec = describe(SHARED / "data/models/winml_squeezenet_fp16.onnx", Wiring())
    table = str(SHARED / "data/photos/metadata.csv")
    photos = read_samples(Dataset(table=table, columns={"label": "label"}))
    trials = rank_conventions(spec, spec.input, Decision(list(map(str, range(1000)))), photos, 2)
    expected = {"channels": "bgr", "divide_by": 1, "mean": [104, 117, 123], "std": [1]}
    assert trials[0].settings() == expected and trials[0].accuracy == pytest.approx(0.565, abs=0.07)
    assert "BGR" in recommend_convention(trials)


def test_a_scaling_that_costs_a_few_points_is_named_and_right_ones_are_not(tmp_path, mnist):
    pixels = mnist[0][:, None]
    odd = mnist[1] % 2
    paths = [str(tmp_path / f"{index}.png") for index in range(1000)]
    for path, image in zip(paths, mnist[0], strict=False):
        Image.fromarray(image).save(path)
    data = Samples("t", list(range(1000)), paths, [str(value) for value in odd[:1000]])
    for mean, std in ((0, 1), (0.1307, 0.3081), (0.5, 0.5)):
        tensors = ((pixels[1000:] / 255 - mean) / std).astype("f")
        network = fit_network(tensors, odd[1000:], hidden=[32], epochs=15, l2=1, seed=0)
        onnx.save(export_network(network, (1, 28, 28)), tmp_path / "m.onnx")

        def advised(**preprocess):
            spec = describe(tmp_path / "m.onnx", Wiring(preprocess=preprocess))
            return recommend_convention(
                rank_conventions(spec, spec.input, Decision(["0", "1"]), data, 1)
            )

        assert advised(mean=mean, std=std) is None
        assert mean != 0.5 or "with -1 to 1" in advised()
