"""A model gets the input that its own library would give it, or is refused."""

import json
from pathlib import Path

import huggingface_hub
import numpy as np
import onnx
import onnxruntime
import pytest
from PIL import Image
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from builders import call, save_model, write_config, write_table
from faultline import FaultlineError
from faultline.cli.main import main
from faultline.config.models import Wiring
from faultline.models.describe import describe
from faultline.runner.config.loading import parse_config
from library_inputs import head, photo
from stripes import audited, initialised, scored, stripe_model, tally

pytestmark = pytest.mark.usefixtures("here")
FOLDER = {"table": "d", "columns": {"label": "label"}}
CLASSES = {"id2label": {"0": "a", "1": "b"}}
LIBRARIES = json.loads(Path(__file__).with_name("library_pixels.json").read_bytes())


def ship(**files):
    Path("export").mkdir(exist_ok=True)
    for name, content in files.items():
        Path(f"export/{name}.json").write_text(json.dumps(content))


def save_image(image, path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    image.save(path)


def linear_model(shape, path="export/model.onnx"):
    ports = {"x": ("f", ["n", *shape])}, {"y": ("f", ["n", 2])}
    nodes = [("Flatten", "x", "flat"), ("Gemm", "flat w", "y")]
    return save_model(path, nodes, *ports, {"w": head(np.prod(shape)).astype("f")})


def export(case):
    ship(config=CLASSES)
    path = linear_model(case["shape"])
    model = onnx.load(path)
    if case["library"] == "transformers":
        ship(preprocessor_config=case["settings"])
    elif case["library"] == "timm":
        ship(config=CLASSES | {"pretrained_cfg": case["settings"]})
    else:
        Path("export/config.json").unlink()
        size = str(case["settings"]["imgsz"])
        metadata = {"task": "classify", "imgsz": size, "names": "{0: 'a', 1: 'b'}"}
        onnx.helper.set_model_props(model, metadata)
        onnx.save(model, path)


@pytest.mark.parametrize("name", LIBRARIES)
def test_an_image_becomes_its_librarys_pixels(name):
    export(LIBRARIES[name])
    save_image(photo().convert("RGB"), "d/a/0.png")
    scores = scored(audited({"path": "export"}, FOLDER))[2]
    np.testing.assert_allclose(scores[0], LIBRARIES[name]["expected"], atol=1e-4)


def test_the_libraries_drop_transparency():
    export(LIBRARIES["CLIP"])
    save_image(photo(), "d/a/0.png")
    scores = scored(audited({"path": "export"}, FOLDER))[2]
    np.testing.assert_allclose(scores[0], LIBRARIES["CLIP"]["expected"], atol=1e-4)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"image_processor_type": "PerceiverImageProcessor"}, "Perceiver.* is not supported"),
        ({"do_gamma": True}, "`do_gamma` is not supported"),
        ({"do_resize": False}, "50 × 30 pixels, and the model takes 16 × 16 with no resizing"),
    ],
)
def test_pixels_that_cannot_be_matched_are_refused(settings, cause):
    case = LIBRARIES["ViT with no mean"]
    export(case | {"settings": case["settings"] | settings})
    save_image(photo(), "d/a/0.png")
    with pytest.raises(FaultlineError, match=cause):
        scored(audited({"path": "export/model.onnx", "classes": ["a", "b"]}, FOLDER))


def test_resizing_as_tensorflow_does():
    """Shrinking threefold with no antialiasing lands on the middle pixel of each three."""
    linear_model((10, 25, 3), "model.onnx")
    save_image(photo().convert("RGB"), "d/a/0.png")
    model = {"classes": ["a", "b"], "preprocess": {"antialias": False, "divide_by": 1}}
    rows = np.asarray(photo(), float)[1::3, :, :3]
    pixels = (rows[:, ::2] + rows[:, 1::2]) / 2  # and twofold, between each two
    scores = scored(audited(model, FOLDER))[2]
    np.testing.assert_allclose(scores[0], pixels.ravel() @ head(750), atol=1e-2)


# Deep images


