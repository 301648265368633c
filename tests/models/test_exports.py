"""Graphs as exporters leave them, and the files that come with them."""

import json
from pathlib import Path

import huggingface_hub
import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from PIL import Image
from skl2onnx import to_onnx
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import SVC
from tokenizers import Tokenizer, models, pre_tokenizers

from builders import save_model, write_config
from faultline import FaultlineError
from faultline.cli.main import main
from faultline.config.inputs import Tokens
from faultline.config.models import Wiring
from faultline.models.describe import describe
from faultline.models.graph import Graph
from faultline.models.hub import hub_name
from faultline.models.jobs import download_file
from faultline.models.port import Port
from faultline.models.text_input import infer_text_input
from faultline.runner.config.loading import parse_config
from stripes import audited, initialised, picture, scored, stripe_model, stripes, tally, weights

FOLDER = {"table": "d", "columns": {"label": "label"}}
PORTS = {"x": ("f", ["n", 1, 6, 6])}, {"y": ("f", ["n", 2])}
TWO_CLASSES = audited({"classes": ["a", "b"]}, FOLDER)
FLAT = ("Flatten", "x", "flat")


@pytest.fixture(autouse=True)
def pictures(here):
    for n in range(12):
        picture(f"d/{'ab'[n % 2]}/{n}.png", n % 2)


@pytest.mark.parametrize(
    "tail",
    [
        [("Softmax", "logits", "y", {"axis": 0})],
        [("ReduceMean", "logits", "mean", {"axes": [0]}), ("Sub", "logits mean", "y")],
        [("RandomNormalLike", "logits", "noise"), ("Add", "logits noise", "y")],
    ],
)
def test_scores_that_depend_on_the_batch_or_on_chance_are_refused(tail):
    stripe_model(2, tail)
    with pytest.raises(FaultlineError, match="depend on the rest of the batch"):
        scored(TWO_CLASSES)


@pytest.mark.parametrize("estimator", [SVC(), RandomForestClassifier(7, random_state=0)])
def test_scikit_learns_exports_agree_with_their_own_labels(estimator, capsys):
    x = np.array([stripes(n % 2).ravel() / 255 + n / 999 for n in range(12)], "f")
    onnx.save(to_onnx(estimator.fit(x, list("ab") * 6), x[:1]), "model.onnx")
    assert tally(audited({}, FOLDER)) == (12, 12)
    assert scored(TWO_CLASSES)[1].scores == (
        "logits" if isinstance(estimator, SVC) else "probabilities"
    )
    assert main(["check", write_config(audited({"classes": ["b", "a"]}, {"table": "d"}))]) == 0
    assert "On 12 of 12 reference samples, the model's own label is not" in capsys.readouterr().out


def test_a_label_with_a_threshold_of_its_own_is_reported(capsys):
    nodes = [
        FLAT,
        ("Gemm", "flat w b", "y"),
        ("Add", "y lean", "z"),
        ("ArgMax", "z", "label", {"axis": 1}),
    ]
    outputs = PORTS[1] | {"label": ("i8", ["n", 1])}
    save_model("model.onnx", nodes, PORTS[0], outputs, weights(2) | {"lean": np.float32([0, 99])})
    assert main(["check", write_config(TWO_CLASSES)]) == 0
    assert "On 6 of 12 reference samples, the model's own label" in capsys.readouterr().out


@pytest.mark.parametrize(
    "tail",
    [
        [
            ("Sigmoid", "logits", "p"),
            ("Less", "p half", "low"),
            ("Mul", "p p", "q"),
            ("Where", "low q p", "y"),
        ],
        [("Sigmoid", "logits", "p"), ("Mul", "p half", "q"), ("Add", "q q", "y")],
    ],
)
def test_probabilities_stay_so_after_further_steps(tail):
    spec = describe(stripe_model(3, tail, more={"half": np.float32(0.5)}), Wiring())
    assert spec.scores == "probabilities" and spec.independent


