"""The graphs that we build from published weights, against transformers' recorded outputs."""

import json
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from safetensors.numpy import save_file
from tokenizers import Tokenizer

from faultline import FaultlineError
from faultline.models import hub
from faultline.models.patch_features import PatchEncoder
from faultline.models.vision_language import ImageEncoder, embed_phrases
from faultline.parallel import PROGRESS_LISTENERS
from studies.casebook.distilbert import write_distilbert

RECORD = json.loads(Path(__file__).with_name("library_encoders.json").read_bytes())
Y, X = np.indices((150, 200))
IMAGE = np.dstack([X, Y, X * Y % 256]).astype(np.float32)


def test_siglip_matches_an_image_with_phrases_as_transformers_does():
    weights = hub.fetch(f"{hub.SIGLIP_REPOSITORY}/model.safetensors")
    tokenizer = hub.fetch(f"{hub.SIGLIP_REPOSITORY}/tokenizer.json")
    image = ImageEncoder(weights)(IMAGE)
    np.testing.assert_allclose(image.whole[:12], RECORD["siglip_image"], atol=1e-4)
    matches = embed_phrases(weights, tokenizer, RECORD["texts"], 1) @ image.whole
    np.testing.assert_allclose(matches, RECORD["siglip_matches"], atol=0.01)


def test_dinov2_gives_the_patch_features_of_transformers():
    features = PatchEncoder(hub.fetch(f"{hub.DINO_REPOSITORY}/model.safetensors"))(IMAGE)
    np.testing.assert_allclose(features[2, 5, :12], RECORD["dino_patch_37"], atol=1e-3)


def test_the_casebooks_distilbert_gives_the_logits_of_transformers(tmp_path):
    name = "distilbert/distilbert-base-uncased"
    write_distilbert(hub.fetch(f"{name}-finetuned-sst-2-english/model.safetensors"), tmp_path / "m")
    tokenizer = Tokenizer.from_file(str(hub.fetch(f"{name}/tokenizer.json")))
    tokenizer.enable_padding()
    texts = tokenizer.encode_batch(RECORD["texts"])
    feed = {
        "input_ids": np.array([text.ids for text in texts]),
        "attention_mask": np.array([text.attention_mask for text in texts]),
    }
    (logits,) = onnxruntime.InferenceSession(tmp_path / "m").run(None, feed)
    np.testing.assert_allclose(logits, RECORD["sentiment_logits"], atol=1e-3)


@pytest.mark.parametrize("encoder", [ImageEncoder, PatchEncoder])
def test_other_weights_are_refused_by_name(encoder, tmp_path):
    save_file({"w": np.zeros(3)}, tmp_path / "other.safetensors")
    with pytest.raises(FaultlineError, match="other.safetensors does not hold the weights of"):
        encoder(tmp_path / "other.safetensors")


def test_a_download_reports_its_bytes_to_the_runs_progress_bar(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    reports = []
    PROGRESS_LISTENERS.append(lambda done, total: reports.append((done, total)))
    try:
        size = hub.fetch(f"{hub.SIGLIP_REPOSITORY}/tokenizer.json").stat().st_size
    finally:
        PROGRESS_LISTENERS.pop()
    assert reports[-1] == (size, size)