def brightness_task(dtype, suffix, white=4095):
    """Flat pictures of 12 bits, and a model of their brightness on a scale up to `white`."""
    rng = np.random.default_rng(0)
    for index in range(40):
        values = rng.normal([1200, 2900][index % 2], 100, (4, 4)).round().astype(dtype)
        save_image(Image.fromarray(values), f"d/{'ab'[index % 2]}/{index}.{suffix}")
    ports = {"x": ("f", ["n", 1, 4, 4])}, {"y": ("f", ["n", 2])}
    weights = {"w": np.float32([[-1, 1]] * 16) * white / 4095, "b": np.float32([8, -8])}
    save_model("model.onnx", [("Flatten", "x", "v"), ("Gemm", "v w b", "y")], *ports, weights)


DEPTHS = [("float32", "tif"), ("int32", "tif"), ("uint16", "png")]


@pytest.mark.parametrize(("dtype", "suffix"), DEPTHS)
def test_deep_images_need_a_scale_and_init_writes_it(dtype, suffix):
    brightness_task(dtype, suffix)
    with pytest.raises(FaultlineError, match="Set `preprocess.pixel_range`"):
        scored(audited({"classes": ["a", "b"]}, FOLDER | {"unreadable": "skip"}))
    config = initialised("--model", "model.onnx", "--table", "d")
    assert list(map(float, config["models"]["model"]["preprocess"]["pixel_range"])) == [0, 4095]
    samples, spec, _, outcomes = scored(config)
    values = np.asarray(Image.open(samples.sources[0]))
    np.testing.assert_allclose(
        spec.input.load(samples.sources[0])[..., 0], values / 4095 * 255, 1e-5
    )
    assert outcomes.right.all()


def test_init_takes_a_wider_scale_where_the_labels_show_it():
    brightness_task("uint16", "png", white=65_535)
    config = initialised("--model", "model.onnx", "--table", "d")
    assert list(map(float, config["models"]["model"]["preprocess"]["pixel_range"])) == [0, 65_535]
    assert tally(config) == (40, 40)


def test_a_candidate_beyond_the_scale_is_refused_by_check_unless_it_is_clipped(capsys):
    brightness_task("uint16", "png")
    save_image(Image.fromarray(np.full((4, 4), 9000, "u2")), "new/b/0.png")
    model = {"classes": ["a", "b"], "preprocess": {"pixel_range": [0, 4095]}}
    config = audited(model, FOLDER, candidates=["new"])
    config["datasets"]["new"] = FOLDER | {"table": "new"}
    assert main(["check", write_config(config)]) != 0
    assert "beyond `preprocess.pixel_range: [0, 4095]`" in capsys.readouterr().err
    model["preprocess"]["clip"] = True
    assert main(["check", write_config(config)]) == 0


# Texts

WORDS = ["!", "<unk>", "it", "was", "very", "bad", "good", "<|end|>"]
END = WORDS.index("<|end|>")
TEXTS = {"table": "t.csv", "columns": {"text": "text", "label": "label"}}