@pytest.mark.parametrize("head", ["Einsum", "function"])
def test_the_embedding_is_found_before_any_kind_of_head(head):
    last = ("Einsum", "hidden v", "y", {"equation": "bi,ij->bj"})
    last = last if head == "Einsum" else ("Head", "hidden v", "y", {"domain": "custom"})
    nodes = [FLAT, ("Gemm", "flat w b", "z"), ("Tanh", "z", "hidden"), last]
    model = onnx.load(
        save_model("model.onnx", nodes, *PORTS, weights(2) | {"v": np.eye(2, dtype="f")})
    )
    body = [helper.make_node("MatMul", ["a", "b"], ["c"])]
    model.functions.append(
        helper.make_function("custom", "Head", ["a", "b"], ["c"], body, model.opset_import)
    )
    model.opset_import.append(helper.make_opsetid("custom", 1))
    onnx.save(model, "model.onnx")
    spec = scored(TWO_CLASSES)[1]
    assert spec.embedding == "hidden" and not spec.remarks and tally(TWO_CLASSES) == (12, 12)
    assert "its input itself" in describe(stripe_model(2), Wiring()).remarks[0]


def test_bfloat16_scores():
    model = onnx.load(stripe_model(2, [("Cast", "logits", "y", {"to": onnx.TensorProto.BFLOAT16})]))
    model.graph.output[0].type.tensor_type.elem_type = onnx.TensorProto.BFLOAT16
    onnx.save(model, "model.onnx")
    assert tally(TWO_CLASSES) == (12, 12)


EXTERNAL = {"save_as_external_data": True, "location": "weights", "size_threshold": 0}


def test_weights_behind_links_and_within_branches():
    Path("blobs").mkdir()
    stripe_model(2, path="blobs/model.onnx", **EXTERNAL)
    for name in ("model.onnx", "weights"):
        Path(name).symlink_to(Path("blobs", name).rename(f"blobs/{len(name)}"))
    assert tally(TWO_CLASSES) == (12, 12)
    Path("weights").unlink()
    result = [helper.make_tensor_value_info("out", 1, None)]
    bias = [numpy_helper.from_array(np.ones(2, "f"), "bias")]
    branch = helper.make_graph(
        [helper.make_node("Add", ["x", "bias"], ["out"])], "b", [], result, bias
    )
    nodes = [("If", "flag", "y", {"then_branch": branch, "else_branch": branch})]
    path = save_model(
        "blobs/if.onnx", nodes, {"flag": ("?", []), "x": ("f", [2])}, PORTS[1], **EXTERNAL
    )
    assert [file.name for file in Graph(path).files()] == ["if.onnx", "weights"]


@pytest.fixture
def hub(monkeypatch):
    """A stand-in that serves the folder hub/REVISION."""

    def served(repository, file, revision, **_):
        path = Path("hub", revision or "main", file)
        if not path.is_file():
            raise huggingface_hub.errors.EntryNotFoundError(file)
        return str(path)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", served)
    Path("hub/v2/onnx").mkdir(parents=True)
    stripe_model(2, path="hub/v2/onnx/model.onnx", **EXTERNAL)


def test_a_revision_on_the_hub_brings_its_weights_and_its_classes(hub):
    address = "hf://owner/model@v2/onnx/model.onnx"
    download_file(hub_name(address), Path("model.onnx"))
    assert tally(TWO_CLASSES) == (12, 12)
    Path("hub/v2/config.json").write_text('{"id2label": {"1": "b", "0": "a"}}')
    assert parse_config(audited({"path": address}, FOLDER)).models["m"].classes == ["a", "b"]
    (model,) = initialised("--model", address, "--table", "d")["models"].values()
    assert (model["path"], model["classes"]) == (address, ["a", "b"])


PROCESSOR = {
    "image_processor_type": "CLIPImageProcessor",
    "size": {"shortest_edge": 8},
    "resample": 3,
    "do_center_crop": True,
    "crop_size": {"height": 6, "width": 6},
    "do_normalize": True,
    "image_mean": [0.1, 0.2, 0.3],
    "image_std": [0.5, 0.5, 0.25],
}
TIMM = {"input_size": [3, 6, 6], "crop_pct": 0.75, "interpolation": "bicubic"}
TIMM |= {"mean": PROCESSOR["image_mean"], "std": PROCESSOR["image_std"]}


