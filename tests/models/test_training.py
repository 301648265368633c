from pathlib import Path

import numpy as np
import onnx
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from builders import SHARED, needs_shared, save_model, small_digits
from faultline import FaultlineError
from faultline.config.datasets import Dataset
from faultline.config.inputs import Preprocessing
from faultline.config.models import Wiring
from faultline.data.datasets import read_samples
from faultline.models import training
from faultline.models.building import resnet18
from faultline.models.decision import Decision
from faultline.models.describe import describe
from faultline.models.hub import RESNET_REPOSITORY, with_resnet_defaults
from faultline.models.inference import extract

IMAGES, DIGITS, _, _ = small_digits()


def scores_and_embeddings(spec, samples):
    return map(np.vstack, zip(*extract(spec, samples, 2), strict=True))


def probabilities(model, samples, classes):
    onnx.save(model, "fitted.onnx")
    spec = describe(Path("fitted.onnx"), Wiring())
    scores, embeddings = scores_and_embeddings(spec, samples)
    return softmax(Decision([""] * classes).logits(scores, spec.scores), axis=1), embeddings


@pytest.mark.parametrize("classes", [2, 3])
def test_an_exported_network_equals_scikit_learns(project, classes):
    tensors = IMAGES[:120, None].astype("f") / 255
    network = training.fit_network(
        tensors, DIGITS[:120] % classes, hidden=[9, 5], epochs=20, l2=1, seed=0
    )
    samples = read_samples(Dataset(table="old.csv"))
    y_proba, embeddings = probabilities(
        training.export_network(network, (1, 8, 8)), samples, classes
    )
    np.testing.assert_allclose(y_proba, network.predict_proba(tensors.reshape(120, -1)), atol=1e-5)
    assert embeddings.shape == (120, 5)


def headless():
    kernel = np.random.default_rng(0).normal(size=(12, 1, 3, 3)).astype("f")
    nodes = [("Conv", "x k", "c", {"kernel_shape": [3, 3]}), ("Relu", "c", "y")]
    ports = {"x": ("f", ["n", 1, 8, 8])}, {"y": ("f", ["n", 12, 6, 6])}
    return save_model(
        "backbone.onnx", nodes, *ports, {"k": kernel}, save_as_external_data=True, size_threshold=0
    )


@pytest.mark.parametrize(
    ("backbone", "width"),
    [
        (headless, 12),
        (lambda: Path("model.onnx"), 64),
        pytest.param(lambda: SHARED / "data/models/winml_mnist.onnx", 256, marks=needs_shared),
    ],
)
@pytest.mark.parametrize("classes", [2, 3])
def test_a_head_on_any_backbone_equals_scikit_learns(project, backbone, width, classes):
    samples = read_samples(Dataset(table="old.csv"))
    y_true = DIGITS[:120] % classes
    spec = describe(backbone(), Wiring(), backbone=True)
    _, features = scores_and_embeddings(spec, samples)
    assert features.shape == (120, width)
    model = training.export_head(spec, *training.fit_head(features, y_true, l2=2))
    y_proba, embeddings = probabilities(model, samples, classes)
    expected = make_pipeline(StandardScaler(), LogisticRegression(C=0.5, max_iter=5000))
    features = features.astype(float)
    np.testing.assert_allclose(
        y_proba, expected.fit(features, y_true).predict_proba(features), atol=1e-3
    )
    np.testing.assert_allclose(embeddings, features, atol=1e-5)


@needs_shared
def test_resnet_reaches_its_known_accuracy(tmp_path):
    try:
        onnx.save(resnet18(RESNET_REPOSITORY), tmp_path / "resnet.onnx")
    except FaultlineError as error:
        pytest.skip(str(error))
    spec = describe(
        tmp_path / "resnet.onnx", Wiring(preprocess=with_resnet_defaults(Preprocessing()))
    )
    table = str(SHARED / "data/photos/metadata.csv")
    photos = read_samples(Dataset(table=table, columns={"label": "label"}, part=[0, 0.15]))
    scores, embeddings = scores_and_embeddings(spec, photos)
    assert np.mean(scores.argmax(axis=1) == np.int64(photos.labels)) == pytest.approx(
        0.888, abs=0.06
    )
    assert embeddings.shape[1] == 512


def test_a_folder_with_other_weights_is_refused(tmp_path):
    (tmp_path / "model.safetensors").write_bytes(b"not weights")
    with pytest.raises(FaultlineError, match="does not hold ResNet-18"):
        resnet18(str(tmp_path))