def decoder(length="t"):
    """As GPT-2's and Llama's heads do, it reads the last token that is not its pad token."""
    Path("export").mkdir()
    tokenizer = Tokenizer(models.WordLevel({word: i for i, word in enumerate(WORDS)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.post_processor = processors.TemplateProcessing("$A", "$A !:0 $B:1", [("!", 0)])
    tokenizer.save("export/tokenizer.json")
    nodes = [
        ("Equal", "input_ids end", "padding"),
        ("Where", "padding zero one", "real"),
        ("ArgMax", "real", "last", {"axis": 1, "select_last_index": 1}),
        ("GatherElements", "input_ids last", "token", {"axis": 1}),
        ("Gather", "mood token", "state"),
        ("Gemm", "state w", "logits"),
    ]
    inputs = dict.fromkeys(("input_ids", "attention_mask", "token_type_ids"), ("i8", ["n", length]))
    mood = np.float32([0.2, 0.1, 0.3, 0.4, 0.5, -1, 1, 0])
    weights = {"end": END, "zero": 0, "one": 1, "mood": mood, "w": np.float32([[-3, 3]])}
    save_model("export/model.onnx", nodes, inputs, {"logits": ("f", ["n", 2])}, weights)
    rows = [[f"it was {'very ' * (n % 5)}{WORDS[5 + n % 2]}", "ab"[n % 2]] for n in range(20)]
    write_table("t.csv", [["text", "label"], *rows])


@pytest.mark.parametrize(
    ("files", "length", "batched"),
    [
        ({"config": {"pad_token_id": END}}, "t", True),
        ({"config": {"pad_token_id": END}}, 12, True),
        ({"tokenizer_config": {"pad_token": "<|end|>"}}, "t", True),
        ({"special_tokens_map": {"pad_token": {"content": "<|end|>"}}}, "t", True),
        ({"tokenizer_config": {"pad_token": "<unk>"}}, "t", False),  # not the model's own
        ({}, "t", False),
    ],
)
def test_a_decoder_never_reads_padding(files, length, batched):
    decoder(length)
    ship(**files | {"config": CLASSES | files.get("config", {})})
    _, spec, _, outcomes = scored(audited({"path": "export"}, TEXTS))
    assert outcomes.right.all()
    assert (spec.batch > 1) == batched


def test_a_fixed_length_with_no_known_pad_token_is_refused():
    decoder(12)
    ship(config=CLASSES)
    with pytest.raises(FaultlineError, match="Set `text.pad_token` or `text.pad_id`"):
        scored(audited({"path": "export"}, TEXTS))


@pytest.mark.parametrize(
    ("max_length", "model", "tokens"),
    [
        (40_000, {"max_position_embeddings": 131_072, "rope_theta": 1e4}, 40_000),
        (1e30, {"max_position_embeddings": 2048, "rope_theta": 1e4}, 41_000),
        (1e30, {"n_positions": 1024}, 1024),
        (1e30, {"max_position_embeddings": 514, "model_type": "roberta"}, 512),
        (128, {"max_position_embeddings": 512}, 128),
    ],
)
def test_a_long_text_is_cut_where_its_model_ends(max_length, model, tokens):
    decoder()
    ship(config=CLASSES | model, tokenizer_config={"model_max_length": int(max_length)})
    for config in (
        audited({"path": "export"}, TEXTS),
        initialised("--model", "export", "--table", "t.csv"),
    ):
        model_input = scored(config)[1].input
        assert model_input.feed(["it " * 41_000])["input_ids"].shape == (1, tokens)


# The hub and the GPU


@pytest.mark.parametrize("lacking_is_recorded", [True, False])
def test_a_cached_model_runs_with_no_network(lacking_is_recorded, here):
    """In the layout of the client's cache. Its offline mode is read once, on import."""
    case = LIBRARIES["CLIP"]
    commit = "0" * 40
    export(case)
    save_image(photo(), "d/a/0.png")
    repository = Path("cache/models--owner--model")
    for folder in ("refs", "snapshots", f".no_exist/{commit}/onnx"):
        (repository / folder).mkdir(parents=True)
    (repository / "refs/main").write_text(commit)
    Path("export/onnx").mkdir()
    Path("export/model.onnx").rename("export/onnx/model.onnx")
    Path("export").rename(repository / "snapshots" / commit)
    for name in ("config", "preprocessor_config") if lacking_is_recorded else ():
        (repository / f".no_exist/{commit}/onnx/{name}.json").touch()
    config = audited({"path": "hf://owner/model/onnx/model.onnx"}, FOLDER)
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(here / "cache")}
    done = call("faultline", "check", write_config(config), env=offline)
    assert "`preprocess` is read from preprocessor_config.json" in done.stdout


def test_a_model_on_the_hub_gets_the_pixels_of_its_metadata(monkeypatch):
    def served(repository, file, revision, **_):
        raise huggingface_hub.errors.EntryNotFoundError(file)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", served)
    case = LIBRARIES["Ultralytics"]
    export(case)
    model = {"path": "hf://owner/model/model.onnx", "classes": ["a", "b"]}
    wiring = parse_config(audited(model, FOLDER)).models["m"].wiring()
    save_image(photo(), "a.png")
    model_input = describe(Path("export/model.onnx"), wiring).input
    pixels = model_input.tensors([model_input.load("a.png")]).ravel()
    np.testing.assert_allclose(pixels @ head(pixels.size), case["expected"], atol=1e-4)


def test_cuda_is_asked_for_full_float32(monkeypatch):
    requested = []

    def session(model, options, providers, **rest):
        requested.extend(providers)
        raise RuntimeError("no GPU")

    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    monkeypatch.setattr(onnxruntime, "InferenceSession", session)
    with pytest.raises(FaultlineError, match="no GPU"):
        describe(stripe_model(2), Wiring(provider="CUDAExecutionProvider", device=1))
    assert requested[0] == ("CUDAExecutionProvider", {"device_id": 1, "use_tf32": 0})