@pytest.mark.parametrize(
    ("files", "left"),
    [
        ({"config": {"id2label": {"0": "a", "1": "b"}}, "preprocessor_config": PROCESSOR}, 3),
        ({"config": {"label_names": ["a", "b"], "pretrained_cfg": TIMM}}, 4),
        ({"config": {"label_names": ["a", "b"], **TIMM}}, 4),
    ],
)
def test_shipped_preprocessing_holds_with_classes_too_and_the_configs_keys_win(files, left):
    Path("export").mkdir()
    ports = {"x": ("f", ["n", "c", "h", "w"])}, PORTS[1]
    head = np.random.default_rng(0).normal(size=(108, 2)).astype("f")
    save_model("export/model.onnx", [FLAT, ("Gemm", "flat w", "y")], *ports, {"w": head})
    for name, content in files.items():
        Path(f"export/{name}.json").write_text(json.dumps(content))
    photo = Image.fromarray(np.random.default_rng(1).integers(0, 256, (30, 50, 3), "u1"))
    photo.save("d/a/0.png")
    # 13 × 8, which leaves 3.5 columns on each side of the crop.
    pixels = np.asarray(photo.resize((13, 8), Image.Resampling.BICUBIC))[1:7, left : left + 6] / 255
    expected = ((pixels - TIMM["mean"]) / TIMM["std"]).transpose(2, 0, 1).ravel() @ head
    for config in (
        audited({"path": "export"}, FOLDER),
        initialised("--model", "export", "--table", "d"),
    ):
        np.testing.assert_allclose(scored(config)[2][0], expected, atol=1e-4)
    named = audited({"path": "export/model.onnx", "classes": ["a", "b"]}, FOLDER)
    np.testing.assert_allclose(scored(named)[2][0], expected, atol=1e-4)
    named["models"]["m"]["preprocess"] = {"crop": None, "resample": "bilinear", "mean": 0, "std": 1}
    plain = np.asarray(photo.resize((6, 6), Image.Resampling.BILINEAR)).transpose(2, 0, 1) / 255
    np.testing.assert_allclose(scored(named)[2][0], plain.ravel() @ head, atol=1e-4)
    assert "overrules" in parse_config(named).models["m"].remarks[-1]


def test_what_cannot_be_followed_is_refused():
    stripe_model(2)
    with pytest.raises(FaultlineError, match="`classes` is missing, and nothing that comes with"):
        parse_config(audited({}, FOLDER))
    Path("preprocessor_config.json").write_text(json.dumps(PROCESSOR | {"do_pad": True}))
    with pytest.raises(FaultlineError, match="`do_pad` is not supported. Set `preprocess`"):
        parse_config(audited({"path": ".", "classes": ["a", "b"]}, FOLDER))


def test_ultralytics_metadata_gives_the_centre_square():
    model = onnx.load(stripe_model(2))
    helper.set_model_props(
        model, {"names": "{0: 'a', 1: 'b'}", "task": "classify", "imgsz": "[6, 6]"}
    )
    onnx.save(model, "model.onnx")
    for file in Path("d").rglob("*.png"):
        Image.fromarray(np.pad(np.asarray(Image.open(file)), ((3, 3), (0, 0)))).save(file)
    assert tally(audited({}, FOLDER)) == tally(TWO_CLASSES) == (12, 12)


def test_a_tokenizer_that_cuts_and_fills_on_the_left():
    tokenizer = Tokenizer(models.WordLevel({word: i for i, word in enumerate("_abcde")}, "_"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.enable_truncation(4, direction="left")
    tokenizer.enable_padding(direction="left", length=4)
    tokenizer.save("tokenizer.json")
    ports = [
        Port(name, "int64", (None, 4)) for name in ("input_ids", "attention_mask", "position_ids")
    ]
    texts = ["a b c d e", "c a"]
    feed = infer_text_input(ports, Tokens(tokenizer="tokenizer.json")).feed(texts)
    encodings = tokenizer.encode_batch(texts)
    assert (
        feed["input_ids"].tolist()
        == [encoding.ids for encoding in encodings]
        == [[2, 3, 4, 5], [0, 0, 3, 1]]
    )
    assert feed["attention_mask"].tolist() == [encoding.attention_mask for encoding in encodings]
    assert feed["position_ids"].tolist() == [[0, 1, 2, 3], [0, 0, 0, 1]]
