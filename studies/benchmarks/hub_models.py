"""Whether a folder that optimum exported scores as the model's own pipeline does. It needs torch.

pip install 'optimum-onnx[onnxruntime]' torchvision timm
python benchmarks/hub_models.py DATA     # DATA holds photos/ and sentences/
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import timm
import torch
import transformers
from optimum.exporters.onnx import main_export
from PIL import Image

from faultline.data.datasets import read_samples
from faultline.models.describe import describe
from faultline.models.inference import extract
from faultline.runner.config.loading import parse_config

TEXT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
IMAGES = ("microsoft/resnet-50", "google/vit-base-patch16-224", "timm/resnet18.a1_in1k")


def ours(folder: Path, dataset: dict[str, object], **keys: object) -> np.ndarray:
    raw = {
        "models": {"m": {"path": str(folder), **keys}},
        "datasets": {"d": dataset},
        "audits": {"a": {"model": "m", "reference": "d"}},
    }
    config = parse_config(raw)
    spec = describe(Path(config.models["m"].path), config.models["m"].wiring())
    return np.vstack([own for own, _ in extract(spec, read_samples(config.datasets["d"]), 2)])


@torch.no_grad()
def theirs(name: str, samples: list[str]) -> np.ndarray:
    if name == TEXT:
        model = transformers.AutoModelForSequenceClassification.from_pretrained(name)
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        fed = (tokenizer(text, truncation=True, return_tensors="pt") for text in samples)
        return np.vstack([model(**one).logits for one in fed])
    images = (Image.open(path).convert("RGB") for path in samples)
    if name.startswith("timm/"):
        model = timm.create_model(f"hf-hub:{name}", pretrained=True).eval()
        transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
        return np.vstack([model(transform(image)[None]) for image in images])
    model = transformers.AutoModelForImageClassification.from_pretrained(name)
    processor = transformers.AutoImageProcessor.from_pretrained(name)
    return np.vstack([model(**processor(one, return_tensors="pt")).logits for one in images])


def compare(name: str, data: Path, folder: Path) -> None:
    table = data / ("sentences/sentences.csv" if name == TEXT else "photos/metadata.csv")
    rows, dataset = pd.read_csv(table), {"table": str(table)}
    if name == TEXT:
        samples, dataset["columns"] = list(rows["text"]), {"text": "text"}
    else:
        samples = [str(table.parent / path) for path in rows["path"]]
    # timm's folder does not name ImageNet's classes.
    keys = {"classes": list(map(str, range(1000)))} if name.startswith("timm/") else {}
    found, expected = ours(folder, dataset, **keys), theirs(name, samples)
    same = (found.argmax(axis=1) == expected.argmax(axis=1)).sum()
    print(
        f"{name}: {same} of {len(samples)} predictions agree, and the logits differ by at most "
        f"{np.abs(found - expected).max():.1g}",
        flush=True,
    )


if __name__ == "__main__":
    for model_name in (TEXT, *IMAGES):
        with tempfile.TemporaryDirectory() as scratch:
            main_export(model_name, scratch)
            compare(model_name, Path(sys.argv[1]), Path(scratch))
