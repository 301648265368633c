# mypy: disable-error-code="import-not-found, import-untyped"
"""Whether a folder that optimum exported scores as the model's own pipeline does."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import timm
import torch
import transformers
from optimum.exporters.onnx import main_export
from PIL import Image

from faultline.arrays import Array
from faultline.data.datasets import read_samples
from faultline.models.describe import describe
from faultline.models.inference import extract
from faultline.runner.config.loading import parse_config
from studies.common.datasets import Folders
from studies.common.design import Keys
from studies.common.results import Measurements, Row
from studies.common.timing import Workspace
from studies.config import HubModels

_TEXT_MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
_IMAGE_MODELS = ("microsoft/resnet-50", "google/vit-base-patch16-224", "timm/resnet18.a1_in1k")


def _faultline_logits(model: Keys, dataset: Keys) -> Array:
    audit = {"model": "m", "reference": "d"}
    config = parse_config(
        {"models": {"m": model}, "datasets": {"d": dataset}, "audits": {"a": audit}}
    )
    spec = describe(Path(str(config.models["m"].path)), config.models["m"].wiring())
    samples = read_samples(config.datasets["d"])
    return np.vstack([logits for logits, _ in extract(spec, samples, 2)])


def _text_logits(name: str, texts: list[str]) -> Array:
    model = transformers.AutoModelForSequenceClassification.from_pretrained(name)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    inputs = (tokenizer(text, truncation=True, return_tensors="pt") for text in texts)
    return np.vstack([model(**tensors).logits for tensors in inputs])


def _image_logits(name: str, paths: list[Path]) -> Array:
    images = (Image.open(path).convert("RGB") for path in paths)
    if name.startswith("timm/"):
        model = timm.create_model(f"hf-hub:{name}", pretrained=True).eval()
        transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
        return np.vstack([model(transform(image)[None]) for image in images])
    model = transformers.AutoModelForImageClassification.from_pretrained(name)
    processor = transformers.AutoImageProcessor.from_pretrained(name)
    return np.vstack([model(**processor(image, return_tensors="pt")).logits for image in images])


def _compare(name: str, exported: Path, folders: Folders) -> Row:
    model: Keys = {"path": str(exported)}
    if name.startswith("timm/"):  # its folder does not name ImageNet's classes
        model["classes"] = [str(index) for index in range(1000)]
    if name == _TEXT_MODEL:
        table = folders["sentences"] / "sentences.csv"
        expected = _text_logits(name, list(pd.read_csv(table)["text"]))
        logits = _faultline_logits(model, {"table": str(table), "columns": {"text": "text"}})
    else:
        table = folders["photos"] / "metadata.csv"
        expected = _image_logits(name, [table.parent / path for path in pd.read_csv(table)["path"]])
        logits = _faultline_logits(model, {"table": str(table)})
    return {
        "model": name,
        "samples": len(expected),
        "agreeing": (logits.argmax(axis=1) == expected.argmax(axis=1)).sum(),
        "largest_difference": np.abs(logits - expected).max(),
    }


def measure(_settings: HubModels, workspace: Workspace) -> Measurements:
    rows = []
    for name in (_TEXT_MODEL, *_IMAGE_MODELS):
        with tempfile.TemporaryDirectory() as exported:
            main_export(name, exported)
            with torch.no_grad():
                rows.append(_compare(name, Path(exported), workspace.folders))
    table = pd.DataFrame(rows)
    verdicts = [
        f"{row.model}: {row.agreeing} of {row.samples} predictions agree, and the logits differ by "
        f"at most {row.largest_difference:.1g}."
        for row in table.itertuples()
    ]
    return Measurements(table, verdicts)
